//! `aproc diff`.

mod found;
mod git;
mod show;
mod sides;

use std::ffi::OsString;
use std::path::PathBuf;

use rayon::iter::{IntoParallelIterator as _, ParallelIterator as _};

use super::{Exit, Failure, print, print_error};
use crate::author::diff::{self, Change, Entry, Kind, Library, Pair};
use crate::check::{Checked, FileKind, check};
use crate::diagnostic::LineIndex;
use crate::diagnostic::wording::quote;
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
            return Err(Failure::unusable("one of these is a test case, not a process"));
        }
        _ => diff::pair(&old, &new),
    };
    // What seems to have come or gone may be the file that could not be read.
    pairs.retain(|pair| unreadable.is_empty() || matches!(pair, Pair::Both { .. }));
    let count = pairs.len();
    if !are_two_files && unreadable.is_empty() {
        pairs.extend(diff::displacements(&old, &new, &pairs, jiff::ZonedDateTime::now().date()));
    }
    let is_in_place = |old: &Entry, new: &Entry| are_two_files || old.place == new.place && old.staff == new.staff;
    pairs.retain(|pair| !matches!(pair, Pair::Both { old, new } if old.text == new.text && is_in_place(old, new)));
    let libraries = (!are_two_files).then(|| [&old, &new].map(|entries| Library::new(entries)));
    let mut compared: Vec<_> =
        pairs.into_par_iter().map(|pair| compare(pair, libraries.as_ref(), &args.allow)).collect();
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
        _ => Err(Failure::unusable("say what to compare: `aproc diff OLD NEW`, or `aproc diff --base REF [PATH…]`")),
    }
}

fn checked(entry: &Entry) -> Checked<'_> {
    check(&entry.text, FileKind::of(&entry.path))
}

/// What changed from a document to its successor in a library.
fn succession<'e>(old: &'e Entry, new: &'e Entry, [before, after]: &[Library<'e>; 2]) -> Vec<Change> {
    let earlier = checked(old);
    // What was broken and is untouched has only had its workspace changed, and cannot run in either.
    if old.text == new.text && old.place == new.place && earlier.blocking().next().is_some() {
        return Vec::new();
    }
    let mut changes = diff::compare_in(&earlier, &checked(new), &[before.around(old), after.around(new)]);
    // A draft needs no new version for each edit.
    changes.retain(|change| !(old.is_excluded && change.kind.is_about_versions()));
    if let Some((was, now)) = old.id.as_ref().zip(new.id.as_ref()).filter(|(was, now)| was != now) {
        let message = format!("no document has the id {} any more: it became {}", quote(was), quote(now));
        changes.push(Change { kind: Kind::RemovedProcess, message, span: None });
    }
    if old.place != new.place {
        let message = format!("its predecessor is {}", old.path.display());
        changes.push(Change { kind: Kind::Layout, message, span: None });
    }
    changes.sort_by_key(|change| change.kind);
    changes
}

/// Two files have no `libraries`.
fn compare<'e>(pair: Pair<'e>, libraries: Option<&[Library<'e>; 2]>, allowed: &[Allowance]) -> Compared<'e> {
    let between = |old, new| match libraries {
        Some(libraries) => succession(old, new, libraries),
        None => diff::compare(&checked(old), &checked(new)),
    };
    let (old, new, changes) = match pair {
        Pair::Added(new) => (None, Some(new), diff::added(&checked(new))),
        Pair::Removed { old, superseded } => (Some(old), None, diff::removed(&checked(old), superseded)),
        Pair::Both { old, new } => (Some(old), Some(new), between(old, new)),
        Pair::Displaced { old, new, from } => {
            // The rest is said where each is compared with its own predecessor.
            let mut changes = between(old, new);
            changes.retain(|change| change.kind.fails() && !change.kind.is_about_versions());
            let message = format!("from {from}, this version would run in place of the earlier {}", old.path.display());
            changes.push(Change { kind: Kind::Changed, message, span: None });
            (Some(old), Some(new), changes)
        }
    };
    let id = new.and_then(|new| new.id.as_deref()).or(old.and_then(|old| old.id.as_deref()));
    let lines = LineIndex::new(new.map_or("", |new| &new.text));
    let finding = |Change { kind, message, span }| {
        let is_named = |one: &Allowance| one.id.is_none() || old.iter().chain(&new).any(|entry| entry.id == one.id);
        let allowed = allowed.iter().any(|one| one.kind == kind && is_named(one));
        let range = span.map(|span| (lines.position(span.start), lines.position(span.end)));
        let (line, column) = range.map(|(start, _)| (start.line, start.column)).unzip();
        Finding { kind, fails: kind.fails() && !allowed, allowed, message, line, column, range }
    };
    let side = |entry: &'e Entry| Side { path: entry.path.to_string_lossy(), version: entry.version };
    Compared { id, old: old.map(side), new: new.map(side), changes: changes.into_iter().map(finding).collect() }
}
