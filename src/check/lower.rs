//! Builds the plan from a document that has no blocking error.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::flow::{Cause, Flow, Link};
use crate::ir::{self, AfterKind, Document, Ref, Set};
use crate::plan::{
    self, Anchor, Cadence, Conversion, Edge, Entry, Form, Handoff, Item, Level, MapSource, Mapping, MediaType, Phase,
    PhaseId, Plan, Repeat, Role, Until, Wait, When,
};
use crate::syntax::Text;

/// `None` if a part is missing, which a blocking error would have reported.
pub(super) fn plan(document: &Document<'_>, flow: &Flow) -> Option<Plan> {
    let header = &document.header;
    let mut incoming = vec![Vec::new(); document.phases.len()];
    flow.forward.iter().filter(|link| link.cause != Cause::Moment).for_each(|&link| incoming[link.to].push(link));
    let order = canonical_order(document, &incoming);
    let mut ids = Ids(vec![PhaseId(0); order.len()]);
    order.iter().zip(0..).for_each(|(&phase, id)| ids.0[phase] = PhaseId(id));

    let mut lines: Vec<_> = document.run_scoped.iter().collect();
    lines.sort_by_key(|line| line.name.raw);
    let phases = order.iter().map(|&index| ids.phase(&document.phases[index], &incoming[index]));
    let extensions = &document.extensions;
    let bindings = &document.bindings;
    Some(Plan {
        format: plan::FORMAT,
        name: header.name?.normalised(),
        id: header.id?.normalised(),
        version: header.version?,
        owner: role(header.owner?),
        effective: header.effective?,
        trigger: header.trigger?.normalised(),
        items: header.items.iter().map(item).collect(),
        concurrency: header.concurrency(),
        goal: header.goal?.normalised(),
        bounded_by: header.bounded_by.as_ref().map(|when| ids.when(when)),
        confidential_under: header.confidential_under.map(Text::normalised),
        phases: phases.chain(lines.into_iter().map(|line| ids.phase(line, &[]))).collect::<Option<_>>()?,
        handoffs: document.handoffs.iter().map(|handoff| ids.handoff(handoff)).collect(),
        edges: ids.edges(document, flow),
        roster: bindings.pairs.iter().map(|(role, holder)| (role.normalised(), holder.normalised())).collect(),
        systems: bindings.systems.iter().map(|grant| grant.words.normalised()).collect(),
        data: bindings.data.unwrap_or_default().normalised(),
        policy: document.policy.iter().map(|rule| rule.normalised()).collect(),
        conversions: extensions
            .iter()
            .flat_map(|extension| &extension.conversions)
            .map(|line| ids.conversion(line))
            .collect(),
        mappings: extensions.iter().flat_map(|extension| &extension.mappings).map(|line| ids.mapping(line)).collect(),
        ignored_extensions: extensions.iter().filter(|extension| !extension.known).map(extension_name).collect(),
    })
}

/// Each phase after all that it needs, and otherwise by name.
fn canonical_order(document: &Document<'_>, incoming: &[Vec<Link>]) -> Vec<usize> {
    let mut unmet: Vec<_> = incoming.iter().map(Vec::len).collect();
    let mut followers = vec![Vec::new(); incoming.len()];
    incoming.iter().flatten().for_each(|link| followers[link.from].push(link.to));
    let by_name = |phase: usize| Reverse((document.phases[phase].name.raw, phase));
    let mut ready: BinaryHeap<_> = (0..unmet.len()).filter(|&phase| unmet[phase] == 0).map(by_name).collect();
    let mut order = Vec::with_capacity(unmet.len());
    while let Some(Reverse((_, phase))) = ready.pop() {
        order.push(phase);
        for &follower in &followers[phase] {
            unmet[follower] -= 1;
            if unmet[follower] == 0 {
                ready.push(by_name(follower));
            }
        }
    }
    order
}

