//! Events → the state of one phase.

use std::sync::Arc;

use jiff::Timestamp;

use super::state::{Deadline, Doubted, Pass};
use super::{Note, NoteKind, OpenAsk, Pause, PhaseState, Stage};
use crate::event::{Absence, Answer, CallWhen, Content, DeliveryKind, Fact, Failure, Fault, Job, Kept, KeptAs};
use crate::plan::{Level, Name};

impl PhaseState {
    /// Takes in a fact, and returns the new stage if it has one.
    pub(super) fn after(&mut self, fact: &Fact, at: Timestamp, level: Level) -> Option<Stage> {
        if self.follow_job(fact, at) {
            return None;
        }
        match fact {
            Fact::Asked(ask) => {
                self.pass.requested = false;
                return Some(Stage::Asking(OpenAsk { ask: ask.clone(), since: at }));
            }
            Fact::AskMoved { on, .. } => {
                if let Stage::Asking(open) = &mut self.stage {
                    Arc::make_mut(&mut open.ask).on = on.clone();
                }
                return None;
            }
            Fact::AskDropped { .. } => self.drop_ask(),
            Fact::Answered { by, answer, content, .. } => self.answer(&by.signed(), *answer, content, level),
            Fact::Called(call) => {
                self.lapse();
                self.round += 1;
                if !matches!(call.when, CallWhen::Again | CallWhen::Afresh) {
                    self.way_in = call.when.clone();
                }
                self.pass.call = Some(call.clone());
            }
            Fact::Held { until, why } => return Some(Stage::Held { until: *until, why: why.clone() }),
            Fact::Deferred => {}
            Fact::Entered { .. } => {
                self.pass.entered = Some(at);
                if self.pass.call.is_none() {
                    self.way_in = CallWhen::InTurn;
                }
            }
            Fact::Offered { occasion } => return Some(Stage::Offered { occasion: *occasion }),
            Fact::Requested { .. } => self.pass.requested = true,
            Fact::Sent(job) => {
                self.costly = job.outside || job.price.is_some();
                (self.pass.in_doubt, self.pass.requested) = (!job.repeatable, false);
                self.pass.notes.iter_mut().for_each(|note| note.sent = true);
                return Some(Stage::Working { job: job.clone(), inner: None, out: Box::default() });
            }
            // The driver has asked for this send already.
            Fact::Unsent { .. } => (self.pass.in_doubt, self.pass.requested) = (false, true),
            Fact::Delivered { kind: DeliveryKind::Draft, content, .. } => {
                self.draft = Some(self.draft.take().unwrap_or_default().overlaid(content));
                self.pass.drafted = true;
                self.end_turn();
            }
            Fact::Delivered { by, content, .. } => self.deliver(by, content),
            Fact::Questioned { by, conflict, content, .. } => {
                (self.round, self.pass.in_doubt, self.pass.doubted) = (self.round + 1, false, None);
                self.pass.earlier = self.out().and_then(|out| Some((by.clone(), out.handle.clone()?)));
                self.note(NoteKind::Question, content.clone());
                self.pass.pause =
                    Some(Pause::Question { by: by.clone(), conflict: *conflict, content: content.clone() });
            }
            Fact::Retrying { fault, cause, time, doubt, .. } => {
                self.pass.in_doubt = false;
                match fault.is_infrastructure() {
                    _ if *fault == Fault::Lost => {}
                    true => self.pass.infrastructure_retries += 1,
                    false => self.pass.retries += 1,
                }
                if *fault == Fault::ModelOutput {
                    // The holder is asked for something better, not for the same again.
                    (self.round, self.pass.doubted) = (self.round + 1, None);
                    self.note(NoteKind::Fault, Content::words(cause));
                }
                if let Some(Job { to, key, .. }) = self.job().filter(|_| *doubt).cloned() {
                    let (costly, fault, cause) = (self.costly, *fault, cause.clone());
                    self.pass.doubted = Some(Box::new(Doubted { to, key, costly, fault, cause }));
                }
                return Some(Stage::Held { until: *time, why: format!("another try, after: {cause}") });
            }
            Fact::Unfinished(failure) => {
                self.round += u32::from(matches!(failure.fault, Fault::ModelOutput | Fault::Rejected));
                (self.pass.failure, self.pass.offered) = (Some(failure.clone()), Vec::new());
                (self.pass.in_doubt, self.pass.requested) = (failure.doubt, false);
            }
            Fact::HandedOver { taker, now } => {
                self.pass.offered.extend(now.then(|| taker.clone()));
                return Some(Stage::HandedOver { taker: taker.clone(), now: *now });
            }
            Fact::SentAgain { .. } => {
                (self.pass.failure, self.pass.pause, self.pass.stand_ins) = (None, None, Vec::new());
                (self.pass.delivered_by, self.pass.drafted, self.pass.doubted) = (None, false, None);
                (self.pass.retries, self.pass.infrastructure_retries) = (0, 0);
            }
            Fact::Interrupted { .. } => self.pass.pause = Some(Pause::Interrupted),
            Fact::Redo { why } => {
                (self.pass.delivered_by, self.pass.drafted) = (None, false);
                self.note(NoteKind::Changes, why.clone());
            }
            Fact::Proposed { by, edge: Some(edge), content } => {
                self.pass.pause = Some(Pause::Proposal { by: by.clone(), edge: *edge, content: content.clone() });
            }
            Fact::Ticked { why, closing } => {
                (self.last, self.draft, self.pass.closing) = (None, None, *closing);
                self.pass.reports.drain(..self.pass.reports.len().min(1));
                self.note(NoteKind::Occasion, Content::words(why));
            }
            Fact::Rested { next, .. } => {
                self.pass.released = self.pass.released.or(self.pass.delivered_by.take().map(|_| at));
                (self.pass.next_tick, self.pass.drafted, self.pass.deadline) = (*next, false, Deadline::Unknown);
                return Some(Stage::Resting);
            }
            Fact::Closed { .. } => {
                self.pass.inputs = Vec::new();
                return Some(Stage::Closed);
            }
            Fact::NotEntered { why } => {
                (self.pass.entered, self.pass.delivered_by) = (None, None);
                return Some(Stage::NotEntered { passed_over: matches!(why, Absence::PassedOver { .. }) });
            }
            Fact::CutOff => return Some(Stage::CutOff),
            Fact::GivenUp { taken_by } => return Some(Stage::GivenUp { taken_by: taken_by.clone() }),
            Fact::Withdrawn { parked } => {
                self.lapse();
                self.round += 1;
                return Some(if *parked { Stage::Parked } else { Stage::Pending });
            }
            Fact::Reopened => {
                self.lapse();
                self.round += 1;
                (self.last, self.draft, self.way_in) = (None, None, CallWhen::InTurn);
            }
            Fact::Kept(kept) => return self.take_over(kept, at),
            other => {
                self.take_note_of(other);
                return None;
            }
        }
        Some(if self.pass.entered.is_some() { Stage::Ready } else { Stage::Pending })
    }

