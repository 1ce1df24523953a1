//! Whether a trigger starts a run, and what the run is told.

use std::collections::HashSet;

use super::clock::counts_back;
use super::roles::{Roles, capped};
use super::{Holder, Process, Refusal, Run, Turn, World, role_key, typed};
use crate::digest::Digest;
use crate::event::{Carried, Cast, Content, Fact, Inner, RunId, Sender, Start};
use crate::money::{Money, Purse};
use crate::plan::{
    Anchor, Cadence, Clash, Entry, Form, Item, Level, Name, Overlap, Phase, PhaseId, Plan, Role, Until, When,
};

/// All that comes with a request to start a run.
#[derive(Clone, Debug)]
pub struct Trigger {
    pub by: Sender,
    pub content: Content,
    pub carried: Vec<(String, Content)>,
    /// A role or a phase, and who is to hold it.
    pub casts: Vec<(String, String)>,
    pub subject: Option<String>,
    pub budget: Option<Money>,
    /// The account that pays. The instructor's, if none is named.
    pub account: Option<String>,
    pub test_case: Option<Name>,
    /// Who must ask before any agent is sent work.
    pub driver: Option<Name>,
}

impl Trigger {
    pub fn new(by: Sender) -> Self {
        let content = Content::default();
        Self {
            by,
            content,
            carried: Vec::new(),
            casts: Vec::new(),
            subject: None,
            budget: None,
            account: None,
            test_case: None,
            driver: None,
        }
    }

    /// The start of a run, or every reason why there cannot be one.
    pub fn into_start(self, process: &Process, world: World<'_>, nonce: String) -> Result<Start, Vec<Refusal>> {
        let mut refusals = Vec::new();
        let casts = self.casts.clone();
        let budget = self.budget.clone();
        let mut start = self.describe(process, nonce, None, &mut refusals);
        if let Some(driver) = &mut start.driver {
            if world.directory.named(driver).is_none() {
                refusals.push(format!("the driver `{driver}` is no person or agent of the workspace"));
            }
            *driver = world.directory.spelling(driver);
        }
        // One owner among several who must all agree does not speak for them.
        let roles = Roles { process, start: &start, directory: world.directory };
        let by_owner =
            roles.is_owner(&start.by) && (start.test_case.is_some() || roles.owner().is_some_and(|owner| !owner.all));
        start.casts = casts
            .into_iter()
            .filter_map(|(role, holder)| {
                cast(process, world, &role, &holder, by_owner).map_err(|why| refusals.push(why)).ok()
            })
            .collect();
        match budget {
            Some(budget) if !by_owner => {
                start.not_enforced.push(unheeded(&budget));
                start.unheeded_budget = Some(budget);
            }
            budget => start.purse = Purse { budget, spent: None },
        }
        vetted(start, process, world, refusals)
    }

    pub(super) fn describe(
        self,
        process: &Process,
        nonce: String,
        inner: Option<Inner>,
        refusals: &mut Vec<Refusal>,
    ) -> Start {
        let plan = &process.plan;
        let carried = carried_items(plan, self.carried, self.test_case.is_some(), refusals);
        Start {
            process: plan.id.clone(),
            version: plan.version,
            text: process.text_digest,
            plan: process.digest,
            account: self.account.unwrap_or_else(|| self.by.name.to_string()),
            by: self.by,
            claim: claim(plan, self.subject, &self.content, &carried),
            content: self.content,
            carried,
            casts: Vec::new(),
            purse: Purse::default(),
            unheeded_budget: None,
            nonce,
            not_enforced: not_enforced(plan),
            test_case: self.test_case,
            driver: self.driver,
            inner,
            follows: None,
        }
    }
}

