//! Works out where a run stands, with the runs inside it.

use jiff::Timestamp;

use super::views::{
    AskRef, ChoiceView, MaterialView, PhaseView, PieceView, RunState, Status, Waiting, WaitingFor, Working,
};
use super::{Desk, Error};
use crate::engine::{Material, OpenAsk, Run, Stage};
use crate::event::{AskKind, Fact, People, Piece, RunId, spelling};
use crate::plan::PhaseId;
use crate::store::{Pieces, Store};

impl Desk {
    /// First moves any ask whose role has changed hands, so it must be called in a transaction that may write.
    pub fn status(&mut self, id: RunId) -> Result<Status, Error> {
        self.status_through(id, false, |_, inner| Ok(inner))
    }

    /// The status with a line for every phase.
    pub fn full_status(&mut self, id: RunId) -> Result<Status, Error> {
        self.status_through(id, true, |_, inner| Ok(inner))
    }

    /// What each inner run adds goes through `veil`, since a run that was joined may be someone else's.
    pub fn status_through(
        &mut self,
        id: RunId,
        with_phases: bool,
        veil: impl Fn(&Store, Status) -> Result<Status, Error>,
    ) -> Result<Status, Error> {
        match self.run(id) {
            Err(Error::NeverStarted(_)) => return self.refused_status(id),
            outcome => outcome?,
        };
        let mut status = self.own_status(id);
        let mut runs = vec![(id, String::new())];
        while let Some((run, path)) = runs.pop() {
            self.run(run)?;
            if !self.runs[&run].is_reviewed {
                self.turn(run, |turn| turn.move_asks())?;
                self.carry_effects()?;
            }
            let mut part = Status { run, ..Status::default() };
            self.add_waits(&self.runs[&run].run, &path, &mut part, &mut runs);
            status.wake = status.wake.into_iter().chain(part.wake).min();
            let Status { waiting, working, notes, .. } = if run == id { part } else { veil(&self.store, part)? };
            status.waiting.extend(waiting);
            status.working.extend(working);
            status.notes.extend(notes);
        }
        let asking = status.waiting.iter().filter(|waiting| waiting.what == WaitingFor::Ask(AskKind::Permission));
        if status.working.len() > asking.count() {
            status.state = RunState::Working;
        }
        let run = &self.runs[&id].run;
        let view = |id| PhaseView {
            name: run.process.plan[id].name.clone(),
            level: run.level(id),
            state: stage_in_words(&run[id].stage).into(),
        };
        status.phases = run.process.plan.ids().filter(|_| with_phases).map(view).collect();
        Ok(status)
    }

    fn refused_status(&mut self, run: RunId) -> Result<Status, Error> {
        match self.audit(run)?.events.pop().map(|event| event.fact) {
            Some(Fact::StartRefused { process, reasons, .. }) => {
                Ok(Status { run, process, reasons, ..Status::default() })
            }
            _ => Err(Error::broken(run, "it does not begin with a start")),
        }
    }

    fn own_status(&self, id: RunId) -> Status {
        let run = &self.runs[&id].run;
        let (state, close) = (&run.state, run.state.close.as_deref());
        let results = close.iter().flat_map(|_| run.results()).filter_map(|id| run[id].result.as_ref());
        Status {
            run: id,
            process: state.start.process.clone(),
            version: Some(state.start.version),
            state: match (close, state.admitted) {
                (Some(_), _) => RunState::Closed,
                (None, None) => RunState::Queued,
                (None, Some(_)) => RunState::Waiting,
            },
            outcome: close.map(|close| close.outcome),
            goal_reached: close.map(|close| close.goal_reached),
            reasons: close.iter().map(|close| close.why.clone()).collect(),
            behind: state.behind.filter(|_| state.admitted.is_none()),
            follows: state.start.follows.as_ref().map(|earlier| earlier.run),
            budget: state.purse.budget.clone(),
            committed: state.purse.spent.clone(),
            result: results
                .map(|result| self.material(result.from.to_string(), result.substance(), &result.content.pieces))
                .collect(),
            open: close
                .iter()
                .flat_map(|close| &close.open)
                .map(|open| format!("{} ({})", open.phase, spelling(&open.left)))
                .collect(),
            not_enforced: state.start.not_enforced.clone(),
            ..Status::default()
        }
    }

