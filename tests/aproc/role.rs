//! `aproc role`.

use agent_processes::author::role;
use agent_processes::check::{FileKind, check};
use serde_json::json;

use crate::support::{aproc, corpus, document, documents_in, folder_with, real_documents, valid};

const RECALL: &str = "recall-a-batch.process.txt";

fn warnings_in(text: &str) -> Vec<(String, String)> {
    let checked = check(text, FileKind::Document);
    assert_eq!(checked.blocking().next().map(|found| &found.message), None, "{text}");
    let Some((document, flow)) = checked.document() else { return Vec::new() };
    let views = role::views(document, flow, checked.lines());
    views.iter().flat_map(|view| &view.warnings).map(|found| (found.phase.to_owned(), found.message.clone())).collect()
}

/// Each phase is `name owner after`. The process's owner is `dana`.
fn warnings(phases: &[&str], rest: &str) -> Vec<String> {
    let line = |phase: &&str| {
        let parts: Vec<_> = phase.splitn(3, ' ').collect();
        format!("  {} - human: work   owner: {}   automation: never   after: {}\n", parts[0], parts[1], parts[2])
    };
    let text = document(&format!("{}{rest}", phases.iter().map(line).collect::<String>()));
    warnings_in(&text).into_iter().map(|(_, message)| message).collect()
}

#[test]
fn a_view_shows_what_a_role_receives_does_and_hands_on_and_what_comes_back() {
    let output = aproc(&corpus("valid"), &["role", RECALL, "Counsel"]);
    assert_eq!(output.code, 0);
    insta::assert_snapshot!(output.stdout + &aproc(&corpus("valid"), &["role", RECALL, "tracer"]).stdout);
}

#[test]
fn the_owner_sees_the_choices_and_the_gates_that_fall_to_it() {
    let output = aproc(&corpus("valid"), &["role", RECALL, "head  of quality", "--json"]).json();
    let view = &output["processes"][0]["roles"][0];
    let column = |list: &str, field: &str| {
        view[list].as_array().unwrap().iter().map(|row| row[field].clone()).collect::<Vec<_>>()
    };
    assert_eq!(column("approves", "phase"), ["decide-recall", "check-notice", "close-recall"]);
    assert_eq!(column("approves", "if_agent_holds"), [json!(null), json!("counsel"), json!(null)]);
    assert_eq!(column("decides", "phase"), ["offer-refunds", "draft-notice", "decide-recall", "trace-batch"]);
    assert_eq!(column("does", "by"), [json!("two working days"), json!(null)]);
}

#[test]
fn with_no_role_all_are_listed_with_their_warnings() {
    insta::assert_snapshot!(aproc(&corpus("valid"), &["role", RECALL]).stdout);
}

#[test]
fn roles_compare_as_a_run_compares_them_and_a_destination_may_be_one() {
    let text = document(
        "  ask - human: asked   owner: Clerk (person)   after: trigger   automation: manual\n  \
         file - human: filed   owner: clerk   after: ask   automation: manual\n\
         handoffs:\n  ask -> file: notes\n  ask -> the supplier: a question\n  supplier -> file: a reply\n\
         bindings:\n  roster: supplier: sam\n  systems: none\n  data: none",
    );
    let folder = folder_with(&[("a.process.txt", text.as_bytes())]);
    let roles = &aproc(folder.path(), &["role", "--json"]).json()["processes"][0]["roles"];
    let [_, clerk, supplier] = &roles.as_array().unwrap()[..] else { panic!("{roles}") };
    assert_eq!(clerk["does"].as_array().unwrap().len(), 2);
    let reply =
        json!({"phases": ["file"], "with": [{"phase": null, "role": "supplier"}], "key": null, "words": "a reply"});
    assert_eq!(clerk["receives"], json!([reply]));
    assert_eq!((&supplier["is_counterparty"], &supplier["held_by"]), (&json!(true), &json!("sam")));
    assert_eq!(supplier["receives"][0]["words"], "a question");
    assert_eq!(supplier["hands_on"][0]["words"], "a reply");
}

#[test]
fn the_last_argument_is_a_role_unless_it_can_only_be_a_path() {
    let folder = folder_with(&[
        (RECALL, valid(RECALL).as_bytes()),
        ("writer/pay.process.txt", valid("pay-an-invoice.process.txt").as_bytes()),
        ("other/lend.md", valid("lend-a-laptop.md").as_bytes()),
    ]);
    let shown = |args: &[&str]| {
        let output = aproc(folder.path(), &[&["role"], args].concat());
        (output.stdout.matches("Process: ").count(), output.stdout.matches("Role: ").count())
    };
    assert_eq!(shown(&[RECALL, "writer"]), (1, 1));
    assert_eq!(shown(&[RECALL, "writer/"]), (2, 0));
    assert_eq!(shown(&[RECALL, "other"]), (2, 0));
    assert_eq!(shown(&["writer"]), (1, 0));
    assert_eq!(shown(&["--role", "writer"]), (1, 1));
    assert_eq!(shown(&["whoever starts the run"]), (1, 1));
    assert_eq!(shown(&["other", "who"]), (1, 1));
    for (written, hint) in
        [("wrtier", "mean `writer`?"), ("buyer", "mean `retail buyer (person)`?"), ("x", "the roles are")]
    {
        let output = aproc(folder.path(), &["role", RECALL, written]);
        assert!(output.code == 2 && output.stdout.is_empty() && output.stderr.contains(hint), "{}", output.stderr);
    }
}

