//! `aproc diff`.

mod libraries;

use std::fs;
use std::path::Path;
use std::process::Command;

use agent_processes::author::diff::{Kind, compare};
use agent_processes::check::{FileKind, check};
use agent_processes::plan::Level;
use serde_json::json;

use crate::flow::sketch;
use crate::support::{Output, aproc, documents_in, folder_with, real_documents};

const PAY: &str = "\
PROCESS: pay an invoice   id: finance/pay   v1
owner: controller   effective: 2026-03-02
trigger: an invoice arrives
  carries: invoice - the invoice, required
concurrency: runs may overlap
goal: the invoice paid
phases:
  match   - harness: the invoice matched
            owner: clerk   after: trigger   automation: assisted
  release - human: the payment released
            owner: treasurer   after: match   automation: never   by: 2 days
  pay     - system: the money sent
            owner: payer   after: release   automation: autonomous
handoffs:
  match -> release [matched]: the invoice and its order
  pay -> the bank: the order to pay
deviations:
  release -> match [changes]: the order is wrong   limit: 2
bindings:
  roster: treasurer: tess, clerk: carl
  systems: the ledger (read)
  data: open orders
policy:
  nothing is paid twice
  nothing is paid early
measures:
  quality gate: nothing is paid without an order
";

fn edited(edits: &[(&str, &str)]) -> String {
    edits.iter().fold(PAY.to_owned(), |text, (from, to)| {
        assert!(text.contains(from), "{from}");
        text.replace(from, to)
    })
}

fn kinds(old: &str, new: &str) -> Vec<Kind> {
    let changes = compare(&check(old, FileKind::Document), &check(new, FileKind::Document));
    let mut kinds: Vec<_> = changes.iter().map(|change| change.kind).collect();
    kinds.dedup();
    kinds
}

/// The worst change, when the new text has the next version.
fn worst(old: &str, new: &str) -> &'static str {
    kinds(old, &new.replacen("   v1", "   v2", 1))[0].code()
}

fn with_phase(line: &str) -> String {
    edited(&[("handoffs:\n", &format!("  {line}\nhandoffs:\n"))])
}

fn ungated() -> String {
    edited(&[("automation: never", "automation: autonomous"), ("   v1", "   v2")])
}

#[test]
fn each_way_to_weaken_a_process_is_named() {
    for (from, to, expected) in [
        ("automation: never", "automation: autonomous", "lost-gate"),
        ("automation: never", "automation: manual", "lost-gate"),
        ("automation: never", "automation: supervised", "lost-gate"),
        ("after: match ", "after: match, when it is large ", "lost-gate"),
        ("after: release", "after: match + release?", "lost-gate"),
        ("after: release", "after: match", "bypassed-gate"),
        ("after: release", "after: release or match", "bypassed-gate"),
        ("after: release", "after: release, when it slips", "bypassed-gate"),
        ("deviations:\n", "deviations:\n  match -> pay: it is urgent\n", "bypassed-gate"),
        ("deviations:\n", "deviations:\n  any -> pay: it is urgent\n", "bypassed-gate"),
        ("automation: assisted", "automation: supervised", "raised-level"),
        ("automation: assisted", "automation: autonomous", "raised-level"),
        ("owner: treasurer", "owner: clerk", "changed-owner"),
        ("owner: payer", "owner: whoever starts the run", "changed-owner"),
        ("owner: controller", "owner: clerk", "changed-owner"),
        ("treasurer: tess", "treasurer: carl", "changed-owner"),
        ("treasurer: tess, ", "", "changed-owner"),
        ("automation: never", "automaton: never", "broken"),
    ] {
        assert_eq!(worst(PAY, &edited(&[(from, to)])), expected, "{to}");
    }
}