    /// Adds what one run waits on, with its phases under `path`, and lists the runs inside it.
    fn add_waits(&self, run: &Run, path: &str, status: &mut Status, inner_runs: &mut Vec<(RunId, String)>) {
        let whole = path.strip_suffix('/').map(str::to_owned);
        status.wake = run.next_wake();
        status.waiting.extend(run.state.ask.iter().map(|open| self.asking(run, None, whole.clone(), open)));
        status.notes.extend(run.notes().map(|note| format!("{path}{note}")));
        if let (Some(behind), None, Some(_)) = (run.state.behind, run.state.admitted, &whole) {
            let question = format!("the inner run {} is queued behind run {behind}", run.id);
            status.waiting.push(Waiting::for_time(whole, &format!("run {behind}"), run.state.started, None, question));
        }
        for id in run.open() {
            let (state, phase) = (&run[id], format!("{path}{}", run.process.plan[id].name));
            let on_the_clock = |until, why: &str| {
                Waiting::for_time(Some(phase.clone()), "the clock", state.since, Some(until), why.to_owned())
            };
            match &state.stage {
                Stage::Asking(open) => status.waiting.push(self.asking(run, Some(id), Some(phase), open)),
                Stage::Held { until, why } => status.waiting.push(on_the_clock(*until, why)),
                Stage::Resting => status
                    .notes
                    .extend(state.pass.next_tick.map(|next| format!("{phase} next comes round at {next:.0}"))),
                Stage::Working { inner: Some(inner), .. } => inner_runs.push((*inner, format!("{phase}/"))),
                Stage::Offered { .. } => {
                    let driver = run.state.start.driver.as_deref().unwrap_or_default();
                    let question = format!("{driver} drives this run, and has yet to ask for {phase} to be sent");
                    let waiting = Waiting::for_time(Some(phase), driver, state.since, None, question);
                    status.waiting.push(Waiting { what: WaitingFor::Driver, ..waiting });
                }
                Stage::Working { job, out, .. } if self.lease.is_live(job.epoch) => {
                    let asking =
                        out.permission.iter().map(|open| self.asking(run, Some(id), Some(phase.clone()), open));
                    status.waiting.extend(asking);
                    status.notes.extend(out.queued.map(|_| format!("{phase} waits for a free slot with {}", job.to)));
                    status.working.push(Working { phase, holder: job.to.clone(), since: state.since });
                }
                Stage::Working { job, .. } => {
                    let question = format!("the runner stopped while {} had the work", job.to);
                    status.waiting.push(Waiting::for_time(Some(phase), "a runner", state.since, None, question));
                }
                _ => {}
            }
        }
    }

    fn asking(
        &self,
        run: &Run,
        id: Option<PhaseId>,
        phase: Option<String>,
        OpenAsk { ask, since }: &OpenAsk,
    ) -> Waiting {
        let materials = id.into_iter().flat_map(|id| run.materials(id));
        let people = run.yet_to_answer(ask);
        Waiting {
            ask: Some(AskRef { run: Some(run.id), number: ask.ask }),
            phase,
            on: People { names: people.clone(), all: ask.on.all }.to_string(),
            people,
            what: WaitingFor::Ask(ask.kind),
            since: *since,
            until: None,
            question: ask.question.clone(),
            choices: ask
                .choices
                .iter()
                .map(|choice| ChoiceView {
                    say: choice.say.clone(),
                    effect: choice.effect.clone(),
                    command: String::new(),
                })
                .collect(),
            materials: materials
                .map(|Material { label, words, pieces }| self.material(label, words.to_owned(), pieces))
                .collect(),
            shown: Some(ask.shown),
            command: String::new(),
        }
    }

    fn material(&self, label: String, words: String, pieces: &[Piece]) -> MaterialView {
        let path = |piece: &Piece| Pieces::new(&self.folder).path(piece.digest);
        let view = |piece: &Piece| PieceView {
            name: piece.name.to_string(),
            size: piece.size,
            digest: piece.digest,
            path: path(piece),
        };
        MaterialView { label, words, pieces: pieces.iter().map(view).collect() }
    }
}

impl Waiting {
    fn for_time(phase: Option<String>, on: &str, since: Timestamp, until: Option<Timestamp>, question: String) -> Self {
        let (people, choices, materials) = (Vec::new(), Vec::new(), Vec::new());
        Self {
            ask: None,
            phase,
            on: on.into(),
            people,
            what: WaitingFor::Time,
            since,
            until,
            question,
            choices,
            materials,
            shown: None,
            command: String::new(),
        }
    }
}

fn stage_in_words(stage: &Stage) -> &'static str {
    match stage {
        Stage::Pending => "not started",
        Stage::Parked => "withdrawn",
        Stage::Ready | Stage::Working { .. } => "working",
        Stage::Held { .. } | Stage::Asking(_) | Stage::Offered { .. } => "waiting",
        Stage::Resting => "live",
        Stage::Closed => "closed",
        Stage::NotEntered { passed_over: true } => "passed over",
        Stage::NotEntered { passed_over: false } => "not entered",
        Stage::CutOff => "cut off",
        Stage::HandedOver { .. } | Stage::GivenUp { .. } | Stage::Stopped => "unfinished",
    }
}
