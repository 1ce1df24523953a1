//! `aproc catalog`.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::json;

use crate::support::{aproc, corpus, document, folder_with, phase_line, real_documents, valid};

fn named(name: &str, goal: &str) -> String {
    let text = document(&phase_line("only", "trigger"));
    text.replace("PROCESS: sample", &format!("PROCESS: {name}")).replace("goal: done", &format!("goal: {goal}"))
}

#[test]
fn a_row_describes_a_process_and_counts_its_test_cases() {
    let output = aproc(&corpus("valid"), &["catalog", "--format", "json"]);
    assert_eq!(output.code, 0);
    let rows = output.json()["processes"].take();
    let row = |id: &str| rows.as_array().unwrap().iter().find(|row| row["id"] == id).unwrap();
    let checked = aproc(&corpus("valid"), &["check", "recall-a-batch.process.txt", "--format", "json"]).json();
    let wanted = json!({
        "version": 2, "name": "recall a batch", "kind": "process", "state": "runnable", "owner": "head of quality",
        "effective": "2026-04-01", "phases": 10, "tests": 1, "errors": 0, "path": "recall-a-batch.process.txt",
        "gates": ["trace-by-hand", "decide-recall", "check-notice", "close-recall"],
        "roles": ["tracer", "lab robot", "depot lead (person)", "head of quality", "writer", "counsel", "publisher",
                  "whoever starts the run", "retail buyer (person)"],
        "runs": ["legal/clear-a-notice v3"], "fed_by": ["the testing laboratory"],
        "digest": checked["files"][0]["digest"],
    });
    for (field, value) in wanted.as_object().unwrap() {
        assert_eq!(&row("quality/recall-a-batch")[field], value, "{field}");
    }
    let reference = row("<team>/lend-a-laptop");
    assert_eq!((&reference["state"], &reference["open_levels"]), (&json!("reference"), &json!(1)));

    let table = aproc(&corpus("valid"), &["catalog", "--format", "csv"]).stdout;
    let mut columns: Vec<_> =
        csv::Reader::from_reader(table.as_bytes()).headers().unwrap().iter().map(String::from).collect();
    let mut fields: Vec<_> = reference.as_object().unwrap().keys().cloned().collect();
    columns.sort();
    fields.sort();
    assert_eq!(columns, fields);
}

#[test]
fn broken_and_unreadable_documents_keep_their_rows() {
    let text = valid("pay-an-invoice.process.txt");
    let folder = folder_with(&[
        ("good.process.txt", text.as_bytes()),
        ("slip/a.process.txt", text.replacen("automation", "automaton", 1).as_bytes()),
        ("empty.process.txt", b""),
        ("logo.process", b"\x89PNG\0"),
        ("README.md", b"# Our processes"),
    ]);
    let output = aproc(folder.path(), &["catalog", "--format", "json"]);
    let rows = output.json()["processes"].take();
    let states: Vec<_> =
        rows.as_array().unwrap().iter().map(|row| format!("{} {}", row["path"], row["state"])).collect();
    let wanted = [
        "good.process.txt runnable",
        "slip/a.process.txt broken",
        "empty.process.txt broken",
        "logo.process unreadable",
    ];
    assert_eq!(states.iter().map(|state| state.replace('"', "")).collect::<Vec<_>>(), wanted);
    assert_eq!(output.code, 2);

    let table = aproc(folder.path(), &["catalog"]).stdout;
    assert!(table.contains("| BROKEN (line ") && table.contains("| UNREADABLE (it is not a text file"), "{table}");
    assert_eq!(aproc(folder.path(), &["catalog", "slip"]).code, 1);
    assert_eq!(aproc(folder_with(&[]).path(), &["catalog"]).code, 2);
}

#[test]
fn markdown_shows_an_authors_text_as_written() {
    let (name, goal) = ("a](x) *b*", r"<img src=x> | `c` \| &amp; ![d](e) ~~f~~ _g_ $h$ \");
    let folder = folder_with(&[("javascript:a (b)#c%é.process.txt", named(name, goal).as_bytes())]);
    let table = aproc(folder.path(), &["catalog"]).stdout;
    let (mut cells, mut links) = (vec![String::new()], Vec::new());
    for event in Parser::new_ext(&table, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH)
    {
        match event {
            Event::Text(text) => cells.last_mut().unwrap().push_str(&text),
            Event::End(TagEnd::TableCell) => cells.push(String::new()),
            Event::Start(Tag::Link { dest_url, .. }) => links.push(dest_url.to_string()),
            Event::Start(Tag::Table(_) | Tag::TableHead | Tag::TableRow | Tag::TableCell) | Event::End(_) => {}
            markup => panic!("{markup:?} in {table}"),
        }
    }
    assert_eq!((&*cells[11], &*cells[16]), (name, goal));
    assert_eq!(links, ["javascript%3Aa%20%28b%29%23c%25%C3%A9.process.txt"]);
}

#[test]
fn csv_holds_no_formula_and_no_control_character() {
    let folder = folder_with(&[("-a\n\u{1b}.process.txt", named("=1+1", "@sum(\"a\", b); done").as_bytes())]);
    let table = aproc(folder.path(), &["catalog", "--format", "csv"]).stdout;
    let row = csv::Reader::from_reader(table.as_bytes()).records().next().unwrap().unwrap();
    assert_eq!([&row[2], &row[8], &row[21]], ["'=1+1", "'@sum(\"a\", b); done", "'-a␊␛.process.txt"]);
}

#[test]
fn every_real_document_has_a_row() {
    let Some(folder) = real_documents() else { return };
    let files = aproc(&folder, &["check", "--format", "json"]).json()["files"].take();
    let tests = files.as_array().unwrap().iter().filter(|file| file["kind"] == "test").count();
    let output = aproc(&folder, &["catalog", "--format", "json"]);
    let rows = output.json()["processes"].as_array().unwrap().clone();
    assert_eq!((output.code, rows.len()), (0, files.as_array().unwrap().len() - tests));
    assert_eq!(rows.iter().map(|row| row["tests"].as_u64().unwrap()).sum::<u64>(), tests as u64);
}
