//! What a command holder is given, what it may say back, and what happens when it goes wrong.

use serde_json::Value;
use tokio::signal::unix::{SignalKind, signal};

use crate::site::{Site, WORKER, agent, is_alive, phase, waits};

fn one(script: &str, settings: &str) -> Site {
    let config = agent("worker", script, settings) + "[run]\nretry.backoff = 0\n";
    Site::new(&phase("a", "worker", "autonomous", "trigger"), &config)
}

/// Why the only phase stopped unfinished.
#[track_caller]
fn failure(site: &Site) -> String {
    let status = site.run(3);
    assert_eq!(waits(&status), ["a dana failure"]);
    site.expect(0, &["verify", "1"]);
    status["waiting"][0]["question"].as_str().unwrap().to_owned()
}

#[test]
fn the_work_message_says_all_that_a_holder_needs_and_nothing_of_other_phases() {
    let phases = [("a", "trigger"), ("aside", "trigger"), ("b", "a + aside")]
        .map(|(name, after)| phase(name, "worker", "autonomous", after));
    let body = format!(
        "{}handoffs:\n  a -> b [facts]: the facts\n  b -> the board: a summary\npolicy:\n  be brief",
        phases.concat()
    );
    let site = Site::new(&body, &agent("worker", WORKER, ""));
    site.edit(
        "p.process.txt",
        "trigger: asked",
        "trigger: asked\n  carries: topic - what about, required\n  carries: data - figures, optional",
    );
    site.write("sales.csv", "1,2\n");
    let start = [
        "run",
        "p.process.txt",
        "soon",
        "--carry",
        "topic=a=b",
        "--carry",
        "data=@sales.csv",
        "--account",
        "ops",
        "--as",
        "ivan",
    ];
    assert_eq!(site.expect(0, &start)["not_enforced"][0], "policy: be brief");

    let text = site.read("seen/b/work.txt");
    assert!(text.starts_with("run 1 phase b: here is work\n"));
    let key = site.read("calls").lines().last().unwrap().replace("b ", "");
    for part in [
        "the work of b",
        "You owe the board: a summary",
        "> made by a\n",
        "> a=b",
        "> soon",
        "Policy: be brief",
        "no budget",
        "\"ivan\"",
        "\"ops\"",
        &key,
        "reply.json",
    ] {
        assert!(text.contains(part), "{part:?} is not in\n{text}");
    }
    assert!(
        !text.contains("aside")
            && !site.read("seen/b/work.json").contains("aside")
            && !site.path("seen/b/in/aside.txt").exists()
    );
    let work: Value = serde_json::from_str(&site.read("seen/b/work.json")).unwrap();
    assert_eq!((&work["received"][0]["key"], &work["received"][0]["files"][0]), (&"facts".into(), &"in/a.txt".into()));
    assert_eq!([site.read("seen/b/in/sales.csv"), site.read("seen/b/words/carried.topic")], ["1,2\n", "a=b\n"]);
    assert_eq!(std::fs::read_dir(site.path(".aproc/jobs")).unwrap().count(), 0);
}

#[test]
fn pieces_of_one_name_from_two_senders_both_arrive_and_keep_their_folders_and_modes() {
    let script = format!(
        "if [ $APROC_PHASE = c ]; then {WORKER}; else cd \"$APROC_JOB/out\"; echo $APROC_PHASE > report; mkdir bin; echo exit > bin/$APROC_PHASE; chmod +x bin/*; fi"
    );
    let phases = [("a", "trigger"), ("b", "trigger"), ("c", "a + b")]
        .map(|(name, after)| phase(name, "worker", "autonomous", after));
    let site =
        Site::new(&format!("{}handoffs:\n  a + b -> c: the reports", phases.concat()), &agent("worker", &script, ""));
    site.run(0);
    assert_eq!([site.read("seen/c/in/report"), site.read("seen/c/in/a/report")], ["b\n", "a\n"]);
    let mode = std::os::unix::fs::MetadataExt::mode(&site.path("seen/c/in/bin/a").metadata().unwrap());
    assert_ne!(mode & 0o100, 0);
}

