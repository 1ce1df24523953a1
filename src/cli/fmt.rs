//! `aproc fmt`.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::{Exit, Failure, input, note, print, print_error};
use crate::author::fmt::{Pins, Refusal, format_checked};
use crate::check::{Checked, FileKind, check};
use crate::diagnostic::wording::counted;
use crate::report::{self, printable};
use crate::{files, settings};

#[derive(clap::Args)]
pub struct Args {
    /// Files and folders, or `-` to format standard input to standard output [default: the current folder]
    paths: Vec<PathBuf>,
    /// Change nothing, list the files that would change, and exit 1 if there are any
    #[arg(long)]
    check: bool,
    /// Like --check, but show the changes
    #[arg(long)]
    diff: bool,
}

/// A file that was read.
struct File {
    path: PathBuf,
    /// Kept only for a file that may change.
    text: String,
    /// Or else why it is left alone.
    formatted: Result<String, String>,
    is_case: bool,
    pins: Pins,
}

#[derive(Default)]
struct Tally {
    changed: usize,
    unchanged: usize,
    refused: usize,
    failed: usize,
}

pub fn run(args: &Args) -> Result<Exit, Failure> {
    if args.paths.iter().any(|path| path == Path::new("-")) {
        return filter(args);
    }
    let (mut found, unreadable) = input::each_file(&args.paths, |path, checked| File::of(path, &checked));
    if found.is_empty() && unreadable.is_empty() {
        return Err(input::nothing_found());
    }
    unreadable.iter().for_each(print_error);
    let mut tally = Tally { failed: unreadable.len(), ..Tally::default() };
    // Documents go first, so that a case follows only a document that was written.
    found.sort_by_key(|file| file.is_case);
    let (mut pins, mut folders) = (Pins::default(), BTreeSet::new());
    for file in &mut found {
        let Ok(formatted) = file.formatted.as_ref().inspect_err(|why| print_error(why)) else {
            tally.refused += 1;
            continue;
        };
        let repinned = (file.is_case && !pins.is_empty()).then(|| pins.follow(&check(formatted, FileKind::Test)));
        let repinned = repinned.flatten();
        let new = repinned.as_ref().unwrap_or(formatted);
        if *new == file.text {
            tally.unchanged += 1;
        } else if args.apply(file, new, repinned.is_some()).inspect_err(|it| print_error(&it.message)).is_err() {
            tally.failed += 1;
        } else {
            tally.changed += 1;
            if !file.pins.is_empty() && args.writes() {
                folders.extend(home_of_cases(&file.path));
            }
            pins.extend(std::mem::take(&mut file.pins));
        }
    }
    warn_of_stale_cases(&folders, &pins);
    note(&tally.summary(args.writes()));
    Ok(match tally {
        Tally { failed: 1.., .. } => Exit::Unusable,
        Tally { refused: 1.., .. } => Exit::Failed,
        Tally { changed: 1.., .. } if !args.writes() => Exit::Failed,
        _ => Exit::Clean,
    })
}

/// Standard input to standard output. What cannot be formatted is passed on as it is, so that an editor loses nothing.
fn filter(args: &Args) -> Result<Exit, Failure> {
    if args.paths.len() > 1 {
        return Err(Failure::unusable("`-` reads standard input, and cannot be given with other paths"));
    }
    let name = Path::new("standard input");
    let text = files::read_stream(io::stdin().lock(), name)?;
    let checked = check(&text, FileKind::Document);
    let formatted = formatted(name, &checked);
    if args.writes() {
        print(formatted.as_ref().unwrap_or(&text))?;
    }
    let formatted = formatted.map_err(|why| Failure::new(Exit::Failed, why))?;
    if args.writes() || formatted == text {
        return Ok(Exit::Clean);
    }
    print(if args.diff { difference(name, &text, &formatted) } else { "would format standard input\n".into() })?;
    Ok(Exit::Failed)
}

fn formatted(path: &Path, checked: &Checked<'_>) -> Result<String, String> {
    format_checked(checked, FileKind::of(path)).map_err(|refusal| {
        let name = path.to_string_lossy();
        let cause = match &refusal {
            Refusal::Mistake(found) => format!("\n{}", report::one_line(&name, checked, found)),
            Refusal::WouldChangeMeaning => String::new(),
        };
        format!("{} is left as it is: {refusal}{cause}", printable(&name))
    })
}

