//! Who holds a role by the workspace's `aproc.toml`.

use toml::{Table, Value};

use crate::ir::Map;
use crate::plan::role_key;

/// Each name and role of a workspace, with its holder in words that are equal for equal holders.
#[derive(Debug, Default, PartialEq)]
pub struct Staff(Map<String, String>);

impl Staff {
    /// Entries that the runner would refuse are read as far as they go.
    pub fn read(settings: &str) -> Option<Self> {
        let settings: Table = settings.parse().ok()?;
        let table = |name| settings.get(name).and_then(Value::as_table).into_iter().flatten();
        let mut names = Map::default();
        for (name, person) in table("people") {
            let email = person.get("email").and_then(Value::as_str);
            names.extend(email.into_iter().chain([&**name]).map(|alias| (role_key(alias), Self::person(name))));
        }
        names.extend(table("agents").map(|(name, _)| (role_key(name), format!("the agent {}", Self::person(name)))));
        let one = |name: &Value| name.as_str().and_then(|name| names.get(&role_key(name))).cloned();
        let several = |holders: &Value| {
            let (how_many, listed) = holders.as_table()?.iter().next()?;
            let mut people: Vec<_> = listed.as_array()?.iter().filter_map(one).collect();
            people.sort_unstable();
            if people.len() > 1 { Some(format!("{how_many} of {}", people.join(", "))) } else { people.pop() }
        };
        let role = |(role, holders): (&String, _)| Some((role_key(role), one(holders).or_else(|| several(holders))?));
        let roster: Vec<_> = table("roster").filter_map(role).collect();
        names.extend(roster);
        Some(Self(names))
    }

    pub(super) fn person(name: &str) -> String {
        format!("`{}`", role_key(name))
    }

    /// As the runner resolves it: through the holder that the document pairs with the role, and then by the role.
    pub(super) fn holder(&self, role: &str, paired: Option<&str>) -> Option<&str> {
        paired.into_iter().chain([role]).find_map(|name| self.0.get(&role_key(name))).map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::Staff;

    #[test]
    fn an_agent_is_the_same_holder_wherever_its_work_is_done() {
        let staff = |entry| Staff::read(&format!("[agents.bot]\n{entry}\n[roster]\nclerk = 'bot'")).unwrap();
        for entry in ["command = ['b']", "acp = ['a']", "url = 'https://a'", "a2a = 'https://a'", "model = 'm'"] {
            assert_eq!(staff(entry), staff("command = ['a']"));
            assert_eq!(staff(entry).holder("clerk", None), Some("the agent `bot`"));
        }
    }
}
