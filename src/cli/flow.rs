//! `aproc flow`.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::value::RawValue;

use super::processes::{Processes, understood};
use super::{Exit, Failure, print};
use crate::author::flow::{Analysis, Ending, analyse, to_text};
use crate::check::{Checked, Kind};
use crate::diagnostic::Rule;
use crate::report::{json, printable};

#[derive(clap::Args)]
pub struct Args {
    /// Documents, or folders of them [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print the answers as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Answers<'a> {
    path: &'a str,
    id: Option<String>,
    version: Option<u32>,
    can_deadlock: bool,
    /// Each ring of phases that wait for each other, in words.
    rings: Vec<&'a str>,
    may_end: bool,
    must_end: bool,
    #[serde(flatten)]
    analysis: Option<Analysis<'a>>,
}

#[derive(Serialize)]
struct Report<'a> {
    files: Vec<&'a RawValue>,
    /// Why each other file has no answer.
    unanswered: Vec<&'a str>,
}

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let found = Processes::each_file(&args.paths, |path, checked| {
        let is_passed_over = checked.kind() == Kind::Test && !args.paths.iter().any(|named| named == path);
        (!is_passed_over).then(|| answer(path, checked, args.json))
    });
    let exit = found.report()?;
    let texts = found.done.iter().map(|(text, _)| text.as_str());
    if args.json {
        let files = texts.map(serde_json::from_str).collect::<Result<_, _>>()?;
        print(json::to_text(&Report { files, unanswered: found.reasons() })?)?;
    } else {
        print(texts.collect::<Vec<_>>().join("\n"))?;
    }
    Ok(found.done.iter().map(|&(_, exit)| exit).fold(exit, Exit::max))
}

fn answer(path: &Path, checked: &Checked<'_>, as_json: bool) -> Result<(String, Exit), Failure> {
    let rings = checked.blocking().filter(|found| matches!(found.rule, Rule::Cycle | Rule::Deadlock));
    let rings: Vec<_> = rings.map(|found| found.message.as_str()).collect();
    let analysis = match rings.is_empty() {
        true => understood(path, checked).map(|(document, flow)| analyse(document, flow))?,
        false => None,
    };
    let answers = Answers {
        path: &path.to_string_lossy(),
        id: checked.id(),
        version: checked.version(),
        can_deadlock: analysis.is_none(),
        rings,
        may_end: analysis.is_some(),
        must_end: analysis.as_ref().is_some_and(|analysis| analysis.ending != Ending::NotAssured),
        analysis,
    };
    let exit = if answers.can_deadlock { Exit::Failed } else { Exit::Clean };
    Ok((if as_json { indented(&json::to_text(&answers)?) } else { in_words(&answers) }, exit))
}

/// To stand in the list of files.
fn indented(json: &str) -> String {
    json.trim_end().replace('\n', "\n    ")
}

fn in_words(answers: &Answers<'_>) -> String {
    let version = answers.version.map_or(String::new(), |version| format!(" v{version}"));
    let title = format!("{}: {}{version}", answers.path, answers.id.as_deref().unwrap_or("a process"));
    let body = answers.analysis.as_ref().map(to_text).unwrap_or_else(|| {
        let rings: String = answers.rings.iter().map(|ring| format!("  - {}\n", printable(ring))).collect();
        format!("Can deadlock:  yes\n{rings}May end:       no\nMust end:      no\n")
    });
    format!("{}\n{body}", printable(&title))
}
