//! Decisions that take every person of a role.

use super::messages::Said;
use super::{Heard, Run, Turn};
use crate::event::{Answer, Ask, AskId, Fact, Identified, People, Signature, spelling};
use crate::plan::{Name, PhaseId};

/// The matter that the answers to an ask are about. Its votes lapse with the ask.
pub fn ask_matter(ask: AskId) -> String {
    format!("ask {ask}")
}

pub fn awaiting_others(people: &People) -> Heard {
    Heard::Noted(format!("this takes effect once {people} have all said the same"))
}

impl Run {
    /// The people asked, less those whose answer is already counted. All of them, if they disagree.
    pub fn yet_to_answer(&self, ask: &Ask) -> Vec<Name> {
        let votes = self.state.votes.get(&ask_matter(ask.ask)).map_or(&[][..], Vec::as_slice);
        let is_silent = |name: &&Name| !votes.iter().any(|vote| vote.signature.by == **name);
        let silent: Vec<_> = ask.on.names.iter().filter(is_silent).cloned().collect();
        if silent.is_empty() { ask.on.names.clone() } else { silent }
    }
}

impl Turn<'_> {
    /// Counts the sender's stance on a matter. Once enough of `people` share it, returns what each said.
    pub(super) fn agreed(
        &mut self,
        said: &Said<'_>,
        people: &People,
        matter: &str,
        stance: &str,
    ) -> Option<Vec<Signature>> {
        let own = Signature { by: said.by.signed(), at: self.world.now, words: said.content.words.clone() };
        if !people.all || said.by.identified == Identified::TestCase {
            return Some(vec![own]);
        }
        // People who attach different files are not agreeing to the same thing.
        let files = said.content.pieces.iter().map(|piece| format!(" {}={}", piece.name, piece.digest));
        let stance = format!("{stance}{}", files.collect::<String>());
        let votes = self.run.state.votes.get(matter).map_or(&[][..], Vec::as_slice);
        let alike = || votes.iter().filter(|vote| vote.stance == stance).map(|vote| &vote.signature).chain([&own]);
        let signatures: Option<Vec<_>> =
            people.names.iter().map(|name| alike().rfind(|signature| signature.by == *name).cloned()).collect();
        let (by, matter, last) = (said.by.clone(), matter.to_owned(), signatures.is_some());
        self.emit(said.phase, Fact::Concurred { by, matter, stance, words: own.words, last });
        signatures
    }

    /// Counts the sender's answer to the ask at a phase or for the run, and records it if that settles the ask.
    pub(super) fn decided(
        &mut self,
        said: &Said<'_>,
        phase: Option<PhaseId>,
        people: &People,
        answer: Answer,
    ) -> Option<Vec<Signature>> {
        self.decided_as(said, phase, people, answer, &spelling(&answer))
    }

    /// The same, where the answer alone does not say what the people must agree on.
    pub(super) fn decided_as(
        &mut self,
        said: &Said<'_>,
        phase: Option<PhaseId>,
        people: &People,
        answer: Answer,
        stance: &str,
    ) -> Option<Vec<Signature>> {
        let matter = ask_matter(self.open_ask(phase)?.ask.ask);
        let signatures = self.agreed(said, people, &matter, stance)?;
        self.answered(said, phase, answer);
        Some(signatures)
    }
}
