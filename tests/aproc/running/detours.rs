//! Forward and sideways edges.

use super::bench::{assert_has, run};

const LEAK: &str =
    "a auto trigger; review never a; legal never trigger; issue auto review + legal; tell auto issue; file auto a
    deviations: a -> issue [leak]: it leaked; any -> issue [panic]: it is out";

const STUCK: &str = "talk auto trigger; ask auto trigger, when it is stuck; board auto trigger, when it is grave
    fix auto talk or ask, whichever could not finish; sign never talk
    deviations: talk -> ask [stuck]: stuck; ask -> board [grave]: grave; talk -> board [straight]: grave";

fn stuck() -> super::bench::Bench {
    let mut run = run(STUCK);
    run.say("olga", "ask", "skip").say("olga", "board", "skip").say("olga", "", "stuck: help").expect("ask");
    run
}

#[test]
fn a_forward_edge_passes_over_what_it_withdrew_but_waits_for_other_gates() {
    let mut run = run(LEAK);
    run.say("olga", "", "leak: go").expect("legal approval gail").say("gail", "legal", "yes").expect("issue");
    run.deliver("issue tell").expect("goal olga").say("olga", "", "yes");
    assert_eq!(run.status().open, ["a (passed-over)", "file (passed-over)", "review (passed-over)"]);
    assert_has(&run.record(), "a gate passed over");
}

#[test]
fn an_edge_from_anywhere_withdraws_every_open_phase_before_its_target() {
    let mut run = run(LEAK);
    run.deliver("a").say("olga", "", "panic: go").expect("file, issue").refused("gail", "review", "yes");
}

#[test]
fn when_the_target_is_given_up_what_was_withdrawn_is_cut_off() {
    let mut run = run(LEAK);
    run.say("olga", "", "panic: go").fail("issue").say("olga", "issue", "skip").expect("goal olga");
    assert_eq!(run.events("cut-off").len(), 5);
}

#[test]
fn no_edge_leads_past_a_gate_that_was_rejected() {
    let mut run = run(&format!("{LEAK}\n sorry auto legal, when it slips"));
    run.say("gail", "legal", "reject: no").deliver("sorry");
    assert_has(&run.refused("olga", "", "leak: go"), "the gate legal, which was not passed");
}

#[test]
fn a_sideways_edge_enters_its_target_unasked_and_comes_back() {
    let mut run = stuck();
    run.deliver("ask").expect("talk").deliver("talk").say("gail", "sign", "yes").expect("reached");
    assert_eq!((run.sends("talk"), run.sends("ask")), (2, 1));
}

#[test]
fn a_forward_edge_comes_back_when_a_handoff_leads_back() {
    let mut run = run("talk never trigger @olga; ask auto talk, when it is stuck; next auto ask
        handoffs: ask -> talk: the ruling
        deviations: talk -> ask [stuck]: stuck");
    assert_has(&run.choices("talk"), "and then comes back");
    run.say("olga", "talk", "stuck: help").deliver("ask").expect("talk approval olga");
    assert!(run.ask("talk").materials.iter().any(|material| material.words == "ask 1"));
    assert_eq!(run.say("olga", "talk", "yes").expect("next").sends("ask"), 1);
}

#[test]
fn there_is_one_detour_at_a_time_and_an_edge_out_of_its_stop_extends_it() {
    let mut run = stuck();
    run.say("olga", "", "grave: up").expect("board").deliver("board").expect("ask").deliver("ask").expect("talk");
    let mut run = super::bench::run(
        "a auto trigger; b auto trigger; c auto trigger\n deviations: a -> c [one]: x; b -> c [two]: y",
    );
    assert_has(&run.say("olga", "", "one: go").refused("olga", "", "two: go"), "already on a detour");
}

#[test]
fn exception_phases_still_take_failures_during_and_after_a_detour() {
    stuck().fail("ask").expect("fix");
    stuck().deliver("ask").fail("talk").expect("fix");
}

#[test]
fn sources_that_were_in_flight_together_come_back_together() {
    let mut run = run(
        "a auto trigger; b auto trigger; help auto whichever step raised it\n deviations: any -> help [sos]: stuck",
    );
    run.say("olga", "", "sos: now").expect("help").deliver("help").expect("a, b");
}

#[test]
fn a_sideways_edge_never_redoes_work_behind_the_gate_that_approved_it() {
    let mut run = run("a auto trigger; sign never a; side auto trigger\n deviations: side -> a [again]: stale");
    run.deliver("a").say("olga", "", "again: go").expect("a").deliver("a").answer("gail", "sign", "yes");
    assert_has(&run.refused("olga", "", "again: go"), "sign has approved its result");
}

#[test]
fn a_condition_is_asked_anew_when_what_it_is_judged_on_is_done_again() {
    let mut run =
        run("a auto trigger; b auto a, when it is due; side auto trigger\n deviations: side -> a [again]: stale");
    run.deliver("a").say("olga", "", "again: go").expect("a").deliver("a");
    assert_eq!(run.ask("b").materials[0].words, "a 2");
}
