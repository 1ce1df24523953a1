//! Large documents take time in proportion to their size, and no stack.

use std::time::{Duration, Instant};

use agent_processes::check::{FileKind, check};
use agent_processes::ir::MAX_PHASES;
use agent_processes::report;

use crate::support::{codes, document, phase_line};

const LARGE: usize = 10_000;

fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..count).map(line).collect()
}

/// Checks, lowers and reports on a small stack, giving the time, the plan's phases and the diagnostics.
fn measure(text: String) -> (Duration, usize, usize) {
    let work = move || {
        let started = Instant::now();
        let checked = check(&text, FileKind::Document);
        let phases = checked.plan().map_or(0, |plan| plan.phases.len());
        report::text::write("file", &checked, false, &mut Vec::new()).unwrap();
        (started.elapsed(), phases, checked.diagnostics().len())
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap()
}

/// Ten times the input would take a hundred times as long if the work were quadratic. The bound is
/// loose, and a miss is tried again, because other tests share the machine.
fn assert_linear(body: impl Fn(usize) -> String, phases: usize, diagnostics: usize) {
    let mut ratios = Vec::new();
    let passed = (0..3).any(|_| {
        let (small, large) = (measure(document(&body(LARGE / 10))), measure(document(&body(LARGE))));
        assert_eq!((large.1, large.2), (phases, diagnostics));
        ratios.push(large.0.as_secs_f64() / small.0.as_secs_f64());
        large.0 < small.0 * 25
    });
    assert!(passed, "{ratios:?}");
}

#[test]
fn a_long_chain_listed_backwards_with_a_way_back_from_each_step() {
    let body = |count| {
        let phases = each(count, |step| phase_line(&format!("p{}", count - step), &format!("p{}", count - step - 1)));
        let handoffs =
            each(count, |step| format!("  p{} -> p{step}: on\n  p{step} -> p{}: back\n", step - 1, step / 2));
        format!("{phases}{}handoffs:\n{handoffs}", phase_line("p0", "trigger"))
    };
    assert_linear(body, LARGE, 0);
}

#[test]
fn a_wide_fan_out_and_join() {
    let body = |count| {
        let branches = each(count, |branch| phase_line(&format!("p{branch}"), "start"));
        let join = phase_line("join", &format!("start{}", each(count, |branch| format!(" + p{branch}"))));
        let handoffs = each(count, |branch| format!("  start -> p{branch}: out\n  p{branch} -> join: in\n"));
        format!("{}{branches}{join}handoffs:\n{handoffs}", phase_line("start", "trigger"))
    };
    assert_linear(body, LARGE + 1, 0);
}

#[test]
fn an_error_with_a_suggestion_in_every_phase() {
    let body = |count| each(count + 1, |step| phase_line(&format!("step-{step}"), &format!("setp-{step}")));
    assert_linear(body, 0, LARGE);
    let text = document(&body(500));
    let checked = check(&text, FileKind::Document);
    assert_eq!(checked.diagnostics()[499].suggestion.as_deref(), Some("step-500"));
}

#[test]
fn many_errors_on_one_line() {
    assert_linear(
        |count| phase_line("a", &format!("trigger{}", each(count + 1, |name| format!(" + é{name}")))),
        0,
        LARGE,
    );
}

#[test]
fn one_great_cycle() {
    let body = |count| {
        phase_line("p0", &format!("p{}", count - 1))
            + &each(count, |step| phase_line(&format!("p{step}"), &format!("p{}", step - 1)))
    };
    assert_linear(body, 0, 1);
}

/// Work that grew with the square of these would take many minutes.
#[test]
fn endless_words_are_read_once() {
    let first = phase_line("a", "trigger");
    let colons = format!("{first}deviations:\n  a -> a: {}\n", "x,limit:".repeat(100_000));
    assert!(codes(&document(&colons)).contains(&"duplicate-key"));
    let watches = document(&first).replace("asked", &format!("asked{}", ",watch:x".repeat(100_000)));
    assert_eq!(codes(&watches), [""; 0]);
    let sums = phase_line("a", &format!("trigger   by: noon {}{}", "- 1 ".repeat(50_000), "x".repeat(400_000)));
    assert_eq!(codes(&document(&sums)), [""; 0]);
}

#[test]
fn each_limit_refuses_by_name() {
    assert_eq!(codes(&document(&each(MAX_PHASES + 2, |step| format!("  p{step} - human:\n")))), ["over-limit"]);
    assert_eq!(codes(&" ".repeat(17 << 20)), ["over-limit"]);
    let typed = "    a -> b: text/plain\n".repeat(1_000);
    let phases = phase_line("a", "trigger") + &phase_line("b", "a");
    let repeated = document(&format!("{phases}handoffs:\n{}", "  a -> b: it\n".repeat(1_000)));
    assert_eq!(
        codes(&format!("{repeated}extensions:\n  agentprocesses.ai/ext/typed-handoffs v1\n{typed}")),
        ["over-limit"]
    );
    let wordy = format!("{phases}deviations:\n  {}b -> a: {}\n", "b / ".repeat(5_000), "word ".repeat(1_000));
    assert_eq!(codes(&document(&wordy)), ["over-limit"]);
    let side = |joiner: &str| vec!["a"; 1_001].join(joiner);
    assert_eq!(
        codes(&document(&format!(
            "{}handoffs:\n  {} -> {}: all\n",
            phase_line("a", "trigger"),
            side(" + "),
            side(" / ")
        ))),
        ["over-limit"]
    );
}
