//! Finds work that hangs on a branch which nothing tells its role of.
//!
//! A branch shows at some phase. News of it travels along handoffs, and from one phase of a role to the next. A role
//! that the news cannot reach has no way, from what it is handed, to tell "not in this run" from "not yet".

use super::cast::Cast;
use crate::check::{Cause, Flow, Link, graph};
use crate::diagnostic::Span;
use crate::diagnostic::wording::quote;
use crate::ir::{After, AfterKind, Ref, Set};

pub(super) struct Untold {
    pub phase: usize,
    pub span: Span,
    pub message: String,
    pub help: String,
}

/// In the order of the file.
pub(super) fn untold(cast: &Cast<'_>, flow: &Flow) -> Vec<Untold> {
    let news = News::new(cast, flow);
    let mut found = news.at_branches();
    found.extend(news.below_branches());
    found.extend(news.at_deviations());
    found.sort_by_key(|untold| untold.span.start);
    found
}

struct News<'c, 'd> {
    cast: &'c Cast<'d>,
    flow: &'c Flow,
    /// The forward links into each phase.
    incoming: Vec<Vec<Link>>,
    /// A phase, and a role that one of its handoffs names as a destination.
    addressed: Set<(usize, Option<usize>)>,
    /// The phases that a counterparty hands something to.
    told_from_outside: Set<usize>,
}

impl<'c, 'd> News<'c, 'd> {
    fn new(cast: &'c Cast<'d>, flow: &'c Flow) -> Self {
        let mut incoming = vec![Vec::new(); cast.holders.len()];
        flow.forward.iter().for_each(|&link| incoming[link.to].push(link));
        let (mut addressed, mut told_from_outside) = (Set::default(), Set::default());
        for handoff in &cast.document.handoffs {
            for view in handoff.destinations.iter().filter_map(|&name| cast.outsider(name).view) {
                addressed.extend(handoff.from.iter().map(|from| (from.index, Some(view))));
            }
            if !handoff.counterparties.is_empty() {
                told_from_outside.extend(handoff.to.iter().map(|to| to.index));
            }
        }
        Self { cast, flow, incoming, addressed, told_from_outside }
    }

    /// Whether the role of `to` knows what happened at `from` with no handoff between the two.
    fn knows(&self, from: usize, to: usize) -> bool {
        let holders = &self.cast.holders;
        holders[from] == holders[to] || self.addressed.contains(&(from, holders[to]))
    }

    fn carries(&self, link: &Link) -> bool {
        matches!(link.cause, Cause::Handoff(_)) || self.knows(link.from, link.to)
    }

    /// The process's owner judges each condition and takes each deviation.
    fn is_owners(&self, phase: usize) -> bool {
        self.cast.holders[phase] == self.cast.owner
    }

    /// For each pair, whether the links that `pass` lead from its first phase to its second.
    fn leads(&self, pass: impl Fn(&Link) -> bool, pairs: &[(usize, usize)]) -> Vec<bool> {
        let arcs: Vec<_> =
            self.flow.forward.iter().filter(|link| pass(link)).map(|link| (link.from, link.to)).collect();
        // A cycle is an error of its own, and leaves nothing sure to say here.
        graph::order(self.incoming.len(), &arcs).map_or_else(|_| vec![true; pairs.len()], |order| order.leads(pairs))
    }

