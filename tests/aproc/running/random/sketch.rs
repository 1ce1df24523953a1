//! Random documents, each with a description of what it means that owes nothing to the checker.

use std::collections::BTreeSet;

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Plain,
    /// By `DELAY_HOURS`.
    Delayed,
    Exception,
    Conditional,
    /// `a, or b when …`
    ConditionalOnSecond,
    OnCall,
    Line {
        from: Option<usize>,
    },
}

pub const DELAY_HOURS: i64 = 5;

#[derive(Debug)]
pub struct Phase {
    pub name: String,
    pub kind: Kind,
    pub level: &'static str,
    pub role: &'static str,
    pub waits: Vec<usize>,
    /// The senders of its handoffs, less those along a return path.
    pub senders: Vec<usize>,
    pub awaits_customer: bool,
    pub has_embargo: bool,
    text: String,
}

#[derive(Debug)]
pub struct Deviation {
    pub key: String,
    /// Empty for `any`.
    pub from: Vec<usize>,
    pub to: usize,
    pub limit: Option<u32>,
}

#[derive(Debug, Default)]
pub struct Sketch {
    pub owner: &'static str,
    /// Each after all that it needs, and then the run-scoped lines.
    pub phases: Vec<Phase>,
    pub deviations: Vec<Deviation>,
    pub return_paths: Vec<(usize, usize)>,
}

pub fn pick<T: Clone>(rng: &mut Rng, from: &[T]) -> T {
    from[rng.usize(..from.len())].clone()
}

fn one_in(rng: &mut Rng, odds: u32) -> bool {
    rng.u32(..odds) == 0
}

impl Sketch {
    pub fn random(rng: &mut Rng) -> Self {
        let mut sketch = Self { owner: pick(rng, &["olga", "olga", "olga", "both", "either"]), ..Self::default() };
        // Names break ties in the plan's order, so they must not follow the order of making.
        let mut names: Vec<_> = ('a'..='m').map(|letter| format!("p{letter}")).collect();
        rng.shuffle(&mut names);
        let count = rng.usize(2..10);
        names.drain(..count).for_each(|name| sketch.add_phase(rng, name));
        for index in 0..rng.usize(..7) {
            let mut from: Vec<_> = (0..pick(rng, &[0, 1, 1, 1, 1, 2])).map(|_| rng.usize(..count)).collect();
            from.dedup();
            let key = if index == 0 { pick(rng, &["changes", "stop", "redo"]).into() } else { format!("edge{index}") };
            let limit = rng.bool().then(|| rng.u32(1..3));
            sketch.deviations.push(Deviation { key, from, to: rng.usize(..count), limit });
        }
        for from in 0..count {
            let earlier = Vec::from_iter(sketch.upstream(from, false));
            if !earlier.is_empty() && one_in(rng, 4) {
                sketch.return_paths.push((from, pick(rng, &earlier)));
            }
        }
        names.drain(..pick(rng, &[0, 0, 1, 2])).for_each(|name| sketch.add_line(rng, name, count));
        sketch
    }

    fn add_phase(&mut self, rng: &mut Rng, name: String) {
        let earlier = self.phases.len();
        let mut waits: Vec<_> = (0..earlier).collect();
        rng.shuffle(&mut waits);
        waits.truncate(pick(rng, &[0, 1, 1, 1, 1, 1, 2, 2, 2, 3]));
        let kind = match rng.u32(..14) {
            0 if earlier > 0 => Kind::OnCall,
            1 => Kind::Delayed,
            2 | 3 if !waits.is_empty() => Kind::Exception,
            4 | 5 if !waits.is_empty() => Kind::Conditional,
            6 if waits.len() == 2 => Kind::ConditionalOnSecond,
            _ => Kind::Plain,
        };
        waits.retain(|_| kind != Kind::OnCall);
        let names: Vec<_> = waits.iter().map(|&wait| self.phases[wait].name.as_str()).collect();
        let joined = |joiner| if names.is_empty() { "trigger".into() } else { names.join(joiner) };
        let after = match kind {
            Kind::Delayed => format!("{} + {DELAY_HOURS} hours", joined(" + ")),
            Kind::Exception => format!("{}, whichever could not finish", joined(" or ")),
            Kind::Conditional => format!("{}, when it is needed", joined(" or ")),
            Kind::ConditionalOnSecond => format!("{} when it is late", joined(", or ")),
            Kind::OnCall => "whichever step raised it".into(),
            _ if names.len() > 1 && one_in(rng, 3) => joined(" + ") + "?",
            _ => joined(pick(rng, &[" + ", " + ", " or "])),
        };
        let mut senders: Vec<_> = waits.iter().copied().filter(|_| !one_in(rng, 3)).collect();
        senders
            .extend((earlier > 0 && one_in(rng, 3)).then(|| rng.usize(..earlier)).filter(|from| !waits.contains(from)));
        let (level, role) = level_and_role(rng);
        let has_embargo = one_in(rng, 12);
        let keys = [
            pick(rng, &["by: 3 hours", "by: the launch", "", "", "", ""]),
            if has_embargo { "not-before: the launch" } else { "" },
            if one_in(rng, 10) {
                pick(rng, &["every: 9 hours", "every: 9 hours until: it is switched off"])
            } else {
                ""
            },
        ];
        let text = format!("{name} {level} {after} @{role} | {}", keys.join(" "));
        let text = text.trim_end_matches([' ', '|']).to_owned();
        let awaits_customer = one_in(rng, 14);
        self.phases.push(Phase { name, kind, level, role, waits, senders, awaits_customer, has_embargo, text });
    }