#[test]
fn changes_to_the_graph_are_judged_by_what_each_gate_holds_back() {
    let (chain, large) =
        ("a auto trigger; g never a; p auto g", "a auto trigger; g never a, when over 100; p auto a + g?");
    let urgent = format!("{chain}\ndeviations:\n  a -> p: it is urgent   limit: 1");
    for (old, new, expected) in [
        (chain, "a auto trigger; p auto a", "lost-gate"),
        (chain, "a auto trigger; g never trigger; p auto a + g", "bypassed-gate"),
        (chain, "a auto trigger; g never a; q auto a", "bypassed-gate"),
        (chain, "a auto trigger; c auto a, when asked; g never c; p auto a + g", "bypassed-gate"),
        (
            chain,
            "a auto trigger; g never a\nrun-scoped:\n  p - harness: the p work   owner: p-role   from: a   until: run close",
            "bypassed-gate",
        ),
        (chain, "a auto trigger; g never a; h never a; p auto g + h", "changed"),
        (chain, "a auto trigger; b auto a; g never b; c auto g; p auto c", "changed"),
        (chain, "a auto trigger; g never a; q auto g", "changed"),
        (chain, "a auto trigger; g never a; p auto g; s auto a, when stuck\ndeviations:\n  g -> s: stuck", "changed"),
        (large, &large.replace("100", "9000"), "lost-gate"),
        (large, &large.replace("a + g?", "a"), "bypassed-gate"),
        (large, chain, "changed"),
        (&urgent, &urgent.replace("limit: 1", "limit: 2"), "bypassed-gate"),
        (&urgent, chain, "changed"),
        (
            "a auto trigger; g never a; n auto a",
            "a auto trigger; g never a; n auto a\ndeviations:\n  a -> n: why",
            "bypassed-gate",
        ),
    ] {
        assert_eq!(worst(&sketch(old), &sketch(new)), expected, "{new}");
    }
}

#[test]
fn a_new_phase_that_does_guarded_work_must_be_behind_the_gate() {
    for (line, expected) in [
        ("rush - system: the money sent   owner: other   after: match   automation: autonomous", "bypassed-gate"),
        ("rush - system: cash handed over   owner: payer   after: match   automation: autonomous", "bypassed-gate"),
        ("rush - system: the money sent   owner: payer   after: release   automation: autonomous", "changed"),
        ("file - system: the invoice filed   owner: clerk   after: match   automation: autonomous", "changed"),
    ] {
        assert_eq!(worst(PAY, &with_phase(line)), expected, "{line}");
    }
    assert_eq!(worst(PAY, &edited(&[("deviations:", "  match -> the bank: an order\ndeviations:")])), "bypassed-gate");
}

#[test]
fn work_that_is_copied_keeps_its_level() {
    let at = |level: &str| edited(&[("automation: autonomous", &format!("automation: {level}"))]);
    let copied = |old: &str, words: &str, level: &str| {
        let line = format!("  again - system: {words}   owner: other   after: release   automation: {level}");
        old.replace("handoffs:\n", &format!("{line}\nhandoffs:\n"))
    };
    for (was, words, now, expected) in [
        ("supervised", "the money sent", "autonomous", "bypassed-gate"),
        ("never", "The money, sent.", "autonomous", "bypassed-gate"),
        ("never", "the money sent", "supervised", "bypassed-gate"),
        ("manual", "the money sent", "autonomous", "raised-level"),
        ("supervised", "the money sent", "supervised", "changed"),
        ("assisted", "the money sent", "manual", "changed"),
        ("manual", "the papers filed", "autonomous", "changed"),
    ] {
        assert_eq!(worst(&at(was), &copied(&at(was), words, now)), expected, "{was} {words} {now}");
    }
    let rerouted = copied(&at("supervised"), "cash wired", "autonomous").replace("pay -> the", "again -> the");
    assert_eq!(worst(&at("supervised"), &rerouted), "bypassed-gate");
    let replaced = edited(&[("pay     - system: the money sent", "wire - system: cash wired"), ("pay ->", "wire ->")]);
    assert_eq!(worst(&at("manual"), &replaced.replace("the bank", "a bank")), "raised-level");
    assert_eq!(worst(PAY, &edited(&[("the invoice matched", "The money sent.")])), "bypassed-gate");
}

