//! Test cases. A case is read alone here, so its names are not checked against its document.

use serde::Serialize;

use super::fields::Fields;
use crate::diagnostic::wording::slips;
use crate::diagnostic::{Findings, Rule, Span};
use crate::digest::Digest;
use crate::syntax::tree::{Assignment, CaseTree};
use crate::syntax::{Blanks, Key, Kind, Text, atoms};

/// Words on one line, and where they were written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

/// A test case. The first three parts are `None` only in a case with an error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Case {
    pub name: Option<Spanned<String>>,
    /// The id of the process that it tests.
    #[serde(rename = "for")]
    pub process: Option<Spanned<String>>,
    /// The document's text digest or its shape digest.
    pub digest: Option<Spanned<Digest>>,
    pub carried: Vec<Given<String>>,
    /// In the order written. Each one's words are all that follows `=`, such as `changes: [key] words`.
    pub answers: Vec<Given<PhasePath>>,
    pub stand_ins: Vec<Given<PhasePath>>,
    pub expectations: Vec<Spanned<Expectation>>,
}

impl Case {
    /// The phases in its `expect: ran` lines.
    pub fn listed(&self) -> impl Iterator<Item = &Spanned<PhasePath>> {
        self.expectations.iter().flat_map(|expected| match &expected.value {
            Expectation::Ran(phases) => &phases[..],
            _ => &[],
        })
    }

    /// Every phase that it answers, stands in for or lists.
    pub fn paths(&self) -> impl Iterator<Item = &Spanned<PhasePath>> {
        self.answers.iter().chain(&self.stand_ins).map(|given| &given.name).chain(self.listed())
    }
}

/// `name = words`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Given<Name> {
    pub name: Spanned<Name>,
    pub words: Spanned<String>,
}

/// A phase's name, led by those of the phases that run it: `outer/inner`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PhasePath(pub Vec<String>);

impl std::fmt::Display for PhasePath {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.join("/"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Expectation {
    GoalReached,
    GoalNotReached,
    Ran(Vec<Spanned<PhasePath>>),
    Prose(String),
}

pub fn lower(tree: &CaseTree<'_>, findings: &mut Findings) -> Case {
    let fields = Fields::read(&tree.header, findings);
    let top = tree.header.first().map(|field| field.label).unwrap_or_default();
    let is_whole = !findings.0.iter().any(|found| found.rule == Rule::BadTestCase);
    for (key, what) in [(Key::For, "the id of the process"), (Key::Digest, "the digest of the document")] {
        if fields.lacks(key) && is_whole {
            findings
                .add(Rule::BadTestCase, top.span(), format!("this test case has no `{}:`", key.name()))
                .help(format!("add it, with {what} that the case was written for"));
        }
    }
    let digest = fields.get(Key::Digest).filter(|_| !fields.damaged).and_then(|digest| match digest.raw.parse() {
        Ok(value) => Some(Spanned { value, span: digest.span() }),
        Err(error) => {
            findings
                .add(Rule::BadTestCase, digest.span(), format!("{error}"))
                .help("`aproc check --format json` prints a document's digest");
            None
        }
    });
    check_once(&tree.carried, findings);
    let assigned = [&tree.carried, &tree.answers, &tree.stand_ins].into_iter().flatten().map(|line| line.words);
    assigned.chain(tree.expectations.iter().copied()).for_each(|words| check_alone(words, findings));
    Case {
        name: fields.get(Key::Test).map(words),
        process: fields.get(Key::For).map(words),
        digest,
        carried: given(&tree.carried, words),
        answers: given(&tree.answers, path),
        stand_ins: given(&tree.stand_ins, path),
        expectations: tree
            .expectations
            .iter()
            .map(|&text| Spanned { value: expectation(text, findings), span: text.span() })
            .collect(),
    }
}

fn check_once(carried: &[Assignment<'_>], findings: &mut Findings) {
    let mut seen = super::Map::default();
    for item in carried {
        if let Some(first) = seen.insert(item.name.raw, item.name) {
            super::names::duplicate(item.name, first, findings);
        }
    }
}

/// A second entry on a line would be read as more words of the first, and so never be checked.
fn check_alone(words: Text<'_>, findings: &mut Findings) {
    let parts: Vec<_> = words.raw.split_whitespace().chain(["", ""]).collect();
    let opens_entry = |parts: &&[&str]| match parts {
        ["expect:", ..] => true,
        ["answer:" | "carried:" | "stand-in:", name, next] => name.contains('=') || next.starts_with('='),
        _ => false,
    };
    if let Some([key, ..]) = parts.windows(3).find(opens_entry) {
        findings
            .add(Rule::BadTestCase, words.span(), format!("`{key}` is read here as part of these words"))
            .help("start it on a line of its own, at the margin");
    }
}

fn words(text: Text<'_>) -> Spanned<String> {
    Spanned { value: text.normalised(), span: text.span() }
}

fn path(text: Text<'_>) -> Spanned<PhasePath> {
    Spanned { value: PhasePath(text.raw.split('/').map(|name| name.trim().to_owned()).collect()), span: text.span() }
}

fn given<Name>(lines: &[Assignment<'_>], name: fn(Text<'_>) -> Spanned<Name>) -> Vec<Given<Name>> {
    lines.iter().map(|line| Given { name: name(line.name), words: words(line.words) }).collect()
}

/// Prose is never checked and so never fails, which makes a slip in the other forms worth a message.
fn expectation(text: Text<'_>, findings: &mut Findings) -> Expectation {
    let text = text.trim_end_matches(&['.']);
    let line = text.normalised();
    let tokens = atoms(text, &Blanks::default());
    let has = |word: &str| tokens.iter().any(|token| token.is(word));
    let goals = [("goal reached", Expectation::GoalReached), ("goal not reached", Expectation::GoalNotReached)];
    let nearest = goals
        .into_iter()
        .filter_map(|(phrase, meaning)| Some((slips(&line, phrase, 2)?, phrase, meaning)))
        .min_by_key(|(slips, ..)| *slips);
    let is_about_goal =
        tokens.iter().take(2).any(|token| token.is("goal")) && ["reached", "met", "achieved"].into_iter().any(has);
    let meant = match nearest {
        Some((0, _, meaning)) => return meaning,
        Some((_, phrase, _)) => Some(phrase),
        None => is_about_goal.then(|| if has("not") { "goal not reached" } else { "goal reached" }),
    };
    if meant.is_some() {
        findings
            .add(Rule::BadTestCase, text.span(), format!("{} would never be checked", text.quoted()))
            .suggest(meant);
    }
    let Some((first, list)) = tokens.split_first().filter(|_| meant.is_none()) else { return Expectation::Prose(line) };
    let phases = list.split(|token| token.kind == Kind::Comma).map(|name| {
        let is_path = name.len() % 2 == 1
            && name.iter().enumerate().all(|(at, token)| token.kind == [Kind::Word, Kind::Slash][at % 2]);
        is_path.then(|| path(text.between(name[0].start, name[name.len() - 1].end())))
    });
    match phases.collect::<Option<Vec<_>>>() {
        Some(phases) if first.is("ran") => return Expectation::Ran(phases),
        Some(phases) if phases.len() > 1 && (first.is("run") || first.is("runs")) => {}
        _ if first.is("ran") => {}
        _ => return Expectation::Prose(line),
    }
    findings
        .add(Rule::BadTestCase, text.span(), "this is not a list of the phases that ran, so it would never be checked")
        .help("write `ran a, b, c`; if it is meant as prose, start it with another word");
    Expectation::Prose(line)
}
