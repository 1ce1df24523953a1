//! What came of one test case. These types are protocol: `aproc test --json` prints them.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;

use super::{Aim, Case, Unread};

#[derive(Debug, Serialize)]
pub struct Report {
    pub path: String,
    pub name: String,
    #[serde(rename = "for")]
    pub process: Option<String>,
    pub document: Option<String>,
    pub verdict: Verdict,
    pub problems: Vec<Problem>,
    pub expectations: Vec<Judged>,
    /// `None` when the run did not close by itself.
    pub goal_reached: Option<bool>,
    pub ran: Vec<String>,
    /// Each failure of a phase that the case did not ask for.
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<String>,
    #[serde(skip)]
    pub covered: BTreeSet<Aim>,
    #[serde(skip)]
    pub took: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Passed,
    Failed,
    /// The case was not run.
    Refused,
}

#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    /// A line of the case.
    pub line: u32,
    pub message: String,
}

#[derive(Debug, Serialize)]
pub struct Judged {
    pub line: u32,
    pub expect: String,
    pub result: Finding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Finding {
    Met,
    NotMet,
    NotChecked,
}

impl Problem {
    pub fn at(line: u32, message: impl Into<String>) -> Self {
        Self { line, message: message.into() }
    }
}

impl Finding {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Met => "met",
            Self::NotMet => "not met",
            Self::NotChecked => "not checked",
        }
    }
}

impl Report {
    /// For a case whose document cannot run.
    pub fn unrunnable(case: &Case, why: &str) -> Self {
        Self::refused(case, vec![Problem::at(case.process.number, why)])
    }

    pub fn refused(case: &Case, problems: Vec<Problem>) -> Self {
        let (name, process) = (Some(case.name.value.clone()), Some(case.process.value.clone()));
        Unread { path: case.path.clone(), name, process, problems }.into()
    }
}

impl From<Unread> for Report {
    fn from(Unread { path, name, process, problems }: Unread) -> Self {
        let path = path.display().to_string();
        Self {
            name: name.unwrap_or_else(|| path.clone()),
            path,
            process,
            document: None,
            verdict: Verdict::Refused,
            problems,
            expectations: Vec::new(),
            goal_reached: None,
            ran: Vec::new(),
            notes: Vec::new(),
            record: None,
            covered: BTreeSet::new(),
            took: Duration::ZERO,
        }
    }
}
