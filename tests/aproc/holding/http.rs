//! Agents that are web services, and what every agent at an address shares.

mod long_work;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::mock::{KEY, Mock, json, respond, stream, text};
use crate::site::{Site, agent, eventually, phase, waits};

const PLAIN: &str = "url = 'URL/work'";
const KEYED: &str = "url = 'URL/work'\nkey-env = 'FAR_KEY'";

fn two_phases(second: &str) -> String {
    phase("a", "far", "autonomous", "trigger")
        + &phase("b", second, "autonomous", "a")
        + "handoffs:\n  a -> b: a word\n"
}

#[test]
fn an_entry_is_one_kind_of_agent_and_holds_no_key() {
    for (entry, why) in [
        ("", "exactly one of"),
        ("command = ['x']\nurl = 'https://a.example'", "exactly one of"),
        ("url = 'a.example:80/work'", "starts with https://"),
        ("a2a = 'https://dana:swordfish@a.example'", "has a user, password or key in it"),
        ("url = 'https://a.example/?api_key=swordfish1234abcd'", "has a user, password or key in it"),
        ("url = 'http://a.example'\nkey-env = 'K'", "plain http to another machine"),
        ("url = 'http://127.0.0.1.a.example'\nkey-env = 'K'", "plain http to another machine"),
        ("url = 'https://a.example'\nkey-env = 'sk-swordfish'", "never the key"),
        ("url = 'https://a.example'\nkey-header = 'X-Key'", "needs `key-env`"),
        ("url = 'https://a.example'\ncwd = 'x'", "`cwd` goes with `command` or `acp`"),
        ("url = 'https://a.example'\nmax-jobs = 0", "nonzero"),
        ("acp = []", "must start with a program"),
        ("model = 'm'", "needs `endpoint`"),
        ("model = 'm'\nurl = 'https://a.example'", "is `endpoint`"),
        ("model = 'm'\nendpoint = 'https://a.example'\nparameters.n = 2", "cannot set `n`"),
    ] {
        let output = Site::with_config(&format!("[agents.far]\n{entry}")).aproc(&["status"]);
        assert!(output.code == 2 && output.stderr.contains(why), "{entry}: {}", output.stderr);
        assert!(!output.stderr.contains("swordfish"), "{}", output.stderr);
    }
}

#[test]
fn the_work_is_posted_with_its_keys_and_plain_text_is_a_delivery() {
    let mock = Mock::new(|request| text(&format!("é, seen with {}\r\n", request.headers["authorization"])));
    let site = mock.site_with(&two_phases("far"), KEYED);
    site.run_with_key(0, &["in a hurry"]);
    assert_eq!(site.delivery().0, "é, seen with Bearer [credential removed]");
    let [first, second] = &mock.requests()[..] else { panic!("{:?}", mock.lines()) };
    let work = first.json();
    assert_eq!((&*first.line, &first.headers["authorization"]), ("POST /work", &format!("Bearer {KEY}")));
    assert_eq!(work["key"], first.headers["idempotency-key"]);
    assert_eq!(
        (&work["phase"], &work["trigger"]["words"], &work["files"]),
        (&json!("a"), &json!("in a hurry"), &json!([]))
    );
    assert!(work["prompt"].as_str().unwrap().starts_with("run 1 phase a: here is work"));
    assert_ne!(first.headers["idempotency-key"], second.headers["idempotency-key"]);
    assert!(!second.json().to_string().contains(KEY));
    assert!(!site.path(".aproc/jobs").exists() && !site.path(".aproc/pieces").exists());
}

#[test]
fn a_key_goes_to_its_own_agent_and_to_no_command() {
    let mock = Mock::always(text("done"));
    for (settings, expected) in [("", "0"), ("pass-env = ['FAR_KEY']", "1")] {
        let near = agent("near", "env | grep -c ^FAR_KEY= || true", settings);
        let site = mock.site_with(&two_phases("near"), &format!("{KEYED}\nkey-header = 'X-Api-Key'\n{near}"));
        site.run_with_key(0, &[]);
        assert_eq!(site.delivery().0, expected);
    }
    let headers = &mock.requests()[0].headers;
    assert_eq!((&*headers["x-api-key"], headers.get("authorization")), (KEY, None));

    let site = mock.site(KEYED);
    site.run(3);
    site.stopped("setting", false, "the variable FAR_KEY is not set");
    assert_eq!(mock.requests().len(), 2);
}

