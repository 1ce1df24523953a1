//! A script that is made up as the run goes: a few chosen answers, and the obliging one everywhere else.

use std::collections::BTreeSet;

use super::answer::{Answer, Kind, Occasion};
use super::case::Line;
use super::script::Script;
use crate::library::nest::GOAL;

/// How one generated case is to go.
#[derive(Clone, Default)]
pub struct Course {
    /// Each is given once, when it first fits its phase. An on-call phase's `enter` must come first.
    pub chosen: Vec<Line<(String, Answer)>>,
    /// The only conditional phases to enter. `None` enters them all.
    pub enters: Option<BTreeSet<String>>,
}

impl Course {
    pub fn with(mut self, phase: &str, answer: Answer) -> Self {
        let at = if answer.kind == Kind::Enter { 0 } else { self.chosen.len() };
        self.chosen.insert(at, Line { number: 0, value: (phase.to_owned(), answer) });
        self
    }
}

pub struct Explorer {
    course: Course,
    pub given: Vec<(String, Answer)>,
    /// The phases that a real run would need a stand-in for.
    pub outside: BTreeSet<String>,
}

impl Explorer {
    pub fn new(course: Course) -> Self {
        Self { course, given: Vec::new(), outside: BTreeSet::new() }
    }

    fn obliging(&self, phase: &str, occasion: Occasion) -> Option<Kind> {
        let enters = self.course.enters.as_ref().is_none_or(|enters| enters.contains(phase));
        match occasion {
            Occasion::Approval | Occasion::Work => Some(Kind::Approve),
            Occasion::Condition if enters => Some(Kind::Enter),
            Occasion::Condition | Occasion::Failure { by_case: true } => Some(Kind::Skip),
            // An inner run must reach its goal for the outer one to go on. The outer goal is the owner's to judge.
            Occasion::Goal if phase != GOAL => Some(Kind::Approve),
            Occasion::Goal | Occasion::Job { .. } | Occasion::Failure { by_case: false } => None,
        }
    }
}

impl Script for Explorer {
    fn answer(&self, phase: &str, occasion: Occasion) -> Option<Line<Answer>> {
        let mut chosen = self.course.chosen.iter().map(|line| &line.value);
        let next = chosen.find(|(at, _)| at == phase).map(|(_, answer)| answer).filter(|answer| answer.fits(occasion));
        let answer = next.cloned().or_else(|| Some(Answer::new(self.obliging(phase, occasion)?, "")))?;
        Some(Line { number: 0, value: answer })
    }

    fn upcoming(&self) -> Option<&Line<(String, Answer)>> {
        self.course.chosen.first()
    }

    fn spend(&mut self, phase: &str, answer: &Answer) {
        let given = (phase.to_owned(), answer.clone());
        if let Some(index) = self.course.chosen.iter().position(|line| line.value == given) {
            self.course.chosen.remove(index);
        }
        self.given.push(given);
    }

    fn has_stand_in(&self, _: &str) -> bool {
        true
    }

    fn stand_in(&mut self, phase: &str, reaches_outside: bool) -> Option<String> {
        self.outside.extend(reaches_outside.then(|| phase.to_owned()));
        Some(stand_in_words(phase))
    }
}

pub fn stand_in_words(phase: &str) -> String {
    format!("what {phase} would deliver")
}
