//! Reads the reply of an agent that has only text to reply in. Marks such as `[aproc: refused]` say what it is,
//! since no ordinary word could: a delivery may well begin "Question:" or "Refused".

use std::io::Cursor;

use tokio::task::spawn_blocking;

use super::reply::{MOST_PIECES, Unread, retry_line};
use crate::engine::Reply;
use crate::event::{Content, Piece, PieceName, Shelf};
use crate::message::MOST_WORDS;
use crate::store::Pieces;

/// Each mark is in quotes and inside a line, so that an agent which repeats this has given none.
pub const HOW_TO_REPLY: &str = r#"
How to reply
Do what is wanted, and reply with the result alone. Your reply is handed on as it stands.
To deliver a text file, put its contents between a line "[aproc: file NAME]" and a line "[aproc: end]".
Only if you cannot give the result, begin your reply with a mark, and then say why:
- to ask the owner something first, begin with "[aproc: question]"
- if what you were given conflicts, begin with "[aproc: conflict]"
- if you will not or cannot do the work, begin with "[aproc: refused]"
If another try could help after you refuse, end with the line "Retry: could help (internal)."
"#;

const OPENING: &str = "[aproc:";
/// What a model may put around a mark.
const DRESSING: &[char] = &['*', '_', '`', '"', '#', ' ', '\t', '\r', '\n'];

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    #[default]
    Delivered,
    Question,
    Conflict,
    Refused,
}

/// `text` as a reply. `attached` are the files that the protocol itself carried.
pub async fn read(agent: &str, text: String, attached: Vec<Piece>, pieces: &Pieces) -> Reply {
    try_read(text, attached, pieces).await.unwrap_or_else(|unread| unread.failure(agent))
}

pub(super) async fn try_read(text: String, mut attached: Vec<Piece>, pieces: &Pieces) -> Result<Reply, Unread> {
    let Spoken { kind, words, files } = Spoken::read(text).map_err(Unread::Bad)?;
    if files.len() > MOST_PIECES {
        return Err(Unread::too_many());
    }
    for (name, contents) in files {
        attached.push(keep(pieces, name, contents.into_bytes()).await?);
    }
    let is_for_now = kind == Kind::Delivered && retry_line(words.trim_end()).is_some();
    reply(if is_for_now { Kind::Refused } else { kind }, words, attached, pieces).await
}

/// The reply of an agent whose kind of reply is known.
pub(super) async fn reply(
    kind: Kind,
    mut words: String,
    mut files: Vec<Piece>,
    pieces: &Pieces,
) -> Result<Reply, Unread> {
    words.truncate(words.trim_end().len());
    let retry = retry_line(&words);
    if words.len() > MOST_WORDS {
        let name = PieceName::try_from("reply.txt".to_owned())?;
        let whole =
            std::mem::replace(&mut words, format!("The reply is longer than 1 MiB, and is in the file {name}."));
        files.push(keep(pieces, name, whole.into_bytes()).await?);
    }
    if files.len() > MOST_PIECES {
        return Err(Unread::too_many());
    }
    files.sort_by(|a, b| a.name.cmp(&b.name));
    files.dedup();
    let mut shelf = Shelf::default();
    for (index, piece) in files.iter().enumerate() {
        shelf.replace(piece);
        if shelf.pieces.len() == index {
            return Err(Unread::Bad(format!("two of its files need the name {}", piece.name)));
        }
    }
    match kind {
        Kind::Refused => Ok(Reply::Refused { words, retry }),
        Kind::Delivered => Ok(Reply::Delivered(Content { words, pieces: files })),
        _ if words.is_empty() => Err(Unread::Bad("it stopped for the owner, and did not say why".into())),
        Kind::Question => Ok(Reply::Question(Content { words, pieces: files })),
        Kind::Conflict => Ok(Reply::Conflict(Content { words, pieces: files })),
    }
}

pub(super) async fn keep(pieces: &Pieces, name: PieceName, bytes: Vec<u8>) -> Result<Piece, Unread> {
    let pieces = pieces.clone();
    Ok(spawn_blocking(move || pieces.keep(name, Cursor::new(bytes))).await.map_err(std::io::Error::other)??)
}

#[derive(Debug, Default, PartialEq)]
struct Spoken {
    kind: Kind,
    words: String,
    files: Vec<(PieceName, String)>,
}

/// A mark, and the rest of its line.
struct Marked<'a> {
    before: &'a str,
    mark: &'a str,
    after: &'a str,
}

impl Spoken {
    fn read(text: String) -> Result<Self, String> {
        if opening(&text).is_none() {
            return Ok(Self { words: text, ..Self::default() });
        }
        let (mut spoken, mut kind, mut is_code) = (Self::default(), None, false);
        let text = text.trim_start_matches('\u{feff}');
        let mut lines = unfenced(text).filter(|inner| opens_with_mark(inner)).unwrap_or(text).split_inclusive('\n');
        while let Some(line) = lines.next() {
            is_code ^= line.trim_start().starts_with("```") && line.matches("```").count() == 1;
            let Some(Marked { before, mark, after }) = marked(line).filter(|_| !is_code) else {
                spoken.words += line;
                continue;
            };
            let (word, rest) = mark.split_once(' ').unwrap_or((mark, ""));
            let said = match word.to_ascii_lowercase().trim_end_matches(':') {
                "question" => Kind::Question,
                "conflict" => Kind::Conflict,
                "refused" | "refuse" | "refusal" => Kind::Refused,
                "delivered" | "deliver" | "delivery" | "result" => Kind::Delivered,
                "file" if after.trim().is_empty() => {
                    spoken.words += before;
                    spoken.files.push(file(rest, &mut lines)?);
                    continue;
                }
                _ => return Err(format!("its reply has the mark {OPENING} {mark}], which means nothing there")),
            };
            if kind.replace(said).is_some_and(|earlier| earlier != said) {
                return Err("its reply is marked as two different things".into());
            }
            spoken.words.extend([before, after]);
        }
        Ok(Self { kind: kind.unwrap_or_default(), words: spoken.words.trim().to_owned(), ..spoken })
    }
}

