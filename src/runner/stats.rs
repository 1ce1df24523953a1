//! Figures over many runs, read from their records.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Desk, Error};
use crate::event::{Direction, RunId};
use crate::plan::Name;
use crate::record::History;
use crate::store::{Filter, Listed, Standing};

#[derive(Debug, Default, Serialize)]
pub struct ProcessStats {
    pub process: String,
    pub runs: u32,
    pub open: u32,
    pub completed: u32,
    pub goal_reached: u32,
    pub abandoned: u32,
    pub refused: u32,
    /// From start to close, over the runs that completed.
    pub mean_seconds: Option<f64>,
    pub send_backs: u32,
    pub missed_bounds: u32,
    /// For each phase, how often its `by:` was missed.
    pub missed_deadlines: BTreeMap<Name, u32>,
    pub phases: Vec<HolderStats>,
    pub deviations: Vec<EdgeStats>,
}

/// The time that one holder had one phase, over the turns that have ended.
#[derive(Debug, Default, Serialize)]
pub struct HolderStats {
    pub phase: Name,
    pub holder: Name,
    pub turns: u32,
    pub total_seconds: f64,
    pub longest_seconds: f64,
}

#[derive(Debug, Serialize)]
pub struct EdgeStats {
    pub edge: String,
    pub direction: Direction,
    pub taken: u32,
}

#[derive(Default)]
struct Tally {
    stats: ProcessStats,
    seconds: f64,
    phases: BTreeMap<(Name, Name), HolderStats>,
    edges: BTreeMap<String, EdgeStats>,
}

impl Desk {
    /// Figures for each process, or for those runs that `wanted` picks by id and process.
    pub fn stats(&mut self, wanted: impl Fn(RunId, &str) -> bool) -> Result<Vec<ProcessStats>, Error> {
        let mut tallies: BTreeMap<String, Tally> = BTreeMap::new();
        for Listed { id, process, started, standing, .. } in
            self.store.runs(&Filter { most: u32::MAX, ..Filter::default() })?
        {
            if wanted(id, &process) {
                let audit = self.audit(id)?;
                let seconds = audit.events.last().map_or(0.0, |last| last.at.duration_since(started).as_secs_f64());
                tallies.entry(process).or_default().add(standing, seconds, audit.history());
            }
        }
        Ok(tallies.into_iter().map(|(process, tally)| tally.finish(process)).collect())
    }
}

impl Tally {
    fn add(&mut self, standing: Standing, seconds: f64, history: History) {
        let stats = &mut self.stats;
        stats.runs += 1;
        stats.goal_reached += u32::from(standing == Standing::Reached);
        match standing {
            Standing::Queued | Standing::Working | Standing::Waiting => stats.open += 1,
            Standing::Reached | Standing::Completed => {
                (stats.completed, self.seconds) = (stats.completed + 1, self.seconds + seconds)
            }
            Standing::Abandoned => stats.abandoned += 1,
            Standing::Refused => stats.refused += 1,
        }
        stats.send_backs += history.redone;
        for stint in history.stints {
            let Some(seconds) = stint.duration().map(|time| time.as_secs_f64()) else { continue };
            let fresh =
                HolderStats { phase: stint.phase.clone(), holder: stint.holder.clone(), ..HolderStats::default() };
            let held = self.phases.entry((stint.phase, stint.holder)).or_insert(fresh);
            (held.turns, held.total_seconds) = (held.turns + 1, held.total_seconds + seconds);
            held.longest_seconds = held.longest_seconds.max(seconds);
        }
        for deviation in history.deviations {
            stats.send_backs += u32::from(deviation.direction == Direction::Backward);
            let edge = format!("{} -> {}", deviation.from.join(" + "), deviation.to);
            self.edges
                .entry(edge.clone())
                .or_insert(EdgeStats { edge, direction: deviation.direction, taken: 0 })
                .taken += 1;
        }
        for (phase, _) in history.missed {
            *phase.map_or(&mut stats.missed_bounds, |phase| stats.missed_deadlines.entry(phase).or_default()) += 1;
        }
    }

    fn finish(self, process: String) -> ProcessStats {
        let mean_seconds = (self.stats.completed > 0).then(|| self.seconds / f64::from(self.stats.completed));
        let (phases, deviations) = (self.phases.into_values().collect(), self.edges.into_values().collect());
        ProcessStats { process, mean_seconds, phases, deviations, ..self.stats }
    }
}
