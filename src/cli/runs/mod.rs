//! The commands that start, move and read runs.

mod backend;
mod carry;
mod drive;
#[cfg(feature = "server")]
mod follow;
mod key;
mod list;
mod local;
mod place;
mod progress;
mod prompt;
mod read;
#[cfg(feature = "server")]
mod remote;
mod send;
mod show;
mod start;
mod stats;
mod test;
mod verify;

use clap::Subcommand;

use super::{Exit, Failure};

pub(super) use place::{Speaker, account};
#[cfg(feature = "server")]
pub(super) use {
    backend::Venue,
    carry::unless_interrupted,
    place::{Attachment, Place, attachments},
    remote::Remote,
    show::exit,
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Start a run, and carry it as far as it can go
    Run(start::Args),
    /// Answer or instruct a run, and carry it on
    #[command(after_help = send::MESSAGES)]
    Send(send::Args),
    /// Carry a run on after a crash, or when a timer is due
    Continue(send::ContinueArgs),
    /// Show what a run waits on, or list the runs
    Status(list::StatusArgs),
    /// List what waits on you
    Inbox(list::InboxArgs),
    /// Print a run's record
    Record(read::RecordArgs),
    /// Print the owner's report on a run: what happened, what it cost, and what is open
    Account(read::RunArgs),
    /// Write a run's pieces, record and account to a folder
    Export(read::ExportArgs),
    /// Check that a run's record, or an exported folder, is whole and unchanged
    Verify(verify::VerifyArgs),
    /// Sum up past runs: time by phase and holder, send-backs and missed deadlines
    Stats(stats::Args),
    /// Print a person's public key, making the key that signs their runs' closes if they have none
    Key(key::Args),
    /// Remove a closed run's pieces, keeping their digests
    Purge(read::PurgeArgs),
    /// Run test cases, with no people and nothing that reaches outside
    Test(test::Args),
}

pub fn run(command: Command) -> Result<Exit, Failure> {
    match command {
        Command::Run(args) => start::run(args),
        Command::Send(args) => send::send(args),
        Command::Continue(args) => send::carry_on(args),
        Command::Status(args) => list::status(args),
        Command::Inbox(args) => list::inbox(&args),
        Command::Record(args) => read::record(&args),
        Command::Account(args) => read::account(&args),
        Command::Export(args) => read::export(&args),
        Command::Verify(args) => verify::verify(&args),
        Command::Stats(args) => stats::run(&args),
        Command::Key(args) => key::run(&args),
        Command::Purge(args) => read::purge(&args),
        Command::Test(args) => test::run(&args),
    }
}
