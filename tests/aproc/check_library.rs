//! The rules that take more than one file to see.

use std::path::Path;

use agent_processes::check::{FileKind, check};
use agent_processes::diagnostic::Rule;

use crate::explain::excerpt;
use crate::support::{aproc, corpus, document, documents_in, folder_of, found_in, phase_line, real_documents};

/// `team/NAME`, with a phase for each of `runs`, and then `rest`.
fn process(name: &str, version: u32, runs: &[&str], rest: &str) -> String {
    let inner = runs.iter().enumerate().map(|(at, cited)| {
        format!(
            "  inner-{at} - runs process team/{cited}: done   owner: dana   after: trigger   automation: autonomous\n"
        )
    });
    let text = document(&(phase_line("sign", "trigger") + &inner.collect::<String>()));
    let amended =
        if version > 1 { format!("amendments:\n  v{version} - reworded after a debrief\n") } else { String::new() };
    text.replace("team/sample   v1", &format!("team/{name}   v{version}")) + &amended + rest
}

fn case(id: &str, document: &str, lines: &str) -> String {
    format!("TEST: one   for: team/{id}   digest: {}\n{lines}", check(document, FileKind::Document).shape_digest())
}

#[test]
fn every_rule_has_a_broken_library_a_message_on_record_and_a_repair() {
    let rules: Vec<_> = Rule::ALL.iter().filter(|rule| rule.needs_library()).collect();
    assert_eq!(corpus("libraries").read_dir().unwrap().count(), rules.len());
    for &rule in rules {
        let folder = corpus("libraries").join(rule.code());
        let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
        let mut files: Vec<_> = documents_in(&folder).into_iter().map(|(path, text)| (name(&path), text)).collect();
        assert!(found_in(&folder, &[]).iter().any(|found| found.ends_with(rule.code())), "{}", rule.code());
        let shown: String = files.iter().map(|(name, text)| format!("{name}:\n{text}\n")).collect();
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true, snapshot_path => "snapshots/rules" }, {
            insta::assert_snapshot!(rule.code(), format!("{shown}{}\n\n{}", "=".repeat(80), aproc(&folder, &["check"]).stdout));
        });

        let (wrong, right) = (excerpt(rule, "Wrong:"), excerpt(rule, "Right:"));
        assert_eq!(shown.matches(wrong).count(), 1, "{}", rule.code());
        files.iter_mut().for_each(|(_, text)| *text = text.replace(wrong, right));
        assert_eq!(found_in(folder_of(&files).path(), &[]), [""; 0], "{}", rule.code());
    }
}

#[test]
fn versions_stand_side_by_side_and_only_the_newest_is_held_to_what_it_cites() {
    let folder = folder_of(&[
        ("a1.process", process("a", 1, &["gone v1", "b v1"], "")),
        ("a2.process", process("a", 2, &[], "")),
        ("b.process", process("b", 1, &["a v2"], "")),
    ]);
    assert_eq!(found_in(folder.path(), &[]), [""; 0]);
}

#[test]
fn a_copy_is_a_duplicate_in_its_own_workspace_only() {
    let text = process("a", 1, &[], "");
    let page = format!("# A\n\n```\n{text}```\n");
    let folder = folder_of(&[("x/a.process", &*text), ("y/a.md", &page), ("z/a.process", &text), ("z/aproc.toml", "")]);
    assert_eq!(found_in(folder.path(), &[]), ["x/a.process duplicate-id", "y/a.md duplicate-id"]);
    assert_eq!(found_in(folder.path(), &["x", "./x/a.process", "y/../x/a.process"]), [""; 0]);
}

#[test]
fn every_process_in_a_ring_is_stopped_and_the_ring_is_shown() {
    let folder = folder_of(&[
        ("aproc.toml", String::new()),
        ("a.process", process("a", 1, &["b v1"], "")),
        ("b.process", process("b", 1, &["c v1", "d v1"], "")),
        ("c.process", process("c", 1, &["a v1"], "")),
        ("d.process", process("d", 1, &[], "")),
        ("e.process", process("e", 1, &["d v1", "d v1"], "")),
    ]);
    assert_eq!(
        found_in(folder.path(), &[]),
        ["a.process runs-itself", "b.process runs-itself", "c.process runs-itself"]
    );
    let file = &aproc(folder.path(), &["check", "--format=json", "b.process"]).json()["files"][0];
    assert_eq!(file["runnable"], false);
    assert_eq!(
        file["diagnostics"][0]["message"],
        "running `team/c` leads back to this process: team/b runs team/c runs team/a runs team/b"
    );
    if cfg!(feature = "runner") {
        std::fs::write(folder.path().join("aproc.toml"), "[people.dana]").unwrap();
        let output = aproc(folder.path(), &["run", "b.process", "--as", "dana", "--json"]);
        assert!(output.json()["state"] == "refused" && output.stdout.contains("lead back to it"), "{}", output.stdout);
    }
}

#[test]
fn a_long_ring_is_found() {
    let link =
        |at: usize| (format!("{at}.process"), process(&format!("p{at}"), 1, &[&format!("p{} v1", (at + 1) % 300)], ""));
    let found = found_in(folder_of(&(0..300).map(link).collect::<Vec<_>>()).path(), &[]);
    assert_eq!(found.iter().filter(|found| found.ends_with("runs-itself")).count(), 300);
}

