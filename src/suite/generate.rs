//! Writes the cases that a document's suite lacks. Each is found by a simulated run, and is written
//! only once it has passed as a case. No file is ever replaced.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::{ErrorKind, Write as _};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::case::Expectation;
use super::courses::courses;
use super::coverage::{Decision, covered};
use super::explorer::{Course, Explorer, stand_in_words};
use super::trial::{self, Opening};
use super::{Aim, Case, Error, Report, Setting};
use crate::engine::{Process, fits};
use crate::event::{Content, slug};
use crate::plan::{Entry, Item};
use crate::store::at;

const LINE_WIDTH: usize = 100;

#[derive(Debug, Default, Serialize)]
pub struct Generated {
    pub document: String,
    pub written: Vec<String>,
    pub not_covered: Vec<Gap>,
    /// The reports of the cases that were written.
    #[serde(skip)]
    pub reports: Vec<Report>,
}

#[derive(Debug, Serialize)]
pub struct Gap {
    pub what: String,
    pub why: String,
}

struct Generator<'a> {
    setting: &'a Setting<'a>,
    process: &'a Process,
    folder: PathBuf,
    covered: BTreeSet<Aim>,
    names: BTreeSet<String>,
    generated: Generated,
}

/// `existing` are the reports of the cases that the document already has.
pub fn generate(setting: &Setting<'_>, existing: &[Report], wants_record: bool) -> Result<Generated, Error> {
    let (process, document) = (&*setting.nest.outer, &setting.subject.document.path);
    let mut generator = Generator {
        setting,
        process,
        folder: suite_folder(document),
        covered: covered(existing),
        names: BTreeSet::new(),
        generated: Generated { document: document.display().to_string(), ..Generated::default() },
    };
    let plan = &process.plan;
    // What a case is written for often covers a phase or an approval on its way, so those come last.
    let mut aims: Vec<_> = Aim::all(plan).collect();
    aims.sort_by_key(|aim| matches!(aim, Aim::Phase(_) | Aim::Gate(_, Decision::Approve)));
    let mut plain = vec![("approve-everything", Course::default())];
    if plan.phases.iter().any(|phase| matches!(phase.entry, Entry::Conditional { .. })) {
        plain.push(("skip-every-condition", Course { enters: Some(BTreeSet::new()), ..Course::default() }));
    }
    for (name, course) in plain.into_iter().filter(|_| generator.covered.is_empty()).collect::<Vec<_>>() {
        if let Err(why) = generator.attempt(name, course, None, wants_record)? {
            generator.generated.not_covered.push(Gap { what: format!("the case {name}"), why });
        }
    }
    let mut missed = Vec::new();
    for aim in aims {
        if !generator.covered.contains(&aim) {
            missed.extend(generator.pursue(aim, wants_record)?.err().map(|why| (aim, why)));
        }
    }
    let gaps = missed.into_iter().filter(|(aim, _)| !generator.covered.contains(aim));
    generator.generated.not_covered.extend(gaps.map(|(aim, why)| Gap { what: aim.name(plan), why }));
    Ok(generator.generated)
}

/// `pay.suite` for `pay.process.txt`, so that several documents can share a folder.
fn suite_folder(document: &Path) -> PathBuf {
    let stem = document.with_extension("");
    let is_doubled = stem.extension().is_some_and(|inner| inner.eq_ignore_ascii_case("process"));
    if is_doubled { &stem } else { document }.with_extension("suite")
}

