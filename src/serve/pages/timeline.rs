//! A run's events in plain words. The record has them all; these are the ones that people look for.

use jiff::Timestamp;

use super::text::{Tone, title};
use crate::event::{
    Absence, Answer, AskKind, Content, DeliveryKind, Direction, Event, Fact, Moment, Origin, Outcome, Piece, RunId,
};

pub struct Entry<'a> {
    pub at: Timestamp,
    pub tone: Tone,
    pub headline: String,
    pub words: String,
    pub pieces: &'a [Piece],
    /// Another run that it speaks of.
    pub run: Option<RunId>,
}

impl<'a> Entry<'a> {
    fn saying(self, words: &str) -> Self {
        Self { words: words.to_owned(), ..self }
    }

    fn with(self, content: &'a Content) -> Self {
        Self { pieces: &content.pieces, ..self.saying(&content.words) }
    }

    fn about(self, run: Option<RunId>) -> Self {
        Self { run, ..self }
    }
}

pub fn entry(Event { at, phase, fact }: &Event) -> Option<Entry<'_>> {
    use Tone::{Bad, Busy, Good, Plain, Wait};
    let step = phase.as_ref().map_or("the run".to_owned(), |phase| format!("“{}”", title(phase)));
    let new = |tone, headline| Entry { at: *at, tone, headline, words: String::new(), pieces: &[], run: None };
    Some(match fact {
        Fact::Started(start) => match &start.follows {
            Some(earlier) => {
                let did = if earlier.origin == Origin::Revises { "asked for a revision of" } else { "resumed" };
                new(Busy, format!("{} {did} an earlier run", earlier.by.name)).about(Some(earlier.run))
            }
            None => new(Busy, format!("{} started the run", start.by.name))
                .about(start.inner.as_ref().map(|inner| inner.parent.run)),
        },
        Fact::StartRefused { by, reasons, .. } => {
            new(Bad, format!("{} could not start the run", by.name)).saying(&reasons.join("\n"))
        }
        Fact::Queued { behind } => new(Plain, "Queued behind another run".into()).about(Some(*behind)),
        Fact::Joined { by, content, .. } => new(Plain, format!("A request from {} joined", by.name)).with(content),
        Fact::Refused { by, message, reason } => {
            new(Bad, format!("A message from {} was refused: {reason}", by.name)).saying(message)
        }
        Fact::Concurred { by, words, last: false, .. } => {
            new(Wait, format!("{} answered for {step}, and others must agree", by.name)).saying(words)
        }
        Fact::BudgetSet { by, budget } => new(Plain, format!("{} set the budget to {budget}", by.name)),
        Fact::MomentSet { by, moment, time } => {
            let time = match time {
                Moment::Day(day) => day.to_string(),
                Moment::Instant(instant) => instant.strftime("%F %R UTC").to_string(),
            };
            new(Plain, format!("{} set {moment} to {time}", by.name))
        }
        Fact::Deviated(edge) => {
            let way = if edge.direction == Direction::Backward { "back" } else { "on" };
            new(Wait, format!("{} sent the run {way} to “{}”", edge.by.name, title(&edge.to))).saying(&edge.words)
        }
        Fact::RunClosed(close) => match (close.outcome, close.goal_reached) {
            (Outcome::Abandoned, _) => new(Bad, "The run was abandoned".into()),
            (Outcome::Completed, true) => new(Good, "The run reached its goal".into()),
            (Outcome::Completed, false) => new(Plain, "The run closed without reaching its goal".into()),
        }
        .saying(if close.goal_reached { "" } else { &close.why }),
        Fact::Asked(ask) => match ask.kind {
            AskKind::Approval => new(Wait, format!("{step} went to {} for approval", ask.on)),
            AskKind::Work => new(Wait, format!("{step} went to {}", ask.on)),
            _ => new(Wait, format!("A question went to {}", ask.on)).saying(&ask.question),
        },
        Fact::AskMoved { on, .. } => new(Plain, format!("{step} now waits for {on}")),
        Fact::Answered { by, answer, content, .. } => {
            let (tone, did) = answered(*answer, phase.is_some())?;
            new(tone, format!("{} {}", by.name, did.replace("{}", &step))).with(content)
        }
        Fact::Missed { .. } => new(Bad, format!("The deadline of {step} was missed")),
        Fact::Ended { by } => new(Plain, format!("{} ended {step}", by.name)),
        Fact::Arrived { by, from, content, .. } => {
            new(Good, format!("{} reported an arrival from {from}", by.name)).with(content)
        }
        Fact::Held { why, .. } => new(Plain, format!("{step} is held back")).saying(why),
        Fact::Cast { by, cast } => new(Plain, format!("{} gave {step} to {}", by.name, cast.holder)),
        Fact::Sent(job) => {
            let price = job.price.as_ref().map_or(String::new(), |price| format!(", for {price}"));
            new(Busy, format!("{step} went to {}{price}", job.to))
        }
        Fact::Delivered { by, kind, content, late, .. } => {
            let did = if *kind == DeliveryKind::Draft { "drafted" } else { "delivered" };
            new(Good, format!("{by} {did} {step}{}", if *late { ", late" } else { "" })).with(content)
        }
        Fact::Unsent { why, .. } => new(Plain, format!("{step} was taken back before it started")).saying(why),
        Fact::Discarded { .. } => new(Plain, format!("Work came for {step} after it was withdrawn, and was not used")),
        Fact::Questioned { by, conflict, content, .. } => {
            let did = if *conflict { "met a conflict in" } else { "asked about" };
            new(Wait, format!("{by} {did} {step}")).with(content)
        }
        Fact::Retrying { cause, .. } => new(Wait, format!("{step} failed, and will be tried again")).saying(cause),
        Fact::Unfinished(failure) => new(Bad, format!("{step} stopped unfinished")).saying(&failure.cause),
        Fact::HandedOver { taker, .. } => new(Wait, format!("The failure of {step} went to “{}”", title(taker))),
        Fact::SentAgain { by } => new(Busy, format!("{} had {step} carried on", by.name)),
        Fact::Steered { by, content } => new(Busy, format!("{} steered {step}", by.name)).with(content),
        Fact::Interrupted { by } => new(Wait, format!("{} interrupted {step}", by.name)),
        Fact::Proposed { by, content, edge: None } => {
            new(Wait, format!("{by} asked for changes at {step}")).with(content)
        }
        Fact::InnerStarted { inner, .. } => new(Busy, format!("{step} is a run of its own")).about(Some(*inner)),
        Fact::Reported { by, words } => new(Plain, format!("{} reported an event for {step}", by.name)).saying(words),
        Fact::NotEntered { why: Absence::PassedOver { .. } } => new(Plain, format!("{step} was passed over")),
        Fact::NotEntered { why: Absence::Skipped(by) } => {
            new(Plain, format!("{step} is left out, as {} said", by.name))
        }
        Fact::CutOff => new(Bad, format!("{step} was cut off")),
        Fact::GivenUp { .. } => new(Bad, format!("{step} was given up")),
        _ => return None,
    })
}

/// What a person did, with `{}` for the phase. `None` where the next event says it better.
fn answered(answer: Answer, is_at_phase: bool) -> Option<(Tone, &'static str)> {
    Some(match answer {
        Answer::Yes if is_at_phase => (Tone::Good, "approved {}"),
        Answer::Yes => (Tone::Good, "judged the goal met"),
        Answer::No => (Tone::Plain, "judged the goal not met"),
        Answer::Done => (Tone::Good, "did {}"),
        Answer::Changes => (Tone::Wait, "asked for changes at {}"),
        Answer::Reject => (Tone::Bad, "rejected {}"),
        Answer::Enter => (Tone::Plain, "decided that {} is needed"),
        Answer::Skip => (Tone::Plain, "skipped {}"),
        Answer::Reply => (Tone::Plain, "answered about {}"),
        Answer::Allow => (Tone::Good, "allowed what the holder of {} asked"),
        Answer::Deny => (Tone::Plain, "denied what the holder of {} asked"),
        Answer::Instruction => return None,
    })
}
