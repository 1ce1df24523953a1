//! A file's parts as a tree, for an outline, for folding and for finding a name.

use super::layout::{Entry, Layout};
use crate::check::Checked;
use crate::diagnostic::Span;
use crate::syntax::{Key, Kind, Section, Text};

const LONGEST_NAME: usize = 80;

#[derive(Debug)]
pub struct Node {
    pub name: String,
    pub detail: String,
    pub kind: NodeKind,
    pub span: Span,
    /// Within `span`.
    pub name_span: Span,
    pub children: Vec<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    Process,
    Case,
    Section,
    Phase,
    Route,
    Line,
}

/// The header, and then each section or each line of a test case.
pub fn outline(checked: &Checked<'_>) -> Vec<Node> {
    let Some(layout) = Layout::of(checked) else { return Vec::new() };
    let mut nodes: Vec<_> = layout.entries.iter().filter(|entry| entry.section.is_none()).map(node).collect();
    let mut entries = layout.entries[nodes.len()..].iter().peekable();
    for (index, &(section, heading)) in layout.headings.iter().enumerate() {
        let end = layout.headings.get(index + 1).map_or(u32::MAX, |(_, next)| next.start);
        let children: Vec<_> =
            std::iter::from_fn(|| entries.next_if(|entry| entry.text.start < end)).map(node).collect();
        let span = heading.span().to(children.last().map_or(heading.span(), |last| last.span));
        let (name, detail) = (section.name().into(), String::new());
        nodes.push(Node { name, detail, kind: NodeKind::Section, span, name_span: heading.span(), children });
    }
    nodes.retain(|node| !node.name.is_empty());
    nodes
}

fn node(entry: &Entry<'_>) -> Node {
    let values = |keys: &[Key]| {
        keys.iter().filter_map(|&key| entry.value(key)).map(Text::normalised).collect::<Vec<_>>().join(", ")
    };
    let line = entry.text.first_line();
    let head = entry.mark(Kind::Colon).map_or(line, |colon| entry.text.before(colon.start));
    let (kind, name, detail) = match (entry.section, entry.value(Key::Process), entry.value(Key::Test)) {
        (None, Some(name), _) => (NodeKind::Process, Some(name), values(&[Key::Id])),
        (None, _, Some(name)) => (NodeKind::Case, Some(name), values(&[Key::For])),
        (Some(Section::Phases | Section::RunScoped), ..) => {
            (NodeKind::Phase, entry.name(), values(&[Key::Owner, Key::Automation]))
        }
        (Some(Section::Handoffs | Section::Deviations), ..) => (NodeKind::Route, Some(head), String::new()),
        (Some(Section::Bindings), ..) => (NodeKind::Line, entry.fields.first().map(|field| field.label), String::new()),
        _ => (NodeKind::Line, Some(head), String::new()),
    };
    let name = name.filter(|name| !name.is_empty()).unwrap_or(line);
    let shown = name.normalised().chars().take(LONGEST_NAME).collect();
    Node { name: shown, detail, kind, span: entry.text.span(), name_span: name.span(), children: Vec::new() }
}
