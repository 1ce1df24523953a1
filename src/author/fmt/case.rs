//! The layout of a test case.

use super::fields::{self, HEADER_COLUMN};
use super::sheet::Sheet;
use super::words::{self, Word};
use crate::syntax::tree::CaseTree;
use crate::syntax::{Blanks, Key, Text};

/// Under the name of the case.
const HEADER_INDENT: usize = "TEST: ".len();

pub(super) fn lay_out<'s>(source: Text<'s>, tree: &CaseTree<'s>) -> String {
    let blanks = Blanks::default();
    let mut lines: Vec<(Text<'s>, Option<Key>, Vec<Word<'s>>)> = Vec::new();
    for field in &tree.header {
        let text = fields::whole(source, field);
        lines.push((text, field.key, fields::keyed(text, field, &[], &blanks)));
    }
    let assignments = [(Key::Carried, &tree.carried), (Key::Answer, &tree.answers), (Key::StandIn, &tree.stand_ins)];
    let assignments = assignments.into_iter().flat_map(|(key, all)| all.iter().map(move |it| (key, it.name, it.words)));
    let expectations = tree.expectations.iter().map(|&words| (Key::Expect, words.slice(0..0), words));
    for (key, name, value) in assignments.chain(expectations) {
        let colon = source.before(name.start).end();
        let label = source.between(colon - key.name().len() as u32 - 1, colon);
        let head = [label, name, source.between(name.end(), value.start)].into_iter().flat_map(fields::glued);
        let value_words = words::prose(value, &[], &blanks);
        lines.push((source.between(label.start, value.end()), Some(key), head.chain(value_words).collect()));
    }
    lines.sort_by_key(|(text, ..)| text.start);

    let mut sheet = Sheet::new(source, lines.first().map(|&(text, ..)| text));
    let mut previous = None;
    for (text, key, words) in lines {
        let is_header = |key: Option<Key>| key.is_some_and(|key| Key::CASE_HEADER.contains(&key));
        let follows = std::mem::replace(&mut previous, key).filter(|_| sheet.is_next(text));
        if follows == Some(Key::Test) && key == Some(Key::For) && sheet.beside(&words, HEADER_COLUMN) {
            sheet.pass(text);
            continue;
        }
        sheet.open(text, if is_header(key) && is_header(follows) { HEADER_INDENT } else { 0 });
        sheet.fill(&words, sheet.column() + words.first().map_or(0, Word::width) + 1);
    }
    sheet.finish()
}
