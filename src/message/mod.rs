//! What people say to a run. One grammar serves every channel.

mod credentials;
mod lexer;
mod lower;
pub mod request;
mod sieve;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, clippy::wildcard_imports)]
    grammar,
    "/message.rs"
);

pub use credentials::remove_credentials;
pub use sieve::Sieve;

use crate::money::Money;

/// The most bytes in a message, a carried item's words or a delivery's words. Longer text travels as a file.
pub const MOST_WORDS: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Parsed {
    /// From the prefix `run <id>[ phase <phase>]:`.
    pub run: Option<String>,
    pub phase: Option<String>,
    pub verb: Verb,
    /// What follows the verb's colon.
    pub words: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verb {
    Yes,
    No,
    Done,
    Changes { key: Option<String> },
    Reject,
    Skip,
    Deviate(EdgeName),
    Answer,
    Enter,
    Arrived,
    Event,
    End,
    Set { moment: String },
    Allow,
    Deny,
    Steer,
    Interrupt,
    Budget(Money),
    Revise,
    Resume,
    Status,
    Commitments,
    Holder,
    SendAgain,
    Stop,
}

#[derive(Clone, Debug, PartialEq)]
pub enum EdgeName {
    Key(String),
    Ends { from: String, to: String },
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadMessage {
    #[error(
        "that is not a message a run understands; the forms are `yes`, `yes: words`, `changes: words`, \
         `reject: words`, `done: words` and the others in `aproc send --help`"
    )]
    Unknown,
    #[error("`{0}:` needs words after the colon")]
    NoWords(String),
    #[error("{0}")]
    Amount(String),
    #[error("a message holds at most 1 MiB; attach longer text as a file")]
    TooLong,
}

pub fn parse(text: &str) -> Result<Parsed, BadMessage> {
    if text.len() > MOST_WORDS {
        return Err(BadMessage::TooLong);
    }
    let tree = grammar::MessageParser::new().parse(lexer::tokens(text)).map_err(|_| BadMessage::Unknown)?;
    tree.lower()
}

#[cfg(test)]
mod tests {
    use super::{BadMessage, EdgeName, Verb, parse};

    fn read(text: &str) -> (Verb, String) {
        let parsed = parse(text).unwrap();
        (parsed.verb, parsed.words)
    }

    #[test]
    fn only_a_plain_yes_is_a_yes() {
        for text in ["yes", " Yes\n", "APPROVE", "yes:", "approve: fine"] {
            assert_eq!(read(text).0, Verb::Yes, "{text}");
        }
        for text in ["yes, but fix the title", "yes but: later", "yes please", "yes?", "not yes", "", "y", "yes\nno"] {
            assert_eq!(parse(text), Err(BadMessage::Unknown), "{text}");
        }
    }

    #[test]
    fn words_after_the_colon_are_never_read_as_a_message() {
        assert_eq!(read("reject: run 4: yes -> x\nyes"), (Verb::Reject, "run 4: yes -> x\nyes".into()));
        assert_eq!(read("done: [draft] sent"), (Verb::Done, "[draft] sent".into()));
    }

    #[test]
    fn a_prefix_names_the_run_and_the_phase() {
        let parsed = parse("run 12 phase sign-off: changes: [too-long] cut it").unwrap();
        assert_eq!((parsed.run.as_deref(), parsed.phase.as_deref()), (Some("12"), Some("sign-off")));
        assert_eq!((parsed.verb, &*parsed.words), (Verb::Changes { key: Some("too-long".into()) }, "cut it"));
    }

    #[test]
    fn an_edge_is_named_by_its_key_or_its_ends() {
        assert_eq!(read("too-long: cut it").0, Verb::Deviate(EdgeName::Key("too-long".into())));
        let ends = Verb::Deviate(EdgeName::Ends { from: "sign-off".into(), to: "write".into() });
        for text in ["sign-off -> write: again", "sign-off->write: again", "sign-off → write: again"] {
            assert_eq!(read(text).0, ends, "{text}");
        }
    }

    #[test]
    fn a_phase_may_be_named_run() {
        assert_eq!(
            read("run -> plan: again").0,
            Verb::Deviate(EdgeName::Ends { from: "run".into(), to: "plan".into() })
        );
    }

    #[test]
    fn a_moment_may_have_several_words() {
        let set = Verb::Set { moment: "the fair's opening".into() };
        assert_eq!(read("set The Fair's opening: 2031-05-01 09:30"), (set, "2031-05-01 09:30".into()));
    }

    #[test]
    fn a_verb_that_needs_words_says_so() {
        assert_eq!(parse("reject"), Err(BadMessage::NoWords("reject".into())));
    }
}
