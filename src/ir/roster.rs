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
/// Beside a line break, these show that one name carries on.
const LINKING_WORDS: &[&str] = &["of", "the", "and", "or", "for", "at", "in", "on"];
/// Words of a sentence that are also people's names.
const GIVEN_NAMES: &[&str] = &["will", "may"];
/// A holder that opens with one of these is described, and not named.
const DESCRIBING_WORDS: &[&str] = &["the", "a", "an", "any", "anyone", "someone", "our", "one", "as", "to", "not"];
const LONGEST_NAME: usize = 8;

const NOT_ONE_ROLE: &str = "a holder is given to one role at a time, by its name alone";

/// Tokens up to a comma, a semicolon, a line's end or a gap between columns.
struct Piece<'s, 't> {
    tokens: &'t [Token<'s>],
    /// What parts it from the piece before: `None` for white space.
    mark: Option<Kind>,
}

/// The pairs found so far.
#[derive(Default)]
struct Reading<'s> {
    roles: Set<String>,
    pairs: Vec<(Text<'s>, Text<'s>)>,
    /// Pieces that seem to be pairs that have lost their colon.
    unpaired: Vec<Text<'s>>,
    /// Roles whose holder may be named, but not in a way that can be read, each with the reason.
    unclear: Vec<(Text<'s>, &'static str)>,
    /// Holders that are described in a sentence.
    described: Vec<Text<'s>>,
    /// The last piece ended a holder.
    in_pair: bool,
    /// The last piece, if it could be the start of a role that wraps, and the holder that it was added to.
    loose: Option<(Text<'s>, Option<Text<'s>>)>,
}

impl<'s> Reading<'s> {
    fn is_role(&self, text: Text<'_>) -> bool {
        self.roles.contains(&role_key(text))
    }

    fn add_pair(&mut self, roster: Text<'s>, role: &[Token<'s>], holder: &[Token<'s>]) {
        let mut name = spanning(roster, role);
        if let Some((start, holder_before)) = self.loose.take()
            && self.is_role(roster.between(start.start, name.end()))
        {
            name = roster.between(start.start, name.end());
            self.unpaired.pop_if(|piece| *piece == start);
            if let (Some(pair), Some(holder)) = (self.pairs.last_mut(), holder_before) {
                pair.1 = holder;
            }
        }
        let is_known = self.is_role(name);
        self.in_pair = (is_known || is_name(role)) && is_holder(holder);
        if !is_known && is_holder(holder) && self.hides_role(roster, role) {
            self.unclear.push((name, NOT_ONE_ROLE));
        } else if self.in_pair {
            self.pairs.push((name, spanning(roster, holder).trim_end_matches(&['.'])));
        } else if is_known && !matches!(holder[0].raw.trim_end_matches('.'), "none" | "unheld") {
            let words = spanning(roster, holder);
            if [SENTENCE_WORDS, DESCRIBING_WORDS].iter().any(|list| list.iter().any(|word| holder[0].is(word))) {
                self.described.push(words);
            } else {
                self.unclear.push((words, "a holder's name cannot be told from the sentence that it is in"));
            }
        }
    }

