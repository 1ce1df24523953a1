//! The runs of a workspace on this machine.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;

use super::backend::Backend;
use super::carry::{Given, Manner, Request, Say, Start, Wanted};
use super::drive;
use super::place::{Speaker, account, desk_for, existing_desk, server_is_inherited};
use super::show::Commands;
use crate::cli::{Exit, Failure};
use crate::engine::{Message, Trigger};
use crate::event::{Content, RunId, Sender};
use crate::report::json;
use crate::runner::{Begun, Desk, Error, InboxAsk, Runner, Status, Summary, Verified};
use crate::store::{Filter, Pieces, at};
use crate::workspace::{Document, Library, Workspace};

pub struct Local {
    pub workspace: Workspace,
    pub speaker: Speaker,
}

pub fn failure(error: Error) -> Failure {
    Failure::new(if matches!(error, Error::Broken { .. }) { Exit::Failed } else { Exit::Unusable }, error)
}

/// Passes a message whose files are already pieces.
pub async fn tell(runner: &Runner, run: RunId, by: Sender, say: Say, content: Content) -> Result<Begun, Error> {
    let (Say { phase, ask, written, .. }, Content { words: text, pieces }) = (say, content);
    let message = Message { by, text, phase, ask: ask.map(|ask| ask.number), pieces, written };
    let inner = ask.and_then(|ask| ask.run);
    runner.call(move |desk| desk.send(run, inner, message.clone()).and_then(|receipt| desk.begun(receipt))).await
}

impl Local {
    fn inspect<T>(&self, run: RunId, look: impl FnOnce(&mut Desk) -> Result<T, Error>) -> Result<T, Failure> {
        desk_for(&self.workspace, run)?.inspect(look).map_err(failure)
    }

    fn transact<T>(&self, run: RunId, work: impl FnOnce(&mut Desk) -> Result<T, Error>) -> Result<T, Failure> {
        Ok(desk_for(&self.workspace, run)?.transact(Timestamp::now, work).map_err(failure)?.0)
    }

    fn list<T>(&self, look: impl FnOnce(&mut Desk) -> Result<Vec<T>, Error>) -> Result<Vec<T>, Failure> {
        Ok(existing_desk(&self.workspace)?.map(|mut desk| desk.inspect(look)).transpose()?.unwrap_or_default())
    }

    fn keep(&self, Given { words, files }: Given) -> Result<Content, Failure> {
        Ok(Content { words, pieces: Pieces::new(&self.workspace.state_folder()).keep_files(files)? })
    }

    fn document(&self, wanted: &Wanted) -> Result<Arc<Document>, Failure> {
        let id = match wanted {
            Wanted::File(document) => return Ok(document.clone()),
            Wanted::Id(id) => id,
        };
        let today = self.workspace.directory.settings.time_zone.to_datetime(Timestamp::now()).date();
        let found = Library::new(self.workspace.root.clone()).effective(id, today);
        found.map_err(|why| Failure::unusable(format!("there is no file {id}, and {why}")))
    }

    fn start(&self, start: Start, me: Sender, manner: &Manner) -> Result<(Begun, Status), Failure> {
        let (document, desk) = (self.document(&start.process)?, Desk::open(&self.workspace)?);
        let Start { content, carried, casts, subject, budget, account, driver, .. } = start;
        let carried = carried.into_iter().map(|(key, given)| Ok((key, self.keep(given)?)));
        let (content, carried) = (self.keep(content)?, carried.collect::<Result<_, Failure>>()?);
        let trigger = Trigger { content, carried, casts, subject, budget, account, driver, ..Trigger::new(me.clone()) };
        drive::drive(self, desk, me, manner, async |runner| Ok(Begun::opened(&runner.start(document, trigger).await?)))
    }
}

impl Backend for Local {
    fn carry(&self, request: Request, manner: &Manner) -> Result<(Begun, Status), Failure> {
        let me = self.speaker.sender(&self.workspace)?;
        match request {
            Request::Start(start) => self.start(start, me, manner),
            Request::Send(run, mut say) => {
                let (desk, content) = (desk_for(&self.workspace, run)?, self.keep(std::mem::take(&mut say.content))?);
                drive::drive(self, desk, me.clone(), manner, async |runner| tell(runner, run, me, say, content).await)
            }
            Request::Continue(run) => drive::drive(self, desk_for(&self.workspace, run)?, me, manner, async |runner| {
                runner.carry_on(run).await.map(|()| Begun::at(run))
            }),
        }
    }

    fn status(&self, run: RunId) -> Result<Status, Failure> {
        self.transact(run, |desk| desk.full_status(run))
    }

    fn runs(&self, most: u32, open_only: bool) -> Result<Vec<Summary>, Failure> {
        self.list(|desk| desk.summaries(&Filter { most, open_only, ..Filter::default() }))
    }

    fn inbox(&self, most: u32) -> Result<Vec<InboxAsk>, Failure> {
        let me = self.speaker.sender(&self.workspace)?;
        self.list(|desk| desk.inbox(&me.name, None, most))
    }

    fn record(&self, run: RunId, as_json: bool) -> Result<String, Failure> {
        let (audit, log) = self.inspect(run, |desk| Ok((desk.audit(run)?, desk.log_of(run)?)))?;
        Ok(if as_json { json::to_text(&audit.with_log(&log)?)? } else { audit.text_with_log(&log) })
    }

    fn account(&self, run: RunId) -> Result<String, Failure> {
        self.inspect(run, |desk| desk.audit(run).and_then(|audit| desk.account(&audit)))
    }

    fn export(&self, run: RunId, folder: &Path) -> Result<(), Failure> {
        self.inspect(run, |desk| desk.export(run, folder))
    }

    fn verify(&self, run: RunId, _: bool) -> Result<Result<Verified, Error>, Failure> {
        Ok(desk_for(&self.workspace, run)?.inspect(|desk| desk.verify(run)))
    }

    fn purge(&self, run: RunId) -> Result<usize, Failure> {
        let me = self.speaker.sender(&self.workspace)?;
        let files = self.transact(run, |desk| desk.purge(run, me))?;
        files.iter().try_for_each(|file| std::fs::remove_file(file).map_err(at(file)))?;
        Ok(files.len())
    }

    fn commands(&self) -> Commands {
        let (here, root) = (std::env::current_dir().unwrap_or_default(), &self.workspace.root);
        let nearer = root.strip_prefix(&here).ok().filter(|path| !path.to_string_lossy().starts_with('-'));
        let shown = nearer.unwrap_or(root).to_string_lossy();
        let is_elsewhere = server_is_inherited() || crate::settings::locate(Path::new(".")).as_ref() != Some(root);
        let venue = is_elsewhere.then(|| ("-w", if shown.is_empty() { ".".into() } else { shown.into_owned() }));
        Commands { venue, me: Some(self.workspace.directory.spelling(&account())) }
    }
}
