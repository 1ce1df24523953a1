//! Finds the `role: holder` pairs in a roster, which may also be prose, or some of each.

use super::names::as_key;
use super::{Lowering, Map, Role, Set};
use crate::diagnostic::Rule;
use crate::syntax::{Kind, Spacing, Text, Token};

/// Words that make a sentence, and that no role or name holds.
const SENTENCE_WORDS: &[&str] = &[
    "is",
    "are",
    "was",
    "were",
    "be",
    "has",
    "have",
    "will",
    "may",
    "must",
    "holds",
    "held",
    "signs",
    "named",
    "who",
    "whoever",
    "whichever",
    "which",
    "that",
    "these",
    "follows",
    "when",
    "see",
    "each",
    "every",
    "none",
    "unheld",
];
const LONGEST_NAME: usize = 8;

/// Tokens up to a comma, a semicolon, a line's end or a gap between columns.
struct Piece<'s, 't> {
    tokens: &'t [Token<'s>],
    /// What parts it from the piece before: `None` for white space.
    mark: Option<Kind>,
}

impl<'s> Lowering<'s, '_> {
    pub(super) fn pairs(
        &mut self,
        roster: Text<'s>,
        roles: impl Iterator<Item = Option<Role<'s>>>,
    ) -> Vec<(Text<'s>, Text<'s>)> {
        if !roster.raw.contains([':', '=']) {
            return Vec::new();
        }
        let roles: Set<_> = roles.flatten().map(|(Role::Named(role) | Role::Starter(role))| role_key(role)).collect();
        let tokens = self.atoms(roster);
        let text = |tokens: &[Token<'s>]| roster.between(tokens[0].start, tokens[tokens.len() - 1].end());
        let mut pairs: Vec<(Text<'s>, Text<'s>)> = Vec::new();
        // Whether the last piece ended a pair, and the last piece if it might open a wrapped role.
        let (mut in_pair, mut loose) = (false, None::<(Text<'s>, Option<Text<'s>>)>);
        let mut unpaired = Vec::new();
        for Piece { tokens, mark } in pieces(roster, &tokens) {
            let previous = loose.take().filter(|_| mark.is_none());
            let sides: Vec<_> =
                tokens.chunk_by(|one, next| !is_separator(roster, one) && !is_separator(roster, next)).collect();
            let separators = tokens.iter().filter(|token| is_separator(roster, token)).count();
            let was_in_pair = std::mem::take(&mut in_pair);
            match sides[..] {
                [role, _, holder]
                    if separators == 1 && !is_separator(roster, &role[0]) && !is_separator(roster, &holder[0]) =>
                {
                    let mut role_text = text(role);
                    if let Some((start, holder_before)) = previous
                        && roles.contains(&role_key(roster.between(start.start, role_text.end())))
                    {
                        role_text = roster.between(start.start, role_text.end());
                        unpaired.pop_if(|piece| *piece == start);
                        if let (Some(pair), Some(holder)) = (pairs.last_mut(), holder_before) {
                            pair.1 = holder;
                        }
                    }
                    in_pair = (is_name(role) || roles.contains(&role_key(role_text))) && is_name(holder);
                    pairs.extend(in_pair.then(|| (role_text, text(holder).trim_end_matches(&['.']))));
                }
                _ if !is_name(tokens) => {}
                _ if separators > 0 => {
                    self.unclear_roster(text(tokens), "this cannot be read as one role and its holder")
                }
                _ => {
                    let pair = pairs.last_mut().filter(|_| was_in_pair && matches!(mark, None | Some(Kind::Comma)));
                    loose = Some((text(tokens), pair.as_ref().map(|pair| pair.1)));
                    let starts_with_role = (1..tokens.len())
                        .any(|end| tokens[end].kind != Kind::Open && roles.contains(&role_key(text(&tokens[..end]))));
                    if starts_with_role && !roles.contains(&role_key(text(tokens))) {
                        unpaired.push(text(tokens));
                    } else if let Some(pair) = pair.filter(|_| !roles.contains(&role_key(text(tokens)))) {
                        // More of the holder, such as a second name. Dropping it would pick one of them.
                        pair.1 = roster.between(pair.1.start, text(tokens).end());
                        in_pair = true;
                    }
                }
            }
        }
        for piece in unpaired.into_iter().filter(|_| !pairs.is_empty()) {
            self.unclear_roster(piece, "no colon parts this role from its holder");
        }
        self.check_repeats(&pairs);
        pairs
    }

    fn unclear_roster(&mut self, place: Text<'s>, message: &str) {
        self.findings.add(Rule::UnclearRoster, place.span(), message).help("write `role: holder`, one to a line");
    }

    fn check_repeats(&mut self, pairs: &[(Text<'s>, Text<'s>)]) {
        let mut seen = Map::default();
        for &(role, _) in pairs {
            if let Some(first) = seen.insert(role_key(role), role) {
                self.findings
                    .add(Rule::UnclearRoster, role.span(), format!("the roster gives {} a holder twice", role.quoted()))
                    .related(first.span(), "it is first given one here");
            }
        }
    }
}

fn role_key(role: Text<'_>) -> String {
    as_key(role.raw.strip_suffix("(person)").unwrap_or(role.raw))
}

/// A colon in `https://…` or `09:00` is part of a name.
fn is_separator(roster: Text<'_>, token: &Token<'_>) -> bool {
    let after = roster.between(token.end(), roster.end()).raw;
    token.kind == Kind::Equals
        || token.kind == Kind::Colon && !after.starts_with(|next: char| next == '/' || next.is_ascii_digit())
}

fn is_name(tokens: &[Token<'_>]) -> bool {
    let outside_brackets = tokens.iter().take_while(|token| token.kind != Kind::Open);
    let mut words = outside_brackets.filter(|token| token.kind == Kind::Word);
    tokens.len() <= 4 * LONGEST_NAME
        && words.clone().count() <= LONGEST_NAME
        && !words.any(|word| SENTENCE_WORDS.contains(&word.raw))
}

fn pieces<'s, 't>(roster: Text<'s>, tokens: &'t [Token<'s>]) -> Vec<Piece<'s, 't>> {
    let mut pieces = Vec::new();
    let (mut start, mut mark, mut depth) = (0, None, 0_usize);
    for (index, token) in tokens.iter().enumerate() {
        let is_mark = depth == 0 && matches!(token.kind, Kind::Comma | Kind::Semicolon | Kind::Bullet);
        let breaks = depth == 0
            && index > start
            && !is_separator(roster, token)
            && !is_separator(roster, &tokens[index - 1])
            && token.kind != Kind::Open
            && matches!(roster.spacing_at(token.start), Spacing::Gap | Spacing::LineStart);
        if is_mark || breaks {
            pieces.push(Piece { tokens: &tokens[start..index], mark });
            (start, mark) = if is_mark { (index + 1, Some(token.kind)) } else { (index, None) };
        }
        match token.kind {
            Kind::Open => depth += 1,
            Kind::Close => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    pieces.push(Piece { tokens: &tokens[start..], mark });
    for piece in &mut pieces {
        if let [lead, rest @ ..] = piece.tokens
            && (lead.raw == "and" || lead.kind == Kind::Dash)
            && rest.iter().any(|token| is_separator(roster, token))
        {
            piece.tokens = rest;
        }
    }
    pieces.retain(|piece| !piece.tokens.is_empty());
    pieces
}
