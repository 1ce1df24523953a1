//! `aproc agent`.

use super::{Exit, Failure};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<Exit, Failure> {
    Err(Failure::unusable("this command is not built yet"))
}
