//! The account: the report that a run's owner reads at its close.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use jiff::SignedDuration;

use super::{Commitment, History, quoted, took};
use crate::engine::Run;
use crate::event::spelling;
use crate::money::Money;
use crate::plan::Name;

/// `sends` are the run's commitments with those of its inner runs and of the records before it.
pub fn account(run: &Run, history: &History, sends: &[Commitment]) -> String {
    let (plan, state) = (&run.process.plan, &run.state);
    let mut text = format!("ACCOUNT: {} v{} · run {}\n", plan.id, plan.version, run.id);
    let standing = state.close.as_ref().map_or("still open".into(), |close| {
        format!(
            "{}, goal {}: {}",
            spelling(&close.outcome),
            if close.goal_reached { "reached" } else { "not reached" },
            close.why
        )
    });
    let _ = writeln!(text, "outcome: {}\ngoal: {}", quoted(&standing), quoted(&plan.goal));
    let (by, account) = (quoted(&state.start.by.name), quoted(&state.start.account));
    let _ = writeln!(text, "started: {:.0} by {by}, on the account of {account}", state.started);

    let mut held: BTreeMap<_, (u32, SignedDuration)> = BTreeMap::new();
    for stint in &history.stints {
        let (turns, time) = held.entry((run.process.find(&stint.phase), &stint.phase, &stint.holder)).or_default();
        (*turns, *time) = (*turns + 1, time.saturating_add(stint.duration().unwrap_or_default()));
    }
    let happened = held.iter().map(|((_, phase, holder), (turns, time))| {
        format!(
            "{phase}: {holder}, {}{}",
            took(*time),
            if *turns > 1 { format!(" over {turns} turns") } else { String::new() }
        )
    });
    let deviations = history.deviations.iter().map(|edge| {
        format!(
            "{} took the {} edge {} -> {}: {}",
            edge.by.name,
            spelling(&edge.direction),
            edge.from.join(" + "),
            edge.to,
            edge.words
        )
    });
    let missed = history
        .missed
        .iter()
        .map(|(phase, due)| format!("{} missed its deadline of {due:.0}", phase.as_deref().unwrap_or("the run")));
    section(&mut text, "What happened", happened.chain(deviations).chain(missed));

    let _ = write!(text, "\nWhat was committed\n{}", commitments(sends));
    section(
        &mut text,
        "What is open",
        run.left_open().map(|(id, left)| format!("{}: {}", plan[id].name, spelling(&left))),
    );
    let results = run.results().filter_map(|id| run[id].result.as_ref()).flat_map(|result| {
        let words =
            Some(result.substance()).filter(|words| !words.is_empty()).map(|words| format!("{}: {words}", result.from));
        words
            .into_iter()
            .chain(result.content.pieces.iter().map(|piece| format!("{0}: pieces/{0}/{1}", result.from, piece.name)))
    });
    section(&mut text, &format!("The results (`aproc export {} FOLDER` writes the pieces)", run.id), results);
    section(&mut text, "What was not enforced", state.start.not_enforced.iter().cloned());
    text
}

/// Every send, by holder and phase, and what they cost in all.
pub fn commitments(sends: &[Commitment]) -> String {
    let mut grouped: BTreeMap<(_, &Name, &Name, String), u32> = BTreeMap::new();
    let mut totals: BTreeMap<&str, Money> = BTreeMap::new();
    for send in sends {
        let price = send.price.as_ref().map_or("free".into(), |price| format!("{price} each"));
        let terms = format!(
            "{price}{}{}",
            if send.agreed { ", agreed" } else { "" },
            if send.reaches_outside { ", reaches outside" } else { "" }
        );
        *grouped.entry((send.run, &send.phase, &send.to, terms)).or_default() += 1;
        if let Some(price) = &send.price {
            totals
                .entry(&price.currency)
                .and_modify(|total| total.amount += price.amount)
                .or_insert_with(|| price.clone());
        }
    }
    let mut text = String::new();
    for ((run, phase, to, terms), count) in grouped {
        let _ = writeln!(text, "  run {run} {phase}: {count} sent to {} ({terms})", quoted(to));
    }
    let totals: Vec<_> = totals.values().map(Money::to_string).collect();
    let _ = writeln!(text, "  in all: {}", if totals.is_empty() { "no money".into() } else { totals.join(" and ") });
    text
}

fn section(text: &mut String, title: &str, lines: impl Iterator<Item = String>) {
    let body: String = lines.map(|line| format!("  {}\n", quoted(&line))).collect();
    let _ = write!(text, "\n{title}\n{}", if body.is_empty() { "  nothing\n" } else { &body });
}
