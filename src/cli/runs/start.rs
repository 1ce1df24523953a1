//! `aproc run`.

use std::path::PathBuf;
use std::sync::Arc;

use super::backend::Venue;
use super::carry::{Given, Manner, Request, Start, Wanted, carry};
use super::place::{Speaker, attachments};
use crate::cli::{Exit, Failure};
use crate::money::Money;
use crate::workspace::Document;

#[derive(clap::Args)]
pub struct Args {
    /// A process document, or a Markdown page that holds one, or the id of one in the library
    #[arg(value_name = "FILE|ID")]
    file: PathBuf,
    /// Words that come with the trigger
    words: Option<String>,
    /// An item that the trigger carries: words, or a file after `@` (`@@` for a real `@`)
    #[arg(long, value_name = "KEY=VALUE|KEY=@FILE", value_parser = pair)]
    carry: Vec<(String, String)>,
    /// A file that comes with the trigger
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Who holds a role or a phase in this run; it never moves a gate
    #[arg(long, value_name = "ROLE=NAME", value_parser = pair)]
    cast: Vec<(String, String)>,
    /// What the run is about, for a process that allows one run for each subject
    #[arg(long)]
    subject: Option<String>,
    /// The most that priced agents may be paid, such as "5 USD"; only the owner gives one
    #[arg(long, value_name = "AMOUNT")]
    budget: Option<Money>,
    /// The account that pays [default: whoever starts the run]
    #[arg(long, value_name = "NAME")]
    account: Option<String>,
    /// Send no agent any work until this person or agent asks for it, as `aproc drive` does
    #[arg(long, value_name = "NAME")]
    driver: Option<String>,
    #[command(flatten)]
    speaker: Speaker,
    #[command(flatten)]
    manner: Manner,
    #[command(flatten)]
    venue: Venue,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.trim().to_owned(), value.to_owned())).ok_or("there is no `=` in it")
}

pub fn run(args: Args) -> Result<Exit, Failure> {
    let could_be_id = |text: &&str| text.contains('/') && !text.starts_with('/') && !text.contains('.');
    let process = match args.file.to_str().filter(could_be_id).filter(|_| !args.file.is_file()) {
        Some(id) => Wanted::Id(id.to_owned()),
        None => Wanted::File(Arc::new(Document::read(&args.file)?)),
    };
    let item = |value: String| match value.strip_prefix('@') {
        Some(words) if words.starts_with('@') => Ok(Given { words: words.into(), files: Vec::new() }),
        Some(path) => attachments(&[path.into()]).map(|files| Given { words: String::new(), files }),
        None => Ok(Given { words: value, files: Vec::new() }),
    };
    let start = Start {
        process,
        content: Given { words: args.words.unwrap_or_default(), files: attachments(&args.attach)? },
        carried: args.carry.into_iter().map(|(key, value)| Ok((key, item(value)?))).collect::<Result<_, Failure>>()?,
        casts: args.cast,
        subject: args.subject,
        budget: args.budget,
        account: args.account,
        driver: args.driver.map(Into::into),
    };
    let near = if matches!(start.process, Wanted::Id(_)) { ".".into() } else { args.file };
    carry(&*args.venue.open_near(&near, &args.speaker)?, Request::Start(start), &args.manner)
}
