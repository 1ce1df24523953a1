//! Text to diagnostics, and to a [`Plan`] when nothing blocks. [`check`] is the way in.

mod activities;
mod colons;
pub mod course;
mod digests;
mod document;
mod flow;
pub(crate) mod graph;
pub mod jumps;
mod lower;
mod phases;
mod reference;
mod sections;

use std::cell::OnceCell;
use std::path::Path;

use serde::Serialize;

use crate::diagnostic::{Diagnostic, Findings, LineIndex, Position, Rule, Span};
use crate::digest::Digest;
use crate::ir::case::Case;
use crate::ir::{self, Document, MAX_PHASES};
use crate::plan::Plan;
use crate::syntax::{self, MAX_BYTES, Text, markdown};

pub use flow::{Cause, Flow, Link};

/// What a file's name says that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Document,
    /// Markdown, which may hold a document in a fenced block.
    Page,
    Test,
}

impl FileKind {
    /// `None` for a name that a walk through a folder passes over.
    pub fn by_name(path: &Path) -> Option<Self> {
        let name = path.file_name()?.as_encoded_bytes();
        let ends = |suffix: &str| {
            name.len().checked_sub(suffix.len()).is_some_and(|at| name[at..].eq_ignore_ascii_case(suffix.as_bytes()))
        };
        let kinds = [
            (".process.txt", Self::Document),
            (".process", Self::Document),
            (".test.txt", Self::Test),
            (".md", Self::Page),
            (".markdown", Self::Page),
        ];
        kinds.into_iter().find(|(suffix, _)| ends(suffix)).map(|(_, kind)| kind)
    }

    /// For a file that was asked for by name, whatever that name is.
    pub fn of(path: &Path) -> Self {
        Self::by_name(path).unwrap_or(Self::Document)
    }
}

/// What a file turned out to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Process,
    Reference,
    Test,
}

enum Content<'s> {
    Nothing,
    Process(Box<Document<'s>>, Flow),
    Test(Box<Case>),
}

/// A checked file. Digests, positions and the plan are worked out only when asked for.
pub struct Checked<'s> {
    text: &'s str,
    file: FileKind,
    block: Text<'s>,
    content: Content<'s>,
    diagnostics: Vec<Diagnostic>,
    lines: OnceCell<LineIndex>,
}

pub fn check(text: &str, file: FileKind) -> Checked<'_> {
    let mut findings = Findings::default();
    let (block, content) = if text.len() > MAX_BYTES {
        findings.add(Rule::OverLimit, Span::default(), format!("this file is larger than {} MiB", MAX_BYTES >> 20));
        (Text::default(), Content::Nothing)
    } else {
        read(Text::whole(text).trim_start_mark(), file, &mut findings)
    };
    findings.0.iter_mut().for_each(|diagnostic| colons::fit(diagnostic, text));
    let mut checked = Checked { text, file, block, content, diagnostics: findings.0, lines: OnceCell::new() };
    checked.sort();
    checked
}

fn read<'s>(text: Text<'s>, file: FileKind, findings: &mut Findings) -> (Text<'s>, Content<'s>) {
    let opening = text.raw.trim_start();
    if file == FileKind::Test || file == FileKind::Document && opening.starts_with("TEST:") {
        let Some(tree) = syntax::parse_case(text, findings) else {
            findings
                .add(
                    Rule::BadTestCase,
                    text.trim().first_line().span(),
                    "this is not a test case: no line starts with `TEST:`",
                )
                .help("a test case starts `TEST: its-name   for: team/slug   digest: sha256:…`");
            return (text, Content::Nothing);
        };
        let case = ir::case::lower(&tree, findings);
        if let Some(id) = case.process.as_ref().filter(|_| findings.0.is_empty()) {
            ir::check_id(text.between(id.span.start, id.span.end), findings);
        }
        return (text, Content::Test(Box::new(case)));
    }
    let is_bare = file == FileKind::Document && opening.starts_with("PROCESS:");
    let blocks = if is_bare { Vec::new() } else { markdown::process_blocks(text) };
    if let Some(second) = blocks.get(1) {
        findings
            .add(Rule::TwoDocuments, second.trim().first_line().span(), "a second document starts here")
            .help("keep each process on a page of its own");
    }
    let block = match blocks.first() {
        Some(&block) => block,
        None if file == FileKind::Document => text,
        None => {
            let stray = markdown::stray_document(text);
            let message = "this page has no fenced block that starts with `PROCESS:`";
            let found = findings.add(Rule::NoProcess, stray.unwrap_or(text.slice(0..0)).span(), message);
            if stray.is_some() {
                found.help("this reads like a process: fence it with ```, and make `PROCESS:` the first word inside");
            }
            return (text, Content::Nothing);
        }
    };
    let content = process(block, findings);
    if let (Content::Process(document, _), [_]) = (&content, &blocks[..]) {
        activities::check(text, document, findings);
    }
    (block, content)
}

