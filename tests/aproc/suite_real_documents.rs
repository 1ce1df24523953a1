//! Documents and test cases that other people wrote, run to their close.

use std::collections::BTreeSet;
use std::path::Path;

use agent_processes::check::{FileKind, Kind, check};
use agent_processes::engine::{Agent, Input, Message, Reply, Stage, Trigger, role_key};
use agent_processes::event::{AskKind, Content, Event, Fact, Identified, Outcome, Sender};
use agent_processes::plan::{Entry, Level, Plan, Role};
use agent_processes::runner::{Desk, Opened, RunState, WaitingFor};
use agent_processes::store::Store;
use agent_processes::workspace::{Document, Workspace};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::site::{Site, WORKER, agent, waits};
use crate::support::{documents_in, plan, real_documents};

const LEVELS: [&str; 4] = ["autonomous", "supervised", "assisted", "manual"];

/// The document with `level` for each blank level. Other blanks keep their words, so roles stay apart.
fn adopted(text: &str, kind: FileKind, level: &str) -> String {
    let block = check(text, kind).block().into_owned();
    let mut filled = block.clone();
    for blank in check(&block, FileKind::Document).document().unwrap().0.blanks.iter().rev() {
        let place = blank.start as usize..blank.end as usize;
        let words = block[place.clone()].replace(['<', '>', ':'], "");
        let value = match block[..place.start].split_whitespace().next_back().unwrap() {
            "automation:" => level,
            "effective:" => "2026-01-05",
            "by:" | "every:" | "minus" => "3 days",
            _ => &words,
        };
        filled.replace_range(place, value);
    }
    filled
}

/// Each document's file name and text, once for each of the levels that changes it.
fn adopted_documents(folder: &Path, levels: &[&str]) -> BTreeSet<(String, String)> {
    let mut documents = documents_in(folder);
    documents.retain(|(path, text)| check(text, FileKind::of(path)).kind() != Kind::Test);
    assert!(documents.len() >= 24, "{}", documents.len());
    let each = documents.iter().flat_map(|(path, text)| {
        let name = path.strip_prefix(folder).unwrap().display().to_string();
        levels.iter().map(move |level| (name.clone(), adopted(text, FileKind::of(path), level)))
    });
    each.collect()
}

/// A person for the owner and for each role that has a `never` phase, and an agent for every other role.
fn staffed(plan: &Plan, folder: &Path) -> Workspace {
    let mut workspace = Workspace::empty(folder);
    let roles = plan.phases.iter().map(|phase| (&phase.owner, phase.level == Level::Never));
    let mut roles: Vec<_> = roles.chain([(&plan.owner, true)]).collect();
    roles.sort_by_key(|(_, is_person)| !is_person);
    for (role, is_person) in roles {
        match role {
            Role::Named(name) if workspace.directory.named(name).is_some() => {}
            Role::Named(name) if is_person => workspace.directory.add_person(&role_key(name)),
            Role::Named(name) => workspace.directory.add_agent(&role_key(name), Agent::default()),
            Role::Starter => {}
        }
    }
    workspace
}

