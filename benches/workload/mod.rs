//! The documents that runs are timed on.

use std::fmt::Write as _;

pub const W: [(&str, &str); 10] = [
    ("a", "trigger"),
    ("b", "a"),
    ("c", "a"),
    ("d", "a"),
    ("e", "b + c + d"),
    ("f", "e"),
    ("g", "f"),
    ("h", "g"),
    ("i", "h"),
    ("j", "i"),
];

/// Each phase is a name, what it comes after, and a level. Every wait has its handoff.
pub fn document(phases: &[(String, String, &str)], deviations: &str) -> String {
    let mut text =
        String::from("PROCESS: bench  id: bench/bench  v1\nowner: dana  effective: 2026-01-01\ntrigger: asked\n");
    text.push_str("concurrency: runs may overlap\ngoal: done\nphases:\n");
    for (name, after, level) in phases {
        _ = writeln!(text, "  {name} - system: nothing  owner: idle  after: {after}  automation: {level}");
    }
    text.push_str("handoffs:\n");
    for (name, after, _) in phases.iter().filter(|(_, after, _)| after != "trigger") {
        _ = writeln!(text, "  {after} -> {name}: a word");
    }
    text + deviations
}

pub fn workload_w() -> String {
    document(&W.map(|(name, after)| (name.into(), after.into(), "autonomous")), "")
}
