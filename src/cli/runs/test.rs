//! `aproc test`.

use std::path::PathBuf;

use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};

use crate::cli::{Exit, Failure, print, print_error};
use crate::holder::Recall;
use crate::money::Money;
use crate::report::{json, printable};
use crate::store::at;
use crate::suite::{
    self, Coverage, Finder, Gathered, Generated, Live, Pin, Report, Setting, Suite, Verdict, junit, text,
};
use crate::workspace::{self, Workspace};

#[derive(clap::Args)]
pub struct Args {
    /// Test cases, folders of them, or documents whose cases to run [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Call no agent, and need no workspace: every delivery is made up
    #[arg(long)]
    simulate: bool,
    /// The most that each case may pay priced agents, such as "5 USD"
    #[arg(long, value_name = "AMOUNT", conflicts_with_all = ["simulate", "generate"])]
    budget: Option<Money>,
    /// List the phases, gate answers and deviations that no passing case reaches
    #[arg(long)]
    coverage: bool,
    /// Print each test run's record
    #[arg(long)]
    record: bool,
    /// Also write the results to a file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// First replace each stale digest with the document's present one
    #[arg(long, value_name = "KIND", num_args = 0..=1, require_equals = true, default_missing_value = "text")]
    update_digest: Option<Pin>,
    /// Write the cases that each document's suite lacks, and run the suite simulated
    #[arg(long)]
    generate: bool,
    /// The workspace's folder [default: that of the nearest aproc.toml]
    #[arg(long, short = 'w', value_name = "FOLDER")]
    workspace: Option<PathBuf>,
}

#[derive(Default, Serialize)]
struct Results {
    passed: bool,
    simulated: bool,
    cases: Vec<Report>,
    coverage: Vec<Coverage>,
    /// The cases whose digests were replaced.
    updated: Vec<String>,
    generated: Vec<Generated>,
    /// Why a document that was asked for has no tests to run.
    untested: Vec<String>,
}

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let simulated = args.simulate || args.generate;
    let mut finder = Finder::new(args.workspace.as_deref())?;
    let paths = if args.paths.is_empty() { &[".".into()][..] } else { &args.paths };
    let Gathered { suites, refused, .. } = suite::gather(&mut finder, paths, args.generate)?;
    let workspaces = suites.iter().map(|suite| finder.workspace(&suite.subject, !simulated && !suite.cases.is_empty()));
    let workspaces = workspaces.collect::<Result<Vec<_>, _>>().map_err(|error| match error {
        workspace::Error::NotFound(_) => Failure::new(Exit::Unusable, format!("{error}, and `--simulate` needs none")),
        error => error.into(),
    })?;
    let live = (!simulated).then(|| live(args.budget.clone())).transpose()?;

    let mut results = Results { simulated, ..Results::default() };
    refused.into_iter().try_for_each(|report| args.add(report, &mut results))?;
    for (suite, workspace) in suites.into_iter().zip(workspaces) {
        args.test(suite, workspace, live.as_ref(), &mut results)?;
    }
    if results.cases.is_empty() && results.untested.is_empty() {
        let sought = if args.generate { "no process that can run" } else { "no *.test.txt file" };
        results.untested.push(format!("found nothing to test: {sought}"));
    }
    args.conclude(results)
}

fn live(budget: Option<Money>) -> Result<Live, Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (keep, interruption) = Recall::pair();
    let _inside = runtime.enter();
    let [mut interrupt, mut terminate, mut hang_up] =
        [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?];
    runtime.spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hang_up.recv() => {}
        }
        drop(keep);
    });
    Ok(Live { runtime, interruption, budget })
}

impl Args {
    fn show(&self, text: impl FnOnce() -> String) -> Result<(), Failure> {
        if self.json { Ok(()) } else { print(text()) }
    }

    fn add(&self, report: Report, results: &mut Results) -> Result<(), Failure> {
        self.show(|| text::case(&report))?;
        results.cases.push(report);
        Ok(())
    }

    fn test(&self, suite: Suite, place: Workspace, live: Option<&Live>, results: &mut Results) -> Result<(), Failure> {
        let Suite { subject, cases, is_named } = suite;
        let (document, first) = (subject.document.path.display().to_string(), results.cases.len());
        let setting = match Setting::new(subject.clone(), place, live) {
            Ok(setting) => setting,
            Err(reasons) => {
                let why = format!("{document} cannot run:\n{}", reasons.join("\n"));
                results.untested.extend(cases.is_empty().then(|| why.clone()));
                return cases.iter().try_for_each(|case| self.add(Report::unrunnable(case, &why), results));
            }
        };
        for mut case in cases {
            if let Some(pin) = self.update_digest
                && suite::repin(&mut case, &subject, pin)?
            {
                let (path, kind) = (case.path.display().to_string(), if pin == Pin::Text { "text" } else { "shape" });
                self.show(|| format!("updated {}: it now pins the {kind} digest\n", printable(&path)))?;
                results.updated.push(path);
            }
            self.add(setting.test(&case, self.record)?, results)?;
        }
        if self.generate {
            let mut generated = suite::generate(&setting, &results.cases[first..], self.record)?;
            std::mem::take(&mut generated.reports).into_iter().try_for_each(|report| self.add(report, results))?;
            self.show(|| text::generated(&generated))?;
            results.generated.push(generated);
        }
        if results.cases.len() == first && (is_named || self.generate) {
            let hint = if self.generate { "" } else { "; `aproc test --generate` writes some" };
            results.untested.push(format!("no test case is for {document}{hint}"));
        }
        results.coverage.push(Coverage::of(document, &setting.process().plan, &results.cases[first..]));
        Ok(())
    }

    fn conclude(&self, mut results: Results) -> Result<Exit, Failure> {
        let exit = match results.cases.iter().all(|report| report.verdict == Verdict::Passed) {
            _ if !results.untested.is_empty() => Exit::Unusable,
            true => Exit::Clean,
            false => Exit::Failed,
        };
        results.passed = exit == Exit::Clean;
        if self.json {
            print(json::to_text(&results)?)?;
        } else if !results.cases.is_empty() {
            let coverage = results.coverage.iter().filter(|_| self.coverage || self.generate).map(text::coverage);
            print(coverage.collect::<String>() + &text::summary(&results.cases, results.simulated))?;
        }
        results.untested.iter().for_each(print_error);
        if let Some(path) = &self.junit {
            let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
            folder.and_then(|()| std::fs::write(path, junit::render(&results.cases))).map_err(at(path))?;
        }
        Ok(exit)
    }
}
