//! `aproc diff`.

mod git;
mod show;
mod sides;

use std::ffi::OsString;
use std::path::PathBuf;

use rayon::iter::{IntoParallelIterator as _, ParallelIterator as _};

use super::{Exit, Failure, print, print_error};
use crate::author::diff::{self, Change, Entry, Kind, Pair};
use crate::check::{Checked, FileKind, check};
use crate::diagnostic::LineIndex;
use show::{Compared, Finding, Side};
use sides::Sides;

#[derive(clap::Args)]
#[command(override_usage = "aproc diff [OPTIONS] OLD NEW\n       aproc diff [OPTIONS] --base REF [PATH]...")]
pub struct Args {
    /// Two files or two folders; or, with a git ref, what to compare with it [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Compare the working tree with this git commit, branch or tag
    #[arg(long, visible_alias = "against", value_name = "REF")]
    base: Option<OsString>,
    /// Report this kind of change without failing, in every process or only the one with this id
    #[arg(long, value_name = "KIND[:ID]", value_delimiter = ',', value_parser = allowance)]
    allow: Vec<Allowance>,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// The same as `--format json`
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Github,
}

#[derive(Clone)]
struct Allowance {
    kind: Kind,
    id: Option<String>,
}

fn allowance(written: &str) -> Result<Allowance, String> {
    let (code, id) = written.split_once(':').map_or((written, None), |(code, id)| (code, Some(id.to_owned())));
    let kinds = || Kind::ALL.iter().copied().filter(|kind| kind.can_be_allowed());
    let choices = || format!("the kinds are {}", kinds().map(Kind::code).collect::<Vec<_>>().join(", "));
    Ok(Allowance { kind: kinds().find(|kind| kind.code() == code).ok_or_else(choices)?, id })
}

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let (Sides { old, new, unreadable }, are_two_files) = sides(args)?;
    let mut pairs = match (&old[..], &new[..]) {
        ([old], [new]) if are_two_files => vec![Pair::Both { old, new }],
        _ if are_two_files && unreadable.is_empty() => {
            return Err(Failure::new(Exit::Unusable, "one of these is a test case, not a process"));
        }
        _ => diff::pair(&old, &new),
    };
    // What seems to have come or gone may be the file that could not be read.
    pairs.retain(|pair| unreadable.is_empty() || matches!(pair, Pair::Both { .. }));
    let count = pairs.len();
    pairs.retain(|pair| !matches!(pair, Pair::Both { old, new } if old.text == new.text && (are_two_files || old.place == new.place)));
    let mut compared: Vec<_> = pairs.into_par_iter().map(|pair| compare(pair, are_two_files, &args.allow)).collect();
    compared.retain(|document| !document.changes.is_empty());
    compared.sort_by_key(|document| document.changes.iter().map(|change| (!change.fails, change.kind)).min());

    print(match if args.json { Format::Json } else { args.format } {
        Format::Text => show::text(&compared, count, unreadable.len()),
        Format::Json => show::json(&compared, count, &unreadable)?,
        Format::Github => show::github(&compared, count, &unreadable),
    })?;
    unreadable.iter().for_each(print_error);
    Ok(match compared.iter().any(Compared::fails) {
        _ if !unreadable.is_empty() => Exit::Unusable,
        true => Exit::Failed,
        false => Exit::Clean,
    })
}

/// Also whether they are two files, which are compared whatever their ids.
fn sides(args: &Args) -> Result<(Sides, bool), Failure> {
    match (&args.base, &args.paths[..]) {
        (Some(reference), paths) => Ok((sides::against(reference, paths)?, false)),
        (None, [old, new]) if old.exists() => Ok((sides::on_disk(old, new)?, !old.is_dir())),
        (None, [reference, paths @ ..]) if !reference.exists() => match sides::against(reference.as_os_str(), paths) {
            Ok(sides) => Ok((sides, false)),
            Err(Failure { exit, message }) => {
                Err(Failure::new(exit, format!("there is no file or folder {}\n{message}", reference.display())))
            }
        },
        _ => Err(Failure::new(
            Exit::Unusable,
            "say what to compare: `aproc diff OLD NEW`, or `aproc diff --base REF [PATH…]`",
        )),
    }
}

fn checked(entry: &Entry) -> Checked<'_> {
    check(&entry.text, FileKind::of(&entry.path))
}

fn compare<'e>(pair: Pair<'e>, are_two_files: bool, allowed: &[Allowance]) -> Compared<'e> {
    let (old, new, mut changes) = match pair {
        Pair::Added(new) => (None, Some(new), diff::added(&checked(new))),
        Pair::Removed { old, superseded } => (Some(old), None, diff::removed(&checked(old), superseded)),
        Pair::Both { old, new } => (Some(old), Some(new), diff::compare(&checked(old), &checked(new))),
    };
    if let Some((old, _)) = old.zip(new).filter(|(old, new)| !are_two_files && old.place != new.place) {
        let message = format!("its predecessor is {}", old.path.display());
        changes.push(Change { kind: Kind::Layout, message, span: None });
    }
    let id = new.and_then(|new| new.id.as_deref()).or(old.and_then(|old| old.id.as_deref()));
    let lines = LineIndex::new(new.map_or("", |new| &new.text));
    let finding = |Change { kind, message, span }| {
        let allowed =
            allowed.iter().any(|one| one.kind == kind && one.id.as_deref().is_none_or(|only| Some(only) == id));
        let range = span.map(|span| (lines.position(span.start), lines.position(span.end)));
        let (line, column) = range.map(|(start, _)| (start.line, start.column)).unzip();
        Finding { kind, fails: kind.fails() && !allowed, allowed, message, line, column, range }
    };
    let side = |entry: &'e Entry| Side { path: entry.path.to_string_lossy(), version: entry.version };
    Compared { id, old: old.map(side), new: new.map(side), changes: changes.into_iter().map(finding).collect() }
}
