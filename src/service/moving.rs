//! Starting runs and speaking to them.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Caller, Error, Service};
use crate::digest::Digest;
use crate::engine::{Message, Trigger};
use crate::event::{Content, Piece, RunId};
use crate::message::{self, MOST_WORDS, Verb};
use crate::money::Money;
use crate::runner::{self, AskRef, Begun, Desk, Once, Opened, Status};
use crate::store::Sight;

const LONGEST_KEY: usize = 255;
const LONGEST_NAME: usize = 1000;

#[derive(Clone, Debug, Default, Serialize)]
pub struct StartRequest {
    pub process: String,
    /// The text that the caller means. Any other is not run.
    pub digest: Option<Digest>,
    pub content: Content,
    pub carried: BTreeMap<String, Content>,
    pub casts: BTreeMap<String, String>,
    pub subject: Option<String>,
    pub budget: Option<Money>,
    pub account: Option<String>,
    pub driver: Option<String>,
}

/// A message to a run.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Say {
    pub text: String,
    pub phase: Option<String>,
    pub ask: Option<AskRef>,
    pub pieces: Vec<Piece>,
    /// When its sender last saw the run, if that was before now.
    #[serde(skip)]
    pub written: Option<Timestamp>,
}

/// What a request came to, and where its run then stood.
#[derive(Debug, Serialize, Deserialize)]
pub struct Answered {
    #[serde(flatten)]
    pub status: Status,
    #[serde(flatten)]
    pub begun: Begun,
}

fn once(caller: &Caller, key: &str, request: &impl Serialize) -> Result<Once, Error> {
    if key.is_empty() || key.len() > LONGEST_KEY {
        return Err(Error::Bad(format!("an idempotency key is 1 to {LONGEST_KEY} bytes long")));
    }
    let (sender, request) = (caller.name().to_string(), Digest::of(serde_json::to_vec(request)?));
    Ok(Once { sender, key: format!("given {key}"), request })
}

/// What an earlier request with the same key came to.
fn earlier(desk: &Desk, once: Option<&Once>) -> Result<Option<Result<Begun, Error>>, runner::Error> {
    let Some(once) = once else { return Ok(None) };
    let other = || Error::Bad("that idempotency key was already used for a different request".into());
    Ok(desk.recall(once)?.map(|(request, begun)| if request == once.request { Ok(begun) } else { Err(other()) }))
}

impl StartRequest {
    fn trigger(self, caller: &Caller) -> Result<Trigger, Error> {
        let casts = self.casts.iter().flat_map(|(role, holder)| [role, holder]);
        let names = casts.chain(self.carried.keys()).chain(&self.subject).chain(&self.account).chain(&self.driver);
        let longest_name = names.map(String::len).max().unwrap_or(0);
        if self.carried.values().chain([&self.content]).any(|content| content.words.len() > MOST_WORDS) {
            return Err(Error::TooLarge("words are at most 1 MiB; attach longer text as a file".into()));
        } else if longest_name > LONGEST_NAME || self.casts.len() + self.carried.len() > LONGEST_NAME {
            return Err(Error::TooLarge(format!(
                "a start has at most {LONGEST_NAME} items and casts, and each name or subject at most {LONGEST_NAME} bytes"
            )));
        }
        Ok(Trigger {
            content: self.content,
            carried: self.carried.into_iter().collect(),
            casts: self.casts.into_iter().collect(),
            subject: self.subject,
            budget: self.budget,
            account: self.account,
            driver: self.driver.map(Into::into),
            ..Trigger::new(caller.sender.clone())
        })
    }
}

impl Service {
    /// Whether the caller may send anything at all. A channel asks before it takes their files.
    pub fn admit(&self, caller: &Caller) -> Result<(), Error> {
        caller.require_mover()?;
        self.0.limits.require_patience(caller)
    }

    /// A trigger that the document refuses is no error: it has a record, whose state is `refused`.
    pub async fn start(&self, caller: &Caller, request: StartRequest, key: Option<&str>) -> Result<Begun, Error> {
        let site = self.site_for(&request.process).await?;
        let caller = &self.reauthenticate(caller)?;
        self.admit(caller)?;
        let once = key.map(|key| once(caller, key, &request)).transpose()?;
        let document = site.document(&request.process)?;
        let (id, process) = (&document.id, document.process.as_ref());
        if !caller.may_start(&site, &document) {
            // A document with errors names no owner, who may well be the one asking.
            return Err(match process {
                Ok(_) => Error::Forbidden(format!("you may not start {id}; an admin can allow it")),
                Err(problems) => Error::Conflict(format!("{id} cannot run: {}", site.relative(&problems.join("; ")))),
            });
        }
        let may_charge = |account: &String| {
            **account == **caller.name()
                || [account, "*"].iter().any(|allowed| caller.rights.may_charge.contains(*allowed))
                || process.is_ok_and(|process| caller.owns(&site, &process.plan))
        };
        if let Some(account) = request.account.as_ref().filter(|account| !may_charge(account)) {
            return Err(Error::Forbidden(format!("you may not charge the account {account:?}; an admin can allow it")));
        }
        let is_other = request.digest.is_some_and(|meant| meant != Digest::of(&document.text));
        let trigger = request.trigger(caller)?;
        let started = self.0.runner.call(move |desk| {
            if let Some(earlier) = earlier(desk, once.as_ref())? {
                return Ok(earlier.map(|begun| (begun, false)));
            } else if is_other {
                let (id, version) =
                    (&document.id, document.version.map_or(String::new(), |number| format!(", v{number}")));
                return Ok(Err(Error::Conflict(format!("the server has another text of {id} in effect{version}"))));
            }
            let opened = desk.start(&document, trigger.clone())?;
            let begun = Begun::opened(&opened);
            once.iter().try_for_each(|once| desk.remember(once, &begun))?;
            Ok(Ok((begun, matches!(opened, Opened::Refused(..)))))
        });
        let (begun, is_refused) = started.await??;
        if is_refused {
            self.0.limits.note_refusal(caller);
        }
        Ok(begun)
    }

