//! Which blanks are one decision, and what each decision is called in an answers file.

use std::collections::HashMap;
use std::fmt;

use toml_writer::ToTomlKey as _;

use crate::author::fmt::entries;
use crate::diagnostic::{Findings, Span};
use crate::syntax::tree::{Field, Phase, Tree};
use crate::syntax::{Key, Section, Text, parse_document};

const TIME_UNITS: &[&str] = &["seconds", "minutes", "hours", "days", "working days", "weeks", "months"];
/// These say only what kind of value is wanted, so two blanks with the same words are two decisions.
const KINDS_OF_VALUE: &[&str] = &[
    "who",
    "whom",
    "what",
    "when",
    "where",
    "n",
    "x",
    "number",
    "count",
    "amount",
    "size",
    "share",
    "percent",
    "rate",
    "level",
    "limit",
    "cap",
    "threshold",
    "target",
    "date",
    "time",
    "deadline",
    "duration",
    "period",
    "cadence",
    "years",
    "version",
    "name",
    "role",
    "person",
    "named person",
    "value",
    "words",
    "…",
    "...",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Team,
    Owner,
    Effective,
    Level,
    Time,
    Cadence,
    Roster,
    Other,
}

/// Where an answer is in an answers file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    pub table: Vec<String>,
    pub key: String,
}

#[derive(Debug)]
pub struct Question {
    pub name: Name,
    pub topic: Topic,
    /// The blank, on one line.
    pub blank: String,
    /// How many blanks the answer fills.
    pub places: usize,
    /// Its words mean the same wherever they stand.
    pub(super) names_one_thing: bool,
    /// The key that the answer `none` takes out, where the standard does not require it.
    pub(super) optional_key: Option<Key>,
    /// What a bare number counts, as in `<days>`.
    pub(super) unit: Option<&'static str>,
    /// The first blank that it fills, and the field or entry around that.
    pub(super) first: Span,
    pub(super) sentence: Span,
    /// The phase that it is about.
    pub(super) phase: Option<Span>,
}

/// A blank of the template. One inside another is part of the wording of the outer question.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub span: Span,
    pub question: usize,
    /// Where its key starts, with the white space before it.
    pub key_start: u32,
}

/// Where a blank stands.
struct Place<'t, 's> {
    blank: Text<'s>,
    entry: Text<'s>,
    section: Option<Section>,
    phase: Option<&'t Phase<'s>>,
    field: Option<&'t Field<'s>>,
    measure: Option<Text<'s>>,
}

pub(super) fn find(template: &str) -> (Vec<Question>, Vec<Slot>) {
    let source = Text::whole(template);
    let tree = parse_document(source, &mut Findings::default());
    let places = places(source, &tree);
    let mut repeats: HashMap<String, usize> = HashMap::new();
    for words in places.iter().filter_map(Place::shared_words) {
        *repeats.entry(words).or_default() += 1;
    }
    let (mut questions, mut slots) = (Vec::new(), Vec::with_capacity(places.len()));
    let (mut shared, mut taken) = (HashMap::new(), HashMap::new());
    for place in &places {
        let words = place.shared_words().filter(|words| repeats[words] > 1);
        let mut add = |words: Option<&String>| {
            let mut question = place.question(words.map(|words| (words.clone(), repeats[words])));
            question.name = numbered(question.name, &mut taken);
            questions.push(question);
            questions.len() - 1
        };
        let question = match &words {
            Some(words) => *shared.entry(words.clone()).or_insert_with(|| add(Some(words))),
            None => add(None),
        };
        let key_start = source.before(place.field.map_or(place.blank.start, |field| field.label.start)).end();
        slots.push(Slot { span: place.blank.span(), question, key_start });
    }
    (questions, slots)
}

/// `who`, then `who 2`.
fn numbered(name: Name, taken: &mut HashMap<Name, usize>) -> Name {
    let mut free = name.clone();
    while taken.contains_key(&free) {
        let count = taken.entry(name.clone()).or_default();
        *count += 1;
        free.key = format!("{} {count}", name.key);
    }
    taken.insert(free.clone(), 1);
    free
}

