//! The five levels, and what passes a gate.

use agent_processes::engine::{Message, Reply};
use agent_processes::event::Content;

use super::bench::{Bench, assert_has, content, run};

fn say_with(run: &mut Bench, by: &str, phase: &str, text: &str, files: &[&str]) -> Result<(), String> {
    run.send(None, Message { pieces: content("", files).pieces, ..run.message(by, phase, text) }).map(drop)
}

#[test]
fn only_a_plain_yes_from_its_person_passes_a_never_gate() {
    let mut run = run("sign never trigger | by: 1 hour\n pay auto sign");
    for text in ["yes, but fix it", "done: approved", "ok", "looks good", "no", "enter", "send again", "answer: yes"] {
        run.refused("gail", "sign", text);
    }
    run.wait("9000h").expect("sign approval gail");
    assert!(run.sent.is_empty());
    run.say("gail", "", "run 1 phase sign: approve: but I have doubts").expect("pay");
}

#[test]
fn nothing_raises_a_phase_above_its_level() {
    let mut bench =
        Bench::new("held supervised trigger | by: 1 hour\n sign never trigger @bot; by-hand manual trigger @bot");
    bench.trigger("olga", |trigger| {
        trigger.casts = vec![("sign".into(), "bot".into()), ("by-hand".into(), "bot".into())]
    });
    bench.deliver("held");
    for (phase, text) in
        [("sign", "holder: bot"), ("by-hand", "holder: bot"), ("held", "skip"), ("held", "automation: autonomous")]
    {
        bench.refused("olga", phase, text);
    }
    bench.wait("9000h").expect("by-hand work olga, held approval olga, sign approval olga");
    assert_eq!(bench.sent.len(), 1);
}

#[test]
fn a_yes_names_its_phase_or_its_ask() {
    let mut run = run("sign never trigger");
    assert_has(&run.refused("gail", "", "yes"), "--phase sign");
    assert_has(&run.refused("gail", "", "run 7 phase sign: yes"), "addressed to run 7");
    run.answer("gail", "sign", "yes").expect("reached");
}

#[test]
fn after_an_ask_was_withdrawn_a_yes_must_name_the_new_one() {
    let mut run = run("a auto trigger; sign never a, when it is needed\n deviations: sign -> a [redo]: wrong");
    let old = run.deliver("a").say("olga", "sign", "enter").ask("sign").ask.unwrap();
    run.say("olga", "", "redo: again").deliver("a").say("olga", "sign", "enter");
    assert_has(&run.refused("gail", "sign", "yes"), "has changed");
    assert_has(&run.reply_to_ask("gail", old, "yes").unwrap_err(), "is not open");
    run.answer("gail", "sign", "yes").expect("reached");
}

#[test]
fn a_yes_written_before_the_ask_does_not_answer_it() {
    let mut run = run("a auto trigger; sign never a");
    let early = run.message("gail", "sign", "yes");
    run.wait("1s").deliver("a");
    assert_has(&run.send(None, early).unwrap_err(), "has changed");
}

#[test]
fn an_ask_shows_the_work_and_what_each_answer_does_and_the_record_keeps_what_was_shown() {
    let mut run = run("a auto trigger; sign never a; pay auto sign; audit never pay");
    let ask = run.deliver("a").ask("sign");
    assert_eq!((&*ask.question, &*ask.materials[0].words), ("Your decision is needed at sign: its work", "a 1"));
    for effect in ["yes = lets the run go on to pay", "closes the run abandoned", "with pay; gates left out: audit"] {
        assert_has(&run.choices("sign"), effect);
    }
    let answer = run.wait("1h").say("gail", "sign", "yes").events("answered").remove(0);
    assert_eq!(answer["by"], serde_json::json!({ "name": "gail", "identified": "library" }));
    assert_eq!(
        (&answer["at"], &answer["shown"]),
        (&run.now.to_string().into(), &ask.shown.unwrap().to_string().into())
    );
}

