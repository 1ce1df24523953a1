//! Handoffs, and what deviations share with them.

use std::cell::OnceCell;

use super::names::{as_key, is_key};
use super::{Bindings, Handoff, Lowering, Phase, Ref, Set, opening};
use crate::diagnostic::{Diagnostic, Findings, Rule};
use crate::syntax::scan::{self, any_of};
use crate::syntax::tree::{Party, Route};
use crate::syntax::{Kind, Text};

/// The most words in a counterparty's name.
const LONGEST_ROLE: usize = 8;
/// The most ids in `feeds:` that are searched.
const MOST_FEEDS: usize = 500;

/// Every short run of words in the roster, so that looking for a role does not read it again.
pub(crate) struct RosterPhrases<'s> {
    roster: Option<Text<'s>>,
    phrases: OnceCell<Set<String>>,
    /// The roles that it pairs with a holder.
    paired: Set<&'s str>,
}

impl<'s> RosterPhrases<'s> {
    pub fn new(roster: Option<Text<'s>>) -> Self {
        Self { roster, phrases: OnceCell::new(), paired: Set::default() }
    }

    pub fn names(&self, role: &str) -> bool {
        let phrases = self.phrases.get_or_init(|| {
            let lower = self.roster.unwrap_or_default().raw.to_lowercase();
            let words: Vec<_> =
                lower.split(|c: char| !c.is_alphanumeric() && c != '-').filter(|word| !word.is_empty()).collect();
            (1..=LONGEST_ROLE).flat_map(|length| words.windows(length).map(|phrase| phrase.join("-"))).collect()
        });
        phrases.contains(&as_key(role))
    }
}

