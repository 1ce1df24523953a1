//! A2A agents, as mocks that answer what a well-made server seldom would.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::mock::{Mock, Request, json, respond, stream, text};
use crate::site::waits;

const AGENT: &str = "a2a = 'URL'";

fn card(url: &str, streaming: bool) -> Value {
    let interfaces = json!([
        {"url": "localhost:1", "protocolBinding": "GRPC", "protocolVersion": "1.0"},
        {"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0", "tenant": "t"},
    ]);
    json!({"supportedInterfaces": interfaces, "capabilities": {"streaming": streaming}, "defaultInputModes": ["text/plain"]})
}

/// `answer` is given each call's method and request.
fn agent(streaming: bool, answer: impl Fn(&str, &Request) -> String + Send + Sync + 'static) -> Mock {
    Mock::new(move |request| match &*request.line {
        "GET /.well-known/agent-card.json" => {
            json(&card(&format!("http://{}/rpc", request.headers["host"].replace("127.0.0.1", "0.0.0.0")), streaming))
        }
        "POST /rpc" => answer(request.json()["method"].as_str().unwrap(), request),
        "GET /file" => text("fetched"),
        _ => respond("404 Not Found", "text/plain", ""),
    })
}

fn task(state: &str, said: &str, parts: &Value) -> Value {
    let message = json!({"messageId": said, "role": "ROLE_AGENT", "parts": [{"text": said}]});
    let status = json!({"state": format!("TASK_STATE_{state}"), "message": message});
    json!({"id": "t1", "contextId": "c1", "status": status, "artifacts": [{"artifactId": "a", "name": "result", "parts": parts}]})
}

/// A task as the result of that method.
fn result(method: &str, task: Value) -> String {
    json(&json!({"jsonrpc": "2.0", "id": 1, "result": if method == "GetTask" { task } else { json!({"task": task}) }}))
}

fn error(code: i32) -> String {
    json(&json!({"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": "in its own words"}}))
}

fn calls(mock: &Mock, method: &str) -> Vec<Value> {
    let calls = mock.requests().into_iter().filter(|request| request.line == "POST /rpc").map(|request| request.json());
    calls.filter(|call| call["method"] == method).map(|mut call| call["params"].take()).collect()
}

#[test]
fn a_task_is_polled_and_every_kind_of_part_is_delivered() {
    let parts = json!([
        {"text": "Hel"}, {"text": "lo"}, {"data": {"total": 5}},
        {"raw": "YWI=", "filename": "two.bin"}, {"raw": "Y2Q=", "filename": "two.bin"},
        {"raw": "ZWY=", "mediaType": "image/png"}, {"url": "/file", "filename": "far.txt"},
    ]);
    let mock = agent(false, move |method, request| {
        result(
            method,
            if request.number < 4 { task("WORKING", "busy", &json!([])) } else { task("COMPLETED", "Done", &parts) },
        )
    });
    let site = mock.site("a2a = 'URL/rpc'\nkey-env = 'FAR_KEY'");
    site.write("notes.txt", "inside the text");
    site.run_with_key(0, &["--attach", "notes.txt"]);
    let files = ["far.txt: fetched", "result.json: {\"total\":5}", "result.png: ef", "two.bin: abcd"];
    assert_eq!(site.delivery(), ("Hello".into(), files.map(String::from).into()));
    let [sent] = &calls(&mock, "SendMessage")[..] else { panic!("{:?}", mock.lines()) };
    assert_eq!((&sent["tenant"], &sent["message"]["messageId"]), (&json!("t"), &sent["message"]["metadata"]["key"]));
    assert!(sent["message"]["parts"][0]["text"].as_str().unwrap().contains("notes.txt holds:\n  > inside the text"));
    assert!(
        mock.requests().iter().all(|request| request.line == "GET /file" || request.headers["a2a-version"] == "1.0")
    );
}

#[test]
fn a_stream_that_ends_early_gives_way_to_polling() {
    let mock = agent(true, |method, _| match method {
        "GetTask" => result(method, task("COMPLETED", "Done", &json!([{"data": [1, 2]}]))),
        _ => stream(&format!(
            "data: {}\n\n",
            json!({"result": {"task": task("WORKING", "busy", &json!([{"text": "half"}]))}})
        )),
    });
    let site = mock.site(AGENT);
    assert_eq!(site.watch_run(), "busy\n");
    assert_eq!(site.delivery(), ("[1,2]".into(), vec![]));
}

#[test]
fn an_answer_continues_the_task_though_it_still_shows_the_question() {
    let mock = agent(false, |method, request| match request.number {
        ..7 => result(method, task("INPUT_REQUIRED", "Which year?", &json!([]))),
        _ => result(method, task("COMPLETED", "For 2031", &json!([]))),
    });
    let site = mock.site(AGENT);
    assert_eq!(waits(&site.run(3)), ["work dana answer"]);
    site.say(0, "dana", "work", "answer: 2031");
    let answer = &calls(&mock, "SendMessage")[1]["message"];
    assert_eq!((&answer["taskId"], &answer["contextId"]), (&json!("t1"), &json!("c1")));
    assert_eq!(answer["parts"], json!([{"text": "2031"}]));
    assert_eq!(site.delivery().0, "For 2031");
}

