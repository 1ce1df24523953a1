//! What happened in a run, gathered from its events: who held what, for how long and at what price.

use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::event::{AskKind, Deviation, Event, Fact, RunId};
use crate::money::Money;
use crate::plan::Name;

#[derive(Debug, Default)]
pub struct History {
    pub stints: Vec<Stint>,
    pub commitments: Vec<Commitment>,
    pub deviations: Vec<Deviation>,
    /// How often a held delivery was sent back to its own holder, with no edge.
    pub redone: u32,
    /// The phase whose deadline was missed, or `None` for the run's bound, and when it was due.
    pub missed: Vec<(Option<Name>, Timestamp)>,
    /// The inner runs that this one started.
    pub inner: Vec<RunId>,
}

/// One unbroken stretch for which an agent or a person had a phase.
#[derive(Clone, Debug, PartialEq)]
pub struct Stint {
    pub phase: Name,
    pub holder: Name,
    pub from: Timestamp,
    /// `None` while it lasts.
    pub to: Option<Timestamp>,
}

impl Stint {
    pub fn duration(&self) -> Option<SignedDuration> {
        self.to.map(|to| to.duration_since(self.from))
    }
}

/// One send of work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commitment {
    pub run: RunId,
    pub at: Timestamp,
    pub phase: Name,
    pub to: Name,
    pub price: Option<Money>,
    pub agreed: bool,
    pub reaches_outside: bool,
}

impl History {
    pub fn of(run: RunId, events: &[Event]) -> Self {
        let mut history = Self::default();
        let mut lasting: HashMap<&Name, usize> = HashMap::new();
        let mut permissions = HashSet::new();
        for Event { at, phase, fact } in events {
            match fact {
                // The holder keeps the phase while it asks for a permission.
                Fact::Asked(ask) if ask.kind == AskKind::Permission => {
                    permissions.insert(ask.ask);
                    continue;
                }
                Fact::Answered { ask, .. } | Fact::AskDropped { ask } if permissions.remove(ask) => continue,
                Fact::Deviated(deviation) => history.deviations.push(Deviation::clone(deviation)),
                Fact::Unsent { .. } => {
                    let send = history.commitments.iter().rposition(|send| Some(&send.phase) == phase.as_ref());
                    send.map(|send| history.commitments.remove(send));
                }
                Fact::Redo { .. } => history.redone += 1,
                Fact::Missed { due } => history.missed.push((phase.clone(), *due)),
                Fact::InnerStarted { inner, joined: false, .. } => history.inner.push(*inner),
                Fact::RunClosed(_) => lasting.drain().for_each(|(_, stint)| history.stints[stint].to = Some(*at)),
                _ => {}
            }
            let Some(phase) = phase.as_ref().filter(|_| moves_the_phase(fact)) else { continue };
            if let Some(stint) = lasting.remove(phase).map(|stint| &mut history.stints[stint]) {
                stint.to = Some(*at);
                if let Fact::Answered { by, .. } = fact {
                    stint.holder = by.name.clone();
                }
            }
            let holder = match fact {
                Fact::Sent(job) => {
                    let (phase, to, price) = (phase.clone(), job.to.clone(), job.price.clone());
                    let (agreed, reaches_outside) = (job.agreed, job.outside);
                    history.commitments.push(Commitment { run, at: *at, phase, to, price, agreed, reaches_outside });
                    job.to.clone()
                }
                Fact::Asked(ask) if matches!(ask.kind, AskKind::Approval | AskKind::Work) => ask.on.to_string().into(),
                _ => continue,
            };
            lasting.insert(phase, history.stints.len());
            history.stints.push(Stint { phase: phase.clone(), holder, from: *at, to: None });
        }
        history
    }
}

fn moves_the_phase(fact: &Fact) -> bool {
    use Fact::{
        Answered, AskDropped, Asked, Delivered, Interrupted, NotEntered, Questioned, Retrying, Sent, Unfinished,
        Unsent, Withdrawn,
    };
    matches!(
        fact,
        Sent(_)
            | Asked(_)
            | AskDropped { .. }
            | Answered { .. }
            | Delivered { .. }
            | Questioned { .. }
            | Retrying { .. }
            | Unfinished(_)
            | Unsent { .. }
            | Interrupted { .. }
            | NotEntered { .. }
            | Withdrawn { .. }
    )
}
