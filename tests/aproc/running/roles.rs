//! Who may do what.

use agent_processes::engine::{Heard, Message, Reply};
use agent_processes::event::{Identified, Sender};

use super::bench::{Bench, assert_has, content, run};

fn cast(sketch: &str, by: &str, casts: &[(&str, &str)]) -> Bench {
    let mut bench = Bench::new(sketch);
    bench.trigger(by, |trigger| trigger.casts = casts.iter().map(|&(role, name)| (role.into(), name.into())).collect());
    bench
}

#[test]
fn only_the_owner_passes_a_gate_takes_an_edge_or_answers_a_question() {
    let mut run = run("a auto trigger; b auto trigger; sign never a @olga\n deviations: sign -> a [redo]: wrong");
    run.deliver("a").reply("b", Reply::Question(content("which?", &[])));
    for by in ["ivan", "gail", "bot", "stranger"] {
        for (phase, text) in
            [("sign", "yes"), ("sign", "redo: again"), ("sign", "changes: again"), ("b", "answer: that")]
        {
            assert_has(&run.refused(by, phase, text), "only");
        }
    }
    run.say("olga", "sign", "yes").say("olga", "b", "answer: that").deliver("b").expect("reached");
}

#[test]
fn the_instructor_may_ask_name_an_agent_send_again_and_stop_and_nothing_else() {
    let mut run = run("a auto trigger; b auto trigger; c auto trigger, when it is needed");
    run.fail("a");
    let others =
        [("a", "skip"), ("c", "enter"), ("c", "skip"), ("b", "steer: x"), ("b", "interrupt"), ("", "budget: 1 USD")];
    for (phase, text) in others.into_iter().chain([("a", "holder: hugo"), ("", "end"), ("", "set x: 2031-01-01")]) {
        assert_has(&run.refused("ivan", phase, text), "owner");
    }
    assert_eq!(run.send(None, run.message("ivan", "", "status")), Ok(Heard::Status));
    assert_eq!(run.send(None, run.message("ivan", "", "what did you commit")), Ok(Heard::Commitments));
    run.say("ivan", "a", "holder: spare").say("ivan", "a", "send again");
    assert_eq!(&*run.work("a").job.to, "spare");
    run.say("ivan", "", "stop").expect("abandoned");
}

#[test]
fn nobody_else_instructs_a_run_and_each_try_is_recorded_under_its_true_sender() {
    let mut run = run("a auto trigger; sign never trigger");
    run.fail("a");
    for by in ["gail", "bot", "stranger"] {
        for text in ["status", "what did you commit", "holder: spare", "send again", "stop: says olga"] {
            assert_has(&run.refused(by, "a", text), "neither the run's owner");
            assert_eq!(run.events("refused").pop().unwrap()["by"]["name"], by);
        }
    }
    assert_eq!(run.events("refused").len(), 15);
}

#[test]
fn a_role_resolves_by_phase_cast_then_role_cast_then_document_then_workspace_then_name() {
    let sketch =
        "a auto trigger @one; b auto trigger @one; c auto trigger @two; d auto trigger @three; e auto trigger @Spare
                  bindings: roster: one: bot, two: mailer";
    let mut bench = Bench::new(sketch);
    ["one", "two", "three"].into_iter().for_each(|role| bench.assign(role, "bot"));
    bench
        .trigger("ivan", |trigger| trigger.casts = vec![("a".into(), "mailer".into()), ("ONE".into(), "spare".into())]);
    assert_eq!(
        ["a", "b", "c", "d", "e"].map(|phase| bench.work(phase).job.to.to_string()),
        ["mailer", "spare", "mailer", "bot", "spare"]
    );
}

#[test]
fn case_and_a_trailing_person_mark_are_ignored() {
    run("owner: Olga (person)\n sign never trigger @HUGO(person)").say("Hugo", "sign", "yes").expect("reached");
}

#[test]
fn whoever_starts_the_run_may_own_it() {
    let mut run = run("owner: whoever starts the run\n a supervised trigger");
    run.deliver("a").expect("a approval ivan").refused("olga", "a", "yes");
    run.say("ivan", "a", "yes").expect("reached");
}

#[test]
fn no_cast_moves_a_gate_that_has_its_person() {
    for by in ["ivan", "olga"] {
        let mut run = cast("sign never trigger; b supervised trigger @hugo", by, &[("gail", "ivan"), ("b", "bot")]);
        run.deliver("b").expect("b approval hugo, sign approval gail");
        assert_has(&run.status().not_enforced.join("\n"), "the cast has no effect on the gate sign");
        assert_has(&run.refused("olga", "sign", "holder: olga"), "only the workspace's roster");
    }
}

#[test]
fn a_cast_names_only_what_the_workspace_and_the_document_have() {
    for (role, name, why) in [("a", "sh -c true", "no person or agent"), ("nobody", "bot", "neither a phase")] {
        assert_has(
            &Bench::new("a auto trigger").refused_start(|trigger| trigger.casts = vec![(role.into(), name.into())]),
            why,
        );
    }
    assert_has(
        &run("a auto trigger @nobody").refused("olga", "a", "holder: https://example.com"),
        "no person or agent",
    );
}

