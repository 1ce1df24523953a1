//! Small things as people read them: names, times, states and other people's words.

use std::borrow::Cow;
use std::fmt;

use askama::filters::HtmlSafe;
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::event::{AskKind, Outcome};
use crate::report::printable;
use crate::runner::RunState;

/// `approve-the-cards` as `Approve the cards`, and `outer/inner` as a path.
pub fn title(name: &str) -> String {
    capital(&name.replace('-', " ").replace('/', " › "))
}

pub fn capital(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// One of the runner's remarks as a sentence.
pub fn sentence(text: &str) -> String {
    capital(text) + if text.ends_with(['.', '?', '!']) { "" } else { "." }
}

/// What an ask is called.
pub fn heading(phase: Option<&str>, kind: &AskKind) -> String {
    match (phase, kind) {
        (_, AskKind::Goal) => "Is the goal met?".into(),
        (Some(phase), _) => title(phase),
        (None, _) => "End the run?".into(),
    }
}

/// A question, less what its heading and its tag already say.
pub fn gist(question: &str, phase: Option<&str>, kind: &AskKind) -> String {
    let named = phase.filter(|_| matches!(kind, AskKind::Approval | AskKind::Work));
    let rest = named.and_then(|phase| question.split_once(&format!("{phase}: ")));
    shown(&rest.map_or(question.to_owned(), |(_, words)| sentence(words)))
}

/// As one part of an address.
pub fn segment(name: &str) -> String {
    const KEPT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(name, KEPT).to_string()
}

/// A process's id as part of an address.
pub fn path(id: &str) -> String {
    id.split('/').map(segment).collect::<Vec<_>>().join("/")
}

/// Text in which nothing hides or turns other text round. Its lines and tabs are kept.
pub fn shown(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
    text.split('\n').map(|text| line(text.strip_suffix('\r').unwrap_or(text))).collect::<Vec<_>>().join("\n")
}

pub fn clipped(text: &str, characters: usize) -> Cow<'_, str> {
    text.char_indices().nth(characters).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]).into())
}

/// In UTC, until the script puts it in the reader's own zone.
#[derive(Clone, Copy)]
pub struct Time(pub Timestamp);

pub fn time(at: &Timestamp) -> Time {
    Time(*at)
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, r#"<time datetime="{:.0}">{}</time>"#, self.0, self.0.strftime("%-d %b %Y, %H:%M UTC"))
    }
}

impl HtmlSafe for Time {}

/// The colour that goes with a state's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Good,
    Busy,
    Wait,
    Bad,
}

impl Tone {
    /// How urgently a screen reader tells of a notice in this tone.
    pub fn role(self) -> &'static str {
        if self == Self::Bad { "alert" } else { "status" }
    }
}

impl fmt::Display for Tone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plain => "plain",
            Self::Good => "good",
            Self::Busy => "busy",
            Self::Wait => "wait",
            Self::Bad => "bad",
        })
    }
}

/// Its words are the program's own, and never a user's.
#[derive(Clone, Copy)]
pub struct Tag<'a>(pub Tone, pub &'a str);

impl fmt::Display for Tag<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, r#"<span class="tag {}">{}</span>"#, self.0, capital(self.1))
    }
}

impl HtmlSafe for Tag<'_> {}

impl<'a> Tag<'a> {
    pub fn of_run(state: RunState, outcome: Option<Outcome>, goal_reached: Option<bool>) -> Self {
        match (state, outcome) {
            (RunState::Working, _) => Self(Tone::Busy, "working"),
            (RunState::Waiting, _) => Self(Tone::Wait, "waiting"),
            (RunState::Queued, _) => Self(Tone::Plain, "queued"),
            (RunState::Refused, _) => Self(Tone::Bad, "refused"),
            (RunState::Closed, Some(Outcome::Abandoned)) => Self(Tone::Bad, "abandoned"),
            (RunState::Closed, _) if goal_reached == Some(true) => Self(Tone::Good, "goal reached"),
            (RunState::Closed, _) => Self(Tone::Plain, "completed, goal not reached"),
        }
    }

    pub fn of_phase(state: &'a str) -> Self {
        match state {
            "closed" => Self(Tone::Good, "done"),
            "working" | "live" => Self(Tone::Busy, state),
            "waiting" => Self(Tone::Wait, state),
            "unfinished" | "cut off" => Self(Tone::Bad, state),
            _ => Self(Tone::Plain, state),
        }
    }

    pub fn of_ask(kind: AskKind) -> Self {
        match kind {
            AskKind::Approval => Self(Tone::Wait, "approval"),
            AskKind::Work => Self(Tone::Busy, "work to do"),
            AskKind::Condition | AskKind::End | AskKind::Goal => Self(Tone::Wait, "decision"),
            AskKind::Answer => Self(Tone::Wait, "needs an answer"),
            AskKind::Holder => Self(Tone::Wait, "needs a holder or budget"),
            AskKind::Failure => Self(Tone::Bad, "stopped unfinished"),
            AskKind::Arrival => Self(Tone::Plain, "awaiting an arrival"),
            AskKind::Moment => Self(Tone::Wait, "needs a date"),
            AskKind::Permission => Self(Tone::Wait, "permission"),
        }
    }
}

/// A line at the top of a page that says how something went.
#[derive(Clone, Debug)]
pub struct Notice(pub Tone, pub String);
