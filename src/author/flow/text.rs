//! An analysis in words.

use super::{Analysis, Awaited, Ending, Guarded, Loop, Sends, Wait};
use crate::diagnostic::wording::counted;
use crate::plan::Level;
use crate::report::printable;

/// Longer names are not lined up.
const WIDEST_NAME: usize = 32;

pub fn to_text(analysis: &Analysis<'_>) -> String {
    let mut lines = vec!["Can deadlock:  no".to_owned(), "May end:       yes".to_owned()];
    lines.extend(ending(analysis));
    lines.extend(sends(&analysis.sends));
    let path = &analysis.critical_path;
    lines.push(format!("Critical path: {}: {}", counted(path.phases.len(), "phase"), path.phases.join(" -> ")));
    lines.extend(path.by_delay.iter().map(|delayed| {
        format!("  by stated delays, {}: {}", length_of_time(delayed.seconds), delayed.phases.join(" -> "))
    }));
    lines.push(
        "Guards:        the nearest gates that must say yes first; what guards those guards the phase too".into(),
    );
    let width = analysis.phases.iter().map(|phase| phase.name.len()).max().unwrap_or(0).min(WIDEST_NAME);
    lines.extend(analysis.phases.iter().map(|phase| {
        let level = phase.level.map_or(if phase.run_scoped { "run-scoped" } else { "(blank)" }, Level::as_str);
        format!("  {:width$}  {level:10}  {}", phase.name, guards(phase))
    }));
    lines.extend(analysis.bypasses.iter().map(|bypass| {
        format!("  the owner can pass over the gate `{}` by the deviation `{}`", bypass.gate, bypass.edge)
    }));
    if !analysis.undecided.is_empty() {
        lines.push(format!("Undecided:     the level or `after:` of {}", analysis.undecided.join(", ")));
        lines.push("  a blank level counts as a send and as no gate; filling it in can add guards and waits".into());
    }
    lines.push("Assuming that:".into());
    lines.extend(analysis.assumptions.iter().map(|assumption| format!("  - {assumption}")));
    lines.iter().map(|line| printable(line).into_owned() + "\n").collect()
}

fn reasons(loops: &[Loop<'_>]) -> impl Iterator<Item = String> {
    loops.iter().map(|found| format!("  - {}", found.message))
}

fn ending(analysis: &Analysis<'_>) -> Vec<String> {
    let verdict = match analysis.ending {
        Ending::Unattended => "yes, and it waits on nobody unless work fails",
        Ending::IfPeopleAnswer => "yes, if people answer",
        Ending::NotAssured => "no",
    };
    let wait = |wait: &Wait<'_>| {
        let what = match wait.what {
            Awaited::Approval => "waits for a person's yes",
            Awaited::Work => "waits for a person's work",
            Awaited::Condition => "waits for the owner to judge its condition",
            Awaited::Arrival => "waits for a counterparty",
            Awaited::Moment => "waits for the owner to set a date",
            Awaited::InnerRun => "waits for its inner run",
            Awaited::Undecided => "may wait for a person",
        };
        format!("  - `{}` {what}{}", wait.phase, if wait.deadline { "" } else { ", with no deadline" })
    };
    let head = [format!("Must end:      {verdict}")].into_iter();
    head.chain(reasons(&analysis.endless)).chain(analysis.waits.iter().map(wait)).collect()
}

fn sends(sends: &Sends<'_>) -> Vec<String> {
    let most = match sends.most {
        Some(most) if sends.exact => format!("{most} (exact), before retries"),
        Some(most) => format!("at most {most} (an upper bound), before retries"),
        None => "no bound but the workspace's `allowance`".into(),
    };
    let head = [format!("Most sends:    {most}; {} straight through", sends.straight_through)].into_iter();
    let inner =
        sends.inner_runs.iter().map(|phase| format!("  - `{phase}` counts as one, whatever its inner run sends"));
    head.chain(reasons(&sends.unbounded_by)).chain(inner).collect()
}

fn guards(phase: &Guarded<'_>) -> String {
    let list = |gates: &[&str]| if gates.is_empty() { "none".into() } else { gates.join(", ") };
    let parts = [
        Some(list(&phase.guards)),
        phase.more.then(|| "and more".into()),
        (!phase.guards_if_entered.is_empty()).then(|| format!("if entered: {}", list(&phase.guards_if_entered))),
        (phase.guards_despite_edges != phase.guards)
            .then(|| format!("if the owner deviates: {}", list(&phase.guards_despite_edges))),
        (phase.guards_always != phase.guards_despite_edges)
            .then(|| format!("if a gate's person skips: {}", list(&phase.guards_always))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

fn length_of_time(seconds: u64) -> String {
    let parts = [
        (seconds / 86_400, "day"),
        (seconds / 3600 % 24, "hour"),
        (seconds / 60 % 60, "minute"),
        (seconds % 60, "second"),
    ];
    let words = |&(count, unit): &(u64, &str)| counted(count as usize, unit);
    parts.iter().filter(|(count, _)| *count > 0).map(words).collect::<Vec<_>>().join(" ")
}
