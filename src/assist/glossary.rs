//! The language's own words, each in a sentence.

use crate::syntax::{Key, Section};

pub(super) const FORMS: [(&str, &str); 5] = [
    ("harness:", "An agent works out how to produce what the words name."),
    ("human:", "A person acts."),
    ("system:", "A system does something, with no collaboration."),
    ("convenes", "Several take part, following the pattern that is named next."),
    ("runs process", "Starts a run of another process, named by id and version, and waits for it."),
];

pub(super) const ANSWERS: [(&str, &str); 7] = [
    ("approve", "Passes a gate, or does a person's work."),
    ("changes:", "Sends the work back, along the deviation in [brackets] if one is named."),
    ("reject:", "Stops the phase unfinished."),
    ("enter", "Enters a conditional or on-call phase."),
    ("skip", "Leaves the phase out."),
    ("fail:", "The phase fails, and its agent is not called."),
    ("event", "Brings a repeating line its next tick."),
];

pub(super) const NEEDS: [(&str, &str); 2] =
    [("required", "No run starts without it."), ("optional", "A run may start without it.")];

pub(super) const WATCHED: [(&str, &str); 4] = [
    ("record=", "What arrives."),
    ("system=", "Where it arrives."),
    ("change=", "What about it starts a run."),
    ("every=", "For a trigger on a clock, in place of the other three."),
];

pub(super) const ACCESS: [(&str, &str); 4] = [
    ("read", "A run reads from it."),
    ("write", "A run changes it."),
    ("trigger", "A run sets it going."),
    ("revoke", "A run takes access to it away."),
];

pub(super) fn of_section(section: Section) -> &'static str {
    match section {
        Section::Phases => "The steps of the work. Their order comes from `after:`, and never from the list.",
        Section::RunScoped => "Work that goes on alongside the phases, from one point in the run until another.",
        Section::Handoffs => "What passes from phase to phase. A phase does not begin until its handoffs exist.",
        Section::Deviations => "The ways that a run may leave its ordinary path, such as sending work back.",
        Section::Bindings => "Who holds each role, and which systems and data a run uses.",
        Section::Policy => "The rules that every run is held to.",
        Section::Measures => "What a run is measured on. One of them is the `quality gate:`.",
        Section::Records => "What a run leaves behind.",
        Section::FedBy => "The processes whose results this one takes in, by id.",
        Section::Feeds => "The processes that take in this one's results, by id.",
        Section::Amendments => "What each version changed, and what led to it.",
        Section::Extensions => "Parts that only software needs. They come last, and cannot change the work.",
    }
}

pub(super) fn of_key(key: Key, section: Option<Section>) -> &'static str {
    match key {
        Key::Process => "The name of the process, in plain words. It opens the document.",
        Key::Id => "What other documents cite: `team/slug`, and then the version.",
        Key::From if section.is_none() => "The reference process and the version that this was adopted from.",
        Key::From => "The phase that this opens with, or `trigger`.",
        Key::Owner if section.is_none() => "Who answers for the document.",
        Key::Owner => "The role that holds this work.",
        Key::Effective => "The date on which this version takes over, as 2027-01-31.",
        Key::Trigger => "The event that starts a run.",
        Key::Carries => "An item that a run is handed: `name - what it is, required` or `optional`.",
        Key::Watch => "The trigger for software: `record=… system=… change=…`, or `every=…`.",
        Key::Concurrency => "Whether runs may overlap, and what happens to one that may not.",
        Key::Goal => "What exists when a run is done.",
        Key::Example => "Where to see what a run produced.",
        Key::BoundedBy => "A deadline on the whole run.",
        Key::ConfidentialUnder => "The agreement that binds outside participants: its id, version and digest.",
        Key::After => "What this waits for: `trigger`, or phases joined with `+`. Other words make it conditional.",
        Key::Automation => "How far an agent may act: manual, assisted, supervised, autonomous, or never.",
        Key::By => "The deadline: a length of time, a date, a phase or a named moment.",
        Key::NotBefore => "The earliest that this may start.",
        Key::Under => "The agreement that another owner's agent holds this phase under.",
        Key::Every => "How often this repeats.",
        Key::Until => "When this stops repeating: a phase, `run close`, or words.",
        Key::On => "The event that this responds to.",
        Key::Cap => "The most that this may use.",
        Key::Limit => "The most times that one run may take this deviation.",
        Key::Roster => "Who holds each role: `role: holder`, or words.",
        Key::Systems => "Each system with its access: `the ledger (read)`.",
        Key::Data => "What a run reads.",
        Key::Test => "The name of the test case. It opens the file.",
        Key::For => "The id of the process that is tested.",
        Key::Digest => "The digest of the document that this case was written for.",
        Key::Carried => "What the run is handed: `item = words`.",
        Key::Answer => "How a phase is answered: `phase = approve`. Each phase takes its answers in order.",
        Key::StandIn => "What a phase delivers in place of acting: `phase = words`.",
        Key::Expect => "What must be true at the close: `goal reached`, `goal not reached` or `ran a, b`.",
    }
}
