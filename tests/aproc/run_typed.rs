//! The typed-handoffs extension with real holders: conversions, mapped inputs and fetched pages.

use std::io::{BufRead as _, BufReader, Write as _};
use std::net::TcpListener;
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::site::{Site, WORKER, agent, phase, waits};

const REPORT: &str = r#"echo '{"pages": [{"url": "first", "rank": 1}]}'; true"#;

/// `a` runs `sender`, and hands on to `b` under the key `found`.
fn site(sender: &str, lines: &str, config: &str) -> Site {
    let phases = phase("a", "sender", "autonomous", "trigger") + &phase("b", "worker", "autonomous", "a");
    let agents = agent("sender", sender, "") + &agent("worker", WORKER, "");
    let site = Site::new(&format!("{phases}handoffs:\n  a -> b [found]: what was found"), &(agents + config));
    let lines: String = lines.lines().map(|line| format!("    {}\n", line.trim())).collect();
    site.write(
        "p.process.txt",
        format!("{}extensions:\n  agentprocesses.ai/ext/typed-handoffs v2\n{lines}", site.read("p.process.txt")),
    );
    site
}

fn work(site: &Site) -> Value {
    serde_json::from_str(&site.read("seen/b/work.json")).unwrap()
}

fn notes(site: &Site) -> Vec<String> {
    site.events("1", "prepared").iter().map(|event| event["note"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn map_lines_build_inputs_and_the_whole_handoff_still_crosses() {
    let lines = "map a -> b [page]: from found path pages.0 as value title \"The top page\"
                 map a -> b [words]: from found as text
                 map a -> b [copy]: from found as file
                 map a -> b [link]: from found as address
                 map a -> b [absent]: from found path pages.7";
    let site = site(REPORT, lines, "");
    site.run(0);
    let (work, whole) = (work(&site), r#"{"pages": [{"url": "first", "rank": 1}]}"#);
    let inputs = &work["inputs"];
    assert_eq!(
        (&inputs["page"]["value"], &inputs["page"]["title"]),
        (&json!({"url": "first", "rank": 1}), &"The top page".into())
    );
    assert_eq!((&inputs["words"]["value"], &work["received"][0]["words"]), (&whole.into(), &whole.into()));
    assert_eq!((&inputs["copy"]["files"][0], site.read("seen/b/in/copy.txt")), (&"in/copy.txt".into(), whole.into()));
    assert!(inputs["link"]["value"].as_str().unwrap().starts_with("file:///"));
    assert!(inputs.get("absent").is_none());
    assert!(notes(&site).contains(&"the input absent could not be mapped: the path pages.7 finds nothing".into()));
}

#[test]
fn a_carried_item_is_mapped_when_it_was_given() {
    let site = site(WORKER, "topic: text/plain\nmap trigger -> a [subject]: from topic as text", "");
    site.edit("p.process.txt", "trigger: asked", "trigger: asked\n  carries: topic - what about, optional");
    site.run(0);
    assert!(notes(&site)[0].ends_with("is not there in this run"));
    site.expect(0, &["run", "p.process.txt", "--carry", "topic=tides"]);
    assert_eq!(site.read("seen/a/words/input.subject"), "tides\n");
}

#[test]
fn a_via_step_runs_an_agents_offering_and_a_priced_agent_is_not_used() {
    let shout = r#"echo "$APROC_OFFERING: $(tr a-z A-Z < "$APROC_JOB/words/from.handoff")""#;
    let agents = agent("voice", shout, "") + &agent("dear", "touch paid; echo words", "price = '1 USD'");
    let site = site(
        "echo hello",
        "map a -> b [loud]: from found as text via voice/shout\nmap a -> b [fine]: from found via dear/polish",
        &agents,
    );
    site.run(0);
    assert_eq!(work(&site)["inputs"]["loud"]["value"], "shout: HELLO");
    assert_eq!(
        notes(&site),
        [
            "the input loud was mapped, via voice/shout",
            "the input fine could not be mapped: dear is priced, and only a free agent converts"
        ]
    );
    assert!(!site.path("paid").exists());
}

#[test]
fn a_conversion_bridges_types_that_would_otherwise_refuse_the_run() {
    let typed = "a -> b: application/json\n";
    let takes_markdown =
        |site: &Site| site.edit("aproc.toml", "[agents.worker]", "[agents.worker]\naccepts = ['text/markdown']");
    let unbridged = site(REPORT, typed, "");
    takes_markdown(&unbridged);
    assert!(unbridged.run(1)["reasons"][0].as_str().unwrap().contains("worker takes text/markdown"));

    let bridged = site(
        REPORT,
        &format!("{typed}convert a -> b: application/json to text/markdown by the runtime's converter"),
        "",
    );
    takes_markdown(&bridged);
    bridged.run(0);
    assert_eq!(
        work(&bridged)["received"][0]["words"],
        "```json\n{\"pages\": [{\"url\": \"first\", \"rank\": 1}]}\n```"
    );
    assert!(notes(&bridged)[0].contains("converted from application/json to text/markdown"));
}

#[test]
fn a_conversion_that_cannot_be_made_stops_the_receiver() {
    let converters = agent("tabler", r#"echo url,rank > "$APROC_JOB/out/pages.csv""#, "")
        + &agent("sloppy", "echo here you are", "");
    let converted = |to: &str, by: &str| {
        site(
            REPORT,
            &format!("a -> b: application/json\nconvert a -> b: application/json to {to} by {by}"),
            &converters,
        )
    };
    for (by, why) in
        [("the runtime", "no converter"), ("sloppy", "not of that type"), ("the print shop", "no agent `print shop`")]
    {
        let site = converted("application/pdf", by);
        let status = site.run(3);
        assert_eq!(waits(&status), ["b dana failure"]);
        assert!(status["waiting"][0]["question"].as_str().unwrap().contains(why), "{status}");
        assert!(site.calls().is_empty());
    }
    let site = converted("text/csv", "tabler");
    site.run(0);
    assert_eq!(site.read("seen/b/in/pages.csv"), "url,rank\n");
}

#[test]
fn a_delivery_that_is_not_of_its_declared_type_does_not_cross() {
    for (sender, code) in [
        (r#"echo '{"cut": ' > "$APROC_JOB/out/a.json""#, 3),
        ("echo prose", 3),
        (r#"echo '[]' > "$APROC_JOB/out/a.json""#, 0),
    ] {
        let site = site(sender, "a -> b: application/json", "");
        site.run(code);
        assert_eq!(site.calls().is_empty(), code == 3, "{sender}");
    }
}

/// Serves a page at `/docs/guide`, and redirects anything else to `/private`. Reports each path asked for.
fn web_server() -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (root, (asked, paths)) = (format!("http://{}", listener.local_addr().unwrap()), mpsc::channel());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let request: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let path = request[0].split(' ').nth(1).unwrap().to_owned();
            let reply: &[u8] = match &*path {
                "/docs/guide" => b"200 OK\r\nContent-Type: text/html; charset=iso-8859-1\r\n\r\n<script>x()</script><p>Caf\xe9 <i>hours</i>",
                _ => b"302 Found\r\nLocation: /private\r\n\r\n",
            };
            asked.send(path).unwrap();
            stream.write_all(&[b"HTTP/1.0 ", reply].concat()).unwrap();
        }
    });
    (root, paths)
}

#[test]
fn a_page_is_fetched_only_where_the_workspace_allows_it() {
    let (root, paths) = web_server();
    let fetched = |path: &str, config: &str| {
        let site = site(&format!("echo {root}{path}"), "map a -> b [page]: from found as page", config);
        let run = crate::support::program()
            .args(["run", "p.process.txt"])
            .current_dir(site.root())
            .env("NO_PROXY", "*")
            .env("no_proxy", "127.0.0.1")
            .output();
        assert!(run.unwrap().status.success());
        (work(&site)["inputs"]["page"]["value"].clone(), notes(&site).remove(0), paths.try_iter().collect::<Vec<_>>())
    };
    let allowed = format!("[run]\nfetch = ['{root}/docs/']\n");
    let (page, _, asked) = fetched("/docs/guide", &allowed);
    assert_eq!((page, asked), ("Café hours\n".into(), vec!["/docs/guide".to_owned()]));
    for (path, config, requests) in [("/docs/guide", "", 0), ("/private", &allowed, 0), ("/docs/moved", &allowed, 1)] {
        let (page, note, asked) = fetched(path, config);
        assert!(
            page.is_null() && note.contains("does not allow") && asked.len() == requests,
            "{path}: {note} {asked:?}"
        );
    }
}
