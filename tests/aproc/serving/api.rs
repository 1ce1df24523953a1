//! The JSON API: requests that come twice, pages, streams, files and limits.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};

use reqwest::Method;
use reqwest::blocking::multipart::{Form, Part};
use serde_json::{Value, json};

use super::server::{Api, Server, expect};
use crate::site::{Site, WORKER, agent, eventually, phase, waits};
use crate::support::document;

const MESSAGES: &str = "/v1/runs/1/messages?wait=60";

/// `draft` is held for `dana`, who owns the run.
fn supervised() -> Site {
    Site::new(&phase("draft", "worker", "supervised", "trigger"), &agent("worker", WORKER, ""))
}

fn keyed(api: &Api, status: u16, path: &str, key: &str, body: &Value) -> Value {
    expect(status, api.request(Method::POST, path).header("idempotency-key", key).json(body))
}

/// The `id` and `data` of each event in a stream's text.
fn events(stream: &str) -> Vec<(String, Value)> {
    let field = |event: &str, name| event.lines().find_map(|line| line.strip_prefix(name)).map(str::to_owned);
    let read = |event| Some((field(event, "id: ")?, serde_json::from_str(&field(event, "data: ")?).unwrap()));
    stream.split("\n\n").filter_map(read).collect()
}

#[test]
fn a_start_with_a_key_makes_one_run_however_often_it_comes() {
    let site = supervised();
    let server = Server::start(&site);
    let (dana, ivan, start) =
        (server.api(&site, "dana"), server.starter(&site, "ivan"), json!({ "process": "team/sample" }));
    let runs: Vec<_> = std::thread::scope(|scope| {
        let copies: Vec<_> =
            (0..8).map(|_| scope.spawn(|| keyed(&dana, 201, "/v1/runs?wait=60", "k", &start))).collect();
        copies.into_iter().map(|copy| copy.join().unwrap()).collect()
    });
    assert!(runs.iter().all(|answer| answer["run"] == "1"));
    assert_eq!(runs.iter().filter(|answer| answer["repeated"] == true).count(), 7);
    drop(server);

    let server = Server::start(&site);
    assert_eq!(keyed(&dana.at(&server), 201, "/v1/runs", "k", &start)["run"], "1");
    keyed(&dana.at(&server), 400, "/v1/runs", "k", &json!({ "process": "team/sample", "words": "other" }));
    assert_eq!(site.calls(), ["draft"]);
    assert_eq!(keyed(&ivan.at(&server), 201, "/v1/runs", "k", &start)["run"], "2");
}

#[test]
fn a_replayed_answer_never_passes_a_later_ask() {
    let phases = phase("draft", "worker", "supervised", "trigger") + &phase("review", "eve", "never", "draft");
    let rest = "handoffs:\n  draft -> review: it\ndeviations:\n  review -> draft [changes]: it is wrong\n";
    let site = Site::new(&(phases + rest), &agent("worker", WORKER, ""));
    let server = Server::start(&site);
    let dana = server.api(&site, "dana");
    dana.start();
    let by_phase = json!({ "message": "yes", "phase": "draft" });
    let send_back = || {
        let body = json!({ "message": "review -> draft: again" });
        let status = keyed(&dana, 200, MESSAGES, &site.calls().len().to_string(), &body);
        assert_eq!(waits(&status), ["draft dana approval"]);
    };

    dana.post(200, MESSAGES, by_phase.clone());
    send_back();
    dana.post(409, MESSAGES, by_phase.clone());
    dana.answer(422, "1.1", "yes");
    keyed(&dana, 200, MESSAGES, "second", &by_phase);
    send_back();
    let replayed = keyed(&dana, 200, MESSAGES, "second", &by_phase);
    assert_eq!((&replayed["repeated"], waits(&replayed)), (&json!(true), vec!["draft dana approval".to_owned()]));
}

#[test]
fn lists_come_in_pages() {
    let site = supervised();
    let server = Server::start(&site);
    let (dana, ivan) = (server.api(&site, "dana"), server.starter(&site, "ivan"));
    (0..7).for_each(|n| drop(if n % 2 == 0 { dana.start() } else { ivan.start() }));
    dana.answer(200, "3.1", "yes");
    let all = |api: &Api, path: &str, name: &str| {
        let (mut found, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = api.get(200, &format!("{path}limit=2{cursor}"));
            found.extend(page[name].as_array().unwrap().iter().map(|item| item["run"].as_str().unwrap().to_owned()));
            let Some(next) = page["next"].as_str() else { return found.concat() };
            cursor = format!("&cursor={next}");
        }
    };
    assert_eq!(all(&dana, "/v1/runs?", "runs"), "7654321");
    assert_eq!(all(&dana, "/v1/runs?open=true&process=team/sample&", "runs"), "765421");
    assert_eq!(all(&dana, "/v1/runs?process=team/other&", "runs"), "");
    assert_eq!(all(&ivan, "/v1/runs?", "runs"), "642");
    assert_eq!(all(&dana, "/v1/asks?", "asks"), "124567");
    for query in ["cursor=x", "limit=-1", "opne=true"] {
        assert!(dana.get(400, &format!("/v1/runs?{query}"))["error"].is_string());
    }
}