impl<'s> Lowering<'s, '_> {
    pub(super) fn handoffs(&mut self, phases: &[Phase<'s>], bindings: &Bindings<'s>) -> Vec<Handoff<'s>> {
        let tree = self.tree;
        let paired = bindings.pairs.iter().map(|(role, _)| role.raw).collect();
        let roster = RosterPhrases { paired, ..RosterPhrases::new(bindings.roster) };
        let follows = OnceCell::new();
        let follows = |sender: usize, receiver: usize| {
            let edges: &Set<_> = follows.get_or_init(|| {
                let sources = phases.iter().map(|phase| phase.after.iter().flat_map(|after| &after.sources));
                sources
                    .enumerate()
                    .flat_map(|(to, sources)| sources.map(move |source| (source.phase.index, to)))
                    .collect()
            });
            edges.contains(&(sender, receiver))
        };
        tree.handoffs.iter().map(|route| self.handoff(route, &roster, &follows)).collect()
    }

    fn handoff(
        &mut self,
        route: &Route<'s>,
        roster: &RosterPhrases<'s>,
        follows: &dyn Fn(usize, usize) -> bool,
    ) -> Handoff<'s> {
        let mut handoff = Handoff {
            span: route.text.span(),
            from: Vec::with_capacity(route.from.len()),
            counterparties: Vec::new(),
            to: Vec::with_capacity(route.to.len()),
            destinations: Vec::new(),
            key: self.route_key(route),
            words: route.words.unwrap_or_default(),
            types: Vec::new(),
        };
        for party in &route.from {
            let name = self.without_question_mark(party.text);
            match self.names.find(name) {
                Some(phase) => handoff.from.push(phase),
                None => handoff.counterparties.extend(self.counterparty(name, roster)),
            }
        }
        let mut others = Vec::new();
        for party in &route.to {
            let name = self.without_question_mark(party.text);
            match self.names.find(name) {
                Some(phase) => handoff.to.push(phase),
                None => others.push(name),
            }
        }
        if handoff.to.is_empty() && others.len() > 1 {
            let whole = route.text.between(others[0].start, others[others.len() - 1].end());
            // In `the sales/marketing team` the slash is only prose, and in `team/slug` it is part of an id.
            let is_id = whole.is_one_word() && !whole.raw.contains('+');
            if (is_id || !others.iter().all(|other| other.is_one_word()))
                && !others.iter().any(|other| self.names.one_slip_from(other.raw).is_some())
            {
                others = vec![whole];
                if is_id {
                    self.check_fed(whole);
                }
            }
        }
        let sender = handoff.from.first().map(|sender| sender.index);
        let follows = |receiver| sender.is_some_and(|sender| follows(sender, receiver));
        let destination = |&other: &Text<'s>| {
            let is_role = roster.paired.contains(other.raw) && self.names.one_slip_from(other.raw).is_none();
            if is_role { Some(other) } else { self.destination(other, route, &follows) }
        };
        handoff.destinations = others.iter().filter_map(destination).collect();

        self.check_joiners(&route.from, Kind::Plus, "senders are joined with `+`, not `/`");
        if !handoff.to.is_empty() {
            self.check_joiners(&route.to, Kind::Slash, "receivers are separated with `/`, not `+`");
        }
        if handoff.destinations.len() == others.len() {
            self.check_words(route, "this handoff does not say what is handed over");
        }
        self.check_no_limit(handoff.words);
        handoff
    }

    /// A limit gives away a deviation that has lost its heading.
    fn check_no_limit(&mut self, words: Text<'s>) {
        if words.raw.ends_with(|last: char| last.is_ascii_digit())
            && let Some(key) = words.words().nth_back(1)
            && key.raw == "limit:"
            && words.spacing_at(key.start).is_apart()
        {
            self.findings
                .add(Rule::UnknownKey, key.span(), "only a deviation has a `limit:`, and this is under `handoffs:`")
                .help("put it under a `deviations:` line");
        }
    }

    /// A route that has run onto the line above it would be read as more words, and its edge lost.
    fn check_alone(&mut self, words: Text<'s>) {
        let bytes = words.raw.as_bytes();
        // Every arrow ends in `->` or holds this byte.
        if !scan::forwards(words.raw, any_of([b'>', 0xe2])).any(|at| bytes[at] != b'>' || bytes[..at].ends_with(b"-")) {
            return;
        }
        let tokens = self.atoms(words);
        let is_phase = |at: usize| tokens.get(at).is_some_and(|token| self.names.find(token.text()).is_some());
        let has_head = |at: usize| {
            let mark = tokens[at..]
                .iter()
                .take(2 * LONGEST_ROLE)
                .find(|token| matches!(token.kind, Kind::Colon | Kind::OpenBracket | Kind::Comma | Kind::Semicolon));
            mark.is_some_and(|mark| matches!(mark.kind, Kind::Colon | Kind::OpenBracket))
        };
        let opens_route =
            |&at: &usize| tokens[at].kind == Kind::Arrow && (is_phase(at - 1) || is_phase(at + 1)) && has_head(at);
        if let Some(at) = (1..tokens.len()).find(opens_route) {
            self.findings
                .add(
                    Rule::MisalignedLine,
                    tokens[at - 1].span().to(tokens[at].span()),
                    "another entry starts in the middle of this one",
                )
                .help("start it on a line of its own; if it is more of the sentence, write `to` for the arrow");
        }
    }

    /// `a/b` is another process's id, unless it is two phases that are not declared.
    fn check_fed(&mut self, id: Text<'s>) {
        let mut feeds = super::cited_ids(&self.tree.feeds).take(MOST_FEEDS);
        if !id.raw.starts_with("ref/") && !self.has_blank(id) && !feeds.any(|word| word.raw == id.raw) {
            self.findings
                .add(
                    Rule::PossibleSlip,
                    id.span(),
                    format!("{} names no phase, so it is read as another process", id.quoted()),
                )
                .help("list it under `feeds:` if it is one, and otherwise use the names of phases");
        }
    }

    fn counterparty(&mut self, name: Text<'s>, roster: &RosterPhrases<'s>) -> Option<Text<'s>> {
        let person = name.raw.strip_suffix("(person)");
        if self.has_blank(name) {
            return Some(name);
        }
        if person.is_none() && !name.is_one_word() && self.is_list_of_phases(name) {
            self.unclear(name, "these senders are not joined with `+`", "write `a + b -> c`");
            return None;
        }
        let is_open = roster.roster.is_none_or(|roster| self.has_blank(roster));
        let is_listed = roster.names(person.unwrap_or(name.raw));
        if person.is_some() {
            if !is_listed && !is_open {
                self.findings
                    .add(Rule::UnlistedCounterparty, name.span(), format!("{} is not in the roster", name.quoted()))
                    .help("a sender that is not a phase must be a role that `roster:` names");
            }
            return Some(name);
        }
        let is_role = is_listed || !name.is_one_word() && roster.roster.is_some_and(|roster| self.has_blank(roster));
        if is_role && name.raw != "trigger" && !self.names.is_line(name) && self.names.one_slip_from(name.raw).is_none()
        {
            return Some(name);
        }
        self.names.report_unknown(name, self.findings);
        None
    }

    /// A receiver that is no phase leaves the process, so a slip here would silently drop an edge.
    fn destination(&mut self, name: Text<'s>, route: &Route<'s>, follows: &dyn Fn(usize) -> bool) -> Option<Text<'s>> {
        if self.has_blank(name) {
            return Some(name);
        }
        if name.is_one_word() && is_key(&name.raw.replace('_', "-")) || self.names.one_slip_from(name.raw).is_some() {
            self.names.report_unknown(name, self.findings);
            return None;
        }
        let first = self.atoms(name).first().and_then(|first| self.names.find(first.text()));
        if self.is_list_of_phases(name) {
            self.unclear(name, "these receivers are not separated with `/`", "write `a -> b / c`");
        } else if let Some(first) =
            first.filter(|first| first.name.contains('-') || follows(first.index) || route.words.is_none())
        {
            self.missing_route_colon(first)
                .help("write `a -> b: words`; if the receiver is outside the process, start its name with `the`");
        } else if route.words.is_none() && !name.is_one_word() {
            self.unclear(
                name,
                "there is no colon between the receiver and what is handed over",
                "write `a -> b: what is handed over`",
            );
        } else {
            return Some(name);
        }
        None
    }

    fn is_list_of_phases(&self, text: Text<'s>) -> bool {
        let atoms = self.atoms(text);
        let mut words = atoms.iter().filter(|atom| atom.kind == Kind::Word && !["and", "or", "&"].contains(&atom.raw));
        words.clone().count() > 1 && words.all(|word| self.names.find(word.text()).is_some())
    }

    pub(super) fn unclear(&mut self, place: Text<'s>, message: &str, help: &str) {
        self.findings.add(Rule::UnclearRoute, opening(place), message).help(help);
    }

    pub(super) fn missing_route_colon(&mut self, receiver: Ref<'s>) -> &mut Diagnostic {
        self.findings
            .add(
                Rule::MissingColon,
                receiver.span,
                format!("`{}` is followed by other words, with no colon between", receiver.name),
            )
            .help("write `a -> b: words`, or `a -> b [key]: words`")
    }

    fn check_joiners(&mut self, side: &[Party<'s>], right: Kind, message: &str) {
        if let Some(wrong) = side.iter().filter_map(|party| party.joiner).find(|joiner| joiner.kind != right) {
            self.findings.add(Rule::WrongJoiner, wrong.span(), message).suggest(Some(if right == Kind::Plus {
                "+"
            } else {
                "/"
            }));
        }
    }

    pub(super) fn check_words(&mut self, route: &Route<'s>, message: &str) {
        match route.words.filter(|words| !words.is_empty()) {
            Some(words) => self.check_alone(words),
            None => {
                _ = self
                    .findings
                    .add(Rule::MissingWords, opening(route.text), message)
                    .help("add a colon, and then the words")
            }
        }
    }

    pub(super) fn route_key(&mut self, route: &Route<'s>) -> Option<Text<'s>> {
        let key = route.key?;
        if !self.has_blank(key) {
            check_key(key, self.findings);
        }
        Some(key)
    }
}

/// The key of a handoff, a deviation or a record.
pub(crate) fn check_key(key: Text<'_>, findings: &mut Findings) {
    if !is_key(key.raw) {
        findings
            .add(
                Rule::BadKey,
                key.span(),
                format!("the key {} is not lower-case words joined by hyphens", key.quoted()),
            )
            .suggest(Some(as_key(key.raw)).filter(|key| is_key(key)));
    }
}