    fn take_over(&mut self, kept: &Kept, at: Timestamp) -> Option<Stage> {
        (self.result, self.last, self.draft) = (kept.result.clone(), kept.last.clone(), kept.draft.clone());
        (self.round, self.costly, self.pass.in_doubt) = (kept.round, kept.costly, kept.in_doubt);
        let stage = match &kept.standing {
            KeptAs::Closed | KeptAs::Stale => Stage::Closed,
            KeptAs::NotEntered { passed_over } => Stage::NotEntered { passed_over: *passed_over },
            KeptAs::GivenUp { taken_by } => Stage::GivenUp { taken_by: taken_by.clone() },
            KeptAs::Undone => Stage::CutOff,
            KeptAs::ToDo => {
                (self.pass.delivered_by, self.pass.drafted) = (kept.held_from.clone(), kept.drafted);
                kept.notes.iter().for_each(|(kind, content)| self.note(*kind, content.clone()));
                let cause = "the run closed before the outcome was known".into();
                self.pass.failure = kept.in_doubt.then_some(Failure { fault: Fault::Lost, cause, doubt: true });
                return None;
            }
        };
        (self.way_in, self.pass.stand_ins) = (kept.way_in.clone(), kept.stand_ins.clone());
        (self.pass.kept, self.pass.stale) = (true, kept.standing == KeptAs::Stale);
        self.pass.entered = matches!(stage, Stage::Closed | Stage::GivenUp { .. }).then_some(at);
        Some(stage)
    }

