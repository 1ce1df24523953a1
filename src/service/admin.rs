//! An admin's work: rights and credentials. Each change is logged in its own commit.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::caller::new_secret;
use super::{Caller, Error, MOST_IN_A_PAGE, Page, Rights, Role, Service};
use crate::digest::Digest;
use crate::engine::{Directory, Holder};
use crate::event::{CredentialId, Sender};
use crate::message::remove_credentials;
use crate::plan::{Name, role_key};
use crate::runner;
use crate::store::{Credential, CredentialKind, Store};

const INVITATION_LIFE: SignedDuration = SignedDuration::from_hours(7 * 24);
const LONGEST_LABEL: usize = 200;
const PUBLIC_ADDRESS: &str = "public-address";
const DEFAULT_ADDRESS: &str = "http://127.0.0.1:7377";

/// It works inside a transaction, and takes `by` to be allowed.
pub struct Admin<'a> {
    pub store: &'a Store,
    pub directory: &'a Directory,
    pub by: Sender,
    pub now: Timestamp,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PersonView {
    pub name: Name,
    pub agent: bool,
    pub rights: Rights,
    /// Those that still work.
    pub credentials: Vec<Credential>,
}

/// A new credential. Its secret is shown this once.
#[derive(Serialize, Deserialize)]
pub struct Issued {
    pub name: Name,
    #[serde(flatten)]
    pub credential: Credential,
    pub secret: String,
    /// Where an invitation is taken up.
    pub link: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AccessEntry {
    pub at: Timestamp,
    pub by: Sender,
    /// Whose rights or credential it is about.
    pub name: Name,
    #[serde(flatten)]
    pub event: AccessEvent,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum AccessEvent {
    RightsSet { rights: Rights },
    Issued { credential: CredentialId, kind: CredentialKind, parent: Option<CredentialId> },
    Revoked { credential: CredentialId },
    SignedOut { credential: CredentialId },
}

impl Admin<'_> {
    /// Every person, and then every agent.
    pub fn people(&self) -> Result<Vec<PersonView>, Error> {
        let mut names: Vec<_> = self.directory.names.keys().map(|key| self.directory.spelling(key)).collect();
        names.sort_unstable_by_key(|name| (self.directory.agents.contains_key(name), name.clone()));
        names.dedup();
        names.iter().map(|name| self.person(name)).collect()
    }

    pub fn person(&self, name: &str) -> Result<PersonView, Error> {
        let agent = matches!(self.known(name)?, Holder::Agent(_));
        let name = self.directory.spelling(name);
        let mut credentials = self.store.credentials_of(&role_key(&name))?;
        credentials.retain(|credential| credential.is_good(self.now));
        Ok(PersonView { rights: Rights::of(self.store, &name)?, name, agent, credentials })
    }

    fn known(&self, name: &str) -> Result<&Holder, Error> {
        let unknown = || format!("nobody is named {name:?}; add them under [people] or [agents] in aproc.toml first");
        self.directory.named(name).ok_or_else(|| Error::NotFound(unknown()))
    }

    /// Changes someone's rights, starting from those that they have.
    pub fn set_rights(&self, name: &str, change: impl FnOnce(&mut Rights)) -> Result<PersonView, Error> {
        let mut person = self.person(name)?;
        change(&mut person.rights);
        person.rights.check()?;
        if person.agent && person.rights.role == Role::Admin {
            // An admin can issue any person's token, and with it pass that person's gates.
            return Err(Error::Bad(format!("{} is an agent, and only a person is an admin", person.name)));
        }
        self.store.put_rights(&role_key(&person.name), &serde_json::to_string(&person.rights)?)?;
        self.note(&person.name, AccessEvent::RightsSet { rights: person.rights.clone() })?;
        Ok(person)
    }

    /// A link that signs a person in, once, within a week.
    pub fn invite(&self, name: &str) -> Result<Issued, Error> {
        if let Holder::Agent(agent) = self.known(name)? {
            return Err(Error::Bad(format!("{agent} is an agent, and has no pages; issue it a token")));
        }
        let mut issued = self.mint(name, CredentialKind::Invitation, "", None, Some(self.now + INVITATION_LIFE))?;
        let address = self.store.memo(PUBLIC_ADDRESS)?.unwrap_or(DEFAULT_ADDRESS.into());
        issued.link = Some(format!("{address}/sign-in/{}", issued.secret));
        Ok(issued)
    }

    /// With no number of days, it lasts until it is revoked.
    pub fn issue_token(&self, name: &str, label: &str, days: Option<u16>) -> Result<Issued, Error> {
        self.known(name)?;
        if label.len() > LONGEST_LABEL || label.contains(char::is_control) {
            return Err(Error::Bad(format!("a label is one line of at most {LONGEST_LABEL} bytes")));
        } else if days == Some(0) {
            return Err(Error::Bad("a token lasts at least one day".into()));
        }
        let expires = days.map(|days| self.now + SignedDuration::from_hours(24 * i64::from(days)));
        self.mint(name, CredentialKind::Token, label, None, expires)
    }

    pub(super) fn mint(
        &self,
        name: &str,
        kind: CredentialKind,
        label: &str,
        parent: Option<CredentialId>,
        expires: Option<Timestamp>,
    ) -> Result<Issued, Error> {
        let (name, secret, mut label) = (self.directory.spelling(name), new_secret()?, label.to_owned());
        remove_credentials(&mut label);
        let (id, person) = (CredentialId(0), role_key(&name));
        let new = Credential { id, person, kind, label, parent, issued: self.now, expires, revoked: None };
        let credential = self.store.add_credential(Digest::of(&secret), new)?;
        self.note(&name, AccessEvent::Issued { credential: credential.id, kind, parent })?;
        Ok(Issued { name, credential, secret, link: None })
    }

    /// Also ends the sessions that were opened with it.
    pub fn revoke(&self, id: CredentialId) -> Result<(), Error> {
        let found =
            self.store.credential(id)?.ok_or_else(|| Error::NotFound(format!("there is no credential {id}")))?;
        if found.revoked.is_none() {
            self.store.revoke(id, self.now)?;
            self.note(&self.directory.spelling(&found.person), AccessEvent::Revoked { credential: id })?;
        }
        Ok(())
    }

    /// Revokes all of someone's credentials, even once they have left the workspace. Says how many there were.
    pub fn revoke_all(&self, name: &str) -> Result<usize, Error> {
        let mut theirs = self.store.credentials_of(&role_key(&self.directory.spelling(name)))?;
        theirs.retain(|credential| credential.is_good(self.now));
        if theirs.is_empty() {
            self.known(name)?;
        }
        theirs.iter().try_for_each(|credential| self.revoke(credential.id)).map(|()| theirs.len())
    }

    /// Newest first.
    pub fn log(&self, before: Option<i64>, most: u32) -> Result<Page<AccessEntry>, Error> {
        let most = most.clamp(1, MOST_IN_A_PAGE);
        let Page { items, next } =
            Page::of(self.store.access_log(before.unwrap_or(i64::MAX), most + 1)?, most, |(id, _)| id.to_string());
        Ok(Page { items: items.iter().map(|(_, body)| serde_json::from_str(body)).collect::<Result<_, _>>()?, next })
    }

    pub(super) fn note(&self, name: &Name, event: AccessEvent) -> Result<(), Error> {
        let entry = AccessEntry { at: self.now, by: self.by.clone(), name: name.clone(), event };
        Ok(self.store.log_access(&serde_json::to_string(&entry)?)?)
    }
}

impl Service {
    /// Does an admin's work in one commit.
    pub async fn administer<T: Send + 'static>(
        &self,
        caller: &Caller,
        work: impl Fn(&Admin<'_>) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        self.reauthenticate(caller)?.require_admin()?;
        // Someone is usually invited just after they were added.
        self.refresh().await?;
        let (site, by) = (self.site(), caller.sender.clone());
        self.change(move |store, now| work(&Admin { store, directory: &site.workspace.directory, by: by.clone(), now }))
            .await
    }