/// A test case carries words alone, so its items are not held to their types.
fn carried_items(
    plan: &Plan,
    mut given: Vec<(String, Content)>,
    is_test: bool,
    refusals: &mut Vec<Refusal>,
) -> Vec<Carried> {
    let mut seen = HashSet::new();
    for (key, _) in &given {
        if !plan.items.iter().any(|item| item.key == *key) {
            let known: Vec<_> = plan.items.iter().map(|item| item.key.as_str()).collect();
            refusals.push(format!("the trigger carries no item `{key}`; it carries: [{}]", known.join(", ")));
        } else if !seen.insert(key) {
            refusals.push(format!("the item `{key}` was given twice"));
        }
    }
    let take = |item: &Item| {
        let content = given
            .iter()
            .position(|(key, content)| *key == item.key && !content.is_empty())
            .map(|at| given.swap_remove(at).1);
        match &content {
            None if item.required => {
                refusals.push(format!("the required item `{}` ({}) was not given", item.key, item.words))
            }
            Some(content) if !is_test && !typed::fits(content, &item.types) => {
                refusals.push(format!("the item `{}` must be {}", item.key, typed::listed(&item.types)));
            }
            _ => {}
        }
        Carried { key: item.key.clone(), content }
    };
    plan.items.iter().map(take).collect()
}

pub(super) fn unheeded(budget: &Money) -> String {
    format!("the budget of {budget} is not in force: only the owner gives one")
}

fn claim(plan: &Plan, subject: Option<String>, content: &Content, carried: &[Carried]) -> Option<String> {
    let was_handed = !content.is_empty() || carried.iter().any(|item| item.content.is_some());
    let digest = || Digest::of(serde_json::to_vec(&(content, carried)).unwrap_or_default()).to_string();
    match plan.concurrency.overlap {
        Overlap::Free => None,
        Overlap::OneAtATime => Some(String::new()),
        Overlap::OnePerSubject => subject.or_else(|| was_handed.then(digest)),
    }
}

fn cast(process: &Process, world: World<'_>, role: &str, holder: &str, by_owner: bool) -> Result<Cast, Refusal> {
    let key = role_key(role);
    // A process that runs others has roles that its own document does not show.
    let uses = |phase: &Phase| matches!(phase.form, Form::Process { .. }) || has_role(phase, &key);
    if process.find(&key).is_none() && !process.plan.phases.iter().any(uses) {
        return Err(format!("the cast names `{role}`, which is neither a phase nor a phase's owner"));
    }
    world
        .directory
        .named(holder)
        .ok_or(format!("the cast names `{holder}`, who is no person or agent of the workspace"))?;
    Ok(Cast { role: key, holder: world.directory.spelling(holder), by_owner })
}

pub(super) fn has_role(phase: &Phase, key: &str) -> bool {
    matches!(&phase.owner, Role::Named(role) if role_key(role) == key)
}

/// Adds the refusals that depend on the date and on who holds what.
pub(super) fn vetted(
    mut start: Start,
    process: &Process,
    world: World<'_>,
    mut refusals: Vec<Refusal>,
) -> Result<Start, Vec<Refusal>> {
    let (plan, directory) = (&process.plan, world.directory);
    let roles = Roles { process, start: &start, directory };
    if plan.effective > directory.settings.time_zone.to_datetime(world.now).date() {
        refusals.push(format!("{} v{} is not effective until {}", plan.id, plan.version, plan.effective));
    }
    let mut notes = Vec::new();
    let mut needs_owner = None;
    for id in plan.ids() {
        let (phase, holder) = (&plan[id], roles.holder(id, &[]));
        let is_held = matches!(phase.form, Form::Process { .. }) || holder.is_some();
        if let (Some(Holder::Agent(name)), false) = (&holder, matches!(roles.level(id), Level::Never | Level::Manual)) {
            refusals.extend(typed::cannot_take(process, id, name, &directory.agents[name]));
        }
        if start.inner.is_some() && !is_held {
            refusals.push(format!("nobody in the outer run's roster holds {}", phase.name));
        }
        let is_unattended =
            roles.level(id) == Level::Autonomous && is_held && !matches!(holder, Some(Holder::People(_)));
        let awaits_arrival = || process.inbound(id).any(|(_, handoff)| handoff.counterparty.is_some());
        if !is_unattended || calls_on_owner(phase) || awaits_arrival() {
            needs_owner.get_or_insert(&phase.name);
        }
        let is_cast = || start.casts.iter().any(|cast| *cast.role == *phase.name || has_role(phase, &cast.role));
        if phase.level == Level::Never && is_cast() && holder != roles.person(id, &[]).map(Holder::People) {
            notes.push(format!("the cast has no effect on the gate {}", phase.name));
        }
    }
    if let (Some(phase), None) = (needs_owner, roles.owner()) {
        let owner = if let Role::Named(role) = &plan.owner { role } else { "whoever starts the run" };
        refusals.push(format!("the owner, \"{owner}\", is no person in the workspace, and {phase} needs one: add them under [people] or [roster] in aproc.toml"));
    }
    start.not_enforced.extend(notes);
    if refusals.is_empty() { Ok(start) } else { Err(refusals) }
}

