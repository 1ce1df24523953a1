//! Parts of a document in the words that they are shown in.

use crate::ir::{Form, Phase, Until};
use crate::plan::Level;
use crate::syntax::Text;

/// `team/slug v2`.
pub(super) fn versioned(id: Text<'_>, version: Option<u32>) -> String {
    version.map_or_else(|| id.normalised(), |version| format!("{} v{version}", id.normalised()))
}

/// ` [key]: words`, to follow the ends of a handoff or a deviation.
pub(super) fn keyed(key: Option<Text<'_>>, words: Text<'_>) -> String {
    let key = key.map_or(String::new(), |key| format!(" [{}]", key.normalised()));
    if words.is_empty() { key } else { format!("{key}: {}", words.normalised()) }
}

pub(super) fn form(form: Form<'_>) -> String {
    match form {
        Form::Harness { approach: None } => "harness".to_owned(),
        Form::Harness { approach: Some(approach) } => format!("runs {}", approach.normalised()),
        Form::Human => "human".to_owned(),
        Form::System => "system".to_owned(),
        Form::Convenes { pattern } => format!("convenes {}", pattern.normalised()),
        Form::Process { id, version } => format!("runs process {}", versioned(id, version)),
    }
}

/// A run-scoped line need not state one.
pub(super) fn level(level: Option<Level>, is_run_scoped: bool) -> Option<&'static str> {
    level.map(Level::as_str).or((!is_run_scoped).then_some("level not set"))
}

/// A `key: value` for each deadline, repeat and bound of a phase or a run-scoped line.
pub(super) fn timing(phase: &Phase<'_>) -> Vec<String> {
    let until = phase.until.as_ref().map(|until| match *until {
        Until::RunClose => Text::whole("run close"),
        Until::Phase(last) => Text::whole(last.name),
        Until::Words(words) => words,
    });
    let values = [
        ("by", phase.by.as_ref().map(|when| when.words)),
        ("not-before", phase.not_before.as_ref().map(|when| when.words)),
        ("every", phase.every.as_ref().map(|every| every.words)),
        ("on", phase.on),
        ("from", phase.from.map(|first| Text::whole(first.name))),
        ("until", until),
        ("cap", phase.cap),
        ("under", phase.under),
    ];
    values.into_iter().filter_map(|(key, value)| Some(format!("{key}: {}", value?.normalised()))).collect()
}