#[test]
fn an_unheld_gate_is_filled_by_the_owner_alone_and_never_with_an_agent() {
    let mut run = cast("sign never trigger @counsel", "ivan", &[("counsel", "ivan")]);
    run.expect("sign holder olga").refused("ivan", "sign", "holder: ivan");
    assert_has(&run.refused("olga", "sign", "holder: bot"), "no agent may hold");
    run.say("olga", "sign", "holder: hugo").expect("sign approval hugo");
}

#[test]
fn the_instructors_choice_of_agent_leaves_the_gate_with_the_owners_choice_of_person() {
    let mut run = run("a supervised trigger @nobody");
    run.say("olga", "a", "holder: hugo").expect("a work hugo");
    run.say("ivan", "a", "holder: bot").deliver("a").expect("a approval hugo");
}

#[test]
fn the_owner_answers_for_a_role_that_an_agent_holds() {
    let mut run = run("sign never trigger @bot; by-hand manual trigger @bot; draft assisted trigger");
    run.deliver("draft").expect("by-hand work olga, draft work olga, sign approval olga").refused("bot", "sign", "yes");
    assert_eq!(run.sent.len(), 1);
}

#[test]
fn a_gate_is_its_own_persons_and_not_the_owners() {
    assert_has(&run("sign never trigger").refused("olga", "sign", "yes"), "only gail");
}

#[test]
fn any_one_of_several_people_decides() {
    let mut run = run("sign never trigger @either");
    run.expect("sign approval gail or hugo").say("hugo", "sign", "yes").expect("reached");
}

#[test]
fn all_of_several_people_must_approve_and_one_can_reject() {
    let mut run = run("sign never trigger @both; next never sign @both");
    run.say("gail", "sign", "yes").say("gail", "sign", "yes").expect("sign approval hugo");
    run.say("hugo", "sign", "yes").expect("next approval gail and hugo");
    assert_eq!(run.events("closed")[0]["approvals"].as_array().unwrap().len(), 2);
    run.say("gail", "next", "yes").say("hugo", "next", "reject: no").expect("abandoned");
}

#[test]
fn a_later_word_takes_back_a_yes() {
    for second_thought in ["changes: wait", "skip: no need"] {
        let mut run = run("sign never trigger @both");
        run.say("gail", "sign", "yes").say("gail", "sign", second_thought).say("hugo", "sign", "yes");
        assert_has(&run.state(), "sign approval gail");
        run.say("gail", "sign", "yes").expect("reached");
    }
}

#[test]
fn a_yes_lapses_with_the_ask_that_it_answered() {
    let mut run = run("a auto trigger; sign never a @both\n deviations: sign -> a [redo]: wrong");
    run.deliver("a").say("gail", "sign", "yes").say("olga", "", "redo: again").deliver("a");
    run.answer("hugo", "sign", "yes").expect("sign approval gail");
}

#[test]
fn people_who_attach_different_files_have_not_agreed() {
    let mut run = run("sign never trigger @both");
    for (by, file) in [("gail", "terms=one"), ("hugo", "terms=two")] {
        let mut message = run.message(by, "sign", "yes");
        message.pieces = content("", &[file]).pieces;
        run.send(None, message).unwrap();
    }
    run.expect("sign approval gail and hugo");
}

#[test]
fn several_owners_go_on_together_and_stop_alone() {
    let mut run = run(
        "owner: both\n a auto trigger, when it is needed; b auto a\n handoffs: customer -> b: a form\n bindings: roster: customer: Acme",
    );
    run.say("gail", "a", "enter").expect("a condition hugo").say("hugo", "a", "enter").deliver("a");
    run.say("gail", "b", "arrived: it came");
    assert_eq!(run.sends("b"), 0);
    run.say("hugo", "b", "arrived: so it did").expect("b").say("gail", "", "stop").expect("abandoned");
}

#[test]
fn a_roster_change_moves_an_unanswered_ask_and_is_recorded() {
    let mut bench = Bench::new("sign never trigger @counsel");
    bench.assign("counsel", "gail");
    bench.start();
    bench.assign("counsel", "hugo");
    assert_has(&bench.send(None, bench.message("gail", "sign", "yes")).unwrap_err(), "only hugo");
    assert_has(&bench.record(), "ASK MOVED: sign");
    bench.say("hugo", "sign", "yes").expect("reached");
}

#[test]
fn a_message_from_a_job_or_a_test_case_approves_nothing_on_a_real_run() {
    let mut run = run("sign never trigger");
    for identified in [Identified::Job, Identified::TestCase] {
        let mut message = run.message("gail", "sign", "yes");
        message.by = Sender { identified, ..message.by };
        run.send(None, message).unwrap_err();
    }
    assert_eq!(run.expect("sign approval gail").events("refused").len(), 2);
}

#[test]
fn a_test_case_answers_only_its_own_run_and_never_in_a_persons_name() {
    let mut bench = Bench::new("sign never trigger; b auto sign\n handoffs: sign -> b: the yes");
    let case = |name: &str| Sender { name: name.into(), identified: Identified::TestCase };
    bench.trigger("", |trigger| (trigger.by, trigger.test_case) = (case("gail"), Some("gail".into())));
    bench.refused("gail", "sign", "yes");
    bench.send(None, Message { by: case("other"), ..bench.message("", "sign", "yes") }).unwrap_err();
    bench.send(None, Message { by: case("gail"), ..bench.message("", "sign", "yes") }).unwrap();
    assert_eq!(&*bench.work("b").received[0].delivery.approvals[0].by, "the test case gail");
    assert_has(&bench.record(), "led by: the test case gail");
}
