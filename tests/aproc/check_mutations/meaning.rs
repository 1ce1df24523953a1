//! What a document decides, as a set of facts that leaves out its prose.

use std::collections::BTreeMap;
use std::ops::Range;

use agent_processes::check::{Cause, Checked};
use agent_processes::diagnostic::Span;
use agent_processes::ir::{Anchor, Document, Phase, Ref, Role, Until, When};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aspect {
    Level,
    Owner,
    Wait,
    /// The kind of an `after:`.
    Entry,
    Item,
    Handoff,
    Deviation,
    Limit,
    Time,
}

impl Aspect {
    /// Whether a doubt about it must stop a run, and not only be reported.
    pub fn is_vital(self) -> bool {
        matches!(self, Self::Level | Self::Owner | Self::Wait)
    }
}

pub type Fact = (Aspect, String);

/// Each fact, and the text that states it.
#[derive(Default)]
pub struct Meaning(pub BTreeMap<Fact, Range<usize>>);

impl Meaning {
    pub fn of(checked: &Checked<'_>) -> Self {
        let mut meaning = Self::default();
        let Some((document, flow)) = checked.document() else { return meaning };
        let header = &document.header;
        meaning.owner("the process", header.owner);
        meaning.time("bounded-by", header.bounded_by.as_ref());
        for item in &header.items {
            meaning.add(Aspect::Item, format!("{} {}", item.name.raw, item.required), item.span);
        }
        document.phases.iter().chain(&document.run_scoped).for_each(|phase| meaning.phase(phase));
        let name = |phase: usize| document.phases[phase].name.raw;
        for (links, verb) in [(&flow.forward, "waits on"), (&flow.returns, "is returned to by")] {
            for link in links.iter().filter(|link| matches!(link.cause, Cause::After(_))) {
                meaning.add(Aspect::Wait, format!("{} {verb} {}", name(link.to), name(link.from)), link.span);
            }
        }
        meaning.routes(document);
        meaning
    }

    /// The facts that `other` lacks.
    pub fn beyond<'m>(&'m self, other: &Self) -> Vec<(&'m Fact, &'m Range<usize>)> {
        self.0.iter().filter(|(fact, _)| !other.0.contains_key(fact)).collect()
    }

    fn add(&mut self, aspect: Aspect, fact: String, span: Span) {
        self.0.insert((aspect, fact), span.start as usize..span.end as usize);
    }

    fn owner(&mut self, of: &str, role: Option<Role<'_>>) {
        if let Some(role @ (Role::Named(words) | Role::Starter(words))) = role {
            let starts = matches!(role, Role::Starter(_));
            self.add(Aspect::Owner, format!("{of}: {} {starts}", words.normalised()), words.span());
        }
    }

    fn time(&mut self, key: &str, when: Option<&When<'_>>) {
        let Some(when) = when else { return };
        let anchor = match &when.anchor {
            Anchor::Phase(phase) => format!("phase {}", phase.name),
            Anchor::Moment { name, fixed_in } => format!("{} {:?}", name.normalised(), fixed_in.map(|at| at.name)),
            Anchor::Fixed(fixed) => format!("{fixed:?}"),
        };
        self.add(Aspect::Time, format!("{key} {anchor} {:?}", when.offset), when.words.span());
    }

    fn phase(&mut self, phase: &Phase<'_>) {
        let name = phase.name.raw;
        let form = phase.form.as_ref().map(std::mem::discriminant);
        self.add(Aspect::Level, format!("{name} {form:?}"), phase.span);
        if let Some(level) = phase.level {
            self.add(Aspect::Level, format!("{name} {level:?}"), Span::default());
        }
        self.owner(name, phase.owner);
        if let Some(after) = &phase.after {
            self.add(Aspect::Entry, format!("{name} {:?}", after.kind), after.span);
            if after.trigger {
                self.add(Aspect::Wait, format!("{name} waits on the trigger"), after.span);
            }
            for source in after.sources.iter().filter(|source| source.optional || source.unconditional) {
                let fact = format!("{name} {} {} {}", source.phase.name, source.optional, source.unconditional);
                self.add(Aspect::Entry, fact, after.span);
            }
        }
        if let Some(from) = phase.from {
            self.add(Aspect::Time, format!("{name} from {}", from.name), from.span);
        }
        self.time(&format!("{name} by"), phase.by.as_ref());
        self.time(&format!("{name} not-before"), phase.not_before.as_ref());
        if let Some(every) = &phase.every {
            self.add(Aspect::Time, format!("{name} every {:?}", every.interval), every.words.span());
        }
        match &phase.until {
            Some(Until::Phase(end)) => self.add(Aspect::Time, format!("{name} until {}", end.name), end.span),
            Some(Until::Words(words)) => self.add(Aspect::Time, format!("{name} until words"), words.span()),
            Some(Until::RunClose) | None => {}
        }
    }

    fn routes(&mut self, document: &Document<'_>) {
        let names = |phases: &[Ref<'_>]| phases.iter().map(|phase| phase.name).collect::<Vec<_>>().join(" ");
        for handoff in &document.handoffs {
            let (from, to) = (names(&handoff.from), names(&handoff.to));
            let outside = (handoff.counterparties.len(), handoff.destinations.len());
            self.add(Aspect::Handoff, format!("{from} -> {to} {outside:?}"), handoff.span);
        }
        for deviation in &document.deviations {
            let edge = format!("{} -> {}", names(&deviation.from), deviation.to.name);
            if let Some(limit) = deviation.limit {
                self.add(Aspect::Limit, format!("{edge} {limit}"), deviation.span);
            }
            self.add(Aspect::Deviation, edge, deviation.span);
        }
    }
}
