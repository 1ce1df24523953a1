//! Extensions. Only typed-handoffs changes what a run is given.

use super::form::FormReader;
use super::names::is_key;
use super::{Conversion, Extension, Handoff, Item, Lowering, Map, Mapping, opening, version_number};
use crate::diagnostic::Rule;
use crate::diagnostic::wording::{nearest, slips};
use crate::plan::{MediaType, Via, Way};
use crate::syntax::tree::{self, MapLine, TYPED_HANDOFFS, TypedLine};
use crate::syntax::{Text, parse_typed_line};

const START_FORM: &str = "agentprocesses.ai/ext/start-form";
const KNOWN: [&str; 2] = [TYPED_HANDOFFS, START_FORM];
const WAYS: [(&str, Way); 5] =
    [("value", Way::Value), ("text", Way::Text), ("page", Way::Page), ("address", Way::Address), ("file", Way::File)];

/// The most handoffs that all typed lines together may touch, counting each type apart.
const MAX_MATCHES: usize = 1_000_000;

/// What typed lines refer to.
struct Targets<'s, 'a> {
    items: &'a mut [Item<'s>],
    item_named: Map<&'s str, usize>,
    handoffs: &'a mut [Handoff<'s>],
    /// The handoffs that each party sends, and that each receives.
    sent: Map<String, Vec<usize>>,
    received: Map<String, Vec<usize>>,
    matches: usize,
}

impl<'s, 'a> Targets<'s, 'a> {
    fn new(items: &'a mut [Item<'s>], handoffs: &'a mut [Handoff<'s>]) -> Self {
        let (mut sent, mut received) = (Map::<_, Vec<_>>::default(), Map::<_, Vec<_>>::default());
        for (index, handoff) in handoffs.iter().enumerate() {
            let sides = [
                (&mut sent, &handoff.from, &handoff.counterparties),
                (&mut received, &handoff.to, &handoff.destinations),
            ];
            for (parties, phases, others) in sides {
                let names = phases
                    .iter()
                    .map(|phase| phase.name.to_owned())
                    .chain(others.iter().map(|other| other.normalised()));
                names.for_each(|name| parties.entry(name).or_default().push(index));
            }
        }
        let item_named = items.iter().enumerate().map(|(index, item)| (item.name.raw, index)).collect();
        Self { items, item_named, handoffs, sent, received, matches: 0 }
    }

    /// The handoffs from all of `from` to all of `to`, with this key if one is given.
    fn between(&mut self, from: &[Text<'s>], to: &[Text<'s>], key: Option<Text<'s>>) -> Vec<usize> {
        let senders = from.iter().map(|party| self.sent.get(&party.normalised()));
        let lists: Option<Vec<_>> =
            senders.chain(to.iter().map(|party| self.received.get(&party.normalised()))).collect();
        let lists = lists.unwrap_or_default();
        let shortest = lists.iter().min_by_key(|list| list.len()).into_iter().flat_map(|list| list.iter().copied());
        self.matches += shortest.clone().count() * lists.len();
        shortest
            .filter(|index| lists.iter().all(|list| list.binary_search(index).is_ok()))
            .filter(|&index| key.is_none_or(|key| self.handoffs[index].key.is_some_and(|own| own.raw == key.raw)))
            .collect()
    }
}

