//! Every other part of a document, as statements that layout and order leave no trace in.

use std::collections::BTreeMap;

use super::matching::{Matching, nth};
use super::spelling::{Renamed, entry_in_words, new_name, sorted, with_new_names};
use super::{Changes, Kind};
use crate::author::phrases;
use crate::diagnostic::Span;
use crate::diagnostic::wording::quote;
use crate::ir::{Document, Map, Phase, Ref, Until};
use crate::syntax::Text;

/// For each subject, the kind of change that another value makes, and its values.
#[derive(Default)]
struct Facts(BTreeMap<String, (Option<Kind>, Vec<Value>)>);

type Value = (String, Span);

impl Facts {
    fn state(&mut self, kind: Kind, subject: impl Into<String>, value: String, span: Span) {
        let (of_subject, values) = self.0.entry(subject.into()).or_default();
        *of_subject = Some(kind);
        values.push((value, span));
    }

    fn quote<'s>(&mut self, kind: Kind, subject: &str, texts: impl IntoIterator<Item = Text<'s>>) {
        texts.into_iter().for_each(|text| self.state(kind, subject, text.normalised(), text.span()));
    }

    /// `otherwise` is the kind for a value that is added or removed.
    fn compare(mut self, mut new: Self, otherwise: Kind, changes: &mut Changes) {
        for subject in new.0.keys() {
            self.0.entry(subject.clone()).or_default();
        }
        for (subject, (kind, before)) in self.0 {
            let after = new.0.remove(&subject).unwrap_or_default().1;
            let (mut gone, mut come) = (not_in(&before, &after).into_iter(), not_in(&after, &before).into_iter());
            loop {
                match (gone.next(), come.next()) {
                    (Some((was, _)), Some((now, span))) => {
                        let (was, now) = where_they_differ(was, now);
                        changes.add(kind.unwrap_or(otherwise), *span, format!("{subject} changed from {was} to {now}"));
                    }
                    (Some((was, _)), None) => {
                        changes.add(otherwise, None, format!("{subject} was removed: {}", quote(was)))
                    }
                    (None, Some((now, span))) => {
                        changes.add(otherwise, *span, format!("{subject} was added: {}", quote(now)))
                    }
                    (None, None) => break,
                }
            }
        }
    }
}

fn not_in<'v>(values: &'v [Value], others: &[Value]) -> Vec<&'v Value> {
    let mut unmatched: Map<&str, isize> = Map::default();
    others.iter().for_each(|(value, _)| *unmatched.entry(value).or_default() += 1);
    let mut is_left = |value: &str| {
        unmatched.get_mut(value).is_none_or(|count| {
            *count -= 1;
            *count < 0
        })
    };
    values.iter().filter(|(value, _)| is_left(value)).collect()
}

/// Quotes are cut short, so a long start that the two share is left out.
fn where_they_differ(was: &str, now: &str) -> (String, String) {
    const KEPT_WORDS: usize = 6;
    let shared = was.split(' ').zip(now.split(' ')).take_while(|(one, other)| one == other).count();
    let from = |value: &str| match shared.checked_sub(KEPT_WORDS) {
        Some(dropped @ 1..) => quote(&format!("… {}", value.splitn(dropped + 1, ' ').last().unwrap_or_default())),
        _ => quote(value),
    };
    (from(was), from(now))
}

pub(super) fn compare_shape(matching: &Matching<'_, '_>, changes: &mut Changes) {
    let unchanged = Renamed::default();
    let (mut old, mut new) = (of_document(matching.old, &matching.renamed), of_document(matching.new, &unchanged));
    for (was, now) in matching.kept() {
        let (was, now) = (nth(matching.old, was), nth(matching.new, now));
        of_phase(&mut old, was, now.name.raw, &matching.renamed);
        of_phase(&mut new, now, now.name.raw, &unchanged);
    }
    old.compare(new, Kind::Changed, changes);
}

pub(super) fn compare_bindings(matching: &Matching<'_, '_>, changes: &mut Changes) {
    let [old, new] = [matching.old, matching.new].map(|document| {
        let (mut facts, bindings) = (Facts::default(), &document.bindings);
        facts.quote(Kind::Rebound, "access to a system", bindings.systems.iter().map(|grant| grant.words));
        facts.quote(Kind::Rebound, "`data:`", bindings.data);
        // The pairs are compared by role, which leaves the words around them.
        let in_pair = |word: &Text<'_>| {
            let earlier = &bindings.pairs[..bindings.pairs.partition_point(|(role, _)| role.start < word.end())];
            earlier.last().is_some_and(|(_, holder)| word.start < holder.end())
        };
        let words = bindings.roster.iter().flat_map(|roster| roster.words());
        let prose: Vec<_> = words.filter(|word| !in_pair(word) && word.raw.contains(char::is_alphanumeric)).collect();
        if let Some(first) = prose.first() {
            facts.state(
                Kind::Rebound,
                "the roster",
                Vec::from_iter(prose.iter().map(|word| word.raw)).join(" "),
                first.span(),
            );
        }
        facts
    });
    old.compare(new, Kind::Rebound, changes);
}

/// A blank in a typed slot leaves nothing else in the document to compare.
pub(super) fn compare_blanks(old: (&str, &Document<'_>), new: (&str, &Document<'_>), changes: &mut Changes) {
    let [old, new] = [old, new].map(|(text, document)| {
        let (mut facts, text) = (Facts::default(), Text::whole(text));
        facts.quote(Kind::Reworded, "a blank", document.blanks.iter().map(|span| text.between(span.start, span.end)));
        facts
    });
    old.compare(new, Kind::Changed, changes);
}

