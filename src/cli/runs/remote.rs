//! The runs of a server.

use std::collections::BTreeMap;
use std::path::Path;

use reqwest::StatusCode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::backend::Backend;
use super::carry::{Given, Manner, Request, Say, Start, Wanted};
use super::follow;
use super::place::Attachment;
use super::show::Commands;
use crate::cli::{Exit, Failure};
use crate::client::{self, Address, Client, Upload};
use crate::digest::Digest;
use crate::event::RunId;
use crate::record::Head;
use crate::report::{json, printable};
use crate::runner::{Begun, Error, Flaw, InboxAsk, LogEntry, Status, Summary, Verified, verify_folder};
use crate::service::{Answered, MOST_IN_A_PAGE};

pub struct Remote {
    pub client: Client,
    runtime: Runtime,
}

pub fn failure(error: client::Error) -> Failure {
    let is_refusal = match error.status() {
        Some(StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS) => true,
        Some(StatusCode::CONFLICT) => error.to_string().contains("does not verify"),
        _ => false,
    };
    Failure::new(if is_refusal { Exit::Failed } else { Exit::Unusable }, error)
}

fn printable_lines(text: &str) -> String {
    text.split('\n').map(printable).collect::<Vec<_>>().join("\n")
}

fn uploads(field: &str, files: Vec<Attachment>) -> Result<Vec<Upload>, Failure> {
    files.into_iter().map(|(name, path)| Ok(Upload::new(field, name, &path)?)).collect()
}

impl Remote {
    pub fn new(address: Address) -> Result<Self, Failure> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { client: Client::from_environment(address)?, runtime })
    }

    pub fn wait<T>(&self, request: impl Future<Output = Result<T, client::Error>>) -> Result<T, Failure> {
        self.runtime.block_on(request).map_err(failure)
    }

    /// The first `most` of a list whose pages hold their items under `name`.
    pub fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        name: &str,
        query: &[(&str, &str)],
        most: u32,
    ) -> Result<Vec<T>, Failure> {
        let (mut items, mut cursor) = (Vec::new(), None::<String>);
        loop {
            let limit = (most as usize - items.len()).min(MOST_IN_A_PAGE as usize).to_string();
            let paging = [("limit", &*limit)].into_iter().chain(cursor.as_deref().map(|cursor| ("cursor", cursor)));
            let page: Value = self.wait(self.client.get(&[path], &Vec::from_iter(paging.chain(query.to_vec()))))?;
            let found = Vec::<T>::deserialize(&page[name])?;
            cursor = page["next"].as_str().filter(|_| !found.is_empty()).map(str::to_owned);
            items.extend(found);
            if cursor.is_none() || items.len() >= most as usize {
                items.truncate(most as usize);
                return Ok(items);
            }
        }
    }

    fn text(&self, run: RunId, part: &str, query: &[(&str, &str)]) -> Result<String, Failure> {
        let text = self.wait(self.client.get_bytes(&["runs", &run.to_string(), part], query))?;
        Ok(printable_lines(&String::from_utf8_lossy(&text)))
    }

    pub(super) async fn ask(&self, request: Request) -> Result<Answered, Failure> {
        match request {
            Request::Start(start) => self.start(start).await,
            Request::Send(run, mut say) => {
                let files = uploads("attach", std::mem::take(&mut say.content.files))?;
                self.send(run, say, &files).await.map_err(failure)
            }
            Request::Continue(run) => {
                self.post(&["runs", &run.to_string(), "continue"], json!({}), &[]).await.map_err(failure)
            }
        }
    }

    pub(super) async fn send(&self, run: RunId, say: Say, files: &[Upload]) -> Result<Answered, client::Error> {
        let body = json!({ "message": say.content.words, "phase": say.phase, "ask": say.ask });
        self.post(&["runs", &run.to_string(), "messages"], body, files).await
    }

    async fn start(&self, start: Start) -> Result<Answered, Failure> {
        let Start { process, content, carried, casts, subject, budget, account, driver } = start;
        let (id, digest) = match &process {
            Wanted::Id(id) => (id, None),
            Wanted::File(document) => match &document.process {
                Ok(_) => (&document.id, Some(Digest::of(&document.text))),
                Err(reasons) => return Err(Failure::new(Exit::Failed, reasons.join("\n"))),
            },
        };
        let (mut files, mut carry) = (uploads("attach", content.files)?, BTreeMap::new());
        for (key, Given { words, files: more }) in carried {
            files.extend(uploads(&format!("carry.{key}"), more)?);
            if carry.insert(key.clone(), words).is_some() {
                return Err(Failure::new(Exit::Failed, format!("the item `{key}` was given twice")));
            }
        }
        let body = json!({
            "process": id, "digest": digest, "words": content.words, "carry": carry,
            "cast": BTreeMap::from_iter(casts), "subject": subject, "budget": budget, "account": account,
            "driver": driver,
        });
        self.post(&["runs"], body, &files).await.map_err(|error| match (error.status(), digest) {
            (Some(StatusCode::CONFLICT | StatusCode::NOT_FOUND), Some(_)) => Failure::unusable(format!(
                "{error}\nA server runs only its own library: deploy this file there, or give the id of what it has."
            )),
            _ => failure(error),
        })
    }

    /// A refusal that the run has recorded is an answer like any other.
    async fn post(&self, path: &[&str], body: Value, files: &[Upload]) -> Result<Answered, client::Error> {
        let posted = self.client.post::<Answered>(path, &[], &body, files).await;
        let Answered { status, begun } = posted.or_else(|error| match &error {
            client::Error::Refused { status: StatusCode::UNPROCESSABLE_ENTITY, body, .. } => {
                Answered::deserialize(body).or(Err(error))
            }
            _ => Err(error),
        })?;
        // The client's own second try is nothing that its user did.
        Ok(Answered { begun: Begun { run: status.run, repeated: false, ..begun }, status })
    }

    /// With each piece at its whole address.
    pub(super) fn located(&self, mut status: Status) -> Status {
        let materials = status.waiting.iter_mut().flat_map(|waiting| &mut waiting.materials).chain(&mut status.result);
        for piece in materials.flat_map(|material| &mut material.pieces) {
            piece.path = format!("{}{}", self.client.address(), piece.path.display()).into();
        }
        status
    }
}

