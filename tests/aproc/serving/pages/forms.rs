//! Start forms, and what they hand a run.

use serde_json::{Value, json};

use super::Scene;
use crate::site::{PEOPLE, Site, phase};
use crate::support::document;

const START: &str = "/start/team/sample";

/// Each item is `key - words, required` or `…, optional`.
fn scene(items: &[&str], form: &str) -> Scene {
    let carries: String = items.iter().map(|item| format!("         carries: {item}\n")).collect();
    let text = document(&phase("sign", "dana", "never", "trigger")).replace("asked\n", &format!("asked\n{carries}"));
    let extension =
        if form.is_empty() { String::new() } else { format!("extensions:\n  agentprocesses.ai/ext/start-form {form}") };
    let site = Site::with_config(PEOPLE);
    site.write("p.process.txt", text + &extension);
    let checked = site.aproc(&["check", "--runnable"]);
    assert_eq!(checked.code, 0, "{}", checked.stdout);
    Scene::serving(site, &[])
}

/// The words, or else the files' names, of each item that a run was handed.
fn handed(scene: &Scene, run: &str) -> Value {
    let start = &scene.site.events(run, "started")[0];
    let given = start["carried"].as_array().unwrap().iter().filter(|item| !item["content"].is_null());
    let value = |content: &Value| match content["pieces"].as_array() {
        Some(pieces) => pieces.iter().map(|piece| piece["name"].clone()).collect(),
        None => content["words"].clone(),
    };
    given.map(|item| (item["key"].as_str().unwrap().to_owned(), value(&item["content"]))).collect()
}

#[test]
fn a_document_with_no_form_asks_for_each_item_in_words_or_files() {
    let scene = scene(&["topic - what it is about, required", "notes - more, optional"], "");
    let dana = scene.browser("dana");
    dana.fill(422, START, &[("words.notes", "kept")]).says("Topic — Fill this in.").says("kept</textarea>");
    dana.upload(
        303,
        START,
        &[("words.topic", "one\r\ntwo")],
        &[("file.notes", "a.txt", "a"), ("file.notes", "b.txt", "b")],
    );
    assert_eq!(handed(&scene, "1"), json!({ "topic": "one\ntwo", "notes": ["a.txt", "b.txt"] }));
}

#[test]
fn a_form_sent_twice_starts_one_run_and_one_of_an_older_text_starts_none() {
    let scene = scene(&["topic - what it is about, required"], "");
    let dana = scene.browser("dana");
    let page = dana.get(200, START);
    for _ in 0..2 {
        assert_eq!(dana.send(303, START, &page, &[("words.topic", "a")]).header("location"), "/runs/1");
    }
    scene.site.edit("p.process.txt", "goal: done", "goal: all is done");
    let again = dana.send(409, START, &page, &[("words.topic", "b")]);
    again.says("has changed since").says("all is done").says("b</textarea>");
    assert_eq!(dana.send(303, START, &again, &[("words.topic", "b")]).header("location"), "/runs/2");
}

