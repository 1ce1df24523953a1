//! `aproc check --fix`.

use agent_processes::author::fix::fix;
use agent_processes::check::FileKind;

use crate::support::{aproc, document, folder_of, folder_with, phase_line};

fn clean() -> String {
    let phases = [phase_line("draft", "trigger"), phase_line("sign", "draft"), phase_line("file", "draft")].concat();
    document(&format!("{phases}handoffs:\n  draft -> sign / file: the draft\ndeviations:\n  sign -> draft [redo]: it is wrong   limit: 2"))
        .replace("roster: us", "roster: dana: eve")
}

fn fixed(text: &str) -> Option<String> {
    fix(text, FileKind::Document, |_| true).map(|(text, _)| text)
}

const SAFE: [(&str, &str); 6] = [
    ("sign / file", "sign + file"),
    ("draft -> sign", "draft? -> sign"),
    ("the draft", "the dr\u{200b}a\u{ad}ft"),
    ("concurrency:", "concurency:"),
    ("measures:", "mesures:"),
    ("systems:", "sytems:"),
];

#[test]
fn slips_that_leave_the_work_as_it_was_are_repaired() {
    for (right, wrong) in SAFE {
        assert_eq!(fixed(&clean().replace(right, wrong)), Some(clean()), "{wrong}");
    }
    let all = SAFE.iter().fold(clean(), |text, (right, wrong)| text.replace(right, wrong));
    assert_eq!(fixed(&all), Some(clean()));
    assert_eq!(fixed(&clean()), None);
}

#[test]
fn no_repair_touches_a_level_an_owner_a_holder_or_an_edge() {
    for (right, wrong) in [
        ("automation: never", "automaton: never"),
        ("automation: never", "automation: nevr"),
        ("automation: never", "automation: ne\u{200b}ver"),
        ("owner: dana   auto", "onwer: dana   auto"),
        ("owner: dana   eff", "onwer: dana   eff"),
        ("owner: dana   auto", "owner: da\u{200b}na   auto"),
        ("after: draft", "after: darft"),
        ("after: draft", "afer: draft"),
        ("-> draft", "-> darft"),
        ("deviations:", "deviatons:"),
        ("limit:", "limt:"),
        ("roster:", "rostr:"),
        ("gate: right\n", "gate: right\nneeds: team/other\n"),
    ] {
        let text = clean().replace(right, wrong);
        assert_eq!(fixed(&text), None, "{wrong}");
        assert_eq!(fixed(&text.replace("sign / file", "sign + file")), Some(text), "{wrong}");
    }
}

#[test]
fn a_repaired_file_keeps_its_encoding_and_its_page_and_is_then_checked() {
    let page = |text: &str| format!("\u{feff}# Título\n\n```\n{text}```\nsign + file\n").replace('\n', "\r\n");
    let utf16 = |text: &str| page(text).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let folder = folder_with(&[("a.md", &utf16(&clean().replace("sign / file", "sign + file")))]);
    let output = aproc(folder.path(), &["check", "--fix", "--format", "json"]);
    assert_eq!((output.code, output.stderr.as_str()), (0, "Repaired a.md:14: `/` for `+`\n"), "{}", output.json());
    assert_eq!(std::fs::read(folder.path().join("a.md")).unwrap(), utf16(&clean()));
}

#[test]
fn an_ignored_rule_is_not_repaired() {
    let text = clean().replace("sign / file", "sign + file");
    let folder = folder_of(&[("a.process", &text)]);
    assert_eq!(aproc(folder.path(), &["check", "--fix", "--ignore", "wrong-joiner"]).code, 0);
    assert_eq!(std::fs::read_to_string(folder.path().join("a.process")).unwrap(), text);
}
