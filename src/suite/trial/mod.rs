//! One test run, from its start until it closes or the script cannot take it further.
//!
//! Whatever the run comes to wait on is put on an agenda, whose order owes nothing to how long a
//! holder takes. So a case goes the same way every time, simulated or not.

mod agenda;
mod turns;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;

use self::agenda::Agenda;
use super::crew::Crew;
use super::ran::Trail;
use super::script::Script;
use super::{Aim, Error, Live, Setting};
use crate::engine::{Process, Trigger};
use crate::event::{Ask, AskKind, Close, Content, Fact, Failure, Fault, Identified, RunId, Sender, spelling};
use crate::runner::{self, Committed, Desk, Opened};
use crate::store::{Store, at};

/// Opens the cause of a failure that a `fail:` answer brought about.
const FAILED_BY_CASE: &str = "the test case fails it";

/// Why a test run ended before its close.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("the run was refused: {}", .0.join("; "))]
    NotStarted(Vec<String>),
    #[error("{}", unanswered(phase, ask))]
    Unanswered { phase: String, ask: Arc<Ask> },
    #[error("the holder of {phase} asks, and a test case cannot reply: {words}")]
    Questioned { phase: String, words: String },
    #[error("`{said}` at {phase} was refused: {reason}")]
    Refused { line: Option<u32>, phase: String, said: String, reason: String },
    #[error("this deviation was to follow the delivery of {phase}, and that was not accepted")]
    Undelivered { line: u32, phase: String },
    #[error("{phase} was not run, because {why}; add `stand-in: {phase} = what it would deliver`")]
    Outside { phase: String, why: String },
    #[error("the run is still open, and waits on nothing that a test case can give it")]
    Stalled,
}

fn unanswered(phase: &str, Ask { kind, question, .. }: &Ask) -> String {
    match kind {
        AskKind::Approval => format!("{phase} waits for `approve`, `changes: words` or `reject: words`"),
        AskKind::Work => format!("{phase} waits for a person's work, which `approve` stands for"),
        AskKind::Condition => format!("{phase} waits for `enter` or `skip`"),
        AskKind::Holder => format!("{question}; give `--budget`, or a stand-in for {phase}"),
        _ => question.clone(),
    }
}

/// What a test run is started with.
pub struct Opening<'a> {
    pub case: &'a str,
    pub carried: Vec<(String, String)>,
    pub casts: Vec<(String, String)>,
}

pub struct Played {
    pub ending: Result<Arc<Close>, Stop>,
    pub ran: Vec<String>,
    pub covered: BTreeSet<Aim>,
    pub notes: Vec<String>,
    /// The records of the run and of those inside it, if they were asked for.
    pub record: Option<String>,
}

enum Halt {
    Stop(Stop),
    Error(Error),
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

struct Trial<'a> {
    setting: &'a Setting<'a>,
    script: &'a mut dyn Script,
    desk: Desk,
    crew: Option<Crew<'a>>,
    now: Timestamp,
    speaker: Sender,
    /// The outermost run is the first.
    runs: BTreeMap<RunId, Nested>,
    /// The latest run under each prefix.
    latest: HashMap<String, RunId>,
    agenda: Agenda,
    trail: Trail,
    covered: BTreeSet<Aim>,
    notes: Vec<String>,
    deliveries: usize,
}

struct Nested {
    /// `outer/` for an inner run, and empty for the outermost.
    prefix: String,
    process: Arc<Process>,
}

pub fn play(
    setting: &Setting<'_>,
    opening: Opening<'_>,
    script: &mut dyn Script,
    wants_record: bool,
) -> Result<Played, Error> {
    setting.live.map_or(Ok(()), Live::require_uninterrupted)?;
    let folder = tempfile::tempdir().map_err(at(&std::env::temp_dir()))?;
    let mut trial = Trial {
        setting,
        script,
        desk: Desk::on(Store::in_memory()?, &setting.workspace, folder.path())?,
        crew: setting.live.map(|live| Crew::new(live, &setting.workspace, folder.path())),
        now: setting.begins,
        speaker: Sender { name: opening.case.into(), identified: Identified::TestCase },
        runs: BTreeMap::new(),
        latest: HashMap::new(),
        agenda: Agenda::default(),
        trail: Trail::default(),
        covered: BTreeSet::new(),
        notes: Vec::new(),
        deliveries: 0,
    };
    let ending = match trial.run(opening) {
        Ok(close) => Ok(close),
        Err(Halt::Stop(stop)) => Err(stop),
        Err(Halt::Error(error)) => return Err(error),
    };
    let record = wants_record.then(|| trial.record(ending.as_ref().err())).transpose()?;
    Ok(Played { ending, ran: trial.trail.phases(), covered: trial.covered, notes: trial.notes, record })
}

