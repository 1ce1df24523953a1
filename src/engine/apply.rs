//! Events → state. Nothing here decides: it serves a live turn and a replay alike.

use std::sync::Arc;

use jiff::Timestamp;

use super::state::{Deadline, Pass};
use super::{Effect, Handed, Note, NoteKind, OpenAsk, Pause, PhaseState, Run, Stage};
use crate::event::{
    Absence, Answer, AskKind, CallWhen, Content, Delivery, DeliveryKind, Direction, Event, Fact, Fault, KeptAs,
    Passage, Shelf, Signature,
};
use crate::plan::{Form, Level, Name, Phase, PhaseId};

impl Run {
    /// Replays one event. Returns `false` if it names a phase that the plan lacks.
    pub fn apply(&mut self, event: &Event) -> bool {
        let phase = event.phase.as_ref().map(|name| self.process.find(name));
        if phase == Some(None) {
            return false;
        }
        self.apply_to(phase.flatten(), event.at, &event.fact);
        self.effects.clear();
        true
    }

    pub(super) fn apply_to(&mut self, phase: Option<PhaseId>, at: Timestamp, fact: &Fact) {
        self.apply_to_run(phase, at, fact);
        let Some(id) = phase else { return };
        let inputs = matches!(fact, Fact::Entered { .. } | Fact::Ticked { .. }).then(|| self.inputs(id));
        let result = match (fact, &self[id].pass.delivered_by) {
            (Fact::Closed { approvals } | Fact::Rested { approvals, .. }, Some(by)) => {
                let own = self[id].last.clone().unwrap_or_default();
                Some(Arc::new(self.delivery(id, by.clone(), own, approvals.clone())))
            }
            _ => None,
        };
        let level = self.level(id);
        self.edit(id, |phase| {
            phase.pass.inputs = inputs.unwrap_or_else(|| std::mem::take(&mut phase.pass.inputs));
            phase.result = result.or(phase.result.take());
            if let Some(stage) = phase.after(fact, at, level) {
                (phase.stage, phase.since) = (stage, at);
            }
        });
    }

    fn apply_to_run(&mut self, phase: Option<PhaseId>, at: Timestamp, fact: &Fact) {
        let state = &mut self.state;
        match fact {
            Fact::Queued { behind } => state.behind = Some(*behind),
            Fact::Admitted => state.admitted = Some(at),
            Fact::Joined { by, content, handed, parent } => {
                state.parents.extend(parent.clone());
                state.joined.extend(handed.then(|| (by.name.clone(), content.clone())));
                state.joined_late += u32::from(!handed);
            }
            Fact::Concurred { matter, last: true, .. } => drop(state.votes.remove(matter)),
            Fact::Concurred { by, matter, words, last: false } => {
                let vote = Signature { by: by.name.clone(), at, words: words.clone() };
                state.votes.entry(matter.clone()).or_default().push(vote);
            }
            Fact::BudgetSet { budget, .. } => {
                state.purse.budget = Some(budget.clone());
                self.effects.push(Effect::BudgetChanged);
            }
            Fact::Charged { price, .. } => state.purse.charge(price),
            Fact::MomentSet { moment, time, .. } => drop(state.moments.insert(moment.clone(), *time)),
            Fact::Arrived { by, handoff, from, content } => {
                let (from, by, content) = (from.as_str().into(), by.name.clone(), content.clone());
                let arrival = Delivery { from, by, content, approvals: Vec::new(), passed: Vec::new() };
                state.arrivals.insert(*handoff, Arc::new(arrival));
            }
            Fact::Deviated(deviation) => {
                state.taken.get_mut(deviation.edge as usize).into_iter().for_each(|taken| *taken += 1);
                state.irregular |= deviation.direction == Direction::Forward;
                state.detour.clone_from(&deviation.detour);
            }
            Fact::InnerStarted { version, .. } => {
                if let Some(Phase { name, form: Form::Process { id, version: cited }, .. }) =
                    phase.map(|id| &self.process.plan[id])
                {
                    state.moved_versions.extend(
                        (version != cited).then(|| format!("{name} cites {id} v{cited}, and v{version} is in effect")),
                    );
                }
            }
            Fact::DetourLeft => {
                state.detour.take_if(|detour| detour.stops.pop().is_none() || detour.stops.is_empty());
            }
            Fact::HandedOver { .. } | Fact::GivenUp { .. } | Fact::NotEntered { why: Absence::Waived(_) } => {
                state.irregular = true;
            }
            Fact::Sent(job) => {
                state.sends = job.job.0;
                self.effects.extend(phase.map(|phase| Effect::Send { phase, job: job.job }));
                if let Some(price) = job.price.as_ref().filter(|_| !job.agreed) {
                    state.purse.charge(price);
                    self.effects.push(Effect::Spent(price.clone()));
                }
            }
            Fact::Asked(ask) => {
                state.asks = ask.ask.0;
                state.gate_asked |= ask.kind == AskKind::Approval;
                self.effects.push(Effect::Ask(ask.ask));
                if phase.is_none() {
                    state.ask = Some(OpenAsk { ask: ask.clone(), since: at });
                }
            }
            Fact::AskMoved { ask, on } => {
                self.effects.push(Effect::Ask(*ask));
                if let Some(open) = state.ask.as_mut().filter(|_| phase.is_none()) {
                    Arc::make_mut(&mut open.ask).on = on.clone();
                }
            }
            Fact::AskDropped { ask } | Fact::Answered { ask, .. } if phase.is_none() => {
                state.ask = None;
                self.effects.push(Effect::Ask(*ask));
            }
            Fact::Due { time } if phase.is_none() => state.bound = Deadline::Due(*time),
            Fact::Missed { .. } if phase.is_none() => state.bound = Deadline::Missed,
            Fact::RunClosed(close) => {
                state.close = Some(close.clone());
                self.effects.extend(state.ask.take().map(|open| Effect::Ask(open.ask.ask)));
                for id in self.open().collect::<Vec<_>>() {
                    self.edit(id, |phase| phase.stage = Stage::Stopped);
                }
                self.effects.push(Effect::Closed);
            }
            _ => {}
        }
    }

