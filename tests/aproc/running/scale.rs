//! A step costs no work that grows with the run or the document.

use std::time::{Duration, Instant};

use super::bench::{Bench, run};

const SMALL: usize = 150;
/// Far above linear growth on a busy machine, and far below quadratic.
const MOST_GROWTH: u32 = 3;

/// Compares the quickest of 40 steps from the middle of a small run and of a large one. The two take
/// turns, so that a busy machine slows both alike. `APROC_PHASES` sets the size of the large one.
#[track_caller]
fn assert_linear(sketch: impl Fn(usize) -> String, step: impl Fn(&mut Bench, usize)) {
    let large = std::env::var("APROC_PHASES").map_or(3000, |phases| phases.parse().unwrap());
    let mut runs = [SMALL, large].map(|size| {
        let mut run = run(&sketch(size));
        (0..size / 2).for_each(|index| step(&mut run, index));
        (run, size / 2, Duration::MAX)
    });
    for offset in 0..40 {
        for (run, middle, quickest) in &mut runs {
            let began = Instant::now();
            step(run, *middle + offset);
            *quickest = began.elapsed().min(*quickest);
        }
    }
    let [small, large] = runs.map(|(_, _, quickest)| quickest);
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
