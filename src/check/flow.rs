//! What each phase waits for, which edges lead back, and whether anything waits for itself.

use super::graph::{self, Arc};
use crate::diagnostic::{Diagnostic, Findings, Rule, Span};
use crate::ir::{AfterKind, Anchor, Document, Ref};
use crate::syntax::{MAX_BYTES, Text};

/// The most pairs of a sender and a receiver in one document's handoffs.
const MAX_HANDOFF_PAIRS: usize = 1_000_000;
/// A longer cycle is shown by its two ends.
const SHOWN_STEPS: usize = 8;

/// The links between a document's phases. Phases are indices into [`Document::phases`].
#[derive(Debug, Default)]
pub struct Flow {
    /// Each holds `to` back until `from` has settled.
    pub forward: Vec<Link>,
    /// In each, `from` comes after `to`.
    pub returns: Vec<Link>,
}

#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub from: usize,
    pub to: usize,
    pub cause: Cause,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// By its index among the handoffs.
    Handoff(usize),
    /// By its index among the sources of `to`.
    After(usize),
    NotBefore,
    /// `not-before:` names a moment that `from` fixes.
    Moment,
}

impl Link {
    /// The key and the words of the line that makes this link.
    pub fn label<'s>(&self, document: &Document<'s>) -> (Option<Text<'s>>, Text<'s>) {
        match self.cause {
            Cause::Handoff(index) => (document.handoffs[index].key, document.handoffs[index].words),
            _ => (None, document.phases[self.to].after.as_ref().map(|after| after.words).unwrap_or_default()),
        }
    }
}

impl Flow {
    /// For each phase, those in its `after:` that are waits and not return paths, in document order.
    pub fn waits(&self, phases: usize) -> Vec<Vec<usize>> {
        let mut waits = vec![Vec::new(); phases];
        for link in self.forward.iter().filter(|link| matches!(link.cause, Cause::After(_))) {
            waits[link.to].push(link.from);
        }
        for phases in &mut waits {
            phases.sort_unstable();
            phases.dedup();
        }
        waits
    }

    /// Each return path as its source and its target, sorted.
    pub fn return_paths(&self) -> Vec<(usize, usize)> {
        let mut paths = arcs(&self.returns);
        paths.sort_unstable();
        paths.dedup();
        paths
    }

    /// Adds each of `links` as a return path if its source comes after its target, and otherwise as
    /// a forward link. `false` when the links so far hold a cycle, which is then reported.
    fn add(&mut self, links: Vec<Link>, document: &Document<'_>, findings: &mut Findings) -> bool {
        let so_far = arcs(&self.forward);
        match graph::order(document.phases.len(), &so_far) {
            Ok(order) => {
                let leads_back = order.leads(&links.iter().map(|link| (link.to, link.from)).collect::<Vec<_>>());
                for (link, leads_back) in links.into_iter().zip(leads_back) {
                    let may_return = matches!(link.cause, Cause::After(_) | Cause::Handoff(_));
                    if leads_back && may_return { self.returns.push(link) } else { self.forward.push(link) }
                }
                true
            }
            Err(cycles) => {
                for cycle in cycles {
                    report(&cycle.iter().map(|&link| self.forward[link]).collect::<Vec<_>>(), document, findings);
                }
                false
            }
        }
    }
}

fn arcs(links: &[Link]) -> Vec<Arc> {
    links.iter().map(|link| (link.from, link.to)).collect()
}

pub(super) fn check(document: &Document<'_>, findings: &mut Findings) -> Flow {
    let mut flow = Flow::default();
    let mut later_names = Vec::new();
    for (to, phase) in document.phases.iter().enumerate() {
        for (index, source) in phase.after.iter().flat_map(|after| &after.sources).enumerate() {
            let links = if source.firm { &mut flow.forward } else { &mut later_names };
            links.push(link(source.phase, to, Cause::After(index)));
        }
    }
    // With a wait lost to an error, a return path can look like a wait, and so close a ring that is not there.
    let lacks_wait = findings.0.iter().any(Diagnostic::blocks_run)
        && document
            .phases
            .iter()
            .any(|phase| phase.after.as_ref().is_none_or(|after| after.kind == AfterKind::Unknown));
    // "Comes after" follows waits alone, so those are settled before any handoff is placed.
    let is_sound = (later_names.is_empty() && !lacks_wait || flow.add(later_names, document, findings)) && {
        let others = other_links(document, findings);
        let findings = if lacks_wait { &mut Findings::default() } else { &mut *findings };
        flow.add(others, document, findings) && flow.add(Vec::new(), document, findings)
    };

    check_size(&flow, document, findings);

    let may_start = document
        .phases
        .iter()
        .any(|phase| phase.after.as_ref().is_none_or(|after| after.trigger || after.kind == AfterKind::Unknown));
    if let Some(first) = document.phases.first().filter(|_| is_sound && !may_start && !document.partial) {
        findings
            .add(Rule::NoStart, first.span, "no phase comes after the trigger, so a run would never begin")
            .help("give the first phase `after: trigger`");
    }
    flow
}

