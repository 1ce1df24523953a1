//! Answering asks, and speaking to a run.

use serde_json::json;

use super::Scene;
use crate::site::{Site, agent, phase, waits};
use crate::support::document;

impl Scene {
    fn waits(&self) -> Vec<String> {
        waits(&self.owner.get(200, "/v1/runs/1?wait=60"))
    }

    /// The owner takes the way back that eve asked for, and ask 1.3 then waits for her.
    fn agree(&self) {
        self.browser("dana").fill(303, "/asks/1.2", &[("say", "changes: [changes] WORDS"), ("words", "agreed")]);
        assert_eq!(self.waits(), ["sign-off eve approval"]);
    }
}

#[test]
fn a_gate_shows_what_changed_since_it_was_sent_back() {
    let scene = Scene::new();
    let eve = scene.browser("eve");
    eve.get(200, "/asks/1.1")
        .says("the total is 1 euros")
        .says("owner first; if they agree, it goes back to write, and repeats")
        .omits("What changed");
    eve.fill(303, "/asks/1.1", &[("say", "changes: WORDS"), ("words", "one is too few")]);
    scene.agree();
    let page = eve.get(200, "/asks/1.3");
    let changes = page.html.split("<section").nth(1).unwrap();
    assert_eq!(changes.matches("the total is <del>1</del><ins>2</ins> euros").count(), 2, "{changes}");
    assert!(changes.contains("one is too few") && changes.contains("agreed") && !changes.contains("same.txt"));
    let files: Vec<_> = page.pieces()[..2].iter().map(|address| eve.get(200, address).html).collect();
    assert_eq!(files, ["the total is 2 euros\n", "the total is 1 euros\n"]);
}

#[test]
fn a_stale_or_replayed_page_changes_nothing_and_says_so() {
    let scene = Scene::new();
    let eve = scene.browser("eve");
    let (stale, back) = (eve.get(200, "/asks/1.1"), [("say", "changes: WORDS"), ("words", "no")]);
    eve.send(303, "/asks/1.1", &stale, &back);
    scene.agree();
    let before = scene.record();
    assert!(eve.send(303, "/asks/1.1", &stale, &back).header("set-cookie").contains("already%20been%20sent"));
    let other = eve.send(409, "/asks/1.1", &stale, &[("say", "yes"), ("words", "my careful note")]);
    other.says("already answered: eve asked for changes").says("my careful note");
    assert_eq!(scene.record(), before);
}

#[test]
fn what_was_entered_comes_back_whatever_goes_wrong() {
    let scene = Scene::new();
    let (eve, dana, words) = (scene.browser("eve"), scene.browser("dana"), ("words", "my careful note"));
    let twins = [("files", "a.txt", "one"), ("files", "a.txt", "two")];
    eve.upload(400, "/asks/1.1", &[("say", "yes"), words], &twins).says("both named").says("note</textarea>");

    let (gate, start) = (eve.get(200, "/asks/1.1"), dana.get(200, "/start/team/sample"));
    scene.site.edit("p.process.txt", "never", "nevver");
    dana.send(409, "/start/team/sample", &start, &[words]).says("cannot run").says("my careful note");
    scene.site.edit("aproc.toml", "[people.mallory]", "[people.mallory]\n[roster]\neve = 'mallory'");
    crate::site::eventually("the ask to move", || !scene.site.events("1", "ask-moved").is_empty());
    eve.send(409, "/asks/1.1", &gate, &[("say", "yes"), words]).says("moved to someone else").says("my careful note");
}

#[test]
fn a_stale_chat_box_cannot_answer_a_later_ask() {
    let scene = Scene::of(&(phase("a", "dana", "never", "trigger") + &phase("b", "dana", "never", "a")), "");
    scene.owner.start();
    let dana = scene.browser("dana");
    let stale = dana.get(200, "/runs/1");
    scene.owner.answer(200, "1.1", "yes");
    let yes = [("do", "chat"), ("chat", "run 1 phase b: yes")];
    dana.send(422, "/runs/1", &stale, &yes).says("asks has changed").says("run 1 phase b: yes</textarea>");
    dana.fill(200, "/runs/1", &yes).says("Goal reached");
}