/// A real run, in which each person says only what their ask offers. Returns its events.
fn run_with_people(name: &str, text: &str, at_conditions: &str) -> Vec<Event> {
    let (folder, plan) = (tempfile::tempdir().unwrap(), plan(text));
    let mut desk = Desk::on(Store::in_memory().unwrap(), &staffed(&plan, folder.path()), folder.path()).unwrap();
    let person = |name: &str| Sender { name: name.into(), identified: Identified::Library };
    let mut now: Timestamp = "2031-05-01T09:00:00Z".parse().unwrap();
    let carried = plan.items.iter().map(|item| (item.key.clone(), Content::words("something"))).collect();
    let trigger = Trigger { carried, ..Trigger::new(person("ivan")) };
    let document = Document::of(Path::new("p.process.txt"), text);
    let (opened, _) = desk.transact(|| now, |desk| desk.start(&document, trigger)).unwrap();
    let Opened::Started(run) = opened else { panic!("{name}: {opened:?}") };
    for _ in 0..1000 {
        let (status, _) = desk.transact(|| now, |desk| desk.status(run)).unwrap();
        if status.state == RunState::Closed {
            assert_eq!(status.outcome, Some(Outcome::Completed), "{name}");
            desk.verify(run).unwrap();
            let stages = desk.run(run).unwrap().state.phases.iter().map(|phase| &phase.stage);
            assert!(stages.clone().all(|stage| matches!(stage, Stage::Closed | Stage::NotEntered { .. })), "{name}");
            return desk.audit(run).unwrap().events;
        }
        let job = desk.run(run).unwrap().agent_jobs().next().map(|(phase, job)| (phase, job.job));
        if let Some((phase, job)) = job {
            let reply = Reply::Delivered(Content::words("the work"));
            desk.transact(|| now, |desk| desk.give(run, Input::Reply { phase, job, reply }, None)).unwrap();
        } else if let Some(waiting) = status.waiting.iter().find(|waiting| waiting.ask.is_some()) {
            let text = match waiting.what {
                WaitingFor::Ask(AskKind::Condition) => at_conditions.into(),
                _ => waiting.choices[0].say.replace("WORDS", "it is done").replace("DATE", "2031-06-02"),
            };
            let (by, ask) = (person(&waiting.people[0]), waiting.ask.map(|ask| ask.number));
            let message = Message { by, text, phase: None, ask, pieces: Vec::new(), written: now };
            let (receipt, _) = desk.transact(|| now, |desk| desk.send(run, None, message)).unwrap();
            assert!(receipt.heard.is_ok(), "{name}: {waiting:?}: {receipt:?}");
        } else {
            now = status.waiting.iter().filter_map(|waiting| waiting.until).min().expect("it waits on nothing");
            desk.transact(|| now, |desk| desk.carry_on(run)).unwrap();
        }
    }
    panic!("{name} does not close");
}

fn entered(events: &[Event]) -> BTreeSet<&str> {
    let entries = events.iter().filter(|event| matches!(event.fact, Fact::Entered { .. }));
    entries.filter_map(|event| event.phase.as_deref()).collect()
}

#[test]
fn each_runs_to_its_close_when_the_owner_enters_every_conditional_phase() {
    let Some(folder) = real_documents() else { return };
    for (name, text) in adopted_documents(&folder, &LEVELS) {
        let (events, plan) = (run_with_people(&name, &text, "enter"), plan(&text));
        let entered = entered(&events);
        let mut is_due = Vec::new();
        for phase in &plan.phases {
            is_due.push(match phase.entry {
                Entry::Exception | Entry::OnCall => false,
                Entry::Line { from } => from.is_none_or(|from| is_due[from.index()]),
                _ => phase.after_trigger || phase.waits.iter().any(|wait| is_due[wait.phase.index()]),
            });
            assert_eq!(Some(&entered.contains(&*phase.name)), is_due.last(), "{name}: {}", phase.name);
        }
    }
}

#[test]
fn each_runs_to_its_close_when_the_owner_skips_every_conditional_phase() {
    let Some(folder) = real_documents() else { return };
    let mut skipped = 0;
    for (name, text) in adopted_documents(&folder, &LEVELS) {
        let events = run_with_people(&name, &text, "skip");
        let is_condition = |event: &&Event| matches!(&event.fact, Fact::Asked(ask) if ask.kind == AskKind::Condition);
        for asked in events.iter().filter(is_condition) {
            assert!(!entered(&events).contains(asked.phase.as_deref().unwrap()), "{name}: {asked:?}");
            skipped += 1;
        }
    }
    assert!(skipped > 50, "{skipped}");
}

