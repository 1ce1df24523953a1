//! `aproc check`.

mod output;

use std::path::PathBuf;

use super::input::{self, Target};
use super::library::Judge;
use super::{Exit, Failure, note, print_error};
use crate::author::fix::{Repair, fix};
use crate::check::{Checked, FileKind};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::wording::{counted, quote};
use crate::files::{self, WriteError};
use crate::settings::{Choices, Mark, Selector};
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

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let (targets, mut unreadable) = input::targets(&args.paths, &args.exclude)?;
    let mut judge = args.judge(&targets)?;
    let failures = if args.fix { repair_all(&judge, &targets) } else { Vec::new() };
    let (mut results, errors) = judge.each(&targets, |target, checked| args.outcome(&judge, target, checked));
    unreadable.extend(errors);

    if args.write_baseline {
        for (target, _, outcome) in &mut results {
            let path = judge.baseline_path(target).to_owned();
            judge.baselines.entry(path).and_modify(|it| it.replace(&target.real, std::mem::take(&mut outcome.marks)));
        }
        for (path, baseline) in &mut judge.baselines {
            note(&format!("Wrote {}, which holds {}.", path.display(), counted(baseline.write()?, "fault")));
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

/// Says what was done, and returns the files that could not be written.
fn repair_all(judge: &Judge, targets: &[Target]) -> Vec<WriteError> {
    let (outcomes, _) = input::each_text(targets, |target, text| {
        let is_wanted = |found: &Diagnostic| target.settings.reports(&target.real, &judge.choices, found);
        let (text, repairs) = fix(&text, FileKind::of(&target.path), is_wanted)?;
        Some(files::rewrite(&target.path, &text).map(|()| (target, repairs)))
    });
    let (repaired, failures) = input::partition(outcomes);
    for (target, repairs) in repaired {
        for Repair { line, old, new } in &repairs {
            let done =
                if new.is_empty() { format!("removed {old:?}") } else { format!("{} for {}", quote(new), quote(old)) };
            note(&format!("Repaired {}:{line}: {done}", target.path.display()));
        }
    }
    failures
}

impl Args {
    fn judge(&self, targets: &[Target]) -> Result<Judge, Failure> {
        // Only the usual baseline may be absent.
        if let Some(path) = self.baseline.as_ref().filter(|_| !self.write_baseline) {
            files::read_text(path)?;
        }
        let mut judge = Judge {
            wants_runnable: self.runnable,
            choices: Choices { ignore: self.ignore.clone(), deny: self.deny.clone() },
            baseline: self.baseline.clone(),
            ..Judge::default()
        };
        if !self.no_baseline {
            judge.read_baselines(targets)?;
        }
        Ok(judge)
    }

    fn outcome(&self, judge: &Judge, target: &Target, mut checked: Checked<'_>) -> Outcome {
        let (text, mut marks) = (checked.text(), Vec::new());
        let hidden = if self.write_baseline {
            checked.amend(|all| all.retain(|found| Mark::of(found, text).map(|mark| marks.push(mark)).is_none()));
            marks.len()
        } else {
            judge.hide_known(target, &mut checked)
        };
        Outcome { marks, hidden, ..Outcome::new(&target.path, &checked, self.format) }
    }
}
