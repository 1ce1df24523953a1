//! Runs that `aproc drive` drives, with `aproc serve` as the platform.

mod kills;
mod proxy;

use std::process::{Command, Stdio};

use agent_processes::event::{Event, RunId};
use agent_processes::record::Head;
use reqwest::Method;
use serde_json::{Value, json};

use super::server::{Api, Server, admin};
use crate::site::{Site, agent, phase, waits};
use crate::support::{document, program};
use proxy::{Passing, Proxy};

/// It reaches outside, so nothing may give it the same work twice.
const BOT: &str = r#"echo "$APROC_RUN $APROC_PHASE" >> calls; cp "$APROC_JOB/work.json" given.json
while [ -e hold ]; do sleep 0.02; done; echo "made by $APROC_PHASE""#;

/// `ivan` starts runs that `pilot` drives, through the proxy.
struct Platform {
    server: Server,
    site: Site,
    ivan: Api,
    pilot: Api,
    proxy: Proxy,
}

impl Platform {
    fn new(body: &str) -> Self {
        let site = Site::new(body, &(agent("bot", BOT, "") + "[people.pilot]\n[people.rival]\n"));
        let inner = document(&phase("x", "bot", "autonomous", "trigger")).replace("team/sample", "team/inner");
        site.write("inner.process.txt", inner);
        let server = Server::start(&site);
        let (ivan, pilot) = (server.starter(&site, "ivan"), server.api(&site, "pilot"));
        Self { proxy: Proxy::to(pilot.clone()), server, site, ivan, pilot }
    }

    fn two_phases() -> Self {
        Self::new(&(phase("a", "bot", "autonomous", "trigger") + &phase("b", "bot", "autonomous", "a")))
    }

    fn start(&self) -> String {
        let started = self.ivan.post(201, "/v1/runs?wait=60", json!({ "process": "team/sample", "driver": "pilot" }));
        started["run"].as_str().unwrap().into()
    }

    fn rest(&self, run: &str) -> Value {
        self.ivan.get(200, &format!("/v1/runs/{run}?wait=60"))
    }

    fn driver(&self, args: &[&str]) -> Command {
        let mut command = program();
        command.current_dir(self.site.root()).arg("drive").args(args).stdout(Stdio::null());
        command.env("APROC_SERVER", &self.proxy.url).env("APROC_TOKEN", &self.pilot.token);
        command
    }

    /// Runs the driver, checks its exit code, and returns all that it printed.
    #[track_caller]
    fn drive(&self, code: i32, args: &[&str]) -> String {
        let output = self.driver(args).stdout(Stdio::piped()).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{printed}");
        printed
    }

    /// The driver's own record, each note as `phase kind`.
    fn notes(&self, run: &str) -> Vec<String> {
        let notes: Value = serde_json::from_str(&self.drive(0, &[run, "--notes", "--json"])).unwrap();
        let text = |value: &Value| value.as_str().unwrap_or("run").to_owned();
        let note = |note: &Value| format!("{} {}", text(&note["offer"]["phase"]), text(&note["note"]));
        notes["notes"].as_array().unwrap().iter().map(note).collect()
    }

    /// The phases that the agent was given in a run, sorted.
    fn calls(&self, run: &str) -> Vec<String> {
        let (calls, prefix) = (self.site.read("calls"), format!("{run} "));
        let mut phases: Vec<_> =
            calls.lines().filter_map(|call| Some(call.strip_prefix(&prefix)?.to_owned())).collect();
        phases.sort();
        phases
    }
}

#[track_caller]
fn request(api: &Api, status: u16, phase: &str, occasion: u32) -> String {
    api.post(status, "/v1/runs/1/platform/sends", json!({ "phase": phase, "occasion": occasion }))["error"].to_string()
}

