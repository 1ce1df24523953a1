//! Every place where a file declares or names something.

use crate::check::Checked;
use crate::diagnostic::Span;
use crate::ir::case::{Case, PhasePath, Spanned};
use crate::ir::{Anchor, Document, Form, Ref, Role, Set, Until, When, cited_ids};
use crate::library::answer::{Answer, Kind as Says};
use crate::library::nest::GOAL;
use crate::message::EdgeName;
use crate::plan::role_key;
use crate::syntax::tree::{TYPED_HANDOFFS, TypedLine};
use crate::syntax::{Blanks, Kind, Text, atoms, parse_typed_line};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Thing {
    Process,
    /// Or a run-scoped line.
    Phase,
    Item,
    /// Of a handoff or a deviation.
    Key,
    Role,
}

#[derive(Clone, Debug)]
pub(super) struct Mention {
    pub thing: Thing,
    pub name: String,
    pub span: Span,
    pub declares: bool,
    /// In a test case, the phases that lead to the inner process that it is in.
    pub via: Vec<String>,
}

#[derive(Default)]
struct Mentions(Vec<Mention>);

/// In the order of the file.
pub(super) fn mentions(checked: &Checked<'_>) -> Vec<Mention> {
    let mut found = Mentions::default();
    if let Some((document, _)) = checked.document() {
        found.document(document);
    } else if let Some(case) = checked.case() {
        found.case(case, Text::whole(checked.text()));
    }
    found.0.sort_by_key(|mention| mention.span.start);
    found.0.dedup_by_key(|mention| mention.span.start);
    found.0
}

impl Mentions {
    fn add(&mut self, thing: Thing, text: Text<'_>) -> &mut Mention {
        let bare = text.raw.strip_suffix("(person)").map_or(text, |role| text.slice(0..role.len()).trim());
        let name = if thing == Thing::Role { role_key(&text.normalised()) } else { text.normalised() };
        self.0.push_mut(Mention { thing, name, span: bare.span(), declares: false, via: Vec::new() })
    }

