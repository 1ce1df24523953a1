//! Particular slips in the layout, and damage that must cause no panic.

use agent_processes::check::{FileKind, check};
use agent_processes::diagnostic::Rule;
use agent_processes::report;

use crate::support::{codes, corpus, documents_in, plan, valid};

#[test]
fn a_fence_a_comment_or_double_spacing_changes_no_plan() {
    let text = valid("recall-a-batch.process.txt");
    for saved in [text.replace('\n', "\n\n"), format!("Our process:\n\n```\n{text}```\n")] {
        assert_eq!((codes(&saved), plan(&saved)), (vec![], plan(&text)));
    }
    let noted = text.replace("  retest ", "# the lab's part\n  retest ");
    assert_eq!((codes(&noted), plan(&noted)), (vec!["undefined-line"], plan(&text)));
}

#[test]
fn a_lost_or_joined_line_gets_one_message() {
    let text = valid("recall-a-batch.process.txt");
    for (right, wrong, code) in [
        ("handoffs:\n", "", "misaligned-line"),
        ("bindings:\n", "", "misaligned-line"),
        ("policy:\n", "", "unreadable-entry"),
        ("\ndeviations:", " deviations:", "misaligned-line"),
        ("\n  draft-notice   -", " draft-notice -", "misaligned-line"),
        ("  retest         - system: the kept samples tested again\n", "", "duplicate-key"),
        ("after: check-notice", "after: chek-notice", "unknown-phase"),
    ] {
        assert_eq!(codes(&text.replace(right, wrong)), [code], "{right}");
    }
}

#[test]
fn a_page_is_not_passed_over_for_a_slip_in_its_fence() {
    let page = valid("lend-a-laptop.md");
    assert!(!check(&page.replace("```\nPROCESS", "PROCESS"), FileKind::Page).is_plain_page());
    assert!(check(&page.replace("```\nPROCESS", "```console\n$ cat it\nPROCESS"), FileKind::Page).is_plain_page());
}

#[test]
fn entries_under_an_unknown_heading_are_not_dropped() {
    let text = valid("recall-a-batch.process.txt");
    for (right, wrong) in [("deviations:", "send-backs:"), ("run-scoped:", "ongoing:"), ("policy:", "policies:")] {
        assert_eq!(codes(&text.replace(right, wrong)), ["unknown-section"], "{wrong}");
    }
    assert_eq!(codes(&text.replace("phases:\n", "")), ["misaligned-line"]);
    assert_eq!(
        codes(
            &text.replace("records:\n  pallet-list - each pallet, and where it ended", "records: none\nstatus: draft")
        ),
        ["undefined-line"]
    );
}

/// Runs everything that can be asked of a file.
fn exercise(text: &str, kind: FileKind, render: bool) {
    let mut checked = check(text, kind);
    checked.require_runnable();
    let is_process = checked.case().is_none();
    assert_eq!(checked.plan().is_some(), is_process && checked.blocking().next().is_none(), "{text}");
    for found in checked.diagnostics() {
        assert!(text.get(found.span.start as usize..found.span.end as usize).is_some(), "{found:?} in {text}");
        assert!(found.rule != Rule::UnreadableEntry || !found.message.contains("could not be read"), "{text}");
    }
    if render {
        report::text::write("file", &checked, false, &mut Vec::new()).unwrap();
        report::json::ir(&checked).unwrap();
    }
}

#[test]
fn truncation_at_any_point_is_survived() {
    for (path, text) in documents_in(&corpus("valid")) {
        for (end, _) in text.char_indices() {
            exercise(&text[..end], FileKind::of(&path), end % 50 == 0);
        }
    }
}

/// `APROC_MUTATIONS` asks for a longer run.
#[test]
fn random_mutations_are_survived() {
    let pieces = [
        ":",
        " - ",
        "->",
        "<",
        ">",
        "\n",
        "\r",
        "\t",
        "  ",
        "+",
        "/",
        "?",
        ",",
        ";",
        "[",
        "]",
        "(",
        ")",
        "=",
        "\"",
        "\\",
        "é",
        "💶",
        "\u{a0}",
        "\u{2028}",
        "→",
        "after: ",
        "phases:",
        "\nPROCESS: ",
        "when it ran",
        " or ",
        "trigger",
        "any",
        "v",
        "0",
        "```\n",
    ];
    let documents = documents_in(&corpus("valid"));
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0..std::env::var("APROC_MUTATIONS").map_or(3_000, |count| count.parse().unwrap()) {
        let (path, text) = random.choice(&documents).unwrap();
        let mut text = text.clone();
        for _ in 0..random.usize(1..8) {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let longest = random.choice([0, 1, 12, 200]).unwrap();
            let end = text.floor_char_boundary(start + random.usize(..=longest));
            let word = random.choice(text.split_whitespace().collect::<Vec<_>>()).unwrap_or("").to_owned();
            let piece = random.choice(pieces).unwrap();
            text.replace_range(start..end, random.choice(["", piece, piece, &word]).unwrap());
        }
        exercise(&text, FileKind::of(path), round % 10 == 0);
    }
}