impl Backend for Remote {
    fn carry(&self, request: Request, manner: &Manner) -> Result<(Begun, Status), Failure> {
        let Answered { begun, status } = self.runtime.block_on(follow::carry(self, request, manner))?;
        Ok((begun, self.located(Status { phases: Vec::new(), ..status })))
    }

    fn status(&self, run: RunId) -> Result<Status, Failure> {
        Ok(self.located(self.wait(self.client.get(&["runs", &run.to_string()], &[]))?))
    }

    fn runs(&self, most: u32, open_only: bool) -> Result<Vec<Summary>, Failure> {
        self.list("runs", "runs", &[("open", &open_only.to_string())], most)
    }

    fn inbox(&self, most: u32) -> Result<Vec<InboxAsk>, Failure> {
        self.list("asks", "asks", &[], most)
    }

    fn record(&self, run: RunId, as_json: bool) -> Result<String, Failure> {
        #[derive(Serialize, Deserialize)]
        struct Whole {
            run: RunId,
            head: Head,
            events: Vec<Box<RawValue>>,
            after_close: Vec<LogEntry>,
        }
        if !as_json {
            return self.text(run, "record", &[("format", "text")]);
        }
        let whole: Whole = self.wait(self.client.get(&["runs", &run.to_string(), "record"], &[]))?;
        Ok(printable_lines(&json::to_text(&whole)?))
    }

    fn account(&self, run: RunId) -> Result<String, Failure> {
        self.text(run, "account", &[])
    }

    fn export(&self, run: RunId, folder: &Path) -> Result<(), Failure> {
        crate::runner::require_empty(folder)?;
        self.wait(self.client.export(run, folder))
    }

    fn verify(&self, run: RunId, on_this_machine: bool) -> Result<Result<Verified, Error>, Failure> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Verdict {
            Whole { runs: (Verified,) },
            Broken { flaw: String },
        }
        let broken = |flaw| Error::Broken { run, flaw: Flaw::Other(flaw) };
        match self.wait(self.client.get(&["runs", &run.to_string(), "verify"], &[]))? {
            Verdict::Broken { flaw } => Ok(Err(broken(flaw))),
            Verdict::Whole { runs: (verified,) } if !on_this_machine => Ok(Ok(verified)),
            Verdict::Whole { .. } => {
                let folder = tempfile::tempdir()?;
                self.export(run, folder.path())?;
                let own = |runs: Vec<Verified>| runs.into_iter().next().filter(|verified| verified.run == run);
                let other = || broken("the server sent another run".into());
                Ok(verify_folder(folder.path()).and_then(|runs| own(runs).ok_or_else(other)))
            }
        }
    }

    fn purge(&self, run: RunId) -> Result<usize, Failure> {
        #[derive(Deserialize)]
        struct Purged {
            removed: usize,
        }
        let Purged { removed } =
            self.wait(self.client.post(&["runs", &run.to_string(), "purge"], &[], &json!({}), &[]))?;
        Ok(removed)
    }

    fn commands(&self) -> Commands {
        let address = self.client.address();
        let is_inherited = Address::inherited().is_some_and(|inherited| inherited.as_ref() == Ok(address));
        Commands { venue: (!is_inherited).then(|| ("--server", address.to_string())), me: None }
    }
}
