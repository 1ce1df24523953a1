//! The types of the IR. They serialise as `aproc ir` prints them.

use serde::{Serialize, Serializer};

use super::Origin;
use super::form::FormField;
use crate::diagnostic::Span;
use crate::plan::{self, Duration, Level, MediaType, Via, Way};
use crate::syntax::Text;
use crate::syntax::tree::Labelled;

#[derive(Debug, Serialize)]
pub struct Document<'s> {
    #[serde(flatten)]
    pub header: Header<'s>,
    /// In document order. `report` prints them beside what each waits on.
    #[serde(skip)]
    pub phases: Vec<Phase<'s>>,
    pub run_scoped: Vec<Phase<'s>>,
    pub handoffs: Vec<Handoff<'s>>,
    pub deviations: Vec<Deviation<'s>>,
    pub bindings: Bindings<'s>,
    pub policy: Vec<Text<'s>>,
    pub measures: Vec<Labelled<'s>>,
    pub records: Vec<Labelled<'s>>,
    pub fed_by: Vec<Text<'s>>,
    pub feeds: Vec<Text<'s>>,
    pub amendments: Vec<Text<'s>>,
    pub extensions: Vec<Extension<'s>>,
    pub blanks: Vec<Span>,
    /// Text was lost to an error, so more may have been meant than is here.
    #[serde(skip)]
    pub partial: bool,
}

impl<'s> Document<'s> {
    /// The phases, and then the run-scoped lines.
    pub fn work(&self) -> impl Iterator<Item = &Phase<'s>> + Clone {
        self.phases.iter().chain(&self.run_scoped)
    }

    /// Whether any part of `text` is in a blank.
    pub fn has_blank(&self, text: Text<'_>) -> bool {
        let next = self.blanks.get(self.blanks.partition_point(|blank| blank.end <= text.start));
        next.is_some_and(|blank| blank.start < text.end())
    }
}

#[derive(Debug, Serialize)]
pub struct Header<'s> {
    pub name: Option<Text<'s>>,
    pub id: Option<Text<'s>>,
    pub version: Option<u32>,
    /// Its owner and effective date are both blanks, or its id starts `ref/`.
    pub reference: bool,
    pub from: Option<Text<'s>>,
    /// `from`, if it is well formed.
    #[serde(skip)]
    pub origin: Option<Origin<'s>>,
    pub owner: Option<Role<'s>>,
    pub effective: Option<jiff::civil::Date>,
    pub trigger: Option<Text<'s>>,
    pub items: Vec<Item<'s>>,
    pub watches: Vec<Text<'s>>,
    /// The value of each `every=` among them.
    #[serde(skip)]
    pub watch_cadences: Vec<Cadence<'s>>,
    /// An `and` joins two of them, so that none is known to start a run alone.
    #[serde(skip)]
    pub watches_need_each_other: bool,
    /// Read by [`Header::concurrency`].
    #[serde(skip)]
    pub concurrency: Option<Text<'s>>,
    pub goal: Option<Text<'s>>,
    pub example: Option<Text<'s>>,
    pub bounded_by: Option<When<'s>>,
    pub confidential_under: Option<Text<'s>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Role<'s> {
    /// `whoever starts the run`.
    Starter(Text<'s>),
    Named(Text<'s>),
}

impl<'s> Role<'s> {
    pub fn words(self) -> Text<'s> {
        let (Self::Starter(words) | Self::Named(words)) = self;
        words
    }
}

impl Serialize for Role<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.words().serialize(serializer)
    }
}

#[derive(Debug, Serialize)]
pub struct Item<'s> {
    pub name: Text<'s>,
    pub span: Span,
    pub words: Text<'s>,
    pub required: bool,
    pub types: Vec<MediaType>,
    /// How the start form asks for it.
    pub field: Option<Box<FormField>>,
}

/// A place where a phase is named.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Ref<'s> {
    /// An index into [`Document::phases`].
    #[serde(skip)]
    pub index: usize,
    pub name: &'s str,
    pub span: Span,
}

