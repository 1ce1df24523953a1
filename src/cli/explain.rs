//! `aproc explain`.

use serde::Serialize;

use super::{Exit, Failure, print};
use crate::diagnostic::wording::{alternatives, quote};
use crate::diagnostic::{Rule, Weight, reference};
use crate::report::{default_severity, json};

#[derive(clap::Args)]
pub struct Args {
    /// A code from a message, such as `unknown-phase`. With none, every rule is listed
    code: Option<String>,
    /// Print Markdown: the rule's entry, or the whole reference
    #[arg(long)]
    markdown: bool,
    /// Print JSON
    #[arg(long, conflicts_with = "markdown")]
    json: bool,
}

#[derive(Serialize)]
struct Entries {
    rules: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    code: &'static str,
    severity: &'static str,
    blocks_run: bool,
    section: &'static str,
    needs_library: bool,
    summary: &'static str,
    explanation: &'static str,
}

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let rule = args.code.as_deref().map(named).transpose()?;
    print(match rule {
        _ if args.json => {
            let rules = rule.map_or_else(reference::by_code, |rule| vec![rule]);
            json::to_text(&Entries { rules: rules.into_iter().map(entry).collect() })?
        }
        Some(rule) if args.markdown => reference::markdown_entry(rule),
        Some(rule) => reference::plain_entry(rule),
        None if args.markdown => reference::page(),
        None => reference::list(),
    })?;
    Ok(Exit::Clean)
}

/// Takes the code as it is copied from a message too: `[cycle, §6.7.2]`.
fn named(written: &str) -> Result<Rule, Failure> {
    let code = written.split(',').next().unwrap_or_default().trim_matches(['[', ']', '`', ' ']);
    Rule::from_code(code).ok_or_else(|| {
        let part = code.to_lowercase();
        let mut near: Vec<_> = Rule::nearest(code).into_iter().collect();
        if near.is_empty() && part.len() > 2 {
            near.extend(reference::by_code().into_iter().filter(|rule| rule.code().contains(&part)));
        }
        let hint = if near.is_empty() {
            "`aproc explain` lists them all".to_owned()
        } else {
            format!("did you mean {}?", alternatives(near.iter().map(|rule| rule.code())))
        };
        Failure::unusable(format!("there is no rule called {}; {hint}", quote(code)))
    })
}

fn entry(rule: Rule) -> Entry {
    Entry {
        code: rule.code(),
        severity: default_severity(rule),
        blocks_run: rule.weight() == Weight::Blocking,
        section: rule.section(),
        needs_library: rule.needs_library(),
        summary: rule.summary(),
        explanation: rule.explanation(),
    }
}
