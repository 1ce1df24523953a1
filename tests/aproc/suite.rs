//! `aproc test`: how a case is played and judged.

use std::time::{Duration, Instant};

use agent_processes::check::{FileKind, check};
use agent_processes::engine::{Input, Message, Reply, Trigger};
use agent_processes::event::{Identified, RunId, Sender};
use agent_processes::runner::Desk;
use agent_processes::store::Store;
use agent_processes::workspace::{Document, Workspace};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::site::{Site, WORKER, agent, eventually, phase, waits};
use crate::support::document;

pub const INSIDE: &str = "reaches-outside = false";

/// A case for `p.process.txt` as it is now. `lines` start at line 2.
pub fn case(site: &Site, name: &str, lines: &str) -> String {
    let digest = check(&site.read("p.process.txt"), FileKind::Document).text_digest();
    format!("TEST: {name}   for: team/sample   digest: {digest}\n{lines}\n")
}

/// Runs one case, checks the exit code, and returns the case's report.
#[track_caller]
pub fn test(site: &Site, code: i32, lines: &str, flags: &[&str]) -> Value {
    site.write("c.test.txt", case(site, "the-case", lines));
    site.expect(code, &[&["test", "c.test.txt"], flags].concat())["cases"][0].take()
}

#[track_caller]
fn passes(site: &Site, lines: &str) -> Value {
    test(site, 0, lines, &["--simulate"]);
    test(site, 0, lines, &["--record"])
}

#[track_caller]
pub fn assert_problem(report: &Value, line: u32, told: &str) {
    let problem = &report["problems"][0];
    assert!(problem["line"] == line && problem["message"].as_str().unwrap().contains(told), "{report:#}");
}

/// `write` works inside, `eve` reviews, and `send` reaches outside.
pub fn reviewed() -> Site {
    let phases = [
        phase("write", "writer", "autonomous", "trigger"),
        phase("review", "eve", "never", "write"),
        phase("send", "mailer", "autonomous", "review"),
    ];
    let body = phases.concat() + "deviations:\n  review -> write [again]: it is wrong   limit: 1\n";
    Site::new(&body, &(agent("writer", WORKER, INSIDE) + &agent("mailer", WORKER, "")))
}

pub const APPROVED: &str = "answer: review = approve\nstand-in: send = a receipt\nexpect: goal reached";

fn worked(phases: &[String], rest: &str) -> Site {
    Site::new(&(phases.concat() + rest), &agent("writer", WORKER, INSIDE))
}

#[test]
fn a_case_s_answer_is_recorded_as_the_case_s_and_never_as_a_person_s() {
    let site = reviewed();
    // Even a case that has the name of the gate's person.
    site.write("c.test.txt", case(&site, "eve", &format!("{APPROVED}\nexpect: it reads well")));
    let results = site.expect(0, &["test", "--record"]);
    let record = results["cases"][0]["record"].as_str().unwrap();
    assert!(record.lines().take(3).any(|line| line == "mode: test   case: eve"), "{record}");
    let block = |heading: &str| record.split("\n\n").find(|block| block.starts_with(heading)).unwrap();
    assert!(block("APPROVED: review").contains("\nby: the test case eve\n"), "{record}");
    assert!(block("HARNESS DONE: review").contains("\napproved by: the test case eve\n"), "{record}");
    assert!(!record.contains("by: eve"), "{record}");
    assert!(block("STAND-IN: send").contains("a receipt"));
    let close = record.split_once("RUN DONE:").unwrap().1;
    assert!(close.ends_with("outcome: passed\nmet: goal reached\nnot checked: it reads well\n"), "{close}");
}

#[test]
fn a_test_run_approves_nothing_on_a_real_run_and_stays_out_of_its_list() {
    let site = reviewed();
    site.run(3);
    let before = site.expect(0, &["record", "1"]);
    test(&site, 0, APPROVED, &[]);
    assert_eq!(site.expect(0, &["record", "1"]), before);
    assert_eq!(waits(&site.expect(3, &["status", "1"])), ["review eve approval"]);
    assert_eq!(site.expect(0, &["status"])["runs"].as_array().unwrap().len(), 1);
}

