//! `aproc explain`, the explanations' examples, and the generated reference.

use std::path::Path;

use agent_processes::check::{FileKind, check};
use agent_processes::diagnostic::Rule;

use crate::check_corpus::broken;
use crate::support::{Output, aproc};

fn explain(args: &[&str]) -> Output {
    aproc(Path::new("."), &[&["explain"], args].concat())
}

/// The fenced block under the line `label`.
pub fn excerpt(rule: Rule, label: &str) -> &'static str {
    let opening = format!("\n{label}\n\n```text\n");
    let (_, rest) = rule.explanation().split_once(&opening).unwrap_or_else(|| panic!("{rule:?} has no {label}"));
    rest.split_once("```\n").unwrap().0
}

#[test]
fn the_wrong_excerpt_breaks_the_rule_and_the_right_one_repairs_it() {
    for (rule, path, text) in broken() {
        let (wrong, right) = (excerpt(rule, "Wrong:"), excerpt(rule, "Right:"));
        assert_eq!(text.matches(wrong).count(), 1, "the wrong excerpt must stand once in {}", path.display());
        let repaired = text.replace(wrong, right);
        let mut checked = check(&repaired, FileKind::of(&path));
        if rule == Rule::ReferenceProcess {
            checked.require_runnable();
        }
        assert_eq!(checked.diagnostics(), [], "{}:\n{repaired}", rule.code());
    }
}

#[test]
fn every_rule_has_a_summary_of_one_sentence_and_a_reason() {
    for &rule in Rule::ALL {
        assert_eq!(Rule::from_code(rule.code()), Some(rule));
        let summary = rule.summary();
        assert!(summary.ends_with('.') && !summary.contains(". ") && !summary.contains('|'), "{summary}");
        let reason = rule.explanation().strip_prefix(&format!("{summary}\n\n"));
        assert!(reason.is_some_and(|reason| !reason.starts_with("Wrong:")), "{}", rule.code());
    }
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/diagnostic/explained")).unwrap();
    assert_eq!(files.count(), Rule::ALL.len(), "an explanation has no rule");
}

#[test]
fn a_code_is_explained_however_it_is_typed() {
    let output = explain(&["cycle"]);
    assert_eq!(output.code, 0);
    assert!(output.stdout.starts_with("cycle (error that stops a run, §6.7.2)\n\nPhases wait"), "{}", output.stdout);
    assert!(output.stdout.contains("Wrong:\n\n      match-order - harness") && !output.stdout.contains("```"));
    for written in ["CYCLE", "[cycle, §6.7.2]", "cycle,"] {
        assert_eq!(explain(&[written]).stdout, output.stdout);
    }
    assert!(explain(&["cycle", "--markdown"]).stdout.starts_with("## cycle\n"));
}

#[test]
fn an_unknown_code_gets_the_nearest() {
    for (written, hint) in [
        ("unkown-phase", "did you mean `unknown-phase`?"),
        ("quality", "did you mean `missing-quality-gate`?"),
        ("E501", "`aproc explain` lists them all"),
    ] {
        let output = explain(&[written]);
        assert_eq!((output.code, output.stdout.as_str()), (2, ""));
        assert_eq!(output.stderr, format!("error: there is no rule called `{written}`; {hint}\n"));
    }
}

#[test]
fn with_no_code_every_rule_is_listed() {
    let listed = explain(&[]).stdout;
    let mut codes: Vec<_> = Rule::ALL.iter().map(|rule| rule.code()).collect();
    codes.sort_unstable();
    assert_eq!(listed.lines().map(|line| line.split(' ').next().unwrap()).collect::<Vec<_>>(), codes);
    assert_eq!(explain(&["--json"]).json()["rules"].as_array().unwrap().len(), codes.len());
    let one = &explain(&["on-call", "--json"]).json()["rules"][0];
    assert_eq!((&one["severity"], &one["summary"]), (&"warning".into(), &Rule::OnCall.summary().into()));
}

#[test]
fn the_reference_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md");
    let current = explain(&["--markdown"]).stdout;
    assert!(std::fs::read_to_string(path).unwrap() == current, "run `aproc explain --markdown > docs/rules.md`");
}