fn role(role: ir::Role<'_>) -> Role {
    match role {
        ir::Role::Starter(_) => Role::Starter,
        ir::Role::Named(name) => Role::Named(name.normalised().into()),
    }
}

fn item(item: &ir::Item<'_>) -> Item {
    Item {
        key: item.name.normalised(),
        words: item.words.normalised(),
        required: item.required,
        types: distinct(&item.types),
    }
}

fn distinct(types: &[MediaType]) -> Vec<MediaType> {
    let mut seen = Set::default();
    types.iter().filter(|media_type| seen.insert(&media_type.0)).cloned().collect()
}

fn form(form: ir::Form<'_>) -> Option<Form> {
    Some(match form {
        ir::Form::Harness { approach } => Form::Harness { approach: approach.map(Text::normalised) },
        ir::Form::Human => Form::Human,
        ir::Form::System => Form::System,
        ir::Form::Convenes { pattern } => Form::Convenes { pattern: pattern.normalised() },
        ir::Form::Process { id, version } => Form::Process { id: id.normalised(), version: version? },
    })
}

fn extension_name(extension: &ir::Extension<'_>) -> String {
    extension
        .version
        .map_or(extension.name.normalised(), |version| format!("{} v{version}", extension.name.normalised()))
}

fn joined(parties: &[Text<'_>], joiner: &str) -> Option<String> {
    (!parties.is_empty()).then(|| parties.iter().map(|party| party.normalised()).collect::<Vec<_>>().join(joiner))
}

fn sorted(ids: impl Iterator<Item = PhaseId>) -> Vec<PhaseId> {
    let mut ids: Vec<_> = ids.collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// Each phase's place in the plan, by its place in the document.
struct Ids(Vec<PhaseId>);

impl Ids {
    fn of(&self, phase: Ref<'_>) -> PhaseId {
        self.0[phase.index]
    }

    fn phase(&self, phase: &ir::Phase<'_>, incoming: &[Link]) -> Option<Phase> {
        let after = phase.after.as_ref();
        let sources = || {
            incoming
                .iter()
                .filter_map(|link| if let Cause::After(index) = link.cause { after?.sources.get(index) } else { None })
        };
        let mut waits: Vec<_> =
            sources().map(|source| Wait { phase: self.of(source.phase), optional: source.optional }).collect();
        waits.sort_unstable_by_key(|wait| (wait.phase, wait.optional));
        waits.dedup_by_key(|wait| wait.phase);
        let entry = match after.map(|after| after.kind) {
            None => Entry::Line { from: phase.from.map(|from| self.of(from)) },
            Some(AfterKind::Plain) => Entry::Plain,
            Some(AfterKind::Delayed(delay)) => Entry::Delayed(delay),
            Some(AfterKind::Exception) => Entry::Exception,
            Some(AfterKind::Conditional) => Entry::Conditional {
                unasked_after: sorted(
                    sources().filter(|source| source.unconditional).map(|source| self.of(source.phase)),
                ),
            },
            Some(AfterKind::OnCall) => Entry::OnCall,
            Some(AfterKind::Unknown) => return None,
        };
        let repeats = after.is_none() || phase.every.is_some() || phase.until.is_some();
        Some(Phase {
            name: phase.name.raw.into(),
            form: form(phase.form?)?,
            words: phase.words.normalised(),
            owner: role(phase.owner?),
            level: phase.level.or(after.is_none().then_some(Level::Autonomous))?,
            after: after.map_or(String::new(), |after| after.words.normalised()),
            entry,
            after_trigger: after.is_some_and(|after| after.trigger),
            waits,
            plus_join: after.is_some_and(|after| after.plus_join),
            needs: sorted(incoming.iter().map(|link| self.0[link.from])),
            by: phase.by.as_ref().map(|when| self.when(when)),
            not_before: phase.not_before.as_ref().map(|when| self.when(when)),
            under: phase.under.map(Text::normalised),
            cap: phase.cap.map(Text::normalised),
            repeat: repeats.then(|| self.repeat(phase)),
        })
    }

    fn repeat(&self, phase: &ir::Phase<'_>) -> Repeat {
        Repeat {
            every: phase
                .every
                .as_ref()
                .map(|every| every.interval.map_or_else(|| Cadence::Words(every.words.normalised()), Cadence::Each)),
            on: phase.on.map(Text::normalised),
            until: match phase.until {
                None | Some(ir::Until::RunClose) => Until::RunClose,
                Some(ir::Until::Phase(last)) => Until::Phase(self.of(last)),
                Some(ir::Until::Words(words)) => Until::Words(words.normalised()),
            },
        }
    }

    fn when(&self, when: &ir::When<'_>) -> When {
        let anchor = match &when.anchor {
            ir::Anchor::Fixed(anchor) => anchor.clone(),
            ir::Anchor::Phase(phase) => Anchor::Phase(self.of(*phase)),
            ir::Anchor::Moment { name, fixed_in } => Anchor::Moment {
                name: match when.only_for {
                    Some(phase) => format!("{} for {}", name.normalised().to_lowercase(), phase.raw),
                    None => name.normalised().to_lowercase(),
                },
                fixed_in: fixed_in.map(|phase| self.of(phase)),
            },
        };
        When { words: when.words.normalised(), anchor, offset: when.offset }
    }

    fn handoff(&self, handoff: &ir::Handoff<'_>) -> Handoff {
        Handoff {
            from: sorted(handoff.from.iter().map(|&phase| self.of(phase))),
            counterparty: joined(&handoff.counterparties, " + "),
            to: sorted(handoff.to.iter().map(|&phase| self.of(phase))),
            destination: joined(&handoff.destinations, " / "),
            key: handoff.key.map(Text::normalised),
            words: handoff.words.normalised(),
            types: distinct(&handoff.types),
        }
    }

    fn edges(&self, document: &Document<'_>, flow: &Flow) -> Vec<Edge> {
        let ends = |link: &Link| (Some(self.0[link.from]), self.0[link.to]);
        let mut returns = flow.returns.clone();
        // A handoff says more than a name in `after:`, and sorts before it.
        returns.sort_unstable_by_key(|link| (ends(link), link.cause));
        returns.dedup_by_key(|link| ends(link));

        let mut edges = Vec::new();
        for deviation in &document.deviations {
            let sources = sorted(deviation.from.iter().map(|&phase| self.of(phase)));
            let any = sources.is_empty().then_some(None);
            let to = self.of(deviation.to);
            edges.extend(sources.into_iter().map(Some).chain(any).map(|from| Edge {
                from,
                to,
                key: deviation.key.map(Text::normalised),
                words: deviation.words.normalised(),
                limit: deviation.limit,
                return_path: returns.binary_search_by_key(&(from, to), ends).is_ok(),
            }));
        }
        let declared: Set<_> = edges.iter().map(|edge| (edge.from, edge.to)).collect();
        edges.extend(returns.iter().filter(|link| !declared.contains(&ends(link))).map(|link| {
            let (key, words) = link.label(document);
            let (from, to) = ends(link);
            Edge { from, to, key: key.map(Text::normalised), words: words.normalised(), limit: None, return_path: true }
        }));
        edges
    }

    fn conversion(&self, line: &ir::Conversion<'_>) -> Conversion {
        let (source, target) = (line.source.clone(), line.target.clone());
        Conversion { from: self.of(line.from), to: self.of(line.to), source, target, by: line.by.normalised() }
    }

    fn mapping(&self, line: &ir::Mapping<'_>) -> Mapping {
        let key = line.key.normalised();
        Mapping {
            source: match line.from {
                Some(from) => MapSource::Handoff { from: self.of(from), key },
                None => MapSource::Item(key),
            },
            to: self.of(line.to),
            input: line.input.normalised(),
            path: line.path.iter().map(|&step| step.to_owned()).collect(),
            way: line.way,
            title: line.title.clone(),
            via: line.via.clone(),
        }
    }
}
