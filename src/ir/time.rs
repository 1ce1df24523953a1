//! Durations, dates, deadlines and cadences.

use super::names::is_key;
use super::{Anchor, Cadence, Lowering, Ref, Set, When};
use crate::diagnostic::Rule;
use crate::diagnostic::wording::nearest;
use crate::plan::{self, Duration, Unit};
use crate::syntax::{Key, Text};

const NUMBERS: [(&str, i32); 28] = [
    ("a", 1),
    ("an", 1),
    ("one", 1),
    ("two", 2),
    ("three", 3),
    ("four", 4),
    ("five", 5),
    ("six", 6),
    ("seven", 7),
    ("eight", 8),
    ("nine", 9),
    ("ten", 10),
    ("eleven", 11),
    ("twelve", 12),
    ("thirteen", 13),
    ("fourteen", 14),
    ("fifteen", 15),
    ("sixteen", 16),
    ("seventeen", 17),
    ("eighteen", 18),
    ("nineteen", 19),
    ("twenty", 20),
    ("twenty-four", 24),
    ("thirty", 30),
    ("forty", 40),
    ("forty-eight", 48),
    ("sixty", 60),
    ("ninety", 90),
];

/// Each unit's plural, its abbreviations, and its size.
const UNITS: [(&str, &[&str], i32, Unit); 10] = [
    ("seconds", &["s", "sec", "secs"], 1, Unit::Seconds),
    ("minutes", &["min", "mins"], 1, Unit::Minutes),
    ("hours", &["h", "hr", "hrs"], 1, Unit::Hours),
    ("days", &["d"], 1, Unit::Days),
    ("weekdays", &["workday", "workdays"], 1, Unit::WorkingDays),
    ("weeks", &["w", "wk", "wks"], 1, Unit::Weeks),
    ("fortnights", &[], 2, Unit::Weeks),
    ("months", &[], 1, Unit::Months),
    ("quarters", &[], 3, Unit::Months),
    ("years", &[], 12, Unit::Months),
];

const ADVERBS: [(&str, &str); 8] = [
    ("hourly", "hour"),
    ("daily", "day"),
    ("weekly", "week"),
    ("fortnightly", "fortnight"),
    ("monthly", "month"),
    ("quarterly", "quarter"),
    ("yearly", "year"),
    ("annually", "year"),
];

/// Ways to name the moment at which a run starts.
const RUN_START: [&str; 7] =
    ["trigger", "trigger fires", "trigger fired", "run start", "run starts", "run started", "start of the run"];

/// Words after a deadline's length that add nothing to it.
const CEILINGS: [&str; 5] = [" at most", " at the most", " at the latest", " max", " or less"];

const NO_OFFICE_HOURS: &str = "needs office hours, which a run does not know";
const COUNT_BY_THE_CLOCK: &str = "count by the clock, as in `4 hours`, or in whole `working days`";
const NAME_A_POINT: &str = "name a phase, a date or a moment, as in `2 days before the launch date`";

/// About a century of each unit, or as much as a count holds.
fn most(unit: Unit) -> i32 {
    match unit {
        Unit::Seconds => i32::MAX,
        Unit::Minutes => 36_600 * 24 * 60,
        Unit::Hours => 36_600 * 24,
        Unit::Days | Unit::WorkingDays => 36_600,
        Unit::Weeks => 5_300,
        Unit::Months => 1_200,
    }
}

/// `3 days`, `two working days`, `48h`.
pub(super) fn duration(text: Text<'_>) -> Option<Duration> {
    let first = text.words().next()?;
    let digits = first.raw.bytes().take_while(u8::is_ascii_digit).count();
    if digits > 0 {
        return counted(first.raw[..digits].parse().ok()?, text.after(first.start + digits as u32));
    }
    let &(_, count) = NUMBERS.iter().find(|(word, _)| first.raw.eq_ignore_ascii_case(word))?;
    counted(count, text.after(first.end()))
}

fn counted(count: i32, unit: Text<'_>) -> Option<Duration> {
    let mut words = unit.raw.split_whitespace();
    let (kind, last) = match (words.next()?, words.next(), words.next()) {
        (last, None, _) => (None, last),
        (kind, Some(last), None) => (Some(kind), last),
        _ => return None,
    };
    let &(_, _, size, unit) = UNITS.iter().find(|(plural, short, ..)| {
        last.eq_ignore_ascii_case(plural)
            || last.eq_ignore_ascii_case(&plural[..plural.len() - 1])
            || short.contains(&last)
    })?;
    let unit = match kind.map(str::to_ascii_lowercase).as_deref() {
        None | Some("calendar") => unit,
        Some("working" | "business") if unit == Unit::Days => Unit::WorkingDays,
        _ => return None,
    };
    Some(Duration { count: count.checked_mul(size).filter(|&count| count <= most(unit))?, unit })
}