fn assert_generated_suites_are_whole(level: &str) {
    let Some(folder) = real_documents() else { return };
    let mut gaps = Vec::new();
    for (name, text) in adopted_documents(&folder, &[level]) {
        let site = Site::with_config("");
        site.write("p.process.txt", &text);
        let generated = site.expect(0, &["test", "--generate"]);
        let not_covered = generated["generated"][0]["not_covered"].as_array().unwrap();
        gaps.extend(not_covered.iter().map(|gap| format!("{name}: {}: {}", gap["what"], gap["why"])));
        // Nobody holds any role, so this passes only if every agent's phase has its stand-in.
        let real = site.expect(0, &["test", "p.suite"]);
        assert_eq!(real["simulated"], false);
        let (plan, coverage) = (plan(&text), &real["coverage"][0]);
        let gates = plan.phases.iter().filter(|phase| phase.level.is_gate()).count();
        for (tally, total) in
            [("phases", plan.phases.len()), ("gate_answers", 3 * gates), ("deviations", plan.edges.len())]
        {
            if coverage[tally] != json!({ "covered": total, "total": total, "missing": [] }) {
                gaps.push(format!("{name}: {}", coverage[tally]));
            }
        }
    }
    assert!(gaps.is_empty(), "{gaps:#?}");
}

#[test]
fn each_generated_suite_passes_and_covers_everything_with_autonomous_agents() {
    assert_generated_suites_are_whole("autonomous");
}

#[test]
fn each_generated_suite_passes_and_covers_everything_with_supervised_agents() {
    assert_generated_suites_are_whole("supervised");
}

/// The explore document and its six cases, with an agent for each role. Only the publisher reaches outside.
fn explore() -> Option<Site> {
    let folder = real_documents()?.join("adlc/explore");
    let inside = ["angle-planner", "card-writer"].map(|name| agent(name, WORKER, "reaches-outside = false"));
    let people = "[people.dana]\n[people.eve]\n[roster]\n'head of research' = 'dana'\neditor = 'eve'\n";
    let site = Site::with_config(&format!("{people}{}{}", inside.concat(), agent("page-publisher", WORKER, "")));
    for (path, text) in documents_in(&folder) {
        site.write(path.strip_prefix(&folder).unwrap().to_str().unwrap(), text);
    }
    Some(site)
}

fn verdicts(results: &Value) -> Vec<&str> {
    results["cases"].as_array().unwrap().iter().map(|case| case["verdict"].as_str().unwrap()).collect()
}

#[test]
fn the_explore_cases_pass_where_they_are_when_simulated() {
    let Some(folder) = real_documents() else { return };
    let output = crate::support::aproc(&folder, &["test", "--simulate", "--json"]);
    assert_eq!((output.code, verdicts(&output.json())), (0, vec!["passed"; 6]));
}

#[test]
fn the_explore_cases_pass_with_real_holders_and_publish_nothing() {
    let Some(site) = explore() else { return };
    assert_eq!(verdicts(&site.expect(0, &["test", "explore.process.txt"])), ["passed"; 6]);
    let count = |phase: &str| site.calls().iter().filter(|call| *call == phase).count();
    assert_eq!(["plan-the-angles", "write-the-cards", "publish-the-cards"].map(count), [9, 8, 0]);
}

#[test]
fn an_explore_case_fails_on_a_wrong_expectation_a_missing_answer_or_a_stale_digest() {
    const CASE: &str = "suite/approve-first-time.test.txt";
    for (file, old, new, verdict, line, told) in [
        (CASE, "goal reached", "goal not reached", "failed", 8, "happened: goal reached"),
        (CASE, "answer: approve-the-cards = approve\n", "", "failed", 1, "approve-the-cards waits for `approve`"),
        ("explore.process.txt", "five cards", "six cards", "refused", 2, "the digest is stale"),
    ] {
        let Some(site) = explore() else { return };
        site.edit(file, old, new);
        for manner in [&["--simulate"][..], &[]] {
            let case = &site.expect(1, &[&["test", CASE], manner].concat())["cases"][0];
            assert_eq!((&case["verdict"], &case["problems"][0]["line"]), (&json!(verdict), &json!(line)));
            assert!(case["problems"][0]["message"].as_str().unwrap().contains(told), "{case}");
        }
    }
}

