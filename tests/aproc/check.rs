//! The command: its exit codes, its JSON, and what it prints.

use std::process::Stdio;

use agent_processes::check::{FileKind, check};
use agent_processes::report;
use serde_json::json;

use crate::support::{aproc, corpus, document, folder_with, phase_line, program, valid};

#[test]
fn json_places_a_fault_by_line_and_character() {
    let text = valid("pay-an-invoice.process.txt")
        .replace("treasurer   after: match-order", "trésorière 💶   after: match-ordre");
    let folder = folder_with(&[("pay.process.txt", text.as_bytes())]);
    let output = aproc(folder.path(), &["check", "--format", "json"]);
    assert_eq!(output.code, 1);
    let file = &output.json()["files"][0];
    assert_eq!((&file["path"], &file["kind"]), (&json!("pay.process.txt"), &json!("process")));
    assert_eq!((&file["id"], &file["runnable"]), (&json!("finance/pay-an-invoice"), &json!(false)));
    assert_eq!(
        file["diagnostics"],
        json!([{
            "code": "unknown-phase", "severity": "error", "blocks_run": true, "section": "6.1",
            "message": "there is no phase called `match-ordre`", "help": null, "suggestion": "match-order",
            "line": 10, "column": 46, "end_line": 10, "end_column": 57, "related": [],
        }])
    );
    let checked = check(&text, FileKind::Document);
    assert_eq!(
        report::one_line("pay", &checked, &checked.diagnostics()[0]),
        "pay:10:46: there is no phase called `match-ordre`; did you mean `match-order`?"
    );
}

#[test]
fn a_warning_exits_0_and_an_error_that_does_not_block_exits_1() {
    for (name, code) in [("undefined-line.process.txt", 0), ("missing-quality-gate.process.txt", 1)] {
        let output = aproc(&corpus("broken"), &["check", name, "--format", "json"]);
        assert_eq!((output.code, &output.json()["files"][0]["runnable"]), (code, &json!(true)), "{name}");
    }
}

#[test]
fn a_reference_process_conforms_until_it_must_be_runnable() {
    let args = ["check", "lend-a-laptop.md", "--format", "json"];
    let output = aproc(&corpus("valid"), &args);
    let file = &output.json()["files"][0];
    assert_eq!((output.code, &file["kind"], &file["runnable"]), (0, &json!("reference"), &json!(false)));

    let output = aproc(&corpus("valid"), &[&args[..], &["--runnable"]].concat());
    let found = output.json()["files"][0]["diagnostics"].as_array().unwrap().clone();
    assert_eq!((output.code, found.len()), (1, 14));
    assert!(found.iter().all(|blank| blank["code"] == "open-blank"));
    // Positions are the page's, and not the block's.
    assert_eq!((&found[0]["line"], &found[0]["column"]), (&json!(11), &json!(35)));
}

#[test]
fn bad_usage_exits_2() {
    assert_eq!(aproc(&corpus("valid"), &["check", "--format", "yaml"]).code, 2);
}

#[test]
#[cfg(unix)]
fn neither_a_document_nor_its_name_can_move_the_cursor() {
    let text = document(&phase_line("a", "\u{1b}[2J\u{9b}1A\u{202e}gone\u{85}\u{7f}"));
    let folder = folder_with(&[("\u{1b}[H\n\u{202e}.process.txt", text.as_bytes()), ("\u{1b}[1A.process", b"\0")]);
    for args in [&["check"][..], &["check", "--format", "json"], &["ir", "\u{1b}[H\n\u{202e}.process.txt"]] {
        let output = aproc(folder.path(), args);
        let printed = output.stdout + &output.stderr;
        assert!(printed.contains("hidden-character"), "{printed}");
        assert!(!printed.contains(|c: char| c != '\n' && c.is_control() || c == '\u{202e}'), "{printed:?}");
    }
    assert_eq!(report::printable("a\tb\r\n\u{1b}[m\u{2066}é"), "a b␍␊␛[m\u{fffd}é");
}

#[test]
fn a_closed_pipe_keeps_the_exit_code_and_says_nothing() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = program().arg("check").arg(corpus("broken")).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(1), &b""[..]));
}

#[test]
fn only_the_text_digest_covers_the_bindings() {
    let text = valid("pay-an-invoice.process.txt");
    let digests = |text: &str, kind| {
        let checked = check(text, kind);
        (checked.text_digest(), checked.shape_digest())
    };
    let (whole, shape) = digests(&text, FileKind::Document);
    assert_eq!(whole, agent_processes::digest::Digest::of(&text));
    let rebound = digests(&text.replace("the finance team", "clerk: ana"), FileKind::Document);
    assert!(rebound.0 != whole && rebound.1 == shape);
    assert_ne!(digests(&text.replace("never", "manual"), FileKind::Document).1, shape);
    let page = format!("# Title\n\n```text\n{text}```\nMore.\n");
    for line_end in ["\n", "\r\n", "\r"] {
        assert_eq!(digests(&page.replace('\n', line_end), FileKind::Page), (whole, shape));
    }
}
