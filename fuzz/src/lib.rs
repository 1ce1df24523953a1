//! What must hold for any text that the checker is given.

use agent_processes::check::{FileKind, check};
use agent_processes::report;

pub fn check_and_report(bytes: &[u8], kind: FileKind) {
    let text = String::from_utf8_lossy(bytes);
    let mut checked = check(&text, kind);
    checked.require_runnable();
    let may_run = checked.case().is_none() && checked.blocking().next().is_none();
    assert_eq!(checked.plan().is_some(), may_run, "a document has either a plan or a reason for having none");
    for found in checked.diagnostics() {
        for span in found.related.iter().map(|(span, _)| span).chain([&found.span]) {
            assert!(text.get(span.start as usize..span.end as usize).is_some(), "{found:?} points outside the text");
        }
    }
    report::text::write("file", &checked, false, &mut std::io::sink()).unwrap();
    report::json::to_text(&report::json::File::new("file", &checked)).unwrap();
    report::json::ir(&checked).unwrap();
}
