//! A `by`, `every` or `until` that has lost its colon after a sentence, and so reads as more of it.

use super::Lowering;
use super::fields::Fields;
use super::time::{calendar, duration, interval};
use crate::diagnostic::Rule;
use crate::syntax::scan::{self, any_of};
use crate::syntax::{Key, Spacing, Text};

const TIME_WORDS: [&str; 9] = ["minute", "hour", "day", "week", "month", "cadence", "period", "date", "deadline"];

impl<'s> Lowering<'s, '_> {
    /// Looks at the end of a phase's words, and of each value that may be a sentence.
    pub(super) fn check_unmarked(&mut self, words: Option<Text<'s>>, fields: &mut Fields<'s, '_>) {
        let values = [Key::After, Key::On, Key::Until].map(|key| (fields.get(key), true));
        for (sentence, is_among_keys) in values.into_iter().chain([(words, false)]) {
            let Some((sentence, column)) = sentence.and_then(|text| Some((text, last_column(text)?))) else { continue };
            let Some(first) = column.words().next() else { continue };
            let name = first.trim_end_matches(&[';', '=']);
            let key = Key::among(name.raw, &[Key::By, Key::Every, Key::Until]).filter(|&key| !fields.has(key));
            let Some(key) = key else { continue };
            let value = column.after(first.end());
            let is_exact = self.is_exact_time(key, value);
            if !is_exact && !ends_with_time(value) {
                continue;
            }
            if is_exact && is_among_keys || name != first || sentence.spacing_at(name.start) == Spacing::Gap {
                return fields.report_bare(name, self.findings);
            }
            self.findings
                .add(Rule::KeyInSentence, name.span(), format!("{} is read as part of the sentence", column.quoted()))
                .help(format!("write `{}:` if it is the key; if not, move the word to the line above", name.raw));
        }
    }

    fn is_exact_time(&self, key: Key, value: Text<'s>) -> bool {
        let is_blank = self.tree.blanks.starting_at(value.start) == Some(value.span());
        let is_point = || self.names.find(value).is_some() || calendar(value).is_some();
        is_blank && ends_with_time(value)
            || match key {
                Key::Every => interval(value).is_some(),
                Key::Until => is_point() || value.says("run close"),
                _ => is_point() || duration(value).is_some() || is_counted_from(value),
            }
    }
}

/// What follows the last line break or gap, if it could open with one of the keys.
fn last_column(text: Text<'_>) -> Option<Text<'_>> {
    let bytes = text.raw.as_bytes();
    let is_break =
        |&at: &usize| matches!(bytes[..=at], [.., _, b'\n' | b'\r' | b'\t'] | [.., b' ', b' '] | [.., 0xa0, 0xc2]);
    let at = scan::backwards(text.raw, any_of([b'\n', b'\r', b'\t', b' ', 0xc2])).find(is_break)?;
    let column = text.slice(at..text.raw.len()).trim();
    column.raw.starts_with(['b', 'e', 'u']).then_some(column)
}

/// `2 days before launch`.
fn is_counted_from(value: Text<'_>) -> bool {
    let mut words = value.words().take(4);
    words.any(|word| matches!(word.raw, "before" | "after") && duration(value.before(word.start)).is_some())
}

/// `the press date`, `<hours>`.
fn ends_with_time(value: Text<'_>) -> bool {
    let last = value.words().next_back().map_or("", |word| word.raw.trim_matches(['<', '>']).trim_end_matches('s'));
    TIME_WORDS.contains(&last) && value.words().nth(4).is_none()
}
