//! What people are asked, who is asked, and what they are shown.

use std::sync::Arc;

use serde::Serialize;

use super::start::unheeded;
use super::state::Deadline;
use super::{Pause, Run, Turn};
use crate::digest::Digest;
use crate::event::{Ask, AskId, AskKind, Content, Fact, People, Piece, spelling};
use crate::money::Money;
use crate::plan::{Level, Name, PhaseId, Role};

pub enum Question {
    Approval(People),
    Work(People),
    Holder,
    Budget { agent: Name, price: Money },
    Condition,
    Arrival(u32),
    Moment(String),
    Pause,
    Failure,
    End,
    Goal,
    Permission(String),
}

impl Question {
    pub fn kind(&self) -> AskKind {
        match self {
            Self::Approval(_) => AskKind::Approval,
            Self::Work(_) => AskKind::Work,
            Self::Holder | Self::Budget { .. } => AskKind::Holder,
            Self::Condition => AskKind::Condition,
            Self::Arrival(_) => AskKind::Arrival,
            Self::Moment(_) => AskKind::Moment,
            Self::Pause => AskKind::Answer,
            Self::Failure => AskKind::Failure,
            Self::End => AskKind::End,
            Self::Goal => AskKind::Goal,
            Self::Permission(_) => AskKind::Permission,
        }
    }
}

/// Something put in front of a person with an ask.
#[derive(Serialize)]
pub struct Material<'a> {
    pub label: String,
    pub words: &'a str,
    pub pieces: &'a [Piece],
}

impl Run {
    /// What the owner should know, though nothing waits on it.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let (plan, state) = (&self.process.plan, &self.state);
        let of_phases = self.open().flat_map(move |id| {
            let (name, pass) = (&plan[id].name, &self[id].pass);
            let objection = pass.objection.iter().map(move |(by, words)| format!("{name}: {by} says: {words}"));
            objection.chain((pass.deadline == Deadline::Missed).then(|| format!("{name} has missed its deadline")))
        });
        let bound = (state.bound == Deadline::Missed).then(|| "the run has passed its bound".to_owned());
        let joined = (state.joined_late > 0).then(|| {
            format!("{} later trigger(s) joined after a gate was asked, and are in the record only", state.joined_late)
        });
        let budget = state.start.unheeded_budget.as_ref().filter(|_| state.purse.budget.is_none()).map(unheeded);
        let unsteered = state.unsteered.iter().map(|name| {
            format!("{name}: its holder's turn ended before a steer reached it; the steer leads any next turn")
        });
        of_phases.chain(unsteered).chain(budget).chain(bound).chain(joined).chain(state.moved_versions.iter().cloned())
    }

    /// What comes with the ask that is open at a phase.
    pub fn materials<'a>(&'a self, id: PhaseId) -> Vec<Material<'a>> {
        let (state, pass, start) = (&self[id], &self[id].pass, &self.state.start);
        let mut shown = Vec::new();
        if state.job().is_some() {
            // A request for permission says all there is to decide.
            return shown;
        }
        let mut show = |label: String, words: &'a str, pieces: &'a [Piece]| {
            shown.extend((!words.is_empty() || !pieces.is_empty()).then_some(Material { label, words, pieces }));
        };
        let mut show_content = |label: String, content: &'a Content| show(label, &content.words, &content.pieces);
        if let Some(Pause::Question { by, content, .. } | Pause::Proposal { by, content, .. }) = &pass.pause {
            show_content(format!("from {by}"), content);
        }
        if let (Some(by), Some(held)) = (&pass.delivered_by, &state.last) {
            show_content(format!("delivered by {by}"), held);
        }
        state.draft.iter().filter(|_| pass.drafted).for_each(|draft| show_content("the draft".into(), draft));
        pass.call.iter().for_each(|call| show_content("why it is here".into(), &call.why));
        pass.notes.iter().filter(|note| !note.sent).for_each(|note| show_content(spelling(&note.kind), &note.content));
        if pass.inputs.is_empty() && pass.delivered_by.is_none() && pass.pause.is_none() {
            show_content("with the trigger".into(), &start.content);
            for item in &start.carried {
                item.content.iter().for_each(|content| show_content(format!("carried {}", item.key), content));
            }
        }
        self.state.joined.iter().for_each(|(by, content)| show_content(format!("joined by {by}"), content));
        // Whether to enter a phase is judged on what came before it.
        let before =
            self.process.plan[id].needs.iter().filter(|&&need| pass.entered.is_none() && self[need].has_delivered());
        let before = before.filter_map(|&need| self[need].result.as_ref());
        for delivery in pass.inputs.iter().map(|handed| &handed.delivery).chain(before) {
            delivery.passed.iter().for_each(|passage| show(format!("from {}", passage.from), &passage.words, &[]));
            show(format!("from {}", delivery.from), &delivery.content.words, &delivery.content.pieces);
        }
        shown
    }
}

