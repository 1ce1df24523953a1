//! How a question is put, at a prompt and in an answers file.

use super::trial::NONE;
use super::{Adoption, Topic};
use crate::check::{FileKind, check};
use crate::diagnostic::Span;
use crate::ir::Role;
use crate::plan::Level;
use crate::syntax::Text;

/// What each level means.
pub fn levels() -> String {
    Level::ALL.map(|level| format!("{:12}{}", level.as_str(), level.meaning())).join("\n")
}

/// How many bytes of its sentence are shown on each side of a blank.
const EXCERPT: u32 = 60;

impl Adoption {
    /// The phase that a question is about, with the answers so far.
    pub fn phase(&self, question: usize) -> Option<String> {
        self.questions[question].phase.map(|span| format!("  {}", self.with_answers(span)))
    }

    /// The blank in the words around it, on one line. Blanks inside it show their answers, where they have them.
    pub fn excerpt(&self, question: usize) -> String {
        let (blank, sentence) = (self.questions[question].first, self.questions[question].sentence);
        let source = Text::whole(&self.template);
        let start = self.template.ceil_char_boundary(blank.start.saturating_sub(EXCERPT).max(sentence.start) as usize);
        let end = self.template.floor_char_boundary((blank.end + EXCERPT).min(sentence.end) as usize);
        let (before, after) = (source.between(start as u32, blank.start), source.between(blank.end, end as u32));
        let (is_start, is_end) = (before.start == sentence.start, after.end() == sentence.end);
        // A word that was cut in two is left out.
        let start = before.words().nth(usize::from(!is_start)).map_or(blank.start, |word| word.start);
        let end = after.words().nth_back(usize::from(!is_end)).map_or(blank.end, Text::end);
        let line = format!(
            "{}{}»{}«{}{}",
            if is_start { "" } else { "… " },
            self.with_answers(Span { start, end: blank.start }),
            self.blank_with_answers(question),
            self.with_answers(Span { start: blank.end, end }),
            if is_end { "" } else { " …" },
        );
        Text::whole(&line).normalised()
    }

    fn blank_with_answers(&self, question: usize) -> String {
        let shown = |part: &str| {
            let (before, inner) = part.split_at(part.rfind('<')?);
            let other = *self.things.get(inner).filter(|&&other| other != question)?;
            Some(format!("{before}{}", self.answers[other].as_ref()?))
        };
        self.questions[question].blank.split_inclusive('>').map(|part| shown(part).unwrap_or(part.into())).collect()
    }

    fn with_answers(&self, span: Span) -> String {
        let slots = &self.slots[self.slots.partition_point(|slot| slot.span.start < span.start)..];
        let (mut text, mut done) = (String::new(), span.start as usize);
        for slot in slots.iter().take_while(|slot| slot.span.end <= span.end) {
            if let Some(answer) = &self.answers[slot.question] {
                text.extend([&self.template[done..slot.span.start as usize], answer]);
                done = slot.span.end as usize;
            }
        }
        text + &self.template[done..span.end as usize]
    }

    /// What form the answer takes, a line for each thing to know. It suggests no value.
    pub fn hints(&self, question: usize) -> Vec<String> {
        let question = &self.questions[question];
        let form = match question.topic {
            Topic::Team => Some("Your team's part of the id, in lower case with no spaces.".into()),
            Topic::Owner => Some("Who answers for this document, and decides its next version.".into()),
            Topic::Effective => Some("The date that it takes effect, as year-month-day.".into()),
            Topic::Level => Some("One of manual, assisted, supervised, autonomous and never.".into()),
            Topic::Time => Some("A length of time, a date or the name of a phase.".into()),
            Topic::Cadence => Some("How often, as a length of time.".into()),
            Topic::Roster => Some(format!("`role: holder`, parted by commas, or a sentence. Roles: {}.", self.roles())),
            Topic::Other => None,
        };
        let unit = question.unit.map(|unit| format!("A bare number counts {unit}."));
        let none = question.optional_key.map(|key| format!("`{NONE}` leaves `{}:` out.", key.name()));
        let places = (question.places > 1).then(|| format!("This answer is used in {} places.", question.places));
        [form, unit, none, places].into_iter().flatten().collect()
    }

    fn roles(&self) -> String {
        let text = self.filled().text;
        let checked = check(&text, FileKind::Document);
        let phases = checked.document().into_iter().flat_map(|(it, _)| it.work());
        let mut seen = std::collections::HashSet::new();
        let roles = phases.filter_map(|phase| match phase.owner? {
            Role::Named(role) => Some(role.normalised()).filter(|role| seen.insert(role.clone())),
            Role::Starter(_) => None,
        });
        roles.collect::<Vec<_>>().join(", ")
    }
}