/// The plan repeats a line's words on each edge that the line makes.
fn check_size(flow: &Flow, document: &Document<'_>, findings: &mut Findings) {
    let returns = flow.returns.iter().map(|link| (link.span, link.label(document)));
    let deviations =
        document.deviations.iter().flat_map(|line| line.from.iter().map(|from| (from.span, (line.key, line.words))));
    let mut total = 0;
    let excess = returns.chain(deviations).find(|(_, (key, words))| {
        total += words.raw.len() + key.map_or(0, |key| key.raw.len());
        total > MAX_BYTES
    });
    if let Some((span, _)) = excess {
        let message =
            format!("counted once for each edge, the words on the ways back come to more than {} MiB", MAX_BYTES >> 20);
        findings.add(Rule::OverLimit, span, message).help("use `any` as the source of a deviation");
    }
}

fn link(from: Ref<'_>, to: usize, cause: Cause) -> Link {
    Link { from: from.index, to, cause, span: from.span }
}

fn other_links(document: &Document<'_>, findings: &mut Findings) -> Vec<Link> {
    let mut links = Vec::with_capacity(document.handoffs.len());
    for (index, handoff) in document.handoffs.iter().enumerate() {
        if links.len() + handoff.from.len().saturating_mul(handoff.to.len()) > MAX_HANDOFF_PAIRS {
            let message = format!("the handoffs join more than {MAX_HANDOFF_PAIRS} pairs of phases");
            findings
                .add(Rule::OverLimit, handoff.from[0].span, message)
                .help("gather the work in one phase, and hand it on from there");
            break;
        }
        for &from in &handoff.from {
            links.extend(handoff.to.iter().map(|to| link(from, to.index, Cause::Handoff(index))));
        }
    }
    for (to, embargo) in
        document.phases.iter().enumerate().filter_map(|(to, phase)| Some((to, phase.not_before.as_ref()?)))
    {
        match embargo.anchor {
            Anchor::Phase(from) if embargo.offset.is_none_or(|offset| offset.count >= 0) => {
                links.push(link(from, to, Cause::NotBefore))
            }
            Anchor::Moment { fixed_in: Some(from), .. } => links.push(link(from, to, Cause::Moment)),
            _ => {}
        }
    }
    links
}

/// Each link of `cycle` is waited for by the one before it.
fn report(cycle: &[Link], document: &Document<'_>, findings: &mut Findings) {
    let name = |phase: usize| document.phases[phase].name.raw;
    let mut path: Vec<_> = [cycle[0].to].into_iter().chain(cycle.iter().map(|link| link.from)).map(name).collect();
    let skipped = format!("({} more)", path.len().saturating_sub(SHOWN_STEPS));
    if path.len() > SHOWN_STEPS + 1 {
        path.splice(SHOWN_STEPS - 2..path.len() - 2, [skipped.as_str()]);
    }
    let is_after = |link: &Link| matches!(link.cause, Cause::After(_));
    let (rule, help) = if cycle.iter().all(is_after) {
        (Rule::Cycle, "to send work back, take the later phase out of `after:` and add a line under `deviations:`")
    } else {
        (
            Rule::Deadlock,
            "a phase waits for its handoffs and its `not-before:` as well as its `after:`; remove one of these",
        )
    };
    let message = match cycle {
        [only] => format!("`{}` waits for itself, so it can never start", name(only.to)),
        _ => format!(
            "these phases wait for each other, so none can start: {} waits for {}",
            path[0],
            path[1..].join(", which waits for ")
        ),
    };
    let first = cycle.iter().position(|link| !is_after(link)).unwrap_or(0);
    let diagnostic = findings.add(rule, cycle[first].span, message).help(help);
    for (_, link) in cycle.iter().enumerate().filter(|&(at, _)| at != first).take(SHOWN_STEPS) {
        diagnostic.related(link.span, format!("`{}` waits for `{}`", name(link.to), name(link.from)));
    }
}
