//! The interpreter: (state, input, now) → events and effects. It owns no clock, file or socket.
//!
//! A [`Turn`] takes inputs, each of which it refuses or turns into events. [`Run::apply`] is the only
//! code that changes state, and it serves replay too. [`Turn::advance`] then asks each phase that
//! might move for its next [`step::Step`], until none does.

mod advance;
mod answers;
mod apply;
mod apply_phase;
mod asks;
mod choices;
mod clock;
mod detour;
mod deviate;
mod directory;
mod driven;
mod edges;
mod entry;
mod failure;
mod handoff;
mod inner;
mod instructions;
mod line;
mod link;
mod messages;
mod process;
mod repeat;
mod replies;
mod review;
mod roles;
mod route;
mod run;
mod start;
mod state;
mod step;
mod terms;
mod typed;
mod votes;

use jiff::Timestamp;

pub use crate::event::NoteKind;
pub use crate::plan::role_key;
pub use asks::Material;
pub use clock::shifted;
pub use directory::{Agent, Directory, Holder, Settings};
pub use line::{Afar, Out, Signal};
pub use messages::{Heard, Message};
pub use process::{Along, Process};
pub use replies::Reply;
pub use run::Run;
pub use start::{Admission, Trigger};
pub use state::{Handed, Note, OpenAsk, Pause, PhaseState, Stage, State};
pub use typed::{covers, fits, listed};

use crate::event::{AskId, Content, Epoch, Event, Fact, JobId, Parent, RunId, Sender};
use crate::money::{Money, Purse};
use crate::plan::PhaseId;

/// Why an input was refused, in words for its sender.
pub type Refusal = String;

/// All that a turn may know beyond its run.
#[derive(Clone, Copy)]
pub struct World<'a> {
    pub directory: &'a Directory,
    pub now: Timestamp,
    /// The runner that will perform this turn's sends.
    pub epoch: Epoch,
}

/// What happens to a run other than a person's message.
#[derive(Debug)]
pub enum Input {
    /// The run that this one was queued behind has closed.
    Admit,
    /// People, agents or a shared budget may have changed.
    Review,
    Joined {
        by: Sender,
        content: Content,
        parent: Option<Parent>,
    },
    Reply {
        phase: PhaseId,
        job: JobId,
        reply: Reply,
    },
    Signal {
        phase: PhaseId,
        job: JobId,
        signal: Signal,
    },
    /// The runner that had the job has gone.
    Lost {
        phase: PhaseId,
        job: JobId,
        cause: String,
    },
    Prepared {
        phase: PhaseId,
        job: JobId,
        note: String,
    },
    InnerStarted {
        phase: PhaseId,
        job: JobId,
        inner: RunId,
        version: u32,
        joined: bool,
    },
    Charged {
        inner: RunId,
        price: Money,
    },
    Refunded {
        inner: RunId,
        price: Money,
    },
    /// The outer phase no longer waits on this run.
    OuterLeft(Parent),
}

/// What must be done once a turn's events are committed, or with them when it concerns another run.
#[derive(Debug, PartialEq)]
pub enum Effect {
    /// Gives a job to its holder. A job that is given again replaces whatever this runner is doing for it.
    Send {
        phase: PhaseId,
        job: JobId,
    },
    /// The job is no longer out: stop its holder, or its inner run, if that is still at work.
    Recall {
        phase: PhaseId,
        job: JobId,
        inner: Option<RunId>,
        afar: Option<Box<Afar>>,
    },
    /// The ask was opened, moved or closed.
    Ask(AskId),
    Spent(Money),
    Refunded(Money),
    BudgetChanged,
    Closed,
}

pub struct Turn<'a> {
    run: &'a mut Run,
    world: World<'a>,
    /// The outermost run's purse, for an inner run.
    shared_purse: Option<Purse>,
    events: Vec<Event>,
}

impl<'a> Turn<'a> {
    pub fn new(run: &'a mut Run, world: World<'a>, shared_purse: Option<Purse>) -> Self {
        Self { run, world, shared_purse, events: Vec::new() }
    }

    pub fn take(&mut self, input: Input) {
        if self.run.state.close.is_some() {
            return;
        }
        self.record_missed_deadlines();
        match input {
            Input::Admit => self.emit(None, Fact::Admitted),
            Input::Review => self.review(),
            Input::Joined { by, content, parent } => {
                // What no gate has seen must not slip in behind one.
                let handed = !self.run.state.gate_asked;
                self.emit(None, Fact::Joined { by, content, handed, parent });
            }
            Input::Reply { phase, job, reply } => self.receive(phase, job, reply),
            Input::Signal { phase, job, signal } => self.take_signal(phase, job, signal),
            Input::Lost { phase, job, cause } => self.recover(phase, job, cause),
            Input::Prepared { phase, job, note } => self.emit(phase, Fact::Prepared { job, note }),
            Input::InnerStarted { phase, job, inner, version, joined } => {
                self.emit(phase, Fact::InnerStarted { job, inner, version, joined });
            }
            Input::Charged { inner, price } => self.emit(None, Fact::Charged { inner, price }),
            Input::Refunded { inner, price } => self.emit(None, Fact::Refunded { inner, price }),
            Input::OuterLeft(parent) => {
                if self.run.state.start.inner.as_ref().is_some_and(|inner| inner.parent == parent) {
                    self.abandon(format!("run {} no longer waits on it at {}", parent.run, parent.phase));
                }
            }
        }
    }

    pub fn finish(self) -> (Vec<Event>, Vec<Effect>) {
        (self.events, self.run.take_effects())
    }

    fn emit(&mut self, phase: impl Into<Option<PhaseId>>, fact: Fact) {
        let phase = phase.into();
        self.run.apply_to(phase, self.world.now, &fact);
        let phase = phase.map(|id| self.run.process.plan[id].name.clone());
        self.events.push(Event { at: self.world.now, phase, fact });
    }

    fn purse(&self) -> &Purse {
        self.shared_purse.as_ref().unwrap_or(&self.run.state.purse)
    }
}
