//! What a holder says back, and whether a failed job is tried again.

use jiff::{SignedDuration, Timestamp};

use super::state::Deadline;
use super::{Stage, Turn};
use crate::event::{Content, DeliveryKind, Fact, Failure, Fault, Job, JobId};
use crate::plan::{Form, Level, PhaseId};

const LONGEST_BACKOFF: SignedDuration = SignedDuration::from_secs(60);

#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Delivered(Content),
    Question(Content),
    Conflict(Content),
    /// The holder declined. `retry` is the kind of fault, when it says that another try could help.
    Refused {
        words: String,
        retry: Option<Fault>,
    },
    /// The work certainly never reached the agent, so any agent may be tried again.
    NotTaken {
        fault: Fault,
        cause: String,
    },
    /// The holder never replied. Unless the fault lies in its input, its setting or the storage, the work may have been done.
    Failed {
        fault: Fault,
        cause: String,
    },
    /// A failure after which the agent asked to be left alone for a time. Unless `taken`, it never had the work.
    Busy {
        fault: Fault,
        cause: String,
        taken: bool,
        pause: SignedDuration,
    },
    /// A test run's delivery, in place of the holder's.
    StoodIn {
        words: String,
        simulated: bool,
    },
}

impl Reply {
    pub fn timed_out(agent: &str, waited: SignedDuration) -> Self {
        Self::Failed { fault: Fault::Timeout, cause: format!("{agent} timed out: it gave no reply in {waited:#}") }
    }

    pub fn panicked(panic: impl std::fmt::Display) -> Self {
        Self::Failed { fault: Fault::Crashed, cause: format!("the holder crashed: {panic}") }
    }
}

impl Fault {
    /// After it, nobody here knows whether the work was done.
    pub(super) fn hides_outcome(self) -> bool {
        matches!(self, Self::Crashed | Self::Timeout | Self::Lost | Self::Network | Self::ModelService)
    }
}

