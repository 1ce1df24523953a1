//! The `watch:` lines under the trigger.

use super::{Cadence, Lowering, opening};
use crate::diagnostic::Rule;
use crate::diagnostic::wording::nearest;
use crate::syntax::settings::{Setting, parse_watch};
use crate::syntax::tree::Field;
use crate::syntax::{Key, Text};

const NAMES: [&str; 4] = ["record", "system", "change", "every"];
const SHAPE: &str = "write `watch: record=… system=… change=…`, or `watch: every=…` for a clock";

impl<'s> Lowering<'s, '_> {
    /// Checks each line and its joining word, and gives the value of each `every=`.
    pub(super) fn watch_cadences(&mut self) -> Vec<Cadence<'s>> {
        let header = &self.tree.header;
        let (mut cadences, mut is_first) = (Vec::new(), true);
        for (index, (field, value)) in values(header).enumerate() {
            if field.key != Some(Key::Watch) || value.is_empty() {
                continue;
            }
            if !std::mem::take(&mut is_first) && joining_word(header[index - 1].value).is_none() {
                self.findings
                    .add(Rule::UnjoinedWatch, field.label.span(), "nothing joins this `watch:` to the one before it")
                    .help("write `and watch:` if both must happen, or `or watch:` if either starts a run");
            }
            match parse_watch(value, &self.tree.blanks, |word| nearest(word, &NAMES, |name| name).is_some()) {
                Ok(settings) => cadences.extend(self.watch(value, &settings).map(|every| self.cadence(every))),
                Err(_) if self.tree.blanks.starting_at(value.start) == Some(value.span()) => {}
                Err(place) => {
                    self.findings
                        .add(Rule::BadWatch, place, "this does not open with `record=` or `every=`")
                        .help(SHAPE);
                }
            }
        }
        cadences
    }

    fn watch(&mut self, line: Text<'s>, settings: &[Setting<'s>]) -> Option<Text<'s>> {
        let mut given = [None; NAMES.len()];
        for Setting { name, values } in settings {
            let (message, meant) = match NAMES.iter().position(|&known| known == name.raw) {
                None => (format!("`watch:` has no part called {}", name.quoted()), nearest(name.raw, &NAMES, |n| n)),
                Some(_) if values.is_empty() => (format!("nothing follows `{}=`", name.raw), None),
                Some(index) if given[index].is_some() => (format!("`{}=` is given twice", name.raw), None),
                Some(index) => {
                    given[index] = Some(values[0]);
                    continue;
                }
            };
            self.findings.add(Rule::BadWatch, name.span(), message).suggest(meant).help(SHAPE);
            return None;
        }
        let [event @ .., every] = given;
        let wrong = NAMES.iter().zip(event).filter(|(_, value)| value.is_some() == every.is_some());
        let wrong: Vec<_> = wrong.map(|(name, _)| format!("`{name}=`")).collect();
        if !wrong.is_empty() {
            let fault = if every.is_some() { "a `watch:` on a clock cannot have" } else { "this `watch:` has no" };
            self.findings.add(Rule::BadWatch, opening(line), format!("{fault} {}", wrong.join(" or "))).help(SHAPE);
        }
        every
    }
}

/// Each field with its own value. As written, one that stands before a `watch:` ends with the word that joins that line.
pub(super) fn values<'s, 'a>(header: &'a [Field<'s>]) -> impl Iterator<Item = (&'a Field<'s>, Text<'s>)> {
    header.iter().enumerate().map(|(index, field)| {
        let is_before_watch = header.get(index + 1).is_some_and(|next| next.key == Some(Key::Watch));
        let word = is_before_watch.then(|| joining_word(field.value)).flatten();
        (field, word.map_or(field.value, |word| field.value.before(word.start)))
    })
}

pub(super) fn any_joined_by_and(header: &[Field<'_>]) -> bool {
    let later = header.iter().enumerate().filter(|(_, field)| field.key == Some(Key::Watch)).skip(1);
    later.filter_map(|(index, _)| joining_word(header[index - 1].value)).any(|word| word.says("and"))
}

fn joining_word(value: Text<'_>) -> Option<Text<'_>> {
    value.words().next_back().filter(|word| word.says("and") || word.says("or"))
}
