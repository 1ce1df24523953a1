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
/// Times and grounds, which follow `per` or `for` without being what a run is about.
const NOT_COUNTED: &[&str] = &[
    "second",
    "minute",
    "hour",
    "day",
    "night",
    "week",
    "weekend",
    "fortnight",
    "month",
    "quarter",
    "year",
    "annum",
    "period",
    "cycle",
    "shift",
    "season",
    "time",
    "moment",
    "reason",
    "policy",
    "rule",
    "regulation",
    "instruction",
    "guideline",
    "procedure",
    "default",
    "whole",
    "entire",
];
/// Words for a run that comes while another is open.
const LATER: &[&str] = &[
    "second",
    "third",
    "another",
    "other",
    "others",
    "new",
    "later",
    "next",
    "further",
    "extra",
    "duplicate",
    "duplicates",
    "repeat",
    "rest",
];
const ARRIVALS: &[&str] =
    &["run", "runs", "request", "requests", "trigger", "triggers", "start", "starts", "one", "ones"];
const CLASH_VERBS: &[&str] = &["joins", "join", "joined", "refused", "rejected", "queued", "waits", "wait"];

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
    /// It forbids overlap, and it is not clear between which runs.
    UnreadBan,
}

impl Header<'_> {
    pub fn concurrency(&self) -> Concurrency {
        read(self.concurrency.unwrap_or_default().normalised())
    }
}

fn read(words: String) -> Concurrency {
    let lower =
        words.to_lowercase().replace("--", ",").replace(" - ", ",").replace("n't", " not").replace("n’t", " not");
    let (mut meanings, mut clashes) = (Vec::new(), Vec::new());
    for clause in lower.split([',', ';', ':', '.', '–', '—', '−', '(', ')']) {
        let words: Vec<_> = clause.split_whitespace().collect();
        let (permits, clause) = Clause::after_permission(&words);
        meanings.extend(permits.then_some(Meaning::MayOverlap));
        let clash = clause.clash();
        clashes.extend(clash);
        meanings.extend(clause.meaning(clash.is_some()));
        meanings.extend((clash.is_none() && clause.any(CLASH_VERBS)).then_some(Meaning::Unread));
    }
    let says = |meaning| meanings.contains(&meaning);
    let (overlap, understood) = if says(Meaning::UnreadBan) {
        (Overlap::OneAtATime, false)
    } else if says(Meaning::OneAtATime) {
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

fn is_not_counted(word: &str) -> bool {
    NOT_COUNTED.contains(&word.strip_suffix('s').unwrap_or(word))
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
        let verb = self.0.iter().position(|word| CLASH_VERBS.contains(word))?;
        let subject = self.0[..verb].rsplit(|&word| word == "and").next()?;
        if !Clause(subject).is_later_run() {
            return None;
        }
        let object = Clause(self.0[verb + 1..].split(|&word| word == "and" || word == "while").next()?);
        match (self.0[verb], object.0) {
            _ if self.any(&["queued", "waits", "wait"]) => Some(Clash::Queue),
            ("refused" | "rejected", []) => Some(Clash::Refuse),
            ("refused" | "rejected", _) => None,
            (_, [] | ["it"] | ["to", "it"] | [.., "run" | "first" | "one"]) => Some(Clash::Join),
            _ => object.has(&["run in", "run already", "run that", "one in", "one already"]).then_some(Clash::Join),
        }
    }

    /// `a second`, `new requests`, `a new call on the same matter`; and not `bad invoices`.
    fn is_later_run(&self) -> bool {
        let is_plain = |word: &&str| [ARTICLES, LATER, ARRIVALS, &["is", "are"]].iter().any(|list| list.contains(word));
        let named = self.any(LATER) || self.any(ARRIVALS);
        named && (self.any(&["same"]) || self.0.iter().take_while(|&&word| word != "while").all(is_plain))
    }

    /// The words from `per` or `for` on, which may say what runs are counted by.
    fn scope(&self) -> Option<&[&str]> {
        let counts = self.any(&["each", "same", "any"]) || self.any(OVERLAPPING);
        let lead = self.0.iter().position(|&word| word == "per" || word == "for" && counts)?;
        self.0[lead..].split(|&word| word == "at" || word == "and").next()
    }

    /// One run for each subject, or one in all where there is none.
    fn exclusion(&self) -> Meaning {
        let Some(scope) = self.scope() else { return Meaning::OneAtATime };
        let singles_out = match scope {
            ["per", "the" | "our", ..] => false,
            ["per", _, ..] => !self.has(&["as per"]),
            _ => Clause(scope).any(&["same", "each", "one", "given", "single"]),
        };
        match scope[1..].iter().find(|word| !ARTICLES.contains(word)) {
            Some(&"process") if scope.last() == Some(&"process") => Meaning::OneAtATime,
            Some(_) if singles_out && !scope.iter().any(|word| is_not_counted(word)) => Meaning::OnePerSubject,
            _ => Meaning::UnreadBan,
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
        } else if self.scope().is_none()
            && opens_with_subject
            && (rest.has(&["one run"]) || at_a_time && rest.any(&["one"]))
        {
            let verb = rest.0.iter().position(|word| ["is", "has", "runs", "gets", "takes"].contains(word));
            let is_plain = verb.is_some_and(|verb| Clause(&rest.0[verb..]).any(&["one"])) && !is_not_counted(self.0[1]);
            Some(if is_plain { Meaning::OnePerSubject } else { Meaning::UnreadBan })
        } else {
            (at_a_time || self.scope().is_some() || self.has(&["one run"])).then(|| self.exclusion())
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
