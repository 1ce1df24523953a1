//! Turns a document into a picture: which nodes there are, and which arrows join them.

use super::TooLarge;
use super::label::{Label, Style};
use super::nodes;
use super::picture::{Arrow, Node, Picture, Stroke};
use crate::author::phrases::keyed;
use crate::check::{Cause, Flow, Link};
use crate::ir::{AfterKind, Document, Map};
use crate::plan::role_key;
use crate::syntax::{MAX_BYTES, Text};

pub(super) const MOST_ARROWS: usize = 200_000;
pub(super) const MOST_WORDS: usize = 4 * MAX_BYTES;
/// An arrow that stands for more lines than this names the rest only in its tooltip.
const MOST_CAPTIONS: usize = 3;

impl Picture {
    pub fn new(document: &Document<'_>, flow: &Flow) -> Result<Self, TooLarge> {
        let (title, subtitle) = nodes::heading(document);
        let picture = Self {
            title,
            subtitle,
            nodes: document.phases.iter().map(nodes::work).collect(),
            arrows: Vec::new(),
            alongside: document.run_scoped.iter().map(nodes::work).collect(),
        };
        let mut sketch = Sketch { document, picture, joined: Map::default(), outsiders: Map::default(), words: 0 };
        sketch.start()?;
        // A handoff goes first, so that it gives the arrow its stroke and its caption.
        let mut links: Vec<_> = flow.forward.iter().collect();
        links.sort_by_key(|link| !matches!(link.cause, Cause::Handoff(_)));
        links.into_iter().try_for_each(|link| sketch.forward(link))?;
        sketch.outside()?;
        sketch.finish(flow)?;
        sketch.detours(flow)?;
        Ok(sketch.picture)
    }
}

/// A picture under way.
struct Sketch<'d, 's> {
    document: &'d Document<'s>,
    picture: Picture,
    /// The arrow between two nodes, by whether it is a detour.
    joined: Map<(usize, usize, bool), usize>,
    /// The node of each outside party, by whether it sends.
    outsiders: Map<(String, bool), usize>,
    /// The bytes written on arrows so far.
    words: usize,
}

impl Sketch<'_, '_> {
    fn add(&mut self, node: Node) -> usize {
        self.picture.nodes.push(node);
        self.picture.nodes.len() - 1
    }

    /// Two nodes share at most one ordinary arrow and one detour, however many lines join them.
    fn join(&mut self, (from, to): (usize, usize), stroke: Stroke, caption: &str, words: &str) -> Result<(), TooLarge> {
        let arrows = &mut self.picture.arrows;
        self.words += caption.len() + words.len();
        let index = *self.joined.entry((from, to, stroke.is_detour())).or_insert(arrows.len());
        if index == MOST_ARROWS || self.words > MOST_WORDS {
            return Err(TooLarge::Arrows);
        }
        if index == arrows.len() {
            arrows.push(Arrow { from, to, stroke, label: Label::default(), tooltip: String::new(), captions: 0 });
        }
        let arrow = &mut arrows[index];
        arrow.stroke = arrow.stroke.max(stroke);
        arrow.captions += usize::from(!caption.is_empty());
        if arrow.captions <= MOST_CAPTIONS {
            arrow.label.add(Style::Caption, caption);
        } else if arrow.captions == MOST_CAPTIONS + 1 && !caption.is_empty() {
            arrow.label.add(Style::Caption, "and more");
        }
        if !arrow.tooltip.is_empty() && !words.is_empty() {
            arrow.tooltip.push('\n');
        }
        arrow.tooltip += words;
        Ok(())
    }

    /// Joins two nodes by a handoff, a return path or a deviation.
    fn route(&mut self, ends: (usize, usize), stroke: Stroke, line: Line<'_>) -> Result<(), TooLarge> {
        let (key, words) = line;
        let caption = key.unwrap_or(words).normalised();
        self.join(ends, stroke, &caption, &format!("{}{}", stroke.meaning(), keyed(key, words)))
    }

    fn start(&mut self) -> Result<(), TooLarge> {
        let document = self.document;
        let trigger = self.add(nodes::trigger(&document.header));
        for (index, phase) in document.phases.iter().enumerate() {
            if phase.after.as_ref().is_some_and(|after| after.trigger) {
                self.join((trigger, index), Stroke::Wait, "", "after: trigger")?;
            }
        }
        Ok(())
    }