#[test]
fn a_stream_goes_on_from_any_event_across_a_restart_and_into_inner_runs() {
    let site = Site::new(
        "  outer - runs process team/inner v1: the work   owner: worker   automation: autonomous   after: trigger\n",
        &agent("worker", WORKER, ""),
    );
    site.write(
        "inner.process.txt",
        document(&phase("draft", "worker", "supervised", "trigger")).replace("team/sample", "team/inner"),
    );
    let server = Server::start(&site);
    let dana = server.api(&site, "dana");
    let live = BufReader::new(dana.request(Method::GET, "/v1/events").send().unwrap());
    dana.start();
    let first: Vec<_> = live.lines().map(Result::unwrap).take_while(|line| !line.contains("\"asked\"")).collect();
    assert_eq!(events(&first.join("\n"))[0].1["event"], "started");
    drop(server);

    let server = Server::start(&site);
    let dana = dana.at(&server);
    let mut open = dana.request(Method::GET, "/v1/runs/1/events").send().unwrap();
    dana.answer(200, "2.1", "yes");
    let mut text = String::new();
    open.read_to_string(&mut text).unwrap();
    assert!(text.ends_with("event: end\ndata: {}\n\n"), "{text}");
    let whole = events(&text);
    for run in ["1", "2"] {
        let streamed: Vec<_> =
            whole.iter().map(|(_, event)| event.clone()).filter(|event| event["run"] == run).collect();
        assert_eq!(json!(streamed), dana.get(200, &format!("/v1/runs/{run}/record"))["events"]);
    }
    for (seen, (id, _)) in whole.iter().enumerate() {
        let rest = expect(200, dana.request(Method::GET, "/v1/runs/1/events?after=0").header("last-event-id", id));
        assert_eq!(events(rest.as_str().unwrap()), whole[seen + 1..]);
    }
}

