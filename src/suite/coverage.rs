//! What a suite could exercise in a document, and how much of that its passing cases do.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Report, Verdict};
use crate::event::{Answer, Fact};
use crate::plan::{PhaseId, Plan};

/// One thing that a suite should make happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aim {
    Phase(PhaseId),
    /// An index into the plan's edges.
    Edge(u32),
    Gate(PhaseId, Decision),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decision {
    Approve,
    Changes,
    Reject,
}

impl Decision {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Approve => "approve",
            Self::Changes => "changes",
            Self::Reject => "reject",
        }
    }
}

impl Aim {
    pub fn all(plan: &Plan) -> impl Iterator<Item = Self> {
        let decisions = |id| [Decision::Approve, Decision::Changes, Decision::Reject].map(|said| Self::Gate(id, said));
        let gates = plan.ids().filter(|&id| plan[id].level.is_gate()).flat_map(decisions);
        plan.ids().map(Self::Phase).chain((0..plan.edges.len() as u32).map(Self::Edge)).chain(gates)
    }

    pub(super) fn met_by(plan: &Plan, phase: Option<PhaseId>, fact: &Fact) -> Option<Self> {
        let decision = match fact {
            Fact::Entered { .. } => return phase.map(Self::Phase),
            Fact::Deviated(deviation) => return Some(Self::Edge(deviation.edge)),
            Fact::Answered { answer: Answer::Yes, .. } => Decision::Approve,
            Fact::Answered { answer: Answer::Changes, .. } | Fact::Proposed { .. } => Decision::Changes,
            Fact::Answered { answer: Answer::Reject, .. } => Decision::Reject,
            _ => return None,
        };
        phase.filter(|&id| plan[id].level.is_gate()).map(|id| Self::Gate(id, decision))
    }

    /// As the document or a case would write it.
    pub fn name(self, plan: &Plan) -> String {
        match self {
            Self::Phase(id) => plan[id].name.to_string(),
            Self::Gate(id, decision) => format!("{} = {}", plan[id].name, decision.as_str()),
            Self::Edge(index) => {
                let edge = &plan.edges[index as usize];
                let key = edge.key.as_ref().map_or(String::new(), |key| format!(" [{key}]"));
                format!("{} -> {}{key}", edge.from.map_or("any", |from| &plan[from].name), plan[edge.to].name)
            }
        }
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Coverage {
    pub document: String,
    pub id: String,
    pub phases: Tally,
    pub gate_answers: Tally,
    pub deviations: Tally,
}

#[derive(Debug, Default, Serialize)]
pub struct Tally {
    pub covered: usize,
    pub total: usize,
    pub missing: Vec<String>,
}

/// What the cases that passed made happen.
pub fn covered<'a>(reports: impl IntoIterator<Item = &'a Report>) -> BTreeSet<Aim> {
    let passed = reports.into_iter().filter(|report| report.verdict == Verdict::Passed);
    passed.flat_map(|report| &report.covered).copied().collect()
}

impl Coverage {
    /// The reports must all be of this document.
    pub fn of(document: String, plan: &Plan, reports: &[Report]) -> Self {
        let (covered, mut coverage) = (covered(reports), Self { document, id: plan.id.clone(), ..Self::default() });
        for aim in Aim::all(plan) {
            let tally = match aim {
                Aim::Phase(_) => &mut coverage.phases,
                Aim::Gate(..) => &mut coverage.gate_answers,
                Aim::Edge(_) => &mut coverage.deviations,
            };
            tally.total += 1;
            if covered.contains(&aim) {
                tally.covered += 1;
            } else {
                tally.missing.push(aim.name(plan));
            }
        }
        coverage
    }
}