#[test]
fn the_condition_of_a_deviation_over_a_gate_is_part_of_the_gate() {
    let when =
        |words: &str| edited(&[("deviations:\n", &format!("deviations:\n  match -> pay: {words}   limit: 1\n"))]);
    assert_eq!(worst(&when("only below 5 USD"), &when("any time")), "bypassed-gate");
    assert_eq!(worst(&when("at +5 USD"), &when("at -5 USD")), "bypassed-gate");
    assert_eq!(worst(&when("only below 5 USD"), &when("Only below 5 USD.")), "changed");
    assert_eq!(worst(PAY, &edited(&[("the order is wrong", "any time")])), "changed");
}

#[test]
fn an_inner_process_that_is_swapped_and_a_level_that_becomes_a_blank_lose_gates() {
    let running = |process: &str| edited(&[("system: the money", &format!("runs process {process}: the money"))]);
    assert_eq!(worst(&running("bank/send v1"), &running("bank/rush v1")), "lost-gate");
    assert_eq!(worst(&running("bank/send v1"), PAY), "lost-gate");
    assert_eq!(worst(&running("bank/send v1"), &running("bank/send v2")), "changed");
    let reference = edited(&[("finance/pay", "ref/finance/pay")]);
    assert_eq!(worst(&reference, &reference.replace("automation: never", "automation: <level>")), "lost-gate");
}

#[test]
fn a_renamed_gate_is_the_same_gate() {
    let renamed = edited(&[("release ", "sign-off "), ("   v1", "   v2")]);
    let changes = compare(&check(PAY, FileKind::Document), &check(&renamed, FileKind::Document));
    let messages: Vec<_> = changes.iter().map(|change| &*change.message).collect();
    assert_eq!(messages, ["the version changed from v1 to v2", "`release` was renamed `sign-off`"]);
    assert_eq!(kinds(PAY, &renamed.replace("automation: never", "automation: manual"))[0], Kind::LostGate);
}

#[test]
fn a_change_of_shape_needs_a_version_and_layout_and_bindings_do_not() {
    use Kind::{Changed, Layout, Rebound, Reworded, Unversioned, UnversionedWording};
    for (from, to, expected) in [
        ("by: 2 days", "by: 3 days", &[Unversioned, Changed][..]),
        ("limit: 2", "limit: 3", &[Unversioned, Changed]),
        ("invoice, required", "invoice, optional", &[Unversioned, Changed]),
        ("runs may overlap", "one run at a time", &[Unversioned, Changed]),
        ("  nothing is paid twice\n", "", &[Unversioned, Changed]),
        ("[matched]", "[found]", &[Unversioned, Changed]),
        ("the invoice paid", "the invoice settled", &[UnversionedWording, Reworded]),
        ("and its order", "alone", &[UnversionedWording, Reworded]),
        ("(read)", "(write)", &[Rebound]),
        ("clerk: carl", "clerk: cleo", &[Rebound]),
        ("treasurer: tess, clerk: carl", "clerk: carl\n    treasurer: tess", &[]),
        ("\n", "\r\n", &[]),
        ("the money sent\n            owner: payer   ", "the money\n      sent   owner: payer\n      ", &[Layout]),
        ("twice\n  nothing is paid early", "early\n  nothing is paid twice", &[Layout]),
    ] {
        assert_eq!(kinds(PAY, &edited(&[(from, to)])), expected, "{to}");
    }
    assert_eq!(kinds(&edited(&[("   v1", "   v2")]), PAY), [Unversioned]);
    let [one, other] =
        ["a auto trigger; g never trigger; p auto a + g", "p auto g + a; g never trigger; a auto trigger"].map(sketch);
    assert_eq!(kinds(&one, &other), [Layout]);
}

