//! Parts of a document spelt so that a rename, or a list in another order, makes no difference.

use crate::ir::{After, AfterKind, Map, Phase, Ref};
use crate::syntax::Text;

/// From a phase's old name to its new one.
pub(super) type Renamed<'s> = Map<&'s str, &'s str>;

/// On one line, with each renamed phase under its new name.
pub(super) fn with_new_names(text: Text<'_>, renamed: &Renamed<'_>) -> String {
    let is_in_name = |character: char| character.is_alphanumeric() || character == '-';
    let line = text.normalised();
    let pieces = line.split_inclusive(|character| !is_in_name(character)).flat_map(|piece| {
        let (word, mark) = piece.split_at(piece.trim_end_matches(|character| !is_in_name(character)).len());
        [renamed.get(word).copied().unwrap_or(word), mark]
    });
    pieces.collect()
}

pub(super) fn sorted(parts: impl Iterator<Item = String>, joiner: &str) -> String {
    let mut parts: Vec<_> = parts.collect();
    parts.sort_unstable();
    parts.join(joiner)
}

pub(super) fn new_name(phase: &Ref<'_>, renamed: &Renamed<'_>) -> String {
    renamed.get(phase.name).copied().unwrap_or(phase.name).to_owned()
}

pub(super) fn says_or(after: &After<'_>) -> bool {
    let last = after.sources.last().map_or(after.span.start, |source| source.phase.span.start);
    after.words.words().any(|word| word.says("or") && (word.start < last || after.trigger))
}

/// How a phase or a run-scoped line is entered, with the names of a list in one order.
pub(super) fn entry_in_words(phase: &Phase<'_>, renamed: &Renamed<'_>) -> String {
    let Some(after) = &phase.after else {
        return format!("run-scoped, from: {}", phase.from.map_or("trigger".into(), |from| new_name(&from, renamed)));
    };
    let last_name = after.sources.last().map_or(after.span.start, |source| source.phase.span.end);
    let rest = match after.kind {
        AfterKind::Plain if after.trigger && after.words.raw.contains("when") => None,
        AfterKind::Plain => Some(String::new()),
        AfterKind::Delayed(_) => {
            Some(format!(" + {}", after.words.normalised().rsplit('+').next().unwrap_or_default().trim()))
        }
        AfterKind::Exception => Some(after.words.between(last_name, after.words.end()).normalised()),
        AfterKind::Conditional | AfterKind::OnCall | AfterKind::Unknown => None,
    };
    let Some(rest) = rest else { return with_new_names(after.words, renamed) };
    let names =
        after.sources.iter().map(|source| new_name(&source.phase, renamed) + if source.optional { "?" } else { "" });
    let joiner = match (says_or(after), after.plus_join) {
        (true, _) => " or ",
        (false, true) => " + ",
        (false, false) => " and ",
    };
    sorted(names.chain(after.trigger.then(|| "trigger".into())), joiner) + &rest
}