#[test]
fn a_file_named_alone_is_compared_with_its_workspace_and_with_nothing_if_it_has_none() {
    let files = [("x/a.process", process("a", 1, &["b v1", "c v1"], "")), ("y/b.process", process("b", 2, &[], ""))];
    let folder = folder_of(&files);
    assert_eq!(found_in(folder.path(), &["x/a.process"]), [""; 0]);
    let expected = ["x/a.process inner-moved-on", "x/a.process unknown-process"];
    assert_eq!(found_in(folder.path(), &[]), expected);
    std::fs::write(folder.path().join("aproc.toml"), "[check]\nexclude = ['y']").unwrap();
    for paths in [&["x/a.process"][..], &["x"], &[]] {
        assert_eq!(found_in(folder.path(), paths), expected);
    }
}

#[test]
fn feeds_are_read_among_commas_and_prose() {
    let folder = folder_of(&[
        (
            "a.process",
            process(
                "a",
                1,
                &[],
                "feeds: team/b,team/c (monthly), the board and/or https://example.com/a,\n  team/d.\n",
            ),
        ),
        ("b.process", process("b", 1, &[], "fed by:\n  team/a - its report\n")),
        ("c.process", process("c", 1, &[], "")),
    ]);
    assert_eq!(found_in(folder.path(), &[]), ["a.process one-sided-feed", "a.process unknown-neighbour"]);
}

#[test]
fn each_line_of_a_case_is_held_to_its_document_and_to_those_inside_it() {
    let outer = process("a", 1, &["b v1"], "")
        .replace("trigger: asked\n", "trigger: asked\n  carries: order - what to buy, required\n");
    for (lines, expected) in [
        (
            "answer: sign = approve\nanswer: inner-0/sign = reject: no\nanswer: goal = approve\nexpect: ran sign, inner-0",
            "",
        ),
        ("answer: sgin = approve", "team/a has no phase `sgin` sign"),
        ("answer: inner-0/sing = approve", "team/b has no phase `sing` inner-0/sign"),
        ("answer: iner-0/goal = approve", "team/a has no phase `iner-0` inner-0/goal"),
        ("answer: sign = changes: [late] why", "`late` is no answer, and no deviation of team/a"),
        ("answer: sign = maybe so", "`maybe so` is not an answer"),
        ("stand-in: sign = signed", "no agent works at sign"),
        ("expect: ran sign, send", "team/a has no phase `send`"),
        ("carried: colour = red", "the trigger of team/a carries no item `colour`"),
    ] {
        let case = case("a", &outer, &format!("carried: order = pens\n{lines}\n"));
        let folder =
            folder_of(&[("a.process", &*outer), ("b.process", &process("b", 1, &[], "")), ("suite/a.test.txt", &case)]);
        let output = aproc(folder.path(), &["check", "--format=json", "suite/a.test.txt"]).json();
        let said = output["files"][0]["diagnostics"].as_array().unwrap().iter().map(|found| {
            format!("{} {}", found["message"].as_str().unwrap(), found["suggestion"].as_str().unwrap_or(""))
        });
        let said: Vec<_> = said.collect();
        assert!(
            said.len() == usize::from(!expected.is_empty()) && said.concat().starts_with(expected),
            "{lines}: {said:?}"
        );
    }
    let folder = folder_of(&[
        ("a.process", &*outer),
        ("b.process", &process("b", 1, &[], "")),
        ("a.test.txt", &case("a", &outer, "")),
    ]);
    assert!(aproc(folder.path(), &["check"]).stdout.contains("does not carry the required item `order`"));
}

#[test]
fn a_case_may_pin_an_earlier_version() {
    let first = process("a", 1, &[], "");
    let second = process("a", 2, &[], "").replace("sign", "seal");
    let folder = folder_of(&[
        ("1.process", &first),
        ("2.process", &second),
        ("a.test.txt", &case("a", &first, "answer: sign = approve\n")),
    ]);
    assert_eq!(found_in(folder.path(), &[]), [""; 0]);
    std::fs::remove_file(folder.path().join("1.process")).unwrap();
    assert_eq!(found_in(folder.path(), &[]), ["a.test.txt stale-digest", "a.test.txt case-mismatch"]);
}

#[test]
fn the_real_library_lacks_only_the_neighbours_of_one_process() {
    let Some(folder) = real_documents() else { return };
    let mut found = found_in(&folder, &[]);
    found.retain(|found| Rule::from_code(found.rsplit(' ').next().unwrap()).unwrap().needs_library());
    assert_eq!(found, ["standard/social-campaign.process.txt unknown-neighbour"; 3]);
}

#[test]
fn a_catalog_judges_as_check_does() {
    let folder = folder_of(&[
        ("aproc.toml", String::new()),
        ("a.process", process("a", 1, &["b v1"], "")),
        ("b.process", process("b", 1, &["a v1"], "")),
        ("c.process", process("c", 1, &["gone v1"], "")),
    ]);
    let catalog = |path: &str| {
        let output = aproc(folder.path(), &["catalog", "--format=json", path]);
        let row = output.json()["processes"][0].take();
        format!("{} {} exit {}", row["state"].as_str().unwrap(), row["errors"], output.code)
    };
    assert_eq!(catalog("a.process"), "broken 1 exit 1");
    assert_eq!(catalog("c.process"), "runnable 1 exit 0");

    let configure = |text: &str| std::fs::write(folder.path().join("aproc.toml"), text).unwrap();
    configure("[check]\nignore = [\"unknown-process\"]");
    assert_eq!(catalog("c.process"), "runnable 0 exit 0");
    configure("");
    aproc(folder.path(), &["check", "--write-baseline"]);
    assert_eq!(catalog("c.process"), "runnable 0 exit 0");
    assert_eq!(catalog("a.process"), "broken 1 exit 1");
}
