//! A slip never silently changes what a process means, and no input panics.

use agent_processes::check::{FileKind, check};
use agent_processes::diagnostic::Rule;
use agent_processes::plan::Plan;
use agent_processes::report;

use crate::support::{codes, corpus, documents_in, plan, valid};

/// The gates, levels, owners, times and edges of a plan, without its prose.
fn meaning(plan: &Plan) -> String {
    let phases: Vec<_> = plan
        .phases
        .iter()
        .map(|phase| {
            (
                (&phase.owner, phase.level, &phase.entry),
                (&phase.waits, &phase.needs, phase.after_trigger),
                (&phase.by, &phase.not_before, &phase.repeat),
            )
        })
        .collect();
    let handoffs: Vec<_> =
        plan.handoffs.iter().map(|handoff| (&handoff.from, &handoff.to, handoff.counterparty.is_some())).collect();
    let edges: Vec<_> = plan.edges.iter().map(|edge| (edge.from, edge.to, edge.limit)).collect();
    let items: Vec<_> = plan.items.iter().map(|item| (&item.key, item.required)).collect();
    format!("{:?}", (&plan.owner, &plan.bounded_by, &plan.roster, items, phases, handoffs, edges))
}

/// Every text that is one slip away: a shifted line, a dropped colon, or a misspelt key, section or name.
fn slips(text: &str) -> Vec<String> {
    let names: Vec<_> = plan(text).phases.iter().map(|phase| phase.name.clone()).collect();
    let edit =
        |range: std::ops::Range<usize>, new: &str| format!("{}{new}{}", &text[..range.start], &text[range.end..]);
    let offset = |part: &str| part.as_ptr().addr() - text.as_ptr().addr();
    let mut slipped = Vec::new();
    for line in text.lines().filter(|line| !line.is_empty()) {
        let (start, indent) = (offset(line), line.len() - line.trim_start().len());
        for new in [0, indent.saturating_sub(1), indent + 1, indent + 2, 2] {
            slipped.extend((new != indent).then(|| edit(start..start + indent, &" ".repeat(new))));
        }
    }
    let roster = text.find("roster:").unwrap() + 7..text.find("systems:").unwrap();
    for word in text.split_whitespace() {
        let (start, bare) = (offset(word), word.trim_end_matches([':', ',', '?']));
        if word.ends_with(':') {
            slipped.push(edit(start + word.len() - 1..start + word.len(), ""));
        }
        // A misspelt role in the roster is another role.
        let is_structure = word.ends_with(':') && !roster.contains(&start)
            || names.iter().any(|name| **name == *bare) && bare.contains('-');
        if is_structure && bare.len() > 1 && bare.is_ascii() {
            slipped.push(edit(start + 1..start + 2, ""));
            slipped.push(edit(start..start + 1, &bare[..1].to_uppercase()));
            slipped.push(edit(start + bare.len()..start + bare.len(), "s"));
        }
    }
    slipped
}

/// The changed line of each slip that changes the meaning and gets no message, and how many were tried.
pub fn silent_slips(text: &str, one_in: usize) -> (Vec<String>, usize) {
    let (right, known) = (meaning(&plan(text)), codes(text).len());
    let tried: Vec<_> = slips(text).into_iter().step_by(one_in).collect();
    let silent = tried.iter().filter(|slipped| {
        let checked = check(slipped, FileKind::Document);
        checked.diagnostics().len() <= known && checked.plan().is_some_and(|plan| meaning(&plan) != right)
    });
    let changed_line =
        |slipped: &String| slipped.lines().zip(text.lines()).find(|(new, old)| new != old).unwrap().0.to_owned();
    (silent.map(changed_line).collect(), tried.len())
}

#[test]
fn no_slip_changes_the_meaning_in_silence() {
    let (silent, tried) = silent_slips(&valid("recall-a-batch.process.txt"), 1);
    assert!(tried > 900, "{tried}");
    assert_eq!(silent, [""; 0]);
}

#[test]
fn one_slip_gives_one_message() {
    let text = valid("pay-an-invoice.process.txt");
    let noisy: Vec<_> = slips(&text)
        .into_iter()
        .map(|slipped| (codes(&slipped), slipped))
        .filter(|(codes, _)| codes.len() > 1)
        .collect();
    assert!(
        noisy.is_empty(),
        "{}",
        noisy.iter().map(|(codes, text)| format!("{codes:?}\n{text}\n")).collect::<String>()
    );
}

#[test]
fn how_a_document_was_saved_changes_nothing() {
    let text = valid("recall-a-batch.process.txt");
    let each_line = |change: &dyn Fn(&str) -> String| text.lines().map(|line| change(line) + "\n").collect::<String>();
    let with_tabs = |line: &str| "\t".repeat((line.len() - line.trim_start().len()).div_ceil(2)) + line.trim_start();
    for (name, saved) in [
        ("CRLF", text.replace('\n', "\r\n")),
        ("CR", text.replace('\n', "\r")),
        ("byte-order mark", format!("\u{feff}{text}")),
        ("no final newline", text.trim_end().to_owned()),
        ("tabs", each_line(&with_tabs)),
        ("tabs between keys", each_line(&|line| with_tabs(line).replace("   ", "\t"))),
        ("non-breaking spaces", text.replace(' ', "\u{a0}")),
        ("trailing spaces", each_line(&|line| format!("{line}  "))),
        ("double spacing", text.replace('\n', "\n\n")),
        ("indented as a whole", each_line(&|line| format!("    {line}"))),
        ("arrows", text.replace("->", "→")),
        ("dashed arrows", text.replace("->", "–>")),
        ("in a fence", format!("Our process:\n\n```\n{text}```\n")),
    ] {
        assert_eq!((codes(&saved), plan(&saved)), (vec![], plan(&text)), "{name}");
    }
    assert_eq!(meaning(&plan(&text.replace(" - ", " – "))), meaning(&plan(&text)));
    for noted in
        [format!("Recall procedure\nDraft 3\n\n{text}"), text.replace("  retest ", "# the lab's part\n  retest ")]
    {
        assert_eq!((codes(&noted), plan(&noted)), (vec!["undefined-line"], plan(&text)));
    }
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
