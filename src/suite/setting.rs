//! A document made ready for test runs: every role held, its inner documents found, and the clock set.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::{Live, Subject};
use crate::diagnostic::wording::slips;
use crate::engine::{Agent, Holder, Process, role_key};
use crate::plan::{Form, Level, Name, Phase, PhaseId, Role};
use crate::workspace::{Library, Workspace};

/// A free agent that takes a stood-in phase from a priced one.
const UNDERSTUDY: &str = "the stand-in";

/// What a case writes in place of a phase to answer whether the goal is met.
pub const GOAL: &str = "goal";

pub struct Setting<'a> {
    pub(super) subject: Arc<Subject>,
    pub(super) process: Arc<Process>,
    pub(super) workspace: Workspace,
    /// `None` when every delivery is simulated.
    pub(super) live: Option<&'a Live>,
    pub(super) begins: Timestamp,
    /// The agents that were made up for roles that nobody holds.
    pub(super) placeholders: HashSet<Name>,
    /// Each process that this one runs, at any depth, or why it cannot be run.
    inner: BTreeMap<String, Result<Arc<Process>, String>>,
}

impl<'a> Setting<'a> {
    /// Fails with the reasons why the document cannot run.
    pub fn new(subject: Arc<Subject>, workspace: Workspace, live: Option<&'a Live>) -> Result<Self, Vec<String>> {
        let process = subject.document.process.clone()?;
        let (begins, placeholders, inner) = (Timestamp::now(), HashSet::new(), BTreeMap::new());
        let mut setting = Self { subject, process, workspace, live, begins, placeholders, inner };
        setting.find_inner_processes();
        setting.fill_roles();
        let agents = &mut setting.workspace.directory.agents;
        for agent in agents.values_mut().filter(|agent| agent.reaches_outside || live.is_none()) {
            agent.price = None;
        }
        setting.workspace.directory.add_agent(UNDERSTUDY, Agent::default());
        Ok(setting)
    }

    pub fn process(&self) -> &Process {
        &self.process
    }

    /// Also moves the start of the clock to a day on which all of them are in effect.
    fn find_inner_processes(&mut self) {
        let (zone, mut library) =
            (&self.workspace.directory.settings.time_zone, Library::new(self.workspace.root.clone()));
        let mut unread = vec![self.process.clone()];
        while let Some(process) = unread.pop() {
            let effective = zone.to_timestamp(process.plan.effective.into());
            self.begins = self.begins.max(effective.unwrap_or(Timestamp::MAX));
            for phase in &process.plan.phases {
                let Form::Process { id, .. } = &phase.form else { continue };
                self.inner.entry(id.clone()).or_insert_with(|| {
                    let found = library.effective(id, zone.to_datetime(self.begins).date());
                    let process = found.and_then(|document| document.process.clone().map_err(|why| why.join("; ")));
                    process.inspect(|process| unread.push(process.clone()))
                });
            }
        }
    }

    /// A role that nobody holds goes to a made-up person if it is an owner's, is marked `(person)` or
    /// has nothing that an agent may do. Otherwise it goes to a made-up agent that reaches outside.
    fn fill_roles(&mut self) {
        let processes: Vec<_> = self.inner.values().flatten().chain([&self.process]).cloned().collect();
        let phases = || processes.iter().flat_map(|process| &process.plan.phases);
        let is_for_agents = |phase: &&Phase| !matches!(phase.level, Level::Never | Level::Manual);
        let is_marked = |role: &&Role| matches!(role, Role::Named(name) if name.to_lowercase().ends_with("(person)"));
        let owners = processes.iter().map(|process| &process.plan.owner);
        let people = owners.chain(phases().map(|phase| &phase.owner).filter(is_marked)).map(|role| (role, false));
        let agents = phases().filter(is_for_agents).map(|phase| (&phase.owner, true));
        for (role, is_agent) in people.chain(agents).chain(phases().map(|phase| (&phase.owner, false))) {
            let (Role::Named(name), None) = (role, self.holder(role)) else { continue };
            let name = role_key(name);
            if is_agent {
                self.workspace.directory.add_agent(&name, Agent::default());
                self.placeholders.insert(name.into());
            } else {
                self.workspace.directory.add_person(&name);
            }
        }
    }

    /// The outer document's roster serves its inner runs too.
    fn holder(&self, role: &Role) -> Option<&Holder> {
        let Role::Named(role) = role else { return None };
        let (directory, key) = (&self.workspace.directory, role_key(role));
        let paired = self.process.plan.roster.iter().find(|(role, _)| role_key(role) == key);
        paired.and_then(|(_, holder)| directory.holder(holder)).or_else(|| directory.holder(&key))
    }

    /// The cast that keeps a stood-in phase from being paid for, if its agent has a price.
    pub(super) fn understudy(&self, path: &str) -> Option<(String, String)> {
        let (process, id) = self.locate(path).ok()?.pop()?;
        let Holder::Agent(agent) = self.holder(&process.plan[id].owner)? else { return None };
        let is_priced = self.workspace.directory.agents[agent].price.is_some();
        is_priced.then(|| (process.plan[id].name.to_string(), UNDERSTUDY.into()))
    }

    /// The phase that each part of `outer/inner` names.
    pub(super) fn locate(&self, path: &str) -> Result<Vec<(&Process, PhaseId)>, String> {
        let mut found = Vec::new();
        for name in path.split('/') {
            let process = found.last().map_or(Ok(&*self.process), |&(outer, id)| self.run_by(outer, id))?;
            let id = process.find(name).ok_or_else(|| {
                let near =
                    process.plan.phases.iter().find(|phase| slips(name, &phase.name, 2.min(name.len() / 3)).is_some());
                let hint = near.map_or(String::new(), |phase| format!("; did you mean `{}`?", phase.name));
                format!("{} has no phase `{name}`{hint}", process.plan.id)
            })?;
            found.push((process, id));
        }
        Ok(found)
    }

    /// The process that a phase runs.
    pub(super) fn run_by(&self, outer: &Process, id: PhaseId) -> Result<&Process, String> {
        let Phase { name, form, .. } = &outer.plan[id];
        let Form::Process { id, .. } = form else {
            return Err(format!("{name} runs no process, so it has no phases inside it"));
        };
        self.inner[id].as_deref().map_err(|why| format!("the process that {name} runs cannot be used: {why}"))
    }
}