#[test]
fn a_real_run_refuses_a_test_case_s_answer_and_its_stand_in() {
    let (site, folder) = (reviewed(), tempfile::tempdir().unwrap());
    let mut desk =
        Desk::on(Store::in_memory().unwrap(), &Workspace::find(site.root()).unwrap(), folder.path()).unwrap();
    let document = Document::read(&site.path("p.process.txt")).unwrap();
    let ivan = Sender { name: "ivan".into(), identified: Identified::Library };
    let (_, started) = desk.transact(Timestamp::now, |desk| desk.start(&document, Trigger::new(ivan))).unwrap();
    let (run, phase, job) = (RunId(1), started.sends[0].phase_id, started.sends[0].job.job);
    let mut give =
        |reply| desk.transact(Timestamp::now, |desk| desk.give(run, Input::Reply { phase, job, reply }, None));
    assert!(give(Reply::StoodIn { words: "made up".into(), simulated: false }).unwrap().1.events.is_empty());
    give(Reply::Delivered(agent_processes::event::Content::words("a draft"))).unwrap();
    for (name, identified, is_heard) in [
        ("eve", Identified::TestCase, false),
        ("dana", Identified::TestCase, false),
        ("eve", Identified::Library, true),
    ] {
        let (by, phase) = (Sender { name: name.into(), identified }, Some("review".into()));
        let yes = Message { by, text: "yes".into(), phase, ask: None, pieces: Vec::new(), written: Timestamp::now() };
        let (receipt, committed) = desk.transact(Timestamp::now, |desk| desk.send(run, None, yes)).unwrap();
        assert_eq!((receipt.heard.is_ok(), committed.sends.len()), (is_heard, usize::from(is_heard)), "{receipt:?}");
    }
}

#[test]
fn phases_inside_really_run_and_nothing_is_left_in_the_workspace() {
    let site = reviewed();
    let report = test(&site, 0, &format!("answer: review = changes: too long\n{APPROVED}"), &[]);
    assert_eq!(report["ran"], json!(["write", "review", "write", "review", "send"]));
    assert_eq!(site.calls(), ["write", "write"]);
    assert!(site.read("seen/write/work.json").contains("too long"));
    assert!(!site.path(".aproc").exists());
}

#[test]
fn a_phase_that_reaches_outside_with_no_stand_in_stops_the_test_and_never_acts() {
    let site = reviewed();
    let report = test(&site, 1, "answer: review = approve\nexpect: goal not reached", &["--record"]);
    assert_problem(&report, 1, "send was not run, because its agent mailer reaches outside");
    assert_eq!((site.calls(), &report["expectations"][0]["result"]), (vec!["write".into()], &json!("not-checked")));
    assert!(report["record"].as_str().unwrap().contains("outcome: abandoned"));

    site.edit("p.process.txt", "mailer", "courier");
    assert_problem(
        &test(&site, 1, "answer: review = approve", &[]),
        1,
        "nobody in the workspace holds the role \"courier\"",
    );
}

#[test]
fn a_simulation_calls_no_agent_and_needs_no_workspace() {
    let site = reviewed();
    let lines = "answer: review = approve\nexpect: goal reached";
    let report = test(&site, 0, lines, &["--simulate", "--record"]);
    assert_eq!((report["record"].as_str().unwrap().matches("\nSIMULATED: ").count(), site.calls().len()), (2, 0));
    std::fs::remove_file(site.path("aproc.toml")).unwrap();
    test(&site, 0, lines, &["--simulate"]);
    let real = site.aproc(&["test"]);
    assert!(real.code == 2 && real.stderr.contains("`--simulate` needs none"), "{}", real.stderr);
}

