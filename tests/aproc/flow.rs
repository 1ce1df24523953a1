//! `aproc flow`, and the warning for a deviation over a gate. `running::random` tests the answers against the engine.

use agent_processes::author::flow::{MOST_NAMED, analyse};
use agent_processes::check::{FileKind, check};
use serde_json::{Value, json};

use crate::support::{aproc, codes, corpus, document, documents_in, folder_with, real_documents};

/// Each phase is `name level after`, and ends at a `;`. Other sections follow a line break, as they are written.
pub fn sketch(text: &str) -> String {
    let (phases, sections) = text.split_once('\n').unwrap_or((text, ""));
    let line = |phase: &str| {
        let [name, level, after] = phase.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{phase}") };
        let level = if level == "auto" { "autonomous" } else { level };
        format!("  {name} - harness: the {name} work\n    owner: {name}-role   automation: {level}   after: {after}\n")
    };
    document(&(phases.split("; ").map(line).collect::<String>() + sections))
}

fn answers_to(text: &str) -> Value {
    let checked = check(text, FileKind::Document);
    assert_eq!(checked.blocking().next(), None, "{text}");
    let (document, flow) = checked.document().unwrap();
    serde_json::to_value(analyse(document, flow).unwrap()).unwrap()
}

fn answers(text: &str) -> Value {
    answers_to(&sketch(text))
}

/// For the last phase: its guards, then those despite edges, those in every run, and those if entered.
fn guards(text: &str) -> String {
    let answers = answers(text);
    let last = answers["phases"].as_array().unwrap().last().unwrap();
    let list = |key| last[key].as_array().unwrap().iter().map(|gate| gate.as_str().unwrap()).collect::<Vec<_>>();
    let sorted = |mut gates: Vec<&str>| {
        gates.sort_unstable();
        gates.join(" ")
    };
    ["guards", "guards_despite_edges", "guards_always", "guards_if_entered"].map(list).map(sorted).join("|")
}

#[test]
fn guards_follow_each_way_in() {
    let start = "a auto trigger; g never a";
    for (rest, expected) in [
        ("p auto g", "g|g|g|"),
        ("h supervised g; p auto h", "h|h|h|"),
        ("p auto g + a", "g|g||"),
        ("h never a; p auto g + h", "g h|g h||"),
        ("h supervised a; p auto h or a", "h|h|h|"),
        ("h never a, when it is large; p auto a + h?", "|||h"),
        ("h never a, when it is large; p auto h", "h|h|h|"),
        ("c auto a, when asked; h supervised c; i supervised c; p auto h + i", "h i|h i|h i|"),
        ("h supervised a, or g when it is late; p auto a + h?", "h|h|h|"),
        ("p auto g, when it slips", "|||"),
        ("b auto g; p auto b, when it slips", "g|g|g|"),
        ("p auto whichever step raised it", "|||"),
        ("p auto whichever step raised it\nhandoffs:\n  g -> p: the yes", "g|g||"),
        ("p auto g\ndeviations:\n  a -> p: it is urgent", "g|||"),
        ("b auto g; p auto b\ndeviations:\n  a -> b: it is urgent", "g|||"),
        ("b auto g; p auto b\ndeviations:\n  b -> a: it is wrong\n  g -> a: it is wrong", "g|g|g|"),
        ("b auto a, when stuck; p auto g\ndeviations:\n  g -> b: it is stuck", "g|g|g|"),
        ("b auto g\nrun-scoped:\n  p - harness: a watch   owner: x   from: b   until: run close", "g|g|g|"),
        ("b auto g\nrun-scoped:\n  p - harness: a watch   owner: x   from: g   until: run close", "|||"),
    ] {
        assert_eq!(guards(&format!("{start}; {rest}")), expected, "{rest}");
    }
}

