//! Takes a person's message: finds what it is about, and records it if it is refused.

use jiff::Timestamp;

use super::{OpenAsk, Refusal, Turn};
use crate::event::{Answer, AskId, AskKind, Content, Fact, Identified, Origin, People, Piece, Sender};
use crate::message::{self, Parsed, Verb};
use crate::plan::PhaseId;

/// A refused message is kept to this many characters, so that a stranger cannot fill the record.
const REFUSED_TEXT_KEPT: usize = 2000;

#[derive(Clone, Debug)]
pub struct Message {
    pub by: Sender,
    pub text: String,
    pub phase: Option<String>,
    pub ask: Option<AskId>,
    pub pieces: Vec<Piece>,
    /// When it was written. It cannot answer an ask that was opened later, unless it names that ask.
    pub written: Timestamp,
}

/// What an accepted message leaves for the caller to do.
#[derive(Clone, Debug, PartialEq)]
pub enum Heard {
    Done,
    /// Accepted, with something that its sender should know.
    Noted(String),
    Status,
    Commitments,
    /// Open a record that follows this closed one.
    Link {
        origin: Origin,
        phase: Option<PhaseId>,
        why: Content,
    },
}

/// A parsed message, with what it names found in the run.
pub struct Said<'a> {
    pub by: &'a Sender,
    pub phase: Option<PhaseId>,
    pub ask: Option<AskId>,
    pub content: Content,
    pub written: Timestamp,
}

impl Message {
    pub fn refused(&self, reason: Refusal) -> Fact {
        Fact::Refused { by: self.by.clone(), message: self.text.chars().take(REFUSED_TEXT_KEPT).collect(), reason }
    }
}