fn of_phase(facts: &mut Facts, phase: &Phase<'_>, name: &str, renamed: &Renamed<'_>) {
    let subject = |part: &str| format!("{part} of `{name}`");
    let form = phase.form.map_or("a blank".into(), phrases::form);
    facts.state(Kind::Changed, subject("the form"), form, phase.name.span());
    facts.state(Kind::Reworded, subject("the work"), phase.words.normalised(), phase.name.span());
    let entry = phase.after.as_ref().map_or(phase.name.span(), |after| after.span);
    facts.state(Kind::Changed, subject("the start"), entry_in_words(phase, renamed), entry);
    let until = match &phase.until {
        Some(Until::RunClose) => Some(("run close".into(), phase.name.span())),
        Some(Until::Phase(last)) => Some((new_name(last, renamed), last.span)),
        Some(Until::Words(words)) => Some((words.normalised(), words.span())),
        None => None,
    };
    until.into_iter().for_each(|(value, span)| facts.state(Kind::Changed, subject("`until:`"), value, span));
    let keys = [
        ("`by:`", phase.by.as_ref().map(|when| when.words)),
        ("`not-before:`", phase.not_before.as_ref().map(|when| when.words)),
        ("`every:`", phase.every.as_ref().map(|every| every.words)),
        ("`under:`", phase.under),
        ("`cap:`", phase.cap),
        ("`on:`", phase.on),
    ];
    for (key, value) in keys.into_iter().filter_map(|(key, value)| Some((key, value?))) {
        facts.state(Kind::Changed, subject(key), with_new_names(value, renamed), value.span());
    }
}

fn of_document(document: &Document<'_>, renamed: &Renamed<'_>) -> Facts {
    let (mut facts, header) = (Facts::default(), &document.header);
    let single = [
        (Kind::Reworded, "the name", header.name),
        (Kind::Changed, "the id", header.id),
        (Kind::Changed, "`from:`", header.from),
        (Kind::Reworded, "the trigger", header.trigger),
        (Kind::Changed, "`concurrency:`", header.concurrency),
        (Kind::Reworded, "the goal", header.goal),
        (Kind::Reworded, "`example:`", header.example),
        (Kind::Changed, "`bounded-by:`", header.bounded_by.as_ref().map(|when| when.words)),
        (Kind::Changed, "`confidential-under:`", header.confidential_under),
    ];
    single.into_iter().for_each(|(kind, subject, text)| facts.quote(kind, subject, text));
    let lists = [
        (Kind::Changed, "a `watch:` line", &header.watches),
        (Kind::Reworded, "a policy rule", &document.policy),
        (Kind::Changed, "a `fed by:` line", &document.fed_by),
        (Kind::Changed, "a `feeds:` line", &document.feeds),
        (Kind::Reworded, "an amendment", &document.amendments),
    ];
    lists.into_iter().for_each(|(kind, subject, texts)| facts.quote(kind, subject, texts.iter().copied()));
    if let Some(date) = header.effective {
        facts.state(Kind::Changed, "the effective date", date.to_string(), header.name.unwrap_or_default().span());
    }
    for item in &header.items {
        let need = if item.required { "required" } else { "optional" };
        facts.state(Kind::Changed, format!("the item {}", item.name.quoted()), need.into(), item.span);
        facts.state(
            Kind::Reworded,
            format!("the meaning of the item {}", item.name.quoted()),
            item.words.normalised(),
            item.span,
        );
    }
    for (what, entries) in [("measure", &document.measures), ("record", &document.records)] {
        for entry in entries {
            let subject = entry.name.map_or(format!("a {what}"), |name| format!("the {what} {}", name.quoted()));
            facts.quote(Kind::Reworded, &subject, [entry.words]);
        }
    }
    for extension in &document.extensions {
        let (name, version) =
            (extension.name.quoted(), extension.version.map_or("no version".into(), |at| format!("v{at}")));
        facts.state(Kind::Changed, format!("the extension {name}"), version, extension.name.span());
        facts.quote(Kind::Changed, &format!("a line of the extension {name}"), extension.lines.iter().copied());
    }
    of_routes(&mut facts, document, renamed);
    facts
}

fn of_routes(facts: &mut Facts, document: &Document<'_>, renamed: &Renamed<'_>) {
    let side = |phases: &[Ref<'_>], others: &[Text<'_>], joiner| {
        sorted(
            phases.iter().map(|phase| new_name(phase, renamed)).chain(others.iter().map(|other| other.normalised())),
            joiner,
        )
    };
    let route = |from: String, to: String, key: Option<Text<'_>>| {
        format!("`{from} -> {to}{}`", key.map_or(String::new(), |key| format!(" [{}]", key.normalised())))
    };
    for line in &document.handoffs {
        let route =
            route(side(&line.from, &line.counterparties, " + "), side(&line.to, &line.destinations, " / "), line.key);
        facts.state(Kind::Reworded, format!("the handoff {route}"), line.words.normalised(), line.span);
    }
    for line in &document.deviations {
        let from = if line.from.is_empty() { "any".into() } else { side(&line.from, &[], " + ") };
        let route = route(from, new_name(&line.to, renamed), line.key);
        facts.state(Kind::Reworded, format!("the deviation {route}"), line.words.normalised(), line.span);
        line.limit.iter().for_each(|limit| {
            facts.state(Kind::Changed, format!("the limit of {route}"), limit.to_string(), line.span)
        });
    }
}
