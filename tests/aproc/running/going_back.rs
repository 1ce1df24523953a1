//! Backward edges and return paths.

use agent_processes::engine::Reply;

use super::bench::{Bench, assert_has, content, refusal, run};

const LOOP: &str = "write auto trigger; sign never write @olga; send auto sign
    handoffs: write -> sign: the text; sign -> send: the text
    deviations: sign -> write [redo]: it is wrong limit: 2";

#[test]
fn no_edge_is_taken_until_the_owner_names_it() {
    let mut run =
        run("a auto trigger; b auto a | by: 1 hour\n deviations: b -> a [redo]: b fails; any -> a [late]: it is late");
    assert_has(&run.refused("olga", "", "redo: now"), "has not been entered");
    run.deliver("a").wait("2h").reply("b", Reply::Question(content("redo: b fails", &[])));
    run.say("olga", "b", "answer: redo: no").reply("b", refusal(None)).wait("99h").expect("b failure olga");
    assert_has(&run.refused("olga", "", "a -> b: on"), "no declared edge");
    assert!(run.events("deviated").is_empty());
    run.say("olga", "", "b -> a: again").expect("a");
}

#[test]
fn the_target_is_told_why_gets_its_last_delivery_and_replaces_pieces_by_name() {
    let mut run = run(LOOP);
    let (first, key) = (content("long", &["one=1", "two=2"]), run.work("write").job.key.clone());
    run.reply("write", Reply::Delivered(first.clone())).say("olga", "sign", "changes: shorter");
    let work = run.work("write");
    assert_has(&work.why.as_ref().unwrap().words, "olga says: shorter");
    assert_eq!(work.previous, Some(first));
    assert_ne!(work.job.key, key);
    run.reply("write", Reply::Delivered(content("short", &["two=new"]))).say("olga", "sign", "yes");
    assert_eq!(run.work("send").received[0].delivery.content.pieces, content("", &["two=new", "one=1"]).pieces);
}

#[test]
fn a_limit_holds_across_restarts_and_a_spent_edge_is_not_offered() {
    let mut run = run(LOOP);
    for _ in 0..2 {
        run.deliver("write").say("olga", "sign", "redo: again").reload();
    }
    assert_has(&run.deliver("write").refused("olga", "sign", "changes: again"), "limit of 2");
    assert!(!run.choices("sign").contains("goes back"));
}

#[test]
fn a_deviation_with_several_sources_has_one_limit() {
    let mut run = run("a auto trigger; b auto a; c auto a\n deviations: b + c -> a [redo]: wrong limit: 1");
    run.deliver("a").say("olga", "b", "redo: again").deliver("a");
    assert_has(&run.refused("olga", "c", "redo: again"), "limit of 1");
}

#[test]
fn changes_means_the_key_given_then_the_edge_keyed_changes_then_the_only_way_back() {
    let at_gate = |edges: &str| {
        let mut run = run(&format!("a auto trigger; b auto a; sign never b @olga; c auto sign\n deviations: {edges}"));
        run.deliver("a b");
        run
    };
    let keyed = "sign -> a [changes]: x; sign -> b [small]: y";
    at_gate(keyed).say("olga", "sign", "changes: [small] fix").expect("b");
    at_gate(keyed).say("olga", "sign", "changes: fix").expect("a");
    at_gate("sign -> c [on]: x; sign -> b: y; b -> a: z").say("olga", "sign", "changes: fix").expect("b");
    let mut several = at_gate("sign -> a [big]: x; sign -> b [small]: y; b -> a [other]: z");
    assert_has(&several.refused("olga", "sign", "changes: fix"), "`big`, `small`");
    several.refused("olga", "sign", "changes: [other] fix");
}

#[test]
fn with_no_way_back_held_work_is_done_again_and_a_never_gate_stays_open() {
    let mut run = run("a supervised trigger; sign never a");
    assert_eq!(run.deliver("a").say("olga", "a", "changes: shorter").work("a").notes[0].content.words, "shorter");
    run.deliver("a").say("olga", "a", "yes").say("gail", "sign", "changes: too dear").expect("sign approval gail");
    assert_eq!(run.status().notes, ["sign: gail says: too dear"]);
}

