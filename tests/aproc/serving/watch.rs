//! `watch: every=` on a real server. The arithmetic of ticks is tested beside its code, on a virtual clock.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::server::Server;
use crate::site::{Site, eventually, phase};

fn watched(watch: &str, concurrency: &str) -> Site {
    let site = Site::new(&phase("sign", "eve", "never", "trigger"), "[run]\ntime-zone = 'UTC'\n");
    site.edit("p.process.txt", "concurrency: runs may overlap", &format!("  {watch}\nconcurrency: {concurrency}"));
    site
}

/// Oldest first.
fn runs(site: &Site) -> Vec<Value> {
    site.expect(0, &["status", "--limit", "1000"])["runs"].as_array().unwrap().iter().rev().cloned().collect()
}

/// The tick that each run was started for, and when it was started.
fn ticks(site: &Site) -> Vec<(Timestamp, Timestamp)> {
    let tick = |run: &Value| {
        let start = site.events(run["run"].as_str().unwrap(), "started").remove(0);
        assert_eq!(start["by"], json!({ "name": "the clock", "identified": "watch" }));
        let due = start["content"]["words"].as_str().unwrap().trim_end_matches('.').rsplit(' ').next().unwrap();
        (due.parse().unwrap(), start["at"].as_str().unwrap().parse().unwrap())
    };
    runs(site).iter().map(tick).collect()
}

#[test]
fn each_tick_starts_one_run_across_kills_and_beside_a_second_server() {
    let site = watched("watch: every=1 second", "runs may overlap");
    for _ in 0..3 {
        let (before, _servers) = (runs(&site).len(), [Server::start(&site), Server::start(&site)]);
        eventually("a tick", || runs(&site).len() > before);
    }
    let ticks = ticks(&site);
    assert_eq!(BTreeSet::from_iter(ticks.iter().map(|(due, _)| due)).len(), ticks.len(), "{ticks:?}");
    assert!(ticks.iter().all(|(due, started)| due <= started && due.subsec_nanosecond() == 0), "{ticks:?}");
}

#[test]
fn ticks_that_were_missed_fire_once() {
    let site = watched("watch: every=1 second", "runs may overlap");
    let server = Server::start(&site);
    eventually("a tick", || !runs(&site).is_empty());
    drop(server);
    let (before, down) = (runs(&site).len(), Timestamp::now());
    eventually("three ticks to pass", || Timestamp::now() > down + SignedDuration::from_secs(3));
    let (up, server) = (Timestamp::now(), Server::start(&site));
    eventually("two more runs", || runs(&site).len() >= before + 2);
    drop(server);
    assert_eq!(ticks(&site)[before..].iter().filter(|(due, _)| *due <= up).count(), 1);
}

#[test]
fn no_run_starts_because_a_server_does_or_for_a_watch_that_it_cannot_act_on() {
    let site = watched("watch: every=50 years", "runs may overlap");
    let other = |id: &str, watch: &str| {
        let text = site.read("p.process.txt").replace("team/sample", &format!("team/{id}"));
        site.write(&format!("{id}.process.txt"), text.replace("50 years", watch));
    };
    other("words", "first Monday");
    other("both", "1 second\n  and watch: record=bill system=ledger change=paid");
    let server = Server::start(&site);
    // Its ticks show that the others have had their chance.
    other("added", "1 second");
    eventually("two ticks", || runs(&site).len() >= 2);
    assert!(runs(&site).iter().all(|run| run["process"] == "team/added"));

    let view = |id: &str| server.api(&site, "dana").get(200, &format!("/v1/processes/team/{id}"));
    assert_eq!(view("sample")["next_tick"], "2076-01-05T00:00:00Z");
    for (id, why) in [("words", "no length of time"), ("both", "`and` joins")] {
        let view = view(id);
        assert!(view["next_tick"].is_null() && view["watches"][0]["inert"].as_str().unwrap().contains(why), "{view}");
        let is_warning =
            |line: &&str| line.contains("a watch starts no run") && line.contains(why) && line.contains(id);
        assert_eq!(site.read("server.log").lines().filter(is_warning).count(), 1);
    }
    std::fs::remove_file(site.path("added.process.txt")).unwrap();
    eventually("the watch to end", || site.read("server.log").contains("no longer watched"));
}

#[test]
fn a_tick_queues_or_is_refused_as_the_document_says_and_its_owner_sees_which() {
    for (concurrency, state) in
        [("one run at a time", "queued"), ("one run at a time - a second is refused", "refused")]
    {
        let site = watched("watch: every=1 second", concurrency);
        let server = Server::start(&site);
        eventually("two ticks", || runs(&site).len() >= 2);
        let dana = server.api(&site, "dana");
        assert_eq!([1, 2].map(|run| dana.get(200, &format!("/v1/runs/{run}"))["state"].clone()), ["waiting", state]);
    }
}

#[test]
fn the_ticks_of_a_document_with_errors_are_refused_on_the_record() {
    let site = watched("watch: every=1 second", "runs may overlap");
    site.edit("p.process.txt", "after: trigger", "after: trigger   by: 3 dyas");
    let _server = Server::start(&site);
    eventually("two ticks", || runs(&site).len() >= 2);
    assert!(site.expect(1, &["status", "2"])["reasons"][0].as_str().unwrap().contains("3 dyas"));
}

#[test]
fn a_watch_whose_every_tick_would_be_refused_says_so() {
    let site = watched("carries: brief - the brief, required\n  watch: every=50 years", "runs may overlap");
    let server = Server::start(&site);
    let view = server.api(&site, "dana").get(200, "/v1/processes/team/sample");
    assert!(view["watches"][0]["inert"].as_str().unwrap().contains("required item `brief`"), "{view}");
}
