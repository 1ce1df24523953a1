//! Carries the effects that span runs (claims, inner runs, shared budgets) inside the same commit.

use std::sync::Arc;

use super::desk::Loaded;
use super::{Desk, Error, Opened};
use crate::engine::{Admission, Effect, Input, Process, Refusal, Reply, Run, Stage, Turn};
use crate::event::{Content, Event, Fact, Fault, JobId, Parent, Piece, RunId, Sender, Start};
use crate::holder::Jobs;
use crate::plan::{Form, PhaseId};
use crate::record::Head;
use crate::store::{RunRow, Sight, Standing};
use crate::workspace::Document;

impl Desk {
    /// Gives a run a whole turn: recovery first, then `act`, then all that follows in any run.
    pub(super) fn act<T>(&mut self, id: RunId, act: impl FnOnce(&mut Turn<'_>) -> T) -> Result<T, Error> {
        let value = self.act_alone(id, act)?;
        self.carry_effects()?;
        Ok(value)
    }

    fn act_alone<T>(&mut self, id: RunId, act: impl FnOnce(&mut Turn<'_>) -> T) -> Result<T, Error> {
        let recovery = self.recovery(id)?;
        self.turn(id, |turn| {
            recovery.into_iter().for_each(|input| turn.take(input));
            let value = act(turn);
            turn.advance();
            value
        })
    }

    /// What a run must be told before anything else: that the workspace may have changed, and which
    /// of its jobs have lost their runner.
    fn recovery(&mut self, id: RunId) -> Result<Vec<Input>, Error> {
        self.run(id)?;
        let Some(Loaded { run, is_reviewed, has_foreign_jobs, .. }) = self.runs.get_mut(&id) else {
            return Ok(Vec::new());
        };
        let mut inputs = Vec::from_iter((!std::mem::replace(is_reviewed, true)).then_some(Input::Review));
        if !std::mem::take(has_foreign_jobs) {
            return Ok(inputs);
        }
        for (phase, job) in run.agent_jobs().filter(|(_, job)| job.epoch != self.lease.epoch) {
            if self.lease.is_live(job.epoch) {
                *has_foreign_jobs = true;
                continue;
            }
            let folder = Jobs::new(&self.folder).folder(id, phase, job.job);
            let trace = match (folder.is_in_use(), folder.0.exists()) {
                (true, _) => format!("; it is still running, in {}", folder.0.display()),
                (false, true) => format!("; what it left is in {}", folder.0.display()),
                (false, false) => String::new(),
            };
            let cause = format!("the runner stopped while {} had the work, so the outcome is unknown{trace}", job.to);
            inputs.push(Input::Lost { phase, job: job.job, cause });
        }
        Ok(inputs)
    }

    pub(super) fn carry_effects(&mut self) -> Result<(), Error> {
        while let Some((id, effect)) = self.effects.pop_front() {
            match effect {
                Effect::Send { phase, job } => self.dispatch(id, phase, job)?,
                Effect::Recall { job, inner: None, afar, .. } => {
                    // A lost runner's jobs were taken over first, and a live one cancels its own.
                    let afar = afar.filter(|afar| afar.epoch == self.lease.epoch);
                    self.pending.committed.recalls.push((id, job, afar));
                }
                Effect::Recall { phase, job, inner: Some(inner), .. } => {
                    let parent = self.parent(id, phase, job)?;
                    self.act_alone(inner, |turn| turn.take(Input::OuterLeft(parent)))?;
                }
                Effect::Ask(ask) => {
                    self.run(id)?;
                    let run = &self.runs[&id].run;
                    let at_phase = run
                        .phase_asking(ask)
                        .and_then(|phase| Some((Some(&*run.process.plan[phase].name), run[phase].ask()?)));
                    let of_run = run.state.ask.as_ref().filter(|open| open.ask.ask == ask).map(|open| (None, open));
                    self.store.set_ask(id, ask, at_phase.or(of_run))?;
                }
                Effect::BudgetChanged => {
                    for inner in self.inner_runs(id)? {
                        self.act_alone(inner, |turn| turn.take(Input::Review))?;
                    }
                }
                Effect::Closed => self.after_close(id)?,
                Effect::Spent(_) | Effect::Refunded(_) => {}
            }
        }
        Ok(())
    }

    /// The runs that this one waits on, and those that they wait on.
    pub(super) fn inner_runs(&mut self, id: RunId) -> Result<Vec<RunId>, Error> {
        let mut found = vec![id];
        for next in 0.. {
            let Some(&outer) = found.get(next) else { break };
            let run = self.run(outer)?;
            let inner = run
                .open()
                .filter_map(|phase| if let Stage::Working { inner, .. } = run[phase].stage { inner } else { None });
            let unseen: Vec<_> = inner.filter(|inner| !found.contains(inner)).collect();
            found.extend(unseen);
        }
        Ok(found.split_off(1))
    }

    fn parent(&mut self, run: RunId, phase: PhaseId, job: JobId) -> Result<Parent, Error> {
        Ok(Parent { run, phase: self.run(run)?.process.plan[phase].name.clone(), job })
    }

    fn dispatch(&mut self, id: RunId, phase: PhaseId, job: JobId) -> Result<(), Error> {
        let run = self.run(id)?;
        let inner = match &run.process.plan[phase].form {
            _ if run[phase].still_out(job).is_none() => return Ok(()),
            Form::Process { id: inner, .. } => inner.clone(),
            _ => {
                self.pending.sends.push((id, phase, job));
                return Ok(());
            }
        };
        let today = self.directory.settings.time_zone.to_datetime(self.now).date();
        let input =
            match self.library.effective(&inner, today).map(|document| self.open_inner(id, phase, job, &document)) {
                Ok(opened) => opened?,
                Err(why) => Err(why),
            };
        let refused = |why| Input::Reply {
            phase,
            job,
            reply: Reply::Failed { fault: Fault::InnerRun, cause: format!("the inner run was refused: {why}") },
        };
        self.act_alone(id, |turn| turn.take(input.unwrap_or_else(refused)))
    }

    fn open_inner(
        &mut self,
        id: RunId,
        phase: PhaseId,
        job: JobId,
        document: &Document,
    ) -> Result<Result<Input, Refusal>, Error> {
        let (outer, nonce) = (&self.runs[&id].run, nonce()?);
        let by = outer.state.start.by.clone();
        let start =
            document.process.clone().and_then(|inner| outer.inner_start(phase, job, &inner, self.world(), nonce));
        let (inner, joined) = match self.open_document(document, by, start)? {
            Opened::Started(inner) => (inner, false),
            Opened::Joined(inner) => (inner, true),
            Opened::Refused(_, reasons) => return Ok(Err(reasons.join("; "))),
        };
        Ok(Ok(Input::InnerStarted { phase, job, inner, version: self.run(inner)?.process.plan.version, joined }))
    }

    fn after_close(&mut self, id: RunId) -> Result<(), Error> {
        self.sign_close(id)?;
        let run = self.run(id)?;
        let (start, parents) = (run.state.start.clone(), run.state.parents.clone());
        for Parent { run: outer, phase, job } in parents {
            let reply = self.run(id)?.reply_to_outer();
            let phase = self.run(outer)?.process.find(&phase);
            self.act_alone(outer, |turn| phase.map(|phase| turn.take(Input::Reply { phase, job, reply })))?;
        }
        if let Some((next, Standing::Queued)) = self.claimant(&start)? {
            self.act_alone(next, |turn| turn.take(Input::Admit))?;
        }
        Ok(())
    }

    fn claimant(&mut self, start: &Start) -> Result<Option<(RunId, Standing)>, Error> {
        let Some(claim) = &start.claim else { return Ok(None) };
        self.write_rows()?;
        Ok(self.store.claimant(&start.process, claim)?)
    }

    /// Opens a run of a document, and pins the document's text and plan.
    pub(super) fn open_document(
        &mut self,
        document: &Document,
        by: Sender,
        start: Result<Start, Vec<Refusal>>,
    ) -> Result<Opened, Error> {
        match (start, &document.process) {
            (Ok(start), Ok(process)) => {
                self.store.put_text(start.text, &document.text)?;
                self.store.put_text(start.plan, &document.plan_json)?;
                self.open_run(process.clone(), start, Vec::new())
            }
            (start, _) => self.refuse(&document.id, by, start.err().unwrap_or_default()),
        }
    }

    pub(super) fn open_run(
        &mut self,
        process: Arc<Process>,
        start: Start,
        opening: Vec<(PhaseId, Fact)>,
    ) -> Result<Opened, Error> {
        let rival = self.claimant(&start)?.map(|(rival, _)| rival);
        let rival = rival.map(|rival| self.run(rival)).transpose()?;
        let behind = match Admission::of(&process.plan, &start, rival) {
            Admission::Admit => None,
            Admission::Queue(rival) => Some(rival),
            Admission::Refuse(why) => return self.refuse(&start.process, start.by, vec![why]),
            Admission::Join(rival) => {
                let (content, parent) = (handed(&start), start.inner.map(|inner| inner.parent));
                self.act_alone(rival, |turn| turn.take(Input::Joined { by: start.by, content, parent }))?;
                return Ok(Opened::Joined(rival));
            }
        };
        let id = self.store.add_run(&start.process, self.now, start.follows.as_ref().map(|earlier| earlier.run))?;
        let loaded = Loaded::new(Run::new(id, process, Arc::new(start), self.now), Head::default(), self.generation);
        self.runs.insert(id, Loaded { is_reviewed: true, has_foreign_jobs: false, ..loaded });
        self.act_alone(id, |turn| turn.begin(behind, opening))?;
        Ok(Opened::Started(id))
    }

    /// A refused trigger gets a record of its own, so that it is never dropped in silence.
    fn refuse(&mut self, process: &str, by: Sender, reasons: Vec<Refusal>) -> Result<Opened, Error> {
        let (id, mut head) = (self.store.add_run(process, self.now, None)?, Head::default());
        super::listing::note_sender(&self.store, id, &by, Sight::Whole)?;
        let fact = Fact::StartRefused { process: process.to_owned(), by, reasons: reasons.clone() };
        let line = head.append(id, &Event { at: self.now, phase: None, fact });
        self.store.append(id, head.events, &line)?;
        self.store.update_run(&RunRow { id, standing: Standing::Refused, claim: None, wake: None, head })?;
        Ok(Opened::Refused(id, reasons))
    }
}

/// All that a trigger brought, as one piece of content.
fn handed(start: &Start) -> Content {
    let items = start.carried.iter().filter_map(|item| Some((&item.key, item.content.as_ref()?)));
    items.fold(start.content.clone(), |all, (key, item)| {
        let pieces = item.pieces.iter().map(|piece| Piece { name: piece.name.under(key), ..piece.clone() });
        let words = format!("{}\n{key} = {}", all.words, item.words).trim().to_owned();
        all.overlaid(&Content { words, pieces: pieces.collect() })
    })
}

pub(super) fn nonce() -> Result<String, Error> {
    getrandom::u64()
        .map(|random| format!("{random:016x}"))
        .map_err(|error| Error::Unable(format!("the system gave no randomness: {error}")))
}