#[test]
fn each_kind_of_version_1_is_checked_and_nothing_is_lost() {
    let items = [
        "plain - a line, optional",
        "day - when, required",
        "site - where, optional",
        "scan - proof, required",
        "size - small or large, required",
        "reader - who reads it, optional",
    ];
    let form = "v1\n    size: kind choice choices \"Small\" \"Large\"\n    day: label \"The day\" kind date hint \"Any day.\"\n    \
                site: kind link\n    scan: kind file accepts application/pdf image/*\n    reader: kind choice choices \"Staff\"\n";
    let scene = scene(&items, form);
    let dana = scene.browser("dana");
    let page = dana.get(200, START);
    page.says("Any day.").says("other.reader").omits("other.size").omits(" checked").omits("name=\"words\"");
    let places =
        ["words.size", "words.day", "link.site", "file.scan", "words.plain"].map(|name| page.html.find(name).unwrap());
    assert!(places.is_sorted());
    let wrong = [
        ("words.day", "2031-02-30"),
        ("link.site", "javascript:alert(1)"),
        ("words.size", "Huge"),
        ("words.reader", "Staff"),
        ("other.reader", "Board"),
    ];
    let refused = dana.upload(422, START, &wrong, &[("file.scan", "scan.txt", "x")]);
    for control in ["words.day", "link.site", "words.size", "other.reader", "file.scan"] {
        refused.says(&format!("id=\"{control}:problem\""));
    }
    refused.says("value=\"2031-02-30\"").says("value=\"Staff\" checked").says("value=\"Board\"").says("Keep scan.txt");
    let right = [("words.day", "2031-02-28"), ("words.size", "Large"), ("other.reader", "Board"), ("words", "unasked")];
    dana.upload(422, START, &right, &[("file.scan", "a.png", "x"), ("file.scan", "b.pdf", "x")]).says("Only one file");
    dana.upload(303, START, &right, &[("file.scan", "scan.PNG", "x")]);
    assert_eq!(
        handed(&scene, "1"),
        json!({ "day": "2031-02-28", "scan": ["scan.PNG"], "size": "Large", "reader": "Board" })
    );
    assert_eq!(scene.site.events("1", "started")[0]["content"], json!({}));
}

#[test]
fn version_2_makes_documents_of_parts_and_asks_for_sources() {
    let items = [
        "page - a page, optional",
        "papers - some papers, optional",
        "supplier - the supplier, required",
        "main - the main source, optional",
        "pace - how fast, optional",
        "score - made later, optional",
    ];
    let form = r#"v2
    supplier: kind parts
      part name: label "Name" example "Northwind" row 1
      part "staff count": kind number row 1
      part motto: kind long-text
      part site: from page
      part form: value "2"
    page: kind link takes link words source asked-with "Sources"
    pace: kind choice choices "Slow" "Fast" opens-on "Slow" help "About pace" https://example.com/pace
    papers: kind file takes file link several source asked-with "Sources"
    main: kind main-source
    score: left-out
"#;
    let scene = scene(&items, form);
    let dana = scene.browser("dana");
    let page = dana.get(200, START);
    page.says("value=\"Slow\" checked")
        .says("placeholder=\"Northwind\"")
        .says("https://example.com/pace")
        .omits(".score");
    assert_eq!(page.html.matches("<legend>Sources</legend>").count(), 1);
    assert!(page.html.find("file.papers") < page.html.find("words.pace"));
    let (name, link) = (("part0.supplier", "A \"B\""), ("link.page", "https://example.com/"));
    for (entered, problem) in [
        (&[link][..], "Supplier — Fill this in."),
        (&[name], "Give at least one source: page, papers."),
        (&[name, link, ("part1.supplier", "1,250")], "Write a number"),
        (&[name, link, ("words.page", "pasted")], "filled in two ways"),
        (&[name, link, ("words.main", "papers")], "one of the sources that you gave"),
    ] {
        dana.fill(422, START, entered).says(problem);
    }
    let entered =
        [name, link, ("part1.supplier", "12345678901234567.10"), ("words.main", "papers"), ("words.score", "9")];
    dana.upload(303, START, &entered, &[("file.papers", "a.pdf", "a"), ("file.papers", "b.pdf", "b")]);
    let supplier = "{\n  \"name\": \"A \\\"B\\\"\",\n  \"staff count\": 12345678901234567.10,\n  \
                    \"site\": \"https://example.com/\",\n  \"form\": \"2\"\n}";
    let expected = json!({ "page": link.1, "papers": ["a.pdf", "b.pdf"], "supplier": supplier, "main": "papers" });
    assert_eq!(handed(&scene, "1"), expected);
}

#[test]
fn a_start_that_the_runner_refuses_says_why_and_keeps_the_form() {
    let scene = scene(&["topic - what it is about, required"], "");
    scene.site.edit("p.process.txt", "2026-01-05", "2999-01-05");
    let dana = scene.browser("dana");
    let refused = dana.fill(422, START, &[("words.topic", "kept")]);
    refused.says("is not effective until 2999-01-05").says("kept</textarea>");
    dana.get(200, "/runs/1").says("Why it did not start").omits("name=\"do\"");
}
