//! An admin's pages: people, their rights and credentials, and the log of changes to them. Auditors read them.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;

use super::controls::{Draft, Shape};
use super::frame::{Frame, page, page_with};
use super::guard::{Posted, Visit};
use super::text::{capital, segment, sentence, time};
use crate::digest::Digest;
use crate::event::{CredentialId, spelling};
use crate::serve::api::given::{InPath, InQuery};
use crate::service::forms::Entries;
use crate::service::{AccessEntry, AccessEvent, Admin, Error, Issued, Page, PersonView, Rights, Role};
use crate::store::CredentialKind;

const ROLES: [(Role, &str); 3] = [
    (Role::Member, "Member: sees their own runs and asks"),
    (Role::Admin, "Admin: a member who also says who may use the server"),
    (Role::Auditor, "Auditor: reads every run, and moves none"),
];
/// Opens the name of each box that allows starting something.
const MAY_START: &str = "start.";

#[derive(Template)]
#[template(path = "people.html")]
struct People {
    frame: Frame,
    people: Vec<PersonView>,
}

fn access(person: &PersonView) -> &'static str {
    let has = |kind| person.credentials.iter().any(|credential| credential.kind == kind);
    let kinds = [
        (CredentialKind::Session, "Signed in"),
        (CredentialKind::Invitation, "Invited"),
        (CredentialKind::Token, "Has a token"),
    ];
    kinds.into_iter().find(|(kind, _)| has(*kind)).map_or("No access yet", |(_, words)| words)
}

fn starts(rights: &Rights) -> String {
    match rights.may_start.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        _ if rights.role == Role::Auditor => "starts nothing".into(),
        [] => "starts only what they own".into(),
        ["*", ..] => "may start anything".into(),
        ref patterns => format!("may start {}", patterns.join(", ")),
    }
}

pub async fn list(visit: Visit) -> Result<Response, Error> {
    page(&People { frame: visit.frame("/people"), people: visit.app.service.people(&visit.caller).await? })
}

#[derive(Template)]
#[template(path = "person.html")]
struct Person {
    frame: Frame,
    person: PersonView,
    is_admin: bool,
    /// Each pattern that can be allowed, with its words.
    startable: BTreeMap<String, String>,
    issued: Option<Issued>,
    draft: Draft,
}

impl Person {
    fn roles(&self) -> Shape {
        let fitting = ROLES.iter().filter(|(role, _)| !(self.person.agent && *role == Role::Admin));
        Shape::Radios(fitting.map(|(role, words)| (spelling(role), (*words).to_owned())).collect())
    }
}

/// Changes whenever the rights do, so that a stale form cannot undo another admin's change.
fn edition(rights: &Rights) -> String {
    Digest::of(format!("{rights:?}")).hex()
}

async fn draw(
    visit: &Visit,
    name: &str,
    status: StatusCode,
    mut draft: Draft,
    issued: Option<Issued>,
) -> Result<Response, Error> {
    let (service, caller) = (&visit.app.service, &visit.caller);
    let person = service.people(caller).await?.into_iter().find(|person| *person.name == *name);
    let person = person.ok_or_else(|| Error::NotFound(format!("nobody is named {name:?}")))?;
    let mut startable: BTreeMap<_, _> = person.rights.may_start.iter().map(|id| (id.clone(), id.clone())).collect();
    startable.insert("*".into(), "Every process, now and later".into());
    for process in service.processes(caller)? {
        let Some(((team, _), name)) = process.id.split_once('/').zip(process.name.as_ref()) else { continue };
        startable.insert(format!("{team}/*"), format!("Everything under {team}/"));
        startable.insert(process.id.clone(), format!("{} ({})", capital(name), process.id));
    }
    if draft.entries.text("do") != "rights" || status == StatusCode::CONFLICT {
        let Rights { role, may_start, may_charge } = &person.rights;
        let accounts = may_charge.iter().map(String::as_str).collect::<Vec<_>>().join("\n");
        draft.entries.texts.retain(|control, _| !control.starts_with(MAY_START));
        draft.entries.texts.extend(may_start.iter().map(|pattern| (format!("{MAY_START}{pattern}"), "on".into())));
        draft.entries.texts.extend([("role".into(), spelling(role)), ("accounts".into(), accounts)]);
    }
    let is_admin = caller.require_admin().is_ok();
    page_with(status, &Person { frame: visit.frame("/people"), person, is_admin, startable, issued, draft })
}

pub async fn person(visit: Visit, InPath(name): InPath<String>) -> Result<Response, Error> {
    draw(&visit, &name, StatusCode::OK, Draft::default(), None).await
}

