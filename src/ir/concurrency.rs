//! Reads the prose of `concurrency:`, a clause at a time. Doubt always gives one run at a time.

use super::Header;
use crate::plan::{Clash, Concurrency, Overlap};

const NEGATIONS: &[&str] =
    &["never", "not", "no", "cannot", "nor", "neither", "without", "forbidden", "prohibited", "disallowed"];
const CONDITIONS: &[&str] =
    &["only", "unless", "except", "if", "when", "provided", "until", "but", "outside", "during"];
const RESTRICTIONS: &[&str] = &[
    "one",
    "two",
    "per",
    "single",
    "same",
    "second",
    "must",
    "most",
    "limit",
    "limited",
    "exclusive",
    "serial",
    "serially",
    "turn",
    "different",
    "separate",
];
const OVERLAPPING: &[&str] = &["overlap", "overlaps", "overlapping", "parallel", "concurrent", "concurrently"];
const PERMITTING: &[&str] =
    &["runs", "run", "may", "can", "freely", "always", "in", "is", "are", "allowed", "fine", "many", "several"];
const ARTICLES: &[&str] = &["a", "an", "the", "one", "same", "any", "each", "given", "single"];
const NOT_SUBJECTS: &[&str] = &["run", "at", "per", "single", "process", "second", "new"];
const PERIODS: &[&str] = &["minute", "hour", "day", "night", "week", "month", "quarter", "year"];

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    MayOverlap,
    OneAtATime,
    OnePerSubject,
    /// Runs do not affect each other.
    Independent,
    /// A cap above one, or a remark. Neither forbids overlap.
    Unenforced,
    /// It restricts overlap in a way that was not understood.
    Unread,
}

impl Header<'_> {
    pub fn concurrency(&self) -> Concurrency {
        read(self.concurrency.unwrap_or_default().normalised())
    }
}

fn read(words: String) -> Concurrency {
    let lower = words.to_lowercase().replace(" - ", ",").replace("n't", " not").replace("n’t", " not");
    let (mut meanings, mut clashes) = (Vec::new(), Vec::new());
    for clause in lower.split([',', ';', ':', '.', '–', '—', '(', ')']) {
        let words: Vec<_> = clause.split_whitespace().collect();
        let (permits, clause) = Clause::after_permission(&words);
        meanings.extend(permits.then_some(Meaning::MayOverlap));
        let clash = clause.clash();
        clashes.extend(clash);
        meanings.extend(clause.meaning(clash.is_some()));
    }
    let says = |meaning| meanings.contains(&meaning);
    let (overlap, understood) = if says(Meaning::OneAtATime) {
        (Overlap::OneAtATime, !says(Meaning::MayOverlap) && !says(Meaning::OnePerSubject))
    } else if says(Meaning::OnePerSubject) {
        (Overlap::OnePerSubject, true)
    } else if says(Meaning::MayOverlap) && !says(Meaning::Unread) && clashes.is_empty() {
        (Overlap::Free, true)
    } else {
        (Overlap::OneAtATime, false)
    };
    // Joining or refusing loses a run, so neither is done on a guess about which runs clash.
    let agreed = clashes.first().copied().filter(|&first| understood && clashes.iter().all(|&clash| clash == first));
    let says_more =
        !understood || says(Meaning::Unenforced) || says(Meaning::Unread) || agreed.is_none() && !clashes.is_empty();
    Concurrency { says_more: says_more && !words.is_empty(), words, overlap, clash: agreed.unwrap_or(Clash::Queue) }
}

