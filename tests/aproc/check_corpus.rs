//! Our own documents: one that breaks each rule, and some that break none.

use std::path::{Path, PathBuf};

use agent_processes::check::{FileKind, check};
use agent_processes::diagnostic::Rule;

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
        checked.require_runnable();
        // With no cycle, a process can lack a start only if its first phase is on call.
        let expected = if rule == Rule::NoStart { vec![rule, Rule::OnCall] } else { vec![rule] };
        assert_eq!(checked.diagnostics().iter().map(|found| found.rule).collect::<Vec<_>>(), expected);
        assert_eq!(checked.plan().is_none(), checked.diagnostics()[0].blocks_run(), "{}", rule.code());

        let output = aproc(&corpus("broken"), &["check", "--runnable", path.file_name().unwrap().to_str().unwrap()]);
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true, snapshot_path => "snapshots/rules" }, {
            insta::assert_snapshot!(rule.code(), format!("{text}\n{}\n\n{}", "=".repeat(80), output.stdout));
        });
    }
}

#[test]
fn valid_documents_get_no_message() {
    let output = aproc(&corpus("valid"), &["check"]);
    assert_eq!(output.code, 0);
    assert!(output.stdout.starts_with("Checked 5 files: no errors, no warnings.\n"), "{}", output.stdout);
}
