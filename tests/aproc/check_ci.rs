//! SARIF and GitHub annotations. `tests/interop` holds the SARIF to its schema.

use serde_json::json;

use crate::support::{aproc, document, folder_of, phase_line};

fn library() -> tempfile::TempDir {
    let text = document(&(phase_line("draft", "trigger") + &phase_line("sign", "darft").replace("work", "😀 work")));
    let forged = document(&phase_line("sign", "trigger").replace("never", "50%0A{0} [a](b)\u{85}::error::x"));
    folder_of(&[
        ("a, b:#é.process", &*text),
        ("forged.process", &forged.replace("sample", "other")),
        ("zero.process", "\0"),
    ])
}

#[test]
fn sarif_places_each_result_and_names_what_was_not_read() {
    let output = aproc(library().path(), &["check", "--format", "sarif"]);
    let run = &output.json()["runs"][0];
    assert_eq!((output.code, &run["invocations"][0]["executionSuccessful"]), (2, &json!(false)));
    let result = &run["results"][0];
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({
            "artifactLocation": { "uri": "a%2C%20b%3A%23%C3%A9.process" },
            "region": { "startLine": 8, "startColumn": 67, "endLine": 8, "endColumn": 72 },
        })
    );
    assert_eq!(result["fixes"][0]["artifactChanges"][0]["replacements"][0]["insertedContent"]["text"], "draft");
    assert!(run["tool"]["driver"]["rules"].as_array().unwrap().iter().any(|rule| rule["id"] == result["ruleId"]));
    assert!(output.stdout.contains(r"{{0}} \\[a\\](b)"), "{}", output.stdout);
}

#[test]
fn an_annotation_is_one_line_whatever_the_text_and_the_path() {
    let output = aproc(library().path(), &["check", "--format", "github"]);
    let lines: Vec<_> = output.stdout.lines().collect();
    assert_eq!(
        lines[0],
        "::error file=a%2C b%3A#é.process,line=8,endLine=8,col=67,endColumn=71,title=unknown-phase (§6.1)::\
         a, b:#é.process:8:67: there is no phase called `darft`%0ADid you mean `draft`?"
    );
    assert!(output.stdout.contains("50%250A{0}"), "{}", output.stdout);
    let (summary, annotations) = lines.split_last().unwrap();
    assert!(annotations.iter().all(|line| line.starts_with("::error file=")) && summary.starts_with("Checked 2 files"));
    assert!(annotations.last().unwrap().starts_with("::error file=zero.process,title=cannot be read::"));
}