#[test]
fn a_missing_unused_misplaced_or_refused_answer_fails_on_its_line() {
    let site = reviewed();
    for (lines, line, told) in [
        ("expect: goal not reached", 1, "the case has no answer for it"),
        ("answer: review = changes: no", 2, "its last answer, is used up"),
        ("answer: review = enter", 2, "its next answer is `enter`"),
        ("answer: review = approve\nanswer: review = approve", 3, "was not used"),
        ("answer: write = approve\nanswer: review = approve", 2, "write had not asked for it"),
        ("answer: review = reject: no\nanswer: send = fail: down", 3, "send was not entered"),
        ("answer: review = again: one\nanswer: review = changes: two", 3, "has reached its limit of 1"),
    ] {
        let report = test(&site, 1, lines, &["--simulate"]);
        assert_problem(&report, line, told);
        assert_eq!(report["verdict"], "failed");
    }
}

#[test]
fn a_slip_in_a_case_is_refused_before_any_agent_is_called() {
    let site = reviewed();
    for (lines, told) in [
        ("answer: reveiw = approve", "did you mean `review`?"),
        ("answer: review = aprove", "is not an answer"),
        ("answer: review = yes, but shorter", "is not an answer"),
        ("answer: review = stop", "is not an answer"),
        ("answer: review = reject", "needs words"),
        ("answer: review = rejcet: no", "its deviations are: [again]"),
        ("answer: write/x = approve", "runs no process"),
        ("stand-in: sned = a receipt", "did you mean `send`?"),
        ("expect: ran write, reviw", "did you mean `review`?"),
        ("anwser: review = approve", "did you mean `answer:`?"),
    ] {
        let report = test(&site, 1, lines, &[]);
        assert_problem(&report, 2, told);
        assert_eq!(report["verdict"], "refused");
    }
    assert_problem(&test(&site, 1, "carried: topic = x", &[]), 1, "carries no item `topic`");
    assert!(site.calls().is_empty());
}

#[test]
fn ran_ignores_the_order_of_unordered_phases_only() {
    let steps = [("a", "trigger"), ("b", "a"), ("c", "a"), ("after-b", "b"), ("d", "after-b + c")];
    let site = worked(&steps.map(|(name, after)| phase(name, "writer", "autonomous", after)), "");
    for listed in ["a, b, c, after-b, d", "a, c, b, after-b, d", "a, b, after-b, c, d"] {
        test(&site, 0, &format!("expect: ran {listed}"), &["--simulate"]);
    }
    for (listed, told) in [
        ("a, after-b, c, b, d", "b ran before after-b"),
        ("d, a, b, c, after-b", "a ran before d"),
        ("a, b, after-b, d", "c ran once, and is listed 0 times"),
        ("a, b, b, c, after-b, d", "b ran once, and is listed twice"),
    ] {
        let report = test(&site, 1, &format!("expect: ran {listed}"), &["--simulate"]);
        assert_problem(&report, 2, &format!("expected: ran {listed}\nhappened: ran a, b, c, after-b, d\n{told}"));
    }
}

#[test]
fn open_gates_are_answered_in_the_order_of_the_case() {
    let site = worked(&["a", "b"].map(|name| phase(name, "eve", "never", "trigger")), "");
    passes(&site, "answer: b = approve\nanswer: a = reject: no\nexpect: goal not reached");
    passes(&site, "answer: b = reject: no\nexpect: goal not reached");
}

#[test]
fn a_deviation_from_a_phase_with_no_gate_is_taken_before_its_successor_starts() {
    let steps =
        [("a", "trigger"), ("b", "a"), ("c", "b")].map(|(name, after)| phase(name, "writer", "autonomous", after));
    let site = worked(&steps, "deviations:\n  b -> a: start over\n  a -> c [hurry]: no time\n");
    passes(&site, "answer: b = changes: again\nexpect: ran a, b, a, b, c\nexpect: goal reached");
    assert_eq!(site.calls(), ["a", "b", "a", "b", "c"]);
    passes(&site, "answer: b = b -> a: again\nexpect: ran a, b, a, b, c");
    // After a forward edge the goal is asked, and silence is a no.
    passes(&site, "answer: a = changes: [hurry] now\nexpect: ran a, c\nexpect: goal not reached");
    assert_problem(&test(&site, 1, "answer: a = hurry: now\nexpect: goal reached", &[]), 3, "`answer: goal = approve`");
    passes(&site, "answer: a = hurry: now\nanswer: goal = approve\nexpect: goal reached");
}

