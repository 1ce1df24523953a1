//! Deadlines, embargoes and cadences: a time, and what it is counted from.

use super::names::is_key;
use super::time::{
    calendar, counts_office_hours, duration, interval, is_failed_time, meant_unit, opens_like_a_time, without_first,
};
use super::{Anchor, Cadence, Lowering, Ref, Set, When};
use crate::diagnostic::Rule;
use crate::plan::{self, Duration};
use crate::syntax::{Key, Text};

/// Ways to name the moment at which a run starts.
const RUN_START: [&str; 7] =
    ["trigger", "trigger fires", "trigger fired", "run start", "run starts", "run started", "start of the run"];

/// Words after a deadline's length that add nothing to it.
const CEILINGS: [&str; 5] = [" at most", " at the most", " at the latest", " max", " or less"];

const NO_OFFICE_HOURS: &str = "needs office hours, which a run does not know";
const COUNT_BY_THE_CLOCK: &str = "count by the clock, as in `4 hours`, or in whole `working days`";
const NAME_A_POINT: &str = "name a phase, a date or a moment, as in `2 days before the launch date`";

/// For a time that the standard allows and a run cannot work out: the reason, and a remedy.
fn why_uncounted(words: Text<'_>) -> Option<(&'static str, &'static str)> {
    let value = without_first(words, &["within", "in"]);
    let last = value.words().next_back()?;
    if last.raw == "before" && duration(value.before(last.start)).is_some() {
        return Some(("does not say what it is counted from", NAME_A_POINT));
    }
    counts_office_hours(value).then_some((NO_OFFICE_HOURS, COUNT_BY_THE_CLOCK))
}

