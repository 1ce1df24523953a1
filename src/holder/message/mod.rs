//! The work message: one description of a job, as JSON for programs and as text for models.

mod text;

use std::collections::BTreeMap;
use std::path::Path;

use reqwest::Url;
use serde::Serialize;
use serde_json::Value;

pub use text::quote;

pub use text::with_files;

use super::{Built, Work};
use crate::engine::{Handed, NoteKind};
use crate::event::{Content, Passage, Piece, RunId, Shelf, Signature};
use crate::plan::{Form, Handoff, Level, MediaType, Way};

#[derive(Serialize)]
pub struct WorkMessage<'a> {
    run: RunId,
    phase: &'a str,
    key: &'a str,
    process: ProcessTitle<'a>,
    wanted: &'a str,
    approach: Option<&'a str>,
    level: Level,
    draft_only: bool,
    test_case: Option<&'a str>,
    why: Text<'a>,
    due: Option<jiff::Timestamp>,
    notes: Vec<NoteText<'a>>,
    received: Vec<Received<'a>>,
    inputs: BTreeMap<&'a str, Input<'a>>,
    offering: Option<&'a str>,
    owed: Vec<Owed<'a>>,
    trigger: Text<'a>,
    carried: Vec<Labelled<'a>>,
    joined: Vec<Labelled<'a>>,
    previous: Option<Text<'a>>,
    policy: &'a [String],
    systems: &'a [String],
    data: &'a str,
    budget: String,
    accounting: Accounting<'a>,
    /// Every piece above, under the name that it has in `in/` or as an attachment.
    #[serde(skip)]
    pub pieces: Vec<Piece>,
}

#[derive(Serialize)]
struct ProcessTitle<'a> {
    id: &'a str,
    name: &'a str,
    version: u32,
    goal: &'a str,
}

#[derive(Serialize)]
struct Text<'a> {
    words: &'a str,
    /// Paths from the job's folder, or else the names of attachments.
    files: Vec<String>,
}

#[derive(Serialize)]
struct Labelled<'a> {
    name: &'a str,
    #[serde(flatten)]
    text: Text<'a>,
}

#[derive(Serialize)]
struct NoteText<'a> {
    kind: NoteKind,
    #[serde(flatten)]
    text: Text<'a>,
}

#[derive(Serialize)]
struct Received<'a> {
    from: &'a str,
    key: Option<&'a str>,
    what: &'a str,
    #[serde(flatten)]
    text: Text<'a>,
    /// The words that a `never` gate passes on from the phases before it.
    passed: &'a [Passage],
    approvals: &'a [Signature],
    #[serde(skip)]
    substance: String,
}

#[derive(Serialize)]
struct Input<'a> {
    #[serde(rename = "as")]
    way: Way,
    title: Option<&'a str>,
    value: Option<Value>,
    files: Vec<String>,
}

impl Input<'_> {
    fn words(&self) -> String {
        self.value
            .as_ref()
            .map_or(String::new(), |value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }
}

#[derive(Serialize)]
struct Owed<'a> {
    to: Vec<&'a str>,
    key: Option<&'a str>,
    what: &'a str,
    types: &'a [MediaType],
}

#[derive(Serialize)]
struct Accounting<'a> {
    started_by: &'a str,
    account: &'a str,
}

impl<'a> WorkMessage<'a> {
    /// For a holder whose job is in `folder`.
    pub fn of(work: &'a Work, folder: &Path) -> Self {
        Self::new(work, Some(folder))
    }

    /// For a holder with no folder, whose files are sent with the message under the names in [`Self::pieces`].
    pub fn attached(work: &'a Work) -> Self {
        Self::new(work, None)
    }

