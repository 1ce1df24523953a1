//! `aproc ir`, and typed test cases.

use agent_processes::check::{FileKind, check};
use agent_processes::ir::case::Expectation;
use serde_json::json;

use crate::support::{aproc, corpus, valid};

#[test]
fn phases_come_with_their_owner_level_and_waits() {
    let output = aproc(&corpus("valid"), &["ir", "recall-a-batch.process.txt"]);
    let ir = output.json();
    assert_eq!((output.code, &ir["id"]), (0, &json!("quality/recall-a-batch")));
    let summary = |phase: &serde_json::Value| json!([phase["name"], phase["owner"], phase["level"], phase["waits_on"]]);
    assert_eq!(
        summary(&ir["phases"][3]),
        json!(["decide-recall", "head of quality", "never", ["trace-batch", "retest"]])
    );
    assert_eq!(summary(&ir["phases"][4]), json!(["draft-notice", "writer", "assisted", ["decide-recall"]]));
    assert_eq!(ir["return_paths"][0], json!({ "from": "check-notice", "to": "draft-notice" }));

    let span = &ir["phases"][3]["after"]["sources"][1]["span"];
    let range = span["start"].as_u64().unwrap() as usize..span["end"].as_u64().unwrap() as usize;
    assert_eq!(&valid("recall-a-batch.process.txt")[range], "retest");
}

#[test]
fn a_broken_document_prints_what_was_read_and_exits_1() {
    let output = aproc(&corpus("broken"), &["ir", "unknown-level.process.txt"]);
    assert_eq!((output.code, &output.json()["phases"][0]["level"]), (1, &json!(null)));
    assert!(output.stderr.contains("`supervized` is not an automation level"));
}

#[test]
fn a_test_case_is_typed() {
    let text = valid("reworded-once.test.txt");
    let checked = check(&text, FileKind::Test);
    let case = checked.case().unwrap();
    let document = valid("recall-a-batch.process.txt");
    assert_eq!(case.digest.as_ref().unwrap().value, check(&document, FileKind::Document).shape_digest());
    assert_eq!(case.carried[0].words.value, "lot 7 failed: listeria = present");
    assert_eq!(case.answers[1].name.value.0, ["check-notice", "sign-off"]);
    assert_eq!(case.answers[1].words.value, "changes: [reword] the lot code is missing");
    assert_eq!(case.stand_ins[0].name.value.0, ["publish-notice"]);
    let [goal, ran, prose] = &case.expectations[..] else { panic!("{:?}", case.expectations) };
    assert_eq!(
        (&goal.value, &prose.value),
        (&Expectation::GoalNotReached, &Expectation::Prose("the notice names the lot".into()))
    );
    let Expectation::Ran(phases) = &ran.value else { panic!("{ran:?}") };
    assert_eq!(
        phases.iter().map(|phase| phase.value.0.join("/")).collect::<Vec<_>>(),
        ["trace-batch", "retest", "check-notice/sign-off"]
    );
    assert_eq!(
        aproc(&corpus("valid"), &["ir", "reworded-once.test.txt"]).json()["for"]["value"],
        "quality/recall-a-batch"
    );
}

#[test]
fn a_slip_in_a_test_case_gets_one_message() {
    let text = valid("reworded-once.test.txt");
    for (right, wrong, code) in [
        ("goal not reached", "goal not reachd", "bad-test-case"),
        ("sha256:", "sha256:0", "bad-test-case"),
        ("digest:", "digets:", "unknown-key"),
        ("decide-recall = approve", "decide-recall approve", "unreadable-entry"),
        ("trace-batch, retest", "trace-batch retest", "bad-test-case"),
        ("trace-batch, retest", "trace-batch and retest", "bad-test-case"),
        ("expect: ran ", "expect: ran: ", "bad-test-case"),
        ("expect: ran ", "expect: run ", "bad-test-case"),
        ("goal not reached", "the goal is not reached, as it should be", "bad-test-case"),
        ("decide-recall = approve", "decide-recall = approve   expect: nothing else", "bad-test-case"),
        ("stand-in:", "TEST: another\nstand-in:", "two-documents"),
    ] {
        let text = text.replace(right, wrong);
        let checked = check(&text, FileKind::Test);
        assert_eq!(checked.diagnostics().iter().map(|found| found.rule.code()).collect::<Vec<_>>(), [code], "{wrong}");
    }
}
