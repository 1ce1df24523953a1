//! `aproc fmt`: the layout, and what it must never change.

use agent_processes::author::fmt::{Refusal, format};
use agent_processes::check::{FileKind, Kind, check};

use crate::support::{codes, corpus, document, documents_in, phase_line, plan, real_documents, valid};

pub fn formatted(text: &str) -> String {
    formatted_as(text, FileKind::Document)
}

fn formatted_as(text: &str, kind: FileKind) -> String {
    let once = format(text, kind).unwrap_or_else(|refusal| panic!("{refusal:?} in\n{text}"));
    assert_eq!(format(&once, kind).unwrap(), once, "a second pass changed it");
    once
}

/// Every document and test case that has no error that stops a run.
fn samples() -> Vec<(FileKind, String)> {
    let folders = [Some(corpus("")), real_documents()].into_iter().flatten();
    let all = folders.flat_map(|folder| documents_in(&folder)).map(|(path, text)| (FileKind::of(&path), text));
    all.filter(|(kind, text)| check(text, *kind).blocking().next().is_none()).collect()
}

fn plan_json(text: &str, kind: FileKind) -> Option<serde_json::Value> {
    let mut plan = serde_json::to_value(check(text, kind).plan()?).unwrap();
    plan.as_object_mut().unwrap().retain(|name, _| !name.contains("digest"));
    Some(plan)
}

#[test]
fn the_standard_layout() {
    insta::assert_snapshot!(formatted(&valid("recall-a-batch.process.txt")));
}

#[test]
fn every_sound_sample_formats_once_and_keeps_its_plan() {
    let samples = samples();
    assert!(samples.len() > 10);
    for (kind, text) in samples {
        let once = formatted_as(&text, kind);
        assert_eq!(plan_json(&once, kind), plan_json(&text, kind), "{text}");
        assert_eq!(once.matches("\n\n").count(), text.matches("\n\n").count(), "{text}");
    }
}

#[test]
fn a_broken_document_is_formatted_or_refused_for_its_mistake() {
    let mut refused = 0;
    for (path, text) in documents_in(&corpus("broken")) {
        match format(&text, FileKind::of(&path)) {
            Ok(once) => assert_eq!(formatted_as(&once, FileKind::of(&path)), once),
            Err(Refusal::Mistake(_)) => refused += 1,
            Err(refusal) => panic!("{}: {refusal}", path.display()),
        }
    }
    assert!(refused > 5);
}

/// The same words, with other breaks, gaps and depths. It keeps away from the places where those have a meaning.
fn laid_out_again(text: &str, random: &mut fastrand::Rng) -> String {
    let (mut again, mut is_kept, indent) = (String::new(), false, random.usize(1..5));
    let is_plain = |word: &str| word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_lowercase());
    let keys = "owner after automation under every until from cap goal trigger example effective watch carries \
                concurrency required optional convenes runs process";
    let may_open_line = |word: &str| is_plain(word) && !keys.split(' ').any(|key| key == word);
    let mut in_header = true;
    for line in text.lines() {
        let depth = line.len() - line.trim_start().len();
        in_header &= line != "phases:";
        if depth <= 2 && !line.starts_with("  agentprocesses") && (depth == 0 || !again.contains("\nextensions:")) {
            is_kept = line.starts_with("  roster:") || line.starts_with("extensions:");
        }
        let is_note = depth == 0 && !line.split(' ').next().unwrap().ends_with(':');
        if is_note || is_kept && again.contains("\nextensions:") {
            again += &format!("{line}\n");
            continue;
        }
        let deeper = |random: &mut fastrand::Rng| " ".repeat(indent + random.usize(12..30));
        again += &match depth {
            0 => String::new(),
            2 => " ".repeat(indent),
            _ => deeper(random),
        };
        let (mut previous, mut in_head) = ("", depth == 2 && line.contains("->"));
        for (index, word) in line.trim().split(' ').enumerate() {
            in_head &= !previous.ends_with(':');
            let may_break = !is_kept
                && !in_head
                && !line.contains(&format!("{word} - "))
                && may_open_line(previous)
                && may_open_line(word)
                && (depth > 0 || in_header);
            if may_break && random.u8(..4) == 0 {
                again += &format!("{}\n{}", " ".repeat(random.usize(..2)), deeper(random));
            } else if index > 0 {
                again += if may_break { random.choice([" ", " ", "  ", "\t", "\u{a0}"]).unwrap() } else { " " };
            }
            again += word;
            previous = word;
        }
        again.push('\n');
    }
    again
}