    /// Whether a role that the document uses stands among other words, as in `writer and editor`.
    fn hides_role(&self, roster: Text<'s>, tokens: &[Token<'s>]) -> bool {
        let parts = tokens.split(|token| matches!(token.raw, "and" | "or" | "&" | "/" | "+"));
        parts.filter(|part| !part.is_empty()).any(|part| {
            let bare = if part.len() > 1 && part[0].is("the") { &part[1..] } else { part };
            self.is_role(spanning(roster, bare))
        })
    }

    /// A sentence can lead into a pair, as in `these are the roles: writer: ada`.
    fn add_sentence(&mut self, roster: Text<'s>, sides: &[&[Token<'s>]]) {
        (self.in_pair, self.loose) = (false, None);
        let role = sides.windows(2).find_map(|pair| {
            let ending = |length| Some(spanning(roster, &pair[0][pair[0].len().checked_sub(length)?..]));
            (1..=LONGEST_NAME).filter_map(ending).find(|&name| self.is_role(name))
        });
        self.unclear.extend(role.map(|role| (role, "this role and its holder are inside a sentence")));
    }

    /// A name with no colon: a role that has no holder, more of the last holder, or a slip.
    fn add_name(&mut self, roster: Text<'s>, Piece { tokens, mark }: Piece<'s, '_>) {
        let name = spanning(roster, tokens);
        let holder =
            self.pairs.last().map(|pair| pair.1).filter(|_| self.in_pair && matches!(mark, None | Some(Kind::Comma)));
        (self.loose, self.in_pair) = (Some((name, holder)), false);
        if self.is_role(name) {
            return;
        }
        let opens_with_role = (1..tokens.len())
            .any(|end| tokens[end].kind != Kind::Open && self.is_role(spanning(roster, &tokens[..end])));
        let may_be_pair = |holder: Text<'_>| {
            let ends = [holder.words().next_back(), name.words().next()];
            mark.is_none()
                && !name.is_one_word()
                && !ends.into_iter().flatten().any(|word| LINKING_WORDS.contains(&word.raw))
        };
        if opens_with_role || holder.is_some_and(may_be_pair) {
            self.unpaired.push(name);
        } else if let (Some(pair), Some(holder)) = (self.pairs.last_mut(), holder) {
            // It may be a second holder, and dropping it would pick one of the two.
            (pair.1, self.in_pair) = (roster.between(holder.start, name.end()), true);
        }
    }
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
        let roles = roles.flatten().map(|(Role::Named(role) | Role::Starter(role))| role_key(role)).collect();
        let mut reading = Reading { roles, ..Reading::default() };
        let tokens = self.atoms(roster);
        for piece in pieces(roster, &tokens) {
            let listed = reading.loose.take_if(|_| piece.mark.is_some()).filter(|_| piece.mark == Some(Kind::Comma));
            let sides = sides(roster, piece.tokens);
            match sides[..] {
                [role @ [_, ..], holder @ [_, ..]] => {
                    // In `writer, editor: ada` the writer may be Ada, or nobody.
                    if let Some((first, _)) = listed.filter(|&(first, _)| reading.is_role(first)) {
                        reading.unclear.push((first, NOT_ONE_ROLE));
                    }
                    reading.add_pair(roster, role, holder)
                }
                _ if !is_name(piece.tokens) => reading.add_sentence(roster, &sides),
                [_] => reading.add_name(roster, piece),
                _ => self
                    .unclear_roster(spanning(roster, piece.tokens), "this cannot be read as one role and its holder"),
            }
        }
        for &piece in reading.unpaired.iter().filter(|_| !reading.pairs.is_empty()) {
            self.unclear_roster(piece, "there is no colon between this role and its holder");
        }
        for &(place, message) in &reading.unclear {
            self.unclear_roster(place, message);
        }
        for holder in &reading.described {
            self.findings
                .add(Rule::UnreadHolder, holder.span(), "this names nobody, so `aproc.toml` decides who holds the role")
                .help("to settle it here, write `role: holder` with the name alone");
        }
        self.check_repeats(&reading.pairs);
        reading.pairs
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

fn spanning<'s>(roster: Text<'s>, tokens: &[Token<'s>]) -> Text<'s> {
    roster.between(tokens[0].start, tokens[tokens.len() - 1].end())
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

/// The parts on either side of each separator that is outside brackets.
fn sides<'s, 't>(roster: Text<'s>, tokens: &'t [Token<'s>]) -> Vec<&'t [Token<'s>]> {
    let mut depth = 0;
    let parts = tokens.split(|token| {
        depth = depth_after(token, depth);
        depth == 0 && is_separator(roster, token)
    });
    parts.collect()
}

fn depth_after(token: &Token<'_>, depth: usize) -> usize {
    match token.kind {
        Kind::Open => depth + 1,
        Kind::Close => depth.saturating_sub(1),
        _ => depth,
    }
}

fn is_holder(tokens: &[Token<'_>]) -> bool {
    is_name(tokens)
        || tokens.iter().take_while(|token| token.kind != Kind::Open).count() <= 2
            && tokens.split(|token| GIVEN_NAMES.contains(&token.raw)).all(is_name)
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
        depth = depth_after(token, depth);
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