fn process<'s>(block: Text<'s>, findings: &mut Findings) -> Content<'s> {
    let tree = syntax::parse_document(block, findings);
    if tree.header.is_empty() && tree.headings.is_empty() && tree.damaged {
        return Content::Nothing;
    }
    if let Some(excess) = tree.phases.iter().chain(&tree.run_scoped).nth(MAX_PHASES) {
        findings
            .add(Rule::OverLimit, excess.name.span(), format!("a document may have at most {MAX_PHASES} phases"))
            .help("divide it, and join the parts with `runs process`");
        return Content::Nothing;
    }
    let document = ir::lower(&tree, findings);
    document::check(block, &tree, &document, findings);
    let flow = flow::check(&document, findings);
    // A slip may have cost the graph an edge, and so turned a way back into a jump.
    if !findings.has_slip() {
        jumps::check(&document, &flow, findings);
    }
    Content::Process(Box::new(document), flow)
}

impl<'s> Checked<'s> {
    /// In the order of the file.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The diagnostics that stop a run. After [`Self::require_runnable`], a document with no plan has at least one.
    pub fn blocking(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.blocks_run())
    }

    /// Makes an error of each blank in a reference process, or of the process itself if it has none.
    pub fn require_runnable(&mut self) {
        let Content::Process(document, _) = &self.content else { return };
        let is_done =
            self.diagnostics.iter().any(|found| matches!(found.rule, Rule::OpenBlank | Rule::ReferenceProcess));
        if document.header.reference && !is_done {
            let mut findings = Findings(std::mem::take(&mut self.diagnostics));
            document::refuse_reference(self.block, document, &mut findings);
            self.diagnostics = findings.0;
            self.sort();
        }
    }

    /// For what other files and a workspace's settings have to say.
    pub fn amend(&mut self, change: impl FnOnce(&mut Vec<Diagnostic>)) {
        change(&mut self.diagnostics);
        self.sort();
    }

    fn sort(&mut self) {
        self.diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
    }

    pub fn kind(&self) -> Kind {
        match &self.content {
            Content::Process(document, _) if document.header.reference => Kind::Reference,
            Content::Test(_) => Kind::Test,
            Content::Nothing if self.file == FileKind::Test => Kind::Test,
            Content::Process(..) | Content::Nothing => Kind::Process,
        }
    }

    /// Whether this is ordinary Markdown, which a walk through a folder passes over.
    pub fn is_plain_page(&self) -> bool {
        let finds_nothing = |found: &Diagnostic| found.rule == Rule::NoProcess && found.span.start == found.span.end;
        self.file == FileKind::Page && self.diagnostics.iter().any(finds_nothing)
    }

    /// A document's id, or the one that a test case is for.
    pub fn id(&self) -> Option<String> {
        match &self.content {
            Content::Process(document, _) => document.header.id.map(Text::normalised),
            Content::Test(case) => case.process.as_ref().map(|id| id.value.clone()),
            Content::Nothing => None,
        }
    }

    pub fn version(&self) -> Option<u32> {
        self.document()?.0.header.version
    }

    pub fn is_runnable(&self) -> bool {
        self.kind() != Kind::Reference && self.blocking().next().is_none()
    }

    /// `None` for a test case, a reference process, or a document with a blocking error.
    pub fn plan(&self) -> Option<Plan> {
        let (document, flow) = self.document().filter(|_| self.is_runnable())?;
        lower::plan(document, flow)
    }

    pub fn document(&self) -> Option<(&Document<'s>, &Flow)> {
        if let Content::Process(document, flow) = &self.content { Some((document, flow)) } else { None }
    }

    pub fn case(&self) -> Option<&Case> {
        if let Content::Test(case) = &self.content { Some(case) } else { None }
    }

    /// The whole file, which is what spans count from.
    pub fn text(&self) -> &'s str {
        self.text
    }

    /// The document or the test case alone, as it stands in the file.
    pub fn source(&self) -> Text<'s> {
        self.block
    }

    /// The document alone, with LF line ends: the bytes of the text digest.
    pub fn block(&self) -> std::borrow::Cow<'s, str> {
        digests::with_line_feeds(self.block.raw)
    }

    pub fn text_digest(&self) -> Digest {
        Digest::of(&*self.block())
    }

    /// The digest of everything but the bindings.
    pub fn shape_digest(&self) -> Digest {
        digests::shape(&self.block())
    }

    pub fn lines(&self) -> &LineIndex {
        self.lines.get_or_init(|| LineIndex::new(self.text))
    }

    pub fn position(&self, diagnostic: &Diagnostic) -> Position {
        self.lines().position(diagnostic.span.start)
    }
}