impl Turn<'_> {
    pub(super) fn ask(&mut self, phase: Option<PhaseId>, question: &Question) {
        let (text, choices) = (self.wording(phase, question), self.choices(phase, question));
        let materials = phase.map(|id| self.run.materials(id));
        let shown = Digest::of(serde_json::to_vec(&(&text, &choices, materials)).unwrap_or_default());
        let (ask, on) = (AskId(self.run.state.asks + 1), self.addressee(question));
        self.emit(phase, Fact::Asked(Arc::new(Ask { ask, kind: question.kind(), on, question: text, choices, shown })));
    }

    pub(super) fn addressee(&self, question: &Question) -> People {
        let people = match question {
            Question::Approval(people) | Question::Work(people) => Some(people.clone()),
            Question::Budget { .. } => self.roles().payer(),
            Question::Permission(_) => self.permitters(),
            _ => self.roles().owner(),
        };
        // A run that needs nobody may have no owner, and its instructor can still send again or stop.
        people.unwrap_or_else(|| People::one(self.run.state.start.by.name.clone()))
    }

    pub(super) fn wording(&self, phase: Option<PhaseId>, question: &Question) -> String {
        let plan = &self.run.process.plan;
        let Some(id) = phase else {
            let list = |names: Vec<String>| if names.is_empty() { "nothing".into() } else { names.join(", ") };
            return if matches!(question, Question::End) {
                let live = self.awaiting_end().map(|id| plan[id].name.to_string()).collect();
                format!("Every other phase has settled. Should {} end now?", list(live))
            } else {
                let open = self.run.left_open().map(|(id, left)| format!("{} ({})", plan[id].name, spelling(&left)));
                format!(
                    "The run did not take its ordinary path. Left open: {}. Is the goal met: {}?",
                    list(open.collect()),
                    plan.goal
                )
            };
        };
        let (name, words, pass) = (&plan[id].name, &plan[id].words, &self.run[id].pass);
        let about = if words.is_empty() { name.to_string() } else { format!("{name}: {words}") };
        match question {
            Question::Approval(_) if self.run.level(id) == Level::Never => {
                format!("Your decision is needed at {about}")
            }
            Question::Approval(_) => format!("Approve the delivery of {about}"),
            Question::Work(_) if pass.drafted => {
                format!("Act on the draft for {about}. The draft itself is not handed on")
            }
            Question::Work(_) => format!("Do {about}"),
            Question::Holder => match &plan[id].owner {
                Role::Named(role) => format!("Nobody holds \"{role}\". Who holds {name}?"),
                Role::Starter => format!("No person started this run. Who holds {name}?"),
            },
            Question::Budget { agent, price } => {
                let left = self.purse().left().map_or("the run has no budget".into(), |left| format!("{left} is left"));
                format!("{agent} charges {price} for {name}, and {left}")
            }
            Question::Permission(what) => {
                let holder = self.run[id].job().map_or("its holder", |job| &job.to);
                format!("At {name}, {holder} asks for permission: {what}")
            }
            Question::Condition => format!("Should {name} be entered? The document says after: {}", plan[id].after),
            Question::Arrival(handoff) => {
                let handoff = &plan.handoffs[*handoff as usize];
                format!(
                    "{name} waits for this from {}: {}",
                    handoff.counterparty.as_deref().unwrap_or_default(),
                    handoff.words
                )
            }
            Question::Moment(moment) => {
                format!("{name} has a `not-before:` that counts from \"{moment}\". When is that?")
            }
            Question::Pause => match &pass.pause {
                Some(Pause::Question { by, conflict: false, .. }) => format!("{by} has a question about {name}"),
                Some(Pause::Question { by, conflict: true, .. }) => format!("{by} stopped {name} on a conflict"),
                Some(Pause::Proposal { by, edge, .. }) => {
                    let to = &plan[plan.edges[*edge as usize].to].name;
                    format!("{by} asks for changes at {name}, which would take the run to {to}")
                }
                Some(Pause::Interrupted) | None => format!("{name} was interrupted"),
            },
            Question::Failure | Question::End | Question::Goal => {
                let Some(failure) = &pass.failure else { return format!("{name} stopped unfinished") };
                let doubt =
                    if failure.doubt { ". The work may have been done: check before sending it again" } else { "" };
                format!("{name} stopped unfinished ({}): {}{doubt}", spelling(&failure.fault), failure.cause)
            }
        }
    }
}
