//! What a channel may ask of a desk: start a run, pass on a message or a reply, carry a run on.

use std::sync::Arc;

use super::coordinator::nonce;
use super::{Desk, Error, LogEntry, scrub};
use crate::engine::{Heard, Input, Message, Process, Refusal, Stage, Trigger};
use crate::event::{Content, Identified, Offer, Origin, Outcome, RunId, Sender};
use crate::library::nest::Nest;
use crate::message::{self, Verb};
use crate::plan::PhaseId;
use crate::store::Standing;
use crate::workspace::Document;

/// What came of a trigger.
#[derive(Clone, Debug, PartialEq)]
pub enum Opened {
    /// A new run, which may be queued.
    Started(RunId),
    /// The run in flight that the trigger was joined to.
    Joined(RunId),
    /// The record of the refusal.
    Refused(RunId, Vec<Refusal>),
}

impl Opened {
    pub fn run(&self) -> RunId {
        let (Self::Started(run) | Self::Joined(run) | Self::Refused(run, _)) = self;
        *run
    }
}

/// What came of a message.
#[derive(Clone, Debug, PartialEq)]
pub struct Receipt {
    /// The run to follow from here: the one addressed, or the linked record that the message opened.
    pub run: RunId,
    pub heard: Result<Heard, Refusal>,
}

impl Desk {
    pub fn start(&mut self, document: &Document, mut trigger: Trigger) -> Result<Opened, Error> {
        scrub::trigger(&mut trigger);
        self.respell(&mut trigger.by);
        let (by, nonce) = (trigger.by.clone(), nonce()?);
        let process = document.process.clone().and_then(|process| self.without_ring(process));
        let start = process.and_then(|process| trigger.into_start(&process, self.world(), nonce));
        let opened = self.open_document(document, by, start)?;
        self.carry_effects()?;
        Ok(opened)
    }

    /// A process that leads back to itself could only fail, and by then would have done part of its work.
    fn without_ring(&mut self, process: Arc<Process>) -> Result<Arc<Process>, Vec<Refusal>> {
        let today = self.directory.settings.time_zone.to_datetime(self.now).date();
        let find = |id: &str| self.library.effective(id, today)?.process.clone().map_err(|why| why.concat());
        let Nest { outer, inner } = Nest::new(process, find);
        if inner.contains_key(&outer.plan.id) {
            return Err(vec![format!(
                "the processes that {} runs lead back to it; `aproc check` shows how",
                outer.plan.id
            )]);
        }
        Ok(outer)
    }

    /// Takes a message for a run, or for a run inside it: one that `inner` names, or that the path of
    /// the message's phase leads to.
    pub fn send(&mut self, id: RunId, inner: Option<RunId>, mut message: Message) -> Result<Receipt, Error> {
        scrub::message(&mut message);
        self.respell(&mut message.by);
        let addressed = self.addressed(id, inner, &mut message)?;
        let addressed = self.redirect_budget(addressed, &mut message)?;
        let mut receipt = Receipt { run: id, heard: self.act(addressed, |turn| turn.hear(&message))? };
        if let Ok(Heard::Link { origin, phase, why }) = receipt.heard.clone() {
            match self.link(id, &message, origin, phase.map(|phase| (phase, why)))? {
                Ok(linked) => {
                    receipt.run = linked;
                    let follows = self.run(linked)?.state.start.follows.as_ref();
                    if let Some(phase) = follows.and_then(|earlier| earlier.repeats.as_ref()) {
                        receipt.heard = Ok(Heard::Noted(format!("this repeats priced or outside work at {phase}")));
                    }
                }
                Err(refusal) => receipt.heard = Err(refusal),
            }
        }
        if let (Err(reason), true) = (&receipt.heard, self.run(addressed)?.state.close.is_some()) {
            self.log(addressed, &LogEntry::Refused { at: self.now, refusal: message.refused(reason.clone()) })?;
        }
        Ok(receipt)
    }

    /// Takes a holder's reply. A test run may follow it with a message before anything else starts.
    pub fn give(
        &mut self,
        id: RunId,
        mut input: Input,
        mut then: Option<Message>,
    ) -> Result<Option<Result<Heard, Refusal>>, Error> {
        scrub::input(&mut input);
        then.iter_mut().for_each(scrub::message);
        self.act(id, |turn| {
            turn.take(input);
            then.map(|message| turn.hear(&message))
        })
    }

    /// Takes a driver's request for a phase to be sent.
    pub fn request(&mut self, id: RunId, mut by: Sender, offer: &Offer) -> Result<Result<(), Refusal>, Error> {
        self.respell(&mut by);
        let offer = scrub::offer(offer);
        self.act(id, |turn| turn.request(&by, &offer))
    }

