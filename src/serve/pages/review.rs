//! What was delivered before an ask, and how that differs from what was sent back.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::event::{Answer, AskKind, Content, Direction, Event, Fact};
use crate::plan::Name;

/// All that a phase has delivered so far, since a later delivery replaces only the pieces of the same name.
#[derive(Clone)]
pub struct Delivered {
    pub phase: Name,
    pub by: Name,
    pub at: Timestamp,
    pub content: Content,
}

/// Each phase's work after these events, in the order that it was first delivered.
pub fn deliveries(events: &[Event]) -> Vec<Delivered> {
    let (mut all, mut places) = (Vec::<Delivered>::new(), HashMap::new());
    for Event { at, phase, fact } in events {
        let (by, content) = match fact {
            Fact::Delivered { by, content, .. } => (by.clone(), content.clone()),
            Fact::Arrived { from, content, .. } => (from.as_str().into(), content.clone()),
            Fact::Answered { by, answer: Answer::Done, content, .. } => (by.signed(), content.clone()),
            // An approval's words are a remark, but its files replace those that it was shown.
            Fact::Answered { by, answer: Answer::Yes, content, .. } => {
                (by.signed(), Content { words: String::new(), pieces: content.pieces.clone() })
            }
            Fact::Kept(kept) => ("an earlier run".into(), kept.last.clone().unwrap_or_default()),
            _ => continue,
        };
        let Some(phase) = phase.as_ref().filter(|_| !content.is_empty()) else { continue };
        let place = *places.entry(phase).or_insert(all.len());
        match all.get_mut(place) {
            Some(known) => {
                (known.by, known.at) = (by, *at);
                known.content = std::mem::take(&mut known.content).overlaid(&content);
            }
            None => all.push(Delivered { phase: phase.clone(), by, at: *at, content }),
        }
    }
    all
}

pub struct SendBack {
    /// What people said as they sent it back.
    pub remarks: Vec<Delivered>,
    /// The work as it then stood.
    pub before: Vec<Delivered>,
    /// The ask's phase had not been shown it, so what was first delivered since is no change to them.
    pub is_first_look: bool,
}

/// `events` end just before an ask at `phase`. The work is compared with what that phase's person last saw, or if this
/// is their first look, with what was last sent back.
pub fn send_back(events: &[Event], phase: &str) -> Option<SendBack> {
    let goes_back = |event: &Event| match &event.fact {
        Fact::Deviated(edge) => edge.direction == Direction::Backward,
        fact => matches!(fact, Fact::Redo { .. }),
    };
    let last = events.iter().rposition(goes_back)?;
    let is_look = |event: &Event| matches!(&event.fact, Fact::Asked(ask) if matches!(ask.kind, AskKind::Approval | AskKind::Work));
    let own_look = events[..last].iter().rposition(|event| is_look(event) && event.phase.as_deref() == Some(phase));
    let since = own_look.or(events[..last].iter().rposition(is_look)).unwrap_or(last);
    let mut remarks: Vec<Delivered> = Vec::new();
    for event in &events[since..=last] {
        let (by, content) = match &event.fact {
            Fact::Answered { by, answer: Answer::Changes, content, .. } => (by.signed(), content.clone()),
            Fact::Deviated(edge) if goes_back(event) => (edge.by.signed(), Content::words(&edge.words)),
            _ => continue,
        };
        let is_echo = remarks.last().is_some_and(|said| said.at == event.at && said.content.words == content.words);
        if !is_echo && !content.is_empty() {
            remarks.push(Delivered { phase: event.phase.clone().unwrap_or_default(), by, at: event.at, content });
        }
    }
    Some(SendBack {
        remarks,
        is_first_look: own_look.is_none(),
        before: deliveries(&events[..if own_look.is_some() { since } else { last }]),
    })
}
