//! What `aproc flow` says of random documents, against what the engine does with them.

use std::collections::{BTreeMap, BTreeSet};

use agent_processes::author::flow::{Analysis, Ending, Guarded, analyse};
use agent_processes::check::{FileKind, check};
use fastrand::Rng;
use serde_json::Value;

use super::player::Player;
use super::seeds;
use super::sketch::{Kind, Sketch};
use crate::running::bench::document;

/// Whether a run has edges, and whether it has gates skipped by their people.
const LIBERTIES: [(bool, bool); 3] = [(false, false), (true, false), (true, true)];

fn with_analysis<T>(sketch: &Sketch, test: impl FnOnce(&Analysis<'_>) -> T) -> T {
    let text = document("t/main", &sketch.text(0));
    let checked = check(&text, FileKind::Document);
    let (document, flow) = checked.document().unwrap();
    test(&analyse(document, flow).unwrap())
}

/// The guards of each phase, however far back.
fn all_guards<'s>(analysis: &Analysis<'s>, liberties: (bool, bool)) -> BTreeMap<&'s str, BTreeSet<&'s str>> {
    let nearest = |phase: &Guarded<'s>| match liberties {
        (false, false) => phase.guards.clone(),
        (true, false) => phase.guards_despite_edges.clone(),
        (_, true) => phase.guards_always.clone(),
    };
    let all = |phase: &Guarded<'s>| {
        let (mut found, mut next) = (BTreeSet::new(), nearest(phase));
        while let Some(gate) = next.pop() {
            found.insert(gate);
            next.extend(nearest(analysis.phases.iter().find(|phase| phase.name == gate).unwrap()));
        }
        (phase.name, found)
    };
    analysis.phases.iter().map(all).collect()
}

fn is(event: &Value, kind: &str) -> bool {
    event["event"] == kind
}

fn assert_guards_held(analysis: &Analysis<'_>, player: &Player<'_>, context: &str) {
    let (mut approved, mut liberties) = (BTreeSet::new(), (false, false));
    let mut guards = all_guards(analysis, liberties);
    for event in &player.events {
        let phase = event["phase"].as_str().unwrap_or_default();
        if event["approvals"].as_array().is_some_and(|approvals| !approvals.is_empty()) {
            approved.insert(phase);
        } else if is(event, "deviated") || is(event, "not-entered") && event.to_string().contains("waived") {
            liberties = (liberties.0 || is(event, "deviated"), liberties.1 || is(event, "not-entered"));
            guards = all_guards(analysis, liberties);
        } else if is(event, "entered") || is(event, "sent") {
            let missing: Vec<_> = guards[phase].difference(&approved).collect();
            assert!(missing.is_empty(), "{phase} began without {missing:?}, {context}\n{}", player.story.join("\n"));
        }
    }
}

/// The sends of the first record, less one for each retry, question and redo. They are counted until someone says
/// `send again`.
fn counted_sends(player: &Player<'_>) -> u64 {
    let events = || player.events.iter().take_while(|event| !is(event, "run-closed") && !is(event, "sent-again"));
    let (mut sends, mut excused) = (0, BTreeSet::new());
    for event in events() {
        if ["retrying", "questioned", "redo"].iter().any(|kind| is(event, kind)) {
            excused.insert(event["phase"].as_str());
        } else if is(event, "sent") && !excused.remove(&event["phase"].as_str()) {
            sends += 1;
        }
    }
    sends
}

fn with_limits(mut sketch: Sketch) -> Sketch {
    sketch.return_paths.clear();
    sketch.deviations.iter_mut().for_each(|line| line.limit = line.limit.or(Some(1)));
    sketch
}

#[test]
fn no_run_passes_a_guard_or_the_bound_on_sends() {
    let (mut guarded, mut bounded) = (0, 0);
    for seed in seeds(0..120) {
        let mut rng = Rng::with_seed(seed);
        let sketch = Sketch::random(&mut rng);
        let sketch = if seed % 2 == 0 { with_limits(sketch) } else { sketch };
        let (mut player, context) = (Player::new(&sketch, 0, rng), format!("seed {seed}\n{}", sketch.text(0)));
        player.play().unwrap_or_else(|why| panic!("{why}, {context}"));
        with_analysis(&sketch, |analysis| {
            assert_guards_held(analysis, &player, &context);
            let (sends, most) = (counted_sends(&player), analysis.sends.most);
            assert!(most.is_none_or(|most| sends <= most), "{sends} sends, {context}\n{}", player.story.join("\n"));
            assert_eq!(most.is_none(), !analysis.sends.unbounded_by.is_empty(), "{context}");
            guarded += analysis.phases.iter().filter(|phase| !phase.guards.is_empty()).count();
            bounded += usize::from(most.is_some());
        });
    }
    assert!(guarded > 50 && bounded > 10, "{guarded} guarded phases, {bounded} bounded documents");
}

