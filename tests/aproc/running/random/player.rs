//! Plays every part in a run: at random for a while, and then helpfully until it closes.

mod aims;

use agent_processes::engine::{Reply, Run, Turn, World};
use agent_processes::event::{AskKind, Content, Epoch, Fault, Identified, RunId, Sender};
use agent_processes::runner::{Waiting, WaitingFor};
use fastrand::Rng;
use serde_json::Value;

use super::oracle::Oracle;
use super::sketch::{Deviation, Sketch, pick};
use crate::running::bench::{Bench, crash, refusal};

const MOST_HELPFUL_STEPS: usize = 400;
const PEOPLE: [&str; 6] = ["olga", "gail", "hugo", "ivan", "bot", "stranger"];
const MESSAGES: [&str; 14] = [
    "yes",
    "yes",
    "done: it is done",
    "changes: not yet",
    "skip: no need",
    "enter",
    "enter",
    "send again",
    "interrupt",
    "arrived: the form",
    "event: a call",
    "end",
    "budget: 0.80 USD",
    "set the launch: DATE",
];

type Verdict = Result<(), String>;

pub struct Player<'a> {
    sketch: &'a Sketch,
    bench: Bench,
    oracle: Oracle<'a>,
    rng: Rng,
    /// The record being read, and how many of its events have been.
    read: (RunId, u32),
    /// The asks that the latest commit opened.
    fresh: Vec<u64>,
    pub story: Vec<String>,
    /// Those of the run, and then of each record linked to it.
    pub events: Vec<Value>,
}

impl<'a> Player<'a> {
    pub fn new(sketch: &'a Sketch, listing: u64, mut rng: Rng) -> Self {
        let allowance = pick(&mut rng, &[6, 1000, 1000, 1000]);
        Self::with_allowance(sketch, listing, rng, allowance)
    }

    pub fn with_allowance(sketch: &'a Sketch, listing: u64, rng: Rng, allowance: u32) -> Self {
        let mut bench = Bench::new(&sketch.text(listing));
        bench.desk.directory_mut().settings.allowance = allowance;
        let (oracle, read) = (Oracle::new(sketch, allowance), (bench.start(), 0));
        Self { sketch, bench, oracle, rng, read, fresh: Vec::new(), story: Vec::new(), events: Vec::new() }
    }

    pub fn play(&mut self) -> Verdict {
        self.judge()?;
        for _ in 0..self.rng.usize(10..70) {
            self.act_at_random()?;
            if self.rng.u32(..12) == 0 {
                self.compare_with_stored()?;
            }
        }
        self.finish()
    }

    /// The owners take a deviation. One from `any` leaves from `at`.
    fn take(&mut self, line: &Deviation, at: &str) -> Verdict {
        let source = if line.from.is_empty() { at } else { &self.sketch.phases[pick(&mut self.rng, &line.from)].name };
        let text = format!("changes: [{}] go there", line.key);
        self.owners().iter().try_for_each(|owner| self.say(owner, source, &text))
    }

    /// Answers each ask as it invites, until the run closes.
    pub fn finish(&mut self) -> Verdict {
        for _ in 0..MOST_HELPFUL_STEPS {
            if self.bench.status().outcome.is_some() {
                return self.compare_with_stored();
            }
            self.help()?;
        }
        Err("answering the run does not close it".into())
    }

    /// Shows the oracle what has been recorded since it last looked.
    pub fn judge(&mut self) -> Verdict {
        let run = self.bench.run;
        let seen = if self.read.0 == run { self.read.1 } else { 0 };
        let lines = self.bench.desk.store().lines_after(run, seen).unwrap();
        let events: Vec<Value> = lines.iter().map(|line| serde_json::from_slice(line).unwrap()).collect();
        self.read = (run, seen + events.len() as u32);
        self.fresh =
            events.iter().filter(|event| event["event"] == "asked").filter_map(|event| event["ask"].as_u64()).collect();
        let brief = |event: &Value| {
            let parts =
                ["phase", "event", "for", "direction", "to", "when", "parked", "standing"].map(|key| &event[key]);
            let parts = parts.iter().filter(|part| !part.is_null()).map(|part| part.to_string().replace('"', ""));
            parts.collect::<Vec<_>>().join(" ")
        };
        self.story.push(format!("    {}", events.iter().map(brief).collect::<Vec<_>>().join(", ")));
        self.events.extend(events.iter().cloned());
        self.oracle.read(&events)
    }

    fn act_at_random(&mut self) -> Verdict {
        let status = self.bench.status();
        let asks: Vec<_> = status.waiting.into_iter().filter(|waiting| waiting.ask.is_some()).collect();
        let phase = self.sketch.phases[self.rng.usize(..self.sketch.phases.len())].name.as_str();
        match self.rng.u32(..20) {
            _ if status.outcome.is_some() => {
                let text = pick(&mut self.rng, &["resume", "resume", "revise: it is wrong"]);
                self.say(self.owners()[0], phase, text)
            }
            0..6 if !status.working.is_empty() => {
                let question = Reply::Question(Content::words("which one?"));
                let (empty, work) =
                    (Reply::Delivered(Content::default()), Reply::Delivered(Content::words("the work")));
                let trouble = pick(
                    &mut self.rng,
                    &[crash(), refusal(None), refusal(None), refusal(Some(Fault::Input)), question, empty],
                );
                let (working, reply) =
                    (self.rng.usize(..status.working.len()), if self.rng.u32(..3) == 0 { trouble } else { work });
                self.reply(&status.working[working].phase, reply)
            }
            0..13 if !asks.is_empty() => {
                let ask = pick(&mut self.rng, &asks);
                // The likelier choice is the first, which lets the run go on.
                let choice = if self.rng.bool() { 0 } else { self.rng.usize(..ask.choices.len()) };
                self.choose(&ask, &ask.choices[choice].say)
            }
            13..16 if !self.sketch.deviations.is_empty() => {
                let line = &self.sketch.deviations[self.rng.usize(..self.sketch.deviations.len())];
                self.take(line, phase)
            }
            16 => {
                let time = pick(&mut self.rng, &["1s", "2h", "8h", "30h"]);
                self.wait(time)
            }
            17 if !self.bench.sent.is_empty() => {
                let work = pick(&mut self.rng, &self.bench.sent);
                self.story.push(format!("a delivery for job {}", work.job.job.0));
                self.bench.reply_to(&work, Reply::Delivered(Content::words("perhaps late")));
                self.judge()
            }
            _ => {
                let (by, text) = (pick(&mut self.rng, &PEOPLE), pick(&mut self.rng, &MESSAGES));
                let by = if self.rng.bool() { self.owners()[0] } else { by };
                let phase = if self.rng.u32(..5) == 0 { "" } else { phase };
                self.say(by, phase, text)
            }
        }
    }

