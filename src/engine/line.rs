//! What passes between a run and a job that is still out: permissions, steers, handles and its place in a queue.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::asks::Question;
use super::messages::Said;
use super::votes::awaiting_others;
use super::{Heard, NoteKind, OpenAsk, PhaseState, Refusal, Stage, Turn};
use crate::event::{Answer, AskId, AskKind, Content, Epoch, Fact, Fault, Job, JobId, People};
use crate::plan::{Name, PhaseId};

/// A longer request is refused and not cut short, since nobody should allow what they were not shown.
const LONGEST_REQUEST: usize = 64 << 10;
/// A read-back has as long as its job had, within these bounds, or else what is left of the job's own time.
const READING_TIME: [SignedDuration; 2] = [SignedDuration::from_secs(2), SignedDuration::from_secs(30)];

/// What a job says before its reply.
#[derive(Clone, Debug)]
pub enum Signal {
    /// It waits for a slot. It has `started` if an errand of its has been run.
    Queued {
        started: bool,
    },
    /// It is about to start, after a wait in which its terms may have changed.
    Begun {
        started: bool,
    },
    Handle(String),
    Permission(String),
    PermissionWithdrawn,
    SteerHeard,
}

/// All that is known of a job beyond its terms. It lapses with the job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Out {
    pub permission: Option<OpenAsk>,
    /// The last permission that was given.
    pub allowed: Option<AskId>,
    pub handle: Option<String>,
    /// What went wrong, while its outcome is being read back.
    pub reading_back: Option<(Fault, String)>,
    pub queued: Option<Timestamp>,
    /// No holder has been given anything of it.
    pub is_unstarted: bool,
    pub steers_heard: usize,
    /// How long its time-out has stood still.
    pub paused: SignedDuration,
}

/// Work that an agent has taken, and that goes on there unless it is cancelled.
#[derive(Clone, Debug, PartialEq)]
pub struct Afar {
    pub agent: Name,
    pub handle: String,
    /// The runner that had the job.
    pub epoch: Epoch,
}

impl Out {
    pub(super) fn paused_since(&self) -> Option<Timestamp> {
        self.queued.or(self.permission.as_ref().map(|open| open.since))
    }
}

impl PhaseState {
    pub fn out(&self) -> Option<&Out> {
        if let Stage::Working { out, .. } = &self.stage { Some(out) } else { None }
    }

    pub(super) fn afar(&self) -> Option<Box<Afar>> {
        let (handle, job) = (self.out()?.handle.clone()?, self.job()?);
        Some(Box::new(Afar { agent: job.to.clone(), handle, epoch: job.epoch }))
    }

    /// The steers that no holder has been given, oldest first.
    pub fn unheard_steers(&self) -> impl Iterator<Item = &Content> {
        self.pass.notes.iter().filter(|note| note.kind == NoteKind::Steer && !note.sent).map(|note| &note.content)
    }

    /// How long the job that is out may work in all.
    pub(super) fn time_allowed(&self) -> SignedDuration {
        let paused = self.out().map(|out| out.paused).unwrap_or_default();
        let timeout = self.job().and_then(|job| job.timeout);
        timeout.map(|timeout| timeout.duration_since(self.since) - paused).unwrap_or_default()
    }

    /// Takes in a fact about the job that is out, which leaves it out. Returns `false` for any other fact.
    pub(super) fn follow_job(&mut self, fact: &Fact, at: Timestamp) -> bool {
        let Stage::Working { job, out, .. } = &mut self.stage else { return false };
        let paused_since = out.paused_since();
        match fact {
            Fact::Asked(ask) if ask.kind == AskKind::Permission => {
                out.permission = Some(OpenAsk { ask: ask.clone(), since: at });
            }
            Fact::AskMoved { on, .. } => {
                out.permission.iter_mut().for_each(|open| Arc::make_mut(&mut open.ask).on = on.clone());
            }
            Fact::Answered { ask, answer: Answer::Allow, .. } => (out.permission, out.allowed) = (None, Some(*ask)),
            Fact::Answered { .. } | Fact::AskDropped { .. } => out.permission = None,
            Fact::JobQueued { started, .. } => {
                (out.queued, out.is_unstarted) = (out.queued.or(Some(at)), !started);
                self.pass.in_doubt = *started && !job.repeatable;
            }
            Fact::JobBegun { epoch, key, .. } => {
                self.pass.notes.iter_mut().for_each(|note| note.sent = true);
                key.iter().for_each(|key| job.key.clone_from(key));
                (job.epoch, out.queued, out.is_unstarted) = (*epoch, None, false);
                self.pass.in_doubt = !job.repeatable;
            }
            Fact::HandleKept { handle, .. } => (out.handle, self.pass.earlier) = (Some(handle.clone()), None),
            Fact::ReadingBack { epoch, timeout, fault, cause, .. } => {
                (job.epoch, job.timeout, out.queued) = (*epoch, Some(*timeout), None);
                out.reading_back = Some((*fault, cause.clone()));
                return true;
            }
            Fact::SteerHeard { .. } => {
                out.steers_heard += 1;
                let oldest = self.pass.notes.iter_mut().find(|note| note.kind == NoteKind::Steer && !note.sent);
                oldest.into_iter().for_each(|note| note.sent = true);
            }
            _ => return false,
        }
        if let (Some(since), None) = (paused_since, out.paused_since()) {
            let pause = at.duration_since(since);
            out.paused += pause;
            job.timeout = job.timeout.map(|timeout| timeout.saturating_add(pause).unwrap_or(Timestamp::MAX));
        }
        true
    }
}