#[test]
fn any_other_layout_formats_to_the_same_text() {
    let (mut random, mut compared) = (fastrand::Rng::with_seed(7), 0);
    for (kind, text) in samples() {
        let kind = if kind == FileKind::Page { FileKind::Document } else { kind };
        let checked = check(&text, kind);
        let standard = formatted_as(&checked.block(), kind);
        let is_in_doubt = checked.diagnostics().iter().any(|found| found.rule.code() == "key-in-sentence");
        for _ in 0..if is_in_doubt { 0 } else { 3 } {
            let other = laid_out_again(&standard, &mut random);
            assert_eq!(formatted_as(&other, kind), standard, "from\n{other}");
            compared += usize::from(other != standard && checked.kind() != Kind::Test);
        }
    }
    assert!(compared > 15);
}

#[test]
fn stray_marks_never_defeat_the_layout() {
    let marks = "owner:|by:|by 3 days|->|→|a -> b:|[x]|-|- human:|x - runs y|limit:|the limit: 5|required|#|*|+|/|<a|\
                 <b c>|note:|10:30|https://x.example|records:|data:|or watch:|carries|=|(|none|until|```|\n\n      |\n# c\n|\t";
    let marks: Vec<_> = marks.split('|').collect();
    let samples: Vec<_> = samples().into_iter().filter(|(_, text)| text.len() < 7_000).collect();
    let (mut random, mut count) = (fastrand::Rng::with_seed(11), 0);
    for _ in 0..300 {
        let (kind, mut text) = random.choice(&samples).unwrap().clone();
        let (at, _) = random.choice(text.match_indices(' ').collect::<Vec<_>>()).unwrap();
        let lead = random.choice([" ", "\n                        "]).unwrap();
        text.insert_str(at, &format!("{lead}{}", random.choice(&marks).unwrap()));
        match format(&text, kind) {
            Ok(once) => {
                assert_eq!(format(&once, kind).unwrap(), once, "from\n{text}");
                count += 1;
            }
            Err(refusal) => assert!(matches!(refusal, Refusal::Mistake(_)), "{text}"),
        }
    }
    assert!(count > 100);
}

/// Whatever column they fall in, words that would be read as structure at the start of a line stay prose.
#[test]
fn wrapping_never_turns_prose_into_structure() {
    let hazards = [
        ("WORK", "the shop automatic: yes"),
        ("WORK", "a buy: now"),
        ("WORK", "the owners: all"),
        ("WORK", "it by 3 days"),
        ("WORK", "x stage - human: a person"),
        ("DATA", "those fed by:"),
        ("GOAL", "for example: a page"),
        ("GOAL", "the owner: told"),
        ("GOAL", "it carries x - y"),
        ("GOAL", "the records:"),
        ("ITEM", "required fields only"),
        ("ITEM", "a list - any kind"),
        ("WORK", "counted every 2 days"),
        ("WORK", "held until 2027-01-31"),
        ("ROUTE", "one -> two: three"),
        ("ROUTE", "one → two [three]"),
        ("DATA", "the roster: as it is"),
        ("AFTER", "it is paid until then"),
    ];
    let template = document(&format!(
        "  a - human: WORK\n    owner: dana   after: trigger   automation: never\n{}handoffs:\n  a -> b: ROUTE\n\
         bindings:\n  roster: us\n  systems: none\n  data: DATA",
        phase_line("b", "a, when AFTER")
    ))
    .replace("goal: done", "goal: GOAL")
    .replace("trigger: asked", "trigger: asked\n  carries: it - ITEM, optional");
    for (slot, hazard) in hazards {
        for length in 35..75 {
            let text = template.replace(slot, &format!("{} {hazard}", "x".repeat(length)));
            assert_eq!(codes(&formatted(&text)), codes(&text));
            assert!(check(&text, FileKind::Document).is_runnable(), "{hazard}");
        }
    }
}

