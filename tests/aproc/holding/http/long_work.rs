//! Work that a service takes, and gives an address for.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{KEYED, PLAIN};
use crate::holding::mock::{Mock, respond, text};

const ACCEPTED: &str = "202 Accepted\r\nlocation: /jobs/7";

/// Takes the work, and has its reply once the flag is set.
fn slow_service() -> (Mock, Arc<AtomicBool>) {
    let ready = Arc::new(AtomicBool::new(false));
    let is_ready = ready.clone();
    let mock = Mock::new(move |request| match &*request.line {
        "GET /jobs/7" if is_ready.load(Ordering::SeqCst) => text("at last"),
        "GET /jobs/7" if request.number == 1 => respond("502 Bad Gateway", "text/plain", ""),
        _ => respond(ACCEPTED, "text/plain", "busy"),
    });
    (mock, ready)
}

#[test]
fn long_work_is_read_back_after_a_crash_and_done_once() {
    let (mock, ready) = slow_service();
    let site = mock.site(PLAIN);
    site.crash_once_kept();
    ready.store(true, Ordering::SeqCst);
    site.expect(0, &["continue", "1"]);
    assert_eq!(site.delivery().0, "at last");
    assert_eq!(mock.lines().into_iter().filter(|line| line != "GET /jobs/7").collect::<Vec<_>>(), ["POST /work"]);
}

#[test]
fn long_work_is_cancelled_when_the_run_is_stopped() {
    let (mock, _) = slow_service();
    let site = mock.site(PLAIN);
    let mut runner = site.spawn(&["run", "p.process.txt", "--as", "ivan"]);
    site.await_kept();
    site.say(1, "dana", "", "stop");
    runner.wait().unwrap();
    assert!(mock.lines().contains(&"DELETE /jobs/7".into()), "{:?}", mock.lines());
}

#[test]
fn long_work_is_cancelled_once_though_its_runner_has_gone() {
    for (message, code) in [("stop", 1), ("interrupt", 3)] {
        let (mock, _) = slow_service();
        let site = mock.site(PLAIN);
        site.crash_once_kept();
        site.say(code, "dana", "", message);
        let changes: Vec<_> = mock.lines().into_iter().filter(|line| line != "GET /jobs/7").collect();
        assert_eq!(changes, ["POST /work", "DELETE /jobs/7"]);
    }
}

#[test]
fn work_that_was_taken_and_cannot_be_found_is_in_doubt() {
    let elsewhere = Mock::always(text("not yours"));
    for (accepted, cause) in
        [(ACCEPTED.into(), "404"), (format!("202 Ok\r\nlocation: {}", elsewhere.url), "not its own")]
    {
        let mock =
            Mock::new(move |request| respond(if request.number == 0 { &accepted } else { "404 No" }, "text/plain", ""));
        let site = mock.site(KEYED);
        site.run_with_key(3, &[]);
        site.stopped("network", true, cause);
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_stream_that_is_cut_is_read_back_from_its_location() {
    let begun = respond("200 OK\r\nlocation: jobs/7", "text/event-stream", "event: progress\ndata: half\n\n");
    let mock = Mock::new(move |request| if request.number == 0 { begun.clone() } else { text("whole") });
    mock.site(PLAIN).run(0);
    assert_eq!(mock.lines(), ["POST /work", "GET /jobs/7"]);
}

#[test]
fn a_test_run_reads_long_work_back_as_a_real_run_does() {
    let mock = Mock::new(|request| match request.number {
        0 => respond(ACCEPTED, "text/plain", ""),
        1 => respond("404 Not Found", "text/plain", ""),
        _ => text("at last"),
    });
    let output = mock.site(&format!("{PLAIN}\nreaches-outside = false")).test_for_goal();
    assert_eq!(output.code, 0, "{}", output.stdout);
    assert_eq!(mock.lines(), ["POST /work", "GET /jobs/7", "GET /jobs/7"]);
}
