//! Finds the keys in an entry. Prose holds colons too, so what `word:` is depends on where it stands.

use super::{Blanks, Key, Kind, Section, Spacing, Text, Token};
use crate::diagnostic::wording::{nearest, slips};
use crate::diagnostic::{Findings, Rule};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    Header,
    Section(Section),
    CaseHeader,
}

/// A word followed by a colon.
#[derive(Clone, Copy)]
struct Candidate<'s> {
    word: Text<'s>,
    spacing: Spacing,
    before: &'s str,
    after: &'s str,
}

enum Reading {
    Prose,
    Key(Key),
    Misspelt(Key),
    Unknown,
    /// Unknown, but it cannot have been meant as part of the process.
    Undefined,
}

/// Replaces `keys` with those of `entry`. A misspelt key is reported, and read as the one that was meant.
pub(super) fn find<'s>(
    entry: Text<'s>,
    scope: Scope,
    blanks: &Blanks,
    keys: &mut Vec<Token<'s>>,
    findings: &mut Findings,
) {
    keys.clear();
    for colon in memchr::memchr_iter(b':', entry.raw.as_bytes()) {
        let Some(candidate) = candidate(entry, colon).filter(|found| !blanks.touch(found.word.span())) else {
            continue;
        };
        let word = candidate.word;
        let reading = match scope {
            Scope::Header => in_header(candidate, keys),
            Scope::CaseHeader => among_values(candidate, Key::CASE_HEADER),
            Scope::Section(Section::Bindings) => in_bindings(candidate),
            Scope::Section(Section::Deviations) => in_deviation(candidate),
            Scope::Section(section) if keys.is_empty() => in_phase_words(candidate, section.keys(), findings),
            Scope::Section(section) => among_values(candidate, section.keys()),
        };
        let key = match reading {
            Reading::Prose => continue,
            Reading::Key(key) => Some(key),
            Reading::Misspelt(key) => {
                let message = format!("there is no key called {}", word.quoted());
                findings.add(Rule::UnknownKey, word.span(), message).suggest(Some(key.name()));
                Some(key)
            }
            Reading::Unknown => {
                findings
                    .add(Rule::UnknownKey, word.span(), format!("{} is not a key that can be used here", word.quoted()))
                    .help("if it is part of a sentence, write it without the colon");
                None
            }
            Reading::Undefined => {
                let message = format!("the standard does not define {}, so it is ignored", word.quoted());
                findings.add(Rule::UndefinedLine, word.span(), message);
                keys.push(Token::new(Kind::Ignored, word));
                continue;
            }
        };
        keys.push(Token::new(Kind::Key(key), word));
    }
}