#[test]
fn a_question_goes_to_the_owner_and_the_answer_comes_back() {
    let script = format!(
        "if grep -q 'The owner answers' \"$APROC_JOB/work.txt\"; then {WORKER}; else echo '{{\"status\": \"question\", \"text\": \"which year?\"}}' > \"$APROC_JOB/reply.json\"; fi"
    );
    let site = one(&script, "");
    let status = site.run(3);
    assert_eq!(
        (waits(&status), &status["waiting"][0]["materials"][0]["words"]),
        (vec!["a dana answer".into()], &"which year?".into())
    );
    site.say(1, "ivan", "a", "answer: 1999");
    site.say(0, "dana", "a", "answer: 2031");
    let text = site.read("seen/a/work.txt");
    assert!(text.contains("> which year?") && text.contains("> 2031") && !text.contains("1999"));
}

#[test]
fn a_refusal_is_tried_again_only_when_it_says_that_could_help() {
    for (reply, calls) in [
        (r#"echo '{"status": "refused", "text": "no"}' > "$APROC_JOB/reply.json""#, 1),
        (r#"echo '{"status": "refused", "text": "no", "retry": "input"}' > "$APROC_JOB/reply.json""#, 2),
        ("echo 'no'; echo 'Retry: could help (model-service).'; true", 3),
    ] {
        let site = one(&format!("echo a >> calls; {reply}"), "");
        assert!(failure(&site).contains("worker refused: no"));
        assert_eq!(site.calls().len(), calls, "{reply}");
    }
}

#[test]
fn a_missing_program_is_named_and_the_run_goes_on_once_it_is_there() {
    let site = one(WORKER, "");
    site.edit("aproc.toml", "'sh'", "'no-such-shell'");
    assert!(failure(&site).contains("the program `no-such-shell` was not found"));
    site.edit("aproc.toml", "'no-such-shell'", "'sh'");
    assert_eq!(site.say(0, "ivan", "a", "send again")["goal_reached"], true);
}

#[test]
fn a_crash_gives_the_end_of_standard_error_and_is_retried_only_when_that_is_safe() {
    let script = "echo a >> calls; seq 5000 >&2; echo the disk is full >&2; exit 7";
    for (settings, calls) in [("", 1), ("idempotent = true", 3), ("reaches-outside = false", 3)] {
        let site = one(script, settings);
        let why = failure(&site);
        assert!(why.contains("exit status: 7") && why.contains("the disk is full") && why.len() < 2300, "{why}");
        assert_eq!(site.calls().len(), calls, "{settings}");
    }
}

#[test]
fn a_holder_that_hangs_is_timed_out_with_its_whole_group_even_if_it_ignores_the_request() {
    let site = one("trap '' TERM; sleep 600 & echo $! > child; wait", "timeout = '1s'");
    assert!(failure(&site).contains("worker timed out"));
    assert!(!is_alive(&site.read("child")));
}

#[test]
fn a_holder_that_leaves_a_process_behind_or_never_reads_its_input_still_delivers() {
    let site = one("sleep 5 & echo delivered", "");
    site.expect(0, &["run", "p.process.txt", &"long words ".repeat(10_000)]);
}

#[test]
fn a_reply_that_cannot_be_a_delivery_names_its_fault() {
    for (script, fault) in [
        ("true", "the delivery was empty"),
        ("echo the real reason; exit 1", "the real reason"),
        ("echo one >&2; echo two > /dev/stderr; exit 2", "one\ntwo"),
        (r#"echo '{"status": "refused", "text": "not mine"}' > "$APROC_JOB/reply.json"; exit 1"#, "not mine"),
        (r#"echo '{"status": "refused", "text": "not mine"}' > "$APROC_JOB/out/reply.json""#, "refused: not mine"),
        (r#"echo '{"status": "question", "message": "which?"}' > "$APROC_JOB/reply.json""#, "has no `text`"),
        (r#"echo '{"status": "fine"}' > "$APROC_JOB/reply.json""#, "reply.json cannot be read"),
        (r#"ln -s "$PWD/aproc.toml" "$APROC_JOB/out/leak""#, "out/leak is a link"),
        (r#"rmdir "$APROC_JOB/out"; ln -s "$PWD" "$APROC_JOB/out""#, "is a link"),
        (r#"mkfifo "$APROC_JOB/out/pipe""#, "special file"),
        (r#"touch "$APROC_JOB/out/$(printf 'a\033b')""#, "cannot name a piece"),
    ] {
        let site = one(script, "");
        let why = failure(&site);
        assert!(why.contains(fault), "{script}: {why}");
        assert!(site.path("aproc.toml").exists() && site.events("1", "delivered").is_empty());
    }
}

#[test]
fn output_that_is_too_long_or_not_text_is_kept_whole_as_a_piece() {
    for (script, size) in [("head -c 9000000 /dev/zero | tr '\\0' x", 9_000_000), ("printf 'caf\\351'; true", 4)] {
        let piece = &one(script, "").run(0)["result"][0]["pieces"][0];
        assert_eq!((&piece["name"], &piece["size"]), (&"standard-output".into(), &size.into()));
    }
}

#[test]
fn an_entry_sets_its_folder_and_environment_and_no_shell_reads_its_arguments() {
    let config = "[agents.worker]\ncommand = ['./tool', '$HOME; *']\ncwd = 'bin'\nenv = { TONE = 'dry' }\n";
    let site = Site::new(&phase("a", "worker", "autonomous", "trigger"), config);
    site.write("bin/script", "echo \"$1 $TONE ${PWD##*/}\"");
    std::os::unix::fs::symlink("/bin/sh", site.path("bin/tool")).unwrap();
    site.edit("aproc.toml", "'./tool',", "'./tool', 'script',");
    assert_eq!(site.run(0)["result"][0]["words"], "$HOME; * dry bin");
}

#[test]
fn an_interrupt_ends_the_turn_and_a_steer_leads_the_next() {
    let script = format!(
        "if grep -q steers \"$APROC_JOB/work.txt\"; then {WORKER}; else echo $$ > pid; mv pid first; sleep 600; fi"
    );
    let site = one(&script, "");
    let first = site.spawn(&["run", "p.process.txt"]);
    site.await_file("first");
    assert_eq!(waits(&site.say(3, "dana", "a", "interrupt")), ["a dana answer"]);
    assert_eq!(first.wait_with_output().unwrap().status.code(), Some(3));
    assert!(!is_alive(&site.read("first")));
    site.say(0, "dana", "a", "steer: start from the end");
    assert!(site.read("seen/a/work.txt").contains("here is work\n\nThe owner steers you:\n  > start from the end"));
}

#[test]
fn what_did_you_commit_lists_every_send() {
    let phases = phase("a", "dear", "autonomous", "trigger")
        + &phase("b", "dear", "autonomous", "a")
        + &phase("c", "free", "autonomous", "trigger");
    let site = Site::new(&phases, &(agent("dear", WORKER, "price = '0.40 USD'") + &agent("free", WORKER, "")));
    assert_eq!(
        waits(&site.expect(3, &["run", "p.process.txt", "--budget", "0.50 USD", "--as", "dana"])),
        ["b dana holder"]
    );
    assert!(site.read("seen/a/work.txt").contains("0.10 USD is left"));
    site.say(0, "dana", "", "budget: 0.80 USD");
    let told = site.aproc(&["send", "1", "what did you commit", "--as", "dana"]).stdout;
    for line in ["a: 1 sent to dear (0.40 USD each", "b: 1 sent to dear", "c: 1 sent to free (free", "in all: 0.80 USD"]
    {
        assert!(told.contains(line), "{told}");
    }
    assert!(site.say(1, "eve", "", "what did you commit").get("commitments").is_none());
}

#[test]
fn all_that_a_holder_prints_is_kept_however_it_reaches_standard_output() {
    let site = one("echo first; echo second > /dev/stdout; echo third | dd of=/dev/stdout", "");
    assert_eq!(site.run(0)["result"][0]["words"], "first\nsecond\nthird");
}

#[tokio::test]
async fn a_holder_that_is_suspended_for_touching_the_terminal_fails_at_once() {
    // A signal that is handled here has its default effect in a child, however the tests were started.
    let _handled = signal(SignalKind::from_raw(rustix::process::Signal::TTIN.as_raw())).unwrap();
    assert!(failure(&one("kill -TTIN 0", "")).contains("tried to use the terminal"));
}
