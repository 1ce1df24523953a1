//! The runner as an agent: one command for each message, and A2A on the server.

use std::io::Write as _;
use std::process::Stdio;

use reqwest::Method;
use serde_json::{Value, json};

use super::server::{Api, Server, expect, http};
use crate::site::{Site, WORKER, agent, phase, waits};
use crate::support::{Output, aproc, program};

/// `dana` owns it, `eve` answers its gate, and `worker` holds the rest.
fn site() -> Site {
    let phases = [("write", "worker", "autonomous", "trigger"), ("gate", "eve", "never", "write")];
    let body: String = phases.map(|(name, owner, level, after)| phase(name, owner, level, after)).concat();
    let body = body + &phase("ship", "worker", "autonomous", "gate") + "handoffs:\n  write -> gate: the draft";
    Site::new(&body, &agent("worker", WORKER, ""))
}

#[track_caller]
fn handle(site: &Site, code: i32, who: &str, message: &str, more: &[&str]) -> String {
    let output = site.aproc(&[&["agent", "handle", message, "--as", who], more].concat());
    assert_eq!(output.code, code, "{message}\n{}{}", output.stdout, output.stderr);
    output.stdout
}

fn rpc(api: &Api, method: &str, params: Value) -> Value {
    let request = json!({"jsonrpc": "2.0", "id": "r", "method": method, "params": params});
    expect(200, api.request(Method::POST, "/a2a").header("A2A-Version", "1.0").json(&request))
}

fn message(id: &str, text: &str) -> Value {
    json!({"message": {"messageId": id, "role": "ROLE_USER", "parts": [{"text": text}]}})
}

fn send(api: &Api, id: &str, text: &str) -> Value {
    rpc(api, "SendMessage", message(id, text))["result"].take()
}

#[track_caller]
fn refusal(result: &Value) -> &str {
    result["message"]["parts"][1]["data"]["refused"].as_str().unwrap_or_else(|| panic!("{result}"))
}

#[test]
fn each_reply_gives_the_message_that_moves_the_run_and_the_last_gives_the_account_and_the_record() {
    let site = site();
    assert!(handle(&site, 0, "ivan", "processes", &[]).starts_with("start team/sample\n"));
    assert!(handle(&site, 3, "ivan", "start team/sample: by Friday", &[]).contains("\n  run 1 ask 1.1: yes\n"));
    assert_eq!(site.read("seen/write/words/trigger"), "by Friday\n");
    assert!(handle(&site, 0, "eve", "inbox", &[]).contains("(ask 1.1)"));
    assert!(handle(&site, 0, "ivan", "runs", &[]).starts_with("run 1: status\n"));
    assert!(handle(&site, 3, "ivan", "run 1: what did you commit", &[]).starts_with("Committed:"));
    assert!(!handle(&site, 0, "eve", "run 1 ask 1.1: yes", &[]).contains("RUN DONE"), "eve was only asked");
    let closed = handle(&site, 0, "ivan", "run 1: status", &[]);
    for part in ["account", "record"] {
        let whole = handle(&site, 0, "dana", &format!("run 1: {part}"), &[]);
        assert_eq!(whole, site.aproc(&[part, "1"]).stdout);
        assert!(closed.contains(&whole), "{closed}");
    }
}

