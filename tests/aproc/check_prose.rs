//! Sentences that look like structure, and structure that looks like a sentence.

use agent_processes::plan::Until;

use crate::support::{codes, document, phase, phase_line, plan};

const CLEAN: [&str; 0] = [];

/// Three phases in a row. The last has these words and this `after:`, and `rest` follows it.
fn sample(words: &str, after: &str, rest: &str) -> String {
    let last = format!("  publish - human: {words}\n    owner: dana   automation: never   after: {after}\n");
    document(&(phase_line("draft", "trigger") + &phase_line("review", "draft") + &last + rest))
}

fn with_after(after: &str) -> String {
    sample("work", after, "")
}

fn with_trigger(words: &str) -> String {
    with_after("review").replace("trigger: asked", &format!("trigger: {words}"))
}

#[test]
fn an_item_is_never_swallowed_by_the_one_before() {
    let with = |items: &str| with_trigger(&format!("asked\n  carries: {items}"));
    for items in [
        "bill - the bill, required\n    note - a note, optional",
        "bill - the bill, required; note - a note, required",
        "bill - the bill, optional\n    a note, required",
    ] {
        assert_eq!(codes(&with(items)), ["bad-item"], "{items}");
    }
    for items in ["bill - the required form - signed, optional", "bill - the bill, required by law, optional"] {
        assert!(!plan(&with(items)).items[0].required, "{items}");
    }
}

#[test]
fn the_trigger_in_a_condition_is_no_source() {
    for (after, is_source) in [
        ("review, when the trigger was a complaint", false),
        ("review, and only when the trigger was a complaint", false),
        ("review or the trigger, when it is urgent", true),
        ("when the trigger is a complaint", true),
    ] {
        assert_eq!(phase(&plan(&with_after(after)), "publish").after_trigger, is_source, "{after}");
    }
}

#[test]
fn an_unknown_name_in_a_list_is_no_condition() {
    for after in [
        "draft and approval when it ran",
        "draft, approval, when it ran",
        "draft, approval?",
        "draft, approval and review",
        "draft or approval when it is granted",
    ] {
        assert_eq!(codes(&with_after(after)), ["unknown-phase"], "{after}");
    }
    assert_eq!(codes(&with_after("review and only when it is urgent")), CLEAN);
    assert_eq!(codes(&with_after("review + the notice period")), ["bad-after"]);
}

#[test]
fn a_moment_shaped_like_a_phase_must_be_named_somewhere() {
    assert_eq!(codes(&with_after("review   not-before: legal-sign-off")), ["unknown-phase"]);
    assert_eq!(codes(&with_after("review   by: legal-sign-off")), ["unnamed-moment"]);
    assert_eq!(codes(&sample("the page for go-live", "review   not-before: go-live", "")), CLEAN);
}

#[test]
fn a_date_can_end_a_repeat() {
    let plan = plan(&with_after("review   every: day   until: 2027-03-01"));
    assert_eq!(phase(&plan, "publish").repeat.as_ref().unwrap().until, Until::Words("2027-03-01".into()));
}

#[test]
fn a_colon_in_a_sentence_gets_a_warning_and_blocks_nothing() {
    let deviation = |words: &str| sample("work", "review", &format!("deviations:\n  review -> draft: {words}\n"));
    let goal = |words: &str| with_after("review").replace("goal: done", &format!("goal: {words}"));
    for text in [
        sample("a list sorted\n    by: date and amount", "review", ""),
        sample("tell the account owner: what changed", "review", ""),
        sample("the state before and after: a table", "review", ""),
        sample("what to\n    buy: paper", "review", ""),
        goal("a result, for\n  example: a page"),
        goal("one signed\n  form: the blue one"),
        goal("the best\n  bid: the lowest"),
        deviation("the refund is over the limit: 500"),
        deviation("over the credit limit: the order is redone"),
    ] {
        assert_eq!(codes(&text), ["key-in-sentence"], "{text}");
        assert_eq!(phase(&plan(&text), "publish").waits, phase(&plan(&with_after("review")), "publish").waits);
    }
    assert_eq!(plan(&deviation("over the credit limit: the order is redone")).edges[0].limit, None);
    assert_eq!(plan(&with_trigger("an item on the watch: list")).trigger, "an item on the watch: list");
    assert_eq!(codes(&sample("work\n    by: 2 days", "review", "")), CLEAN);
}

#[test]
fn a_destination_may_be_an_id_an_address_or_a_time() {
    let with = |receiver: &str| sample("work", "review", &format!("handoffs:\n  review -> {receiver}: the page\n"));
    for (receiver, expected) in [
        ("ref/team/file-a-page", &[][..]),
        ("team/file-a-page", &["possible-slip"]),
        ("https://example.com/in?box=1", &[]),
        ("the 09:00 stand-up", &[]),
    ] {
        assert_eq!(codes(&with(receiver)), expected, "{receiver}");
        let handoff = &plan(&with(receiver)).handoffs[0];
        assert_eq!((handoff.destination.as_deref(), &*handoff.words), (Some(receiver), "the page"));
    }
    assert_eq!(codes(&(with("team/file-a-page") + "feeds: team/file-a-page\n")), CLEAN);
    assert_eq!(codes(&with("publsh/archive")), ["unknown-phase"; 2]);
}
