//! Finds the activity table in a Markdown page: any table with a column headed `Activity`.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{Text, markdown};

const ACTIVITY_HEADINGS: [&str; 2] = ["activity", "activities"];
const ROLE_HEADINGS: [&str; 4] = ["agents", "agent", "roles", "role"];

#[derive(Debug, Default)]
pub struct Activities<'s> {
    /// The heading of the first activity column.
    pub heading: Text<'s>,
    /// A table that is divided under several headings reads as one.
    pub rows: Vec<Row<'s>>,
    /// The words of every link on the page.
    pub links: Vec<String>,
}

#[derive(Debug)]
pub struct Row<'s> {
    pub text: Text<'s>,
    pub activity: Cell<'s>,
    pub roles: Option<Cell<'s>>,
}

#[derive(Debug, Default)]
pub struct Cell<'s> {
    pub text: Text<'s>,
    /// As a reader sees them, without emphasis or the addresses of links.
    pub words: String,
}

pub fn find(page: Text<'_>) -> Option<Activities<'_>> {
    memchr::memchr(b'|', page.raw.as_bytes())?;
    let source = markdown::without_lone_returns(page.raw);
    let mut found = Activities::default();
    let (mut columns, mut cells) = ((None, None), Vec::<Cell<'_>>::new());
    let (mut words, mut link_start) = (String::new(), 0);
    for (event, range) in Parser::new_ext(&source, Options::ENABLE_TABLES).into_offset_iter() {
        match event {
            Event::Start(Tag::TableCell | Tag::Paragraph) => words.clear(),
            Event::Text(text) | Event::Code(text) => words.push_str(&text),
            Event::InlineHtml(tag) => words.push_str(if tag.starts_with("<br") { "·" } else { &tag }),
            Event::SoftBreak => words.push(' '),
            Event::Start(Tag::Link { .. }) => link_start = words.len(),
            Event::End(TagEnd::Link) => found.links.push(words[link_start..].to_owned()),
            Event::End(TagEnd::TableCell) => {
                cells.push(Cell { text: page.slice(range).trim(), words: std::mem::take(&mut words) });
            }
            Event::End(TagEnd::TableHead) => {
                let column = |names: &[&str]| {
                    cells.iter().position(|cell| names.iter().any(|name| Text::whole(&cell.words).says(name)))
                };
                columns = (column(&ACTIVITY_HEADINGS), column(&ROLE_HEADINGS));
                if let Some(index) = columns.0.filter(|_| found.heading.is_empty()) {
                    found.heading = cells[index].text;
                }
                cells.clear();
            }
            Event::End(TagEnd::TableRow) => {
                let mut take = |column: Option<usize>| cells.get_mut(column?).map(std::mem::take);
                if let Some(activity) = take(columns.0) {
                    found.rows.push(Row { text: page.slice(range).trim(), activity, roles: take(columns.1) });
                }
                cells.clear();
            }
            _ => {}
        }
    }
    (!found.heading.is_empty()).then_some(found)
}