    /// What has crossed into a phase, latest sender first.
    pub(super) fn inputs(&self, id: PhaseId) -> Vec<Handed> {
        let needs = &self.process.plan[id].needs;
        let mut handed: Vec<(Option<PhaseId>, Handed)> = Vec::new();
        for (index, handoff) in self.process.inbound(id) {
            let hand = |delivery: &Arc<Delivery>| Handed { handoff: Some(index), delivery: delivery.clone() };
            for &from in &handoff.from {
                // Along a return path, the sender has been reopened by the time its delivery arrives.
                let crosses = self[from].has_delivered() || needs.binary_search(&from).is_err();
                handed.extend(self[from].result.as_ref().filter(|_| crosses).map(|result| (Some(from), hand(result))));
            }
            handed.extend(self.state.arrivals.get(&index).map(|arrival| (None, hand(arrival))));
        }
        if handed.is_empty() && self.level(id) == Level::Never {
            let delivered = needs.iter().filter(|&&need| self[need].has_delivered());
            let results = delivered.filter_map(|&need| Some((need, self[need].result.clone()?)));
            handed.extend(results.map(|(need, delivery)| (Some(need), Handed { handoff: None, delivery })));
        }
        handed.sort_by_key(|(from, _)| std::cmp::Reverse(*from));
        handed.into_iter().map(|(_, handed)| handed).collect()
    }

    /// What a phase would hand on, given its own content. A `never` gate passes on what came in.
    pub(super) fn delivery(&self, id: PhaseId, by: Name, own: Content, approvals: Vec<Signature>) -> Delivery {
        let from = self.process.plan[id].name.clone();
        if self.level(id) != Level::Never {
            return Delivery { from, by, content: own, approvals, passed: Vec::new() };
        }
        let (mut shelf, mut passed) = (Shelf::default(), Vec::new());
        for Handed { delivery, .. } in &self[id].pass.inputs {
            let sender = self.process.find(&delivery.from);
            delivery.content.pieces.iter().for_each(|piece| drop(shelf.add(&delivery.from, piece)));
            passed.extend(delivery.passed.iter().cloned());
            let remark = sender.is_some_and(|sender| self.level(sender) == Level::Never);
            let words = Some(delivery.content.words.as_str()).filter(|words| !words.is_empty());
            passed.extend(words.map(|words| Passage { from: delivery.from.clone(), words: words.into(), remark }));
        }
        // Words that reached the gate by two routes pass once.
        let mut seen = std::collections::HashSet::new();
        passed.retain(|passage| seen.insert((passage.from.clone(), passage.words.clone())));
        let content = Content { words: String::new(), pieces: shelf.pieces }.overlaid(&own);
        Delivery { from, by, content, approvals, passed }
    }

    /// The phase's own content once a person's yes, with its words and files, is laid over it.
    pub(super) fn approved(&self, id: PhaseId, yes: &Content) -> Content {
        self[id].approved(yes, self.level(id))
    }
}

