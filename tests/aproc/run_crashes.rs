//! `kill -9`, and what `continue` makes of it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::site::{IS_ALIVE, Site, WORKER, agent, eventually, is_alive, phase, waits};

fn diamond(settings: &str) -> Site {
    let phases = [("a", "trigger"), ("b", "a"), ("c", "a"), ("d", "b + c"), ("e", "d")];
    let phases: String = phases.iter().map(|(name, after)| phase(name, "worker", "autonomous", after)).collect();
    let script = r#"echo "$APROC_PHASE $APROC_KEY" >> calls; echo "$APROC_PHASE" | tee "$APROC_JOB/out/piece""#;
    Site::new(&phases, &agent("worker", script, settings))
}

/// Kills runs at moments spread over the time that a whole one takes, and hands each that was
/// recorded to `recover`.
fn kill_at_many_points(settings: &str, recover: impl Fn(&Site)) {
    let rounds = std::env::var("APROC_KILLS").map_or(25, |rounds| rounds.parse().unwrap());
    let began = Instant::now();
    diamond(settings).run(0);
    let (mut window, mut random, mut mid_run, mut killed) = (began.elapsed(), fastrand::Rng::with_seed(11), 0, 0);
    while killed < rounds || mid_run < 5 {
        let site = diamond(settings);
        let mut runner = site.spawn(&["run", "p.process.txt", "--as", "dana"]);
        std::thread::sleep(window.mul_f64(random.f64()));
        runner.kill().unwrap();
        runner.wait().unwrap();
        killed += 1;
        assert!(killed < rounds + 300, "no kill lands inside a run");
        let status = site.aproc(&["status", "1", "--json"]);
        if status.code == 2 {
            assert!(status.stderr.contains("there is no run 1") && site.calls().is_empty(), "{}", status.stderr);
            window += Duration::from_millis(2);
            continue;
        }
        mid_run += usize::from(status.code == 3);
        let delivered = site.events("1", "delivered");
        let calls_of = |phase: &str| site.calls().iter().filter(|called| *called == phase).count();
        recover(&site);
        for phase in delivered.iter().map(|event| event["phase"].as_str().unwrap()) {
            assert_eq!(calls_of(phase), 1, "the recorded delivery of {phase} was asked for again");
        }
        let mut keys = HashMap::new();
        for (phase, key) in site.read("calls").lines().filter_map(|line| line.split_once(' ')) {
            assert_eq!(*keys.entry(phase.to_owned()).or_insert(key.to_owned()), key, "{phase} changed its key");
        }
        assert_eq!((keys.len(), site.events("1", "closed").len()), (5, 5));
        site.expect(0, &["verify", "1"]);
    }
}

#[test]
fn after_a_kill_at_any_point_continue_finishes_idempotent_work() {
    kill_at_many_points("idempotent = true\n[run]\nretry.infrastructure-attempts = 0", |site| {
        assert_eq!(site.expect(0, &["continue", "1"])["goal_reached"], true);
    });
}

#[test]
fn after_a_kill_at_any_point_other_work_is_repeated_only_on_the_owners_word() {
    kill_at_many_points("", |site| {
        let mut status = site.aproc(&["continue", "1", "--json"]).json();
        assert_eq!(site.events("1", "retrying").len(), 0);
        while let Some(wait) = status["waiting"].get(0).cloned() {
            assert_eq!((&wait["on"], &wait["for"]), (&"dana".into(), &"failure".into()));
            site.say(1, "ivan", wait["phase"].as_str().unwrap(), "send again");
            status = site
                .aproc(&["send", "1", "send again", "--ask", wait["ask"].as_str().unwrap(), "--as", "dana", "--json"])
                .json();
        }
        assert_eq!(status["outcome"], "completed");
    });
}

/// Its first turn never ends, and its second says whether the first is still alive.
fn outlives() -> String {
    format!(
        "if [ -e first ]; then pid=$(cat first); {IS_ALIVE} && echo alive > overlap; echo done
         else echo $$ > pid; mv pid first; sleep 600; fi"
    )
}

