//! A desk on a virtual clock, where the test plays every holder and person.

use std::collections::HashMap;
use std::path::Path;

use agent_processes::digest::Digest;
use agent_processes::engine::{Agent, Heard, Holder, Input, Message, Reply, Trigger};
use agent_processes::event::{Content, Fault, Identified, Outcome, People, Piece, RunId, Sender, spelling};
use agent_processes::holder::Work;
use agent_processes::plan::MediaType;
use agent_processes::runner::{AskRef, Desk, Error, Opened, Status, Waiting};
use agent_processes::store::Store;
use agent_processes::workspace::{Document, Workspace};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use tempfile::TempDir;

/// A Monday morning.
const START: &str = "2031-05-05T09:00:00Z";

/// Expands a sketch into a document. A phase is `name level after`, then any of `@role`, `runs:id` and
/// `| more keys`, and ends at a `;` or a line's end. `olga` owns the run, `gail` holds the `never` and `manual`
/// phases, and `bot` the rest. A header line replaces the default; other sections follow as they are written.
pub fn document(id: &str, sketch: &str) -> String {
    let mut header = vec![
        format!("PROCESS: a test id: {id} v1"),
        "owner: olga".into(),
        "effective: 2030-01-01".into(),
        "trigger: it is asked for".into(),
        "concurrency: runs may overlap".into(),
        "goal: it is done".into(),
    ];
    let (mut phases, mut sections) = (String::new(), String::new());
    for line in sketch.lines().map(str::trim).filter(|line| !line.is_empty()) {
        match line.split_once(':').filter(|(key, _)| !key.contains(' ')) {
            Some((key @ ("handoffs" | "deviations" | "run-scoped" | "bindings" | "policy"), entries)) => {
                sections += &format!("{key}:\n  {}\n", entries.trim().replace("; ", "\n  "));
            }
            Some(("types", entries)) => {
                let entries = entries.trim().replace("; ", "\n    ");
                sections += &format!("extensions:\n  agentprocesses.ai/ext/typed-handoffs v2\n    {entries}\n");
            }
            Some(("carries", item)) => header[3] += &format!("\n  carries:{item}"),
            Some((key, _)) => match header.iter_mut().find(|default| default.starts_with(key)) {
                Some(default) => *default = line.into(),
                None => header.push(line.into()),
            },
            None => line.split("; ").for_each(|sketch| phases += &phase(sketch)),
        }
    }
    format!("{}\nphases:\n{phases}{sections}", header.join("\n"))
}

fn phase(sketch: &str) -> String {
    let (sketch, keys) = sketch.split_once(" | ").unwrap_or((sketch, ""));
    let words: Vec<_> = sketch.split(' ').collect();
    let marked = |mark| words.iter().find_map(|word| word.strip_prefix(mark));
    let after: Vec<_> = words[2..].iter().copied().filter(|word| !word.contains(['@', ':'])).collect();
    let level = if words[1] == "auto" { "autonomous" } else { words[1] };
    let owner = marked("@").unwrap_or(if matches!(level, "never" | "manual") { "gail" } else { "bot" });
    let form = marked("runs:").map_or("harness".into(), |id| format!("runs process {id} v1"));
    format!(
        "  {} - {form}: its work\n    owner: {owner}  after: {}  automation: {level}  {keys}\n",
        words[0],
        after.join(" ")
    )
}

pub fn person(name: &str) -> Sender {
    Sender { name: name.into(), identified: Identified::Library }
}

/// Words, and files whose bytes are given as `name=bytes`.
pub fn content(words: &str, files: &[&str]) -> Content {
    let piece = |file: &&str| {
        let (name, bytes) = file.split_once('=').unwrap();
        let media = MediaType(if name.ends_with(".png") { "image/png" } else { "text/plain" }.into());
        let (name, size) = (name.to_owned().try_into().unwrap(), bytes.len() as u64);
        Piece { name, digest: Digest::of(bytes), size, media, executable: false }
    };
    Content { words: words.into(), pieces: files.iter().map(piece).collect() }
}

pub fn crash() -> Reply {
    Reply::Failed { fault: Fault::Crashed, cause: "it fell over".into() }
}

