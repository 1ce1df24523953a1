//! Who is calling: secrets, sign-in, and what a caller may see.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::{SignedDuration, Timestamp};

use super::admin::{AccessEvent, Admin, Issued};
use super::{Error, Rights, Role, Service};
use crate::digest::Digest;
use crate::engine::{Directory, Holder};
use crate::event::{CredentialId, Identified, RunId, Sender};
use crate::plan::{Name, role_key};
use crate::store::{Credential, CredentialKind, Party, Sight, Store};

/// A session ends this long after it was last used.
const SESSION_LIFE: SignedDuration = SignedDuration::from_hours(90 * 24);
const SESSION_RENEWED_EVERY: SignedDuration = SignedDuration::from_hours(24);

const BAD_TOKEN: &str = "the token is wrong, expired or revoked, or its holder has left the workspace";
const BAD_SESSION: &str = "you are not signed in";
const BAD_SIGN_IN: &str = "that link or token is wrong, used, expired or revoked; ask an admin for a new one";

#[derive(Clone, Debug)]
pub struct Caller {
    pub sender: Sender,
    pub rights: Rights,
    pub(super) parties: Vec<Party>,
}

impl Caller {
    pub fn name(&self) -> &Name {
        &self.sender.name
    }

    pub fn credential(&self) -> Option<CredentialId> {
        let (Identified::Token(id) | Identified::Session(id)) = self.sender.identified else { return None };
        Some(id)
    }

    pub(super) fn sight_in(&self, store: &Store, run: RunId) -> Result<Option<Sight>, crate::store::Error> {
        match self.rights.role {
            Role::Auditor => Ok(store.standing(run)?.map(|_| Sight::Whole)),
            Role::Member | Role::Admin => store.sight(run, &self.parties),
        }
    }

    pub fn require_mover(&self) -> Result<(), Error> {
        match self.rights.role {
            Role::Auditor => Err(Error::Forbidden("an auditor reads every run, and moves none".into())),
            Role::Member | Role::Admin => Ok(()),
        }
    }

    pub fn require_admin(&self) -> Result<(), Error> {
        (self.rights.role == Role::Admin)
            .then_some(())
            .ok_or_else(|| Error::Forbidden("only an admin may do that".into()))
    }

    pub fn require_overseer(&self) -> Result<(), Error> {
        let refusal = || Error::Forbidden("only an admin or an auditor may see that".into());
        (self.rights.role != Role::Member).then_some(()).ok_or_else(refusal)
    }
}

/// 256 random bits, so a secret cannot be guessed and needs no slow hash.
pub(super) fn new_secret() -> Result<String, Error> {
    let mut bits = [0; 32];
    getrandom::fill(&mut bits).map_err(|error| Error::Failed(format!("the system gave no randomness: {error}")))?;
    Ok(format!("aproc_{}", URL_SAFE_NO_PAD.encode(bits)))
}

/// Whose a credential is, if it is good and they are still in the workspace.
fn bearer(directory: &Directory, credential: &Credential, now: Timestamp) -> Option<Name> {
    let name = match directory.named(&credential.person).filter(|_| credential.is_good(now))? {
        Holder::People(people) => &people.names[0],
        Holder::Agent(name) => Some(name).filter(|_| credential.kind == CredentialKind::Token)?,
    };
    // Their name may since have become another's e-mail address.
    (role_key(name) == credential.person).then(|| name.clone())
}

/// A session never outlives the token that it was opened with.
fn session_end(parent: Option<&Credential>, now: Timestamp) -> Timestamp {
    let token_ends = parent.filter(|parent| parent.kind == CredentialKind::Token).and_then(|token| token.expires);
    token_ends.unwrap_or(Timestamp::MAX).min(now + SESSION_LIFE)
}

/// The person that an invitation or a token would sign in.
fn invited(store: &Store, directory: &Directory, secret: Digest, now: Timestamp) -> Result<(Credential, Name), Error> {
    let credential = store.credential_with(secret)?.filter(|found| found.kind != CredentialKind::Session);
    let person = credential.and_then(|found| bearer(directory, &found, now).map(|name| (found, name)));
    person.filter(|(_, name)| !directory.agents.contains_key(name)).ok_or(Error::Unidentified(BAD_SIGN_IN))
}

impl Service {
    /// The bearer of an API token.
    pub async fn authenticate(&self, token: &str) -> Result<Caller, Error> {
        let found = self.quick().credential_with(Digest::of(token))?;
        // A token is often used the moment that its person has been added.
        let is_new = |found: &Credential| self.site().workspace.directory.named(&found.person).is_none();
        if found.as_ref().is_some_and(|found| found.is_good(Timestamp::now()) && is_new(found)) {
            self.refresh().await?;
        }
        self.caller(found.filter(|found| found.kind == CredentialKind::Token), BAD_TOKEN)
    }

