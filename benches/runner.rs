//! Times durable runs through the library: workload W with 1 and 200 runs at once, and how the cost
//! of a run grows with its size. Stores go under the temporary folder, which must be on a real disk.

mod workload;

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use agent_processes::engine::{Agent, Message, Reply, Trigger};
use agent_processes::event::{Content, Identified, Sender};
use agent_processes::holder::{Holders, InProcess};
use agent_processes::runner::{Desk, Runner};
use agent_processes::workspace::{Document, Workspace};
use tokio::task::JoinSet;
use workload::{W, document, workload_w};

fn chain(length: usize, level: &str) -> String {
    let after = |index: usize| index.checked_sub(1).map_or("trigger".into(), |before| format!("p{before}"));
    document(&(0..length).map(|index| (format!("p{index}"), after(index), level)).collect::<Vec<_>>(), "")
}

fn fan(width: usize) -> String {
    let mut phases: Vec<_> =
        (0..width).map(|index| (format!("p{index}"), "trigger".to_owned(), "autonomous")).collect();
    phases.push((
        "join".into(),
        phases.iter().map(|(name, ..)| name.as_str()).collect::<Vec<_>>().join(" + "),
        "autonomous",
    ));
    document(&phases, "")
}

fn review() -> String {
    let phases = [("write".into(), "trigger".into(), "autonomous"), ("sign".into(), "write".into(), "never")];
    document(&phases, "deviations:\n  sign -> write [changes]: again\n")
}

/// The answers that take [`review`] to its close.
fn send_backs(count: usize) -> Vec<(String, &'static str)> {
    std::iter::repeat_n("changes: again", count).chain(["yes"]).map(|text| ("sign".into(), text)).collect()
}

fn in_process<T>(measure: impl AsyncFnOnce(Runner) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let mut workspace = Workspace::empty(folder.path());
    workspace.directory.add_person("dana");
    workspace.directory.add_agent("idle", Agent::default());
    let mut holders = Holders::of(&workspace, &workspace.state_folder());
    holders.add("idle", InProcess(|_| async { Reply::Delivered(Content::words("done")) }));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { measure(Runner::spawn(Desk::open(&workspace).unwrap(), holders, None)).await })
}

fn parsed(text: &str) -> Arc<Document> {
    Arc::new(Document::of(Path::new("bench.process.txt"), text))
}

async fn run(runner: &Runner, document: &Arc<Document>, answers: &[(String, &str)]) {
    let dana = Sender { name: "dana".into(), identified: Identified::Library };
    let run = runner.start(document.clone(), Trigger::new(dana.clone())).await.unwrap().run();
    let mut status = runner.rest(run).await.unwrap();
    for (phase, text) in answers {
        let (phase, written) = (Some(phase.clone()), jiff::Timestamp::now());
        let message = Message { by: dana.clone(), text: (*text).into(), phase, ask: None, pieces: Vec::new(), written };
        runner.send(run, message).await.unwrap().heard.unwrap();
        status = runner.rest(run).await.unwrap();
    }
    assert_eq!(status.goal_reached, Some(true), "{status:?}");
}

/// Lanes of back-to-back runs after one first run, each until the time is up or it has made `most`.
fn steps_a_second(lanes: usize, time: Duration, most: usize) -> f64 {
    in_process(async |runner| {
        let document = parsed(&workload_w());
        run(&runner, &document, &[]).await;
        let (began, mut set) = (Instant::now(), JoinSet::new());
        for _ in 0..lanes {
            let (runner, document) = (runner.clone(), document.clone());
            set.spawn(async move {
                let mut runs = 0;
                while runs < most && began.elapsed() < time {
                    run(&runner, &document, &[]).await;
                    runs += 1;
                }
                runs
            });
        }
        (set.join_all().await.into_iter().sum::<usize>() * W.len()) as f64 / began.elapsed().as_secs_f64()
    })
}

fn library_seconds(text: &str, answers: &[(String, &str)]) -> f64 {
    in_process(async |runner| {
        let began = Instant::now();
        run(&runner, &parsed(text), answers).await;
        began.elapsed().as_secs_f64()
    })
}

