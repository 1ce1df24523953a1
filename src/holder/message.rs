//! The work message: one description of a job, as JSON for programs and as text for models.

use std::collections::BTreeMap;
use std::fmt::{self, Write as _};
use std::path::Path;

use reqwest::Url;
use serde::Serialize;
use serde_json::Value;

use super::{Built, Work};
use crate::engine::{Handed, NoteKind};
use crate::event::{Content, Passage, Piece, RunId, Shelf, Signature, slug};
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
    /// Every piece above, under the name that it has in `in/`.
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
    /// Paths from the job's folder.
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
    pub fn of(work: &'a Work, folder: &Path) -> Self {
        let (plan, phase, start) = (&work.process.plan, work.phase(), &work.start);
        // Handoffs are shelved first, so that they keep their own names.
        let mut shelf = Shelf::default();
        let mut shelve = |source: &str, folder: Option<&str>, content: &'a Content| {
            let place = |piece: &Piece| {
                let name = folder.map_or_else(|| piece.name.clone(), |folder| piece.name.under(folder));
                format!("in/{}", shelf.add(source, &Piece { name, ..piece.clone() }))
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
                built.pieces.iter().map(|piece| format!("in/{}", shelf.add(&built.name, piece))).collect();
            let address = files
                .first()
                .filter(|_| built.way == Way::Address)
                .and_then(|file| Url::from_file_path(folder.join(file)).ok());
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

/// Other people's words stand behind a bar, so that none can pass for the runner's own.
fn quote(f: &mut impl fmt::Write, words: &str) -> fmt::Result {
    words.lines().try_for_each(|line| writeln!(f, "  > {line}"))
}

impl Text<'_> {
    fn write(&self, f: &mut impl fmt::Write, heading: &str) -> fmt::Result {
        if self.words.is_empty() && self.files.is_empty() {
            return Ok(());
        }
        writeln!(f, "{heading}")?;
        quote(f, self.words)?;
        self.files.iter().try_for_each(|file| writeln!(f, "  file: {file}"))
    }
}

impl WorkMessage<'_> {
    /// The same words as plain files, for holders that are shell scripts.
    pub fn words(&self) -> impl Iterator<Item = (String, String)> {
        let carried = self.carried.iter().map(|item| (format!("carried.{}", item.name), item.text.words.to_owned()));
        let received =
            self.received.iter().map(|received| (format!("from.{}", slug(received.from)), received.substance.clone()));
        let own = [("trigger", &self.trigger), ("why", &self.why)]
            .map(|(name, text)| (name.to_owned(), text.words.to_owned()));
        let inputs = self.inputs.iter().map(|(name, input)| (format!("input.{}", slug(name)), input.words()));
        own.into_iter().chain(carried).chain(received).chain(inputs).filter(|(_, words)| !words.is_empty())
    }

    /// The text, for a holder whose job is in `folder`.
    pub fn text(&self, folder: &Path) -> String {
        let mut text = String::new();
        let _ = self
            .write_task(&mut text)
            .and_then(|()| self.write_inputs(&mut text))
            .and_then(|()| self.write_terms(&mut text));
        let _ = write!(
            text,
            "\nHow to reply\n\
             Your job's folder is {}. The files named above are inside it.\n\
             To deliver, print your result, and put any files in its out/ folder.\n\
             To ask the owner a question, stop on a conflict, or refuse, write reply.json beside out/ instead:\n  \
             {{\"status\": \"question\" or \"conflict\" or \"refused\", \"text\": \"your words\"}}\n\
             If another try could help after a refusal, add \"retry\" with one of: model-output, input, setting, internal, \
             model-service, timeout, crashed, storage, network.\n",
            folder.display()
        );
        text
    }

    fn write_task(&self, f: &mut String) -> fmt::Result {
        let ProcessTitle { id, name, version, goal } = &self.process;
        writeln!(f, "run {} phase {}: here is work\n", self.run, self.phase)?;
        for note in self.notes.iter().filter(|note| note.kind == NoteKind::Steer) {
            note.text.write(f, "The owner steers you:")?;
        }
        writeln!(f, "Process: {name} ({id} v{version})\nIts goal: {goal}")?;
        self.test_case
            .iter()
            .try_for_each(|case| writeln!(f, "This is a test run ({case}). Do nothing outside it."))?;
        writeln!(f, "\nWhat is wanted: {}", if self.wanted.is_empty() { self.phase } else { self.wanted })?;
        self.approach.iter().try_for_each(|approach| writeln!(f, "Approach: {approach}"))?;
        if self.draft_only {
            writeln!(f, "Give a draft only. A person decides and acts; do not act yourself.")?;
        }
        self.due.iter().try_for_each(|due| writeln!(f, "Due: {due:.0}"))?;
        for Owed { to, what, types, .. } in &self.owed {
            let types: Vec<_> = types.iter().map(|media| media.0.as_str()).collect();
            let typed = if types.is_empty() { String::new() } else { format!(" (as {})", types.join(" or ")) };
            writeln!(f, "You owe {}: {what}{typed}", to.join(", "))?;
        }
        self.why.write(f, "\nWhy the phase was entered:")?;
        for NoteText { kind, text } in &self.notes {
            text.write(
                f,
                match kind {
                    NoteKind::Steer => continue,
                    NoteKind::Question => "You asked:",
                    NoteKind::Answer => "The owner answers:",
                    NoteKind::Changes => "These changes are asked for:",
                    NoteKind::Occasion => "The occasion:",
                    NoteKind::Fault => "Your last try was not accepted:",
                },
            )?;
        }
        let replaced =
            "\nYour last delivery (a file that you deliver now replaces the one of its name, and the rest are kept):";
        self.previous.iter().try_for_each(|previous| previous.write(f, replaced))
    }

    fn write_inputs(&self, f: &mut String) -> fmt::Result {
        for received in &self.received {
            writeln!(f, "\nReceived from {}: {}", received.from, received.what)?;
            for passage in received.passed {
                writeln!(f, "The words of {}:", passage.from)?;
                quote(f, &passage.words)?;
            }
            received.text.write(f, &format!("What {} hands on:", received.from))?;
            for Signature { by, at, words } in received.approvals {
                writeln!(f, "Approved by {by} at {at:.0}")?;
                quote(f, if words == received.text.words { "" } else { words })?;
            }
        }
        for (name, input) in &self.inputs {
            let title = input.title.map_or(String::new(), |title| format!(" ({title})"));
            Text { words: &input.words(), files: input.files.clone() }
                .write(f, &format!("\nYour input {name}{title}:"))?;
        }
        self.trigger.write(f, "\nWhat came with the trigger:")?;
        self.carried.iter().try_for_each(|item| item.text.write(f, &format!("\nThe run was handed {}:", item.name)))?;
        self.joined.iter().try_for_each(|later| later.text.write(f, "\nA later trigger was joined to this run:"))
    }

    fn write_terms(&self, f: &mut String) -> fmt::Result {
        writeln!(f)?;
        self.policy.iter().try_for_each(|rule| writeln!(f, "Policy: {rule}"))?;
        self.systems.iter().try_for_each(|grant| writeln!(f, "System granted: {grant}"))?;
        if !self.data.is_empty() {
            writeln!(f, "Data: {}", self.data)?;
        }
        let Accounting { started_by, account } = &self.accounting;
        writeln!(f, "{}\nAccounting record: started by {started_by:?}, paid by the account {account:?}", self.budget)?;
        writeln!(f, "Idempotency key: {} (the same key means the same work; do not do it twice)", self.key)
    }
}
