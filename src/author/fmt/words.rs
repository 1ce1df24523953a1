//! Where a line may end. Some words read differently at the start of a line, and those never land there.

use unicode_width::UnicodeWidthStr as _;

use crate::syntax::{Blanks, Key, Kind, Text, atoms};

/// What parts a word from the one before it, from the closest to the farthest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Join {
    /// One space, however long the line gets.
    Glued,
    /// Several spaces, however long the line gets.
    Gap,
    /// One space, unless the phrase that both words are in is longer than a line.
    Close,
    Free,
    Line,
    /// An empty line.
    Paragraph,
}

impl Join {
    /// What some white space amounts to, if it is kept as it is.
    pub fn of(space: &str) -> Self {
        let count = |ending: u8| space.bytes().filter(|&byte| byte == ending).count();
        match count(b'\n').max(count(b'\r')) {
            0 if space == "\t" || space.chars().count() > 1 => Self::Gap,
            0 => Self::Glued,
            1 => Self::Line,
            _ => Self::Paragraph,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Word<'s> {
    pub text: Text<'s>,
    pub join: Join,
}

impl Word<'_> {
    pub fn width(&self) -> usize {
        self.text.raw.width()
    }

    /// Takes away the chance of a line break before it, or some of that chance.
    pub fn tighten(&mut self, join: Join) {
        if self.join <= Join::Free {
            self.join = self.join.min(join);
        }
    }
}

/// With each line break and gap where the author put it.
pub(super) fn as_written(text: Text<'_>) -> Vec<Word<'_>> {
    let mut end = text.trim().start;
    let word = |word| {
        let word: Text<'_> = word;
        Word { text: word, join: Join::of(text.between(std::mem::replace(&mut end, word.end()), word.start).raw) }
    };
    text.words().map(word).collect()
}

/// Words that are free to wrap, in a place where `keys` have a meaning. Paragraphs and lists keep their lines.
pub(super) fn prose<'s>(text: Text<'s>, keys: &[Key], blanks: &Blanks) -> Vec<Word<'s>> {
    let mut words = as_written(text);
    // One dash that opens a line is a sentence that wrapped there.
    let has_dashed_list = words.iter().filter(|word| word.join >= Join::Line && is_dash(word.text)).count() > 1;
    for index in 1..words.len() {
        let Word { text: word, join } = words[index];
        let is_bullet = matches!(word.raw, "*" | "•" | "#") || has_dashed_list && is_dash(word);
        let blank = blanks.containing(word.start).filter(|blank| blank.start < word.start);
        words[index].join = match join {
            Join::Paragraph => join,
            Join::Line if is_bullet => join,
            _ if is_bullet || is_misread_first(words[index - 1].text, &words[index..], keys) => Join::Glued,
            _ if blank.is_some() => Join::Close,
            _ => Join::Free,
        };
    }
    words
}

fn is_dash(word: Text<'_>) -> bool {
    !word.raw.starts_with(char::is_alphanumeric) && kinds(word).eq([Kind::Dash])
}

pub(super) fn is_arrow(word: Text<'_>) -> bool {
    !word.raw.bytes().all(|byte| byte.is_ascii() && byte != b'>') && kinds(word).any(|kind| kind == Kind::Arrow)
}

fn kinds(word: Text<'_>) -> impl Iterator<Item = Kind> {
    atoms(word, &Blanks::default()).into_iter().map(|token| token.kind)
}

/// Whether a line that started with `rest` could be taken for a key, a heading, a phase or another item.
fn is_misread_first(previous: Text<'_>, rest: &[Word<'_>], keys: &[Key]) -> bool {
    let at = |index: usize| rest.get(index).map(|word| word.text).unwrap_or_default();
    let bare = |word: Text<'_>| word.raw.trim_end_matches(['.', ',', ';', '=', '：']).len();
    let (word, next) = (at(0), at(1));
    let is_form = || matches!(at(2).raw.split(':').next(), Some("harness" | "human" | "system" | "runs" | "convenes"));
    word.raw.split_once(':').is_some_and(|(_, after)| !after.starts_with("//"))
        || Key::among(&word.raw[..bare(word)], keys).is_some()
        || matches!((word.raw, next.raw), ("fed", "by:") | ("not", "before:") | (_, ":"))
        || is_dash(word)
        || is_dash(next) && (keys.contains(&Key::Carries) || is_form())
        || keys.contains(&Key::Carries) && matches!(&previous.raw[..bare(previous)], "required" | "optional")
}

/// Lets a line end before the words that `starts_phrase` picks by themselves and the word before, and
/// elsewhere only in a phrase that is longer than a line.
pub(super) fn keep_phrases(words: &mut [Word<'_>], mut starts_phrase: impl FnMut(Text<'_>, Text<'_>) -> bool) {
    for index in 1..words.len() {
        if !starts_phrase(words[index - 1].text, words[index].text) {
            words[index].tighten(Join::Close);
        }
    }
}

/// The width of `words` on one line. `None` if they have to take more.
pub(super) fn width(words: &[Word<'_>]) -> Option<usize> {
    let (first, rest) = words.split_first()?;
    rest.iter().try_fold(first.width(), |sum, word| match word.join {
        Join::Line | Join::Paragraph => None,
        Join::Gap => Some(sum + super::sheet::GAP + word.width()),
        _ => Some(sum + 1 + word.width()),
    })
}