#[test]
fn words_never_change_the_answer_and_keep_their_lines() {
    let scene = Scene::new();
    let eve = scene.browser("eve");
    for say in ["", "yes: x", "stop", "changes: [urgent] WORDS"] {
        eve.fill(422, "/asks/1.1", &[("say", say), ("words", "kept")]).says("kept</textarea>");
    }
    eve.fill(422, "/asks/1.1", &[("say", "reject: WORDS"), ("words", " \r\n")]).says("Fill this in");
    eve.fill(303, "/asks/1.1", &[("say", "changes: WORDS"), ("words", "[urgent] first\r\nyes\r\n")]);
    let proposed = &scene.site.events("1", "proposed")[0];
    assert_eq!((&proposed["edge"], &proposed["content"]["words"]), (&json!(0), &json!("“[urgent] first\nyes”")));
}

#[test]
fn a_refused_answer_keeps_its_files_and_nobody_can_name_another() {
    let scene = Scene::new();
    let eve = scene.browser("eve");
    let refused = eve.upload(422, "/asks/1.1", &[("say", "reject: WORDS")], &[("files", "draft.txt", "mine")]);
    let (control, token) = &refused.says("Keep draft.txt").inputs("checkbox")[0];
    let forged = format!("{}{}", if token.starts_with('A') { 'B' } else { 'A' }, &token[1..]);
    eve.send(400, "/asks/1.1", &refused, &[("say", "yes"), ("words", "fine"), (control, &forged)])
        .says("fine</textarea>");
    eve.send(303, "/asks/1.1", &refused, &[("say", "yes"), (control, token)]);
    let dana = scene.browser("dana");
    assert_eq!(dana.get(200, dana.get(200, "/runs/1").pieces()[0]).html, "mine");
}

#[test]
fn an_answer_that_takes_several_people_is_counted_once() {
    let scene = Scene::of(&phase("sign", "board", "never", "trigger"), "[roster]\nboard = { all = ['eve', 'ivan'] }");
    scene.owner.start();
    let eve = scene.browser("eve");
    let page = eve.get(200, "/asks/1.1");
    for _ in 0..2 {
        eve.send(303, "/asks/1.1", &page, &[("say", "yes")]);
    }
    assert_eq!(scene.site.events("1", "concurred").len(), 1);
    eve.get(200, "/asks/1.1").says("It still waits for ivan");
}

#[test]
fn every_kind_of_ask_can_be_answered_from_its_page() {
    let asker = r#"[ -e asked ] && exit 1; touch asked; echo '{"status":"question","text":"which?"}' > "$APROC_JOB/reply.json""#;
    let body = [
        phase("first", "nobody", "autonomous", "trigger"),
        phase("second", "dana", "manual", "first, when it is needed"),
        phase("third", "dana", "manual", "second   not-before: the opening"),
        phase("fourth", "asker", "autonomous", "third"),
        "handoffs:\n  customer -> third: the order\nbindings:\n  roster: customer: Acme\n  systems: none\n  data: none\n".into(),
    ];
    let scene = Scene::of(&body.concat(), &(agent("asker", asker, "") + &agent("paid", "echo hi", "price = '1 USD'")));
    scene.owner.start();
    let dana = scene.browser("dana");
    for (kind, say, control, words) in [
        ("holder", "holder: NAME", "name", "paid"),
        ("holder", "budget: AMOUNT", "amount", "5 usd"),
        ("condition", "enter", "words", ""),
        ("work", "done: WORDS", "words", "done"),
        ("arrival", "arrived: WORDS", "words", "by post"),
        ("moment", "set the opening: DATE", "date", "2020-05-01 09:30"),
        ("work", "done: WORDS", "words", ""),
        ("answer", "answer: WORDS", "words", "the blue one"),
        ("failure", "skip", "words", "never mind"),
        ("goal", "no", "words", ""),
    ] {
        let waiting = &scene.owner.get(200, "/v1/runs/1?wait=60")["waiting"][0];
        assert_eq!(waiting["for"], kind, "{waiting}");
        let path = format!("/asks/{}", waiting["ask"].as_str().unwrap());
        let page = dana.get(200, &path);
        assert_eq!(page.html.matches("name=\"say\"").count(), waiting["choices"].as_array().unwrap().len());
        dana.send(303, &path, page.says(&format!("value=\"{say}\"")), &[("say", say), (control, words)]);
    }
    dana.get(200, "/runs/1").says("Completed, goal not reached");
    dana.fill(200, "/runs/1", &[("do", "chat"), ("chat", "what did you commit")]).says("1 USD");
    let revised = dana.fill(303, "/runs/1", &[("do", "revise"), ("phase", "second"), ("revise", "a slip")]);
    assert_eq!(revised.header("location"), "/runs/2");
}

