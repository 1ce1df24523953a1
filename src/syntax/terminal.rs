//! Tokens as the two busiest parsers take them.

use std::ops::Deref;

use super::tree::Field;
use super::{Kind, Token};

/// A token and, if it is the first key of an entry, the keys and values from there to the entry's end.
#[derive(Clone, Debug)]
pub struct Terminal<'s, 't>(pub &'t Token<'s>, pub &'t [Token<'s>]);

/// Keys and values are a third of a document's tokens, and the line layer has paired them already.
pub(super) fn terminals<'s, 't>(mut tokens: &'t [Token<'s>]) -> impl Iterator<Item = Terminal<'s, 't>> {
    std::iter::from_fn(move || {
        let first = tokens.first()?;
        let length = match first.kind {
            Kind::Key(_) => tokens.iter().take_while(|token| !matches!(token.kind, Kind::End)).count(),
            _ => 1,
        };
        Some(Terminal(first, tokens.split_off(..length)?))
    })
}

impl<'s> Terminal<'s, '_> {
    pub(super) fn fields(&self) -> Vec<Field<'s>> {
        let mut fields = Vec::with_capacity(self.1.len().div_ceil(2));
        let mut tokens = self.1.iter().peekable();
        while let Some(key) = tokens.next() {
            fields.push(Field::new(key, tokens.next_if(|value| matches!(value.kind, Kind::Prose))));
        }
        fields
    }
}

impl<'s> Deref for Terminal<'s, '_> {
    type Target = Token<'s>;

    fn deref(&self) -> &Token<'s> {
        self.0
    }
}

/// The compiler tracks moves only for types with a destructor. For any other, each pop from the
/// parser's stack ends in a call that drops the emptied symbol.
impl Drop for Terminal<'_, '_> {
    fn drop(&mut self) {}
}