fn killed_with_its_holder_alive(settings: &str) -> Site {
    let site = Site::new(&phase("a", "worker", "autonomous", "trigger"), &agent("worker", &outlives(), settings));
    let mut runner = site.spawn(&["run", "p.process.txt", "--as", "ivan"]);
    site.await_file("first");
    site.await_file(".aproc/jobs/1-0-1/group");
    runner.kill().unwrap();
    runner.wait().unwrap();
    assert!(is_alive(&site.read("first")));
    site
}

#[test]
fn a_holder_that_outlives_its_runner_is_stopped_before_its_work_is_sent_again() {
    let site = killed_with_its_holder_alive("idempotent = true");
    assert_eq!(site.expect(3, &["status", "1"])["waiting"][0]["command"], "aproc continue 1");
    site.expect(0, &["continue", "1"]);
    assert_eq!(site.read("overlap"), "");
}

#[test]
fn work_that_is_not_safe_to_repeat_is_left_running_until_the_owner_decides() {
    let site = killed_with_its_holder_alive("");
    let status = site.expect(3, &["continue", "1"]);
    assert_eq!(waits(&status), ["a dana failure"]);
    assert!(status["waiting"][0]["question"].as_str().unwrap().contains("still running"));
    assert!(site.say(1, "ivan", "a", "send again")["refused"].as_str().unwrap().contains("owner"));
    assert!(is_alive(&site.read("first")));
    site.say(1, "dana", "", "stop");
    assert!(!is_alive(&site.read("first")));
}

#[test]
fn an_interrupted_command_stops_its_holders_and_says_how_to_go_on() {
    let site =
        Site::new(&phase("a", "worker", "autonomous", "trigger"), &agent("worker", &outlives(), "idempotent = true"));
    let runner = site.spawn(&["run", "p.process.txt"]);
    site.await_file("first");
    kill_process(Pid::from_child(&runner), Signal::INT).unwrap();
    let output = runner.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stderr).contains("`aproc continue 1`"));
    eventually("the holder to end", || !is_alive(&site.read("first")));
    site.expect(0, &["continue", "1"]);
}

#[test]
fn a_kill_around_an_inner_run_neither_loses_its_result_nor_starts_it_twice() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..10 {
        let outer = "  sub - runs process team/inner v1: its result   owner: worker   after: trigger   automation: autonomous\n";
        let body =
            format!("{outer}{}handoffs:\n  sub -> last: the result", phase("last", "worker", "autonomous", "sub"));
        let site = Site::new(&body, &agent("worker", WORKER, "idempotent = true"));
        let inner = crate::support::document(&phase("deep", "worker", "autonomous", "trigger"));
        site.write("inner.process.txt", inner.replace("team/sample", "team/inner"));
        let mut runner = site.spawn(&["run", "p.process.txt"]);
        site.await_file("calls");
        std::thread::sleep(Duration::from_micros(random.u64(..20_000)));
        runner.kill().unwrap();
        runner.wait().unwrap();
        site.expect(0, &["continue", "1"]);
        assert_eq!(site.expect(0, &["status"])["runs"].as_array().unwrap().len(), 2);
        assert_eq!(site.read("seen/last/in/deep.txt"), "made by deep\n");
    }
}

#[test]
fn a_holder_is_not_cut_short_for_printing_after_its_runner_has_died() {
    let script = "touch begun; until [ -e go ]; do sleep 0.01; done; echo halfway; echo halfway >&2; touch finished";
    let site = Site::new(&phase("a", "worker", "autonomous", "trigger"), &agent("worker", script, ""));
    let mut runner = site.spawn(&["run", "p.process.txt"]);
    site.await_file("begun");
    runner.kill().and_then(|()| runner.wait()).unwrap();
    site.write("go", "");
    site.await_file("finished");
}
