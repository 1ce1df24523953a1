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
    found.extend(news.on_call());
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
    /// The two ends of each handoff between phases.
    handed: Set<(usize, usize)>,
    /// A handoff, and a role that it names as a destination.
    addressed: Set<(usize, Option<usize>)>,
    /// For each phase, those of these handoffs that it sends.
    letters: Vec<Vec<usize>>,
    /// The phases that a counterparty hands something to.
    told_from_outside: Set<usize>,
}

impl<'c, 'd> News<'c, 'd> {
    fn new(cast: &'c Cast<'d>, flow: &'c Flow) -> Self {
        let mut incoming = vec![Vec::new(); cast.holders.len()];
        flow.forward.iter().for_each(|&link| incoming[link.to].push(link));
        let (mut addressed, mut told_from_outside) = (Set::default(), Set::default());
        let mut letters = vec![Vec::new(); incoming.len()];
        for (index, handoff) in cast.document.handoffs.iter().enumerate() {
            let before = addressed.len();
            let readers = handoff.destinations.iter().filter_map(|&name| cast.outsider(name).view);
            addressed.extend(readers.map(|view| (index, Some(view))));
            if addressed.len() > before {
                handoff.from.iter().for_each(|from| letters[from.index].push(index));
            }
            if !handoff.counterparties.is_empty() {
                told_from_outside.extend(handoff.to.iter().map(|to| to.index));
            }
        }
        let links = flow.forward.iter().chain(&flow.returns);
        let handed =
            links.filter(|link| matches!(link.cause, Cause::Handoff(_))).map(|link| (link.from, link.to)).collect();
        Self { cast, flow, incoming, handed, addressed, letters, told_from_outside }
    }

    /// Whether the role of `to` hears at first hand what happened at `from`.
    fn tells(&self, from: usize, to: usize) -> bool {
        let holders = &self.cast.holders;
        holders[from] == holders[to]
            || self.handed.contains(&(from, to))
            || self.letters[from].iter().any(|&handoff| self.addressed.contains(&(handoff, holders[to])))
    }

    fn carries(&self, link: &Link) -> bool {
        self.tells(link.from, link.to)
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

    /// Conditional and exception phases.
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
        let answers: Vec<_> = pairs.iter().copied().zip(self.leads(|link| self.carries(link), &pairs)).collect();
        let mut found = Vec::new();
        for sources in answers.chunk_by(|(one, _), (next, _)| one.1 == next.1) {
            let phase = sources[0].0.1;
            let Some(after) = self.after(phase) else { continue };
            // Where the branch may show at any one source, nothing further down runs to pass the news on.
            let is_each = after.kind == AfterKind::Exception || lists_alternatives(after);
            if !is_each && sources.iter().any(|&(_, is_passed_on)| is_passed_on) {
                continue;
            }
            let silent: Vec<_> =
                sources.iter().map(|&((from, _), _)| from).filter(|&from| !self.tells(from, phase)).collect();
            let names = match silent[..] {
                [] => continue,
                [only] => self.name(only),
                [first, second] => format!("{} or {}", self.name(first), self.name(second)),
                [first, ref rest @ ..] => format!("{} or one of {} others", self.name(first), rest.len()),
            };
            let happens = match after.kind {
                AfterKind::Exception => format!("starts when {names} stops unfinished"),
                _ => format!("hangs on how {names} turns out"),
            };
            found.push(self.warn(phase, after.span, &happens, Some(silent[0])));
        }
        found
    }

    /// On-call phases that no deviation leads to.
    fn on_call(&self) -> Vec<Untold> {
        let mut found = Vec::new();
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

    /// A deviation that has work done again says why in its own words. One that jumps ahead, or enters a phase which
    /// might not have run, is a way in of its own.
    fn at_deviations(&self) -> Vec<Untold> {
        let deviations = self.cast.document.deviations.iter().filter(|deviation| !self.is_owners(deviation.to.index));
        let (sources, edges): (Vec<&Ref<'_>>, Vec<_>) = deviations
            .flat_map(|deviation| deviation.from.iter().map(|from| (from, (from.index, deviation.to.index))))
            .filter(|&(_, (from, to))| !self.tells(from, to))
            .unzip();
        let reversed: Vec<_> = edges.iter().map(|&(from, to)| (to, from)).collect();
        let (is_forward, is_backward) = (self.leads(|_| true, &edges), self.leads(|_| true, &reversed));
        let is_way_in =
            |&at: &usize| !is_backward[at] && (is_forward[at] || self.after(edges[at].1).is_some_and(After::is_branch));
        let warn = |at: usize| {
            let (from, to) = edges[at];
            self.warn(
                to,
                sources[at].span,
                &format!("can be entered by a deviation from {}", self.name(from)),
                Some(from),
            )
        };
        (0..edges.len()).filter(is_way_in).map(warn).collect()
    }
}

/// `a or b, when …`, as against `a + b, when …`.
fn lists_alternatives(after: &After<'_>) -> bool {
    let last = after.sources.iter().map(|source| source.phase.span.start).max();
    last.is_some_and(|last| after.words.before(last).words().any(|word| word.says("or")))
}
