//! The places in sentences that can only mean a certain name. A plain word such as `draft` may be just that, and is left.

use super::mentions::{Mention, Thing};
use crate::check::Checked;
use crate::diagnostic::Span;
use crate::ir::case::Expectation;
use crate::syntax::{Text, activities};

/// `named` is the file's mentions, and none of those is given again.
pub(super) fn in_prose(checked: &Checked<'_>, sought: &Mention, named: &[Mention]) -> Vec<Span> {
    let whole = Text::whole(checked.text());
    let expected = checked
        .case()
        .into_iter()
        .flat_map(|case| &case.expectations)
        .filter(|line| matches!(line.value, Expectation::Prose(_)));
    let sentences =
        expected.map(|line| whole.between(line.span.start, line.span.end)).chain(checked.document().map(|_| whole));
    let is_unmistakable = |span: &Span| {
        let (before, after) = around(whole, *span);
        sought.name.contains(['-', '/']) || before.ends_with('`') && after.starts_with('`')
    };
    let exact = sentences.flat_map(|text| {
        text.raw.match_indices(&sought.name).map(move |(at, name)| text.slice(at..at + name.len()).span())
    });
    let mut found: Vec<_> = exact.filter(is_unmistakable).collect();

    let document = checked.document().map(|(document, _)| document);
    if let Some(document) = document.filter(|_| sought.thing == Thing::Role) {
        let rows = activities::find(whole).into_iter().flat_map(|table| table.rows);
        for list in rows.filter_map(|row| Some(row.roles?.text)).chain(document.bindings.roster) {
            found.extend(listed(list, &sought.name, named));
        }
    }
    let holders: Vec<_> = document.iter().flat_map(|it| &it.bindings.pairs).map(|(_, holder)| holder.span()).collect();
    found.retain(|&span| {
        let next = named.get(named.partition_point(|other| other.span.end <= span.start));
        let holder = holders.get(holders.partition_point(|holder| holder.end <= span.start));
        let is_apart = next.map(|it| &it.span).into_iter().chain(holder).all(|other| other.start >= span.end);
        is_apart && is_whole_word(whole, span)
    });
    found.sort();
    found.dedup();
    found
}

/// Where `role` opens an item of a list of roles, in any case, and is not the start of a longer role.
fn listed(list: Text<'_>, role: &str, named: &[Mention]) -> Vec<Span> {
    let pattern = |role: &str| role.split(' ').map(regex::escape).collect::<Vec<_>>().join(r"\s+");
    let mut roles: Vec<_> =
        named.iter().filter(|it| it.thing == Thing::Role && it.name.starts_with(role)).map(|it| &*it.name).collect();
    roles.sort_by_key(|name| (std::cmp::Reverse(name.len()), *name));
    roles.dedup();
    let longest_first = roles.into_iter().map(pattern).collect::<Vec<_>>().join("|");
    let Ok(any) = regex::bytes::RegexBuilder::new(&longest_first).unicode(false).case_insensitive(true).build() else {
        return Vec::new();
    };
    let opens_item = |found: &Text<'_>| {
        let previous = list.before(found.start).words().next_back();
        list.spacing_at(found.start).is_apart()
            || previous.is_none_or(|word| {
                !word.raw.ends_with(char::is_alphanumeric)
                    || ["and", "or", "the", "a", "an"].iter().any(|it| word.says(it))
            })
    };
    let found = any.find_iter(list.raw.as_bytes()).map(|found| list.slice(found.range()));
    found.filter(|found| found.says(role) && opens_item(found)).map(Text::span).collect()
}

fn around(whole: Text<'_>, span: Span) -> (&str, &str) {
    (&whole.raw[..span.start as usize], &whole.raw[span.end as usize..])
}

fn is_whole_word(whole: Text<'_>, span: Span) -> bool {
    let (before, after) = around(whole, span);
    let joins = |next: char| next.is_alphanumeric() || "-/_@".contains(next);
    let is_in_address = before.ends_with('.') || after.strip_prefix('.').is_some_and(|rest| rest.starts_with(joins));
    !before.ends_with(joins) && !after.starts_with(joins) && !is_in_address
}
