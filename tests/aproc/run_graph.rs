//! Real holders in flight together, and several processes at one run.

use crate::site::{Site, WORKER, agent, eventually, is_alive, phase, waits};

#[test]
fn independent_phases_overlap_in_time_whatever_their_listing_order() {
    // Each branch waits until all three have begun, so running them one at a time would time out.
    let meet = format!(
        "case $APROC_PHASE in b|c|d) touch begun-$APROC_PHASE
           until [ -e begun-b ] && [ -e begun-c ] && [ -e begun-d ]; do sleep 0.01; done;; esac\n{WORKER}"
    );
    let mut phases = [("a", "trigger"), ("b", "a"), ("c", "a"), ("d", "a"), ("e", "b + c + d")];
    let mut random = fastrand::Rng::with_seed(7);
    let mut plans = Vec::new();
    for _ in 0..4 {
        random.shuffle(&mut phases);
        let body: String = phases.iter().map(|(name, after)| phase(name, "worker", "autonomous", after)).collect();
        let site = Site::new(&body, &agent("worker", &meet, "timeout = '30s'"));
        assert_eq!(site.run(0)["goal_reached"], true);
        let calls = site.calls();
        assert_eq!((calls.len(), &*calls[0], &*calls[4]), (5, "a", "e"));
        plans.push(site.events("1", "started")[0]["plan"].clone());
    }
    plans.dedup();
    assert_eq!(plans.len(), 1, "the plan holds no trace of listing order");
}

const SLOW: &str = "echo $$ > pid; mv pid slow-pid; until [ -e go ]; do sleep 0.01; done; echo slow";

fn slow_beside_a_gate() -> Site {
    let phases = [
        phase("slow", "slowpoke", "autonomous", "trigger"),
        phase("sign", "eve", "never", "trigger"),
        phase("after-sign", "worker", "autonomous", "sign"),
        phase("join", "worker", "autonomous", "slow + after-sign"),
    ];
    Site::new(&phases.concat(), &(agent("slowpoke", SLOW, "idempotent = true") + &agent("worker", WORKER, "")))
}

#[test]
fn a_slow_branch_holds_no_other_and_its_live_job_is_left_alone() {
    let site = slow_beside_a_gate();
    let first = site.spawn(&["run", "p.process.txt", "--as", "ivan"]);
    site.await_file("slow-pid");
    assert_eq!(site.say(3, "eve", "sign", "yes")["state"], "working");
    assert_eq!(site.calls(), ["after-sign"]);
    assert_eq!(site.expect(3, &["continue", "1"])["working"][0]["phase"], "slow");
    site.write("go", "");
    assert_eq!(first.wait_with_output().unwrap().status.code(), Some(0));
    assert_eq!(site.events("1", "sent").len(), 3);
}

#[test]
fn a_stop_from_another_process_ends_the_holder() {
    let site = slow_beside_a_gate();
    let first = site.spawn(&["run", "p.process.txt", "--as", "ivan"]);
    site.await_file("slow-pid");
    assert_eq!(site.say(1, "ivan", "", "stop")["outcome"], "abandoned");
    assert_eq!(first.wait_with_output().unwrap().status.code(), Some(1));
    eventually("the holder to end", || !is_alive(&site.read("slow-pid")));
}

#[test]
fn runs_started_at_once_in_a_new_workspace_are_admitted_one_at_a_time() {
    let site = Site::new(&phase("sign", "eve", "never", "trigger"), "");
    site.edit("p.process.txt", "runs may overlap", "one run at a time");
    for started in [(); 6].map(|()| site.spawn(&["run", "p.process.txt"])) {
        let output = started.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(3), "{}", String::from_utf8_lossy(&output.stderr));
    }
    let states = || -> Vec<_> {
        site.expect(0, &["status"])["runs"].as_array().unwrap().iter().rev().map(|run| run["state"].clone()).collect()
    };
    assert_eq!(states(), ["waiting", "queued", "queued", "queued", "queued", "queued"]);
    site.say(0, "eve", "sign", "yes");
    assert_eq!(states(), ["closed", "waiting", "queued", "queued", "queued", "queued"]);
}

#[test]
fn a_delay_waits_for_continue_unless_the_command_is_told_to_stay() {
    let site = |delay: &str| {
        let phases = phase("a", "worker", "autonomous", "trigger")
            + &phase("b", "worker", "autonomous", &format!("a + {delay}"));
        Site::new(&phases, &agent("worker", WORKER, ""))
    };
    assert_eq!(waits(&site("3 days").run(3)), ["b the clock time"]);
    let soon = site("1 second");
    soon.expect(0, &["run", "p.process.txt", "--wait"]);
    let sent: Vec<jiff::Timestamp> =
        soon.events("1", "sent").iter().map(|event| event["at"].as_str().unwrap().parse().unwrap()).collect();
    assert!(sent[1].duration_since(sent[0]).as_secs() >= 1);
}

#[test]
fn a_run_keeps_the_document_that_it_started_with() {
    let site = slow_beside_a_gate();
    site.write("go", "");
    site.run(3);
    site.edit("p.process.txt", "never", "autonomous");
    assert_eq!(waits(&site.expect(3, &["continue", "1"])), ["sign eve approval"]);
    std::fs::remove_file(site.path("p.process.txt")).unwrap();
    site.say(0, "eve", "sign", "yes");
}

#[test]
fn a_long_record_is_picked_up_from_its_snapshot_and_limits_hold_across_processes() {
    let phases = phase("write", "worker", "autonomous", "trigger") + &phase("sign", "dana", "never", "write");
    let site = Site::new(
        &format!("{phases}deviations:\n  sign -> write [changes]: again. limit: 15"),
        &agent("worker", "echo words", ""),
    );
    site.run(3);
    (0..15).for_each(|_| drop(site.say(3, "dana", "sign", "changes: again")));
    let store = rusqlite::Connection::open(site.path(".aproc/runs.db")).unwrap();
    assert_eq!(store.query_row("SELECT count(*) FROM snapshots", [], |row| row.get(0)), Ok(1));
    for snapshot in ["body", "'not a snapshot'"] {
        store.execute(&format!("UPDATE snapshots SET body = {snapshot}"), []).unwrap();
        assert!(site.say(1, "dana", "sign", "changes: again")["refused"].as_str().unwrap().contains("limit of 15"));
    }
    site.say(0, "dana", "sign", "yes");
}
