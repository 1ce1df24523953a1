//! A document made ready for test runs: every role held, its inner documents found, and the clock set.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::{Live, Subject};
use crate::engine::{Agent, Holder, Process, role_key};
use crate::library::nest::Nest;
use crate::plan::{Level, Name, Phase, Role};
use crate::workspace::{Library, Workspace};

/// A free agent that takes a stood-in phase from a priced one.
const UNDERSTUDY: &str = "the stand-in";

pub struct Setting<'a> {
    pub(super) subject: Arc<Subject>,
    pub(super) nest: Nest<Process>,
    pub(super) workspace: Workspace,
    /// `None` when every delivery is simulated.
    pub(super) live: Option<&'a Live>,
    pub(super) begins: Timestamp,
    /// The agents that were made up for roles that nobody holds.
    pub(super) placeholders: HashSet<Name>,
}

impl<'a> Setting<'a> {
    /// Fails with the reasons why the document cannot run.
    pub fn new(subject: Arc<Subject>, workspace: Workspace, live: Option<&'a Live>) -> Result<Self, Vec<String>> {
        let process = subject.document.process.clone()?;
        let (nest, begins) = nest(process, &workspace);
        let mut setting = Self { subject, nest, workspace, live, begins, placeholders: HashSet::new() };
        setting.fill_roles();
        let agents = &mut setting.workspace.directory.agents;
        for agent in agents.values_mut().filter(|agent| agent.reaches_outside || live.is_none()) {
            agent.price = None;
        }
        setting.workspace.directory.add_agent(UNDERSTUDY, Agent::default());
        Ok(setting)
    }

    pub fn process(&self) -> &Process {
        &self.nest.outer
    }

    /// A role that nobody holds goes to a made-up person if it is an owner's, is marked `(person)` or
    /// has nothing that an agent may do. Otherwise it goes to a made-up agent that reaches outside.
    fn fill_roles(&mut self) {
        let processes: Vec<_> = self.nest.inner.values().flatten().chain([&self.nest.outer]).cloned().collect();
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
        let paired = self.nest.outer.plan.roster.iter().find(|(role, _)| role_key(role) == key);
        paired.and_then(|(_, holder)| directory.holder(holder)).or_else(|| directory.holder(&key))
    }

    /// The cast that keeps a stood-in phase from being paid for, if its agent has a price.
    pub(super) fn understudy(&self, path: &str) -> Option<(String, String)> {
        let (process, id) = self.nest.locate(path).ok()?.pop()?;
        let Holder::Agent(agent) = self.holder(&process.plan[id].owner)? else { return None };
        let is_priced = self.workspace.directory.agents[agent].price.is_some();
        is_priced.then(|| (process.plan[id].name.to_string(), UNDERSTUDY.into()))
    }
}

/// The process with those that it runs, and a time at which all of them are in effect.
fn nest(process: Arc<Process>, workspace: &Workspace) -> (Nest<Process>, Timestamp) {
    let (zone, mut library) = (&workspace.directory.settings.time_zone, Library::new(workspace.root.clone()));
    let effective = |process: &Process| zone.to_timestamp(process.plan.effective.into()).unwrap_or(Timestamp::MAX);
    let mut begins = Timestamp::now().max(effective(&process));
    let nest = Nest::new(process, |id| {
        let document = library.effective(id, zone.to_datetime(begins).date())?;
        let process = document.process.clone().map_err(|why| why.join("; "))?;
        begins = begins.max(effective(&process));
        Ok(process)
    });
    (nest, begins)
}
