//! Agents that speak the Agent Client Protocol, written in shell so that they can also speak it badly.

use serde_json::{Value, json};

use crate::site::{IS_ALIVE, Site, is_alive, phase, waits};
use crate::support::program;

/// Opens a session and reads the prompt. `hear` reads a line into `heard`, and `stop` ends the first turn.
const OPENING: &str = r#"
hear() { IFS= read -r line; printf '%s\n' "$line" >> heard; }
send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
update() { send '"method":"session/update","params":{"sessionId":"s","update":{'"$1"'}}'; }
say() { update '"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'"$1"'"}'; }
stop() { send '"id":3,"result":{"stopReason":"'$1'"}'; }
hear; send '"id":1,"result":{"protocolVersion":1}'
hear; send '"id":2,"result":{"sessionId":"s"}'
hear
"#;

fn site_of(script: &str, settings: &str) -> Site {
    let config = format!(
        "[agents.coder]\nacp = ['sh', 'coder.sh']\n{settings}\n[run]\nretry = {{ attempts = 0, infrastructure-attempts = 0 }}"
    );
    let site = Site::new(&phase("a", "coder", "autonomous", "trigger"), &config);
    site.write("coder.sh", script);
    site
}

pub fn site(turn: &str) -> Site {
    site_of(&format!("{OPENING}{turn}"), "")
}

