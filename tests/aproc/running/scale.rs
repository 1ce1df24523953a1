//! A step costs no work that grows with the run or the document.

use std::time::{Duration, Instant};

use super::bench::{Bench, run};

const SMALL: usize = 150;
/// Far above linear growth on a busy machine, and far below quadratic.
const MOST_GROWTH: u32 = 3;

/// The quickest stretch near the middle of `steps` steps: a busy machine only ever slows one down.
fn pace(steps: usize, sketch: &dyn Fn(usize) -> String, step: &dyn Fn(&mut Bench, usize)) -> Duration {
    let mut run = run(&sketch(steps));
    (0..steps / 2).for_each(|index| step(&mut run, index));
    let timed = |index| {
        let began = Instant::now();
        step(&mut run, index);
        began.elapsed()
    };
    (steps / 2..steps / 2 + 40).map(timed).min().unwrap()
}

#[track_caller]
fn assert_linear(sketch: impl Fn(usize) -> String, step: impl Fn(&mut Bench, usize)) {
    let large = std::env::var("APROC_PHASES").map_or(3000, |phases| phases.parse().unwrap());
    let (small, large) = (pace(SMALL, &sketch, &step), pace(large, &sketch, &step));
    println!("a step took {small:?}, and then {large:?}");
    assert!(large < small * MOST_GROWTH);
}

fn each(count: usize, joiner: &str, part: impl Fn(usize) -> String) -> String {
    (1..=count).map(part).collect::<Vec<_>>().join(joiner)
}

fn fan(count: usize, phase: &str) -> String {
    format!(
        "{}\n join auto {}",
        each(count, "\n", |n| format!("p{n} {phase}")),
        each(count, " + ", |n| format!("p{n}"))
    )
}

fn name(index: usize) -> String {
    format!("p{}", index + 1)
}

#[test]
fn a_chain_of_agents() {
    let chain = |count| format!("p0 auto trigger\n{}", each(count, "\n", |n| format!("p{n} auto p{}", n - 1)));
    assert_linear(chain, |run, index| _ = run.deliver(&format!("p{index}")));
}

#[test]
fn a_fan_of_agents_that_repeat_and_have_undated_deadlines() {
    assert_linear(
        |count| fan(count, "auto trigger | every: 1 day by: the launch"),
        |run, index| _ = run.deliver(&name(index)),
    );
}

#[test]
fn a_chain_of_gates_with_remarks_and_ways_back() {
    let chain = |count| {
        let edges = each(count, "; ", |n| format!("p{n} -> p0 [back{n}]: wrong"));
        format!("p0 never trigger\n{}\n deviations: {edges}", each(count, "\n", |n| format!("p{n} never p{}", n - 1)))
    };
    assert_linear(chain, |run, index| _ = run.say("gail", &format!("p{index}"), "yes: fine"));
}

#[test]
fn a_fan_of_gates() {
    assert_linear(|count| fan(count, "never trigger"), |run, index| _ = run.say("gail", &name(index), "skip: no need"));
}

#[test]
fn a_fan_of_conditions_and_unheld_phases() {
    assert_linear(
        |count| fan(count, "auto trigger, when it is needed @nobody"),
        |run, index| _ = run.say("olga", &name(index), "enter").say("olga", &name(index), "holder: bot"),
    );
}

#[test]
fn send_backs_at_the_head_of_a_long_chain() {
    let chain = |count| {
        let rest = each(count, "\n", |n| format!("p{n} auto p{}", n - 1));
        format!("write auto trigger; p0 never write @olga\n{rest}\n deviations: p0 -> write [redo]: wrong")
    };
    assert_linear(chain, |run, _| _ = run.deliver("write").say("olga", "p0", "redo: again"));
}
