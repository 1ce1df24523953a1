//! What to tell the author when the grammar cannot read an entry.

use std::convert::Infallible;

use lalrpop_util::{ErrorRecovery, ParseError};

use super::{Kind, Text, Token};
use crate::diagnostic::wording::nearest;
use crate::diagnostic::{Findings, Rule, Span};

pub(super) type Recovery<'t> = ErrorRecovery<u32, &'t Token<'t>, Infallible>;

const PHASE_SHAPE: &str = "write `name - harness: what comes out`, and indent the lines that continue it";

/// Where reading stopped: at a token, or on the last word if the text ran out.
pub(super) fn place(error: &ParseError<u32, &Token<'_>, Infallible>, text: Text<'_>) -> Span {
    match error {
        ParseError::UnrecognizedToken { token: (_, token, _), .. } if token.kind != Kind::End => {
            token.text().first_line().span()
        }
        _ => text.words().next_back().unwrap_or(text).span(),
    }
}

pub(super) fn unreadable(entry: &Token<'_>, what: &str, shape: &str, findings: &mut Findings) {
    let message = format!("this line cannot be read as {what}");
    findings.add(Rule::UnreadableEntry, entry.text().first_line().span(), message).help(format!("write {shape}"));
}

pub(super) fn phase(entry: &Token<'_>, findings: &mut Findings) {
    let message = "this line cannot be read as a phase, which opens with a name and a dash";
    findings.add(Rule::UnreadableEntry, entry.text().first_line().span(), message).help(PHASE_SHAPE);
}

/// `rest` is what follows the dash.
pub(super) fn form(name: Text<'_>, rest: Text<'_>, findings: &mut Findings) {
    const FORMS: [&str; 5] = ["harness", "human", "system", "convenes", "runs"];
    let word = rest.words().next().map_or(name, |word| word.slice(0..word.raw.find(':').unwrap_or(word.raw.len())));
    let diagnostic = match word.raw {
        "harness" | "human" | "system" => findings
            .add(Rule::MissingColon, word.span(), format!("{} needs a colon straight after it", word.quoted()))
            .suggest(Some(format!("{}:", word.raw))),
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
    findings
        .add(Rule::UnreadableEntry, span, message)
        .help("write `one-phase -> another [optional-key]: words`, and indent the lines that continue it");
}
