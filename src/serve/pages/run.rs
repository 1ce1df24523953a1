//! A run's page, and what can be opened from it.

use std::time::Duration;

use askama::Template;
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;

use super::controls::{Control, Draft, Shape};
use super::frame::{Frame, TextPage, page, page_with};
use super::guard::Visit;
use super::library::{Step, drawing, picture};
use super::material::{File, Material, Reader, handed};
use super::speak::steering;
use super::text::{Tag, capital, clipped, gist, heading, path, shown, time, title};
use super::timeline::{Entry, entry};
use crate::author::graph::States;
use crate::digest::Digest;
use crate::event::{AskKind, Fact, Outcome, RunId, Start};
use crate::runner::{RunState, Status, Waiting, WaitingFor};
use crate::serve::api::given::{InPath, InQuery};
use crate::serve::download;
use crate::service::{Error, Timeline};
use crate::store::Sight;

const ENTRIES_SHOWN: usize = 100;
/// Longer words in the timeline are folded away.
const GLANCE: usize = 240;
const LONGEST_WORDS: usize = 20_000;

/// A message from the chat box, and what the run said to it.
pub struct Exchange {
    pub said: String,
    pub reply: String,
}

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage<'a> {
    frame: Frame,
    visit: &'a Visit,
    status: &'a Status,
    timeline: &'a Timeline,
    name: String,
    graph: Option<String>,
    /// Newest first, each with its event's number and its files.
    entries: Vec<(usize, Entry<'a>, Vec<File>)>,
    older: Option<String>,
    draft: Draft,
    exchange: Option<Exchange>,
}

impl RunPage<'_> {
    fn is_open(&self) -> bool {
        !matches!(self.status.state, RunState::Closed | RunState::Refused)
    }

    fn is_whole(&self) -> bool {
        self.timeline.sight == Sight::Whole
    }

    fn may_instruct(&self) -> bool {
        let may_move = self.visit.caller.require_mover().is_ok();
        may_move && self.timeline.pinned.is_some() && (self.timeline.is_owner || self.timeline.is_starter)
    }

    fn may_steer(&self) -> bool {
        self.may_instruct() && self.timeline.is_owner
    }

    fn may_resume(&self) -> bool {
        self.may_steer() && self.status.outcome == Some(Outcome::Abandoned)
    }

    /// Which closed phase to revise, where the reader may have one revised.
    fn revisable(&self) -> Option<Control> {
        let closed = self.status.phases.iter().filter(|phase| phase.state == "closed");
        let options: Vec<_> = closed.map(|phase| (phase.name.to_string(), title(&phase.name))).collect();
        let is_offered = self.may_steer() && !self.is_open() && !options.is_empty();
        is_offered.then(|| self.draft.control("phase", "Which step?", Shape::Radios(options)))
    }

    fn start(&self) -> Option<&Start> {
        self.timeline
            .events
            .first()
            .and_then(|event| if let Fact::Started(start) = &event.fact { Some(&**start) } else { None })
    }

    fn is_mine(&self, waiting: &Waiting) -> bool {
        waiting.ask.is_some()
            && self.visit.caller.require_mover().is_ok()
            && waiting.people.contains(self.visit.caller.name())
    }

    /// It was interrupted, and one press carries it on.
    fn may_carry_on(&self, waiting: &Waiting) -> bool {
        let is_paused = waiting.what == WaitingFor::Ask(AskKind::Answer);
        self.is_mine(waiting) && is_paused && waiting.choices.iter().any(|choice| choice.say == "send again")
    }

    fn progress(&self, phase: &str) -> String {
        self.timeline.progress.iter().filter(|said| *said.phase == *phase).map(|said| shown(&said.text)).collect()
    }

    fn results(&self) -> Vec<Material> {
        self.status.result.iter().map(|result| Reader::linking(self.status.run).material(result)).collect()
    }

    fn handed(&self) -> Vec<Material> {
        let items = self.start().into_iter().flat_map(handed);
        items.map(|(label, content)| Reader::linking(self.status.run).content(label, content)).collect()
    }

    fn steps(&self) -> Vec<(Step, Tag<'_>)> {
        let Some((process, _)) = &self.timeline.pinned else { return Vec::new() };
        let phases = process.plan.phases.iter().zip(&self.status.phases);
        phases.map(|(phase, view)| (Step::new(phase, view.level), Tag::of_phase(&view.state))).collect()
    }

    /// Words that were refused, and whose own box has since left the page.
    fn unsent(&self) -> Option<&str> {
        let control = &self.draft.problems.first()?.at;
        let has_box = match control.as_str() {
            "stop" => self.is_open(),
            "chat" | "revise" => true,
            _ => self.status.working.iter().any(|job| steering(&job.phase) == *control),
        };
        Some(self.draft.entries.text(control)).filter(|words| !(words.is_empty() || (has_box && self.may_instruct())))
    }
}