    /// The person whose browser holds a session.
    pub async fn authenticate_session(&self, secret: &str) -> Result<Caller, Error> {
        let found = self.quick().credential_with(Digest::of(secret))?;
        let session = found.filter(|found| found.kind == CredentialKind::Session);
        let caller = self.caller(session.clone(), BAD_SESSION)?;
        if let Some(Credential { id, parent: Some(parent), expires: Some(expires), .. }) = session {
            let renewed = session_end(self.quick().credential(parent)?.as_ref(), Timestamp::now());
            if renewed.duration_since(expires) > SESSION_RENEWED_EVERY {
                self.0.runner.call(move |desk| Ok(desk.store().set_expiry(id, renewed)?)).await?;
            }
        }
        Ok(caller)
    }

    /// Someone on this machine, whose system account could open the store in any case.
    pub fn local_caller(&self, sender: Sender) -> Caller {
        let anything = || ["*".to_owned()].into();
        let rights = Rights { role: Role::Member, may_start: anything(), may_charge: anything() };
        Caller { parties: self.site().parties(&sender.name), sender, rights }
    }

    /// The same caller, with their rights as they now are. Whatever waits must ask again before it answers.
    pub fn reauthenticate(&self, caller: &Caller) -> Result<Caller, Error> {
        let Some(id) = caller.credential() else { return Ok(caller.clone()) };
        let found = self.quick().credential(id)?;
        self.caller(found, BAD_TOKEN)
    }

    fn caller(&self, credential: Option<Credential>, refusal: &'static str) -> Result<Caller, Error> {
        let (site, credential) = (self.site(), credential.ok_or(Error::Unidentified(refusal))?);
        let name =
            bearer(&site.workspace.directory, &credential, Timestamp::now()).ok_or(Error::Unidentified(refusal))?;
        let identified = match credential.kind {
            CredentialKind::Session => Identified::Session(credential.id),
            _ => Identified::Token(credential.id),
        };
        let rights = Rights::of(&self.quick(), &name)?;
        Ok(Caller { parties: site.parties(&name), sender: Sender { name, identified }, rights })
    }

    /// Whom an invitation is for. Nothing changes.
    pub fn invitee(&self, secret: &str) -> Result<Name, Error> {
        let site = self.site();
        invited(&self.quick(), &site.workspace.directory, Digest::of(secret), Timestamp::now()).map(|(_, name)| name)
    }

    /// Opens a session with an invitation, which is then used up, or with a person's token.
    pub async fn sign_in(&self, secret: &str) -> Result<Issued, Error> {
        self.invitee(secret)?;
        let (site, secret) = (self.site(), Digest::of(secret));
        self.change(move |store, now| {
            let (parent, name) = invited(store, &site.workspace.directory, secret, now)?;
            let by = Sender { name: name.clone(), identified: Identified::Token(parent.id) };
            let admin = Admin { store, directory: &site.workspace.directory, by, now };
            if parent.kind == CredentialKind::Invitation {
                store.set_expiry(parent.id, Timestamp::UNIX_EPOCH)?;
            }
            let expires = session_end(Some(&parent), now);
            admin.mint(&name, CredentialKind::Session, "", Some(parent.id), Some(expires))
        })
        .await
    }

    pub async fn sign_out(&self, caller: &Caller) -> Result<(), Error> {
        let Identified::Session(id) = caller.sender.identified else { return Ok(()) };
        let (site, by) = (self.site(), caller.sender.clone());
        self.change(move |store, now| {
            store.revoke(id, now)?;
            let admin = Admin { store, directory: &site.workspace.directory, by: by.clone(), now };
            admin.note(&by.name, AccessEvent::SignedOut { credential: id })
        })
        .await
    }

    /// How much of a run the caller may see. To one who may see none, there is no such run.
    pub fn sight(&self, caller: &Caller, run: RunId) -> Result<Sight, Error> {
        caller.sight_in(&self.quick(), run)?.ok_or_else(|| Error::no_run(run))
    }

    pub(super) fn require_whole(&self, caller: &Caller, run: RunId) -> Result<(), Error> {
        match self.sight(caller, run)? {
            Sight::Whole => Ok(()),
            Sight::Part => {
                Err(Error::Forbidden(format!("only its owner, whoever started it and auditors see all of run {run}")))
            }
        }
    }
}
