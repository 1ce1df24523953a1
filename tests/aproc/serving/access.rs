//! Who may see and do what.

use std::io::Read as _;

use reqwest::Method;
use serde_json::{Value, json};

use super::server::{Api, Server, admin, expect, http};
use crate::site::{Site, WORKER, agent, eventually, phase, waits};
use crate::support::document;

/// `eve` approves what `draft` made, and `fay` what `payroll` made. Neither is upstream of the other.
fn two_branches() -> Site {
    let phases = [
        phase("draft", "worker", "autonomous", "trigger"),
        phase("payroll", "worker", "autonomous", "trigger"),
        phase("review", "reviewer", "never", "draft"),
        phase("pay", "fay", "never", "payroll"),
    ];
    let handoffs = "handoffs:\n  draft -> review: the draft\n  payroll -> pay: the sums\n";
    let people = "[people.fay]\n[people.sam]\n[people.audrey]\n[roster]\nreviewer = 'eve'\n";
    Site::new(&(phases.concat() + handoffs), &(agent("worker", WORKER, "") + people))
}

fn ask_at(status: &Value, phase: &str) -> Value {
    status["waiting"].as_array().unwrap().iter().find(|wait| wait["phase"] == phase).unwrap().clone()
}

fn id(ask: &Value) -> &str {
    ask["ask"].as_str().unwrap()
}

fn piece(ask: &Value) -> &str {
    ask["materials"][0]["pieces"][0]["path"].as_str().unwrap()
}

fn listed(api: &Api, path: &str, name: &str) -> usize {
    api.get(200, path)[name].as_array().unwrap().len()
}

const OF_A_RUN: [&str; 6] = ["", "/record", "/account", "/verify", "/export", "/events"];

#[test]
fn no_wrong_or_revoked_credentials_open_nothing() {
    let site = two_branches();
    let server = Server::start(&site);
    admin(&site, &["role", "dana", "admin"]);
    let (dana, revoked) = (server.api(&site, "dana"), server.api(&site, "dana"));
    dana.start();
    let credential = revoked.get(200, "/v1/me")["credential"].as_str().unwrap().to_owned();
    admin(&site, &["revoke", &credential]);
    let invitation = admin(&site, &["invite", "dana"]).rsplit('/').next().unwrap().to_owned();
    let one_letter_off = format!("{}{}", &dana.token[..48], if dana.token.ends_with('A') { 'B' } else { 'A' });

    let spec = expect(200, http().get(format!("{}/openapi.json", server.url)));
    let mut tried = 0;
    for (path, methods) in spec["paths"].as_object().unwrap() {
        let path =
            path.split('/').map(|part| if part.starts_with('{') { "1" } else { part }).collect::<Vec<_>>().join("/");
        let methods = methods.as_object().unwrap().keys().filter(|key| *key != "parameters");
        for method in methods.filter(|_| !["/health", "/openapi.json"].contains(&&*path)) {
            let request = || dana.http.request(method.to_uppercase().parse().unwrap(), format!("{}{path}", server.url));
            expect(401, request());
            expect(
                401,
                request().query(&[("access_token", &dana.token)]).header("cookie", format!("aproc={}", dana.token)),
            );
            for token in ["", "aproc_", &one_letter_off, &revoked.token, &invitation] {
                expect(401, request().bearer_auth(token));
            }
            tried += 1;
        }
    }
    assert!(tried > 20, "{tried}");
    assert_eq!(site.events("1", "refused").len(), 0);
    let stored = std::fs::read_dir(site.path(".aproc")).unwrap().flatten().flat_map(|file| std::fs::read(file.path()));
    for kept in stored.chain([site.read("server.log").into_bytes()]) {
        assert!(!String::from_utf8_lossy(&kept).contains(&dana.token[6..]));
    }
}

