//! Where a test run gets its answers and stand-ins.

use std::collections::{BTreeSet, HashMap, VecDeque};

use super::Case;
use super::answer::{Answer, Occasion};
use super::case::Line;

/// A phase is named by its path, `outer/inner`.
pub trait Script {
    /// The answer to give at a phase now, if there is one that fits. Lower lines are given first.
    fn answer(&self, phase: &str, occasion: Occasion) -> Option<Line<Answer>>;

    /// The answer that is first in line, with its phase. It may call for a phase that nothing asks about.
    fn upcoming(&self) -> Option<&Line<(String, Answer)>>;

    fn spend(&mut self, phase: &str, answer: &Answer);

    fn has_stand_in(&self, phase: &str) -> bool;

    /// Called once for each delivery of an agent that is not really sent its work.
    fn stand_in(&mut self, phase: &str, reaches_outside: bool) -> Option<String>;
}

/// A case's lines, taken in order for each phase.
pub struct Written<'a> {
    case: &'a Case,
    answers: HashMap<&'a str, VecDeque<usize>>,
    unused: BTreeSet<usize>,
    stand_ins: HashMap<&'a str, VecDeque<&'a str>>,
}

impl<'a> Written<'a> {
    pub fn new(case: &'a Case) -> Self {
        let unused = (0..case.answers.len()).collect();
        let mut script = Self { case, answers: HashMap::new(), unused, stand_ins: HashMap::new() };
        for (index, Line { value: (phase, _), .. }) in case.answers.iter().enumerate() {
            script.answers.entry(phase).or_default().push_back(index);
        }
        for Line { value: (phase, words), .. } in &case.stand_ins {
            script.stand_ins.entry(phase).or_default().push_back(words);
        }
        script
    }

    /// A phase's next answer, whether or not it fits.
    pub fn next(&self, phase: &str) -> Option<&'a Line<(String, Answer)>> {
        Some(&self.case.answers[*self.answers.get(phase)?.front()?])
    }

    pub fn unused(&self) -> impl Iterator<Item = &'a Line<(String, Answer)>> {
        self.unused.iter().map(|&index| &self.case.answers[index])
    }
}

impl Script for Written<'_> {
    fn answer(&self, phase: &str, occasion: Occasion) -> Option<Line<Answer>> {
        let Line { number, value: (_, answer) } = self.next(phase)?;
        answer.fits(occasion).then(|| Line { number: *number, value: answer.clone() })
    }

    fn upcoming(&self) -> Option<&Line<(String, Answer)>> {
        self.unused().next()
    }

    fn spend(&mut self, phase: &str, _: &Answer) {
        if let Some(index) = self.answers.get_mut(phase).and_then(VecDeque::pop_front) {
            self.unused.remove(&index);
        }
    }

    fn has_stand_in(&self, phase: &str) -> bool {
        self.stand_ins.contains_key(phase)
    }

    /// A phase's last stand-in serves every later delivery too.
    fn stand_in(&mut self, phase: &str, _: bool) -> Option<String> {
        let waiting = self.stand_ins.get_mut(phase)?;
        if waiting.len() > 1 { waiting.pop_front() } else { waiting.front().copied() }.map(str::to_owned)
    }
}