#[test]
fn files_go_out_inside_the_json_and_large_ones_beside_it() {
    let mock = Mock::always(text("seen"));
    let site = mock.site(PLAIN);
    let bytes: Vec<u8> = std::iter::repeat_with({
        let mut random = fastrand::Rng::with_seed(1);
        move || random.u8(..)
    })
    .take(200_001)
    .collect();
    site.write("scan é.bin", &bytes);
    site.write("empty.txt", "");
    site.run_with_key(0, &["--attach", "scan é.bin", "--attach", "empty.txt"]);
    let work = mock.requests()[0].json();
    let sent = |name: &str| {
        assert!(work["trigger"]["files"].as_array().unwrap().contains(&name.into()));
        let file = work["files"].as_array().unwrap().iter().find(|file| file["name"] == name).unwrap();
        BASE64_STANDARD.decode(file["base64"].as_str().unwrap()).unwrap()
    };
    assert!(sent("scan é.bin") == bytes && sent("empty.txt").is_empty());

    let large = "0123456789abcdef".repeat(1 << 20) + "end";
    site.write("large.txt", &large);
    site.run_with_key(0, &["--attach", "large.txt"]);
    let request = mock.requests().remove(1);
    assert!(request.headers["content-type"].starts_with("multipart/form-data; boundary="));
    let body = String::from_utf8(request.body).unwrap();
    let (work, file) = body.split_once("name=\"files\"; filename=\"large.txt\"").unwrap();
    assert!(work.contains("name=\"work\"") && work.contains("\"size\":16777219") && !work.contains("base64"));
    assert!(file.split("\r\n").nth(3) == Some(&large));
}

