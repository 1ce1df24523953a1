//! `aproc agent`.

mod handle;
mod init;

use super::{Exit, Failure, serve};
use crate::agent::package::Identity;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Lay out a copy of the agent's package, with a name, a key and a token of its own
    Init(init::Args),
    /// Handle one message, and print the reply
    #[command(after_help = crate::agent::FORMS)]
    Handle(handle::Args),
    /// Serve the agent over A2A, with the pages and the API
    Serve(serve::Args),
}

pub fn run(args: Args) -> Result<Exit, Failure> {
    match args.command {
        Command::Init(args) => init::run(args),
        Command::Handle(args) => handle::run(args),
        Command::Serve(args) => {
            Identity::of(&args.place.workspace()?.root)?;
            serve::run(args)
        }
    }
}
