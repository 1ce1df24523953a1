//! What an admin has allowed someone. It gives no say in any run: that comes from the document and the roster.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Error;
use crate::plan::role_key;
use crate::store::Store;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// Sees their own runs and asks
    #[default]
    Member,
    /// A member who also says who may use the server
    Admin,
    /// Reads every run, and moves none
    Auditor,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rights {
    pub role: Role,
    /// Each is a process's id, `team/*` or `*`.
    pub may_start: BTreeSet<String>,
    /// The accounts, beside their own, that they may name as paying for a run.
    pub may_charge: BTreeSet<String>,
}

impl Rights {
    pub(super) fn of(store: &Store, name: &str) -> Result<Self, Error> {
        Ok(store.rights(&role_key(name))?.map(|body| serde_json::from_str(&body)).transpose()?.unwrap_or_default())
    }

    pub(super) fn covers(&self, process: &str) -> bool {
        let fits =
            |pattern: &String| pattern.strip_suffix('*').map_or(pattern == process, |stem| process.starts_with(stem));
        self.may_start.iter().any(fits)
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let is_plain = |text: &str| !text.is_empty() && text.len() <= 320 && !text.contains(char::is_control);
        let is_pattern = |pattern: &&String| {
            let stem = pattern.strip_suffix("/*").unwrap_or(pattern);
            *pattern == "*" || (is_plain(stem) && !stem.contains(['*', ' ']) && pattern.contains('/'))
        };
        if let Some(bad) = self.may_start.iter().find(|pattern| !is_pattern(pattern)) {
            return Err(Error::Bad(format!("{bad:?} is not a process's id such as team/name, nor `team/*` or `*`")));
        }
        let bad_account = self.may_charge.iter().find(|account| !is_plain(account));
        bad_account.map_or(Ok(()), |bad| Err(Error::Bad(format!("{bad:?} cannot name an account"))))
    }
}
