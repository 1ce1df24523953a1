//! `aproc check`.

mod output;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::input::{self, Target};
use super::{Exit, Failure, print_error};
use crate::author::fix::{Repair, fix};
use crate::check::{Checked, FileKind};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::wording::{counted, quote};
use crate::files::{self, WriteError};
use crate::library::{File, Library};
use crate::report::printable;
use crate::settings::{Baseline, Choices, Mark, Selector};
use output::{Format, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// Files and folders [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Count each blank in a reference process as an error
    #[arg(long)]
    runnable: bool,
    /// Make the safe repairs first. None changes a level, an owner, a gate or an edge
    #[arg(long)]
    fix: bool,
    /// Leave out a rule, or `warnings`
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    ignore: Vec<Selector>,
    /// Count a warning, or all `warnings`, as errors
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    deny: Vec<Selector>,
    /// In a folder, leave out these paths, written as in .gitignore
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// The faults to put up with [default: aproc-baseline.json, beside aproc.toml]
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Put up with every fault found now, except those that stop a run
    #[arg(long)]
    write_baseline: bool,
    /// Report the faults in the baseline too
    #[arg(long, conflicts_with_all = ["baseline", "write_baseline"])]
    no_baseline: bool,
}

/// How each file is judged.
struct Judge<'a> {
    args: &'a Args,
    choices: Choices,
    baselines: HashMap<PathBuf, Baseline>,
}

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let (targets, mut unreadable) = input::targets(&args.paths, &args.exclude)?;
    let mut judge = Judge::new(args, &targets)?;
    let mut failures = Vec::new();
    if args.fix {
        let (repairs, _) = input::each_text(&targets, |target, text| judge.repair(target, &text));
        for repair in repairs {
            repair.map_or_else(|error| failures.push(error), |line| eprint!("{line}"));
        }
    }

    let (mut results, errors) = input::each_text(&targets, |target, text| {
        let name = target.settings.name_of(&target.real, &target.path);
        let (file, outcome) = File::read(name, FileKind::of(&target.path), text, |checked| {
            (!target.passes_over(&checked)).then(|| judge.outcome(target, checked, Vec::new()))
        });
        Some((target, file, outcome?))
    });
    unreadable.extend(errors);
    let across = across_files(&results.iter().map(|(target, file, _)| (*target, file)).collect::<Vec<_>>());
    let again =
        input::in_parallel(across, |(at, more)| (at, judge.outcome(results[at].0, results[at].1.check(), more)));
    again.into_iter().for_each(|(at, outcome)| results[at].2 = outcome);

    if args.write_baseline {
        for (target, _, outcome) in &mut results {
            let path = judge.baseline_path(target).to_owned();
            judge.baselines.entry(path).and_modify(|it| it.replace(&target.real, std::mem::take(&mut outcome.marks)));
        }
        for (path, baseline) in &mut judge.baselines {
            eprintln!(
                "Wrote {}, which holds {}.",
                printable(&path.to_string_lossy()),
                counted(baseline.write()?, "fault")
            );
        }
    }
    output::print_all(args, &results, &unreadable)?;
    unreadable.iter().for_each(print_error);
    failures.iter().for_each(print_error);
    let exit = if !unreadable.is_empty() || !failures.is_empty() {
        Exit::Unusable
    } else if results.is_empty() {
        return Err(input::nothing_found());
    } else if results.iter().any(|(.., outcome)| outcome.errors > 0) {
        Exit::Failed
    } else {
        Exit::Clean
    };
    // The program is about to end, which frees a library faster than dropping it does.
    std::mem::forget(results);
    Ok(exit)
}

/// For each file that is at odds with another, its index and what is wrong. Each workspace is a library of its own.
fn across_files(files: &[(&Target, &File)]) -> Vec<(usize, Vec<Diagnostic>)> {
    let mut libraries: HashMap<_, Vec<_>> = HashMap::new();
    files.iter().enumerate().for_each(|(at, (target, _))| libraries.entry(&target.settings.root).or_default().push(at));
    let mut across = Vec::new();
    for (root, members) in libraries {
        let members_and_files = || members.iter().map(|&at| files[at]);
        let others = input::cited_by(&members_and_files().collect::<Vec<_>>());
        let is_whole = root.is_some() || members_and_files().any(|(target, _)| target.walked);
        let library = Library::new(members_and_files().map(|(_, file)| file).collect(), &others, is_whole);
        let findings = input::in_parallel((0..members.len()).collect(), |index| library.findings(index));
        across.extend(members.iter().copied().zip(findings).filter(|(_, findings)| !findings.is_empty()));
    }
    across
}

impl<'a> Judge<'a> {
    fn new(args: &'a Args, targets: &[Target]) -> Result<Self, Failure> {
        if let Some(path) = args.baseline.as_ref().filter(|_| !args.write_baseline) {
            files::read_text(path)?;
        }
        let choices = Choices { ignore: args.ignore.clone(), deny: args.deny.clone() };
        let mut judge = Self { args, choices, baselines: HashMap::new() };
        for target in targets.iter().filter(|_| !args.no_baseline) {
            let path = judge.baseline_path(target);
            if !judge.baselines.contains_key(path) {
                judge.baselines.insert(path.to_owned(), Baseline::read(path)?);
            }
        }
        Ok(judge)
    }

    fn baseline_path<'t>(&self, target: &'t Target) -> &'t Path
    where
        'a: 't,
    {
        self.args.baseline.as_deref().unwrap_or(&target.settings.baseline)
    }

    /// `None` if there is nothing to repair, and otherwise the lines that say what was done.
    fn repair(&self, target: &Target, text: &str) -> Option<Result<String, WriteError>> {
        let is_wanted = |found: &Diagnostic| target.settings.reports(&target.real, &self.choices, found);
        let (text, repairs) = fix(text, FileKind::of(&target.path), is_wanted)?;
        let said = repairs.iter().map(|Repair { line, old, new }| {
            let done =
                if new.is_empty() { format!("removed {old:?}") } else { format!("{} for {}", quote(new), quote(old)) };
            printable(&format!("Repaired {}:{line}: {done}", target.path.display())).into_owned() + "\n"
        });
        Some(files::rewrite(&target.path, &text).map(|()| said.collect()))
    }

    fn outcome(&self, target: &Target, mut checked: Checked<'_>, more: Vec<Diagnostic>) -> Outcome {
        if self.args.runnable {
            checked.require_runnable();
        }
        let (text, mut marks, mut hidden) = (checked.text(), Vec::new(), 0);
        checked.amend(|diagnostics| {
            diagnostics.extend(more);
            if diagnostics.is_empty() {
                return;
            }
            target.settings.weigh(&target.real, &self.choices, diagnostics);
            if self.args.write_baseline {
                diagnostics.retain(|found| Mark::of(found, text).map(|mark| marks.push(mark)).is_none());
                hidden = marks.len();
            } else if let Some(baseline) = self.baselines.get(self.baseline_path(target)) {
                hidden = baseline.hide(&target.real, text, diagnostics);
            }
        });
        Outcome { marks, hidden, ..Outcome::new(&target.path, &checked, self.args.format) }
    }
}
