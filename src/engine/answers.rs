//! Answers from the person of a gate or a phase.

use super::messages::Said;
use super::votes::awaiting_others;
use super::{Heard, Refusal, Turn};
use crate::event::{Absence, Answer, AskKind, Content, Fact, Failure, Fault, Identified, Outcome, People};
use crate::plan::PhaseId;

impl Turn<'_> {
    pub(super) fn is_with_its_person(&self, id: PhaseId) -> bool {
        self.run[id].asks(AskKind::Approval) || self.run[id].asks(AskKind::Work)
    }

    /// The phase whose ask the message answers, provided that its sender is the one asked.
    pub(super) fn own_ask(&self, said: &Said<'_>) -> Result<(PhaseId, People), Refusal> {
        let is_asked =
            |id: PhaseId| self.run[id].ask().is_some_and(|open| self.roles().is_among(said.by, &open.ask.on));
        let any_is_theirs =
            said.phase.is_none() && self.run.open().any(|id| self.is_with_its_person(id) && is_asked(id));
        let id = self.target(said, "waiting for an approval or for a person's work", |id| {
            self.is_with_its_person(id) && (!any_is_theirs || is_asked(id))
        })?;
        let asked = self.run[id].ask().map(|open| open.ask.on.clone()).ok_or("nothing is asked")?;
        if !is_asked(id) {
            let name = &self.run.process.plan[id].name;
            return Err(format!("only {asked} answers for {name}, and this came from {}", said.by.signed()));
        }
        self.require_current(said, id)?;
        Ok((id, asked))
    }

    /// The same, for an answer that lets the run go on: it must say which ask it answers, and of what kind.
    fn own_named_ask(&self, said: &Said<'_>, kind: AskKind) -> Result<(PhaseId, People), Refusal> {
        let (id, asked) = self.own_ask(said)?;
        let name = &self.run.process.plan[id].name;
        match kind {
            _ if said.phase.is_none() => Err(format!("say what this answers, with `--phase {name}` or the ask's id")),
            _ if self.run[id].asks(kind) => Ok((id, asked)),
            AskKind::Approval => Err(format!("{name} waits for work, not for a yes: say `done: words`")),
            _ => Err(format!("{name} is a gate, and only `yes` or `approve` passes it")),
        }
    }

    fn require_type(&self, said: &Said<'_>, id: PhaseId, own: impl FnOnce() -> Content) -> Result<(), Refusal> {
        // A test case answers in words alone, so it cannot attach what a type calls for.
        let misfit = self.mistyped(id, own).filter(|_| said.by.identified != Identified::TestCase);
        misfit.map_or(Ok(()), |why| Err(format!("{why}; attach a file that is")))
    }

    pub(super) fn approve(&mut self, said: &Said<'_>) -> Result<Heard, Refusal> {
        let (id, asked) = self.own_named_ask(said, AskKind::Approval)?;
        self.require_type(said, id, || self.run[id].approved(&said.content, self.run.level(id)))?;
        let Some(approvals) = self.decided(said, Some(id), &asked, Answer::Yes) else {
            return Ok(awaiting_others(&asked));
        };
        self.complete(id, approvals);
        Ok(Heard::Done)
    }

    pub(super) fn take_work(&mut self, said: &Said<'_>) -> Result<Heard, Refusal> {
        let (id, asked) = self.own_named_ask(said, AskKind::Work)?;
        self.require_type(said, id, || self.run[id].last.clone().unwrap_or_default().overlaid(&said.content))?;
        let Some(_) = self.decided(said, Some(id), &asked, Answer::Done) else { return Ok(awaiting_others(&asked)) };
        self.attend(id);
        Ok(Heard::Done)
    }

    pub(super) fn reject(&mut self, said: &Said<'_>) -> Result<Heard, Refusal> {
        let (id, _) = self.own_ask(said)?;
        let cause = format!("{} rejected it: {}", said.by.signed(), said.content.words);
        self.answered(said, Some(id), Answer::Reject);
        self.emit(id, Fact::Unfinished(Failure { fault: Fault::Rejected, cause, doubt: false }));
        if self.rejection_abandons(id) {
            self.abandon(format!(
                "{} rejected {}: {}",
                said.by.signed(),
                self.run.process.plan[id].name,
                said.content.words
            ));
        }
        Ok(Heard::Done)
    }

    pub(super) fn rejection_abandons(&self, id: PhaseId) -> bool {
        self.exception_phases(id).next().is_none() && self.gates_for_failure(id).next().is_none()
    }

    /// `skip:` from the person of a `never` gate that has nothing to decide.
    pub(super) fn waive(&mut self, said: &Said<'_>, id: PhaseId) -> Result<Heard, Refusal> {
        let (_, asked) = self.own_named_ask(said, AskKind::Approval)?;
        let plan = &self.run.process.plan;
        if said.content.words.is_empty() {
            return Err("say why there is nothing to decide: `skip: words`".into());
        } else if let Some((join, gate)) = self.join_without_gate(id, &self.fallout(id, usize::MAX)) {
            return Err(format!(
                "skipping {} would let {} start without the gate {}",
                plan[id].name, plan[join].name, plan[gate].name
            ));
        }
        let Some(_) = self.decided(said, Some(id), &asked, Answer::Skip) else { return Ok(awaiting_others(&asked)) };
        self.emit(id, Fact::NotEntered { why: Absence::Waived(said.by.clone()) });
        Ok(Heard::Done)
    }

    pub(super) fn answer_goal(&mut self, said: &Said<'_>, met: bool) -> Result<Heard, Refusal> {
        let owner = self.require_owner(said.by)?;
        if said.ask.is_none() && self.run.state.ask.as_ref().is_some_and(|open| open.since > said.written) {
            return Err("the run asked about its goal after this was written: read the ask, and answer it".into());
        }
        if !met {
            self.answered(said, None, Answer::No);
        } else if self.decided(said, None, &owner, Answer::Yes).is_none() {
            return Ok(awaiting_others(&owner));
        }
        self.close(
            Outcome::Completed,
            met,
            format!("{} judged the goal {}", said.by.signed(), if met { "met" } else { "not met" }),
        );
        Ok(Heard::Done)
    }
}
