//! Where a command's runs are kept: in a workspace on this machine, or on a server.

use std::path::Path;

use super::carry::{Manner, Request};
use super::local::Local;
use super::place::{Place, Speaker};
use super::show::Commands;
use crate::cli::Failure;
use crate::event::RunId;
use crate::runner::{Begun, Error, InboxAsk, Status, Summary, Verified};

/// Text comes back ready to print. Every view is as it was made, and is not yet safe for a terminal.
pub trait Backend {
    /// Makes the request, and stays while the run moves.
    fn carry(&self, request: Request, manner: &Manner) -> Result<(Begun, Status), Failure>;
    fn status(&self, run: RunId) -> Result<Status, Failure>;
    /// Newest first.
    fn runs(&self, most: u32, open_only: bool) -> Result<Vec<Summary>, Failure>;
    fn inbox(&self, most: u32) -> Result<Vec<InboxAsk>, Failure>;
    fn record(&self, run: RunId, as_json: bool) -> Result<String, Failure>;
    fn account(&self, run: RunId) -> Result<String, Failure>;
    fn export(&self, run: RunId, folder: &Path) -> Result<(), Failure>;
    /// The inner error is the verdict. With `on_this_machine`, nobody else's word is taken for it.
    fn verify(&self, run: RunId, on_this_machine: bool) -> Result<Result<Verified, Error>, Failure>;
    /// Returns how many files were removed.
    fn purge(&self, run: RunId) -> Result<usize, Failure>;
    fn commands(&self) -> Commands;
}

#[derive(clap::Args)]
pub struct Venue {
    #[command(flatten)]
    pub place: Place,
    /// The server's address, with a token in APROC_TOKEN or in the file that APROC_TOKEN_FILE names [default: APROC_SERVER]
    #[cfg(feature = "server")]
    #[arg(long, value_name = "URL", global = true)]
    server: Option<String>,
}

impl Venue {
    pub fn open(&self, speaker: &Speaker) -> Result<Box<dyn Backend>, Failure> {
        self.open_near(Path::new("."), speaker)
    }

    /// The server if one is named, or else the workspace above `document`.
    pub fn open_near(&self, document: &Path, speaker: &Speaker) -> Result<Box<dyn Backend>, Failure> {
        #[cfg(feature = "server")]
        if let Some(address) = self.server_for(speaker)? {
            return Ok(Box::new(super::remote::Remote::new(address)?));
        }
        Ok(Box::new(Local { workspace: self.place.workspace_of(document)?, speaker: speaker.clone() }))
    }

    #[cfg(feature = "server")]
    pub fn server_for(&self, speaker: &Speaker) -> Result<Option<crate::client::Address>, Failure> {
        match self.server()? {
            Some(_) if speaker.name.is_some() => {
                Err(Failure::unusable("`--as` cannot be used with a server: the token says who is speaking"))
            }
            server => Ok(server),
        }
    }

    /// A workspace that is named outranks the environment's server.
    #[cfg(feature = "server")]
    pub fn server(&self) -> Result<Option<crate::client::Address>, Failure> {
        match (self.place.is_named(), self.server.as_deref()) {
            (true, Some(_)) => Err(Failure::unusable("give either `--workspace` or `--server`, and not both")),
            (true, None) => Ok(None),
            (false, given) => Ok(crate::client::Address::chosen(given)?),
        }
    }
}
