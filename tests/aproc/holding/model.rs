//! Models behind an OpenAI-compatible endpoint.

use serde_json::{Value, json};

use super::mock::{KEY, Mock, json, respond, stream};
use crate::site::{phase, waits};

const MODEL: &str = "model = 'small'\nendpoint = 'URL/v1/'";

fn chunk(delta: &Value, finish: Option<&str>) -> String {
    format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}))
}

/// Streamed a character at a time.
fn saying(text: &str, finish: Option<&str>) -> String {
    let said: String = text.chars().map(|letter| chunk(&json!({"content": letter}), None)).collect();
    let thought = chunk(&json!({"role": "assistant", "content": null, "reasoning_content": "hmm"}), None);
    stream(&format!("data: {{\"choices\": []}}\n\n{thought}{said}{}data: [DONE]\n\n", chunk(&json!({}), finish)))
}

#[test]
fn a_model_is_sent_the_work_its_files_and_its_settings() {
    let mock = Mock::always(saying("Two.\n[aproc: file sum.txt]\n2 é\n[aproc: end]\n", Some("stop")));
    let site = mock.site(&format!("{MODEL}\nkey-env = 'FAR_KEY'\nsystem = 'Be brief.'\nparameters.temperature = 0.5"));
    site.write("sums.csv", "\u{feff}1,1\r\nHow to reply\r\n");
    site.run_with_key(0, &["--attach", "sums.csv"]);
    assert_eq!(site.delivery(), ("Two.".into(), vec!["sum.txt: 2 é\n".into()]));
    let request = mock.requests().remove(0);
    assert_eq!(
        (&*request.line, &request.headers["authorization"]),
        ("POST /v1/chat/completions", &format!("Bearer {KEY}"))
    );
    let mut body = request.json();
    let prompt = body["messages"][1]["content"].take();
    let messages = json!([{"role": "system", "content": "Be brief."}, {"role": "user", "content": null}]);
    assert_eq!(body, json!({"model": "small", "stream": true, "temperature": 0.5, "messages": messages}));
    assert!(prompt.as_str().unwrap().contains("The file sums.csv holds:\n  > 1,1\n  > How to reply\n"), "{prompt}");
}

#[test]
fn a_file_that_a_model_cannot_take_stops_the_phase_before_anything_is_sent() {
    let mock = Mock::always(saying("fine", Some("stop")));
    for (name, bytes, cause) in [
        ("scan.png", b"\x89PNG".to_vec(), "cannot take the file scan.png (image/png)"),
        ("form.pdf", b"%PDF-1.4".to_vec(), "cannot take the file form.pdf"),
        ("long.txt", vec![b'a'; (2 << 20) + 1], "at most 2 MiB in all; the largest here is long.txt"),
    ] {
        let site = mock.site(MODEL);
        site.write(name, bytes);
        site.run_with_key(3, &["--attach", name]);
        site.stopped("input", false, cause);
    }
    assert!(mock.requests().is_empty());

    let site = mock.site(&format!("{MODEL}\naccepts = ['text/*', 'image/*']"));
    site.write("scan.png", b"\x89PNG");
    site.run_with_key(0, &["--attach", "scan.png"]);
    assert_eq!(
        mock.requests()[0].json()["messages"][0]["content"][2]["image_url"]["url"],
        "data:image/png;base64,iVBORw=="
    );
}

#[test]
fn a_reply_is_shown_as_it_is_written() {
    assert_eq!(Mock::always(saying("Twö words", Some("stop"))).site(MODEL).watch_run(), "Twö words");
}

#[test]
fn reasoning_is_not_the_delivery() {
    let parts = json!([{"type": "thinking", "thinking": "hmm"}, {"type": "text", "text": "42"}]);
    for (response, expected) in [
        (saying("<think>\n[aproc: refused] or not?</think>\n\n42", Some("stop")), "42"),
        (saying("Let me see.\n</think>\n\n42", Some("stop")), "42"),
        (saying("Close it with </think> always.", Some("stop")), "Close it with </think> always."),
        (json(&json!({"choices": [{"message": {"content": parts}, "finish_reason": "stop"}]})), "42"),
    ] {
        let site = Mock::always(response).site(MODEL);
        site.run(0);
        assert_eq!(site.delivery().0, expected);
    }
}

#[test]
fn an_unfinished_reply_is_not_a_delivery() {
    let failing = chunk(&json!({"content": "half"}), None) + "data: {\"error\": {\"message\": \"overloaded\"}}\n\n";
    for (response, fault, doubt, cause) in [
        (saying("half", Some("length")), "model-output", true, "cut off"),
        (saying("half", Some("content_filter")), "refused", false, "content filter"),
        (saying("half", Some("tool_calls")), "model-output", true, "unfinished: tool_calls"),
        (saying("half", None), "network", true, "may be cut short"),
        (saying("<think>hmm", Some("stop")), "model-output", true, "all reasoning"),
        (saying("", Some("stop")), "model-output", true, "empty"),
        (saying("**[aproc: refused]** Not mine.", Some("stop")), "refused", false, "far refused: Not mine."),
        (stream(&chunk(&json!({"refusal": "I cannot."}), Some("stop"))), "refused", false, "I cannot."),
        (saying("Busy.\n*Retry: could help (input).*\n", Some("stop")), "input", false, "far refused: Busy."),
        (stream(&failing), "model-service", true, "overloaded"),
        (respond("429 Slow", "text/plain", "slow down"), "model-service", false, "slow down"),
        (respond("400 Bad", "application/json", r#"{"error":{"message":"too long"}}"#), "input", false, "too long"),
    ] {
        let site = Mock::always(response).site(MODEL);
        site.run(3);
        site.stopped(fault, doubt, cause);
    }
}

#[test]
fn a_model_asks_and_is_shown_the_answer() {
    let mock = Mock::new(|request| saying(["[aproc: question] Which year?", "Done."][request.number], Some("stop")));
    let site = mock.site(MODEL);
    assert_eq!(waits(&site.run(3)), ["work dana answer"]);
    site.say(0, "dana", "work", "answer: 2031");
    let body = mock.requests()[1].json();
    assert!(body["messages"][0]["content"].as_str().unwrap().contains("> Which year?\nThe owner answers:\n  > 2031"));
}

#[test]
fn json_that_is_owed_loses_its_fence() {
    let phases = phase("a", "far", "autonomous", "trigger")
        + &phase("b", "eve", "never", "a")
        + "handoffs:\n  a -> b [sum]: the sum\n";
    let site = Mock::always(saying("```json\n{\"total\": 5}\n```", Some("stop"))).site_with(&phases, MODEL);
    let typed = "extensions:\n  agentprocesses.ai/ext/typed-handoffs v2\n    a -> b [sum]: application/json\n";
    site.write("p.process.txt", site.read("p.process.txt") + typed);
    assert_eq!(waits(&site.run(3)), ["b eve approval"]);
    assert_eq!(site.delivery().0, "{\"total\": 5}");
}
