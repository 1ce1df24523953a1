//! The tree: what was written, and where. Names are not yet resolved, nor values judged.

use super::{Blanks, Key, Section, Text, Token};

pub const TYPED_HANDOFFS: &str = "agentprocesses.ai/ext/typed-handoffs";

#[derive(Debug, Default)]
pub struct Tree<'s> {
    pub header: Vec<Field<'s>>,
    pub headings: Vec<(Section, Text<'s>)>,
    pub phases: Vec<Phase<'s>>,
    pub run_scoped: Vec<Phase<'s>>,
    pub handoffs: Vec<Route<'s>>,
    pub deviations: Vec<Route<'s>>,
    pub bindings: Vec<Field<'s>>,
    pub policy: Vec<Text<'s>>,
    pub measures: Vec<Labelled<'s>>,
    pub records: Vec<Labelled<'s>>,
    pub fed_by: Vec<Text<'s>>,
    pub feeds: Vec<Text<'s>>,
    pub amendments: Vec<Text<'s>>,
    pub extensions: Vec<Extension<'s>>,
    pub blanks: Blanks,
    /// Text was lost to an error, so a part or a name that seems to be missing may have been in it.
    pub damaged: bool,
}

impl<'s> Tree<'s> {
    /// Adds an entry to the section that is open.
    pub(super) fn add_phase(&mut self, phase: Phase<'s>) {
        if self.is_in(Section::Phases) { &mut self.phases } else { &mut self.run_scoped }.push(phase);
    }

    pub(super) fn add_route(&mut self, route: Route<'s>) {
        if self.is_in(Section::Handoffs) { &mut self.handoffs } else { &mut self.deviations }.push(route);
    }

    fn is_in(&self, section: Section) -> bool {
        self.headings.last().is_some_and(|&(open, _)| open == section)
    }

    pub fn heading(&self, section: Section) -> Option<Text<'s>> {
        self.headings.iter().find(|(found, _)| *found == section).map(|&(_, heading)| heading)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Field<'s> {
    /// `None` for a key that the language lacks.
    pub key: Option<Key>,
    pub label: Text<'s>,
    pub value: Text<'s>,
}

impl<'s> Field<'s> {
    pub(super) fn new(key: &Token<'s>, value: Option<&Token<'s>>) -> Self {
        let nothing = Text { raw: "", start: key.end() };
        Self { key: key.key(), label: key.text(), value: value.map_or(nothing, |value| value.text()) }
    }
}

/// A phase or a run-scoped line.
#[derive(Debug)]
pub struct Phase<'s> {
    pub text: Text<'s>,
    pub name: Text<'s>,
    /// `None` when it could not be read.
    pub form: Option<Form<'s>>,
    pub words: Option<Text<'s>>,
    pub fields: Vec<Field<'s>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Form<'s> {
    Harness,
    Human,
    System,
    Convenes(Text<'s>),
    Runs(Text<'s>),
    /// The id and version, if anything follows `runs process`.
    Process(Option<Text<'s>>),
}

/// A handoff or a deviation.
#[derive(Debug)]
pub struct Route<'s> {
    pub text: Text<'s>,
    pub from: Vec<Party<'s>>,
    pub to: Vec<Party<'s>>,
    pub key: Option<Text<'s>>,
    /// `None` when there is no colon.
    pub words: Option<Text<'s>>,
    pub fields: Vec<Field<'s>>,
}

/// A phase's name, a role or a destination, on one side of an arrow.
#[derive(Clone, Copy, Debug)]
pub struct Party<'s> {
    /// The `+` or `/` before it.
    pub joiner: Option<Token<'s>>,
    pub text: Text<'s>,
}

/// A measure or a record.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Labelled<'s> {
    pub name: Option<Text<'s>>,
    pub words: Text<'s>,
}

#[derive(Debug)]
pub struct Extension<'s> {
    pub name: Text<'s>,
    pub version: Option<Text<'s>>,
    pub lines: Vec<Text<'s>>,
}

#[derive(Debug)]
pub struct Item<'s> {
    pub name: Text<'s>,
    /// What it is, and then `required` or `optional`.
    pub words: Text<'s>,
}

#[derive(Debug)]
pub struct Grant<'s> {
    pub text: Text<'s>,
    /// Everything inside its parentheses.
    pub terms: Vec<Token<'s>>,
}

#[derive(Debug)]
pub enum TypedLine<'s> {
    Handoff { from: Vec<Text<'s>>, to: Vec<Text<'s>>, key: Option<Text<'s>>, types: Vec<Text<'s>> },
    Item { name: Text<'s>, types: Vec<Text<'s>> },
    Convert { from: Text<'s>, to: Text<'s>, source: Text<'s>, target: Text<'s>, by: Text<'s> },
    Map(Box<MapLine<'s>>),
}

#[derive(Debug)]
pub struct MapLine<'s> {
    pub from: Text<'s>,
    pub to: Text<'s>,
    pub input: Text<'s>,
    pub key: Text<'s>,
    pub path: Option<Text<'s>>,
    pub way: Option<Text<'s>>,
    /// With its quotes and escapes.
    pub title: Option<Text<'s>>,
    /// Each an agent and an offering.
    pub via: Vec<(Text<'s>, Text<'s>)>,
}

#[derive(Debug, Default)]
pub struct CaseTree<'s> {
    pub header: Vec<Field<'s>>,
    pub carried: Vec<Assignment<'s>>,
    pub answers: Vec<Assignment<'s>>,
    pub stand_ins: Vec<Assignment<'s>>,
    pub expectations: Vec<Text<'s>>,
}

/// `name = words`.
#[derive(Clone, Copy, Debug)]
pub struct Assignment<'s> {
    pub name: Text<'s>,
    pub words: Text<'s>,
}
