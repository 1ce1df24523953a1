//! Reads `after:`: a list of names, and then perhaps a delay or a sentence.

use super::time::duration;
use super::{After, AfterKind, Lowering, Source};
use crate::diagnostic::Rule;
use crate::diagnostic::wording::slips;
use crate::syntax::{Kind, Text, Token};

const EXCEPTIONS: [&str; 2] = ["whichever could not finish", "when it slips"];
const OPTIONAL: [&str; 2] = ["when it ran", "when one ran"];
/// Words that can stand between a joiner and `when` without being a name.
const ADVERBS: [&str; 17] = [
    "only",
    "then",
    "also",
    "again",
    "even",
    "just",
    "not",
    "earlier",
    "sooner",
    "later",
    "but",
    "except",
    "however",
    "always",
    "otherwise",
    "sometimes",
    "afterwards",
];
/// The most words that are tried as one name that has lost its hyphens.
const MOST_NAME_WORDS: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Joiner {
    Plus,
    Comma,
    And,
    Or,
}

/// The progress of reading one value.
struct Reading<'s, 't> {
    after: After<'s>,
    rest: &'t [Token<'s>],
    /// The phase whose value this is.
    own: usize,
    /// The joiner before the next token, if there is one.
    joiner: Option<Joiner>,
    only_plus: bool,
    /// Where the sources that `when one ran` would cover begin.
    group: usize,
    /// How many sources stand before the last `, or` or `, and`.
    clause: Option<usize>,
    trigger_before_clause: bool,
}

