//! After the close: signatures, linked records and figures, from the command line.

use std::os::unix::fs::MetadataExt;

use agent_processes::digest::Digest;
use serde_json::Value;

use crate::site::{Site, WORKER, agent, phase, waits};

fn reviewed() -> Site {
    let phases =
        phase("write", "worker", "autonomous", "trigger") + &phase("sign", "dana", "never", "write   by: 2020-01-01");
    let body = format!(
        "{phases}{}handoffs:\n  write -> sign: the text\ndeviations:\n  sign -> write [changes]: again",
        phase("post", "worker", "autonomous", "sign")
    );
    Site::new(&body, &agent("worker", WORKER, ""))
}

fn key(site: &Site, name: &str) -> String {
    site.aproc(&["key", name]).stdout.trim().to_owned()
}

#[test]
fn a_run_whose_owner_has_a_key_ends_with_a_signed_close() {
    let site = reviewed();
    let (dana, eve) = (key(&site, "dana"), key(&site, "eve"));
    assert_eq!(key(&site, "Dana"), dana, "a key is never replaced");
    assert_eq!(site.path(".aproc/keys/dana.pem").metadata().unwrap().mode() & 0o077, 0);
    assert_eq!(site.aproc(&["key", "worker"]).code, 2);
    site.run(3);
    assert_eq!(site.expect(1, &["verify", "1", "--key", &dana])["flaw"], "it has no signed close");
    site.say(0, "dana", "sign", "yes");
    site.aproc(&["export", "1", "out"]);
    for target in ["1", "out"] {
        assert_eq!(site.expect(0, &["verify", target, "--key", &dana])["runs"][0]["signed_by"], *dana);
        site.expect(1, &["verify", target, "--key", &eve]);
    }
    site.aproc(&["purge", "1", "--as", "dana"]);
    site.expect(1, &["verify", "1", "--key", &dana]);
    site.expect(0, &["verify", "1", "--key", &dana, "--allow-purged"]);
}

#[test]
fn a_record_that_is_rewritten_with_a_sound_chain_no_longer_matches_its_signed_close() {
    let site = reviewed();
    let dana = key(&site, "dana");
    site.run(3);
    site.say(1, "dana", "sign", "reject: no");
    site.aproc(&["export", "1", "out"]);
    site.edit("out/record.jsonl", "\"why\":\"dana rejected", "\"why\":\"eve rejected");
    site.edit("out/record.txt", "not reached: dana rejected", "not reached: eve rejected");
    let mut manifest: Value = serde_json::from_str(&site.read("out/manifest.json")).unwrap();
    manifest["head"]["digest"] = Digest::of(site.read("out/record.jsonl").lines().last().unwrap()).to_string().into();
    manifest["files"].as_object_mut().unwrap().clear();
    site.write("out/manifest.json", manifest.to_string());
    let flaw = || site.expect(1, &["verify", "out", "--key", &dana])["flaw"].as_str().unwrap().to_owned();
    assert!(flaw().contains(&format!("does not match from event {}", manifest["head"]["events"])));
    site.edit("out/close.json", "\"abandoned\"", "\"completed\"");
    assert!(flaw().contains("a signature that does not verify"));
    std::fs::remove_file(site.path("out/close.json")).unwrap();
    assert_eq!(flaw(), "it has no signed close");
}

#[test]
fn a_key_that_cannot_be_read_is_reported_before_any_work_is_sent() {
    let site = reviewed();
    site.write(".aproc/keys/dana.pem", "not a key");
    assert!(site.aproc(&["run", "p.process.txt"]).stderr.contains("dana.pem: this is not an Ed25519 private key"));
    assert!(site.calls().is_empty());
}

#[test]
fn resume_and_revise_open_linked_records_and_leave_the_closed_one_as_it_was() {
    let site = reviewed();
    site.run(3);
    site.say(1, "dana", "sign", "reject: not yet");
    let closed = site.expect(0, &["verify", "1"]);
    let resumed = site.say(3, "dana", "", "resume");
    assert_eq!(
        (&resumed["run"], &resumed["follows"], waits(&resumed)),
        (&"2".into(), &"1".into(), vec!["sign dana approval".into()])
    );
    site.expect(0, &["send", "2", "yes", "--phase", "sign", "--as", "dana"]);
    site.expect(3, &["send", "2", "revise: a figure is wrong", "--phase", "write", "--as", "dana"]);
    let revised = site.expect(0, &["send", "3", "yes", "--phase", "sign", "--as", "dana"]);
    assert_eq!((&revised["goal_reached"], &revised["open"][0]), (&false.into(), &"post (stale)".into()));
    assert_eq!(site.calls(), ["write", "post", "write"]);
    assert_eq!(site.expect(0, &["verify", "1"]), closed);
    assert!(site.aproc(&["account", "3"]).stdout.contains("run 1 write: 1 sent to worker"));
}

#[test]
fn stats_count_time_send_backs_and_missed_deadlines() {
    let site = reviewed();
    site.run(3);
    site.say(3, "dana", "sign", "changes: again");
    site.say(0, "dana", "sign", "yes");
    site.run(3);
    let stats = &site.expect(0, &["stats"])["processes"][0];
    let counts =
        ["runs", "completed", "goal_reached", "open", "send_backs"].map(|figure| stats[figure].as_u64().unwrap());
    assert_eq!((counts, &stats["missed_deadlines"]["sign"]), ([2, 1, 1, 1, 1], &2.into()));
    let turns: Vec<_> = stats["phases"]
        .as_array()
        .unwrap()
        .iter()
        .map(|held| format!("{} {} {}", held["phase"], held["holder"], held["turns"]))
        .collect();
    assert_eq!(turns, [r#""post" "worker" 1"#, r#""sign" "dana" 2"#, r#""write" "worker" 3"#]);
    assert!(stats["phases"][1]["total_seconds"].as_f64().unwrap() > 0.0);
    assert!(site.aproc(&["stats", "2"]).stdout.contains("runs: 1 (0 completed"));
    assert_eq!(site.aproc(&["stats", "team/other"]).code, 2);
}