impl PhaseState {
    /// Takes in a fact, and returns the new stage if it has one.
    fn after(&mut self, fact: &Fact, at: Timestamp, level: Level) -> Option<Stage> {
        match fact {
            Fact::Asked(ask) => return Some(Stage::Asking(OpenAsk { ask: ask.clone(), since: at })),
            Fact::AskMoved { on, .. } => {
                if let Stage::Asking(open) = &mut self.stage {
                    Arc::make_mut(&mut open.ask).on = on.clone();
                }
                return None;
            }
            Fact::AskDropped { .. } => self.drop_ask(),
            Fact::Answered { by, answer, content, .. } => self.answer(&by.name, *answer, content, level),
            Fact::Called(call) => {
                self.lapse();
                self.round += u32::from(call.when != CallWhen::Now);
                self.out_of_turn |= call.when == CallWhen::AfterGates;
                self.pass.call = Some(call.clone());
            }
            Fact::Held { until, why } => return Some(Stage::Held { until: *until, why: why.clone() }),
            Fact::Entered { .. } => self.pass.entered = Some(at),
            Fact::Sent(job) => {
                self.costly = job.outside || job.price.is_some();
                self.pass.notes.iter_mut().for_each(|note| note.sent = true);
                return Some(Stage::Working { job: job.clone(), inner: None });
            }
            Fact::Delivered { kind: DeliveryKind::Draft, content, .. } => {
                self.draft = Some(self.draft.take().unwrap_or_default().overlaid(content));
                self.pass.drafted = true;
                self.end_turn();
            }
            Fact::Delivered { by, content, .. } => self.deliver(by, content),
            Fact::Questioned { by, conflict, content, .. } => {
                self.round += 1;
                self.note(NoteKind::Question, content.clone());
                self.pass.pause =
                    Some(Pause::Question { by: by.clone(), conflict: *conflict, content: content.clone() });
            }
            Fact::Retrying { fault, cause, time, .. } => {
                match fault.is_infrastructure() {
                    _ if *fault == Fault::Lost => {}
                    true => self.pass.infrastructure_retries += 1,
                    false => self.pass.retries += 1,
                }
                if *fault == Fault::ModelOutput {
                    // The holder is asked for something better, not for the same again.
                    self.round += 1;
                    self.note(NoteKind::Fault, Content::words(cause));
                }
                return Some(Stage::Held { until: *time, why: format!("another try, after: {cause}") });
            }
            Fact::Unfinished(failure) => {
                self.round += u32::from(matches!(failure.fault, Fault::ModelOutput | Fault::Rejected));
                (self.pass.failure, self.pass.offered) = (Some(failure.clone()), false);
                (self.pass.delivered_by, self.pass.drafted) = (None, false);
            }
            Fact::HandedOver { taker, now } => {
                self.pass.offered |= now;
                return Some(Stage::HandedOver { taker: taker.clone(), now: *now });
            }
            Fact::SentAgain { .. } => {
                (self.pass.failure, self.pass.pause) = (None, None);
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
                self.pass.entered = None;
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
                (self.last, self.draft, self.out_of_turn) = (None, None, false);
            }
            Fact::Kept(kept) => {
                (self.result, self.last) = (kept.result.clone(), kept.last.clone());
                (self.round, self.out_of_turn) = (kept.round, kept.out_of_turn);
                self.pass.stale = kept.standing == KeptAs::Stale;
                let stage = match &kept.standing {
                    KeptAs::Closed | KeptAs::Stale => Stage::Closed,
                    KeptAs::NotEntered => return Some(Stage::NotEntered { passed_over: false }),
                    KeptAs::GivenUp { taken_by } => Stage::GivenUp { taken_by: taken_by.clone() },
                    KeptAs::Undone => return Some(Stage::CutOff),
                    KeptAs::ToDo => return None,
                };
                self.pass.entered = Some(at);
                return Some(stage);
            }
            other => {
                self.take_note_of(other);
                return None;
            }
        }
        Some(if self.pass.entered.is_some() { Stage::Ready } else { Stage::Pending })
    }

    /// Facts that leave the stage as it is.
    fn take_note_of(&mut self, fact: &Fact) {
        match fact {
            Fact::Due { time } => self.pass.deadline = Deadline::Due(*time),
            Fact::Missed { .. } => self.pass.deadline = Deadline::Missed,
            Fact::Ended { .. } => self.pass.ended = true,
            Fact::Cast { cast, .. } => self.cast = Some(cast.clone()),
            Fact::Reported { words, .. } => self.pass.reports.push(words.clone()),
            Fact::Proposed { by, content, .. } => self.pass.objection = Some((by.clone(), content.words.clone())),
            Fact::Steered { content, .. } => self.note(NoteKind::Steer, content.clone()),
            Fact::InnerStarted { inner: started, .. } => {
                if let Stage::Working { inner, .. } = &mut self.stage {
                    *inner = Some(*started);
                }
            }
            _ => {}
        }
    }

    fn answer(&mut self, by: &Name, answer: Answer, content: &Content, level: Level) {
        self.withdrawn_ask = None;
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
        }
    }

    fn approved(&self, yes: &Content, level: Level) -> Content {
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
        self.round += 1;
        (self.pass.retries, self.pass.infrastructure_retries) = (0, 0);
        self.pass.notes.retain(|note| !note.sent);
    }

    fn note(&mut self, kind: NoteKind, content: Content) {
        self.pass.notes.push(Note { kind, content, sent: false });
    }

    fn drop_ask(&mut self) {
        self.withdrawn_ask = self.ask().map(|open| open.ask.kind).or(self.withdrawn_ask);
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
