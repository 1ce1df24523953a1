//! A holder that is a command: no shell, its own process group, and a folder for each job.

use std::io;
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, getpgrp, kill_process_group, waitid};
use tokio::process::Child;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use super::folder::{GRACE, JobFolder};
use super::output::{Output, listen};
use super::{Holder, Jobs, Recall, Turn, Work, recalled};
use crate::engine::Reply;
use crate::event::{Fault, JobId, RunId};
use crate::plan::PhaseId;
use crate::store::Pieces;
use crate::workspace::Program;

const TERMINAL_CHECK: Duration = Duration::from_millis(200);
/// How long a process that the holder left behind may keep its output open.
const LAST_OUTPUT: Duration = Duration::from_millis(250);

pub struct Command {
    pub program: Program,
    pub jobs: Jobs,
    pub pieces: Pieces,
    /// Shared by all of a runner's commands.
    pub slots: Arc<Semaphore>,
}

impl Holder for Command {
    fn work(&self, work: Work, mut recall: Recall) -> Turn<'_> {
        Box::pin(async move {
            let _slot = tokio::select! {
                biased;
                () = recall.fired() => return recalled(),
                slot = async { self.outlast_earlier_jobs(&work).await; self.slots.acquire().await } => slot,
            };
            self.run(work, recall).await.unwrap_or_else(|reply| reply)
        })
    }

    fn tidy(&self, run: RunId, phase: PhaseId, job: JobId, delivered: bool) {
        self.jobs.folder(run, phase, job).clear(delivered);
    }
}

impl Command {
    /// A holder can outlive a killed runner, and two must never be at one phase together.
    async fn outlast_earlier_jobs(&self, work: &Work) {
        for earlier in self.jobs.starting_with(format!("{}-{}-", work.run, work.phase_id.0)).collect::<Vec<_>>() {
            let stopping = earlier.clone();
            let _ = spawn_blocking(move || stopping.stop()).await;
            // With no group to signal, all that is left is to wait.
            while earlier.is_in_use() && earlier.group().is_none() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            earlier.remove();
        }
    }

    async fn run(&self, work: Work, mut recall: Recall) -> Result<Reply, Reply> {
        let failed = |fault, cause| Reply::Failed { fault, cause };
        let (agent, folder) = (work.job.to.clone(), self.jobs.folder(work.run, work.phase_id, work.job.job));
        let mut command = tokio::process::Command::new(self.executable());
        self.program.withheld.iter().for_each(|variable| _ = command.env_remove(variable));
        command
            .args(&self.program.command[1..])
            .current_dir(&self.program.cwd)
            .envs(&self.program.env)
            .process_group(0);
        command
            .env("APROC_RUN", work.run.to_string())
            .env("APROC_PHASE", &*work.phase().name)
            .env("APROC_KEY", &work.job.key);
        command.env("APROC_JOB", folder.given()).env("APROC_AGENT", &*agent);
        command.env(
            "APROC_OFFERING",
            work.errand.as_ref().and_then(|errand| errand.offering.as_deref()).unwrap_or_default(),
        );

        let (laying, pieces) = (folder.clone(), self.pieces.clone());
        let prepared = spawn_blocking(move || laying.prepare(&work, &pieces))
            .await
            .unwrap_or_else(|panic| Err(io::Error::other(panic)));
        let [input, output, error] =
            prepared.map_err(|error| failed(Fault::Storage, format!("the job could not be laid out: {error}")))?;
        if recall.has_fired() {
            return Err(recalled());
        }
        let [printing, complaining] = folder.outputs().map(|pipe| {
            listen(&pipe).map_err(|error| failed(Fault::Storage, format!("the job's output cannot be read: {error}")))
        });
        let (printing, complaining) = (printing?, complaining?);
        let spawned = command.stdin(input).stdout(output).stderr(error).spawn();
        // The streams must be the holder's alone, or they would never end.
        drop(command);
        let mut child = spawned.map_err(|error| failed(Fault::Setting, self.cannot_start(&agent, &error)))?;
        let group = child.id().and_then(|id| Pid::from_raw(id as i32));
        let _ = group.map(|group| folder.note_group(group));

        let (mut printed, mut errors) = (Output::default(), Output::default());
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
            () = wants_terminal(group) => Err(failed(Fault::Crashed, format!("{agent} was stopped: it tried to use the terminal, perhaps to ask for a password"))),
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

    /// A path with a slash counts from the holder's own folder, wherever the runner was started.
    fn executable(&self) -> std::path::PathBuf {
        let program = &self.program.command[0];
        if program.contains('/') { self.program.cwd.join(program) } else { program.into() }
    }

    fn cannot_start(&self, agent: &str, error: &io::Error) -> String {
        let Program { command, cwd, .. } = &self.program;
        match error.kind() {
            _ if !cwd.is_dir() => format!("{agent} could not be started: its folder {} does not exist", cwd.display()),
            io::ErrorKind::NotFound => {
                format!("{agent} could not be started: the program `{}` was not found", command[0])
            }
            _ => format!("{agent} could not be started: `{}`: {error}", command[0]),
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

/// A holder is in the background, so the system suspends it for good if it touches the terminal.
async fn wants_terminal(holder: Option<Pid>) {
    let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    loop {
        tokio::time::sleep(TERMINAL_CHECK).await;
        let signal = holder.and_then(|holder| waitid(WaitId::Pid(holder), options).ok()??.stopping_signal());
        if signal.is_some_and(|signal| [Signal::TTIN, Signal::TTOU].map(Signal::as_raw).contains(&signal)) {
            return;
        }
    }
}

/// Asks the whole group to end, and then kills whatever is left of it.
async fn end(child: &mut Child, group: Option<Pid>) {
    let signal = |signal| group.map(|group| kill_process_group(group, signal));
    signal(Signal::TERM);
    signal(Signal::CONT);
    let _ = tokio::time::timeout(GRACE, child.wait()).await;
    signal(Signal::KILL);
    let _ = child.wait().await;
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
