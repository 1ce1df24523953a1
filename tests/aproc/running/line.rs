//! Permissions, steers, read-back and queues, as the engine decides them.

use agent_processes::engine::{Agent, Input, Reply, Signal};
use agent_processes::event::{Content, Fault};

use super::bench::{Bench, assert_has, crash};

fn run(sketch: &str) -> Bench {
    let mut bench = Bench::new(sketch).durable();
    bench.start();
    bench
}

impl Bench {
    pub fn signal(&mut self, phase: &str, signal: Signal) -> &mut Self {
        let work = self.work(phase).clone();
        let input = Input::Signal { phase: work.phase_id, job: work.job.job, signal };
        self.transact(|desk, _| desk.give(work.run, input, None));
        self.reload();
        self
    }

    fn asks_to(&mut self, phase: &str, what: &str) -> &mut Self {
        self.signal(phase, Signal::Permission(what.into()))
    }

    pub fn begins(&mut self, phase: &str) -> &mut Self {
        self.signal(phase, Signal::Begun { started: false })
    }

    pub fn queues(&mut self, phase: &str) -> &mut Self {
        self.signal(phase, Signal::Queued { started: false })
    }

    pub fn alter(&mut self, agent: &str, change: impl FnOnce(&mut Agent)) -> &mut Self {
        change(self.desk.directory_mut().agents.get_mut(agent).unwrap());
        self
    }

    pub fn keeps(&mut self, phase: &str) -> &mut Self {
        self.signal(phase, Signal::Handle("task-7".into()))
    }
}

fn failure(fault: Fault) -> Reply {
    Reply::Failed { fault, cause: "the line went dead".into() }
}

#[test]
fn only_the_owners_allow_or_deny_naming_the_ask_answers_a_permission() {
    let mut run = run("a supervised trigger");
    run.asks_to("a", "run `rm -r old`").expect("a, a permission olga");
    let waiting = run.ask("a");
    assert_has(&waiting.question, "bot asks for permission: run `rm -r old`");
    let ask = waiting.ask.unwrap();
    assert_has(&run.refused("olga", "a", "allow"), "read ask 1.1");
    for (by, text, why) in [
        ("olga", "yes", "say `allow` or `deny`"),
        ("olga", "approve", "say `allow` or `deny`"),
        ("olga", "done: fine", "not waiting"),
        ("olga", "answer: yes", "not waiting"),
        ("ivan", "allow", "only olga"),
        ("bot", "allow", "only olga"),
    ] {
        assert_has(&run.reply_to_ask(by, ask, text).unwrap_err(), why);
    }
    run.answer("olga", "a", "allow").expect("a").asks_to("a", "more");
    assert_has(&run.reply_to_ask("olga", ask, "allow").unwrap_err(), "not open");
    run.answer("olga", "a", "deny").expect("a");
    assert_eq!(run.sends("a"), 1);
}

#[test]
fn allow_passes_no_gate_and_the_holder_keeps_the_phase_meanwhile() {
    let mut run = run("a supervised trigger; b never a @olga");
    run.asks_to("a", "write").wait("1h").answer("olga", "a", "allow").wait("1h").deliver("a").expect("a approval olga");
    for gate in ["a", "b"] {
        let ask = run.ask(gate).ask.unwrap();
        assert_has(&run.reply_to_ask("olga", ask, "allow").unwrap_err(), "not asking for a permission");
        run.say("olga", gate, "yes");
    }
    let stint = run.desk.audit(run.run).unwrap().history().stints.remove(0);
    assert_eq!((&*stint.holder, stint.duration().unwrap().as_hours()), ("bot", 2));
}

#[test]
fn a_time_out_stands_still_while_a_person_is_asked_or_a_slot_is_awaited() {
    let mut run = run("a auto trigger @mailer");
    run.queues("a").wait("100h").expect("a").begins("a");
    run.wait("5h").asks_to("a", "send").wait("100h").answer("olga", "a", "allow").wait("59m").expect("a");
    run.wait("1m").expect("a failure olga");
    assert_has(&run.ask("a").question, "no reply in 6h");
}

#[test]
fn a_permission_goes_with_its_job() {
    let endings: [fn(&mut Bench); 7] = [
        |run| _ = run.deliver("a"),
        |run| _ = run.reply("a", crash()),
        |run| _ = run.signal("a", Signal::PermissionWithdrawn),
        |run| _ = run.say("olga", "a", "interrupt"),
        |run| _ = run.say("olga", "a", "again: start over"),
        |run| _ = run.say("olga", "", "stop"),
        |run| _ = run.restart(),
    ];
    for end in endings {
        let mut run = run("a auto trigger; b never a\ndeviations: a -> a [again]: it went wrong");
        let ask = run.asks_to("a", "write").ask("a").ask.unwrap();
        end(&mut run);
        assert!(!run.state().contains("permission"));
        assert!(run.desk.store().asks(run.run).unwrap().iter().all(|listed| listed.ask != ask.number));
        run.reply_to_ask("olga", ask, "allow").unwrap_err();
        assert!(run.events("answered").is_empty());
    }
}

