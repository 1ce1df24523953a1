//! `runs process`, `from:`, `feeds:` and `fed by:`, each against the document that it names.

use super::{Citation, Library, Process, Tie};
use crate::diagnostic::{Findings, Rule};

impl Library<'_> {
    pub(super) fn check_citations(&self, index: usize, process: &Process, findings: &mut Findings) {
        for citation in &process.citations {
            let (id, span) = (&citation.id.value, citation.id.span);
            // The document alone shows what is wrong with that.
            if process.id.as_ref().is_some_and(|own| own.value == *id) {
                continue;
            }
            // A reference process names the processes that its adopter is to have.
            let may_be_elsewhere = process.is_reference || id.starts_with("ref/");
            match (citation.tie, self.newest(id)) {
                (Tie::Runs, Some(inner)) if !may_be_elsewhere => self.check_inner(index, citation, inner, findings),
                (Tie::Runs, None) if !may_be_elsewhere => self.report_unknown(Rule::UnknownProcess, id, span, findings),
                (Tie::From, _) => self.check_origin(citation, findings),
                (Tie::Feeds | Tie::FedBy, Some(other)) => self.check_neighbour(process, citation, other, findings),
                (Tie::Feeds | Tie::FedBy, None) if !may_be_elsewhere => {
                    self.report_unknown(Rule::UnknownNeighbour, id, span, findings);
                }
                _ => {}
            }
        }
    }

    fn check_inner(&self, outer: usize, citation: &Citation, (at, inner): (usize, &Process), findings: &mut Findings) {
        let (id, span, file) = (&citation.id.value, citation.id.span, &self.files[at].name);
        if inner.is_reference {
            findings
                .add(Rule::InnerCannotRun, span, format!("`{id}` is a reference process, so no run of it can start"))
                .help(format!("adopt {file}, and run your own copy"));
        } else if !self.files[at].is_runnable {
            findings
                .add(Rule::InnerCannotRun, span, format!("`{id}` has errors, so no run of it can start"))
                .help(format!("repair {file}"));
        }
        if let Some(ring) = self.ring(outer, at) {
            findings
                .add(Rule::RunsItself, span, format!("running `{id}` leads back to this process{ring}"))
                .help("to do work again, add a deviation that leads back to it");
        }
        let (Some(cited), Some(newest)) = (citation.version, inner.version) else { return };
        if cited > newest {
            findings
                .add(Rule::UnknownVersion, span, format!("there is no v{cited} of `{id}`: {file} is v{newest}"))
                .help("cite the version that this phase was written against");
        } else if cited < newest {
            let from = inner.effective.map_or(String::new(), |date| format!(" from {date}"));
            findings
                .add(
                    Rule::InnerMovedOn,
                    span,
                    format!("this phase was written against v{cited} of `{id}`, but v{newest} is what runs{from}"),
                )
                .help(format!("read what changed in {file}, and then cite v{newest}"));
        }
    }

    /// `from:` is no dependency, so it is compared only with a reference that is itself being checked.
    fn check_origin(&self, citation: &Citation, findings: &mut Findings) {
        let id = &citation.id.value;
        let newest = self.versions(id).iter().find(|(at, _)| *at < self.checked);
        let Some((at, origin)) = newest.filter(|(_, origin)| origin.is_reference) else { return };
        let (Some(taken), Some(newest), file) = (citation.version, origin.version, &self.files[*at].name) else {
            return;
        };
        let message = format!("this was adopted from v{taken} of `{id}`, and {file} is v{newest}");
        let help = match taken.cmp(&newest) {
            std::cmp::Ordering::Less => {
                "nothing is obliged; if you take the later version, amend this document to say so"
            }
            std::cmp::Ordering::Greater => "name the version that was adopted, or bring the reference up to date",
            std::cmp::Ordering::Equal => return,
        };
        findings.add(Rule::ReferenceDrift, citation.id.span, message).help(help);
    }

    fn check_neighbour(&self, own: &Process, citation: &Citation, other: (usize, &Process), findings: &mut Findings) {
        let (mirror, says, section) = match citation.tie {
            Tie::Feeds => (Tie::FedBy, "feeds", "fed by:"),
            _ => (Tie::Feeds, "is fed by", "feeds:"),
        };
        let Some(own_id) = own.id.as_ref().filter(|_| own.is_reference == other.1.is_reference) else { return };
        if !other.1.cites(mirror, &own_id.value) {
            let message = format!("this process {says} `{}`, which does not say so", citation.id.value);
            let help = format!("add `{}` under `{section}` in {}", own_id.value, self.files[other.0].name);
            findings.add(Rule::OneSidedFeed, citation.id.span, message).help(help);
        }
    }
}
