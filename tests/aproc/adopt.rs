//! `aproc adopt`: what it asks, what it accepts, and what it writes.

use std::io::{Read as _, Write as _};
use std::path::Path;
use std::process::Stdio;

use agent_processes::author::adopt::{Adoption, Topic};
use agent_processes::check::{FileKind, Kind, check};

use crate::support::{Output, aproc, documents_in, folder_with, program, real_documents};

const REFERENCE: &str = "\
PROCESS: refund   id: <team>/refund   v3
from: ref/sup/refund v3
owner: <who>   effective: <date>
trigger: a request in <your help
         desk>
concurrency: runs may overlap
goal: a refund paid
phases:
  assess - harness: the request read in <your help desk>
    owner: assessor   after: trigger   by: <days>   automation: <level>
  pay - human: the money paid
    owner: <whoever runs <your help desk>>   after: assess, once <your notice> ends
    by: <days>   automation: <level>
handoffs:
  assess -> pay: the amount
deviations:
  pay -> assess [again]: when <the test of an error> is met
bindings:
  roster: <who holds each role>
  systems: <your help desk> (read)
  data: none
policy:
  <who> signs a large refund, and <who> is told within <days> of it
measures:
  quality gate: no refund is paid twice
amendments:
  v3 - a deadline added
";

/// In the order that they are asked.
const ANSWERS: &[(&str, &str)] = &[
    ("header.team", "support"),
    ("header.owner", "Dana Li"),
    ("header.effective", "2027-02-01"),
    ("everywhere.\"your help desk\"", "Deskly"),
    ("phases.assess.by", "2"),
    ("phases.assess.automation", "supervised"),
    ("phases.pay.owner", "desk lead (person)"),
    ("phases.pay.\"your notice\"", "the cooling-off week"),
    ("phases.pay.by", "none"),
    ("phases.pay.automation", "never"),
    ("deviations.\"the test of an error\"", "a wrong total"),
    ("bindings.roster", "assessor: reader, desk lead: eve"),
    ("policy.who", "the controller"),
    ("policy.\"who 2\"", "the auditor"),
    ("policy.days", "1"),
];

fn adoption(text: &str) -> Adoption {
    Adoption::of(&check(text, FileKind::Document), FileKind::Document).unwrap()
}

fn names(adoption: &Adoption) -> Vec<String> {
    adoption.questions().iter().map(|question| question.name.to_string()).collect()
}

fn adopted() -> String {
    let mut adoption = adoption(REFERENCE);
    ANSWERS.iter().enumerate().for_each(|(question, (_, answer))| adoption.answer(question, answer).unwrap());
    adoption.document().unwrap()
}

fn answers_file() -> String {
    ANSWERS.iter().map(|(name, answer)| format!("{name} = {answer:?}\n")).collect()
}

fn site(answers: &str) -> tempfile::TempDir {
    folder_with(&[("ref.txt", REFERENCE.as_bytes()), ("a.toml", answers.as_bytes())])
}

fn piped(folder: &Path, args: &[&str], lines: &[(&str, &str)]) -> Output {
    let mut command = program();
    command.args(args).current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let input: String = lines.iter().map(|(_, answer)| format!("{answer}\r\n")).collect();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Output { code: output.status.code().unwrap(), stdout, stderr }
}

fn read(folder: &tempfile::TempDir, name: &str) -> String {
    std::fs::read_to_string(folder.path().join(name)).unwrap()
}

#[test]
fn a_thing_is_asked_for_once_and_a_kind_of_value_each_time() {
    assert_eq!(names(&adoption(REFERENCE)), ANSWERS.iter().map(|(name, _)| *name).collect::<Vec<_>>());
}

#[test]
fn the_adopted_document() {
    assert_eq!(crate::support::codes(&adopted()), [""; 0]);
    insta::assert_snapshot!(adopted());
}

#[test]
fn the_skeleton_picks_nothing() {
    let skeleton = aproc(site("").path(), &["adopt", "ref.txt", "--skeleton"]).stdout;
    let mut adoption = adoption(REFERENCE);
    adoption.read_answers(&skeleton).unwrap();
    assert_eq!(adoption.unanswered().count(), ANSWERS.len());
    insta::assert_snapshot!(skeleton);
}