enum Changed {
    Issued(Issued),
    Done(&'static str),
}

fn apply(admin: &Admin<'_>, name: &str, entries: &Entries) -> Result<Changed, Error> {
    match entries.text("do") {
        "invite" => admin.invite(name).map(Changed::Issued),
        "token" => {
            let days = Some(entries.text("days")).filter(|days| !days.is_empty()).map(str::parse).transpose();
            let days = days.map_err(|_| Error::Bad("write the days as a whole number, such as 90".into()))?;
            admin.issue_token(name, entries.text("label"), days).map(Changed::Issued)
        }
        "revoke" => {
            let id =
                CredentialId::try_from(entries.text("credential").to_owned()).map_err(|why| Error::Bad(why.into()))?;
            admin.revoke(id).map(|()| Changed::Done("It is revoked, and so is any session that was opened with it."))
        }
        "revoke-all" => admin.revoke_all(name).map(|_| Changed::Done("All of their access is revoked.")),
        "rights" if entries.text("edition") != edition(&admin.person(name)?.rights) => Err(Error::Conflict(
            "their rights have changed since you opened this page, and are shown as they now are".into(),
        )),
        "rights" => {
            let role = ROLES.into_iter().map(|(role, _)| role).find(|role| spelling(role) == entries.text("role"));
            let role = role.ok_or_else(|| Error::Bad("choose a role".into()))?;
            let may_start = entries.texts.keys().filter_map(|control| control.strip_prefix(MAY_START));
            let may_start: BTreeSet<_> = may_start.map(str::to_owned).collect();
            let accounts = entries.text("accounts").lines().map(str::trim).filter(|line| !line.is_empty());
            let wanted = Rights { role, may_start, may_charge: accounts.map(str::to_owned).collect() };
            admin.set_rights(name, |rights| *rights = wanted).map(|_| Changed::Done("Their rights are saved."))
        }
        _ => Err(Error::Bad("the form does not say what to do".into())),
    }
}

pub async fn change(InPath(name): InPath<String>, posted: Posted) -> Result<Response, Error> {
    let (visit, whom, entries) = (&posted.visit, name.clone(), posted.entries.clone());
    let key = format!("form {}", posted.key(&(&name, entries.texts.iter().collect::<BTreeMap<_, _>>()))?);
    let changed = visit.app.service.administer(&visit.caller, move |admin| {
        // Loading the page again must not issue a second secret.
        if admin.store.request(&admin.by.name, &key)?.is_some() {
            return Err(Error::Conflict("this form was already sent, and a link or a token is shown only once".into()));
        }
        let changed = apply(admin, &whom, &entries)?;
        admin.store.put_request(&admin.by.name, &key, Digest::of(&key), "")?;
        Ok(changed)
    });
    match changed.await {
        Ok(Changed::Issued(issued)) => draw(visit, &name, StatusCode::OK, Draft::default(), Some(issued)).await,
        Ok(Changed::Done(words)) => {
            let is_still_in =
                visit.app.service.reauthenticate(&visit.caller).and_then(|me| me.require_overseer()).is_ok();
            Ok(visit.done(&if is_still_in { format!("/people/{}", segment(&name)) } else { "/".into() }, words))
        }
        Err(error @ (Error::Bad(_) | Error::Conflict(_))) => {
            let (status, why) = error.told();
            draw(visit, &name, status, Draft::refused(posted.entries.clone(), "", sentence(&why)), None).await
        }
        Err(error) => Err(error),
    }
}

#[derive(Template)]
#[template(path = "access_log.html")]
struct AccessLog {
    frame: Frame,
    entries: Vec<AccessEntry>,
    next: Option<String>,
}

fn told(AccessEntry { by, name, event, .. }: &AccessEntry) -> String {
    let by = &by.name;
    match event {
        AccessEvent::RightsSet { rights } => {
            let accounts =
                rights.may_charge.iter().map(|account| format!("; may charge {account}")).collect::<String>();
            format!("{by} set the rights of {name}: {}; {}{accounts}", spelling(&rights.role), starts(rights))
        }
        AccessEvent::Issued { credential, kind: CredentialKind::Session, .. } => {
            format!("{name} signed in (no. {credential})")
        }
        AccessEvent::Issued { credential, kind: CredentialKind::Invitation, .. } => {
            format!("{by} invited {name} (no. {credential})")
        }
        AccessEvent::Issued { credential, .. } => format!("{by} issued a token to {name} (no. {credential})"),
        AccessEvent::Revoked { credential } => format!("{by} revoked no. {credential}, of {name}"),
        AccessEvent::SignedOut { credential } => format!("{name} signed out (no. {credential})"),
    }
}

#[derive(Deserialize)]
pub struct Before {
    before: Option<i64>,
}

pub async fn log(visit: Visit, InQuery(Before { before }): InQuery<Before>) -> Result<Response, Error> {
    let Page { items: entries, next } = visit.app.service.access_log(&visit.caller, before, 100).await?;
    page(&AccessLog {
        frame: visit.frame("/people"),
        entries,
        next: next.map(|next| format!("/access-log?before={next}")),
    })
}
