//! The record as people read it, in the layout of §13.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use crate::engine::Process;
use crate::event::{
    Absence, Answer, Close, Content, DeliveryKind, Deviation, Event, Fact, Identified, Job, KeptAs, Moment, Origin,
    RunId, Sender, Signature, Start, spelling,
};
use crate::plan::{Form, Name};
use crate::report::printable;

/// Text made safe to print after a label: no later line of it starts at the margin, and nothing in it
/// moves the cursor.
pub fn quoted(text: &str) -> String {
    text.trim_end().lines().map(printable).collect::<Vec<_>>().join("\n    | ")
}

pub fn took(time: SignedDuration) -> String {
    let shown = if time < SignedDuration::from_secs(10) {
        SignedDuration::from_millis(time.as_millis() as i64)
    } else {
        SignedDuration::from_secs(time.as_secs())
    };
    format!("{shown:#}")
}

/// The whole record. A run that was refused has no process.
pub fn render(run: RunId, process: Option<&Process>, events: &[Event]) -> String {
    let mut lines = Lines::new(run);
    events.iter().filter_map(|event| lines.of(process, event)).map(|block| block + "\n").collect()
}

/// Turns events into blocks of text, remembering what a closing block must repeat.
pub struct Lines {
    run: RunId,
    title: String,
    entered: HashMap<Name, Timestamp>,
    delivered: HashMap<Name, (Name, Content)>,
}

/// A heading and its labelled fields. Every value passes through [`quoted`].
struct Block(String);

impl Block {
    fn new(heading: &str, subject: &str) -> Self {
        Self(format!("{heading}: {}", quoted(subject)))
    }

    fn field(mut self, label: &str, value: &str) -> Self {
        if !value.is_empty() {
            self.0.push_str(&format!("\n{label}: {}", quoted(value)));
        }
        self
    }

    fn fields(self, label: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        values.into_iter().fold(self, |block, value| block.field(label, value.as_ref()))
    }

    fn content(self, label: &str, content: &Content) -> Self {
        let pieces =
            content.pieces.iter().map(|piece| format!("{} ({} bytes, {})", piece.name, piece.size, piece.digest));
        self.field(label, &content.words).fields("piece", pieces)
    }
}

fn who(sender: &Sender) -> String {
    // A name is the sender's own choice, so it must not be able to run on to another line.
    let name = sender.name.replace(['\n', '\r'], " ");
    match &sender.identified {
        Identified::Account(account) => format!("{name} (on the word of the system account {account})"),
        Identified::Job => format!("{name} (from inside a holder's job)"),
        Identified::Library => format!("{name} (on the word of the embedding program)"),
        Identified::TestCase => format!("the test case {name}"),
        Identified::Token(id) => format!("{name} (by the server's token {id})"),
        Identified::Session(id) => format!("{name} (signed in to the server, session {id})"),
        Identified::Watch => format!("{name} (the document's own watch)"),
    }
}

impl Lines {
    pub fn new(run: RunId) -> Self {
        Self { run, title: format!("run {run}"), entered: HashMap::new(), delivered: HashMap::new() }
    }

