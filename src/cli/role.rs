//! `aproc role`.

use super::{Exit, Failure};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args) -> Result<Exit, Failure> {
    Err(Failure::new(Exit::Unusable, "this command is not built yet"))
}
