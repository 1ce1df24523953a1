//! Judges a record from its JSON lines and the sketch of its document. It uses nothing of the engine.

use std::collections::{BTreeSet, HashMap};

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::sketch::{DELAY_HOURS, Kind, Sketch};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Standing {
    #[default]
    Idle,
    Withdrawn,
    Open,
    Closed,
    NotEntered,
    Lost,
}

/// What is known of a phase since it was last decided afresh.
#[derive(Clone, Default)]
struct Seen {
    standing: Standing,
    delivered_at: Option<Timestamp>,
    /// How it was called, if its turn did not simply come.
    call: Option<String>,
    owner_said_enter: bool,
    has_failed: bool,
    has_work: bool,
    is_approved: bool,
    /// It has an ask open, a job out or a timer set.
    awaits: bool,
}

#[derive(Default)]
struct Totals {
    cents_spent: i64,
    cents_allowed: i64,
    sends: u32,
    taken: HashMap<String, u32>,
    left_ordinary_path: bool,
    was_entered: BTreeSet<usize>,
    /// Entered, or called to be, without waiting for its needs.
    out_of_turn: BTreeSet<usize>,
    arrived: BTreeSet<usize>,
    launch: Option<Timestamp>,
}

pub struct Oracle<'a> {
    sketch: &'a Sketch,
    allowance: u32,
    /// These go on counting through linked records.
    totals: Totals,
    seen: Vec<Seen>,
    /// Each person's latest word to each ask.
    stances: HashMap<(String, String), String>,
    target: Option<usize>,
    is_revision: bool,
    run_asks: bool,
    owner_said_met: bool,
    is_closed: bool,
}

type Verdict = Result<(), String>;