#[test]
fn to_a_stranger_a_run_does_not_exist() {
    let site = two_branches();
    let server = Server::start(&site);
    admin(&site, &["role", "sam", "admin"]);
    let (ivan, sam) = (server.starter(&site, "ivan"), server.starter(&site, "sam"));
    let review = ask_at(&ivan.start(), "review");
    for path in OF_A_RUN {
        let [real, absent] = ["1", "9"].map(|run| sam.get(404, &format!("/v1/runs/{run}{path}")).to_string());
        assert_eq!(real, absent.replace('9', "1"));
    }
    sam.get(404, piece(&review));
    sam.get(404, &format!("/v1/asks/{}", id(&review)));
    assert_eq!((listed(&sam, "/v1/runs", "runs"), listed(&sam, "/v1/asks", "asks")), (0, 0));
    for action in ["continue", "purge"] {
        sam.post(404, &format!("/v1/runs/1/{action}"), json!({}));
    }
    assert_eq!(sam.answer(404, id(&review), "yes").as_object().unwrap().len(), 1);
    let refused = &site.events("1", "refused")[0];
    assert_eq!((&refused["by"]["name"], &refused["message"]), (&json!("sam"), &json!("yes")));
    assert_eq!(waits(&ivan.get(200, "/v1/runs/1")).len(), 2);

    // A run of their own is no way to another's piece.
    site.edit("aproc.toml", "made by", "later made by");
    assert_eq!(sam.start()["run"], "2");
    sam.get(404, &piece(&review).replace("/runs/1/", "/runs/2/"));
}

#[test]
fn someone_who_is_only_asked_sees_their_ask_and_what_is_upstream() {
    let site = two_branches();
    let server = Server::start(&site);
    let (whole, eve) = (server.starter(&site, "ivan").start(), server.api(&site, "eve"));
    let (review, pay) = (ask_at(&whole, "review"), ask_at(&whole, "pay"));

    assert_eq!(eve.get(200, "/v1/asks")["asks"][0]["ask"], review["ask"]);
    assert_eq!((listed(&eve, "/v1/asks", "asks"), listed(&eve, "/v1/runs", "runs")), (1, 1));
    assert_eq!(eve.get(200, piece(&review)), "made by draft\n");
    eve.get(404, piece(&pay));
    eve.get(404, &format!("/v1/asks/{}", id(&pay)));
    for path in &OF_A_RUN[1..5] {
        eve.get(403, &format!("/v1/runs/1{path}"));
    }
    let mut seen = [eve.get(200, "/v1/runs/1"), eve.get(200, &format!("/v1/asks/{}", id(&review)))]
        .map(|json| json.to_string())
        .concat();
    assert!(seen.contains("made by draft"));
    seen += &eve.answer(422, id(&pay), "yes").to_string();
    seen += &eve.answer(200, id(&review), "yes").to_string();
    let closed = server.api(&site, "fay").answer(200, id(&pay), "yes: the salary is right");
    assert_eq!(closed["outcome"], "completed");
    seen += &eve.get(200, "/v1/runs/1").to_string();
    let stream = eve.get(200, "/v1/runs/1/events");
    assert!(stream.as_str().unwrap().contains("run-closed"));
    seen += stream.as_str().unwrap();
    assert!(!seen.contains("made by payroll") && !seen.contains("salary") && !seen.contains(".aproc"), "{seen}");
    assert!(site.events("1", "answered")[0]["by"]["identified"]["token"].is_string());
}

#[test]
fn an_auditor_reads_all_and_moves_nothing() {
    let site = two_branches();
    let server = Server::start(&site);
    let review = ask_at(&server.starter(&site, "ivan").start(), "review");
    for name in ["audrey", "eve"] {
        admin(&site, &["role", name, "auditor"]);
        let auditor = server.starter(&site, name);
        assert_eq!(listed(&auditor, "/v1/runs", "runs"), 1);
        for path in OF_A_RUN[..5].iter().map(|path| format!("/v1/runs/1{path}")).chain([piece(&review).into()]) {
            auditor.get(200, &path);
        }
        auditor.get(200, "/v1/access-log");
        auditor.answer(403, id(&review), "yes");
        auditor.post(403, "/v1/runs", json!({ "process": "team/sample" }));
        for path in ["/v1/runs/1/continue", "/v1/runs/1/purge", "/v1/people/eve/tokens", "/v1/people/eve/invitations"] {
            auditor.post(403, path, json!({}));
        }
    }
    assert_eq!(site.events("1", "answered").len() + site.events("1", "refused").len(), 0);
}

