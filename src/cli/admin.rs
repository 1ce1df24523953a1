//! `aproc admin`.

use jiff::Timestamp;

use super::runs::{Place, account};
use super::{Exit, Failure, print};
use crate::event::{CredentialId, Identified, Sender};
use crate::holder::enclosing_job;
use crate::service::{Admin, Role};
use crate::store::Store;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print a link that signs a person in, once, within a week
    Invite {
        name: String,
        /// Also give them this role
        #[arg(long)]
        role: Option<Role>,
    },
    /// Print a new API token for a person or an agent
    Token { name: String },
    /// Revoke a credential
    Revoke { id: i64 },
    /// Give someone a role
    Role { name: String, role: Role },
    /// Let someone start a process: its id, `team/*` or `*`
    Allow { name: String, process: String },
}

pub fn run(args: Args) -> Result<Exit, Failure> {
    let workspace = args.place.workspace()?;
    if let Some(agent) = enclosing_job(&workspace.state_folder()) {
        return Err(Failure::new(Exit::Failed, format!("this is inside the job of {agent}, and a holder is no admin")));
    }
    let store = Store::open(&workspace.state_folder())?;
    store.begin()?;
    let by = Sender { name: account().into(), identified: Identified::Account(account().into()) };
    let admin = Admin { store: &store, directory: &workspace.directory, by, now: Timestamp::now() };
    let secret = match args.command {
        Command::Invite { name, role } => {
            role.map(|role| admin.set_rights(&name, |rights| rights.role = role)).transpose()?;
            admin.invite(&name)?.link
        }
        Command::Token { name } => Some(admin.issue_token(&name, "", None)?.secret),
        Command::Revoke { id } => admin.revoke(CredentialId(id)).map(|()| None)?,
        Command::Role { name, role } => admin.set_rights(&name, |rights| rights.role = role).map(|_| None)?,
        Command::Allow { name, process } => {
            admin.set_rights(&name, |rights| _ = rights.may_start.insert(process)).map(|_| None)?
        }
    };
    store.commit()?;
    secret.map_or(Ok(()), |secret| print(secret + "\n")).map(|()| Exit::Clean)
}