#[test]
fn a_deviation_does_not_hide_a_holder_that_failed() {
    for (script, told) in [("echo broken >&2; exit 3", "broken"), ("true", "was not accepted")] {
        let body = phase("a", "writer", "autonomous", "trigger") + "deviations:\n  a -> a [again]: once more\n";
        let report = test(&Site::new(&body, &agent("writer", script, INSIDE)), 1, "answer: a = again: more", &[]);
        assert!(report["problems"][0]["message"].as_str().unwrap().contains(told), "{report:#}");
    }
}

#[test]
fn approve_stands_for_a_person_s_work() {
    let phases = [
        phase("draft", "writer", "assisted", "trigger"),
        phase("carry", "writer", "manual", "draft"),
        phase("sign", "eve", "supervised", "carry"),
        phase("file", "writer", "autonomous", "sign"),
    ];
    let site = worked(&phases, "handoffs:\n  sign -> file: the form\n");
    let answers = "answer: draft = approve\nanswer: carry = done: carried\nanswer: sign = approve: form 7\nanswer: sign = approve";
    passes(&site, &format!("{answers}\nexpect: goal reached"));
    assert_eq!(site.calls(), ["draft", "file"]);
    assert!(site.read("seen/file/work.json").contains("form 7"));
}

#[test]
fn conditional_optional_and_on_call_phases_are_entered_or_skipped() {
    let phases = [
        phase("a", "writer", "autonomous", "trigger"),
        phase("maybe", "writer", "autonomous", "a, when it rains"),
        phase("extra", "writer", "autonomous", "a"),
        phase("help", "writer", "autonomous", "whenever somebody is stuck"),
        phase("z", "eve", "never", "a + extra?"),
    ];
    let site = worked(&phases, "");
    passes(&site, "answer: maybe = skip\nanswer: extra = skip\nanswer: z = approve\nexpect: ran a, z");
    assert_eq!(site.calls(), ["a"]);
    passes(
        &site,
        "answer: maybe = enter\nanswer: help = enter\nanswer: z = approve\nexpect: ran a, maybe, extra, help, z",
    );
    assert_problem(&test(&site, 1, "answer: z = approve", &[]), 1, "maybe waits for `enter` or `skip`");
}

#[test]
fn fail_stops_a_phase_without_calling_its_agent() {
    let phases = [
        phase("a", "writer", "autonomous", "trigger"),
        phase("rescue", "eve", "never", "a, when it slips"),
        phase("b", "writer", "autonomous", "trigger"),
    ];
    let site = worked(&phases, "");
    passes(
        &site,
        "answer: a = fail: down\nanswer: rescue = approve\nexpect: ran a, b, rescue\nexpect: goal not reached",
    );
    assert_eq!(site.calls(), ["b"]);
    assert_problem(&test(&site, 1, "answer: b = fail: down", &[]), 1, "the test case fails it: down");
    passes(&site, "answer: b = fail: down\nanswer: b = skip\nexpect: goal not reached");
}

#[test]
fn stand_ins_are_taken_in_order_and_keep_an_agent_inside_from_running() {
    let site = reviewed();
    let report = test(
        &site,
        0,
        &format!("stand-in: write = one\nstand-in: write = two\nanswer: review = again: no\n{APPROVED}"),
        &["--record"],
    );
    let record = report["record"].as_str().unwrap();
    assert!(record.find("words: one").unwrap() < record.find("words: two").unwrap() && site.calls().is_empty());
}

