//! What adoption changes besides the blanks: the new document has its own id, is version 1, and says where it came from.

use super::Error;
use crate::author::edit::apply;
use crate::check::{FileKind, check};
use crate::diagnostic::{Findings, Span};
use crate::syntax::tree::Field;
use crate::syntax::{Key, Section, Text, parse_document};

/// The template, and the slug of its id. `reference` is a document alone, in the standard layout.
pub(super) fn from_reference(reference: &str) -> Result<(String, String), Error> {
    let checked = check(reference, FileKind::Document);
    let header = &checked.document().ok_or(Error::NotAReference)?.0.header;
    let tree = parse_document(Text::whole(reference), &mut Findings::default());
    let field = |key: Key| -> Result<&Field<'_>, Error> {
        tree.header.iter().find(|field| field.key == Some(key)).ok_or(Error::Incomplete(key.name()))
    };
    let mut edits: Vec<(Span, String)> = Vec::new();

    let (id, id_field) = (header.id.ok_or(Error::Incomplete(Key::Id.name()))?, field(Key::Id)?);
    let (written, is_own_id) = (id.normalised(), !tree.blanks.touch(id.span()));
    let slug = written.rsplit('/').next().unwrap_or_default();
    let new_id = if is_own_id || written.starts_with("ref/") { format!("<team>/{slug}") } else { written.clone() };
    let version = header.version.map_or("<its version>".into(), |version| format!("v{version}"));
    let origin = match field(Key::From) {
        _ if is_own_id && written.starts_with("ref/") => Some(format!("{written} {version}")),
        Ok(_) => None,
        Err(_) if is_own_id => Some(format!("<who published it> {written} {version}")),
        Err(_) => Some("<the id and version of the reference>".into()),
    };
    let mut identity = format!("{new_id}   v1");
    match (origin, field(Key::From)) {
        (Some(origin), Ok(from)) => edits.push((from.value.span(), origin)),
        (Some(origin), Err(_)) => identity += &format!("\nfrom: {origin}"),
        (None, _) => {}
    }
    edits.push((id_field.value.span(), identity));
    // The version may follow the name.
    if let (Some(name), Ok(process)) = (header.name, field(Key::Process)) {
        edits.push((Span { start: name.end(), end: process.value.end() }, String::new()));
    }

    for (key, blank) in [(Key::Owner, "<who>"), (Key::Effective, "<date>")] {
        let value = field(key)?.value;
        if !tree.blanks.touch(value.span()) {
            edits.push((value.span(), blank.into()));
        }
    }
    // Version 1 has no history, and these tell the reference's.
    if let (Some(heading), Some(last)) = (tree.heading(Section::Amendments), tree.amendments.last())
        && header.version != Some(1)
        && tree
            .headings
            .iter()
            .all(|&(section, at)| section == Section::Amendments || !(heading.start..last.end()).contains(&at.start))
    {
        let start = Text::whole(reference).before(heading.start).end();
        edits.push((Span { start, end: last.end() }, String::new()));
    }

    edits.sort_by_key(|&(span, _)| span);
    Ok((apply(reference, &edits), slug.to_owned()))
}
