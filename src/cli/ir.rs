//! `aproc ir`.

use std::path::PathBuf;

use super::{Exit, Failure, input, print};
use crate::check::{FileKind, check};
use crate::{files, report};

#[derive(clap::Args)]
pub struct Args {
    /// A document, a Markdown page that holds one, or a test case
    file: PathBuf,
}

/// Prints whatever could be read. Errors that put the meaning in doubt go to standard error.
pub fn run(args: &Args) -> Result<Exit, Failure> {
    let text = files::read_text(&args.file)?;
    let checked = check(&text, FileKind::of(&args.file));
    if let Some(json) = report::json::ir(&checked)? {
        print(json)?;
    }
    if checked.blocking().next().is_none() {
        return Ok(Exit::Clean);
    }
    input::print_diagnostics(&args.file, &checked);
    Ok(Exit::Failed)
}