fn heard(site: &Site) -> Vec<Value> {
    site.read("heard").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn fails(site: &Site, fault: &str, cause: &str) {
    assert_eq!(waits(&site.run(3)), ["a dana failure"]);
    let failure = &site.events("1", "unfinished")[0];
    assert_eq!(failure["fault"], fault, "{failure}");
    assert!(failure["cause"].as_str().unwrap().contains(cause), "{failure}");
}

#[test]
fn the_delivery_is_what_follows_the_last_tool_call_with_the_files_in_out() {
    let site = site(
        r#"echo 'a banner'; say 'Let me look.'
        update '"sessionUpdate":"tool_call","toolCallId":"t","title":"write"'
        echo 42 > "$APROC_JOB/out/answer.txt"
        update '"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"hm"}'
        update '"sessionUpdate":"something_new","content":7'
        say 'It is '; say 'done.'
        update '"sessionUpdate":"agent_message_chunk","content":{"type":"image","mimeType":"image/png","data":"AAEC"}'
        stop end_turn"#,
    );
    let result = &site.run(0)["result"][0];
    assert_eq!(result["words"], "It is done.");
    let pieces: Vec<_> =
        result["pieces"].as_array().unwrap().iter().map(|it| json!([it["name"], it["size"]])).collect();
    assert_eq!(pieces, [json!(["answer.txt", 3]), json!(["attachment-1.png", 3])]);
    let prompt = &heard(&site)[2]["params"]["prompt"][0]["text"];
    assert!(prompt.as_str().unwrap().starts_with("run 1 phase a: here is work"));
}

#[test]
fn a_turn_that_did_not_end_well_delivers_nothing() {
    for (turn, fault, cause) in [
        ("say half; stop max_tokens", "model-output", "limit on tokens"),
        ("say half; stop max_turn_requests", "model-output", "limit on requests"),
        ("say 'Not that.'; stop refusal", "refused", "Not that."),
        ("say '[aproc: refused] Not mine.'; stop end_turn", "refused", "Not mine."),
        ("say half; stop cancelled", "crashed", "cancelled its own turn"),
        ("say half; stop paused", "crashed", "unknown variant `paused`"),
        ("stop end_turn", "model-output", ""),
        ("say half; echo 'out of memory' >&2; exit 3", "crashed", "out of memory"),
        ("say half; sleep 600 & exit 0", "crashed", "ended before it had answered"),
        (r#"send '"id":3,"error":{"code":-32603,"message":"overloaded"}'"#, "crashed", "overloaded"),
        (r#"say half; echo '{"cut'; stop end_turn"#, "crashed", "not the Agent Client Protocol"),
        ("yes | tr -d '\\n'", "crashed", "more than 32 MiB"),
    ] {
        fails(&site(turn), fault, cause);
    }
}

#[test]
fn a_program_that_opens_no_session_is_a_fault_of_the_setting() {
    let answer = |frame: &str| format!("read line; echo '{{\"id\":1,{frame}}}'; read line");
    for (script, cause) in [
        ("echo 'no such flag' >&2; exit 2".to_owned(), "no such flag"),
        (answer(r#""result":{"protocolVersion":2}"#), "version 2"),
        (answer(r#""error":{"code":-32000,"message":"Authentication required"}"#), "Authentication required"),
    ] {
        fails(&site_of(&script, ""), "setting", cause);
    }
}

#[test]
fn an_unknown_request_gets_an_error_and_a_lasting_permission_is_never_given() {
    let site = site(
        r#"send '"id":"x","method":"fs/read_text_file","params":{"sessionId":"s","path":"aproc.toml"}'; hear
        send '"id":3,"method":"session/request_permission","params":{"sessionId":"s"}'; hear
        send '"id":4,"method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"t"},"options":[{"optionId":"y","name":"Always","kind":"allow_always"},{"optionId":"n","name":"Never","kind":"reject_always"}]}'; hear
        say done; stop end_turn"#,
    );
    site.run(0);
    let heard = heard(&site);
    assert_eq!((&heard[3]["id"], &heard[3]["error"]["code"]), (&json!("x"), &json!(-32601)));
    assert_eq!(heard[4]["error"]["code"], -32602);
    assert_eq!(heard[5]["result"], json!({"outcome": {"outcome": "cancelled"}}));
}

#[test]
fn an_agent_has_no_token_and_cannot_speak_as_a_person() {
    let site = site(
        r#""$PROGRAM" send 1 stop --as dana; env -u APROC_JOB "$PROGRAM" send 1 stop --as dana
        say "token=${APROC_TOKEN-}."; stop end_turn"#,
    );
    let mut run = program();
    run.current_dir(site.root()).env("APROC_TOKEN", "mine").env("PROGRAM", env!("CARGO_BIN_EXE_aproc"));
    assert!(run.args(["run", "p.process.txt", "--as", "ivan"]).output().unwrap().status.success());
    assert_eq!(site.expect(0, &["status", "1"])["result"][0]["words"], "token=.");
    let senders: Vec<_> = site.events("1", "refused").iter().map(|event| event["by"]["name"].clone()).collect();
    assert_eq!(senders, ["coder", "coder"]);
}

#[test]
fn a_recalled_agent_is_cancelled_and_then_ended_with_all_that_it_started() {
    let site = site("sleep 600 & echo $! > pid; mv pid child; hear; wait");
    let mut runner = site.spawn(&["run", "p.process.txt", "--as", "ivan"]);
    site.await_file("child");
    site.say(3, "dana", "a", "interrupt");
    assert_eq!(runner.wait().unwrap().code(), Some(3));
    assert_eq!(heard(&site)[3]["method"], "session/cancel");
    crate::site::eventually("its child to end", || !is_alive(&site.read("child")));
}

#[test]
fn an_agent_that_outlives_its_runner_is_stopped_before_its_work_is_sent_again() {
    let turn = format!(
        "if [ -e first ]; then pid=$(cat first); {IS_ALIVE} && echo alive > overlap; say done; stop end_turn
         else exec 2>/dev/null; echo $$ > pid; mv pid first; sleep 600; fi"
    );
    let site = site_of(&format!("{OPENING}{turn}"), "idempotent = true");
    let mut runner = site.spawn(&["run", "p.process.txt", "--as", "ivan"]);
    site.await_file("first");
    runner.kill().and_then(|()| runner.wait()).unwrap();
    assert!(is_alive(&site.read("first")));
    site.expect(0, &["continue", "1"]);
    assert_eq!(site.read("overlap"), "");
}

#[test]
fn a_test_run_says_what_it_denied() {
    let turn = r#"send '"id":4,"method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"t","title":"Wipe the disk"},"options":[{"optionId":"y","name":"Yes","kind":"allow_once"}]}'; hear
        say done; stop end_turn"#;
    let site = site_of(&format!("{OPENING}{turn}"), "reaches-outside = false");
    let printed = site.test_for_goal().stdout;
    assert!(printed.contains("a permission was denied") && printed.contains("Wipe the disk"), "{printed}");
    assert_eq!(heard(&site)[3]["result"], json!({"outcome": {"outcome": "cancelled"}}));
}
