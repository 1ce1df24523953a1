//! Drives the real program, and builds small documents.

use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::Command;

use agent_processes::check::{FileKind, check};
use agent_processes::plan::{Phase, Plan};
use agent_processes::{files, report};

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}{}", self.stdout, self.stderr))
    }
}

pub fn program() -> Command {
    let mut program = Command::new(env!("CARGO_BIN_EXE_aproc"));
    // No test may reach the server of whoever runs it.
    program.env_remove("APROC_SERVER").env_remove("APROC_TOKEN").env_remove("APROC_TOKEN_FILE");
    program
}

pub fn aproc(folder: &Path, args: &[&str]) -> Output {
    finished(program().current_dir(folder).args(args))
}

pub fn finished(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    Output {
        code: output.status.code().expect("aproc was killed by a signal"),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// A pseudo-terminal, and a way to open the side that a program is given.
pub fn terminal() -> (std::fs::File, impl Fn() -> std::fs::File) {
    use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
    let terminal = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&terminal).and_then(|()| unlockpt(&terminal)).unwrap();
    let name = ptsname(&terminal, []).unwrap().into_string().unwrap();
    (terminal.into(), move || std::fs::File::options().read(true).write(true).open(&name).unwrap())
}

#[cfg(feature = "runner")]
pub fn read_until(source: &mut impl std::io::Read, awaited: &str) {
    let mut screen = Vec::new();
    while !screen.ends_with(awaited.as_bytes()) {
        let mut byte = [0];
        source
            .read_exact(&mut byte)
            .unwrap_or_else(|_| panic!("no {awaited:?} in {}", String::from_utf8_lossy(&screen)));
        screen.extend(byte);
    }
}

/// Reads up to `expected` and the prompt after it, and then types.
#[cfg(feature = "runner")]
pub fn answer_prompt(terminal: &mut std::fs::File, expected: &str, keys: &str) {
    read_until(terminal, expected);
    read_until(terminal, "for later): ");
    terminal.write_all(keys.as_bytes()).unwrap();
}

pub fn folder_with(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder
}

pub fn folder_of(files: &[(impl AsRef<str>, impl AsRef<str>)]) -> tempfile::TempDir {
    folder_with(&files.iter().map(|(name, text)| (name.as_ref(), text.as_ref().as_bytes())).collect::<Vec<_>>())
}

/// `path code` for each message of `aproc check`.
pub fn found_in(folder: &Path, args: &[&str]) -> Vec<String> {
    let output = aproc(folder, &[&["check", "--format", "json"], args].concat()).json();
    let files = output["files"].as_array().unwrap().iter();
    let pairs = files.flat_map(|file| file["diagnostics"].as_array().unwrap().iter().map(move |found| (file, found)));
    pairs
        .map(|(file, found)| format!("{} {}", file["path"].as_str().unwrap(), found["code"].as_str().unwrap()))
        .collect()
}

pub fn corpus(part: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(part)
}

pub fn valid(name: &str) -> String {
    std::fs::read_to_string(corpus("valid").join(name)).unwrap()
}

/// Each document under `folder`, with its text.
pub fn documents_in(folder: &Path) -> Vec<(PathBuf, String)> {
    files::walk(folder).0.into_iter().map(|path| (path.clone(), files::read_text(&path).unwrap())).collect()
}

/// Documents that others wrote, which are kept outside the project. Says so when they are absent.
pub fn real_documents() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/real-documents");
    if folder.is_dir() {
        return Some(folder);
    }
    assert!(std::env::var_os("CI").is_none(), "{} is absent, and CI must test against it", folder.display());
    // `eprintln!` would be captured, and so hidden when the test passes.
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    std::io::stderr().write_all(format!("NOT RUN: {test} needs {}\n", folder.display()).as_bytes()).unwrap();
    None
}

/// A whole document around `body`, which starts with the entries of `phases:`.
pub fn document(body: &str) -> String {
    let bindings =
        if body.contains("bindings:") { "" } else { "bindings:\n  roster: us\n  systems: none\n  data: none\n" };
    let handoffs = if body.contains("handoffs:") { "" } else { "handoffs: none\n" };
    let body = format!("{body}\n");
    let later = ["\npolicy:", "\nrecords:"].iter().filter_map(|heading| body.find(heading)).min();
    let (body, rest) = body.split_at(later.map_or(body.len(), |at| at + 1));
    format!(
        "PROCESS: sample   id: team/sample   v1\nowner: dana   effective: 2026-01-05\ntrigger: asked\n\
         concurrency: runs may overlap\ngoal: done\nphases:\n{body}{handoffs}{bindings}{rest}measures:\n  quality gate: right\n"
    )
}

/// One line of `phases:`. `after` may be followed by more keys.
pub fn phase_line(name: &str, after: &str) -> String {
    format!("  {name} - human: work   owner: dana   automation: never   after: {after}\n")
}

pub fn codes(text: &str) -> Vec<&'static str> {
    check(text, FileKind::Document).diagnostics().iter().map(|diagnostic| diagnostic.rule.code()).collect()
}

pub fn plan(text: &str) -> Plan {
    let checked = check(text, FileKind::Document);
    let reasons = || checked.blocking().map(|found| report::one_line("text", &checked, found)).collect::<Vec<_>>();
    checked.plan().unwrap_or_else(|| panic!("no plan: {:?} in\n{text}", reasons()))
}

pub fn phase<'p>(plan: &'p Plan, name: &str) -> &'p Phase {
    plan.phases.iter().find(|phase| &*phase.name == name).unwrap()
}
