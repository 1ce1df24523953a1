//! Removes values shaped like credentials from text.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

const REMOVED: &[u8] = b"[credential removed]";
/// No pattern matches less, so short text never pays for compiling them.
const SHORTEST: usize = 8;

/// Values whose own shape gives them away. They may follow an escape such as `\n` in a JSON string.
static SELF_EVIDENT: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?<key_file>(?s:-----BEGIN\ [A-Z\ ]*PRIVATE\ KEY[A-Z\ ]*-----.*?(?:-----END\ [A-Z\ ]*-----|\z)))
        | (?:\b|\\[nrt]|_)
          (?<known> sk-[A-Za-z0-9_-]*(?:[A-Za-z0-9]{16}|[A-Z][A-Za-z0-9_-]{12})[A-Za-z0-9_-]*
              | (?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|hf|npm|gsk|shpat|dop_v1)_\w*[A-Za-z0-9]{16}\w*
              | aproc_[A-Za-z0-9_-]{43}
              | (?:glpat|xox[abeprs]|xapp)-[A-Za-z0-9_-]{10,}
              | (?:AKIA|ASIA)[A-Z0-9]{16}\b
              | (?:AIza|ya29\.|SG\.|pypi-AgE)[A-Za-z0-9_.-]{30,}
              | eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*
              | hooks\.slack\.com/services/[A-Za-z0-9/]+ )
        | ://[^\s/:@]*:(?<in_address>[^\s/?\#]+|[^\s/?\#0-9][^\s?\#@]*)@
        | (?:://|\s(?:-u|--user)\ [^\s:]+:)(?<maybe>[^\s/:@?\#]{6,})(?:@|\s|\z)",
    )
});