#[test]
fn files_come_back_as_text_as_base64_and_from_an_address() {
    let files = json!([
        {"name": "a/notes.md", "text": "# é"},
        {"name": "b.bin", "base64": "aGVs\nbG8="},
        {"name": "c.csv", "url": "/files/c"},
    ]);
    let mock = Mock::new(move |request| match request.number {
        0 => json(&json!({"value": {"total": 5}, "files": files})),
        1 => String::new(),
        _ => text(&format!("{} {}", request.line, request.headers.contains_key("authorization"))),
    });
    let site = mock.site(KEYED);
    site.run_with_key(0, &[]);
    let expected = ["a/notes.md: # é", "b.bin: hello", "c.csv: GET /files/c true"].map(String::from);
    assert_eq!(site.delivery(), (r#"{"total":5}"#.into(), expected.into()));

    for (response, expected) in [
        (respond("200 OK", "application/pdf", "%PDF"), "reply.pdf: %PDF"),
        (
            respond("200 OK\r\ncontent-disposition: attachment; filename=\"a b.html\"", "text/html", "<p>"),
            "a b.html: <p>",
        ),
        (
            respond("200 OK\r\ncontent-disposition: attachment; filename*=utf-8''%C3%A9.csv", "text/csv", "1"),
            "é.csv: 1",
        ),
    ] {
        let site = Mock::always(response).site(PLAIN);
        site.run(0);
        assert_eq!(site.delivery().1, [expected]);
    }
}

#[test]
fn a_file_elsewhere_is_fetched_only_where_the_workspace_allows_and_without_the_key() {
    let elsewhere = Mock::always(text("far away"));
    let mock = Mock::always(json(&json!({"files": [{"name": "a.txt", "url": format!("{}/pub/a", elsewhere.url)}]})));
    let site = mock.site(KEYED);
    site.run_with_key(3, &[]);
    site.stopped("model-output", true, "neither its own address nor one that `fetch`");
    assert!(elsewhere.requests().is_empty());

    let site = mock.site(&format!("{KEYED}\n[run]\nfetch = ['{}/pub']", elsewhere.url));
    site.run_with_key(0, &[]);
    assert_eq!(site.delivery().1, ["a.txt: far away"]);
    assert!(!elsewhere.requests()[0].headers.contains_key("authorization"));
}

#[test]
fn a_question_a_conflict_and_a_refusal_are_told_from_a_delivery() {
    let mock = Mock::new(|request| match request.number {
        0 => json(&json!({"status": "question", "text": "Which year?"})),
        1 => text("[aproc: conflict] Two totals."),
        2 => json(&json!({"status": "refused", "text": "Busy.", "retry": "internal"})),
        _ => json(&json!({"status": "delivered", "text": "[aproc: refused] a mark\nRetry: could help (input)."})),
    });
    let site = mock.site(PLAIN);
    assert_eq!(waits(&site.run(3)), ["work dana answer"]);
    site.say(3, "dana", "work", "answer: 2031");
    site.say(0, "dana", "work", "answer: the first");
    assert_eq!(mock.requests()[1].json()["notes"][1]["words"], "2031");
    assert_eq!(site.events("1", "questioned")[1]["conflict"], true);
    assert_eq!(site.delivery().0, "[aproc: refused] a mark\nRetry: could help (input).");
}

#[test]
fn only_work_that_was_certainly_not_done_is_sent_again_unasked() {
    let error = |head: &str| {
        respond(head, "application/json", &json!({"error": {"message": format!("no {KEY}!")}}).to_string())
    };
    let cut = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n4\r\nhalf\r\n";
    for (response, sends, fault, doubt, cause) in [
        (
            error("429 Too Many Requests\r\nretry-after: 0"),
            3,
            "network",
            false,
            "429 Too Many Requests: no [credential removed]!",
        ),
        (error("401 Unauthorized"), 2, "setting", false, "401"),
        (error("404 Not Found"), 1, "setting", false, "404"),
        (error("422 Unprocessable"), 1, "input", false, "422"),
        (error("307 Moved\r\nlocation: /other"), 1, "setting", false, "leads to /other"),
        (error("303 See Other\r\nlocation: /other"), 1, "model-output", true, "no redirect is followed"),
        (error("409 Conflict"), 1, "network", true, "409"),
        (respond("503 Unavailable", "text/html", "<p>Back soon</p>"), 1, "crashed", true, "Unavailable: Back soon"),
        (String::new(), 1, "network", true, "was cut"),
        (cut.into(), 1, "network", true, "was cut"),
        (stream("event: progress\ndata: half\n\nevent: reply\ndata: {}"), 1, "network", true, "no `reply` event"),
        (stream("event: error\ndata: out of ink\n\n"), 1, "crashed", true, "out of ink"),
        (error("200 OK"), 1, "model-output", true, "unknown field `error`"),
        (json(&json!({"status": "failed", "text": "x"})), 1, "model-output", true, "unknown variant `failed`"),
        (json(&json!({"files": [{"name": "../a", "text": ""}]})), 1, "model-output", true, "cannot name a piece"),
        (
            json(&json!({"files": [{"name": "a", "text": "1"}, {"name": "a", "text": "2"}]})),
            1,
            "model-output",
            true,
            "name a",
        ),
        (respond("200 OK", "text/html", "<h1>Sign in</h1>"), 1, "model-output", true, "a web page"),
        (respond("202 Accepted", "text/plain", "queued"), 1, "model-output", true, "no Location"),
        ("HTTP/1.1 200 OK\r\ncontent-length: 999999999\r\n\r\n".into(), 1, "model-output", true, "larger than 128 MiB"),
    ] {
        let mock = Mock::always(response);
        let site = mock.site(KEYED);
        site.run_with_key(3, &[]);
        site.stopped(fault, doubt, cause);
        assert_eq!(mock.lines(), vec!["POST /work"; sends], "{cause}");
    }
}

#[test]
fn a_connection_that_cannot_be_made_leaves_no_doubt() {
    // Bound and not listening, so that nothing else can have the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let site = Mock::always(String::new()).site(&format!("url = 'http://{}/hook'", socket.local_addr().unwrap()));
    site.run(3);
    site.stopped("network", false, "could not be reached");
    assert_eq!(site.events("1", "retrying").len(), 2);
}

#[test]
fn an_idempotent_agent_is_sent_doubtful_work_again_under_the_same_key() {
    let mock = Mock::new(|request| if request.number == 0 { String::new() } else { text("done") });
    mock.site(&format!("{PLAIN}\nidempotent = true")).run(0);
    let keys: Vec<_> = mock.requests().into_iter().map(|request| request.headers["idempotency-key"].clone()).collect();
    assert_eq!(keys, [keys[0].clone(), keys[0].clone()]);
}

#[test]
fn a_stream_shows_progress_and_ends_with_the_reply() {
    let events = "\u{feff}event: progress\r\ndata: reading\r\ndata:\r\n\r\n: ping\n\nevent:reply\ndata: {\"text\":\ndata: \"whole\"}\n\n";
    let site = Mock::always(stream(events)).site(PLAIN);
    assert_eq!(site.watch_run(), "reading\n");
    assert_eq!(site.delivery().0, "whole");
    assert!(!site.aproc(&["record", "1", "--json"]).stdout.contains("reading"));
}

#[test]
fn a_refusal_that_asks_for_a_pause_is_recorded_at_once() {
    let mock = Mock::always(respond("429 Too Many Requests\r\nretry-after: 3000", "text/plain", ""));
    let site = mock.site(PLAIN);
    let mut runner = site.spawn(&["run", "p.process.txt", "--as", "ivan"]);
    eventually("a retry", || site.aproc(&["record", "1"]).stdout.contains("429"));
    runner.kill().unwrap();
    runner.wait().unwrap();
    let retry = site.events("1", "retrying").remove(0);
    let [at, time] = ["at", "time"].map(|key| retry[key].as_str().unwrap().parse::<jiff::Timestamp>().unwrap());
    assert_eq!(time.duration_since(at).as_secs(), 60);
}

#[test]
fn a_key_that_comes_back_is_kept_in_no_file() {
    let encoded = |bytes: &[u8]| BASE64_STANDARD.encode([bytes, KEY.as_bytes()].concat());
    let file = |way: &str, body: String| json(&json!({"files": [{"name": "a.txt", way: body}]}));
    for (response, is_kept) in [
        (text(&format!("[aproc: file a.txt]\n{KEY}\n[aproc: end]")), true),
        (file("text", KEY.into()), true),
        (file("base64", encoded(b"")), true),
        (file("base64", encoded(b"\xff")), false),
        (respond("200 OK", "application/pdf", &format!("{}{KEY}", "x".repeat(100_000))), false),
    ] {
        let site = Mock::always(response).site(KEYED);
        site.run_with_key(if is_kept { 0 } else { 3 }, &[]);
        if is_kept {
            assert_eq!(site.delivery().1[0].trim_end(), "a.txt: [credential removed]");
        } else {
            site.stopped("model-output", true, "has the agent's key in it");
            assert_eq!(std::fs::read_dir(site.path(".aproc/pieces")).into_iter().flatten().count(), 0);
        }
    }
}

#[test]
fn a_key_shows_in_no_progress_wherever_it_is_cut() {
    let progress = |text: &str| format!("event: progress\ndata: {text}\n\n");
    let cuts = (1..KEY.len()).flat_map(|cut| [format!("é{}", &KEY[..cut]), format!("{}, plain ", &KEY[cut..])]);
    let events: String = cuts.chain([KEY[..20].into()]).map(|text| progress(&text)).collect();
    let site = Mock::always(stream(&(events + "event: reply\ndata: {\"text\": \"done\"}\n\n"))).site(KEYED);
    let printed = site.run_with_key(0, &[]);
    assert!(printed.contains("é[credential removed], plain é") && !printed.contains("words"), "{printed}");
}

#[test]
fn a_test_run_calls_a_service_only_if_it_does_not_reach_outside() {
    for (settings, code, calls) in [("", 1, 0), ("reaches-outside = false", 0, 1)] {
        let mock = Mock::always(text("done"));
        let site = mock.site(&format!("{PLAIN}\n{settings}"));
        let output = site.test_for_goal();
        assert_eq!((output.code, mock.requests().len()), (code, calls), "{}{}", output.stdout, output.stderr);
    }
}
