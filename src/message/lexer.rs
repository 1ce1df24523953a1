//! Tokens of a message. Everything after the head's colon is one token, so words stay words.

use logos::Logos;

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    /// Opens the address prefix.
    Run,
    Arrow,
    Colon,
    Word(&'a str),
    /// A `[key]` straight after `changes:`.
    Key(&'a str),
    Text(&'a str),
}

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(skip r"\s+")]
enum Raw {
    #[token("->")]
    #[token("→")]
    Arrow,
    #[token(":")]
    Colon,
    #[regex(r"\[[a-z0-9-]+\]")]
    Key,
    #[regex(r"[^\s:\[→-]+(-[^\s:\[→>-]+)*")]
    Word,
}

/// Tells the address prefix from a phase or a key that is named `run`.
fn word_follows(lexer: &logos::Lexer<'_, Raw>) -> bool {
    lexer.clone().next() == Some(Ok(Raw::Word))
}

pub fn tokens(text: &str) -> impl Iterator<Item = (usize, Token<'_>, usize)> {
    let mut lexer = Raw::lexer(text);
    let mut tokens = Vec::new();
    let mut in_address = false;
    while let Some(raw) = lexer.next() {
        let slice = lexer.slice();
        match raw {
            Ok(Raw::Word) if tokens.is_empty() && slice.eq_ignore_ascii_case("run") && word_follows(&lexer) => {
                in_address = true;
                tokens.push(Token::Run);
            }
            Ok(Raw::Arrow) => tokens.push(Token::Arrow),
            Ok(Raw::Colon) if std::mem::take(&mut in_address) => tokens.push(Token::Colon),
            Ok(Raw::Colon) => {
                let takes_key =
                    matches!(tokens.last(), Some(Token::Word(word)) if word.eq_ignore_ascii_case("changes"));
                tokens.push(Token::Colon);
                let mut rest = lexer.remainder();
                if takes_key && lexer.next() == Some(Ok(Raw::Key)) {
                    tokens.push(Token::Key(lexer.slice().trim_matches(['[', ']'])));
                    rest = lexer.remainder();
                }
                tokens.push(Token::Text(rest.trim()));
                break;
            }
            Ok(Raw::Word | Raw::Key) | Err(()) => tokens.push(Token::Word(slice)),
        }
    }
    tokens.into_iter().enumerate().map(|(index, token)| (index, token, index + 1))
}
