//! A phase that runs another process: what goes in, and what comes out.

use super::start::{has_role, vetted};
use super::{Process, Refusal, Reply, Run, Trigger, World};
use crate::event::{Content, Delivery, Fault, Inner, JobId, Outcome, Parent, Shelf, Start};
use crate::plan::{Item, Level, PhaseId};

impl Run {
    /// The start of the run of `inner` that a phase waits on, or why there cannot be one.
    pub fn inner_start(
        &self,
        id: PhaseId,
        job: JobId,
        inner: &Process,
        world: World<'_>,
        nonce: String,
    ) -> Result<Start, Vec<Refusal>> {
        let (plan, start) = (&self.process.plan, &self.state.start);
        let around = start.inner.as_ref();
        let chain: Vec<_> = around.iter().flat_map(|inner| &inner.chain).chain([&plan.id]).cloned().collect();
        let mut refusals = Vec::new();
        if chain.contains(&inner.plan.id) {
            refusals.push(format!(
                "{} is already in the chain of runs that leads here: {}",
                inner.plan.id,
                chain.join(" → ")
            ));
        }
        let link = Inner {
            parent: Parent { run: self.id, phase: plan[id].name.clone(), job },
            root: around.map_or(self.id, |inner| inner.root),
            payer: around.map_or(&plan.owner, |inner| &inner.payer).clone(),
            chain,
            path: around.iter().flat_map(|inner| &inner.path).chain([&plan[id].name]).cloned().collect(),
            cap: self.level(id).min(Level::Autonomous),
            roster: around.map_or(&plan.roster, |inner| &inner.roster).clone(),
        };
        let inputs = &self[id].pass.inputs;
        let mut content = if inputs.is_empty() {
            start.content.clone()
        } else {
            gathered(inputs.iter().map(|handed| &*handed.delivery))
        };
        let carried = inner
            .plan
            .items
            .iter()
            .filter_map(|item| Some((item.key.clone(), self.item_for(id, item, inner, &content)?)))
            .collect();
        let reasons =
            self[id].pass.call.iter().map(|call| &call.why).chain(self[id].pass.notes.iter().map(|note| &note.content));
        for reason in reasons {
            content = Content {
                words: format!("{}\n\n{}", content.words, reason.words).trim().into(),
                ..content.overlaid(reason)
            };
        }
        let (account, test_case, driver) = (Some(start.account.clone()), start.test_case.clone(), start.driver.clone());
        let trigger = Trigger { content, carried, account, test_case, driver, ..Trigger::new(start.by.clone()) };
        let mut inner_start = trigger.describe(inner, nonce, Some(link), &mut refusals);
        // A cast by phase names a phase of this document only.
        let names_a_role = |role: &str| {
            self.process.find(role).is_none() || inner.plan.phases.iter().any(|phase| has_role(phase, role))
        };
        inner_start.casts = start.casts.iter().filter(|cast| names_a_role(&cast.role)).cloned().collect();
        inner_start
            .not_enforced
            .extend(start.not_enforced.iter().filter(|line| line.starts_with("confidential-under:")).cloned());
        vetted(inner_start, inner, world, refusals)
    }

    /// An inner item is the handoff with its key, or the outer item with its key, or else all that was
    /// handed in if it is the only one required.
    fn item_for(&self, id: PhaseId, item: &Item, inner: &Process, handed_in: &Content) -> Option<Content> {
        let has_key = |index: u32| self.process.plan.handoffs[index as usize].key.as_ref() == Some(&item.key);
        let keyed = self[id].pass.inputs.iter().filter(|handed| handed.handoff.is_some_and(has_key));
        let by_key = Some(gathered(keyed.map(|handed| &*handed.delivery))).filter(|content| !content.is_empty());
        let outer = || self.state.start.carried.iter().find(|outer| outer.key == item.key)?.content.clone();
        let is_the_only = item.required && inner.plan.items.iter().filter(|item| item.required).count() == 1;
        by_key.or_else(outer).or_else(|| is_the_only.then(|| handed_in.clone()))
    }

    /// What a closed run says to a phase that waited on it.
    pub fn reply_to_outer(&self) -> Reply {
        let failed =
            |how: String| Reply::Failed { fault: Fault::InnerRun, cause: format!("the inner run {} {how}", self.id) };
        match self.state.close.as_deref() {
            Some(close) if close.goal_reached => {
                Reply::Delivered(gathered(self.results().filter_map(|id| self[id].result.as_deref())))
            }
            Some(close) if close.outcome == Outcome::Abandoned => failed(format!("was abandoned: {}", close.why)),
            _ => failed("closed without reaching its goal".into()),
        }
    }
}

/// Several deliveries as one.
fn gathered<'a>(deliveries: impl Iterator<Item = &'a Delivery>) -> Content {
    let (mut shelf, mut words) = (Shelf::default(), Vec::new());
    for delivery in deliveries {
        delivery.content.pieces.iter().for_each(|piece| drop(shelf.add(&delivery.from, piece)));
        words.extend(Some(delivery.substance()).filter(|words| !words.is_empty()));
    }
    Content { words: words.join("\n\n"), pieces: shelf.pieces }
}