impl<'s> Lowering<'s, '_> {
    /// Reads a phase's deadline or embargo.
    pub(super) fn when_for(&mut self, phase: Text<'s>, words: Text<'s>, key: Key) -> Option<When<'s>> {
        let when = self.when(words, key)?;
        let is_own = matches!(when.anchor, Anchor::Moment { .. }) && why_uncounted(words).is_some();
        Some(When { only_for: is_own.then_some(phase), ..when })
    }

    pub(super) fn when(&mut self, words: Text<'s>, key: Key) -> Option<When<'s>> {
        let when = |anchor, offset| Some(When { words, anchor, offset, only_for: None });
        let moment = Anchor::Moment { name: words, fixed_in: None };
        if self.has_blank(words) {
            return when(moment, None);
        }
        let value = without_first(words, &["within", "in"]);
        let at_most =
            || CEILINGS.iter().find_map(|ceiling| duration(value.slice(0..value.raw.strip_suffix(ceiling)?.len())));
        if let Some(offset) = duration(value).or_else(|| at_most().filter(|_| key != Key::NotBefore)) {
            return when(Anchor::Fixed(plan::Anchor::Start), Some(offset));
        }
        if let Some((reason, help)) = why_uncounted(words) {
            let message = format!("{} {reason}, so the run's owner must set its date", words.quoted());
            self.findings.add(Rule::UnnamedMoment, words.span(), message).help(help);
            return when(moment, None);
        }
        let (mut anchor, mut offset) = (words, None);
        for (index, word) in value.words().enumerate().skip(1) {
            let (before, after) = (value.before(word.start), value.after(word.end()));
            let (length, point, sign) = match word.raw {
                "before" if index <= 3 => (before, after, -1),
                "after" | "from" if index <= 3 => (before, after, 1),
                "of" if index <= 3 && value != words => (before, after, 1),
                "minus" | "less" => (after, before, -1),
                _ if word.is_dash() => (after, before, -1),
                "plus" | "+" => (after, before, 1),
                _ => continue,
            };
            if let Some(found) = duration(length) {
                if point.is_empty() {
                    self.findings
                        .add(
                            Rule::BadTime,
                            words.span(),
                            format!("{} does not say what it is counted from", words.quoted()),
                        )
                        .help(NAME_A_POINT);
                    return None;
                }
                (anchor, offset) = (point, Some(Duration { count: sign * found.count, ..found }));
                break;
            }
            if is_failed_time(length) {
                self.bad_time(length);
                return None;
            }
        }
        let point = without_first(anchor, &["the"]);
        let is_run_start = RUN_START.iter().any(|phrase| point.says(phrase));
        let anchor = if is_run_start { Anchor::Fixed(plan::Anchor::Trigger) } else { self.anchor(anchor, key)? };
        when(anchor, offset)
    }

    fn anchor(&mut self, text: Text<'s>, key: Key) -> Option<Anchor<'s>> {
        let text = self.without_question_mark(text);
        if let Some(phase) = self.names.find(text) {
            return Some(Anchor::Phase(phase));
        }
        if let Some(fixed) = calendar(text) {
            return Some(Anchor::Fixed(fixed));
        }
        let value = without_first(text, &["within", "in"]);
        if is_failed_time(value) {
            self.bad_time(value);
            return None;
        }
        let spelt_apart = self.names.spelt_apart(text);
        if text.is_one_word() && self.names.one_slip_from(text.raw).is_some()
            || key == Key::NotBefore && spelt_apart.is_some()
        {
            return self.phase(text).map(Anchor::Phase);
        }
        self.possible_slip(text, spelt_apart, "is not a phase, so the run's owner must set its date");
        if is_key(text.raw) && text.raw.starts_with(char::is_alphabetic) && !self.is_mentioned(text) {
            // An embargo on a phase is a wait, which a moment would lose.
            if key == Key::NotBefore && text.raw.contains('-') {
                return self.phase(text).map(Anchor::Phase);
            }
            let message = format!("there is no phase called {}, so the run's owner must set its date", text.quoted());
            self.findings
                .add(Rule::UnnamedMoment, text.span(), message)
                .help("use a phase's name, or say what this moment is in a phase, a handoff or the policy");
        } else if opens_like_a_time(value) {
            let message = format!(
                "{} is not read as a length of time or a date, so the run's owner must set its date",
                text.quoted()
            );
            self.findings
                .add(Rule::UnnamedMoment, text.span(), message)
                .help("write one whole number and one unit, such as `150 minutes`, or a date such as `2027-01-31`");
        }
        Some(Anchor::Moment { name: text, fixed_in: self.fixing_phase(text) })
    }

    /// Whether the document's sentences use this word, and so name it as a moment.
    fn is_mentioned(&self, word: Text<'s>) -> bool {
        let tree = self.tree;
        let words: &Set<_> = self.prose_words.get_or_init(|| {
            let header = tree.header.iter().filter(|field| field.key != Some(Key::BoundedBy)).map(|field| field.value);
            let phases = tree.phases.iter().chain(&tree.run_scoped).filter_map(|phase| phase.words);
            let routes = tree.handoffs.iter().chain(&tree.deviations).filter_map(|route| route.words);
            let rest = tree.policy.iter().copied().chain(tree.measures.iter().map(|measure| measure.words));
            let sentences = header.chain(phases).chain(routes).chain(rest);
            sentences.flat_map(|text| text.raw.split(|c: char| !c.is_alphanumeric() && c != '-')).collect()
        });
        words.contains(word.raw)
    }

    /// The phase in `the date agreed in agree-dates`. In `the launch date`, `launch` is only a word.
    fn fixing_phase(&mut self, moment: Text<'s>) -> Option<Ref<'s>> {
        let mut previous = "";
        for word in moment.words().map(|word| word.trim_end_matches(&[',', '.', ';'])) {
            let is_placed = matches!(std::mem::replace(&mut previous, word.raw), "in" | "at" | "by" | "during");
            let is_hyphenated = word.raw.contains('-') && !word.is_dash();
            if is_placed {
                let rest = moment.after(word.start);
                let meant = self.names.one_slip_from(rest.raw).filter(|name| name.contains('-') && !is_hyphenated);
                self.possible_slip(rest, meant, "is not the name of a phase");
            }
            match self.names.find(word) {
                Some(phase) if is_placed || is_hyphenated => return Some(phase),
                None if is_hyphenated && self.names.one_slip_from(word.raw).is_some() => return self.phase(word),
                _ => {}
            }
        }
        None
    }

    pub(super) fn cadence(&mut self, words: Text<'s>) -> Cadence<'s> {
        let value = without_first(without_first(words, &["once"]), &["every", "each", "per"]);
        let interval = interval(value);
        if interval.is_some_and(|interval| interval.count == 0) {
            self.findings.add(Rule::BadTime, words.span(), "nothing can repeat at an interval of zero");
        } else if interval.is_none() && counts_office_hours(value) {
            let message = format!("{} {NO_OFFICE_HOURS}, so the run's owner must say when it is due", words.quoted());
            self.findings.add(Rule::UnnamedMoment, words.span(), message).help(COUNT_BY_THE_CLOCK);
        } else if interval.is_none() && is_failed_time(value) {
            self.bad_time(value);
        }
        Cadence { words, interval }
    }

    pub(super) fn bad_time(&mut self, text: Text<'s>) {
        if counts_office_hours(text) {
            self.findings
                .add(Rule::BadTime, text.span(), format!("{} {NO_OFFICE_HOURS}", text.quoted()))
                .help(COUNT_BY_THE_CLOCK);
            return;
        }
        let unit = text.words().skip(1).last().and_then(|unit| Some((text.before(unit.start), meant_unit(unit.raw)?)));
        let meant = unit.map(|(count, unit)| format!("{} {unit}", count.normalised()));
        self.findings
            .add(Rule::BadTime, text.span(), format!("{} cannot be read as a length of time or a date", text.quoted()))
            .suggest(meant.filter(|meant| !text.says(meant) && duration(Text::whole(meant)).is_some()))
            .help("write a whole number and a unit, such as `90 minutes` or `3 working days` (a century at most), or a date such as `2027-01-31`");
    }
}
