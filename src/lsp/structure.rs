//! Requests about a file as a whole: its outline, folds, colours and picture.

use gen_lsp_types::{self as lsp, SymbolKind};
use serde::{Deserialize, Serialize};

use super::positions::Positions;
use super::shelf::Entry;
use super::{Answer, Server};
use crate::assist::{Colour, Node, NodeKind, Thing, highlight, outline};
use crate::author::graph;
use crate::check::Checked;

pub const TOKEN_TYPES: [&str; 11] = [
    "keyword",
    "property",
    "modifier",
    "enumMember",
    "operator",
    "typeParameter",
    "namespace",
    "function",
    "variable",
    "event",
    "type",
];
/// `readonly` marks the level of a gate.
pub const TOKEN_MODIFIERS: [&str; 2] = ["declaration", "readonly"];
const MOST_SYMBOLS: usize = 500;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Whole {
    text_document: lsp::TextDocumentIdentifier,
}

#[derive(Serialize)]
pub struct Picture {
    svg: String,
    /// Where each `data-phase` of the picture is declared.
    phases: Vec<PhaseAt>,
    /// The errors that stop a run. While there are any, the picture may lack something.
    errors: usize,
}

#[derive(Serialize)]
struct PhaseAt {
    name: String,
    range: lsp::Range,
}

impl Server {
    fn whole<T>(
        &self,
        of: &Whole,
        answer: impl FnOnce(&Entry, &Checked<'_>, &Positions<'_>) -> Answer<T>,
    ) -> Answer<T> {
        let Some(entry) = self.shelf.entry(&of.text_document.uri) else { return Ok(None) };
        let checked = entry.file.check();
        if checked.is_plain_page() { Ok(None) } else { answer(entry, &checked, &Positions::new(&entry.file.text)) }
    }

    pub(super) fn outline(&mut self, of: Whole) -> Answer<lsp::DocumentSymbolResponse> {
        self.whole(&of, |entry, checked, positions| {
            let nodes = outline(checked);
            Ok(Some(if self.client.nests_symbols {
                nested(&nodes, positions).into()
            } else {
                flat(&nodes)
                    .map(|(node, parent)| information(entry, positions, node, parent.map(|it| it.name.clone())))
                    .collect::<Vec<_>>()
                    .into()
            }))
        })
    }

    /// Processes by name or id, phases and test cases, whose names hold the query.
    pub(super) fn find_symbols(&mut self, params: lsp::WorkspaceSymbolParams) -> Answer<Vec<lsp::SymbolInformation>> {
        self.look_again(None);
        let query = regex::escape(params.query.trim());
        let query = regex::bytes::RegexBuilder::new(&query)
            .unicode(false)
            .case_insensitive(true)
            .build()
            .map_err(|it| it.to_string())?;
        let has = |text: &str| query.is_match(text.as_bytes());
        let found = self.shelf.entries().filter(|entry| has(&entry.file.text)).flat_map(|entry| {
            let (checked, positions) = (entry.file.check(), Positions::new(&entry.file.text));
            let (nodes, id) = (outline(&checked), checked.id());
            let is_sought = |node: &&Node| match node.kind {
                NodeKind::Process => has(&node.name) || has(&node.detail),
                NodeKind::Phase | NodeKind::Case => has(&node.name),
                _ => false,
            };
            let sought = flat(&nodes).map(|(node, _)| node).filter(is_sought).take(MOST_SYMBOLS).map(|node| {
                let mut found = information(entry, &positions, node, id.clone());
                // An editor narrows the list again, by name alone.
                if !has(&node.name) {
                    found.base_symbol_information.name.clone_from(&node.detail);
                }
                found
            });
            sought.collect::<Vec<_>>()
        });
        Ok(Some(found.take(MOST_SYMBOLS).collect()))
    }

    pub(super) fn folds(&mut self, of: Whole) -> Answer<Vec<lsp::FoldingRange>> {
        self.whole(&of, |_, checked, positions| {
            let nodes = outline(checked);
            let ranges = flat(&nodes).map(|(node, _)| positions.range(node.span));
            let folds = ranges.map(|range| lsp::FoldingRange {
                start_line: range.start.line,
                end_line: range.end.line,
                ..Default::default()
            });
            Ok(Some(folds.filter(|fold| fold.start_line < fold.end_line).collect()))
        })
    }

