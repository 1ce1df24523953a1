//! The library, and each process in it.

use askama::Template;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;

use super::frame::{Frame, page};
use super::guard::Visit;
use super::text::{capital, path, sentence, title};
use crate::author::graph::{self, States};
use crate::check::{FileKind, check};
use crate::plan::{Level, Phase, Plan, Role};
use crate::serve::api::given::{InPath, InQuery};
use crate::service::{Error, ProcessView};

/// A phase, as a list shows it.
pub struct Step {
    pub title: String,
    pub words: String,
    /// Who holds it, and how.
    pub holding: String,
}

impl Step {
    pub fn new(phase: &Phase, level: Level) -> Self {
        let how = if level == Level::Never { "a person decides" } else { level.meaning() };
        let words = if phase.words.is_empty() { String::new() } else { sentence(&phase.words) };
        Self { title: title(&phase.name), words, holding: format!("{} · {how}", role(&phase.owner)) }
    }
}

fn role(role: &Role) -> &str {
    match role {
        Role::Starter => "whoever starts the run",
        Role::Named(name) => name.strip_suffix("(person)").unwrap_or(name).trim_end(),
    }
}

/// `None` for a document that is too large to lay out.
pub fn drawing(text: &str, states: &States<'_>) -> Option<String> {
    tokio::task::block_in_place(|| {
        let checked = check(text, FileKind::Document);
        checked.document().and_then(|(document, flow)| graph::svg_of_run(document, flow, states).ok())
    })
}

pub fn picture(svg: Option<String>) -> Result<Response, Error> {
    let svg = svg.ok_or_else(|| Error::NotFound("there is no diagram of this".into()))?;
    Ok(([(CONTENT_TYPE, "image/svg+xml")], svg).into_response())
}

fn name(process: &ProcessView) -> String {
    process.name.as_deref().map_or(process.id.clone(), capital)
}

#[derive(Template)]
#[template(path = "library.html")]
struct Library {
    frame: Frame,
    sought: String,
    processes: Vec<ProcessView>,
}

#[derive(Deserialize)]
pub struct Sought {
    #[serde(default)]
    find: String,
}

pub async fn list(visit: Visit, InQuery(Sought { find }): InQuery<Sought>) -> Result<Response, Error> {
    let (mut processes, words) = (visit.app.service.processes(&visit.caller)?, find.to_lowercase());
    processes.retain(|process| {
        let about = format!("{} {} {}", process.id, name(process), process.goal.as_deref().unwrap_or_default());
        words.split_whitespace().all(|word| about.to_lowercase().contains(word))
    });
    processes.sort_by_cached_key(|process| (!process.may_start, !process.problems.is_empty(), name(process)));
    page(&Library { frame: visit.frame("/library"), sought: find, processes })
}

#[derive(Template)]
#[template(path = "process.html")]
struct ProcessPage<'a> {
    frame: Frame,
    process: &'a ProcessView,
    plan: Option<&'a Plan>,
    graph: Option<String>,
}

pub fn plan_of(process: &ProcessView) -> Option<&Plan> {
    Some(&process.document.as_ref()?.process.as_ref().ok()?.plan)
}

fn process_graph(process: &ProcessView) -> Option<String> {
    drawing(&process.document.as_ref()?.text, &States::new())
}

pub async fn process(visit: Visit, InPath(id): InPath<String>) -> Result<Response, Error> {
    let process = &visit.app.service.process(&visit.caller, &id).await?;
    page(&ProcessPage {
        frame: visit.frame("/library"),
        process,
        plan: plan_of(process),
        graph: process_graph(process),
    })
}

pub async fn graph(visit: Visit, InPath(id): InPath<String>) -> Result<Response, Error> {
    picture(process_graph(&visit.app.service.process(&visit.caller, &id).await?))
}
