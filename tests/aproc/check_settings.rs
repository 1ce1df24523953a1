//! `[check]` in `aproc.toml`, its options on the command line, and the baseline.

use crate::support::{aproc, document, folder_of, found_in, phase_line};

/// It has an `on-call` warning for each of `phases`.
fn with_warnings(id: &str, phases: &[&str]) -> String {
    let lines: String = phases.iter().map(|name| phase_line(name, &format!("whoever asks for a {name}ing"))).collect();
    document(&(phase_line("sign", "trigger") + &lines)).replace("team/sample", &format!("team/{id}"))
}

fn library(config: &str) -> tempfile::TempDir {
    let old = with_warnings("old", &["call"]).replace("concurrency: runs may overlap\n", "");
    folder_of(&[("aproc.toml", config), ("new/a.process", &with_warnings("a", &["call"])), ("old/b.process", &old)])
}

#[test]
fn rules_are_ignored_everywhere_or_in_some_paths() {
    let all = ["new/a.process on-call", "old/b.process missing-concurrency", "old/b.process on-call"];
    for (config, options, left) in [
        ("", &[][..], &all[..]),
        ("[check]\nignore = ['on-call']", &[], &all[1..2]),
        ("[check]\nignore = ['warnings']", &[], &all[1..2]),
        ("", &["--ignore", "on-call,missing-concurrency"], &[]),
        ("[check.ignore-in]\n'old' = ['on-call', 'missing-concurrency']", &[], &all[..1]),
        ("[check]\nexclude = ['old/']", &[], &all[..1]),
        ("[check]\nexclude = ['*.process', '!a.process']", &[], &all[..1]),
        ("[check]\nexclude = ['old/']", &["old/b.process"], &all[1..]),
        ("", &["--exclude", "./new"], &all[1..]),
        ("[check]\nignore = ['on-call']", &["--deny", "on-call"], &all),
    ] {
        assert_eq!(found_in(library(config).path(), options), left, "{config} {options:?}");
    }
}

#[test]
fn settings_hold_from_any_folder() {
    let folder = library("[check.ignore-in]\n'/old/*.process' = ['on-call']");
    assert_eq!(found_in(&folder.path().join("old"), &[]), ["b.process missing-concurrency"]);
    assert_eq!(found_in(&folder.path().join("new"), &["../old"]), ["../old/b.process missing-concurrency"]);
}

#[test]
fn a_denied_warning_is_an_error_that_stops_no_run() {
    let folder = library("[check]\ndeny = ['warnings']");
    let output = aproc(folder.path(), &["check", "new", "--format", "json"]);
    let file = &output.json()["files"][0];
    assert_eq!(
        (output.code, &file["runnable"], &file["diagnostics"][0]["severity"]),
        (1, &true.into(), &"error".into())
    );
    let folder = library("[check]\ndeny = ['warnings']\nignore = ['on-call']");
    assert_eq!(aproc(folder.path(), &["check", "new"]).code, 0);
}

#[test]
fn a_wrong_setting_is_refused_once_with_its_cause() {
    for (config, cause) in [
        ("[check]\nignore = ['on-cal']", "did you mean `on-call`?"),
        ("[check]\nignore = ['cycle']", "`cycle` stops a run"),
        ("[check]\nignored = []", "unknown field `ignored`"),
        ("[chek]", "unknown field `chek`"),
        ("[check]\nexclude = ['{a']", "{a"),
        ("[check]\nexclude = 'old'", "expected a sequence"),
    ] {
        let output = aproc(library(config).path(), &["check"]);
        assert_eq!(output.code, 2);
        assert!(output.stderr.contains(cause) && output.stderr.matches("aproc.toml").count() == 1, "{}", output.stderr);
    }
    assert_eq!(aproc(library("").path(), &["check", "--ignore", "cycle"]).code, 2);
}

#[test]
fn a_baseline_hides_old_faults_wherever_they_move_and_no_new_ones() {
    let folder = library("");
    let (root, file) = (folder.path(), folder.path().join("new/a.process"));
    assert_eq!(aproc(root, &["check"]).code, 1);
    let output = aproc(root, &["check", "--write-baseline"]);
    assert!(output.code == 0 && output.stderr.contains("3 faults"), "{}", output.stderr);
    assert!(aproc(&root.join("old"), &["check"]).stdout.contains("no errors, no warnings.\nThe baseline holds 2 more"));
    assert_eq!(found_in(root, &["--no-baseline"]).len(), 3);

    let twice = with_warnings("a", &["call"])
        .replace("  sign", &(phase_line("again", "whoever asks for a calling") + "  sign"));
    for text in [with_warnings("a", &["ring", "call"]), twice] {
        std::fs::write(&file, text.replace('\n', "\r\n")).unwrap();
        assert_eq!(found_in(root, &[]), ["new/a.process on-call"]);
    }
    assert!(aproc(root, &["check", "new", "--write-baseline"]).stderr.contains("4 faults"));
    std::fs::remove_file(&file).unwrap();
    assert!(aproc(root, &["check", "--write-baseline"]).stderr.contains("2 faults"));
}

#[test]
fn a_baseline_tells_two_faults_at_one_place_apart() {
    let without = |line| with_warnings("a", &[]).replace(line, "");
    let folder = folder_of(&[("a.process", without("  systems: none\n"))]);
    assert_eq!(aproc(folder.path(), &["check", "--write-baseline"]).code, 0);
    std::fs::write(folder.path().join("a.process"), without("  data: none\n")).unwrap();
    assert_eq!(found_in(folder.path(), &[]), ["a.process missing-binding"]);
}

#[test]
fn a_baseline_never_hides_what_stops_a_run() {
    let folder = folder_of(&[("a.process", with_warnings("a", &["call"]).replace("after: trigger", "after: sign"))]);
    assert_eq!(aproc(folder.path(), &["check", "--write-baseline"]).code, 1);
    assert_eq!(found_in(folder.path(), &[]), ["a.process cycle"]);
}

#[test]
fn a_baseline_may_be_kept_anywhere_and_a_bad_one_is_never_overwritten() {
    let (folder, elsewhere) =
        (library(""), folder_of(&[("notes.json", "[1]"), ("later.json", r#"{"format":2,"files":{}}"#)]));
    let path = |name| format!("--baseline={}", elsewhere.path().join(name).display());
    assert!(aproc(folder.path(), &["check", &path("known.json")]).stderr.contains("no such file"));
    assert_eq!(aproc(folder.path(), &["check", &path("known.json"), "--write-baseline"]).code, 0);
    assert_eq!(found_in(&folder.path().join("old"), &[&path("known.json")]), [""; 0]);
    for (name, cause) in [("notes.json", "not a baseline"), ("later.json", "its format is 2")] {
        let output = aproc(folder.path(), &["check", &path(name), "--write-baseline"]);
        assert!(output.code == 2 && output.stderr.contains(cause), "{}", output.stderr);
    }
    assert_eq!(std::fs::read(elsewhere.path().join("notes.json")).unwrap(), b"[1]");
}