impl<'s> Lowering<'s, '_> {
    pub(super) fn extensions(&mut self, items: &mut [Item<'s>], handoffs: &mut [Handoff<'s>]) -> Vec<Extension<'s>> {
        let tree = self.tree;
        if tree.extensions.is_empty() {
            return Vec::new();
        }
        let mut targets = Targets::new(items, handoffs);
        tree.extensions.iter().map(|written| self.extension(written, &mut targets)).collect()
    }

    fn extension(&mut self, written: &tree::Extension<'s>, targets: &mut Targets<'s, '_>) -> Extension<'s> {
        let name = written.name;
        let version = written.version.and_then(|version| version_number(version.raw));
        if version.is_none() && !written.version.is_some_and(|version| self.has_blank(version)) {
            self.findings
                .add(
                    Rule::UnversionedExtension,
                    name.span(),
                    format!("{} has no version, so its lines are ignored", name.quoted()),
                )
                .help("write the version after it, such as `v1`");
        }
        if let Some(meant) = nearest(name.raw, &KNOWN, |known| known).filter(|&known| known != name.raw) {
            let message = format!("{} is not a known extension, so its lines are ignored", name.quoted());
            self.findings.add(Rule::PossibleSlip, name.span(), message).suggest(Some(meant));
        }
        let known = KNOWN.contains(&name.raw) && matches!(version, Some(1 | 2));
        let mut extension = Extension {
            name,
            version,
            known,
            lines: written.lines.clone(),
            conversions: Vec::new(),
            mappings: Vec::new(),
        };
        if let Some(version) = version.filter(|_| known && name.raw == START_FORM && !self.tree.damaged) {
            let Targets { items, item_named, .. } = targets;
            FormReader { items, item_named, version, findings: self.findings }.read(&written.lines, &self.tree.blanks);
        }
        for &line in written.lines.iter().filter(|_| known && name.raw == TYPED_HANDOFFS) {
            match parse_typed_line(line, &self.tree.blanks) {
                _ if self.has_blank(line) || self.tree.damaged => {}
                Ok(typed) => self.typed_line(typed, line, &mut extension, targets),
                Err(place) => {
                    self.findings.add(Rule::UnreadableEntry, place, "this typed-handoffs line cannot be read from here on").help(
                        "write `a -> b: media/type`, `item: media/type`, `convert a -> b: one/type to other/type by …` or `map a -> b [input]: from key`",
                    );
                }
            }
            if targets.matches > MAX_MATCHES {
                let message = format!("the typed lines match handoffs more than {MAX_MATCHES} times");
                self.findings.add(Rule::OverLimit, opening(line), message).help("type each handoff once");
                break;
            }
        }
        extension
    }

    fn typed_line(
        &mut self,
        typed: TypedLine<'s>,
        line: Text<'s>,
        extension: &mut Extension<'s>,
        targets: &mut Targets<'s, '_>,
    ) {
        match typed {
            TypedLine::Item { name, types } => match targets.item_named.get(name.raw) {
                Some(&index) => targets.items[index].types.extend(types.into_iter().map(media_type)),
                None => {
                    let message =
                        format!("the trigger carries no item called {}, so this line is ignored", name.quoted());
                    self.findings
                        .add(Rule::UnmatchedType, name.span(), message)
                        .suggest(meant_item(name, targets.items));
                }
            },
            TypedLine::Handoff { from, to, key, types } => {
                let found = self.typed_handoffs(&from, &to, key, targets);
                targets.matches += found.len() * types.len();
                if targets.matches > MAX_MATCHES {
                    return;
                }
                for index in found {
                    targets.handoffs[index].types.extend(types.iter().copied().map(media_type));
                }
            }
            TypedLine::Convert { from, to, source, target, by } => {
                if !self.typed_handoffs(&[from], &[to], None, targets).is_empty()
                    && let Some((from, to)) = self.phase(from).zip(self.phase(to))
                {
                    extension.conversions.push(Conversion {
                        from,
                        to,
                        source: media_type(source),
                        target: media_type(target),
                        by,
                    });
                }
            }
            TypedLine::Map(_) if extension.version == Some(1) => {
                self.findings
                    .add(Rule::BadMapping, opening(line), "`map` lines need version 2 of typed-handoffs")
                    .help("change `v1` to `v2`");
            }
            TypedLine::Map(map) => extension.mappings.extend(self.mapping(&map, targets)),
        }
    }

    fn typed_handoffs(
        &mut self,
        from: &[Text<'s>],
        to: &[Text<'s>],
        key: Option<Text<'s>>,
        targets: &mut Targets<'s, '_>,
    ) -> Vec<usize> {
        let found = targets.between(from, to, key);
        if let (true, Some(first), Some(last)) = (found.is_empty(), from.first(), to.last()) {
            let message =
                format!("no handoff from {} to {} matches this line, so it is ignored", first.quoted(), last.quoted());
            self.findings
                .add(Rule::UnmatchedType, first.span().to(last.span()), message)
                .help("name one that is listed under `handoffs:`");
        }
        found
    }

    fn mapping(&mut self, map: &MapLine<'s>, targets: &mut Targets<'s, '_>) -> Option<Mapping<'s>> {
        let from = if map.from.raw == "trigger" { None } else { Some(self.phase(map.from)?) };
        let to = self.phase(map.to)?;
        let key = map.key.quoted();
        let way =
            map.way.map_or(Some(Way::Value), |way| WAYS.iter().find(|(word, _)| *word == way.raw).map(|&(_, way)| way));
        let (place, message) = match (way, map.path) {
            _ if from.is_none() && !targets.item_named.contains_key(map.key.raw) => {
                (map.key, format!("the trigger carries no item called {key}"))
            }
            _ if from.is_some() && targets.between(&[map.from], &[map.to], Some(map.key)).is_empty() => {
                (map.key, format!("no handoff from {} to {} has the key {key}", map.from.quoted(), map.to.quoted()))
            }
            (None, _) => (map.way?, "`as` takes `value`, `text`, `page`, `address` or `file`".to_owned()),
            (Some(way), Some(path)) if way != Way::Value => (path, "`path` goes only with `as value`".to_owned()),
            (_, Some(path)) if path.raw.split('.').any(str::is_empty) => {
                (path, "a path has one dot between each of its steps".to_owned())
            }
            (Some(way), path) => {
                return Some(Mapping {
                    from,
                    key: map.key,
                    to,
                    input: map.input,
                    path: path.map_or(Vec::new(), |path| path.raw.split('.').collect()),
                    way,
                    title: map.title.map(|title| unquoted(title, |escaped| escaped)),
                    via: map
                        .via
                        .iter()
                        .map(|(agent, offering)| Via { agent: agent.raw.into(), offering: offering.raw.into() })
                        .collect(),
                });
            }
        };
        self.findings
            .add(Rule::BadMapping, place.span(), message)
            .help("write `map a -> b [input]: from key`, with the key of that handoff, or with `trigger` and an item");
        None
    }
}

/// The item that `name` is a slip away from. Only the first few are tried, so that many slips stay cheap.
pub(super) fn meant_item<'s>(name: Text<'_>, items: &[Item<'s>]) -> Option<&'s str> {
    const MOST_TRIED: usize = 50;
    let names = items.iter().take(MOST_TRIED).map(|item| item.name.raw);
    names.filter(|known| is_key(known)).find(|known| slips(name.raw, known, 1).is_some())
}

pub(super) fn media_type(written: Text<'_>) -> MediaType {
    MediaType(written.raw.split_whitespace().collect::<String>().to_lowercase())
}

/// `unescape` gives the meaning of the character after a backslash.
pub(super) fn unquoted(quoted: Text<'_>, unescape: fn(char) -> char) -> String {
    let line = quoted.normalised();
    let mut characters = line.chars();
    characters.next();
    characters.next_back();
    std::iter::from_fn(|| {
        characters.next().and_then(|next| if next == '\\' { characters.next().map(unescape) } else { Some(next) })
    })
    .collect()
}
