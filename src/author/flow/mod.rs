//! What holds of every run of a document: whether it ends, what it can send, and which gates guard each phase.
//!
//! These answers restate the rules of `engine`, and the tests play random runs against them.

mod ending;
mod guards;
mod path;
mod sends;
mod shape;
mod sweep;
mod text;

use serde::Serialize;

pub use ending::{Awaited, Ending, Loop, LoopKind, Wait};
pub use guards::{Guarded, MOST_NAMED};
pub use path::{CriticalPath, Delayed};
pub use sends::Sends;
pub(super) use shape::Shape;
pub(super) use sweep::{GATES_AT_ONCE, Liberties, Sweeper, Swept};
pub use text::to_text;

use crate::check::Flow;
use crate::check::jumps::jumps;
use crate::ir::{AfterKind, Document, Phase};

#[derive(Debug, Serialize)]
pub struct Analysis<'s> {
    pub ending: Ending,
    /// Why a run need not end.
    pub endless: Vec<Loop<'s>>,
    /// Where a run waits on a person.
    pub waits: Vec<Wait<'s>>,
    pub assumptions: &'static [&'static str],
    pub sends: Sends<'s>,
    pub critical_path: CriticalPath<'s>,
    pub phases: Vec<Guarded<'s>>,
    pub bypasses: Vec<Bypass<'s>>,
    /// The phases whose level or `after:` is a blank.
    pub undecided: Vec<&'s str>,
}

/// A forward deviation, and the last gate that it passes over.
#[derive(Debug, Serialize)]
pub struct Bypass<'s> {
    pub edge: String,
    pub gate: &'s str,
}

/// `None` when phases wait for each other in a ring.
pub fn analyse<'s>(document: &Document<'s>, flow: &Flow) -> Option<Analysis<'s>> {
    let shape = Shape::new(document, flow)?;
    let (mut endless, waits) = (ending::edge_loops(&shape), ending::waits(&shape));
    let sends = sends::count(&shape, &endless);
    let repeats = document.work().filter_map(ending::repeat);
    endless.extend(repeats.filter(|repeat| repeat.kind == LoopKind::OpenRepeat));
    let bypass = |(edge, gate)| Bypass { edge: shape.course.ends(document, edge), gate: shape.name(gate) };
    let is_undecided = |phase: &&Phase<'s>| {
        phase.level.is_none() || phase.after.as_ref().is_none_or(|after| after.kind == AfterKind::Unknown)
    };
    Some(Analysis {
        ending: match (endless.is_empty(), waits.is_empty()) {
            (false, _) => Ending::NotAssured,
            (true, false) => Ending::IfPeopleAnswer,
            (true, true) => Ending::Unattended,
        },
        endless,
        waits,
        assumptions: &ending::ASSUMPTIONS,
        sends,
        critical_path: path::critical(&shape),
        phases: guards::guarded(&shape),
        bypasses: jumps(document, &shape.course).into_iter().map(bypass).collect(),
        undecided: document.phases.iter().filter(is_undecided).map(|phase| phase.name.raw).collect(),
    })
}
