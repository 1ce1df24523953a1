//! Bad input to the run commands gets an error that names the cause.

use crate::site::{PEOPLE, Site, WORKER, agent, phase};

fn site() -> Site {
    Site::new(&phase("a", "worker", "supervised", "trigger"), &agent("worker", WORKER, ""))
}

#[track_caller]
fn assert_error(site: &Site, args: &[&str], code: i32, cause: &str) {
    let output = site.aproc(args);
    assert!(output.code == code && output.stderr.contains(cause), "{args:?} gave {}: {}", output.code, output.stderr);
}

#[test]
fn a_file_that_is_no_runnable_document_starts_nothing() {
    let site = site();
    let whole = site.read("p.process.txt");
    let reference = whole.replace("owner: dana   effective: 2026-01-05", "owner: <who>   effective: <date>");
    for (bytes, code, cause) in [
        (&b""[..], 1, "empty"),
        (b"\x7fELF\0\0\x01", 2, "not a text file"),
        (&whole.as_bytes()[..whole.find("automation").unwrap()], 1, "automation"),
        (whole.replace("supervised", "<level>").as_bytes(), 1, "<level>"),
        (reference.as_bytes(), 1, "is a reference process"),
        (whole.replace("2026-01-05", "2999-01-05").as_bytes(), 1, "not effective until 2999-01-05"),
        (whole.replace("owner: dana ", "owner: nobody ").as_bytes(), 1, "\"nobody\", is no person"),
    ] {
        site.write("bad.process.txt", bytes);
        assert_error(&site, &["run", "bad.process.txt"], code, cause);
    }
    assert_error(&site, &["run", "absent.process.txt"], 2, "no such file");
    assert!(site.calls().is_empty());
    assert_eq!(site.expect(1, &["status", "4"])["state"], "refused");
    assert!(site.aproc(&["record", "4"]).stdout.starts_with("REFUSED: start team/sample · run 4"));
    site.expect(0, &["verify", "4"]);
    assert_error(&site, &["send", "4", "status"], 2, "was refused, and never started");
}

#[test]
fn a_bad_workspace_file_is_explained_and_costs_no_run() {
    let site = site();
    site.run(3);
    let good = site.read("aproc.toml");
    for (bad, cause) in [
        ("[people.dana", "line 4"),
        ("[peeple.x]", "unknown field `peeple`"),
        ("[agents.x]\ncommand = ['a']\nidempotant = true", "unknown field `idempotant`"),
        ("[agents.x]\ncommand = 'a b'", "expected a sequence"),
        ("[agents.x]\ncommand = []", "must start with a program"),
        ("[agents.x]\ncommand = ['a']\ntimeout = 'soon'", "length of time"),
        ("[agents.x]\ncommand = ['a']\nprice = '1,50 EUR'", "not an amount"),
        ("[agents.Dana]\ncommand = ['a']", "names two people or agents"),
        ("[roster]\neditor = 'danna'", "\"danna\" is not under [people] or [agents]"),
        ("[roster]\neditor = { all = [] }", "the list is empty"),
        ("[roster]\neditor = { some = ['dana'] }", "{ any = [names] }"),
        ("[run]\ntime-zone = 'Mars/Olympus'", "no zone"),
    ] {
        site.write("aproc.toml", format!("{PEOPLE}{bad}\n"));
        assert_error(&site, &["send", "1", "yes", "--phase", "a", "--as", "dana"], 2, cause);
    }
    site.write("aproc.toml", format!("\u{feff}{}", good.replace("\n[", "\r\n[")));
    site.say(0, "dana", "a", "yes");
}

#[test]
fn an_unknown_run_is_named_by_every_command() {
    let site = site();
    for _ in 0..2 {
        for command in [
            &["status", "9"][..],
            &["record", "9"],
            &["verify", "9"],
            &["continue", "9"],
            &["send", "9", "yes"],
            &["export", "9", "out"],
            &["account", "9"],
        ] {
            assert_error(&site, command, 2, "there is no run 9");
        }
        assert_error(&site, &["status", "latest"], 2, "there is no run `latest`");
        site.run(3);
    }
}

#[test]
fn a_missing_workspace_attachment_or_store_is_explained() {
    let site = site();
    assert_error(&site, &["run", "p.process.txt", "--attach", "gone.pdf"], 2, "cannot attach gone.pdf");
    assert_error(&site, &["run", "p.process.txt", "--carry", "topic"], 2, "no `=`");
    assert_error(&site, &["run", "p.process.txt", "--carry", "topic=x"], 1, "no item `topic`");
    assert_error(&site, &["verify", "."], 2, "not an exported run");
    rusqlite::Connection::open(site.path(".aproc/runs.db")).unwrap().pragma_update(None, "user_version", 99).unwrap();
    assert_error(&site, &["status"], 2, "newer aproc");
    site.write(".aproc/runs.db", "x".repeat(5000));
    assert_error(&site, &["status"], 2, "not a database");
    std::fs::remove_file(site.path("aproc.toml")).unwrap();
    assert_error(&site, &["run", "p.process.txt"], 2, "no aproc.toml was found");
}
