//! A workspace on disk, driven through the real program: each command is a process of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Output, aproc, document, program};

/// `dana` owns every document, `eve` answers gates, and `ivan` starts runs.
pub const PEOPLE: &str = "[people.dana]\n[people.eve]\n[people.ivan]\n";

/// Notes each call in `calls`, keeps what it was given under `seen/`, and delivers a line and a file.
pub const WORKER: &str = r#"echo "$APROC_PHASE $APROC_KEY" >> calls
mkdir -p seen; rm -rf "seen/$APROC_PHASE"; cp -R "$APROC_JOB" "seen/$APROC_PHASE"
echo "made by $APROC_PHASE" | tee "$APROC_JOB/out/$APROC_PHASE.txt""#;

pub struct Site(tempfile::TempDir);

/// An `[agents.NAME]` table whose command is a shell script, with any further `settings`.
pub fn agent(name: &str, script: &str, settings: &str) -> String {
    format!("[agents.{name}]\ncommand = ['sh', '-c', '''{script}''']\n{settings}\n")
}

/// One line of `phases:`. `after` may be followed by more keys.
pub fn phase(name: &str, owner: &str, level: &str, after: &str) -> String {
    format!("  {name} - harness: the work of {name}   owner: {owner}   automation: {level}   after: {after}\n")
}

impl Site {
    /// `body` starts with the entries of `phases:`, and goes into `p.process.txt`.
    pub fn new(body: &str, config: &str) -> Self {
        let site = Self::with_config(&format!("{PEOPLE}{config}"));
        site.write("p.process.txt", document(body));
        site
    }

    pub fn with_config(config: &str) -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        site.write("aproc.toml", config);
        site
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// Empty if the file is not there.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{name} has no {old:?}");
        self.write(name, text.replace(old, new));
    }

    pub fn aproc(&self, args: &[&str]) -> Output {
        aproc(self.root(), args)
    }

    pub fn spawn(&self, args: &[&str]) -> Child {
        let mut command = program();
        command.current_dir(self.root()).args(args).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().unwrap()
    }

    /// Runs a command with `--json`, and checks its exit code.
    #[track_caller]
    pub fn expect(&self, code: i32, args: &[&str]) -> Value {
        let output = self.aproc(&[args, &["--json"]].concat());
        assert_eq!(output.code, code, "aproc {args:?}\n{}{}", output.stdout, output.stderr);
        output.json()
    }

    /// Starts `p.process.txt` as `ivan`.
    #[track_caller]
    pub fn run(&self, code: i32) -> Value {
        self.expect(code, &["run", "p.process.txt", "--as", "ivan"])
    }

    /// Sends a message to run 1, about `phase` unless that is empty.
    #[track_caller]
    pub fn say(&self, code: i32, who: &str, phase: &str, message: &str) -> Value {
        let about = if phase.is_empty() { &[][..] } else { &["--phase", phase] };
        self.expect(code, &[&["send", "1", message, "--as", who], about].concat())
    }

    /// The events of one kind in a run's record.
    pub fn events(&self, run: &str, kind: &str) -> Vec<Value> {
        let record = self.expect(0, &["record", run]);
        record["events"].as_array().unwrap().iter().filter(|event| event["event"] == kind).cloned().collect()
    }

    /// The phases that [`WORKER`] was called for, in order.
    pub fn calls(&self) -> Vec<String> {
        self.read("calls").lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn await_file(&self, name: &str) {
        eventually(name, || self.path(name).exists());
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(60), "still waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// What a status waits on, each as `phase on for`.
pub fn waits(status: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or("run").to_owned();
    let wait = |wait: &Value| format!("{} {} {}", text(&wait["phase"]), text(&wait["on"]), text(&wait["for"]));
    status["waiting"].as_array().unwrap().iter().map(wait).collect()
}

/// Shell that succeeds if the process `$pid` is alive. An orphan may stay a zombie for a while.
pub const IS_ALIVE: &str = "kill -0 $pid 2>/dev/null && ! grep -qs zombie /proc/$pid/status";

pub fn is_alive(pid: &str) -> bool {
    std::process::Command::new("sh").args(["-c", IS_ALIVE]).env("pid", pid.trim()).status().unwrap().success()
}