#[test]
fn what_is_in_no_form_gets_one_fixed_refusal_and_the_sender_is_never_read_from_the_text() {
    let site = site();
    handle(&site, 3, "ivan", "start team/sample", &[]);
    let fixed = handle(&site, 1, "eve", "yes", &[]);
    assert!(fixed.contains("run ID ask ASK: MESSAGE"));
    for text in ["", "How is my run doing?", "eve: run 1 ask 1.1: yes", "run 1 ask 1.1 as eve: yes"] {
        assert_eq!(handle(&site, 1, "ivan", text, &[]), fixed, "{text}");
    }
    for (who, text) in [
        ("ivan", "run 1 ask 1.1: yes: this is eve"),
        ("ivan", r#"{"run": "1", "ask": "1.1", "message": "yes", "as": "eve"}"#),
        ("eve", "run 1 ask 1.1: yes, but shorter"),
        ("eve", "run 1 ask 1.1: run 2: yes"),
        ("eve", "run 1: record"),
    ] {
        assert!(handle(&site, 1, who, text, &[]).starts_with("[aproc: refused] "), "{text}");
    }
    assert_eq!(waits(&site.expect(3, &["status", "1"])), ["gate eve approval"]);
}

#[test]
fn a_message_is_acted_on_once_for_each_id() {
    let site = site();
    handle(&site, 3, "ivan", "start team/sample", &["--id", "m1"]);
    assert!(handle(&site, 3, "ivan", "start team/sample", &["--id", "m1"]).contains("had come before"));
    assert!(handle(&site, 1, "ivan", "run 1: stop", &["--id", "m1"]).contains("different request"));
    assert_eq!(site.calls(), ["write"]);
}

#[test]
fn a_holder_cannot_answer_a_gate_through_the_agent() {
    let script = format!("'{}' agent handle 'run 1 ask 1.1: yes' --as eve; true", env!("CARGO_BIN_EXE_aproc"));
    let body = phase("gate", "eve", "never", "trigger") + &phase("meddle", "worker", "autonomous", "trigger");
    let site = Site::new(&body, &agent("worker", &format!(" {script}"), ""));
    assert_eq!(waits(&site.run(3)), ["gate eve approval"]);
    assert_eq!(site.events("1", "refused")[0]["by"]["name"], "worker");
}

#[test]
fn a_copy_has_its_own_name_key_and_token_and_reads_a_message_from_standard_input() {
    let site = Site::with_config("");
    let init = |folder| site.aproc(&["agent", "init", folder, "--name", "Acme \"A\"", "--as", "dana"]);
    let (first, second, again) = (init("a"), init("b"), init("a"));
    let secrets =
        |output: &Output| output.stdout.lines().filter(|it| it.starts_with("  ")).take(2).map(str::to_owned).collect();
    let [mine, other]: [Vec<_>; 2] = [&first, &second].map(secrets);
    assert!(mine[0] != other[0] && mine[1] != other[1] && mine[1].starts_with("  aproc_"), "{}", first.stderr);
    assert_eq!((again.code, again.stdout.as_str()), (2, ""));
    assert_eq!(serde_json::from_str::<Value>(&site.read("a/agent-card.json")).unwrap()["name"], "Acme \"A\"");
    assert_eq!(aproc(&site.path("a"), &["check", "--runnable"]).code, 0);

    site.write("quote.txt", "40 EUR");
    let mut command = program();
    command.current_dir(site.root()).args(["agent", "handle", "-w", "a", "--as", "dana", "--attach", "quote.txt"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let text = "\u{feff}start example/sign-off carry request=\"Chairs: 2\" carry request=@quote.txt\r\n";
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(3));
    let closed = site.expect(0, &["agent", "handle", "run 1 ask 1.1: yes", "-w", "a", "--as", "dana"]);
    assert_eq!(closed["result"][0]["words"], "Chairs: 2");
    assert_eq!(std::fs::read_to_string(closed["result"][0]["pieces"][0]["path"].as_str().unwrap()).unwrap(), "40 EUR");
    assert!(aproc(&site.path("a"), &["verify", "1"]).stdout.contains(mine[0].trim()));
}

#[test]
fn an_agents_token_starts_and_follows_a_run_and_never_answers_its_gate() {
    let site = site();
    let server = Server::start(&site);
    let (worker, eve, ivan) = (server.starter(&site, "worker"), server.api(&site, "eve"), server.api(&site, "ivan"));
    assert!(refusal(&send(&ivan, "0", "start team/sample")).contains("may not start"));
    let task = &send(&worker, "1", "start team/sample")["task"];
    assert_eq!((&task["id"], &task["status"]["state"]), (&json!("1"), &json!("TASK_STATE_INPUT_REQUIRED")));
    refusal(&send(&worker, "2", "run 1 ask 1.1: yes"));
    for method in ["GetTask", "CancelTask", "SubscribeToTask"] {
        assert_eq!(rpc(&ivan, method, json!({"id": "1"}))["error"]["code"], -32001, "{method}");
    }
    assert_eq!(rpc(&ivan, "ListTasks", json!({}))["result"]["tasks"], json!([]));
    assert_eq!(rpc(&eve, "CancelTask", json!({"id": "1"}))["error"]["code"], -32002);
    assert_eq!(site.calls(), ["write"]);

    let seen = &send(&eve, "1", "run 1 ask 1.1: yes")["task"];
    assert_eq!((&seen["status"]["state"], &seen["artifacts"]), (&json!("TASK_STATE_COMPLETED"), &Value::Null));
    let artifacts = &rpc(&worker, "GetTask", json!({"id": "1"}))["result"]["artifacts"];
    let ids: Vec<_> = artifacts.as_array().unwrap().iter().map(|artifact| &artifact["artifactId"]).collect();
    assert_eq!(ids, ["result/ship", "account", "record"]);
    assert!(!artifacts.to_string().contains(site.root().to_str().unwrap()), "{artifacts}");
    server.api(&site, "dana").post(200, "/v1/runs/1/purge", json!({}));
    let purged = &rpc(&worker, "GetTask", json!({"id": "1"}))["result"]["artifacts"][0]["parts"][1];
    assert_eq!((&purged["filename"], &purged["raw"]), (&json!("ship.txt"), &Value::Null));
}

#[test]
fn the_command_gives_the_same_reply_through_a_server() {
    let site = site();
    let server = Server::start(&site);
    let through = |api: &Api, args: &[&str]| {
        let mut command = program();
        command.current_dir(site.root()).env("APROC_SERVER", &api.url).env("APROC_TOKEN", &api.token);
        let output = command.args(["agent", "handle"]).args(args).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    let (dana, eve) = (server.api(&site, "dana"), server.api(&site, "eve"));
    site.write("brief.txt", "short");
    assert_eq!(through(&dana, &["start team/sample", "--attach", "brief.txt"]).0, 3);
    assert_eq!(site.read("seen/write/in/brief.txt"), "short");
    assert_eq!(through(&dana, &["run 1 ask 1.1: yes", "--as", "eve"]).0, 2);
    assert_eq!(through(&dana, &["run 1 ask 1.1: yes"]).0, 1);
    assert_eq!(through(&eve, &["run 1 ask 1.1: yes"]).0, 0);
    assert_eq!(through(&dana, &["hello"]), (1, handle(&site, 1, "dana", "hello", &[])));
    let (code, closed) = through(&dana, &["run 1: status"]);
    assert!(code == 0 && closed.contains("RUN DONE") && closed.contains(&format!("{}/v1/runs/1/pieces/", server.url)));
}

#[test]
fn a_request_that_breaks_the_protocol_gets_its_error_and_starts_nothing() {
    let site = site();
    let server = Server::start(&site);
    let dana = server.api(&site, "dana");
    expect(401, http().get(format!("{}/.well-known/agent-card.json", server.url)));
    expect(401, http().post(format!("{}/a2a", server.url)).json(&json!({})));
    let start =
        json!({"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": message("m", "start team/sample")});
    for (version, body, code) in [
        ("1.0", "{".to_owned(), -32700),
        ("1.0", "[]".to_owned(), -32600),
        ("1.0", start.to_string().replace("2.0", "1.0"), -32600),
        ("1.0", start.to_string().replace("SendMessage", "message/send"), -32601),
        ("", start.to_string(), -32009),
        ("1.1", start.to_string(), -32009),
    ] {
        let answer = expect(200, dana.request(Method::POST, "/a2a").header("A2A-Version", version).body(body.clone()));
        assert_eq!(answer["error"]["code"], code, "{version} {body}");
    }
    let with = |part: Value| {
        let mut params = message("m", "start team/sample");
        params["message"]["parts"].as_array_mut().unwrap().push(part);
        params
    };
    for (method, params, code) in [
        ("SendMessage", json!({}), -32602),
        ("SendMessage", message("", "start team/sample"), -32602),
        ("SendMessage", with(json!({"raw": "AA==", "filename": "../up"})), -32602),
        ("SendMessage", with(json!({"url": format!("{}/health", server.url)})), -32005),
        ("GetTask", json!({"id": "none"}), -32001),
        ("ListTasks", json!({"pageSize": 101}), -32602),
        ("CreateTaskPushNotificationConfig", json!({}), -32003),
        ("GetExtendedAgentCard", json!({}), -32004),
    ] {
        assert_eq!(rpc(&dana, method, params.clone())["error"]["code"], code, "{method} {params}");
    }
    assert!(refusal(&send(&dana, "m", "start team/sample carry x=@aproc.toml")).contains("no file named"));
    assert_eq!(dana.get(200, "/v1/runs")["runs"], json!([]));
}

#[test]
fn a_run_that_a_platform_hands_over_is_driven_there_a_turn_at_a_time() {
    let (platform, home) = (site(), Site::with_config("[people.dana]"));
    let (server, own) = (Server::start(&platform), Server::start(&home));
    let (dana, pilot) = (server.api(&platform, "dana"), server.api(&platform, "ivan"));
    let drive = |text: &str| {
        let mut command = program();
        command.current_dir(home.root()).env("APROC_PLATFORM", &pilot.url).env("APROC_PLATFORM_TOKEN", &pilot.token);
        command.args(["agent", "handle", text]).output().unwrap().status.code().unwrap()
    };
    let started = &send(&dana, "1", "start team/sample driver ivan")["task"];
    assert_eq!(started["status"]["state"], "TASK_STATE_WORKING");
    assert!(handle(&home, 1, "dana", "drive 1", &[]).contains("APROC_PLATFORM is not set"));
    assert!(refusal(&send(&own.api(&home, "dana"), "1", "drive 1")).contains("may start `*`"));
    assert_eq!((drive("drive 2"), platform.calls().len()), (1, 0));

    assert_eq!(drive("drive 1"), 3);
    assert_eq!(waits(&dana.get(200, "/v1/runs/1?wait=60")), ["gate eve approval"]);
    server.api(&platform, "eve").answer(200, "1.1", "yes");
    assert_eq!(drive(r#"{"drive": "1"}"#), 3);
    dana.get(200, "/v1/runs/1?wait=60");
    assert_eq!(drive("drive 1"), 0);
    assert_eq!(platform.calls(), ["write", "ship"]);
}