    fn new(work: &'a Work, folder: Option<&Path>) -> Self {
        let inbox = if folder.is_some() { "in/" } else { "" };
        let (plan, phase, start) = (&work.process.plan, work.phase(), &work.start);
        // Handoffs are shelved first, so that they keep their own names.
        let mut shelf = Shelf::default();
        let mut shelve = |source: &str, folder: Option<&str>, content: &'a Content| {
            let place = |piece: &Piece| {
                let name = folder.map_or_else(|| piece.name.clone(), |folder| piece.name.under(folder));
                format!("{inbox}{}", shelf.add(source, &Piece { name, ..piece.clone() }))
            };
            Text { words: &content.words, files: content.pieces.iter().map(place).collect() }
        };
        let receive = |handed: &'a Handed| {
            let (delivery, handoff) = (&handed.delivery, handed.handoff.map(|index| &plan.handoffs[index as usize]));
            Received {
                from: &delivery.from,
                key: handoff.and_then(|handoff| handoff.key.as_deref()),
                what: handoff.map_or("", |handoff| &handoff.words),
                text: shelve(&delivery.from, None, &delivery.content),
                passed: &delivery.passed,
                approvals: &delivery.approvals,
                substance: delivery.substance(),
            }
        };
        let received = work.received.iter().map(receive).collect();
        let given = start.carried.iter().filter_map(|item| Some((&item.key, item.content.as_ref()?)));
        let carried = given.map(|(name, content)| Labelled { name, text: shelve(name, None, content) }).collect();
        let trigger = shelve("trigger", None, &start.content);
        let joined = work
            .joined
            .iter()
            .map(|(name, content)| Labelled { name, text: shelve("joined", None, content) })
            .collect();
        let notes = work
            .notes
            .iter()
            .map(|note| NoteText { kind: note.kind, text: shelve("notes", None, &note.content) })
            .collect();
        let in_turn = Text {
            words: if phase.is_line() { "the line is open" } else { "all that it waits on has settled" },
            files: Vec::new(),
        };
        let why = work.why.as_ref().map_or(in_turn, |why| shelve("notes", None, why));
        let previous = work.previous.as_ref().map(|previous| shelve("previous", Some("previous"), previous));
        let build = |built: &'a Built| {
            let files: Vec<_> =
                built.pieces.iter().map(|piece| format!("{inbox}{}", shelf.add(&built.name, piece))).collect();
            let address = files
                .first()
                .filter(|_| built.way == Way::Address)
                .and_then(|file| Url::from_file_path(folder?.join(file)).ok());
            let value = built.value.clone().or(address.map(|address| address.as_str().into()));
            (built.name.as_str(), Input { way: built.way, title: built.title.as_deref(), value, files })
        };
        let inputs = work.built.iter().map(build).collect();
        let owe = |handoff: &'a Handoff| Owed {
            to: handoff.to.iter().map(|&to| &*plan[to].name).chain(handoff.destination.as_deref()).collect(),
            key: handoff.key.as_deref(),
            what: &handoff.words,
            types: &handoff.types,
        };
        Self {
            run: work.run,
            phase: &phase.name,
            key: &work.job.key,
            process: ProcessTitle { id: &plan.id, name: &plan.name, version: plan.version, goal: &plan.goal },
            wanted: work.errand.as_ref().map_or(&phase.words, |errand| &errand.wanted),
            approach: match &phase.form {
                _ if work.errand.is_some() => None,
                Form::Harness { approach } => approach.as_deref(),
                Form::Convenes { pattern } => Some(pattern),
                _ => None,
            },
            level: work.level,
            draft_only: work.level == Level::Assisted,
            test_case: start.test_case.as_deref(),
            why,
            due: work.due,
            notes,
            received,
            inputs,
            offering: work.errand.as_ref().and_then(|errand| errand.offering.as_deref()),
            owed: work.process.outbound(work.phase_id).filter(|_| work.errand.is_none()).map(owe).collect(),
            trigger,
            carried,
            joined,
            previous,
            policy: &plan.policy,
            systems: &plan.systems,
            data: &plan.data,
            budget: match &work.budget_left {
                Some(left) => {
                    format!("The owner gave this run a budget, of which {left} is left. Commit no money beyond it.")
                }
                None => {
                    "This run has no budget. Commission only free or already agreed work, and commit no money.".into()
                }
            },
            accounting: Accounting { started_by: &start.by.name, account: &start.account },
            pieces: shelf.pieces,
        }
    }
}