/// A refund request whose decider has just spoken. `dana` owns it, `eve` decides and `sam` is the specialist.
fn refund_decided(decision: &str) -> Option<Site> {
    let page = std::fs::read_to_string(real_documents()?.join("catalog/decide-a-refund-request.md")).unwrap();
    let agents =
        ["refund-coordinator", "delegation-keeper", "billing-administrator"].map(|name| agent(name, WORKER, ""));
    let roster =
        "[roster]\nwho = 'dana'\n'your refund approver role' = 'eve'\n'your support specialist role' = 'sam'\n";
    let site = Site::with_config(&format!("[people.dana]\n[people.eve]\n[people.sam]\n{roster}{}", agents.concat()));
    site.write("p.process.txt", adopted(&page, FileKind::Page, "autonomous"));
    let started = site.expect(3, &["run", "p.process.txt", "order 1182 came broken", "--as", "dana"]);
    assert_eq!(waits(&started), ["decide-refund eve approval"]);
    site.say(1, "dana", "decide-refund", "yes");
    assert_eq!(waits(&site.say(3, "eve", "decide-refund", decision)), ["draft-credit dana condition"]);
    Some(site)
}

/// How often each of the phases that draft, issue and pay a credit was given to an agent.
fn money_moves(site: &Site) -> [usize; 3] {
    ["draft-credit", "issue-credit", "pass-to-payment"]
        .map(|phase| site.calls().iter().filter(|call| *call == phase).count())
}

#[test]
fn a_granted_refund_is_paid_once_after_its_credit_note_is_approved() {
    let Some(site) = refund_decided("yes: granted in full") else { return };
    assert_eq!(waits(&site.say(3, "dana", "draft-credit", "enter")), ["approve-credit eve approval"]);
    assert_eq!(money_moves(&site), [1, 0, 0]);
    assert_eq!(waits(&site.say(3, "eve", "approve-credit", "yes")), ["tell-customer sam approval"]);
    assert_eq!(site.say(0, "sam", "tell-customer", "yes: 40 EUR is on its way")["goal_reached"], true);
    assert_eq!(money_moves(&site), [1, 1, 1]);
    site.expect(0, &["verify", "1"]);
}

fn assert_told_and_not_paid(site: &Site, closed: &Value) {
    assert_eq!((&closed["state"], &closed["outcome"]), (&json!("closed"), &json!("completed")));
    assert_eq!(money_moves(site), [0, 0, 0]);
    let told = site.events("1", "closed").into_iter().find(|event| event["phase"] == "tell-customer").unwrap();
    assert_eq!(told["approvals"][0]["by"], "sam");
    assert!(site.calls().contains(&"record-decision".into()));
    site.expect(0, &["verify", "1"]);
}

#[test]
fn a_refund_refused_along_its_edge_tells_the_customer_and_pays_nothing() {
    let Some(site) = refund_decided("yes: refused, it is past the 30 days") else { return };
    assert_eq!(waits(&site.say(3, "dana", "", "refund-refused: past the 30 days")), ["tell-customer sam approval"]);
    assert_eq!(waits(&site.say(3, "sam", "tell-customer", "yes: told, with the reason")), ["run dana goal"]);
    assert_told_and_not_paid(&site, &site.say(0, "dana", "", "yes"));
}

#[test]
fn a_refund_refused_by_skipping_the_credit_tells_the_customer_and_pays_nothing() {
    let Some(site) = refund_decided("yes: refused, it is past the 30 days") else { return };
    assert_eq!(waits(&site.say(3, "dana", "draft-credit", "skip")), ["tell-customer dana condition"]);
    assert_eq!(waits(&site.say(3, "dana", "tell-customer", "enter")), ["tell-customer sam approval"]);
    assert_told_and_not_paid(&site, &site.say(0, "sam", "tell-customer", "yes: told, with the reason"));
}
