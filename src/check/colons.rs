//! Fits a suggested key, heading or form to the mark that follows it, so that applying it leaves exactly one colon.
//!
//! The layers that find such slips see only the word. In `owner = dana`, replacing that alone would make `= dana` the owner.

use crate::diagnostic::{Diagnostic, Rule};

const MARKS: [char; 5] = [':', ';', '=', '.', '：'];

pub(super) fn fit(diagnostic: &mut Diagnostic, text: &str) {
    let Some(suggestion) = &mut diagnostic.suggestion else { return };
    let takes_colon = match diagnostic.rule {
        Rule::UnknownKey | Rule::UnknownSection => true,
        Rule::UnknownForm => !matches!(suggestion.as_str(), "convenes" | "runs"),
        _ => suggestion.ends_with(':'),
    };
    if !takes_colon {
        return;
    }
    let (before, rest) = text.split_at(diagnostic.span.end as usize);
    suggestion.truncate(suggestion.trim_end_matches(':').len());
    if rest.starts_with(':') {
        return;
    }
    suggestion.push(':');
    let next = rest.trim_start_matches(|c: char| c.is_whitespace() && !matches!(c, '\n' | '\r'));
    if let Some(beyond) = next.strip_prefix(MARKS).filter(|_| !before.ends_with(MARKS)) {
        diagnostic.span.end += (rest.len() - beyond.len()) as u32;
    }
}
