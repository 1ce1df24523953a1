//! `revise` and `resume`.

use super::bench::{Bench, assert_has, crash, person, run};
use super::budgets::with_budget;

const PUBLISH: &str = "plan auto trigger; write auto plan; sign never write; send auto sign
    handoffs: plan -> write: the plan; write -> sign: the text
    deviations: sign -> write [redo]: wrong; sign -> plan [rethink]: misconceived";

fn published(mut run: Bench) -> Bench {
    run.deliver("plan write").say("gail", "sign", "yes").deliver("send").expect("reached");
    run
}

#[test]
fn a_closed_record_never_changes() {
    let mut run = published(run(PUBLISH));
    let (first, recorded) = (run.run, run.lines(run.run));
    run.refused("olga", "", "stop");
    run.refused("ivan", "write", "revise: a typo");
    run.deliver("send").wait("99h").say("olga", "write", "revise: a typo").deliver("write");
    assert_eq!((run.lines(first), run.desk.store().log(first).unwrap().len()), (recorded, 2));
}

#[test]
fn a_revision_does_one_phase_again_asks_its_gate_and_claims_no_goal() {
    let mut run = published(run(PUBLISH));
    run.say("olga", "write", "revise: a typo").expect("write");
    assert_eq!(run.handed("write"), ["plan 1"]);
    assert_has(&run.work("write").why.as_ref().unwrap().words, "a typo");
    assert_ne!(run.work("write").job.key, run.sent[1].job.key);
    run.deliver("write").expect("sign approval gail").say("gail", "sign", "yes").expect("not reached");
    assert_eq!((run.status().open, run.sends("send")), (vec!["send (stale)".into()], 1));
}

#[test]
fn a_send_back_in_a_revision_reopens_nothing_outside_it() {
    let mut run = published(run(PUBLISH));
    run.say("olga", "write", "revise: a typo").deliver("write");
    assert_has(&run.refused("olga", "", "rethink: anew"), "a revision does one phase again");
    run.say("olga", "", "redo: again").deliver("write").answer("gail", "sign", "yes").expect("not reached");
    assert_eq!(run.sends("send"), 1);
}

#[test]
fn a_revision_asks_a_conditional_gate_again_with_no_chance_to_skip_it() {
    let mut run = run("write auto trigger; sign never write, when it is dear");
    run.deliver("write").say("olga", "sign", "enter").say("gail", "sign", "yes");
    run.say("olga", "write", "revise: a typo").deliver("write").expect("sign approval gail");
}

#[test]
fn only_a_closed_phase_with_approved_inputs_is_revised() {
    let mut run = run(PUBLISH);
    assert_has(&run.deliver("plan").refused("olga", "plan", "revise: x"), "this one is open");
    let mut run = published(super::bench::run(PUBLISH));
    run.say("olga", "plan", "revise: x").deliver("plan");
    assert_has(&run.refused("olga", "send", "revise: x"), "no longer approved");
    assert_has(
        &super::bench::run(PUBLISH).say("olga", "", "stop").refused("olga", "plan", "revise: x"),
        "nothing of it",
    );
}

#[test]
fn resuming_keeps_finished_work_and_asks_a_rejected_gate_again() {
    let mut run = run(PUBLISH);
    let first = run.deliver("plan write").say("gail", "sign", "reject: not now").run;
    run.refused("ivan", "", "resume");
    assert_eq!(run.say("olga", "", "resume").expect("sign approval gail").ask("sign").materials[0].words, "write 1");
    run.say("gail", "sign", "yes").deliver("send").expect("reached").refused("olga", "", "resume");
    run.run = first;
    assert_has(&run.refused("olga", "", "resume"), "already follows");
}

#[test]
fn resuming_never_asks_again_for_a_delivery_that_waited_for_its_person() {
    let mut run = run("a supervised trigger; b assisted trigger; c supervised trigger");
    run.deliver("a b c").say("olga", "c", "reject: not now").say("olga", "", "resume");
    assert_eq!(run.expect("a approval olga, b work olga, c approval olga").sent.len(), 3);
}

#[test]
fn resumed_work_keeps_its_key_and_its_reason() {
    let mut run = run(PUBLISH);
    let before = run.deliver("plan write").say("olga", "", "redo: shorter").work("write").clone();
    let after = run.say("olga", "", "stop").say("olga", "", "resume").work("write");
    assert_eq!((&after.job.key, &after.why, after.run.0), (&before.job.key, &before.why, 2));
}

#[test]
fn an_abandoned_revision_still_counts_against_the_budget_and_only_one_record_goes_on() {
    let mut run = with_budget(Bench::new("a auto trigger @paid"), "olga", "1 USD");
    let first = run.deliver("a").run;
    let abandoned = run.say("olga", "a", "revise: x").say("olga", "", "stop").run;
    run.run = first;
    run.say("olga", "a", "revise: y").expect("a holder olga").run = abandoned;
    assert_has(&run.refused("olga", "", "resume"), "run 3 already follows");
}

#[test]
fn resuming_asks_the_owner_about_work_that_may_have_been_done() {
    let mut run =
        run("out auto trigger @mailer; crashed auto trigger @mailer; declined auto trigger @mailer; safe auto trigger");
    run.reply("crashed", crash()).fail("declined").say("olga", "", "stop");
    let open = ["crashed (outcome-unknown)", "declined (unfinished)", "out (outcome-unknown)", "safe (unfinished)"];
    assert_eq!(run.status().open, open);
    run.say("olga", "", "resume").expect("crashed failure olga, declined, out failure olga, safe");
    run.say("olga", "", "stop").say("olga", "", "resume").refused("ivan", "out", "send again");
    assert_eq!(run.say("olga", "out", "send again").sends("out"), 2);
}

#[test]
fn a_revision_says_which_costly_work_it_repeats() {
    let mut run = run("a auto trigger @mailer");
    let message = run.deliver("a").message("olga", "a", "revise: a typo");
    assert_has(&format!("{:?}", run.send(None, message)), "repeats priced or outside work at a");
    assert_has(&run.record(), "repeats priced or outside work: a");
}

#[test]
fn nothing_goes_on_from_a_run_whose_pieces_were_purged() {
    let mut run = run("a auto trigger");
    let id = run.say("olga", "", "stop").run;
    run.transact(|desk, _| desk.purge(id, person("olga")));
    assert_has(&run.refused("olga", "", "resume"), "were purged");
}
