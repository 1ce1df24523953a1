//! What each word is, for an editor to colour.

use super::Thing;
use super::layout::Layout;
use super::mentions::mentions;
use crate::check::Checked;
use crate::diagnostic::Span;
use crate::plan::Level;
use crate::syntax::{Key, Kind, Section, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    Section,
    Key,
    Form,
    Level(Level),
    Arrow,
    Blank,
    Named(Thing),
}

#[derive(Clone, Copy, Debug)]
pub struct Patch {
    pub span: Span,
    pub colour: Colour,
    pub declares: bool,
}

/// In order, each within one line, and none over another.
pub fn highlight(checked: &Checked<'_>) -> Vec<Patch> {
    let Some(layout) = Layout::of(checked) else { return Vec::new() };
    let mut plain: Vec<_> = layout.blanks.all().iter().map(|&blank| (blank, Colour::Blank)).collect();
    plain.extend(layout.headings.iter().map(|(_, heading)| (heading.span(), Colour::Section)));
    plain.extend(layout.fields().filter(|field| field.key.is_some()).map(|field| (field.label.span(), Colour::Key)));
    plain.extend(
        layout
            .values(Key::Automation)
            .filter_map(|value| Some((value.span(), Colour::Level(Level::named(value.raw)?)))),
    );
    for entry in &layout.entries {
        plain.extend(entry.mark(Kind::Arrow).map(|arrow| (arrow.span(), Colour::Arrow)));
        if let (Some(Section::Phases | Section::RunScoped), [_, dash, form, rest @ ..]) =
            (entry.section, &entry.head[..])
            && dash.kind == Kind::Dash
        {
            let last = rest.first().filter(|next| form.is("runs") && next.is("process")).unwrap_or(form);
            plain.push((form.span().to(last.span()), Colour::Form));
        }
    }
    let named = mentions(checked).into_iter().map(|it| Patch {
        span: it.span,
        colour: Colour::Named(it.thing),
        declares: it.declares,
    });
    let mut patches: Vec<_> =
        plain.into_iter().map(|(span, colour)| Patch { span, colour, declares: false }).chain(named).collect();
    patches.sort_by_key(|patch| patch.span.start);
    patches.dedup_by(|next, kept| next.span.start < kept.span.end);

    let whole = Text::whole(checked.text());
    let by_line = |patch: Patch| {
        let lines = whole.between(patch.span.start, patch.span.end).split(&['\n', '\r']).map(Text::trim);
        lines.filter(|line| !line.is_empty()).map(move |line| Patch { span: line.span(), ..patch })
    };
    patches.into_iter().flat_map(by_line).collect()
}