    pub async fn people(&self, caller: &Caller) -> Result<Vec<PersonView>, Error> {
        self.oversee(caller, |admin| admin.people()).await
    }

    pub async fn access_log(
        &self,
        caller: &Caller,
        before: Option<i64>,
        most: u32,
    ) -> Result<Page<AccessEntry>, Error> {
        self.oversee(caller, move |admin| admin.log(before, most)).await
    }

    async fn oversee<T: Send + 'static>(
        &self,
        caller: &Caller,
        look: impl FnOnce(&Admin<'_>) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        caller.require_overseer()?;
        let (site, by, now) = (self.site(), caller.sender.clone(), Timestamp::now());
        self.read(move |desk| Ok(look(&Admin { store: desk.store(), directory: &site.workspace.directory, by, now })))
            .await?
    }

    /// `work` refuses before it writes. A failure of the store undoes whatever it wrote.
    pub(super) async fn change<T: Send + 'static>(
        &self,
        work: impl Fn(&Store, Timestamp) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let changed = self.0.runner.call(move |desk| match work(desk.store(), desk.now()) {
            Err(Error::Failed(why)) => Err(runner::Error::Stopped(why)),
            outcome => Ok(outcome),
        });
        changed.await?
    }

    /// Notes where people reach the server, for the links that invitations hold.
    pub async fn set_public_address(&self, address: String) -> Result<(), Error> {
        self.change(move |store, _| Ok(store.put_memo(PUBLIC_ADDRESS, &address)?)).await
    }

    pub fn has_admin(&self) -> Result<bool, Error> {
        let (site, store) = (self.site(), self.quick());
        let rights: Result<Vec<_>, _> =
            site.workspace.directory.names.keys().map(|key| Rights::of(&store, key)).collect();
        Ok(rights?.iter().any(|rights| rights.role == Role::Admin))
    }
}