#[test]
fn no_gate_of_a_real_document_can_be_lowered_unnoticed_and_none_differs_from_itself() {
    let Some(folder) = real_documents() else { return };
    let mut lowered = 0;
    for (path, text) in documents_in(&folder) {
        let old = check(&text, FileKind::of(&path));
        let Some((document, _)) = old.document().filter(|_| old.blocking().next().is_none()) else { continue };
        assert_eq!(compare(&old, &old), [], "{}", path.display());
        for gate in document.phases.iter().filter(|phase| phase.level == Some(Level::Never)) {
            let (before, rest) = text.split_at(gate.span.start as usize);
            let new = before.to_owned() + &rest.replacen("automation: never", "automation: manual", 1);
            assert_eq!(compare(&old, &check(&new, FileKind::of(&path)))[0].kind, Kind::LostGate, "{}", path.display());
            lowered += 1;
        }
    }
    assert!(lowered > 20, "{lowered}");
}

#[test]
fn two_files_are_compared_in_each_format_and_a_change_can_be_allowed() {
    let new = edited(&[("after: release", "after: match"), ("assisted", "autonomous"), ("paid twice", "paid thrice")]);
    let folder =
        folder_with(&[("old.txt", PAY.as_bytes()), ("new.txt", new.as_bytes()), ("v2.txt", ungated().as_bytes())]);
    let diff = |args: &[&str]| aproc(folder.path(), &[&["diff", "old.txt"], args].concat());
    let output = diff(&["new.txt"]);
    assert_eq!(output.code, 1);
    insta::assert_snapshot!(output.stdout);
    let first = diff(&["v2.txt", "--format", "github"]).stdout;
    assert!(first.starts_with("::error file=v2.txt,line=10,endLine=10,col=3,endColumn=9,title=lost-gate::"), "{first}");
    let change = &diff(&["v2.txt", "--format", "json"]).json()["documents"][0]["changes"][0];
    assert_eq!((&change["kind"], &change["fails"], &change["line"]), (&json!("lost-gate"), &json!(true), &json!(10)));
    for (allowed, code) in
        [("lost-gate", 0), ("lost-gate:finance/pay", 0), ("lost-gate:other/one", 1), ("raised-level", 1), ("broken", 2)]
    {
        assert_eq!(diff(&["v2.txt", "--allow", allowed]).code, code, "{allowed}");
    }
    assert_eq!([diff(&["old.txt"]).code, diff(&["absent.txt"]).code, diff(&["."]).code, diff(&[]).code], [0, 2, 2, 2]);
}

/// The exit code, and the worst change in each document.
fn verdict(output: &Output) -> String {
    let report = output.json();
    let worst =
        report["documents"].as_array().unwrap().iter().map(|document| document["changes"][0]["kind"].as_str().unwrap());
    format!("{} {}", output.code, worst.collect::<Vec<_>>().join(" "))
}

#[test]
fn documents_in_folders_are_matched_by_id() {
    let (v2, lost, other) = (edited(&[("   v1", "   v2")]), ungated(), edited(&[("finance/pay", "finance/other")]));
    let (lost_in_place, renamed) = (lost.replace("   v2", "   v1"), lost.replace("finance/pay", "finance/other"));
    type Files<'a> = &'a [(&'a str, &'a str)];
    let cases: [(Files<'_>, Files<'_>, &str); 11] = [
        (&[("a", PAY)], &[("moved/b", PAY)], "0 layout"),
        (&[("a", PAY)], &[("moved/b", &lost)], "1 lost-gate"),
        (&[("a", PAY)], &[("a", PAY), ("a2", &lost)], "1 lost-gate"),
        (&[("a", PAY)], &[("a", PAY), ("b", &other)], "0 added-process"),
        (&[("a", PAY)], &[("a", &renamed)], "1 lost-gate"),
        (&[("a", PAY), ("b", &other)], &[("b", &other)], "1 removed-process"),
        (&[("a", PAY), ("a2", &v2)], &[("a2", &v2)], "0 changed"),
        (&[("a", &lost_in_place), ("a2", &v2)], &[("a", &lost_in_place)], "1 lost-gate"),
        (&[("a", PAY)], &[("a", "nothing")], "1 broken"),
        (&[("a", "nothing")], &[("a", PAY)], "1 broken-base"),
        (&[("a", PAY)], &[("a", "\0")], "2 "),
    ];
    for (old, new, expected) in cases {
        let named =
            |side: &str, (name, text): &(&str, &str)| (format!("{side}/{name}.process.txt"), text.as_bytes().to_vec());
        let files: Vec<_> =
            old.iter().map(|file| named("old", file)).chain(new.iter().map(|file| named("new", file))).collect();
        let folder = folder_with(&files.iter().map(|(name, bytes)| (&**name, &**bytes)).collect::<Vec<_>>());
        assert_eq!(verdict(&aproc(folder.path(), &["diff", "--json", "./old", "new"])), expected);
    }
}