/// Values given away by what stands before them, through any quotes or Markdown around either.
static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"(?: (?<flag>--)? (?i:password|passwd|passphrase|\bpwd)
             | (?<secret>(?i:secret|token|credentials?|\bsig|\bbearer|authorization:\ *basic
                           |(?:api|access|secret|private|auth|signing|licen[sc]e)[\ _-]?key))
             | (?<key>(?:\b|_)(?i:key)|Key) )
           (?<closing>[*`"'\\]*)
           (?: [\ \t]*(?<assigned>=>|:=|[:=]|\ is:)[*]*\s{0,8}(?:\*\*)? | \ is\ | (?<beside>[\ \t]+) )
           (?: \\?"(?<double>[^"\\\n]*(?:\\[^"\n][^"\\\n]*)*)\\?" | '(?<single>[^'\n]*)' | `(?<code>[^`\n]*)`
             | (?<bare>[^\s"'`:=][^\s"`,;&]*) )"#,
    )
});

pub(super) fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).ignore_whitespace(true).build().expect("the pattern is a constant")
}

pub fn remove_credentials(text: &mut String) {
    if text.len() >= SHORTEST {
        remove(text, &SELF_EVIDENT, evident_value);
        remove(text, &LABELLED, labelled_value);
    }
}

/// Replaces the value that `pick` finds in each match.
fn remove(text: &mut String, pattern: &Regex, pick: fn(&Captures<'_>, &[u8]) -> Pick) {
    let (bytes, mut kept, mut copied, mut from) = (text.as_bytes(), Vec::new(), 0, 0);
    while let Some(found) = pattern.captures_at(bytes, from) {
        match pick(&found, bytes) {
            Pick::Secret(value) => {
                kept.extend([&bytes[copied..value.start], REMOVED].concat());
                (copied, from) = (value.end, value.end);
            }
            Pick::GoOnFrom(offset) => from = offset,
        }
    }
    if copied > 0 {
        kept.extend(&bytes[copied..]);
        *text = String::from_utf8_lossy(&kept).into_owned();
    }
}

enum Pick {
    Secret(std::ops::Range<usize>),
    GoOnFrom(usize),
}

fn evident_value(found: &Captures<'_>, _: &[u8]) -> Pick {
    let certain = ["key_file", "known", "in_address"].into_iter().find_map(|name| found.name(name));
    let is_host = |maybe: &regex::bytes::Match<'_>| {
        found[0].starts_with(b"://") && (!found[0].ends_with(b"@") || maybe.len() < 20)
    };
    let likely = found.name("maybe").filter(|maybe| !is_host(maybe) && is_scrambled(maybe.as_bytes(), 6));
    certain.or(likely).map_or(Pick::GoOnFrom(found.get_match().end()), |value| Pick::Secret(value.range()))
}

fn labelled_value(found: &Captures<'_>, text: &[u8]) -> Pick {
    let has = |name| found.name(name).is_some_and(|part| !part.is_empty());
    let Some(whole) = ["double", "single", "code", "bare"].into_iter().find_map(|name| found.name(name)) else {
        return Pick::GoOnFrom(found.get_match().end());
    };
    let is_password = !has("secret") && !has("key");
    // An unquoted value in JSON, or a token in a query, ends where the next member begins.
    let is_member = has("bare") && (!is_password || found["closing"].ends_with(b"\""));
    let value = whole.as_bytes().split(|byte| is_member && b"}])<".contains(byte)).next().unwrap_or_default();
    let is_secret = match value {
        [b'/' | b'[' | b'{' | b'<', ..] if has("bare") && !is_scrambled(value, 16) => false,
        b"null" | b"true" | b"false" | REMOVED => false,
        _ if is_password && (has("assigned") || has("flag")) => value.len() >= 3,
        _ if is_password => is_scrambled(value, 6),
        _ if has("key") => is_scrambled(value, 20),
        _ if has("beside") => is_scrambled(value, 12),
        _ => value.len() >= 8 && is_scrambled(value, 6),
    };
    // A short value that is no secret may be the next label, as in "secret password: …".
    if !is_secret {
        return Pick::GoOnFrom(if whole.len() < 256 { whole.start() } else { whole.end() });
    }
    // An unquoted password may hold any punctuation, and runs to the next space.
    let rest = text[whole.end()..]
        .iter()
        .take_while(|byte| has("bare") && !is_member && !byte.is_ascii_whitespace() && **byte != b'"');
    Pick::Secret(whole.start()..whole.start() + value.len() + rest.count())
}

/// Whether some stretch of at least that length mixes letters with digits, or keeps changing case.
/// `quarterly-report`, `PROJ-123456` and `2031-05-01` have none.
fn is_scrambled(value: &[u8], length: usize) -> bool {
    value.split(|byte| b"-_./:".contains(byte)).filter(|part| part.len() >= length).any(|part| {
        let mixed = part.iter().any(u8::is_ascii_digit) && part.iter().any(u8::is_ascii_alphabetic);
        let humps = part.windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
        mixed || humps.count() >= 3 || part.len() >= 28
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
            ("/sign-in/", format!("aproc_{}", &"-a_".repeat(15)[..43]), " today"),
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
            ("**Password:** ", "hunter2xyz".into(), ""),
            ("'password' => '", "hunter2xyz".into(), "'"),
            ("password:\t", "swordfish".into(), ""),
            ("the secret password is: ", "swordfish".into(), ""),
            ("token: `", filler.into(), "`"),
            ("**API key**: ", filler.into(), ""),
            ("API key ", filler.into(), " works"),
            ("deploy --token ", filler.into(), " now"),
            ("db --password ", "swordfish".into(), " now"),
            ("curl -u admin:", "hunter2xyz".into(), " x"),
            ("Authorization: token ", filler.into(), ""),
            (r#"{\"password\":\""#, "swordfish".into(), r#"\"}"#),
            (r#""one\n"#, format!("ghp_{filler}"), "\""),
            ("https://", filler.into(), "@git.example/x"),
            ("postgres://app:", "ab/cd1234".into(), "@db"),
            ("{\"password\":", "12345".into(), ",\"amount\":250}"),
            ("key: ", filler.into(), ""),
            ("cut short ", format!("-----BEGIN PRIVATE KEY-----\n{filler}"), ""),
        ] {
            let expected = format!("{before}[credential removed]{after}");
            assert_eq!(cleaned(&format!("{before}{value}{after}")), expected);
            assert_eq!(cleaned(&expected), expected);
        }
    }

    #[test]
    fn text_made_of_labels_is_read_once() {
        for label in ["key=-", "token=a,", "key ", "\"key\":\"", "://a:"] {
            let text = label.repeat(50_000);
            assert_eq!(cleaned(&text), text);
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
            r#"{"has_password":1,"amount":250,"customer":"c-1"}"#,
            "S3 key: invoices/2027Q1/report.pdf",
            "the turkey is 12pounds",
            "PWD=/home/dana/project",
            "http://localhost:8080?email=a@b.example",
            "see https://server123.example.com for more",
            "idempotency key: 3126fc9d744a1530-draft-0",
            "docker run -u 1000:1000 image",
            "reset the password for customer42",
        ] {
            assert_eq!(cleaned(text), text);
        }
    }
}
