//! From a name to its declaration, and to every other place that names it.

use super::View;
use super::mentions::{Mention, Thing, mentions};
use crate::diagnostic::Span;
use crate::ir::Form;
use crate::library::Card;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: usize,
    pub span: Span,
    pub declares: bool,
}

impl View<'_, '_> {
    pub(super) fn mention_at(self, offset: u32) -> Option<Mention> {
        let mut all = mentions(&self.file().check()).into_iter();
        all.rfind(|mention| (mention.span.start..=mention.span.end).contains(&offset))
    }

    /// The document that this file's names belong to: itself, or for a test case the one that `via` leads to.
    pub(super) fn subject(self, via: &[impl AsRef<str>]) -> Option<Self> {
        let Card::Case(case) = &self.file().card else { return Some(self) };
        via.iter().try_fold(self.at(self.library.subject_of(case)?), |outer, name| {
            let checked = outer.file().check();
            let phase = checked.document()?.0.phases.iter().find(|phase| phase.name.raw == name.as_ref())?;
            let Some(Form::Process { id, .. }) = phase.form else { return None };
            Some(self.at(self.library.newest(id.raw)?.0))
        })
    }

    /// The document that declares what `mention` names.
    pub(super) fn home(self, mention: &Mention) -> Option<Self> {
        match (mention.thing, &self.file().card) {
            (Thing::Process, Card::Process(_)) if !mention.declares => {
                Some(self.at(self.library.newest(&mention.name)?.0))
            }
            _ => self.subject(&mention.via),
        }
    }

    /// A role that the roster does not pair is declared nowhere, and leads to its first use.
    pub fn definition(self, offset: u32) -> Option<Place> {
        let mention = self.mention_at(offset)?;
        let home = self.home(&mention)?;
        let mut places = home.places(&mention, home.index);
        places.retain(|place| place.declares || matches!(mention.thing, Thing::Role | Thing::Process));
        places.into_iter().min_by_key(|place| !place.declares)
    }

    pub fn references(self, offset: u32) -> Vec<Place> {
        self.mention_at(offset).map_or_else(Vec::new, |mention| self.everywhere(&mention))
    }

    /// Those in this file alone.
    pub fn occurrences(self, offset: u32) -> Vec<Place> {
        let Some(mention) = self.mention_at(offset) else { return Vec::new() };
        self.places(&mention, self.home(&mention).unwrap_or(self).index)
    }

    pub(super) fn everywhere(self, mention: &Mention) -> Vec<Place> {
        let home = self.home(mention).unwrap_or(self).index;
        let may_name_it = |view: &Self| {
            let is_in_reach = mention.thing == Thing::Process || matches!(view.file().card, Card::Case(_));
            view.index == home || is_in_reach && view.file().text.contains(&mention.name)
        };
        let views = (0..self.library.size()).map(|index| self.at(index));
        views.filter(may_name_it).flat_map(|view| view.places(mention, home)).collect()
    }

    fn places(self, sought: &Mention, home: usize) -> Vec<Place> {
        let mut all = mentions(&self.file().check());
        all.retain(|other| {
            (other.thing, &other.name) == (sought.thing, &sought.name)
                && (other.thing == Thing::Process || self.home(other).unwrap_or(self).index == home)
        });
        all.iter().map(|found| Place { file: self.index, span: found.span, declares: found.declares }).collect()
    }
}