#[test]
fn an_admin_says_who_may_start_what_and_who_may_be_charged() {
    let site = two_branches();
    let server = Server::start(&site);
    admin(&site, &["role", "sam", "admin"]);
    let [sam, ivan, dana] = ["sam", "ivan", "dana"].map(|name| server.api(&site, name));
    let start = |api: &Api, status, account: &str| {
        api.post(status, "/v1/runs", json!({ "process": "team/sample", "account": account }))
    };
    let allow =
        |api: &Api, status, rights: Value| expect(status, api.request(Method::PUT, "/v1/people/ivan").json(&rights));

    start(&dana, 201, "research");
    start(&sam, 403, "sam");
    start(&ivan, 403, "ivan");
    allow(&ivan, 403, json!({ "may_start": ["*"] }));
    allow(&sam, 400, json!({ "may_start": ["te*"] }));
    allow(&sam, 200, json!({ "may_start": ["tea/*", "team/sam"] }));
    start(&ivan, 403, "ivan");
    allow(&sam, 200, json!({ "may_start": ["team/*"] }));
    start(&ivan, 201, "ivan");
    start(&ivan, 403, "research");
    allow(&sam, 200, json!({ "may_start": ["team/sample"], "may_charge": ["research"] }));
    start(&ivan, 201, "research");

    let entries = &sam.get(200, "/v1/access-log?limit=1")["entries"];
    assert_eq!((&entries[0]["event"], &entries[0]["by"]["name"]), (&json!("rights-set"), &json!("sam")));
    for path in ["/v1/people", "/v1/access-log"] {
        ivan.get(403, path);
    }
}

#[test]
fn an_agents_token_passes_no_gate_and_makes_no_admin() {
    let site = two_branches();
    let server = Server::start(&site);
    let worker = server.starter(&site, "worker");
    let review = ask_at(&worker.start(), "review");
    worker.answer(422, id(&review), "yes");
    for args in [&["role", "worker", "admin"][..], &["invite", "worker"], &["token", "nobody"]] {
        assert_ne!(site.aproc(&[&["admin"], args].concat()).code, 0, "{args:?}");
    }
}

#[test]
fn a_stream_ends_when_its_token_is_revoked() {
    let site = two_branches();
    let server = Server::start(&site);
    let (dana, ivan) = (server.api(&site, "dana"), server.starter(&site, "ivan"));
    let mut stream = dana.request(Method::GET, "/v1/events").send().unwrap();
    admin(&site, &["revoke", dana.get(200, "/v1/me")["credential"].as_str().unwrap()]);
    ivan.start();
    let mut heard = String::new();
    stream.read_to_string(&mut heard).unwrap();
    assert!(!heard.contains("data:"), "{heard}");
}

#[test]
fn asks_and_sight_follow_the_roster_while_the_server_runs() {
    let site = two_branches();
    site.edit("p.process.txt", "owner: dana ", "owner: head ");
    site.edit("aproc.toml", "[roster]\n", "[roster]\nhead = 'dana'\n");
    let server = Server::start(&site);
    let review = ask_at(&server.starter(&site, "ivan").start(), "review");
    let [dana, eve, sam, audrey] = ["dana", "eve", "sam", "audrey"].map(|name| server.api(&site, name));
    dana.get(200, "/v1/runs/1/record");

    site.edit("aproc.toml", "head = 'dana'\nreviewer = 'eve'", "head = 'audrey'\nreviewer = 'sam'");
    eventually("the ask to move", || listed(&sam, "/v1/asks", "asks") == 1);
    assert_eq!(listed(&eve, "/v1/asks", "asks"), 0);
    eve.get(404, piece(&review));
    eve.answer(422, id(&review), "yes");
    dana.get(404, "/v1/runs/1/record");
    audrey.get(200, "/v1/runs/1/record");

    site.edit("aproc.toml", "[people.eve]\n", "");
    eventually("eve to leave", || eve.request(Method::GET, "/v1/me").send().unwrap().status() == 401);
    site.write("aproc.toml", "[people.sam");
    eventually("the error to be logged", || site.read("server.log").contains("stands as it was"));
    sam.answer(200, id(&review), "yes");
}