fn require(holds: bool, otherwise: &str) -> Verdict {
    holds.then_some(()).ok_or_else(|| otherwise.to_owned())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The name of an enum's variant, with or without fields.
fn variant(value: &Value) -> &str {
    value.as_object().and_then(|fields| fields.keys().next()).map_or(text(value), String::as_str)
}

fn cents(money: &Value) -> i64 {
    money.as_str().map_or(0, |money| (money.trim_end_matches(" USD").parse::<f64>().unwrap() * 100.0).round() as i64)
}

impl<'a> Oracle<'a> {
    pub fn new(sketch: &'a Sketch, allowance: u32) -> Self {
        Self {
            sketch,
            allowance,
            totals: Totals::default(),
            seen: vec![Seen::default(); sketch.phases.len()],
            stances: HashMap::new(),
            target: None,
            is_revision: false,
            run_asks: false,
            owner_said_met: false,
            is_closed: false,
        }
    }

    /// Reads the events of one commit.
    pub fn read(&mut self, events: &[Value]) -> Verdict {
        for event in events {
            let verdict = match self.find(&event["phase"]) {
                _ if self.is_closed && event["event"] != "started" => Err("a closed record changed".into()),
                Some(index) if event["event"] != "concurred" => self.of_phase(index, event),
                _ => self.of_run(event),
            };
            verdict.map_err(|why| format!("{why}: {event}"))?;
        }
        require(self.is_closed || self.run_asks || self.seen.iter().any(|seen| seen.awaits), "the run waits on nothing")
    }

    fn find(&self, name: &Value) -> Option<usize> {
        self.sketch.phases.iter().position(|phase| name == &phase.name)
    }

    /// The people of a role. The owner answers for an agent.
    fn people(&self, role: &'a str) -> (Vec<&'a str>, bool) {
        match role {
            "both" | "either" => (vec!["gail", "hugo"], role == "both"),
            "bot" | "mailer" | "paid" => self.people(self.sketch.owner),
            person => (vec![person], false),
        }
    }

    fn is_from(&self, role: &'a str, event: &Value) -> bool {
        self.people(role).0.contains(&text(&event["by"]["name"])) && event["by"]["identified"] == "library"
    }

    /// Whether an answer is that of the role's person, or the latest word of all its people.
    fn is_word_of(&self, role: &'a str, event: &Value) -> bool {
        let (people, all) = self.people(role);
        let said = |person: &&str| self.stances.get(&(format!("ask {}", event["ask"]), person.to_string()));
        self.is_from(role, event)
            && (!all || people.iter().all(|person| said(person).is_some_and(|said| event["answer"] == **said)))
    }

    fn of_run(&mut self, event: &Value) -> Verdict {
        let by_owner = self.is_from(self.sketch.owner, event);
        match text(&event["event"]) {
            "started" => {
                let totals = std::mem::take(&mut self.totals);
                *self = Self {
                    totals,
                    is_revision: event["follows"]["origin"] == "revises",
                    ..Self::new(self.sketch, self.allowance)
                };
            }
            "concurred" => {
                let speaker = (text(&event["matter"]).into(), text(&event["by"]["name"]).into());
                self.stances.insert(speaker, text(&event["stance"]).into());
            }
            "budget-set" => {
                self.totals.cents_allowed = cents(&event["budget"]);
                require(by_owner && self.totals.cents_spent <= self.totals.cents_allowed, "a budget was wrongly set")?;
            }
            "moment-set" => {
                self.totals.launch = text(&event["time"]["instant"]).parse().ok();
                require(by_owner, "a moment was set without the owner")?;
            }
            "asked" => self.run_asks = true,
            "ask-dropped" => self.run_asks = false,
            "answered" => {
                self.run_asks = false;
                self.owner_said_met = event["answer"] == "yes" && self.is_word_of(self.sketch.owner, event);
            }
            "deviated" => {
                return require(by_owner, "an edge was taken without the owner").and_then(|()| self.deviated(event));
            }
            "run-closed" => return self.closed(event),
            _ => {}
        }
        Ok(())
    }

    fn deviated(&mut self, event: &Value) -> Verdict {
        let target = self.find(&event["to"]).unwrap();
        let sources: Vec<_> = event["from"].as_array().unwrap().iter().filter_map(|from| self.find(from)).collect();
        let goes_back =
            sources.iter().any(|&source| source == target || self.sketch.upstream(source, false).contains(&target));
        let is_forward =
            !goes_back && sources.iter().any(|source| self.sketch.upstream(target, false).contains(source));
        self.totals.left_ordinary_path |= is_forward;
        self.target = Some(target);
        let Some(line) = self.sketch.deviations.iter().find(|line| event["key"] == line.key) else {
            return require(self.sketch.return_paths.contains(&(sources[0], target)), "an undeclared edge was taken");
        };
        require(
            line.to == target && (line.from.is_empty() || line.from.contains(&sources[0])),
            "the edge is not as declared",
        )?;
        let taken = self.totals.taken.entry(line.key.clone()).or_default();
        *taken += 1;
        require(line.limit.is_none_or(|limit| *taken <= limit), "a limit was exceeded")
    }

    fn closed(&mut self, event: &Value) -> Verdict {
        self.is_closed = true;
        let is_settled =
            |seen: &Seen| matches!(seen.standing, Standing::Closed | Standing::NotEntered | Standing::Lost);
        require(
            event["outcome"] == "abandoned" || self.seen.iter().all(is_settled),
            "the run completed with work to do",
        )?;
        let plain: Vec<_> = (0..self.seen.len())
            .filter(|&index| matches!(self.sketch.phases[index].kind, Kind::Plain | Kind::Delayed))
            .collect();
        let is_last = |index: &&usize| !plain.iter().any(|&later| self.sketch.upstream(later, false).contains(index));
        let is_plainly_met = plain.iter().filter(is_last).all(|&last| self.seen[last].standing == Standing::Closed)
            && !self.totals.left_ordinary_path;
        let may_claim = !self.is_revision && (self.owner_said_met || is_plainly_met);
        require(event["goal_reached"] == false || may_claim, "the goal was claimed unasked")
    }

    fn of_phase(&mut self, index: usize, event: &Value) -> Verdict {
        let (phase, at) = (&self.sketch.phases[index], text(&event["at"]).parse().ok());
        let (by_person, by_owner) = (self.is_word_of(phase.role, event), self.is_word_of(self.sketch.owner, event));
        self.check(index, event)?;
        let (seen, totals) = (&mut self.seen[index], &mut self.totals);
        let settled = |standing| Seen { standing, ..Seen::default() };
        match text(&event["event"]) {
            "called" => {
                let when = variant(&event["when"]);
                if matches!(when, "after-gates" | "taking" | "now") {
                    totals.out_of_turn.insert(index);
                }
                *seen = Seen { call: Some(when.to_owned()).filter(|when| when != "in-turn"), ..Seen::default() };
            }
            "entered" => {
                seen.standing = Standing::Open;
                totals.was_entered.insert(index);
                totals.out_of_turn.retain(|&early| early != index || seen.call.is_some());
            }
            "asked" | "held" => seen.awaits = true,
            "ask-dropped" | "deferred" | "handed-over" => seen.awaits = false,
            "sent" => {
                (seen.awaits, seen.has_work, seen.is_approved) = (true, false, false);
                totals.sends += 1;
                totals.cents_spent += if event["to"] == "paid" { 40 } else { 0 };
                require(totals.cents_spent <= totals.cents_allowed, "the budget was exceeded")?;
                require(totals.sends <= self.allowance, "the allowance was exceeded")?;
            }
            "delivered" => (seen.awaits, seen.has_work) = (false, matches!(phase.level, "autonomous" | "supervised")),
            "answered" => {
                seen.awaits = false;
                seen.has_work |= event["answer"] == "done" && by_person;
                seen.is_approved = event["answer"] == "yes" && by_person;
                seen.owner_said_enter |= event["answer"] == "enter" && by_owner;
                let may_skip = if phase.level == "never" && seen.standing == Standing::Open && !seen.has_failed {
                    by_person
                } else {
                    by_owner
                };
                require(event["answer"] != "skip" || may_skip, "the wrong person skipped it")?;
            }
            "unfinished" => (seen.has_failed, seen.awaits) = (true, false),
            "sent-again" | "redo" | "ticked" => {
                (seen.has_failed, seen.has_work, seen.is_approved) = (false, false, false)
            }
            "arrived" => drop(totals.arrived.insert(index)),
            "rested" => {
                seen.delivered_at = seen.delivered_at.or(at.filter(|_| seen.has_work || seen.is_approved));
                seen.awaits = !event["next"].is_null();
            }
            "closed" => *seen = Seen { delivered_at: seen.delivered_at.or(at), ..settled(Standing::Closed) },
            "not-entered" => {
                totals.left_ordinary_path |= variant(&event["why"]) == "waived";
                *seen = settled(Standing::NotEntered);
            }
            "cut-off" | "given-up" => (*seen, totals.left_ordinary_path) = (settled(Standing::Lost), true),
            "withdrawn" if event["parked"] == true => *seen = settled(Standing::Withdrawn),
            "withdrawn" | "reopened" => *seen = Seen::default(),
            "kept" => match variant(&event["standing"]) {
                "closed" | "stale" => *seen = Seen { delivered_at: at, ..settled(Standing::Closed) },
                "not-entered" => *seen = settled(Standing::NotEntered),
                "to-do" => {
                    (seen.has_work, seen.has_failed) = (!event["held_from"].is_null(), event["in_doubt"] == true)
                }
                _ => *seen = settled(Standing::Lost),
            },
            _ => {}
        }
        Ok(())
    }

    /// Whether an event may happen to a phase as things stand.
    fn check(&mut self, index: usize, event: &Value) -> Verdict {
        let (phase, seen) = (&self.sketch.phases[index], &self.seen[index]);
        match text(&event["event"]) {
            "entered" => self.may_enter(index, text(&event["at"]).parse().unwrap()),
            "sent" => require(
                seen.standing == Standing::Open && !matches!(phase.level, "never" | "manual"),
                "it was wrongly sent",
            ),
            "handed-over" => {
                self.totals.left_ordinary_path = true;
                require(seen.has_failed, "it had not failed")
            }
            "called" => {
                let is_target = self.target.take_if(|target| *target == index).is_some();
                let is_warranted = match variant(&event["when"]) {
                    "after-gates" => {
                        is_target || phase.kind == Kind::OnCall || self.totals.out_of_turn.contains(&index)
                    }
                    "taking" => self
                        .find(&event["when"]["taking"])
                        .is_some_and(|failed| self.seen[failed].has_failed && phase.waits.contains(&failed)),
                    "now" => self.is_revision,
                    "again" | "afresh" => {
                        self.totals.was_entered.contains(&index) || self.totals.out_of_turn.contains(&index)
                    }
                    _ => true,
                };
                require(is_warranted, "nothing warrants the call")
            }
            "closed" | "rested" => {
                let is_idle_repeat = seen.delivered_at.is_some() || matches!(phase.kind, Kind::Line { .. });
                let is_done = match phase.level {
                    "never" => seen.is_approved,
                    "supervised" => seen.has_work && seen.is_approved,
                    _ => seen.has_work,
                };
                let may_close =
                    is_done || (is_idle_repeat && !seen.has_work && (!seen.awaits || event["event"] == "closed"));
                require(seen.standing == Standing::Open && may_close, "it closed without its work or its person")
            }
            _ => Ok(()),
        }
    }

    fn has_delivered(&self, index: usize) -> bool {
        self.seen[index].delivered_at.is_some()
    }

    fn has_settled(&self, index: usize) -> bool {
        self.has_delivered(index) || self.seen[index].standing == Standing::NotEntered
    }

    fn is_gate(&self, index: usize) -> bool {
        matches!(self.sketch.phases[index].level, "never" | "supervised")
    }

    fn may_enter(&self, index: usize, at: Timestamp) -> Verdict {
        let (phase, seen) = (&self.sketch.phases[index], &self.seen[index]);
        require(!phase.awaits_customer || self.totals.arrived.contains(&index), "it started before the arrival")?;
        require(!phase.has_embargo || self.totals.launch.is_some_and(|launch| launch <= at), "it broke its embargo")?;
        if let Kind::Line { from } = phase.kind {
            return require(from.is_none_or(|from| self.totals.was_entered.contains(&from)), "the line opened early");
        }
        match seen.call.as_deref() {
            Some("after-gates") => {
                let stands = |&gate: &usize| self.has_settled(gate) || self.seen[gate].standing == Standing::Withdrawn;
                let mut gates = self.sketch.upstream(index, true).into_iter().filter(|&gate| self.is_gate(gate));
                require(gates.all(|gate| stands(&gate)), "it started past an open gate")
            }
            Some(_) if self.totals.out_of_turn.contains(&index) => Ok(()),
            Some(_) => self.needs_are_met(index),
            None => self.needs_are_met(index).and_then(|()| self.turn_has_come(index, at)),
        }
    }

    fn needs_are_met(&self, index: usize) -> Verdict {
        let is_taker = |from: usize| {
            matches!(self.sketch.phases[from].kind, Kind::Exception | Kind::Conditional | Kind::ConditionalOnSecond)
        };
        let along_return = self.sketch.return_paths.iter().filter(|path| path.1 == index).map(|path| path.0);
        let may_stand_in = self.sketch.phases[index].senders.iter().copied().chain(along_return).any(is_taker);
        let is_excused = |need: usize| {
            let guards = self.is_gate(need) && self.sketch.phases[need].kind != Kind::Exception;
            self.seen[need].standing == Standing::Lost && may_stand_in && !guards
        };
        require(
            self.sketch.needs(index).all(|need| self.has_settled(need) || is_excused(need)),
            "it started before its needs",
        )
    }

    fn turn_has_come(&self, index: usize, at: Timestamp) -> Verdict {
        let (phase, seen) = (&self.sketch.phases[index], &self.seen[index]);
        if self.sketch.needs(index).any(|need| self.seen[need].standing == Standing::Lost) {
            return Ok(());
        }
        let latest = phase.waits.iter().filter_map(|&wait| self.seen[wait].delivered_at).max();
        let is_due = match phase.kind {
            Kind::Exception | Kind::OnCall => false,
            Kind::Conditional => seen.owner_said_enter,
            Kind::ConditionalOnSecond => seen.owner_said_enter || self.has_delivered(phase.waits[0]),
            Kind::Delayed => latest.is_none_or(|latest| at >= latest + SignedDuration::from_hours(DELAY_HOURS)),
            Kind::Plain | Kind::Line { .. } => true,
        };
        require(is_due && (phase.waits.is_empty() || latest.is_some()), "its turn had not come")
    }
}
