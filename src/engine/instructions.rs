//! What the owner, and for a few things the instructor, may tell a run.

use super::messages::Said;
use super::votes::{ask_matter, awaiting_others};
use super::{Heard, Holder, Pause, Refusal, Stage, Turn, typed};
use crate::event::{Answer, AskKind, Cast, Content, Fact, Fault};
use crate::money::Money;
use crate::plan::{Cadence, Form, Handoff, Level, PhaseId};

impl Turn<'_> {
    pub(super) fn relay_answer(&mut self, said: &Said<'_>) -> Result<Heard, Refusal> {
        self.require_owner(said.by)?;
        let awaits =
            |id: PhaseId| matches!(self.run[id].pass.pause, Some(Pause::Question { .. } | Pause::Proposal { .. }));
        let id = self.target(said, "waiting for an answer", |id| awaits(id) && self.run[id].asks(AskKind::Answer))?;
        self.require_current(said, id)?;
        self.answered(said, Some(id), Answer::Reply);
        Ok(Heard::Done)
    }

    pub(super) fn note_arrival(&mut self, said: &Said<'_>) -> Result<Heard, Refusal> {
        let owner = self.require_owner(said.by)?;
        let id = self.target(said, "owed anything by a counterparty", |id| self.awaited_arrival(id).is_some())?;
        let (process, handoff) = (self.run.process.clone(), self.awaited_arrival(id).unwrap_or_default());
        let Handoff { counterparty, to, .. } = &process.plan.handoffs[handoff as usize];
        self.require_current(said, id)?;
        let Some(_) = self.agreed(said, &owner, &format!("handoff {handoff}"), "it arrived") else {
            return Ok(awaiting_others(&owner));
        };
        if self.run[id].asks(AskKind::Arrival) {
            self.answered(said, Some(id), Answer::Instruction);
        }
        let from = counterparty.clone().unwrap_or_default();
        self.emit(id, Fact::Arrived { by: said.by.clone(), handoff, from, content: said.content.clone() });
        to.iter().for_each(|&receiver| self.review_ask(receiver));
        Ok(Heard::Done)
    }

    /// `event: line`, `event: line: words`, or `event: words` sent to the line.
    pub(super) fn report_event(&mut self, said: &Said<'_>) -> Result<Heard, Refusal> {
        self.require_owner(said.by)?;
        let text = &said.content.words;
        let (first, rest) = text.split_once([':', ' ']).unwrap_or((text, ""));
        let named = self.run.process.find(first).filter(|_| said.phase.is_none());
        let occasion = |id: PhaseId| {
            let repeat = self.run.process.plan[id].repeat.as_ref().filter(|_| self.run[id].is_open())?;
            repeat.on.as_ref().or(if let Some(Cadence::Words(words)) = &repeat.every { Some(words) } else { None })
        };
        let addressed = Said { phase: named.or(said.phase), content: Content::default(), ..*said };
        let id = self.target(&addressed, "open and waiting for an event", |id| occasion(id).is_some())?;
        let words = Some(if named.is_some() { rest.trim() } else { text }).filter(|words| !words.is_empty());
        let words = words.map(str::to_owned).or(occasion(id).cloned()).unwrap_or_default();
        self.emit(id, Fact::Reported { by: said.by.clone(), words });
        Ok(Heard::Done)
    }

    pub(super) fn end(&mut self, said: &Said<'_>) -> Result<Heard, Refusal> {
        let owner = self.require_owner(said.by)?;
        let ending: Vec<_> = self.awaiting_end().filter(|&id| said.phase.is_none_or(|named| named == id)).collect();
        let names = self.names(ending.iter().copied()).ok_or("nothing there is waiting for the owner to end it")?;
        let Some(_) = self.agreed(said, &owner, "what repeats", &format!("end {names}")) else {
            return Ok(awaiting_others(&owner));
        };
        self.answered(said, None, Answer::Instruction);
        ending.into_iter().for_each(|id| self.emit(id, Fact::Ended { by: said.by.clone() }));
        Ok(Heard::Done)
    }

    pub(super) fn set_moment(&mut self, said: &Said<'_>, moment: &str) -> Result<Heard, Refusal> {
        let owner = self.require_owner(said.by)?;
        let plan = &self.run.process.plan;
        let times =
            plan.phases.iter().flat_map(|phase| phase.by.iter().chain(&phase.not_before)).chain(&plan.bounded_by);
        let known: std::collections::BTreeSet<_> = times.filter_map(|when| self.moment_name(when)).collect();
        let bare = |name: &'_ str| name.strip_prefix("the ").unwrap_or(name).to_owned();
        let spellings: Vec<_> =
            known.iter().filter(|name| bare(name) == bare(moment)).map(|name| name.to_string()).collect();
        let Some(first) = spellings.first() else {
            let known: Vec<_> = known.iter().map(|name| format!("\"{name}\"")).collect();
            return Err(format!("the document names no moment \"{moment}\"; it names: [{}]", known.join(", ")));
        };
        let words = &said.content.words;
        let time =
            self.read_moment(words).ok_or(format!("`{words}` is not a date: write 2031-05-01, or 2031-05-01 09:30"))?;
        let Some(_) = self.agreed(said, &owner, &format!("the moment \"{first}\""), words) else {
            return Ok(awaiting_others(&owner));
        };
        for moment in spellings {
            self.emit(None, Fact::MomentSet { by: said.by.clone(), moment, time });
        }
        self.review();
        self.follow_moved_moments();
        Ok(Heard::Done)
    }

    pub(super) fn steer(&mut self, said: &Said<'_>) -> Result<Heard, Refusal> {
        self.require_owner(said.by)?;
        let is_interrupted = |id: PhaseId| self.run[id].pass.pause == Some(Pause::Interrupted);
        let is_next = |id: PhaseId| {
            matches!(self.run[id].stage, Stage::Held { .. } | Stage::Offered { .. })
                && self.run[id].pass.entered.is_some()
        };
        let id =
            self.target(said, "with an agent", |id| self.agent_is_working(id) || is_interrupted(id) || is_next(id))?;
        let (interrupted, working) = (is_interrupted(id), self.agent_is_working(id));
        self.emit(id, Fact::Steered { by: said.by.clone(), content: said.content.clone() });
        if interrupted {
            self.carry_on(said, id);
        }
        let late = "a holder that listens hears this now; otherwise it will lead the holder's next turn, if it has one, \
             and `interrupt` and `send again` start that turn now";
        Ok(if working { Heard::Noted(late.into()) } else { Heard::Done })
    }

    fn agent_is_working(&self, id: PhaseId) -> bool {
        self.run[id].job().is_some() && !matches!(self.run.process.plan[id].form, Form::Process { .. })
    }

    pub(super) fn interrupt(&mut self, said: &Said<'_>) -> Result<Heard, Refusal> {
        self.require_owner(said.by)?;
        let id = self.target(said, "with an agent", |id| self.agent_is_working(id))?;
        self.drop_permission(id);
        self.emit(id, Fact::Interrupted { by: said.by.clone() });
        Ok(Heard::Done)
    }

    pub(super) fn set_budget(&mut self, said: &Said<'_>, budget: Money) -> Result<Heard, Refusal> {
        let owner = self.require_owner(said.by)?;
        if let Some(inner) = &self.run.state.start.inner {
            return Err(format!("an inner run spends the budget of run {}; send this there", inner.root));
        }
        if let Some(spent) = self
            .purse()
            .spent
            .as_ref()
            .filter(|spent| spent.currency != budget.currency || spent.amount > budget.amount)
        {
            return Err(format!("the run has already committed {spent}, so its whole budget cannot be {budget}"));
        }
        let Some(_) = self.agreed(said, &owner, "the budget", &budget.to_string()) else {
            return Ok(awaiting_others(&owner));
        };
        self.emit(None, Fact::BudgetSet { by: said.by.clone(), budget });
        self.review();
        Ok(Heard::Done)
    }

    pub(super) fn name_holder(&mut self, said: &Said<'_>) -> Result<Heard, Refusal> {
        self.require_instructor(said.by)?;
        let lacks_one = |id: PhaseId| self.run[id].asks(AskKind::Holder) || self.run[id].asks(AskKind::Failure);
        let id = self.target(said, "waiting for a holder", |id| said.phase.is_some() || lacks_one(id))?;
        let (process, directory, wanted) = (&self.run.process, self.world.directory, &said.content.words);
        let (phase, by_owner) = (&process.plan[id], self.roles().is_owner(said.by));
        let agent_may_hold =
            !matches!(self.run.level(id), Level::Never | Level::Manual) && !matches!(phase.form, Form::Process { .. });
        let refusal = match directory.named(wanted) {
            None => Some(format!("the workspace has no person or agent named `{wanted}`")),
            Some(Holder::Agent(_)) if !agent_may_hold => Some(format!("no agent may hold {}", phase.name)),
            Some(Holder::Agent(name)) => typed::cannot_take(process, id, name, &directory.agents[name]),
            Some(Holder::People(_)) if !by_owner => Some("only the run's owner may name a person".into()),
            Some(Holder::People(_)) if phase.level == Level::Never && self.roles().standing(&phase.owner).is_some() => {
                Some(format!(
                    "{} is a gate that has its person; only the workspace's roster can change that",
                    phase.name
                ))
            }
            Some(Holder::People(_)) => None,
        };
        refusal.map_or(Ok(()), Err)?;
        let cast = Cast { role: phase.name.to_string(), holder: directory.spelling(wanted), by_owner };
        if let Some(owner) = self.roles().owner().filter(|_| by_owner)
            && self.agreed(said, &owner, &format!("who holds {}", cast.role), &cast.holder).is_none()
        {
            return Ok(awaiting_others(&owner));
        }
        if self.run[id].asks(AskKind::Holder) {
            self.answered(said, Some(id), Answer::Instruction);
        }
        self.emit(id, Fact::Cast { by: said.by.clone(), cast });
        self.review_ask(id);
        Ok(Heard::Done)
    }

    pub(super) fn send_again(&mut self, said: &Said<'_>) -> Result<Heard, Refusal> {
        self.require_instructor(said.by)?;
        let has_stopped =
            |id: PhaseId| self.run[id].asks(AskKind::Failure) || self.run[id].pass.pause == Some(Pause::Interrupted);
        let id = self.target(said, "unfinished or interrupted", has_stopped)?;
        let needs_owner = self.run[id].pass.failure.as_ref().is_some_and(|failure| {
            failure.fault == Fault::Rejected
                || (failure.doubt && failure.fault.hides_outcome() && failure.fault != Fault::Crashed)
        });
        let owner = (needs_owner && self.roles().owner().is_some()).then(|| self.require_owner(said.by)).transpose()?;
        self.require_current(said, id)?;
        if let (Some(owner), Some(open)) = (owner, self.run[id].ask())
            && self.agreed(said, &owner, &ask_matter(open.ask.ask), "send again").is_none()
        {
            return Ok(awaiting_others(&owner));
        }
        self.carry_on(said, id);
        Ok(Heard::Done)
    }

    fn carry_on(&mut self, said: &Said<'_>, id: PhaseId) {
        self.answered(said, Some(id), Answer::Instruction);
        self.emit(id, Fact::SentAgain { by: said.by.clone() });
    }

    pub(super) fn stop(&mut self, said: &Said<'_>) -> Result<Heard, Refusal> {
        self.require_instructor(said.by)?;
        let words = Some(&said.content.words).filter(|words| !words.is_empty());
        self.abandon(format!(
            "{} stopped it{}",
            said.by.signed(),
            words.map_or(String::new(), |words| format!(": {words}"))
        ));
        Ok(Heard::Done)
    }
}