impl File {
    fn of(path: &Path, checked: &Checked<'_>) -> Self {
        let (formatted, is_case) = (formatted(path, checked), checked.case().is_some());
        let (text, formatted, pins) = match formatted {
            Ok(new) if is_case => (checked.text().to_owned(), Ok(new), Pins::default()),
            Ok(new) if new != checked.text() => {
                let pins = Pins::between(checked, &check(&new, FileKind::of(path)));
                (checked.text().to_owned(), Ok(new), pins)
            }
            other => (String::new(), other.map(|_| String::new()), Pins::default()),
        };
        Self { path: path.to_owned(), text, formatted, is_case, pins }
    }
}

impl Args {
    fn writes(&self) -> bool {
        !self.check && !self.diff
    }

    fn apply(&self, file: &File, new: &str, is_repinned: bool) -> Result<(), Failure> {
        if self.diff {
            return print(difference(&file.path, &file.text, new));
        }
        if self.writes() {
            files::rewrite(&file.path, new)?;
        }
        let is_laid_out = file.formatted.as_ref().is_ok_and(|formatted| *formatted != file.text);
        let verb = match (self.writes(), is_laid_out, is_repinned) {
            (true, _, false) => "formatted",
            (true, false, true) => "re-pinned",
            (true, true, true) => "formatted and re-pinned",
            (false, _, false) => "would format",
            (false, false, true) => "would re-pin",
            (false, true, true) => "would format and re-pin",
        };
        print(format!("{verb} {}\n", printable(&file.path.to_string_lossy())))
    }
}

/// A unified diff, which `patch -p0` applies. A file that is formatted has no hidden characters in its document,
/// but the page around it may.
fn difference(path: &Path, old: &str, new: &str) -> String {
    let name = path.to_string_lossy();
    let name = printable(&name);
    let diff = similar::TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(old, new);
    let diff = diff.unified_diff().header(&name, &name).to_string();
    let shown = |part: &str| {
        let words = part.trim_end_matches(['\t', '\r', '\n']);
        printable(words).into_owned() + &part[words.len()..]
    };
    diff.split_inclusive(['\t', '\r', '\n']).map(shown).collect()
}

/// The folder whose test cases may be a document's: its workspace, or else its own.
fn home_of_cases(document: &Path) -> Option<PathBuf> {
    settings::locate(document).or_else(|| Some(document.canonicalize().ok()?.parent()?.to_owned()))
}

/// Those that still pin an old digest, because they were not among the paths or could not be changed.
fn warn_of_stale_cases(folders: &BTreeSet<PathBuf>, pins: &Pins) {
    let outermost = folders.iter().filter(|folder| !folder.ancestors().skip(1).any(|outer| folders.contains(outer)));
    let here = Path::new(".").canonicalize().unwrap_or_default();
    let mut has_stale = false;
    for path in outermost.flat_map(|folder| files::walk(folder).0) {
        let is_stale = |text: String| pins.follow(&check(&text, FileKind::Test)).is_some();
        if FileKind::of(&path) == FileKind::Test && files::read_text(&path).is_ok_and(is_stale) {
            let name = path.strip_prefix(&here).unwrap_or(&path).display().to_string();
            note(&format!("warning: {name} pins the digest that its document had before it was formatted"));
            has_stale = true;
        }
    }
    if has_stale {
        note(
            "`aproc test --update-digest` re-pins them. Format a document together with its cases, and they follow it.",
        );
    }
}

impl Tally {
    fn summary(&self, has_written: bool) -> String {
        let counts = [
            (self.changed, if has_written { "changed" } else { "would change" }),
            (self.unchanged, "already formatted"),
            (self.refused + self.failed, "left alone"),
        ];
        let parts = counts.into_iter().filter(|&(count, _)| count > 0);
        let parts = parts.map(|(count, what)| format!("{} {what}", counted(count, "file")));
        parts.collect::<Vec<_>>().join(", ")
    }
}
