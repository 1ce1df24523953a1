//! An ask's choices as buttons, and a pressed button as a message.

use super::text::{capital, sentence, title};
use crate::event::AskKind;
use crate::message::{self, BadMessage, EdgeName, Verb};

/// What a choice leaves for its person to fill in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blank {
    /// Words and files, which some choices must have.
    Words {
        needed: bool,
    },
    /// Words may come with it, but no files.
    Remark,
    Name,
    Amount,
    Date,
    Nothing,
}

#[derive(Debug)]
pub struct Button {
    /// The choice as the run wrote it, which is all that a page may send back.
    pub say: String,
    pub label: String,
    pub effect: String,
    pub blank: Blank,
    pub look: &'static str,
    /// The message up to its words.
    head: String,
    verb: Verb,
}

impl Button {
    pub fn new(kind: AskKind, say: &str, effect: &str) -> Option<Self> {
        let slots = [("WORDS", "words"), ("NAME", "name"), ("AMOUNT", "1 USD"), ("DATE", "date")];
        let slot = slots.iter().find_map(|&(slot, sample)| Some((slot, say.strip_suffix(slot)?, sample)));
        let verb =
            message::parse(&slot.map_or(say.to_owned(), |(_, head, sample)| head.to_owned() + sample)).ok()?.verb;
        let head = slot.map_or(format!("{say}: "), |(_, head, _)| head.to_owned());
        let blank = match (slot.map(|(slot, ..)| slot), &verb) {
            (Some("NAME"), _) => Blank::Name,
            (Some("AMOUNT"), _) => Blank::Amount,
            (Some("DATE"), _) => Blank::Date,
            (Some(_), _) => {
                let is_refused_bare = matches!(message::parse(&head), Err(BadMessage::NoWords(_)));
                Blank::Words { needed: is_refused_bare || kind == AskKind::Approval }
            }
            (None, Verb::Yes) if kind == AskKind::Approval => Blank::Words { needed: false },
            // The words of `enter` name a phase.
            (None, Verb::Enter) => Blank::Nothing,
            (None, _) => Blank::Remark,
        };
        let look = match verb {
            Verb::Yes | Verb::Done | Verb::Arrived | Verb::Set { .. } | Verb::SendAgain => "primary",
            Verb::Reject | Verb::Stop => "danger",
            _ => "",
        };
        let label = label(kind, &verb, say, effect);
        Some(Self { say: say.to_owned(), label, effect: sentence(effect), blank, look, head, verb })
    }

    /// The control that fills its blank.
    pub fn control(&self) -> &'static str {
        match self.blank {
            Blank::Name => "name",
            Blank::Amount => "amount",
            Blank::Date => "date",
            _ => "words",
        }
    }

    pub fn takes_files(&self) -> bool {
        matches!(self.blank, Blank::Words { .. })
    }

    pub fn takes_words(&self) -> bool {
        self.takes_files() || self.blank == Blank::Remark
    }

    /// The message that this button sends with `words`, or what is wrong with them.
    pub fn message(&self, words: &str) -> Result<String, String> {
        let label = &self.label;
        match self.blank {
            Blank::Nothing => Ok(self.say.clone()),
            Blank::Remark | Blank::Words { needed: false } if words.is_empty() => {
                Ok(if self.say.ends_with("WORDS") { self.head.trim_end() } else { &self.say }.to_owned())
            }
            _ if words.is_empty() => Err(format!("Fill this in before you choose “{label}”.")),
            _ => {
                let text = format!("{}{words}", self.head);
                let verb = message::parse(&text).map_err(|bad| sentence(&bad.to_string()))?.verb;
                // Words that open with `[key]` would name another edge, unless they are quoted.
                let is_same = verb == self.verb || self.blank == Blank::Amount;
                Ok(if is_same { text } else { format!("{}“{words}”", self.head) })
            }
        }
    }
}

fn label(kind: AskKind, verb: &Verb, say: &str, effect: &str) -> String {
    let way = if effect.starts_with("goes back") { "Send back" } else { "Change course" };
    let words = match verb {
        Verb::Yes if kind == AskKind::Goal => "Yes, the goal is met",
        Verb::Yes => "Approve",
        Verb::No => "No, it is not met",
        Verb::Done => "Mark as done",
        Verb::Changes { key: None } if effect.starts_with("tells") => "Ask for changes",
        Verb::Changes { key: None } if !effect.starts_with("goes on") => "Send back for changes",
        Verb::Changes { key: None } => "Go on with changes",
        Verb::Changes { key: Some(key) } if key == "changes" && way == "Send back" => "Send back for changes",
        Verb::Changes { key: Some(key) } | Verb::Deviate(EdgeName::Key(key)) => {
            return format!("{way}: {}", key.replace('-', " "));
        }
        Verb::Deviate(EdgeName::Ends { to, .. }) => return format!("{way} to “{}”", title(to)),
        Verb::Skip if kind == AskKind::Failure => "Give it up",
        Verb::Skip if kind == AskKind::Approval => "Nothing to decide",
        Verb::Skip => "Leave it out",
        Verb::Answer if effect.starts_with("declines") => "Decline",
        Verb::Answer => "Send the answer",
        Verb::Enter => match say.split_once(": ") {
            Some((_, gate)) => return format!("Hand it to “{}”", title(gate)),
            None => "Start it",
        },
        Verb::Arrived => "It has arrived",
        Verb::End => "End now",
        Verb::Set { .. } => "Set the date",
        Verb::Steer => "Carry on with these words",
        Verb::SendAgain if kind == AskKind::Failure => "Try again",
        Verb::SendAgain => "Carry on",
        Verb::Budget(_) => "Set the budget",
        Verb::Holder => "Give it to them",
        Verb::Stop => "Stop the run",
        _ => return capital(say.split(':').next().unwrap_or(say)),
    };
    words.to_owned()
}

#[cfg(test)]
mod tests {
    use super::Button;
    use crate::event::AskKind;
    use crate::message::parse;

    #[test]
    fn no_words_change_what_a_button_says() {
        let says =
            ["yes", "changes: WORDS", "changes: [stop] WORDS", "reject: WORDS", "too-long: WORDS", "a -> b: WORDS"];
        let parts = ["yes", "[other]", "[", ":", " ", "\n", "->", "run 2", "phase x", "stop", "é"];
        let mut random = fastrand::Rng::with_seed(3);
        for say in says {
            let button = Button::new(AskKind::Approval, say, "").unwrap();
            for _ in 0..500 {
                let words: String = (0..random.usize(..5)).map(|_| parts[random.usize(..parts.len())]).collect();
                let words = format!("{words}.");
                let sent = parse(&button.message(words.trim()).unwrap()).unwrap();
                assert_eq!((&sent.verb, sent.run, sent.phase), (&button.verb, None, None), "{say} with {words:?}");
                assert!(sent.words.contains(words.trim()), "{words:?} became {:?}", sent.words);
            }
        }
    }
}
