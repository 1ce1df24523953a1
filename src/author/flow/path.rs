//! The longest ways through a run in which nothing fails or is done again.

use serde::Serialize;

use super::shape::Shape;
use crate::check::course::Place;
use crate::ir::{AfterKind, Anchor};
use crate::plan::{self, Duration, Unit};

#[derive(Debug, Serialize)]
pub struct CriticalPath<'s> {
    /// The longest chain of phases that each need the one before.
    pub phases: Vec<&'s str>,
    /// `None` when the document states no delay.
    pub by_delay: Option<Delayed<'s>>,
}

/// The chain whose stated delays come to the most, were the work itself to take no time.
#[derive(Debug, Serialize)]
pub struct Delayed<'s> {
    pub phases: Vec<&'s str>,
    pub seconds: u64,
}

/// How far a phase is from the trigger, and the phase that puts it there.
type Distance = (u64, Option<Place>);

/// A month counts as 30 days, and five working days as a week.
fn seconds(duration: Duration) -> Option<u64> {
    const DAY: u64 = 24 * 60 * 60;
    let count = u64::try_from(duration.count).ok()?;
    Some(match duration.unit {
        Unit::Seconds => count,
        Unit::Minutes => count * 60,
        Unit::Hours => count * 60 * 60,
        Unit::Days => count * DAY,
        Unit::WorkingDays => (count + count / 5 * 2) * DAY,
        Unit::Weeks => count * 7 * DAY,
        Unit::Months => count * 30 * DAY,
    })
}

pub(super) fn critical<'s>(shape: &Shape<'_, 's>) -> CriticalPath<'s> {
    let (course, ordinary) = (&shape.course, shape.ordinary());
    let furthest = |distances: &[Distance], places: &[Place]| -> Distance {
        let entered = places.iter().filter(|&&place| ordinary[place]);
        entered.map(|&place| (distances[place].0, Some(place))).max().unwrap_or_default()
    };
    let (mut steps, mut times) = (Vec::<Distance>::new(), Vec::<Distance>::new());
    for place in shape.places() {
        let later = |(time, from): Distance, delay| Some((time + seconds(delay)?, from));
        let free = furthest(&times, &course.waits[place]);
        let delayed = if let AfterKind::Delayed(delay) = shape.nodes[place].kind { later(free, delay) } else { None };
        let embargo = shape.phase(place).not_before.as_ref().and_then(|when| {
            let offset = when.offset.filter(|offset| offset.count >= 0)?;
            match when.anchor {
                Anchor::Fixed(plan::Anchor::Start) => later(free, offset),
                Anchor::Fixed(plan::Anchor::Trigger) => later((0, None), offset),
                Anchor::Phase(anchor) => later(furthest(&times, &[course.place[anchor.index]]), offset),
                _ => None,
            }
        });
        times.push(delayed.into_iter().chain(embargo).fold(furthest(&times, &course.needs[place]), Distance::max));
        let (count, from) = furthest(&steps, &course.needs[place]);
        steps.push((count + 1, from));
    }
    let longest = |distances: &[Distance]| {
        let (length, last) = furthest(distances, &shape.places().collect::<Vec<_>>());
        let mut names: Vec<_> =
            std::iter::successors(last, |&place| distances[place].1).map(|at| shape.name(at)).collect();
        names.reverse();
        (length, names)
    };
    let (seconds, phases) = longest(&times);
    CriticalPath { phases: longest(&steps).1, by_delay: (seconds > 0).then_some(Delayed { phases, seconds }) }
}