fn calls_on_owner(phase: &Phase) -> bool {
    matches!(phase.entry, Entry::Conditional { .. })
        || phase.not_before.as_ref().is_some_and(|when| matches!(when.anchor, Anchor::Moment { .. }))
        || phase.repeat.as_ref().is_some_and(|repeat| matches!(repeat.until, Until::Words(_)))
}

/// What the document says that the runner cannot hold a run to, in the document's words.
fn not_enforced(plan: &Plan) -> Vec<String> {
    let mut lines: Vec<_> = plan.policy.iter().map(|rule| format!("policy: {rule}")).collect();
    lines.extend(plan.confidential_under.iter().map(|agreement| format!("confidential-under: {agreement}")));
    lines.extend(
        plan.concurrency
            .says_more
            .then(|| format!("concurrency, beyond whether runs overlap: {}", plan.concurrency.words)),
    );
    lines.extend(plan.systems.iter().map(|grant| format!("systems: {grant}")));
    let undated = |when: &&When| match when.anchor {
        Anchor::Phase(_) => counts_back(when),
        ref anchor => matches!(anchor, Anchor::Moment { .. }),
    };
    lines.extend(
        plan.bounded_by
            .iter()
            .filter(undated)
            .map(|when| format!("bounded-by, until the owner sets its date: {}", when.words)),
    );
    for Phase { name, by, cap, repeat, .. } in &plan.phases {
        lines.extend(
            by.iter()
                .filter(undated)
                .map(|when| format!("{name}'s deadline, until the owner sets its date: {}", when.words)),
        );
        lines.extend(cap.iter().map(|cap| format!("{name}'s cap: {cap}")));
        if let Some(Cadence::Words(words)) = repeat.as_ref().and_then(|repeat| repeat.every.as_ref()) {
            lines.push(format!("{name}'s cadence, unless the owner reports each `event`: {words}"));
        }
    }
    lines.extend(plan.ignored_extensions.iter().map(|extension| format!("extension: {extension}")));
    lines
}

/// What a trigger comes to, given the open run that holds the same claim.
#[derive(Debug, PartialEq)]
pub enum Admission {
    Admit,
    Queue(RunId),
    Join(RunId),
    Refuse(Refusal),
}

impl Admission {
    pub fn of(plan: &Plan, start: &Start, rival: Option<&Run>) -> Self {
        let Some(rival) = rival else { return Self::Admit };
        match plan.concurrency.clash {
            Clash::Join if can_join(start, rival) => Self::Join(rival.id),
            Clash::Refuse => Self::Refuse(format!(
                "run {} is in flight, and the document says concurrency: {}",
                rival.id, plan.concurrency.words
            )),
            _ => Self::Queue(rival.id),
        }
    }
}

/// An outer phase takes the joined run's result for its own. So that run must still be able to show its
/// gates what is handed in, and must run no phase above the outer phase's level. No trigger
/// changes who drives it by joining.
fn can_join(start: &Start, rival: &Run) -> bool {
    let plan = &rival.process.plan;
    let within_cap = || plan.ids().all(|id| rival.level(id) <= capped(plan[id].level, start));
    start.follows.is_none()
        && start.driver == rival.state.start.driver
        && (start.inner.is_none() || (!rival.state.gate_asked && within_cap()))
}

impl Turn<'_> {
    /// The first events of a new run. `opening` holds what a linked record takes over.
    pub fn begin(&mut self, behind: Option<RunId>, opening: Vec<(PhaseId, Fact)>) {
        self.emit(None, Fact::Started(self.run.state.start.clone()));
        opening.into_iter().for_each(|(id, fact)| self.emit(id, fact));
        self.emit(None, behind.map_or(Fact::Admitted, |behind| Fact::Queued { behind }));
    }
}
