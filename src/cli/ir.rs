//! `aproc ir`.

use std::io;
use std::path::PathBuf;

use super::{Exit, Failure, print, wants_colour};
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
    let mut stderr = io::BufWriter::new(io::stderr());
    _ = report::text::write(&args.file.to_string_lossy(), &checked, wants_colour(&io::stderr()), &mut stderr);
    Ok(Exit::Failed)
}
