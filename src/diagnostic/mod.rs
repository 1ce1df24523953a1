//! Spans, the line index, the table of rules, and the one diagnostic type.

mod lines;
pub mod reference;
mod rules;
pub mod wording;

use serde::Serialize;

pub use lines::{LineIndex, Position};
pub use rules::{Rule, Scope, Weight};

/// A range of bytes in a file's decoded text. In a Markdown page it counts from the top of the page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub rule: Rule,
    pub span: Span,
    /// What is wrong, in one sentence that stands alone.
    pub message: String,
    /// How to repair it.
    pub help: Option<String>,
    /// What was probably meant, as an exact replacement for the text at `span`.
    pub suggestion: Option<String>,
    /// Other places that are part of the same fault.
    pub related: Vec<(Span, String)>,
    /// It is a warning that the settings count as an error.
    pub is_denied: bool,
}

impl Diagnostic {
    pub fn new(rule: Rule, span: Span, message: impl Into<String>) -> Self {
        Self {
            rule,
            span,
            message: message.into(),
            help: None,
            suggestion: None,
            related: Vec::new(),
            is_denied: false,
        }
    }

    pub fn help(&mut self, help: impl Into<String>) -> &mut Self {
        self.help = Some(help.into());
        self
    }

    pub fn suggest(&mut self, suggestion: Option<impl Into<String>>) -> &mut Self {
        self.suggestion = suggestion.map(Into::into);
        self
    }

    pub fn related(&mut self, span: Span, note: impl Into<String>) -> &mut Self {
        self.related.push((span, note.into()));
        self
    }

    pub fn blocks_run(&self) -> bool {
        self.rule.weight() == Weight::Blocking
    }

    pub fn is_error(&self) -> bool {
        self.is_denied || self.rule.weight() != Weight::Warning
    }
}

/// Collects diagnostics as the layers find them.
#[derive(Debug, Default)]
pub struct Findings(pub Vec<Diagnostic>);

impl Findings {
    /// Whether something may have been misread. A blank stops a run too, but is read as it was meant.
    pub fn has_slip(&self) -> bool {
        self.0.iter().any(|found| found.blocks_run() && found.rule != Rule::OpenBlank)
    }

    pub fn add(&mut self, rule: Rule, span: Span, message: impl Into<String>) -> &mut Diagnostic {
        let index = self.0.len();
        self.0.push(Diagnostic::new(rule, span, message));
        &mut self.0[index]
    }
}
