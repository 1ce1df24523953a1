//! Deals each line of a document out to the roles that it concerns.

use std::rc::Rc;

use super::{Approval, Choice, Decision, Detour, Exchange, Party, View, Work};
use crate::author::phrases::{form, timing};
use crate::check::{Cause, Flow};
use crate::ir::{After, AfterKind, Document, Form, Handoff, Map, Phase, Ref, Role, Set};
use crate::plan::{Level, role_key};
use crate::syntax::Text;

const STARTER: &str = "whoever starts the run";

/// The views under way, and whose each phase is.
pub(super) struct Cast<'d> {
    pub document: &'d Document<'d>,
    pub views: Vec<View<'d>>,
    by_key: Map<String, usize>,
    pub owner: Option<usize>,
    /// For each phase.
    pub holders: Vec<Option<usize>>,
}

impl<'d> Cast<'d> {
    pub fn new(document: &'d Document<'d>, flow: &Flow) -> Self {
        let mut cast = Self { document, views: Vec::new(), by_key: Map::default(), owner: None, holders: Vec::new() };
        cast.owner = document.header.owner.map(|owner| cast.of_role(owner));
        cast.views.iter_mut().for_each(|view| view.is_owner = true);
        cast.holders = document.phases.iter().map(|phase| phase.owner.map(|owner| cast.of_role(owner))).collect();
        document.run_scoped.iter().filter_map(|line| line.owner).for_each(|owner| _ = cast.of_role(owner));
        for &counterparty in document.handoffs.iter().flat_map(|handoff| &handoff.counterparties) {
            let view = cast.of_role(Role::Named(counterparty));
            cast.views[view].is_counterparty = true;
        }
        for &(role, holder) in &document.bindings.pairs {
            if let Some(&view) = cast.by_key.get(&role_key(role.raw)) {
                cast.views[view].held_by.get_or_insert(holder);
            }
        }
        // Words that bind only a return path are never put to the owner as a condition.
        let mut is_asked: Vec<_> =
            document.phases.iter().map(|phase| phase.after.as_ref().is_some_and(After::is_branch)).collect();
        for link in &flow.forward {
            if let (Cause::After(source), Some(after)) = (link.cause, &document.phases[link.to].after) {
                is_asked[link.to] |= !after.sources[source].unconditional;
            }
        }
        document.phases.iter().zip(is_asked).for_each(|(phase, is_asked)| cast.work(phase, is_asked));
        document.run_scoped.iter().for_each(|line| cast.work(line, false));
        document.handoffs.iter().for_each(|handoff| cast.handoff(handoff));
        cast.detours(flow);
        cast
    }

    fn of_role(&mut self, role: Role<'_>) -> usize {
        let name = if let Role::Named(name) = role { name } else { Text::whole(STARTER) };
        *self.by_key.entry(role_key(name.raw)).or_insert_with(|| {
            self.views.push(View { role: name.normalised(), ..View::default() });
            self.views.len() - 1
        })
    }

