//! `aproc adopt`.

mod interview;

use std::path::{Path, PathBuf};

use super::{Exit, Failure, input, note, print};
use crate::author::adopt::{Adoption, AnswersError, Error};
use crate::author::fmt::Refusal;
use crate::check::{FileKind, check};
use crate::files;
use crate::report;

#[derive(clap::Args)]
pub struct Args {
    /// A reference process, or a Markdown page that holds one
    reference: PathBuf,
    /// The new file, or `-` for standard output [default: SLUG.process.txt]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Take the answers from this TOML file, and ask nothing
    #[arg(long, value_name = "FILE")]
    answers: Option<PathBuf>,
    /// Ask for whatever the answers file leaves open
    #[arg(long, requires = "answers")]
    ask: bool,
    /// Print an answers file with every question, to fill in
    #[arg(long, conflicts_with_all = ["output", "ask"])]
    skeleton: bool,
}

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let text = files::read_text(&args.reference)?;
    let (name, reference) = (args.reference.to_string_lossy(), check(&text, FileKind::of(&args.reference)));
    let kind = args.output.as_deref().map(FileKind::of).filter(|&kind| kind == FileKind::Page);
    let kind = kind.unwrap_or(FileKind::Document);
    let mut adoption = Adoption::of(&reference, kind).map_err(|error| {
        let (exit, cause) = match (&error, reference.blocking().next()) {
            (Error::Unreadable(Refusal::Mistake(_)), Some(found)) => {
                (Exit::Failed, format!("\n{}", report::one_line(&name, &reference, found)))
            }
            (Error::NotAReference, _) => (Exit::Unusable, String::new()),
            _ => (Exit::Failed, String::new()),
        };
        Failure::new(exit, format!("cannot adopt {name}: {error}{cause}"))
    })?;
    if let Some(path) = &args.answers {
        adoption.read_answers(&files::read_text(path)?).map_err(|error| {
            let exit = if matches!(error, AnswersError::NotToml(_)) { Exit::Unusable } else { Exit::Failed };
            Failure::new(exit, format!("cannot use the answers in {}:\n{error}", path.display()))
        })?;
    }
    if args.skeleton {
        return print(adoption.answers_file()).map(|()| Exit::Clean);
    }

    let stem = file_stem(adoption.slug());
    let output = args.output.clone().unwrap_or_else(|| format!("{stem}.process.txt").into());
    let is_file = output != Path::new("-");
    if is_file {
        // Nobody should learn of it after answering every question.
        files::ensure_creatable(&output)?;
    }
    if is_file && FileKind::by_name(&output).is_none_or(|kind| kind == FileKind::Test) {
        let message = format!("end the name {} in .process.txt or .md, or no library will find it", output.display());
        return Err(Failure::unusable(message));
    }
    let draft = match &args.answers {
        Some(path) if !args.ask => refuse_missing(&adoption, path).map(|()| None)?,
        _ => interview::hold(&mut adoption, &output.with_file_name(stem), args)?,
    };
    let adopted = adoption.document().ok_or_else(|| Failure::new(Exit::Failed, "a question has no answer"))?;
    if is_file {
        files::create(&output, &adopted)?
    } else {
        print(&adopted)?
    }
    draft.iter().for_each(|path| _ = std::fs::remove_file(path));

    let checked = check(&adopted, kind);
    input::print_diagnostics(&output, &checked);
    let place = if is_file { output.to_string_lossy() } else { "standard output".into() };
    let state = if checked.is_runnable() { "it can run" } else { "it cannot run until the errors above are put right" };
    note(&format!("wrote {} to {place}; {state}", checked.id().unwrap_or_default()));
    Ok(if checked.is_runnable() { Exit::Clean } else { Exit::Failed })
}

/// A slug is somebody else's text, so it does not get to choose the folder or hide the file.
fn file_stem(slug: &str) -> String {
    let words: Vec<_> = slug.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "adopted".into() } else { words.join("-") }
}

fn refuse_missing(adoption: &Adoption, answers: &Path) -> Result<(), Failure> {
    let missing: Vec<_> =
        adoption.unanswered().map(|question| adoption.questions()[question].name.to_string()).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let message = format!(
        "{} has no answer to:\n{}\nAdd them, or give --ask to be asked. With --skeleton, the file is printed with every question.",
        answers.display(),
        missing.join("\n"),
    );
    Err(Failure::new(Exit::Failed, message))
}
