//! However a file was saved or typed, it reads as the clean one does, or a message names the cause.

use std::path::PathBuf;

use agent_processes::check::{Checked, FileKind, check};
use agent_processes::{files, report};
use rayon::prelude::*;
use serde_json::Value;

use crate::support::{corpus, documents_in, folder_with, real_documents};

type Change = Box<dyn Fn(&str) -> String>;

fn each_line(text: &str, change: impl Fn(&str) -> String) -> String {
    text.lines().map(|line| change(line) + "\n").collect()
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// A tab for each run of spaces between columns.
fn tabbed_columns(line: &str) -> String {
    let columns: Vec<_> = line.split("  ").map(str::trim).filter(|column| !column.is_empty()).collect();
    line[..indent(line)].to_owned() + &columns.join("\t")
}

fn curly_quotes(text: &str) -> String {
    let mut previous = ' ';
    let curled = text.chars().map(|character| match (std::mem::replace(&mut previous, character), character) {
        (' ' | '\n' | '(', '"') => '“',
        ('\\', '"') => '"',
        (_, '"') => '”',
        (_, '\'') => '’',
        _ => character,
    });
    curled.collect()
}

/// Changes that are made to the document, and not to the page around it.
fn typings() -> Vec<(String, Change)> {
    let lines = |change: fn(&str) -> String| Box::new(move |text: &str| each_line(text, change)) as Change;
    let mut changes = vec![
        ("tab stops", lines(|line| "\t".repeat(indent(line) / 8) + &line[indent(line) / 8 * 8..])),
        ("a tab for two spaces", lines(|line| "\t".repeat(indent(line).div_ceil(2)) + line.trim_start())),
        ("tabs between columns", lines(tabbed_columns)),
        ("trailing spaces", lines(|line| format!("{line} \t\u{a0}"))),
        ("indented as a whole", lines(|line| format!("    {line}"))),
        ("indented by a tab", lines(|line| format!("\t{line}"))),
        ("non-breaking indents", lines(|line| "\u{a0}".repeat(indent(line)) + line.trim_start())),
        ("curly quotes", Box::new(curly_quotes)),
    ]
    .into_iter()
    .map(|(name, change)| (name.to_owned(), change))
    .collect::<Vec<_>>();
    let spaces = ["\u{a0}", "\u{202f}", "\u{2002}", "\u{2009}", "\u{3000}"].map(|space| (" ", space));
    let arrows = ["–>", "—>", "→", "-->", "⇒", "➔"].map(|arrow| ("->", arrow));
    let dashes = [" – ", " — ", " -- ", " − "].map(|dash| (" - ", dash));
    for (plain, typed) in [&spaces[..], &arrows, &dashes, &[("  ", "\u{a0} ")]].concat() {
        changes.push((format!("{typed:?} for {plain:?}"), Box::new(move |text| text.replace(plain, typed))));
    }
    changes
}

fn savings(text: &str) -> [(&'static str, Vec<u8>); 7] {
    let windows = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    [
        ("CRLF", windows.into_bytes()),
        ("CR", text.replace('\n', "\r").into_bytes()),
        ("no final newline", text.trim_end().into()),
        ("empty lines around", format!("\n \n{text}\n\n").into_bytes()),
        ("UTF-16 LE", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("UTF-16 BE", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("byte-order mark", marked.into_bytes()),
    ]
}

/// The IR without its places and digests, and with plain marks in its prose.
fn reading(checked: &Checked<'_>) -> Value {
    fn plain(value: &mut Value) {
        match value {
            Value::String(text) if !text.is_ascii() || text.contains("--") => {
                let marks = [("--", "-"), ("–", "-"), ("—", "-"), ("−", "-"), ("→", "->"), ("⇒", "->"), ("➔", "->")];
                for (typed, plain) in marks.into_iter().chain([("“", "\""), ("”", "\""), ("’", "'")]) {
                    *text = text.replace(typed, plain);
                }
            }
            Value::Array(items) => items.iter_mut().for_each(plain),
            Value::Object(fields) => {
                let is_document = fields.contains_key("text_digest");
                fields.retain(|key, _| {
                    !(matches!(&**key, "span" | "start" | "end") || is_document && key.ends_with("digest"))
                });
                fields.values_mut().for_each(plain);
            }
            _ => {}
        }
    }
    let mut value = report::json::ir(checked).unwrap().map_or(Value::Null, |json| serde_json::from_str(&json).unwrap());
    plain(&mut value);
    value
}

fn codes(checked: &Checked<'_>) -> Vec<&'static str> {
    checked.diagnostics().iter().map(|found| found.rule.code()).collect()
}

/// Where two readings first differ.
fn difference(one: &Value, other: &Value) -> Option<String> {
    match (one, other) {
        _ if one == other => None,
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().find_map(|(key, field)| difference(field, &other[key]))
        }
        (Value::Array(items), Value::Array(others)) => {
            items.iter().zip(others).find_map(|(one, other)| difference(one, other))
        }
        _ => None,
    }
    .or_else(|| (one != other).then(|| format!("{one} became {other}")))
}

struct Sample {
    path: PathBuf,
    text: String,
}

impl Sample {
    fn check<'t>(&self, text: &'t str) -> Checked<'t> {
        check(text, FileKind::of(&self.path))
    }

    fn with_document(&self, change: impl Fn(&str) -> String) -> String {
        let block = self.check(&self.text).block();
        self.text.replacen(&*block, &change(&block), 1)
    }

    /// A line for each variant that reads otherwise, or has other messages.
    fn misread(&self, variants: impl Iterator<Item = (String, String)>) -> Vec<String> {
        let clean = self.check(&self.text);
        let (right, known) = (reading(&clean), codes(&clean));
        let differs = |(name, text): (String, String)| {
            let checked = self.check(&text);
            let found = codes(&checked);
            let problem = if found == known { difference(&right, &reading(&checked))? } else { format!("{found:?}") };
            Some(format!("{}, {name}: {problem}", self.path.display()))
        };
        variants.filter(|(_, text)| *text != self.text).filter_map(differs).collect()
    }
}

fn samples(folders: &[&str]) -> Vec<Sample> {
    let folders = folders.iter().map(|folder| corpus(folder)).chain(real_documents());
    let samples = folders.flat_map(|folder| documents_in(&folder)).map(|(path, text)| Sample { path, text });
    samples.filter(|sample| !sample.check(&sample.text).is_plain_page()).collect()
}

fn assert_none(samples: &[Sample], problems: impl Fn(&Sample) -> Vec<String> + Sync + Send) {
    assert!(samples.len() > 4);
    let problems: Vec<_> = samples.par_iter().flat_map_iter(problems).collect();
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn line_ends_and_encodings_change_nothing() {
    assert_none(&samples(&["valid", "examples", "broken"]), |sample| {
        let saved = savings(&sample.text).map(|(name, bytes)| {
            let folder = folder_with(&[("saved", &bytes)]);
            (name.to_owned(), files::read_text(&folder.path().join("saved")).unwrap())
        });
        sample.misread(saved.into_iter())
    });
}

#[test]
fn spaces_dashes_arrows_and_quotes_change_nothing() {
    assert_none(&samples(&["valid", "examples", "broken"]), |sample| {
        sample.misread(typings().into_iter().map(|(name, change)| (name, sample.with_document(change))))
    });
}

#[test]
fn a_title_gets_one_message_and_changes_nothing_else() {
    assert_none(&samples(&["valid", "examples"]), |sample| {
        let clean = sample.check(&sample.text);
        let titles = [
            "Our procedure\n",
            "# Our procedure\n\n",
            "        PROCEDURE 12\n====\nStatus: draft\n\n",
            "Process: how we work\n\n",
        ];
        let misread = titles.into_iter().filter_map(|title| {
            let text = sample.with_document(|document| format!("{title}{document}"));
            let checked = sample.check(&text);
            let found = codes(&checked);
            let is_right = if FileKind::of(&sample.path) == FileKind::Page {
                found == ["no-process"] && !checked.is_plain_page()
            } else {
                found == [&["undefined-line"], &codes(&clean)[..]].concat() && reading(&checked) == reading(&clean)
            };
            (!is_right).then(|| format!("{}, {title:?}: {found:?}", sample.path.display()))
        });
        misread.collect()
    });
}

#[test]
fn capitals_at_the_start_of_each_line_are_named() {
    assert_none(&samples(&["valid", "examples"]), |sample| {
        let capitalised = |line: &str| {
            let mut line = line.to_owned();
            let at = indent(&line);
            line.get_mut(at..at + 1).into_iter().for_each(str::make_ascii_uppercase);
            line
        };
        let text = sample.with_document(|document| each_line(document, capitalised));
        let checked = sample.check(&text);
        let first = checked.blocking().next();
        let is_named = first.is_some_and(|first| first.message.contains("capitals") && first.suggestion.is_some());
        Vec::from_iter((!is_named).then(|| format!("{}: {first:?}", sample.path.display())))
    });
}
