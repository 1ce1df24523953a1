//! The line layer for test cases.

use super::keys::Scope;
use super::layer::Layer;
use super::lines::{self, Line, joined};
use super::token::{self, head_then_prose, prose};
use super::tree::CaseTree;
use super::{Blanks, Key, Kind, Text, Token, case_grammar, characters, errors, outline};
use crate::diagnostic::wording::nearest;
use crate::diagnostic::{Findings, Rule};

/// Parses a test case. `None` when no line starts with `TEST:`.
pub fn parse_case<'s>(source: Text<'s>, findings: &mut Findings) -> Option<CaseTree<'s>> {
    let tokens = tokens(source, findings)?;
    let mut tree = CaseTree::default();
    if case_grammar::CaseParser::new().parse(source, &mut tree, findings, token::located(&tokens)).is_err() {
        findings.add(Rule::UnreadableEntry, source.trim().first_line().span(), "this test case could not be read");
    }
    Some(tree)
}

pub(super) fn tokens<'s>(source: Text<'s>, findings: &mut Findings) -> Option<Vec<Token<'s>>> {
    let mut lines = lines::split(source);
    let first = lines.iter().position(|line| line.key(&[Key::Test]).is_some())?;
    characters::check(source, findings);
    if first > 0 {
        outline::undefined(lines[0], findings);
        lines.drain(..first);
    }
    lines::remove_margin(&mut lines);
    if let Some(second) = lines.iter().skip(1).position(|line| line.key(&[Key::Test]).is_some()) {
        findings
            .add(Rule::TwoDocuments, lines[second + 1].text.span(), "a second test case starts here")
            .help("keep each test case in a file of its own");
        lines.truncate(second + 1);
    }

    let mut blanks = Blanks::default();
    let mut layer = Layer::new(source, &mut blanks, findings);
    for entry in lines.chunk_by(|_, next| next.indent > 0 && next.key(Key::CASE_LINES).is_none()) {
        add_entry(entry[0], joined(source, entry), &mut layer);
    }
    Some(layer.tokens)
}

fn add_entry<'s>(first: Line<'s>, entry: Text<'s>, layer: &mut Layer<'s, '_>) {
    if first.key(Key::CASE_HEADER).is_some() {
        return layer.entry(entry, Scope::CaseHeader);
    }
    if first.is_comment() {
        return outline::undefined(first, layer.findings);
    }
    let (Some(key), Some(label)) = (first.key(Key::CASE_LINES), first.label()) else {
        let word = first.first_word().trim_end_matches(&[':']);
        let meant =
            nearest(word.raw, Key::CASE_LINES, Key::name).or_else(|| nearest(word.raw, Key::CASE_HEADER, Key::name));
        if let Some(key) = meant.filter(|key| word.raw != key.name() && word.says(key.name())) {
            return errors::misspelt(Rule::BadTestCase, "key", word, key.name(), layer.findings);
        }
        layer
            .findings
            .add(
                Rule::BadTestCase,
                first.first_word().span(),
                format!("a test case has no line that starts {}", first.first_word().quoted()),
            )
            .suggest(meant.map(|key| format!("{}:", key.name())))
            .help("its lines are `carried:`, `answer:`, `stand-in:` and `expect:`");
        return;
    };
    let (tokens, value) = (&mut layer.tokens, entry.after(label.end() + 1));
    tokens.extend([Token::new(Kind::Entry, entry), Token::new(Kind::Key(Some(key)), label)]);
    if key == Key::Expect {
        prose(value, tokens);
    } else {
        head_then_prose(value, Kind::Equals, &Blanks::default(), tokens);
    }
    tokens.push(Token::end_of(entry));
}
