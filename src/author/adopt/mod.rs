//! Turns a reference process into a team's own. Every value in the result comes from an answer.

mod answers;
mod page;
mod questions;
mod template;
mod trial;
mod wording;

use std::collections::HashMap;

use crate::author::fmt::{self, Refusal};
use crate::check::{Checked, FileKind, Kind};

pub use answers::AnswersError;
pub use questions::{Name, Question, Topic};
pub use wording::levels;

use page::Page;
use questions::Slot;
use trial::Reading;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is not a reference process, whose `owner:` and `effective:` are both blanks")]
    NotAReference,
    #[error("it has no `{0}:` line")]
    Incomplete(&'static str),
    #[error(transparent)]
    Unreadable(#[from] Refusal),
}

/// A reference process, and the answers that it has been given so far.
pub struct Adoption {
    /// The document as it will read, but for its blanks.
    template: String,
    /// The last part of its id.
    slug: String,
    questions: Vec<Question>,
    /// The blanks of the template, in order.
    slots: Vec<Slot>,
    /// The question for each blank that means the same wherever it stands.
    things: HashMap<String, usize>,
    /// How the template reads with no answers.
    baseline: Reading,
    page: Option<Page>,
    /// One for each question.
    answers: Vec<Option<String>>,
}

impl Adoption {
    /// `output` is what the result will be. As a page, it keeps the reference's own page, if there is one.
    pub fn of(reference: &Checked<'_>, output: FileKind) -> Result<Self, Error> {
        let block = fmt::format(&reference.block(), FileKind::Document)?;
        if reference.kind() != Kind::Reference {
            return Err(Error::NotAReference);
        }
        let (template, slug) = template::from_reference(&block)?;
        let (questions, slots) = questions::find(&template);
        let answers = vec![None; questions.len()];
        let things = questions.iter().enumerate().filter(|(_, question)| question.names_one_thing);
        let things = things.map(|(index, question)| (question.blank.clone(), index)).collect();
        let mut adoption =
            Self { template, slug, questions, slots, things, baseline: Reading::default(), page: None, answers };
        let unanswered = adoption.filled().text;
        adoption.baseline = Reading::of(&unanswered).0;
        adoption.page = (output == FileKind::Page).then(|| Page::of(reference, &unanswered));
        Ok(adoption)
    }

    pub fn slug(&self) -> &str {
        &self.slug
    }

    /// In the order of the document. Other methods take an index into these.
    pub fn questions(&self) -> &[Question] {
        &self.questions
    }

    pub fn unanswered(&self) -> impl Iterator<Item = usize> {
        (0..self.questions.len()).filter(|&question| self.answers[question].is_none())
    }

    /// Takes an answer, or says why it cannot stand where its blank does.
    pub fn answer(&mut self, question: usize, answer: &str) -> Result<(), String> {
        let answer = trial::tidy(&self.questions[question], answer)?;
        self.try_answers(&[(question, answer)])
    }

    /// The adopted document in the standard layout, on its page if that is kept. `None` while a question is unanswered.
    pub fn document(&self) -> Option<String> {
        let text = self.unanswered().next().is_none().then(|| self.filled().text)?;
        let text = fmt::format(&text, FileKind::Document).unwrap_or(text);
        Some(self.page.as_ref().map(|page| page.around(&text)).unwrap_or(text))
    }
}
