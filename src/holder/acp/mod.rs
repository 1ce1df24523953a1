//! A holder that speaks the Agent Client Protocol. Each job is one process and one session.

pub mod channel;
pub mod client;
mod said;
mod turn;
pub mod wire;

use std::future::pending;
use std::io;
use std::time::Duration;

use tokio::net::unix::pipe::{self, Receiver, Sender};
use tokio::time::{sleep, timeout};

use self::client::Client;
use self::said::Said;
use self::turn::{Conversation, Stop};
use super::folder::{GRACE, JobFolder};
use super::message::WorkMessage;
use super::output::Output;
use super::process::{LAST_OUTPUT, Launched, Streams, end, failed, wants_terminal};
use super::spoken::HOW_TO_REPLY;
use super::{Command, Holder, Recall, Turn, Work, recalled};
use crate::engine::Reply;
use crate::event::{Fault, JobId, RunId};
use crate::plan::PhaseId;

/// A program that does not speak the protocol would otherwise be waited on for the job's whole time-out.
const OPENING: Duration = Duration::from_secs(300);
/// How long an agent has to exit by itself once its input has ended.
const LEAVING: Duration = Duration::from_millis(500);

/// The program is started and ended as any command is.
pub struct Acp(pub Command);

impl Holder for Acp {
    fn work(&self, work: Work, mut recall: Recall) -> Turn<'_> {
        Box::pin(async move {
            tokio::select! {
                biased;
                () = recall.fired() => return recalled(),
                () = self.0.outlast_earlier_jobs(&work) => {}
            }
            self.run(work, recall).await.unwrap_or_else(|reply| reply)
        })
    }

    fn tidy(&self, run: RunId, phase: PhaseId, job: JobId, delivered: bool) {
        self.0.tidy(run, phase, job, delivered);
    }
}

impl Acp {
    /// Output is a plain pipe: Python's asyncio takes one that it can also read for one that has closed.
    fn streams(folder: &JobFolder, message: &WorkMessage) -> io::Result<Streams<(Receiver, Sender, String)>> {
        let ((input, to), (output, from)) = (folder.open_input()?, pipe::pipe()?);
        let prompt = format!(
            "{}\nYour job's folder is {}. The files named above are inside it, and any that you put in its out/ \
             folder are delivered.\nYour reply is what you say after your last use of a tool.\n{HOW_TO_REPLY}",
            message.description(),
            folder.given().display()
        );
        Ok(Streams { input: input.into(), output: output.into_blocking_fd()?.into(), talk: (from, to, prompt) })
    }

    async fn run(&self, work: Work, mut recall: Recall) -> Result<Reply, Reply> {
        let (agent, line) = (work.job.to.clone(), work.line.clone());
        let Launched { mut child, group, folder, complaining, talk: (from, to, prompt) } =
            self.0.launch(work, &recall, Self::streams).await?;
        let (mut errors, mut session) = (Output::default(), None);
        let talking = async {
            let opened = timeout(OPENING, Client::open(from, to, &self.0.program.cwd, &folder.given())).await;
            let client = opened.map_err(|_| Stop::Silent)?.map_err(Stop::Unopened)?;
            Conversation::new(session.insert(client), &line, &folder, &self.0.pieces).hold(&prompt).await
        };
        let complaints = async {
            errors.gather(&complaining, None).await?;
            pending::<io::Result<Said>>().await
        };
        let ended = tokio::select! {
            biased;
            () = recall.fired() => Err(recalled()),
            talked = talking => Ok(talked),
            flood = complaints => Ok(flood.map_err(|error| Stop::Broken(error.into()))),
            _ = async { _ = child.wait().await; sleep(LAST_OUTPUT).await } => Ok(Err(Stop::Broken(channel::Error::Ended))),
            reply = wants_terminal(&agent, group) => Err(reply),
        };
        if let Some(mut client) = session.filter(|client| client.is_in_turn() && recall.has_fired()) {
            client.cancel();
            _ = timeout(GRACE, async { while client.is_in_turn() && client.next().await.is_ok() {} }).await;
        }
        let exit = timeout(LEAVING, child.wait()).await.ok().and_then(Result::ok).filter(|exit| !exit.success());
        // Before `out/` is read, so that nothing is still writing there.
        end(&mut child, group).await;
        match ended? {
            Ok(said) => Ok(said.reply(&agent, folder, &self.0.pieces).await),
            Err(stop) => {
                _ = errors.drain(&complaining, None);
                let exit = exit.map_or(String::new(), |exit| format!(" ({exit})"));
                let complaint = Some(errors.tail()).filter(|tail| !tail.is_empty() && stop.is_unexplained());
                let complaint = complaint.map_or(String::new(), |tail| format!(": {tail}"));
                Err(failed(stop.fault(), format!("{agent} {stop}{exit}{complaint}")))
            }
        }
    }
}

impl Stop {
    /// Only a fault from before the prompt is sure to have left the work undone.
    fn fault(&self) -> Fault {
        match self {
            Self::Silent | Self::Unopened(_) => Fault::Setting,
            Self::CutShort(_) | Self::TooMuch => Fault::ModelOutput,
            Self::Broken(_) | Self::Cancelled | Self::Steer(_) => Fault::Crashed,
        }
    }

    fn is_unexplained(&self) -> bool {
        matches!(self, Self::Silent | Self::Unopened(_) | Self::Broken(_) | Self::Cancelled)
    }
}
