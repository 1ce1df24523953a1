//! Removes values shaped like credentials from text.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

const REMOVED: &[u8] = b"[credential removed]";
/// No pattern matches less, so short text never pays for compiling them.
const SHORTEST: usize = 9;

/// Values whose own shape gives them away.
static SELF_EVIDENT: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?s:-----BEGIN\ [A-Z\ ]*PRIVATE\ KEY[A-Z\ ]*-----.*?(?:-----END\ [A-Z\ ]*-----|\z))
        | \b(?: sk-[A-Za-z0-9_-]*(?:[A-Za-z0-9]{16}|[A-Z][A-Za-z0-9_-]{12})[A-Za-z0-9_-]*
              | (?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|hf|npm|gsk|shpat|dop_v1)_[A-Za-z0-9_]*[A-Za-z0-9]{16}[A-Za-z0-9_]*
              | (?:glpat|xox[abeprs]|xapp|pypi-AgE[A-Za-z0-9]*)-[A-Za-z0-9_-]{10,}
              | (?:AKIA|ASIA)[A-Z0-9]{16}\b
              | (?:AIza|ya29\.|SG\.)[A-Za-z0-9_.-]{30,}
              | eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*
              | hooks\.slack\.com/services/[A-Za-z0-9/]+ )",
    )
});

/// Values given away by what stands before them.
static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"://[^\s/:@]*:(?<in_address>[^\s/]+)@
        | (?i:\b(?:bearer|authorization:\ *basic))\ +(?<bearer>[A-Za-z0-9._~+/=-]{8,})
        | (?i:password|passwd|passphrase|\bpwd)["']?(?<joined>\ *[:=]\ *|\ is\ )
          (?:"(?<double_quoted>[^"\n]*)"|'(?<single_quoted>[^'\n]*)'|(?<password>\S+))
        | (?i:secret|token|credentials?|key|\bsig|signature)["']?(?:\ *[:=]\ *|\ is\ )["']?(?<token>[A-Za-z0-9._~+/=!@$%*-]{8,})"#,
    )
});

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).ignore_whitespace(true).build().expect("the pattern is a constant")
}

pub fn remove_credentials(text: &mut String) {
    if text.len() < SHORTEST {
        return;
    }
    let first = SELF_EVIDENT.replace_all(text.as_bytes(), REMOVED);
    let second = LABELLED.replace_all(&first, without_value);
    if matches!(first, Cow::Owned(_)) || matches!(second, Cow::Owned(_)) {
        *text = String::from_utf8_lossy(&second).into_owned();
    }
}

fn without_value(found: &Captures<'_>) -> Vec<u8> {
    let whole = found.get_match();
    let assigned = found.name("joined").is_some_and(|joined| joined.as_bytes() != b" is ");
    let password = ["password", "double_quoted", "single_quoted"].into_iter().find_map(|name| found.name(name));
    let is_no_value =
        |value: &[u8]| [&b"[credential"[..], b"null", b"true", b"false"].iter().any(|word| value.starts_with(word));
    let password =
        password.filter(|value| !is_no_value(value.as_bytes()) && (assigned || !reads_as_words(value.as_bytes())));
    let token = found.name("bearer").or(found.name("token")).filter(|value| !reads_as_words(value.as_bytes()));
    let Some(value) = found.name("in_address").or(password).or(token) else { return whole.as_bytes().to_vec() };
    let bytes = whole.as_bytes();
    [&bytes[..value.start() - whole.start()], REMOVED, &bytes[value.end() - whole.start()..]].concat()
}

/// `quarterly-report`, `PROJ-1234` and `2031-05-01` do; a stretch that mixes letters with digits, or
/// keeps changing case, does not.
fn reads_as_words(value: &[u8]) -> bool {
    value.split(|byte| b"-_./".contains(byte)).all(|part| {
        let mixed = part.iter().any(u8::is_ascii_digit) && part.iter().any(u8::is_ascii_alphabetic);
        let humps = part.windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
        part.len() < 6 || (!mixed && humps.count() < 3 && part.len() < 28)
    })
}

#[cfg(test)]
mod tests {
    use super::remove_credentials;

    fn cleaned(text: &str) -> String {
        let mut text = text.to_owned();
        remove_credentials(&mut text);
        text
    }

    #[test]
    fn credentials_go_and_their_surroundings_stay() {
        let filler = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6";
        for (before, value, after) in [
            ("use ", format!("sk-proj-{filler}"), " please"),
            ("é ", format!("ghp_{filler}"), ", é"),
            ("", format!("AKIA{}", "Q7".repeat(8)), "."),
            ("", format!("xoxb-1234567890-{filler}"), ""),
            ("jwt ", format!("eyJ{filler}.{filler}.{filler}"), ""),
            ("Authorization: Bearer ", filler.into(), "\nnext"),
            ("postgres://app:", "p@ss".into(), "@db.example/x"),
            ("password: ", "swordfish".into(), " then log in"),
            ("the password is ", "hunter2x".into(), ""),
            ("DB_PASSWORD=\"", "two words".into(), "\" x"),
            ("{\"api_key\": \"", filler.into(), "\"}"),
            ("AWS_SECRET_ACCESS_KEY=", format!("{filler}/a+b"), ""),
            ("https://x.example/?token=", filler.into(), "&page=2"),
            ("a\n", format!("-----BEGIN RSA PRIVATE KEY-----\n{filler}\n-----END RSA PRIVATE KEY-----"), "\nb"),
            ("cut short ", format!("-----BEGIN PRIVATE KEY-----\n{filler}"), ""),
        ] {
            let expected = format!("{before}[credential removed]{after}");
            assert_eq!(cleaned(&format!("{before}{value}{after}")), expected);
            assert_eq!(cleaned(&expected), expected);
        }
    }

    #[test]
    fn ordinary_text_stays() {
        for text in [
            "key: blue",
            "key: quarterly-report-2031",
            "issue key: PROJ-123456",
            "the key is consistency",
            "the password is wrong",
            "the bearer instrument was paid",
            "a risk-assessment-for-the-third-quarter and sk-learn-compatible-estimators",
            "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
            "https://example.com:8443/a@b",
            "signature: 2031-05-01",
        ] {
            assert_eq!(cleaned(text), text);
        }
    }
}