    /// Recovers a run's lost jobs and fires its timers, and does the same for the runs inside it.
    pub fn carry_on(&mut self, id: RunId) -> Result<(), Error> {
        match self.act(id, |_| ()) {
            Err(Error::NeverStarted(_)) => return Ok(()),
            outcome => outcome?,
        }
        self.inner_runs(id)?.into_iter().try_for_each(|inner| self.act(inner, |_| ()))
    }

    pub(super) fn respell(&self, sender: &mut Sender) {
        if sender.identified != Identified::TestCase {
            sender.name = self.directory.spelling(&sender.name);
        }
    }

    /// The refusal is the same whether or not there is such an inner run.
    pub fn require_inside(&mut self, inner: RunId, id: RunId) -> Result<(), Error> {
        let has_begun = self.store.standing(inner)?.is_some_and(|standing| standing != Standing::Refused);
        let is_inside = inner == id
            || (has_begun && self.run(inner)?.state.parents.iter().any(|parent| parent.run == id))
            || self.inner_runs(id)?.contains(&inner);
        let elsewhere = || Error::Unable(format!("that ask belongs to run {inner}, which is not inside run {id}"));
        is_inside.then_some(()).ok_or_else(elsewhere)
    }

    fn addressed(&mut self, id: RunId, inner: Option<RunId>, message: &mut Message) -> Result<RunId, Error> {
        if let Some(inner) = inner.filter(|&inner| inner != id) {
            self.require_inside(inner, id)?;
            message.phase = message.phase.take().and_then(|path| path.rsplit('/').next().map(str::to_owned));
            return Ok(inner);
        }
        let mut at = id;
        while let Some((outer, rest)) = message.phase.as_ref().and_then(|path| path.split_once('/')) {
            let run = self.run(at)?;
            let Some(&Stage::Working { inner: Some(inner), .. }) =
                run.process.find(outer).map(|outer| &run[outer].stage)
            else {
                break;
            };
            (at, message.phase) = (inner, Some(rest.to_owned()));
        }
        Ok(at)
    }

    /// An inner run spends the outermost run's budget, so that is where a new one goes.
    fn redirect_budget(&mut self, id: RunId, message: &mut Message) -> Result<RunId, Error> {
        let root = self.run(id)?.state.start.inner.as_ref().map(|inner| inner.root);
        let is_budget = || message::parse(&message.text).is_ok_and(|parsed| matches!(parsed.verb, Verb::Budget(_)));
        let Some(root) = root.filter(|_| is_budget()) else { return Ok(id) };
        (message.phase, message.ask) = (None, None);
        Ok(root)
    }

    /// The records linked to a run, directly or through others, that were opened after it. Oldest first.
    fn later_records(&mut self, id: RunId) -> Result<Vec<RunId>, Error> {
        let mut first = id;
        while let Some(earlier) = &self.run(first)?.state.start.follows {
            first = earlier.run;
        }
        let (mut unread, mut later) = (vec![first], Vec::new());
        while let Some(record) = unread.pop() {
            unread.extend(self.store.successors(record)?);
            later.extend((record > id).then_some(record));
        }
        later.sort_unstable();
        Ok(later)
    }

    fn link(
        &mut self,
        id: RunId,
        message: &Message,
        origin: Origin,
        revised: Option<(PhaseId, Content)>,
    ) -> Result<Result<RunId, Refusal>, Error> {
        if self.is_purged(id)? {
            return Ok(Err(format!("the pieces of run {id} were purged, so nothing can go on from it")));
        }
        // Two records going on from one would each do the remaining work.
        let later = self.later_records(id)?;
        let resumes_a_revision = origin == Origin::Resumes && self.run(id)?.is_revision();
        for &record in later.iter().rev() {
            let run = self.run(record)?;
            let came_to_nothing =
                run.is_revision() && run.state.close.as_ref().is_some_and(|close| close.outcome == Outcome::Abandoned);
            if !came_to_nothing || resumes_a_revision {
                return Ok(Err(format!("run {record} already follows run {id}; send this there")));
            }
        }
        let (totals, nonce) = (self.run(*later.last().unwrap_or(&id))?.state.clone(), nonce()?);
        let run = self.run(id)?;
        let (process, (start, opening)) =
            (run.process.clone(), run.follow(message.by.clone(), revised, &totals, nonce));
        let opened = self.open_run(process, start, opening)?;
        self.carry_effects()?;
        Ok(if let Opened::Refused(_, reasons) = opened { Err(reasons.join("; ")) } else { Ok(opened.run()) })
    }

    pub(super) fn log(&self, id: RunId, entry: &LogEntry) -> Result<(), Error> {
        Ok(self.store.add_to_log(id, &serde_json::to_string(entry).map_err(|error| Error::broken(id, error))?)?)
    }
}