#[test]
fn sends_are_counted_and_said_to_be_exact_or_not() {
    let chain = "a auto trigger; b assisted a; g never b; p auto g";
    for (rest, most, exact) in [
        ("", json!(3), true),
        ("\ndeviations:\n  g -> b: it is wrong   limit: 2", json!(7), true),
        ("\ndeviations:\n  g + p -> a: it is wrong   limit: 2", json!(9), true),
        ("; x auto a or b, whichever could not finish", json!(5), false),
        ("\nrun-scoped:\n  w - harness: a watch   owner: x   from: a   until: run close", json!(5), true),
        (
            "\nrun-scoped:\n  w - harness: a watch   owner: x   every: day   from: a   until: run close",
            Value::Null,
            false,
        ),
        ("\ndeviations:\n  g -> b: it is wrong", Value::Null, false),
        ("; h manual p; i never h\ndeviations:\n  i -> h: it is wrong", json!(3), true),
    ] {
        let sends = &answers(&format!("{chain}{rest}"))["sends"];
        assert_eq!((&sends["most"], &sends["exact"]), (&most, &json!(exact)), "{rest}");
        assert_eq!(sends["unbounded_by"].as_array().unwrap().len(), usize::from(most.is_null()), "{rest}");
    }
}

#[test]
fn each_reason_not_to_end_is_named() {
    for (text, ending, reason) in [
        ("a auto trigger   every: day", "unattended", None),
        ("a never trigger", "if-people-answer", None),
        ("a auto trigger; b never a\ndeviations:\n  b -> a: again   limit: 3", "if-people-answer", None),
        ("a auto trigger; b never a\ndeviations:\n  b -> a: again", "not-assured", Some("unlimited-edge")),
        ("a auto trigger; b never a\nhandoffs:\n  b -> a: notes", "not-assured", Some("unlimited-edge")),
        ("a auto trigger   every: day   until: it is switched off", "not-assured", Some("open-repeat")),
        ("a auto trigger; b never whichever step raised it", "not-assured", Some("on-call")),
        (
            "a auto trigger; x auto a, when it slips\nhandoffs:\n  x -> a: a fix\ndeviations:\n  x -> a: again   limit: 1",
            "not-assured",
            Some("hand-back"),
        ),
    ] {
        let answers = answers(text);
        assert_eq!(
            (answers["ending"].as_str(), answers["endless"][0]["kind"].as_str()),
            (Some(ending), reason),
            "{text}"
        );
    }
    assert_eq!(
        answers("a manual trigger   by: 2 days; b never a")["waits"],
        json!([{"phase": "a", "for": "work", "deadline": true}, {"phase": "b", "for": "approval", "deadline": false}])
    );
}

#[test]
fn the_critical_path_is_given_by_phases_and_by_delays() {
    let text = "a auto trigger; b auto a; c auto b; d auto a + 2 days; e auto c + d   not-before: 3 hours; x never e, when it slips";
    assert_eq!(
        answers(text)["critical_path"],
        json!({"phases": ["a", "b", "c", "e"], "by_delay": {"phases": ["a", "d", "e"], "seconds": 51 * 3600}})
    );
}

#[test]
fn a_blank_level_is_undecided_and_guards_nothing() {
    let text = sketch("a auto trigger; g <level> a; p auto g").replace("team/sample", "ref/team/sample");
    let answers = answers_to(&text);
    assert_eq!((&answers["undecided"], &answers["phases"][2]["guards"]), (&json!(["g"]), &json!([])));
    assert_eq!((&answers["sends"]["most"], &answers["sends"]["exact"]), (&json!(3), &json!(false)));
}

#[test]
fn the_longest_chain_of_gates_names_one_guard_for_each() {
    let phases: Vec<_> = (1..50_000).map(|at| format!("p{at} never p{}", at - 1)).collect();
    let text = sketch(&format!("p0 never trigger; {}", phases.join("; ")));
    let checked = check(&text, FileKind::Document);
    let (document, flow) = checked.document().unwrap();
    for pair in analyse(document, flow).unwrap().phases.windows(2) {
        assert_eq!((&pair[1].guards[..], &pair[1].guards_always[..]), (&[pair[0].name][..], &[pair[0].name][..]));
    }
}

