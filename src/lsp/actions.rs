//! Quick fixes and formatting.

use gen_lsp_types::{self as lsp, CodeActionKind, TextEdit};

use super::diagnostics::convert;
use super::shelf::Entry;
use super::{Answer, Server};
use crate::author::fix::{fix, replacement};
use crate::author::fmt;
use crate::check::check;
use crate::diagnostic::Rule;
use crate::diagnostic::wording::{counted, quote};
use crate::library::Card;

impl Server {
    pub(super) fn code_actions(&mut self, params: lsp::CodeActionParams) -> Answer<Vec<lsp::CodeAction>> {
        let uri = &params.text_document.uri;
        let Some(scene) = self.shelf.scene(uri) else { return Ok(None) };
        let (entry, positions, found) = (scene.entries[scene.index], scene.positions(), self.diagnostics(&scene));
        let action = |title: String, kind, edit| lsp::CodeAction {
            title,
            kind: Some(kind),
            edit: Some(self.workspace_edit([(entry, vec![edit])])),
            ..Default::default()
        };
        let is_asked =
            |kind: &str| params.context.only.as_ref().map(|only| only.iter().any(|it| kind.starts_with(it.as_str())));
        let [start, end] = [params.range.start, params.range.end].map(|position| positions.offset(position));
        let here = found.iter().filter(|found| found.span.start <= end && start <= found.span.end);
        let mut actions = Vec::new();
        for found in here.filter(|_| is_asked("quickfix") != Some(false)) {
            let mut repairs: Vec<_> = replacement(found)
                .map(|new| {
                    (if new.is_empty() { "Remove it".into() } else { format!("Write {}", quote(new)) }, new.to_owned())
                })
                .into_iter()
                .collect();
            if let (Rule::StaleDigest, Card::Case(case)) = (found.rule, &entry.file.card)
                && let Some(subject) = scene.library.subject_of(case).map(|at| scene.library.file(at).check())
            {
                repairs.push(("Pin the document's text as it is now".into(), subject.text_digest().to_string()));
                repairs.push(("Pin all but its bindings".into(), subject.shape_digest().to_string()));
            }
            actions.extend(repairs.into_iter().map(|(title, new)| lsp::CodeAction {
                diagnostics: Some(vec![convert(found, uri, &positions)]),
                ..action(title, CodeActionKind::QuickFix, positions.edit(found.span, new))
            }));
        }
        // Editors ask at every move of the cursor, and for this one by name.
        if is_asked("source.fixAll") == Some(true) {
            let fixed = fix(&entry.file.text, entry.file.kind, |it| {
                entry.settings.reports(&entry.real, &Default::default(), it)
            });
            let title = || "Make every safe repair".to_owned();
            actions
                .extend(fixed.map(|(text, _)| action(title(), CodeActionKind::SourceFixAll, positions.edit_to(&text))));
        }
        Ok(Some(actions))
    }

    /// A file that cannot be formatted shows why already, so it gets no edit and no further message.
    pub(super) fn format(&mut self, params: lsp::DocumentFormattingParams) -> Answer<Vec<TextEdit>> {
        let Some(scene) = self.shelf.scene(&params.text_document.uri) else { return Ok(None) };
        let (file, before) = (scene.view().file(), scene.view().file().check());
        let Ok(text) = fmt::format_checked(&before, file.kind) else { return Ok(None) };
        let pins = fmt::Pins::between(&before, &check(&text, file.kind));
        let pinned = scene
            .entries
            .iter()
            .filter_map(|entry| if let Card::Case(case) = &entry.file.card { case.digest.as_ref() } else { None });
        if let stale @ 1.. = pinned.filter(|pin| pins.get(pin.value).is_some()).count() {
            let message = format!(
                "The new layout has a new digest. `aproc test --update-digest` pins {} to it.",
                counted(stale, "test case")
            );
            self.show(lsp::MessageType::Info, message);
        }
        Ok(Some((text != file.text).then(|| scene.positions().edit_to(&text)).into_iter().collect()))
    }

    pub(super) fn workspace_edit<'e>(
        &self,
        edits: impl IntoIterator<Item = (&'e Entry, Vec<TextEdit>)>,
    ) -> lsp::WorkspaceEdit {
        let versioned = |(entry, edits): (&Entry, Vec<TextEdit>)| {
            let text_document_identifier = lsp::TextDocumentIdentifier { uri: entry.uri.clone() };
            lsp::DocumentChange::from(lsp::TextDocumentEdit {
                text_document: lsp::OptionalVersionedTextDocumentIdentifier {
                    version: entry.version,
                    text_document_identifier,
                },
                edits: edits.into_iter().map(Into::into).collect(),
            })
        };
        let edits = edits.into_iter();
        if self.client.checks_versions {
            lsp::WorkspaceEdit { document_changes: Some(edits.map(versioned).collect()), ..Default::default() }
        } else {
            lsp::WorkspaceEdit {
                changes: Some(edits.map(|(entry, edits)| (entry.uri.clone(), edits)).collect()),
                ..Default::default()
            }
        }
    }
}
