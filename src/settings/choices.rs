//! Which rules are turned off, and which are made errors.

use std::str::FromStr;

use serde::Deserialize;

use crate::diagnostic::{Rule, Weight};

/// A rule whose weight may be changed, or every warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Selector {
    Rule(Rule),
    Warnings,
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(code: &str) -> Result<Self, String> {
        match Rule::from_code(code) {
            None if code == "warnings" => Ok(Self::Warnings),
            None => Err(match Rule::nearest(code) {
                Some(meant) => format!("there is no rule called {code:?}; did you mean `{}`?", meant.code()),
                None => format!("there is no rule called {code:?}; `aproc explain` lists them all"),
            }),
            Some(rule) if rule.weight() == Weight::Blocking => {
                Err(format!("`{}` stops a run, and no setting changes that", rule.code()))
            }
            Some(rule) => Ok(Self::Rule(rule)),
        }
    }
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(code: String) -> Result<Self, String> {
        code.parse()
    }
}

/// The rules that one source of settings turns off, and those that it makes errors.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub ignore: Vec<Selector>,
    pub deny: Vec<Selector>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Treatment {
    Ignore,
    Deny,
}

impl Choices {
    /// A rule's own code outranks `warnings`.
    pub(super) fn treatment(&self, rule: Rule) -> Option<Treatment> {
        let selectors = [Some(Selector::Rule(rule)), (rule.weight() == Weight::Warning).then_some(Selector::Warnings)];
        selectors.into_iter().flatten().find_map(|selector| {
            let lists = [(&self.deny, Treatment::Deny), (&self.ignore, Treatment::Ignore)];
            lists.into_iter().find(|(list, _)| list.contains(&selector)).map(|(_, treatment)| treatment)
        })
    }
}
