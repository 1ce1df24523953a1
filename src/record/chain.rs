//! The hash chain. An event is serialised once, and those bytes are hashed, stored and exported.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::digest::Digest;
use crate::event::{Event, Piece, RunId};

/// The end of a chain: how many events it has, and the digest of the last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub events: u32,
    pub digest: Option<Digest>,
}

#[derive(Serialize, Deserialize)]
struct Entry<E> {
    run: RunId,
    seq: u32,
    #[serde(flatten)]
    event: E,
    prev: Option<Digest>,
}

/// An entry's place in the chain, read without the event.
#[derive(Deserialize)]
struct Link {
    run: RunId,
    seq: u32,
    prev: Option<Digest>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Break {
    #[error("event {0} was altered")]
    Altered(u32),
    #[error("event {0} was removed")]
    Removed(u32),
    #[error("event {found} is out of order: it stands where event {expected} belongs")]
    Reordered { expected: u32, found: u32 },
    #[error("event {0} was added")]
    Added(u32),
    #[error("event {0} cannot be read: {1}")]
    Unreadable(u32, String),
}

impl Head {
    /// Chains an event on, and returns its line.
    pub fn append(&mut self, run: RunId, event: &Event) -> String {
        let mut line = Vec::with_capacity(512);
        let entry = Entry { run, seq: self.events + 1, event, prev: self.digest };
        serde_json::to_writer(&mut line, &entry).expect("events have only text keys, so they always serialise");
        *self = Self { events: entry.seq, digest: Some(Digest::of(&line)) };
        String::from_utf8(line).expect("JSON is UTF-8")
    }

    /// Reads the next line, if it follows from this head.
    pub fn follow(&mut self, run: RunId, line: &[u8]) -> Result<Event, Break> {
        let seq = self.events + 1;
        let entry: Entry<Event> =
            serde_json::from_slice(line).map_err(|error| Break::Unreadable(seq, error.to_string()))?;
        if (entry.run, entry.seq, entry.prev) != (run, seq, self.digest) {
            return Err(Break::Altered(seq));
        }
        *self = Self { events: seq, digest: Some(Digest::of(line)) };
        Ok(entry.event)
    }
}

/// A whole record, as stored or exported.
pub struct Record {
    pub run: RunId,
    pub lines: Vec<Vec<u8>>,
    pub head: Head,
}

impl Record {
    /// The events, if the chain is whole. Otherwise the first event that breaks it.
    pub fn events(&self) -> Result<Vec<Event>, Break> {
        let mut head = Head::default();
        let events: Result<Vec<_>, _> = self.lines.iter().map(|line| head.follow(self.run, line)).collect();
        match events {
            Ok(events) if head == self.head && !events.is_empty() => Ok(events),
            outcome => Err(self.first_break().or(outcome.err()).unwrap_or(Break::Removed(1))),
        }
    }

    fn first_break(&self) -> Option<Break> {
        let links: Vec<Option<Link>> = self.lines.iter().map(|line| serde_json::from_slice(line).ok()).collect();
        let seq_at = |index: usize| links.get(index).and_then(|link| Some(link.as_ref()?.seq));
        // Whether a line is what the next one, or the head, says that it was.
        let is_vouched_for = |index: usize| {
            let claimed = links.get(index + 1).map_or(self.head.digest, |next| next.as_ref()?.prev);
            self.lines.get(index).map(Digest::of) == claimed
        };
        for (index, expected) in (0..links.len()).zip(1..) {
            let Some(link) = &links[index] else { return Some(Break::Altered(expected)) };
            if link.seq != expected {
                return Some(match (index + 1..links.len()).find(|&later| seq_at(later) == Some(expected)) {
                    Some(_) if link.seq > expected => Break::Reordered { expected, found: link.seq },
                    Some(_) => Break::Added(link.seq),
                    None if link.seq > expected && is_vouched_for(index) => Break::Removed(expected),
                    None if expected > self.head.events => Break::Added(expected),
                    None => Break::Altered(expected),
                });
            } else if expected > self.head.events {
                return Some(Break::Added(expected));
            }
            let is_last = expected == self.head.events;
            // A bad link is this event's fault only if the next one is itself sound.
            let is_altered = match is_last {
                true => self.head.digest != Some(Digest::of(&self.lines[index])),
                false => !is_vouched_for(index) && seq_at(index + 1) == Some(expected + 1) && is_vouched_for(index + 1),
            };
            let follows = link.prev == index.checked_sub(1).map(|before| Digest::of(&self.lines[before]));
            if link.run != self.run || is_altered || !follows {
                return Some(Break::Altered(expected));
            }
        }
        (links.len() < self.head.events as usize).then(|| Break::Removed(links.len() as u32 + 1))
    }
}

/// Every piece that a line names, wherever in the event it stands.
pub fn pieces_in(line: &[u8]) -> Vec<Piece> {
    if memchr::memmem::find(line, b"\"pieces\":").is_none() {
        return Vec::new();
    }
    let (mut pieces, mut values) = (Vec::new(), Vec::from_iter(serde_json::from_slice::<Value>(line)));
    while let Some(value) = values.pop() {
        match value {
            Value::Object(mut object) => {
                let listed = object.remove("pieces").and_then(|list| serde_json::from_value::<Vec<Piece>>(list).ok());
                pieces.extend(listed.into_iter().flatten());
                values.extend(object.into_iter().map(|(_, value)| value));
            }
            Value::Array(items) => values.extend(items),
            _ => {}
        }
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::{Break, Head, Record};
    use crate::event::{Event, Fact, RunId};

    const LENGTH: usize = 6;

    fn broken(change: impl FnOnce(&mut Vec<Vec<u8>>)) -> Option<Break> {
        let (run, mut head) = (RunId(7), Head::default());
        let event = Event { at: jiff::Timestamp::UNIX_EPOCH, phase: None, fact: Fact::Admitted };
        let mut lines = (0..LENGTH).map(|_| head.append(run, &event).into_bytes()).collect();
        change(&mut lines);
        Record { run, lines, head }.events().err()
    }

    #[test]
    fn a_change_to_any_byte_of_any_event_names_that_event() {
        assert_eq!(broken(|_| ()), None);
        for index in 0..LENGTH {
            let mut length = 0;
            broken(|lines| length = lines[index].len());
            for byte in 0..length {
                assert_eq!(
                    broken(|lines| lines[index][byte] ^= 1),
                    Some(Break::Altered(index as u32 + 1)),
                    "byte {byte}"
                );
            }
        }
    }

    #[test]
    fn a_removed_event_is_named_even_at_either_end() {
        for index in 0..LENGTH {
            assert_eq!(broken(|lines| drop(lines.remove(index))), Some(Break::Removed(index as u32 + 1)));
        }
        assert_eq!(broken(Vec::clear), Some(Break::Removed(1)));
    }

    #[test]
    fn swapped_and_repeated_events_are_named() {
        for index in 0..LENGTH - 1 {
            let expected = index as u32 + 1;
            assert_eq!(
                broken(|lines| lines.swap(index, index + 1)),
                Some(Break::Reordered { expected, found: expected + 1 })
            );
            assert_eq!(broken(|lines| lines.insert(index, lines[index].clone())), Some(Break::Added(expected)));
        }
    }
}
