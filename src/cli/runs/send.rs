//! `aproc send` and `aproc continue`.

use std::path::PathBuf;

use jiff::Timestamp;

use super::drive::{self, Begun, Manner};
use super::place::{Place, Speaker, attach, desk_for};
use crate::cli::{Exit, Failure};
use crate::engine::Message;
use crate::event::RunId;
use crate::runner::AskRef;

pub const MESSAGES: &str = "\
Messages:
  A gate's person     yes | yes: WORDS | changes: [KEY] WORDS | reject: WORDS | skip: WORDS
  A phase's person    done: WORDS
  The owner           KEY: WORDS | A -> B: WORDS | answer: WORDS | enter | skip | arrived: WORDS
                      event: LINE | end | set MOMENT: DATE | steer: WORDS | interrupt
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
    place: Place,
}

#[derive(clap::Args)]
pub struct ContinueArgs {
    run: RunId,
    #[command(flatten)]
    speaker: Speaker,
    #[command(flatten)]
    manner: Manner,
    #[command(flatten)]
    place: Place,
}

pub fn send(args: Args) -> Result<Exit, Failure> {
    let written = Timestamp::now();
    let workspace = args.place.workspace()?;
    let (desk, me) = (desk_for(&workspace, args.run)?, args.speaker.sender(&workspace)?);
    let (text, pieces) = (args.message, attach(&workspace, &args.attach)?);
    let message =
        Message { by: me.clone(), text, phase: args.phase, ask: args.ask.map(|ask| ask.number), pieces, written };
    let inner = args.ask.and_then(|ask| ask.run);
    drive::drive(&workspace, desk, me, &args.manner, async |runner| {
        Begun::after(runner.call(move |desk| desk.send(args.run, inner, message.clone())).await?, runner).await
    })
}

pub fn carry_on(args: ContinueArgs) -> Result<Exit, Failure> {
    let workspace = args.place.workspace()?;
    let (desk, me) = (desk_for(&workspace, args.run)?, args.speaker.sender(&workspace)?);
    drive::drive(&workspace, desk, me, &args.manner, async |runner| {
        runner.carry_on(args.run).await.map(|()| Begun::at(args.run))
    })
}
