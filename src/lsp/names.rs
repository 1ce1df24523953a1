//! Requests about the name at a position.

use gen_lsp_types::{self as lsp, CompletionItemKind, TextDocumentPositionParams as At};

use super::positions::Positions;
use super::shelf::Scene;
use super::{Answer, Server};
use crate::assist::{Choice, ChoiceKind, Place, Thing};
use crate::diagnostic::wording::quote;

impl Server {
    fn at<T>(&self, at: &At, answer: impl FnOnce(&Scene<'_>, &Positions<'_>, u32) -> Answer<T>) -> Answer<T> {
        let Some(scene) = self.shelf.scene(&at.text_document.uri) else { return Ok(None) };
        let positions = scene.positions();
        answer(&scene, &positions, positions.offset(at.position))
    }

    pub(super) fn complete(&mut self, at: At) -> Answer<Vec<lsp::CompletionItem>> {
        self.at(&at, |scene, positions, offset| {
            let item = |(rank, choice): (usize, Choice)| lsp::CompletionItem {
                kind: Some(match choice.kind {
                    ChoiceKind::Key => CompletionItemKind::Property,
                    ChoiceKind::Word => CompletionItemKind::Keyword,
                    ChoiceKind::Level => CompletionItemKind::EnumMember,
                    ChoiceKind::Named(Thing::Process) => CompletionItemKind::Module,
                    ChoiceKind::Named(Thing::Phase) => CompletionItemKind::Function,
                    ChoiceKind::Named(Thing::Item) => CompletionItemKind::Variable,
                    ChoiceKind::Named(Thing::Key) => CompletionItemKind::Event,
                    ChoiceKind::Named(Thing::Role) => CompletionItemKind::Class,
                }),
                detail: Some(choice.about).filter(|about| !about.is_empty()),
                sort_text: Some(format!("{rank:05}")),
                text_edit: Some(positions.edit(choice.span, &choice.text).into()),
                label: choice.text,
                ..Default::default()
            };
            Ok(Some(scene.view().complete(offset).into_iter().enumerate().map(item).collect()))
        })
    }

    pub(super) fn hover(&mut self, at: At) -> Answer<lsp::Hover> {
        self.at(&at, |scene, positions, offset| {
            Ok(scene.view().hover(offset).map(|(span, value)| lsp::Hover {
                // It quotes the author, whose words must not be taken for markup.
                contents: lsp::MarkupContent { kind: lsp::MarkupKind::PlainText, value }.into(),
                range: Some(positions.range(span)),
            }))
        })
    }

    pub(super) fn definition(&mut self, at: At) -> Answer<Vec<lsp::Location>> {
        self.at(&at, |scene, _, offset| Ok(scene.view().definition(offset).map(|place| locations(scene, &[place]))))
    }

    pub(super) fn references(&mut self, params: lsp::ReferenceParams) -> Answer<Vec<lsp::Location>> {
        self.look_again(None);
        self.at(&params.text_document_position_params, |scene, _, offset| {
            let mut places = scene.view().references(offset);
            places.retain(|place| params.context.include_declaration || !place.declares);
            Ok(Some(locations(scene, &places)))
        })
    }

    pub(super) fn occurrences(&mut self, at: At) -> Answer<Vec<lsp::DocumentHighlight>> {
        self.at(&at, |scene, positions, offset| {
            let mark = |place: &Place| lsp::DocumentHighlight {
                range: positions.range(place.span),
                kind: Some(if place.declares {
                    lsp::DocumentHighlightKind::Write
                } else {
                    lsp::DocumentHighlightKind::Read
                }),
            };
            Ok(Some(scene.view().occurrences(offset).iter().map(mark).collect()))
        })
    }

    pub(super) fn prepare_rename(&mut self, at: At) -> Answer<lsp::Range> {
        self.at(&at, |scene, positions, offset| Ok(scene.view().renameable(offset)?.map(|span| positions.range(span))))
    }

    pub(super) fn rename(&mut self, params: lsp::RenameParams) -> Answer<lsp::WorkspaceEdit> {
        // Edits to a file that has changed on disk would land in the wrong places.
        self.look_again(None);
        self.at(&params.text_document_position_params, |scene, _, offset| {
            let edits = scene.view().rename(offset, &params.new_name)?.into_iter().map(|(file, edits)| {
                let (entry, positions) = (scene.entries[file], Positions::new(&scene.entries[file].file.text));
                (entry, edits.into_iter().map(|(span, new)| positions.edit(span, new)).collect())
            });
            if scene.entries[scene.index].settings.root.is_some() && scene.view().is_unpaired_role(offset) {
                let role = quote(&params.new_name);
                self.show(
                    lsp::MessageType::Warning,
                    format!("aproc.toml is not changed. For runs, say under [roster] who holds {role}."),
                );
            }
            Ok(Some(self.workspace_edit(edits)))
        })
    }
}

fn locations(scene: &Scene<'_>, places: &[Place]) -> Vec<lsp::Location> {
    let by_file = places.chunk_by(|one, other| one.file == other.file).flat_map(|places| {
        let entry = scene.entries[places[0].file];
        let positions = Positions::new(&entry.file.text);
        places.iter().map(move |place| lsp::Location { uri: entry.uri.clone(), range: positions.range(place.span) })
    });
    by_file.collect()
}
