//! The keys of one entry: given twice, left empty, or written without their colon.

use crate::diagnostic::{Findings, Rule};
use crate::syntax::tree::Field;
use crate::syntax::{Blanks, Key, Spacing, Text, missing_colon};

pub(super) struct Fields<'s, 'a> {
    all: &'a [Field<'s>],
    /// One bit for each key that is given.
    given: u64,
    /// A key was not understood, so one that seems to be missing may be that one.
    pub damaged: bool,
}

impl<'s, 'a> Fields<'s, 'a> {
    pub fn read(all: &'a [Field<'s>], findings: &mut Findings) -> Self {
        let given: u64 = all.iter().filter_map(|field| field.key).fold(0, |given, key| given | 1 << key as u32);
        if given.count_ones() as usize == all.len() && !all.iter().any(|field| field.value.is_empty()) {
            return Self { all, given, damaged: false };
        }
        let mut firsts = [None; Key::ALL.len()];
        for field in all {
            let Some(key) = field.key.filter(|key| key.name() == field.label.raw) else { continue };
            if field.value.is_empty() {
                findings
                    .add(Rule::EmptyValue, field.label.span(), format!("nothing follows `{}:`", key.name()))
                    .help("write its value after the colon");
            }
            match firsts[key as usize] {
                Some(first) if !matches!(key, Key::Carries | Key::Watch) => {
                    findings
                        .add(Rule::DuplicateKey, field.label.span(), format!("`{}:` is given twice", key.name()))
                        .related(first, "it is first given here")
                        .help("keep one; if the other is part of a sentence, write it without the colon");
                }
                _ => firsts[key as usize] = Some(field.label.span()),
            }
        }
        Self { all, given, damaged: all.iter().any(|field| field.key.is_none()) }
    }

    pub fn has(&self, key: Key) -> bool {
        self.given & 1 << key as u32 != 0
    }

    /// Whether to report that `key` is missing.
    pub fn lacks(&self, key: Key) -> bool {
        !self.damaged && !self.has(key)
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<Text<'s>> {
        if !self.has(key) {
            return None;
        }
        self.all.iter().find(|field| field.key == Some(key) && !field.value.is_empty()).map(|field| field.value)
    }

    /// A short value, without the comma or full stop that may part it from the next key.
    #[inline]
    pub fn short(&self, key: Key) -> Option<Text<'s>> {
        self.get(key)
            .map(|value| Some(value.trim_end_matches(&[',', ';'])).filter(|rest| !rest.is_empty()).unwrap_or(value))
    }

    /// Finds one of `keys` that has lost its colon, and so has become part of a value.
    pub fn bare_key(&self, keys: &[Key], blanks: &Blanks) -> Option<Text<'s>> {
        self.all.iter().filter(|field| field.key.is_some() && !field.value.is_one_word()).find_map(|field| {
            let is_sentence = matches!(
                field.key,
                Some(Key::Process | Key::Trigger | Key::Carries | Key::Watch | Key::Concurrency | Key::Goal | Key::On)
            );
            self.bare_key_in(field.value, is_sentence, keys, blanks)
        })
    }

    pub fn bare_key_in(
        &self,
        text: Text<'s>,
        mut is_sentence: bool,
        keys: &[Key],
        blanks: &Blanks,
    ) -> Option<Text<'s>> {
        let is_wanted = |key: &Key| *key == Key::Carries || !self.has(*key);
        let initial = |word: &str| word.bytes().next().map_or(0, |first| 1_u64 << (first % 64));
        let initials = keys.iter().filter(|key| is_wanted(key)).fold(0, |all, key| all | initial(key.name()));
        let mut words = text.words();
        let mut previous = words.next()?;
        for word in words {
            is_sentence = is_sentence
                || previous.raw.ends_with(',')
                || matches!(previous.raw, "when" | "once" | "if" | "whichever");
            previous = word;
            if initials & initial(word.raw) == 0 {
                continue;
            }
            let name = word.trim_end_matches(&[';', '=', '.', '：']);
            let Some(key) = Key::among(name.raw, keys).filter(is_wanted) else { continue };
            let next = text.between(word.end(), text.end()).words().next().map_or("", |next| next.raw);
            let is_key = match text.spacing_at(word.start) {
                _ if next.starts_with(':') || matches!(key, Key::NotBefore | Key::BoundedBy) => true,
                Spacing::Gap => true,
                Spacing::LineStart if key == Key::Carries => {
                    text.after(word.end()).words().nth(1).is_some_and(Text::is_dash)
                }
                Spacing::LineStart => !is_sentence,
                _ => !is_sentence && key != Key::After && next.starts_with(|first: char| first.is_ascii_digit()),
            };
            if is_key && !next.is_empty() && !blanks.touch(word.span()) {
                return Some(name);
            }
        }
        None
    }

    pub fn report_bare(&mut self, key: Text<'_>, findings: &mut Findings) {
        missing_colon(key, findings).help("without one, it is read as more of the words before it");
        self.damaged = true;
    }
}
