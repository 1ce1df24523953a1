//! `aproc key`.

use std::io::{self, Write as _};

use super::place::{Place, account};
use crate::cli::{Exit, Failure, print};
use crate::engine::Holder;
use crate::holder::enclosing_job;
use crate::report::printable;
use crate::store::{Keys, Store};

#[derive(clap::Args)]
pub struct Args {
    /// The person [default: the operating system's user]
    name: Option<String>,
    #[command(flatten)]
    place: Place,
}

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let workspace = args.place.workspace()?;
    let (folder, me) = (workspace.state_folder(), account());
    let name = workspace.directory.spelling(args.name.as_ref().unwrap_or(&me));
    match workspace.directory.named(&name) {
        _ if enclosing_job(&folder).is_some() => {
            return Err(Failure::new(Exit::Failed, "a holder's job cannot make or read a key"));
        }
        Some(Holder::People(_)) => {}
        None if *name == *me => {}
        _ => {
            return Err(Failure::new(
                Exit::Unusable,
                format!("`{name}` is not under [people], and only a person owns a run"),
            ));
        }
    }
    // Opening the store makes its folder private and hides it from git.
    Store::open(&folder)?;
    let keys = Keys::read(&folder)?;
    let public = match keys.of(&name) {
        Some(key) => key.public(),
        None => {
            let key = keys.make(&name)?;
            _ = writeln!(
                io::stderr(),
                "{}",
                printable(&format!(
                    "made {}; it signs each run of {name}'s that closes from now on",
                    keys.path(&name).display()
                ))
            );
            key.public()
        }
    };
    print(public + "\n").map(|()| Exit::Clean)
}
