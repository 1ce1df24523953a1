//! Renames a thing wherever it is named, or says why that would change the process.

use std::collections::BTreeMap;

use super::View;
use super::mentions::{Mention, Thing, mentions};
use super::prose::in_prose;
use crate::author::edit::{apply, new_fault};
use crate::author::fmt::Pins;
use crate::check::check;
use crate::diagnostic::Span;
use crate::diagnostic::wording::quote;
use crate::ir::is_key;
use crate::library::Card;
use crate::plan::role_key;

pub type Edit = (Span, String);

impl View<'_, '_> {
    /// `None` where there is no name, since in a page that may be another server's business.
    pub fn renameable(self, offset: u32) -> Result<Option<Span>, String> {
        self.mention_at(offset).map(|_| self.to_rename(offset).map(|mention| mention.span)).transpose()
    }

    fn to_rename(self, offset: u32) -> Result<Mention, String> {
        let mention = self.mention_at(offset).ok_or("there is no phase, item, key, role or process here")?;
        if mention.thing == Thing::Process && mention.name.starts_with("ref/") {
            return Err("a reference process keeps the id that it was published under".into());
        }
        self.definition(offset).ok_or_else(|| format!("{} is not declared in this library", quote(&mention.name)))?;
        Ok(mention)
    }

    /// The edits for each file, in order. A test case that pinned a document follows it to its new digest.
    pub fn rename(self, offset: u32, new: &str) -> Result<BTreeMap<usize, Vec<Edit>>, String> {
        let (old, new) = (self.to_rename(offset)?, new.trim());
        self.require_free(&old, new)?;
        let mut edits: BTreeMap<_, Vec<_>> = BTreeMap::new();
        self.everywhere(&old)
            .iter()
            .for_each(|place| edits.entry(place.file).or_default().push((place.span, new.into())));

        // A case may speak of it only in prose.
        let home = self.home(&old).map(|home| home.index);
        for index in (0..self.library.size()).filter(|&index| self.library.file(index).text.contains(&old.name)) {
            if matches!(&self.library.file(index).card, Card::Case(case) if self.library.subject_of(case) == home) {
                edits.entry(index).or_default();
            }
        }
        let mut pins = Pins::default();
        for (&index, edits) in &mut edits {
            let (file, before) = (self.library.file(index), self.library.file(index).check());
            let named = mentions(&before);
            edits.extend(in_prose(&before, &old, &named).into_iter().map(|span| (span, new.to_owned())));
            edits.sort();
            let text = apply(&file.text, edits);
            let after = check(&text, file.kind);
            if let Some(fault) = new_fault(&before, &after) {
                return Err(format!("that name would bring a new fault into {}: {}", file.name, fault.message));
            } else if !mentions(&after).iter().map(|it| it.thing).eq(named.iter().map(|it| it.thing)) {
                return Err(format!("{} has a meaning in {} already, which this would change", quote(new), file.name));
            }
            pins.extend(Pins::between(&before, &after));
        }
        for index in 0..self.library.size() {
            let Card::Case(case) = &self.library.file(index).card else { continue };
            if let Some((span, digest)) = case.digest.as_ref().and_then(|pin| Some((pin.span, pins.get(pin.value)?))) {
                let edits = edits.entry(index).or_default();
                edits.push((span, digest.to_string()));
                edits.sort();
            }
        }
        edits.retain(|_, edits| !edits.is_empty());
        Ok(edits)
    }

    /// Whether the name here is a role that the document leaves to `aproc.toml` to fill.
    pub fn is_unpaired_role(self, offset: u32) -> bool {
        self.mention_at(offset).is_some_and(|it| it.thing == Thing::Role)
            && self.definition(offset).is_some_and(|it| !it.declares)
    }

    fn require_free(self, old: &Mention, new: &str) -> Result<(), String> {
        let (is_fit, form) = match old.thing {
            Thing::Role => (
                !new.is_empty() && !new.contains(|it: char| it.is_control() || ":<>".contains(it)),
                "a few plain words",
            ),
            Thing::Process => (new.split('/').count() == 2 && new.split('/').all(is_key), "written `team/slug`"),
            _ => (is_key(new), "lower-case letters and digits, with single hyphens between them"),
        };
        let name = if old.thing == Thing::Role { role_key(new) } else { new.to_owned() };
        let is_taken = match (old.thing, self.home(old)) {
            (Thing::Process, _) | (_, None) => self.library.newest(new).is_some(),
            (thing, Some(home)) => mentions(&home.file().check()).iter().any(|it| it.thing == thing && it.name == name),
        };
        if !is_fit {
            Err(format!("{} will not do: the name must be {form}", quote(new)))
        } else if is_taken && name != old.name {
            Err(format!("{} is taken", quote(new)))
        } else {
            Ok(())
        }
    }
}