    pub fn of(&mut self, process: Option<&Process>, Event { at, phase, fact }: &Event) -> Option<String> {
        let subject = format!("{} · {at:.3}", phase.as_deref().unwrap_or(&self.title));
        let block = |heading: &str| Block::new(heading, &subject);
        let by = |heading: &str, sender: &Sender| block(heading).field("by", &who(sender));
        self.remember(*at, phase.as_ref(), fact);
        let block = match fact {
            Fact::Started(start) => self.opening(*at, start),
            Fact::StartRefused { process, by, reasons } => {
                Block::new("REFUSED", &format!("start {process} · run {} · {at:.3}", self.run))
                    .field("by", &who(by))
                    .fields("reason", reasons)
            }
            Fact::Queued { behind } => block("QUEUED").field("behind", &format!("run {behind}")),
            Fact::Admitted => block("ADMITTED").field("concurrency", &process?.plan.concurrency.words),
            Fact::Joined { by: sender, content, handed, parent } => by("JOINED", sender)
                .fields(
                    "for",
                    parent
                        .iter()
                        .map(|parent| format!("{} of run {}, which did not cast this run", parent.phase, parent.run)),
                )
                .content("with", content)
                .field(
                    "note",
                    if *handed { "" } else { "not handed to any holder, since a gate had already been asked" },
                ),
            Fact::Refused { by: sender, message, reason } => {
                by("REFUSED", sender).field("message", message).field("reason", reason)
            }
            Fact::Concurred { by: sender, matter, stance, words, .. } => {
                by("CONCURRED", sender).field("on", matter).field("says", stance).field("words", words)
            }
            Fact::BudgetSet { by: sender, budget } => by("BUDGET", sender).field("budget", &budget.to_string()),
            Fact::Refunded { inner, price } => block("REFUNDED").field("price", &format!("{price}, from run {inner}")),
            Fact::Charged { inner, price } => {
                block("CHARGED").field("price", &format!("{price}, by the inner run {inner}"))
            }
            Fact::MomentSet { by: sender, moment, time: Moment::Day(day) } => {
                by("SET", sender).field("moment", &format!("{moment} = {day}"))
            }
            Fact::MomentSet { by: sender, moment, time: Moment::Instant(time) } => {
                by("SET", sender).field("moment", &format!("{moment} = {time}"))
            }
            Fact::Deviated(edge) => deviation(by("DEVIATION", &edge.by), edge),
            Fact::RunClosed(close) => self.closing(*at, close),
            Fact::Asked(ask) => block("ASKED")
                .field("of", &format!("{}, for {} (ask {})", ask.on, spelling(&ask.kind), ask.ask))
                .field("question", &ask.question),
            Fact::AskMoved { ask, on } => block("ASK MOVED").field("to", &format!("{on} (ask {ask})")),
            Fact::AskDropped { ask } => block("ASK WITHDRAWN").field("ask", &ask.to_string()),
            Fact::Answered { by: sender, ask, shown, answer, content } => {
                by(if *answer == Answer::Yes { "APPROVED" } else { "ANSWERED" }, sender)
                    .field("answer", &format!("{}, to ask {ask}", spelling(answer)))
                    .content("words", content)
                    .field("shown", &shown.to_string())
            }
            Fact::Due { time } => block("DUE").field("by", &format!("{time:.0}")),
            Fact::Missed { due } => block("MISSED").field("due", &format!("{due:.0}")),
            Fact::Ended { by: sender } => by("ENDED", sender),
            Fact::Called(call) => block("CALLED").content("why", &call.why),
            Fact::Arrived { by: sender, from, content, .. } => {
                by("ARRIVED", sender).field("from", from).content("what", content)
            }
            Fact::Held { until, why } => block("HELD").field("until", &format!("{until:.0}")).field("why", why),
            Fact::Deferred => block("DEFERRED").field("why", "something that it needs is being done again"),
            Fact::Entered { level } => block("ENTERED").field("level", level.as_str()),
            Fact::Cast { by: sender, cast } => by("CAST", sender).field("holder", &cast.holder),
            Fact::Offered { occasion } => block("WAITS FOR THE DRIVER").field("occasion", &occasion.to_string()),
            Fact::Requested { by: sender, occasion } => {
                by("REQUESTED", sender).field("occasion", &occasion.to_string())
            }
            Fact::Sent(job) => sent(block("SENT"), job),
            Fact::JobQueued { .. } => block("WAITS FOR A SLOT"),
            Fact::JobBegun { key, .. } => block("BEGUN").field("key", key.as_deref().unwrap_or_default()),
            Fact::Unsent { why, .. } => block("TAKEN BACK UNSENT").field("why", why),
            Fact::HandleKept { handle, .. } => block("TAKEN").field("handle", handle),
            Fact::ReadingBack { fault, cause, .. } => block("READING BACK").field(&spelling(fault), cause),
            Fact::SteerHeard { .. } => block("STEER HEARD"),
            Fact::SteerUnheard { words } => block("STEER NOT HEARD").field("words", words),
            Fact::Prepared { note, .. } => block("PREPARED").field("note", note),
            Fact::Delivered { by, kind, content, late, .. } => block(match kind {
                DeliveryKind::Work => "DELIVERED",
                DeliveryKind::Draft => "DRAFTED",
                DeliveryKind::StandIn => "STAND-IN",
                DeliveryKind::Simulated => "SIMULATED",
            })
            .field("by", by)
            .field("late", if *late { "after its deadline" } else { "" })
            .content("words", content),
            Fact::Discarded { content, .. } => block("NOT ACCEPTED").content("words", content),
            Fact::Questioned { by, conflict, content, .. } => {
                block(if *conflict { "CONFLICT" } else { "QUESTION" }).field("from", by).content("words", content)
            }
            Fact::Retrying { fault, cause, time, .. } => {
                block("RETRY").field(&spelling(fault), cause).field("next", &format!("{time:.3}"))
            }
            Fact::Unfinished(failure) => self.unfinished(
                process?,
                phase.as_ref()?,
                *at,
                &format!("{}: {}", spelling(&failure.fault), failure.cause),
            ),
            Fact::HandedOver { taker, now } => {
                block("EXCEPTION").field(if *now { "taken by" } else { "waits for" }, taker)
            }
            Fact::SentAgain { by: sender } => by("SEND AGAIN", sender),
            Fact::Steered { by: sender, content } => by("STEERED", sender).content("words", content),
            Fact::Interrupted { by: sender } => by("INTERRUPTED", sender),
            Fact::Proposed { by, content, .. } => block("CHANGES ASKED").field("by", by).content("words", content),
            Fact::InnerStarted { inner, version, joined, .. } => {
                let process = process?;
                let Form::Process { id, version: cited } = &process.plan[process.find(phase.as_ref()?)?].form else {
                    return None;
                };
                block("INNER RUN")
                    .field(if *joined { "joined" } else { "started" }, &format!("{id} v{version} · run {inner}"))
                    .fields(
                        "note",
                        (version != cited).then(|| format!("the phase cites v{cited}, and v{version} is in effect")),
                    )
            }
            Fact::Reported { by: sender, words } => by("EVENT", sender).field("words", words),
            Fact::Ticked { why, .. } => block("OCCURRENCE").field("why", why),
            Fact::Rested { approvals, .. } if self.delivered.contains_key(phase.as_ref()?) => {
                self.done(process?, phase.as_ref()?, *at, approvals)
            }
            Fact::Closed { approvals } => self.done(process?, phase.as_ref()?, *at, approvals),
            Fact::NotEntered { why } => absence(block("NOT ENTERED"), why),
            Fact::CutOff => block("CUT OFF"),
            Fact::GivenUp { taken_by } => block("GIVEN UP").fields("taken by", taken_by),
            Fact::Withdrawn { .. } => block("WITHDRAWN"),
            Fact::Reopened => block("REOPENED"),
            Fact::Kept(kept) if kept.in_doubt => block("OUTCOME UNKNOWN"),
            Fact::Kept(kept) if kept.standing == KeptAs::Closed => block("KEPT"),
            Fact::Kept(kept) if kept.standing == KeptAs::Stale => block("STALE"),
            Fact::Kept(_) | Fact::Rested { .. } | Fact::Redo { .. } | Fact::DetourLeft => return None,
        };
        Some(block.0 + "\n")
    }

