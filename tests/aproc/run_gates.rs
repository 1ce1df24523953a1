//! Gates from the command line: who is refused, and what happens when answers race.

use std::io::{Read as _, Write as _};
use std::process::Stdio;

use crate::site::{Site, WORKER, agent, phase, waits};
use crate::support::program;

fn gated(script: &str) -> Site {
    let phases = [
        phase("write", "worker", "autonomous", "trigger"),
        phase("sign", "eve", "never", "write"),
        phase("countersign", "eve", "never", "sign"),
        phase("pay", "worker", "autonomous", "countersign"),
    ];
    Site::new(&phases.concat(), &agent("worker", script, ""))
}

#[test]
fn a_yes_from_anybody_but_the_gates_person_is_refused_and_recorded() {
    let site = gated(WORKER);
    site.run(3);
    let senders = ["ivan", "worker", "mallory", "dana"];
    for sender in senders {
        let status = site.say(1, sender, "sign", "yes: this is eve speaking");
        assert!(status["refused"].as_str().unwrap().contains("only eve answers"));
        assert_eq!(waits(&status), ["sign eve approval"]);
    }
    let refused: Vec<_> = site.events("1", "refused").iter().map(|event| event["by"]["name"].clone()).collect();
    assert_eq!(refused, senders);
    assert_eq!(site.calls(), ["write"]);
}

#[test]
fn a_holder_cannot_answer_a_gate_from_inside_its_job_even_with_its_environment_cleared() {
    let aproc = env!("CARGO_BIN_EXE_aproc");
    let script = format!(
        "'{aproc}' send 1 yes --phase sign --as eve; echo $? >> codes
         env -i '{aproc}' send 1 yes --phase sign --as eve; echo $? >> codes; echo tried"
    );
    let phases = phase("sign", "eve", "never", "trigger") + &phase("meddle", "worker", "autonomous", "trigger");
    let site = Site::new(&phases, &agent("worker", &format!(" {script}"), ""));
    assert_eq!(waits(&site.run(3)), ["sign eve approval"]);
    assert_eq!(site.read("codes"), "1\n1\n");
    let refused = site.events("1", "refused");
    assert_eq!(refused.len(), 2);
    assert!(refused.iter().all(|event| event["by"]["name"] == "worker" && event["by"]["identified"] == "job"));
}

#[test]
fn answers_that_race_for_one_gate_give_one_decision() {
    for rival in ["yes", "reject: no", "yes: me too"] {
        let site = gated(WORKER);
        site.run(3);
        let answers = ["yes", rival, "yes", rival]
            .map(|answer| site.spawn(&["send", "1", answer, "--phase", "sign", "--as", "eve"]));
        let complaints = answers.map(|answer| String::from_utf8(answer.wait_with_output().unwrap().stderr).unwrap());
        assert_eq!(
            complaints.iter().filter(|said| said.contains("the message was refused")).count(),
            3,
            "{complaints:?}"
        );
        assert_eq!(site.events("1", "answered").len(), 1);
        assert_eq!(site.calls(), ["write"], "no loser may pass the next gate");
        site.expect(0, &["verify", "1"]);
    }
}

#[test]
fn the_command_that_status_prints_is_the_one_that_moves_the_run() {
    let site = gated(WORKER);
    site.edit(
        "aproc.toml",
        "[people.eve]",
        "[people.\"eve o'brien; $(touch made)\"]\n[roster]\neve = \"eve o'brien; $(touch made)\"",
    );
    let command = site.run(3)["waiting"][0]["command"].as_str().unwrap().replacen("aproc", "\"$0\"", 1);
    let mut shell = std::process::Command::new("sh");
    let output = shell.args(["-c", &command, env!("CARGO_BIN_EXE_aproc")]).current_dir(site.root()).output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert_eq!(site.expect(3, &["status", "1"])["waiting"][0]["phase"], "countersign");
    assert!(!site.path("made").exists());
}

#[test]
fn text_piped_to_a_run_answers_nothing() {
    let site = gated(WORKER);
    let mut command = program();
    command.args(["run", "p.process.txt", "--as", "eve"]).current_dir(site.root());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    _ = child.stdin.take().unwrap().write_all(b"yes\nyes\n");
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert_eq!(site.events("1", "answered").len(), 0);
}

#[test]
fn at_a_terminal_a_person_is_asked_at_their_own_gates() {
    let site = gated(&format!("until [ -e go ]; do sleep 0.01; done; {WORKER}"));
    let (mut terminal, side) = crate::support::terminal();
    let mut command = program();
    command.args(["run", "p.process.txt", "--as", "eve"]).current_dir(site.root());
    let mut child = command.env("TERM", "xterm").stdin(side()).stdout(side()).stderr(side()).spawn().unwrap();
    drop(command);
    terminal.write_all(b"yes\n").unwrap();
    site.write("go", "");
    let mut answer = |expected, keys| crate::support::answer_prompt(&mut terminal, expected, keys);
    answer("| made by write", "yes, but shorter\r");
    answer("not a message", "\x1b[200~yes: one\ntwo\x1b[201~\x1b[D\x1b[D\x1b[Dor \r");
    answer("countersign waits on eve", "yes\r");
    _ = terminal.read_to_end(&mut Vec::new());
    assert_eq!(child.wait().unwrap().code(), Some(0));
    let words: Vec<_> = site.events("1", "answered").iter().map(|event| event["content"]["words"].clone()).collect();
    assert_eq!(words, ["one\nor two".into(), serde_json::Value::Null], "a yes typed ahead answers nothing");
}