#[test]
fn an_entry_with_a_doubtful_key_keeps_its_line_breaks() {
    let text =
        document("  a - human: the list sorted by: 2 days\n        owner: dana   after: trigger automation: never");
    let once = formatted(&text);
    assert!(
        once.contains(
            "  a - human: the list sorted by: 2 days\n      owner: dana   after: trigger automation: never\n"
        )
    );
    assert!(codes(&once).contains(&"key-in-sentence"));
}

#[test]
fn notes_comments_paragraphs_and_extensions_survive() {
    let text = "A title\n=======\n\n\n\nPROCESS: p id: t/p v1\nowner:dana effective: 2026-01-05    status: draft\n\
        trigger: asked\n# why\nconcurrency: runs may overlap\ngoal: one\n\n   two\n   * first\n   * second\n\nA note,\n   indented.\n\n\
        phases:\n    a - human: work owner: dana after: trigger automation: never\n\n# the end\n\
        \x20   bb - human: work owner: dana after: a automation: never\nhandoffs:    none\ndeviations:\n bb->a: again. limit: 2\n\
        extensions:\n      x.example/ext/y   v1\n         top:  \"a  b\"\n            nested\n\n         next\n\n\n";
    let expected = "A title\n=======\n\nPROCESS: p                            id: t/p   v1\n\
        owner: dana                           effective: 2026-01-05   status: draft\n\
        trigger: asked\n# why\nconcurrency: runs may overlap\ngoal: one\n\n      two\n      * first\n      * second\n\nA note,\n   indented.\n\n\
        phases:\n  a  - human: work\n       owner: dana                 after: trigger\n       automation: never\n\n# the end\n\
        \x20 bb - human: work\n       owner: dana                 after: a\n       automation: never\nhandoffs: none\n\
        deviations:\n  bb -> a: again.   limit: 2\nextensions:\n  x.example/ext/y v1\n    top:  \"a  b\"\n       nested\n\n    next\n";
    assert_eq!(formatted(text), expected);
}

#[test]
fn a_roster_gets_a_line_for_each_pair() {
    let roster = "bindings:\n  roster: dana  =  Dana Li, writer: ada    editor: eve\n  systems: none\n  data: none";
    let text = document(&format!("{}{roster}", phase_line("a", "trigger")));
    assert!(formatted(&text).contains("  roster:  dana = Dana Li,\n           writer: ada\n           editor: eve\n"));
}

#[test]
fn line_endings_are_kept_and_a_margin_is_removed() {
    let text = valid("pay-an-invoice.process.txt");
    let standard = formatted(&text);
    for ending in ["\r\n", "\r"] {
        assert_eq!(formatted(&text.replace('\n', ending)), standard.replace('\n', ending));
    }
    assert_eq!(formatted(&text.lines().map(|line| format!("\t{line}\n")).collect::<String>()), standard);
    assert_eq!(formatted(&format!("\u{feff}{}", text.trim_end())), format!("\u{feff}{standard}"));
}

#[test]
fn only_the_block_of_a_page_changes() {
    let text = document(&phase_line("a", "trigger"));
    let page = |block: &str, margin: &str| {
        let block: String = block.lines().map(|line| format!("{margin}{line}").trim_end().to_owned() + "\n").collect();
        format!("#   Title  \n\n\n- item\n\n{margin}```text\n{block}{margin}```\nafter   it")
    };
    for margin in ["", "  "] {
        assert_eq!(formatted_as(&page(&text, margin), FileKind::Page), page(&formatted(&text), margin));
    }
}

#[test]
fn a_test_case_keeps_its_order_and_its_comments() {
    let digest = format!("sha256:{}", "0".repeat(64));
    let text = format!(
        "TEST: t\nfor: a/b digest: {digest}\n\n# first\nexpect:   ran a,\n b\nanswer:a=approve\n  carried: x  = y\n"
    );
    let expected = format!(
        "TEST: t                               for: a/b\n      digest: {digest}\n\n# first\nexpect: ran a, b\nanswer: a = approve\ncarried: x = y\n"
    );
    assert_eq!(formatted_as(&text, FileKind::Test), expected);
}

#[test]
fn many_phases_are_no_trouble() {
    let lines: String = (1..1_000).map(|at| phase_line(&format!("p{at}"), &format!("p{}", at - 1))).collect();
    let text = document(&(phase_line("p0", "trigger") + &lines));
    assert_eq!(plan(&format(&text, FileKind::Document).unwrap()).phases.len(), 1_000);
}
