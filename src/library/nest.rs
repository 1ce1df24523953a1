//! A process and those that it runs, and whether the names in a test case fit them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::answer::{Answer, Kind};
use crate::diagnostic::wording::{quote, slips};
use crate::ir::Map;
use crate::message::EdgeName;
use crate::plan::{Form, Level, Name, Phase, PhaseId, Plan};

/// What a case writes in place of a phase to answer whether the goal is met.
pub const GOAL: &str = "goal";

/// A message guesses among, or lists, no more names than this.
const MOST_NAMES: usize = 200;

/// A plan whose phases can be found by name.
pub trait Phases {
    fn plan(&self) -> &Plan;
    fn find(&self, name: &str) -> Option<PhaseId>;
}

pub(super) struct Indexed {
    plan: Plan,
    by_name: Map<Name, PhaseId>,
}

impl Indexed {
    pub fn new(plan: Plan) -> Self {
        Self { by_name: plan.ids().map(|id| (plan[id].name.clone(), id)).collect(), plan }
    }
}

impl Phases for Indexed {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn find(&self, name: &str) -> Option<PhaseId> {
        self.by_name.get(name).copied()
    }
}

pub struct Nest<P> {
    pub outer: Arc<P>,
    /// By id, each process that the outer one runs, at any depth, or why it cannot be run.
    pub inner: BTreeMap<String, Result<Arc<P>, String>>,
}

#[derive(Debug)]
pub enum Misfit {
    /// With the whole path that was probably meant.
    Name(String, Option<String>),
    /// The name is inside a process that cannot be used, so nothing is known of it.
    Inner(String),
}

impl From<String> for Misfit {
    fn from(message: String) -> Self {
        Self::Name(message, None)
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(message, Some(meant)) => write!(f, "{message}; did you mean `{meant}`?"),
            Self::Name(message, None) | Self::Inner(message) => f.write_str(message),
        }
    }
}

impl<P: Phases> Nest<P> {
    /// `find` is asked once for each id.
    pub fn new(outer: Arc<P>, mut find: impl FnMut(&str) -> Result<Arc<P>, String>) -> Self {
        let (mut inner, mut unread) = (BTreeMap::new(), vec![outer.clone()]);
        while let Some(process) = unread.pop() {
            for phase in &process.plan().phases {
                let Form::Process { id, .. } = &phase.form else { continue };
                inner.entry(id.clone()).or_insert_with(|| find(id).inspect(|found| unread.push(found.clone())));
            }
        }
        Self { outer, inner }
    }

    /// The phase that each part of `outer/inner` names.
    pub fn locate(&self, path: &str) -> Result<Vec<(&P, PhaseId)>, Misfit> {
        let (mut found, mut names) = (Vec::new(), path.split('/').collect::<Vec<_>>());
        for (depth, name) in path.split('/').enumerate() {
            let process = found.last().map_or(Ok(&*self.outer), |&(outer, id)| self.run_by(outer, id))?;
            let id = process.find(name).ok_or_else(|| {
                let mut phases = process.plan().phases.iter().take(MOST_NAMES);
                let meant =
                    phases.find(|phase| slips(name, &phase.name, 2.min(name.len() / 3)).is_some()).map(|near| {
                        names[depth] = &near.name;
                        names.join("/")
                    });
                Misfit::Name(format!("{} has no phase {}", process.plan().id, quote(name)), meant)
            })?;
            found.push((process, id));
        }
        Ok(found)
    }

    pub fn phase_at(&self, path: &str) -> Result<(&P, PhaseId), Misfit> {
        self.locate(path)?.pop().ok_or_else(|| "no phase is named".to_owned().into())
    }

    /// The process that a phase runs.
    pub fn run_by(&self, outer: &P, id: PhaseId) -> Result<&P, Misfit> {
        let Phase { name, form, .. } = &outer.plan()[id];
        let Form::Process { id, .. } = form else {
            return Err(format!("{name} runs no process, so it has no phases inside it").into());
        };
        let inner = self.inner.get(id).ok_or_else(|| Misfit::Inner(format!("{id} was not looked for")))?;
        inner.as_deref().map_err(|why| Misfit::Inner(format!("the process that {name} runs cannot be used: {why}")))
    }

    pub fn vet_answer(&self, path: &str, answer: &Answer) -> Result<(), Misfit> {
        let (process, _) = match path.strip_suffix(GOAL).map(|outer| (outer, outer.strip_suffix('/'))) {
            Some(("", _)) => return Ok(()),
            Some((_, Some(outer))) => {
                let inner = self.phase_at(outer).and_then(|(at, id)| self.run_by(at, id));
                return inner.map(drop).map_err(|misfit| match misfit {
                    Misfit::Name(message, meant) => Misfit::Name(message, meant.map(|outer| format!("{outer}/{GOAL}"))),
                    inner => inner,
                });
            }
            _ => self.phase_at(path)?,
        };
        let (Kind::Changes { key: Some(key) } | Kind::Deviate(EdgeName::Key(key))) = &answer.kind else {
            return Ok(());
        };
        let plan = process.plan();
        let keys = || plan.edges.iter().filter_map(|edge| edge.key.as_deref());
        keys().any(|known| known == key).then_some(()).ok_or_else(|| {
            let known = keys().take(MOST_NAMES).collect::<Vec<_>>().join(", ");
            format!("`{key}` is no answer, and no deviation of {}; its deviations are: [{known}]", plan.id).into()
        })
    }

    pub fn vet_stand_in(&self, path: &str) -> Result<(), Misfit> {
        let (process, id) = self.phase_at(path)?;
        let phase = &process.plan()[id];
        if matches!(phase.form, Form::Process { .. }) {
            Err(format!("{path} runs a process; give stand-ins for its phases, as `{path}/phase`").into())
        } else if matches!(phase.level, Level::Never | Level::Manual) {
            Err(format!("no agent works at {path}, so a stand-in would never be used; give it an `answer:`").into())
        } else {
            Ok(())
        }
    }

    pub fn vet_listed(&self, path: &str) -> Result<(), Misfit> {
        let (process, id) = self.phase_at(path)?;
        if process.plan()[id].is_line() {
            Err(format!("{path} is a run-scoped line, and `ran` lists phases").into())
        } else {
            Ok(())
        }
    }
}
