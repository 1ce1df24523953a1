//! The server says what `aproc check` says, and keeps up with the editor and the disk.

use std::path::Path;

use serde_json::{Value, json};

use super::editor::Editor;
use super::{ORDER, VET, case, shop};
use crate::support::{aproc, corpus, real_documents};

fn codes(editor: &mut Editor, name: &str) -> Vec<String> {
    editor.diagnostics(name).iter().map(|found| found["code"].as_str().unwrap().to_owned()).collect()
}

/// Returns how many diagnostics there were.
fn compare_with_check(folder: &Path) -> usize {
    let (mut editor, mut count) = (Editor::start(folder), 0);
    for file in aproc(folder, &["check", "--format", "json"]).json()["files"].as_array().unwrap() {
        let name = file["path"].as_str().unwrap();
        let text = agent_processes::files::read_text(&folder.join(name)).unwrap();
        let place = |line: &Value, column: &Value| {
            let (line, column) = (line.as_u64().unwrap() as usize - 1, column.as_u64().unwrap() as usize - 1);
            let before = text.split('\n').nth(line).unwrap().chars().take(column);
            json!({ "line": line, "character": before.map(char::len_utf16).sum::<usize>() })
        };
        let expected = file["diagnostics"].as_array().unwrap().iter().map(|found| {
            let range = json!({ "start": place(&found["line"], &found["column"]), "end": place(&found["end_line"], &found["end_column"]) });
            json!([found["code"], if found["severity"] == "error" { 1 } else { 2 }, range, found["message"]])
        });
        editor.open(name, &text);
        let shown = editor.diagnostics(name).into_iter().map(|found| {
            json!([found["code"], found["severity"], found["range"], found["message"].as_str().unwrap().lines().next()])
        });
        count += expected.len();
        assert_eq!(shown.collect::<Vec<_>>(), expected.collect::<Vec<_>>(), "{name}");
        editor.tell("textDocument/didClose", json!({ "textDocument": { "uri": editor.uri(name) } }));
    }
    count
}

#[test]
fn the_corpus_gets_the_diagnostics_of_check() {
    assert!(compare_with_check(&corpus("")) > 100);
    for library in corpus("libraries").read_dir().unwrap() {
        assert!(compare_with_check(&library.unwrap().path()) > 0);
    }
}

#[test]
fn the_real_documents_get_the_diagnostics_of_check() {
    let Some(folder) = real_documents() else { return };
    assert!(compare_with_check(&folder) > 10);
}

#[test]
fn an_edit_to_one_file_shows_in_the_others_until_it_is_thrown_away() {
    let folder = shop();
    let mut editor = Editor::start(folder.path());
    editor.open("order.process.txt", ORDER);
    editor.open("suite/redone.test.txt", &case());
    assert_eq!(
        [codes(&mut editor, "order.process.txt"), codes(&mut editor, "suite/redone.test.txt")].concat(),
        [""; 0]
    );
    editor.open("vet.process.txt", &VET.replace("sign", "seal"));
    assert_eq!(codes(&mut editor, "suite/redone.test.txt"), ["case-mismatch"; 2]);
    editor.change("vet.process.txt", json!({ "text": VET.replace("never", "nevr") }));
    assert_eq!(codes(&mut editor, "order.process.txt"), ["inner-cannot-run"]);
    editor.tell("textDocument/didClose", json!({ "textDocument": { "uri": editor.uri("vet.process.txt") } }));
    for name in ["vet.process.txt", "order.process.txt", "suite/redone.test.txt"] {
        assert_eq!(codes(&mut editor, name), [""; 0]);
    }
}

#[test]
fn files_settings_and_the_baseline_are_followed_on_disk() {
    let folder = shop();
    let mut editor = Editor::start(folder.path());
    editor.open("order.process.txt", ORDER);
    let mut after = |change: &dyn Fn(&Path)| {
        editor.diagnostics("order.process.txt");
        change(folder.path());
        editor.tell("workspace/didChangeWatchedFiles", json!({ "changes": [] }));
        (codes(&mut editor, "order.process.txt").join(" "), editor.messages.len())
    };
    let config = |text: &'static str| move |folder: &Path| std::fs::write(folder.join("aproc.toml"), text).unwrap();
    let unknown = || "unknown-process".to_owned();
    assert_eq!(after(&|folder| std::fs::remove_file(folder.join("vet.process.txt")).unwrap()), (unknown(), 0));
    assert_eq!(after(&config("[check]\nignore = ['unknown-process']")), (String::new(), 0));
    assert_eq!(after(&config("[check]\nignor = []")), (unknown(), 1));
    assert_eq!(after(&|_| ()), (unknown(), 1));
    assert_eq!(after(&config("")), (unknown(), 1));
    assert_eq!(after(&|folder| _ = aproc(folder, &["check", "--write-baseline"])), (String::new(), 1));
    assert!(editor.messages[0].contains("unknown field `ignor`"));
}

#[test]
fn a_plain_page_gets_nothing_and_an_unsaved_buffer_is_checked_alone() {
    let folder = shop();
    let mut editor = Editor::start(folder.path());
    editor.open("notes.md", "# Notes\n");
    assert_eq!(codes(&mut editor, "notes.md"), [""; 0]);
    editor.change("notes.md", json!({ "text": format!("# Notes\n\n```\n{VET}```\n") }));
    assert_eq!(codes(&mut editor, "notes.md"), ["duplicate-id"]);
    editor.open("untitled:1", &ORDER.replace("limit: 2", "limit: 0"));
    assert_eq!(codes(&mut editor, "untitled:1"), ["bad-limit"]);
}

#[test]
fn in_a_large_workspace_the_diagnostics_end_up_whole() {
    let folder = shop();
    for copy in 0..250 {
        std::fs::write(folder.path().join(format!("{copy}.process")), VET.replace("a-seller", &copy.to_string()))
            .unwrap();
    }
    let mut editor = Editor::start(folder.path());
    editor.open("order.process.txt", &ORDER.replace("seller v1", "seller v2").replace("limit: 2", "limit: 0"));
    assert_eq!(codes(&mut editor, "order.process.txt"), ["unknown-version", "bad-limit"]);
}