impl Turn<'_> {
    /// A refusal is recorded here unless the run is closed, since a closed record never changes.
    pub fn hear(&mut self, message: &Message) -> Result<Heard, Refusal> {
        let is_open = self.run.state.close.is_none();
        if is_open {
            self.record_missed_deadlines();
        }
        let heard = self.obey(message).map_err(|reason| match self.edge_hint(&message.text) {
            Some(hint) if is_open && self.roles().is_owner(&message.by) => reason + &hint,
            _ => reason,
        });
        if let (Err(reason), true) = (&heard, is_open) {
            let phase = message.phase.as_ref().and_then(|name| self.run.process.find(name));
            self.emit(phase, message.refused(reason.clone()));
        }
        heard
    }

    fn obey(&mut self, message: &Message) -> Result<Heard, Refusal> {
        if message.by.identified == Identified::Job {
            return Err("the message came from inside a holder's job, and a holder never speaks for a person".into());
        }
        let parsed = message::parse(&message.text).map_err(|bad| bad.to_string())?;
        let is_for_closed = matches!(parsed.verb, Verb::Status | Verb::Commitments | Verb::Revise | Verb::Resume);
        if self.run.state.close.is_some() && !is_for_closed {
            return Err(format!("run {} is closed", self.run.id));
        }
        let said = self.address(message, &parsed)?;
        if !said.content.pieces.is_empty() && !takes_files(&parsed.verb) {
            return Err("that message takes no attachments".into());
        }
        match parsed.verb {
            Verb::Yes | Verb::No if said.phase.is_some_and(|id| self.run[id].asks(AskKind::Permission)) => {
                Err("that is a holder's request for permission, and no gate: say `allow` or `deny`".into())
            }
            Verb::Yes | Verb::No if said.phase.is_none() && self.asks_goal() => {
                self.answer_goal(&said, parsed.verb == Verb::Yes)
            }
            Verb::Yes => self.approve(&said),
            Verb::No => {
                Err("`no` answers only the question of the goal; at a gate, say `reject: words` or `changes: words`"
                    .into())
            }
            Verb::Done => self.take_work(&said),
            Verb::Changes { key } => self.ask_for_changes(&said, key.as_deref()),
            Verb::Reject => self.reject(&said),
            Verb::Skip => self.skip(&said),
            Verb::Deviate(name) => self.take_named_edge(&said, &name),
            Verb::Answer => self.relay_answer(&said),
            Verb::Enter => self.enter(&said),
            Verb::Arrived => self.note_arrival(&said),
            Verb::Event => self.report_event(&said),
            Verb::End => self.end(&said),
            Verb::Set { moment } => self.set_moment(&said, &moment),
            Verb::Allow => self.answer_permission(&said, Answer::Allow),
            Verb::Deny => self.answer_permission(&said, Answer::Deny),
            Verb::Steer => self.steer(&said),
            Verb::Interrupt => self.interrupt(&said),
            Verb::Budget(budget) => self.set_budget(&said, budget),
            Verb::Holder => self.name_holder(&said),
            Verb::SendAgain => self.send_again(&said),
            Verb::Stop => self.stop(&said),
            Verb::Revise => self.link(said, Origin::Revises),
            Verb::Resume => self.link(said, Origin::Resumes),
            Verb::Status => self.require_instructor(said.by).map(|()| Heard::Status),
            Verb::Commitments => self.require_instructor(said.by).map(|()| Heard::Commitments),
        }
    }

    fn address<'m>(&self, message: &'m Message, parsed: &Parsed) -> Result<Said<'m>, Refusal> {
        if let Some(other) = parsed.run.as_ref().filter(|run| **run != self.run.id.to_string()) {
            return Err(format!("the message is addressed to run {other}, and was sent to run {}", self.run.id));
        }
        let mut named = Vec::new();
        for name in [&message.phase, &parsed.phase].into_iter().flatten() {
            named.push(Some(self.phase_named(name)?));
        }
        if let Some(ask) = message.ask {
            let of_run = self.run.state.ask.as_ref().is_some_and(|open| open.ask.ask == ask).then_some(None);
            let at = self.run.phase_asking(ask).map(Some).or(of_run);
            named.push(at.ok_or_else(|| {
                format!("ask {} is not open: it was answered or withdrawn, or was never asked", self.ask_id(ask))
            })?);
        }
        named.dedup();
        if named.len() > 1 {
            return Err("the message names two different phases".into());
        }
        let content = Content { words: parsed.words.clone(), pieces: message.pieces.clone() };
        Ok(Said { by: &message.by, phase: named.pop().flatten(), ask: message.ask, content, written: message.written })
    }

    pub(super) fn phase_named(&self, name: &str) -> Result<PhaseId, Refusal> {
        let plan = &self.run.process.plan;
        self.run.process.find(&name.to_lowercase()).ok_or_else(|| {
            let near = plan.phases.iter().find(|phase| strsim::damerau_levenshtein(&phase.name, name) <= 2);
            let hint = near.map_or(String::new(), |phase| format!("; did you mean `{}`?", phase.name));
            format!("{} has no phase `{name}`{hint}", plan.id)
        })
    }

    /// An ask's id as people see and type it.
    pub(super) fn ask_id(&self, ask: AskId) -> String {
        format!("{}.{ask}", self.run.id)
    }

    /// What to add to a refusal if the message opens with a word that is also the key of one of the document's edges.
    fn edge_hint(&self, text: &str) -> Option<String> {
        let verb = message::parse(text).ok()?.verb;
        let keys = self.run.process.plan.edges.iter().filter_map(|edge| edge.key.as_deref());
        let mut keys = keys.filter(|_| !matches!(verb, Verb::Deviate(_) | Verb::Changes { .. }));
        let key = keys.find(|key| message::parse(&format!("{key}: words")).is_ok_and(|keyed| keyed.verb == verb))?;
        Some(format!("; if you mean the document's `{key}`, say `changes: [{key}] words`"))
    }

    fn asks_goal(&self) -> bool {
        self.run.state.ask.as_ref().is_some_and(|open| open.ask.kind == AskKind::Goal)
    }

    /// The phase that a message names, or else the only open one that `fits`. `wanted` says what fits.
    pub(super) fn target(
        &self,
        said: &Said<'_>,
        wanted: &str,
        fits: impl Fn(PhaseId) -> bool,
    ) -> Result<PhaseId, Refusal> {
        let id = match said.phase {
            Some(id) if fits(id) => id,
            Some(id) => return Err(format!("{} is not {wanted}", self.run.process.plan[id].name)),
            None => match self.run.open().filter(|&id| fits(id)).collect::<Vec<_>>()[..] {
                [] => return Err(format!("no phase is {wanted}")),
                [id] => id,
                ref several => {
                    let names = self.names(several.iter().copied()).unwrap_or_default();
                    return Err(format!("several phases are {wanted}; name one of {names}"));
                }
            },
        };
        Ok(id)
    }

    /// Refuses an answer that may have been meant for an earlier ask at the same phase.
    pub(super) fn require_current(&self, said: &Said<'_>, id: PhaseId) -> Result<(), Refusal> {
        let Some(OpenAsk { ask, since }) = self.run[id].ask().filter(|_| said.ask.is_none()) else { return Ok(()) };
        let has_changed = self.run[id].withdrawn_asks.contains(&ask.kind) || *since > said.written;
        if has_changed && ask.kind != AskKind::Permission {
            let (name, ask) = (&self.run.process.plan[id].name, self.ask_id(ask.ask));
            return Err(format!("what {name} asks has changed: read ask {ask}, and give your answer to that ask"));
        }
        Ok(())
    }

    pub(super) fn require_owner(&self, by: &Sender) -> Result<People, Refusal> {
        match self.roles().owner() {
            Some(owner) if self.roles().is_among(by, &owner) => Ok(owner),
            Some(owner) => {
                Err(format!("only the run's owner, {owner}, may say that, and {} is not the owner", by.name))
            }
            None => Err("only the run's owner may say that, and nobody in the workspace holds the owner's role".into()),
        }
    }

    pub(super) fn require_instructor(&self, by: &Sender) -> Result<(), Refusal> {
        let allowed = self.roles().is_owner(by) || self.roles().is_instructor(by);
        allowed
            .then_some(())
            .ok_or_else(|| format!("{} is neither the run's owner nor the one who started it", by.name))
    }

    pub(super) fn open_ask(&self, phase: Option<PhaseId>) -> Option<&OpenAsk> {
        phase.map_or(self.run.state.ask.as_ref(), |id| self.run[id].ask())
    }

    /// Records the message as the answer to the ask that is open at a phase, or for the run.
    pub(super) fn answered(&mut self, said: &Said<'_>, phase: Option<PhaseId>, answer: Answer) {
        let Some((ask, shown)) = self.open_ask(phase).map(|open| (open.ask.ask, open.ask.shown)) else { return };
        self.emit(phase, Fact::Answered { by: said.by.clone(), ask, shown, answer, content: said.content.clone() });
    }
}

fn takes_files(verb: &Verb) -> bool {
    use Verb::{Answer, Arrived, Changes, Deviate, Done, Reject, Revise, Skip, Steer, Yes};
    matches!(verb, Yes | Done | Changes { .. } | Reject | Skip | Deviate(_) | Answer | Arrived | Steer | Revise)
}