fn opening(text: &str) -> Option<usize> {
    let opens = |&at: &usize| text.get(at..at + OPENING.len()).is_some_and(|it| it.eq_ignore_ascii_case(OPENING));
    memchr::memchr_iter(b'[', text.as_bytes()).find(opens)
}

fn opens_with_mark(text: &str) -> bool {
    opening(text.trim_start_matches(DRESSING)) == Some(0)
}

/// A mark in a quotation, or in quotes inside a sentence, is only spoken of.
fn marked(line: &str) -> Option<Marked<'_>> {
    let (before, rest) = line.split_at(opening(line)?);
    let (mark, after) = rest[OPENING.len()..].split_once(']')?;
    let leads = opens_with_mark(line);
    if line.trim_start().starts_with('>') || (!leads && before.ends_with(['"', '\'', '`', '“', '‘'])) {
        return None;
    }
    let after = after.trim_start_matches(['*', '_', '`', '"']).trim_start_matches([':', ' ']);
    Some(Marked { before: if leads { "" } else { before.trim_end_matches(['*', '_']) }, mark: mark.trim(), after })
}

fn file<'a>(name: &str, lines: &mut impl Iterator<Item = &'a str>) -> Result<(PieceName, String), String> {
    let name = PieceName::try_from(name.trim_matches([' ', '"', '`']).to_owned()).map_err(|bad| bad.to_string())?;
    let mut contents = String::new();
    for line in lines {
        match marked(line).filter(|_| opens_with_mark(line)).map(|line| line.mark.to_ascii_lowercase()) {
            Some(mark) if mark == "end" => {
                // Models fence a file out of habit. Only in Markdown could the fence be meant.
                let inner = unfenced(&contents).filter(|_| !name.as_str().ends_with(".md")).map(str::to_owned);
                return Ok((name, inner.unwrap_or(contents)));
            }
            Some(mark) if mark.starts_with("file ") => break,
            _ => contents += line,
        }
    }
    Err(format!("the file {name} in its reply has no line {OPENING} end] after it, and may be cut short"))
}

/// What is inside, if the text is one fenced block and nothing else.
pub fn unfenced(text: &str) -> Option<&str> {
    let (_, rest) = text.trim().strip_prefix("```")?.split_once('\n')?;
    rest.strip_suffix("```").filter(|inner| !inner.lines().any(|line| line.starts_with("```")))
}

#[cfg(test)]
mod tests {
    use super::{HOW_TO_REPLY, Kind, Spoken};

    #[test]
    fn a_mark_counts_however_a_model_dresses_it() {
        for (text, kind, words) in [
            ("[aproc: question] Which year?", Kind::Question, "Which year?"),
            ("\u{feff}\r\n**[APROC: Conflict]**\r\nTwo totals.\r\n", Kind::Conflict, "Two totals."),
            ("`[aproc:refused]`: not mine", Kind::Refused, "not mine"),
            ("\"[aproc: refused]\" No.", Kind::Refused, "No."),
            ("```\n[aproc: refused]\nNo.\n```", Kind::Refused, "No."),
            ("I looked.\n\n[aproc: question]\nWhich?", Kind::Question, "I looked.\n\n\nWhich?"),
            ("I cannot. [aproc: refused]", Kind::Refused, "I cannot."),
            ("[aproc: delivered] 42", Kind::Delivered, "42"),
        ] {
            assert_eq!(Spoken::read(text.into()), Ok(Spoken { kind, words: words.into(), files: vec![] }), "{text}");
        }
    }

    #[test]
    fn a_delivery_that_only_speaks_of_refusing_is_a_delivery() {
        for text in [
            "Question: what is a gate?\nAnswer: a decision.",
            "REFUSED: 3 of 40 claims [é",
            "Agents refuse with `[aproc: refused]` in front.",
            "The log says:\n> [aproc: refused] no",
            "An example:\n```\n[aproc: refused] no\n```",
            HOW_TO_REPLY.trim(),
        ] {
            assert_eq!(Spoken::read(text.into()), Ok(Spoken { words: text.into(), ..Spoken::default() }));
        }
    }

    #[test]
    fn files_are_taken_out_whole() {
        let text = "Two.\n[aproc: file a/b.json]\n```json\n{}\n```\n[aproc: end]\n\
                    **[aproc: file My notes.md]**\n[aproc: refused] is a mark\n\n[aproc: end]";
        let Spoken { kind, words, files } = Spoken::read(text.into()).unwrap();
        let files: Vec<_> = files.iter().map(|(name, contents)| (name.as_str(), contents.as_str())).collect();
        assert_eq!((kind, &*words), (Kind::Delivered, "Two."));
        assert_eq!(files, [("a/b.json", "{}\n"), ("My notes.md", "[aproc: refused] is a mark\n\n")]);
    }

    #[test]
    fn a_reply_that_could_be_two_things_is_neither() {
        for (text, why) in [
            ("[aproc: question] a\n[aproc: refused] b", "two different things"),
            ("[aproc: error] b", "means nothing"),
            ("[aproc: file a.txt]\nhalf", "cut short"),
            ("[aproc: file a.txt]\nhalf\n[aproc: file b.txt]\nb\n[aproc: end]", "cut short"),
            ("[aproc: file ../a]\nx\n[aproc: end]", "cannot name a piece"),
        ] {
            assert!(Spoken::read(text.into()).unwrap_err().contains(why), "{text}");
        }
    }
}
