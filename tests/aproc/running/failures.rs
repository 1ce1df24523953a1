//! Phases that stop unfinished.

use super::bench::{assert_has, run};

const FIXED: &str = "a auto trigger; fix never a, when it slips; b auto a; c auto b";

#[test]
fn an_exception_phase_is_left_out_when_nothing_fails() {
    run(FIXED).deliver("a b c").expect("reached");
}

#[test]
fn a_failure_enters_its_exception_phase_and_then_cuts_off_the_rest() {
    let mut run = run(FIXED);
    assert_has(&run.fail("a").expect("fix approval gail").ask("fix").materials[0].words, "it cannot be done");
    run.say("gail", "fix", "yes").expect("goal olga").say("olga", "", "no").expect("not reached");
    assert_eq!(run.status().open, ["a (unfinished)", "b (cut-off)", "c (cut-off)"]);
}

#[test]
fn with_no_exception_phase_the_owner_chooses_and_nothing_after_it_starts() {
    let sketch = "a auto trigger; b auto trigger; join auto a or b; last auto join";
    let failed = || {
        let mut run = run(sketch);
        run.fail("a").deliver("b").expect("a failure olga");
        run
    };
    failed().say("olga", "a", "send again").deliver("a join last").expect("reached");
    failed().say("olga", "a", "stop").expect("abandoned");
    assert_eq!(failed().say("olga", "a", "skip").expect("goal olga").events("cut-off").len(), 2);
}

#[test]
fn the_owner_may_give_a_failure_to_a_conditional_gate_that_names_it() {
    let mut run = run("a auto trigger; b auto trigger; help never a or b, when they are stuck");
    assert_has(&run.fail("a").fail("b").choices("b"), "enter: help");
    run.answer("olga", "b", "enter: help").expect("a failure olga, help approval gail");
}

#[test]
fn a_failure_returns_to_the_owner_when_its_taker_is_skipped() {
    run(FIXED).fail("a").say("gail", "fix", "skip: not mine").expect("a failure olga");
}

#[test]
fn what_follows_an_exception_phase_runs_although_it_was_once_left_out() {
    let mut run = run("a auto trigger; fix never a, when it slips; tell auto fix");
    run.fail("a").say("gail", "fix", "skip: try again").say("olga", "a", "send again").fail("a");
    run.say("gail", "fix", "yes").expect("tell");
}

#[test]
fn a_handoff_from_the_taker_stands_in_for_the_failed_phase() {
    let mut run = run(&format!("{FIXED}\n handoffs: a -> b: the score; fix -> b: the score, by hand"));
    assert_eq!(run.fail("a").say("gail", "fix", "yes: 7").handed("b"), ["7"]);
    run.deliver("b c").expect("goal olga");
}

#[test]
fn a_stand_in_never_passes_a_gate() {
    for phases in ["a auto trigger; sign never a; pay auto sign", "a supervised trigger; pay auto a"] {
        let mut run = run(&format!("{phases}; fix auto a, when it slips\n handoffs: fix -> pay: the sum"));
        assert_eq!(run.fail("a").deliver("fix").expect("goal olga").sends("pay"), 0);
    }
}

const SHARED: &str = "a auto trigger; b auto trigger; fix auto a or b, whichever could not finish; join auto a + b
    sign never join @olga
    handoffs: a + b -> join: parts; fix -> join: a part, by hand
    deviations: sign -> b [redo]: wrong";

#[test]
fn one_exception_phase_takes_failures_in_turn_and_hands_on_its_answer_to_each() {
    let mut run = run(SHARED);
    run.fail("a").fail("b").deliver("fix").expect("fix").deliver("fix");
    assert_eq!(run.handed("join"), ["fix 2", "fix 1"]);
}

#[test]
fn a_stand_in_survives_a_send_back_in_another_branch() {
    let mut run = run(SHARED);
    run.fail("a").deliver("fix b join").say("olga", "sign", "changes: again").deliver("b").expect("join");
    assert_eq!(run.handed("join"), ["fix 1", "b 2"]);
}

#[test]
fn a_taker_may_hand_the_work_back() {
    let mut run = run(&format!("{FIXED}\n handoffs: fix -> a: what was missing"));
    assert_eq!(run.fail("a").say("gail", "fix", "yes: the key").handed("a"), ["the key"]);
    run.deliver("a b c").expect("goal olga");
}

#[test]
fn a_rejection_goes_to_an_exception_phase_or_else_abandons_the_run() {
    run("sign never trigger; other auto trigger").say("gail", "sign", "reject: no").expect("abandoned");
    let mut run = run("sign never trigger; pay auto sign; tell auto sign, when it slips");
    assert_eq!(run.say("gail", "sign", "reject: no").deliver("tell").expect("goal olga").sends("pay"), 0);
}

#[test]
fn only_the_owner_has_a_rejected_phase_done_again() {
    let mut run = run("a supervised trigger; help never a, when it is stuck");
    run.deliver("a").say("olga", "a", "reject: no").refused("ivan", "a", "send again");
    assert_eq!(run.say("olga", "a", "send again").expect("a").sends("a"), 2);
}

#[test]
fn a_repeating_exception_phase_takes_a_second_failure_between_its_turns() {
    let mut run = run("a auto trigger; b auto trigger; fix auto a or b, whichever could not finish | every: 1 day");
    run.fail("a").deliver("fix").fail("b").expect("fix").deliver("fix").expect("goal olga");
}

#[test]
fn an_edge_out_of_an_exception_phase_withdraws_it_and_the_failure_returns_to_the_owner() {
    let mut run =
        run("a auto trigger; b auto a; fix auto a or b, whichever could not finish\n deviations: fix -> b [redo]: x");
    run.fail("a").say("olga", "", "redo: go").expect("a failure olga");
}

#[test]
fn every_exception_phase_of_a_failure_is_entered_and_nothing_goes_on_before_the_last() {
    for alert in ["alert", "warn"] {
        let sketch = format!(
            "a auto trigger; {alert} auto a, when it slips; escalate never a, when it slips; pay auto a
             handoffs: {alert} -> pay: the sum"
        );
        let alerted = || {
            let mut run = run(&sketch);
            run.fail("a").deliver(alert).expect("escalate approval gail");
            run
        };
        alerted().say("gail", "escalate", "yes").expect("pay");
        alerted().say("gail", "escalate", "skip: not mine").expect("a failure olga");
        assert_eq!(alerted().say("gail", "escalate", "reject: no").expect("abandoned").sends("pay"), 0);
    }
}
