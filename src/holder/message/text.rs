//! The work message as text, in words that a model can follow.

use std::fmt::{self, Write as _};
use std::path::Path;

use super::{Accounting, NoteText, Owed, ProcessTitle, Text, WorkMessage};
use crate::engine::NoteKind;
use crate::event::{Piece, Signature, slug};
use crate::holder::spoken::HOW_TO_REPLY;

/// Other people's words stand behind a bar, so that none can pass for the runner's own.
pub fn quote(f: &mut impl fmt::Write, words: &str) -> fmt::Result {
    words.lines().try_for_each(|line| writeln!(f, "  > {line}"))
}

/// `text`, and then the text of each file.
pub fn with_files(mut text: String, inlined: &[(Piece, String)]) -> String {
    for (piece, contents) in inlined {
        let _ = writeln!(text, "\nThe file {} holds:", piece.name).and_then(|()| quote(&mut text, contents));
    }
    text
}

impl Text<'_> {
    fn write(&self, f: &mut impl fmt::Write, heading: &str) -> fmt::Result {
        if self.words.is_empty() && self.files.is_empty() {
            return Ok(());
        }
        writeln!(f, "{heading}")?;
        quote(f, self.words)?;
        self.files.iter().try_for_each(|file| writeln!(f, "  file: {file}"))
    }
}

impl WorkMessage<'_> {
    /// The same words as plain files, for holders that are shell scripts.
    pub fn words(&self) -> impl Iterator<Item = (String, String)> {
        let carried = self.carried.iter().map(|item| (format!("carried.{}", item.name), item.text.words.to_owned()));
        let received =
            self.received.iter().map(|received| (format!("from.{}", slug(received.from)), received.substance.clone()));
        let own = [("trigger", &self.trigger), ("why", &self.why)]
            .map(|(name, text)| (name.to_owned(), text.words.to_owned()));
        let inputs = self.inputs.iter().map(|(name, input)| (format!("input.{}", slug(name)), input.words()));
        own.into_iter().chain(carried).chain(received).chain(inputs).filter(|(_, words)| !words.is_empty())
    }

    /// The text, for a holder whose job is in `folder`.
    pub fn text(&self, folder: &Path) -> String {
        let mut text = self.description();
        let _ = write!(
            text,
            "\nHow to reply\n\
             Your job's folder is {}. The files named above are inside it.\n\
             To deliver, print your result, and put any files in its out/ folder.\n\
             To ask the owner a question, stop on a conflict, or refuse, write reply.json beside out/ instead:\n  \
             {{\"status\": \"question\" or \"conflict\" or \"refused\", \"text\": \"your words\"}}\n\
             If another try could help after a refusal, add \"retry\" with one of: model-output, input, setting, internal, \
             model-service, timeout, crashed, storage, network.\n",
            folder.display()
        );
        text
    }

    /// The text for a holder with no folder, whose reply [`crate::holder::spoken`] reads. `inlined` is the text
    /// of each file that is not attached.
    pub fn prompt(&self, inlined: &[(Piece, String)]) -> String {
        let mut text = with_files(self.description(), inlined);
        if inlined.len() < self.pieces.len() {
            text += "\nThe files named above come with this message.\n";
        }
        text + HOW_TO_REPLY
    }

    pub fn description(&self) -> String {
        let mut text = String::with_capacity(2048);
        let _ = self
            .write_task(&mut text)
            .and_then(|()| self.write_inputs(&mut text))
            .and_then(|()| self.write_terms(&mut text));
        text
    }

    fn write_task(&self, f: &mut String) -> fmt::Result {
        let ProcessTitle { id, name, version, goal } = &self.process;
        writeln!(f, "run {} phase {}: here is work\n", self.run, self.phase)?;
        for note in self.notes.iter().filter(|note| note.kind == NoteKind::Steer) {
            note.text.write(f, "The owner steers you:")?;
        }
        writeln!(f, "Process: {name} ({id} v{version})\nIts goal: {goal}")?;
        self.test_case
            .iter()
            .try_for_each(|case| writeln!(f, "This is a test run ({case}). Do nothing outside it."))?;
        writeln!(f, "\nWhat is wanted: {}", if self.wanted.is_empty() { self.phase } else { self.wanted })?;
        self.approach.iter().try_for_each(|approach| writeln!(f, "Approach: {approach}"))?;
        if self.draft_only {
            writeln!(f, "Give a draft only. A person decides and acts; do not act yourself.")?;
        }
        self.due.iter().try_for_each(|due| writeln!(f, "Due: {due:.0}"))?;
        for Owed { to, what, types, .. } in &self.owed {
            let types: Vec<_> = types.iter().map(|media| media.0.as_str()).collect();
            let typed = if types.is_empty() { String::new() } else { format!(" (as {})", types.join(" or ")) };
            writeln!(f, "You owe {}: {what}{typed}", to.join(", "))?;
        }
        self.why.write(f, "\nWhy the phase was entered:")?;
        for NoteText { kind, text } in &self.notes {
            text.write(
                f,
                match kind {
                    NoteKind::Steer => continue,
                    NoteKind::Question => "You asked:",
                    NoteKind::Answer => "The owner answers:",
                    NoteKind::Changes => "These changes are asked for:",
                    NoteKind::Occasion => "The occasion:",
                    NoteKind::Fault => "Your last try was not accepted:",
                },
            )?;
        }
        let replaced =
            "\nYour last delivery (a file that you deliver now replaces the one of its name, and the rest are kept):";
        self.previous.iter().try_for_each(|previous| previous.write(f, replaced))
    }

    fn write_inputs(&self, f: &mut String) -> fmt::Result {
        for received in &self.received {
            writeln!(f, "\nReceived from {}: {}", received.from, received.what)?;
            for passage in received.passed {
                writeln!(f, "The words of {}:", passage.from)?;
                quote(f, &passage.words)?;
            }
            received.text.write(f, &format!("What {} hands on:", received.from))?;
            for Signature { by, at, words } in received.approvals {
                writeln!(f, "Approved by {by} at {at:.0}")?;
                quote(f, if words == received.text.words { "" } else { words })?;
            }
        }
        for (name, input) in &self.inputs {
            let title = input.title.map_or(String::new(), |title| format!(" ({title})"));
            Text { words: &input.words(), files: input.files.clone() }
                .write(f, &format!("\nYour input {name}{title}:"))?;
        }
        self.trigger.write(f, "\nWhat came with the trigger:")?;
        self.carried.iter().try_for_each(|item| item.text.write(f, &format!("\nThe run was handed {}:", item.name)))?;
        self.joined.iter().try_for_each(|later| later.text.write(f, "\nA later trigger was joined to this run:"))
    }

    fn write_terms(&self, f: &mut String) -> fmt::Result {
        writeln!(f)?;
        self.policy.iter().try_for_each(|rule| writeln!(f, "Policy: {rule}"))?;
        self.systems.iter().try_for_each(|grant| writeln!(f, "System granted: {grant}"))?;
        if !self.data.is_empty() {
            writeln!(f, "Data: {}", self.data)?;
        }
        let Accounting { started_by, account } = &self.accounting;
        writeln!(f, "{}\nAccounting record: started by {started_by:?}, paid by the account {account:?}", self.budget)?;
        writeln!(f, "Idempotency key: {} (the same key means the same work; do not do it twice)", self.key)
    }
}