#[test]
fn a_broken_document_is_refused_with_its_messages() {
    let output = aproc(&corpus("broken"), &["role", "cycle.process.txt", "controller"]);
    assert!(output.code == 1 && output.stdout.is_empty() && output.stderr.contains("wait for each other"));
}

#[test]
fn a_condition_needs_a_handoff_from_where_it_shows() {
    let phases = ["judge ann trigger", "pay bob judge, when it is granted"];
    assert_eq!(warnings(&phases, ""), ["`pay` hangs on how `judge` turns out, and no handoff tells `bob`"]);
    assert!(warnings(&phases, "handoffs:\n  judge -> pay: the verdict").is_empty());
    assert!(warnings(&phases, "handoffs:\n  judge -> Bob (person): the verdict").is_empty());
    for holder in ["Ann", "dana"] {
        assert!(warnings(&[phases[0], &phases[1].replace("bob", holder)], "").is_empty());
    }
}

#[test]
fn news_passes_along_a_chain_but_each_alternative_must_send_its_own() {
    let with = |after: &str| {
        let phases = ["one ann trigger", "two cy one", &format!("end-it bob {after}")];
        warnings(&phases, "handoffs:\n  one -> two: notes\n  two -> end-it: notes")
    };
    assert!(with("one, when it is late").is_empty());
    assert!(with("one + two, when it is late").is_empty());
    assert_eq!(
        with("one or two, whichever ended it"),
        ["`end-it` hangs on how `one` turns out, and no handoff tells `bob`"]
    );
    assert_eq!(with("one, when it slips"), ["`end-it` starts when `one` stops unfinished, and no handoff tells `bob`"]);
}

#[test]
fn work_below_a_branch_hangs_on_it_until_a_sure_phase_joins() {
    let with = |after: &str, rest| {
        warnings(&["judge ann trigger", "pay ann judge, when granted", &format!("log bob {after}")], rest)
    };
    assert_eq!(with("pay", ""), ["`log` follows `pay`, which some runs leave out, and no handoff tells `bob`"]);
    assert!(with("pay", "handoffs:\n  pay -> log: the receipt").is_empty());
    assert!(with("judge + pay?", "").is_empty());
}

#[test]
fn a_call_or_a_jump_ahead_needs_a_handoff_and_a_way_back_does_not() {
    let phases = ["one ann trigger", "two bob one", "three cy two", "aside eve whichever step raised it"];
    let with =
        |deviation: &str| warnings(&phases[..3], &format!("handoffs: none\ndeviations:\n  {deviation}: it is urgent"));
    assert_eq!(with("one -> three"), ["`three` can be entered by a deviation from `one`, and no handoff tells `cy`"]);
    assert!(with("three -> one").is_empty());
    assert_eq!(warnings(&phases, ""), ["`aside` starts only when it is called for, and no handoff tells `eve`"]);
    assert_eq!(
        warnings(&phases, "handoffs: none\ndeviations:\n  two -> aside: a doubt"),
        ["`aside` can be entered by a deviation from `two`, and no handoff tells `eve`"]
    );
}

#[test]
fn the_real_documents_raise_four_warnings() {
    let Some(folder) = real_documents() else { return };
    let counts: Vec<_> = documents_in(&folder).iter().map(|(_, text)| warnings_in(text).len()).collect();
    assert!(counts.len() > 20);
    assert_eq!(counts.into_iter().filter(|&count| count > 0).collect::<Vec<_>>(), [1; 4]);
}

#[test]
fn views_that_repeat_a_vast_line_for_every_role_are_refused() {
    let phases =
        (0..100).map(|at| format!("  p{at} - human: work   owner: r{at}   after: trigger   automation: never\n"));
    let senders: Vec<_> = (0..100).map(|at| format!("p{at}")).collect();
    let handoff = format!("handoffs:\n  {} -> the board: {}", senders.join(" + "), "w".repeat(700_000));
    let folder = folder_with(&[("a.process.txt", document(&(phases.collect::<String>() + &handoff)).as_bytes())]);
    let all = aproc(folder.path(), &["role", "--json"]);
    assert!(all.code == 2 && all.stderr.contains("more than 64 MiB; ask for one role"), "{}", all.stderr);
    assert_eq!(aproc(folder.path(), &["role", "--json", "r7"]).code, 0);
}
