//! `aproc run`.

use std::path::PathBuf;
use std::sync::Arc;

use super::drive::{self, Begun, Manner};
use super::place::{Place, Speaker, attach};
use crate::cli::{Exit, Failure};
use crate::engine::Trigger;
use crate::event::Content;
use crate::money::Money;
use crate::runner::{Desk, Opened};
use crate::workspace::Document;

#[derive(clap::Args)]
pub struct Args {
    /// A process document, or a Markdown page that holds one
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
    #[command(flatten)]
    speaker: Speaker,
    #[command(flatten)]
    manner: Manner,
    #[command(flatten)]
    place: Place,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.trim().to_owned(), value.to_owned())).ok_or("there is no `=` in it")
}

pub fn run(args: Args) -> Result<Exit, Failure> {
    let document = Arc::new(Document::read(&args.file)?);
    let workspace = args.place.workspace_of(&args.file)?;
    let (desk, me) = (Desk::open(&workspace)?, args.speaker.sender(&workspace)?);
    let item = |value: String| match value.strip_prefix('@') {
        Some(words) if words.starts_with('@') => Ok(Content::words(words)),
        Some(path) => attach(&workspace, &[path.into()]).map(|pieces| Content { words: String::new(), pieces }),
        None => Ok(Content::words(value)),
    };
    let trigger = Trigger {
        content: Content { words: args.words.unwrap_or_default(), pieces: attach(&workspace, &args.attach)? },
        carried: args.carry.into_iter().map(|(key, value)| Ok((key, item(value)?))).collect::<Result<_, Failure>>()?,
        casts: args.cast,
        subject: args.subject,
        budget: args.budget,
        account: args.account,
        ..Trigger::new(me.clone())
    };
    drive::drive(&workspace, desk, me, &args.manner, async |runner| {
        let opened = runner.start(document, trigger).await?;
        let joined = matches!(opened, Opened::Joined(_));
        let note =
            joined.then(|| format!("the trigger was joined to run {}, which was already in flight", opened.run()));
        Ok(Begun { joined, note, ..Begun::at(opened.run()) })
    })
}