/// `3 days`, `week`, `other week`, `weekly`.
pub(super) fn interval(value: Text<'_>) -> Option<Duration> {
    let adverb = ADVERBS.iter().find(|(adverb, _)| value.says(adverb)).map(|&(_, unit)| Text::whole(unit));
    let other = Some(without_first(value, &["other"])).filter(|rest| rest.start != value.start);
    duration(value).or_else(|| counted(1 + i32::from(other.is_some()), adverb.or(other).unwrap_or(value)))
}

/// Whether it opens `4 business hours`.
fn counts_office_hours(text: Text<'_>) -> bool {
    let mut words = text.words().skip(1);
    words.next().is_some_and(|word| word.says("business") || word.says("working"))
        && words.next().and_then(|unit| counted(1, unit)).is_some_and(|one| one.unit != Unit::Days)
}

/// For a time that the standard allows and a run cannot work out: the reason, and a remedy.
fn why_uncounted(words: Text<'_>) -> Option<(&'static str, &'static str)> {
    let value = without_first(words, &["within", "in"]);
    let last = value.words().next_back()?;
    if last.raw == "before" && duration(value.before(last.start)).is_some() {
        return Some(("does not say what it is counted from", NAME_A_POINT));
    }
    counts_office_hours(value).then_some((NO_OFFICE_HOURS, COUNT_BY_THE_CLOCK))
}

/// Only `2027-01-31`.
pub(super) fn date(text: &str) -> Option<jiff::civil::Date> {
    text.parse().ok().filter(|_| text.len() == 10 && text.as_bytes()[4] == b'-')
}

pub(super) fn calendar(text: Text<'_>) -> Option<plan::Anchor> {
    let day = date(text.raw.get(..10)?)?;
    if text.raw.len() == 10 {
        return Some(plan::Anchor::Date(day));
    }
    let written = text.normalised().replace(" at ", " ").replace(" UTC", "Z");
    let instant = written.parse().map(plan::Anchor::Instant).ok();
    // The parser would pass over a time zone's name in brackets.
    instant.or_else(|| written.parse().map(plan::Anchor::Local).ok().filter(|_| !written.contains('[')))
}

fn without_first<'s>(text: Text<'s>, leads: &[&str]) -> Text<'s> {
    let lead = text.words().next().filter(|first| leads.iter().any(|lead| first.raw.eq_ignore_ascii_case(lead)));
    lead.map_or(text, |lead| text.after(lead.end()))
}

/// Whether words that are no duration or date were surely meant to be one.
fn is_failed_time(text: Text<'_>) -> bool {
    let words: Vec<_> = text.raw.split_whitespace().take(4).collect();
    let is_figure = |word: &str| word.contains(|c: char| c.is_ascii_digit()) && !word.contains(char::is_alphabetic);
    let is_date =
        |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) && word.split(['-', '/', '.']).count() >= 3;
    match words[..] {
        [first, ..] if is_date(first) => true,
        [count] => is_figure(count) && !count.contains(':'),
        [count, unit] | [count, _, unit] => {
            is_figure(count) && !unit.eq_ignore_ascii_case("may") && meant_unit(unit).is_some()
        }
        _ => false,
    }
}

/// `2 hours 30 minutes`, `half a day`, `15 March 2027`.
fn opens_like_a_time(text: Text<'_>) -> bool {
    let words: Vec<_> = text.words().take(4).collect();
    let is_length = |run: &[Text<'_>]| {
        duration(text.between(run[0].start, run[run.len() - 1].end()).trim_end_matches(&[','])).is_some()
    };
    let is_day = |word: &Text<'_>| word.raw.bytes().all(|byte| byte.is_ascii_digit());
    words.first().is_some_and(is_day) || [1, 2, 3].into_iter().any(|size| words.windows(size).take(2).any(is_length))
}

fn meant_unit(word: &str) -> Option<&'static str> {
    let find = |word: &str| nearest(word, &UNITS, |(plural, ..)| plural).map(|(plural, ..)| plural);
    find(word).or_else(|| find(&format!("{word}s")))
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