/// A new workspace, a command holder, and a process for each message.
fn command_seconds(text: &str, answers: &[(String, &str)]) -> f64 {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("aproc.toml"), "[people.dana]\n[agents.idle]\ncommand = ['echo', 'done']\n")
        .unwrap();
    std::fs::write(folder.path().join("bench.process.txt"), text).unwrap();
    let aproc = |args: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_aproc"));
        command
            .current_dir(folder.path())
            .args(args)
            .args(["--as", "dana", "--json"])
            .stdout(Stdio::null())
            .status()
            .unwrap()
    };
    let began = Instant::now();
    let started = aproc(&["run", "bench.process.txt"]);
    assert!(answers.iter().fold(started, |_, (phase, text)| aproc(&["send", "1", text, "--phase", phase])).success());
    began.elapsed().as_secs_f64()
}

/// The runner's peak memory once a piece has crossed a handoff, as the receiving holder reads it from Linux.
fn peak_memory_with_a_piece_of(bytes: u64) -> String {
    let folder = tempfile::tempdir().unwrap();
    let script = format!(
        "case $APROC_PHASE in p0) head -c {bytes} /dev/urandom > $APROC_JOB/out/big;;
         *) [ $(wc -c < $APROC_JOB/in/big) = {bytes} ] && grep VmHWM /proc/$PPID/status;; esac"
    );
    std::fs::write(folder.path().join("aproc.toml"), format!("[agents.idle]\ncommand = ['sh', '-c', '''{script}''']"))
        .unwrap();
    std::fs::write(folder.path().join("bench.process.txt"), chain(2, "autonomous")).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_aproc"));
    let output = command.current_dir(folder.path()).args(["run", "bench.process.txt", "--json"]).output().unwrap();
    let status: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    status["result"][0]["words"].as_str().unwrap().split_whitespace().skip(1).collect::<Vec<_>>().join(" ")
}

fn median(mut measure: impl FnMut() -> f64) -> f64 {
    let mut results = [measure(), measure(), measure()];
    results.sort_by(f64::total_cmp);
    results[1]
}

fn growth(what: &str, large: usize, seconds: impl Fn(usize) -> f64) {
    let (tenth, whole) = (median(|| seconds(large / 10)), median(|| seconds(large)));
    println!("{what}: {} in {tenth:.3} s, {large} in {whole:.3} s, {:.1} times", large / 10, whole / tenth);
}

fn main() {
    let chosen = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let wants = |part: &str| chosen.as_ref().is_none_or(|chosen| chosen == part);
    if wants("one") {
        println!("W, 1 run: {:.0} steps/s", median(|| steps_a_second(1, Duration::from_secs(3), 10_000)));
    }
    if wants("many") {
        println!("W, 200 runs: {:.0} steps/s", median(|| steps_a_second(200, Duration::from_secs(4), 100)));
    }
    if wants("cold") {
        println!(
            "W, by `aproc run` in a new workspace: {:.1} ms",
            1e3 * median(|| command_seconds(&workload_w(), &[]))
        );
    }
    if wants("piece") {
        println!("peak memory with a piece of 500 MB: {}", peak_memory_with_a_piece_of(500_000_000));
    }
    if wants("growth") {
        let approvals = |count| (0..count).map(|index| (format!("p{index}"), "yes")).collect::<Vec<_>>();
        growth("phases in a chain", 10_000, |count| library_seconds(&chain(count, "autonomous"), &[]));
        growth("phases side by side", 10_000, |count| library_seconds(&fan(count), &[]));
        growth("gates in a chain", 10_000, |count| library_seconds(&chain(count, "never"), &approvals(count)));
        growth("send-backs", 1_000, |count| library_seconds(&review(), &send_backs(count)));
    }
    if wants("commands") {
        growth("phases in a chain, by commands", 10_000, |count| command_seconds(&chain(count, "autonomous"), &[]));
        growth("phases side by side, by commands", 10_000, |count| command_seconds(&fan(count), &[]));
        growth("send-backs, by commands", 1_000, |count| command_seconds(&review(), &send_backs(count)));
    }
}
