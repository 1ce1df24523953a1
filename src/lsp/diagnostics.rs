//! The messages of `aproc check`, for each open file.

use gen_lsp_types::{self as lsp, Uri};

use super::Server;
use super::positions::Positions;
use super::shelf::{Entry, Scene};
use crate::diagnostic::Diagnostic;
use crate::report::with_advice;
use crate::settings::Choices;

impl Server {
    /// `first` is always told. A change to it may bear on the other open files, which are told if theirs differ.
    pub(super) fn publish(&mut self, first: Option<&Uri>) {
        let others = self.shelf.take_affected().into_iter().filter(|uri| Some(uri) != first);
        for uri in first.cloned().into_iter().chain(others) {
            let found = self.shelf.scene(&uri).map_or_else(Vec::new, |scene| self.diagnostics(&scene));
            self.tell(&uri, &found, Some(&uri) == first);
        }
    }

    /// Without what other files have to say.
    pub(super) fn publish_alone(&mut self, uri: &Uri) {
        let found = self.shelf.entry(uri).map(|entry| self.weighed(entry, Vec::new()));
        self.tell(uri, &found.unwrap_or_default(), true);
    }

    pub(super) fn withdraw(&mut self, uri: Uri) {
        self.shelf.published.remove(&uri);
        let diagnostics = Vec::new();
        self.notify::<lsp::PublishDiagnosticsNotification>(lsp::PublishDiagnosticsParams {
            uri,
            version: None,
            diagnostics,
        });
    }

    pub(super) fn diagnostics(&self, scene: &Scene<'_>) -> Vec<Diagnostic> {
        self.weighed(scene.entries[scene.index], scene.library.findings(scene.index))
    }

    fn weighed(&self, entry: &Entry, across: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let mut checked = entry.file.check();
        if checked.is_plain_page() {
            return Vec::new();
        }
        checked.amend(|diagnostics| {
            diagnostics.extend(across);
            entry.settings.weigh(&entry.real, &Choices::default(), diagnostics);
            let baseline = self.shelf.baselines.get(&entry.settings.baseline);
            baseline.map(|baseline| baseline.hide(&entry.real, &entry.file.text, diagnostics));
        });
        checked.diagnostics().to_vec()
    }

    fn tell(&mut self, uri: &Uri, found: &[Diagnostic], even_if_same: bool) {
        let Some(entry) = self.shelf.entry(uri) else { return };
        let (positions, version) = (Positions::new(&entry.file.text), entry.version);
        let diagnostics: Vec<_> = found.iter().map(|found| convert(found, uri, &positions)).collect();
        if self.shelf.published.insert(uri.clone(), diagnostics.clone()).as_ref() != Some(&diagnostics) || even_if_same
        {
            let uri = uri.clone();
            self.notify::<lsp::PublishDiagnosticsNotification>(lsp::PublishDiagnosticsParams {
                uri,
                version,
                diagnostics,
            });
        }
    }
}

pub fn convert(found: &Diagnostic, uri: &Uri, positions: &Positions<'_>) -> lsp::Diagnostic {
    let related = found.related.iter().map(|(span, note)| lsp::DiagnosticRelatedInformation {
        location: lsp::Location { uri: uri.clone(), range: positions.range(*span) },
        message: note.clone(),
    });
    lsp::Diagnostic {
        range: positions.range(found.span),
        severity: Some(if found.is_error() {
            lsp::DiagnosticSeverity::Error
        } else {
            lsp::DiagnosticSeverity::Warning
        }),
        code: Some(lsp::Code::String(found.rule.code().into())),
        source: Some("aproc".into()),
        message: lsp::Message::String(with_advice(found)),
        related_information: (!found.related.is_empty()).then(|| related.collect()),
        ..Default::default()
    }
}