impl<'s> Lowering<'s, '_> {
    pub(super) fn after(&mut self, value: Text<'s>, own: usize) -> After<'s> {
        let mut after = After {
            words: value,
            span: value.span(),
            kind: AfterKind::Plain,
            trigger: false,
            plus_join: false,
            sources: Vec::new(),
        };
        if let Some(phase) = self.names.find(value) {
            after.sources.push(Source { phase, optional: false, firm: true, unconditional: false });
            return after;
        }
        let tokens = self.atoms(value);
        let mut reading = Reading {
            after,
            rest: &tokens,
            own,
            joiner: None,
            only_plus: true,
            group: 0,
            clause: None,
            trigger_before_clause: false,
        };
        self.read_list(&mut reading);
        let is_pure = reading.only_plus && reading.rest.is_empty();
        if !reading.rest.is_empty() {
            self.read_sentence(&mut reading);
        }
        let mut after = reading.after;
        after.sources.iter_mut().for_each(|source| source.firm |= is_pure);
        after
    }

    /// Reads names and joiners, and leaves whatever follows them.
    fn read_list(&mut self, reading: &mut Reading<'s, '_>) {
        loop {
            if reading.joiner == Some(Joiner::Plus) && self.read_delay(reading) || !self.read_name(reading) {
                return;
            }
            reading.take_optional_marks();
            let Some(&next) = reading.rest.first() else { return };
            let Some(joiner) = reading.take_joiner() else { return self.check_joined(reading) };
            if reading.rest.is_empty() {
                return self.refuse(reading, next.text(), "`after:` ends here, as if a name were missing");
            }
            if joiner == Joiner::Plus
                && !self.is_name(reading.rest[0])
                && !matches!(reading.rest[0].kind, Kind::Word | Kind::Blank)
            {
                return self.refuse(reading, next.text(), "`+` must be followed by a phase's name or a delay");
            }
        }
    }

    fn is_name(&self, token: Token<'s>) -> bool {
        token.raw == "trigger" || self.names.find(token.text()).is_some()
    }

    /// Takes the next token if it is, or was meant to be, a name.
    fn read_name(&mut self, reading: &mut Reading<'s, '_>) -> bool {
        let [token, ref following @ ..] = *reading.rest else { return false };
        let mut following = following;
        if let Some(count) = self.words_of_name(reading) {
            let name = reading.after.words.between(token.start, reading.rest[count - 1].end());
            self.names.report_unknown(name, self.findings);
            (reading.after.kind, following) = (AfterKind::Unknown, &reading.rest[count..]);
        } else if let Some(phase) = self.names.find(token.text()) {
            reading.add(phase);
        } else if token.raw == "trigger" {
            reading.after.trigger = true;
        } else if token.kind == Kind::Blank {
            reading.after.kind = AfterKind::Unknown;
        } else if token.kind == Kind::Word && self.is_meant_as_name(token, reading.joiner, following) {
            self.names.report_unknown(token.text(), self.findings);
            reading.after.kind = AfterKind::Unknown;
        } else {
            if token.kind != Kind::Word
                && reading.joiner.is_none()
                && following.iter().all(|&next| next.kind != Kind::Word || self.is_name(next))
            {
                self.refuse(reading, token.text(), "`after:` should start with a phase's name, or with `trigger`");
            }
            return false;
        }
        reading.after.plus_join |= reading.joiner == Some(Joiner::Plus);
        reading.only_plus &= matches!(reading.joiner, None | Some(Joiner::Plus));
        (reading.rest, reading.joiner) = (following, None);
        true
    }

    /// How many of the next words would be a phase's name, if they had hyphens between them.
    fn words_of_name(&self, reading: &Reading<'s, '_>) -> Option<usize> {
        let words =
            reading.rest.iter().take(MOST_NAME_WORDS).take_while(|token| token.raw.starts_with(char::is_alphanumeric));
        let is_in_list = |token: &Token<'_>| ["and", "or", "when"].contains(&token.raw);
        if reading.rest.get(1).is_none_or(is_in_list) && self.is_name(reading.rest[0]) {
            return None;
        }
        let through = |last: &Token<'s>| reading.after.words.between(reading.rest[0].start, last.end());
        words.skip(1).position(|last| self.names.spelt_apart(through(last)).is_some()).map(|more| more + 2)
    }

    /// Whether an unknown word in the list is a misspelt name, and not the start of a sentence.
    fn is_meant_as_name(&self, word: Token<'s>, joiner: Option<Joiner>, following: &[Token<'s>]) -> bool {
        let next = following.first();
        let opens_condition = |token: &Token<'_>| ["when", "once", "if", "whichever"].iter().any(|word| token.is(word));
        let is_joiner =
            |token: &Token<'_>| matches!(token.kind, Kind::Comma | Kind::Question) || token.is("and") || token.is("or");
        let ends_name = next.is_none_or(is_joiner);
        if joiner == Some(Joiner::Plus) || next.is_some_and(|next| next.kind == Kind::Plus) {
            return true;
        }
        if opens_condition(&word) && next.is_some() || !ends_name && !next.is_some_and(opens_condition) {
            return false;
        }
        let is_listed = match following {
            [mark, ..] if mark.kind == Kind::Question => true,
            [when, _, ran, ..] | [_, when, _, ran, ..] if when.is("when") && ran.is("ran") => true,
            [_, name, ..] if ends_name && self.is_name(*name) => true,
            _ => joiner.is_some(),
        };
        let is_adverb = ADVERBS.iter().any(|adverb| word.is(adverb))
            || joiner == Some(Joiner::Comma) && word.raw.ends_with("ly") && !word.raw.ends_with("ply");
        is_listed && !is_adverb
            || ends_name && joiner != Some(Joiner::Comma)
            || word.raw.contains('-')
            || self.names.one_slip_from(word.raw).is_some()
    }

    /// Takes `14 days` after a `+`. Before a sentence it is left to be part of that sentence.
    fn read_delay(&mut self, reading: &mut Reading<'s, '_>) -> bool {
        if self.is_name(reading.rest[0]) {
            return false;
        }
        let length =
            reading.rest.iter().take_while(|token| !matches!(token.kind, Kind::Comma | Kind::Plus)).count().max(1);
        let (delay, following) = reading.rest.split_at(length);
        let words = reading.after.words.between(delay[0].start, delay[length - 1].end());
        if length > 1 && delay[0].kind == Kind::Blank {
            (reading.after.kind, reading.rest) = (AfterKind::Unknown, &[]);
        } else if let Some(found) = duration(words) {
            match following.first() {
                None if reading.after.kind == AfterKind::Plain => {
                    (reading.after.kind, reading.rest) = (AfterKind::Delayed(found), &[])
                }
                Some(next) if next.kind == Kind::Plus => {
                    self.refuse(reading, words, "a delay must come last in `after:`")
                }
                _ => {}
            }
        } else if length > 1 && words.raw.starts_with(|first: char| first.is_ascii_digit()) {
            self.bad_time(words);
            (reading.after.kind, reading.rest) = (AfterKind::Unknown, &[]);
        } else if length > 1 && ["the", "a", "an", "its", "their", "our"].iter().any(|word| delay[0].is(word)) {
            self.refuse(reading, words, &format!("{} is neither a phase nor a length of time", words.quoted()));
        } else {
            return false;
        }
        true
    }

    /// Two names with no joiner between them would pass for a name and a condition.
    fn check_joined(&mut self, reading: &mut Reading<'s, '_>) {
        let is_joiner_like = |token: &Token<'_>| {
            token.kind != Kind::Word
                || token.raw == "&"
                || ["and", "or"].iter().any(|word| slips(token.raw, word, 1).is_some())
        };
        match *reading.rest {
            [name, ..] if self.is_name(name) => {
                self.refuse(reading, name.text(), "nothing joins this name to the one before it")
            }
            [mark, name, ..] if self.is_name(name) && is_joiner_like(&mark) => {
                self.refuse(reading, mark.text(), &format!("{} does not join names in `after:`", mark.text().quoted()));
            }
            [mark] if mark.kind != Kind::Word && mark.kind != Kind::Blank => {
                self.refuse(
                    reading,
                    mark.text(),
                    &format!("{} has no meaning at the end of `after:`", mark.text().quoted()),
                );
            }
            _ => {}
        }
    }

    fn refuse(&mut self, reading: &mut Reading<'s, '_>, place: Text<'s>, message: &str) {
        if reading.after.kind != AfterKind::Unknown {
            self.findings
                .add(Rule::BadAfter, place.span(), message)
                .help("write `a + b` to wait for both, or `a + 2 days` to wait longer");
        }
        (reading.after.kind, reading.rest) = (AfterKind::Unknown, &[]);
    }

    fn read_sentence(&mut self, reading: &mut Reading<'s, '_>) {
        let sentence = reading.after.words.after(reading.rest[0].start);
        let closes_nothing = |pair: &&[Token<'_>]| pair[1].raw == ">" && pair[0].end() == pair[1].start;
        if let Some(pair) = reading.rest.windows(2).find(closes_nothing).filter(|_| !sentence.raw.contains('<')) {
            return self.refuse(reading, pair[1].text(), "this `>` closes no blank, as if a line were missing");
        }
        let clause = reading.clause.filter(|_| reading.joiner.is_none());
        let mut mentions_trigger = false;
        for (index, &token) in reading.rest.iter().enumerate().filter(|(_, token)| token.kind == Kind::Word) {
            match self.names.find(token.text()) {
                Some(phase) if phase.index == reading.own => {}
                Some(phase) => {
                    reading.add(phase).optional =
                        reading.rest.get(index + 1).is_some_and(|next| next.kind == Kind::Question)
                }
                None if token.raw == "trigger" => mentions_trigger = true,
                None if token.raw.contains('-')
                    || index == 0 && token.raw.len() > 4 && reading.joiner != Some(Joiner::Comma) =>
                {
                    let meant = self.names.one_slip_from(token.raw);
                    self.possible_slip(token.text(), meant, "is not a phase, so it is read as part of a sentence");
                }
                None => {}
            }
        }
        // Inside a condition the trigger is only talked about. As a source it would start the phase without the others.
        let lists_trigger = reading.joiner != Some(Joiner::Comma)
            && matches!(reading.rest, [the, name, ..] if the.is("the") && name.raw == "trigger");
        let after = &mut reading.after;
        after.trigger |= lists_trigger || mentions_trigger && after.sources.is_empty();
        if after.kind == AfterKind::Unknown {
            return;
        }
        after.kind = if after.sources.is_empty() && !after.trigger {
            self.findings
                .add(
                    Rule::OnCall,
                    after.span,
                    "this `after:` names no phase, so the work happens only when the run's owner calls for it",
                )
                .help("name the phases that can lead here, as in `a or b, when …`");
            AfterKind::OnCall
        } else if clause.is_some() && reading.trigger_before_clause {
            AfterKind::Plain
        } else if let Some(clause) = clause {
            after.sources[..clause].iter_mut().for_each(|source| source.unconditional = true);
            AfterKind::Conditional
        } else if !after.sources.is_empty()
            && EXCEPTIONS.iter().any(|phrase| sentence.trim_end_matches(&['.']).says(phrase))
        {
            AfterKind::Exception
        } else {
            AfterKind::Conditional
        };
        if after.kind == AfterKind::Conditional {
            let words = sentence.normalised();
            let meant = EXCEPTIONS
                .into_iter()
                .chain(OPTIONAL)
                .find(|phrase| slips(&words, phrase, 1).is_some_and(|count| count > 0));
            self.possible_slip(sentence, meant, "is read as a condition for the run's owner to judge");
        }
    }

    pub(super) fn possible_slip(&mut self, written: Text<'s>, meant: Option<&str>, effect: &str) {
        if meant.is_some() {
            self.findings
                .add(Rule::PossibleSlip, written.span(), format!("{} {effect}", written.quoted()))
                .suggest(meant);
        }
    }
}

