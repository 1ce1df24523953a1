//! One row for each process of a library.

mod table;

use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use crate::check::{Checked, Kind};
use crate::digest::Digest;
use crate::ir::{Document, Form, Map, Set};
use crate::plan::{Level, role_key};
use crate::syntax::Text;

pub use table::{csv, markdown};

/// What one file adds to a catalog.
pub enum Found {
    Process(Box<Entry>),
    /// With the id that it is for.
    Test(Option<String>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Runnable,
    /// Sound, and waiting to be adopted.
    Reference,
    /// An error stops it from running. The row holds what could be read.
    Broken,
    #[default]
    Unreadable,
}

#[derive(Debug, Default, Serialize)]
pub struct Entry {
    pub id: Option<String>,
    pub version: Option<u32>,
    pub name: Option<String>,
    pub kind: Option<Kind>,
    pub state: State,
    /// Why it is broken or unreadable.
    pub problem: Option<String>,
    pub owner: Option<String>,
    pub effective: Option<jiff::civil::Date>,
    pub goal: Option<String>,
    pub phases: Option<usize>,
    pub gates: Vec<String>,
    /// How many phases have no level yet, and so may or may not become gates.
    pub open_levels: usize,
    pub roles: Vec<String>,
    pub systems: Vec<String>,
    pub runs: Vec<String>,
    pub from: Option<String>,
    pub feeds: Vec<String>,
    pub fed_by: Vec<String>,
    pub tests: usize,
    pub errors: usize,
    pub warnings: usize,
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    pub digest: Option<Digest>,
}

fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

impl Found {
    pub fn new(path: &Path, checked: &Checked<'_>) -> Self {
        let problem =
            checked.blocking().next().map(|first| format!("line {}: {}", checked.position(first).line, first.message));
        let state = match checked.kind() {
            Kind::Test => return Self::Test(checked.id()),
            _ if problem.is_some() => State::Broken,
            Kind::Reference => State::Reference,
            Kind::Process => State::Runnable,
        };
        let errors = checked.diagnostics().iter().filter(|found| found.is_error()).count();
        let described = checked.document().map(|(document, _)| describe(document));
        Self::Process(Box::new(Entry {
            kind: Some(checked.kind()),
            state,
            problem,
            errors,
            warnings: checked.diagnostics().len() - errors,
            path: path.to_owned(),
            digest: described.is_some().then(|| checked.shape_digest()),
            ..described.unwrap_or_default()
        }))
    }

    pub fn unreadable(path: &Path, problem: String) -> Self {
        Self::Process(Box::new(Entry { path: path.to_owned(), problem: Some(problem), ..Entry::default() }))
    }
}

fn describe(document: &Document<'_>) -> Entry {
    let header = &document.header;
    let work = || document.work();
    let lines = |lines: &[Text<'_>]| lines.iter().map(|line| line.normalised()).collect();
    let counterparties = document.handoffs.iter().flat_map(|handoff| handoff.counterparties.iter().copied());
    let roles = work().filter_map(|phase| Some(phase.owner?.words())).chain(counterparties);
    let inner = work().filter_map(|phase| match phase.form? {
        Form::Process { id, version } => Some(super::phrases::versioned(id, version)),
        _ => None,
    });
    let (mut known_roles, mut known_inner) = (Set::default(), Set::default());
    Entry {
        id: header.id.map(Text::normalised),
        version: header.version,
        name: header.name.map(Text::normalised),
        owner: header.owner.map(|owner| owner.words().normalised()),
        effective: header.effective,
        goal: header.goal.map(Text::normalised),
        phases: Some(document.phases.len()),
        gates: work()
            .filter(|phase| phase.level.is_some_and(Level::is_gate))
            .map(|phase| phase.name.normalised())
            .collect(),
        open_levels: document.phases.iter().filter(|phase| phase.level.is_none()).count(),
        roles: roles.filter(|role| known_roles.insert(role_key(role.raw))).map(Text::normalised).collect(),
        systems: document.bindings.systems.iter().map(|grant| grant.words.normalised()).collect(),
        runs: inner.filter(|inner| known_inner.insert(inner.clone())).collect(),
        from: header.from.map(Text::normalised),
        feeds: lines(&document.feeds),
        fed_by: lines(&document.fed_by),
        ..Entry::default()
    }
}

/// The processes in order of id and version, each with its test cases counted. Those with no id come last.
pub fn entries(files: impl IntoIterator<Item = Found>) -> Vec<Entry> {
    let (mut entries, mut tests) = (Vec::new(), Map::<String, usize>::default());
    for file in files {
        match file {
            Found::Process(entry) => entries.push(*entry),
            Found::Test(Some(id)) => *tests.entry(id).or_default() += 1,
            Found::Test(None) => {}
        }
    }
    for entry in &mut entries {
        entry.tests = entry.id.as_ref().and_then(|id| tests.get(id)).copied().unwrap_or(0);
    }
    entries.sort_by_cached_key(|entry| (entry.id.is_none(), entry.id.clone(), entry.version, entry.path.clone()));
    entries
}
