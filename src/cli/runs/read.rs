//! `aproc record`, `account`, `export` and `purge`.

use std::path::PathBuf;

use super::backend::{Backend, Venue};
use super::place::Speaker;
use crate::cli::{Exit, Failure, print};
use crate::event::RunId;
use crate::report::printable;

#[derive(clap::Args)]
pub struct RunArgs {
    run: RunId,
    #[command(flatten)]
    venue: Venue,
}

impl RunArgs {
    fn open(&self) -> Result<Box<dyn Backend>, Failure> {
        self.venue.open(&Speaker::default())
    }
}

#[derive(clap::Args)]
pub struct RecordArgs {
    #[command(flatten)]
    run: RunArgs,
    #[arg(long)]
    json: bool,
}

pub fn record(RecordArgs { run: args, json }: &RecordArgs) -> Result<Exit, Failure> {
    print(args.open()?.record(args.run, *json)?).map(|()| Exit::Clean)
}

pub fn account(args: &RunArgs) -> Result<Exit, Failure> {
    print(args.open()?.account(args.run)?).map(|()| Exit::Clean)
}

#[derive(clap::Args)]
pub struct ExportArgs {
    #[command(flatten)]
    run: RunArgs,
    /// A new or empty folder
    folder: PathBuf,
}

pub fn export(ExportArgs { run: args, folder }: &ExportArgs) -> Result<Exit, Failure> {
    args.open()?.export(args.run, folder)?;
    print(format!("run {} is exported to {}\n", args.run, printable(&folder.to_string_lossy()))).map(|()| Exit::Clean)
}

#[derive(clap::Args)]
pub struct PurgeArgs {
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    speaker: Speaker,
}

pub fn purge(PurgeArgs { run: RunArgs { run, venue }, speaker }: &PurgeArgs) -> Result<Exit, Failure> {
    let removed = venue.open(speaker)?.purge(*run)?;
    print(format!("run {run} is purged: {removed} files removed; any that another run also has are kept\n"))
        .map(|()| Exit::Clean)
}