#[test]
fn every_real_reference_is_adopted_with_no_new_fault() {
    let Some(folder) = real_documents() else { return };
    let mut count = 0;
    for (path, text) in documents_in(&folder) {
        let reference = check(&text, FileKind::of(&path));
        if reference.kind() != Kind::Reference {
            continue;
        }
        let mut adoption = Adoption::of(&reference, FileKind::Page).unwrap();
        let mut from_file = Adoption::of(&reference, FileKind::Document).unwrap();
        for index in 0..adoption.questions().len() {
            let (question, hints) = (&adoption.questions()[index], adoption.hints(index).join(" "));
            let answer = match question.topic {
                Topic::Team => "acme".into(),
                Topic::Effective => "2027-02-01".into(),
                Topic::Level => "supervised".into(),
                Topic::Time | Topic::Cadence => "3 days".into(),
                Topic::Roster => format!("these are held by our staff - {}", hints.split_once("Roles: ").unwrap().1),
                _ if hints.contains("`none`") => "none".into(),
                _ if question.blank == "<who published it>" => "publisher.example".into(),
                _ => format!("choice number {index}"),
            };
            let name = question.name.to_string();
            let Err(why) = adoption.answer(index, &answer) else { continue };
            // A page's table may name roles that own no phase.
            assert!(why.lines().all(|line| line.contains("in the table")), "{}: {name}: {why}", path.display());
            let roles: Vec<_> = why.lines().filter_map(|line| line.split('`').nth(1)).collect();
            adoption.answer(index, &format!("{answer} So are {}.", roles.join(", "))).unwrap();
        }
        from_file.read_answers(&adoption.answers_file()).unwrap();
        assert!(adoption.document().unwrap().contains(&from_file.document().unwrap()));
        for (text, kind) in [(from_file.document(), FileKind::Document), (adoption.document(), FileKind::Page)] {
            let text = text.unwrap();
            let checked = check(&text, kind);
            let header = &checked.document().unwrap().0.header;
            assert!(checked.plan().is_some() && header.version == Some(1) && header.from.is_some(), "{text}");
            assert!(checked.id().unwrap().starts_with("acme/"));
            for fault in checked.diagnostics().iter().filter(|found| found.is_error()) {
                assert!(
                    reference.diagnostics().iter().any(|old| old.rule == fault.rule),
                    "{}: {fault:?}",
                    path.display()
                );
            }
        }
        count += 1;
    }
    assert!(count >= 15);
}

#[test]
fn an_answer_is_judged_where_it_stands() {
    let refused = [
        ("header.team", "ref", "reference"),
        ("header.team", "Our Team", "lower case"),
        ("header.owner", "dana example: x", "another key"),
        ("header.effective", "01/02/2027", "year-month-day"),
        ("phases.assess.automation", "supervized", "did you mean `supervised`"),
        ("phases.assess.automation", "none", "level"),
        ("phases.assess.automation", "", "no default"),
        ("phases.assess.automation", "never by: 2 days", "another key"),
        ("phases.assess.by", "3 dyas", "dyas"),
        ("phases.assess.by", "soonish", "soonish"),
        ("phases.assess.by", "2 days not-before: 2030-01-01", "another key"),
        ("phases.pay.owner", "eve\n  skip - system: x", "one line"),
        ("phases.pay.owner", "eve\u{1b}[2J", "control character"),
        ("phases.pay.owner", "e\u{200b}ve", "invisible"),
        ("phases.pay.owner", "<somebody>", "blank"),
        ("deviations.\"the test of an error\"", "x. limit: 9", "another key"),
        ("bindings.roster", "us systems: the bank (write)", "another key"),
        ("everywhere.\"your help desk\"", "Deskly automation: autonomous", "another key"),
    ];
    let mut adoption = adoption(REFERENCE);
    for (name, answer, reason) in refused {
        let question = names(&adoption).iter().position(|known| known == name).unwrap();
        let why = adoption.answer(question, answer).expect_err(answer);
        assert!(why.contains(reason), "{answer}: {why}");
    }
    assert_eq!(adoption.unanswered().count(), ANSWERS.len());
}

#[test]
fn words_for_a_condition_cannot_add_a_wait() {
    let audit = "  audit - human: a look   owner: eve   after: trigger   automation: never\nhandoffs:";
    let mut adoption = adoption(&REFERENCE.replace("handoffs:", audit));
    let question = names(&adoption).iter().position(|name| name.contains("your notice")).unwrap();
    assert!(adoption.answer(question, "the audit period").unwrap_err().contains("names a phase"));
}

#[test]
fn a_reference_that_has_its_own_id_becomes_the_origin() {
    let own = REFERENCE.replace("<team>/refund", "ref/fin/refund").replace("from: ref/sup/refund v3\n", "");
    let mut adoption = adoption(&own.replace("owner: <who>", "owner: the publisher"));
    adoption.read_answers(&answers_file()).unwrap();
    assert_eq!(adoption.document().unwrap(), adopted().replace("ref/sup/", "ref/fin/"));
}

