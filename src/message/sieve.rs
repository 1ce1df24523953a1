//! Removes credentials from text that comes in pieces, cut anywhere.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::credentials::compile;
use super::remove_credentials;

/// Above the longest private key in use.
const MOST_HELD: usize = 32 << 10;
/// What is kept of a line that is left out, in case it ends on a label.
const CONTEXT: usize = 256;
const LEFT_OUT: &str = "[a long line was left out]\n";
const KEY_OPENING: &str = "-----BEGIN PRIVATE KEY-----";

/// Anything that may begin a label, from which no line has yet ended without promising a value.
static UNSETTLED: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?i:passw|passphrase|pwd|secret|token|credential|\bsig|bearer|auth|key|api|access|private|licen[sc]e
            |-u\b|--user|-----BEGIN)
          (?:[^\n]*[:=>*]\s+)* [^\n]* \z",
    )
});

static KEY_EDGE: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?<begin>-----BEGIN\ [A-Z\ ]*PRIVATE\ KEY)|-----END\ [A-Z\ ]*-----"));

/// Lets text through a word at a time, and holds back whatever the text to come could make a credential.
#[derive(Default)]
pub struct Sieve {
    held: String,
    /// What is held begins in a line that was too long to hold.
    is_skipping: bool,
}

impl Sieve {
    /// Takes more text, and returns what can now be shown.
    pub fn pour(&mut self, more: &str) -> String {
        self.held.push_str(more);
        let settled = if more.bytes().any(|byte| byte.is_ascii_whitespace()) { self.settled() } else { 0 };
        let mut shown = self.release(settled);
        if self.held.len() > MOST_HELD {
            let opening = if open_key(self.held.as_bytes()).is_some() { KEY_OPENING } else { "" };
            self.held.replace_range(..self.held.floor_char_boundary(self.held.len() - CONTEXT), opening);
            if !std::mem::replace(&mut self.is_skipping, true) {
                shown.push_str(LEFT_OUT);
            }
        }
        shown
    }

    /// What was held back, now that no more will come.
    pub fn finish(&mut self) -> String {
        self.release(self.held.len())
    }

    fn settled(&self) -> usize {
        let text = self.held.as_bytes();
        let word_start = |at: usize| text[..at].iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1);
        let mut end = word_start(text.len());
        while let Some(at) = open_key(&text[..end]).or_else(|| Some(UNSETTLED.find(&text[..end])?.start())) {
            end = word_start(at);
        }
        end
    }

    fn release(&mut self, end: usize) -> String {
        if end == 0 {
            return String::new();
        }
        // White space came before it, which some labels need.
        let mut text = format!(" {}", self.held.drain(..end).as_str());
        remove_credentials(&mut text);
        if !self.is_skipping {
            return text.split_off(1);
        }
        let rest = text.split_once('\n').map(|(_, rest)| rest.to_owned());
        self.is_skipping = rest.is_none();
        rest.unwrap_or_default()
    }
}

/// Where a private key begins that has not ended.
fn open_key(text: &[u8]) -> Option<usize> {
    KEY_EDGE.captures_iter(text).fold(None, |open, edge| edge.name("begin").map(|begin| open.unwrap_or(begin.start())))
}

#[cfg(test)]
mod tests {
    use super::{LEFT_OUT, MOST_HELD, Sieve, remove_credentials};

    const SECRET: &str = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6";

    fn poured(text: &str, mut length: impl FnMut() -> usize) -> String {
        let (mut sieve, mut shown, mut rest) = (Sieve::default(), String::new(), text);
        while !rest.is_empty() {
            let (more, later) = rest.split_at(rest.ceil_char_boundary(length()));
            (shown, rest) = (shown + &sieve.pour(more), later);
            assert!(sieve.held.len() <= MOST_HELD);
        }
        shown + &sieve.finish()
    }

    #[test]
    fn text_cut_anywhere_comes_out_as_it_would_whole() {
        let parts = [
            "ghp_#",
            "password: swordfish",
            "the password is hunter2x",
            "DB_PASSWORD=\"two words\"",
            "password:\n  'two words'",
            "**API key**:\r\n#",
            "api key: abc123def456",
            "Authorization: Basic #",
            "curl -u admin:hunter2xyz",
            "db --password swordfish",
            "postgres://app:p@ss@db",
            "-----BEGIN RSA PRIVATE KEY-----\n#\n#\n-----END RSA PRIVATE KEY-----",
            "é plain words",
            "500 tokens",
            "next:",
        ];
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..400 {
            let part = |_| format!("{}{}", parts[random.usize(..parts.len())], [" ", "\n", "\r\n"][random.usize(..3)]);
            let text = format!("so {}", (0..5).map(part).collect::<String>().replace('#', SECRET));
            let (mut whole, most) = (text.clone(), random.usize(1..30));
            remove_credentials(&mut whole);
            assert_eq!(poured(&text, || random.usize(1..=most)), whole, "{text}");
        }
    }

    #[test]
    fn plain_words_are_not_held_back() {
        let mut sieve = Sieve::default();
        assert_eq!(
            ["reading the fi", "les\n", "used 500 tokens\n"].map(|more| sieve.pour(more)),
            ["reading the ", "files\n", "used 500 tokens\n"]
        );
    }

    #[test]
    fn what_is_too_long_to_hold_is_left_out_with_its_secret() {
        let long = SECRET.repeat(3000);
        let key =
            format!("-----BEGIN PRIVATE KEY-----\n{}-----END PRIVATE KEY-----", format!("{SECRET}\n").repeat(3000));
        for held in [format!("password=\"{long} {long}\""), key] {
            assert_eq!(poured(&format!("before\n{held}\nafter"), || 4000), format!("before\n{LEFT_OUT}after"));
        }
    }
}
