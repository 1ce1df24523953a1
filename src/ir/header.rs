//! The header, and the items that the trigger carries.

use super::fields::Fields;
use super::names::{bad_name, duplicate, is_key};
use super::{Anchor, Header, Item, Lowering, Map, Role, When, check_id, opening, version_number, watch};
use crate::diagnostic::wording::{nearest, slips};
use crate::diagnostic::{Rule, Span};
use crate::syntax::{Key, Spacing, Text, parse_item};

pub const STARTER: &str = "whoever starts the run";

impl<'s, 'a> Lowering<'s, 'a> {
    pub(super) fn header(&mut self) -> Header<'s> {
        let tree = self.tree;
        let mut fields = Fields::read(&tree.header, self.findings);
        fields.damaged |= tree.damaged;
        if let Some(key) = fields.bare_key(Key::HEADER, &tree.blanks) {
            fields.report_bare(key, self.findings);
        }
        let top = tree.header.first().map(|field| field.label).or(tree.headings.first().map(|&(_, heading)| heading));
        self.missing_parts(&fields, top.unwrap_or_default().span());

        let (name, id, version) = self.identity(&fields);
        let (owner, effective) = (fields.short(Key::Owner), fields.short(Key::Effective));
        let is_blank = |value: Option<Text<'_>>| {
            value.is_some_and(|value| tree.blanks.starting_at(value.start) == Some(value.span()))
        };
        let sound = |key| fields.short(key).filter(|_| !fields.damaged);
        if let Some(name) = name.filter(|_| !fields.damaged) {
            self.check_name(name);
        }
        if let Some(agreement) = sound(Key::ConfidentialUnder) {
            self.check_agreement(agreement);
        }
        Header {
            name,
            id,
            version,
            reference: is_blank(owner) && is_blank(effective) || id.is_some_and(|id| id.raw.starts_with("ref/")),
            from: fields.get(Key::From),
            origin: sound(Key::From).and_then(|from| self.origin(from)),
            owner: owner.map(|owner| self.role(owner)),
            effective: effective.filter(|_| !fields.damaged).and_then(|date| self.effective(date)),
            trigger: fields.get(Key::Trigger),
            items: self.items(&fields),
            watches: self.under_trigger(Key::Watch).collect(),
            watch_cadences: if fields.damaged { Vec::new() } else { self.watch_cadences() },
            watches_need_each_other: watch::any_joined_by_and(&self.tree.header),
            concurrency: fields.get(Key::Concurrency),
            goal: fields.get(Key::Goal),
            example: fields.get(Key::Example),
            bounded_by: fields.short(Key::BoundedBy).and_then(|value| self.bound(value)),
            confidential_under: fields.get(Key::ConfidentialUnder),
        }
    }

    fn under_trigger(&self, key: Key) -> impl Iterator<Item = Text<'s>> + use<'s, 'a> {
        let values = watch::values(&self.tree.header);
        values.filter(move |(field, value)| field.key == Some(key) && !value.is_empty()).map(|(_, value)| value)
    }

    /// Only the first word is judged, and `HR` is no title: a later capital may be a proper name's.
    fn check_name(&mut self, name: Text<'s>) {
        let is_title = |word: &str| {
            let mut letters = word.chars();
            letters.next().is_some_and(char::is_uppercase) && !letters.any(|c| c.is_uppercase() || c.is_numeric())
        };
        if name.words().next().is_some_and(|first| is_title(first.raw)) {
            let lowered = |word: &str| if is_title(word) { word.to_lowercase() } else { word.to_owned() };
            self.findings
                .add(Rule::CapitalisedName, name.span(), "the name of a process should be in lower case")
                .suggest(Some(name.raw.split_inclusive(char::is_whitespace).map(lowered).collect::<String>()))
                .help("a list of processes then reads as a list of work, and not of titles");
        }
    }

    fn bound(&mut self, value: Text<'s>) -> Option<When<'s>> {
        let bound = self.when(value, Key::BoundedBy)?;
        let mut words = value.words().rev();
        if let (Anchor::Moment { fixed_in: None, .. }, Some(last), Some("in"), Some("agreed" | "set" | "fixed")) =
            (&bound.anchor, words.next(), words.next().map(|word| word.raw), words.next().map(|word| word.raw))
            && last.raw.contains('-')
            && is_key(last.raw)
            && self.names.one_slip_from(last.raw).is_none()
            && !self.tree.damaged
        {
            let message = format!("there is no phase called {}, so the run's owner must set this date", last.quoted());
            self.findings.add(Rule::UnnamedMoment, last.span(), message).help("name the phase that settles the date");
        }
        Some(bound)
    }

    fn missing_parts(&mut self, fields: &Fields<'s, '_>, top: Span) {
        let parts = [
            (Key::Process, "give the name of the process"),
            (Key::Id, "give its id, such as `team/slug`, and a version, such as `v1`"),
            (Key::Owner, "say who answers for this document"),
            (Key::Effective, "give the date that this version takes over, such as `2027-01-31`"),
            (Key::Trigger, "name the event that starts a run"),
            (Key::Goal, "say what exists when a run is done"),
            (Key::Concurrency, "say whether runs may overlap; without it, they go one at a time"),
        ];
        for (key, what) in parts.into_iter().filter(|&(key, _)| fields.lacks(key)) {
            let rule = if key == Key::Concurrency { Rule::MissingConcurrency } else { Rule::MissingHeaderPart };
            self.findings
                .add(rule, top, format!("the header has no `{}:`", key.name()))
                .help(format!("add `{}:` and {what}", key.name()));
        }
    }

    /// The name, id and version. The version follows the id, or else the name.
    fn identity(&mut self, fields: &Fields<'s, '_>) -> (Option<Text<'s>>, Option<Text<'s>>, Option<u32>) {
        let mut name = fields.get(Key::Process);
        let Some(value) = fields.short(Key::Id) else { return (name, None, None) };
        let (id, mut version) = self.split_version(value);
        if version.is_none()
            && let Some((rest, found @ Some(_))) = name.map(|name| self.split_version(name))
        {
            (name, version) = (Some(rest), found);
        }
        if fields.damaged {
            // A key that was not understood may have run into the value.
        } else if id.is_empty() {
            self.findings
                .add(Rule::MissingHeaderPart, value.span(), "`id:` has a version but no id")
                .help("write `id: team/slug v1`");
        } else if version.is_none() {
            self.findings
                .add(Rule::MissingVersion, value.span(), "the id is not followed by a version")
                .help("write `v` and a whole number after it, such as `v1`");
        } else if !self.has_blank(id) {
            check_id(id, self.findings);
        }
        (name, Some(id), version.and_then(|version| version_number(version.raw)))
    }

    /// Parts `team/slug v3` into its id and its version, which may be a blank.
    pub(super) fn split_version(&self, value: Text<'s>) -> (Text<'s>, Option<Text<'s>>) {
        let last = value.words().next_back().filter(|word| version_number(word.raw).is_some());
        let blank = || {
            let blank =
                self.tree.blanks.containing(value.end().checked_sub(1)?).filter(|blank| blank.start > value.start)?;
            let word = value.before(blank.start).words().next_back()?;
            let start = if word.raw == "v" { word.start } else { blank.start };
            (word.raw == "v" || word.end() < blank.start).then(|| value.after(start))
        };
        match last.or_else(blank) {
            Some(version) => (value.before(version.start), Some(version)),
            None => (value, None),
        }
    }

    pub(super) fn role(&mut self, value: Text<'s>) -> Role<'s> {
        if !value.raw.starts_with(['w', 'W']) {
            return Role::Named(value);
        }
        let words = value.raw.strip_suffix("(person)").map_or(value, |rest| value.slice(0..rest.len()));
        if words.says(STARTER) {
            return Role::Starter(value);
        }
        if slips(&words.normalised(), STARTER, 3).is_some() {
            let message = format!("{} would be taken for the name of a role", value.quoted());
            self.findings
                .add(Rule::MisspeltStarter, words.trim().span(), message)
                .suggest(Some(STARTER))
                .help(format!("only the words `{STARTER}` mean the person who started it"));
        }
        Role::Named(value)
    }

    fn effective(&mut self, value: Text<'s>) -> Option<jiff::civil::Date> {
        let date = super::time::date(value.raw);
        if date.is_none() && !self.has_blank(value) {
            self.findings
                .add(
                    Rule::BadDate,
                    value.span(),
                    format!("{} is not a date in the form year-month-day", value.quoted()),
                )
                .help("write a real date such as `2027-01-31`, which cannot be read in two ways");
        }
        date
    }

    fn items(&mut self, fields: &Fields<'s, '_>) -> Vec<Item<'s>> {
        let mut seen = Map::default();
        let mut items = Vec::new();
        for value in self.under_trigger(Key::Carries) {
            let Ok(item) = parse_item(value, &self.tree.blanks) else {
                self.findings
                    .add(Rule::BadItem, opening(value), "this cannot be read as an item that a run is handed")
                    .help("write `carries: name - what it is, required`, or end it with `optional`");
                continue;
            };
            if !is_key(item.name.raw) && !self.has_blank(item.name) {
                bad_name(item.name, "item", self.findings);
            } else if let Some(first) = seen.insert(item.name.raw, item.name) {
                duplicate(item.name, first, self.findings);
            }
            if let Some(second) =
                second_item(item.words).or_else(|| item_on_later_line(item.words)).filter(|_| !fields.damaged)
            {
                self.findings
                    .add(
                        Rule::BadItem,
                        opening(second),
                        "this reads like another item, but it has no `carries:` of its own",
                    )
                    .help("start each item on a new line, with `carries:`");
                continue;
            }
            let words = item.words.trim_end_matches(&['.', ',', ';']);
            let last = words.slice(words.raw.trim_end_matches(char::is_alphabetic).len()..words.raw.len());
            let rest = words.before(last.start);
            let is_marked = matches!(last.raw, "required" | "optional")
                && !rest.words().next_back().is_some_and(|word| word.says("not"));
            if !is_marked && !fields.damaged && self.tree.blanks.containing(item.words.end() - 1).is_none() {
                let message = format!("the item {} does not end in `required` or `optional`", item.name.quoted());
                let meant = nearest(last.raw, &["required", "optional"], |word| word).filter(|&word| word != last.raw);
                self.findings
                    .add(Rule::BadItem, if meant.is_some() { last.span() } else { item.name.span() }, message)
                    .suggest(meant)
                    .help("that word decides whether a run may start without it");
            }
            items.push(Item {
                name: item.name,
                span: item.name.span(),
                words: if is_marked { rest.trim_end_matches(&[',', ';', '-']) } else { item.words },
                required: last.raw != "optional",
                types: Vec::new(),
                field: None,
            });
        }
        items
    }
}

