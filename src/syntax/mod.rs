//! Text to tree.
//!
//! The line layer turns indentation into tokens: `outline` finds the sections, `entries` their
//! entries, and `keys` and `blanks` the marks inside prose. The grammars in `grammar/` do the rest.
//! Parsing always gives a tree, and nothing here knows which names a document declares.

pub mod activities;
mod blanks;
mod case;
mod characters;
mod entries;
mod errors;
mod headings;
mod keys;
mod layer;
mod lines;
pub mod markdown;
mod merged;
mod outline;
pub(crate) mod scan;
pub mod settings;
mod terminal;
mod text;
mod token;
pub mod tree;
mod vocabulary;

use lalrpop_util::lalrpop_mod;

use crate::diagnostic::{Findings, Rule, Span};

pub use blanks::Blanks;
pub use case::parse_case;
pub use characters::moves_cursor;
pub(crate) use errors::missing_colon;
pub(crate) use keys::key_in_sentence;
pub(crate) use lines::indentation;
pub use text::{Spacing, Text};
pub use token::{Kind, Token};
pub use vocabulary::{Key, Section};

use terminal::terminals;
use tree::{Grant, Item, Tree, TypedLine};

lalrpop_mod!(
    #[allow(clippy::all, unused_imports)]
    document_grammar,
    "/document.rs"
);
lalrpop_mod!(
    #[allow(clippy::all, unused_imports)]
    case_grammar,
    "/case.rs"
);
lalrpop_mod!(
    #[allow(clippy::all, unused_imports)]
    grant_grammar,
    "/grants.rs"
);
lalrpop_mod!(
    #[allow(clippy::all, unused_imports)]
    value_grammar,
    "/values.rs"
);

/// The longest text that is read, in bytes.
pub const MAX_BYTES: usize = 16 << 20;

/// Parses a process document of at most [`MAX_BYTES`].
pub fn parse_document<'s>(source: Text<'s>, findings: &mut Findings) -> Tree<'s> {
    characters::check(source, findings);
    let mut tree = Tree::default();
    let tokens = layer::tokens(source, &mut tree, findings);
    let parser = document_grammar::DocumentParser::new();
    if parser.parse(source, &mut tree, findings, terminals(&tokens)).is_err() {
        findings.add(Rule::UnreadableEntry, source.first_line().span(), "this document could not be read");
        tree.damaged = true;
    }
    tree
}

/// What the line layer makes of a document or a test case. An editor needs it where the grammar gives up.
pub fn tokens(source: Text<'_>, is_case: bool) -> (Vec<Token<'_>>, Blanks) {
    let (mut tree, findings) = (Tree::default(), &mut Findings::default());
    let tokens = if is_case {
        case::tokens(source, findings).unwrap_or_default()
    } else {
        layer::tokens(source, &mut tree, findings)
    };
    (tokens, tree.blanks)
}

/// A value as a flat list of words, blanks and marks, for values that may hold prose.
pub fn atoms<'s>(value: Text<'s>, blanks: &Blanks) -> Vec<Token<'s>> {
    let mut tokens = Vec::with_capacity(value.raw.len().min(1_000) / 4 + 4);
    tokens.extend(token::lex(value, blanks));
    tokens
}

/// Parses the value of `carries:`. An error says where reading stopped, as it does below.
pub fn parse_item<'s>(value: Text<'s>, blanks: &Blanks) -> Result<Item<'s>, Span> {
    let mut tokens = Vec::with_capacity(4);
    token::head_then_prose(value, Kind::Dash, blanks, &mut tokens);
    value_grammar::ItemParser::new().parse(value, token::located(&tokens)).map_err(|error| errors::place(&error, value))
}

/// Parses the value of `systems:`.
pub fn parse_grants<'s>(value: Text<'s>, blanks: &Blanks) -> Result<Vec<Grant<'s>>, Span> {
    let tokens = atoms(value, blanks);
    let located = terminals(&tokens).map(|token| (token.start, token.clone(), token.end()));
    grant_grammar::GrantsParser::new().parse(value, located).map_err(|error| errors::place(&error, value))
}

/// Parses one line of the typed-handoffs extension.
pub fn parse_typed_line<'s>(line: Text<'s>, blanks: &Blanks) -> Result<TypedLine<'s>, Span> {
    let tokens: Vec<_> = token::lex_with_quotes(line, blanks).collect();
    let parser = value_grammar::TypedLineParser::new();
    parser.parse(line, token::located(&tokens)).map_err(|error| errors::place(&error, line))
}