    /// A message that the run refuses is no error: it is recorded, and `refused` says why.
    pub async fn send(&self, caller: &Caller, run: RunId, say: Say, key: Option<&str>) -> Result<Begun, Error> {
        let (caller, now) = (self.reauthenticate(caller)?, Timestamp::now());
        let written = say.written.map_or(now, |written| written.min(now));
        self.admit(&caller)?;
        let sight = caller.sight_in(&self.quick(), run)?;
        let given = key.map(|key| once(&caller, key, &(run, &say))).transpose()?;
        // With neither a key nor an ask, a copy of an answer could not be told from an answer to a later ask.
        let only_reads =
            message::parse(&say.text).is_ok_and(|said| matches!(said.verb, Verb::Status | Verb::Commitments));
        let implied = (given.is_none() && say.ask.is_none() && !only_reads)
            .then(|| once(&caller, "implied", &(run, &say)).map(|once| Once { key: once.request.hex(), ..once }))
            .transpose()?;
        let Say { text, phase, ask, pieces, .. } = say;
        let message =
            Message { by: caller.sender.clone(), text, phase, ask: ask.map(|ask| ask.number), pieces, written };
        let speaker = caller.clone();
        let sent = self.0.runner.call(move |desk| {
            if desk.store().standing(run)?.is_none() {
                return Ok(Err(Error::no_run(run)));
            } else if let Some(earlier) = earlier(desk, given.as_ref())? {
                return Ok(earlier);
            } else if earlier(desk, implied.as_ref())?.is_some() {
                let why =
                    "the run already took this same message; to say it again, name the ask or give an idempotency key";
                return Ok(Err(Error::Conflict(why.into())));
            }
            let asking = ask.and_then(|ask| ask.run).unwrap_or(run);
            desk.require_inside(asking, run)?;
            // Someone who is asked in an inner run may have no part in the outer one.
            let run = if sight.is_some() { run } else { asking };
            let receipt = desk.send(run, Some(asking), message.clone())?;
            let begun = desk.begun(receipt)?;
            // A stranger's message is in the record, and they learn nothing from it.
            if begun.refused.is_some() && speaker.sight_in(desk.store(), run)?.is_none() {
                return Ok(Err(Error::no_run(run)));
            }
            let key = given.as_ref().or(implied.as_ref().filter(|_| begun.refused.is_none()));
            key.into_iter().try_for_each(|once| desk.remember(once, &begun))?;
            Ok(Ok(begun))
        });
        let begun = match sent.await {
            Err(runner::Error::Unable(_) | runner::Error::NeverStarted(_) | runner::Error::Broken { .. })
                if sight.is_none() =>
            {
                Err(Error::no_run(run))
            }
            sent => sent.unwrap_or_else(|error| Err(error.into())),
        };
        if !begun.as_ref().is_ok_and(|begun| begun.refused.is_none() || begun.repeated) {
            self.0.limits.note_refusal(&caller);
        }
        begun
    }

    /// What came of this message, if it has already been sent under this key.
    pub async fn sent_before(&self, caller: &Caller, run: RunId, say: &Say, key: &str) -> Result<Option<Begun>, Error> {
        let once = once(caller, key, &(run, say))?;
        Ok(self.read(move |desk| earlier(desk, Some(&once))).await?.and_then(Result::ok))
    }

    /// Waits up to `wait` for the run to come to rest, and says where it stands.
    pub async fn answer(&self, caller: &Caller, begun: Begun, wait: Duration) -> Result<Answered, Error> {
        let wait = if begun.refused.is_some() { Duration::ZERO } else { wait };
        // Someone who answered an inner ask by its path may have no part in the outer run.
        let status = self.standing(caller, begun.run, wait, Some(Sight::Part), false).await?;
        Ok(Answered { status, begun })
    }

    /// A server does this by itself. It is harmless, and lets a script be the same with and without one.
    pub async fn carry_on(&self, caller: &Caller, run: RunId) -> Result<Begun, Error> {
        self.sight(caller, run)?;
        self.admit(caller)?;
        self.0.runner.carry_on(run).await?;
        Ok(Begun::at(run))
    }

    /// Says how many files were removed.
    pub async fn purge(&self, caller: &Caller, run: RunId) -> Result<usize, Error> {
        self.require_whole(caller, run)?;
        self.admit(caller)?;
        let by = caller.sender.clone();
        let files = self.0.runner.call(move |desk| desk.purge(run, by.clone())).await?;
        for file in &files {
            tokio::fs::remove_file(file).await?;
        }
        Ok(files.len())
    }
}
