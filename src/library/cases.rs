//! A test case against its document.

use std::sync::Arc;

use super::answer::Answer;
use super::nest::{Indexed, Misfit, Nest, Phases as _};
use super::{File, Library};
use crate::diagnostic::wording::{quote, slips};
use crate::diagnostic::{Findings, Rule, Span};
use crate::ir::Set;
use crate::ir::case::{Case, Given};
use crate::plan::Plan;

impl<'f> Library<'f> {
    /// The document that a case pins, or else the newest with its id.
    pub fn subject_of(&self, case: &Case) -> Option<usize> {
        let versions = self.versions(&case.process.as_ref()?.value);
        versions.iter().find(|(at, _)| pins(case, self.files[*at])).or(versions.first()).map(|&(at, _)| at)
    }

    pub(super) fn check_case(&self, case: &Case, findings: &mut Findings) {
        let mut answers = Vec::new();
        for Given { name, words } in &case.answers {
            match Answer::read(&words.value) {
                Ok(answer) => answers.push((name, answer)),
                Err(why) => _ = findings.add(Rule::CaseMismatch, words.span, why),
            }
        }
        let Some(id) = &case.process else { return };
        let Some(document) = self.subject_of(case).map(|at| self.files[at]) else {
            return self.report_unknown(Rule::UnknownProcess, &id.value, id.span, findings);
        };
        if let Some(digest) = case.digest.as_ref().filter(|_| !pins(case, document)) {
            findings
                .add(
                    Rule::StaleDigest,
                    digest.span,
                    format!("{} has changed since this case was written", document.name),
                )
                .help("read what changed, and then run `aproc test --update-digest`");
        }
        let Some(outer) = document.detail().plan.clone() else { return };
        check_items(case, outer.plan(), id.span, findings);

        // Most cases stay in the outer process, and following every chain for each would be slow.
        let goes_inside = goes_inside(case);
        let nest = Nest::new(outer, |id| goes_inside.then(|| self.plan_of(id)).flatten().ok_or_else(String::new));
        let answers =
            answers.iter().map(|(name, answer)| (name.span, nest.vet_answer(&name.value.to_string(), answer)));
        let stand_ins =
            case.stand_ins.iter().map(|Given { name, .. }| (name.span, nest.vet_stand_in(&name.value.to_string())));
        let listed = case.listed().map(|name| (name.span, nest.vet_listed(&name.value.to_string())));
        for (span, outcome) in answers.chain(stand_ins).chain(listed) {
            // The outer document is told of an inner one that cannot be used.
            if let Err(Misfit::Name(message, meant)) = outcome {
                findings.add(Rule::CaseMismatch, span, message).suggest(meant);
            }
        }
    }

    fn plan_of(&self, id: &str) -> Option<Arc<Indexed>> {
        self.files[self.newest(id)?.0].detail().plan.clone()
    }
}

/// Whether it names a phase of an inner process.
pub(super) fn goes_inside(case: &Case) -> bool {
    case.paths().any(|path| path.value.0.len() > 1)
}

fn pins(case: &Case, document: &File) -> bool {
    case.digest.as_ref().is_some_and(|digest| document.detail().digests.contains(&digest.value))
}

fn check_items(case: &Case, plan: &Plan, header: Span, findings: &mut Findings) {
    let known: Set<_> = plan.items.iter().map(|item| &*item.key).collect();
    let mut given = Set::default();
    for Given { name, .. } in &case.carried {
        given.insert(&*name.value);
        if !known.contains(&*name.value) {
            let mut keys = plan.items.iter().take(100).map(|item| &*item.key);
            let meant = keys.find(|key| slips(&name.value, key, 2).is_some());
            given.extend(meant);
            let message = format!("the trigger of {} carries no item {}", plan.id, quote(&name.value));
            findings.add(Rule::CaseMismatch, name.span, message).suggest(meant);
        }
    }
    for item in plan.items.iter().filter(|item| item.required && !given.contains(&*item.key)) {
        findings
            .add(Rule::CaseMismatch, header, format!("this case does not carry the required item `{}`", item.key))
            .help(format!("add `carried: {} = …`", item.key));
    }
}