#[test]
fn several_owners_must_all_allow_and_one_may_deny_and_the_ask_follows_the_role() {
    let mut run = run("owner: both\na auto trigger");
    run.asks_to("a", "one").answer("gail", "a", "allow").expect("a, a permission hugo");
    run.answer("hugo", "a", "allow").expect("a").asks_to("a", "two").answer("hugo", "a", "deny").expect("a");
    run.asks_to("a", "three").assign("both", "olga");
    run.expect("a, a permission olga").answer("olga", "a", "allow").expect("a");
}

#[test]
fn a_permission_that_nobody_can_be_shown_whole_is_refused_unasked() {
    assert_has(&run("owner: nobody\na auto trigger").asks_to("a", "write").expect("a").record(), "no person owns");
    assert_has(&run("a auto trigger").asks_to("a", &"x ".repeat(40_000)).expect("a").record(), "longer than 64 KiB");
    assert!(!run("a auto trigger").asks_to("a", "db --password swordfish").record().contains("swordfish"));
}

#[test]
fn a_steer_that_was_heard_does_not_lead_the_next_turn_and_one_that_was_not_is_told_of() {
    let mut run = run("a supervised trigger");
    run.say("olga", "a", "steer: shorter").say("olga", "a", "steer: in French").signal("a", Signal::SteerHeard);
    run.deliver("a");
    assert_eq!(run.events("steer-unheard").iter().map(|event| &event["words"]).collect::<Vec<_>>(), ["in French"]);
    assert_has(&run.status().notes.concat(), "a: its holder's turn ended before a steer reached it");
    run.say("olga", "a", "changes: again");
    assert_eq!(run.work("a").notes.iter().map(|note| &*note.content.words).collect::<Vec<_>>(), ["in French", "again"]);
    assert!(run.status().notes.is_empty());
}

#[test]
fn a_steer_that_follows_a_send_in_one_commit_is_not_given_twice() {
    let mut run = run("a auto trigger");
    run.say("olga", "a", "interrupt");
    let (id, messages) = (run.run, ["steer: first", "steer: second"].map(|text| run.message("olga", "a", text)));
    run.transact(|desk, _| messages.into_iter().try_for_each(|message| desk.send(id, None, message).map(drop)));
    assert_eq!(run.work("a").notes.iter().map(|note| &*note.content.words).collect::<Vec<_>>(), ["first"]);
}

#[test]
fn a_job_with_a_handle_is_read_back_before_anything_else_is_decided() {
    let mishaps: [fn(&mut Bench); 4] = [
        |run| _ = run.restart().restart(),
        |run| _ = run.wait("6h"),
        |run| _ = run.reply("a", crash()),
        |run| _ = run.reply("a", failure(Fault::Network)),
    ];
    for (mishap, holder) in mishaps.into_iter().flat_map(|mishap| ["bot", "mailer"].map(|holder| (mishap, holder))) {
        let mut run = run(&format!("a auto trigger @{holder}"));
        mishap(run.keeps("a"));
        assert_eq!(run.expect("a").work("a").read_back.as_deref(), Some("task-7"));
        run.deliver("a").expect("reached");
        assert_eq!(run.events("sent").len(), 1);
    }
}

#[test]
fn a_read_back_that_learns_nothing_leaves_the_first_fault_and_its_doubt() {
    let endings: [fn(&mut Bench); 4] = [
        |run| _ = run.reply("a", failure(Fault::Lost)),
        |run| _ = run.reply("a", failure(Fault::Setting)),
        |run| _ = run.reply("a", Reply::NotTaken { fault: Fault::Network, cause: "refused".into() }),
        |run| _ = run.wait("30s"),
    ];
    for end in endings {
        let mut run = run("a auto trigger @mailer");
        end(run.keeps("a").wait("6h"));
        let question = run.expect("a failure olga").ask("a").question;
        ["(timeout)", "on reading it back", "may have been done"].iter().for_each(|part| assert_has(&question, part));
        assert_eq!((run.events("sent").len(), run.events("reading-back").len()), (1, 1));
    }
}

#[test]
fn work_that_was_not_taken_is_retried_and_work_that_was_cut_off_is_in_doubt() {
    let mut run = run("a auto trigger @mailer");
    run.reply("a", Reply::NotTaken { fault: Fault::Network, cause: "refused".into() }).wait("1s").expect("a");
    run.reply("a", failure(Fault::Network)).expect("a failure olga");
    assert_has(&run.ask("a").question, "may have been done");
    assert_has(&run.refused("ivan", "a", "send again"), "only the run's owner");
}

#[test]
fn the_answer_to_a_question_goes_on_from_the_handle_of_the_turn_that_asked() {
    let mut run = run("a supervised trigger");
    run.keeps("a").reply("a", Reply::Question(Content::words("which?"))).say("olga", "a", "answer: this");
    assert_eq!((run.work("a").earlier.as_deref(), run.work("a").read_back.as_deref()), (Some("task-7"), None));
    assert_eq!(run.deliver("a").say("olga", "a", "changes: again").work("a").earlier, None);
}

#[test]
fn a_job_that_never_started_is_taken_over_with_no_doubt_and_no_second_charge() {
    let mut unstarted = run("a auto trigger @mailer");
    unstarted.queues("a").wait("100h").restart().expect("a");
    assert_eq!((unstarted.sends("a"), unstarted.events("sent").len()), (2, 1));
    unstarted.wait("5h").expect("a").restart().expect("a failure olga");

    let mut after_errand = run("a auto trigger @mailer");
    after_errand.signal("a", Signal::Queued { started: true }).restart().expect("a failure olga");
}
