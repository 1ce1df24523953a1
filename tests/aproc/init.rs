//! `aproc init`: the workspace that it makes works as it stands.

use std::path::Path;
use std::process::Command;

use crate::support::{aproc, folder_with};

fn works(folder: &Path, speaker: &[&str]) {
    let run = |args: &[&str], code: i32| {
        let output = aproc(folder, args);
        assert_eq!(output.code, code, "{args:?} as {speaker:?}: {}{}", output.stdout, output.stderr);
        output
    };
    let files = run(&["check", "--format", "json"], 0).json()["files"].take();
    assert_eq!(files.as_array().unwrap().len(), 4);
    assert!(files.as_array().unwrap().iter().all(|file| file["diagnostics"] == serde_json::json!([])), "{files}");
    run(&["fmt", "--check"], 0);
    run(&["test"], 0);
    let speaking = |args: &[&str], code| run(&[args, speaker, &["--json"]].concat(), code).json();
    let started = speaking(&["run", "publish-a-note.process.txt", "--carry", "news=100% \\n $HOME"], 3);
    assert_eq!(started["waiting"][0]["phase"], "approve-note");
    speaking(&["send", "1", "changes: And more."], 3);
    assert_eq!(speaking(&["send", "1", "yes", "--ask", "1.2"], 0)["goal_reached"], true);
    run(&["export", "1", "out"], 0);
    let notes =
        ignore::Walk::new(folder.join("out")).flatten().filter_map(|it| std::fs::read_to_string(it.path()).ok());
    assert!(notes.into_iter().any(|note| note == "To the team:\n100% \\n $HOME\nAnd more.\n"));
}

#[test]
fn a_new_workspace_checks_tests_and_runs() {
    let folder = folder_with(&[]);
    assert_eq!(aproc(folder.path(), &["init"]).code, 0);
    works(folder.path(), &[]);
}

#[test]
fn any_name_will_do() {
    for name in ["ada.lovelace@example.com", "CORP\\O'Brien \"Jo\"", "Scribe", "editor", "uid 1000", "{{digest}} 李"] {
        let folder = folder_with(&[]);
        assert_eq!(aproc(folder.path(), &["init", "a/b", "--as", name]).code, 0);
        works(&folder.path().join("a/b"), &["--as", name]);
    }
}

#[test]
fn the_commands_that_it_prints_complete_a_run() {
    let folder = folder_with(&[]);
    let output = aproc(folder.path(), &["init", "my team's", "--as", "Jo O'Brien"]);
    let commands: Vec<_> = output.stdout.lines().filter(|line| line.starts_with("  ")).collect();
    let script = format!("aproc() {{ \"$APROC\" \"$@\"; echo \"exit $?\"; }}\n{}", commands.join("\n"));
    let mut shell = Command::new("sh");
    let output =
        shell.args(["-c", &script]).env("APROC", env!("CARGO_BIN_EXE_aproc")).current_dir(&folder).output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    let exits: Vec<_> = stdout.lines().filter_map(|line| line.strip_prefix("exit ")).collect();
    assert_eq!(exits, ["0", "0", "3", "3", "0", "0"], "{stdout}");
}

#[test]
fn it_writes_nothing_if_a_file_is_in_the_way() {
    let folder = folder_with(&[("scribe.sh", b"mine")]);
    let output = aproc(folder.path(), &["init"]);
    assert!(output.code == 2 && output.stderr.contains("scribe.sh"));
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
    assert_eq!(std::fs::read(folder.path().join("scribe.sh")).unwrap(), b"mine");
}
