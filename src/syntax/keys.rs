//! Finds the keys in an entry. Prose holds colons too, so what `word:` is depends on where it stands.

use super::scan::{self, any_of, outside};
use super::token::ARROW_HEADS;
use super::{Blanks, Key, Kind, Section, Spacing, Text, Token, errors};
use crate::diagnostic::wording::{nearest, slips};
use crate::diagnostic::{Findings, Rule};

/// How far past a word its entry is searched for the same key.
const LOOK_AHEAD: usize = 2_000;
/// How far the words beside a colon are read, since one endless word may hold any number of colons.
const NEARBY: usize = 200;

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

impl<'s> Candidate<'s> {
    fn previous_word(self) -> Option<&'s str> {
        let start = self.before.floor_char_boundary(self.before.trim_end().len().saturating_sub(NEARBY));
        self.before[start..].split_whitespace().next_back()
    }

    /// The start of what follows the colon.
    fn value(self) -> &'s str {
        let value = self.after.trim_start();
        value[..value.floor_char_boundary(NEARBY)].trim_end()
    }
}

enum Reading {
    Prose,
    Key(Key),
    /// A key, though it may have been meant as more of a sentence.
    Doubtful(Key),
    /// Prose, though it may have been meant as this key.
    NearKey(Key),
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
    for colon in scan::forwards(entry.raw, any_of([b':'])) {
        let Some(candidate) = candidate(entry, colon).filter(|found| !blanks.touch(found.word.span())) else {
            continue;
        };
        let word = candidate.word;
        let reading = match scope {
            Scope::Header => in_header(candidate, entry, keys),
            Scope::CaseHeader => among_values(candidate, Key::CASE_HEADER),
            Scope::Section(Section::Bindings) => in_bindings(candidate),
            Scope::Section(Section::Deviations) => in_deviation(candidate),
            Scope::Section(section) if keys.is_empty() => in_phase_words(candidate, section.keys()),
            Scope::Section(section) => among_values(candidate, section.keys()),
        };
        let key = match reading {
            Reading::Prose => continue,
            Reading::Key(key) => Some(key),
            Reading::Doubtful(key) => {
                let place = match key {
                    Key::Watch => "follow it with `record=` or `every=`",
                    Key::Example | Key::From if scope == Scope::Header => "start it at the left margin",
                    _ => "put it on a line of its own",
                };
                key_in_sentence(word, place, findings);
                Some(key)
            }
            Reading::NearKey(key) => {
                findings
                    .add(Rule::KeyInSentence, word.span(), format!("`{}:` is read as part of the sentence", word.raw))
                    .help(format!("drop the colon if it is; if it is meant as the key `{}:`, write that once, on a line of its own", key.name()));
                continue;
            }
            Reading::Misspelt(key) => {
                errors::misspelt(Rule::UnknownKey, "key", word, key.name(), findings);
                Some(key)
            }
            Reading::Unknown => {
                let message = format!("{} is not a key that can be used here", word.quoted());
                let help =
                    if scope == Scope::Section(Section::Phases) && Key::among(word.raw, Key::RUN_SCOPED).is_some() {
                        "it belongs to a line under `run-scoped:`; a phase says when it starts with `after:`"
                    } else {
                        "if it is part of a sentence, write it without the colon"
                    };
                errors::once(Rule::UnknownKey, word.span(), &message, help, findings);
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

/// Warns of a key that may have been meant as prose. `remedy` says how to make it plainly a key.
pub fn key_in_sentence(word: Text<'_>, remedy: &str, findings: &mut Findings) {
    findings
        .add(
            Rule::KeyInSentence,
            word.span(),
            format!("`{}:` is read as a key, and ends the sentence before it", word.raw),
        )
        .help(format!("{remedy} if it is a key, and drop the colon if it is not"));
}

fn candidate(entry: Text<'_>, colon: usize) -> Option<Candidate<'_>> {
    let (upto, after) = (&entry.raw[..colon], &entry.raw[colon + 1..]);
    let mut before = upto[..scan::back_until(upto, outside(b'a'..=b'z'))]
        .trim_end_matches(|letter: char| letter.is_alphanumeric() || matches!(letter, '-' | '_' | '‑' | '–'));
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

fn in_phase_words(candidate: Candidate<'_>, keys: &[Key]) -> Reading {
    let Candidate { word, spacing, before, after } = candidate;
    let names_form = matches!(word.raw, "harness" | "human" | "system")
        || spacing == Spacing::OneSpace && matches!(candidate.previous_word(), Some("runs" | "convenes"));
    if names_form || before.ends_with('(') {
        return Reading::Prose;
    }
    if let Some(key) = Key::among(word.raw, keys) {
        return match key {
            _ if spacing.is_apart() => Reading::Key(key),
            Key::Owner | Key::After if stands_later(key, after) => Reading::NearKey(key),
            Key::Owner | Key::After | Key::Automation | Key::NotBefore => Reading::Key(key),
            _ => Reading::Doubtful(key),
        };
    }
    let meant = if spacing.is_apart() {
        nearest(word.raw, keys, Key::name)
    } else {
        [Key::Automation, Key::NotBefore].into_iter().find(|key| slips(word.raw, key.name(), 1).is_some())
    };
    match meant {
        // Many short words are one slip from these, and neither decides who acts or in what order.
        Some(key @ (Key::By | Key::Under)) if spacing == Spacing::LineStart && !opens_with_figure(after) => {
            Reading::NearKey(key)
        }
        _ => meant.map_or(Reading::Prose, Reading::Misspelt),
    }
}

/// Whether `rest` has the key on a later line, where it stands apart.
fn stands_later(key: Key, rest: &str) -> bool {
    let rest = Text::whole(&rest[..rest.floor_char_boundary(LOOK_AHEAD)]);
    let line = rest.first_line();
    !line.raw.contains(':')
        && rest.words().any(|word| {
            word.start > line.end()
                && word.raw.strip_suffix(':') == Some(key.name())
                && rest.spacing_at(word.start).is_apart()
        })
}

fn opens_with_figure(value: &str) -> bool {
    value.trim_start().starts_with(|next: char| next.is_ascii_digit())
}

/// Whether the word opens a line that is deeper than the sentence's own key, as wrapped words do.
fn continues_sentence(candidate: Candidate<'_>, entry: Text<'_>, key: &Token<'_>) -> bool {
    let indent = |before: &str| {
        let line = before.trim_end_matches(|space: char| space.is_whitespace() && !matches!(space, '\n' | '\r'));
        before.len() - line.len()
    };
    candidate.spacing == Spacing::LineStart
        && key.key() != Some(Key::Process)
        && indent(candidate.before) > indent(entry.between(entry.start, key.start).raw)
}

fn in_header(candidate: Candidate<'_>, entry: Text<'_>, found: &[Token<'_>]) -> Reading {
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
    let is_wrapped = || found.last().is_some_and(|last| continues_sentence(candidate, entry, last));
    let opens_with_setting =
        || candidate.value().split_whitespace().take(2).any(|word| word.contains('=') || word.starts_with('<'));
    match Key::among(word.raw, Key::HEADER) {
        Some(key @ (Key::Example | Key::From)) if is_wrapped() => Reading::Doubtful(key),
        Some(Key::Watch) if !opens_with_setting() => {
            if spacing.is_apart() {
                Reading::Doubtful(Key::Watch)
            } else {
                Reading::Prose
            }
        }
        Some(key) if spacing.is_apart() => Reading::Key(key),
        Some(Key::Example | Key::From) => Reading::Prose,
        Some(key @ (Key::Carries | Key::Watch)) => Reading::Key(key),
        // A header has few keys before its sentences, so the search stays short.
        Some(key) if found.iter().take(Key::HEADER.len()).any(|seen| seen.key() == Some(key)) => Reading::Prose,
        Some(key) => Reading::Key(key),
        None if spacing.is_apart() => match nearest(word.raw, Key::HEADER, Key::name) {
            Some(key @ (Key::Id | Key::From | Key::Example | Key::Owner | Key::Goal)) if is_wrapped() => {
                Reading::NearKey(key)
            }
            meant => meant.map_or(Reading::Prose, Reading::Misspelt),
        },
        None => Reading::Prose,
    }
}

fn in_bindings(candidate: Candidate<'_>) -> Reading {
    match Key::among(candidate.word.raw, Key::BINDINGS) {
        _ if candidate.before.is_empty() => among_values(candidate, Key::BINDINGS),
        Some(key) if candidate.spacing.is_apart() || key == Key::Systems => Reading::Key(key),
        Some(Key::Data) if candidate.before.trim_end().ends_with(')') => Reading::Key(Key::Data),
        _ => Reading::Prose,
    }
}

fn in_deviation(candidate: Candidate<'_>) -> Reading {
    let Candidate { word, spacing, before, after } = candidate;
    let is_target = || before.trim_end().ends_with(ARROW_HEADS);
    let is_counted = || opens_with_figure(after);
    let in_sentence = || {
        spacing == Spacing::OneSpace && before.trim_end().ends_with(char::is_alphabetic)
            || matches!(candidate.previous_word(), Some("the" | "a" | "its" | "their" | "our"))
    };
    match word.raw {
        "limit" if is_target() => Reading::Prose,
        "limit" if !in_sentence() => Reading::Key(Key::Limit),
        "limit" if candidate.value().trim_end_matches('.').parse::<u32>().is_ok_and(|count| count > 0) => {
            Reading::Doubtful(Key::Limit)
        }
        // What is no limit here has an error of its own.
        "limit"
            if is_counted()
                || !candidate.value().contains(char::is_whitespace)
                || candidate.value().starts_with('<') =>
        {
            Reading::Key(Key::Limit)
        }
        "limit" => Reading::NearKey(Key::Limit),
        other if is_counted() && !is_target() && slips(other, "limit", 1).is_some() => Reading::Misspelt(Key::Limit),
        _ => Reading::Prose,
    }
}