#[test]
fn files_go_in_and_come_out_whole_and_cannot_run() {
    let site = supervised();
    site.edit("p.process.txt", "trigger: asked\n", "trigger: asked\n  carries: brief - the brief, required\n");
    let server = Server::start(&site);
    let dana = server.api(&site, "dana");
    let (markup, large): (_, Vec<u8>) =
        ("<script>alert(1)</script>", (0..20_000_000u32).map(|n| (n % 251) as u8).collect());
    let form = Form::new()
        .text("json", r#"{"process": "team/sample"}"#)
        .part("carry.brief", Part::bytes(large.clone()).file_name("brief.bin"));
    let names = ["page.html", "picture.svg", "notes.txt", "größe; x=<b>.pdf"];
    let form = names
        .iter()
        .fold(form, |form, name| form.part("attach", Part::text(format!("{markup}{name}")).file_name(*name)));
    expect(201, dana.request(Method::POST, "/v1/runs?wait=60").multipart(form));
    assert!(std::fs::read(site.path("seen/draft/in/brief.bin")).unwrap() == large);

    for (piece, name) in site.events("1", "started")[0]["content"]["pieces"].as_array().unwrap().iter().zip(names) {
        let response = dana
            .request(Method::GET, &format!("/v1/runs/1/pieces/{}", piece["digest"].as_str().unwrap()))
            .send()
            .unwrap();
        let header = |name: &str| response.headers()[name].to_str().unwrap().to_owned();
        let safe = if name == "notes.txt" { "text/plain; charset=utf-8" } else { "application/octet-stream" };
        assert_eq!((&piece["name"], header("content-type")), (&json!(name), safe.to_owned()));
        assert!(header("content-security-policy").contains("sandbox") && header("x-content-type-options") == "nosniff");
        assert!(!header("content-disposition").contains('<'));
        assert_eq!(response.text().unwrap(), format!("{markup}{name}"));
    }

    let result = dana.answer(200, "1.1", "yes")["result"][0]["pieces"][0].clone();
    let archive = dana.request(Method::GET, "/v1/runs/1/export").send().unwrap();
    tar::Archive::new(archive).unpack(site.path("export")).unwrap();
    assert_eq!(site.expect(0, &["verify", "export"])["runs"], dana.get(200, "/v1/runs/1/verify")["runs"]);
    dana.get(200, result["path"].as_str().unwrap());
    dana.post(200, "/v1/runs/1/purge", json!({}));
    assert!(dana.get(404, result["path"].as_str().unwrap())["error"].as_str().unwrap().contains("purged"));
}

#[test]
fn an_oversized_or_malformed_request_is_refused_and_changes_nothing() {
    let site = supervised();
    let server = Server::with(&site, &["--max-upload", "1"]);
    let dana = server.api(&site, "dana");
    let start = || dana.request(Method::POST, "/v1/runs");
    let with_file = |name: &str, size| {
        Form::new()
            .text("json", r#"{"process": "team/sample"}"#)
            .part("attach", Part::bytes(vec![0; size]).file_name(name.to_owned()))
    };
    expect(413, start().json(&json!({ "process": "team/sample", "words": "w".repeat((1 << 20) + 1) })));
    expect(413, start().multipart(with_file("large", (1 << 20) + 1)));
    expect(400, start().multipart(with_file("../up", 1)));
    expect(400, start().multipart(with_file("twice", 1).part("attach", Part::text("x").file_name("twice"))));
    expect(400, start().multipart(Form::new().part("attach", Part::text("x").file_name("alone"))));
    for body in ["{", "[]", r#"{"process": "team/sample", "wrods": ""}"#, &"[".repeat(100_000)] {
        assert!(expect(400, start().body(body.to_owned()))["error"].as_str().unwrap().contains("JSON"));
    }
    expect(404, start().json(&json!({ "process": "team/none" })));

    // By its declared length, before any of it is sent; and by counting, when it declares none.
    let chunks = format!("100000\r\n{}\r\n", " ".repeat(1 << 20)).repeat(8) + "1\r\n \r\n";
    for (framing, body) in [("Content-Length: 99999999999", ""), ("Transfer-Encoding: chunked", &chunks)] {
        let mut socket = std::net::TcpStream::connect(server.url.strip_prefix("http://").unwrap()).unwrap();
        write!(
            socket,
            "POST /v1/runs HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {}\r\n{framing}\r\n\r\n{body}",
            dana.token
        )
        .unwrap();
        let answer = BufReader::new(socket).lines().next().unwrap().unwrap();
        assert!(answer.contains(" 413 "), "{answer}");
    }
    assert_eq!(dana.get(200, "/v1/runs")["runs"], json!([]));
}

#[test]
fn a_refused_trigger_has_a_record_and_an_edited_document_is_run_at_once() {
    let site = supervised();
    let server = Server::start(&site);
    let ivan = server.starter(&site, "ivan");
    let refused = ivan.post(422, "/v1/runs", json!({ "process": "team/sample", "carry": { "brief": "x" } }));
    assert!(refused["error"].as_str().unwrap().contains("no item `brief`"));
    assert_eq!(ivan.get(200, "/v1/runs/1")["state"], "refused");

    let digest = ivan.get(200, "/v1/processes/team/sample")["digest"].clone();
    site.edit("p.process.txt", "draft - ", "sketch - ");
    ivan.post(409, "/v1/runs", json!({ "process": "team/sample", "digest": digest }));
    assert_eq!(waits(&ivan.start()), ["sketch dana approval"]);

    site.edit("p.process.txt", "supervised", "superviced");
    let problem = ivan.post(422, "/v1/runs", json!({ "process": "team/sample" }))["error"].to_string();
    assert!(problem.starts_with("\"p.process.txt:"), "{problem}");
}

#[test]
fn metrics_and_logs_count_what_happened_and_hold_no_words() {
    let site = supervised();
    let server = Server::start(&site);
    let dana = server.api(&site, "dana");
    dana.post(201, "/v1/runs?wait=60", json!({ "process": "team/sample", "words": "private words" }));
    dana.answer(200, "1.1", "yes: private words");
    dana.get(404, "/v1/private-words");
    assert_eq!(expect(200, dana.http.get(format!("{}/health", server.url)))["status"], "ok");

    let metrics = server.api(&site, "eve").get(200, "/metrics").as_str().unwrap().to_owned();
    for line in [
        "aproc_runs{standing=\"reached\"} 1",
        "aproc_jobs_sent_total 1",
        "aproc_runs_closed_total{outcome=\"completed\"} 1",
    ] {
        assert!(metrics.lines().any(|found| found == line), "{metrics}");
    }
    let log: Vec<Value> = site.read("server.log").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(log.iter().any(|line| line["route"] == "/v1/runs/{run}/messages" && line["by"] == "dana"));
    assert!(!(metrics + &site.read("server.log")).contains("private"));
}

#[test]
fn a_broken_version_is_never_passed_over_once_it_is_in_effect() {
    let site = supervised();
    let server = Server::start(&site);
    let (ivan, second) = (server.starter(&site, "ivan"), site.read("p.process.txt").replace("   v1", "   v2"));
    let refusal = || ivan.post(422, "/v1/runs", json!({ "process": "team/sample" }))["error"].to_string();
    let problems = || ivan.get(200, "/v1/processes/team/sample")["problems"].to_string();
    // The documents are read again even while the settings cannot be.
    site.write("aproc.toml", "[people");

    site.write("v2.process.txt", [second.as_bytes(), b"# caf\xe9\n"].concat());
    eventually("the file to be seen", || problems().contains("UTF-8"));
    assert!(refusal().contains("v2.process.txt"));
    site.write("v2.process.txt", second.replace("PROCESS:", "Proces"));
    assert!(refusal().contains("v2.process.txt"));
    site.write("v2.process.txt", second.replace("2026-01-05", "2999-01-05").replace("supervised", "superviced"));
    assert_eq!(ivan.start()["version"], 1);
}