/// A phase or a run-scoped line.
#[derive(Debug, Serialize)]
pub struct Phase<'s> {
    pub name: Text<'s>,
    pub span: Span,
    pub form: Option<Form<'s>>,
    pub words: Text<'s>,
    pub owner: Option<Role<'s>>,
    pub level: Option<Level>,
    /// Phases only.
    pub after: Option<After<'s>>,
    /// Run-scoped lines only. `None` for `trigger`.
    pub from: Option<Ref<'s>>,
    pub by: Option<When<'s>>,
    pub not_before: Option<When<'s>>,
    pub under: Option<Text<'s>>,
    pub cap: Option<Text<'s>>,
    pub every: Option<Cadence<'s>>,
    pub on: Option<Text<'s>>,
    pub until: Option<Until<'s>>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Form<'s> {
    Harness { approach: Option<Text<'s>> },
    Human,
    System,
    Convenes { pattern: Text<'s> },
    Process { id: Text<'s>, version: Option<u32> },
}

#[derive(Debug, Serialize)]
pub struct After<'s> {
    pub words: Text<'s>,
    pub span: Span,
    pub kind: AfterKind,
    pub trigger: bool,
    pub plus_join: bool,
    pub sources: Vec<Source<'s>>,
}

impl After<'_> {
    /// Whether a run may pass the phase by though all before it closed. After `a, or b when …` it cannot.
    pub fn is_branch(&self) -> bool {
        match self.kind {
            AfterKind::Conditional => !self.sources.iter().any(|source| source.unconditional),
            kind => matches!(kind, AfterKind::Exception | AfterKind::OnCall),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum AfterKind {
    Plain,
    Delayed(Duration),
    Exception,
    Conditional,
    OnCall,
    /// It holds an error, or a blank where a name or a delay goes.
    Unknown,
}

/// A phase that an `after:` names.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Source<'s> {
    #[serde(flatten)]
    pub phase: Ref<'s>,
    pub optional: bool,
    /// It is a wait wherever it stands in the graph. Any other source may be a return path.
    pub firm: bool,
    /// It is `a` in `a, or b when …`.
    pub unconditional: bool,
}

#[derive(Debug, Serialize)]
pub struct When<'s> {
    pub words: Text<'s>,
    pub anchor: Anchor<'s>,
    /// Negative when counted back.
    pub offset: Option<Duration>,
    /// The phase that the moment belongs to, when the same words elsewhere would mean another.
    #[serde(skip)]
    pub only_for: Option<Text<'s>>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Anchor<'s> {
    Phase(Ref<'s>),
    Moment {
        name: Text<'s>,
        fixed_in: Option<Ref<'s>>,
    },
    /// One that names no phase.
    #[serde(untagged)]
    Fixed(plan::Anchor),
}

#[derive(Debug, Serialize)]
pub struct Cadence<'s> {
    pub words: Text<'s>,
    pub interval: Option<Duration>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Until<'s> {
    RunClose,
    Phase(Ref<'s>),
    Words(Text<'s>),
}

#[derive(Debug, Serialize)]
pub struct Handoff<'s> {
    pub span: Span,
    pub from: Vec<Ref<'s>>,
    pub counterparties: Vec<Text<'s>>,
    pub to: Vec<Ref<'s>>,
    pub destinations: Vec<Text<'s>>,
    pub key: Option<Text<'s>>,
    pub words: Text<'s>,
    pub types: Vec<MediaType>,
}

#[derive(Debug, Serialize)]
pub struct Deviation<'s> {
    pub span: Span,
    /// Empty for `any`.
    pub from: Vec<Ref<'s>>,
    pub to: Ref<'s>,
    pub key: Option<Text<'s>>,
    pub words: Text<'s>,
    pub limit: Option<u32>,
}

#[derive(Debug, Serialize)]
pub struct Bindings<'s> {
    pub roster: Option<Text<'s>>,
    /// The roster's roles and their holders.
    pub pairs: Vec<(Text<'s>, Text<'s>)>,
    pub systems: Vec<Grant<'s>>,
    pub data: Option<Text<'s>>,
}

#[derive(Debug, Serialize)]
pub struct Grant<'s> {
    pub words: Text<'s>,
    /// The phases in its `from:` and `until:`.
    pub bounds: Vec<Ref<'s>>,
    /// The value of each `cap:`.
    #[serde(skip)]
    pub caps: Vec<Text<'s>>,
}

#[derive(Debug, Serialize)]
pub struct Extension<'s> {
    pub name: Text<'s>,
    pub version: Option<u32>,
    pub known: bool,
    pub lines: Vec<Text<'s>>,
    pub conversions: Vec<Conversion<'s>>,
    pub mappings: Vec<Mapping<'s>>,
}

#[derive(Debug, Serialize)]
pub struct Conversion<'s> {
    pub from: Ref<'s>,
    pub to: Ref<'s>,
    pub source: MediaType,
    pub target: MediaType,
    pub by: Text<'s>,
}

#[derive(Debug, Serialize)]
pub struct Mapping<'s> {
    /// `None` for `trigger`, and then the key is an item's.
    pub from: Option<Ref<'s>>,
    pub key: Text<'s>,
    pub to: Ref<'s>,
    pub input: Text<'s>,
    pub path: Vec<&'s str>,
    pub way: Way,
    pub title: Option<String>,
    pub via: Vec<Via>,
}