    fn each<'s>(&mut self, thing: Thing, texts: impl IntoIterator<Item = Text<'s>>, declares: bool) {
        texts.into_iter().for_each(|text| self.add(thing, text).declares = declares);
    }

    fn phases<'s>(&mut self, named: impl IntoIterator<Item = Ref<'s>>) {
        let mention = |phase: Ref<'_>| Mention {
            thing: Thing::Phase,
            name: phase.name.into(),
            span: phase.span,
            declares: false,
            via: Vec::new(),
        };
        self.0.extend(named.into_iter().map(mention));
    }

    fn document(&mut self, document: &Document<'_>) {
        let (header, lines) = (&document.header, document.work());
        let filled = |text: &Text<'_>| !document.has_blank(*text);
        let names: Set<_> = document.phases.iter().map(|phase| phase.name.raw).collect();
        self.each(Thing::Process, header.id.filter(filled), true);
        self.each(Thing::Process, cited_ids(&document.feeds).chain(cited_ids(&document.fed_by)), false);
        self.each(Thing::Process, cited_ids(header.from.as_slice()), false);
        self.each(Thing::Item, header.items.iter().map(|item| item.name), true);
        self.each(Thing::Role, document.bindings.pairs.iter().map(|(role, _)| *role).filter(filled), true);
        self.phases(header.bounded_by.as_ref().and_then(anchor));
        self.phases(document.bindings.systems.iter().flat_map(|grant| grant.bounds.iter().copied()));
        let owners = lines.clone().map(|phase| phase.owner).chain([header.owner]);
        let named = owners.filter_map(|owner| if let Some(Role::Named(role)) = owner { Some(role) } else { None });
        self.each(Thing::Role, named.filter(filled), false);

        for phase in lines {
            self.add(Thing::Phase, phase.name).declares = true;
            if let Some(Form::Process { id, .. }) = phase.form {
                self.each(Thing::Process, Some(id).filter(filled), false);
            }
            // A source that is named twice is listed once.
            let after = phase.after.iter().flat_map(|after| atoms(after.words, &Blanks::default()));
            let repeated = after.map(|word| word.text()).filter(|word| names.contains(word.raw) && filled(word));
            self.phases(phase.after.iter().flat_map(|after| &after.sources).map(|source| source.phase));
            self.each(Thing::Phase, repeated, false);
            let until = if let Some(Until::Phase(until)) = phase.until { Some(until) } else { None };
            self.phases(phase.by.iter().chain(&phase.not_before).filter_map(anchor).chain(phase.from).chain(until));
        }
        let counterparties = document.handoffs.iter().flat_map(|handoff| &handoff.counterparties);
        self.each(Thing::Role, counterparties.copied().filter(filled), false);
        let roles: Set<_> = self.0.iter().filter(|it| it.thing == Thing::Role).map(|it| it.name.clone()).collect();
        for handoff in &document.handoffs {
            for &destination in &handoff.destinations {
                let article = destination.words().next().filter(|first| first.says("the"));
                let mut readings = [destination].into_iter().chain(article.map(|the| destination.after(the.end())));
                self.each(Thing::Role, readings.find(|role| roles.contains(&role_key(role.raw))), false);
            }
            self.phases(handoff.from.iter().chain(&handoff.to).copied());
            self.each(Thing::Process, cited_ids(&handoff.destinations), false);
            self.each(Thing::Key, handoff.key, true);
        }
        for deviation in &document.deviations {
            self.phases(deviation.from.iter().copied().chain([deviation.to]));
            self.each(Thing::Key, deviation.key, true);
        }
        for extension in document.extensions.iter().filter(|extension| extension.known) {
            for &line in &extension.lines {
                if extension.name.raw == TYPED_HANDOFFS {
                    parse_typed_line(line, &Blanks::default()).into_iter().for_each(|line| self.typed(line, &names));
                } else {
                    self.each(Thing::Item, atoms(line, &Blanks::default()).first().map(|item| item.text()), false);
                }
            }
        }
    }

    fn typed(&mut self, line: TypedLine<'_>, phases: &Set<&str>) {
        let (ends, (thing, key)) = match line {
            TypedLine::Handoff { from, to, key, .. } => ([from, to].concat(), (Thing::Key, key)),
            TypedLine::Item { name, .. } => (Vec::new(), (Thing::Item, Some(name))),
            TypedLine::Convert { from, to, .. } => (vec![from, to], (Thing::Key, None)),
            TypedLine::Map(map) => (
                vec![map.from, map.to],
                (if map.from.raw == "trigger" { Thing::Item } else { Thing::Key }, Some(map.key)),
            ),
        };
        self.each(Thing::Phase, ends.into_iter().filter(|end| phases.contains(end.raw)), false);
        self.each(thing, key, false);
    }

    fn case(&mut self, case: &Case, text: Text<'_>) {
        let written = |span: Span| text.between(span.start, span.end);
        self.each(Thing::Process, case.process.as_ref().map(|id| written(id.span)), false);
        self.each(Thing::Item, case.carried.iter().map(|item| written(item.name.span)), false);
        for Spanned { value: PhasePath(path), span } in case.paths() {
            let words = atoms(written(*span), &Blanks::default()).into_iter().filter(|word| word.kind == Kind::Word);
            for (depth, word) in words.take(path.len()).enumerate().filter(|(_, word)| word.raw != GOAL) {
                self.add(Thing::Phase, word.text()).via = path[..depth].to_vec();
            }
        }
        for given in &case.answers {
            let named = match Answer::read(&given.words.value).map(|answer| answer.kind) {
                Ok(Says::Changes { key: Some(key) } | Says::Deviate(EdgeName::Key(key))) => vec![(Thing::Key, key)],
                Ok(Says::Deviate(EdgeName::Ends { from, to })) => vec![(Thing::Phase, from), (Thing::Phase, to)],
                _ => continue,
            };
            let tokens = atoms(written(given.words.span), &Blanks::default());
            // The key may itself be `changes`.
            let bracket = tokens.iter().take(3).position(|token| token.kind == Kind::OpenBracket).unwrap_or(0);
            let (mut words, path) = (tokens[bracket..].iter(), &given.name.value.0);
            for (thing, name) in named {
                let Some(word) = words.find(|word| word.is(&name)) else { break };
                self.add(thing, word.text()).via = path[..path.len().saturating_sub(1)].to_vec();
            }
        }
    }
}

fn anchor<'s>(when: &When<'s>) -> Option<Ref<'s>> {
    match when.anchor {
        Anchor::Phase(phase) => Some(phase),
        Anchor::Moment { fixed_in, .. } => fixed_in,
        Anchor::Fixed(_) => None,
    }
}
