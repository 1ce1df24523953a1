//! Half-typed files. `APROC_TYPE_ALL=1` types every real document.

use agent_processes::check::{FileKind, check};
use serde_json::json;

use super::editor::{Editor, position};
use super::{ORDER, case, shop};
use crate::support::{documents_in, real_documents};

const REQUESTS: [&str; 12] = [
    "completion",
    "hover",
    "definition",
    "references",
    "documentHighlight",
    "rename",
    "codeAction",
    "formatting",
    "documentSymbol",
    "foldingRange",
    "semanticTokens/full",
    "aproc/graph",
];

/// After each key it asks one thing, each in its turn.
fn type_out(name: &str, text: &str) {
    let folder = shop();
    let mut editor = Editor::start(folder.path());
    editor.open(name, "");
    for (count, (at, key)) in text.char_indices().enumerate() {
        let here = position(text, at);
        editor.change(name, json!({ "range": { "start": here, "end": here }, "text": key }));
        let here = position(text, at + key.len_utf8());
        let params = json!({
            "textDocument": { "uri": editor.uri(name) }, "position": here, "range": { "start": here, "end": here },
            "newName": "other", "context": { "includeDeclaration": true, "diagnostics": [] },
            "options": { "tabSize": 2, "insertSpaces": true },
        });
        let request = REQUESTS[count % REQUESTS.len()];
        let method = if request.starts_with("aproc") { request.into() } else { format!("textDocument/{request}") };
        if let Err(why) = editor.ask(&method, params) {
            assert!(request == "rename" && !why.contains("aproc failed"), "{request} at {at} of {name}: {why}");
        }
    }
    let typed = editor.diagnostics(name);
    editor.change(name, json!({ "text": text }));
    assert_eq!(editor.diagnostics(name), typed, "{name}");
    assert!(!editor.messages.concat().contains("aproc failed"), "{name}");
}

#[test]
fn our_own_files_can_be_typed_a_key_at_a_time() {
    type_out("order.process.txt", &ORDER.replace('\n', "\r\n"));
    type_out("suite/redone.test.txt", &case());
}

#[test]
fn a_real_document_can_be_typed_a_key_at_a_time() {
    let Some(folder) = real_documents() else { return };
    let mut documents = documents_in(&folder);
    documents
        .retain(|(path, _)| std::env::var_os("APROC_TYPE_ALL").is_some() || path.ends_with("plan-a-page.process.txt"));
    assert!(!documents.is_empty());
    documents.iter().for_each(|(path, text)| type_out(path.file_name().unwrap().to_str().unwrap(), text));
}

#[test]
fn a_line_that_is_half_typed_does_not_mark_the_rest_of_the_file() {
    let Some(folder) = real_documents() else { return };
    let mut random = fastrand::Rng::with_seed(5);
    for (path, text) in documents_in(&folder) {
        let marked = |text: &str| {
            let checked = check(text, FileKind::of(&path));
            let line = |offset| checked.lines().position(offset).line;
            checked.diagnostics().iter().map(|found| line(found.span.end) - line(found.span.start) + 1).sum::<u32>()
        };
        let (clean, tries) = (marked(&text), if std::env::var_os("APROC_TYPE_ALL").is_some() { 3_000 } else { 40 });
        for at in std::iter::repeat_with(|| text.floor_char_boundary(random.usize(..text.len()))).take(tries) {
            let cut = [&text[..at], &text[at + text[at..].find('\n').unwrap_or(0)..]].concat();
            let line = text[..at].rsplit('\n').next().unwrap();
            assert!(
                marked(&cut) <= clean + 12,
                "{} with {line:?} marks {} more lines",
                path.display(),
                marked(&cut) - clean
            );
        }
    }
}

#[test]
fn a_half_typed_owner_does_not_turn_the_blanks_of_a_reference_into_errors() {
    let text = ORDER.replace("shop/place", "<team>/place").replace("head buyer   effective: 2026-01-05", "<");
    assert!(!crate::support::codes(&text.replace("prices", "<your prices>")).contains(&"open-blank"));
}