pub fn refusal(retry: Option<Fault>) -> Reply {
    Reply::Refused { words: "it cannot be done".into(), retry }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

pub struct Bench {
    pub desk: Desk,
    pub document: Document,
    pub now: Timestamp,
    /// The run that messages go to.
    pub run: RunId,
    /// Every send so far.
    pub sent: Vec<Work>,
    /// For each phase, where its sends are in `sent`.
    by_phase: HashMap<String, Vec<usize>>,
    folder: TempDir,
}

/// A run of the sketch, started by `ivan`.
pub fn run(sketch: &str) -> Bench {
    let mut bench = Bench::new(sketch);
    bench.start();
    bench
}

impl Bench {
    /// `bot` and `spare` are safe to repeat; `mailer` reaches outside; `paid` costs 0.40 USD.
    /// `both` is `gail` and `hugo`; `either` is one of them.
    pub fn new(sketch: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut workspace = Workspace::empty(folder.path());
        let directory = &mut workspace.directory;
        ["olga", "gail", "hugo", "ivan"].into_iter().for_each(|name| directory.add_person(name));
        let safe = Agent { reaches_outside: false, ..Agent::default() };
        directory.add_agent("bot", safe.clone());
        directory.add_agent("spare", safe);
        directory.add_agent("mailer", Agent::default());
        directory.add_agent("paid", Agent { price: "0.40 USD".parse().ok(), idempotent: true, ..Agent::default() });
        for (role, all) in [("both", true), ("either", false)] {
            directory
                .roster
                .insert(role.into(), Holder::People(People { names: vec!["gail".into(), "hugo".into()], all }));
        }
        Self {
            desk: Desk::on(Store::in_memory().unwrap(), &workspace, folder.path()).unwrap(),
            document: Document::of(Path::new("main.process.txt"), &document("t/main", sketch)),
            now: START.parse().unwrap(),
            run: RunId(0),
            sent: Vec::new(),
            by_phase: HashMap::new(),
            folder,
        }
    }

    /// Puts another document in the workspace's folder.
    pub fn with(self, id: &str, sketch: &str) -> Self {
        std::fs::write(self.folder.path().join(id.replace('/', "-") + ".process.txt"), document(id, sketch)).unwrap();
        self
    }

    /// Gives a role to a person or an agent, as an edit to the workspace between two commands would.
    pub fn assign(&mut self, role: &str, name: &str) {
        let directory = self.desk.directory_mut();
        directory.roster.insert(role.into(), directory.named(name).unwrap().clone());
        self.reload();
    }

    /// Drops all that is in memory, so that runs are read back from the store.
    pub fn reload(&mut self) {
        self.desk.trim(0, |_| false);
    }

    /// Another runner takes the place of this one, which has died, and carries the run on.
    pub fn restart(&mut self) -> &mut Self {
        self.reopen();
        self.wait("0s")
    }

    /// Keeps its runs on disk, so that it can be restarted.
    pub fn durable(mut self) -> Self {
        self.reopen();
        self
    }

    fn reopen(&mut self) {
        let folder = self.folder.path();
        let workspace = Workspace { directory: self.desk.directory_mut().clone(), ..Workspace::empty(folder) };
        self.desk = Desk::on(Store::open(folder).unwrap(), &workspace, folder).unwrap();
    }

    pub fn transact<T>(&mut self, work: impl FnOnce(&mut Desk, &Document) -> Result<T, Error>) -> T {
        let (value, committed) = self.desk.transact(|| self.now, |desk| work(desk, &self.document)).unwrap();
        for work in committed.sends {
            self.by_phase.entry(work.phase().name.to_string()).or_default().push(self.sent.len());
            self.sent.push(work);
        }
        value
    }

    pub fn trigger(&mut self, by: &str, fill: impl FnOnce(&mut Trigger)) -> Opened {
        let mut trigger = Trigger::new(person(by));
        fill(&mut trigger);
        let opened = self.transact(|desk, document| desk.start(document, trigger));
        self.run = opened.run();
        opened
    }

    #[track_caller]
    pub fn start(&mut self) -> RunId {
        let opened = self.trigger("ivan", |_| ());
        assert_eq!(opened, Opened::Started(self.run), "{}", self.document.text);
        self.run
    }

    /// Why a trigger is refused, having checked that the refusal is on record.
    #[track_caller]
    pub fn refused_start(&mut self, fill: impl FnOnce(&mut Trigger)) -> String {
        let Opened::Refused(_, reasons) = self.trigger("ivan", fill) else { panic!("the run started") };
        assert_eq!(self.events("start-refused").len(), 1);
        reasons.join("\n")
    }

    /// The latest work sent for a phase.
    #[track_caller]
    pub fn work(&self, phase: &str) -> &Work {
        &self.sent[*self.by_phase.get(phase).and_then(|sends| sends.last()).expect("the phase was never sent")]
    }

    /// The words that the latest work for a phase was handed.
    pub fn handed(&self, phase: &str) -> Vec<String> {
        self.work(phase).received.iter().map(|handed| handed.delivery.substance()).collect()
    }

    pub fn sends(&self, phase: &str) -> usize {
        self.by_phase.get(phase).map_or(0, Vec::len)
    }

    pub fn reply_to(&mut self, work: &Work, reply: Reply) {
        let input = Input::Reply { phase: work.phase_id, job: work.job.job, reply };
        self.transact(|desk, _| desk.give(work.run, input, None));
    }

    #[track_caller]
    pub fn reply(&mut self, phase: &str, reply: Reply) -> &mut Self {
        self.reply_to(&self.work(phase).clone(), reply);
        self
    }

    /// Each phase named delivers its name and how often it has been sent.
    #[track_caller]
    pub fn deliver(&mut self, phases: &str) -> &mut Self {
        for phase in phases.split(' ') {
            self.reply(phase, Reply::Delivered(Content::words(format!("{phase} {}", self.sends(phase)))));
        }
        self
    }

    #[track_caller]
    pub fn fail(&mut self, phase: &str) -> &mut Self {
        self.reply(phase, refusal(None))
    }

    /// An empty `phase` names none.
    pub fn message(&self, by: &str, phase: &str, text: &str) -> Message {
        let phase = (!phase.is_empty()).then(|| phase.to_owned());
        Message { by: person(by), text: text.into(), phase, ask: None, pieces: Vec::new(), written: self.now }
    }

    /// Sends a message, and follows the linked record if it opens one.
    pub fn send(&mut self, inner: Option<RunId>, message: Message) -> Result<Heard, String> {
        let run = self.run;
        let receipt = self.transact(|desk, _| desk.send(run, inner, message));
        self.run = receipt.run;
        receipt.heard
    }

    #[track_caller]
    pub fn say(&mut self, by: &str, phase: &str, text: &str) -> &mut Self {
        self.send(None, self.message(by, phase, text)).unwrap();
        self
    }

    pub fn reply_to_ask(&mut self, by: &str, ask: AskRef, text: &str) -> Result<Heard, String> {
        self.send(ask.run, Message { ask: Some(ask.number), ..self.message(by, "", text) })
    }

    /// Answers the ask at a phase by its id.
    #[track_caller]
    pub fn answer(&mut self, by: &str, phase: &str, text: &str) -> &mut Self {
        let ask = self.ask(phase).ask.unwrap();
        self.reply_to_ask(by, ask, text).unwrap();
        self
    }

    /// Why a message is refused, having checked that it moved nothing.
    #[track_caller]
    pub fn refused(&mut self, by: &str, phase: &str, text: &str) -> String {
        let before = self.state();
        let reason = self.send(None, self.message(by, phase, text)).expect_err(text);
        assert_eq!(self.state(), before);
        reason
    }

    /// Moves the clock on by a time such as `36h`, and fires what is due.
    pub fn wait(&mut self, time: &str) -> &mut Self {
        self.now += time.parse::<SignedDuration>().unwrap();
        let run = self.run;
        self.transact(|desk, _| desk.carry_on(run));
        self
    }

    pub fn status(&mut self) -> Status {
        let run = self.run;
        self.transact(|desk, _| desk.status(run))
    }

    #[track_caller]
    pub fn ask(&mut self, phase: &str) -> Waiting {
        let mut waiting = self.status().waiting.into_iter();
        waiting.find(|waiting| waiting.phase.as_deref().unwrap_or_default() == phase).expect("nothing is asked there")
    }

    /// What the ask at a phase offers, a line for each choice.
    pub fn choices(&mut self, phase: &str) -> String {
        self.ask(phase).choices.iter().map(|choice| format!("{} = {}\n", choice.say, choice.effect)).collect()
    }

    /// How the run closed, or else each phase that is with an agent, and each `phase for person` that waits.
    pub fn state(&mut self) -> String {
        let status = self.status();
        let waits = status.waiting.iter().map(|waiting| {
            let on = if waiting.ask.is_some() { &waiting.on } else { "" };
            format!("{} {} {on}", waiting.phase.as_deref().unwrap_or_default(), spelling(&waiting.what))
                .trim()
                .to_owned()
        });
        let mut open: Vec<_> = status.working.iter().map(|working| working.phase.clone()).chain(waits).collect();
        open.sort();
        match status.outcome {
            Some(Outcome::Abandoned) => "abandoned".into(),
            Some(_) if status.goal_reached == Some(true) => "reached".into(),
            Some(_) => "not reached".into(),
            None if open.is_empty() => spelling(&status.state),
            None => open.join(", "),
        }
    }

    #[track_caller]
    pub fn expect(&mut self, state: &str) -> &mut Self {
        let actual = self.state();
        assert_eq!(actual, state, "\n{}", self.record());
        self
    }

    pub fn record(&mut self) -> String {
        self.desk.audit(self.run).unwrap().text()
    }

    pub fn lines(&self, run: RunId) -> Vec<Value> {
        let lines = self.desk.store().lines_after(run, 0).unwrap();
        lines.iter().map(|line| serde_json::from_slice(line).unwrap()).collect()
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        self.lines(self.run).into_iter().filter(|event| event["event"] == kind).collect()
    }
}
