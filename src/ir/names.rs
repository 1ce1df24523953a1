//! The names that a document declares, and guesses at the ones that it misspells.

use std::cell::OnceCell;
use std::collections::hash_map::Entry;

use super::{Map, Ref, Set};
use crate::diagnostic::wording::slips;
use crate::diagnostic::{Findings, Rule};
use crate::syntax::Text;
use crate::syntax::scan::{self, outside};
use crate::syntax::tree::Tree;

/// The most phases and run-scoped lines in one document.
pub const MAX_PHASES: usize = 50_000;
const MAX_NAME: usize = 100;
/// Up to this many names, a suggestion compares them all.
const FEW_NAMES: usize = 64;
const MAX_MENTIONS: usize = 5;

pub(super) struct Names<'s> {
    phases: Map<&'s str, usize>,
    in_order: Vec<&'s str>,
    lines: Set<&'s str>,
    /// The repaired form of each badly formed name, which has its message already.
    repaired: Set<String>,
    /// Each name by what stands on either side of each of its characters, so that finding a name
    /// one slip away takes the same time however many there are.
    gapped: OnceCell<Map<(&'s str, &'s str), &'s str>>,
    /// The diagnostic for each unknown name.
    reported: Map<&'s str, usize>,
    /// A declaration may have been lost to an error.
    incomplete: bool,
}

impl<'s> Names<'s> {
    pub fn declare(tree: &Tree<'s>, findings: &mut Findings) -> Self {
        let mut names = Self {
            phases: Map::with_capacity_and_hasher(tree.phases.len(), Default::default()),
            in_order: tree.phases.iter().map(|phase| phase.name.raw).collect(),
            lines: Set::default(),
            repaired: Set::default(),
            gapped: OnceCell::new(),
            reported: Map::default(),
            incomplete: tree.damaged,
        };
        for (index, phase) in tree.phases.iter().enumerate() {
            names.check_form(phase.name, "phase", tree, findings);
            let first = *names.phases.entry(phase.name.raw).or_insert(index);
            if first != index {
                duplicate(phase.name, tree.phases[first].name, findings);
            }
        }
        let mut lines = Map::default();
        for line in &tree.run_scoped {
            names.check_form(line.name, "run-scoped line", tree, findings);
            let phase = names.phases.get(line.name.raw).map(|&index| tree.phases[index].name);
            if let Some(first) = phase.or(lines.insert(line.name.raw, line.name)) {
                duplicate(line.name, first, findings);
            }
        }
        names.lines.extend(lines.into_keys());
        names
    }

    fn check_form(&mut self, name: Text<'s>, what: &str, tree: &Tree<'s>, findings: &mut Findings) {
        if matches!(name.raw, "trigger" | "any") {
            findings
                .add(
                    Rule::BadName,
                    name.span(),
                    format!("{} has a meaning of its own, so no {what} can take that name", name.quoted()),
                )
                .help("choose another name");
        } else if !is_key(name.raw) && !tree.blanks.touch(name.span()) {
            bad_name(name, what, findings);
            self.repaired.insert(as_key(name.raw));
        }
    }

    pub fn find(&self, name: Text<'s>) -> Option<Ref<'s>> {
        self.phases.get(name.raw).map(|&index| Ref { index, name: name.raw, span: name.span() })
    }

    pub fn is_line(&self, name: Text<'_>) -> bool {
        self.lines.contains(name.raw)
    }

    /// A phase whose name differs by one slip at most, apart from capitals and the kind of hyphen.
    pub fn one_slip_from(&self, written: &str) -> Option<&'s str> {
        if written.len() > 3 * MAX_NAME {
            return None;
        }
        let written = as_key(written);
        // One slip leaves the length nearly alone, and one end of the name. This spares most documents the index.
        let may_be_near = |name: &&str| {
            let (one, other) = (name.as_bytes(), written.as_bytes());
            one.len().abs_diff(other.len()) <= 3
                && (one.len() < 8
                    || one.first_chunk::<2>() == other.first_chunk()
                    || one.last_chunk::<2>() == other.last_chunk())
        };
        if self.in_order.len() <= FEW_NAMES && !self.in_order.iter().any(may_be_near) {
            return None;
        }
        let exact = |name: &str| self.phases.get_key_value(name).map(|(&name, _)| name);
        let gapped = self.gapped.get_or_init(|| {
            let mut gapped = Map::default();
            for &name in self.in_order.iter().filter(|name| name.len() <= MAX_NAME) {
                for (at, character) in name.char_indices() {
                    let known = gapped.entry((&name[..at], &name[at + character.len_utf8()..])).or_insert(name);
                    *known = name.min(known);
                }
            }
            gapped
        });
        let mut edited = String::new();
        exact(&written).or_else(|| gapped.get(&(written.as_str(), "")).copied()).or_else(|| {
            written.char_indices().find_map(|(at, character)| {
                let (before, after) = (&written[..at], &written[at + character.len_utf8()..]);
                let changed_or_dropped = gapped.get(&(before, after)).or_else(|| gapped.get(&(before, &written[at..])));
                changed_or_dropped.copied().or_else(|| {
                    edited.clear();
                    edited.extend([before, after]);
                    exact(&edited).or_else(|| {
                        edited.insert(at + after.chars().next()?.len_utf8(), character);
                        exact(&edited)
                    })
                })
            })
        })
    }

