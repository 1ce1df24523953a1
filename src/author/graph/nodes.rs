//! What each box says. Any part may be missing, since the document may be half typed.

use super::label::{Label, Style};
use super::picture::{Node, Shape};
use crate::author::phrases::{form, level, timing, versioned};
use crate::ir::{After, AfterKind, Document, Form, Header, Phase};
use crate::plan::Level;
use crate::syntax::Text;

pub(super) fn heading(document: &Document<'_>) -> (String, String) {
    let header = &document.header;
    let parts = [
        header.id.map(|id| versioned(id, header.version)),
        header.owner.map(|owner| format!("owner: {}", owner.words().normalised())),
        header.reference.then(|| "reference process".to_owned()),
        document.partial.then(|| "some of the document could not be read".to_owned()),
    ];
    let name = header.name.filter(|name| !name.is_empty()).map_or("unnamed process".to_owned(), Text::normalised);
    (name, parts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
}

pub(super) fn is_sometimes(phase: &Phase<'_>) -> bool {
    phase.after.as_ref().is_some_and(After::is_branch)
}

/// A phase or a run-scoped line.
pub(super) fn work(phase: &Phase<'_>) -> Node {
    let name = phase.name.normalised();
    let owner = phase.owner.map_or("no owner".to_owned(), |owner| owner.words().normalised());
    let level = level(phase.level, phase.after.is_none());
    let kind = phase.form.map(|form| match form {
        Form::Harness { .. } => "harness".to_owned(),
        _ => self::form(form),
    });
    let manner = kind.as_deref().into_iter().chain(level).collect::<Vec<_>>();
    let tag = match phase.level {
        Some(Level::Never) => "GATE: a person decides",
        Some(Level::Supervised) => "GATE: a person approves",
        _ => "",
    };
    let mut label = Label::of(&[(Style::Tag, tag), (Style::Name, &name), (Style::Detail, &owner)]);
    label.add_together(Style::Detail, &manner);
    label.add(Style::Entry, &phase.after.as_ref().map(entry).unwrap_or_default());
    let timing = timing(phase);
    timing.iter().for_each(|line| label.add(Style::Detail, line));

    let words = phase.words.normalised();
    let mut tooltip = vec![format!("{name} - {}: {words}", phase.form.map(form).unwrap_or_default())];
    tooltip.push(format!("owner: {owner}"));
    tooltip.extend(level.map(|level| format!("automation: {level}")));
    tooltip.extend(phase.after.as_ref().map(|after| format!("after: {}", after.words.normalised())));
    tooltip.extend(timing);
    let shape = Shape::Work {
        gate: phase.level.is_some_and(Level::is_gate),
        sometimes: is_sometimes(phase),
        inner: matches!(phase.form, Some(Form::Process { .. })),
    };
    Node { shape, phase: Some(name), label, tooltip: tooltip.join("\n") }
}

/// What the arrows into a phase do not say.
fn entry(after: &After<'_>) -> String {
    let whole = after.words.normalised();
    let (lead, rest) = match after.sources[..] {
        [only] if only.phase.span.start == after.words.start => {
            let rest = after.words.after(only.phase.span.end).normalised();
            ("", rest.trim_start_matches([',', '+', '?', ' ']).to_owned())
        }
        _ => ("after ", whole.clone()),
    };
    match after.kind {
        AfterKind::Plain => String::new(),
        AfterKind::Delayed(_) => format!("delayed: {lead}{rest}"),
        AfterKind::Exception => format!("exception: {whole}"),
        AfterKind::Conditional if after.is_branch() && rest.starts_with("when ") => format!("only {rest}"),
        AfterKind::Conditional if after.is_branch() => format!("conditional: {lead}{rest}"),
        AfterKind::OnCall => format!("on call: {whole}"),
        AfterKind::Conditional | AfterKind::Unknown => format!("after {whole}"),
    }
}

pub(super) fn trigger(header: &Header<'_>) -> Node {
    let mut node = plain(Shape::Terminal, "TRIGGER", header.trigger.unwrap_or_default());
    let names: Vec<_> = header.items.iter().map(|item| item.name.raw).collect();
    if !names.is_empty() {
        node.label.add(Style::Entry, &format!("carries: {}", names.join(", ")));
    }
    for item in &header.items {
        node.tooltip += &format!("\ncarries: {} - {}", item.name.normalised(), item.words.normalised());
    }
    node
}

pub(super) fn goal(header: &Header<'_>) -> Node {
    plain(Shape::Terminal, "GOAL", header.goal.unwrap_or_default())
}

pub(super) fn outsider(name: Text<'_>, sends: bool) -> Node {
    plain(Shape::Outside, if sends { "COUNTERPARTY" } else { "DESTINATION" }, name)
}

pub(super) fn anywhere() -> Node {
    let label = Label::of(&[(Style::Entry, "from any phase")]);
    Node { shape: Shape::Anywhere, phase: None, label, tooltip: "any phase of the run".to_owned() }
}

fn plain(shape: Shape, tag: &str, words: Text<'_>) -> Node {
    let words = words.normalised();
    let style = if shape == Shape::Terminal { Style::Prose } else { Style::Detail };
    let label = Label::of(&[(Style::Tag, tag), (style, &words)]);
    Node { shape, phase: None, label, tooltip: format!("{}: {words}", tag.to_lowercase()) }
}
