//! The JSON of `aproc check` and `aproc ir`.

use std::fmt::Write as _;
use std::io;

use serde::Serialize;

use super::severity;
use crate::check::{Checked, Kind};
use crate::diagnostic::{Diagnostic, Position};
use crate::digest::Digest;
use crate::ir::{Document, Phase};
use crate::plan::Concurrency;
use crate::syntax::{Text, moves_cursor};

/// Indented JSON with a final newline. It escapes the characters that JSON allows but a terminal acts on.
pub fn to_text(value: &impl Serialize) -> serde_json::Result<String> {
    let json = serde_json::to_string_pretty(value)? + "\n";
    if json.bytes().all(|byte| byte < 0x7f) {
        return Ok(json);
    }
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        if character != '\n' && moves_cursor(character) {
            _ = write!(safe, "\\u{:04x}", u32::from(character));
        } else {
            safe.push(character);
        }
    }
    Ok(safe)
}

/// What a part of the IR says, without where it says it, as bytes to compare.
pub fn without_spans(value: &impl Serialize) -> Option<Vec<u8>> {
    let mut serializer = serde_json::Serializer::with_formatter(Vec::new(), Spanless { is_offset: false });
    value.serialize(&mut serializer).ok().map(|()| serializer.into_inner())
}

/// Leaves out the number that follows either key of a span.
struct Spanless {
    is_offset: bool,
}

impl serde_json::ser::Formatter for Spanless {
    fn write_string_fragment<W: io::Write + ?Sized>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        self.is_offset = matches!(fragment, "start" | "end");
        out.write_all(fragment.as_bytes())
    }

    fn write_u32<W: io::Write + ?Sized>(&mut self, out: &mut W, number: u32) -> io::Result<()> {
        if self.is_offset { Ok(()) } else { write!(out, "{number}") }
    }
}

/// One entry of `files`.
#[derive(Debug, Serialize)]
pub struct File {
    path: String,
    kind: Kind,
    id: Option<String>,
    version: Option<u32>,
    digest: Option<Digest>,
    runnable: bool,
    diagnostics: Vec<Finding>,
}

#[derive(Debug, Serialize)]
struct Finding {
    code: &'static str,
    severity: &'static str,
    blocks_run: bool,
    section: &'static str,
    message: String,
    #[serde(flatten)]
    start: Position,
    end_line: u32,
    end_column: u32,
    help: Option<String>,
    suggestion: Option<String>,
    related: Vec<Related>,
}

#[derive(Debug, Serialize)]
struct Related {
    message: String,
    #[serde(flatten)]
    start: Position,
}

impl File {
    pub fn new(path: &str, checked: &Checked<'_>) -> Self {
        Self {
            path: path.to_owned(),
            kind: checked.kind(),
            id: checked.id(),
            version: checked.version(),
            digest: match checked.case() {
                Some(case) => case.digest.as_ref().map(|digest| digest.value),
                None => checked.document().map(|_| checked.shape_digest()),
            },
            runnable: checked.is_runnable(),
            diagnostics: checked.diagnostics().iter().map(|diagnostic| finding(checked, diagnostic)).collect(),
        }
    }
}

fn finding(checked: &Checked<'_>, diagnostic: &Diagnostic) -> Finding {
    let lines = checked.lines();
    let end = lines.position(diagnostic.span.end);
    Finding {
        code: diagnostic.rule.code(),
        severity: severity(diagnostic),
        blocks_run: diagnostic.blocks_run(),
        section: diagnostic.rule.section(),
        message: diagnostic.message.clone(),
        start: checked.position(diagnostic),
        end_line: end.line,
        end_column: end.column,
        help: diagnostic.help.clone(),
        suggestion: diagnostic.suggestion.clone(),
        related: diagnostic
            .related
            .iter()
            .map(|(span, note)| Related { message: note.clone(), start: lines.position(span.start) })
            .collect(),
    }
}

#[derive(Serialize)]
struct Ir<'a, 's> {
    kind: Kind,
    #[serde(flatten)]
    digests: Option<Digests>,
    #[serde(flatten)]
    document: &'a Document<'s>,
    concurrency: Concurrency,
    phases: Vec<PhaseInFlow<'a, 's>>,
    return_paths: Vec<ReturnPath<'s>>,
}

#[derive(Serialize)]
struct Digests {
    digest: Digest,
    text_digest: Digest,
}

#[derive(Serialize)]
struct PhaseInFlow<'a, 's> {
    #[serde(flatten)]
    phase: &'a Phase<'s>,
    waits_on: Vec<Text<'s>>,
}

#[derive(Serialize)]
struct ReturnPath<'s> {
    from: Text<'s>,
    to: Text<'s>,
}

impl<'a, 's> Ir<'a, 's> {
    fn of(checked: &'a Checked<'s>) -> Option<Self> {
        let (document, flow) = checked.document()?;
        let name = |phase: usize| document.phases[phase].name;
        let phases = document.phases.iter().zip(flow.waits(document.phases.len()));
        let paths = flow.return_paths().into_iter();
        Some(Self {
            kind: checked.kind(),
            digests: None,
            document,
            concurrency: document.header.concurrency(),
            phases: phases
                .map(|(phase, waits)| PhaseInFlow { phase, waits_on: waits.into_iter().map(name).collect() })
                .collect(),
            return_paths: paths.map(|(from, to)| ReturnPath { from: name(from), to: name(to) }).collect(),
        })
    }
}

/// The IR of a document or a test case. `None` when the file holds neither.
pub fn ir(checked: &Checked<'_>) -> serde_json::Result<Option<String>> {
    let Some(ir) = Ir::of(checked) else { return checked.case().map(to_text).transpose() };
    let digests = Some(Digests { digest: checked.shape_digest(), text_digest: checked.text_digest() });
    to_text(&Ir { digests, ..ir }).map(Some)
}

/// Bytes that are the same for two files only if they have the same IR, spans and digests aside.
pub fn meaning(checked: &Checked<'_>) -> Option<Vec<u8>> {
    Ir::of(checked).map_or_else(|| without_spans(checked.case()?), |ir| without_spans(&ir))
}
