//! The answers file, which is TOML with a table for each part of the document.

use std::collections::HashMap;
use std::fmt::Write as _;

use toml::{Table, Value};

use super::{Adoption, Name, Topic, levels, trial};
use crate::diagnostic::wording::slips;

/// Each refused answer takes several checks of the document to find, so the search stops here.
pub(super) const MOST_REFUSALS: usize = 20;

#[derive(Debug, thiserror::Error)]
pub enum AnswersError {
    #[error("{0}")]
    NotToml(#[from] toml::de::Error),
    /// A line for each, which starts with its name.
    #[error("{}", .0.join("\n"))]
    Refused(Vec<String>),
}

impl Adoption {
    /// Every question, with the answers so far. An empty string is no answer.
    pub fn answers_file(&self) -> String {
        let mut file = format!("# Answers for adopting {}. Each fills the blank marked »so«.\n", self.slug);
        if self.questions.iter().any(|question| question.topic == Topic::Level) {
            file.push_str("#\n");
            levels().lines().for_each(|line| _ = writeln!(file, "#   {line}"));
        }
        let mut firsts = HashMap::new();
        let mut order: Vec<_> = (self.questions.iter().enumerate())
            .map(|(index, question)| (*firsts.entry(&question.name.table).or_insert(index), index))
            .collect();
        order.sort_unstable();
        for (first, index) in order {
            let name = &self.questions[index].name;
            if first == index {
                _ = writeln!(file, "\n[{}]", Name::dotted(&name.table));
                self.phase(index).iter().flat_map(|it| it.lines()).for_each(|line| _ = writeln!(file, "#{line}"));
            }
            file.push('\n');
            for line in [self.excerpt(index), self.hints(index).join(" ")].iter().filter(|line| !line.is_empty()) {
                _ = writeln!(file, "# {line}");
            }
            let answer = Value::from(self.answers[index].as_deref().unwrap_or_default());
            _ = writeln!(file, "{} = {answer}", Name::dotted([&name.key]));
        }
        file
    }

    /// Takes the answers in a file. It need not have them all.
    pub fn read_answers(&mut self, file: &str) -> Result<(), AnswersError> {
        let known: HashMap<_, _> = self.questions.iter().enumerate().map(|(index, it)| (&it.name, index)).collect();
        let (mut answers, mut refusals) = (Vec::new(), Vec::new());
        for (name, value) in leaves(file.parse()?) {
            let answer = match (known.get(&name), value) {
                (None, _) => Err(self.unknown(&name, refusals.len() < MOST_REFUSALS)),
                (Some(_), Value::String(text)) if text.trim().is_empty() => continue,
                (Some(&question), Value::String(text)) => Ok((question, text)),
                (Some(&question), Value::Integer(number)) => Ok((question, number.to_string())),
                (Some(&question), Value::Datetime(date)) => Ok((question, date.to_string())),
                (Some(_), _) => Err("write the answer as words in quotes".into()),
            };
            match answer.and_then(|(question, text)| Ok((question, trial::tidy(&self.questions[question], &text)?))) {
                Ok(answer) => answers.push(answer),
                Err(why) => refusals.push(format!("{name}: {why}")),
            }
        }
        answers.sort_unstable();
        self.take_or_halve(&answers, &mut refusals);
        if refusals.is_empty() { Ok(()) } else { Err(AnswersError::Refused(refusals)) }
    }

    /// A sound file costs one check of the document, however many answers it has.
    fn take_or_halve(&mut self, answers: &[(usize, String)], refusals: &mut Vec<String>) {
        if answers.is_empty() || refusals.len() >= MOST_REFUSALS {
            return;
        }
        match (self.try_answers(answers), answers) {
            (Ok(()), _) => {}
            (Err(why), [(question, _)]) => refusals.push(format!("{}: {why}", self.questions[*question].name)),
            (Err(_), _) => {
                answers.chunks(answers.len().div_ceil(2)).for_each(|half| self.take_or_halve(half, refusals))
            }
        }
    }

    fn unknown(&self, name: &Name, guesses: bool) -> String {
        let written = name.to_string();
        let is_near = |known: &&Name| {
            known.key == name.key && name.table.is_empty() || slips(&written, &known.to_string(), 2).is_some()
        };
        let meant = self.questions.iter().take_while(|_| guesses).map(|question| &question.name).find(is_near);
        format!(
            "the reference asks no such question{}",
            meant.map_or(String::new(), |it| format!("; did you mean {it}?"))
        )
    }
}

/// Each value that is not a table.
fn leaves(file: Table) -> Vec<(Name, Value)> {
    let (mut leaves, mut tables) = (Vec::new(), vec![(Vec::new(), file)]);
    while let Some((path, table)) = tables.pop() {
        for (key, value) in table {
            match value {
                Value::Table(inner) => tables.push(([&path[..], &[key]].concat(), inner)),
                value => leaves.push((Name { table: path.clone(), key }, value)),
            }
        }
    }
    leaves
}
