//! Lists of named settings: a `watch:` value, and a line of the start-form extension.

use lalrpop_util::lalrpop_mod;

use super::{Blanks, Kind, Text, Token, errors, token};
use crate::diagnostic::Span;

lalrpop_mod!(
    #[allow(clippy::all, unused_imports)]
    grammar,
    "/settings.rs"
);

/// `system=the ledger`, or `choices "red" "green"`. Quoted values keep their quotes.
#[derive(Debug)]
pub struct Setting<'s> {
    pub name: Text<'s>,
    pub values: Vec<Text<'s>>,
}

/// An item's line, or one of the `part` lines under it.
#[derive(Debug)]
pub struct FormLine<'s> {
    pub name: Text<'s>,
    pub settings: Vec<Setting<'s>>,
    pub parts: Vec<FormLine<'s>>,
}

/// A word before `=` opens a setting if `is_name` says so. Any other is prose, as in `change=status=closed`.
pub fn parse_watch<'s>(
    value: Text<'s>,
    blanks: &Blanks,
    is_name: impl Fn(&str) -> bool,
) -> Result<Vec<Setting<'s>>, Span> {
    let mut tokens = Vec::with_capacity(9);
    let mut read = value.start;
    let mut atoms = token::lex(value, blanks).peekable();
    while let Some(atom) = atoms.next() {
        let touches_last = atom.start == read && read != value.start;
        if let Some(equals) = atoms.next_if(|next| next.kind == Kind::Equals && !touches_last && is_name(atom.raw)) {
            token::prose(value.between(read, atom.start).trim(), &mut tokens);
            tokens.extend([Token { kind: Kind::Key(None), ..atom }, equals]);
            read = equals.end();
        }
    }
    token::prose(value.after(read), &mut tokens);
    grammar::WatchParser::new().parse(value, token::located(&tokens)).map_err(|error| errors::place(&error, value))
}

pub fn parse_form_line<'s>(line: Text<'s>, blanks: &Blanks) -> Result<FormLine<'s>, Span> {
    let mut tokens: Vec<Token<'s>> = Vec::new();
    for atom in token::lex_with_quotes(line, blanks) {
        match tokens[..] {
            [.., last] if atom.start < last.end() => {}
            // An address runs to the next space, whatever marks it holds.
            [.., help, words] if help.raw == "help" && words.kind == Kind::Quoted => {
                tokens.extend(line.after(atom.start).words().next().map(|address| Token::new(Kind::Prose, address)));
            }
            _ => tokens.push(atom),
        }
    }
    grammar::FormLineParser::new().parse(line, token::located(&tokens)).map_err(|error| errors::place(&error, line))
}