impl<'s> Reading<'s, '_> {
    fn add(&mut self, phase: super::Ref<'s>) -> &mut Source<'s> {
        let sources = &mut self.after.sources;
        let index = sources.len();
        let firm = index == 0 && !self.after.trigger && self.after.kind != AfterKind::Unknown;
        sources.push(Source { phase, optional: false, firm, unconditional: false });
        &mut sources[index]
    }

    /// Takes `?`, `when it ran` or `when one ran`.
    fn take_optional_marks(&mut self) {
        let last = self.after.sources.len().saturating_sub(1);
        let phrase =
            if self.rest.first().is_some_and(|token| token.kind == Kind::Comma) { &self.rest[1..] } else { self.rest };
        let (first, rest) = match (self.rest, phrase) {
            ([mark, rest @ ..], _) if mark.kind == Kind::Question => (last, rest),
            (_, [when, which, ran, rest @ ..]) if when.is("when") && ran.is("ran") && ends_phrase(rest) => {
                self.only_plus &= !which.is("it") && !which.is("one");
                match which.raw {
                    "it" => (last, rest),
                    "one" => (self.group.min(last), rest),
                    _ => return,
                }
            }
            _ => return,
        };
        self.after.sources[first..].iter_mut().for_each(|source| source.optional = true);
        self.group = if first < last { last + 1 } else { self.group };
        self.rest = rest;
    }

    fn take_joiner(&mut self) -> Option<Joiner> {
        let word = |token: &Token<'_>| {
            [("and", Joiner::And), ("or", Joiner::Or)]
                .into_iter()
                .find(|(word, _)| token.is(word))
                .map(|(_, joiner)| joiner)
        };
        let (joiner, rest) = match self.rest {
            [comma, next, rest @ ..] if comma.kind == Kind::Comma && word(next).is_some() => {
                (self.clause, self.trigger_before_clause) = (Some(self.after.sources.len()), self.after.trigger);
                (word(next)?, rest)
            }
            [comma, rest @ ..] if comma.kind == Kind::Comma => (Joiner::Comma, rest),
            [plus, rest @ ..] if plus.kind == Kind::Plus => (Joiner::Plus, rest),
            [next, rest @ ..] => (word(next)?, rest),
            [] => return None,
        };
        if matches!(joiner, Joiner::And | Joiner::Plus) {
            self.group = self.after.sources.len();
        }
        (self.joiner, self.rest) = (Some(joiner), rest);
        self.joiner
    }
}

/// `when it ran late` is a condition, and not the mark of an optional phase.
fn ends_phrase(rest: &[Token<'_>]) -> bool {
    rest.first().is_none_or(|next| matches!(next.kind, Kind::Comma | Kind::Plus) || next.is("and") || next.is("or"))
}
