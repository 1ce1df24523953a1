//! What a word means, as plain text.

use super::layout::Layout;
use super::mentions::{Mention, Thing};
use super::{View, glossary};
use crate::check::{Flow, Link};
use crate::diagnostic::Span;
use crate::ir::{Document, Phase, Ref, Set};
use crate::plan::{Level, role_key};
use crate::syntax::{Key, Text};

/// A longer list ends with how many were left out.
const LISTED: usize = 12;

impl View<'_, '_> {
    pub fn hover(self, offset: u32) -> Option<(Span, String)> {
        if let Some(mention) = self.mention_at(offset) {
            let home = self.home(&mention)?.file();
            let checked = home.check();
            let (document, flow) = checked.document()?;
            return Some((mention.span, describe(&mention, document, flow, &home.name)?));
        }
        let layout = Layout::of(&self.file().check())?;
        let is_here = |text: Text<'_>| (text.start..=text.end()).contains(&offset);
        if let Some((section, heading)) = layout.headings.iter().find(|(_, heading)| is_here(*heading)) {
            return Some((heading.span(), glossary::of_section(*section).into()));
        }
        let entry = layout.entries.iter().find(|entry| is_here(entry.text))?;
        entry.fields.iter().find_map(|field| match field.key? {
            key if is_here(field.label) => Some((field.label.span(), glossary::of_key(key, entry.section).into())),
            Key::Automation if is_here(field.value) => {
                Some((field.value.span(), level(Level::named(field.value.raw)?)))
            }
            _ => None,
        })
    }
}

fn level(level: Level) -> String {
    format!("{}: {}", level.as_str(), level.meaning())
}

fn describe(mention: &Mention, document: &Document<'_>, flow: &Flow, file: &str) -> Option<String> {
    let (name, header) = (&*mention.name, &document.header);
    let lines = || document.work();
    let parts = match mention.thing {
        Thing::Phase => {
            let (index, found) = lines().enumerate().find(|(_, phase)| phase.name.raw == name)?;
            phase(index, found, document, flow)
        }
        Thing::Process => vec![
            Some(format!("{}, in {file}", header.name?.normalised())),
            header.version.map(|version| format!("Version: v{version}")),
            header.owner.map(|owner| format!("Owner: {}", owner.words().normalised())),
            header.goal.map(|goal| format!("Goal: {}", goal.normalised())),
        ],
        Thing::Item => {
            let item = header.items.iter().find(|item| item.name.raw == name)?;
            vec![Some(format!(
                "{name} ({}): {}",
                if item.required { "required" } else { "optional" },
                item.words.normalised()
            ))]
        }
        Thing::Key => {
            let handoffs = document.handoffs.iter().map(|line| (line.key, &line.from, &line.to[..], line.words));
            let deviations = document
                .deviations
                .iter()
                .map(|line| (line.key, &line.from, std::slice::from_ref(&line.to), line.words));
            let keyed = handoffs.chain(deviations).filter(|(key, ..)| key.is_some_and(|key| key.raw == name));
            let side = |names: &[Ref<'_>]| list("", names.iter().map(|it| it.name)).unwrap_or("…".into());
            keyed
                .take(LISTED)
                .map(|(_, from, to, words)| Some(format!("{} → {}: {}", side(from), side(to), words.normalised())))
                .collect()
        }
        Thing::Role => {
            let pair = document.bindings.pairs.iter().find(|(role, _)| role_key(&role.normalised()) == name);
            let held =
                lines().filter(|phase| phase.owner.is_some_and(|owner| role_key(&owner.words().normalised()) == name));
            vec![
                pair.map(|(_, holder)| format!("Held by: {}", holder.normalised())),
                list("Holds: ", held.map(|phase| phase.name.raw)),
            ]
        }
    };
    Some(parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")).filter(|text| !text.is_empty())
}

fn phase(index: usize, phase: &Phase<'_>, document: &Document<'_>, flow: &Flow) -> Vec<Option<String>> {
    let name = |phase: usize| document.phases[phase].name.raw;
    let into =
        |links: &[Link]| links.iter().filter(|link| link.to == index).map(|link| name(link.from)).collect::<Vec<_>>();
    let out =
        |links: &[Link]| links.iter().filter(|link| link.from == index).map(|link| name(link.to)).collect::<Vec<_>>();
    let trigger = phase.after.as_ref().is_some_and(|after| after.trigger).then_some("the trigger");
    let leaves =
        document.deviations.iter().filter(|line| line.from.is_empty() || line.from.iter().any(|it| it.index == index));
    let arrives = document
        .deviations
        .iter()
        .filter(|line| line.to.index == index)
        .flat_map(|line| line.from.iter().map(|from| from.name).chain(line.from.is_empty().then_some("any phase")));
    vec![
        Some(format!("{}: {}", phase.name.raw, phase.words.normalised())),
        phase.owner.map(|owner| format!("Owner: {}", owner.words().normalised())),
        phase.level.map(|it| format!("Level {}", level(it))),
        list("Waits for: ", trigger.into_iter().chain(into(&flow.forward))),
        list("Followed by: ", out(&flow.forward)),
        list("May send work to: ", leaves.map(|line| line.to.name).chain(out(&flow.returns))),
        list("May be sent work by: ", arrives.chain(into(&flow.returns))),
    ]
}

fn list<'a>(label: &str, names: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let mut seen = Set::default();
    let names: Vec<_> = names.into_iter().filter(|name| seen.insert(*name)).collect();
    let more = names.len().checked_sub(LISTED + 1).map_or(String::new(), |more| format!(" and {} more", more + 1));
    (!names.is_empty()).then(|| format!("{label}{}{more}", names[..names.len().min(LISTED)].join(", ")))
}
