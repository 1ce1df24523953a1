//! Our own documents: one that breaks each rule, and some that break none.

use std::path::{Path, PathBuf};

use agent_processes::check::{FileKind, Kind, check};
use agent_processes::diagnostic::{Rule, Weight};

use crate::support::{aproc, corpus, documents_in};

/// Each rule that one file can break, with the file that breaks it.
pub fn broken() -> Vec<(Rule, PathBuf, String)> {
    let documents = documents_in(&corpus("broken"));
    let rules: Vec<_> = Rule::ALL.iter().copied().filter(|rule| !rule.needs_library()).collect();
    assert_eq!(documents.len(), rules.len());
    let with_document = |rule: Rule| {
        let named = |path: &Path| path.file_prefix().is_some_and(|stem| stem == rule.code());
        let (path, text) =
            documents.iter().find(|(path, _)| named(path)).unwrap_or_else(|| panic!("no document breaks {rule:?}"));
        (rule, path.clone(), text.clone())
    };
    rules.into_iter().map(with_document).collect()
}

#[test]
fn every_rule_has_a_broken_document_and_a_message_on_record() {
    for &(rule, ref path, ref text) in &broken() {
        let mut checked = check(text, FileKind::of(path));
        let must_run = rule == Rule::ReferenceProcess;
        if must_run {
            checked.require_runnable();
        }
        let expected = match rule {
            // With no cycle, a process can lack a start only if its first phase is on call.
            Rule::NoStart => vec![rule, Rule::OnCall],
            // One that conforms has blanks, and each of those would be reported.
            Rule::ReferenceProcess => vec![Rule::FilledReference, rule],
            _ => vec![rule],
        };
        assert_eq!(checked.diagnostics().iter().map(|found| found.rule).collect::<Vec<_>>(), expected);
        let can_run = rule.weight() != Weight::Blocking && checked.kind() == Kind::Process;
        assert_eq!(checked.plan().is_some(), can_run, "{}", rule.code());

        let args = ["check", path.file_name().unwrap().to_str().unwrap(), "--runnable"];
        let output = aproc(&corpus("broken"), &args[..if must_run { 3 } else { 2 }]);
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true, snapshot_path => "snapshots/rules" }, {
            insta::assert_snapshot!(rule.code(), format!("{text}\n{}\n\n{}", "=".repeat(80), output.stdout));
        });
    }
}

/// The text with a letter dropped from one word, with one word capitalised, or with one colon lost or mistyped.
fn misspellings(text: &str) -> impl Iterator<Item = String> {
    text.split_whitespace().filter(|word| word.len() > 2 && word.is_ascii()).flat_map(move |word| {
        let at = word.as_ptr().addr() - text.as_ptr().addr();
        let dropped = format!("{}{}", &word[..1], &word[2..]);
        let capitalised = word[..1].to_uppercase() + &word[1..];
        let slipped = [dropped, capitalised].into_iter().chain(
            word.strip_suffix(':')
                .into_iter()
                .flat_map(|key| ["", ";", " :", "=", " ="].map(|mark| format!("{key}{mark}"))),
        );
        slipped.map(move |new| format!("{}{new}{}", &text[..at], &text[at + word.len()..]))
    })
}

/// Editors apply a suggestion as it stands, so it must mend the fault and make no other.
#[test]
fn a_suggestion_is_an_exact_replacement_for_the_marked_text() {
    let mut texts: Vec<_> = broken().into_iter().map(|(_, path, text)| (FileKind::of(&path), text)).collect();
    for (path, text) in documents_in(&corpus("valid")) {
        texts.extend(misspellings(&text).map(|text| (FileKind::of(&path), text)));
    }
    let (mut applied, mut faults) = (0, Vec::new());
    for (kind, text) in &texts {
        let checked = check(text, *kind);
        for found in checked.diagnostics() {
            let Some(suggestion) = &found.suggestion else { continue };
            let (start, end) = (found.span.start as usize, found.span.end as usize);
            let mended = format!("{}{suggestion}{}", &text[..start], &text[end..]);
            let left = check(&mended, *kind).diagnostics().to_vec();
            // A phase that is misspelt where it is declared is still unknown at its other mentions.
            let is_mended = left.len() < checked.diagnostics().len()
                || found.rule == Rule::UnknownPhase && left.iter().all(|other| other.span.start != found.span.start);
            let keeps_wrong_mark = suggestion.ends_with(':') && text[end..].trim_start().starts_with([':', ';', '=']);
            if !is_mended || keeps_wrong_mark {
                let line = mended.lines().nth(checked.position(found).line as usize - 1).unwrap();
                faults.push(format!("{}: {}", found.rule.code(), line.trim()));
            }
            applied += 1;
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(applied > 300, "{applied}");
}

#[test]
fn valid_documents_get_no_message() {
    let output = aproc(&corpus("valid"), &["check"]);
    assert_eq!(output.code, 0);
    assert!(output.stdout.starts_with("Checked 5 files: no errors, no warnings.\n"), "{}", output.stdout);
}
