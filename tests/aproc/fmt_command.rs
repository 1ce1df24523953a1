//! `aproc fmt`: files, exit codes, and the test cases that pin a document.

use std::io::Write as _;
use std::process::Stdio;

use agent_processes::check::{FileKind, check};

use crate::fmt::formatted;
use crate::support::{aproc, document, folder_with, phase_line, program};

fn untidy() -> String {
    document(&phase_line("a", "trigger"))
}

fn read(folder: &tempfile::TempDir, name: &str) -> String {
    std::fs::read_to_string(folder.path().join(name)).unwrap()
}

#[test]
fn check_and_diff_change_nothing() {
    let folder = folder_with(&[("p.process.txt", untidy().as_bytes()), ("README.md", b"#  plain")]);
    let output = aproc(folder.path(), &["fmt", "--check"]);
    assert_eq!((output.code, &*output.stdout), (1, "would format p.process.txt\n"));
    let output = aproc(folder.path(), &["fmt", "--diff"]);
    assert!(
        output.code == 1 && output.stdout.contains("\n-  roster: us\n") && output.stdout.contains("\n+  roster:  us\n")
    );
    assert_eq!(read(&folder, "p.process.txt"), untidy());
    assert_eq!(aproc(folder.path(), &["fmt"]).stdout, "formatted p.process.txt\n");
    assert_eq!(read(&folder, "p.process.txt"), formatted(&untidy()));
    assert_eq!(aproc(folder.path(), &["fmt", "--check"]).code, 0);
    assert_eq!(aproc(folder.path(), &["fmt", "absent.process"]).code, 2);
}

#[test]
fn a_syntax_error_leaves_that_file_alone() {
    let broken = untidy().replace("automation", "automaton");
    let folder = folder_with(&[("a.process", broken.as_bytes()), ("b.process", untidy().as_bytes())]);
    let output = aproc(folder.path(), &["fmt"]);
    assert_eq!((output.code, read(&folder, "a.process")), (1, broken));
    assert!(output.stderr.contains("a.process is left as it is") && output.stderr.contains("a.process:7:"));
    assert_eq!(read(&folder, "b.process"), formatted(&untidy()));
}

#[test]
fn utf_16_stays_utf_16() {
    let encoded = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let folder = folder_with(&[("p.process", &encoded(&untidy()))]);
    assert_eq!(aproc(folder.path(), &["fmt"]).code, 0);
    assert_eq!(std::fs::read(folder.path().join("p.process")).unwrap(), encoded(&formatted(&untidy())));
}

#[test]
fn cases_follow_their_document_or_are_named() {
    let (old, new) = (untidy(), formatted(&untidy()));
    let (old, new) = (check(&old, FileKind::Document), check(&new, FileKind::Document));
    let case =
        |digest: String| formatted(&format!("TEST: t for: team/sample digest: {digest}\nexpect: goal reached\n"));
    let (text, shape) = (case(old.text_digest().to_string()), case(old.shape_digest().to_string()));
    let stale = case(format!("sha256:{}", "0".repeat(64)));
    let folder = folder_with(&[
        ("p.process", old.text().as_bytes()),
        ("given/text.test.txt", text.as_bytes()),
        ("given/shape.test.txt", shape.as_bytes()),
        ("given/stale.test.txt", stale.as_bytes()),
        ("other/shape.test.txt", shape.as_bytes()),
    ]);
    let output = aproc(folder.path(), &["fmt", "given", "p.process"]);
    assert_eq!(output.code, 0);
    assert_eq!(read(&folder, "given/text.test.txt"), case(new.text_digest().to_string()));
    assert_eq!(read(&folder, "given/shape.test.txt"), case(new.shape_digest().to_string()));
    assert_eq!((read(&folder, "given/stale.test.txt"), read(&folder, "other/shape.test.txt")), (stale, shape));
    assert_eq!(output.stderr.matches("warning: ").count(), 1);
    assert!(output.stderr.contains("other/shape.test.txt") && output.stderr.contains("--update-digest"));
}

#[test]
fn standard_input_comes_back_formatted_or_as_it_was() {
    for (text, expected, code) in [(untidy(), formatted(&untidy()), 0), ("no  process".into(), "no  process".into(), 1)]
    {
        let mut command = program();
        command.args(["fmt", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((String::from_utf8(output.stdout).unwrap(), output.status.code()), (expected, Some(code)));
    }
}
