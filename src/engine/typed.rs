//! Whether content is of a declared type, and whether a holder can take it.

use super::{Agent, Process, Turn};
use crate::event::Content;
use crate::plan::{MediaType, PhaseId};

/// Whether `wanted`, which may hold a `*`, admits `actual`.
pub fn covers(wanted: &MediaType, actual: &MediaType) -> bool {
    let halves =
        |media: &'_ MediaType| media.0.split_once('/').map(|(kind, subtype)| (kind.to_owned(), subtype.to_owned()));
    let (Some((kind, subtype)), Some((actual_kind, actual_subtype))) = (halves(wanted), halves(actual)) else {
        return false;
    };
    let is_plain_text = wanted.0 == "text/plain" && actual_kind == "text";
    is_plain_text || ((kind == "*" || kind == actual_kind) && (subtype == "*" || subtype == actual_subtype))
}

/// Whether the words or one of the pieces is of one of the types. No types admit anything.
pub fn fits(content: &Content, types: &[MediaType]) -> bool {
    let a_piece_is = |media| content.pieces.iter().any(|piece| covers(media, &piece.media));
    types.is_empty() || types.iter().any(|media| a_piece_is(media) || words_are(&content.words, media))
}

fn words_are(words: &str, media: &MediaType) -> bool {
    let is_address =
        |line: &str| line.starts_with('#') || (line.contains("://") && !line.contains(char::is_whitespace));
    match media.0.as_str() {
        _ if words.trim().is_empty() => false,
        "text/uri-list" => words.lines().map(str::trim).filter(|line| !line.is_empty()).all(is_address),
        json if json.ends_with("/json") || json.ends_with("+json") => {
            serde_json::from_str::<serde::de::IgnoredAny>(words).is_ok()
        }
        other => other.starts_with("text/") || other == "*/*",
    }
}

pub fn listed(types: &[MediaType]) -> String {
    types.iter().map(|media| media.0.as_str()).collect::<Vec<_>>().join(" or ")
}

/// Why an agent cannot hold a phase, if one of its handoffs can never reach it in a type that it takes.
pub fn cannot_take(process: &Process, id: PhaseId, name: &str, agent: &Agent) -> Option<String> {
    let takes =
        |media: &MediaType| agent.accepts.iter().any(|accepted| covers(accepted, media) || covers(media, accepted));
    let mut typed = process.inbound(id).map(|(_, handoff)| handoff).filter(|handoff| !handoff.types.is_empty());
    let misfit = typed.find(|handoff| {
        let mut conversions =
            process.plan.conversions.iter().filter(|line| line.to == id && handoff.from.contains(&line.from));
        !agent.accepts.is_empty() && !handoff.types.iter().any(takes) && !conversions.any(|line| takes(&line.target))
    })?;
    let (phase, takes, handed) = (&process.plan[id].name, listed(&agent.accepts), listed(&misfit.types));
    Some(format!("{name} takes {takes}, but {phase} is handed {handed} and no `convert` line bridges them"))
}

impl Turn<'_> {
    /// Why a phase's delivery cannot cross, if it is not of the type that a handoff declares.
    pub(super) fn mistyped(&self, id: PhaseId, own: impl FnOnce() -> Content) -> Option<String> {
        let mut typed = self.run.process.outbound(id).filter(|handoff| !handoff.types.is_empty()).peekable();
        typed.peek()?;
        let delivery = self.run.delivery(id, "".into(), own(), Vec::new());
        let crossing = delivery.work();
        let misfit = typed.find(|handoff| !fits(&crossing, &handoff.types))?;
        Some(format!(
            "the handoff \"{}\" must be {}, and neither the words nor any piece is",
            misfit.words,
            listed(&misfit.types)
        ))
    }
}
