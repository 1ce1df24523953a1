//! How the header cites other things: ids, the document that it came from, and its agreement.

use super::{Lowering, version_number};
use crate::diagnostic::{Findings, Rule};
use crate::syntax::Text;

/// What `from:` names.
#[derive(Clone, Copy, Debug)]
pub struct Origin<'s> {
    /// The organization that it was copied from. `None` for a reference process.
    pub owner: Option<Text<'s>>,
    pub id: Text<'s>,
    pub version: u32,
}

impl<'s> Lowering<'s, '_> {
    pub(super) fn origin(&mut self, from: Text<'s>) -> Option<Origin<'s>> {
        if self.has_blank(from) {
            return None;
        }
        let (rest, version) = self.split_version(from);
        let id = rest.words().next_back().unwrap_or(from);
        let owner = Some(rest.before(id.start)).filter(|owner| !owner.is_empty());
        let message = match version.and_then(|version| version_number(version.raw)) {
            None => "`from:` does not end in the version that was adopted or copied".to_owned(),
            Some(_) if !is_id(id.raw) => format!("{} is not the id of a process", rest.quoted()),
            Some(_) if owner.is_none() && !id.raw.starts_with("ref/") => {
                format!("{} is not a reference process, and `from:` does not say whose it is", id.quoted())
            }
            Some(version) => return Some(Origin { owner, id, version }),
        };
        self.findings
            .add(Rule::BadFrom, from.span(), message)
            .help("write `from: ref/domain/slug v1`, or `from: their.example team/slug v1` for a copy");
        None
    }

    pub(super) fn check_agreement(&mut self, value: Text<'s>) {
        if self.has_blank(value) {
            return;
        }
        let mut words = value.words();
        let (place, message) = match [(); 4].map(|()| words.next()) {
            [Some(_), Some(version), Some(_), None] if version_number(version.raw).is_none() => {
                (version, format!("{} is not a version, such as `v1`", version.quoted()))
            }
            [Some(_), Some(_), Some(digest), None] if !is_digest(digest.raw) => {
                (digest, "this is not `sha256:` followed by 64 of the characters 0-9 and a-f".to_owned())
            }
            [Some(_), Some(_), Some(_), None] => return,
            _ => (value, "`confidential-under:` needs an agreement's identifier, version and digest".to_owned()),
        };
        self.findings
            .add(Rule::BadAgreement, place.span(), message)
            .help("copy all three from the agreement, as in `nda_41 v1 sha256:…`");
    }
}

/// `team/slug`, or `ref/domain/slug`.
pub fn is_id(id: &str) -> bool {
    id.split('/').count() == if id.starts_with("ref/") { 3 } else { 2 }
        && !id.split('/').any(str::is_empty)
        && !id.contains(|character: char| character.is_whitespace() || character.is_uppercase())
}

pub(crate) fn check_id(id: Text<'_>, findings: &mut Findings) {
    if !is_id(id.raw) {
        let (form, slashes) =
            if id.raw.starts_with("ref/") { ("ref/domain/slug", "two slashes") } else { ("team/slug", "one slash") };
        findings
            .add(Rule::BadId, id.span(), format!("the id {} is not in the form `{form}`", id.quoted()))
            .help(format!("write it in lower case, with {slashes} and no spaces"));
    }
}

fn is_digest(word: &str) -> bool {
    word.parse::<crate::digest::Digest>().is_ok() && !word.contains(char::is_uppercase)
}
