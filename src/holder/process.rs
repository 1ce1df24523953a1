//! Starts and ends a holder that is a program: no shell, its own process group, and a folder for each job.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use tokio::net::unix::pipe::Receiver;
use tokio::process::Child;
use tokio::task::spawn_blocking;

use super::folder::{GRACE, JobFolder, Pipe};
use super::message::WorkMessage;
use super::{Command, Recall, Work, recalled};
use crate::engine::Reply;
use crate::event::Fault;
use crate::workspace::Program;

const TERMINAL_CHECK: Duration = Duration::from_millis(200);
/// How long a process that the holder left behind may keep its output open.
pub const LAST_OUTPUT: Duration = Duration::from_millis(250);

/// A program's standard input and output, and the runner's ends of them.
pub struct Streams<T> {
    pub input: Stdio,
    pub output: Stdio,
    pub talk: T,
}

pub struct Launched<T> {
    pub child: Child,
    pub group: Option<Pid>,
    pub folder: JobFolder,
    pub complaining: Receiver,
    pub talk: T,
}

pub fn failed(fault: Fault, cause: String) -> Reply {
    Reply::Failed { fault, cause }
}

impl Command {
    /// A holder can outlive a killed runner, and two must never be at one phase together.
    pub(super) async fn outlast_earlier_jobs(&self, work: &Work) {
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

    pub(super) async fn launch<T: Send + 'static>(
        &self,
        work: Work,
        recall: &Recall,
        streams: fn(&JobFolder, &WorkMessage) -> io::Result<Streams<T>>,
    ) -> Result<Launched<T>, Reply> {
        let (agent, folder) = (work.job.to.clone(), self.jobs.folder(work.run, work.phase_id, work.job.job));
        let mut command = tokio::process::Command::new(self.executable());
        // With these, the holder could speak to a server as whoever started the runner.
        command.env_remove("APROC_TOKEN").env_remove("APROC_TOKEN_FILE").env_remove("APROC_SERVER");
        command.env_remove("APROC_PLATFORM_TOKEN");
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
        let prepared = spawn_blocking(move || {
            let message = laying.prepare(&work, &pieces)?;
            Ok((streams(&laying, &message)?, laying.output(Pipe::Error)?))
        });
        let (Streams { input, output, talk }, (error, complaining)) = prepared
            .await
            .unwrap_or_else(|panic| Err(io::Error::other(panic)))
            .map_err(|error| failed(Fault::Storage, format!("the job could not be laid out: {error}")))?;
        if recall.has_fired() {
            return Err(recalled());
        }
        let spawned = command.stdin(input).stdout(output).stderr(error).spawn();
        // The streams must be the holder's alone, or they would never end.
        drop(command);
        let child = spawned.map_err(|error| failed(Fault::Setting, self.cannot_start(&agent, &error)))?;
        let group = child.id().and_then(|id| Pid::from_raw(id as i32));
        let _ = group.map(|group| folder.note_group(group));
        Ok(Launched { child, group, folder, complaining, talk })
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
}

/// A holder is in the background, so the system suspends it for good if it touches the terminal.
pub async fn wants_terminal(agent: &str, holder: Option<Pid>) -> Reply {
    let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    loop {
        tokio::time::sleep(TERMINAL_CHECK).await;
        let signal = holder.and_then(|holder| waitid(WaitId::Pid(holder), options).ok()??.stopping_signal());
        if signal.is_some_and(|signal| [Signal::TTIN, Signal::TTOU].map(Signal::as_raw).contains(&signal)) {
            let cause = format!("{agent} was stopped: it tried to use the terminal, perhaps to ask for a password");
            return failed(Fault::Crashed, cause);
        }
    }
}

/// Asks the whole group to end, and then kills whatever is left of it.
pub async fn end(child: &mut Child, group: Option<Pid>) {
    let signal = |signal| group.map(|group| kill_process_group(group, signal));
    signal(Signal::TERM);
    signal(Signal::CONT);
    let _ = tokio::time::timeout(GRACE, child.wait()).await;
    signal(Signal::KILL);
    let _ = child.wait().await;
}