    fn remember(&mut self, at: Timestamp, phase: Option<&Name>, fact: &Fact) {
        let (by, content) = match (fact, phase) {
            (Fact::Started(start), _) => {
                return self.title = format!("{} v{} · run {}", start.process, start.version, self.run);
            }
            (Fact::Entered { .. } | Fact::Ticked { .. }, Some(phase)) => {
                self.entered.insert(phase.clone(), at);
                return drop(self.delivered.remove(phase));
            }
            (Fact::Delivered { by, content, .. }, _) => (by.clone(), content),
            (Fact::Answered { by, answer: Answer::Done, content, .. }, _) => (by.signed(), content),
            (Fact::Answered { by, answer: Answer::Yes, content, .. }, Some(phase))
                if !self.delivered.contains_key(phase) =>
            {
                (by.signed(), content)
            }
            _ => return,
        };
        self.delivered.extend(phase.map(|phase| (phase.clone(), (by, content.clone()))));
    }

    fn opening(&self, at: Timestamp, start: &Start) -> Block {
        let mut block = Block::new("RUN", &self.title)
            .field("started", &format!("{at:.3} by {}", who(&start.by)))
            .fields("mode", start.test_case.iter().map(|case| format!("test   case: {case}")))
            .fields(
                "trigger",
                start.inner.iter().map(|inner| format!("{} of run {}", inner.parent.phase, inner.parent.run)),
            )
            .content(if start.inner.is_some() { "handed" } else { "trigger" }, &start.content);
        if let Some(earlier) = &start.follows {
            let label = if earlier.origin == Origin::Revises { "revises" } else { "resumes" };
            block = block
                .field(label, &format!("run {}, at the word of {}", earlier.run, who(&earlier.by)))
                .fields("repeats priced or outside work", &earlier.repeats);
        }
        for item in &start.carried {
            block = match &item.content {
                None => block.field("carried", &format!("{} - not given", item.key)),
                Some(content) => {
                    let words = format!("{} = {}", item.key, brief(content));
                    block.content("carried", &Content { words, pieces: content.pieces.clone() })
                }
            };
        }
        block
            .field("document", &start.text.to_string())
            .field("account", &start.account)
            .fields("driver", &start.driver)
            .fields("budget", start.purse.budget.iter().map(ToString::to_string))
            .fields("cast", start.casts.iter().map(|cast| format!("{} = {}", cast.role, cast.holder)))
            .fields("not enforced", &start.not_enforced)
    }