struct Clause<'a>(&'a [&'a str]);

impl<'a> Clause<'a> {
    /// Whether the clause opens by plainly allowing overlap, and what is left of it.
    fn after_permission(words: &'a [&'a str]) -> (bool, Self) {
        let length = words.iter().take_while(|word| PERMITTING.contains(word) || OVERLAPPING.contains(word)).count();
        let (opening, rest) = words.split_at(length);
        let permits = Clause(opening).any(OVERLAPPING) && rest.first().is_none_or(|&next| next == "and");
        let rest = if permits { rest } else { words };
        (permits, Self(rest.strip_prefix(&["and"]).unwrap_or(rest)))
    }

    fn any(&self, words: &[&str]) -> bool {
        self.0.iter().any(|word| words.contains(word))
    }

    fn has(&self, phrases: &[&str]) -> bool {
        let starts = |at: usize, phrase: &str| {
            phrase.split(' ').enumerate().all(|(step, word)| self.0.get(at + step) == Some(&word))
        };
        phrases.iter().any(|phrase| (0..self.0.len()).any(|at| starts(at, phrase)))
    }

    /// `only one` is no condition.
    fn is_conditional(&self) -> bool {
        self.0
            .iter()
            .enumerate()
            .any(|(at, &word)| CONDITIONS.contains(&word) && (word, self.0.get(at + 1)) != ("only", Some(&"one")))
    }

    fn clash(&self) -> Option<Clash> {
        if self.any(NEGATIONS) || self.is_conditional() || self.any(&["rather", "instead", "may", "or"]) {
            return None;
        }
        let joins =
            self.has(&["joins it", "joins the", "joins that", "join it", "join the", "is joined", "are joined"]);
        let refused = self.has(&["is refused", "are refused", "is rejected", "are rejected"]);
        match (joins, refused, self.any(&["queued", "waits", "wait"])) {
            (_, _, true) => Some(Clash::Queue),
            (true, false, false) => Some(Clash::Join),
            (false, true, false) => Some(Clash::Refuse),
            _ => None,
        }
    }

    /// What runs are counted by: `ticket` in `per ticket` or `for the same ticket`.
    fn subject(&self) -> Option<&str> {
        let counts = self.any(&["each", "same", "any"]) || self.any(OVERLAPPING);
        let lead = self.0.iter().position(|&word| word == "per" || word == "for" && counts)?;
        self.0[lead + 1..].iter().copied().find(|word| !ARTICLES.contains(word))
    }

    /// One run for each subject, or one in all where there is none.
    fn exclusion(&self) -> Meaning {
        match self.subject() {
            Some(period) if PERIODS.contains(&period) => Meaning::Unread,
            None | Some("process") => Meaning::OneAtATime,
            Some(_) => Meaning::OnePerSubject,
        }
    }

    /// `one run at a time`, `one per site`, `one case is one run`.
    fn limit_of_one(&self) -> Option<Meaning> {
        // `no more than one` limits, where `more than one` and `not one` do not.
        let is_limit = self.any(&["one", "1", "single"]) && self.any(NEGATIONS) == self.has(&["more than one"]);
        let at_a_time = self.has(&["at a time", "at once"]);
        let opens_with_subject =
            matches!(self.0, ["one" | "each" | "a" | "an" | "every", subject, ..] if !NOT_SUBJECTS.contains(subject));
        let rest = Clause(self.0.get(2..).unwrap_or_default());
        if !is_limit {
            None
        } else if self.subject().is_none()
            && opens_with_subject
            && (rest.has(&["one run"]) || at_a_time && rest.any(&["one"]))
        {
            Some(Meaning::OnePerSubject)
        } else {
            (at_a_time || self.subject().is_some() || self.has(&["one run"])).then(|| self.exclusion())
        }
    }

    /// `up to six at once`.
    fn is_cap(&self) -> bool {
        let has_figure = self.0.iter().any(|word| word.parse::<u32>().is_ok_and(|count| count > 1));
        has_figure
            || !self.any(&["one", "1", "single"]) && !self.any(NEGATIONS) && self.has(&["up to", "at most", "at once"])
    }

    fn meaning(&self, names_clash: bool) -> Option<Meaning> {
        let (negated, overlaps) = (self.any(NEGATIONS), self.any(OVERLAPPING));
        Some(if self.0.is_empty() {
            return None;
        } else if self.is_conditional() {
            Meaning::Unread
        } else if overlaps && negated {
            self.exclusion()
        } else if self.is_cap() {
            if self.any(&["per", "same"]) { Meaning::Unread } else { Meaning::Unenforced }
        } else if names_clash && self.any(&["same"]) || self.has(&["may overlap across"]) {
            Meaning::OnePerSubject
        } else if let Some(limit) = self.limit_of_one() {
            limit
        } else if names_clash {
            return None;
        } else if self.has(&["never touch", "shares nothing", "share nothing", "are independent"]) {
            Meaning::Independent
        } else if negated || overlaps || self.any(RESTRICTIONS) {
            Meaning::Unread
        } else {
            Meaning::Unenforced
        })
    }
}
