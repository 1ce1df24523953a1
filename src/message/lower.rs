//! A message's tree → its verb.

use super::{BadMessage, EdgeName, Parsed, Verb};
use crate::money::BadMoney;

pub struct Tree<'a> {
    pub address: Option<Vec<&'a str>>,
    pub head: Head<'a>,
    pub key: Option<&'a str>,
    pub text: Option<&'a str>,
}

pub enum Head<'a> {
    Words(Vec<&'a str>),
    Edge(&'a str, &'a str),
}

impl Tree<'_> {
    pub fn lower(self) -> Result<Parsed, BadMessage> {
        let (run, phase) = match self.address.as_deref() {
            None => (None, None),
            Some([run]) => (Some(run.to_string()), None),
            Some([run, word, phase]) if word.eq_ignore_ascii_case("phase") => {
                (Some(run.to_string()), Some(phase.to_string()))
            }
            Some(_) => return Err(BadMessage::Unknown),
        };
        Ok(Parsed { run, phase, verb: self.verb()?, words: self.text.unwrap_or_default().to_owned() })
    }

    fn verb(&self) -> Result<Verb, BadMessage> {
        let head = match &self.head {
            Head::Edge(from, to) => {
                return Ok(Verb::Deviate(EdgeName::Ends { from: from.to_lowercase(), to: to.to_lowercase() }));
            }
            Head::Words(words) => words.join(" ").to_lowercase(),
        };
        let text = self.text.unwrap_or_default();
        let worded = |verb| if text.is_empty() { Err(BadMessage::NoWords(head.clone())) } else { Ok(verb) };
        match head.as_str() {
            "yes" | "approve" => Ok(Verb::Yes),
            "no" => Ok(Verb::No),
            "done" => Ok(Verb::Done),
            "changes" => worded(Verb::Changes { key: self.key.map(str::to_owned) }),
            "reject" => worded(Verb::Reject),
            "skip" => Ok(Verb::Skip),
            "answer" => worded(Verb::Answer),
            "enter" => Ok(Verb::Enter),
            "arrived" => worded(Verb::Arrived),
            "event" => Ok(Verb::Event),
            "end" => Ok(Verb::End),
            "allow" => Ok(Verb::Allow),
            "deny" => Ok(Verb::Deny),
            "steer" => worded(Verb::Steer),
            "interrupt" => Ok(Verb::Interrupt),
            "budget" => text.parse().map(Verb::Budget).map_err(|bad: BadMoney| BadMessage::Amount(bad.to_string())),
            "revise" => worded(Verb::Revise),
            "resume" => Ok(Verb::Resume),
            "status" => Ok(Verb::Status),
            "what did you commit" | "what did you commit?" => Ok(Verb::Commitments),
            "holder" => worded(Verb::Holder),
            "send again" => Ok(Verb::SendAgain),
            "stop" => Ok(Verb::Stop),
            other => match other.split_once(' ') {
                Some(("set", moment)) => worded(Verb::Set { moment: moment.to_owned() }),
                None if self.text.is_some() => Ok(Verb::Deviate(EdgeName::Key(head.clone()))),
                _ => Err(BadMessage::Unknown),
            },
        }
    }
}