    /// Facts that leave the stage as it is.
    fn take_note_of(&mut self, fact: &Fact) {
        match fact {
            Fact::Due { time } if self.missed == Some(*time) => self.pass.deadline = Deadline::Missed,
            Fact::Due { time } => self.pass.deadline = Deadline::Due(*time),
            Fact::Missed { due } => (self.pass.deadline, self.missed) = (Deadline::Missed, Some(*due)),
            Fact::Ended { .. } => self.pass.ended = true,
            Fact::Cast { cast, .. } => {
                self.casts.retain(|earlier| earlier.by_owner != cast.by_owner);
                self.casts.push(cast.clone());
            }
            Fact::Reported { words, .. } => self.pass.reports.push(words.clone()),
            Fact::Proposed { by, content, .. } => self.pass.objection = Some((by.clone(), content.words.clone())),
            Fact::Steered { content, .. } => {
                // Under the old key, an agent that knows it would give back the unsteered result.
                self.round += 1;
                self.note(NoteKind::Steer, content.clone());
            }
            Fact::InnerStarted { inner: started, .. } => {
                if let Stage::Working { inner, .. } = &mut self.stage {
                    *inner = Some(*started);
                }
            }
            _ => {}
        }
    }

    fn answer(&mut self, by: &Name, answer: Answer, content: &Content, level: Level) {
        let kind = self.ask().map(|open| open.ask.kind);
        self.withdrawn_asks.retain(|&withdrawn| Some(withdrawn) != kind);
        match answer {
            Answer::Yes => {
                self.last = Some(self.approved(content, level));
                self.pass.delivered_by.get_or_insert_with(|| by.clone());
            }
            Answer::Done => self.deliver(by, content),
            Answer::Enter => self.pass.cleared = true,
            Answer::Reply => match self.pass.pause.take() {
                Some(Pause::Proposal { .. }) => self.pass.objection = Some((by.clone(), content.words.clone())),
                _ => self.note(NoteKind::Answer, content.clone()),
            },
            Answer::No | Answer::Changes | Answer::Reject | Answer::Skip | Answer::Instruction => {}
            Answer::Allow | Answer::Deny => {}
        }
    }

    /// Its own content once a person's yes, with its words and files, is laid over it.
    pub(super) fn approved(&self, yes: &Content, level: Level) -> Content {
        let last = self.last.clone().unwrap_or_default();
        // The words of a held delivery are the work, and the approver's travel with the approval.
        let words = if level == Level::Never { yes.words.clone() } else { last.words.clone() };
        Content { words, ..last.overlaid(yes) }
    }

    fn deliver(&mut self, by: &Name, content: &Content) {
        self.last = Some(self.last.take().unwrap_or_default().overlaid(content));
        self.pass.delivered_by = Some(by.clone());
        self.pass.notes.retain(|note| note.kind == NoteKind::Steer);
        self.end_turn();
    }

    fn end_turn(&mut self) {
        (self.pass.in_doubt, self.pass.doubted, self.pass.earlier) = (false, None, None);
        self.round += 1;
        (self.pass.retries, self.pass.infrastructure_retries) = (0, 0);
        self.pass.notes.retain(|note| !note.sent);
    }

    fn note(&mut self, kind: NoteKind, content: Content) {
        self.pass.notes.push(Note { kind, content, sent: false });
    }

    fn drop_ask(&mut self) {
        let kind = self.ask().map(|open| open.ask.kind);
        self.withdrawn_asks.extend(kind.filter(|kind| !self.withdrawn_asks.contains(kind)));
    }

    fn lapse(&mut self) {
        self.drop_ask();
        // A steer that its holder has not heard still leads the next turn.
        let mut notes = std::mem::take(&mut self.pass.notes);
        notes.retain(|note| note.kind == NoteKind::Steer && !note.sent);
        self.pass = Pass { notes, ..Pass::default() };
    }
}

impl Fault {
    /// A fault around the work rather than in it. Each kind has its own retry budget.
    pub fn is_infrastructure(self) -> bool {
        matches!(self, Self::ModelService | Self::Timeout | Self::Crashed | Self::Storage | Self::Network)
    }
}
