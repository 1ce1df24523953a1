//! Finds the edge that a message names, and takes it or puts it to the owner.

use super::messages::Said;
use super::{Heard, Pause, Refusal, Turn};
use crate::event::{Answer, Fact};
use crate::message::{self, EdgeName, Verb};
use crate::plan::{Edge, Level, PhaseId};

impl Turn<'_> {
    pub(super) fn ask_for_changes(&mut self, said: &Said<'_>, key: Option<&str>) -> Result<Heard, Refusal> {
        let id = match self.own_ask(said) {
            Ok((id, _)) => id,
            // The owner needs no ask of their own to take an edge.
            Err(refusal) if self.roles().is_owner(said.by) => return self.take_edge_for_changes(said, key, refusal),
            Err(refusal) => return Err(refusal),
        };
        let (pass, content) = (&self.run[id].pass, said.content.clone());
        let holds_work = self.run.level(id) != Level::Never && (pass.delivered_by.is_some() || pass.drafted);
        match self.edge_for_changes(id, key)? {
            Some(edge) => self.take_or_propose(said, id, edge),
            None if holds_work => {
                self.answered(said, Some(id), Answer::Changes);
                self.emit(id, Fact::Redo { why: content });
                Ok(Heard::Done)
            }
            None => {
                self.emit(id, Fact::Proposed { by: said.by.signed(), edge: None, content });
                Ok(Heard::Noted(
                    "the document has no way back from here: the ask stays open, and the owner is told".into(),
                ))
            }
        }
    }

    pub(super) fn take_named_edge(&mut self, said: &Said<'_>, name: &EdgeName) -> Result<Heard, Refusal> {
        let at = self.place_named(name, said.phase);
        let edge = self.edge_named(name, at)?;
        let source = self.run.process.edge(edge).from.or(at);
        let at_source = Said { phase: source, content: said.content.clone(), ..*said };
        match source.filter(|_| said.phase.is_none_or(|named| Some(named) == source)).map(|_| self.own_ask(&at_source))
        {
            Some(Ok((id, _))) => self.take_or_propose(said, id, edge),
            _ => self.deviate(said, edge, at),
        }
    }

    /// Where a message says that an edge leaves from.
    fn place_named(&self, name: &EdgeName, sent_to: Option<PhaseId>) -> Option<PhaseId> {
        match name {
            EdgeName::Ends { from, .. } => self.run.process.find(from).or(sent_to),
            EdgeName::Key(_) => sent_to,
        }
    }

    /// An edge that the person asked at a phase has named.
    fn take_or_propose(&mut self, said: &Said<'_>, id: PhaseId, edge: u32) -> Result<Heard, Refusal> {
        if self.roles().is_owner(said.by) {
            return self.deviate(said, edge, Some(id));
        }
        self.route(edge, Some(id))?;
        self.answered(said, Some(id), Answer::Changes);
        self.emit(id, Fact::Proposed { by: said.by.signed(), edge: Some(edge), content: said.content.clone() });
        Ok(Heard::Noted("the run's owner decides where the work goes next, so this has been put to them".into()))
    }

    /// The owner's `changes:` where the ask is not theirs, or where there is none.
    fn take_edge_for_changes(
        &mut self,
        said: &Said<'_>,
        key: Option<&str>,
        otherwise: Refusal,
    ) -> Result<Heard, Refusal> {
        let proposed = |id: PhaseId| match &self.run[id].pass.pause {
            Some(Pause::Proposal { edge, .. }) if key.is_none() && self.run[id].is_open() => Some(*edge),
            _ => None,
        };
        let at = match said.phase {
            None if self.run.open().any(|id| proposed(id).is_some()) => {
                Some(self.target(said, "asking for changes", |id| proposed(id).is_some())?)
            }
            named => named,
        };
        let edge = match at {
            Some(id) => proposed(id).map_or_else(|| self.edge_for_changes(id, key), |edge| Ok(Some(edge)))?,
            None => self.edge_named(&EdgeName::Key(key.unwrap_or("changes").into()), None).ok(),
        };
        self.deviate(said, edge.ok_or(otherwise)?, at)
    }

    /// The edge that `changes:` means at a phase. `None` when the document gives no way back.
    pub(super) fn edge_for_changes(&self, id: PhaseId, key: Option<&str>) -> Result<Option<u32>, Refusal> {
        let process = &self.run.process;
        let leaving =
            || format!("the edges that leave {} are: {}", process.plan[id].name, self.list(process.edges_from(id)));
        if let Some(key) = key {
            let mut edges = process.edges_from(id).chain(process.edges_from_any());
            let found = edges.find(|(_, edge)| edge.key.as_deref() == Some(key));
            return found
                .map(|(index, _)| Some(index))
                .ok_or_else(|| format!("no edge `{key}` leaves here; {}", leaving()));
        }
        if let Some((index, _)) = process.edges_from(id).find(|(_, edge)| edge.key.as_deref() == Some("changes")) {
            return Ok(Some(index));
        }
        let mut backward = process.edges_from(id).filter(|(_, edge)| process.leads_back(id, edge.to));
        match (backward.next(), backward.next()) {
            (only, None) => Ok(only.map(|(index, _)| index)),
            _ => Err(format!("say which way back, as `changes: [key] words`; {}", leaving())),
        }
    }

    fn edge_named(&self, name: &EdgeName, at: Option<PhaseId>) -> Result<u32, Refusal> {
        let process = &self.run.process;
        let own = || at.into_iter().flat_map(|at| process.edges_from(at));
        let mut found: Vec<_> = match name {
            EdgeName::Key(key) if own().any(|(_, edge)| edge.key.as_ref() == Some(key)) => {
                own().filter(|(_, edge)| edge.key.as_ref() == Some(key)).collect()
            }
            EdgeName::Key(key) => process.edges_keyed(key).collect(),
            EdgeName::Ends { from, to } => {
                let source = process.find(from);
                let anywhere = process.edges_from_any().filter(|_| source.is_some() || from == "any");
                let edges = source.into_iter().flat_map(|source| process.edges_from(source)).chain(anywhere);
                edges.filter(|(_, edge)| *process.plan[edge.to].name == **to).collect()
            }
        };
        // Where a name is shared: an edge that leaves where the run is, and one with no other name.
        let mut prefer = |better: &dyn Fn(&Edge) -> bool| {
            if found.iter().any(|(_, edge)| better(edge)) {
                found.retain(|(_, edge)| better(edge));
            }
        };
        prefer(&|edge| edge.from.is_some_and(|from| at.map_or(self.run[from].is_open(), |at| at == from)));
        prefer(&|edge| edge.key.is_none());
        match found[..] {
            [] => Err(format!(
                "that is no message and no declared edge; the edges are: {}",
                self.list((0..).zip(&process.plan.edges))
            )),
            [(index, _)] => Ok(index),
            // No message can tell these apart, so they are used up in the document's order.
            [(first, Edge { key: None, .. }), ..] => {
                Ok(found.iter().map(|&(index, _)| index).find(|&index| !self.is_spent(index)).unwrap_or(first))
            }
            _ => Err(format!(
                "that names several edges: {}; name one by its key, or by its two ends",
                self.list(found.into_iter())
            )),
        }
    }

    /// A message that names an edge when it is sent to the phase `at`.
    pub(super) fn message_for(&self, at: PhaseId, index: u32) -> Option<String> {
        let (process, edge) = (&self.run.process, self.run.process.edge(index));
        let names_it = |text: &String| match message::parse(text).map(|parsed| parsed.verb) {
            Ok(Verb::Deviate(name)) => self.edge_named(&name, self.place_named(&name, Some(at))) == Ok(index),
            Ok(Verb::Changes { key: Some(key) }) => self.edge_for_changes(at, Some(&key)) == Ok(Some(index)),
            _ => false,
        };
        // A key may be shared, or be a message in itself, such as `stop`.
        let keyed = edge.key.iter().flat_map(|key| [format!("{key}: WORDS"), format!("changes: [{key}] WORDS")]);
        keyed.chain([format!("{}: WORDS", process.edge_ends(edge))]).find(names_it)
    }

    fn list<'e>(&self, edges: impl Iterator<Item = (u32, &'e Edge)>) -> String {
        let names: Vec<_> = edges.map(|(_, edge)| format!("`{}`", self.run.process.edge_name(edge))).collect();
        if names.is_empty() { "none".into() } else { names.join(", ") }
    }
}
