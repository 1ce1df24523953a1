//! The server keeps every run going: across restarts, stops, and beside the command line.

use serde_json::json;

use super::server::Server;
use crate::site::{Site, WORKER, agent, eventually, is_alive, phase, waits};

/// Works until the file `go` is there.
fn slow(settings: &str) -> Site {
    let script = format!("echo $$ > pid\necho begun >> begun\nuntil [ -e go ]; do sleep 0.02; done\n{WORKER}");
    let phases = phase("first", "worker", "autonomous", "trigger") + &phase("second", "worker", "autonomous", "first");
    Site::new(&phases, &agent("worker", &script, settings))
}

fn delayed() -> Site {
    let phases = phase("first", "worker", "autonomous", "trigger")
        + &phase("second", "worker", "autonomous", "first   not-before: 2 seconds after first");
    Site::new(&phases, &agent("worker", WORKER, ""))
}

fn await_close(site: &Site, run: &str) {
    eventually("the run to close", || !site.events(run, "run-closed").is_empty());
}

#[test]
fn a_lost_job_is_recovered_at_the_next_start_with_no_request() {
    for (settings, is_repeatable) in [("idempotent = true", true), ("", false)] {
        let site = slow(settings);
        let server = Server::start(&site);
        let dana = server.api(&site, "dana");
        dana.post(201, "/v1/runs", json!({ "process": "team/sample" }));
        site.await_file("begun");
        drop(server);
        site.write("go", "");

        let server = Server::start(&site);
        if is_repeatable {
            await_close(&site, "1");
        } else {
            eventually("the owner to be asked", || {
                dana.at(&server).get(200, "/v1/asks")["asks"][0]["for"] == "failure"
            });
            assert_eq!(site.events("1", "sent").len(), 1);
        }
    }
}

#[test]
fn a_timer_fires_after_a_restart_and_for_a_run_that_the_command_line_left() {
    let site = delayed();
    site.run(3);
    let _server = Server::start(&site);
    await_close(&site, "1");
    site.aproc(&["run", "p.process.txt", "--as", "ivan"]);
    await_close(&site, "2");
    assert_eq!(site.calls(), ["first", "second", "first", "second"]);
}

#[test]
fn a_job_of_a_live_command_is_left_to_it_and_taken_up_when_it_dies() {
    let site = slow("idempotent = true");
    let mut command = site.spawn(&["run", "p.process.txt", "--as", "ivan"]);
    site.await_file("begun");
    let server = Server::start(&site);
    assert_eq!(server.api(&site, "dana").post(200, "/v1/runs/1/continue", json!({}))["state"], "working");
    assert_eq!(site.events("1", "sent").len(), 1);
    command.kill().and_then(|()| command.wait()).unwrap();
    eventually("the work to be sent again", || site.read("begun").lines().count() == 2);
    site.write("go", "");
    await_close(&site, "1");
}

#[test]
fn a_broken_record_stops_no_other_run() {
    let site = delayed();
    site.run(3);
    site.run(3);
    let store = rusqlite::Connection::open(site.path(".aproc/runs.db")).unwrap();
    store.execute_batch("DROP TRIGGER no_update_events; UPDATE events SET body = body || ' ' WHERE run = 1").unwrap();
    let server = Server::start(&site);
    await_close(&site, "2");
    let dana = server.api(&site, "dana");
    assert!(dana.get(409, "/v1/runs/1")["error"].as_str().unwrap().contains("does not verify"));
    assert_eq!(dana.get(200, "/v1/runs/1/verify")["verified"], false);
    assert_eq!(server.stop(), 0);
}

#[test]
fn a_stop_lets_work_finish_and_ends_what_outlasts_the_grace() {
    let site = slow("");
    let server = Server::with(&site, &["--grace", "600"]);
    server.api(&site, "dana").post(201, "/v1/runs", json!({ "process": "team/sample" }));
    site.await_file("begun");
    std::thread::scope(|scope| {
        let stopping = scope.spawn(|| server.stop());
        eventually("the server to begin to stop", || site.read("server.log").contains("is stopping"));
        site.write("go", "");
        assert_eq!(stopping.join().unwrap(), 0);
    });
    assert_eq!(site.events("1", "delivered")[0]["phase"], "first");

    let site = slow("");
    let server = Server::with(&site, &["--grace", "0"]);
    let dana = server.api(&site, "dana");
    dana.post(201, "/v1/runs", json!({ "process": "team/sample" }));
    site.await_file("begun");
    assert_eq!(server.stop(), 0);
    assert!(!is_alive(&site.read("pid")));
    let server = Server::start(&site);
    eventually("the owner to be asked", || waits(&dana.at(&server).get(200, "/v1/runs/1")) == ["first dana failure"]);
}

#[test]
fn it_listens_beyond_this_machine_only_behind_a_named_address() {
    let site = delayed();
    let refused = site.aproc(&["serve", "--listen", "0.0.0.0:0"]);
    assert!(refused.code == 2 && refused.stderr.contains("--public-url"), "{}", refused.stderr);
    let server = Server::start(&site);
    let taken = site.aproc(&["serve", "--listen", server.url.strip_prefix("http://").unwrap()]);
    assert!(taken.code == 2 && taken.stderr.contains("cannot listen on"), "{}", taken.stderr);
}

#[test]
fn a_store_of_the_first_format_is_served_whole() {
    let site = Site::new(&phase("review", "eve", "never", "trigger"), "");
    site.run(3);
    let record = site.expect(0, &["record", "1"]);
    let store = rusqlite::Connection::open(site.path(".aproc/runs.db")).unwrap();
    let first = ["texts", "events", "closes", "log", "runs", "asks", "snapshots"];
    let mut tables = store.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").unwrap();
    let tables: Vec<String> = tables.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
    let later =
        tables.iter().filter(|table| !first.contains(&table.as_str())).map(|table| format!("DROP TABLE {table};"));
    let columns =
        "DROP INDEX inbox; ALTER TABLE asks DROP question; ALTER TABLE asks DROP counted; PRAGMA user_version = 1";
    store.execute_batch(&(later.collect::<String>() + columns)).unwrap();

    let server = Server::start(&site);
    let [dana, eve, ivan] = ["dana", "eve", "ivan"].map(|name| server.api(&site, name));
    assert_eq!(ivan.get(200, "/v1/runs/1/record"), record);
    eventually("the owner to see it", || dana.get(200, "/v1/runs")["runs"][0]["run"] == "1");
    assert_eq!(eve.get(200, "/v1/asks")["asks"][0]["ask"], "1.1");
    assert_eq!(eve.answer(200, "1.1", "yes")["outcome"], "completed");
}
