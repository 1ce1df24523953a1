//! Questions, refusals, retries and steering.

use agent_processes::engine::{NoteKind, Reply};
use agent_processes::event::{Content, Fault};

use super::bench::{Bench, assert_has, content, crash, refusal, run};

fn notes(run: &Bench, phase: &str) -> Vec<(NoteKind, String)> {
    run.work(phase).notes.iter().map(|note| (note.kind, note.content.words.clone())).collect()
}

#[test]
fn a_question_waits_for_the_owner_whose_words_are_relayed_with_nothing_added() {
    let mut run = run("a auto trigger");
    run.reply("a", Reply::Question(Content::words("is spare free?"))).wait("999h").expect("a answer olga");
    assert_eq!((run.sends("a"), &*run.ask("a").materials[0].words), (1, "is spare free?"));
    run.say("olga", "a", "answer: I do not know");
    assert_eq!(
        notes(&run, "a"),
        [(NoteKind::Question, "is spare free?".into()), (NoteKind::Answer, "I do not know".into())]
    );
}

#[test]
fn the_runner_names_no_holder_as_free_when_it_asks_for_one() {
    let mut run = run("a auto trigger @nobody");
    assert_eq!(run.ask("a").question, "Nobody holds \"nobody\". Who holds a?");
    assert_eq!(run.choices("a"), "holder: NAME = gives the phase to that person or agent\n");
    assert!(run.wait("999h").sent.is_empty());
}

#[test]
fn a_conflict_and_its_files_go_to_the_owner_and_never_downstream() {
    let mut run = run("a auto trigger; b auto a\n handoffs: a -> b: the work");
    run.reply("a", Reply::Conflict(content("two prices", &["clash=x"])));
    assert_eq!(run.ask("a").materials[0].pieces[0].name, "clash");
    run.say("olga", "a", "answer: the lower").deliver("a");
    assert_eq!(run.work("b").received[0].delivery.content, Content::words("a 2"));
}

#[test]
fn an_agent_is_handed_no_other_phases_work() {
    assert!(run("a auto trigger; b auto a").deliver("a").handed("b").is_empty());
}

#[test]
fn the_two_retry_budgets_are_kept_apart_and_back_off() {
    let mut run = run("a auto trigger");
    run.reply("a", refusal(Some(Fault::Input))).expect("a time").wait("500ms").expect("a");
    run.reply("a", crash()).wait("500ms").reply("a", refusal(Some(Fault::Network)));
    run.wait("999ms").expect("a time").wait("1ms").expect("a").reply("a", crash()).expect("a failure olga");
    assert!(run.sent.iter().all(|work| work.job.key == run.sent[0].job.key));
    run.say("ivan", "a", "send again").reply("a", refusal(Some(Fault::Input))).wait("1s");
    run.reply("a", refusal(Some(Fault::Setting))).expect("a failure olga");
}

#[test]
fn an_unmarked_refusal_is_not_retried() {
    assert_eq!(run("a auto trigger").fail("a").wait("1h").expect("a failure olga").sends("a"), 1);
}

#[test]
fn an_empty_delivery_is_a_failure_and_the_holder_is_told_so() {
    let mut run = run("a auto trigger");
    run.reply("a", Reply::Delivered(Content::words(" \n"))).wait("1s");
    assert_has(&notes(&run, "a")[0].1, "empty");
    assert_eq!(run.events("retrying")[0]["fault"], "model-output");
}

#[test]
fn work_that_may_have_been_done_is_not_repeated_unasked() {
    for reply in [crash(), Reply::Delivered(Content::default())] {
        let mut run = run("a auto trigger @mailer");
        assert_has(&run.reply("a", reply).wait("1h").ask("a").question, "may have been done");
        assert_eq!(run.sends("a"), 1);
    }
}

#[test]
fn after_a_time_out_only_the_owner_has_outside_work_sent_again_under_the_same_key() {
    let mut run = run("a auto trigger @mailer");
    run.wait("6h").expect("a failure olga").refused("ivan", "a", "send again");
    run.say("olga", "a", "send again");
    assert_eq!(run.sent[0].job.key, run.sent[1].job.key);
}

#[test]
fn recovery_from_a_lost_runner_uses_no_budget_and_no_backoff() {
    let mut run = run("a auto trigger");
    for _ in 0..5 {
        run.reply("a", Reply::Failed { fault: Fault::Lost, cause: "the runner stopped".into() }).expect("a");
    }
    assert_eq!(run.reply("a", crash()).expect("a time").sends("a"), 6);
}

#[test]
fn send_again_is_only_for_a_phase_that_stopped() {
    let mut run = run("a auto trigger; b supervised a");
    run.refused("olga", "a", "send again");
    run.deliver("a b");
    ["a", "b"].into_iter().for_each(|phase| assert_has(&run.refused("olga", phase, "send again"), "is not unfinished"));
}

#[test]
fn a_steer_leads_the_next_turn_and_an_interrupt_keeps_the_phase_open() {
    let mut run = run("a auto trigger");
    run.say("olga", "a", "steer: be brief")
        .say("olga", "a", "interrupt")
        .deliver("a")
        .wait("99h")
        .expect("a answer olga");
    assert_eq!(notes(run.say("ivan", "a", "send again"), "a"), [(NoteKind::Steer, "be brief".into())]);
    run.say("olga", "a", "interrupt").say("olga", "a", "steer: and kind").expect("a");
    assert_eq!(notes(&run, "a")[1].1, "and kind");
}
