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

/// A change that leaves the rest of someone's rights as they are, whatever another admin does meanwhile.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RightsChange {
    pub role: Option<Role>,
    pub add: Grants,
    pub remove: Grants,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    pub may_start: BTreeSet<String>,
    pub may_charge: BTreeSet<String>,
}

impl RightsChange {
    pub fn apply(&self, rights: &mut Rights) {
        rights.role = self.role.unwrap_or(rights.role);
        rights.may_start = &(&rights.may_start | &self.add.may_start) - &self.remove.may_start;
        rights.may_charge = &(&rights.may_charge | &self.add.may_charge) - &self.remove.may_charge;
    }
}

impl Rights {
    pub fn fits(pattern: &str, name: &str) -> bool {
        pattern.strip_suffix('*').map_or(pattern == name, |stem| name.starts_with(stem))
    }

    /// One of these rights that gives some of what `grants` names.
    pub fn overlap(&self, grants: &Grants) -> Option<&String> {
        let meets = |own: &String, named: &BTreeSet<String>| {
            named.iter().any(|name| Self::fits(own, name) || Self::fits(name, own))
        };
        let start = self.may_start.iter().find(|own| meets(own, &grants.may_start));
        start.or_else(|| self.may_charge.iter().find(|own| meets(own, &grants.may_charge)))
    }

    pub(super) fn of(store: &Store, name: &str) -> Result<Self, Error> {
        Ok(store.rights(&role_key(name))?.map(|body| serde_json::from_str(&body)).transpose()?.unwrap_or_default())
    }

    pub(super) fn covers(&self, process: &str) -> bool {
        self.may_start.iter().any(|pattern| Self::fits(pattern, process))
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
