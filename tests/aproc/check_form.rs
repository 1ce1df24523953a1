//! The start-form extension.

use agent_processes::check::{FileKind, check};

use crate::check_rules::{CLEAN, invoice};
use crate::support::{codes, plan};

fn with_form(version: u32, lines: &str) -> String {
    let items = "  carries: scan - the invoice, required\n  carries: source - a link, optional\n  carries: main - which, optional";
    let text = invoice().replace("concurrency:", &format!("{items}\nconcurrency:"));
    format!("{text}extensions:\n  agentprocesses.ai/ext/start-form v{version}\n    {lines}\n")
}

#[test]
fn a_start_form_is_read_into_the_items() {
    let text = with_form(
        2,
        r#"source: takes link, file words   several   source   asked-with "Yours"   kind link
      accepts application/ld+json Image/*   help "How?" https://x.example/a?b=c#d   hint "One \"good\"
        link\nplease"
    scan: label “The invoice”   kind parts   example "INV-1"
      part total.net: label "Net"   kind number   row 1   example "9"
      part "said as": value "fixed"
      part from: from source
    main: kind choice   choices "a" "b"   opens-on "b"   left-out"#,
    );
    let checked = check(&text, FileKind::Document);
    assert_eq!(checked.diagnostics(), []);
    let items = &checked.document().unwrap().0.header.items;
    let fields: Vec<_> = items.iter().map(|item| (item.name.raw, &item.field)).collect();
    insta::assert_snapshot!(serde_json::to_string_pretty(&fields).unwrap());
}

#[test]
fn a_faulty_start_form_is_reported_and_never_stops_a_run() {
    let (bad, conflict): (&[_], &[_]) = (&["bad-start-form"], &["field-conflict"]);
    for (version, lines, expected) in [
        (1, r#"scan: label "A"   hint "B"   kind file   accepts application/pdf"#, CLEAN),
        (1, "scan:", CLEAN),
        (3, "scan: anything at all", CLEAN),
        (1, "scan: kind number", bad),
        (1, r#"scan: example "A""#, bad),
        (1, "scan: kind text\n      part a: row 1", bad),
        (2, r#"scan: lable "A""#, bad),
        (2, "scan: label A", bad),
        (2, r#"scan: label "A"#, bad),
        (2, r#"scan label "A""#, bad),
        (2, "scan: required", bad),
        (2, r#"scan: label "A" label "B""#, bad),
        (2, "scan: kind text\n    scan: kind file", bad),
        (2, r#"scan: kind choise choices "a""#, bad),
        (2, "scan: takes link fax", bad),
        (2, r#"scan: help "How" javascript:go()"#, bad),
        (2, "scan: kind parts\n      part a: kind file", bad),
        (2, "scan: kind parts\n      part a: row one", bad),
        (2, "scan: kind parts\n      part a:\n      part \"a\":", bad),
        (2, "scan: kind parts\n      part a: from source value \"x\"", bad),
        (2, "scan: kind parts\n      part a: from nowhere", &["unmatched-field"]),
        (2, "scam: kind file", &["unmatched-field"]),
        (2, "scan: source", conflict),
        (2, "scan: kind choice", conflict),
        (2, r#"scan: choices "a""#, conflict),
        (2, r#"scan: kind choice choices "a" opens-on "b""#, conflict),
        (2, "scan: accepts image/png", conflict),
        (2, "scan: kind parts", conflict),
        (2, "scan: kind text\n      part a: row 1", conflict),
        (2, "main: kind main-source", conflict),
        (2, "main: kind main-source\n    source: source", CLEAN),
    ] {
        let text = with_form(version, lines);
        assert_eq!(codes(&text), expected, "{lines}");
        assert_eq!(plan(&text).items, plan(&with_form(version, "scan:")).items);
    }
}

#[test]
fn a_form_cannot_leave_out_a_required_item() {
    let text = with_form(2, "scan: left-out");
    let checked = check(&text, FileKind::Document);
    assert!(!checked.document().unwrap().0.header.items[0].field.as_ref().unwrap().left_out);
}
