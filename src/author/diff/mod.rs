//! What changed in meaning between two versions of a document, worst first.

mod bypass;
mod controls;
mod effect;
mod facts;
mod likeness;
mod matching;
mod pairs;
mod rosters;
mod spelling;
mod staff;

use serde::{Serialize, Serializer};

pub use effect::displacements;
pub use pairs::{Entry, Library, Pair, pair};
pub use rosters::Surroundings;
pub use staff::Staff;

use super::flow::Shape;
use crate::check::Checked;
use crate::diagnostic::Span;
use crate::diagnostic::wording::listed;
use crate::ir::Header;
use matching::Matching;

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident $code:literal,)*) => {
        /// Worst first.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Kind {
            $($(#[$doc])* $kind,)*
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind,)*];

            pub fn code(self) -> &'static str {
                match self {
                    $(Self::$kind => $code,)*
                }
            }
        }
    };
}

kinds! {
    /// The new side has errors that put its meaning in doubt.
    Broken "broken",
    LostGate "lost-gate",
    BypassedGate "bypassed-gate",
    RaisedLevel "raised-level",
    ChangedOwner "changed-owner",
    RemovedProcess "removed-process",
    /// The old side has such errors, so nothing can be said to be kept.
    BrokenBase "broken-base",
    Unversioned "unversioned",
    /// Only prose changed, and a person must judge whether it asks for anything else (§18.2).
    UnversionedWording "unversioned-wording",
    AddedProcess "added-process",
    Changed "changed",
    Reworded "reworded",
    Rebound "rebound",
    Layout "layout",
}

impl Kind {
    pub fn fails(self) -> bool {
        self <= Self::UnversionedWording
    }

    pub fn is_about_versions(self) -> bool {
        matches!(self, Self::Unversioned | Self::UnversionedWording)
    }

    pub fn can_be_allowed(self) -> bool {
        self.fails() && self != Self::Broken
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.code())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub kind: Kind,
    pub message: String,
    /// In the new text. `None` for what is no longer there.
    pub span: Option<Span>,
}

#[derive(Default)]
struct Changes(Vec<Change>);

impl Changes {
    fn add(&mut self, kind: Kind, span: impl Into<Option<Span>>, message: impl Into<String>) {
        self.0.push(Change { kind, span: span.into(), message: message.into() });
    }
}

fn only(kind: Kind, span: Option<Span>, message: impl Into<String>) -> Vec<Change> {
    vec![Change { kind, span, message: message.into() }]
}

/// The document's shape, or the first error that puts its meaning in doubt.
fn understood<'c, 's>(checked: &'c Checked<'s>) -> Result<Shape<'c, 's>, (Option<Span>, &'c str)> {
    if let Some(error) = checked.blocking().next() {
        return Err((Some(error.span), &error.message));
    }
    checked.document().and_then(|(document, flow)| Shape::new(document, flow)).ok_or((None, "it holds no process"))
}

fn broken((span, why): (Option<Span>, &str)) -> Vec<Change> {
    only(Kind::Broken, span, format!("the document cannot be understood, so its gates cannot be checked: {why}"))
}

/// For a document with no predecessor.
pub fn added(new: &Checked<'_>) -> Vec<Change> {
    understood(new)
        .map_or_else(broken, |new| only(Kind::AddedProcess, None, format!("a new process, with {}", gates_in(&new))))
}

/// For a document with no successor. It is `superseded` if a later version of it remains.
pub fn removed(old: &Checked<'_>, superseded: bool) -> Vec<Change> {
    if superseded {
        return only(Kind::Changed, None, "this earlier version was removed, and a later one remains");
    }
    let gates = understood(old).map_or(String::new(), |old| format!(", with {}", gates_in(&old)));
    only(Kind::RemovedProcess, None, format!("the process was removed{gates}"))
}

fn gates_in(shape: &Shape<'_, '_>) -> String {
    match &shape.gates()[..] {
        [] => "no gate".into(),
        gates @ [_] => format!("the gate {}", names(gates.iter().map(|&gate| shape.name(gate)))),
        gates => format!("the gates {}", names(gates.iter().map(|&gate| shape.name(gate)))),
    }
}

/// The most names in one message.
const SHOWN_NAMES: usize = 5;

fn names<'a>(names: impl Iterator<Item = &'a str>) -> String {
    listed(names, SHOWN_NAMES)
}

/// Two documents on their own.
pub fn compare(old: &Checked<'_>, new: &Checked<'_>) -> Vec<Change> {
    compare_in(old, new, &Default::default())
}

pub fn compare_in(old_text: &Checked<'_>, new_text: &Checked<'_>, surroundings: &[Surroundings<'_>; 2]) -> Vec<Change> {
    let (old, new) = match (understood(old_text), understood(new_text)) {
        (_, Err(error)) => return broken(error),
        (Err((_, why)), _) => {
            let message = format!("the earlier document cannot be understood, so no gate is known to be kept: {why}");
            return only(Kind::BrokenBase, None, message);
        }
        (Ok(old), Ok(new)) => (old, new),
    };
    let (matching, mut changes) = (Matching::new(old.document, new.document), Changes::default());
    controls::compare(&old, &new, &matching, &mut changes);
    bypass::compare(&old, &new, &matching, &mut changes);
    facts::compare_shape(&matching, &mut changes);
    // The bindings are outside the shape, and so need no new version.
    let mut of_bindings = Changes::default();
    rosters::compare(&matching, surroundings, &mut of_bindings);
    facts::compare_bindings(&matching, &mut of_bindings);
    if changes.0.is_empty() && of_bindings.0.is_empty() {
        facts::compare_blanks((old_text.text(), old.document), (new_text.text(), new.document), &mut changes);
    }
    let is_reshaped = old_text.shape_digest() != new_text.shape_digest();
    judge_version(&old.document.header, &new.document.header, is_reshaped, &mut changes);
    changes.0.extend(of_bindings.0);
    changes.0.sort_by_key(|change| (change.kind, change.span));
    changes.0
}

fn judge_version(old: &Header<'_>, new: &Header<'_>, is_reshaped: bool, changes: &mut Changes) {
    let worst = changes.0.iter().map(|change| change.kind).min();
    let span = new.id.or(new.name).map(|text| text.span());
    let is_same_process = old.id.map(|id| id.raw) == new.id.map(|id| id.raw);
    match (old.version, new.version) {
        (Some(was), Some(now)) if is_same_process && now < was => {
            changes.add(Kind::Unversioned, span, format!("the version went down from v{was} to v{now}"));
        }
        (Some(was), Some(now)) if is_same_process && now == was && is_reshaped && worst.is_some() => {
            let next = u64::from(was) + 1;
            let (kind, what) = match worst {
                Some(Kind::Reworded) => (Kind::UnversionedWording, "wording"),
                _ => (Kind::Unversioned, "process"),
            };
            changes.add(kind, span, format!("the {what} changed, but it is still v{was}; make it v{next}"));
        }
        (was, now) if was != now => {
            let [was, now] = [was, now].map(|version| version.map_or("a blank".into(), |number| format!("v{number}")));
            changes.add(Kind::Changed, span, format!("the version changed from {was} to {now}"));
        }
        _ if is_reshaped && worst.is_none() => {
            let message = "only the layout changed; the digest changes with it, so test cases need the new one";
            changes.add(Kind::Layout, None, message);
        }
        _ => {}
    }
}
