//! Asks the questions on standard error, and reads a line of standard input for each.

use std::io::{self, BufRead as _, IsTerminal as _, Read as _, Write as _};
use std::path::{Path, PathBuf};

use super::Args;
use crate::author::adopt::{Adoption, Topic, levels};
use crate::cli::{Exit, Failure, note};
use crate::files;

/// The document is checked after each answer. An answers file has no such cost, and no limit.
const MOST_QUESTIONS: usize = 1_000;
const LONGEST_ANSWER: usize = 64 << 10;

/// The answers so far, written after each one so that no way of stopping loses them.
struct Draft {
    path: PathBuf,
    exists: bool,
}

/// Asks until every question has an answer. Returns the file beside `stem` that the answers were kept in.
pub(super) fn hold(adoption: &mut Adoption, stem: &Path, args: &Args) -> Result<Option<PathBuf>, Failure> {
    let open: Vec<_> = adoption.unanswered().collect();
    if open.len() > MOST_QUESTIONS {
        let message = format!("there are more than {MOST_QUESTIONS} questions; use --skeleton and --answers");
        return Err(Failure::unusable(message));
    }
    let (mut draft, is_terminal) = (Draft::beside(stem), io::stdin().is_terminal());
    let resume = format!(
        "aproc adopt {}{} --answers {} --ask",
        argument(&args.reference),
        args.output.as_ref().map_or(String::new(), |output| format!(" -o {}", argument(output))),
        argument(&draft.path),
    );
    if is_terminal && !open.is_empty() {
        say(&format!(
            "There are no defaults. Each answer is saved, so you can stop at any time and go on with:\n  {resume}"
        ));
    }
    // Once a piped answer is refused, each later line may have been meant for the question after its own.
    let mut is_in_step = true;
    let mut shown = None;
    for (number, &question) in open.iter().enumerate() {
        let table = adoption.questions()[question].name.table.clone();
        if let Some(phase) = adoption.phase(question).filter(|_| shown.as_ref() != Some(&table)) {
            say(&format!("\n{phase}"));
            shown = Some(table);
        }
        put(adoption, question, (number + 1, open.len()));
        loop {
            _ = write!(io::stderr(), "> ");
            let Some(line) = read_line(is_terminal)? else {
                let kept = format!("\nThe answers up to then are saved. To go on:\n{resume}");
                let (name, left) = (&adoption.questions()[question].name, open.len() - number);
                let message = format!("the input ended at {name}, with {left} of {} questions unanswered", open.len());
                say("");
                return Err(Failure::new(Exit::Failed, if draft.exists { message + &kept } else { message }));
            };
            let Err(why) = line.and_then(|line| adoption.answer(question, &line)) else { break };
            say(&format!("That cannot stand here: {why}"));
            is_in_step &= is_terminal;
        }
        if is_in_step {
            draft.save(&adoption.answers_file())?;
        }
    }
    say("");
    Ok(draft.exists.then_some(draft.path))
}

fn put(adoption: &Adoption, question: usize, (number, total): (usize, usize)) {
    say(&format!("\n[{number}/{total}] {}", adoption.excerpt(question)));
    if adoption.questions()[question].topic == Topic::Level {
        return say(&indented(&levels()));
    }
    let hints = adoption.hints(question).join(" ");
    if !hints.is_empty() {
        say(&indented(&hints));
    }
}

/// `None` at the end of the input.
fn read_line(is_terminal: bool) -> Result<Option<Result<String, String>>, Failure> {
    let mut line = Vec::new();
    let length = io::stdin().lock().take(LONGEST_ANSWER as u64 + 1).read_until(b'\n', &mut line)?;
    if length > LONGEST_ANSWER {
        return Err(Failure::unusable(format!("an answer is longer than {} KiB", LONGEST_ANSWER >> 10)));
    }
    let line = String::from_utf8(line).map(|line| line.trim_start_matches('\u{feff}').to_owned());
    if let (Ok(line), false, 1..) = (&line, is_terminal, length) {
        say(line.trim_end());
    }
    Ok((length > 0).then(|| line.map_err(|_| "it is not UTF-8".into())))
}

fn indented(text: &str) -> String {
    format!("  {}", text.replace('\n', "\n  "))
}

fn say(text: &str) {
    text.split('\n').for_each(note);
}

fn argument(path: &Path) -> String {
    crate::cli::shell_word(&path.to_string_lossy())
}

impl Draft {
    fn beside(stem: &Path) -> Self {
        let mut path = stem.with_added_extension("answers.toml");
        for number in 2.. {
            if path.symlink_metadata().is_err() {
                break;
            }
            path = stem.with_added_extension(format!("answers-{number}.toml"));
        }
        Self { path, exists: false }
    }

    fn save(&mut self, text: &str) -> Result<(), files::WriteError> {
        if std::mem::replace(&mut self.exists, true) {
            files::rewrite(&self.path, text)
        } else {
            files::create(&self.path, text)
        }
    }
}
