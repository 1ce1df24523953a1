//! `aproc agent init`.

use std::path::PathBuf;

use jiff::Timestamp;
use reqwest::Url;
use toml_writer::{ToTomlKey as _, TomlKeyBuilder};

use crate::agent::package::{CARD, FILES, Identity};
use crate::cli::runs::Speaker;
use crate::cli::runs::account;
use crate::cli::shell_word;
use crate::cli::{Exit, Failure, init, print};
use crate::plan::role_key;
use crate::report::{json, printable};
use crate::service::{self, Admin, Role};
use crate::settings::CONFIG;
use crate::store::Keys;
use crate::workspace::Workspace;

/// The person in the package's `aproc.toml`, as it is written there.
const OPERATOR: &str = "\"operator\"";
const EXAMPLE_AGENT: &str = "clerk";

#[derive(clap::Args)]
pub struct Args {
    /// Where to make it
    folder: PathBuf,
    /// The name on its card
    #[arg(long = "name", value_name = "NAME")]
    title: Option<String>,
    /// Who provides it
    #[arg(long, value_name = "NAME", requires = "url")]
    organisation: Option<String>,
    /// That organisation's address
    #[arg(long, requires = "organisation")]
    url: Option<Url>,
    #[command(flatten)]
    speaker: Speaker,
}

pub fn run(Args { folder, title, organisation, url, speaker }: Args) -> Result<Exit, Failure> {
    let (person, state) = (speaker.name()?, Workspace::empty(&folder).state_folder());
    if state.symlink_metadata().is_ok() {
        return Err(Failure::unusable(format!(
            "nothing was written, because {} holds another's runs",
            state.display()
        )));
    } else if role_key(&person) == EXAMPLE_AGENT {
        return Err(Failure::unusable("the example's agent has that name; give another with `--as`"));
    }
    let shipped = Identity::shipped()?;
    let provider =
        organisation.zip(url).map(|(organization, url)| a2a::AgentProvider { organization, url: url.into() });
    let card = json::to_text(&Identity { name: title.unwrap_or(shipped.name), provider, ..shipped })?;
    let files = FILES.map(|(name, text)| match name {
        CARD => (name, card.clone()),
        CONFIG => (name, text.replace(OPERATOR, &TomlKeyBuilder::new(&person).as_basic().to_toml_key())),
        _ => (name, text.to_owned()),
    });
    let created = init::create(&folder, &files)?;

    let workspace = Workspace::open(folder)?;
    let (by, store) = (speaker.sender(&workspace)?, crate::store::Store::open(&state)?);
    let key = Keys::read(&state)?.make(&person)?.public();
    let admin = Admin { store: &store, directory: &workspace.directory, by, now: Timestamp::now() };
    admin.set_rights(&person, |rights| rights.role = Role::Admin)?;
    let service::Issued { secret, .. } = admin.issue_token(&person, "made with the agent", None)?;
    let speaking = if person == account() { String::new() } else { format!(" --as {}", shell_word(&person)) };
    let person = printable(&person);
    print(format!(
        "{created}\nThe public key that checks the closes of {person}'s runs:\n  {key}\n\
         The token of {person}, its admin, which is not shown again:\n  {secret}\n\n\
         Next, in that folder:\n  aproc agent handle processes{speaking}\n  aproc agent serve\n"
    ))?;
    Ok(Exit::Clean)
}
