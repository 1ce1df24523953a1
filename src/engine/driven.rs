//! Runs that have a driver: no agent is sent work until the driver asks for it.

use super::step::Step;
use super::{Refusal, Run, Stage, Turn};
use crate::event::{Event, Fact, Identified, Offer, Sender};
use crate::plan::{Form, Level, PhaseId};

impl Run {
    /// The phases that wait for the driver to ask for them.
    pub fn offers(&self) -> impl Iterator<Item = Offer> {
        self.open().filter_map(|id| match self[id].stage {
            Stage::Offered { occasion } => Some(Offer { phase: self.process.plan[id].name.clone(), occasion }),
            _ => None,
        })
    }

    pub fn require_driver(&self, name: &str) -> Result<(), Refusal> {
        match self.state.start.driver.as_deref() {
            Some(driver) if driver == name => Ok(()),
            Some(driver) => Err(format!("run {} is driven by {driver}, and not by {name}", self.id)),
            None => Err(format!("run {} has no driver: its own runner sends its phases, from start to close", self.id)),
        }
    }

    /// The rule that the next event of a driven run's record would break, if any. A driver holds the platform to these.
    pub fn breach(&self, event: &Event) -> Option<String> {
        let id = self.process.find(event.phase.as_ref()?)?;
        let (phase, state) = (&self.process.plan[id], &self[id]);
        let is_agents = !matches!(phase.form, Form::Process { .. });
        let what = match &event.fact {
            Fact::Entered { .. } if state.pass.call.is_none() && !phase.is_line() && self.is_blocked(id) => {
                "was entered before all that it waits on had settled"
            }
            Fact::Closed { approvals }
                if approvals.is_empty()
                    && matches!(self.level(id), Level::Never | Level::Supervised)
                    && phase.repeat.is_none() =>
            {
                "is a gate, and closed with no approval"
            }
            Fact::Offered { .. } if state.pass.entered.is_none() || state.stage.is_with_others() => {
                "was offered while it had no work to send"
            }
            Fact::Offered { .. } if matches!(self.level(id), Level::Never | Level::Manual) => {
                "was offered, and no agent may hold it"
            }
            Fact::Sent(_) if is_agents && !state.pass.requested => "was sent without the driver's asking",
            _ => return None,
        };
        Some(format!("{} {what}", phase.name))
    }
}

impl Stage {
    fn is_with_others(&self) -> bool {
        !matches!(self, Self::Ready | Self::Held { .. })
    }
}

impl Turn<'_> {
    /// What stands between a phase and its agent in a driven run.
    pub(super) fn offer(&self, id: PhaseId) -> Option<Step> {
        let is_unasked = self.run.state.start.driver.is_some() && !self.run[id].pass.requested;
        is_unasked.then(|| Step::Record(Fact::Offered { occasion: self.run.state.offers + 1 }))
    }

    /// The driver asks for a phase to be sent. A refusal is recorded unless the run is closed.
    pub fn request(&mut self, by: &Sender, offer: &Offer) -> Result<(), Refusal> {
        if self.run.state.close.is_some() {
            return Err(format!("run {} is closed", self.run.id));
        }
        self.record_missed_deadlines();
        let phase = self.run.process.find(&offer.phase);
        let outcome = self.vet_request(by, offer);
        let fact = match &outcome {
            Ok(()) => Fact::Requested { by: by.clone(), occasion: offer.occasion },
            Err(reason) => {
                let message = format!("send {} (occasion {})", offer.phase, offer.occasion);
                Fact::Refused { by: by.clone(), message, reason: reason.clone() }
            }
        };
        self.emit(phase, fact);
        outcome
    }

    fn vet_request(&self, by: &Sender, offer: &Offer) -> Result<(), Refusal> {
        if matches!(by.identified, Identified::Job | Identified::Watch | Identified::TestCase) {
            return Err("only the driver itself asks for a phase to be sent".into());
        }
        self.run.require_driver(&by.name)?;
        let id = self.phase_named(&offer.phase)?;
        match self.run[id].stage {
            Stage::Offered { occasion } if occasion == offer.occasion && self.name(id) == offer.phase => Ok(()),
            Stage::Offered { occasion } => {
                Err(format!("{} waits on occasion {occasion}, and not on {}", self.name(id), offer.occasion))
            }
            Stage::Working { .. } => Err(format!("{} has already been sent", self.name(id))),
            _ => Err(format!("{} is not waiting to be sent", self.name(id))),
        }
    }
}