    /// The phase that this would name with hyphens between its words.
    pub fn spelt_apart(&self, words: Text<'_>) -> Option<&'s str> {
        // Most words that are tried do not even have the two ends of a name.
        let first = words.raw.bytes().next().filter(u8::is_ascii_alphanumeric).map(|first| first.to_ascii_lowercase());
        let last =
            words.raw.bytes().next_back().filter(u8::is_ascii_alphanumeric).map(|last| last.to_ascii_lowercase());
        let fits = |name: &&str| {
            first.is_none_or(|first| name.as_bytes().first() == Some(&first))
                && last.is_none_or(|last| name.as_bytes().last() == Some(&last))
        };
        if words.raw.len() > 3 * MAX_NAME || self.in_order.len() <= FEW_NAMES && !self.in_order.iter().any(fits) {
            return None;
        }
        let key = as_key(words.raw);
        self.phases.get_key_value(key.as_str()).map(|(&name, _)| name)
    }

    fn suggestion(&self, written: &str) -> Option<&'s str> {
        self.one_slip_from(written).or(slips(written, "trigger", 2).map(|_| "trigger")).or_else(|| {
            let names = self.in_order.iter().filter(|name| self.in_order.len() <= FEW_NAMES && name.len() <= MAX_NAME);
            let near = names.filter_map(|&name| Some((slips(written, name, (name.len() / 4).min(3))?, name)));
            near.min().map(|(_, name)| name)
        })
    }

    /// One message for each unknown name, however often it is used.
    pub fn report_unknown(&mut self, name: Text<'s>, findings: &mut Findings) {
        if self.incomplete || !self.repaired.is_empty() && self.repaired.contains(&as_key(name.raw)) {
            return;
        }
        match self.reported.entry(name.raw) {
            Entry::Vacant(vacant) => vacant.insert(findings.0.len()),
            Entry::Occupied(first) => {
                let first = &mut findings.0[*first.get()];
                if first.related.len() < MAX_MENTIONS {
                    first.related(name.span(), "it is named here too");
                }
                return;
            }
        };
        let diagnostic =
            findings.add(Rule::UnknownPhase, name.span(), format!("there is no phase called {}", name.quoted()));
        if self.is_line(name) {
            diagnostic.help("that is a run-scoped line, which has no place in the order of the phases");
        } else if name.raw == "trigger" {
            diagnostic.help("the trigger is not a phase; say what it hands over with `carries:`");
        } else if let Some(meant) = self.suggestion(name.raw) {
            diagnostic.suggest(Some(meant));
        } else {
            diagnostic.help("use the name of a phase that is listed under `phases:`");
        }
    }
}

/// Lower-case letters and digits, with single hyphens between them.
pub(crate) fn is_key(name: &str) -> bool {
    let fits = |at: usize| matches!(name.as_bytes()[..=at], [.., b'0'..=b'9'] | [.., b'0'..=b'9' | b'a'..=b'z', b'-']);
    (1..=MAX_NAME).contains(&name.len()) && !name.ends_with('-') && scan::forwards(name, outside(b'a'..=b'z')).all(fits)
}

/// The nearest thing to `name` in the form of a key.
pub(crate) fn as_key(name: &str) -> String {
    let mut key = String::with_capacity(name.len());
    for part in
        name.to_lowercase().split(|character: char| !character.is_alphanumeric()).filter(|part| !part.is_empty())
    {
        if !key.is_empty() {
            key.push('-');
        }
        key.push_str(part);
    }
    key
}

pub(super) fn bad_name(name: Text<'_>, what: &str, findings: &mut Findings) {
    findings
        .add(Rule::BadName, name.span(), format!("{} cannot be the name of this {what}", name.quoted()))
        .suggest(Some(as_key(name.raw)).filter(|key| is_key(key)))
        .help(format!(
            "a name is lower-case letters a to z and digits, joined by single hyphens, and at most {MAX_NAME} characters long"
        ));
}

pub(super) fn duplicate(name: Text<'_>, first: Text<'_>, findings: &mut Findings) {
    findings
        .add(Rule::DuplicateName, name.span(), format!("the name {} is used twice", name.quoted()))
        .related(first.span(), "it is first used here")
        .help("give each a name of its own");
}
