//! A job's folder: what is laid in it, and how a holder that outlived its runner is found.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{CWD, Mode, OFlags, mkfifoat, open};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::net::unix::pipe::{OpenOptions, Receiver, Sender};

use super::Work;
use super::message::WorkMessage;
use crate::event::{JobId, RunId};
use crate::plan::PhaseId;
use crate::store::Pieces;

const INPUT: &str = "job/work.txt";
pub const GRACE: Duration = Duration::from_secs(2);

/// Named pipes. Files would be emptied each time the holder wrote to `/dev/stdout`.
#[derive(Clone, Copy)]
pub enum Pipe {
    Input,
    Output,
    Error,
}

/// The folder of all jobs.
#[derive(Clone)]
pub struct Jobs(PathBuf);

#[derive(Clone)]
pub struct JobFolder(pub PathBuf);

impl Jobs {
    pub fn new(state_folder: &Path) -> Self {
        Self(state_folder.join("jobs"))
    }

    pub fn folder(&self, run: RunId, phase: PhaseId, job: JobId) -> JobFolder {
        JobFolder(self.0.join(format!("{run}-{}-{}", phase.0, job.0)))
    }

    pub(super) fn starting_with(&self, prefix: String) -> impl Iterator<Item = JobFolder> {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        entries
            .filter(move |entry| entry.file_name().to_string_lossy().starts_with(&prefix))
            .map(|entry| JobFolder(entry.path()))
    }

    /// Stops whatever is still at work on a closed run, and removes what its jobs left.
    pub fn sweep(&self, run: RunId) {
        for folder in self.starting_with(format!("{run}-")) {
            folder.stop();
            folder.remove();
        }
    }
}

impl JobFolder {
    /// The part that the holder is told of. Its pipes and the runner's notes lie beside it.
    pub fn given(&self) -> PathBuf {
        self.0.join("job")
    }

    /// Lays out the job.
    pub(super) fn prepare<'a>(&self, work: &'a Work, pieces: &Pieces) -> io::Result<WorkMessage<'a>> {
        let given = self.given();
        let message = WorkMessage::of(work, &given);
        fs::create_dir_all(given.join("out"))?;
        fs::create_dir(given.join("in"))?;
        message.pieces.iter().try_for_each(|piece| pieces.lay(piece, &given.join("in")))?;
        fs::create_dir(given.join("words"))?;
        message.words().try_for_each(|(name, words)| fs::write(given.join("words").join(name), words + "\n"))?;
        fs::write(given.join("work.json"), serde_json::to_vec_pretty(&message)?)?;
        fs::write(self.0.join("agent"), &*work.job.to)?;
        Ok(message)
    }

    /// Standard input that holds `text` and no more.
    pub(super) fn locked_input(&self, text: &str) -> io::Result<File> {
        fs::write(self.0.join(INPUT), text)?;
        let input = File::open(self.0.join(INPUT))?;
        input.lock().map(|()| input)
    }

    /// Standard input that the runner goes on writing to. It ends if the runner dies.
    pub(super) fn open_input(&self) -> io::Result<(OwnedFd, Sender)> {
        let path = self.make(Pipe::Input)?;
        let input = OpenOptions::new().open_receiver(&path)?;
        let sender = OpenOptions::new().open_sender(&path)?;
        Ok((input.into_blocking_fd()?, sender))
    }

    /// The holder's end is open for reading too, so that it is not killed for printing once its runner has died.
    pub(super) fn output(&self, pipe: Pipe) -> io::Result<(File, Receiver)> {
        let path = self.make(pipe)?;
        Ok((File::options().read(true).write(true).open(&path)?, OpenOptions::new().open_receiver(&path)?))
    }

    fn make(&self, pipe: Pipe) -> io::Result<PathBuf> {
        let path = self.pipes()[pipe as usize].clone();
        mkfifoat(CWD, &path, Mode::RUSR | Mode::WUSR)?;
        Ok(path)
    }

    fn pipes(&self) -> [PathBuf; 3] {
        ["stdin", "stdout", "stderr"].map(|name| self.0.join(name))
    }

    pub(super) fn note_group(&self, group: Pid) -> io::Result<()> {
        fs::write(self.0.join("group"), group.as_raw_nonzero().to_string())
    }

    pub(super) fn group(&self) -> Option<Pid> {
        Pid::from_raw(fs::read_to_string(self.0.join("group")).ok()?.parse().ok().filter(|&group| group > 1)?)
    }

    pub(super) fn agent(&self) -> Option<String> {
        fs::read_to_string(self.0.join("agent")).ok()
    }

    /// Whether any process still has one of the job's streams. A process id alone could by now be a stranger's.
    pub fn is_in_use(&self) -> bool {
        let has_reader =
            |pipe: &PathBuf| open(pipe, OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).is_ok();
        File::open(self.0.join(INPUT)).is_ok_and(|input| input.try_lock_shared().is_err())
            || self.pipes().iter().any(has_reader)
    }

    /// Ends the holder, if it is still at work: politely, and then not.
    pub(super) fn stop(&self) {
        for signal in [Signal::TERM, Signal::KILL] {
            let Some(group) = self.group().filter(|_| self.is_in_use()) else { return };
            let _ = kill_process_group(group, signal);
            let asked = std::time::Instant::now();
            while self.is_in_use() && asked.elapsed() < GRACE {
                std::thread::sleep(Duration::from_millis(2));
            }
        }
    }

    pub(super) fn remove(&self) {
        let _ = fs::remove_dir_all(&self.0);
    }

    /// Removes the job, but for any files that it made and did not deliver.
    pub fn clear(&self, delivered: bool) {
        if !delivered && fs::read_dir(self.given().join("out")).is_ok_and(|mut made| made.next().is_some()) {
            let _ = fs::rename(self.given().join("out"), self.0.join("undelivered"));
            let _ = fs::remove_dir_all(self.given());
            return self.pipes().iter().for_each(|pipe| _ = fs::remove_file(pipe));
        }
        self.remove();
    }
}
