//! Ways of playing that try to reach what `aproc flow` says can be reached.

use agent_processes::engine::Reply;
use agent_processes::event::{AskKind, Content};
use agent_processes::runner::WaitingFor;

use super::{MOST_HELPFUL_STEPS, Player, Verdict};
use crate::running::bench::refusal;
use crate::running::random::sketch::{Kind, Phase, pick};

impl Player<'_> {
    /// Takes what edges it can while any are left, and answers each ask as it invites.
    pub fn use_up_edges(&mut self) -> Verdict {
        self.judge()?;
        for _ in 0..MOST_HELPFUL_STEPS {
            // An edge repeats the most when it is taken as late as it can be.
            let status = self.bench.status();
            let delivered = |phase: &&Phase| self.latest_of(&phase.name, &["closed", "reopened", "called"]) == "closed";
            let is_last = self.sketch.phases.iter().filter(delivered).count() + 1 == self.sketch.phases.len();
            if status.outcome.is_some() {
                return Ok(());
            }
            let before = self.events.iter().filter(|event| event["event"] == "deviated").count();
            let is_sent = !status.working.is_empty()
                || status.waiting.iter().any(|waiting| {
                    waiting.what == WaitingFor::Ask(AskKind::Approval) || waiting.what == WaitingFor::Ask(AskKind::Work)
                });
            for line in self.sketch.deviations.iter().filter(|_| is_last && is_sent) {
                if self.events.iter().filter(|event| event["event"] == "deviated").count() == before {
                    self.take(line, "")?;
                }
            }
            self.help()?;
        }
        Err("the edges never ran out".into())
    }

    /// Tries every deviation before each helpful step.
    pub fn insist(&mut self) -> Verdict {
        self.judge()?;
        for _ in 0..MOST_HELPFUL_STEPS {
            if self.bench.status().outcome.is_some() {
                return Ok(());
            }
            self.sketch.deviations.iter().try_for_each(|line| self.take(line, ""))?;
            if self.bench.status().outcome.is_none() {
                self.help()?;
            }
        }
        Err("the run never ended".into())
    }

    fn latest_of(&self, phase: &str, kinds: &[&str]) -> &str {
        let of_phase = self.events.iter().rev().filter(|event| event["phase"] == phase);
        of_phase.filter_map(|event| event["event"].as_str()).find(|kind| kinds.contains(kind)).unwrap_or_default()
    }

    /// Gets as far as it can without a yes at `gate`. It never deviates or has a gate skipped, unless it `may`.
    pub fn evade(&mut self, gate: &str, may_deviate: bool, may_waive: bool) -> Verdict {
        self.judge()?;
        let (sketch, odds) = (self.sketch, pick(&mut self.rng, &[2, 4, 1000]));
        let shunned: Vec<_> = sketch
            .phases
            .iter()
            .filter(|phase| self.rng.u32(..if phase.name == gate { 2 } else { 4 }) == 0)
            .map(|phase| &*phase.name)
            .collect();
        let mut idle = 0;
        for _ in 0..60 {
            let status = self.bench.status();
            if status.outcome.is_some() || idle > 8 {
                break;
            }
            let anywhere = &sketch.phases[self.rng.usize(..sketch.phases.len())];
            if may_deviate && !sketch.deviations.is_empty() && self.rng.u32(..5) == 0 {
                let line = &sketch.deviations[self.rng.usize(..sketch.deviations.len())];
                self.take(line, &anywhere.name)?;
                continue;
            }
            let on_call = sketch.phases.iter().filter(|phase| phase.kind == Kind::OnCall);
            let uncalled: Vec<_> =
                on_call.filter(|phase| self.latest_of(&phase.name, &["called"]).is_empty()).collect();
            if !uncalled.is_empty() && self.rng.bool() {
                let phase = &pick(&mut self.rng, &uncalled).name;
                self.owners().iter().try_for_each(|owner| self.say(owner, phase, "enter"))?;
                continue;
            }
            let asks: Vec<_> =
                status.waiting.iter().filter(|waiting| waiting.ask.is_some() && waiting.phase.is_some()).collect();
            if asks.len() + status.working.len() == 0
                || status.wake.is_some() && status.working.is_empty() && idle % 3 == 2
            {
                idle += 1;
                self.wait("6h")?;
                continue;
            }
            let turn = self.rng.usize(..asks.len() + status.working.len());
            let phase = asks
                .get(turn)
                .map_or_else(|| &*status.working[turn - asks.len()].phase, |ask| ask.phase.as_deref().unwrap());
            let level = sketch.phases.iter().find(|known| known.name == phase).unwrap().level;
            let (is_shunned, fails) = (shunned.contains(&phase), self.rng.u32(..odds) == 0);
            let asks_for = |kind| asks.get(turn).is_some_and(|ask| ask.what == WaitingFor::Ask(kind));
            if is_shunned && !matches!(level, "never" | "supervised") && !asks_for(AskKind::Failure) {
                let before = self.latest_of(phase, &["not-entered", "entered"]).to_owned();
                self.owners().iter().try_for_each(|owner| self.say(owner, phase, "skip"))?;
                if self.latest_of(phase, &["not-entered", "entered"]) != before || asks_for(AskKind::Condition) {
                    continue;
                }
            }
            let Some(ask) = asks.get(turn) else {
                self.reply(phase, if fails { refusal(None) } else { Reply::Delivered(Content::words("the work")) })?;
                continue;
            };
            let offered = |start: &str| ask.choices.iter().find(|choice| choice.say.starts_with(start));
            let choice = match () {
                () if is_shunned && asks_for(AskKind::Condition) => offered("skip"),
                () if is_shunned && may_waive && offered("skip:").is_some() => offered("skip:"),
                () if fails && offered("reject").is_some_and(|choice| !choice.effect.contains("abandoned")) => {
                    offered("reject")
                }
                () if asks_for(AskKind::Failure) => {
                    offered("enter:").filter(|_| self.rng.bool()).or(offered("send again"))
                }
                () if phase == gate && asks_for(AskKind::Approval) => None,
                () => ask.choices.first(),
            };
            idle = if choice.is_some() { 0 } else { idle + 1 };
            choice.into_iter().try_for_each(|choice| self.choose(ask, &choice.say))?;
        }
        Ok(())
    }
}
