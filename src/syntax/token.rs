//! Tokens. The lexer gives words and marks, and the line layer adds the rest.

use std::convert::Infallible;

use logos::{Lexer, Logos};

use super::{Blanks, Key, Section, Text};
use crate::diagnostic::Span;

/// The last character of each kind of arrow.
pub(super) const ARROW_HEADS: [char; 5] = ['>', '→', '⇒', '⟶', '➔'];

/// A word processor's dashes, arrows and spaces are read as the plain ones that they replaced.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"\s+")]
#[logos(subpattern letter = r#"[^\s:,;+/?()\[\]<>="“”·•→⇒⟶➔–—−-]"#)]
pub enum Kind {
    #[regex(r"(?&letter)+(-+(?&letter)+)*")]
    Word,
    #[regex(r"-+|[–—−]")]
    Dash,
    #[regex(r"(-+|[–—−])>|[→⇒⟶➔]")]
    Arrow,
    #[token(":")]
    Colon,
    #[token(",")]
    Comma,
    #[token(";")]
    Semicolon,
    #[regex("[·•]")]
    Bullet,
    #[token("+")]
    Plus,
    #[token("/")]
    Slash,
    #[token("?")]
    Question,
    #[token("=")]
    Equals,
    #[token("(")]
    Open,
    #[token(")")]
    Close,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    /// Any other mark.
    #[regex(r#"[<>"“”]"#)]
    Mark,

    Blank,
    Quoted,
    /// A run of prose, however many lines it takes.
    Prose,
    /// A key without its colon. `None` for a word in a key's place that the language lacks.
    Key(Option<Key>),
    /// A key that is passed over with its value, under a warning. The grammar never sees it.
    Ignored,
    Header,
    Heading(Section),
    /// Opens an entry, and holds all of its text.
    Entry,
    /// One line of an extension.
    Line,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'s> {
    pub kind: Kind,
    pub raw: &'s str,
    pub start: u32,
}

impl<'s> Token<'s> {
    pub fn new(kind: Kind, text: Text<'s>) -> Self {
        Self { kind, raw: text.raw, start: text.start }
    }

    /// The token that closes `entry`.
    pub(super) fn end_of(entry: Text<'s>) -> Self {
        Self { kind: Kind::End, raw: "", start: entry.end() }
    }

    pub fn text(self) -> Text<'s> {
        Text { raw: self.raw, start: self.start }
    }

    pub fn span(self) -> Span {
        self.text().span()
    }

    pub fn end(self) -> u32 {
        self.text().end()
    }

    pub fn is(self, word: &str) -> bool {
        self.raw.eq_ignore_ascii_case(word)
    }

    pub(super) fn key(self) -> Option<Key> {
        if let Kind::Key(key) = self.kind { key } else { None }
    }
}

pub(super) fn lex<'s>(text: Text<'s>, blanks: &Blanks) -> impl Iterator<Item = Token<'s>> {
    lex_groups(text, blanks, false)
}

/// Also reads `"quoted words"` as one token. Only extensions give quotes a meaning.
pub(super) fn lex_with_quotes<'s>(text: Text<'s>, blanks: &Blanks) -> impl Iterator<Item = Token<'s>> {
    lex_groups(text, blanks, true)
}

fn lex_groups<'s>(text: Text<'s>, blanks: &Blanks, mut quotes: bool) -> impl Iterator<Item = Token<'s>> {
    let mut lexer = Kind::lexer(text.raw);
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let mut kind = lexer.next()?.unwrap_or(Kind::Mark);
            if kind == Kind::Mark {
                kind = extend_mark(&mut lexer, text, blanks, &mut quotes);
            }
            Some(Token { kind, raw: lexer.slice(), start: text.start + lexer.span().start as u32 })
        },
    )
}

/// Takes in the rest of the blank or the quoted words that a mark opens, if it opens either.
fn extend_mark(lexer: &mut Lexer<'_, Kind>, text: Text<'_>, blanks: &Blanks, quotes: &mut bool) -> Kind {
    let mark = text.slice(lexer.span());
    if let Some(blank) = blanks.starting_at(mark.start) {
        lexer.bump((blank.end.min(text.end()) - mark.end()) as usize);
        return Kind::Blank;
    }
    if *quotes && matches!(mark.raw, "\"" | "“") {
        if let Some(length) = quoted_length(lexer.remainder(), if mark.raw == "“" { '”' } else { '"' }) {
            lexer.bump(length);
            return Kind::Quoted;
        }
        *quotes = false;
    }
    Kind::Mark
}

fn quoted_length(rest: &str, closer: char) -> Option<usize> {
    let mut characters = rest.char_indices();
    while let Some((at, character)) = characters.next() {
        if character == closer {
            return Some(at + closer.len_utf8());
        }
        if character == '\\' {
            characters.next();
        }
    }
    None
}

/// Words and marks up to the first `last`, then whatever is left as prose.
pub(super) fn head_then_prose<'s>(text: Text<'s>, last: Kind, blanks: &Blanks, tokens: &mut Vec<Token<'s>>) {
    let mut read = text.start;
    for mut token in lex(text, blanks) {
        if token.start < read {
            continue;
        }
        if token.kind == Kind::Colon
            && let Some(part) = inner_colon(text, token)
        {
            (token, read) = (Token::new(Kind::Mark, part), part.end());
        }
        tokens.push(token);
        if token.kind == last {
            return prose(text.after(token.end()), tokens);
        }
    }
}

/// The colon in `09:00`, or all that follows `https` in a web address. Neither parts a head from its words.
fn inner_colon<'s>(text: Text<'s>, colon: Token<'s>) -> Option<Text<'s>> {
    let rest = text.between(colon.start, text.end());
    match rest.raw.as_bytes() {
        [_, b'/', b'/', ..] => Some(rest.words().next()?.trim_end_matches(&[':'])),
        [_, b'0'..=b'5', b'0'..=b'9', ..] => {
            let hour = text.between(text.start, colon.start).raw.rsplit(char::is_whitespace).next()?;
            hour.parse::<u8>().is_ok().then(|| colon.text())
        }
        _ => None,
    }
}

pub(super) fn prose<'s>(text: Text<'s>, tokens: &mut Vec<Token<'s>>) {
    if !text.is_empty() {
        tokens.push(Token::new(Kind::Prose, text));
    }
}

/// The parser takes tokens by reference, because it copies each several times.
pub(super) fn located<'s, 't>(
    tokens: &'t [Token<'s>],
) -> impl Iterator<Item = Result<(u32, &'t Token<'s>, u32), Infallible>> {
    tokens.iter().map(|token| Ok((token.start, token, token.end())))
}