#[test]
fn guards_are_found_past_many_gates_that_are_none_and_a_long_list_is_cut_short() {
    let stages: Vec<_> =
        (1..200).map(|at| format!("g{at} never w{0}, when large; w{at} auto w{0} + g{at}?", at - 1)).collect();
    assert_eq!(guards(&format!("w0 supervised trigger; {}", stages.join("; "))), "w0|w0|w0|g199");

    let gates: Vec<_> = (0..100).map(|at| format!("g{at}")).collect();
    let answers = answers(&format!("{} never trigger; p auto {}", gates.join(" never trigger; "), gates.join(" + ")));
    let join = &answers["phases"][100];
    assert_eq!((join["guards"].as_array().unwrap().len(), &join["more"]), (MOST_NAMED, &json!(true)));
}

#[test]
fn only_a_forward_deviation_over_a_gate_gets_the_warning() {
    let phases = "a auto trigger; g never a; b auto g; c auto b; s auto a; ask auto g, when unsure";
    for (deviation, warnings) in [
        ("a -> b", 1),
        ("g -> c", 1),
        ("a + g -> c", 1),
        ("any -> c", 1),
        ("a -> ask", 1),
        ("g -> ask", 0),
        ("a -> g", 0),
        ("b -> c", 0),
        ("c -> a", 0),
        ("s -> b", 0),
        ("any -> a", 0),
    ] {
        let text =
            sketch(&format!("{phases}\nhandoffs:\n  ask -> g: advice\ndeviations:\n  {deviation}: it is needed"));
        assert_eq!(codes(&text).iter().filter(|&&code| code == "passes-over-gate").count(), warnings, "{deviation}");
    }
}

#[test]
fn the_answers_are_given_in_words() {
    let text = sketch(
        "draft auto trigger; legal never draft, when it names a client; sign never draft + legal?   by: 2 days; \
         send auto sign + 1 day\ndeviations:\n  sign -> draft: it is wrong\n  draft -> send: it is urgent   limit: 1",
    );
    let output = aproc(folder_with(&[("a.process.txt", text.as_bytes())]).path(), &["flow"]);
    assert_eq!(output.code, 0);
    insta::assert_snapshot!(output.stdout);
}

#[test]
fn a_deadlock_is_an_answer_and_other_errors_are_not() {
    for name in ["cycle.process.txt", "deadlock.process.txt"] {
        let output = aproc(&corpus("broken"), &["flow", "--json", name]);
        let file = &output.json()["files"][0];
        assert_eq!((output.code, &file["can_deadlock"], &file["may_end"]), (1, &json!(true), &json!(false)));
        assert!(file["rings"][0].as_str().unwrap().contains(" waits for "));
    }
    let output = aproc(&corpus("broken"), &["flow", "unknown-level.process.txt"]);
    assert_eq!((output.code, &*output.stdout), (1, ""));
    assert_eq!(aproc(&corpus("broken"), &["flow", "absent.process.txt"]).code, 2);
}

#[test]
fn every_real_document_has_an_answer() {
    let Some(folder) = real_documents() else { return };
    let mut answered = 0;
    for (path, text) in documents_in(&folder) {
        let checked = check(&text, FileKind::of(&path));
        if let Some((document, flow)) = checked.document().filter(|_| checked.blocking().next().is_none()) {
            let analysis = analyse(document, flow).unwrap();
            assert!(!analysis.critical_path.phases.is_empty(), "{}", path.display());
            assert!(
                analysis.sends.most.is_none_or(|most| most >= analysis.sends.straight_through),
                "{}",
                path.display()
            );
            answered += 1;
        }
    }
    assert!(answered > 20, "{answered}");
}
