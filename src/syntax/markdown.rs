//! Finds the document in a Markdown page.

use std::borrow::Cow;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::{Key, Text, lines};

/// The contents of each fenced block that starts with `PROCESS:`.
pub fn process_blocks(page: Text<'_>) -> Vec<Text<'_>> {
    let mut blocks = Vec::new();
    if memchr::memmem::find(page.raw.as_bytes(), b"PROCESS:").is_none() {
        return blocks;
    }
    let source = without_lone_returns(page.raw);
    let mut events = Parser::new(&source).into_offset_iter();
    while let Some((event, _)) = events.next() {
        if !matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))) {
            continue;
        }
        let pieces = events.by_ref().take_while(|(event, _)| *event != Event::End(TagEnd::CodeBlock));
        let Some(range) = pieces.map(|(_, range)| range).reduce(|first, last| first.start..last.end) else { continue };
        if page.raw[range.clone()].trim_start().starts_with("PROCESS:") {
            // Take the first line's indent too, so that a block inside a list keeps one margin.
            let start = page.raw[..range.start].trim_end_matches([' ', '\t']).len();
            blocks.push(page.slice(start..range.end));
        }
    }
    blocks
}

/// The `trigger:` line of what is plainly a whole document, on a page where no block starts with `PROCESS:`.
pub fn stray_document(page: Text<'_>) -> Option<Text<'_>> {
    memchr::memmem::find(page.raw.as_bytes(), b"effective:")?;
    let is_fence = |line: &lines::Line<'_>| line.text.raw.starts_with("```") || line.text.raw.starts_with("~~~");
    lines::split(page).chunk_by(|_, next| !is_fence(next)).find_map(|chunk| {
        // A block in another language, such as `diff` or `console`, only quotes a document.
        let language = chunk[0].text.raw.trim_start_matches(['`', '~']).trim();
        let is_quoted = is_fence(&chunk[0]) && !matches!(language, "" | "text" | "txt" | "process");
        let has = |words: &str| chunk.iter().any(|line| line.text.raw.contains(words));
        let trigger = chunk.iter().find(|line| line.key(&[Key::Trigger]).is_some())?;
        (!is_quoted && has("effective:") && has("goal:") && chunk.iter().any(|line| line.looks_like_phase()))
            .then_some(trigger.text)
    })
}

/// The Markdown parser does not end a line at a lone CR. The copy keeps every offset.
pub(super) fn without_lone_returns(page: &str) -> Cow<'_, str> {
    let has_lone_cr = memchr::memchr_iter(b'\r', page.as_bytes()).any(|at| !page[at..].starts_with("\r\n"));
    if has_lone_cr { page.replace("\r\n", " \n").replace('\r', "\n").into() } else { page.into() }
}
