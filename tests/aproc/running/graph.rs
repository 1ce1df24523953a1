//! When phases start, are left out, and let the run close.

use super::bench::{assert_has, run};

#[test]
fn a_phase_waits_for_all_that_it_comes_after_and_for_every_handoff() {
    let mut run = run("a auto trigger; b auto trigger; c auto trigger; d auto trigger; join auto a or b
        handoffs: c + d -> join: figures");
    run.deliver("a").expect("b, c, d").deliver("b c").expect("d").deliver("d").expect("join");
    assert_eq!(run.handed("join"), ["d 1", "c 1"]);
}

#[test]
fn order_comes_from_after_and_never_from_the_listing() {
    for sketch in ["z auto trigger; y auto z; x auto trigger", "x auto trigger; y auto z; z auto trigger"] {
        run(sketch).expect("x, z").deliver("z").expect("x, y").deliver("y x").expect("reached");
    }
}

#[test]
fn a_gated_branch_never_holds_another() {
    run("sign never trigger; a auto trigger; b auto a").deliver("a b").expect("sign approval gail");
}

#[test]
fn what_waits_only_on_phases_not_entered_is_not_entered_and_owes_nothing() {
    let mut run = run("a auto trigger; b auto a, when it is needed; c never b; d auto a + c\n handoffs: c -> d: notes");
    assert_has(&run.deliver("a").ask("b").question, "a, when it is needed");
    assert_has(&run.choices("b"), "gates left out: c");
    run.refused("bot", "b", "skip");
    assert!(run.say("olga", "b", "skip").handed("d").is_empty());
    assert_eq!(run.deliver("d").expect("reached").status().open, ["b (not-entered)", "c (not-entered)"]);
}

#[test]
fn a_counterpartys_handoff_is_owed_until_the_owner_reports_it() {
    let mut run = run(
        "a auto trigger; b auto a; c auto a\n handoffs: buyer -> b / c: their data\n bindings: roster: buyer: Acme",
    );
    run.deliver("a").expect("b arrival olga, c arrival olga").refused("ivan", "b", "arrived: it came");
    assert_eq!(run.say("olga", "b", "arrived: 40 rows").expect("b, c").handed("c"), ["40 rows"]);
}

#[test]
fn words_that_bind_the_second_name_ask_only_if_the_first_did_not_close() {
    for joiner in ["or", "and"] {
        let sketch = format!("a auto trigger, when it is needed; b auto trigger; c auto a, {joiner} b when it is late");
        run(&sketch).say("olga", "a", "enter").deliver("a b").expect("c");
        run(&sketch).say("olga", "a", "skip").deliver("b").expect("c condition olga");
    }
}

#[test]
fn an_on_call_phase_runs_only_when_the_owner_enters_it_and_brings_what_follows_it() {
    let sketch = "a auto trigger; ask auto whichever step raised it; note auto ask";
    run(sketch).deliver("a").expect("goal olga");
    let mut run = run(sketch);
    run.refused("ivan", "ask", "enter");
    run.say("olga", "", "enter: ask").expect("a, ask").deliver("ask note a").expect("reached");
}

#[test]
fn an_on_call_phase_never_starts_past_a_gate_that_hands_to_it() {
    let sketch = "a auto trigger; sign never trigger; pay auto whichever step raised it; fix auto sign, when it slips
        handoffs: sign -> pay: the approval";
    run(sketch).say("olga", "pay", "enter").expect("a, sign approval gail").say("gail", "sign", "yes").expect("a, pay");
    let mut run = run(sketch);
    assert_has(&run.say("gail", "sign", "reject: no").deliver("fix").refused("olga", "pay", "enter"), "not passed");
}

#[test]
fn a_gate_is_asked_anew_when_an_on_call_phase_delivers_anew() {
    let mut run = run("a auto trigger; quote auto whichever step raised it; sign never quote; pay auto sign");
    run.say("olga", "quote", "enter").deliver("quote").say("olga", "quote", "enter").expect("a, quote");
    assert_eq!(run.deliver("quote").ask("sign").materials[0].words, "quote 2");
    assert_has(&run.answer("gail", "sign", "yes").refused("olga", "quote", "enter"), "has approved its result");
}

#[test]
fn the_owner_may_skip_an_open_optional_phase_but_no_gate_and_nothing_else() {
    let mut run = run("a auto trigger; b auto trigger; held supervised trigger; join auto a + b? + held?");
    run.expect("a, b, held");
    for (by, phase) in [("olga", "a"), ("olga", "held"), ("ivan", "b"), ("bot", "b")] {
        run.refused(by, phase, "skip");
    }
    run.say("olga", "b", "skip").deliver("b a held").say("olga", "held", "yes").deliver("join").expect("reached");
    assert_eq!(run.events("discarded").len(), 1);
}

#[test]
fn the_owner_judges_the_goal_when_a_last_phase_did_not_run() {
    for (answer, state) in [("yes", "reached"), ("no", "not reached")] {
        let mut run = run("a auto trigger, when it is needed; b auto a");
        run.say("olga", "a", "skip").expect("goal olga").refused("ivan", "", "yes");
        assert_has(&run.ask("").question, "b (not-entered)");
        run.say("olga", "", answer).expect(state);
    }
}

#[test]
fn status_says_who_is_waited_on_and_since_when() {
    let mut run = run("a auto trigger; sign never a");
    let asked = run.wait("1h").deliver("a").now;
    let waiting = run.wait("5h").ask("sign");
    assert_eq!((&*waiting.on, waiting.since), ("gail", asked));
}

#[test]
fn a_condition_shows_what_it_is_judged_on_and_offers_the_edges_from_there() {
    let mut run = run(
        "a auto trigger; pay auto a, when it is granted; tell auto pay\n deviations: a -> tell [refused]: it is refused",
    );
    assert_eq!(run.deliver("a").ask("pay").materials[0].words, "a 1");
    assert_has(&run.choices("pay"), "refused: WORDS = goes on to tell");
    run.answer("olga", "pay", "refused: no grounds").expect("tell");
}
