//! A process's start form.

use std::time::Duration;

use askama::Template;
use axum::http::StatusCode;
use axum::response::Response;

use super::controls::Draft;
use super::fields::groups;
use super::frame::{Frame, page_with};
use super::guard::{Posted, Visit};
use super::library::plan_of;
use super::speak::recoverable;
use super::text::{capital, path, sentence};
use crate::digest::Digest;
use crate::event::Content;
use crate::plan::{Overlap, Plan, Role};
use crate::runner::RunState;
use crate::serve::api::given::InPath;
use crate::service::forms::{Entries, Problem, StartForm};
use crate::service::{Error, ProcessView, StartRequest};

#[derive(Template)]
#[template(path = "start.html")]
struct StartPage<'a> {
    frame: Frame,
    plan: &'a Plan,
    /// Of the document that the form was drawn from.
    digest: Digest,
    form: StartForm,
    takes_subject: bool,
    takes_budget: bool,
    takes_account: bool,
    draft: Draft,
}

impl<'a> StartPage<'a> {
    fn new(visit: &Visit, process: &'a ProcessView) -> Result<Self, Error> {
        let (Some(plan), Some(document), Some(digest)) = (plan_of(process), &process.document, process.digest) else {
            return Err(Error::Conflict(format!(
                "{} cannot run yet, and its page in the library says why",
                process.id
            )));
        };
        if !process.may_start {
            return Err(Error::Forbidden(format!("you may not start {}; an admin can allow it", process.id)));
        }
        let (site, form) = (visit.app.service.site(), StartForm::of(document));
        let charges = site.workspace.directory.agents.values().any(|agent| agent.price.is_some() && !agent.agreed);
        Ok(Self {
            frame: visit.frame("/library"),
            takes_subject: plan.concurrency.overlap == Overlap::OnePerSubject,
            takes_budget: charges && (plan.owner == Role::Starter || visit.caller.owns(&site, plan)),
            takes_account: !visit.caller.rights.may_charge.is_empty(),
            draft: Draft { entries: form.opening(), problems: Vec::new() },
            plan,
            digest,
            form,
        })
    }

    fn request(&self, entries: &Entries) -> Result<StartRequest, Vec<Problem>> {
        let given = |name: &str| Some(entries.text(name).to_owned()).filter(|text| !text.is_empty());
        let budget = given("budget").map(|amount| amount.parse()).transpose();
        let budget = budget.map_err(|_| Problem::new("budget", "Write an amount and a currency, such as 1250.50 USD."));
        let (carried, budget) = match (self.form.fill(entries), budget) {
            (Ok(carried), Ok(budget)) => (carried.into_iter().collect(), budget),
            (carried, budget) => return Err(carried.err().into_iter().flatten().chain(budget.err()).collect()),
        };
        let content = Content { words: entries.text("words").to_owned(), pieces: entries.files("files").to_vec() };
        Ok(StartRequest {
            process: self.plan.id.clone(),
            content: if self.form.is_declared { Content::default() } else { content },
            carried,
            subject: given("subject"),
            budget,
            account: given("account"),
            // What the form was drawn from, and not what is there now.
            digest: Some(entries.text("digest").parse().unwrap_or(Digest::of(""))),
            ..StartRequest::default()
        })
    }

    /// A problem is listed under the label of its field.
    fn listed(&self) -> Vec<Problem> {
        let label = |at: &str| {
            let field = self.form.fields.iter().find(|field| field.has_control(at));
            field.map_or(capital(at), |field| capital(field.label()))
        };
        let listed = |Problem { at, words }: &Problem| match at.as_str() {
            "" => Problem::new("", words),
            _ => Problem::new(at, format!("{} — {words}", label(at))),
        };
        self.draft.problems.iter().map(listed).collect()
    }
}

pub async fn show(visit: Visit, InPath(id): InPath<String>) -> Result<Response, Error> {
    page_with(StatusCode::OK, &StartPage::new(&visit, &visit.app.service.process(&visit.caller, &id).await?)?)
}

pub async fn start(InPath(id): InPath<String>, posted: Posted) -> Result<Response, Error> {
    let (visit, service) = (&posted.visit, &posted.visit.app.service);
    let process = service.process(&visit.caller, &id).await?;
    let page = StartPage::new(visit, &process)?;
    let refuse = |status, problems| {
        let draft = Draft { entries: posted.entries.clone(), problems };
        page_with(status, &StartPage { draft, ..StartPage::new(visit, &process)? })
    };
    if let Err(gone) = posted.require_whole() {
        return refuse(StatusCode::BAD_REQUEST, vec![Problem::new("", sentence(&gone.to_string()))]);
    }
    let request = match page.request(&posted.entries) {
        Ok(request) => request,
        Err(problems) => return refuse(StatusCode::UNPROCESSABLE_ENTITY, problems),
    };
    let key = posted.key(&request)?;
    let begun = match recoverable(service.start(&visit.caller, request, Some(&key)).await)? {
        Ok(begun) => begun,
        Err((status @ StatusCode::CONFLICT, _)) => {
            let why = "The process has changed since you opened this form. Look it over, and start the run again.";
            return refuse(status, vec![Problem::new("", why)]);
        }
        Err((status, why)) => return refuse(status, vec![Problem::new("", sentence(&why))]),
    };
    let status = service.status(&visit.caller, begun.run, Duration::ZERO).await?;
    let words = match &begun.note {
        _ if status.state == RunState::Refused => {
            let reasons = status.reasons.iter().map(|why| Problem::new("", sentence(why)));
            return refuse(StatusCode::UNPROCESSABLE_ENTITY, reasons.collect());
        }
        _ if begun.repeated => "This form had already started this run, so no other was started.".to_owned(),
        Some(note) => sentence(note),
        None => "The run has started.".to_owned(),
    };
    Ok(visit.done(&format!("/runs/{}", begun.run), &words))
}
