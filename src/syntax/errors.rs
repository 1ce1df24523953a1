//! What to tell the author when the grammar cannot read an entry.

use std::convert::Infallible;
use std::ops::Deref;

use lalrpop_util::{ErrorRecovery, ParseError};

use super::terminal::Terminal;
use super::{Key, Kind, Text, Token};
use crate::diagnostic::wording::nearest;
use crate::diagnostic::{Diagnostic, Findings, Rule, Span};

pub(super) type Recovery<'t> = ErrorRecovery<(), Terminal<'t, 't>, Infallible>;

const PHASE_SHAPE: &str = "write `name - harness: what comes out`, and indent the lines that continue it";

/// How many more places one message points to.
const MOST_REPEATS: usize = 5;

/// One slip, such as a lost heading, can spoil each entry after it in the same way.
pub(super) fn once(rule: Rule, span: Span, message: &str, help: &str, findings: &mut Findings) {
    match findings.0.last_mut().filter(|last| last.rule == rule && last.message == message) {
        Some(last) if last.related.len() == MOST_REPEATS => {}
        Some(last) => _ = last.related(span, "the same is true here"),
        None => _ = findings.add(rule, span, message).help(help),
    }
}

pub(super) fn misspelt(rule: Rule, what: &str, written: Text<'_>, meant: &str, findings: &mut Findings) {
    let message = if written.raw.eq_ignore_ascii_case(meant) {
        format!("capitals matter in the name of a {what}, so {} is not `{meant}`", written.quoted())
    } else {
        format!("there is no {what} called {}", written.quoted())
    };
    findings.add(rule, written.span(), message).suggest(Some(meant));
}

/// Where reading stopped: at a token, or on the last word if the text ran out.
pub(super) fn place<'s, L>(error: &ParseError<L, impl Deref<Target = Token<'s>>, Infallible>, text: Text<'_>) -> Span {
    match error {
        ParseError::UnrecognizedToken { token: (_, token, _), .. } if token.kind != Kind::End => {
            token.text().first_line().span()
        }
        _ => text.words().next_back().unwrap_or(text).span(),
    }
}

pub(super) fn unreadable(entry: &Token<'_>, what: &str, shape: &str, findings: &mut Findings) {
    let message = format!("this line cannot be read as {what}");
    once(Rule::UnreadableEntry, entry.text().first_line().span(), &message, &format!("write {shape}"), findings);
}

pub(super) fn phase(entry: &Token<'_>, findings: &mut Findings) {
    let message = "this line cannot be read as a phase, which opens with a name and a dash";
    once(Rule::UnreadableEntry, entry.text().first_line().span(), message, PHASE_SHAPE, findings);
}

pub fn missing_colon<'f>(word: Text<'_>, findings: &'f mut Findings) -> &'f mut Diagnostic {
    findings
        .add(Rule::MissingColon, word.span(), format!("{} needs a colon straight after it", word.quoted()))
        .suggest(Some(format!("{}:", word.raw)))
}

/// `rest` is what follows the dash.
pub(super) fn form(name: Text<'_>, rest: Text<'_>, findings: &mut Findings) {
    const FORMS: [&str; 5] = ["harness", "human", "system", "convenes", "runs"];
    let word = rest.words().next().map_or(name, |word| word.slice(0..word.raw.find(':').unwrap_or(word.raw.len())));
    // A form may stop after its name, and then a key comes next.
    let key = rest.words().nth(2).map(|third| third.trim_end_matches(&[';', '=']));
    if let Some(key) =
        key.filter(|key| matches!(word.raw, "convenes" | "runs") && Key::named(key.raw) == Some(Key::Owner))
    {
        missing_colon(key, findings);
        return;
    }
    let diagnostic = match word.raw {
        "harness" | "human" | "system" => missing_colon(word, findings),
        "convenes" | "runs" => {
            findings.add(Rule::UnknownForm, word.span(), format!("{} takes one name, and then a colon", word.quoted()))
        }
        _ => findings
            .add(Rule::UnknownForm, word.span(), format!("{} does not say how it is done", name.quoted()))
            .suggest(nearest(word.raw, &FORMS, |form| form)),
    };
    diagnostic.help(
        "after the dash comes `harness:`, `human:`, `system:`, `convenes a-pattern:` or `runs process team/slug v1:`",
    );
}

pub(super) fn route(entry: &Token<'_>, recovery: &Recovery<'_>, findings: &mut Findings) {
    let has_arrow = super::token::lex(entry.text(), &super::Blanks::default()).any(|token| token.kind == Kind::Arrow);
    let (span, message) = if has_arrow {
        (place(&recovery.error, entry.text()), "this line cannot be read from here on")
    } else {
        (entry.text().first_line().span(), "this line has no arrow, so it does not say what leads to what")
    };
    let help = "write `one-phase -> another [optional-key]: words`, and indent the lines that continue it";
    once(Rule::UnreadableEntry, span, message, help, findings);
}
