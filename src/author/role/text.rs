//! Views as text for a terminal.

use super::{Approval, Choice, Decision, Detour, Exchange, Party, View, Work};
use crate::author::phrases::{keyed, level};
use crate::plan::Level;
use crate::report::{place, printable};
use crate::syntax::Text;

/// An entry's first line, and those under it.
type Entry = Vec<String>;

/// One line for each role.
pub fn list(views: &[View<'_>]) -> String {
    let line = |view: &View<'_>| {
        let gate = |work: &Work<'_>| if work.level.is_some_and(Level::is_gate) { " (gate)" } else { "" };
        let phases: Vec<_> = view.does.iter().map(|work| format!("{}{}", work.phase, gate(work))).collect();
        let colon = if phases.is_empty() { "" } else { ": " };
        format!("  {}\n", printable(&format!("{}{colon}{}", heading(view), phases.join(", "))))
    };
    views.iter().map(line).collect()
}

/// All that one role sees, but for its warnings.
pub fn show(view: &View<'_>) -> String {
    let carried = view.carried.iter().map(|item| {
        let need = if item.required { "required" } else { "optional" };
        vec![format!("from the trigger [{}]: {} ({need})", item.name.raw, item.words.normalised())]
    });
    let sections: [(_, Vec<Entry>); 7] = [
        ("Receives", carried.chain(view.receives.iter().map(|one| exchange(one, "from", "at"))).collect()),
        ("Does", view.does.iter().map(work).collect()),
        ("Must approve", view.approves.iter().map(|gate| approval(gate, view)).collect()),
        ("Decides, as the owner", view.decides.iter().map(decision).collect()),
        ("Hands on", view.hands_on.iter().map(|one| exchange(one, "to", "from")).collect()),
        ("Can come back to it", view.comes_back.iter().map(detour).collect()),
        ("Can send back or aside", view.sends_back.iter().map(detour).collect()),
    ];
    let mut text = format!("Role: {}\n", printable(&heading(view)));
    for (title, entries) in sections.iter().filter(|(_, entries)| !entries.is_empty()) {
        text += &format!("\n{title}\n");
        for (number, line) in entries.iter().flat_map(|entry| entry.iter().enumerate()) {
            text += &format!("{}{}\n", if number == 0 { "  " } else { "    " }, printable(line));
        }
    }
    text
}

pub fn warnings(path: &str, view: &View<'_>) -> String {
    let lines = view.warnings.iter().map(|warning| {
        let place = place(path, warning.position);
        format!(
            "{}: warning: {}\n  help: {}\n",
            printable(&place),
            printable(&warning.message),
            printable(&warning.help)
        )
    });
    lines.collect()
}

fn heading(view: &View<'_>) -> String {
    let notes = [
        view.is_owner.then(|| "owns the process".to_owned()),
        view.is_counterparty.then(|| "counterparty".to_owned()),
        view.held_by.map(|holder| format!("held by {}", holder.normalised())),
    ];
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    if notes.is_empty() { view.role.clone() } else { format!("{} [{}]", view.role, notes.join(", ")) }
}

fn party(party: &Party<'_>) -> String {
    let role = party.role.map(Text::normalised).unwrap_or_default();
    match party.phase {
        Some(phase) => format!("{phase} ({role})"),
        None => role,
    }
}

fn exchange(exchange: &Exchange<'_>, far: &str, near: &str) -> Entry {
    let others: Vec<_> = exchange.with.iter().map(party).collect();
    let own =
        if exchange.phases.is_empty() { String::new() } else { format!(", {near} {}", exchange.phases.join(", ")) };
    vec![format!("{far} {}{own}{}", others.join(" and "), keyed(exchange.key, exchange.words))]
}

fn work(work: &Work<'_>) -> Entry {
    let manner = [work.run_scoped.then_some("run-scoped"), work.form.as_deref(), level(work.level, work.run_scoped)];
    let manner: Vec<_> = manner.into_iter().flatten().collect();
    let first = format!("{} ({}){}", work.phase, manner.join(", "), keyed(None, work.words));
    let after = work.after.map(|after| format!("after: {}", after.normalised()));
    [first].into_iter().chain(after).chain(work.timing.iter().cloned()).collect()
}

fn approval(gate: &Approval<'_>, view: &View<'_>) -> Entry {
    let what = if gate.level == Level::Never { "the decision" } else { "the delivery, before it is handed on" };
    let proviso = match gate.if_agent_holds {
        Some(role) => format!(", if an agent holds {}", role.normalised()),
        None if gate.level == Level::Supervised && !view.is_owner => {
            "; the process's owner answers if an agent holds this role".to_owned()
        }
        None => String::new(),
    };
    vec![format!("{}: {what}{proviso}", gate.phase)]
}

fn decision(decision: &Decision<'_>) -> Entry {
    let verb = match decision.about {
        Choice::Condition => "enter or skip",
        Choice::OnCall => "call for",
        Choice::Detour => "turn the run to",
    };
    vec![format!("whether to {verb} {}{}", decision.phase, keyed(None, decision.words))]
}

fn detour(detour: &Detour<'_>) -> Entry {
    let from = detour.from.as_ref().map_or("any phase".to_owned(), party);
    let first = format!("{from} -> {}{}", party(&detour.to), keyed(detour.key, detour.words));
    [first].into_iter().chain(detour.limit.map(|limit| format!("limit: {limit}"))).collect()
}
