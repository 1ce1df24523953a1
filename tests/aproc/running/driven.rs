//! Runs with a driver, as the engine decides them.

use agent_processes::event::{Offer, RunId};
use agent_processes::runner::Opened;

use super::bench::{Bench, assert_has, crash, person};

fn driven(mut bench: Bench) -> Bench {
    let opened = bench.trigger("ivan", |trigger| trigger.driver = Some("Spare".into()));
    assert_eq!(opened, Opened::Started(bench.run));
    bench
}

impl Bench {
    fn request_in(&mut self, run: RunId, by: &str, phase: &str, occasion: u32) -> Result<(), String> {
        let offer = Offer { phase: phase.into(), occasion };
        self.transact(|desk, _| desk.request(run, person(by), &offer))
    }

    fn request(&mut self, phase: &str, occasion: u32) -> &mut Self {
        self.request_in(self.run, "spare", phase, occasion).unwrap();
        self
    }
}

#[test]
fn every_send_waits_for_the_drivers_own_request_for_that_occasion() {
    let mut run = driven(Bench::new("a supervised trigger; b auto a").durable());
    let id = run.run;
    run.wait("100h").restart().expect("a driver");
    for (by, phase, occasion, why) in [
        ("olga", "a", 1, "driven by spare"),
        ("spare", "b", 1, "not waiting"),
        ("spare", "a", 2, "waits on occasion 1"),
        ("spare", "z", 1, "no phase"),
    ] {
        assert_has(&run.request_in(id, by, phase, occasion).unwrap_err(), why);
    }
    assert_eq!((run.sends("a"), run.events("refused").len()), (0, 4));
    run.request("a", 1).expect("a");
    assert_has(&run.request_in(id, "spare", "a", 1).unwrap_err(), "already been sent");

    run.reply("a", crash()).wait("1s").expect("a driver").request("a", 2).deliver("a");
    run.expect("a approval olga").say("olga", "a", "changes: again").expect("a driver");
    assert_has(&run.request_in(id, "spare", "a", 2).unwrap_err(), "waits on occasion 3");
    run.say("olga", "a", "steer: shorter").request("a", 3).deliver("a").say("olga", "a", "yes");
    run.expect("b driver").request("b", 4).deliver("b").expect("reached");
    assert_has(&run.request_in(id, "spare", "b", 4).unwrap_err(), "is closed");
    assert_eq!((run.sends("a"), run.sends("b")), (3, 1));
}

#[test]
fn inner_and_linked_runs_have_the_same_driver() {
    let mut run = driven(Bench::new("a auto trigger runs:t/inner; b auto a").with("t/inner", "x auto trigger"));
    run.expect("a/x driver").request_in(RunId(2), "spare", "x", 1).unwrap();
    run.deliver("x").request("b", 1).deliver("b").expect("reached");
    run.say("olga", "b", "revise: again").expect("b driver").say("olga", "", "stop");
    run.say("olga", "", "resume").expect("b driver");
}

#[test]
fn a_trigger_never_joins_a_run_that_is_driven_otherwise() {
    let mut run = Bench::new("concurrency: one run at a time; a second trigger joins it\na auto trigger");
    let first = run.start();
    assert_eq!(run.trigger("ivan", |_| ()), Opened::Joined(first));
    driven(run).expect("queued");
}

#[test]
fn a_driver_is_somebody_in_the_workspace() {
    let why = Bench::new("a auto trigger").refused_start(|trigger| trigger.driver = Some("stranger".into()));
    assert_has(&why, "the driver `stranger` is no person or agent");
}
