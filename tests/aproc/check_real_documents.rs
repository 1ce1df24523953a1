//! Documents that other people wrote.

use agent_processes::check::{FileKind, Kind, check};

use crate::support::{aproc, documents_in, plan, real_documents};

/// The document with each blank filled by something that fits its place.
pub fn adopted(text: &str, kind: FileKind) -> String {
    let block = check(text, kind).block().into_owned();
    let mut filled = block.clone();
    for blank in check(&block, FileKind::Document).document().unwrap().0.blanks.iter().rev() {
        let value = match block[..blank.start as usize].split_whitespace().next_back().unwrap() {
            "automation:" => "supervised",
            "effective:" => "2026-01-05",
            "v" => "1",
            "process" if block[blank.end as usize..].starts_with(" v<") => "team/inner",
            "+" if block[blank.end as usize..].starts_with(" days") => "3",
            "by:" | "every:" | "minus" => "3 days",
            _ => "ours",
        };
        filled.replace_range(blank.start as usize..blank.end as usize, value);
    }
    filled
}

fn adopted_documents() -> Option<Vec<(String, String)>> {
    let documents = documents_in(&real_documents()?)
        .into_iter()
        .filter(|(path, text)| check(text, FileKind::of(path)).kind() != Kind::Test);
    Some(documents.map(|(path, text)| (path.display().to_string(), adopted(&text, FileKind::of(&path)))).collect())
}

#[test]
fn none_has_an_error_that_blocks_a_run() {
    let Some(folder) = real_documents() else { return };
    let json = aproc(&folder, &["check", "--format", "json"]).json();
    let files = json["files"].as_array().unwrap();
    assert!(files.len() >= 30, "{}", files.len());
    for file in files {
        assert!(file["diagnostics"].as_array().unwrap().iter().all(|found| found["blocks_run"] == false), "{file:#}");
        assert_eq!(file["runnable"], file["kind"] != "reference", "{}", file["path"]);
    }
}

#[test]
fn the_published_digests_match() {
    let Some(folder) = real_documents() else { return };
    let ir = aproc(&folder, &["ir", "adlc/explore/explore.process.txt"]).json();
    assert_eq!(ir["text_digest"], "sha256:b1b27c994265e452dcb83a6efdbb9b32270aeb2f69db38505327b184fa64b113");
    assert_eq!(ir["digest"], "sha256:b46d3bce8736de4f24eabfc9711158b2a0f65d584ca4f6ede07925c51c66ebc1");
}

#[test]
fn each_has_a_plan_once_its_blanks_are_filled() {
    for (path, text) in adopted_documents().unwrap_or_default() {
        let plan = plan(&text);
        assert_eq!(plan.phases.len(), text.lines().filter(|line| opens_entry(line)).count(), "{path}");
        assert!(plan.ids().all(|id| plan[id].needs.iter().all(|&need| need < id)), "{path}");
    }
}

/// A reading of `  name - form` that owes nothing to the parser.
fn opens_entry(line: &str) -> bool {
    let words: Vec<_> = line.split_whitespace().take(3).collect();
    !line.starts_with("   ") && matches!(words[..], [_, "-", "harness:" | "human:" | "system:" | "convenes" | "runs"])
}
