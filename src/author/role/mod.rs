//! A process as each of its roles sees it.

mod cast;
mod news;
mod text;

use std::rc::Rc;

use serde::Serialize;

use crate::check::Flow;
use crate::diagnostic::wording::slips;
use crate::diagnostic::{LineIndex, Position};
use crate::ir::{Document, Item};
use crate::plan::{Level, role_key};
use crate::syntax::Text;

pub use text::{list, show, warnings};

use cast::Cast;

#[derive(Default, Serialize)]
pub struct View<'d> {
    /// As first written.
    pub role: String,
    /// Its pair in the roster.
    pub held_by: Option<Text<'d>>,
    pub is_owner: bool,
    pub is_counterparty: bool,
    /// What the trigger hands it.
    pub carried: &'d [Item<'d>],
    pub receives: Vec<Exchange<'d>>,
    pub does: Vec<Work<'d>>,
    pub approves: Vec<Approval<'d>>,
    /// The choices that fall to the process's owner.
    pub decides: Vec<Decision<'d>>,
    pub hands_on: Vec<Exchange<'d>>,
    /// The deviations and return paths that lead to its phases.
    pub comes_back: Vec<Detour<'d>>,
    /// Those that lead from its phases to another role's.
    pub sends_back: Vec<Detour<'d>>,
    pub warnings: Vec<Warning<'d>>,
}

/// A phase and its role, a counterparty, or a destination.
#[derive(Clone, Copy, Serialize)]
pub struct Party<'d> {
    pub phase: Option<&'d str>,
    pub role: Option<Text<'d>>,
    /// An index into the views.
    #[serde(skip)]
    view: Option<usize>,
}

/// One role's end of a handoff.
#[derive(Serialize)]
pub struct Exchange<'d> {
    /// The role's own phases. None for a counterparty.
    pub phases: Vec<&'d str>,
    /// The other end.
    pub with: Rc<Vec<Party<'d>>>,
    pub key: Option<Text<'d>>,
    pub words: Text<'d>,
}

#[derive(Serialize)]
pub struct Work<'d> {
    pub phase: &'d str,
    pub run_scoped: bool,
    pub form: Option<String>,
    pub words: Text<'d>,
    pub level: Option<Level>,
    pub after: Option<Text<'d>>,
    pub by: Option<Text<'d>>,
    /// Every deadline, repeat and bound, as `key: value`.
    pub timing: Vec<String>,
}

#[derive(Serialize)]
pub struct Approval<'d> {
    pub phase: &'d str,
    pub level: Level,
    /// The gate is another role's, and falls to the owner only if an agent holds that role.
    pub if_agent_holds: Option<Text<'d>>,
}

#[derive(Serialize)]
pub struct Decision<'d> {
    pub about: Choice,
    pub phase: &'d str,
    pub words: Text<'d>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Choice {
    Condition,
    OnCall,
    /// Whether to take a deviation or a return path to the phase.
    Detour,
}

/// A deviation or a return path, from one source.
#[derive(Clone, Copy, Serialize)]
pub struct Detour<'d> {
    /// `None` for `any`.
    pub from: Option<Party<'d>>,
    pub to: Party<'d>,
    pub key: Option<Text<'d>>,
    pub words: Text<'d>,
    pub limit: Option<u32>,
    pub return_path: bool,
}

#[derive(Serialize)]
pub struct Warning<'d> {
    pub phase: &'d str,
    pub message: String,
    pub help: String,
    #[serde(flatten)]
    pub position: Position,
}

/// The view of each role: the process's owner first, and then in order of appearance.
pub fn views<'d>(document: &'d Document<'d>, flow: &Flow, lines: &LineIndex) -> Vec<View<'d>> {
    let mut cast = Cast::new(document, flow);
    for untold in news::untold(&cast, flow) {
        let Some(view) = cast.holders[untold.phase] else { continue };
        let (phase, position) = (document.phases[untold.phase].name.raw, lines.position(untold.span.start));
        cast.views[view].warnings.push(Warning { phase, message: untold.message, help: untold.help, position });
    }
    cast.views
}

impl View<'_> {
    /// Roughly the bytes that its handoffs and items take to show. Many roles may each repeat the same long line.
    pub fn bulk(&self) -> usize {
        const ENTRY: usize = 64;
        let exchanges =
            self.receives.iter().chain(&self.hands_on).map(|one| one.words.raw.len() + ENTRY * one.with.len());
        let detours = self.comes_back.iter().chain(&self.sends_back).map(|one| one.words.raw.len());
        let items =
            self.carried.first().zip(self.carried.last()).map(|(first, last)| last.span.end.abs_diff(first.span.start));
        exchanges.chain(detours).sum::<usize>() + items.unwrap_or(0) as usize
    }

    /// Compares as a run does. A role that is still a blank may be named without its angle brackets.
    pub fn is_called(&self, name: &str) -> bool {
        unbracketed(&self.role) == unbracketed(name)
    }
}

fn unbracketed(role: &str) -> String {
    role_key(role).trim_start_matches('<').trim_end_matches('>').to_owned()
}

/// The role that `written` is most likely a misspelling or a part of.
pub fn nearest<'r>(written: &str, roles: impl IntoIterator<Item = &'r str>) -> Option<&'r str> {
    let written = unbracketed(written);
    let distance = |role: &str| {
        let (role, most) = (unbracketed(role), (written.len() / 3).clamp(1, 3));
        slips(&written, &role, most).or_else(|| (written.len() > 2 && role.contains(&written)).then_some(role.len()))
    };
    roles.into_iter().filter_map(|role| Some((distance(role)?, role))).min().map(|(_, role)| role)
}