    fn help(&mut self) -> Verdict {
        let status = self.bench.status();
        if let Some(working) = status.working.first() {
            return self.reply(&working.phase, Reply::Delivered(Content::words("the work")));
        }
        match (status.waiting.iter().find(|waiting| waiting.ask.is_some()), status.wake) {
            (Some(ask), _) if ask.what == WaitingFor::Ask(AskKind::Failure) => self.choose(ask, "skip"),
            (Some(ask), _) if ask.what == WaitingFor::Ask(AskKind::Answer) && ask.choices[0].say != "steer: WORDS" => {
                self.choose(ask, "answer: WORDS")
            }
            (Some(ask), _) => self.choose(ask, &ask.choices[0].say),
            (None, Some(wake)) => self.wait(&wake.duration_since(self.bench.now).to_string()),
            (None, None) => Err("the status shows nothing to wait for".into()),
        }
    }

    fn owners(&self) -> &'static [&'static str] {
        match self.sketch.owner {
            "both" => &["gail", "hugo"],
            "either" => &["hugo"],
            _ => &["olga"],
        }
    }

    fn filled(&self, text: &str) -> String {
        let spent = self.bench.sent.iter().filter(|work| work.job.price.is_some()).count();
        let date = self.bench.now + jiff::SignedDuration::from_hours(3);
        let text = text.replace("AMOUNT", &format!("{} USD", spent + 1)).replace("DATE", &date.to_string());
        text.replace("WORDS", "some words").replace("NAME", "spare")
    }

    /// The people asked say a choice that the ask offers, until it is answered. At times only the first does.
    fn choose(&mut self, waiting: &Waiting, say: &str) -> Verdict {
        let (ask, text) = (waiting.ask.unwrap(), self.filled(say));
        // Whether an edge or a gate's skip is still open depends on what other branches have done since.
        let must_hold = self.fresh.contains(&u64::from(ask.number.0)) || !is_about_the_graph(say);
        let is_one_voice = self.rng.u32(..5) == 0;
        for by in waiting.people.iter().take(if is_one_voice { 1 } else { usize::MAX }) {
            if self.bench.status().waiting.iter().all(|waiting| waiting.ask != Some(ask)) {
                break;
            }
            self.story.push(format!("{by} to {:?}: {text}", waiting.phase));
            let heard = self.bench.reply_to_ask(by, ask, &text);
            self.judge()?;
            if let (Err(why), true) = (heard, must_hold) {
                return Err(format!("the offered `{say}` was refused: {why}"));
            }
        }
        Ok(())
    }

    fn say(&mut self, by: &str, phase: &str, text: &str) -> Verdict {
        let text = self.filled(text);
        let mut message = self.bench.message(by, phase, &text);
        if self.rng.u32(..15) == 0 {
            message.by =
                Sender { identified: pick(&mut self.rng, &[Identified::Job, Identified::TestCase]), ..message.by };
        }
        let heard = self.bench.send(None, message);
        self.story.push(format!("{by} to {phase}: {text} ({})", heard.err().unwrap_or_default()));
        self.judge()
    }

    fn reply(&mut self, phase: &str, reply: Reply) -> Verdict {
        self.story.push(format!("{phase} replies"));
        self.bench.reply(phase, reply);
        self.judge()
    }

    fn wait(&mut self, time: &str) -> Verdict {
        self.story.push(format!("{time} pass"));
        self.bench.wait(time);
        self.judge()
    }

    /// The live run, its record replayed and its state read back must be the same, with nothing left to do.
    fn compare_with_stored(&mut self) -> Verdict {
        let (id, now) = (self.bench.run, self.bench.now);
        let live = self.bench.transact(|desk, _| Ok(desk.run(id)?.state.clone()));
        let replayed = self.bench.desk.audit(id).unwrap().run.unwrap();
        let state = serde_json::from_slice(&serde_json::to_vec(&live).unwrap()).unwrap();
        let mut restored = Run::restore(id, replayed.process.clone(), state);
        if replayed.state != live || restored.state != live || restored.next_wake() != replayed.next_wake() {
            return Err("the stored run differs from the live one".into());
        }
        let world = World { directory: self.bench.desk.directory_mut(), now, epoch: Epoch(0) };
        let mut turn = Turn::new(&mut restored, world, None);
        turn.advance();
        if let Some(event) = turn.finish().0.first() {
            return Err(format!("the live run overlooked {event:?}"));
        }
        if self.rng.bool() {
            self.bench.reload();
        }
        Ok(())
    }
}

fn is_about_the_graph(say: &str) -> bool {
    ["changes:", "edge", "redo:", "skip:"].iter().any(|start| say.starts_with(start)) || say.contains("->")
}
