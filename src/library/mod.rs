//! The rules that take more than one file to see.

pub mod answer;
mod card;
mod cases;
mod citations;
pub mod nest;
mod rings;

use std::cmp::Ordering;
use std::sync::OnceLock;

use crate::diagnostic::wording::{quote, slips};
use crate::diagnostic::{Diagnostic, Findings, Rule, Span};
use crate::ir::Map;

pub use card::{Card, Citation, File, Process, Tie};

/// Files that may cite each other. Each is known by its index.
pub struct Library<'f> {
    files: Vec<&'f File>,
    /// The files before this are being checked, and the rest are only there to be cited.
    checked: usize,
    /// Whether an id that is not here is nowhere.
    is_whole: bool,
    /// The documents with each id, the highest version first.
    by_id: Map<&'f str, Vec<(usize, &'f Process)>>,
    knots: OnceLock<Vec<usize>>,
    /// The ids in order, as read from the start and as read from the end.
    sorted_ids: OnceLock<[Vec<&'f str>; 2]>,
}

impl<'f> Library<'f> {
    pub fn new(mut files: Vec<&'f File>, others: impl IntoIterator<Item = &'f File>, is_whole: bool) -> Self {
        let checked = files.len();
        files.extend(others);
        let mut by_id: Map<_, Vec<_>> = Map::with_capacity_and_hasher(files.len(), Default::default());
        for (index, file) in files.iter().enumerate() {
            if let Card::Process(process @ Process { id: Some(id), .. }) = &file.card {
                by_id.entry(&*id.value).or_default().push((index, process));
            }
        }
        for versions in by_id.values_mut() {
            versions.sort_by_key(|(_, process)| std::cmp::Reverse(process.version));
        }
        Self { files, checked, is_whole, by_id, knots: OnceLock::new(), sorted_ids: OnceLock::new() }
    }

    pub fn size(&self) -> usize {
        self.files.len()
    }

    pub fn file(&self, index: usize) -> &'f File {
        self.files[index]
    }

    /// What is wrong between one file and the rest.
    pub fn findings(&self, index: usize) -> Vec<Diagnostic> {
        let mut findings = Findings::default();
        match &self.files[index].card {
            Card::Process(process) => {
                self.check_id(index, process, &mut findings);
                if !self.is_replaced(process) {
                    self.check_citations(index, process, &mut findings);
                }
            }
            Card::Case(case) if self.files[index].is_runnable => self.check_case(case, &mut findings),
            Card::Case(_) | Card::Nothing => {}
        }
        findings.0
    }

    /// The documents with an id, the highest version first.
    pub fn versions(&self, id: &str) -> &[(usize, &'f Process)] {
        self.by_id.get(id).map_or(&[], Vec::as_slice)
    }

    pub fn newest(&self, id: &str) -> Option<(usize, &'f Process)> {
        self.versions(id).first().copied()
    }

    /// An old version is kept as it was, whatever has become of the processes that it cites.
    fn is_replaced(&self, process: &Process) -> bool {
        let newest = process.id.as_ref().and_then(|id| self.newest(&id.value));
        process.version.is_some() && newest.is_some_and(|(_, newest)| newest.version > process.version)
    }

    fn check_id(&self, index: usize, process: &Process, findings: &mut Findings) {
        let (Some(id), Some(version)) = (&process.id, process.version) else { return };
        let versions = self.versions(&id.value);
        let peers = versions[versions.partition_point(|(_, other)| other.version > process.version)..].iter();
        let mut twins = peers.take_while(|(at, other)| other.version == process.version && *at < self.checked);
        if let Some(&(twin, _)) = twins.find(|(at, _)| *at != index) {
            let message = format!("{} is also `{}` v{version}", self.files[twin].name, id.value);
            findings
                .add(Rule::DuplicateId, id.span, message)
                .help("delete one, give one an id of its own, or raise the version of the later one");
        }
    }

    /// A slip leaves either the start or the end of an id as it was, so what was meant is near it in one order or the other.
    fn guess(&self, id: &str) -> Option<&'f str> {
        const NEIGHBOURS: usize = 4;
        let orders: [fn(&str, &str) -> Ordering; 2] =
            [str::cmp, |one, other| one.bytes().rev().cmp(other.bytes().rev())];
        let sorted = self.sorted_ids.get_or_init(|| {
            orders.map(|order| {
                let mut ids: Vec<_> = self.by_id.keys().copied().collect();
                ids.sort_unstable_by(|one, other| order(one, other));
                ids
            })
        });
        let near = sorted.iter().zip(orders).flat_map(|(ids, order)| {
            let at = ids.partition_point(|known| order(known, id).is_lt());
            ids[at.saturating_sub(NEIGHBOURS)..].iter().take(2 * NEIGHBOURS)
        });
        near.filter_map(|&known| Some((slips(id, known, 2)?, known))).min().map(|(_, known)| known)
    }

    /// Reports an id that no document has, unless the document may be in a file that was not read.
    fn report_unknown(&self, rule: Rule, id: &str, span: Span, findings: &mut Findings) {
        if !self.is_whole {
            return;
        }
        findings
            .add(rule, span, format!("no document in this library has the id {}", quote(id)))
            .suggest(self.guess(id))
            .help("the library is the folder of the nearest aproc.toml, or else the folders that are checked");
    }
}
