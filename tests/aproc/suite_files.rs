//! `aproc test`: finding cases and documents, and the files that it writes.

use std::os::unix::fs::PermissionsExt as _;

use agent_processes::check::{FileKind, check};
use serde_json::{Value, json};

use crate::site::{Site, agent, phase};
use crate::suite::{APPROVED, INSIDE, assert_problem, case, nested, reviewed, test};
use crate::support::{aproc, corpus};

fn names(results: &Value) -> Vec<&str> {
    results["cases"].as_array().unwrap().iter().map(|case| case["name"].as_str().unwrap()).collect()
}

#[test]
fn a_case_finds_its_document_nearby_or_in_the_workspace_and_a_document_its_cases() {
    let site = reviewed();
    site.write("suite/near.test.txt", case(&site, "near", APPROVED));
    site.write("far/away/far.test.txt", case(&site, "far", APPROVED));
    assert_eq!(names(&site.expect(0, &["test"])), ["far", "near"]);
    assert_eq!(names(&site.expect(0, &["test", "suite", "./suite/near.test.txt"])), ["near"]);
    site.write("other.test.txt", case(&site, "other", APPROVED).replace("team/sample", "team/other"));
    assert_eq!(names(&site.expect(0, &["test", "p.process.txt"])), ["far", "near"]);
    assert_problem(&site.expect(1, &["test", "other.test.txt"])["cases"][0], 1, "no document has the id team/other");
}

#[test]
fn an_old_copy_of_a_document_never_hides_that_a_case_is_stale() {
    for (old, new) in [("automation: never", "automation: autonomous"), ("v1", "v2")] {
        let site = reviewed();
        test(&site, 0, APPROVED, &[]);
        site.write("README.md", format!("```\n{}```\n", site.read("p.process.txt")));
        site.edit("p.process.txt", old, new);
        assert_problem(&site.expect(1, &["test"])["cases"][0], 1, "README.md, p.process.txt");
        assert_problem(&site.expect(1, &["test", "p.process.txt"])["cases"][0], 1, "the digest is stale");
        site.expect(0, &["test", "README.md"]);
    }
}

#[test]
fn versions_that_each_have_cases_stand_side_by_side() {
    let site = reviewed();
    test(&site, 0, APPROVED, &[]);
    site.write("v1.process.txt", site.read("p.process.txt"));
    site.edit("p.process.txt", "v1", "v2");
    site.write("z.test.txt", case(&site, "second", APPROVED));
    let cases = site.expect(0, &["test"])["cases"].clone();
    assert_eq!([&cases[0]["document"], &cases[1]["document"]], ["v1.process.txt", "p.process.txt"]);
}

#[test]
fn finding_no_case_or_no_file_is_not_a_pass() {
    let site = reviewed();
    for (path, told) in
        [(".", "found nothing to test"), ("p.process.txt", "no test case is for"), ("gone", "no such file")]
    {
        let output = site.aproc(&["test", path]);
        assert!(output.code == 2 && output.stderr.contains(told), "{}", output.stderr);
    }
    assert_eq!(site.expect(2, &["test"])["passed"], false);
    site.write("empty.test.txt", "");
    assert_problem(&site.expect(1, &["test"])["cases"][0], 1, "this is not a test case");
}

#[test]
fn a_document_with_an_error_refuses_its_cases() {
    let site = reviewed();
    site.edit("p.process.txt", "automation: never", "automation: nevr");
    assert_problem(&test(&site, 1, APPROVED, &[]), 1, "p.process.txt cannot run:\np.process.txt:8:");
}

fn digests(site: &Site) -> [String; 2] {
    let text = site.read("p.process.txt");
    let checked = check(&text, FileKind::Document);
    [checked.text_digest(), checked.shape_digest()].map(|digest| digest.to_string())
}