    /// The closing block of a phase, headed by its form.
    fn phase_close(&self, process: &Process, phase: &Name) -> Block {
        let heading = match process.find(phase).map(|id| &process.plan[id].form) {
            Some(Form::Harness { .. }) => "HARNESS DONE",
            Some(Form::Convenes { .. }) => "CONVENED, DONE",
            Some(Form::Process { .. }) => "INNER RUN DONE",
            _ => "DONE",
        };
        Block::new(heading, &format!("{phase} · {}", self.title))
    }

    fn timed(&self, block: Block, phase: &Name, at: Timestamp) -> Block {
        let time = self.entered.get(phase).map(|entered| format!(", after {}", took(at.duration_since(*entered))));
        block.field("at", &format!("{at:.3}{}", time.unwrap_or_default()))
    }

    fn done(&mut self, process: &Process, phase: &Name, at: Timestamp, approvals: &[Signature]) -> Block {
        let (by, content) = self.delivered.remove(phase).unwrap_or_default();
        let first_line: String = brief(&content).lines().next().unwrap_or_default().chars().take(200).collect();
        let block = self
            .phase_close(process, phase)
            .field("led by", &by)
            .field("outcome", "completed")
            .field("result", &first_line);
        self.timed(
            block.field("open", "nothing").fields("approved by", approvals.iter().map(|signature| &signature.by)),
            phase,
            at,
        )
    }

    fn unfinished(&self, process: &Process, phase: &Name, at: Timestamp, cause: &str) -> Block {
        self.timed(
            self.phase_close(process, phase).field("outcome", "abandoned").field("result", "none").field("open", cause),
            phase,
            at,
        )
    }

    fn closing(&self, at: Timestamp, close: &Close) -> Block {
        let open: Vec<_> = close.open.iter().map(|open| format!("{} ({})", open.phase, spelling(&open.left))).collect();
        let result = format!("what {} handed on", close.result.join(", "));
        Block::new("RUN DONE", &self.title)
            .field("outcome", &spelling(&close.outcome))
            .field("result", if close.result.is_empty() { "nothing" } else { &result })
            .field(
                "open",
                &if open.is_empty() {
                    "nothing".into()
                } else {
                    format!("{}, for the owner to close", open.join(", "))
                },
            )
            .field("goal", &format!("{}: {}", if close.goal_reached { "reached" } else { "not reached" }, close.why))
            .field("at", &format!("{at:.3}"))
    }
}

/// The words, or the names of the pieces where there are none.
pub fn brief(content: &Content) -> String {
    let names = || content.pieces.iter().map(|piece| piece.name.as_str()).collect::<Vec<_>>().join(", ");
    if content.words.is_empty() { names() } else { content.words.clone() }
}

fn sent(block: Block, job: &Job) -> Block {
    let price = job.price.iter().map(|price| format!("{price}{}", if job.agreed { ", agreed" } else { "" }));
    block.field("to", &job.to).field("key", &job.key).fields("price", price)
}

fn deviation(block: Block, edge: &Deviation) -> Block {
    let key = edge.key.as_ref().map_or(String::new(), |key| format!(" [{key}]"));
    block
        .field("edge", &format!("{} -> {}{key}, {}", edge.from.join(" + "), edge.to, spelling(&edge.direction)))
        .field("words", &edge.words)
        .field("repeats priced or outside work", &edge.repeats.join(", "))
}

fn absence(block: Block, why: &Absence) -> Block {
    match why {
        Absence::NoReason => block.field("why", "nothing that it waits on closed"),
        Absence::NoFailure => block.field("why", "no phase failed"),
        Absence::OnCall => block.field("why", "it is on call, and has not been called"),
        Absence::Skipped(by) => block.field("skipped by", &who(by)),
        Absence::Waived(by) => block.field("nothing to decide, says", &who(by)),
        Absence::PassedOver { gate: true } => block.field("why", "a gate passed over by a forward deviation"),
        Absence::PassedOver { gate: false } => block.field("why", "passed over by a forward deviation"),
    }
}
