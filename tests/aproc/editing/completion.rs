//! What is offered, in files that stop at the cursor and in files that go on after it.

use serde_json::json;

use super::editor::{Editor, position};
use super::{ORDER, case, shop};

fn offered(editor: &mut Editor, name: &str, text: &str, offset: usize) -> String {
    editor.open(name, text);
    let items = editor.ask_of("completion", name, json!({ "position": position(text, offset) })).unwrap();
    items.as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap()).collect::<Vec<_>>().join(" | ")
}

/// Each row has the text before the cursor, and how the choices start.
fn expect(name: &str, text: &str, rows: &[(&str, &str)]) {
    let folder = shop();
    if name.ends_with(".md") {
        std::fs::remove_file(folder.path().join("order.process.txt")).unwrap();
    }
    let mut editor = Editor::start(folder.path());
    for (before, choices) in rows {
        let offset = text.find(before).unwrap_or_else(|| panic!("{before} is not there")) + before.len();
        let line_end = offset + text[offset..].find(['\r', '\n']).unwrap();
        let whole = offered(&mut editor, name, &[&text[..offset], &text[line_end..]].concat(), offset);
        assert!(whole.starts_with(choices) && whole.is_empty() == choices.is_empty(), "after {before:?}: {whole}");
    }
}

#[test]
fn a_document_is_offered_keys_levels_phases_roles_and_processes() {
    let rows = [
        ("trigger   automation: ", "manual | assisted | supervised | autonomous | never"),
        ("vet   automation: ne", "manual"),
        ("a draft   ", "owner: | after: | automation: | by:"),
        ("a draft   owner: clerk   af", "after: | automation:"),
        ("a draft   owner: ", "head buyer | clerk | mailer | whoever starts the run"),
        ("(person)   after: ", "draft-order | vet | send | trigger"),
        ("after: draft-order + ", "draft-order | vet | send | automation:"),
        ("  send        - ", "harness: | human: | system: | convenes | runs process"),
        ("runs process sh", "shop/vet-a-seller v1"),
        ("until: ", "draft-order | vet | sign | send | run close"),
        ("  draft-order -> ", "draft-order | vet | sign | send"),
        ("wrong   ", "limit:"),
        ("wanted, ", "required | optional"),
        ("ledger (", "read | write"),
        ("harness: 😀 a ", ""),
        ("[draft]: the ", ""),
        ("\nconc", "from: | carries: | watch: | concurrency:"),
        ("\nmeas", "policy: | measures:"),
        ("\n  da", "data:"),
    ];
    expect("order.process.txt", ORDER, &rows);
    expect("order.process.txt", &ORDER.replace('\n', "\r\n"), &rows);
    expect(
        "page.md",
        &format!("# Orders 😀\n\n```\n{ORDER}```\n\nSee ab\n"),
        &[&rows[..], &[("See a", ""), ("# Ord", "")]].concat(),
    );
}

#[test]
fn a_case_is_offered_the_names_of_its_document() {
    let rows = [
        ("for: ", "shop/place-an-order | shop/vet-a-seller"),
        ("digest: ", "sha256:"),
        ("carried: ", "wish-list"),
        ("answer: ", "draft-order | vet | sign | send | goal"),
        ("answer: vet/s", "sign | goal"),
        ("vet/sign = ", "approve | changes: | reject:"),
        ("changes: [", "redo"),
        ("[redo] too ", ""),
        ("\nstand", "carried: | answer: | stand-in: | expect:"),
        ("expect: ", "goal reached"),
        ("ran draft-order, ", "draft-order | vet"),
    ];
    expect("suite/redone.test.txt", &case(), &rows);
}

#[test]
fn an_empty_file_is_offered_its_first_key() {
    let folder = shop();
    let mut editor = Editor::start(folder.path());
    assert!(offered(&mut editor, "new.process", "", 0).starts_with("PROCESS: | id:"));
    assert!(offered(&mut editor, "new.test.txt", "T", 1).starts_with("TEST: | for:"));
}
