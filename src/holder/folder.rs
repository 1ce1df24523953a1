//! A job's folder: what is laid in it, what is read back, and how a holder that outlived its runner is found.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use serde::Deserialize;

use super::Work;
use super::message::WorkMessage;
use crate::engine::Reply;
use crate::event::{Content, Fault, JobId, Piece, PieceName, RunId};
use crate::message::MOST_WORDS;
use crate::plan::PhaseId;
use crate::store::Pieces;

/// The holder's standard input, output and error. Each is locked for as long as any process has it open.
const STREAMS: [&str; 3] = ["work.txt", "stdout", "stderr"];
const MOST_PIECES: usize = 10_000;
const MOST_OUTPUT: u64 = 1 << 30;
const ERROR_TAIL: usize = 2000;
pub const GRACE: Duration = Duration::from_secs(2);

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
    /// Lays out the job, and returns its three streams.
    pub(super) fn prepare(&self, work: &Work, pieces: &Pieces) -> io::Result<[File; 3]> {
        let message = WorkMessage::of(work, &self.0);
        fs::create_dir_all(self.0.join("out"))?;
        fs::create_dir(self.0.join("in"))?;
        message.pieces.iter().try_for_each(|piece| pieces.lay(piece, &self.0.join("in")))?;
        fs::create_dir(self.0.join("words"))?;
        message.words().try_for_each(|(name, words)| fs::write(self.0.join("words").join(name), words + "\n"))?;
        fs::write(self.0.join("work.json"), serde_json::to_vec_pretty(&message)?)?;
        fs::write(self.0.join("agent"), &*work.job.to)?;
        let [input, output, error] = STREAMS.map(|name| self.0.join(name));
        fs::write(&input, message.text(&self.0))?;
        let appending = |path| File::options().append(true).create_new(true).open(path);
        let streams = [File::open(input)?, appending(output)?, appending(error)?];
        streams.iter().try_for_each(File::lock)?;
        Ok(streams)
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

    /// A process id alone could by now be a stranger's; a held lock cannot.
    pub fn is_in_use(&self) -> bool {
        STREAMS.iter().any(|name| File::open(self.0.join(name)).is_ok_and(|file| file.try_lock_shared().is_err()))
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

    pub(super) fn has_printed_too_much(&self) -> bool {
        STREAMS[1..].iter().any(|name| fs::metadata(self.0.join(name)).is_ok_and(|stream| stream.len() > MOST_OUTPUT))
    }

    pub(super) fn remove(&self) {
        let _ = fs::remove_dir_all(&self.0);
    }

    /// Removes the job, but for any files that it made and did not deliver.
    pub fn clear(&self, delivered: bool) {
        if delivered || fs::remove_dir(self.0.join("out")).is_ok() {
            return self.remove();
        }
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten().filter(|entry| entry.file_name() != "out") {
            let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
    }

    /// The end of standard error. Credentials go before it is cut short, so that none is parted
    /// from what gives it away.
    pub(super) fn error_tail(&self) -> String {
        let read = || {
            let (mut file, mut bytes) = (File::open(self.0.join(STREAMS[2]))?, Vec::new());
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MOST_WORDS as u64)))?;
            file.take(MOST_WORDS as u64).read_to_end(&mut bytes).map(|_| bytes)
        };
        let mut text = String::from_utf8_lossy(&read().unwrap_or_default()).into_owned();
        crate::message::remove_credentials(&mut text);
        text[text.floor_char_boundary(text.len().saturating_sub(ERROR_TAIL))..].trim().to_owned()
    }

    /// What a holder that exited well has to say. An error is a fault in its reply.
    pub(super) fn read_reply(&self, pieces: &Pieces) -> Result<Reply, Unread> {
        let Some(reply) = self.reply_file()? else {
            let (words, overflow) = self.output(pieces)?;
            if let Some(fault) = retry_line(&words) {
                return Ok(Reply::Refused { words, retry: Some(fault) });
            }
            let made = Content { words, pieces: self.made(pieces)? };
            return Ok(Reply::Delivered(
                Content { words: String::new(), pieces: Vec::from_iter(overflow) }.overlaid(&made),
            ));
        };
        let content = || Ok::<_, Unread>(Content { words: reply.text.clone(), pieces: self.made(pieces)? });
        Ok(match reply.status {
            Status::Question => Reply::Question(content()?),
            Status::Conflict => Reply::Conflict(content()?),
            Status::Refused => {
                Reply::Refused { retry: reply.retry.or_else(|| retry_line(&reply.text)), words: reply.text }
            }
        })
    }

    fn reply_file(&self) -> Result<Option<ReplyFile>, Unread> {
        let path = self.0.join("reply.json");
        let Ok(found) = fs::symlink_metadata(&path) else { return Ok(None) };
        if !found.is_file() || found.len() > MOST_WORDS as u64 {
            return Err(Unread::Bad("reply.json must be a plain file of at most 1 MiB".into()));
        }
        let text = crate::files::read_text(&path).map_err(|error| error.to_string());
        let reply: ReplyFile = text
            .and_then(|text| serde_json::from_str(&text).map_err(|error| error.to_string()))
            .map_err(|why| Unread::Bad(format!("reply.json cannot be read: {why}")))?;
        match reply.retry {
            Some(fault) if !may_be_claimed(fault) => {
                Err(Unread::Bad("reply.json names a `retry` kind that is not a holder's to give".into()))
            }
            _ => Ok(Some(reply)),
        }
    }

    /// Standard output as words, or as a piece when it is too long to be words or is not text.
    fn output(&self, pieces: &Pieces) -> Result<(String, Option<Piece>), Unread> {
        let (path, mut bytes) = (self.0.join(STREAMS[1]), Vec::new());
        File::open(&path)?.take(MOST_WORDS as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() <= MOST_WORDS
            && let Ok(words) = String::from_utf8(bytes)
        {
            return Ok((words.trim_end().to_owned(), None));
        }
        let name = piece_name(Path::new("standard-output"))?;
        Ok((
            format!("The output is longer than 1 MiB or is not UTF-8, and is in the file {name}."),
            Some(pieces.keep(name, File::open(path)?)?),
        ))
    }

    /// The files in `out/`. A link could lead anywhere, so none is followed.
    fn made(&self, pieces: &Pieces) -> Result<Vec<Piece>, Unread> {
        let out = self.0.join("out");
        let (mut files, mut paths) = (Vec::new(), Vec::from_iter(out.exists().then(|| out.clone())));
        while let Some(path) = paths.pop() {
            let (kind, name) = (fs::symlink_metadata(&path)?.file_type(), path.strip_prefix(&out).unwrap_or(&path));
            if kind.is_dir() {
                paths.extend(fs::read_dir(&path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?);
            } else if !kind.is_file() {
                return Err(Unread::Bad(format!(
                    "out/{} is a link or a special file, and only plain files are delivered",
                    name.display()
                )));
            } else if files.len() == MOST_PIECES {
                return Err(Unread::Bad(format!("a delivery holds at most {MOST_PIECES} files; deliver an archive")));
            } else {
                files.push((piece_name(name)?, path));
            }
        }
        files.sort();
        files.into_iter().map(|(name, path)| Ok(pieces.keep_file(name, &path).map_err(io::Error::other)?)).collect()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Unread {
    #[error("{0}")]
    Bad(String),
    #[error("its reply could not be kept: {0}")]
    Storage(#[from] io::Error),
}

#[derive(Deserialize)]
struct ReplyFile {
    status: Status,
    #[serde(default)]
    text: String,
    retry: Option<Fault>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Status {
    Question,
    Conflict,
    Refused,
}

fn piece_name(path: &Path) -> Result<PieceName, Unread> {
    let name = path.to_str().ok_or_else(|| Unread::Bad(format!("the name of out/{} is not UTF-8", path.display())))?;
    PieceName::try_from(name.to_owned()).map_err(|bad| Unread::Bad(bad.to_string()))
}

fn may_be_claimed(fault: Fault) -> bool {
    fault.is_infrastructure() || matches!(fault, Fault::ModelOutput | Fault::Input | Fault::Setting | Fault::Internal)
}

/// The kind in a last line `Retry: could help (<kind>).`
fn retry_line(words: &str) -> Option<Fault> {
    let kind = words
        .lines()
        .next_back()?
        .trim()
        .strip_prefix("Retry: could help (")?
        .trim_end_matches('.')
        .strip_suffix(')')?;
    serde_json::from_value(kind.into()).ok().filter(|&fault| may_be_claimed(fault))
}