impl Trial<'_> {
    fn run(&mut self, Opening { carried, casts, .. }: Opening<'_>) -> Result<Arc<Close>, Halt> {
        let trigger = Trigger {
            carried: carried.into_iter().map(|(key, words)| (key, Content::words(words))).collect(),
            casts,
            budget: self.setting.live.and_then(|live| live.budget.clone()),
            test_case: Some(self.speaker.name.clone()),
            ..Trigger::new(self.speaker.clone())
        };
        let document = &self.setting.subject.document;
        let root = match self.commit(|desk| desk.start(document, trigger))? {
            Opened::Refused(_, reasons) => return Err(Halt::Stop(Stop::NotStarted(reasons))),
            opened => opened.run(),
        };
        loop {
            if let Some(close) = &self.desk.run(root)?.state.close {
                return Ok(close.clone());
            }
            if !self.volunteer()? {
                let task = self.agenda.pop().ok_or(Halt::Stop(Stop::Stalled))?;
                self.carry_out(task)?;
            }
        }
    }

    fn commit<T>(&mut self, work: impl FnOnce(&mut Desk) -> Result<T, runner::Error>) -> Result<T, Error> {
        let (value, Committed { events, sends, recalls, .. }) = self.desk.transact(|| self.now, work)?;
        for (run, event) in events {
            if let Fact::Started(start) = &event.fact {
                let outer = start.inner.iter().flat_map(|inner| &inner.path);
                let prefix: String = outer.map(|phase| format!("{phase}/")).collect();
                self.latest.insert(prefix.clone(), run);
                self.runs.insert(run, Nested { prefix, process: self.desk.run(run)?.process.clone() });
            }
            let Nested { prefix, process } = &self.runs[&run];
            let phase = event.phase.as_ref().and_then(|name| process.find(name));
            if prefix.is_empty() {
                self.covered.extend(Aim::met_by(&process.plan, phase, &event.fact));
            }
            if let Some(phase) = phase.map(|id| &process.plan[id]) {
                let path = || format!("{prefix}{}", phase.name);
                if !phase.is_line() {
                    self.trail.note(path, &event.fact);
                }
                if let Fact::Unfinished(failure @ Failure { fault, cause, .. }) = &event.fact
                    && !is_by_case(failure)
                {
                    self.notes.push(format!("{} stopped unfinished ({}): {cause}", path(), spelling(fault)));
                }
                if let Fact::Prepared { note, .. } = &event.fact {
                    self.notes.push(format!("{}: {note}", path()));
                }
                self.deliveries += usize::from(matches!(event.fact, Fact::Delivered { .. }));
            }
            self.schedule(run, phase, event.fact)?;
        }
        if let Some(crew) = &mut self.crew {
            recalls.into_iter().for_each(|(run, job, _)| crew.recall(run, job));
        }
        sends.into_iter().try_for_each(|work| self.hand_out(work))?;
        Ok(value)
    }

    /// A run that is still open is stopped first, so that its record has a close that says why.
    fn record(&mut self, stop: Option<&Stop>) -> Result<String, Error> {
        if let (Some(stop), Some(&root)) = (stop, self.runs.keys().next()) {
            let message = self.message(format!("stop: {stop}"));
            self.desk.transact(|| self.now, |desk| desk.send(root, None, message))?;
        }
        // An inner run closes before the one around it.
        let records = self.runs.keys().rev().map(|&run| Ok(self.desk.audit(run)?.text()));
        records.collect()
    }
}

fn is_by_case(failure: &Failure) -> bool {
    failure.fault == Fault::Rejected || (failure.fault == Fault::Refused && failure.cause.starts_with(FAILED_BY_CASE))
}