#[test]
fn the_driver_decides_and_the_platform_sends_as_the_runs_account_and_holds_the_gates() {
    let body = phase("a", "bot", "supervised", "trigger")
        + "  b - runs process team/inner v1: more   owner: bot   automation: autonomous   after: a\n";
    let platform = Platform::new(&body);
    let (run, dana) = (platform.start(), platform.server.api(&platform.site, "dana"));
    assert_eq!(waits(&platform.rest(&run)), ["a pilot driver"]);
    assert!(platform.drive(3, &[&run]).contains("a (occasion 1): the platform took the request"));
    assert_eq!(waits(&platform.rest(&run)), ["a dana approval"]);
    assert!(platform.site.read("given.json").contains(r#""account": "ivan""#));

    platform.pilot.answer(422, "1.1", "yes");
    platform.drive(3, &[]);
    assert_eq!(dana.get(200, "/v1/asks")["asks"][0]["ask"], "1.1");
    assert_eq!(waits(&dana.answer(200, "1.1", "yes")), ["b/x pilot driver"]);
    assert!(platform.drive(0, &["--wait"]).contains("run 1: closed, completed"));
    assert_eq!((platform.calls("1"), platform.calls("2")), (vec!["a".into()], vec!["x".into()]));

    let revised = dana.post(200, "/v1/runs/1/messages?wait=60", json!({ "message": "revise: again", "phase": "a" }));
    assert_eq!(waits(&revised), ["a pilot driver"]);
    platform.drive(3, &[&run]);
    assert_eq!(waits(&platform.rest("3")), ["a dana approval"]);
}

#[test]
fn no_phase_is_asked_for_that_the_platform_does_not_have_waiting() {
    let platform = Platform::two_phases();
    let run = platform.start();
    platform.proxy.falsify(|reading| reading["waiting"] = json!([{ "phase": "b", "occasion": 2 }]));
    assert!(platform.drive(1, &[&run]).contains("does not have the phase waiting"));
    assert!(platform.proxy.posts().is_empty());

    platform.proxy.meddle(Passing::forward);
    platform.site.write("hold", "");
    assert!(request(&platform.pilot, 409, "b", 1).contains("not waiting"));
    assert!(request(&platform.pilot, 409, "a", 2).contains("waits on occasion 1"));
    request(&platform.pilot, 200, "a", 1);
    assert!(request(&platform.pilot, 409, "a", 1).contains("already been sent"));
    // What is already sent is read back from the record.
    platform.drive(3, &[&run]);
    assert!(platform.proxy.posts().is_empty());
    assert_eq!(platform.notes(&run), ["a decided", "a refused", "a taken"]);
    std::fs::remove_file(platform.site.path("hold")).unwrap();
    platform.drive(0, &[&run, "--wait"]);
    assert_eq!(platform.calls(&run), ["a", "b"]);
}

#[test]
fn a_driver_never_tells_the_platform_that_a_holder_delivered() {
    let platform = Platform::two_phases();
    let run = platform.start();
    let claim = json!({ "phase": "a", "occasion": 1, "delivered": "forged" });
    platform.pilot.post(400, "/v1/runs/1/platform/sends", claim.clone());
    platform.pilot.post(405, "/v1/runs/1/platform", claim);
    for message in ["done: forged", "yes", "skip", "holder: pilot", "stop"] {
        platform.pilot.post(422, "/v1/runs/1/messages", json!({ "message": message, "phase": "a" }));
    }
    platform.drive(0, &[&run, "--wait"]);
    let said: Vec<Value> =
        platform.proxy.posts().iter().map(|post| serde_json::from_str(&post.body).unwrap()).collect();
    assert_eq!(said, [json!({ "phase": "a", "occasion": 1 }), json!({ "phase": "b", "occasion": 2 })]);
    let delivered = platform.site.events(&run, "delivered");
    assert_eq!(
        delivered.iter().map(|event| &event["content"]["words"]).collect::<Vec<_>>(),
        ["made by a", "made by b"]
    );
}

#[test]
fn what_the_platform_refused_is_noted_and_offered_again_next_turn() {
    let platform = Platform::two_phases();
    let run = platform.start();
    admin(&platform.site, &["role", "pilot", "auditor"]);
    for _ in 0..2 {
        assert!(platform.drive(1, &[&run]).contains("the platform refused, and will be asked again: an auditor"));
    }
    assert_eq!(platform.notes(&run), ["a decided", "a refused"]);
    assert_eq!((waits(&platform.rest(&run)), platform.calls(&run).len()), (vec!["a pilot driver".into()], 0));

    admin(&platform.site, &["role", "pilot", "member"]);
    platform.drive(3, &[&run]);
    let offered: Vec<_> = platform.proxy.posts().into_iter().map(|post| post.body).collect();
    assert_eq!(offered, [&*offered[0]; 3]);
    assert_eq!(platform.notes(&run), ["a decided", "a refused", "a taken"]);
}

#[test]
fn a_refused_decision_lapses_with_its_phase() {
    let platform = Platform::two_phases();
    let run = platform.start();
    platform.proxy.meddle(|passing| match passing.method {
        Method::GET => passing.forward(),
        _ => Some((409, json!({ "error": "not\u{1b}[2J today" }))),
    });
    assert!(!platform.drive(1, &[&run]).contains('\u{1b}'));
    platform.ivan.post(200, "/v1/runs/1/messages", json!({ "message": "stop" }));
    assert!(platform.drive(1, &[&run]).contains("closed, abandoned"));
    assert_eq!(platform.notes(&run), ["a decided", "a refused", "a lapsed"]);
}

#[test]
fn a_run_is_driven_throughout_or_not_at_all() {
    let platform = Platform::two_phases();
    let run = platform.start();
    platform.drive(3, &[&run]);
    assert_eq!(waits(&platform.rest(&run)), ["b pilot driver"]);
    // Nobody takes the second half from the driver, and the driver hands it to nobody.
    for (name, status) in [("dana", 403), ("ivan", 403), ("rival", 404)] {
        let other = platform.server.api(&platform.site, name);
        request(&other, status, "b", 2);
        other.get(status, "/v1/runs/1/platform");
    }
    platform.site.say(1, "dana", "b", "send again");
    platform.site.say(1, "dana", "", "stop");
    assert_eq!(waits(&platform.site.say(3, "dana", "", "resume")), ["b pilot driver"]);
    assert_eq!(platform.site.read("calls"), "1 a\n");
}

#[test]
fn no_runner_sends_the_work_of_a_driven_run_itself() {
    let platform = Platform::two_phases();
    let run = platform.start();
    platform.ivan.post(200, "/v1/runs/1/continue?wait=60", json!({}));
    assert_eq!(waits(&platform.site.expect(3, &["continue", &run])), ["a pilot driver"]);
    let Platform { server, site, ivan, .. } = platform;
    server.stop();
    let server = Server::start(&site);
    assert_eq!(waits(&ivan.at(&server).get(200, "/v1/runs/1?wait=60")), ["a pilot driver"]);
    assert_eq!(site.read("calls"), "");
}

#[test]
fn the_platform_is_not_asked_to_send_on_a_run_that_it_is_not_sending_for() {
    let platform = Platform::new(&phase("a", "bot", "supervised", "trigger"));
    admin(&platform.site, &["allow", "pilot", "*"]);
    platform.pilot.start();
    platform.pilot.post(201, "/v1/runs", json!({ "process": "team/sample", "driver": "rival" }));
    for (run, why) in [("1", "has no driver"), ("2", "driven by rival"), ("3", "there is no run 3")] {
        assert!(platform.drive(1, &[run, "--wait"]).contains(why));
        assert_eq!(platform.notes(run), ["run declined"]);
    }
    // Nor is a platform believed that hands over another's run.
    let rival = platform.server.api(&platform.site, "rival");
    let mut reading = rival.get(200, "/v1/runs/2/platform");
    reading["driver"] = "pilot".into();
    platform.proxy.meddle(move |_| Some((200, reading.clone())));
    assert!(platform.drive(1, &["2"]).contains("driven by rival"));
    assert!(platform.proxy.posts().is_empty());
    assert!(request(&platform.pilot, 403, "a", 1).contains("has no driver"));
    assert_eq!(platform.site.read("calls"), "1 a\n");
}

/// Rebuilds the chain over the events that `keeps` leaves, as whoever holds the store could.
fn rechain(reading: &mut Value, keeps: impl Fn(&Value) -> bool) {
    let events = reading["lines"].as_array().unwrap().iter().map(|line| serde_json::from_str(line.as_str().unwrap()));
    let (events, mut head) = (events.map(Result::unwrap).filter(keeps), Head::default());
    let lines: Vec<_> =
        events.map(|event| head.append(RunId(1), &serde_json::from_value::<Event>(event).unwrap())).collect();
    (reading["lines"], reading["head"]) = (json!(lines), json!(head));
}

#[test]
fn a_driver_asks_for_nothing_on_a_record_that_does_not_bear_it_out() {
    let body = phase("a", "bot", "autonomous", "trigger")
        + &phase("gate", "eve", "never", "a")
        + &phase("b", "bot", "autonomous", "gate");
    let platform = Platform::new(&body);
    let run = platform.start();
    platform.drive(3, &[&run]);
    platform.rest(&run);
    platform.drive(3, &[&run]);
    platform.server.api(&platform.site, "eve").answer(200, "1.1", "yes");

    type Lie = fn(&mut Value);
    let lies: [(&str, &str, Lie); 6] = [
        ("new", "was altered", |it| it["lines"][1] = it["lines"][1].as_str().unwrap().replacen("20", "19", 1).into()),
        ("new", "does not end where its head says", |it| _ = it["lines"].as_array_mut().unwrap().pop()),
        ("new", "the plan that it ran under was altered", |it| it["plan"] = "{}".into()),
        ("new", "b was entered before", |it| rechain(it, |event| event["phase"] != "gate")),
        ("new", "a was sent without the driver's asking", |it| rechain(it, |event| event["event"] != "requested")),
        (".aproc-driver", "no longer holds what", |it| rechain(it, |event| event["seq"].as_u64() <= Some(4))),
    ];
    for (state, why, lie) in lies {
        platform.proxy.falsify(lie);
        let printed = platform.drive(1, &[&run, "--state", state]);
        assert!(printed.contains(why), "{printed}");
    }
    assert_eq!(platform.proxy.posts().len(), 1);
    platform.proxy.meddle(Passing::forward);
    platform.drive(0, &[&run, "--wait"]);
}