/// What follows a `required` or `optional` that closes one item, if it names something more.
fn second_item(words: Text<'_>) -> Option<Text<'_>> {
    let mark = words.words().find(|word| {
        let bare = word.trim_end_matches(&['.', ',', ';']);
        matches!(bare.raw, "required" | "optional")
            && (bare != *word
                || words.before(word.start).raw.ends_with(',')
                || words.spacing_at(words.after(word.end()).start).is_apart())
    })?;
    let rest = words.after(mark.end());
    let opens_item = rest.words().take(4).any(|word| word.is_dash() || word.raw.ends_with(':'));
    let is_next_line = !rest.is_empty() && words.spacing_at(rest.start).is_apart();
    let turns_it_round =
        || !rest.trim_end_matches(&['.', ',', ';']).raw.ends_with(mark.raw.trim_end_matches(['.', ',', ';']));
    (opens_item || is_next_line && turns_it_round()).then_some(rest)
}

/// A later line that opens `name - `, whether or not the item before it was closed.
fn item_on_later_line(words: Text<'_>) -> Option<Text<'_>> {
    let mut pairs = words.words().zip(words.words().skip(1)).skip(1);
    let (name, _) = pairs.find(|(name, dash)| {
        dash.is_dash() && is_key(name.raw) && words.spacing_at(name.start) == Spacing::LineStart
    })?;
    Some(words.after(name.start))
}
