//! What a test run does about each job, ask and timer.

use std::sync::Arc;

use jiff::Timestamp;

use super::agenda::{Rank, Task};
use super::{FAILED_BY_CASE, Halt, Nested, Stop, Trial, is_by_case};
use crate::engine::{Input, Message, Pause, Refusal, Reply, Signal, Stage};
use crate::event::{Ask, AskId, AskKind, Fact, Fault, Job, JobId, RunId};
use crate::holder::Work;
use crate::library::nest::GOAL;
use crate::plan::{Entry, Form, Level, PhaseId};
use crate::suite::Error;
use crate::suite::answer::{Answer, Kind, Occasion};
use crate::suite::case::Line;

/// A phase of one run, or that run as a whole.
#[derive(Clone, Copy)]
struct Place {
    run: RunId,
    phase: Option<PhaseId>,
    ask: Option<AskId>,
}

impl Trial<'_> {
    fn path(&self, run: RunId, phase: impl Into<Option<PhaseId>>) -> String {
        let Nested { prefix, process } = &self.runs[&run];
        format!("{prefix}{}", phase.into().map_or(GOAL, |id| &process.plan[id].name))
    }

    /// Puts on the agenda whatever an event leaves the run waiting for.
    pub(super) fn schedule(&mut self, run: RunId, phase: Option<PhaseId>, fact: Fact) -> Result<(), Error> {
        match (fact, phase) {
            (Fact::Sent(Job { job, .. }) | Fact::ReadingBack { job, .. }, Some(phase)) => {
                self.agenda.add(Rank::Work, Task::Job { run, phase, job })
            }
            (Fact::Retrying { time, .. }, Some(phase)) => {
                self.agenda.add(Rank::Work, Task::Wake { run, phase, until: time });
            }
            (Fact::Held { until, .. }, Some(phase)) => {
                self.agenda.add(Rank::Timer(until), Task::Wake { run, phase, until });
            }
            (Fact::Asked(ask), _) => {
                let rank = match (self.answer_to(run, phase, &ask)?, ask.kind) {
                    (Some((_, answer)), _) => Rank::Answered(answer.number),
                    (None, AskKind::Arrival | AskKind::Moment) => Rank::Assumed,
                    (None, AskKind::End | AskKind::Goal) => Rank::Closing,
                    (None, _) => Rank::Unanswered,
                };
                self.agenda.add(rank, Task::Ask { run, phase, ask });
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn carry_out(&mut self, task: Task) -> Result<(), Halt> {
        match task {
            Task::Job { run, phase, job } => self.settle_job(run, phase, job),
            Task::Ask { run, phase, ask } if self.is_open(run, phase, ask.ask)? => self.settle_ask(run, phase, ask),
            Task::Ask { .. } => Ok(()),
            Task::Wake { run, phase, until } => {
                if matches!(self.desk.run(run)?[phase].stage, Stage::Held { until: due, .. } if due == until) {
                    self.jump(run, until)?;
                }
                Ok(())
            }
        }
    }

    /// The one place where a holder is really given work.
    pub(super) fn hand_out(&mut self, work: Work) -> Result<(), Error> {
        let path = self.path(work.run, work.phase_id);
        let occasion = self.job_occasion(work.run, work.phase_id)?;
        let is_forestalled = self.script.answer(&path, occasion).is_some_and(|answer| !answer.value.deviates());
        let acts = !work.job.outside && !is_forestalled && !self.script.has_stand_in(&path);
        if let Some(crew) = self.crew.as_mut().filter(|_| acts) {
            crew.start(work, self.now);
        }
        Ok(())
    }

    fn job_occasion(&mut self, run: RunId, id: PhaseId) -> Result<Occasion, Error> {
        let run = self.desk.run(run)?;
        let phase = &run.process.plan[id];
        // A conditional phase's `skip` is for the next time that it is asked about.
        let is_conditional = matches!(phase.entry, Entry::Conditional { .. });
        let is_skippable = run.process.is_optional(id) && !phase.level.is_gate() && !is_conditional;
        Ok(Occasion::Job { is_unattended: run.level(id) == Level::Autonomous, is_skippable })
    }

    fn settle_job(&mut self, run: RunId, phase: PhaseId, job: JobId) -> Result<(), Halt> {
        let Some(out) = self.desk.run(run)?[phase].still_out(job).cloned() else { return Ok(()) };
        let (path, occasion) = (self.path(run, phase), self.job_occasion(run, phase)?);
        let place = Place { run, phase: Some(phase), ask: None };
        let is_inner = matches!(self.runs[&run].process.plan[phase].form, Form::Process { .. });
        let (reply, then) = match self.script.answer(&path, occasion) {
            Some(Line { value: answer @ Answer { kind: Kind::Fail, .. }, .. }) => {
                self.script.spend(&path, &answer);
                (Reply::Failed { fault: Fault::Refused, cause: format!("{FAILED_BY_CASE}: {}", answer.words) }, None)
            }
            // An inner run's close starts what follows at once, so a deviation cannot wait for it.
            Some(answer) if is_inner || !answer.value.deviates() => return self.answer(place, &answer, occasion),
            None if is_inner => return Ok(()),
            deviation => {
                let reply = self.reply(run, phase, &out)?;
                let is_delivery = matches!(reply, Reply::Delivered(_) | Reply::StoodIn { .. });
                (reply, deviation.filter(|_| is_delivery))
            }
        };
        let message = then.as_ref().map(|answer| self.addressed(place, answer.value.message(occasion)));
        then.iter().for_each(|answer| self.script.spend(&path, &answer.value));
        let before = self.deliveries;
        let heard = self.commit(|desk| desk.give(run, Input::Reply { phase, job, reply }, message))?;
        match (then, heard) {
            (Some(answer), _) if self.deliveries == before => {
                Err(Halt::Stop(Stop::Undelivered { line: answer.number, phase: path }))
            }
            (Some(answer), Some(Err(reason))) => {
                Err(self.refusal(place, Some(answer.number), answer.value.to_string(), reason))
            }
            _ => Ok(()),
        }
    }

    fn reply(&mut self, run: RunId, phase: PhaseId, job: &Job) -> Result<Reply, Halt> {
        if let Some(finished) = self.crew.as_mut().map(|crew| crew.reply(run, job.job)).transpose()?.flatten() {
            for note in finished.said.notes {
                self.commit(|desk| desk.give(run, Input::Prepared { phase, job: job.job, note }, None))?;
            }
            if let Some(signal) = finished.said.handle.map(Signal::Handle) {
                self.commit(|desk| desk.give(run, Input::Signal { phase, job: job.job, signal }, None))?;
            }
            return Ok(finished.reply);
        }
        let (path, simulated) = (self.path(run, phase), self.crew.is_none());
        let made_up = || simulated.then(|| format!("a simulated delivery of {path}"));
        let Some(words) = self.script.stand_in(&path, job.outside).or_else(made_up) else {
            let why = match self.setting.placeholders.contains(&job.to) {
                true => format!("nobody in the workspace holds the role \"{}\"", job.to),
                false => format!("its agent {} reaches outside", job.to),
            };
            return Err(Halt::Stop(Stop::Outside { phase: path, why }));
        };
        Ok(Reply::StoodIn { words, simulated })
    }

    fn is_open(&mut self, run: RunId, phase: Option<PhaseId>, ask: AskId) -> Result<bool, Error> {
        let run = self.desk.run(run)?;
        Ok(phase.map_or(run.state.ask.as_ref(), |id| run[id].ask()).is_some_and(|open| open.ask.ask == ask))
    }

    fn answer_to(
        &mut self,
        run: RunId,
        phase: Option<PhaseId>,
        ask: &Ask,
    ) -> Result<Option<(Occasion, Line<Answer>)>, Error> {
        let occasion = match (ask.kind, phase) {
            (AskKind::Approval, _) => Occasion::Approval,
            (AskKind::Work, _) => Occasion::Work,
            (AskKind::Condition, _) => Occasion::Condition,
            (AskKind::Failure, Some(id)) => {
                Occasion::Failure { by_case: self.desk.run(run)?[id].pass.failure.as_ref().is_some_and(is_by_case) }
            }
            (AskKind::Goal, _) => Occasion::Goal,
            _ => return Ok(None),
        };
        Ok(self.script.answer(&self.path(run, phase), occasion).map(|answer| (occasion, answer)))
    }

    fn settle_ask(&mut self, run: RunId, phase: Option<PhaseId>, ask: Arc<Ask>) -> Result<(), Halt> {
        let place = Place { run, phase, ask: Some(ask.ask) };
        if let Some((occasion, answer)) = self.answer_to(run, phase, &ask)? {
            self.answer(place, &answer, occasion)?;
            // `changes:` at a gate with no way back leaves the ask open.
            if self.is_open(run, phase, ask.ask)? {
                self.schedule(run, phase, Fact::Asked(ask))?;
            }
            return Ok(());
        }
        let (path, state) = (self.path(run, phase), self.desk.run(run)?);
        let offered = ask.choices.first().and_then(|choice| choice.say.rsplit_once(':'));
        let assumed = match (ask.kind, offered, phase.and_then(|id| state[id].pass.pause.as_ref())) {
            (AskKind::Arrival, ..) => "arrived: a test run assumes that it has".into(),
            (AskKind::Moment, Some((set_moment, _)), _) => format!("{set_moment}: {}", self.now),
            (AskKind::End, ..) => "end".into(),
            (AskKind::Goal, ..) => "no".into(),
            (_, _, Some(Pause::Question { content, .. })) => {
                return Err(Halt::Stop(Stop::Questioned { phase: path, words: content.words.clone() }));
            }
            _ => return Err(Halt::Stop(Stop::Unanswered { phase: path, ask })),
        };
        self.say(place, None, assumed)
    }

    /// Nothing asks for an on-call phase's `enter` or for an `event`, so each is given once every answer
    /// above it is used. Returns whether one was.
    pub(super) fn volunteer(&mut self) -> Result<bool, Halt> {
        let Some(Line { number, value: (path, answer) }) = self.script.upcoming() else { return Ok(false) };
        let (prefix, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let Some(&id) = self.latest.get(prefix) else { return Ok(false) };
        let run = self.desk.run(id)?;
        let Some(phase) = run.process.find(name).filter(|_| run.state.close.is_none()) else { return Ok(false) };
        let tick = match answer.kind {
            Kind::Enter if run.process.plan[phase].entry == Entry::OnCall && !run[phase].is_open() => None,
            Kind::Event if run[phase].stage == Stage::Resting => run[phase].pass.next_tick,
            _ => return Ok(false),
        };
        // A job that is out when the clock jumps would time out.
        if tick.is_some() && self.agenda.has_work() {
            return Ok(false);
        }
        let (path, line, answer) = (path.clone(), *number, answer.clone());
        self.script.spend(&path, &answer);
        match tick {
            Some(tick) => self.jump(id, tick)?,
            None => self.say(Place { run: id, phase: Some(phase), ask: None }, Some(line), answer.to_string())?,
        }
        Ok(true)
    }

    fn jump(&mut self, run: RunId, to: Timestamp) -> Result<(), Error> {
        self.now = self.now.max(to);
        self.commit(|desk| desk.carry_on(run))
    }

    fn answer(&mut self, place: Place, answer: &Line<Answer>, occasion: Occasion) -> Result<(), Halt> {
        self.script.spend(&self.path(place.run, place.phase), &answer.value);
        self.say(place, Some(answer.number), answer.value.message(occasion))
    }

    fn say(&mut self, place: Place, line: Option<u32>, text: String) -> Result<(), Halt> {
        let message = self.addressed(place, text.clone());
        let heard = self.commit(|desk| desk.send(place.run, None, message))?.heard;
        heard.map(drop).map_err(|reason| self.refusal(place, line, text, reason))
    }

    fn refusal(&self, place: Place, line: Option<u32>, said: String, reason: Refusal) -> Halt {
        Halt::Stop(Stop::Refused { line, phase: self.path(place.run, place.phase), said, reason })
    }

    fn addressed(&self, Place { run, phase, ask }: Place, text: String) -> Message {
        let phase = phase.map(|id| self.runs[&run].process.plan[id].name.to_string());
        Message { phase, ask, ..self.message(text) }
    }

    pub(super) fn message(&self, text: String) -> Message {
        Message { by: self.speaker.clone(), text, phase: None, ask: None, pieces: Vec::new(), written: self.now }
    }
}
