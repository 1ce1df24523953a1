//! What is said to the runner as an agent: which run or process is meant, around any message to a run.

use logos::Logos;

use super::MOST_WORDS;
use crate::money::Money;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, clippy::wildcard_imports)]
    grammar,
    "/request.rs"
);

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Processes,
    Runs,
    Inbox,
    Start(Start),
    /// A platform hands over the run that has this id there.
    Drive(String),
    Run(Addressed),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Start {
    pub process: String,
    pub words: String,
    pub carried: Vec<(String, Item)>,
    pub casts: Vec<(String, String)>,
    pub subject: Option<String>,
    pub budget: Option<Money>,
    pub account: Option<String>,
    pub driver: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Words(String),
    /// The name of a file that came with the message.
    File(String),
}

/// A message to a run, still as it was written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Addressed {
    pub run: String,
    pub phase: Option<String>,
    pub ask: Option<String>,
    pub message: String,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadRequest {
    #[error("that is not a message that this agent handles")]
    Unknown,
    #[error("`{0}` is given twice")]
    Twice(&'static str),
    #[error("a carried item's words go in double quotes, as in `carry news=\"We moved.\"`")]
    Unquoted,
    #[error("{0}")]
    Amount(String),
    #[error("a message holds at most 1 MiB; attach longer text as a file")]
    TooLong,
}

#[derive(Logos, Clone, Debug, PartialEq)]
#[logos(skip r"[\s\u{feff}]+")]
pub enum Token<'a> {
    #[token("=")]
    Equals,
    #[token("@")]
    At,
    #[regex(r#"[^\s\u{feff}:="“”@][^\s:="“”]*"#)]
    Word(&'a str),
    /// With its quotation marks.
    #[regex(r#""([^"\\]|\\[\s\S])*""#)]
    #[regex("“[^”]*”")]
    Quoted(&'a str),
    /// All that follows the first colon, so that words stay words.
    #[token(":", |lexer| { let rest = lexer.remainder(); lexer.bump(rest.len()); rest.trim() })]
    Text(&'a str),
    Stray,
}

pub enum Tree<'a> {
    Word(&'a str),
    Clauses { first: Clause<'a>, rest: Vec<Clause<'a>>, text: Option<&'a str> },
}

pub struct Clause<'a> {
    word: &'a str,
    name: &'a str,
    value: Option<Value<'a>>,
}

pub enum Value<'a> {
    Word(&'a str),
    Quoted(&'a str),
    File(&'a str),
}

pub fn parse(text: &str) -> Result<Request, BadRequest> {
    if text.len() > MOST_WORDS {
        return Err(BadRequest::TooLong);
    }
    let tokens = Token::lexer(text).spanned().map(|(token, at)| (at.start, token.unwrap_or(Token::Stray), at.end));
    match grammar::RequestParser::new().parse(tokens).map_err(|_| BadRequest::Unknown)? {
        Tree::Word(word) => match word.to_lowercase().as_str() {
            "processes" => Ok(Request::Processes),
            "runs" => Ok(Request::Runs),
            "inbox" => Ok(Request::Inbox),
            _ => Err(BadRequest::Unknown),
        },
        Tree::Clauses { first, rest, text } => match (first.lower(), text) {
            ((word, process, None), _) if word == "start" => start(process, rest, text.unwrap_or_default()),
            ((word, run, None), None) if word == "drive" && rest.is_empty() => Ok(Request::Drive(run)),
            ((word, run, None), Some(message)) if word == "run" => addressed(run, rest, message),
            _ => Err(BadRequest::Unknown),
        },
    }
}

fn start(process: String, clauses: Vec<Clause>, words: &str) -> Result<Request, BadRequest> {
    let mut start = Start { process, words: words.to_owned(), ..Start::default() };
    for (word, name, value) in clauses.into_iter().map(Clause::lower) {
        match (word.as_str(), value) {
            ("carry", Some(Value::Quoted(words))) => start.carried.push((name, Item::Words(unquoted(words)))),
            ("carry", Some(Value::File(file))) => start.carried.push((name, Item::File(unquoted(file)))),
            // A colon in the words would otherwise cut them short unnoticed.
            ("carry", Some(Value::Word(_))) => return Err(BadRequest::Unquoted),
            ("cast", Some(Value::Word(who) | Value::Quoted(who))) => start.casts.push((name, unquoted(who))),
            ("subject", None) => once("subject", &mut start.subject, name)?,
            ("account", None) => once("account", &mut start.account, name)?,
            ("driver", None) => once("driver", &mut start.driver, name)?,
            ("budget", None) => {
                let amount = name.parse::<Money>().map_err(|bad| BadRequest::Amount(bad.to_string()))?;
                once("budget", &mut start.budget, amount)?;
            }
            _ => return Err(BadRequest::Unknown),
        }
    }
    Ok(Request::Start(start))
}

fn addressed(run: String, clauses: Vec<Clause>, message: &str) -> Result<Request, BadRequest> {
    let mut addressed = Addressed { run, message: message.to_owned(), ..Addressed::default() };
    for (word, name, value) in clauses.into_iter().map(Clause::lower) {
        match (word.as_str(), value) {
            ("phase", None) => once("phase", &mut addressed.phase, name)?,
            ("ask", None) => once("ask", &mut addressed.ask, name)?,
            _ => return Err(BadRequest::Unknown),
        }
    }
    Ok(Request::Run(addressed))
}

fn once<T>(word: &'static str, place: &mut Option<T>, value: T) -> Result<(), BadRequest> {
    place.replace(value).map_or(Ok(()), |_| Err(BadRequest::Twice(word)))
}

impl<'a> Clause<'a> {
    fn lower(self) -> (String, String, Option<Value<'a>>) {
        (self.word.to_lowercase(), unquoted(self.name), self.value)
    }
}

/// Only `\"` and `\\` are escapes, so any other backslash is itself.
fn unquoted(name: &str) -> String {
    match name.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')) {
        Some(inner) => inner.split("\\\\").map(|part| part.replace("\\\"", "\"")).collect::<Vec<_>>().join("\\"),
        None => name.strip_prefix('“').and_then(|inner| inner.strip_suffix('”')).unwrap_or(name).to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::{Addressed, BadRequest, Item, Request, Start, parse};

    #[test]
    fn a_start_takes_items_files_and_terms() {
        let text = "\u{feff}Start team/note\r\n carry news=\"Shut: \\\"all\\\" of C:\\x\\\\\" carry brief = @\"a b.md\" \
                    cast “head of art”=eve@example.com subject 7 budget \"5 USD\" account acme: run 1: yes\r\n";
        let carried =
            [("news", Item::Words("Shut: \"all\" of C:\\x\\".into())), ("brief", Item::File("a b.md".into()))];
        let expected = Start {
            process: "team/note".into(),
            words: "run 1: yes".into(),
            carried: carried.map(|(key, item)| (key.into(), item)).into(),
            casts: vec![("head of art".into(), "eve@example.com".into())],
            subject: Some("7".into()),
            budget: "5 USD".parse().ok(),
            account: Some("acme".into()),
            driver: None,
        };
        assert_eq!(parse(text), Ok(Request::Start(expected)));
    }

    #[test]
    fn a_message_to_a_run_is_left_as_it_was_written() {
        let (phase, ask) = (Some("outer/inner".into()), Some("13.2".into()));
        let expected = Addressed { run: "12".into(), phase, ask, message: "changes: [long] cut \"it".into() };
        assert_eq!(parse("run 12 phase outer/inner ask 13.2: changes: [long] cut \"it"), Ok(Request::Run(expected)));
    }

    #[test]
    fn nothing_is_guessed() {
        for text in
            ["", "yes", "start", "run 1", "run 1 yes", "please start a/b", "start a/b now", "start a subject \"x"]
        {
            assert_eq!(parse(text), Err(BadRequest::Unknown), "{text}");
        }
        assert_eq!(parse("start a carry link=https://example.com"), Err(BadRequest::Unquoted));
        assert_eq!(parse("run 1 ask 1.1 ask 1.2: yes"), Err(BadRequest::Twice("ask")));
    }
}