    fn forward(&mut self, link: &Link) -> Result<(), TooLarge> {
        let ends = (link.from, link.to);
        let name = self.document.phases[link.from].name.raw;
        match (link.cause, &self.document.phases[link.to].after) {
            (Cause::Handoff(_), _) => self.route(ends, Stroke::Handoff, link.label(self.document)),
            (Cause::After(_), Some(after)) if after.kind == AfterKind::Exception => {
                self.join(ends, Stroke::Exception, "if unfinished", &format!("when {name} stops unfinished"))
            }
            (Cause::After(source), Some(after)) if after.sources[source].optional => {
                self.join(ends, Stroke::Wait, "if it ran", &format!("after {name}, if it ran"))
            }
            (Cause::After(_), _) => self.join(ends, Stroke::Wait, "", &format!("after {name}")),
            (Cause::NotBefore | Cause::Moment, _) => self.join(ends, Stroke::Wait, "", &format!("not before {name}")),
        }
    }

    fn outside(&mut self) -> Result<(), TooLarge> {
        for handoff in &self.document.handoffs {
            let line = (handoff.key, handoff.words);
            let senders: Vec<_> = handoff.counterparties.iter().map(|&name| self.outsider(name, true)).collect();
            let receivers: Vec<_> = handoff.destinations.iter().map(|&name| self.outsider(name, false)).collect();
            for &from in &senders {
                handoff.to.iter().try_for_each(|to| self.route((from, to.index), Stroke::Handoff, line))?;
            }
            for from in handoff.from.iter().map(|from| from.index).chain(senders) {
                receivers.iter().try_for_each(|&to| self.route((from, to), Stroke::Handoff, line))?;
            }
        }
        Ok(())
    }

    /// A party that both sends and receives has a node for each, so that neither arrow need run backwards.
    fn outsider(&mut self, name: Text<'_>, sends: bool) -> usize {
        let next = self.picture.nodes.len();
        let index = *self.outsiders.entry((role_key(name.raw), sends)).or_insert(next);
        if index == next { self.add(nodes::outsider(name, sends)) } else { index }
    }

    /// The goal follows each phase at which an ordinary run ends.
    fn finish(&mut self, flow: &Flow) -> Result<(), TooLarge> {
        let phases = &self.document.phases;
        let is_aside = |phase: usize| nodes::is_sometimes(&phases[phase]);
        let (mut is_followed, mut leads_on) = (vec![false; phases.len()], vec![false; phases.len()]);
        flow.forward.iter().for_each(|link| is_followed[link.from] = true);
        flow.forward.iter().for_each(|link| leads_on[link.from] |= is_followed[link.to] || !is_aside(link.to));
        let mut last: Vec<_> = (0..phases.len()).filter(|&phase| !leads_on[phase] && !is_aside(phase)).collect();
        if last.is_empty() {
            last.extend((0..phases.len()).filter(|&phase| !is_followed[phase]));
        }
        let goal = self.add(nodes::goal(&self.document.header));
        last.into_iter().try_for_each(|phase| self.join((phase, goal), Stroke::Wait, "", "a last phase"))
    }

    fn detours(&mut self, flow: &Flow) -> Result<(), TooLarge> {
        let document = self.document;
        let mut anywhere = Map::default();
        for deviation in &document.deviations {
            let to = deviation.to.index;
            let mut sources: Vec<_> = deviation.from.iter().map(|from| from.index).collect();
            if sources.is_empty() {
                sources.push(*anywhere.entry(to).or_insert_with(|| self.add(nodes::anywhere())));
            }
            for from in sources {
                self.route((from, to), Stroke::Deviation, (deviation.key, deviation.words))?;
                if let Some(limit) = deviation.limit {
                    self.join((from, to), Stroke::Deviation, &format!("limit {limit}"), &format!("limit: {limit}"))?;
                }
            }
        }
        for link in &flow.returns {
            let ends = (link.from, link.to);
            match link.cause {
                Cause::Handoff(_) => self.route(ends, Stroke::Return, link.label(document))?,
                _ => self.join(ends, Stroke::Return, "", "return path, named in `after:`")?,
            }
        }
        Ok(())
    }
}

/// The key and the words of a handoff or a deviation.
type Line<'s> = (Option<Text<'s>>, Text<'s>);
