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
        let clause = Clause(words.strip_prefix(&["and"]).unwrap_or(&words));
        let clash = clause.clash();
        clashes.extend(clash);
        if !clause.0.is_empty() {
            meanings.extend(clause.meaning(clash.is_some()));
        }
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

impl Clause<'_> {
    fn any(&self, words: &[&str]) -> bool {
        self.0.iter().any(|word| words.contains(word))
    }

    fn has(&self, phrase: &[&str]) -> bool {
        self.0.windows(phrase.len()).any(|window| window == phrase)
    }

    /// The word after the first of `leads`, passing over articles.
    fn subject_after(&self, leads: &[&str]) -> Option<&str> {
        let rest = self.0.iter().skip_while(|word| !leads.contains(word)).skip(1);
        rest.copied().find(|word| !["a", "an", "the", "one", "same", "any", "each", "given", "single"].contains(word))
    }

    fn clash(&self) -> Option<Clash> {
        if self.any(NEGATIONS) || self.any(&["unless", "except", "only", "rather", "instead", "may", "or"]) {
            return None;
        }
        let passive =
            |verbs: &[&str]| verbs.iter().any(|verb| ["is", "are", "be"].iter().any(|is| self.has(&[is, verb])));
        let joins = passive(&["joined"])
            || ["it", "the", "that"].iter().any(|next| self.has(&["joins", next]) || self.has(&["join", next]));
        let refused = passive(&["refused", "rejected"]);
        let queued = passive(&["queued"]) || self.any(&["waits", "wait"]);
        match (joins, refused, queued) {
            (true, false, false) => Some(Clash::Join),
            (false, true, false) => Some(Clash::Refuse),
            (_, _, true) => Some(Clash::Queue),
            _ => None,
        }
    }

    fn meaning(&self, names_clash: bool) -> Vec<Meaning> {
        let negated = self.any(NEGATIONS);
        let overlaps = self.any(&["overlap", "overlaps", "overlapping", "parallel", "concurrent", "concurrently"])
            || self.has(&["side", "by", "side"]);
        let ones = self.0.iter().filter(|word| matches!(**word, "one" | "1" | "single")).count();
        let at_a_time = self.has(&["at", "a", "time"]) || self.has(&["at", "once"]);
        let scope = |subject: Option<&str>| match subject {
            None | Some("process") => Meaning::OneAtATime,
            Some(period) if PERIODS.contains(&period) => Meaning::Unread,
            Some(_) => Meaning::OnePerSubject,
        };
        let is_cap = self.0.iter().any(|word| word.parse::<u32>().is_ok_and(|count| count > 1))
            || ones == 0
                && (self.has(&["up", "to"]) || self.has(&["at", "most"]) || self.has(&["at", "once"]) && !negated);
        let opens_with_subject = matches!(self.0, ["one" | "each" | "a" | "an" | "every", subject, ..] if !["run", "at", "per", "single", "process", "second", "new"].contains(subject));
        let has_one_run = self.has(&["one", "run"]) || at_a_time && self.0.iter().skip(2).any(|&word| word == "one");
        let is_capped_at_one = self.has(&["more", "than", "one"]) && negated || self.has(&["only", "one"]);
        let is_conditional =
            self.0.iter().enumerate().any(|(at, word)| CONDITIONS.contains(word) && self.0.get(at + 1) != Some(&"one"));
        let per = self
            .subject_after(&["per"])
            .or_else(|| self.subject_after(&["for"]).filter(|_| self.any(&["each", "same", "any"]) || overlaps));

        let meaning = if names_clash && !overlaps && !at_a_time && per.is_none() {
            return if self.any(&["same"]) { vec![Meaning::OnePerSubject] } else { Vec::new() };
        } else if is_conditional && (overlaps || ones > 0) {
            Meaning::Unread
        } else if overlaps && negated {
            scope(per)
        } else if is_cap && !self.any(&["per", "same"]) {
            return if overlaps { vec![Meaning::MayOverlap, Meaning::Unenforced] } else { vec![Meaning::Unenforced] };
        } else if ones > 0
            && !is_cap
            && (!negated || is_capped_at_one)
            && (per.is_some() || at_a_time || has_one_run)
            && !(self.has(&["more", "than"]) && !negated)
        {
            if per.is_none() && opens_with_subject && has_one_run { Meaning::OnePerSubject } else { scope(per) }
        } else if overlaps && !self.any(&["across", "between", "for", "per"]) && !self.any(RESTRICTIONS) {
            Meaning::MayOverlap
        } else if self.has(&["overlap", "across"]) {
            Meaning::OnePerSubject
        } else if self.has(&["never", "touch"])
            || self.has(&["shares", "nothing"])
            || self.has(&["share", "nothing"])
            || self.any(&["independent"]) && !negated
        {
            Meaning::Independent
        } else if negated || is_conditional || self.any(RESTRICTIONS) || self.any(&["per"]) {
            Meaning::Unread
        } else {
            Meaning::Unenforced
        };
        vec![meaning]
    }
}