fn places<'t, 's>(source: Text<'s>, tree: &'t Tree<'s>) -> Vec<Place<'t, 's>> {
    /// The last of `all` that starts by `at`.
    fn last_by<T>(all: &[T], at: u32, start: impl Fn(&T) -> u32) -> Option<&T> {
        all[..all.partition_point(|one| start(one) <= at)].last()
    }
    let entries = entries(source, tree);
    let place = |&span: &Span| {
        let (blank, at) = (source.between(span.start, span.end), span.start);
        let entry = last_by(&entries, at, |entry| entry.start).filter(|entry| span.end <= entry.end());
        let entry = entry.copied().unwrap_or(blank);
        let phase = [&tree.phases, &tree.run_scoped].into_iter().find_map(|phases| {
            last_by(phases, at, |phase| phase.text.start).filter(|phase| phase.text.start == entry.start)
        });
        let deviation = last_by(&tree.deviations, at, |route| route.text.start).map(|route| &route.fields);
        let field_in = |fields: &'t Vec<Field<'s>>| {
            last_by(fields, at, |field| field.value.start).filter(|field| span.end <= field.value.end())
        };
        let header = field_in(&tree.header);
        let others = [Some(&tree.bindings), phase.map(|phase| &phase.fields), deviation];
        let measure = last_by(&tree.measures, at, |measure| measure.words.start);
        Place {
            blank,
            entry,
            section: last_by(&tree.headings, at, |(_, label)| label.start).filter(|_| header.is_none()).map(|it| it.0),
            phase,
            field: header.or_else(|| others.into_iter().flatten().find_map(field_in)),
            measure: measure.filter(|measure| at < measure.words.end()).and_then(|measure| measure.name),
        }
    };
    tree.blanks.all().iter().map(place).collect()
}

impl Place<'_, '_> {
    fn key(&self) -> Option<Key> {
        self.field?.key
    }

    fn words(&self) -> String {
        self.blank.slice(1..self.blank.raw.len() - 1).normalised()
    }

    fn is_whole_value(&self) -> bool {
        self.field.is_some_and(|field| field.value == self.blank)
    }

    fn topic(&self) -> Topic {
        match (self.key(), self.section) {
            (Some(Key::Id), None) if self.words() == "team" => Topic::Team,
            (Some(Key::Owner), None) => Topic::Owner,
            (Some(Key::Effective), _) => Topic::Effective,
            (Some(Key::Automation), _) => Topic::Level,
            (Some(Key::By | Key::NotBefore), _) if self.is_whole_value() => Topic::Time,
            (Some(Key::Every), _) if self.is_whole_value() => Topic::Cadence,
            (Some(Key::Roster), _) if self.is_whole_value() => Topic::Roster,
            _ => Topic::Other,
        }
    }

    /// Its words, if they name one thing wherever they stand, as `<your billing system>` does.
    fn shared_words(&self) -> Option<String> {
        let words = self.words();
        let plain = words.to_lowercase();
        let is_kind_of_value = [TIME_UNITS, KINDS_OF_VALUE].iter().any(|kinds| kinds.contains(&plain.as_str()))
            || plain.starts_with("how ") && plain.split(' ').count() == 2;
        let is_per_phase =
            matches!(self.topic(), Topic::Level | Topic::Time | Topic::Cadence) || self.key() == Some(Key::Limit);
        (!is_kind_of_value && !is_per_phase).then_some(words)
    }

    fn name(&self) -> Name {
        let section = self.section.map_or("header", Section::name).to_owned();
        let table = [Some(section), self.phase.map(|phase| phase.name.normalised())].into_iter().flatten().collect();
        let key = match (self.key(), self.measure) {
            (Some(key), _) if self.is_whole_value() => key.name().to_owned(),
            (_, Some(measure)) => measure.normalised(),
            _ => self.words(),
        };
        Name { table, key }
    }

    /// `shared` has the words of a blank that is asked for once, and how often it stands.
    fn question(&self, shared: Option<(String, usize)>) -> Question {
        let is_optional = |key: &Key| {
            matches!(
                key,
                Key::By
                    | Key::NotBefore
                    | Key::Every
                    | Key::Under
                    | Key::Cap
                    | Key::Limit
                    | Key::BoundedBy
                    | Key::ConfidentialUnder
                    | Key::Example
            )
        };
        let places = shared.as_ref().map_or(1, |&(_, places)| places);
        let words = self.words();
        let next = self.entry.after(self.blank.end()).words().next().unwrap_or_default();
        let sentence = self.field.map_or(self.entry.span(), |field| field.label.span().to(field.value.span()));
        Question {
            name: shared.map_or_else(|| self.name(), |(key, _)| Name { table: vec!["everywhere".into()], key }),
            topic: self.topic(),
            blank: self.blank.normalised(),
            places,
            names_one_thing: self.shared_words().is_some(),
            optional_key: self.key().filter(|key| is_optional(key) && self.is_whole_value() && places == 1),
            unit: TIME_UNITS.iter().copied().find(|&unit| {
                (words == unit || words.starts_with(&format!("{unit} per ")))
                    && !TIME_UNITS.iter().any(|unit| unit.starts_with(next.raw) && next.raw.len() > 2)
            }),
            first: self.blank.span(),
            sentence,
            phase: self.phase.filter(|_| places == 1).map(|phase| phase.text.span()),
        }
    }
}

impl Name {
    /// As a TOML key, with quotes where it needs them.
    pub(super) fn dotted<'a>(parts: impl IntoIterator<Item = &'a String>) -> String {
        parts.into_iter().map(|part| part.to_toml_key()).collect::<Vec<_>>().join(".")
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&Self::dotted(self.table.iter().chain([&self.key])))
    }
}
