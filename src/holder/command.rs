//! A holder that is a command, which reads its work and prints its delivery.

use std::io;
use std::path::Path;
use std::pin::pin;

use rustix::process::getpgrp;
use tokio::net::unix::pipe::Receiver;
use tokio::task::spawn_blocking;

use super::folder::{JobFolder, Pipe};
use super::message::WorkMessage;
use super::output::Output;
use super::process::{LAST_OUTPUT, Launched, Streams, end, failed, wants_terminal};
use super::{Holder, Jobs, Recall, Turn, Work, recalled};
use crate::engine::Reply;
use crate::event::{Fault, JobId, RunId};
use crate::plan::PhaseId;
use crate::store::Pieces;
use crate::workspace::Program;

pub struct Command {
    pub program: Program,
    pub jobs: Jobs,
    pub pieces: Pieces,
}

impl Holder for Command {
    fn work(&self, work: Work, mut recall: Recall) -> Turn<'_> {
        Box::pin(async move {
            tokio::select! {
                biased;
                () = recall.fired() => return recalled(),
                () = self.outlast_earlier_jobs(&work) => {}
            }
            self.run(work, recall).await.unwrap_or_else(|reply| reply)
        })
    }

    fn tidy(&self, run: RunId, phase: PhaseId, job: JobId, delivered: bool) {
        self.jobs.folder(run, phase, job).clear(delivered);
    }
}

impl Command {
    /// The work is its standard input, and what it prints is listened to.
    fn streams(folder: &JobFolder, message: &WorkMessage) -> io::Result<Streams<Receiver>> {
        let input = folder.locked_input(&message.text(&folder.given()))?;
        let (output, printing) = folder.output(Pipe::Output)?;
        Ok(Streams { input: input.into(), output: output.into(), talk: printing })
    }

    async fn run(&self, work: Work, mut recall: Recall) -> Result<Reply, Reply> {
        let (agent, mut errors) = (work.job.to.clone(), Output::shown_on(work.line.clone()));
        let Launched { mut child, group, folder, complaining, talk: printing } =
            self.launch(work, &recall, Self::streams).await?;
        let mut printed = Output::default();
        let exited = async {
            let status = {
                let mut gathering = pin!(async {
                    tokio::try_join!(printed.gather(&printing, Some(&folder.0)), errors.gather(&complaining, None))
                });
                tokio::select! {
                    gathered = &mut gathering => gathered.map(drop)?,
                    _ = child.wait() => tokio::time::timeout(LAST_OUTPUT, gathering).await.map_or(Ok(()), |gathered| gathered.map(drop))?,
                }
                child.wait().await?
            };
            printed.drain(&printing, Some(&folder.0)).and_then(|()| errors.drain(&complaining, None)).map(|()| status)
        };
        let ended = tokio::select! {
            biased;
            status = exited => status.map_err(|error| failed(Fault::Crashed, format!("{agent} was stopped: {error}"))),
            () = recall.fired() => Err(recalled()),
            reply = wants_terminal(&agent, group) => Err(reply),
        };
        match ended {
            Ok(status) if status.success() => self.reply(&agent, folder, printed).await,
            Ok(status) => Err(failed(
                Fault::Crashed,
                format!("{agent} crashed ({status}){}", folder.last_words(&printed, &errors)),
            )),
            Err(reply) => {
                end(&mut child, group).await;
                Err(reply)
            }
        }
    }

    async fn reply(&self, agent: &str, folder: JobFolder, printed: Output) -> Result<Reply, Reply> {
        let pieces = self.pieces.clone();
        let read = spawn_blocking(move || folder.read_reply(printed, &pieces))
            .await
            .unwrap_or_else(|panic| Err(io::Error::other(panic).into()));
        read.map_err(|unread| unread.failure(agent))
    }
}

/// The agent whose job this process is inside, if it is inside one: by the environment that the job
/// was given, or by its process group.
pub fn enclosing_job(state_folder: &Path) -> Option<String> {
    let by_group = || {
        let jobs = Jobs::new(state_folder);
        jobs.starting_with(String::new()).find(|job| job.group() == Some(getpgrp()) && job.is_in_use())?.agent()
    };
    let by_environment =
        || std::env::var_os("APROC_JOB").map(|_| std::env::var("APROC_AGENT").unwrap_or("a holder".into()));
    by_group().or_else(by_environment)
}