impl Turn<'_> {
    pub(super) fn take_signal(&mut self, id: PhaseId, job: JobId, signal: Signal) {
        let Some(out) = self.run[id].still_out(job).filter(|job| job.epoch == self.world.epoch) else { return };
        match signal {
            Signal::Queued { .. } if self.run[id].out().is_some_and(|out| out.queued.is_some()) => {}
            Signal::Queued { started } => self.emit(id, Fact::JobQueued { job, started }),
            Signal::Begun { started } => self.begin_job(id, &out.clone(), started),
            Signal::Handle(handle) => self.emit(id, Fact::HandleKept { job, handle }),
            Signal::Permission(what) => self.ask_permission(id, job, what),
            Signal::PermissionWithdrawn => self.drop_permission(id),
            Signal::SteerHeard if self.run[id].unheard_steers().next().is_none() => {}
            Signal::SteerHeard => self.emit(id, Fact::SteerHeard { job }),
        }
    }

    /// The owner, or for an inner run that has none, the outermost run's.
    pub(super) fn permitters(&self) -> Option<People> {
        self.roles().owner().or_else(|| self.roles().payer())
    }

    fn ask_permission(&mut self, id: PhaseId, job: JobId, what: String) {
        self.drop_permission(id);
        let why = match self.permitters() {
            _ if what.len() > LONGEST_REQUEST => "the request is longer than 64 KiB",
            None => "no person owns the run",
            Some(_) => return self.ask(Some(id), &Question::Permission(what)),
        };
        self.emit(id, Fact::Prepared { job, note: format!("a permission was refused unasked: {why}") });
    }

    pub(super) fn drop_permission(&mut self, id: PhaseId) {
        if let Some(ask) = self.run[id].out().and_then(|out| out.permission.as_ref()).map(|open| open.ask.ask) {
            self.emit(id, Fact::AskDropped { ask });
        }
    }

    /// One job may ask many times, so only the ask's id says which request is meant.
    pub(super) fn answer_permission(&mut self, said: &Said<'_>, answer: Answer) -> Result<Heard, Refusal> {
        let id = self.target(said, "asking for a permission", |id| self.run[id].asks(AskKind::Permission))?;
        let ask = self.run[id].ask().map(|open| open.ask.clone()).ok_or("nothing is asked")?;
        if !self.roles().is_among(said.by, &ask.on) {
            return Err(format!("only {} may allow or deny that, and this came from {}", ask.on, said.by.signed()));
        } else if said.ask.is_none() {
            let ask = self.ask_id(ask.ask);
            return Err(format!("say which request this answers: read ask {ask}, and give your answer to that ask"));
        } else if answer == Answer::Deny {
            self.answered(said, Some(id), answer);
        } else if self.decided(said, Some(id), &ask.on, answer).is_none() {
            return Ok(awaiting_others(&ask.on));
        }
        Ok(Heard::Done)
    }

    /// Has the holder say what became of a job, if it kept a handle. Returns whether it will be asked.
    pub(super) fn read_back(&mut self, id: PhaseId, job: &Job, fault: Fault, cause: &str) -> bool {
        if self.run[id].out().is_none_or(|out| out.handle.is_none()) {
            return false;
        }
        self.drop_permission(id);
        let [least, most] = READING_TIME;
        let soonest = self.world.now.saturating_add(self.run[id].time_allowed().clamp(least, most));
        let own = self.run[id].job().and_then(|job| job.timeout).filter(|_| fault != Fault::Timeout);
        let timeout = own.max(soonest.ok()).unwrap_or(Timestamp::MAX);
        self.emit(id, Fact::ReadingBack { job: job.job, epoch: self.world.epoch, timeout, fault, cause: cause.into() });
        true
    }

    /// The runner that had a job has gone. This one takes the job over if it never started, or can be read back.
    pub(super) fn recover(&mut self, id: PhaseId, job: JobId, cause: String) {
        let Some(lost) = self.run[id].still_out(job).cloned() else { return };
        let out = self.run[id].out().cloned().unwrap_or_default();
        if out.is_unstarted {
            return self.begin_job(id, &lost, false);
        }
        let (fault, first_cause) = out.reading_back.unwrap_or((Fault::Lost, cause.clone()));
        if !self.read_back(id, &lost, fault, &first_cause) {
            self.receive(id, job, super::Reply::Failed { fault: Fault::Lost, cause });
        }
    }
}