fn candidate(entry: Text<'_>, colon: usize) -> Option<Candidate<'_>> {
    let (upto, after) = (&entry.raw[..colon], &entry.raw[colon + 1..]);
    let mut before =
        upto.trim_end_matches(|letter: char| letter.is_alphanumeric() || matches!(letter, '-' | '_' | '‑' | '–'));
    if &upto[before.len()..] == "before" {
        before = before.strip_suffix("not ").unwrap_or(before);
    }
    let word = entry.slice(before.len()..colon);
    let spacing = entry.spacing_at(word.start);
    let stands_free = spacing != Spacing::Touching || before.ends_with([',', ';', '(', '.']);
    (stands_free && word.raw.starts_with(char::is_alphabetic) && !after.starts_with("//")).then_some(Candidate {
        word,
        spacing,
        before,
        after,
    })
}

/// After a value that is not prose, anything shaped like a key is taken for one.
fn among_values(candidate: Candidate<'_>, keys: &[Key]) -> Reading {
    if let Some(key) = Key::among(candidate.word.raw, keys) {
        Reading::Key(key)
    } else if let Some(key) =
        nearest(candidate.word.raw, keys, Key::name).filter(|_| Key::named(candidate.word.raw).is_none())
    {
        Reading::Misspelt(key)
    } else if candidate.after.starts_with(|next: char| !next.is_whitespace()) && !candidate.spacing.is_apart() {
        Reading::Prose
    } else if candidate.before.trim_end().ends_with(':') && !candidate.after.starts_with(char::is_whitespace) {
        // A value such as `sha256:…`.
        Reading::Prose
    } else {
        Reading::Unknown
    }
}

fn in_phase_words(candidate: Candidate<'_>, keys: &[Key], findings: &mut Findings) -> Reading {
    let Candidate { word, spacing, before, .. } = candidate;
    let names_form = matches!(word.raw, "harness" | "human" | "system")
        || spacing == Spacing::OneSpace && matches!(before.split_whitespace().next_back(), Some("runs" | "convenes"));
    if names_form || before.ends_with('(') {
        return Reading::Prose;
    }
    if let Some(key) = Key::among(word.raw, keys) {
        if !spacing.is_apart() && !matches!(key, Key::Owner | Key::After | Key::Automation | Key::NotBefore) {
            findings
                .add(
                    Rule::KeyInSentence,
                    word.span(),
                    format!("`{}:` is read as a key, and ends the sentence before it", word.raw),
                )
                .help("put it on a line of its own if it is a key, and drop the colon if it is not");
        }
        return Reading::Key(key);
    }
    let meant = if spacing.is_apart() {
        nearest(word.raw, keys, Key::name)
    } else {
        [Key::Automation, Key::NotBefore].into_iter().find(|key| slips(word.raw, key.name(), 1).is_some())
    };
    meant.map_or(Reading::Prose, Reading::Misspelt)
}

fn in_header(candidate: Candidate<'_>, found: &[Token<'_>]) -> Reading {
    let Candidate { word, spacing, .. } = candidate;
    let in_prose = matches!(
        found.last().map(|last| last.key()),
        Some(None | Some(Key::Process | Key::Trigger | Key::Carries | Key::Watch | Key::Concurrency | Key::Goal))
    );
    if !in_prose {
        return match among_values(candidate, Key::HEADER) {
            Reading::Unknown if spacing.is_apart() && candidate.after.starts_with(char::is_whitespace) => {
                Reading::Undefined
            }
            Reading::Unknown if spacing.is_apart() => Reading::Prose,
            reading => reading,
        };
    }
    match Key::among(word.raw, Key::HEADER) {
        Some(key) if spacing.is_apart() => Reading::Key(key),
        Some(Key::Example | Key::From) => Reading::Prose,
        Some(key @ (Key::Carries | Key::Watch)) => Reading::Key(key),
        // A header has few keys before its sentences, so the search stays short.
        Some(key) if found.iter().take(Key::HEADER.len()).any(|seen| seen.key() == Some(key)) => Reading::Prose,
        Some(key) => Reading::Key(key),
        None if spacing.is_apart() => {
            nearest(word.raw, Key::HEADER, Key::name).map_or(Reading::Prose, Reading::Misspelt)
        }
        None => Reading::Prose,
    }
}

fn in_bindings(candidate: Candidate<'_>) -> Reading {
    match Key::among(candidate.word.raw, Key::BINDINGS) {
        _ if candidate.before.is_empty() => among_values(candidate, Key::BINDINGS),
        Some(key) if candidate.spacing.is_apart() || key == Key::Systems => Reading::Key(key),
        _ => Reading::Prose,
    }
}

fn in_deviation(candidate: Candidate<'_>) -> Reading {
    let Candidate { word, before, after, .. } = candidate;
    let is_target = || before.trim_end().ends_with(['>', '→']);
    let is_counted = || after.trim_start().starts_with(|next: char| next.is_ascii_digit());
    match word.raw {
        "limit" if !is_target() => Reading::Key(Key::Limit),
        other if is_counted() && !is_target() && slips(other, "limit", 1).is_some() => Reading::Misspelt(Key::Limit),
        _ => Reading::Prose,
    }
}
