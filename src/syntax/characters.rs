//! Characters that make a document read one way to a person and another way to a program.

use super::Text;
use super::scan::{self, none_of, outside};
use crate::diagnostic::{Findings, Rule};

/// Whether a terminal would move its cursor or reorder text for this character.
pub fn moves_cursor(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn is_hidden(character: char) -> bool {
    let invisible = matches!(character, '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}');
    invisible || moves_cursor(character) && !matches!(character, '\t' | '\n' | '\r')
}

/// Reports the first hidden character, and how many more there are.
pub(super) fn check(source: Text<'_>, findings: &mut Findings) {
    let unusual = scan::forwards(source.raw, |block| outside(b' '..=b'~')(block) & none_of([b'\n', b'\r'])(block));
    let characters = unusual.filter_map(|at| Some((at, source.raw.get(at..)?.chars().next()?)));
    let mut hidden = characters.filter(|&(_, character)| is_hidden(character));
    let Some((at, character)) = hidden.next() else { return };
    let more = match hidden.count() {
        0 => String::new(),
        count => format!(", and {count} more after it"),
    };
    findings
        .add(
            Rule::HiddenCharacter,
            source.slice(at..at + character.len_utf8()).span(),
            format!("there is an invisible character here (U+{:04X}){more}", u32::from(character)),
        )
        .help("delete it, so that the document says what a reader sees");
}
