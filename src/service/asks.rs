//! One ask, with all that its person may open in order to decide.

use std::sync::Arc;
use std::time::Duration;

use super::{Caller, Error, Service};
use crate::engine::{Along, Process, Run};
use crate::event::{AskId, Event, Fact, Piece, RunId};
use crate::plan::{Name, PhaseId};
use crate::record::pieces_in;
use crate::runner::{self, AskRef, Desk, Waiting};
use crate::store::{Sight, Store};

pub struct AskView {
    pub run: RunId,
    /// The outermost run around it, or itself.
    pub root: RunId,
    pub process: Arc<Process>,
    pub sight: Sight,
    /// The event that asked it.
    pub asked: Event,
    pub is_open: bool,
    /// `None` once it has been answered or withdrawn, or has moved out of the caller's sight.
    pub waiting: Option<Waiting>,
    pub is_mine: bool,
    /// While it is open: the run's start, and what happened at its phase and before it.
    pub upstream: Vec<Event>,
}

/// An ask about the whole run has every phase before it.
fn upstream(run: &Run, events: Vec<Event>, ask: AskId) -> Vec<Event> {
    let phases = run.phase_asking(ask).map(|id: PhaseId| (id, run.process.reach(&[id], Along::Needs)));
    let is_before = |name: &Name| {
        let found = run.process.find(name);
        phases.as_ref().is_none_or(|(own, before)| found.is_some_and(|id| id == *own || before.contains(&id)))
    };
    let bears_on_it = |Event { phase, fact, .. }: &Event| match fact {
        Fact::Started(_) | Fact::Joined { handed: true, .. } => true,
        Fact::Deviated(deviation) => is_before(&deviation.to),
        Fact::Refused { .. } | Fact::Discarded { .. } => false,
        _ => phase.as_ref().is_some_and(is_before),
    };
    events.into_iter().filter(bears_on_it).collect()
}

impl Caller {
    pub(super) fn is_asked(&self, store: &Store, AskRef { run, number }: AskRef) -> bool {
        let asks = run.and_then(|run| store.asks(run).ok()).unwrap_or_default();
        asks.iter().any(|open| open.ask == number && *open.person == **self.name())
    }

    /// The pieces that come with the caller's open asks, and those that they attached themselves.
    pub(super) fn pieces_shown(&self, desk: &mut Desk, id: RunId) -> Result<Vec<Piece>, runner::Error> {
        let audit = desk.audit(id)?;
        let Some(run) = &audit.run else { return Ok(Vec::new()) };
        let own = audit.events.iter().filter_map(|event| super::outline::event(event.clone(), self.name()));
        let (mut pieces, mut events) = (Vec::new(), own.collect::<Vec<_>>());
        for open in desk.store().asks(id)?.iter().filter(|open| *open.person == **self.name()) {
            let materials = run.phase_asking(open.ask).into_iter().flat_map(|phase| run.materials(phase));
            pieces.extend(materials.flat_map(|material| material.pieces).cloned());
            events.extend(upstream(run, audit.events.clone(), open.ask));
        }
        pieces.extend(events.iter().flat_map(|event| pieces_in(&serde_json::to_vec(event).unwrap_or_default())));
        Ok(pieces)
    }
}

impl Service {
    /// Someone who sees only part of a run sees no ask in it but their own.
    pub async fn ask(&self, caller: &Caller, ask: AskRef) -> Result<AskView, Error> {
        let unknown = move || Error::NotFound(format!("there is no ask {ask} that is yours to see"));
        let run = ask.run.ok_or_else(unknown)?;
        let sight = self.sight(caller, run).map_err(|_| unknown())?;
        let waits = self.status(caller, run, Duration::ZERO).await?.waiting;
        let (waiting, reader) = (waits.into_iter().find(|waiting| waiting.ask == Some(ask)), caller.clone());
        let view = self.read(move |desk| {
            let audit = desk.audit(run)?;
            let people = audit.events.iter().filter_map(|event| match &event.fact {
                Fact::Asked(asked) if asked.ask == ask.number => Some(&asked.on),
                Fact::AskMoved { ask: moved, on } if *moved == ask.number => Some(on),
                _ => None,
            });
            let was_theirs = people.map(|on| on.names.contains(reader.name())).reduce(|one, other| one || other);
            let (Some(asking), true) = (audit.run, was_theirs.is_some_and(|theirs| theirs || sight == Sight::Whole))
            else {
                return Ok(None);
            };
            let is_open = asking.phase_asking(ask.number).is_some()
                || asking.state.ask.as_ref().is_some_and(|open| open.ask.ask == ask.number);
            let waiting = waiting.filter(|_| is_open);
            let asks_it = |event: &&Event| matches!(&event.fact, Fact::Asked(asked) if asked.ask == ask.number);
            let Some(asked) = audit.events.iter().find(asks_it).cloned() else { return Ok(None) };
            Ok(Some(AskView {
                run,
                root: asking.state.start.inner.as_ref().map_or(run, |inner| inner.root),
                sight,
                asked,
                is_open,
                is_mine: reader.require_mover().is_ok() && reader.is_asked(desk.store(), ask),
                upstream: if waiting.is_some() { upstream(&asking, audit.events, ask.number) } else { Vec::new() },
                waiting,
                process: asking.process,
            }))
        });
        view.await?.ok_or_else(unknown)
    }
}
