//! `aproc admin`.

mod office;
mod text;

use serde::Serialize;
use serde_json::json;

use super::runs::Venue;
use super::{Exit, Failure, note, print};
use crate::event::CredentialId;
use crate::report::{json, printable};
use crate::service::{Grants, Issued, Rights, RightsChange, Role};
use office::Office;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    venue: Venue,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the people and agents, with their rights and the credentials that still work
    People,
    /// Print a link that signs a person in, once, within a week
    Invite {
        name: String,
        /// Also give them this role
        #[arg(long)]
        role: Option<Role>,
    },
    /// Print a new API token for a person or an agent; it is shown only this once
    Token {
        name: String,
        /// What it is for
        #[arg(long, default_value = "")]
        label: String,
        /// How many days it lasts [default: until it is revoked]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
        days: Option<u16>,
    },
    /// Revoke a token, an invitation or a session, and the sessions that were opened with it
    #[command(group = clap::ArgGroup::new("which").required(true))]
    Revoke {
        /// The credential's id, which `aproc admin people` shows
        #[arg(group = "which")]
        id: Option<String>,
        /// Revoke every credential of this person or agent
        #[arg(long, value_name = "NAME", group = "which")]
        all: Option<String>,
    },
    /// Give someone a role
    Role { name: String, role: Role },
    /// Let someone start processes, or charge an account
    Allow(Allowance),
    /// Take back what `allow` gave
    Disallow(Allowance),
    /// List the changes to rights and credentials, newest first
    Log {
        #[arg(long, default_value_t = 50, value_name = "N")]
        limit: u32,
    },
}

#[derive(clap::Args)]
struct Allowance {
    name: String,
    /// A process's id, `team/*` or `*`; quote a `*`
    #[arg(value_name = "PROCESS", required_unless_present = "account")]
    processes: Vec<String>,
    /// An account that they may name as paying for a run, or `*`
    #[arg(long, value_name = "NAME")]
    account: Vec<String>,
}

impl Allowance {
    fn grants(&self) -> Grants {
        Grants {
            may_start: self.processes.iter().cloned().collect(),
            may_charge: self.account.iter().cloned().collect(),
        }
    }
}

pub fn run(Args { command, json: as_json, venue }: Args) -> Result<Exit, Failure> {
    let office = Office::open(&venue)?;
    let change = |name: &str, change| {
        let person = office.change(name, change)?;
        report(as_json, &person, text::person(&person)).map(|()| person)
    };
    let give = |role| RightsChange { role: Some(role), ..RightsChange::default() };
    match command {
        Command::People => {
            let people = office.people()?;
            report(as_json, &json!({ "people": people }), text::people(&people))?;
        }
        Command::Invite { name, role } => {
            // The invitation comes first, so that a role is not given to an agent that cannot be invited.
            let issued = office.invite(&name)?;
            role.map(|role| office.change(&name, give(role))).transpose()?;
            hand_over(as_json, &issued)?;
        }
        Command::Token { name, label, days } => hand_over(as_json, &office.token(&name, &label, days)?)?,
        Command::Revoke { all: Some(name), .. } => {
            let revoked = office.revoke_all(&name)?;
            report(as_json, &json!({ "revoked": revoked }), format!("credentials revoked: {revoked}\n"))?;
        }
        Command::Revoke { id, .. } => {
            // What was given is not quoted, as it may be the secret itself.
            let unusable =
                |why| Failure::unusable(format!("{why}, which `aproc admin people` shows; `--all` takes a name"));
            let id = CredentialId::try_from(id.unwrap_or_default()).map_err(unusable)?;
            office.revoke(id)?;
            report(as_json, &json!({ "credential": id }), format!("credential {id} is revoked\n"))?;
        }
        Command::Role { name, role } => _ = change(&name, give(role))?,
        Command::Allow(asked) => {
            change(&asked.name, RightsChange { add: asked.grants(), ..RightsChange::default() })?;
            let ids = office.process_ids()?;
            for pattern in asked.processes.iter().filter(|pattern| !ids.iter().any(|id| Rights::fits(pattern, id))) {
                note(&format!("note: no process of the library fits `{pattern}` yet; `aproc catalog` lists their ids"));
            }
        }
        Command::Disallow(asked) => {
            let person = change(&asked.name, RightsChange { remove: asked.grants(), ..RightsChange::default() })?;
            if let Some(kept) = person.rights.overlap(&asked.grants()) {
                return Err(Failure::new(
                    Exit::Failed,
                    format!("{} still has `{kept}`; disallow that too", person.name),
                ));
            }
        }
        Command::Log { limit } => {
            let mut entries = office.log(limit.saturating_add(1))?;
            let more = entries.len() > limit as usize;
            entries.truncate(limit as usize);
            report(as_json, &json!({ "entries": entries, "more": more }), text::log(&entries, more))?;
        }
    }
    Ok(Exit::Clean)
}

fn report(as_json: bool, value: &impl Serialize, text: String) -> Result<(), Failure> {
    print(if as_json { json::to_text(value)? } else { text })
}

/// Standard output holds the secret alone, so that it can go straight into a file.
fn hand_over(as_json: bool, issued: &Issued) -> Result<(), Failure> {
    report(as_json, issued, format!("{}\n", printable(issued.link.as_ref().unwrap_or(&issued.secret))))?;
    if !as_json {
        note(&format!("{}, for {}; it is not shown again", text::credential(&issued.credential), issued.name));
    }
    Ok(())
}
