//! Keeps open asks true as the roster, the budget and what has arrived change.

use super::Turn;
use super::asks::Question;
use super::step::Step;
use crate::event::{AskKind, Fact};
use crate::plan::PhaseId;

impl Turn<'_> {
    pub(super) fn review(&mut self) {
        self.move_ask(None, &Question::Goal);
        self.run.open().collect::<Vec<_>>().into_iter().for_each(|id| self.review_ask(id));
    }

    /// Moves a phase's ask to whoever now holds its role, or drops it if it no longer applies.
    pub(super) fn review_ask(&mut self, id: PhaseId) {
        let Some(ask) = self.run[id].ask().map(|open| open.ask.ask) else { return };
        match self.still_asked(id) {
            Some(question) => self.move_ask(Some(id), &question),
            None => self.emit(id, Fact::AskDropped { ask }),
        }
    }

    /// Hands each open ask to whoever now holds its role. Nothing else changes.
    pub fn move_asks(&mut self) {
        self.move_ask(None, &Question::Goal);
        for id in self.run.open().collect::<Vec<_>>() {
            self.still_asked(id).iter().for_each(|question| self.move_ask(Some(id), question));
        }
    }

    fn move_ask(&mut self, phase: Option<PhaseId>, question: &Question) {
        let Some(open) = self.open_ask(phase) else { return };
        let on = self.addressee(question);
        if on != open.ask.on {
            self.emit(phase, Fact::AskMoved { ask: open.ask.ask, on });
        }
    }

    fn still_asked(&self, id: PhaseId) -> Option<Question> {
        let ask = &self.run[id].ask()?.ask;
        if ask.kind == AskKind::Permission {
            return self.permitters().map(|_| Question::Permission(String::new()));
        }
        let Step::Ask(question) = self.step(id) else { return None };
        // These kinds cover several questions, and only the words tell them apart.
        let by_words = matches!(ask.kind, AskKind::Holder | AskKind::Arrival | AskKind::Moment);
        (question.kind() == ask.kind && (!by_words || self.wording(Some(id), &question) == ask.question))
            .then_some(question)
    }
}