fn git(folder: &Path, args: &[&str]) {
    let mut git = Command::new("git");
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
    assert!(git.current_dir(folder).args(args).status().unwrap().success());
}

#[test]
fn before_the_first_commit_every_document_is_new() {
    let folder = folder_with(&[]);
    git(folder.path(), &["init", "-q"]);
    let diff = || verdict(&aproc(folder.path(), &["diff", "--json", "--base", "HEAD"]));
    assert_eq!(diff(), "0 ");
    fs::write(folder.path().join("a.process.txt"), PAY).unwrap();
    assert_eq!(diff(), "0 added-process");
}

#[test]
fn a_working_tree_is_compared_with_a_git_ref() {
    let path = "lib/-ä \"pay\" *.process.txt";
    let utf16: Vec<_> =
        format!("\u{feff}{}", PAY.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let hidden = edited(&[("finance/pay", "finance/hidden")]);
    let folder =
        folder_with(&[(path, &utf16), (".hidden/b.process.txt", hidden.as_bytes()), ("README.md", b"# caf\xe9")]);
    let root = folder.path();
    std::os::unix::fs::symlink(".hidden/b.process.txt", root.join("link.process.txt")).unwrap();
    for args in [&["init", "-q"][..], &["add", "-A"], &["commit", "-q", "-m", "the base"]] {
        git(root, args);
    }
    let diff = |folder: &str, args: &[&str]| verdict(&aproc(&root.join(folder), &[&["diff", "--json"], args].concat()));
    fs::write(root.join(path), PAY).unwrap();
    assert_eq!(diff("", &["--base", "HEAD"]), "0 ");

    fs::write(root.join("v2.process.txt"), ungated()).unwrap();
    assert_eq!(diff("", &["HEAD", "v2.process.txt"]), "1 lost-gate");
    assert_eq!(diff("lib", &["HEAD"]), "0 ");
    fs::rename(root.join("v2.process.txt"), root.join(path)).unwrap();
    for (folder, args) in [
        ("", &["HEAD"][..]),
        ("lib", &["--base", ":/the base"]),
        ("", &[path, "--against", "HEAD"]),
        ("lib", &["HEAD", ".."]),
    ] {
        assert_eq!(diff(folder, args), "1 lost-gate", "{args:?}");
    }
    fs::write(root.join(".gitignore"), "lib\n").unwrap();
    assert_eq!(diff("", &["HEAD"]), "1 removed-process");
    fs::remove_dir_all(root.join("lib")).unwrap();
    assert_eq!([diff("", &["HEAD"]), diff("", &["HEAD", "lib"])], ["1 removed-process"; 2]);

    for args in
        [&["--base", "nowhere"][..], &["--base=--all"], &["--base", "HEAD..HEAD"], &["HEAD", "typo.process.txt"]]
    {
        assert_eq!(aproc(root, &[&["diff"], args].concat()).code, 2, "{args:?}");
    }
}
