//! Tells when one entry of `phases:` holds two phases, so that this gets one message.

use super::lines::Line;
use super::{Kind, Text, Token};
use crate::diagnostic::{Findings, Rule};

/// The indices of the keys that were given before.
pub(super) fn repeats(keys: &[Token<'_>]) -> impl Iterator<Item = usize> {
    let mut seen = 0_u64;
    keys.iter().enumerate().filter_map(move |(index, token)| {
        let bit = 1 << token.key()? as u32;
        let is_repeat = seen & bit != 0;
        seen |= bit;
        is_repeat.then_some(index)
    })
}

/// The name of each phase that opens after the first key of `entry`.
pub(super) fn inner_phases<'s>(entry: Text<'s>, keys: &[Token<'s>]) -> Vec<Text<'s>> {
    let Some(first) = keys.first() else { return Vec::new() };
    let opens_phase = |word: &Text<'s>| {
        Line { indent: 0, text: entry.between(word.start, entry.end()), follows_empty_line: false }.looks_like_phase()
    };
    entry.after(first.end()).words().skip(2).filter(opens_phase).collect()
}

pub(super) fn report_inner(name: Text<'_>, findings: &mut Findings) {
    findings
        .add(Rule::MisalignedLine, name.span(), format!("{} starts in the middle of a line", name.quoted()))
        .help("start it on a line of its own, in line with the others");
}

/// Reports the keys from `first` on, and leaves them as one that was not understood.
pub(super) fn report_headless(keys: &mut Vec<Token<'_>>, first: usize, findings: &mut Findings) {
    let message = "the keys start again here, as if a phase had lost its first line";
    findings
        .add(Rule::DuplicateKey, keys[first].span(), message)
        .help("put `name - harness: what comes out` above them, or remove the keys that are given twice");
    keys[first].kind = Kind::Key(None);
    keys.truncate(first + 1);
}
