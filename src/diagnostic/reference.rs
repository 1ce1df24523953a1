//! The reference to the rules, for a terminal and as Markdown.

use std::fmt::Write as _;

use super::Rule;

const INTRODUCTION: &str = "\
# Rules

`aproc explain CODE` prints one entry of this page, and `aproc explain --markdown > docs/rules.md` writes all of it. Its
source is `src/diagnostic/explained/`. A § number points into the Agent Processes specification.

| Weight | Meaning |
|---|---|
| error that stops a run | the meaning is in doubt |
| error | the standard is broken, but the meaning is clear |
| warning | worth a look |
";

/// Every rule on one page, with a heading for each code.
pub fn page() -> String {
    let mut page = format!("{INTRODUCTION}\n| Code | § | Weight | Finds |\n|---|---|---|---|\n");
    let rules = by_code();
    for rule in &rules {
        let (code, weight) = (rule.code(), rule.weight().in_words());
        _ = writeln!(page, "| [`{code}`](#{code}) | {} | {weight} | {} |", rule.section(), rule.summary());
    }
    for rule in rules {
        _ = write!(page, "\n{}", markdown_entry(rule));
    }
    page
}

pub fn markdown_entry(rule: Rule) -> String {
    format!("## {}\n\n*{}*\n\n{}", rule.code(), standing(rule), rule.explanation())
}

/// The entry with its excerpts indented, where Markdown has fences.
pub fn plain_entry(rule: Rule) -> String {
    let mut entry = format!("{} ({})\n\n", rule.code(), standing(rule));
    let mut in_excerpt = false;
    for line in rule.explanation().lines() {
        if line.starts_with("```") {
            in_excerpt = !in_excerpt;
        } else {
            _ = writeln!(entry, "{}{line}", if in_excerpt && !line.is_empty() { "    " } else { "" });
        }
    }
    entry
}

/// One line for each rule.
pub fn list() -> String {
    let rules = by_code();
    let width = rules.iter().map(|rule| rule.code().len()).max().unwrap_or_default();
    let line = |rule: &Rule| format!("{:width$}  {:22}  {}\n", rule.code(), rule.weight().in_words(), rule.summary());
    rules.iter().map(line).collect()
}

pub fn by_code() -> Vec<Rule> {
    let mut rules = Rule::ALL.to_vec();
    rules.sort_by_key(|rule| rule.code());
    rules
}

fn standing(rule: Rule) -> String {
    let scope = if rule.needs_library() { ", across a library" } else { "" };
    format!("{}, §{}{scope}", rule.weight().in_words(), rule.section())
}