    fn after(&self, phase: usize) -> Option<&After<'d>> {
        self.cast.document.phases[phase].after.as_ref()
    }

    fn name(&self, phase: usize) -> String {
        self.cast.document.phases[phase].name.quoted()
    }

    fn warn(&self, phase: usize, span: Span, happens: &str, from: Option<usize>) -> Untold {
        let role = self.cast.holders[phase].map_or(String::new(), |view| quote(&self.cast.views[view].role));
        let name = self.cast.document.phases[phase].name.raw;
        let help = match from.map(|from| self.cast.document.phases[from].name.raw) {
            Some(from) => format!("add a handoff `{from} -> {name}: …` that says what happened"),
            None => format!("name the phases that can call for it in its `after:`, and add a handoff to `{name}`"),
        };
        Untold { phase, span, message: format!("{} {happens}, and no handoff tells {role}", self.name(phase)), help }
    }

    /// Conditional, exception and on-call phases.
    fn at_branches(&self) -> Vec<Untold> {
        let mut pairs = Vec::new();
        for link in self.incoming.iter().flatten() {
            let (Cause::After(source), Some(after)) = (link.cause, self.after(link.to)) else { continue };
            let is_judged = after.kind == AfterKind::Conditional
                && !after.sources[source].unconditional
                && !self.is_owners(link.to)
                && !self.told_from_outside.contains(&link.to);
            if is_judged || after.kind == AfterKind::Exception {
                pairs.push((link.from, link.to));
            }
        }
        let answers: Vec<_> = pairs.iter().zip(self.leads(|link| self.carries(link), &pairs)).collect();
        let mut found = Vec::new();
        for sources in answers.chunk_by(|(one, _), (next, _)| one.1 == next.1) {
            let mut silent = sources.iter().filter(|&&(&(from, to), is_told)| !is_told && !self.knows(from, to));
            let count = silent.clone().count();
            let Some(&(&(from, phase), _)) = silent.next() else { continue };
            let Some(after) = self.after(phase) else { continue };
            // After a `+` the condition is judged once, so one sender is enough to carry it.
            if after.plus_join && after.kind == AfterKind::Conditional && count < sources.len() {
                continue;
            }
            let others = match (count, silent.next()) {
                (2, Some(&(&(second, _), _))) => format!(" or {}", self.name(second)),
                (1, _) => String::new(),
                _ => format!(" or one of {} others", count - 1),
            };
            let happens = match after.kind {
                AfterKind::Exception => format!("starts when {}{others} stops unfinished", self.name(from)),
                _ => format!("hangs on how {}{others} turns out", self.name(from)),
            };
            found.push(self.warn(phase, after.span, &happens, Some(from)));
        }
        let targets: Set<_> = self.cast.document.deviations.iter().map(|deviation| deviation.to.index).collect();
        for phase in 0..self.incoming.len() {
            let Some(after) = self.after(phase).filter(|after| after.kind == AfterKind::OnCall) else { continue };
            let is_told = self.is_owners(phase)
                || targets.contains(&phase)
                || self.told_from_outside.contains(&phase)
                || self.incoming[phase].iter().any(|link| self.carries(link));
            if !is_told {
                found.push(self.warn(phase, after.span, "starts only when it is called for", None));
            }
        }
        found
    }

    /// Ordinary phases that wait only on phases which may not run.
    fn below_branches(&self) -> Vec<Untold> {
        let waits = self.flow.waits(self.incoming.len());
        let mut followers = vec![Vec::new(); waits.len()];
        waits.iter().enumerate().for_each(|(to, waits)| waits.iter().for_each(|&from| followers[from].push(to)));
        let mut sure: Vec<_> = waits.iter().map(Vec::len).collect();
        let mut unsure: Vec<_> = (0..waits.len()).filter(|&at| self.after(at).is_some_and(After::is_branch)).collect();
        let mut found = Vec::new();
        while let Some(from) = unsure.pop() {
            for &phase in &followers[from] {
                sure[phase] -= 1;
                let is_below = |after: &&After<'_>| sure[phase] == 0 && !after.trigger && !after.is_branch();
                let Some(after) = self.after(phase).filter(is_below) else { continue };
                unsure.push(phase);
                let carries = |link: &Link| self.carries(link) && waits[phase].binary_search(&link.from).is_ok();
                // `at_branches` speaks for a phase that has a condition of its own.
                if after.kind != AfterKind::Conditional
                    && !self.is_owners(phase)
                    && !self.incoming[phase].iter().any(carries)
                {
                    let happens = format!("follows {}, which some runs leave out", self.name(from));
                    found.push(self.warn(phase, after.span, &happens, Some(from)));
                }
            }
        }
        found
    }

    /// A deviation that goes back repeats work, and its words say why. Any other is a way in of its own.
    fn at_deviations(&self) -> Vec<Untold> {
        let carried = self.flow.forward.iter().chain(&self.flow.returns).filter(|link| self.carries(link));
        let carried: Set<_> = carried.map(|link| (link.from, link.to)).collect();
        let deviations = self.cast.document.deviations.iter().filter(|deviation| !self.is_owners(deviation.to.index));
        let edges: Vec<_> = deviations
            .flat_map(|deviation| deviation.from.iter().map(move |from| (from, deviation.to.index)))
            .filter(|&(from, to)| !self.knows(from.index, to) && !carried.contains(&(from.index, to)))
            .collect();
        let reversed: Vec<_> = edges.iter().map(|&(from, to)| (to, from.index)).collect();
        let ways_in = edges.iter().zip(self.leads(|_| true, &reversed)).filter(|&(_, is_backward)| !is_backward);
        let warn = |(&(from, to), _): (&(&Ref<'_>, usize), bool)| {
            self.warn(to, from.span, &format!("can be entered by a deviation from `{}`", from.name), Some(from.index))
        };
        ways_in.map(warn).collect()
    }
}
