//! A test case as it is run: checked, with a line number for each part.

use std::path::{Path, PathBuf};

use super::Problem;
use super::answer::Answer;
use crate::check::{FileKind, check};
use crate::diagnostic::Span;
use crate::digest::Digest;
use crate::ir::case::{self as ir, Given};
use crate::report::advice;

#[derive(Clone, Debug)]
pub struct Case {
    pub path: PathBuf,
    pub(super) name: Line<String>,
    pub(super) process: Line<String>,
    pub(super) digest: Line<Digest>,
    pub(super) digest_span: Span,
    pub(super) carried: Vec<Line<(String, String)>>,
    /// Each with its phase, as `outer/inner`.
    pub(super) answers: Vec<Line<(String, Answer)>>,
    pub(super) stand_ins: Vec<Line<(String, String)>>,
    pub(super) expectations: Vec<Line<Expectation>>,
}

#[derive(Clone, Debug)]
pub struct Line<T> {
    pub number: u32,
    pub value: T,
}

#[derive(Clone, Debug)]
pub enum Expectation {
    Goal { reached: bool },
    Ran(Vec<String>),
    Prose(String),
}

/// A file that does not hold a sound test case.
#[derive(Clone, Debug)]
pub struct Unread {
    pub path: PathBuf,
    pub name: Option<String>,
    pub process: Option<String>,
    pub problems: Vec<Problem>,
}

impl Case {
    pub fn read(path: &Path, text: &str) -> Result<Self, Box<Unread>> {
        let checked = check(text, FileKind::Test);
        let number = |span: Span| checked.lines().position(span.start).line;
        let errors = checked.blocking();
        let mut problems: Vec<_> = errors.map(|error| Problem::at(number(error.span), advice(error))).collect();
        let unread = |problems| {
            let name = checked.case().and_then(|case| Some(case.name.as_ref()?.value.clone()));
            Box::new(Unread { path: path.to_owned(), name, process: checked.id(), problems })
        };
        let Some(case @ ir::Case { name: Some(name), process: Some(process), digest: Some(digest), .. }) =
            checked.case()
        else {
            return Err(unread(problems));
        };
        let mut answers = Vec::new();
        for Given { name, words } in &case.answers {
            match Answer::read(&words.value) {
                Ok(answer) => answers.push(Line { number: number(name.span), value: (name.value.to_string(), answer) }),
                Err(why) => problems.push(Problem::at(number(name.span), why)),
            }
        }
        if !problems.is_empty() {
            return Err(unread(problems));
        }
        let worded = |span, name, words: &str| Line { number: number(span), value: (name, words.to_owned()) };
        Ok(Self {
            path: path.to_owned(),
            name: Line { number: number(name.span), value: name.value.clone() },
            process: Line { number: number(process.span), value: process.value.clone() },
            digest: Line { number: number(digest.span), value: digest.value },
            digest_span: digest.span,
            carried: (case.carried.iter())
                .map(|Given { name, words }| worded(name.span, name.value.clone(), &words.value))
                .collect(),
            answers,
            stand_ins: (case.stand_ins.iter())
                .map(|Given { name, words }| worded(name.span, name.value.to_string(), &words.value))
                .collect(),
            expectations: (case.expectations.iter())
                .map(|expected| Line { number: number(expected.span), value: Expectation::of(&expected.value) })
                .collect(),
        })
    }

    /// The id of the process that it tests.
    pub fn process(&self) -> &str {
        &self.process.value
    }
}

impl Expectation {
    fn of(written: &ir::Expectation) -> Self {
        match written {
            ir::Expectation::GoalReached => Self::Goal { reached: true },
            ir::Expectation::GoalNotReached => Self::Goal { reached: false },
            ir::Expectation::Ran(phases) => Self::Ran(phases.iter().map(|phase| phase.value.to_string()).collect()),
            ir::Expectation::Prose(words) => Self::Prose(words.clone()),
        }
    }

    /// As it is written after `expect:`.
    pub fn words(&self) -> String {
        match self {
            Self::Goal { reached: true } => "goal reached".into(),
            Self::Goal { reached: false } => "goal not reached".into(),
            Self::Ran(phases) => format!("ran {}", phases.join(", ")),
            Self::Prose(words) => words.clone(),
        }
    }
}
