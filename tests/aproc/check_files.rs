//! Reading files and walking folders.

use crate::support::{aproc, folder_with, valid};

#[test]
fn a_file_that_cannot_be_read_is_named_with_its_cause() {
    let folder = folder_with(&[
        ("picture.process", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"),
        ("latin.process", b"PROCESS: a\nowner: Ren\xe9e\n"),
        ("folder/.keep", b""),
    ]);
    std::fs::File::create(folder.path().join("huge.process")).unwrap().set_len(17 << 20).unwrap();
    for (command, name, cause) in [
        ("check", "picture.process", "it is not a text file"),
        ("check", "latin.process", "line 2 is not valid UTF-8"),
        ("check", "huge.process", "it is larger than 16 MiB"),
        ("check", "absent.process", "there is no such file"),
        ("ir", "folder", "it is a folder"),
    ] {
        let output = aproc(folder.path(), &[command, name]);
        assert_eq!(output.code, 2);
        assert!(output.stderr.starts_with(&format!("error: cannot read {name}: {cause}")), "{}", output.stderr);
    }
}

#[test]
fn an_empty_or_truncated_file_is_an_error_with_a_cause() {
    let text = valid("pay-an-invoice.process.txt");
    let cut = &text[..text.find("ver\nhandoffs").unwrap()];
    let folder = folder_with(&[("empty.process", b""), ("cut.process", cut.as_bytes()), ("notes.md", b"# Notes\n")]);
    for (name, cause) in [
        ("empty.process", "this file is empty"),
        ("cut.process", "`ne` is not an automation level"),
        ("notes.md", "no fenced block that starts with `PROCESS:`"),
    ] {
        let output = aproc(folder.path(), &["check", name]);
        assert_eq!(output.code, 1);
        assert!(output.stdout.contains(cause), "{}", output.stdout);
    }
}

#[test]
fn a_byte_order_mark_decides_the_encoding() {
    let text = format!("\u{feff}{}", valid("recall-a-batch.process.txt").replace("Ines", "Inês"));
    let little: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<_> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let folder = folder_with(&[
        ("plain", &text.as_bytes()[3..]),
        ("marked", text.as_bytes()),
        ("little", &little),
        ("big", &big),
    ]);
    let plain = aproc(folder.path(), &["ir", "plain"]).stdout;
    assert!(plain.contains("Inês"));
    for name in ["marked", "little", "big"] {
        assert_eq!(aproc(folder.path(), &["ir", name]).stdout, plain, "{name}");
    }
}

#[test]
fn a_walk_is_sorted_and_passes_over_what_is_not_a_process() {
    let (text, page) = (valid("pay-an-invoice.process.txt"), valid("lend-a-laptop.md"));
    let numbered: Vec<_> = (10..40).map(|number| format!("many/{number}.process")).collect();
    let mut files: Vec<(&str, &[u8])> = vec![
        ("z.process.txt", text.as_bytes()),
        ("docs/laptop.md", page.as_bytes()),
        ("README.md", b"A document starts with PROCESS: and a name.\n"),
        ("old.md", b"caf\xe9\n"),
        ("notes.txt", b"anything"),
        (".hidden/a.process", b"broken"),
        (".ignore", b"drafts/\n"),
        ("drafts/a.process", b"broken"),
    ];
    files.extend(numbered.iter().map(|name| (name.as_str(), text.as_bytes())));
    let output = aproc(folder_with(&files).path(), &["check", "--format", "json", "--ignore", "duplicate-id"]);
    assert_eq!(output.code, 0, "{}", output.stderr);
    let json = output.json();
    let paths: Vec<_> = json["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap()).collect();
    assert_eq!(paths, [&["docs/laptop.md".to_owned()], &numbered[..], &["z.process.txt".to_owned()]].concat());
}

#[test]
fn one_unreadable_file_does_not_hide_the_others() {
    let folder = folder_with(&[("a.process", valid("pay-an-invoice.process.txt").as_bytes()), ("b.process", b"\0")]);
    let output = aproc(folder.path(), &["check", "--format", "json"]);
    let json = output.json();
    assert_eq!(output.code, 2);
    assert_eq!(
        (json["files"][0]["path"].as_str(), json["unreadable"][0]["path"].as_str()),
        (Some("a.process"), Some("b.process"))
    );
}

#[test]
fn finding_nothing_to_check_is_not_a_pass() {
    let output = aproc(folder_with(&[("README.md", b"# Hello\n")]).path(), &["check"]);
    assert_eq!(output.code, 2);
    assert!(output.stderr.contains("found no *.process.txt"));
}
