//! Who holds a phase, who answers its gate, and who owns the run.

use super::{Directory, Holder, Process, Run, role_key};
use crate::event::{Cast, Identified, People, Sender, Start};
use crate::plan::{Form, Level, PhaseId, Role};

/// Resolves roles for one run, or for one that is about to start.
#[derive(Clone, Copy)]
pub struct Roles<'a> {
    pub process: &'a Process,
    pub start: &'a Start,
    pub directory: &'a Directory,
}

impl<'a> Roles<'a> {
    /// The holder of a role with no cast: nothing that came with the trigger can change it.
    pub fn standing(self, role: &Role) -> Option<Holder> {
        self.key(role).map_or_else(|| self.starter(), |key| self.directory.holder(&key).cloned())
    }

    fn key(self, role: &Role) -> Option<String> {
        let pairs = self.start.inner.as_ref().map_or(&self.process.plan.roster, |inner| &inner.roster);
        self.directory.key_of(role, pairs)
    }

    fn starter(self) -> Option<Holder> {
        let starter = &self.start.by;
        match self.directory.named(&starter.name) {
            _ if matches!(starter.identified, Identified::Job | Identified::Watch) => None,
            Some(holder) if starter.identified != Identified::TestCase => Some(holder.clone()),
            _ => Some(Holder::People(People::one(starter.name.clone()))),
        }
    }

    pub fn owner(self) -> Option<People> {
        self.people(&self.process.plan.owner)
    }

    /// Who gives the budget: the owner of the outermost run.
    pub fn payer(self) -> Option<People> {
        self.people(self.start.inner.as_ref().map_or(&self.process.plan.owner, |inner| &inner.payer))
    }

    fn people(self, role: &Role) -> Option<People> {
        match self.standing(role)? {
            Holder::People(people) => Some(people),
            Holder::Agent(_) => None,
        }
    }

    pub fn level(self, id: PhaseId) -> Level {
        capped(self.process.plan[id].level, self.start)
    }

    /// Who was last cast for a phase, counting only the casts that are `heeded`.
    fn cast(self, id: PhaseId, named: &'a [Cast], heeded: fn(&Cast) -> bool) -> Option<&'a Holder> {
        let phase = &self.process.plan[id];
        let of = |key: &str| self.start.casts.iter().chain(named).rfind(|cast| cast.role == key && heeded(cast));
        let cast = of(&phase.name).or_else(|| match &phase.owner {
            Role::Named(role) if !self.start.casts.is_empty() => of(&role_key(role)),
            _ => None,
        });
        self.directory.named(&cast?.holder)
    }

    /// Who does the work. `named` holds the casts made for this phase since the run started.
    pub fn holder(self, id: PhaseId, named: &'a [Cast]) -> Option<Holder> {
        self.cast(id, named, |_| true).cloned().or_else(|| self.standing(&self.process.plan[id].owner))
    }

    /// Who answers the phase's gate, or acts for it at `manual` and `assisted`.
    pub fn person(self, id: PhaseId, named: &'a [Cast]) -> Option<People> {
        let phase = &self.process.plan[id];
        // The owner may fill a gate that nobody holds, but never take one from its person.
        let chosen = match self.cast(id, named, |cast| cast.by_owner) {
            Some(people @ Holder::People(_)) if !is_gate(phase.level, self.start) => Some(people.clone()),
            cast => self.standing(&phase.owner).or(cast.cloned()),
        };
        let has_worker = || matches!(phase.form, Form::Process { .. }) || self.holder(id, named).is_some();
        match chosen {
            Some(Holder::People(people)) => Some(people),
            Some(Holder::Agent(_)) => self.owner(),
            None if matches!(self.level(id), Level::Supervised | Level::Assisted) && has_worker() => self.owner(),
            None => None,
        }
    }

    /// Whether the sender may speak for these people. A test case speaks for all, on its own run only.
    pub fn is_among(self, sender: &Sender, people: &People) -> bool {
        match sender.identified {
            Identified::TestCase => self.start.test_case.as_ref() == Some(&sender.name),
            Identified::Job | Identified::Watch => false,
            _ => self.start.test_case.is_none() && people.names.contains(&sender.name),
        }
    }

    pub fn is_owner(self, sender: &Sender) -> bool {
        self.owner().is_some_and(|owner| self.is_among(sender, &owner))
    }

    /// An inner run is instructed by the outermost run's owner too.
    pub fn is_instructor(self, sender: &Sender) -> bool {
        self.is_among(sender, &People::one(self.start.by.name.clone()))
            || self.payer().is_some_and(|payer| self.is_among(sender, &payer))
    }
}

/// An inner run's phase never runs above the outer phase's level, and `never` stays `never`.
pub fn capped(level: Level, start: &Start) -> Level {
    match &start.inner {
        Some(inner) if level != Level::Never => level.min(inner.cap),
        _ => level,
    }
}

/// A gate stays one under a lower cap, and a cap of `supervised` makes gates of its own.
fn is_gate(level: Level, start: &Start) -> bool {
    level.is_gate() || capped(level, start).is_gate()
}

impl Directory {
    /// The key under which the workspace holds a role, given a document's roster pairs. `None` for the starter.
    pub fn key_of(&self, role: &Role, pairs: &[(String, String)]) -> Option<String> {
        let Role::Named(role) = role else { return None };
        let key = role_key(role);
        let paired = pairs.iter().find(|(role, _)| role_key(role) == key);
        Some(paired.filter(|(_, holder)| self.holder(holder).is_some()).map_or(key, |(_, holder)| role_key(holder)))
    }
}

impl Run {
    pub fn owner_key(&self, directory: &Directory) -> Option<String> {
        self.roles(directory).key(&self.process.plan.owner)
    }

    pub(super) fn roles<'a>(&'a self, directory: &'a Directory) -> Roles<'a> {
        Roles { process: &self.process, start: &self.state.start, directory }
    }

    pub fn level(&self, id: PhaseId) -> Level {
        capped(self.process.plan[id].level, &self.state.start)
    }

    pub(super) fn is_gate(&self, id: PhaseId) -> bool {
        is_gate(self.process.plan[id].level, &self.state.start)
    }

    pub fn owner(&self, directory: &Directory) -> Option<People> {
        self.roles(directory).owner()
    }
}

impl super::Turn<'_> {
    pub(super) fn roles(&self) -> Roles<'_> {
        self.run.roles(self.world.directory)
    }

    pub(super) fn holder(&self, id: PhaseId) -> Option<Holder> {
        self.roles().holder(id, &self.run[id].casts)
    }

    pub(super) fn person(&self, id: PhaseId) -> Option<People> {
        self.roles().person(id, &self.run[id].casts)
    }
}
