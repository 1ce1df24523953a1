//! `aproc send` and `aproc continue`.

use std::path::PathBuf;

use jiff::Timestamp;

use super::backend::Venue;
use super::carry::{Given, Manner, Request, Say, carry};
use super::place::{Speaker, attachments};
use crate::cli::{Exit, Failure};
use crate::event::RunId;
use crate::runner::AskRef;

pub const MESSAGES: &str = "\
Messages:
  A gate's person     yes | yes: WORDS | changes: [KEY] WORDS | reject: WORDS | skip: WORDS
  A phase's person    done: WORDS
  The owner           KEY: WORDS | A -> B: WORDS | answer: WORDS | enter | skip | arrived: WORDS
                      event: LINE | end | set MOMENT: DATE | steer: WORDS | interrupt | allow | deny
                      budget: AMOUNT | revise: WORDS | resume | yes or no on the goal
  Owner or starter    status | what did you commit | holder: NAME | send again | stop";

#[derive(clap::Args)]
pub struct Args {
    run: RunId,
    /// The message as one quoted argument, such as "yes" or "changes: the total is wrong"
    message: String,
    /// The phase that the message is about; `outer/inner` for a phase of an inner run
    #[arg(long)]
    phase: Option<String>,
    /// The ask that the message answers
    #[arg(long, value_name = "ID")]
    ask: Option<AskRef>,
    /// A file that goes with the message
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    #[command(flatten)]
    speaker: Speaker,
    #[command(flatten)]
    manner: Manner,
    #[command(flatten)]
    venue: Venue,
}

#[derive(clap::Args)]
pub struct ContinueArgs {
    run: RunId,
    #[command(flatten)]
    speaker: Speaker,
    #[command(flatten)]
    manner: Manner,
    #[command(flatten)]
    venue: Venue,
}

pub fn send(args: Args) -> Result<Exit, Failure> {
    let content = Given { words: args.message, files: attachments(&args.attach)? };
    let say = Say { content, phase: args.phase, ask: args.ask, written: Timestamp::now() };
    carry(&*args.venue.open(&args.speaker)?, Request::Send(args.run, say), &args.manner)
}

pub fn carry_on(args: ContinueArgs) -> Result<Exit, Failure> {
    carry(&*args.venue.open(&args.speaker)?, Request::Continue(args.run), &args.manner)
}