impl Generator<'_> {
    /// The inner error says why the aim was not reached.
    fn pursue(&mut self, aim: Aim, wants_record: bool) -> Result<Result<(), String>, Error> {
        let (name, mut first_reason) = (self.case_name(aim), None);
        for course in courses(self.process, aim) {
            match self.attempt(&name, course, Some(aim), wants_record)? {
                Ok(()) => return Ok(Ok(())),
                Err(why) => first_reason = first_reason.or(Some(why)),
            }
        }
        Ok(Err(first_reason.unwrap_or_default()))
    }

    fn case_name(&self, aim: Aim) -> String {
        let plan = &self.process.plan;
        let name = slug(&match aim {
            Aim::Phase(id) => format!("enter-{}", plan[id].name),
            Aim::Gate(id, decision) => format!("{}-at-{}", decision.as_str(), plan[id].name),
            Aim::Edge(index) => {
                format!("take-{}", self.process.edge_name(&plan.edges[index as usize]).replace("->", "to"))
            }
        });
        let mut numbered = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}-{number}")));
        numbered.find(|name| !self.names.contains(name)).unwrap_or_default()
    }

    /// Follows a course, and writes it as a case if it closes, meets the aim and passes.
    fn attempt(
        &mut self,
        name: &str,
        course: Course,
        aim: Option<Aim>,
        wants_record: bool,
    ) -> Result<Result<(), String>, Error> {
        let items = self.process.plan.items.iter().filter(|item| item.required);
        let carried: Vec<_> = items.map(|item| (item.key.clone(), sample(item))).collect();
        let (mut explorer, opening) =
            (Explorer::new(course), Opening { case: name, carried: carried.clone(), casts: Vec::new() });
        let played = trial::play(self.setting, opening, &mut explorer, false)?;
        let close = match played.ending {
            Err(stop) => return Ok(Err(stop.to_string())),
            Ok(_) if aim.is_some_and(|aim| !played.covered.contains(&aim)) => {
                return Ok(Err("no run that was tried came to it".into()));
            }
            Ok(close) => close,
        };
        let (id, digest) = (&self.process.plan.id, self.setting.subject.shape_digest);
        let mut text = format!("TEST: {name}   for: {id}\n      digest: {digest}\n");
        carried.iter().for_each(|(key, words)| _ = writeln!(text, "carried: {key} = {words}"));
        explorer.given.iter().for_each(|(phase, answer)| _ = writeln!(text, "answer: {phase} = {answer}"));
        explorer.outside.iter().for_each(|phase| _ = writeln!(text, "stand-in: {phase} = {}", stand_in_words(phase)));
        _ = writeln!(text, "expect: {}", Expectation::Goal { reached: close.goal_reached }.words());
        text += &listing(played.ran.iter().filter(|phase| !phase.contains('/')));
        self.keep(name, &text, wants_record)
    }

    fn keep(&mut self, name: &str, text: &str, wants_record: bool) -> Result<Result<(), String>, Error> {
        let path = self.folder.join(format!("{name}.test.txt"));
        let report = match Case::read(&path, text) {
            Ok(case) => self.setting.test(&case, wants_record)?,
            Err(unread) => Report::from(*unread),
        };
        if let Some(problem) = report.problems.first() {
            return Ok(Err(format!("the run that reaches it cannot be written as a case: {}", problem.message)));
        }
        std::fs::create_dir_all(&self.folder).map_err(at(&self.folder))?;
        match std::fs::File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                return Ok(Err(format!("{} is in the way; remove it to have it written again", path.display())));
            }
            file => file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(at(&path))?,
        }
        self.names.insert(name.to_owned());
        self.covered.extend(&report.covered);
        self.generated.written.push(report.path.clone());
        self.generated.reports.push(report);
        Ok(Ok(()))
    }
}

/// Words of the item's type, where words can be.
fn sample(item: &Item) -> String {
    let samples = [format!("a sample {}", item.key), "{}".into(), "https://example.com/".into()];
    samples.iter().find(|words| fits(&Content::words(*words), &item.types)).unwrap_or(&samples[0]).clone()
}

/// An `expect: ran` line, wrapped. Nothing when no phase ran.
fn listing<'a>(phases: impl Iterator<Item = &'a String>) -> String {
    let mut lines: Vec<String> = Vec::new();
    for phase in phases {
        match lines.last_mut() {
            None => lines.push(format!("expect: ran {phase}")),
            Some(line) if line.len() + phase.len() + 3 <= LINE_WIDTH => _ = write!(line, ", {phase}"),
            Some(_) => lines.push(format!("        {phase}")),
        }
    }
    if lines.is_empty() { String::new() } else { lines.join(",\n") + "\n" }
}
