//! Sentences that look like structure, and structure that looks like a sentence.

use agent_processes::plan::{Anchor, Until};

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
        "bill - the bill\n    note - a note, optional",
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

#[test]
fn a_lone_word_after_a_comma_is_a_name_unless_it_is_an_adverb() {
    for after in
        ["draft, approval", "draft, reply", "draft, approval, when it is urgent", "draft, approval when it is given"]
    {
        assert_eq!(codes(&with_after(after)), ["unknown-phase"], "{after}");
    }
    for after in ["review, eventually", "review, only when it is urgent", "review, except when it is urgent"] {
        assert_eq!(codes(&with_after(after)), CLEAN, "{after}");
    }
}

#[test]
fn a_name_that_lost_its_hyphen_is_no_sentence() {
    let with = |after: &str| sample("work", after, &phase_line("review-copy", "draft"));
    for after in
        ["review copy", "draft + review copy", "draft, or review copy when it fails", "draft   not-before: review copy"]
    {
        assert_eq!(codes(&with(after)), ["unknown-phase"], "{after}");
    }
    for keys in ["by: review copy", "every: day   until: review copy", "by: the date set in review copy"] {
        assert_eq!(codes(&with(&format!("draft   {keys}"))), ["possible-slip"], "{keys}");
    }
}

#[test]
fn a_time_key_with_no_colon_is_seen_after_a_sentence() {
    for keys in ["by 2 days", "by draft", "by 2027-03-01", "by 1 day before draft", "every week", "until run close"] {
        assert_eq!(codes(&with_after(&format!("review, when it is urgent\n    {keys}"))), ["missing-colon"], "{keys}");
        assert_eq!(codes(&sample(&format!("the page   {keys}"), "review", "")), ["missing-colon"], "{keys}");
        assert_eq!(codes(&sample(&format!("the page\n    {keys}"), "review", "")), ["key-in-sentence"], "{keys}");
    }
    assert_eq!(codes(&with_after("review, when no reply came\n    by the press date")), ["key-in-sentence"]);
    for words in ["by a named person", "until the checks pass", "every line of it"] {
        assert_eq!(codes(&sample(&format!("the page read\n    {words}"), "review", "")), CLEAN, "{words}");
    }
}

#[test]
fn a_time_that_a_run_cannot_count_is_set_by_the_owner_for_that_phase() {
    for words in ["4 business hours", "2 days before"] {
        let text = with_after(&format!("review   not-before: {words}"));
        assert_eq!(codes(&text), ["unnamed-moment"], "{words}");
        let plan = plan(&text);
        let embargo = phase(&plan, "publish").not_before.as_ref().unwrap();
        let moment = Anchor::Moment { name: format!("{words} for publish"), fixed_in: None };
        assert_eq!((&embargo.anchor, embargo.offset), (&moment, None));
    }
    assert_eq!(codes(&with_after("review   every: 4 working hours")), ["unnamed-moment"]);
    assert_eq!(codes(&with_after("review + 4 business hours")), ["bad-time"]);
}

#[test]
fn an_arrow_in_a_sentence_is_no_second_route() {
    let with = |words: &str| sample("work", "review", &format!("handoffs:\n  draft -> review: {words}\n"));
    assert_eq!(codes(&with("the page review -> publish: the page")), ["misaligned-line"]);
    assert_eq!(codes(&with("the page, to go review -> publish, in the form A -> B: as agreed")), CLEAN);
}

#[test]
fn a_route_may_wrap_anywhere_before_its_colon() {
    let with = |head: &str| sample("work", "review", &format!("handoffs:\n  {head}: the page\n"));
    for arrow in ["->", "–>", "⇒"] {
        let head = format!("draft + the buyer (person) {arrow} review / publish [page]");
        for (at, _) in head.match_indices(' ') {
            let wrapped = format!("{}\n   {}", &head[..at], &head[at..]);
            assert_eq!(plan(&with(&wrapped)), plan(&with(&head)), "{wrapped}");
        }
    }
}