    pub(super) fn colours(&mut self, of: Whole) -> Answer<lsp::SemanticTokens> {
        self.whole(&of, |_, checked, positions| {
            let mut last = lsp::Position::default();
            let tokens = highlight(checked).into_iter().map(|patch| {
                let lsp::Range { start, end } = positions.range(patch.span);
                let before = std::mem::replace(&mut last, start);
                let is_gate = matches!(patch.colour, Colour::Level(level) if level.is_gate());
                lsp::SemanticToken {
                    delta_line: start.line - before.line,
                    delta_start: start.character - if start.line == before.line { before.character } else { 0 },
                    length: end.character - start.character,
                    token_type: token_type(patch.colour),
                    token_modifiers_bitset: u32::from(patch.declares) | u32::from(is_gate) << 1,
                }
            });
            Ok(Some(lsp::SemanticTokens { result_id: None, data: tokens.collect() }))
        })
    }

    pub(super) fn picture(&mut self, of: Whole) -> Answer<Picture> {
        self.whole(&of, |_, checked, positions| {
            let Some((document, flow)) = checked.document() else { return Ok(None) };
            let svg = graph::svg(document, flow).map_err(|why| why.to_string())?;
            let phases = document.work();
            let phases = phases
                .map(|phase| PhaseAt { name: phase.name.normalised(), range: positions.range(phase.name.span()) });
            Ok(Some(Picture { svg, phases: phases.collect(), errors: checked.blocking().count() }))
        })
    }
}

fn token_type(colour: Colour) -> u32 {
    let name = match colour {
        Colour::Section => "keyword",
        Colour::Key => "property",
        Colour::Form => "modifier",
        Colour::Level(_) => "enumMember",
        Colour::Arrow => "operator",
        Colour::Blank => "typeParameter",
        Colour::Named(Thing::Process) => "namespace",
        Colour::Named(Thing::Phase) => "function",
        Colour::Named(Thing::Item) => "variable",
        Colour::Named(Thing::Key) => "event",
        Colour::Named(Thing::Role) => "type",
    };
    TOKEN_TYPES.iter().take_while(|known| **known != name).count() as u32
}

fn symbol_kind(kind: NodeKind) -> SymbolKind {
    match kind {
        NodeKind::Process => SymbolKind::Module,
        NodeKind::Case => SymbolKind::Method,
        NodeKind::Section => SymbolKind::Namespace,
        NodeKind::Phase => SymbolKind::Function,
        NodeKind::Route => SymbolKind::Event,
        NodeKind::Line => SymbolKind::Field,
    }
}

/// Each node, with its parent.
fn flat(nodes: &[Node]) -> impl Iterator<Item = (&Node, Option<&Node>)> {
    nodes
        .iter()
        .flat_map(|node| [(node, None)].into_iter().chain(node.children.iter().map(move |child| (child, Some(node)))))
}

#[expect(deprecated, reason = "the protocol's type has the field, and no default")]
fn nested(nodes: &[Node], positions: &Positions<'_>) -> Vec<lsp::DocumentSymbol> {
    let symbol = |node: &Node| lsp::DocumentSymbol {
        name: node.name.clone(),
        detail: Some(node.detail.clone()).filter(|detail| !detail.is_empty()),
        kind: symbol_kind(node.kind),
        range: positions.range(node.span),
        selection_range: positions.range(node.name_span),
        children: Some(nested(&node.children, positions)),
        tags: None,
        deprecated: None,
    };
    nodes.iter().map(symbol).collect()
}

#[expect(deprecated, reason = "the protocol's type has the field, and no default")]
fn information(
    entry: &Entry,
    positions: &Positions<'_>,
    node: &Node,
    container_name: Option<String>,
) -> lsp::SymbolInformation {
    let (name, kind) = (node.name.clone(), symbol_kind(node.kind));
    lsp::SymbolInformation {
        base_symbol_information: lsp::BaseSymbolInformation { name, kind, tags: None, container_name },
        location: lsp::Location { uri: entry.uri.clone(), range: positions.range(node.name_span) },
        deprecated: None,
    }
}