#[test]
fn a_shape_digest_outlasts_a_change_of_bindings_and_is_not_replaced() {
    let site = reviewed();
    let [text, shape] = digests(&site);
    let pinned = case(&site, "shape", APPROVED).replace(&text, &shape);
    site.write("shape.test.txt", &pinned);
    site.write("text.test.txt", case(&site, "text", APPROVED));
    site.edit("p.process.txt", "roster: us", "roster: them");
    let cases = &site.expect(1, &["test"])["cases"];
    assert_eq!([&cases[0]["verdict"], &cases[1]["verdict"]], ["passed", "refused"]);
    assert_eq!(site.expect(0, &["test", "--update-digest"])["updated"], json!(["text.test.txt"]));
    assert_eq!(site.read("shape.test.txt"), pinned);
}

#[test]
fn updating_a_digest_changes_no_other_byte() {
    let encodings: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for (encode, (flag, kind)) in
        encodings.into_iter().zip([("--update-digest", 0), ("--update-digest=shape", 1)].into_iter().cycle())
    {
        let site = reviewed();
        let [old, _] = digests(&site);
        let text = case(&site, "café-𝄞", &format!("{APPROVED}\nexpect: it was once {old}"));
        site.write("kept/c.txt", encode(&text));
        std::fs::set_permissions(site.path("kept/c.txt"), std::fs::Permissions::from_mode(0o640)).unwrap();
        std::os::unix::fs::symlink("kept/c.txt", site.path("c.test.txt")).unwrap();
        site.edit("p.process.txt", "goal: done", "goal: well done");
        site.expect(0, &["test", "--simulate", flag]);
        assert_eq!(
            std::fs::read(site.path("kept/c.txt")).unwrap(),
            encode(&text.replacen(&old, &digests(&site)[kind], 1))
        );
        assert_eq!(site.path("kept/c.txt").metadata().unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!(site.path("kept").read_dir().unwrap().count(), 1);
    }
}

#[test]
fn junit_and_the_terminal_keep_a_holder_s_and_a_case_s_words_as_text() {
    let script = r#"printf '</failure>]]> & "so" \033[2J\001\357\277\277\npassed  forged' >&2; exit 1"#;
    let site = Site::new(&phase("a", "writer", "autonomous", "trigger"), &agent("writer", script, INSIDE));
    site.write("1.test.txt", case(&site, "a&b<\"c", "expect: goal reached"));
    site.write("2.test.txt", case(&site, "two", "stand-in: a = x\nexpect: 1 < 2"));
    site.write("3.test.txt", case(&site, "three", "answer: b = approve"));
    let output = site.aproc(&["test", "--record", "--junit", "out/results.xml"]);
    assert_eq!(output.code, 1);
    assert!(
        !output.stdout.contains(['\x1b', '\x01']) && !output.stdout.contains("\npassed  forged"),
        "{}",
        output.stdout
    );
    assert!(output.stdout.ends_with("3 cases: 1 passed, 1 failed, 1 refused.\n"), "{}", output.stdout);

    let xml = site.read("out/results.xml");
    let tree = roxmltree::Document::parse(&xml).unwrap();
    let first = |tag: &str| tree.descendants().find(|node| node.has_tag_name(tag)).unwrap();
    let counts = ["name", "tests", "failures", "errors"].map(|name| first("testsuite").attribute(name).unwrap());
    assert_eq!(counts, ["team/sample", "3", "1", "1"]);
    assert_eq!(first("failure").parent().unwrap().attribute("name"), Some("a&b<\"c"));
    assert!(first("failure").text().unwrap().contains("</failure>]]> & \"so\" ␛[2J␁"), "{xml}");
    assert_eq!(first("error").attribute("message"), Some("team/sample has no phase `b`"));
    assert!(
        tree.descendants().any(|node| node.text().is_some_and(|text| text.contains("not checked (line 3): 1 < 2")))
    );
}

#[test]
fn coverage_counts_only_the_cases_that_pass() {
    let site = reviewed();
    site.write("1.test.txt", case(&site, "one", "answer: review = reject: no"));
    site.write(
        "2.test.txt",
        case(&site, "two", "answer: review = again: no\nanswer: review = approve\nexpect: ran write"),
    );
    let told = "Coverage of p.process.txt\n  phases: 2 of 3\n    missing: send\n  gate answers: 1 of 3\n    missing: review = approve\n    \
                missing: review = changes\n  deviations: 0 of 1\n    missing: review -> write [again]\n";
    let output = site.aproc(&["test", "--simulate", "--coverage"]);
    assert!(output.stdout.contains(told), "{}", output.stdout);
}

#[test]
fn a_generated_suite_passes_for_real_and_notices_a_gate_that_is_taken_away() {
    let site = reviewed();
    let results = site.expect(0, &["test", "p.process.txt", "--generate"]);
    assert_eq!(
        (names(&results), site.calls().len()),
        (vec!["approve-everything", "take-again", "reject-at-review"], 0)
    );
    let text = site.read("p.suite/take-again.test.txt");
    assert!(text.ends_with("expect: goal reached\nexpect: ran write, review, write, review, send\n"), "{text}");
    site.expect(0, &["test"]);
    assert_eq!(site.calls(), ["write"; 4]);
    assert_eq!(site.expect(0, &["test", "--generate"])["generated"][0]["written"], json!([]));

    site.edit("p.process.txt", "owner: eve   automation: never", "owner: writer   automation: autonomous");
    let after = site.expect(1, &["test", "--simulate", "--update-digest"]);
    assert!(after["cases"].as_array().unwrap().iter().all(|case| case["verdict"] == "failed"), "{after:#}");
}

#[test]
fn generating_never_replaces_a_file_and_says_what_it_could_not_cover() {
    let site = reviewed();
    let own = case(&site, "mine", APPROVED);
    site.write("p.suite/reject-at-review.test.txt", &own);
    let output = site.aproc(&["test", "--generate"]);
    assert!(
        output.stdout.contains("could not cover review = reject: p.suite/reject-at-review.test.txt is in the way"),
        "{}",
        output.stdout
    );
    assert_eq!(site.read("p.suite/reject-at-review.test.txt"), own);

    let site = nested();
    std::fs::remove_file(site.path("inner.process.txt")).unwrap();
    let gaps = &site.expect(2, &["test", "--generate"])["generated"][0]["not_covered"];
    assert!(gaps[0]["why"].as_str().unwrap().contains("no document with the id team/inner"), "{gaps:#}");
    assert!(!site.path("p.suite").exists());
}

#[test]
fn generating_reaches_rare_gates_any_edges_and_inner_runs() {
    let site = nested();
    let rare = [
        phase("rescue", "eve", "never", "inside, when it slips"),
        phase("last-resort", "eve", "never", "rescue, when it slips"),
        phase("help", "eve", "never", "whenever somebody is stuck"),
    ];
    let edges = "run-scoped:\n  calls - human: answered   owner: eve   on: a call   from: a   until: run close   automation: never\n\
                 deviations:\n  any -> z [hurry]: no time\n  inside -> a: start over\n";
    site.edit("p.process.txt", "handoffs:", &format!("{}{edges}handoffs:", rare.concat()));
    assert_eq!(site.expect(0, &["test", "p.process.txt", "--generate"])["generated"][0]["not_covered"], json!([]));
    let coverage = &site.expect(0, &["test", "p.suite"])["coverage"][0];
    assert_eq!(["phases", "gate_answers", "deviations"].map(|tally| coverage[tally]["covered"].clone()), [7, 12, 2]);
}

#[test]
fn the_examples_pass_their_suites() {
    for flags in [&["--simulate"][..], &[]] {
        let output = aproc(&corpus("examples"), &[&["test", "--json"], flags].concat());
        assert_eq!(output.code, 0, "{}{}", output.stdout, output.stderr);
        let coverage = output.json()["coverage"].take();
        assert_eq!(coverage.as_array().unwrap().len(), 2);
        for (example, tally) in
            [0, 1].into_iter().flat_map(|at| ["phases", "gate_answers", "deviations"].map(|tally| (at, tally)))
        {
            assert_eq!(coverage[example][tally]["missing"], json!([]));
        }
    }
}
