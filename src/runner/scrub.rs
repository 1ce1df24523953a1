//! Removes credentials from all that comes in, before the engine or the store sees it.

use crate::engine::{Input, Message, Reply, Trigger};
use crate::message::remove_credentials;

pub fn trigger(trigger: &mut Trigger) {
    let carried = trigger.carried.iter_mut().flat_map(|(key, content)| [key, &mut content.words]);
    let casts = trigger.casts.iter_mut().flat_map(|(role, holder)| [role, holder]);
    let rest = trigger.subject.iter_mut().chain(&mut trigger.account).chain([&mut trigger.content.words]);
    carried.chain(casts).chain(rest).for_each(remove_credentials);
}

pub fn message(message: &mut Message) {
    message.phase.iter_mut().chain([&mut message.text]).for_each(remove_credentials);
}

pub fn input(input: &mut Input) {
    remove_credentials(match input {
        Input::Reply { reply, .. } => match reply {
            Reply::Delivered(content) | Reply::Question(content) | Reply::Conflict(content) => &mut content.words,
            Reply::Refused { words, .. } | Reply::StoodIn { words, .. } | Reply::Failed { cause: words, .. } => words,
        },
        Input::Prepared { note, .. } => note,
        Input::Joined { content, .. } => &mut content.words,
        Input::Admit | Input::Review | Input::InnerStarted { .. } | Input::Charged { .. } | Input::OuterLeft(_) => {
            return;
        }
    });
}
