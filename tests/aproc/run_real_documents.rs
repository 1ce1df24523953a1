//! Documents that others wrote, run from the command line with a process for each message.

use crate::site::{Site, WORKER, agent, waits};
use crate::support::real_documents;

fn site(document: &str, agents: &[&str], people: &str) -> Option<Site> {
    let text = std::fs::read(real_documents()?.join(document)).unwrap();
    let agents: String = agents.iter().map(|name| agent(name, WORKER, "")).collect();
    let site = Site::with_config(&format!("{agents}{people}"));
    site.write("p.process.txt", text);
    Some(site)
}

const OWNER_BY_ADDRESS: &str = "[people.dana]\nemail = 'owner@example.com'\n";

#[track_caller]
fn assert_completed(site: &Site, status: &serde_json::Value) {
    assert_eq!((&status["outcome"], &status["goal_reached"]), (&"completed".into(), &true.into()));
    site.expect(0, &["verify", "1"]);
}

#[test]
fn explore_closes_after_a_send_back_that_its_owner_takes_for_its_editor() {
    let people = "[people.dana]\n[people.eve]\n[roster]\n'head of research' = 'dana'\neditor = 'eve'\n";
    let agents = ["angle-planner", "card-writer", "page-publisher"];
    let Some(site) = site("adlc/explore/explore.process.txt", &agents, people) else { return };
    let status = site.expect(3, &["run", "p.process.txt", "--carry", "topic=tide mills", "--as", "ivan"]);
    assert_eq!(waits(&status), ["plan-the-angles dana approval"]);
    assert_eq!(waits(&site.say(3, "dana", "plan-the-angles", "yes")), ["approve-the-cards eve approval"]);
    assert_eq!(
        waits(&site.say(3, "eve", "approve-the-cards", "changes: card two is thin")),
        ["approve-the-cards dana answer"]
    );
    assert_eq!(waits(&site.say(3, "dana", "approve-the-cards", "changes: agreed")), ["approve-the-cards eve approval"]);
    assert!(site.read("seen/write-the-cards/work.txt").contains("eve says: card two is thin"));
    assert_completed(&site, &site.say(0, "eve", "approve-the-cards", "yes"));
    assert_eq!(site.calls(), ["plan-the-angles", "write-the-cards", "write-the-cards", "publish-the-cards"]);
    assert_eq!(site.read("seen/publish-the-cards/in/write-the-cards.txt"), "made by write-the-cards\n");
}

#[test]
fn plan_a_page_closes_after_a_send_back() {
    let agents = ["site-reader", "ponder-planner"];
    let Some(site) = site("adlc/plan-a-page.process.txt", &agents, OWNER_BY_ADDRESS) else { return };
    site.expect(3, &["run", "p.process.txt", "--carry", "url=https://example.com/", "--as", "dana"]);
    site.say(3, "owner@example.com", "approve-the-plan", "changes: one lens is missing");
    assert_completed(&site, &site.say(0, "dana", "approve-the-plan", "approve"));
    assert_eq!(site.calls(), ["read-the-page", "plan-the-lenses", "plan-the-lenses"]);
}

#[test]
fn new_agent_closes_after_send_backs_that_ask_its_gates_again() {
    let agents = ["spec-writer", "test-writer", "code-writer", "agentbuilder", "agentevaluator", "publisher"];
    let Some(site) = site("site/new-agent.process.txt", &agents, OWNER_BY_ADDRESS) else { return };
    site.expect(3, &["run", "p.process.txt", "an agent that sorts post", "--as", "dana"]);
    site.say(3, "dana", "approve-the-spec", "changes: name the inputs");
    site.say(3, "dana", "approve-the-spec", "yes");
    assert_eq!(waits(&site.say(3, "dana", "", "wrong-spec: not what I meant")), ["approve-the-spec dana approval"]);
    site.say(3, "dana", "approve-the-spec", "yes");
    assert_eq!(waits(&site.say(3, "dana", "approve-the-deploy", "yes")), ["deploy-the-agent dana work"]);
    site.say(1, "dana", "deploy-the-agent", "yes");
    assert_eq!(waits(&site.say(3, "dana", "deploy-the-agent", "done: it is up")), ["publish-the-agent dana approval"]);
    assert_completed(&site, &site.say(0, "dana", "publish-the-agent", "yes"));
    assert_eq!(site.calls().iter().filter(|phase| *phase == "write-the-spec").count(), 3);
}
