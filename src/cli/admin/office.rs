//! Where an admin's work is done: in the store on this machine, or through a server.

use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use crate::cli::runs::{Remote, Venue, account};
use crate::cli::{Exit, Failure};
use crate::event::{CredentialId, Identified, Sender};
use crate::files;
use crate::holder::enclosing_job;
use crate::service::{self, AccessEntry, Admin, Issued, PersonView, ProcessView, RightsChange};
use crate::store::Store;
use crate::workspace::{Library, Workspace};

pub enum Office {
    Local(Box<Workspace>),
    Remote(Remote),
}

/// One commit, on the word of the system account. A running server sees it at once.
fn locally<T>(workspace: &Workspace, work: impl FnOnce(&Admin<'_>) -> Result<T, service::Error>) -> Result<T, Failure> {
    let store = Store::open(&workspace.state_folder())?;
    store.begin()?;
    let by = Sender { name: account().into(), identified: Identified::Account(account().into()) };
    let done = work(&Admin { store: &store, directory: &workspace.directory, by, now: Timestamp::now() })?;
    store.commit()?;
    Ok(done)
}

impl Office {
    pub fn open(venue: &Venue) -> Result<Self, Failure> {
        if let Some(address) = venue.server()? {
            return Ok(Self::Remote(Remote::new(address)?));
        }
        let workspace = venue.place.workspace()?;
        if let Some(agent) = enclosing_job(&workspace.state_folder()) {
            return Err(Failure::new(
                Exit::Failed,
                format!("this is inside the job of {agent}, and a holder is no admin"),
            ));
        }
        Ok(Self::Local(Box::new(workspace)))
    }

    pub fn people(&self) -> Result<Vec<PersonView>, Failure> {
        #[derive(Deserialize)]
        struct Listed {
            people: Vec<PersonView>,
        }
        match self {
            Self::Local(workspace) => locally(workspace, |admin| admin.people()),
            Self::Remote(remote) => Ok(remote.wait(remote.client.get::<Listed>(&["people"], &[]))?.people),
        }
    }

    pub fn process_ids(&self) -> Result<Vec<String>, Failure> {
        match self {
            Self::Local(workspace) => {
                Ok(Library::whole(files::walk(&workspace.root).0).ids().map(Into::into).collect())
            }
            Self::Remote(remote) => {
                let processes: Vec<ProcessView> = remote.list("processes", "processes", &[], u32::MAX)?;
                Ok(processes.into_iter().map(|process| process.id).collect())
            }
        }
    }

    pub fn change(&self, name: &str, change: RightsChange) -> Result<PersonView, Failure> {
        match self {
            Self::Local(workspace) => locally(workspace, |admin| admin.set_rights(name, |rights| change.apply(rights))),
            Self::Remote(remote) => {
                remote.wait(remote.client.set(Method::PATCH, &["people", name], Some(&json!(change))))
            }
        }
    }

    pub fn invite(&self, name: &str) -> Result<Issued, Failure> {
        match self {
            Self::Local(workspace) => locally(workspace, |admin| admin.invite(name)),
            Self::Remote(remote) => {
                remote.wait(remote.client.post(&["people", name, "invitations"], &[], &json!({}), &[]))
            }
        }
    }

    pub fn token(&self, name: &str, label: &str, days: Option<u16>) -> Result<Issued, Failure> {
        let body = json!({ "label": label, "days": days });
        match self {
            Self::Local(workspace) => locally(workspace, |admin| admin.issue_token(name, label, days)),
            Self::Remote(remote) => remote.wait(remote.client.post(&["people", name, "tokens"], &[], &body, &[])),
        }
    }

    pub fn revoke(&self, id: CredentialId) -> Result<(), Failure> {
        match self {
            Self::Local(workspace) => locally(workspace, |admin| admin.revoke(id)),
            Self::Remote(remote) => {
                remote.wait(remote.client.set(Method::DELETE, &["credentials", &id.to_string()], None))
            }
        }
    }

    pub fn revoke_all(&self, name: &str) -> Result<usize, Failure> {
        #[derive(Deserialize)]
        struct Counted {
            revoked: usize,
        }
        let path = ["people", name, "credentials"];
        match self {
            Self::Local(workspace) => locally(workspace, |admin| admin.revoke_all(name)),
            Self::Remote(remote) => Ok(remote.wait(remote.client.set::<Counted>(Method::DELETE, &path, None))?.revoked),
        }
    }

    pub fn log(&self, most: u32) -> Result<Vec<AccessEntry>, Failure> {
        match self {
            Self::Local(workspace) => locally(workspace, |admin| {
                let (mut entries, mut before) = (Vec::new(), None);
                loop {
                    let page = admin.log(before, most - entries.len() as u32)?;
                    entries.extend(page.items);
                    before = page.next.and_then(|next| next.parse().ok());
                    if before.is_none() || entries.len() >= most as usize {
                        return Ok(entries);
                    }
                }
            }),
            Self::Remote(remote) => remote.list("access-log", "entries", &[], most),
        }
    }
}
