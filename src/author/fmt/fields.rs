//! Keys and their values: the header, the bindings, and the keys of a phase.

use super::sheet::Sheet;
use super::words::{self, Join, Word};
use crate::ir::version_number;
use crate::syntax::tree::Field;
use crate::syntax::{Blanks, Key, Text};

/// Where the second key of a header line starts.
pub(super) const HEADER_COLUMN: usize = 38;
/// How far the second key on a line of a phase is from the first.
const KEY_COLUMN: usize = 28;

/// From the key to the end of its value.
pub(super) fn whole<'s>(source: Text<'s>, field: &Field<'s>) -> Text<'s> {
    source.between(field.label.start, field.value.end().max(field.label.end() + 1))
}

/// The key, with anything that leads it in `text`, and then the value.
pub(super) fn keyed<'s>(text: Text<'s>, field: &Field<'s>, keys: &[Key], blanks: &Blanks) -> Vec<Word<'s>> {
    let colon = field.label.end() + 1;
    let mut value = words::prose(text.after(colon), keys, blanks);
    match (field.key, &mut value[..]) {
        (Some(Key::Id), [_, .., last]) if version_number(last.text.raw).is_some() => last.join = Join::Gap,
        (Some(Key::Watch), value) => words::keep_phrases(value, |_, word| word.raw.contains('=')),
        (Some(Key::Systems), value) if field.value.raw.contains('(') => {
            words::keep_phrases(value, |previous, _| previous.raw.ends_with("),") || previous.raw.ends_with(");"));
        }
        _ => {}
    }
    glued(text.before(colon)).chain(value).collect()
}

pub(super) fn glued(text: Text<'_>) -> impl Iterator<Item = Word<'_>> {
    text.words().map(|text| Word { text, join: Join::Glued })
}

/// Where a value starts, if its key starts where the sheet stands.
pub(super) fn hang(sheet: &Sheet<'_>, text: Text<'_>, field: &Field<'_>) -> usize {
    sheet.column() + text.before(field.label.end()).normalised().chars().count() + ": ".len()
}

/// Two to a line where they fit, in the order that they were written.
pub(super) fn in_columns<'s>(
    sheet: &mut Sheet<'s>,
    entry: Text<'s>,
    fields: &[Field<'s>],
    indent: usize,
    keys: &[Key],
    blanks: &Blanks,
) {
    let mut has_room = false;
    for field in fields {
        let text = whole(entry, field);
        let words = keyed(text, field, keys, blanks);
        let is_apart = Join::of(entry.between(entry.before(text.start).end(), text.start).raw) == Join::Paragraph;
        if std::mem::take(&mut has_room) && !is_apart && sheet.beside(&words, indent + KEY_COLUMN) {
            continue;
        }
        sheet.new_line(indent, is_apart);
        sheet.fill(&words, hang(sheet, text, field));
        has_room = words::width(&words).is_some_and(|width| sheet.column() == indent + width);
    }
}

/// A line break or a gap parts one pair from the next, so a roster with pairs keeps those that it has, and
/// gains them only after a comma or a semicolon. `roles` are the offsets of its pairs, in order.
pub(super) fn roster<'s>(value: Text<'s>, roles: &[u32], blanks: &Blanks) -> Option<Vec<Word<'s>>> {
    let separates = |(at, _): (usize, &str)| blanks.containing(value.start + at as u32).is_none();
    if !value.raw.match_indices([':', '=']).any(separates) {
        return None;
    }
    let mut words = words::as_written(value);
    for index in 1..words.len() {
        let (previous, Word { text, join }) = (words[index - 1].text.raw, words[index]);
        let is_in_pair = previous.ends_with([':', '=']) || text.raw.starts_with([':', '=', '(']);
        let is_key = text.raw.split_once(':').is_some_and(|(word, _)| Key::among(word, Key::BINDINGS).is_some());
        let may_break = previous.ends_with([',', ';']) && !is_key;
        words[index].join = match join {
            Join::Glued if may_break && roles.binary_search(&text.start).is_ok() => Join::Line,
            Join::Glued if may_break => Join::Free,
            Join::Gap if is_in_pair => Join::Glued,
            Join::Gap => Join::Line,
            kept => kept,
        };
    }
    Some(words)
}