#[test]
fn the_owner_steers_interrupts_carries_on_stops_and_resumes() {
    let scene = Scene::of(&phase("work", "slow", "autonomous", "trigger"), &agent("slow", "sleep 60", ""));
    scene.owner.post(201, "/v1/runs", json!({ "process": "team/sample" }));
    let dana = scene.browser("dana");
    let (page, steer) = (dana.get(200, "/runs/1"), [("do", "steer"), ("steer.work", "be brief")]);
    for _ in 0..2 {
        dana.send(303, "/runs/1", &page, &steer);
    }
    assert_eq!(scene.site.events("1", "steered").len(), 1);
    dana.fill(303, "/runs/1", &[("do", "interrupt")]);
    dana.send(303, "/asks/1.1", dana.get(200, "/runs/1").says("Carry on"), &[("say", "send again")]);
    dana.fill(303, "/runs/1", &[("do", "stop")]);
    dana.send(422, "/runs/1", &page, &[("do", "steer"), ("steer.work", "too late")]).says("is closed").says("too late");
    assert_eq!(dana.fill(303, "/runs/1", &[("do", "resume")]).header("location"), "/runs/2");
}

#[test]
fn a_gate_of_an_inner_run_is_answered_like_any_other() {
    let outer =
        "  check - runs process team/inner v1: checked   owner: dana   automation: autonomous   after: trigger\n";
    let site = Site::new(outer, "");
    site.write(
        "inner.process.txt",
        document(&phase("sign", "eve", "never", "trigger")).replace("team/sample", "team/inner"),
    );
    let scene = Scene::serving(site, &[]);
    scene.owner.start();
    let (dana, eve) = (scene.browser("dana"), scene.browser("eve"));
    dana.get(200, "/runs/1").says("Check › sign").says("/asks/2.1");
    eve.get(200, "/").says("/asks/2.1");
    let next = eve.fill(303, "/asks/2.1", &[("say", "yes")]);
    eve.get(200, next.header("location")).says("Goal reached");
    assert_eq!(scene.owner.get(200, "/v1/runs/1?wait=60")["goal_reached"], true);
}

#[test]
fn the_inbox_and_the_runs_are_paged() {
    let scene = Scene::of(&phase("sign", "dana", "never", "trigger"), "");
    (0..32).for_each(|_| _ = scene.owner.start());
    let dana = scene.browser("dana");
    for (first, next, row) in [("/", "/?after=30.1", "id=\"ask-"), ("/runs", "/runs?open=false&before=3", "id=\"run-")]
    {
        let rows = |path| dana.get(200, path).html.matches(row).count();
        assert_eq!((rows(first), rows(next)), (30, 2));
        dana.get(200, first).says(&next.replace('&', "&#38;"));
    }
}
