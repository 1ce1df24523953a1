//! Phases that run another process.

use agent_processes::event::RunId;

use super::bench::{Bench, assert_has};
use super::budgets::with_budget;

const OUTER: &str =
    "a auto trigger; clear auto a runs:t/inner; z auto clear\n handoffs: a -> clear: posts; clear -> z: posts";
const INNER: RunId = RunId(2);

fn nested(outer: &str, inner: &str) -> Bench {
    let mut bench = Bench::new(outer).with("t/inner", inner);
    bench.start();
    bench.deliver("a");
    bench
}

#[test]
fn an_inner_run_takes_the_handoff_shows_its_asks_outside_and_hands_on_its_result() {
    let mut run = nested(OUTER, "carries: posts - what to clear, required\n check auto trigger; sign never check");
    assert_eq!(run.work("check").start.carried[0].content.as_ref().unwrap().words, "a 1");
    run.deliver("check").wait("9000h").expect("clear/sign approval gail").say("gail", "clear/sign", "yes");
    assert_eq!(run.handed("z"), ["check 1"]);
    assert!(!run.record().contains("ENTERED: sign"));
    run.run = INNER;
    assert_has(&run.record(), "trigger: clear of run 1");
}

#[test]
fn an_inner_run_is_cast_from_the_outer_roster_and_refused_if_a_role_is_unheld() {
    let inner = "check auto trigger @checker\n bindings: roster: checker: mailer";
    let run = nested(&format!("{OUTER}\n bindings: roster: checker: spare"), inner);
    assert_eq!(&*run.work("check").job.to, "spare");
    assert_has(&nested(OUTER, inner).ask("clear").question, "nobody in the outer run's roster holds check");
}

#[test]
fn no_inner_phase_runs_above_the_outer_level_and_never_stays_never() {
    let inner = "check auto trigger; sign never trigger";
    nested(&OUTER.replace("clear auto", "clear manual"), inner)
        .expect("clear/check work olga, clear/sign approval gail");
    let mut run = nested(&OUTER.replace("clear auto", "clear supervised"), inner);
    run.deliver("check")
        .say("olga", "clear/check", "yes")
        .say("gail", "clear/sign", "yes")
        .expect("clear approval olga");
}

#[test]
fn a_gate_that_the_outer_level_makes_cannot_be_skipped_or_stood_in_for() {
    let inner = "check auto trigger; fix never check, when it slips; use auto check?\n handoffs: fix -> use: by hand";
    let mut run = nested(&OUTER.replace("clear auto", "clear supervised"), inner);
    run.refused("olga", "clear/check", "skip");
    run.fail("check").say("gail", "clear/fix", "yes").expect("clear goal olga");
}

#[test]
fn an_inner_run_that_misses_its_goal_leaves_the_phase_unfinished_with_no_retry() {
    let mut run = nested(OUTER, "sign never trigger");
    assert_has(&run.say("gail", "clear/sign", "reject: no").wait("1h").ask("clear").question, "was abandoned");
    run.say("olga", "clear", "send again").say("gail", "clear/sign", "skip: no need").answer("olga", "clear", "no");
    assert_has(&run.ask("clear").question, "run 3 closed without reaching its goal");
}

#[test]
fn a_document_already_in_the_chain_or_not_in_the_library_is_refused() {
    let mut bench = Bench::new(OUTER)
        .with("t/inner", "on auto trigger runs:t/last")
        .with("t/last", "back auto trigger runs:t/inner");
    bench.start();
    assert_has(&bench.deliver("a").ask("clear/on/back").question, "already in the chain");
    assert_has(&nested(&OUTER.replace("t/inner", "t/absent"), "x auto trigger").ask("clear").question, "no document");
}

#[test]
fn an_inner_run_stops_with_its_outer_run_or_when_its_phase_is_withdrawn() {
    for message in ["stop", "redo: again"] {
        let mut run = nested(&format!("{OUTER}\n deviations: clear -> a [redo]: wrong"), "sign never trigger");
        run.say("olga", "", message).run = INNER;
        run.expect("abandoned");
    }
}

#[test]
fn inner_runs_spend_the_outer_budget_and_ask_its_owner_for_more() {
    let inner = "owner: hugo\n one auto trigger @paid; two auto trigger @paid";
    let mut run = with_budget(
        Bench::new(&OUTER.replace("a auto trigger", "a auto trigger @paid")).with("t/inner", inner),
        "olga",
        "1 USD",
    );
    let ask = run.deliver("a").expect("clear/one, clear/two holder olga").ask("clear/two").ask.unwrap();
    run.reply_to_ask("hugo", ask, "budget: 9 USD").unwrap_err();
    run.answer("olga", "clear/two", "budget: 2 USD").expect("clear/one, clear/two");
    assert_eq!(run.status().committed, "1.20 USD".parse().ok());
}

#[test]
fn a_moved_version_runs_and_is_shown_to_the_owner() {
    let mut run = nested(OUTER, "PROCESS: a test id: t/inner v2\n check auto trigger");
    assert_eq!(run.expect("clear/check").status().notes, ["clear cites t/inner v1, and v2 is in effect"]);
    assert_has(&run.record(), "the phase cites v1, and v2 is in effect");
}

#[test]
fn a_queued_inner_run_starts_in_its_turn_while_the_outer_deadline_runs() {
    let outer = "a auto trigger; one auto a runs:t/inner; two auto a runs:t/inner | by: 1 hour";
    let mut run = nested(outer, "concurrency: one run at a time\n check auto trigger");
    assert_eq!(run.expect("one/check, two time").wait("2h").events("missed").len(), 1);
    run.deliver("check").expect("two/check").deliver("check").expect("reached");
}

const JOINS: &str = "concurrency: one run at a time, and a second joins it\n check auto trigger; sign never check";

#[test]
fn a_joined_inner_run_answers_every_phase_that_waits_on_it() {
    let mut run = nested("a auto trigger; one auto a runs:t/inner; two auto a runs:t/inner", JOINS);
    run.deliver("check").say("gail", "one/sign", "yes").expect("reached");
    assert_eq!((run.sends("check"), &run.events("inner-started")[1]["joined"]), (1, &true.into()));
}

#[test]
fn a_phase_queues_rather_than_join_a_run_past_its_gate_or_above_its_level() {
    let mut late = nested("a auto trigger; b auto trigger; one auto a runs:t/inner; two auto b runs:t/inner", JOINS);
    late.deliver("check b").say("gail", "one/sign", "yes").expect("two/check");
    nested("a auto trigger; one auto a runs:t/inner; two manual a runs:t/inner", JOINS).expect("one/check, two time");
}