fn is_long(words: &str) -> bool {
    words.len() > GLANCE || words.lines().nth(3).is_some()
}

fn run_graph(status: &Status, timeline: &Timeline) -> Option<String> {
    let begun = status.phases.iter().filter(|phase| phase.state != "not started");
    let states: States<'_> = begun.map(|phase| (&*phase.name, Tag::of_phase(&phase.state).1)).collect();
    drawing(&timeline.pinned.as_ref()?.1, &states)
}

async fn read(visit: &Visit, run: RunId) -> Result<(Status, Timeline), Error> {
    let (service, caller) = (&visit.app.service, &visit.caller);
    Ok((service.status(caller, run, Duration::ZERO).await?, service.timeline(caller, run).await?))
}

pub async fn draw(
    visit: &Visit,
    run: RunId,
    code: StatusCode,
    draft: Draft,
    exchange: Option<Exchange>,
    before: Option<usize>,
) -> Result<Response, Error> {
    let (status, timeline) = &read(visit, run).await?;
    let events = timeline.events.iter().enumerate().take(before.unwrap_or(usize::MAX)).rev();
    let mut told = events.filter_map(|(number, event)| Some((number, entry(event)?)));
    let entries = told.by_ref().take(ENTRIES_SHOWN).map(|(number, entry)| {
        let files = Reader::linking(run).files(entry.pieces);
        (number, Entry { words: shown(&clipped(entry.words.trim_end(), LONGEST_WORDS)), ..entry }, files)
    });
    let mut page = RunPage {
        frame: visit.frame("/runs"),
        name: timeline.pinned.as_ref().map_or(status.process.clone(), |(process, _)| capital(&process.plan.name)),
        graph: run_graph(status, timeline),
        entries: entries.collect(),
        older: told.next().map(|(number, _)| format!("/runs/{run}?before={}#timeline", number + 1)),
        visit,
        status,
        timeline,
        draft,
        exchange,
    };
    if page.is_open() && before.is_none() {
        page.frame = page.frame.following(Some(run), format!("/runs/{run}"));
    }
    page_with(code, &page)
}

#[derive(Deserialize)]
pub struct Before {
    before: Option<usize>,
}

pub async fn show(
    visit: Visit,
    InPath(run): InPath<RunId>,
    InQuery(Before { before }): InQuery<Before>,
) -> Result<Response, Error> {
    draw(&visit, run, StatusCode::OK, Draft::default(), None, before).await
}

pub async fn graph(visit: Visit, InPath(run): InPath<RunId>) -> Result<Response, Error> {
    let (status, timeline) = read(&visit, run).await?;
    picture(run_graph(&status, &timeline))
}

fn text_page(visit: &Visit, run: RunId, what: &str, text: String) -> Result<Response, Error> {
    let (heading, back) = (format!("The {what} of run {run}"), format!("/runs/{run}"));
    page(&TextPage { frame: visit.frame("/runs"), heading, back, text })
}

pub async fn record(visit: Visit, InPath(run): InPath<RunId>) -> Result<Response, Error> {
    let (audit, log) = visit.app.service.record(&visit.caller, run).await?;
    text_page(&visit, run, "record", audit.text_with_log(&log))
}

pub async fn account(visit: Visit, InPath(run): InPath<RunId>) -> Result<Response, Error> {
    text_page(&visit, run, "account", visit.app.service.account(&visit.caller, run).await?)
}

pub async fn export(visit: Visit, InPath(run): InPath<RunId>) -> Result<Response, Error> {
    download::export(&visit.app, &visit.caller, run).await
}

pub async fn piece(visit: Visit, InPath((run, digest)): InPath<(RunId, Digest)>) -> Result<Response, Error> {
    download::piece(&visit.app, &visit.caller, run, digest).await
}