#[test]
fn time_is_jumped_and_arrivals_moments_and_ends_are_assumed() {
    let phases = [
        phase("a", "writer", "autonomous", "trigger"),
        phase("b", "writer", "autonomous", "a + 6 months"),
        phase("c", "writer", "autonomous", "b   not-before: 2 days after the launch"),
    ];
    let rest = "run-scoped:\n  watch - harness: a look   owner: writer   every: 1 second   from: a   until: all is calm\n\
                handoffs:\n  the bank -> c: the money\nbindings:\n  roster: the bank: bank@example.com\n  systems: none\n  data: none\n";
    let site = worked(&phases, rest);
    site.edit("p.process.txt", "2026-01-05", "2090-01-05");
    let report = passes(&site, "expect: ran a, b, c\nexpect: goal reached");
    let record = report["record"].as_str().unwrap();
    for told in ["started: 2090-01-0", "ENTERED: b · 2090-07-0", "ARRIVED: c", "SET: ", "ENDED: watch"] {
        assert!(record.contains(told), "{told} in {record}");
    }
    assert!((1..=2).contains(&site.calls().iter().filter(|call| *call == "watch").count()), "{:?}", site.calls());
}

#[test]
fn event_brings_a_line_its_next_tick_or_what_it_watches_for() {
    let lines = "run-scoped:\n  weekly - harness: a note   owner: writer   every: week   from: trigger   until: run close\n  \
                 calls - harness: a reply   owner: writer   on: a call   from: trigger   until: run close\n";
    let site = worked(&[phase("a", "eve", "never", "trigger")], lines);
    passes(
        &site,
        "answer: weekly = event\nanswer: calls = event: Ines rang\nanswer: weekly = event\nanswer: a = approve",
    );
    let mut calls = site.calls();
    calls.sort();
    assert_eq!(calls, ["calls", "weekly", "weekly"]);
    assert!(site.read("seen/calls/work.json").contains("Ines rang"));
    assert_problem(&test(&site, 1, "answer: a = approve\nanswer: calls = event", &[]), 3, "was not used");
}

pub fn nested() -> Site {
    let outer = "  inside - runs process team/inner v1: the rest   owner: writer   automation: autonomous   after: a\n";
    let site = worked(
        &[phase("a", "writer", "autonomous", "trigger"), outer.into(), phase("z", "writer", "autonomous", "inside")],
        "",
    );
    let inner = phase("check", "counsel", "never", "trigger") + &phase("post", "poster", "autonomous", "check");
    site.write(
        "inner.process.txt",
        document(&inner).replace("team/sample", "team/inner").replace("dana", "the other owner"),
    );
    site
}

#[test]
fn inner_phases_are_written_outer_slash_inner_and_only_the_outer_digest_is_checked() {
    let site = nested();
    let lines = "answer: inside/check = approve\nstand-in: inside/post = a receipt\nexpect: goal reached";
    for listed in ["a, inside, z", "a, inside, inside/check, inside/post, z", "a, inside/check, inside/post, z"] {
        passes(&site, &format!("{lines}\nexpect: ran {listed}"));
        site.edit("inner.process.txt", "goal: ", "goal: all ");
    }
    assert_problem(
        &test(&site, 1, &format!("{lines}\nexpect: ran a, inside/post, inside/check, z"), &[]),
        5,
        "inside/check ran before",
    );
    assert_problem(&test(&site, 1, "answer: inside/check = approve", &[]), 1, "inside/post was not run");
    passes(&site, "answer: inside = fail: down\nanswer: inside = skip\nexpect: ran a, inside");
    std::fs::remove_file(site.path("inner.process.txt")).unwrap();
    assert_problem(&test(&site, 1, lines, &[]), 2, "no document with the id team/inner");
}

#[test]
fn only_a_priced_agent_that_really_runs_needs_a_budget() {
    let phases = [("a", "writer", "trigger"), ("b", "writer", "a"), ("c", "mailer", "b")];
    let agents =
        agent("writer", WORKER, &format!("{INSIDE}\nprice = '2 USD'")) + &agent("mailer", WORKER, "price = '9 USD'");
    let site = Site::new(&phases.map(|(name, owner, after)| phase(name, owner, "autonomous", after)).concat(), &agents);
    let lines = "stand-in: a = made up\nstand-in: c = a receipt\nexpect: goal reached";
    test(&site, 0, lines, &["--simulate"]);
    assert_problem(
        &test(&site, 1, lines, &[]),
        1,
        "writer charges 2 USD for b, and the run has no budget; give `--budget`",
    );
    test(&site, 1, lines, &["--budget", "1 USD"]);
    assert!(site.calls().is_empty());
    test(&site, 0, lines, &["--budget", "2 USD"]);
    assert_eq!(site.calls(), ["b"]);
}