    fn add_line(&mut self, rng: &mut Rng, name: String, phases: usize) {
        let (from, (level, role)) = (rng.bool().then(|| rng.usize(..phases)), level_and_role(rng));
        let last = &self.phases[rng.usize(..phases)].name;
        let text = format!(
            "{name} - harness: a watch owner: {role} automation: {level} {} from: {} until: {}",
            pick(rng, &["every: 7 hours", "on: a call comes in", ""]),
            from.map_or("trigger", |from| &self.phases[from].name),
            pick(rng, &["run close", "it is switched off", last]),
        );
        let (kind, waits, senders) = (Kind::Line { from }, Vec::new(), Vec::new());
        self.phases.push(Phase {
            name,
            kind,
            level,
            role,
            waits,
            senders,
            awaits_customer: false,
            has_embargo: false,
            text,
        });
    }

    pub fn needs(&self, index: usize) -> impl Iterator<Item = usize> {
        self.phases[index].waits.iter().chain(&self.phases[index].senders).copied()
    }

    /// All that a phase comes after, and with `handoffs` all that it takes anything from, however far back.
    pub fn upstream(&self, index: usize, handoffs: bool) -> BTreeSet<usize> {
        let direct = self.needs(index).filter(|need| handoffs || self.phases[index].waits.contains(need));
        direct.flat_map(|need| self.upstream(need, handoffs).into_iter().chain([need])).collect()
    }

    /// The sketch as the bench reads it, with its phases listed in an order that `listing` picks.
    pub fn text(&self, listing: u64) -> String {
        let (lines, mut phases): (Vec<_>, Vec<_>) =
            self.phases.iter().partition(|phase| matches!(phase.kind, Kind::Line { .. }));
        Rng::with_seed(listing).shuffle(&mut phases);
        let name = |index: usize| self.phases[index].name.as_str();
        let inbound = self.phases.iter().flat_map(|phase| {
            let senders =
                phase.senders.iter().map(|&from| name(from)).chain(phase.awaits_customer.then_some("customer"));
            senders.map(|from| format!("{from} -> {}: the work", phase.name))
        });
        let back = self.return_paths.iter().map(|&(from, to)| format!("{} -> {}: the notes", name(from), name(to)));
        let deviations = self.deviations.iter().map(|Deviation { key, from, to, limit }| {
            let from = if from.is_empty() { vec!["any"] } else { from.iter().map(|&from| name(from)).collect() };
            let limit = limit.map_or(String::new(), |limit| format!(" limit: {limit}"));
            format!("{} -> {} [{key}]: it went wrong{limit}", from.join(" + "), name(*to))
        });
        let section =
            |key: &str, entries: Vec<String>| (!entries.is_empty()).then(|| format!("{key}: {}", entries.join("; ")));
        let sections = [
            section("owner", vec![self.owner.into()]),
            section("run-scoped", lines.iter().map(|line| line.text.clone()).collect()),
            section("handoffs", inbound.chain(back).collect()),
            section("deviations", deviations.collect()),
            section("bindings", vec!["roster: customer: the buyer".into()]),
        ];
        phases
            .iter()
            .map(|phase| phase.text.clone())
            .chain(sections.into_iter().flatten())
            .collect::<Vec<_>>()
            .join("\n")
    }
}

fn level_and_role(rng: &mut Rng) -> (&'static str, &'static str) {
    let level =
        pick(rng, &["autonomous", "autonomous", "autonomous", "supervised", "never", "never", "assisted", "manual"]);
    let is_for_people = matches!(level, "never" | "manual") != one_in(rng, 6);
    (
        level,
        pick(rng, if is_for_people { &["gail", "olga", "both", "either"] } else { &["bot", "bot", "mailer", "paid"] }),
    )
}