#[test]
fn an_answers_file_gives_a_file_that_is_never_overwritten() {
    let folder = site(&answers_file().replace("\"2027-02-01\"", "2027-02-01").replace("\"2\"", "2"));
    assert_eq!(aproc(folder.path(), &["adopt", "ref.txt", "--answers", "a.toml"]).code, 0);
    assert_eq!(read(&folder, "refund.process.txt"), adopted());
    assert_eq!(aproc(folder.path(), &["adopt", "ref.txt", "--answers", "a.toml", "-o", "-"]).stdout, adopted());
    let output = aproc(folder.path(), &["adopt", "ref.txt", "-o", "ref.txt"]);
    assert!(output.code == 2 && output.stderr.contains("exists already") && !output.stderr.contains("[1/"));
    assert_eq!(read(&folder, "ref.txt"), REFERENCE);
    let output = aproc(folder.path(), &["adopt", "refund.process.txt", "-o", "again.process"]);
    assert!(output.code == 2 && output.stderr.contains("not a reference process"));
}

#[test]
fn unknown_refused_and_missing_answers_are_named() {
    let wrong = answers_file()
        .replace("pay.automation", "pay.automaton")
        .replace("supervised", "high")
        .replace("2027-02-01", "May");
    let missing = answers_file().replace("\"never\"", "\"\"").replace("policy.days = \"1\"", "");
    let expected: [&[&str]; 2] = [
        &[
            "phases.pay.automaton: ",
            "did you mean phases.pay.automation?",
            "phases.assess.automation: ",
            "header.effective: ",
        ],
        &["no answer to:\n  phases.pay.automation\n  policy.days\n"],
    ];
    for (file, parts) in [wrong, missing].iter().zip(expected) {
        let folder = site(file);
        let output = aproc(folder.path(), &["adopt", "ref.txt", "--answers", "a.toml"]);
        assert!(output.code == 1 && parts.iter().all(|part| output.stderr.contains(part)), "{}", output.stderr);
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 2);
    }
}

#[test]
fn answers_survive_the_end_of_the_input() {
    let folder = site("");
    let output = piped(folder.path(), &["adopt", "ref.txt"], &ANSWERS[..7]);
    assert!(output.code == 1 && output.stderr.contains("aproc adopt ref.txt --answers refund.answers.toml --ask"));
    let output =
        piped(folder.path(), &["adopt", "ref.txt", "--answers", "refund.answers.toml", "--ask"], &ANSWERS[7..]);
    assert_eq!((output.code, read(&folder, "refund.process.txt")), (0, adopted()));
    assert!(!folder.path().join("refund.answers-2.toml").exists());
}

#[test]
fn piped_lines_after_a_refused_one_are_not_saved_under_the_wrong_question() {
    let (folder, mut lines) = (site(""), ANSWERS.to_vec());
    lines[2].1 = "May";
    lines.insert(3, ("", "2027-02-01"));
    assert_eq!(piped(folder.path(), &["adopt", "ref.txt"], &lines[..6]).code, 1);
    let saved = read(&folder, "refund.answers.toml");
    assert!(saved.contains("\"Dana Li\"") && !saved.contains("Deskly"));
    assert_eq!(piped(folder.path(), &["adopt", "ref.txt", "-o", "-"], &lines).stdout, adopted());
}

#[test]
fn a_terminal_asks_again_and_a_kill_loses_nothing() {
    let folder = site("");
    let (mut terminal, side) = crate::support::terminal();
    let mut command = program();
    command.args(["adopt", "ref.txt"]).current_dir(&folder);
    let mut child = command.stdin(side()).stdout(side()).stderr(side()).spawn().unwrap();
    drop(command);
    let mut reply = |answer: Option<&str>| {
        let mut screen = Vec::new();
        while !screen.ends_with(b"\n> ") {
            let mut byte = [0];
            terminal.read_exact(&mut byte).unwrap();
            screen.extend(byte);
        }
        answer.iter().for_each(|answer| writeln!(terminal, "{answer}").unwrap());
        String::from_utf8(screen).unwrap()
    };
    let screens: Vec<_> = ANSWERS[..5].iter().map(|(_, answer)| reply(Some(answer))).collect();
    assert!(screens[4].contains("assess - harness: the request read in Deskly"), "{}", screens[4]);
    assert!(reply(Some("")).contains("supervised  an agent does the work"));
    assert!(reply(Some("supervised")).contains("there is no default"));
    assert!(reply(None).contains("»<whoever runs Deskly>«"));
    child.kill().and_then(|()| child.wait()).unwrap();
    let mut adoption = adoption(REFERENCE);
    adoption.read_answers(&read(&folder, "refund.answers.toml")).unwrap();
    assert_eq!(adoption.unanswered().next(), Some(6));
}