#[test]
fn words_stand_for_an_item_of_any_type_and_a_case_may_share_an_agent_s_name() {
    let site = worked(&[phase("a", "whoever starts the run", "never", "trigger")], "");
    site.edit("p.process.txt", "owner: dana", "owner: whoever starts the run");
    site.edit("p.process.txt", "trigger: asked", "trigger: asked\n  carries: scan - the form, required");
    let typed = "extensions:\n  agentprocesses.ai/ext/typed-handoffs v2\n    scan: application/pdf\n";
    site.write("p.process.txt", site.read("p.process.txt") + typed);
    site.write(
        "c.test.txt",
        case(&site, "writer", "carried: scan = a form\nanswer: a = approve\nexpect: goal reached"),
    );
    site.expect(0, &["test"]);
}

#[test]
fn a_real_holder_is_given_its_mapped_inputs() {
    let phases = [phase("a", "writer", "autonomous", "trigger"), phase("b", "writer", "autonomous", "a")];
    let typed = "extensions:\n  agentprocesses.ai/ext/typed-handoffs v2\n    map a -> b [code]: from lots path lots.0 as value\n";
    let site = worked(&phases, "handoffs:\n  a -> b [lots]: the lots\n");
    site.write("p.process.txt", site.read("p.process.txt") + typed);
    let report = test(&site, 0, r#"stand-in: a = {"lots": ["L7", "L8"]}"#, &["--record"]);
    assert!(report["record"].as_str().unwrap().contains("PREPARED: b"), "{report:#}");
    assert!(site.read("seen/b/work.json").contains("\"L7\""), "{}", site.read("seen/b/work.json"));
}

#[test]
fn independent_phases_really_work_side_by_side() {
    let meet = "touch $APROC_PHASE; until [ -e a ] && [ -e b ]; do sleep 0.01; done; echo met";
    let phases = ["a", "b"].map(|name| phase(name, "writer", "autonomous", "trigger")).concat();
    let site = Site::new(&phases, &agent("writer", meet, &format!("{INSIDE}\ntimeout = 20")));
    assert!(!test(&site, 0, "expect: goal reached", &["--record"])["record"].as_str().unwrap().contains("RETRY"));
}

#[test]
fn a_holder_s_question_stops_the_test_and_is_shown() {
    let asks = r#"echo '{"status": "question", "text": "which year?"}' > $APROC_JOB/reply.json"#;
    let site = Site::new(&phase("a", "writer", "autonomous", "trigger"), &agent("writer", asks, INSIDE));
    assert_problem(&test(&site, 1, "expect: goal reached", &[]), 1, "which year?");
}

fn sleeper(settings: &str) -> Site {
    let script = "echo $$ > pid.new; mv pid.new pid; exec sleep 100";
    Site::new(
        &phase("a", "writer", "autonomous", "trigger"),
        &agent("writer", script, &format!("{INSIDE}\n{settings}")),
    )
}

fn signal(name: &str, process: &str) -> bool {
    std::process::Command::new("sh").args(["-c", &format!("kill -{name} {process}")]).output().unwrap().status.success()
}

#[test]
fn a_real_holder_has_its_real_time_out() {
    let (site, began) = (sleeper("timeout = 0.3"), Instant::now());
    assert_problem(&test(&site, 1, "expect: goal reached", &[]), 1, "writer timed out");
    assert!((Duration::from_millis(900)..Duration::from_secs(60)).contains(&began.elapsed()));
}

#[test]
fn an_interrupted_test_stops_its_holders_and_does_not_pass() {
    let site = sleeper("");
    site.write("c.test.txt", case(&site, "c", "expect: goal reached"));
    let mut testing = site.spawn(&["test"]);
    site.await_file("pid");
    assert!(signal("INT", &testing.id().to_string()));
    assert_eq!(testing.wait().unwrap().code(), Some(2));
    eventually("the holder to end", || !signal("0", site.read("pid").trim()));
}