    fn party(&self, index: usize) -> Party<'d> {
        let phase = &self.document.phases[index];
        Party { phase: Some(phase.name.raw), role: phase.owner.map(Role::words), view: self.holders[index] }
    }

    /// A destination such as `the retail buyer` is a role too, if the document has one of that name.
    pub fn outsider(&self, name: Text<'d>) -> Party<'d> {
        let key = role_key(name.raw);
        let view = self.by_key.get(&key).or_else(|| self.by_key.get(key.strip_prefix("the ")?));
        Party { phase: None, role: Some(name), view: view.copied() }
    }

    fn decide(&mut self, about: Choice, phase: &'d str, words: Text<'d>) {
        if let Some(owner) = self.owner {
            self.views[owner].decides.push(Decision { about, phase, words });
        }
    }

    fn work(&mut self, phase: &'d Phase<'d>, is_asked: bool) {
        let (name, run_scoped) = (phase.name.raw, phase.after.is_none());
        match &phase.after {
            Some(after) if after.kind == AfterKind::Conditional && is_asked => {
                self.decide(Choice::Condition, name, after.words);
            }
            Some(after) if after.kind == AfterKind::OnCall => self.decide(Choice::OnCall, name, after.words),
            _ => {}
        }
        let Some(role) = phase.owner else { return };
        let holder = self.of_role(role);
        let view = &mut self.views[holder];
        if phase.after.as_ref().is_some_and(|after| after.trigger) {
            view.carried = &self.document.header.items;
        }
        view.does.push(Work {
            phase: name,
            run_scoped,
            form: phase.form.map(form),
            words: phase.words,
            level: phase.level,
            after: phase.after.as_ref().map(|after| after.words),
            by: phase.by.as_ref().map(|when| when.words),
            timing: timing(phase),
        });
        let Some(level) = phase.level.filter(|level| level.is_gate()) else { return };
        view.approves.push(Approval { phase: name, level, if_agent_holds: None });
        let is_person = role.words().raw.to_lowercase().ends_with("(person)")
            || matches!(role, Role::Starter(_))
            || level == Level::Never && matches!(phase.form, Some(Form::Human));
        if let Some(owner) = self.owner.filter(|&owner| owner != holder && !is_person) {
            self.views[owner].approves.push(Approval { phase: name, level, if_agent_holds: Some(role.words()) });
        }
    }

    fn handoff(&mut self, handoff: &'d Handoff<'d>) {
        let end = |phases: &[Ref<'_>], others: &[Text<'d>]| {
            let phases = phases.iter().map(|phase| self.party(phase.index));
            Rc::new(phases.chain(others.iter().map(|&name| self.outsider(name))).collect::<Vec<_>>())
        };
        let (senders, receivers) =
            (end(&handoff.from, &handoff.counterparties), end(&handoff.to, &handoff.destinations));
        for (is_sending, near, far) in [(true, &senders, &receivers), (false, &receivers, &senders)] {
            let mut near = near.to_vec();
            near.sort_by_key(|party| party.view);
            for own in near.chunk_by(|one, next| one.view == next.view) {
                // What passes between a role's own phases is its own affair.
                let Some(view) = own[0].view.filter(|&view| far.iter().any(|party| party.view != Some(view))) else {
                    continue;
                };
                let phases = own.iter().filter_map(|party| party.phase).collect();
                let exchange = Exchange { phases, with: far.clone(), key: handoff.key, words: handoff.words };
                let view = &mut self.views[view];
                if is_sending { &mut view.hands_on } else { &mut view.receives }.push(exchange);
            }
        }
    }

    fn detours(&mut self, flow: &Flow) {
        let (document, mut declared) = (self.document, Set::default());
        for deviation in &document.deviations {
            let (key, words, limit) = (deviation.key, deviation.words, deviation.limit);
            self.decide(Choice::Detour, deviation.to.name, words);
            let any = deviation.from.is_empty().then_some(None);
            for from in deviation.from.iter().map(|from| Some(from.index)).chain(any) {
                declared.insert((from, deviation.to.index));
                let (from, to) = (from.map(|from| self.party(from)), self.party(deviation.to.index));
                self.detour(Detour { from, to, key, words, limit, return_path: false });
            }
        }
        let mut returns = flow.returns.clone();
        // A handoff says more than a name in `after:`, and sorts before it.
        returns.sort_unstable_by_key(|link| (link.from, link.to, link.cause));
        returns.dedup_by_key(|link| (link.from, link.to));
        for link in returns.iter().filter(|link| !declared.contains(&(Some(link.from), link.to))) {
            let (key, words) = link.label(document);
            let (from, to) = (Some(self.party(link.from)), self.party(link.to));
            self.decide(Choice::Detour, document.phases[link.to].name.raw, words);
            self.detour(Detour { from, to, key, words, limit: None, return_path: true });
        }
    }

    fn detour(&mut self, detour: Detour<'d>) {
        if let Some(view) = detour.to.view {
            self.views[view].comes_back.push(detour);
        }
        if let Some(view) = detour.from.and_then(|from| from.view).filter(|&view| Some(view) != detour.to.view) {
            self.views[view].sends_back.push(detour);
        }
    }
}
