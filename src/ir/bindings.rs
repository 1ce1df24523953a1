//! The roster, the systems and the data.

use super::fields::Fields;
use super::{Bindings, Grant, Lowering, Role, Until, opening};
use crate::diagnostic::Rule;
use crate::syntax::{Key, Kind, Section, Text, Token, parse_grants, tree};

const ACCESS: [&str; 4] = ["read", "write", "trigger", "revoke"];
const GRANT_HELP: &str = "write `the system (read)`, with `read`, `write`, `trigger` or `revoke`; or `systems: none`";

impl<'s> Lowering<'s, '_> {
    pub(super) fn bindings(&mut self, roles: impl Iterator<Item = Option<Role<'s>>>) -> Bindings<'s> {
        let tree = self.tree;
        let mut fields = Fields::read(&tree.bindings, self.findings);
        fields.damaged |= tree.damaged;
        let missing: Vec<_> =
            Key::BINDINGS.iter().filter(|&&key| fields.lacks(key)).map(|key| format!("`{}:`", key.name())).collect();
        if !missing.is_empty() {
            let place = tree.heading(Section::Bindings).or(tree.header.first().map(|field| field.label));
            self.findings
                .add(
                    Rule::MissingBinding,
                    place.unwrap_or_default().span(),
                    format!("the bindings have no {}", missing.join(" or ")),
                )
                .help("give `roster:`, `systems:` and `data:` under `bindings:`, with `none` where nothing is needed");
        }
        let roster = fields.get(Key::Roster);
        Bindings {
            roster,
            pairs: roster.map_or(Vec::new(), |roster| self.pairs(roster, roles)),
            systems: fields.get(Key::Systems).map_or(Vec::new(), |systems| self.grants(systems)),
            data: fields.get(Key::Data),
        }
    }

    fn grants(&mut self, systems: Text<'s>) -> Vec<Grant<'s>> {
        if systems.words().next().is_some_and(|first| first.trim_end_matches(&[',', ';', '.', ':']).says("none")) {
            return Vec::new();
        }
        match parse_grants(systems, &self.tree.blanks) {
            Ok(grants) => grants.iter().map(|grant| self.grant(grant)).collect(),
            Err(place) => {
                self.findings
                    .add(Rule::MissingAccess, place, "the list of systems cannot be read from here on")
                    .help(GRANT_HELP);
                vec![Grant { words: systems, bounds: Vec::new(), caps: Vec::new() }]
            }
        }
    }

    fn grant(&mut self, grant: &tree::Grant<'s>) -> Grant<'s> {
        let is_open = self.tree.blanks.starting_at(grant.text.start) == Some(grant.text.span());
        let terms = || grant.terms.split(|term| matches!(term.kind, Kind::Comma | Kind::Semicolon));
        let is_access = |first: &Token<'_>| ACCESS.contains(&first.raw) || first.kind == Kind::Blank;
        let is_bound = |first: &Token<'_>| matches!(first.raw, "cap" | "from" | "until");
        // A name may have brackets of its own, as in `the customer system (CRM) (write)`.
        let opens_brackets = |term: &Token<'_>| is_access(term) && grant.text.before(term.start).raw.ends_with('(');
        if !is_open
            && !terms().any(|term| term.first().is_some_and(is_access))
            && !grant.terms.iter().any(opens_brackets)
        {
            let message = format!("nothing says what access a run has to {}", grant.text.quoted());
            self.findings.add(Rule::MissingAccess, opening(grant.text), message).help(GRANT_HELP);
        } else if let Some(&[_, word]) = grant
            .terms
            .array_windows()
            .find(|[mark, first]| mark.kind == Kind::Semicolon && !is_access(first) && !is_bound(first))
        {
            let message =
                format!("a semicolon starts another grant, and {} is no kind of access", word.text().quoted());
            self.findings.add(Rule::MissingAccess, word.span(), message).help(GRANT_HELP);
        }
        self.check_one_access(&grant.terms);
        let (mut bounds, mut caps) = (Vec::new(), Vec::new());
        for term in terms() {
            let [key, colon, first, ..] = *term else { continue };
            let value = grant.text.between(first.start, term[term.len() - 1].end());
            match (key.raw, colon.kind) {
                ("from", Kind::Colon) if first.raw != "trigger" => bounds.extend(self.cited(first.text())),
                ("until", Kind::Colon) => {
                    if let Some(Until::Phase(phase)) = self.until(value) {
                        bounds.push(phase);
                    }
                }
                ("cap", Kind::Colon) => caps.push(value),
                _ => {}
            }
        }
        Grant { words: grant.text, bounds, caps }
    }

    /// Finds `read, write`, `read/write` and `read and write`. After a colon, such words only say what is covered.
    fn check_one_access(&mut self, terms: &[Token<'s>]) {
        for grant in terms.split(|term| term.kind == Kind::Semicolon) {
            let [first, joiner, second, ..] = *grant else { continue };
            let joins = matches!(joiner.raw, "," | "/" | "+" | "&" | "and" | "or");
            if joins && ACCESS.contains(&first.raw) && ACCESS.contains(&second.raw) {
                let message = format!("`{}` and `{}` are two grants, written as one", first.raw, second.raw);
                self.findings
                    .add(Rule::JoinedAccess, first.span().to(second.span()), message)
                    .suggest(Some(format!("{}; {}", first.raw, second.raw)))
                    .help("put a semicolon between them, so that it is clear which one a cap limits");
            }
        }
    }
}