#[test]
fn an_answer_to_a_task_that_is_forgotten_starts_another_with_the_whole_work() {
    let mock = agent(false, |method, request| match method {
        "GetTask" => error(-32001),
        _ => {
            result(method, task(if request.number == 1 { "AUTH_REQUIRED" } else { "COMPLETED" }, "Sign in", &json!([])))
        }
    });
    let site = mock.site(AGENT);
    site.run(3);
    site.say(0, "dana", "work", "answer: signed in");
    let message = &calls(&mock, "SendMessage")[1]["message"];
    let prompt = message["parts"][0]["text"].as_str().unwrap();
    assert!(message["taskId"].is_null() && prompt.contains("needs to be authorized") && prompt.contains("> signed in"));
}

#[test]
fn a_task_that_does_not_complete_is_no_delivery() {
    let ended = |state| result("SendMessage", task(state, "in its own words", &json!([{"text": "half"}])));
    for (response, fault, doubt) in [
        (ended("REJECTED"), "refused", false),
        (ended("FAILED"), "crashed", true),
        (ended("CANCELED"), "crashed", true),
        (error(-32603), "crashed", true),
        (error(-32005), "input", false),
        (error(-32009), "setting", false),
    ] {
        let mock = agent(false, move |method, _| if method == "GetTask" { error(-32001) } else { response.clone() });
        let site = mock.site(AGENT);
        site.run(3);
        site.stopped(fault, doubt, "in its own words");
        assert_eq!(calls(&mock, "SendMessage").len(), 1);
    }
}

#[test]
fn a_card_that_cannot_be_used_is_sent_no_work_and_leads_nowhere_else() {
    let elsewhere = Mock::always(text("not yours"));
    for (response, fault, cause) in [
        (json(&card(&elsewhere.url, false)), "setting", "its card points to"),
        (json(&json!({"url": "/rpc", "protocolVersion": "0.3.0"})), "setting", "no A2A 1.0 interface"),
        (text("<html>"), "setting", "its agent card could not be read"),
        (respond("500 Broken", "text/plain", ""), "crashed", "its agent card could not be read"),
    ] {
        let mock = Mock::always(response);
        let site = mock.site("a2a = 'URL/card.json'\nkey-env = 'FAR_KEY'");
        site.run_with_key(3, &[]);
        site.stopped(fault, false, cause);
        assert!(mock.lines().iter().all(|line| line == "GET /card.json"));
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_task_that_is_gone_after_a_crash_is_not_sent_again_unasked() {
    let is_gone = Arc::new(AtomicBool::new(false));
    let has_gone = is_gone.clone();
    let mock = agent(false, move |method, _| match has_gone.load(Ordering::SeqCst) {
        true => error(-32001),
        false => result(method, task("WORKING", "busy", &json!([]))),
    });
    let site = mock.site(AGENT);
    site.crash_once_kept();
    is_gone.store(true, Ordering::SeqCst);
    assert_eq!(waits(&site.expect(3, &["continue", "1"])), ["work dana failure"]);
    assert_eq!(calls(&mock, "SendMessage").len(), 1);
}

#[test]
fn a_task_is_never_sought_at_another_address() {
    for (state, message, code) in [("WORKING", "", 3), ("WORKING", "stop", 1), ("INPUT_REQUIRED", "answer: 2031", 0)] {
        let mock = agent(false, move |method, _| result(method, task(state, "busy", &json!([]))));
        let other = agent(false, |method, _| result(method, task("COMPLETED", "Done", &json!([]))));
        let site = mock.site(AGENT);
        if state == "WORKING" {
            site.crash_once_kept()
        } else {
            drop(site.run(3))
        }
        site.edit("aproc.toml", &mock.url, &other.url);
        if message.is_empty() {
            site.expect(code, &["continue", "1"]);
            site.stopped("lost", true, "its address has changed");
        } else {
            site.say(code, "dana", "", message);
        }
        assert!(other.requests().iter().all(|request| !String::from_utf8_lossy(&request.body).contains("\"t1\"")));
    }
}

#[test]
fn a_task_is_cancelled_though_its_runner_has_gone() {
    let mock = agent(false, |method, _| result(method, task("WORKING", "busy", &json!([]))));
    let site = mock.site(AGENT);
    site.crash_once_kept();
    site.say(3, "dana", "", "interrupt");
    assert_eq!(calls(&mock, "CancelTask"), [json!({"id": "t1", "tenant": "t"})]);
}
