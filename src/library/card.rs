//! The little of each file that the other files need to know.

use std::sync::{Arc, OnceLock};

use jiff::civil::Date;

use super::cases::goes_inside;
use super::nest::Indexed;
use crate::check::{Checked, FileKind, check};
use crate::digest::Digest;
use crate::ir::case::{Case, Spanned};
use crate::ir::{Document, Form, cited_ids};
use crate::syntax::Text;

pub struct File {
    /// What messages about other files call it.
    pub name: String,
    pub kind: FileKind,
    pub text: String,
    pub card: Card,
    /// It is no reference process, and has no error that stops a run.
    pub is_runnable: bool,
    detail: OnceLock<Detail>,
}

pub enum Card {
    Nothing,
    Process(Process),
    Case(Box<Case>),
}

pub struct Process {
    /// A reference process whose own id has a blank goes by the one in its `from:`.
    pub id: Option<Spanned<String>>,
    pub version: Option<u32>,
    pub effective: Option<Date>,
    pub is_reference: bool,
    pub citations: Vec<Citation>,
}

/// A place where a document names another.
pub struct Citation {
    pub tie: Tie,
    pub id: Spanned<String>,
    pub version: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    Runs,
    From,
    Feeds,
    FedBy,
}

/// What only a test case asks of a document.
pub(super) struct Detail {
    pub digests: [Digest; 2],
    pub plan: Option<Arc<Indexed>>,
}

impl File {
    /// Checks the text once, for its card and for whatever `also` wants of it.
    pub fn read<T>(name: String, kind: FileKind, text: String, also: impl FnOnce(Checked<'_>) -> T) -> (Self, T) {
        let checked = check(&text, kind);
        let card = match (checked.document(), checked.case()) {
            (Some((document, _)), _) => Card::Process(Process::of(document)),
            (_, Some(case)) => Card::Case(Box::new(case.clone())),
            _ => Card::Nothing,
        };
        let is_runnable = checked.is_runnable();
        let more = also(checked);
        (Self { name, kind, text, card, is_runnable, detail: OnceLock::new() }, more)
    }

    pub fn check(&self) -> Checked<'_> {
        check(&self.text, self.kind)
    }

    /// Whether it cannot be judged without some other file. `from:` is no dependency.
    pub fn depends_on_others(&self) -> bool {
        match &self.card {
            Card::Process(process) => process.citations.iter().any(|citation| citation.tie != Tie::From),
            Card::Case(_) => true,
            Card::Nothing => false,
        }
    }

    /// Of a document.
    pub fn id(&self) -> Option<&str> {
        let Card::Process(process) = &self.card else { return None };
        Some(&process.id.as_ref()?.value)
    }

    /// Whether what this file says can make a difference to the faults of `other`.
    pub fn bears_on(&self, other: &Self) -> bool {
        let (Card::Process(own), Some(id)) = (&self.card, self.id()) else { return false };
        let runs_any = |process: &Process| process.citations.iter().any(|citation| citation.tie == Tie::Runs);
        match &other.card {
            Card::Process(process) => {
                let cites_it = process.citations.iter().any(|citation| citation.id.value == id);
                cites_it || other.id() == Some(id) || runs_any(own) && runs_any(process)
            }
            Card::Case(case) => goes_inside(case) || case.process.as_ref().is_some_and(|tested| tested.value == id),
            Card::Nothing => false,
        }
    }

    pub(super) fn detail(&self) -> &Detail {
        self.detail.get_or_init(|| {
            let checked = self.check();
            let plan = checked.plan().map(|plan| Arc::new(Indexed::new(plan)));
            Detail { digests: [checked.text_digest(), checked.shape_digest()], plan }
        })
    }
}

impl Process {
    fn of(document: &Document<'_>) -> Self {
        let header = &document.header;
        let id = |text: Text<'_>| {
            (!document.has_blank(text)).then(|| Spanned { value: text.raw.to_owned(), span: text.span() })
        };
        let cite = |tie, text, version| Some(Citation { tie, id: id(text)?, version });
        // Another organisation's document is in no library of ours.
        let origin = header.origin.as_ref().filter(|origin| origin.owner.is_none());
        let mut from = origin.and_then(|origin| cite(Tie::From, origin.id, Some(origin.version)));
        let (id, version) = match header.id.and_then(id) {
            None if header.reference => from.take().map_or((None, None), |from| (Some(from.id), from.version)),
            id => (id, header.version),
        };
        let runs = document.work().filter_map(|phase| match phase.form {
            Some(Form::Process { id, version }) => cite(Tie::Runs, id, version),
            _ => None,
        });
        let neighbours = [(Tie::Feeds, &document.feeds), (Tie::FedBy, &document.fed_by)]
            .into_iter()
            .flat_map(|(tie, lines)| cited_ids(lines).filter_map(move |text| cite(tie, text, None)));
        let mut citations: Vec<_> = runs.chain(from).chain(neighbours).collect();
        citations.sort_by(|one, other| (one.tie, &one.id.value).cmp(&(other.tie, &other.id.value)));
        Self { id, version, effective: header.effective, is_reference: header.reference, citations }
    }

    pub(super) fn cites(&self, tie: Tie, id: &str) -> bool {
        self.citations.binary_search_by(|citation| (citation.tie, &*citation.id.value).cmp(&(tie, id))).is_ok()
    }
}
