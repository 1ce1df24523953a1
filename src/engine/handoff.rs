//! What crosses into a phase, and what it hands on.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Handed, Run, Stage};
use crate::event::{Content, Delivery, Passage, Shelf, Signature};
use crate::plan::{Entry, Level, Name, PhaseId};

/// A gate passes on the remarks of this many gates before it. Older ones stay in the record.
const REMARKS_PASSED: usize = 20;

impl Run {
    /// What has crossed into a phase, latest sender first.
    pub(super) fn inputs(&self, id: PhaseId) -> Vec<Handed> {
        let needs = &self.process.plan[id].needs;
        let mut handed: Vec<(Option<PhaseId>, Handed)> = Vec::new();
        for (index, handoff) in self.process.inbound(id) {
            let hand = |delivery: &Arc<Delivery>| Handed { handoff: Some(index), delivery: delivery.clone() };
            for &from in &handoff.from {
                // Along a return path, the sender has been reopened by the time its delivery arrives.
                let crosses = self[from].has_delivered() || needs.binary_search(&from).is_err();
                let result = self[from].result.as_ref().filter(|_| crosses);
                let earlier = self.stand_ins_by(from).filter(|&stand_in| Some(stand_in) != result);
                handed.extend(result.into_iter().chain(earlier).map(|delivery| (Some(from), hand(delivery))));
            }
            handed.extend(self.state.arrivals.get(&index).map(|arrival| (None, hand(arrival))));
        }
        if handed.is_empty() && self.level(id) == Level::Never {
            let delivered = needs.iter().filter(|&&need| self[need].has_delivered());
            let results = delivered.filter_map(|&need| Some((need, self[need].result.clone()?)));
            handed.extend(results.map(|(need, delivery)| (Some(need), Handed { handoff: None, delivery })));
        }
        handed.sort_by_key(|(from, _)| std::cmp::Reverse(*from));
        handed.into_iter().map(|(_, handed)| handed).collect()
    }

    /// What a phase delivered for each failure that it took.
    pub(super) fn stand_ins_by(&self, taker: PhaseId) -> impl Iterator<Item = &Arc<Delivery>> {
        let phase = &self.process.plan[taker];
        let sources =
            if matches!(phase.entry, Entry::Exception | Entry::Conditional { .. }) { &phase.waits[..] } else { &[] };
        sources.iter().flat_map(|wait| self.stand_ins(wait.phase)).filter(|stand_in| stand_in.from == phase.name)
    }

    /// The deliveries that stand in for that of a phase that failed.
    pub(super) fn stand_ins(&self, failed: PhaseId) -> &[Arc<Delivery>] {
        if matches!(self[failed].stage, Stage::GivenUp { taken_by: Some(_) }) {
            &self[failed].pass.stand_ins
        } else {
            &[]
        }
    }

    /// What a phase would hand on, given its own content. A `never` gate passes on what came in.
    pub(super) fn delivery(&self, id: PhaseId, by: Name, own: Content, approvals: Vec<Signature>) -> Delivery {
        let from = self.process.plan[id].name.clone();
        if self.level(id) != Level::Never {
            return Delivery { from, by, content: own, approvals, passed: Vec::new() };
        }
        let (mut shelf, mut passed) = (Shelf::default(), Vec::new());
        for Handed { delivery, .. } in &self[id].pass.inputs {
            let sender = self.process.find(&delivery.from);
            delivery.content.pieces.iter().for_each(|piece| drop(shelf.add(&delivery.from, piece)));
            passed.extend(delivery.passed.iter().cloned());
            let remark = sender.is_some_and(|sender| self.level(sender) == Level::Never);
            let words = Some(delivery.content.words.as_str()).filter(|words| !words.is_empty());
            passed.extend(words.map(|words| Passage { from: delivery.from.clone(), words: words.into(), remark }));
        }
        // Words that reached the gate by two routes pass once.
        let mut seen = HashSet::new();
        passed.retain(|passage| seen.insert((passage.from.clone(), passage.words.clone())));
        let remarks = passed.iter().filter(|passage| passage.remark).count();
        passed.extract_if(.., |passage| passage.remark).take(remarks.saturating_sub(REMARKS_PASSED)).for_each(drop);
        let content = Content { words: String::new(), pieces: shelf.pieces }.overlaid(&own);
        Delivery { from, by, content, approvals, passed }
    }
}
