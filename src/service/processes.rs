//! The library, as a caller sees it.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Caller, Error, Service, Site, Watch};
use crate::digest::Digest;
use crate::plan::{Item, Plan};
use crate::store::Party;
use crate::workspace::Document;

#[derive(Debug, Serialize, Deserialize)]
pub struct ProcessView {
    pub id: String,
    pub version: Option<u32>,
    pub name: Option<String>,
    pub trigger: Option<String>,
    pub goal: Option<String>,
    /// Of its text.
    pub digest: Option<Digest>,
    pub carries: Vec<Item>,
    pub may_start: bool,
    /// Why it cannot run. Empty when it can.
    pub problems: Vec<String>,
    pub watches: Vec<Watch>,
    /// When one of them is next due.
    pub next_tick: Option<Timestamp>,
    #[serde(skip)]
    pub document: Option<Arc<Document>>,
}

impl Caller {
    /// Whether the document names them as its owner. One that names whoever starts it has no owner yet.
    pub fn owns(&self, site: &Site, plan: &Plan) -> bool {
        let key = site.workspace.directory.key_of(&plan.owner, &plan.roster);
        key.is_some_and(|key| self.parties.contains(&Party::Role(key)))
    }

    pub(super) fn may_start(&self, site: &Site, document: &Document) -> bool {
        let owns = || document.process.as_ref().is_ok_and(|process| self.owns(site, &process.plan));
        self.require_mover().is_ok() && (self.rights.covers(&document.id) || owns())
    }
}

fn view(site: &Site, caller: &Caller, id: &str) -> Result<ProcessView, Error> {
    let (document, problems) = match site.document(id) {
        Ok(document) => {
            let problems = document.process.as_ref().err().into_iter().flatten();
            (Some(document.clone()), problems.map(|problem| site.relative(problem)).collect())
        }
        Err(Error::Conflict(why)) => (None, vec![why]),
        Err(error) => return Err(error),
    };
    let process = document.as_ref().and_then(|document| document.process.as_ref().ok());
    let plan = process.map(|process| &process.plan);
    let (schedule, now) = (site.schedule(id), Timestamp::now());
    Ok(ProcessView {
        id: id.to_owned(),
        version: document.as_ref().and_then(|document| document.version),
        name: plan.map(|plan| plan.name.clone()),
        trigger: plan.map(|plan| plan.trigger.clone()),
        goal: plan.map(|plan| plan.goal.clone()),
        digest: process.map(|process| process.text_digest),
        carries: plan.map(|plan| plan.items.clone()).unwrap_or_default(),
        may_start: plan.is_some() && document.as_ref().is_some_and(|document| caller.may_start(site, document)),
        problems,
        watches: schedule.watches(now).to_vec(),
        next_tick: schedule.tick_after(now),
        document,
    })
}

impl Service {
    /// The version of each process that is in effect, by id.
    pub fn processes(&self, caller: &Caller) -> Result<Vec<ProcessView>, Error> {
        let site = self.site();
        site.library.ids().map(|id| view(&site, caller, id)).collect()
    }

    pub async fn process(&self, caller: &Caller, id: &str) -> Result<ProcessView, Error> {
        view(&*self.site_for(id).await?, caller, id)
    }

    /// The site, read again first if that process has just changed.
    pub(super) async fn site_for(&self, id: &str) -> Result<Arc<Site>, Error> {
        if self.site().is_stale_for(id) {
            self.refresh().await?;
        }
        Ok(self.site())
    }
}
