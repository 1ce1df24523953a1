//! Random documents under random replies, messages and clock jumps. `APROC_SEEDS=from..to` picks the seeds.

mod analysis;
mod oracle;
mod player;
mod sketch;

use std::ops::Range;

use fastrand::Rng;

use player::Player;
use sketch::Sketch;

fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(range) = std::env::var("APROC_SEEDS") else { return default };
    let (from, to) = range.split_once("..").expect("APROC_SEEDS looks like 0..5000");
    from.parse().unwrap()..to.parse().unwrap()
}

/// Plays a seed's document to its close, and returns what happened.
fn play(seed: u64, listing: u64) -> Result<Vec<String>, String> {
    let mut rng = Rng::with_seed(seed);
    let sketch = Sketch::random(&mut rng);
    let mut player = Player::new(&sketch, listing, rng);
    match player.play() {
        Ok(()) => Ok(player.story),
        Err(why) => Err(format!("seed {seed}: {why}\n{}\n{}", sketch.text(listing), player.story.join("\n"))),
    }
}

#[test]
fn every_run_keeps_its_promises_and_can_be_closed() {
    let (stories, mut faults): (Vec<_>, Vec<_>) = seeds(0..150).map(|seed| play(seed, 0)).partition(Result::is_ok);
    faults.sort_by_key(|fault| fault.as_ref().map_or_else(String::len, Vec::len));
    let faults: Vec<_> = faults.into_iter().filter_map(Result::err).collect();
    let headlines: Vec<_> = faults.iter().take(20).filter_map(|fault| fault.lines().next()).collect();
    assert!(faults.is_empty(), "{} faults:\n{}\nThe shortest is {}", faults.len(), headlines.join("\n"), faults[0]);

    let told = stories.into_iter().flatten().flatten().collect::<Vec<_>>().join("\n");
    for seen in
        ["backward", "forward", "sideways", "handed-over", "cut-off", "concurred", "ticked", "kept", "budget-set"]
    {
        assert!(told.contains(seen), "no run got as far as `{seen}`");
    }
}

#[test]
fn the_order_in_which_phases_are_listed_changes_nothing() {
    for seed in seeds(0..20) {
        assert_eq!(play(seed, 1).unwrap(), play(seed, 2).unwrap(), "seed {seed}");
    }
}
