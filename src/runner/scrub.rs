//! Removes credentials from all that comes in, before the engine or the store sees it.

use crate::digest::Digest;
use crate::engine::{Input, Message, Reply, Signal, Trigger};
use crate::event::Offer;
use crate::message::remove_credentials;
use crate::plan::Name;

pub fn trigger(trigger: &mut Trigger) {
    for (key, content) in &mut trigger.carried {
        remove_credentials(key);
        // An item's key may be the label that gives its value away.
        let mut labelled = format!("{key} = {}", content.words);
        remove_credentials(&mut labelled);
        content.words = labelled.strip_prefix(&format!("{key} = ")).unwrap_or(&labelled).to_owned();
    }
    if let Some(subject) = &mut trigger.subject {
        let digest = Digest::of(&subject);
        remove_credentials(subject);
        if Digest::of(&subject) != digest {
            // Two subjects must not become one.
            *subject = digest.to_string();
        }
    }
    trigger.driver = trigger.driver.as_deref().map(name);
    let casts = trigger.casts.iter_mut().flat_map(|(role, holder)| [role, holder]);
    casts.chain(&mut trigger.account).chain([&mut trigger.content.words]).for_each(remove_credentials);
}

pub fn offer(offer: &Offer) -> Offer {
    Offer { phase: name(&offer.phase), ..*offer }
}

/// What was given as a name, cut to a length that no real one has.
fn name(given: &str) -> Name {
    let mut name = given.to_owned();
    remove_credentials(&mut name);
    name[..name.floor_char_boundary(2000)].into()
}

pub fn message(message: &mut Message) {
    message.phase.iter_mut().chain([&mut message.text]).for_each(remove_credentials);
}

pub fn input(input: &mut Input) {
    remove_credentials(match input {
        Input::Reply { reply, .. } => match reply {
            Reply::Delivered(content) | Reply::Question(content) | Reply::Conflict(content) => &mut content.words,
            Reply::Refused { words, .. } | Reply::StoodIn { words, .. } => words,
            Reply::Failed { cause, .. } | Reply::NotTaken { cause, .. } | Reply::Busy { cause, .. } => cause,
        },
        Input::Prepared { note, .. } | Input::Lost { cause: note, .. } => note,
        Input::Signal { signal: Signal::Handle(text) | Signal::Permission(text), .. } => text,
        Input::Signal { .. } => return,
        Input::Joined { content, .. } => &mut content.words,
        Input::Admit
        | Input::Review
        | Input::InnerStarted { .. }
        | Input::Charged { .. }
        | Input::Refunded { .. }
        | Input::OuterLeft(_) => {
            return;
        }
    });
}
