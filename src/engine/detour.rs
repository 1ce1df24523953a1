//! A forward or sideways edge under way: what it withdraws, and what follows once its target has settled.

use std::collections::BTreeSet;

use super::route::Route;
use super::{Along, Stage, Turn};
use crate::event::{Absence, Call, CallWhen, Content, Detour, DetourEnding, Fact};
use crate::plan::PhaseId;

impl Turn<'_> {
    pub(super) fn current_stop(&self) -> Option<PhaseId> {
        self.run.process.find(self.run.state.detour.as_ref()?.stops.last()?)
    }

    /// The detour that a route begins. An edge out of a detour's own stop carries that detour further.
    pub(super) fn detour(&self, route: &Route) -> Detour {
        let target = self.name(route.target);
        let Some(mut detour) = self.run.state.detour.clone() else {
            let entered = route.sources.iter().filter(|&&id| self.run[id].pass.entered.is_some());
            let ending = match route.returns {
                true => DetourEnding::ReturnsTo(entered.map(|&id| self.name(id)).collect()),
                false => DetourEnding::LandsAt(target.clone()),
            };
            return Detour {
                from: route.sources.iter().map(|&id| self.name(id)).collect(),
                stops: vec![target],
                ending,
            };
        };
        if !route.returns {
            detour.stops.pop();
            if let (DetourEnding::LandsAt(lands), true) = (&mut detour.ending, detour.stops.is_empty()) {
                lands.clone_from(&target);
            }
        }
        detour.stops.push(target);
        detour
    }

    /// A detour lasts through a backward edge that reopens none of its ends, or only does its stop again.
    pub(super) fn detour_after_going_back(&self, target: PhaseId, again: &BTreeSet<PhaseId>) -> Option<Detour> {
        let detour = self.run.state.detour.as_ref()?;
        let mut ends = detour.from.iter().chain(&detour.stops).filter_map(|name| self.run.process.find(name));
        let is_undone = self.run[target].stage == Stage::Parked || ends.any(|id| again.contains(&id));
        (self.current_stop() == Some(target) || !is_undone).then(|| detour.clone())
    }

    pub(super) fn park_from(&mut self, route: &Route) {
        for id in self.run.process.reach(&route.sources, Along::NeededBy) {
            if id != route.target && self.can_be_withdrawn(id) {
                self.emit(id, Fact::Withdrawn { parked: true });
            }
        }
    }

    /// Once a detour's stop has settled: goes back to the stop before it, or ends the detour.
    pub(super) fn follow_detour(&mut self) {
        let Some(settled) = self.current_stop().filter(|&stop| self.run[stop].is_resolved()) else { return };
        let Some(Detour { stops, ending, .. }) = self.run.state.detour.clone() else { return };
        let process = self.run.process.clone();
        if self.run[settled].is_lost() {
            stops.iter().for_each(|_| self.emit(None, Fact::DetourLeft));
            return self.release_parked(|_| Fact::CutOff);
        }
        self.emit(None, Fact::DetourLeft);
        let why = Content::words(format!("the run is back from {}", self.name(settled)));
        let back = Fact::Called(Call { why, when: CallWhen::Again });
        match (self.current_stop(), ending) {
            (Some(earlier), _) => self.emit(earlier, back),
            (None, DetourEnding::ReturnsTo(sources)) => {
                for source in sources.iter().filter_map(|name| process.find(name)) {
                    if !self.run[source].is_open() {
                        self.emit(source, back.clone());
                    }
                }
                self.release_parked(|_| Fact::Withdrawn { parked: false });
            }
            (None, DetourEnding::LandsAt(target)) => {
                let goes_on = process.reach(process.find(&target).as_slice(), Along::WaitedOnBy);
                let gates: BTreeSet<_> = process.plan.ids().filter(|&id| self.run.is_gate(id)).collect();
                self.release_parked(|id| match goes_on.contains(&id) {
                    true => Fact::Withdrawn { parked: false },
                    false => Fact::NotEntered { why: Absence::PassedOver { gate: gates.contains(&id) } },
                });
            }
        }
    }

    pub(super) fn release_parked(&mut self, fate: impl Fn(PhaseId) -> Fact) {
        for id in self.run.process.plan.ids() {
            if self.run[id].stage == Stage::Parked {
                self.emit(id, fate(id));
            }
        }
    }
}