#[test]
fn an_ask_leaves_the_inbox_of_someone_whose_answer_is_counted() {
    let site = two_branches();
    site.edit("aproc.toml", "reviewer = 'eve'", "reviewer = { all = ['eve', 'sam'] }");
    let server = Server::start(&site);
    let review = ask_at(&server.starter(&site, "ivan").start(), "review");
    let [eve, sam] = ["eve", "sam"].map(|name| server.api(&site, name));
    eve.answer(200, id(&review), "yes");
    assert_eq!([&eve, &sam].map(|api| listed(api, "/v1/asks", "asks")), [0, 1]);
    let waiting = eve.get(200, "/v1/runs")["runs"][0]["waiting"].to_string();
    assert!(waiting.contains("sam") && !waiting.contains("eve"), "{waiting}");
    sam.answer(200, id(&review), "skip: nothing to decide");
    assert_eq!([&eve, &sam].map(|api| listed(api, "/v1/asks", "asks")), [1, 1]);
}

#[test]
fn refusals_cannot_fill_a_record() {
    let site = two_branches();
    let server = Server::start(&site);
    let (ivan, sam) = (server.starter(&site, "ivan"), server.api(&site, "sam"));
    ivan.start();
    let say = || sam.request(Method::POST, "/v1/runs/1/messages").json(&json!({ "message": "stop" })).send().unwrap();
    let before = (0..5000).take_while(|_| say().status() == 404).count();
    assert!((120..5000).contains(&before), "{before}");
    assert_eq!(site.events("1", "refused").len(), before);
    ivan.post(200, "/v1/runs/1/messages", json!({ "message": "stop" }));
}

#[test]
fn joining_anothers_run_shows_none_of_its_words() {
    let site = Site::new(
        "  outer - runs process team/inner v1: the work   owner: dana   automation: autonomous   after: trigger\n",
        "[people.fay]\n",
    );
    let inner = document(&phase("work", "fay", "manual", "trigger")).replace("team/sample", "team/inner");
    let inner =
        inner.replace("owner: dana", "owner: eve").replace("runs may overlap", "one run at a time; a second joins it");
    site.write("inner.process.txt", inner);
    let server = Server::start(&site);
    let (dana, eve) = (server.api(&site, "dana"), server.api(&site, "eve"));
    eve.post(201, "/v1/runs?wait=60", json!({ "process": "team/inner", "words": "private" }));
    let outer = dana.start();
    assert_eq!(
        (waits(&outer), &site.events("2", "inner-started")[0]["joined"]),
        (vec!["outer/work fay work".to_owned()], &json!(true))
    );
    assert!(!outer.to_string().contains("private") && eve.get(200, "/v1/runs/1").to_string().contains("private"));
}

#[test]
fn an_ask_is_answered_only_at_its_own_run_or_one_around_it() {
    let site = two_branches();
    let server = Server::start(&site);
    let (ivan, eve) = (server.starter(&site, "ivan"), server.api(&site, "eve"));
    let review = ask_at(&ivan.start(), "review");
    server.starter(&site, "sam").start();
    let say = |api: &Api, status, run: &str, ask: &str| {
        api.post(status, &format!("/v1/runs/{run}/messages"), json!({ "message": "yes", "ask": ask })).to_string()
    };
    say(&eve, 404, "9", id(&review));
    say(&eve, 409, "2", id(&review));
    assert_eq!(say(&ivan, 409, "1", "2.1"), say(&ivan, 409, "1", "7.1").replace('7', "2"));
    assert_eq!(site.events("1", "answered").len(), 0);
}

#[test]
fn someone_just_added_is_served_at_once_and_takes_over_a_run_that_names_them() {
    let site = two_branches();
    site.edit("p.process.txt", "owner: dana ", "owner: head ");
    site.edit("p.process.txt", "roster: us", "roster: head: gil");
    site.edit("aproc.toml", "[roster]\n", "[roster]\nhead = 'dana'\n");
    let server = Server::start(&site);
    server.starter(&site, "ivan").start();
    let dana = server.api(&site, "dana");
    dana.get(200, "/v1/runs/1");
    site.edit("aproc.toml", "[roster]\n", "[people.gil]\n[roster]\n");
    let gil = server.api(&site, "gil");
    eventually("the run to be theirs", || listed(&gil, "/v1/runs", "runs") == 1);
    dana.get(404, "/v1/runs/1");
}