#[test]
fn an_edge_from_a_gates_person_is_put_to_the_owner() {
    let mut run = run(&LOOP.replace(" @olga", ""));
    run.deliver("write").say("gail", "sign", "changes: shorter").expect("sign answer olga");
    run.say("olga", "sign", "answer: it stays").expect("sign approval gail");
    run.say("gail", "sign", "sign -> write: I insist").say("olga", "", "changes: very well").expect("write");
    assert_has(&run.work("write").why.as_ref().unwrap().words, "gail says: I insist");
}

#[test]
fn an_edge_whose_key_is_a_message_or_is_shared_is_offered_in_a_form_that_takes_it() {
    let mut run = run(
        "a auto trigger; b auto a; c auto b\n handoffs: c -> a / b [notes]: notes\n deviations: c -> c [stop]: stuck",
    );
    let choices = run.deliver("a b").fail("c").choices("c");
    for choice in ["changes: [stop] WORDS = goes back to c", "c -> b: WORDS = goes back to b"] {
        assert_has(&choices, choice);
    }
}

#[test]
fn going_back_withdraws_later_work_keeps_other_branches_and_fires_a_join_once() {
    let mut run = run("a auto trigger; b auto a; slow auto a; other auto trigger; join auto b + slow + other
        handoffs: b + slow + other -> join: parts
        deviations: b -> a [redo]: wrong");
    let withdrawn = run.deliver("a other b").work("slow").clone();
    run.say("olga", "", "redo: again").expect("a").deliver("a b");
    run.reply_to(&withdrawn, Reply::Delivered(content("late", &[])));
    run.expect("slow").deliver("slow");
    assert_eq!((run.sends("join"), run.handed("join")), (1, vec!["slow 2".into(), "other 1".into(), "b 2".into()]));
}

#[test]
fn approvals_and_choices_lapse_when_the_run_goes_back_past_them() {
    let mut run = run("a auto trigger; extra auto a, when it is needed; sign never a; z auto sign + extra
        deviations: z -> a [redo]: wrong");
    run.deliver("a").say("olga", "extra", "skip").say("gail", "sign", "yes").say("olga", "", "redo: again");
    run.deliver("a").expect("extra condition olga, sign approval gail");
}

#[test]
fn nothing_is_owed_along_a_return_path_and_only_the_owner_takes_it() {
    let mut run =
        run("write auto trigger; review auto write; send never review\n handoffs: review -> write [notes]: notes");
    run.deliver("write review").expect("send approval gail").refused("ivan", "", "notes: see these");
    assert_eq!(run.say("olga", "", "notes: see these").expect("write").handed("write"), ["review 1"]);
}

#[test]
fn an_edge_from_anywhere_goes_back_even_once_the_run_asks_about_its_goal() {
    let mut run = run("a auto trigger; b auto a\n deviations: any -> a [restart]: the brief changed");
    run.deliver("a").fail("b").say("olga", "b", "skip").expect("goal olga");
    run.say("olga", "", "restart: anew").expect("a").deliver("a").expect("b");
}

#[test]
fn going_back_says_first_which_costly_work_it_repeats() {
    let mut bench = Bench::new(&LOOP.replace("write auto trigger", "write auto trigger @mailer"));
    bench.start();
    assert_has(&bench.deliver("write").choices("sign"), "repeats priced or outside work at write");
    assert_eq!(bench.say("olga", "sign", "changes: again").events("deviated")[0]["repeats"][0], "write");
}

#[test]
fn a_phase_sent_back_waits_for_a_need_that_is_being_done_again() {
    let mut run = run("side auto trigger; rates supervised trigger; quote auto rates; check auto quote
        handoffs: rates -> quote: the rates
        deviations: side -> rates [stale]: old rates; check -> quote [redo]: wrong");
    run.deliver("rates").say("olga", "rates", "yes").deliver("quote").say("olga", "", "stale: refresh");
    run.say("olga", "", "redo: again").expect("rates").deliver("rates").say("olga", "rates", "yes");
    assert_eq!(run.handed("quote"), ["rates 2"]);
}
