//! Keys and terms: what a job that waited, or a retry, goes on under.

use agent_processes::engine::{Reply, Signal};
use agent_processes::event::{Content, Fault};
use jiff::SignedDuration;

use super::bench::{Bench, assert_has, crash};

fn run(sketch: &str) -> Bench {
    started(Bench::new(sketch))
}

fn started(bench: Bench) -> Bench {
    let mut bench = bench.durable();
    bench.trigger("olga", |trigger| trigger.budget = "0.50 USD".parse().ok());
    bench
}

fn told(run: &Bench) -> (String, Vec<String>) {
    (run.work("a").job.key.clone(), run.work("a").notes.iter().map(|note| note.content.words.clone()).collect())
}

#[test]
fn a_steer_makes_the_work_new_and_nothing_else_after_an_interrupt_does() {
    let mut run = run("a auto trigger");
    let first = told(&run);
    assert_eq!(told(run.say("olga", "a", "interrupt").say("olga", "a", "send again")), first);
    let steered = told(run.say("olga", "a", "interrupt").say("olga", "a", "steer: in French"));
    assert!(steered.0 != first.0 && steered.1 == ["in French"]);
    assert_eq!(told(run.say("olga", "", "stop").say("olga", "", "resume")), steered);
}

#[test]
fn resumed_work_is_told_the_changes_and_answers_that_it_had_been_given() {
    let mut run = run("a supervised trigger");
    run.deliver("a").say("olga", "a", "changes: shorter").reply("a", Reply::Question(Content::words("how short?")));
    run.say("olga", "a", "answer: a page").reply("a", Reply::Question(Content::words("A4?")));
    assert_eq!(told(run.say("olga", "", "stop").say("olga", "", "resume")).1, ["shorter", "how short?", "a page"]);
}

#[test]
fn a_job_that_waited_is_decided_afresh_if_its_agents_terms_have_changed() {
    let starts: [fn(&mut Bench); 2] = [|run| _ = run.begins("a"), |run| _ = run.restart()];
    for start in starts {
        let mut priced = run("a auto trigger");
        start(priced.queues("a").alter("bot", |bot| bot.price = "5 USD".parse().ok()));
        assert_eq!(priced.expect("a holder olga").sends("a"), 1);

        let mut outside = run("a auto trigger");
        start(outside.queues("a").alter("bot", |bot| bot.reaches_outside = true));
        assert_eq!(outside.restart().expect("a failure olga").sends("a"), 2);

        let mut moved = run("a auto trigger @writer");
        moved.assign("writer", "bot");
        moved.wait("0s").queues("a").assign("writer", "spare");
        start(&mut moved);
        assert_eq!(&*moved.expect("a").work("a").job.to, "spare");
    }
}

#[test]
fn a_job_that_is_taken_back_costs_nothing_in_an_inner_run_too() {
    for sketch in ["a auto trigger @paid", "outer auto trigger runs:t/inner"] {
        let mut run = started(Bench::new(sketch).with("t/inner", "a auto trigger @paid"));
        run.queues("a").alter("paid", |paid| paid.price = "0.45 USD".parse().ok()).begins("a");
        assert_eq!(run.work("a").job.price, "0.45 USD".parse().ok());
        assert_eq!(run.status().committed, "0.45 USD".parse().ok());
        let id = run.run;
        let prices = run.transact(|desk, _| desk.commitments(id)).into_iter().filter_map(|send| send.price);
        assert_eq!(prices.map(|price| price.to_string()).collect::<Vec<_>>(), ["0.45 USD"]);
    }
}

#[test]
fn a_job_whose_errand_may_not_be_repeated_is_not_sent_afresh_unasked() {
    let mut run = run("a auto trigger @mailer");
    run.alter("mailer", |mailer| mailer.idempotent = true).signal("a", Signal::Begun { started: true });
    assert_eq!(run.expect("a failure olga").sends("a"), 1);
}

#[test]
fn doubtful_work_is_retried_unasked_only_while_that_is_still_safe() {
    type Change = fn(&mut Bench);
    let changes: [(Change, &str); 3] = [
        (|run| _ = run.alter("mailer", |mailer| mailer.idempotent = false), "no longer says that it is safe"),
        (|run| _ = run.say("olga", "a", "steer: twice as much"), "would be new work"),
        (|run| run.assign("sender", "bot"), "would go to bot"),
    ];
    for ((change, why), moment) in changes.into_iter().flat_map(|change| [0, 1, 2].map(|moment| (change, moment))) {
        let mut run = Bench::new("a auto trigger @sender").durable();
        run.alter("mailer", |mailer| mailer.idempotent = true).assign("sender", "mailer");
        run.start();
        match moment {
            0 => {
                change(&mut run);
                run.restart();
            }
            1 => {
                change(run.reply("a", crash()));
                run.wait("1s");
            }
            _ => {
                change(run.reply("a", crash()).wait("1s").queues("a"));
                run.begins("a");
            }
        }
        let question = run.expect("a failure olga").ask("a").question;
        [why, "may have been done"].iter().for_each(|part| assert_has(&question, part));
        run.say("olga", "a", "send again").expect("a");
    }
}

#[test]
fn a_pause_that_an_agent_asks_for_is_waited_out_by_the_run_and_leaves_no_doubt() {
    let mut run = run("a auto trigger @mailer");
    let pause = SignedDuration::from_secs(40);
    run.reply("a", Reply::Busy { fault: Fault::Network, cause: "429".into(), taken: false, pause });
    assert_eq!(run.restart().wait("39s").sends("a"), 1);
    assert_eq!(run.wait("1s").expect("a").sends("a"), 2);
}

#[test]
fn people_are_told_what_their_words_will_do_and_how_to_say_what_they_meant() {
    let edges = "deviations: b -> a [deny]: it is wrong; c -> a [changes]: it is wrong";
    let mut run = run(&format!("a auto trigger; b never a; c never a @olga\n{edges}"));
    run.deliver("a");
    assert_has(&run.choices("b"), "changes: WORDS = goes to the run's owner first; if they agree, it goes back to a");
    assert_has(&run.choices("c"), "changes: WORDS = goes back to a");
    assert_has(&run.refused("olga", "", "deny: no"), "say `changes: [deny] words`");
    assert!(!run.refused("olga", "", "allow").contains("changes"));
}
