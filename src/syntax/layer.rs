//! Turns a document's outline into the tokens that the grammar reads.

use super::keys::{self, Scope};
use super::lines::{Line, joined};
use super::outline::outline;
use super::token::{head_then_prose, lex, prose};
use super::tree::{TYPED_HANDOFFS, Tree};
use super::{Blanks, Key, Kind, Section, Text, Token, entries, merged};
use crate::diagnostic::Findings;

pub(super) fn tokens<'s>(source: Text<'s>, tree: &mut Tree<'s>, findings: &mut Findings) -> Vec<Token<'s>> {
    let outline = outline(source, findings);
    let mut layer = Layer::new(source, &mut tree.blanks, findings);
    layer.tokens.reserve(outline.lines.len() * 4);
    for part in &outline.parts {
        let lines = &outline.lines[part.lines.clone()];
        let Some(section) = part.section else {
            if !lines.is_empty() {
                layer.tokens.push(Token::new(Kind::Header, part.heading));
                layer.entry(joined(source, lines), Scope::Header);
            }
            continue;
        };
        layer.tokens.push(Token::new(Kind::Heading(section), part.heading));
        let entries = entries::split(section, lines, &mut layer.damaged, layer.findings);
        match section {
            Section::Phases => tree.phases.reserve(entries.len()),
            Section::Handoffs => tree.handoffs.reserve(entries.len()),
            _ => {}
        }
        for entry in entries {
            if section == Section::Extensions {
                layer.extension(entry);
            } else {
                layer.entry(joined(source, entry), Scope::Section(section));
            }
        }
    }
    tree.damaged = outline.damaged || layer.damaged;
    layer.tokens
}

pub(super) struct Layer<'s, 'a> {
    source: Text<'s>,
    blanks: &'a mut Blanks,
    pub findings: &'a mut Findings,
    pub tokens: Vec<Token<'s>>,
    keys: Vec<Token<'s>>,
    damaged: bool,
}

impl<'s, 'a> Layer<'s, 'a> {
    pub fn new(source: Text<'s>, blanks: &'a mut Blanks, findings: &'a mut Findings) -> Self {
        Self {
            source,
            blanks,
            findings,
            tokens: Vec::new(),
            keys: Vec::with_capacity(Key::HEADER.len()),
            damaged: false,
        }
    }

    pub fn entry(&mut self, entry: Text<'s>, scope: Scope) {
        self.blanks.scan(entry, self.findings);
        self.keys.clear();
        let known = self.findings.0.len();
        if !matches!(scope, Scope::Section(section) if section.keys().is_empty()) {
            keys::find(entry, scope, self.blanks, &mut self.keys, self.findings);
        }
        if matches!(scope, Scope::Section(Section::Phases | Section::RunScoped))
            && merged::repeats(&self.keys).next().is_some()
        {
            return self.merged_phases(entry, scope, known);
        }
        self.emit(entry, scope);
    }

    /// An entry with a key given twice. What was found after the first `known` findings may follow from that.
    fn merged_phases(&mut self, entry: Text<'s>, scope: Scope, known: usize) {
        let inner = merged::inner_phases(entry, &self.keys);
        if inner.is_empty() {
            let repeats: Vec<_> = merged::repeats(&self.keys).take(2).collect();
            if let [first, _] = repeats[..] {
                self.findings.0.truncate(known);
                merged::report_headless(&mut self.keys, first, self.findings);
                self.damaged = true;
            }
            return self.emit(entry, scope);
        }
        self.findings.0.truncate(known);
        inner.iter().for_each(|&name| merged::report_inner(name, self.findings));
        let mut start = entry.start;
        for end in inner.iter().map(|name| name.start).chain([entry.end()]) {
            let phase = entry.between(std::mem::replace(&mut start, end), end).trim();
            keys::find(phase, scope, self.blanks, &mut self.keys, self.findings);
            self.emit(phase, scope);
        }
    }

    /// The tokens of an entry whose keys have been found.
    fn emit(&mut self, entry: Text<'s>, scope: Scope) {
        self.tokens.push(Token::new(Kind::Entry, entry));
        let opening = self.keys.first().map_or(entry, |key| entry.before(key.start));
        match scope {
            Scope::Section(
                Section::Phases | Section::RunScoped | Section::Handoffs | Section::Deviations | Section::Measures,
            ) => {
                head_then_prose(opening, Kind::Colon, self.blanks, &mut self.tokens);
            }
            Scope::Section(Section::Records) => head_then_prose(opening, Kind::Dash, self.blanks, &mut self.tokens),
            _ => prose(opening, &mut self.tokens),
        }
        for (index, &key) in self.keys.iter().enumerate().filter(|(_, key)| key.kind != Kind::Ignored) {
            let end = self.keys.get(index + 1).map_or(entry.end(), |next| next.start);
            self.tokens.push(key);
            prose(entry.between(key.end() + 1, end).trim(), &mut self.tokens);
        }
        self.tokens.push(Token::end_of(entry));
    }

    /// The lines of other extensions mean nothing to a run, so `<…>` in them is not a blank.
    fn extension(&mut self, lines: &[Line<'s>]) {
        let Some((first, rest)) = lines.split_first() else { return };
        let entry = joined(self.source, lines);
        self.blanks.scan(first.text, self.findings);
        self.tokens.push(Token::new(Kind::Entry, entry));
        self.tokens.extend(lex(first.text, self.blanks));
        for line in entries::by_indent(rest).map(|lines| joined(self.source, lines)) {
            if first.first_word().raw == TYPED_HANDOFFS {
                self.blanks.scan(line, self.findings);
            }
            self.tokens.push(Token::new(Kind::Line, line));
        }
        self.tokens.push(Token::end_of(entry));
    }
}