#[test]
fn a_person_who_holds_an_autonomous_phase_delivers_with_done() {
    let mut run = run("a auto trigger @hugo; b auto a\n handoffs: a -> b: the work");
    assert_has(&run.refused("hugo", "a", "yes"), "done: words");
    assert_eq!(run.say("hugo", "a", "done: by hand").handed("b"), ["by hand"]);
}

#[test]
fn a_supervised_delivery_is_held_and_its_approval_travels_with_it() {
    let mut run = run("a supervised trigger; b auto a\n handoffs: a -> b: the work");
    run.refused("olga", "a", "yes");
    run.deliver("a").expect("a approval olga").say("olga", "a", "yes: fine");
    let delivery = &run.work("b").received[0].delivery;
    assert_eq!(
        (&*delivery.content.words, &*delivery.approvals[0].by, &*delivery.approvals[0].words),
        ("a 1", "olga", "fine")
    );
}

#[test]
fn an_assisted_draft_is_shown_and_recorded_but_only_the_act_is_handed_on() {
    let mut run = run("a assisted trigger; b auto a\n handoffs: a -> b: the work");
    run.reply("a", Reply::Delivered(content("a draft", &["draft.txt=x"]))).expect("a work olga");
    assert_eq!(run.ask("a").materials[0].words, "a draft");
    run.say("olga", "a", "done: I sent it");
    assert_eq!(run.work("b").received[0].delivery.content, Content::words("I sent it"));
    assert_has(&run.record(), "DRAFTED: a");
}

#[test]
fn a_manual_phase_sends_nothing_and_waits_for_its_person() {
    let mut run = run("a manual trigger");
    run.refused("olga", "a", "done: for her");
    assert!(run.say("gail", "a", "done: posted").expect("reached").sent.is_empty());
}

#[test]
fn a_never_gate_passes_on_what_came_in_with_attachments_replacing_pieces_by_name() {
    let mut run = run("a auto trigger; sign never a; b auto sign\n handoffs: a -> sign: the text; sign -> b: the text");
    run.reply("a", Reply::Delivered(content("the text", &["one=1", "two=2"])));
    say_with(&mut run, "gail", "sign", "yes: with my edit", &["two=edited"]).unwrap();
    assert_eq!(run.handed("b"), ["the text"]);
    assert_eq!(run.work("b").received[0].delivery.content, content("with my edit", &["two=edited", "one=1"]));
}

#[test]
fn a_gates_person_may_find_nothing_to_decide() {
    let mut run = run("a auto trigger; sign never a; pay auto sign; tell auto a + sign?");
    run.deliver("a").refused("olga", "sign", "skip: no need");
    assert_has(&run.refused("gail", "sign", "skip"), "say why");
    assert_has(&run.choices("sign"), "may still run: tell");
    run.say("gail", "sign", "skip: no need").expect("tell").deliver("tell").expect("goal olga");
    assert_has(&run.record(), "nothing to decide, says: gail");
}

#[test]
fn a_skip_is_refused_when_a_join_would_start_without_another_gate() {
    let mut run = run("a auto trigger; first never trigger; second never first; pay auto a + second");
    assert_has(&run.refused("gail", "first", "skip: no need"), "pay start without the gate second");
    assert!(!run.choices("first").contains("skip"));
}

#[test]
fn a_delivery_of_the_wrong_type_does_not_cross() {
    let mut run = run("a auto trigger; b auto a\n handoffs: a -> b: figures\n types: a -> b: application/json");
    run.deliver("a").wait("1s").deliver("a").expect("a failure olga");
    assert_has(&run.ask("a").question, "must be application/json");
    assert_eq!(run.sends("b"), 0);
    run.say("olga", "a", "send again").reply("a", Reply::Delivered(Content::words("[1]")));
    assert_eq!(run.handed("b"), ["[1]"]);
}

#[test]
fn a_persons_work_must_be_of_its_type_too() {
    let mut run = run("a manual trigger; b auto a\n handoffs: a -> b: a picture\n types: a -> b: image/*");
    assert_has(&run.refused("gail", "a", "done: taken"), "attach a file");
    say_with(&mut run, "gail", "a", "done: taken", &["shot.png=x"]).unwrap();
    run.expect("b");
}
