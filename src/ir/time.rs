//! Lengths of time and dates.

use crate::diagnostic::wording::nearest;
use crate::plan::{self, Duration, Unit};
use crate::syntax::Text;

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
pub(super) fn counts_office_hours(text: Text<'_>) -> bool {
    let mut words = text.words().skip(1);
    words.next().is_some_and(|word| word.says("business") || word.says("working"))
        && words.next().and_then(|unit| counted(1, unit)).is_some_and(|one| one.unit != Unit::Days)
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

pub(super) fn without_first<'s>(text: Text<'s>, leads: &[&str]) -> Text<'s> {
    let lead = text.words().next().filter(|first| leads.iter().any(|lead| first.raw.eq_ignore_ascii_case(lead)));
    lead.map_or(text, |lead| text.after(lead.end()))
}

/// Whether words that are no duration or date were surely meant to be one.
pub(super) fn is_failed_time(text: Text<'_>) -> bool {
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
pub(super) fn opens_like_a_time(text: Text<'_>) -> bool {
    let words: Vec<_> = text.words().take(4).collect();
    let is_length = |run: &[Text<'_>]| {
        duration(text.between(run[0].start, run[run.len() - 1].end()).trim_end_matches(&[','])).is_some()
    };
    let is_day = |word: &Text<'_>| word.raw.bytes().all(|byte| byte.is_ascii_digit());
    words.first().is_some_and(is_day) || [1, 2, 3].into_iter().any(|size| words.windows(size).take(2).any(is_length))
}

pub(super) fn meant_unit(word: &str) -> Option<&'static str> {
    let find = |word: &str| nearest(word, &UNITS, |(plural, ..)| plural).map(|(plural, ..)| plural);
    find(word).or_else(|| find(&format!("{word}s")))
}