#[test]
fn an_exact_number_of_sends_is_reached() {
    let (mut reached, mut with_edges) = (0, 0);
    for seed in seeds(0..600) {
        let mut rng = Rng::with_seed(seed);
        let mut sketch = with_limits(Sketch::random(&mut rng));
        let backward: Vec<_> = (sketch.deviations.iter())
            .map(|line| {
                !line.from.is_empty() && line.from.iter().all(|&from| sketch.upstream(from, false).contains(&line.to))
            })
            .collect();
        let mut backward = backward.into_iter();
        sketch.deviations.retain(|_| backward.next().unwrap());
        // The count takes it that an agent holds what an agent may. This player holds back only one last phase.
        let people_do_agents_work = sketch.phases.iter().any(|phase| {
            !matches!(phase.level, "never" | "manual") && !matches!(phase.role, "bot" | "mailer" | "paid")
        });
        let last = sketch.phases.len() - 1;
        let has_one_end = sketch.upstream(last, true).len() == last
            && sketch.phases.iter().all(|phase| phase.kind != Kind::Exception && phase.kind != Kind::OnCall);
        sketch.deviations.retain(|_| has_one_end);
        let Some(most) = with_analysis(&sketch, |analysis| analysis.sends.most.filter(|_| analysis.sends.exact)) else {
            continue;
        };
        if people_do_agents_work {
            continue;
        }
        let mut player = Player::with_allowance(&sketch, 0, rng, 1000);
        player.use_up_edges().unwrap();
        assert_eq!(counted_sends(&player), most, "seed {seed}\n{}\n{}", sketch.text(0), player.story.join("\n"));
        (reached, with_edges) = (reached + 1, with_edges + usize::from(!sketch.deviations.is_empty()));
    }
    assert!(reached > 30 && with_edges > 2, "{reached} reached, {with_edges} with edges");
}

#[test]
fn a_run_that_must_end_does_though_the_owner_takes_every_edge_that_is_left() {
    let (mut ended, mut unattended) = (0, 0);
    for seed in seeds(0..150) {
        let mut rng = Rng::with_seed(seed);
        let sketch = with_limits(Sketch::random(&mut rng));
        let ending = with_analysis(&sketch, |analysis| analysis.ending);
        if ending == Ending::NotAssured {
            continue;
        }
        let mut player = Player::with_allowance(&sketch, 0, rng, 1000);
        player
            .insist()
            .unwrap_or_else(|why| panic!("{why}: seed {seed}\n{}\n{}", sketch.text(0), player.story.join("\n")));
        assert!(
            player.events.iter().any(|event| is(event, "run-closed") && event["outcome"] == "completed"),
            "seed {seed}"
        );
        ended += 1;
        if ending == Ending::Unattended && sketch.phases.iter().all(|phase| matches!(phase.role, "bot" | "mailer")) {
            let mut player = Player::with_allowance(&sketch, 0, Rng::with_seed(seed), 1000);
            player.judge().and_then(|()| player.finish()).unwrap();
            assert!(!player.events.iter().any(|event| is(event, "asked")), "seed {seed}\n{}", sketch.text(0));
            unattended += 1;
        }
    }
    assert!(ended > 30 && unattended > 0, "{ended} ended, {unattended} unattended");
}

#[test]
fn most_gates_that_are_said_not_to_guard_are_got_round_in_some_run() {
    const TRIES: u64 = 40;
    let (mut found, mut missed) = ([0; 3], [Vec::new(), Vec::new(), Vec::new()]);
    for seed in seeds(0..18) {
        let sketch = Sketch::random(&mut Rng::with_seed(seed));
        let context = format!("seed {seed}\n{}", sketch.text(0));
        let gates = sketch.phases.iter().enumerate().filter(|(_, phase)| matches!(phase.level, "never" | "supervised"));
        with_analysis(&sketch, |analysis| {
            for (index, gate) in gates {
                // That a phase which does not come after a gate can start without it proves little.
                let follows = |&later: &usize| sketch.upstream(later, true).contains(&index);
                let mut left: BTreeSet<_> =
                    (0..sketch.phases.len()).filter(follows).map(|at| &*sketch.phases[at].name).collect();
                for (mode, liberties) in LIBERTIES.into_iter().enumerate() {
                    let guards = all_guards(analysis, liberties);
                    let mut open: BTreeSet<_> =
                        left.extract_if(.., |phase| !guards[phase].contains(&*gate.name)).collect();
                    found[mode] += open.len();
                    // One try even with nothing to find, since it is also a hard test of the guards.
                    for attempt in 0..TRIES {
                        let mut player = Player::with_allowance(&sketch, 0, Rng::with_seed(attempt), 1000);
                        player
                            .evade(&gate.name, liberties.0, liberties.1)
                            .unwrap_or_else(|why| panic!("{why}, {context}"));
                        assert_guards_held(analysis, &player, &context);
                        open.retain(|phase| {
                            !player.events.iter().any(|event| is(event, "entered") && event["phase"] == *phase)
                        });
                        if open.is_empty() {
                            break;
                        }
                    }
                    found[mode] -= open.len();
                    missed[mode].extend(open.iter().map(|phase| format!("{phase} without {}, {context}", gate.name)));
                }
            }
        });
    }
    // The search is random, and the engine refuses some edges and skips that the analysis allows for.
    let (all_found, missed) = (found.iter().sum::<usize>(), missed.concat());
    assert!(
        found.iter().all(|&count| count > 0) && missed.len() * 5 <= all_found,
        "{found:?}\n{}",
        missed.join("\n\n")
    );
}
