//! Reads files as they were at a git ref, through the `git` program.

use std::ffi::OsStr;
use std::io::{self, BufRead as _, BufReader, Read as _, Write as _};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::cli::Failure;
use crate::files::{Problem, decode};
use crate::syntax::MAX_BYTES;

pub struct Snapshot {
    /// The top of the working tree, with links resolved.
    pub root: PathBuf,
    /// `None` before the first commit.
    commit: Option<String>,
}

pub struct Listed {
    /// From the root.
    pub path: PathBuf,
    pub is_submodule: bool,
    /// What `cat-file` knows it by.
    name: String,
}

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.arg("-C").arg(folder).stdin(Stdio::null());
    command
}

fn cannot_run(error: io::Error) -> Failure {
    Failure::unusable(format!("cannot run git: {error}"))
}

/// What git printed, or else its complaint.
fn output(command: &mut Command) -> Result<Result<Vec<u8>, String>, Failure> {
    let output = command.output().map_err(cannot_run)?;
    Ok(if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(String::from_utf8_lossy(&output.stderr).trim().into())
    })
}

fn path_from(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

impl Snapshot {
    /// In the repository that holds `folder`.
    pub fn at(reference: &OsStr, folder: &Path) -> Result<Self, Failure> {
        let root = output(git(folder).args(["rev-parse", "--show-toplevel"]))?
            .map_err(|why| Failure::unusable(format!("cannot find a git repository at {}: {why}", folder.display())))?;
        let root = path_from(root.strip_suffix(b"\n").unwrap_or(&root)).canonicalize()?;
        let resolve = |name: &OsStr| {
            let found = output(git(&root).args(["rev-parse", "--verify", "--quiet", "--end-of-options"]).arg(name))?;
            let id = found.ok().map(|id| String::from_utf8_lossy(&id).trim().to_owned());
            id.filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit())).ok_or_else(|| {
                let advice = "in a shallow clone, fetch it first";
                Failure::unusable(format!("git knows no commit called `{}`; {advice}", reference.display()))
            })
        };
        // In two steps, since a suffix would be read as part of a ref such as `:/words`.
        let commit = resolve(reference).and_then(|id| resolve(format!("{id}^{{commit}}").as_ref()));
        let is_unborn = || {
            let any_commit = output(git(&root).args(["rev-list", "--max-count=1", "--all"]));
            reference == "HEAD" && matches!(any_commit, Ok(Ok(ids)) if ids.is_empty())
        };
        let commit = if commit.is_err() && is_unborn() { None } else { Some(commit?) };
        Ok(Self { root, commit })
    }

    /// The repository's own patterns for what to ignore, which are in no commit.
    pub fn local_ignores(&self) -> Result<Option<PathBuf>, Failure> {
        let path = output(git(&self.root).args(["rev-parse", "--git-path", "info/exclude"]))?.ok();
        Ok(path.map(|path| self.root.join(path_from(path.trim_ascii_end()))).filter(|path| path.is_file()))
    }

    pub fn list(&self) -> Result<Vec<Listed>, Failure> {
        let Some(commit) = &self.commit else { return Ok(Vec::new()) };
        let listing = output(git(&self.root).args(["ls-tree", "-r", "-z", "--full-tree", commit]))?
            .map_err(|why| Failure::unusable(format!("git cannot list the files: {why}")))?;
        let entry = |record: &[u8]| {
            let (about, path) = record.split_at(memchr::memchr(b'\t', record)?);
            let [mode, kind, id] = str::from_utf8(about).ok()?.split(' ').collect::<Vec<_>>()[..] else { return None };
            // Only a link that is asked for by its path is followed.
            let link = str::from_utf8(&path[1..]).ok().filter(|path| mode == "120000" && !path.contains(['\n', '\r']));
            let name = link.map_or(id.to_owned(), |path| format!("{commit}:{path}"));
            Some(Listed { path: path_from(&path[1..]), is_submodule: kind == "commit", name })
        };
        let records = listing.split(|&byte| byte == 0).filter(|record| !record.is_empty());
        records.map(entry).collect::<Option<_>>().ok_or_else(|| Failure::unusable("cannot read git's list of files"))
    }

    /// The text of each file, from one git process.
    pub fn read(&self, files: &[&Listed]) -> Result<Vec<Result<String, Problem>>, Failure> {
        let mut command = git(&self.root);
        command
            .args(["cat-file", "--batch", "--buffer", "--follow-symlinks"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.spawn().map_err(cannot_run)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (mut requests, replies) = pipes.ok_or_else(|| Failure::unusable("cannot talk to git"))?;
        let names: String = files.iter().flat_map(|file| [&file.name, "\n"]).collect();
        let texts = std::thread::scope(|scope| {
            // If git stops reading, its replies stop too, and that is the error.
            scope.spawn(move || _ = requests.write_all(names.as_bytes()));
            let mut replies = BufReader::new(replies);
            files.iter().map(|_| next_reply(&mut replies)).collect::<io::Result<Vec<_>>>()
        });
        child.wait().map_err(cannot_run)?;
        texts.map_err(|error| Failure::unusable(format!("cannot read the files from git: {error}")))
    }
}

fn next_reply(replies: &mut BufReader<impl io::Read>) -> io::Result<Result<String, Problem>> {
    let mut header = String::new();
    if replies.read_line(&mut header)? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let mut words = header.trim_end().rsplit(' ');
    let Some(size) = words.next().and_then(|size| size.parse::<u64>().ok()) else { return Ok(Err(Problem::Missing)) };
    let problem = match words.next() {
        Some("blob") if size > MAX_BYTES as u64 => Problem::TooLarge,
        Some("blob") => {
            let mut bytes = vec![0; size as usize + 1];
            replies.read_exact(&mut bytes)?;
            return Ok(decode(&bytes[..size as usize]));
        }
        _ => Problem::Other(io::Error::other("it is a link that leads to no file in the repository")),
    };
    io::copy(&mut replies.take(size + 1), &mut io::sink())?;
    Ok(Err(problem))
}
