//! Settings of a field that disagree with each other, or with the item's `carries:` line.

use super::{FieldKind, FormField, HandedAs};
use crate::diagnostic::{Findings, Rule};
use crate::ir::Item;
use crate::syntax::Text;
use crate::syntax::settings::FormLine;

/// Reports each conflict, and lets the document govern. Unless the line `is_sound`, a conflict within it may only be
/// the echo of a slip that has been reported.
pub(super) fn settle(
    field: &mut FormField,
    line: &FormLine<'_>,
    item: &Item<'_>,
    is_sound: bool,
    findings: &mut Findings,
) {
    let mut report = |setting: &str, message: &str, help: &str| {
        let place = line.settings.iter().find(|found| found.name.raw == setting).map_or(line.name, |found| found.name);
        findings.add(Rule::FieldConflict, place.span(), message).help(help);
    };
    if item.required {
        for (setting, is_set) in [("left-out", &mut field.left_out), ("source", &mut field.source)] {
            if std::mem::take(is_set) {
                let message = format!("{} is required, so it cannot be marked `{setting}`", item.name.quoted());
                report(setting, &message, "remove the mark, or make the item `optional` in its `carries:` line");
            }
        }
    }
    let is_stray_opening = field.opens_on.take_if(|choice| !field.choices.contains(choice)).is_some();
    if !is_sound {
        return;
    }
    let is_choice = field.kind == FieldKind::Choice;
    if is_choice && field.choices.is_empty() {
        report("kind", "this field is a choice with nothing to choose from", "add `choices \"one\" \"another\"`");
    } else if !is_choice && !field.choices.is_empty() {
        report("choices", "only a `choice` field offers choices", "write `kind choice`");
    } else if is_stray_opening {
        report("opens-on", "the field opens on something that is not among its choices", "repeat one of them exactly");
    }
    if field.kind != FieldKind::File && !field.takes.contains(&HandedAs::File) {
        for (setting, is_set) in [("accepts", !field.accepts.is_empty()), ("several", field.several)] {
            if is_set {
                let message = format!("`{setting}` is about files, and this field takes none");
                report(setting, &message, "write `kind file`, or remove it");
            }
        }
    }
    let takes_parts = field.kind == FieldKind::Parts || field.takes.contains(&HandedAs::Parts);
    if takes_parts && field.parts.is_empty() {
        report(
            "kind",
            "this field is asked for in parts, but has none",
            "indent a `part name:` line under it for each",
        );
    } else if !takes_parts && !field.parts.is_empty() {
        report("kind", "this field has `part` lines, but is not asked for in parts", "write `kind parts`");
    }
}

pub(super) fn check_sources(main_source: Text<'_>, items: &[Item<'_>], findings: &mut Findings) {
    if !items.iter().any(|item| item.field.as_ref().is_some_and(|field| field.source)) {
        findings
            .add(
                Rule::FieldConflict,
                main_source.span(),
                "this field asks for the main source, but no item is a source",
            )
            .help("mark each item that the run's material comes from with `source`");
    }
}