impl Turn<'_> {
    pub(super) fn receive(&mut self, id: PhaseId, job: JobId, reply: Reply) {
        let Some(out) = self.run[id].still_out(job).cloned() else {
            if let Reply::Delivered(content) = reply {
                self.emit(id, Fact::Discarded { job, content });
            }
            return;
        };
        let (reply, least_pause) = match reply {
            Reply::Busy { fault, cause, taken: true, pause } => (Reply::Failed { fault, cause }, Some(pause)),
            Reply::Busy { fault, cause, taken: false, pause } => (Reply::NotTaken { fault, cause }, Some(pause)),
            reply => (reply, None),
        };
        let Some(reply) = self.once_read_back(id, &out, reply) else { return };
        let is_inner = matches!(self.run.process.plan[id].form, Form::Process { .. });
        let is_draft = self.run.level(id) == Level::Assisted && !is_inner;
        let (by, late) = (out.to.clone(), self.run[id].pass.deadline == Deadline::Missed);
        let delivered = |kind, content| Fact::Delivered {
            job,
            by: match kind {
                DeliveryKind::StandIn if is_draft => format!("a stand-in for {by}").into(),
                DeliveryKind::Simulated if is_draft => format!("a simulation of {by}").into(),
                _ => by.clone(),
            },
            kind: if is_draft { DeliveryKind::Draft } else { kind },
            content,
            late,
        };
        let mut fact = match reply {
            Reply::Delivered(content) => match self.defect(id, &content, is_draft, is_inner) {
                None => delivered(DeliveryKind::Work, content),
                Some(cause) => {
                    if !content.is_empty() {
                        self.emit(id, Fact::Discarded { job, content });
                    }
                    // The holder has acted, so doing it again is no safer than after a crash.
                    self.after_acting(id, &out, Fault::ModelOutput, cause)
                }
            },
            Reply::StoodIn { .. } if self.run.state.start.test_case.is_none() => return,
            Reply::StoodIn { words, simulated: true } => delivered(DeliveryKind::Simulated, Content::words(words)),
            Reply::StoodIn { words, simulated: false } => delivered(DeliveryKind::StandIn, Content::words(words)),
            Reply::Question(content) => Fact::Questioned { job, by, conflict: false, content },
            Reply::Conflict(content) => Fact::Questioned { job, by, conflict: true, content },
            Reply::Refused { words, retry } => {
                let cause = format!("{by} refused: {words}");
                self.after_fault(id, &out, retry.unwrap_or(Fault::Refused), cause, retry.is_some())
            }
            Reply::NotTaken { fault, cause } | Reply::Busy { fault, cause, .. } => {
                self.after_fault(id, &out, fault, cause, true)
            }
            Reply::Failed { fault, cause } if fault.hides_outcome() || fault == Fault::ModelOutput => {
                self.after_acting(id, &out, fault, cause)
            }
            Reply::Failed { fault, cause } => {
                self.after_fault(id, &out, fault, cause, fault.is_infrastructure() && out.repeatable)
            }
        };
        if let (Fact::Retrying { time, .. }, Some(pause)) = (&mut fact, least_pause) {
            *time = self.world.now.saturating_add(pause).unwrap_or(Timestamp::MAX).max(*time);
        }
        self.drop_permission(id);
        for words in self.run[id].unheard_steers().map(|steer| steer.words.clone()).collect::<Vec<_>>() {
            self.emit(id, Fact::SteerUnheard { words });
        }
        self.emit(id, fact);
        // Closing here lets a deviation in the same turn find the phase closed and its followers not yet started.
        if self.run[id].stage == Stage::Ready {
            self.attend(id);
        }
    }

    /// The reply to act on, or `None` while the holder is asked what became of the job. A read-back that learns
    /// nothing leaves the job with the fault that it had.
    fn once_read_back(&mut self, id: PhaseId, job: &Job, reply: Reply) -> Option<Reply> {
        match (self.run[id].out().and_then(|out| out.reading_back.clone()), reply) {
            (None, Reply::Failed { fault, cause })
                if fault.hides_outcome() && self.read_back(id, job, fault, &cause) =>
            {
                None
            }
            (
                Some((fault, first)),
                Reply::Failed { fault: second, cause } | Reply::NotTaken { fault: second, cause },
            ) if second != Fault::ModelOutput => {
                let cause = if second == Fault::Timeout { "no outcome came in time".into() } else { cause };
                Some(Reply::Failed { fault, cause: format!("{first}; on reading it back: {cause}") })
            }
            (_, reply) => Some(reply),
        }
    }

    /// Why a delivery cannot be handed on, if it cannot.
    fn defect(&self, id: PhaseId, content: &Content, is_draft: bool, is_inner: bool) -> Option<String> {
        if content.is_empty() && !is_inner {
            return Some("the delivery was empty: it had no words and no pieces".into());
        }
        let whole = || self.run[id].last.clone().unwrap_or_default().overlaid(content);
        if is_draft { None } else { self.mistyped(id, whole) }
    }

    /// After a fault that may have come with the work done.
    fn after_acting(&self, id: PhaseId, out: &Job, fault: Fault, cause: String) -> Fact {
        match self.after_fault(id, out, fault, cause, out.repeatable) {
            Fact::Unfinished(failure) => Fact::Unfinished(Failure { doubt: !out.repeatable, ..failure }),
            Fact::Retrying { job, fault, cause, time, .. } => Fact::Retrying { job, fault, cause, time, doubt: true },
            other => other,
        }
    }

    fn after_fault(&self, id: PhaseId, out: &Job, fault: Fault, cause: String, may_retry: bool) -> Fact {
        let (settings, pass) = (&self.world.directory.settings, &self.run[id].pass);
        let (used, budget) = match fault.is_infrastructure() {
            true => (pass.infrastructure_retries, settings.infrastructure_attempts),
            false => (pass.retries, settings.attempts),
        };
        let pause = match fault {
            Fault::Lost => SignedDuration::ZERO,
            _ => settings.backoff.saturating_mul(1 << used.min(16)).min(LONGEST_BACKOFF.max(settings.backoff)),
        };
        if may_retry && (used < budget || fault == Fault::Lost) {
            let time = self.world.now.saturating_add(pause).unwrap_or(Timestamp::MAX);
            return Fact::Retrying { job: out.job, fault, cause, time, doubt: false };
        }
        Fact::Unfinished(Failure { fault, cause, doubt: false })
    }
}
