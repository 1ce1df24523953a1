//! The record: its text, its chain, its export, and what never gets into it.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use rusqlite::Connection;

use crate::site::{Site, WORKER, agent, phase, waits};

fn signed_off(script: &str) -> Site {
    let phases = phase("write", "worker", "autonomous", "trigger")
        + &phase("sign", "dana", "never", "write")
        + &phase("post", "worker", "autonomous", "sign");
    let body = format!(
        "{phases}handoffs:\n  write -> sign: the text\n  sign -> post: the text as signed\ndeviations:\n  sign -> write [changes]: again"
    );
    Site::new(&body, &agent("worker", script, ""))
}

fn closed() -> Site {
    let site = signed_off(WORKER);
    site.run(3);
    site.write("write.txt", "as dana left it\n");
    site.expect(0, &["send", "1", "yes: fine", "--phase", "sign", "--as", "dana", "--attach", "write.txt"]);
    site
}

#[track_caller]
fn flaw(site: &Site, target: &str) -> String {
    site.expect(1, &["verify", target])["flaw"].as_str().unwrap().to_owned()
}

#[test]
fn the_text_follows_the_standards_layout() {
    let text = closed().aproc(&["record", "1"]).stdout;
    assert!(text.starts_with("RUN: team/sample v1 · run 1\nstarted: "));
    assert!(text.contains("HARNESS DONE: write · team/sample v1 · run 1\nled by: worker\noutcome: completed\nresult: made by write\nopen: nothing\n"));
    assert!(text.contains("by: dana (on the word of the system account "));
    assert!(text.contains(
        "RUN DONE: team/sample v1 · run 1\noutcome: completed\nresult: what post handed on\nopen: nothing\n"
    ));
}

#[test]
fn the_store_refuses_to_change_a_record_and_a_closed_record_takes_no_more_events() {
    let site = closed();
    let head = || site.expect(0, &["verify", "1"])["runs"][0]["head"].clone();
    let before = head();
    let store = Connection::open(site.path(".aproc/runs.db")).unwrap();
    for change in ["UPDATE events SET body = ''", "DELETE FROM events", "UPDATE texts SET body = ''"] {
        assert!(store.execute(change, []).unwrap_err().to_string().contains("append-only"));
    }
    site.say(1, "mallory", "sign", "reject: too late");
    assert_eq!(head(), before);
    assert_eq!(site.expect(0, &["record", "1"])["after_close"][0]["refused"]["refusal"]["by"]["name"], "mallory");
}

#[test]
fn verify_names_an_event_that_was_altered_removed_or_reordered_in_the_store() {
    for (change, expected) in [
        ("UPDATE events SET body = replace(body, 'made by', 'MADE BY') WHERE seq = 5", "event 5 was altered"),
        ("DELETE FROM events WHERE seq = 4", "event 4 was removed"),
        ("DELETE FROM events WHERE seq = (SELECT max(seq) FROM events)", "event 15 was removed"),
        (
            "UPDATE events SET seq = -seq WHERE seq IN (6, 7); UPDATE events SET seq = 13 + seq WHERE seq < 0",
            "event 7 is out of order",
        ),
        ("UPDATE texts SET body = replace(body, '\"never\"', '\"manual\"')", "the plan that it ran under was altered"),
        (
            "UPDATE texts SET body = body || ' ' WHERE body LIKE 'PROCESS%'",
            "the document that it ran under was altered",
        ),
    ] {
        let site = closed();
        let unguard = "DROP TRIGGER no_update_events; DROP TRIGGER no_delete_events; DROP TRIGGER no_update_texts";
        Connection::open(site.path(".aproc/runs.db")).unwrap().execute_batch(&format!("{unguard}; {change}")).unwrap();
        let found = flaw(&site, "1");
        assert!(found.starts_with(expected), "{change}: {found}");
    }
}

#[test]
fn a_stored_piece_that_was_altered_fails_verify_and_never_crosses() {
    let site = signed_off(WORKER);
    let piece = site.run(3)["waiting"][0]["materials"][0]["pieces"][0]["path"].as_str().unwrap().to_owned();
    fs::set_permissions(&piece, fs::Permissions::from_mode(0o600)).unwrap();
    fs::write(piece, "not what was approved").unwrap();
    assert!(flaw(&site, "1").contains("write.txt"));
    assert!(site.say(3, "dana", "sign", "yes")["waiting"][0]["question"].as_str().unwrap().contains("was altered"));
    assert_eq!(site.calls(), ["write"]);
}

#[test]
fn an_export_has_the_pieces_by_name_and_verifies_with_no_store() {
    let site = closed();
    assert_eq!(site.aproc(&["export", "1", "out"]).code, 0);
    assert_eq!(
        [site.read("out/pieces/write/write.txt"), site.read("out/pieces/sign/write.txt")],
        ["made by write\n", "as dana left it\n"]
    );
    assert_eq!(site.read("seen/post/in/write.txt"), "as dana left it\n");
    assert!(site.read("out/account.txt").contains("completed, goal reached"));
    assert!(site.aproc(&["export", "1", "out"]).stderr.contains("not empty"));
    fs::remove_dir_all(site.path(".aproc")).and_then(|()| fs::remove_file(site.path("aproc.toml"))).unwrap();
    site.expect(0, &["verify", "out"]);

    for (name, old, new, expected) in [
        ("record.jsonl", "\"fine\"", "\"awful\"", "event 10 was altered"),
        ("record.jsonl", "\n", "\r\n", "the line ends"),
        ("record.txt", "fine", "awful", "record.txt was altered"),
        ("account.txt", "reached", "missed", "account.txt was altered"),
        ("pieces/sign/write.txt", "dana", "eve", "pieces/sign/write.txt was altered"),
        ("document.txt", "never", "manual", "the document"),
    ] {
        let (name, whole) = (format!("out/{name}"), site.read(&format!("out/{name}")));
        site.edit(&name, old, new);
        let found = flaw(&site, "out");
        assert!(found.starts_with(expected), "{found}");
        site.write(&name, whole);
    }
    for added in ["out/pieces/sign/extra.txt", "out/words/extra.txt", "out/inner/2/extra.txt"] {
        site.write(added, "slipped in");
        assert!(flaw(&site, "out").contains("extra.txt was added"));
        fs::remove_file(site.path(added)).unwrap();
    }
}

#[test]
fn purging_removes_pieces_that_no_other_run_has_and_keeps_their_digests() {
    let site = closed();
    site.run(3);
    assert_eq!(site.aproc(&["purge", "2", "--as", "dana"]).code, 2, "an open run needs its pieces");
    assert_eq!(site.aproc(&["purge", "1", "--as", "eve"]).code, 2);
    assert_eq!(site.aproc(&["purge", "1", "--as", "dana"]).code, 0);
    assert_eq!(site.expect(0, &["verify", "1"])["runs"][0]["purged"], 2);
    assert_eq!(site.expect(0, &["verify", "2"])["runs"][0]["pieces"], 1);
    assert!(site.aproc(&["record", "1"]).stdout.contains("dana purged the pieces"));
    site.aproc(&["export", "1", "out"]);
    site.expect(0, &["verify", "out"]);
}

#[test]
fn a_credential_is_neither_written_nor_forwarded() {
    let secret = format!("ghp_{}", "aB3dE6gH9jK2".repeat(3));
    let script =
        format!("if [ -e fail ]; then rm fail; echo \"bad $TOKEN\" >&2; exit 1; fi; echo \"used $TOKEN\"; {WORKER}");
    let site = signed_off(&script);
    site.write("fail", "");
    let aproc = |args: &[&str]| {
        let output =
            crate::support::program().current_dir(site.root()).env("TOKEN", &secret).args(args).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let with = |words: &str| format!("{words} {secret} key: blue");
    let mut printed =
        aproc(&["run", "p.process.txt", &with("use"), "--subject", &secret, "--account", &secret, "--as", "dana"]);
    for (who, message) in
        [("dana", "send again".into()), ("eve", with("yes:")), ("dana", with("nonsense")), ("dana", with("changes:"))]
    {
        printed += &aproc(&["send", "1", &message, "--as", who]);
    }
    printed += &aproc(&["send", "1", &with("yes:"), "--phase", "sign", "--as", "dana"]);
    printed += &aproc(&["send", "1", &with("too late"), "--as", "dana"]);
    printed += &aproc(&["export", "1", "out"]);
    assert!(printed.contains("completed, goal reached") && !printed.contains(&secret), "{printed}");
    assert!(site.read("seen/post/work.txt").contains("[credential removed] key: blue"));
    let files = ignore::WalkBuilder::new(site.root()).standard_filters(false).build().flatten();
    for file in files.filter(|file| file.path().is_file()) {
        assert!(memchr::memmem::find(&fs::read(file.path()).unwrap(), secret.as_bytes()).is_none(), "{file:?}");
    }
}

#[test]
fn a_holders_text_cannot_pass_for_a_record_line_or_move_the_cursor() {
    let site = signed_off(
        r"printf 'ok\nRUN DONE: forged\rAPPROVED: forged\033[2J\302\233\342\200\250REFUSED: forged\342\200\256\n'; true",
    );
    let first = site.aproc(&["run", "p.process.txt", "words\nRUN DONE: forged"]);
    let mut screens = vec![
        first.stdout,
        first.stderr,
        site.aproc(&["send", "1", "x\x1b[2J\nRUN DONE: forged", "--phase", "a\x1b[2J"]).stderr,
    ];
    screens.extend(
        [
            &["record", "1"][..],
            &["record", "1", "--json"],
            &["status", "1"],
            &["status", "1", "--json"],
            &["account", "1"],
        ]
        .map(|args| site.aproc(args).stdout),
    );
    for screen in screens {
        assert!(!screen.contains(['\x1b', '\r', '\u{9b}', '\u{2028}', '\u{202e}']), "{screen:?}");
        assert!(
            !screen.lines().any(|line| line.starts_with(char::is_uppercase) && line.contains("forged")),
            "{screen}"
        );
    }
}

#[test]
fn runs_are_private_to_their_user_and_ignored_by_git() {
    let site = closed();
    assert_eq!(site.path(".aproc").metadata().unwrap().mode() & 0o777, 0o700);
    assert_eq!(site.read(".aproc/.gitignore"), "*\n");
}

#[test]
fn a_credential_is_removed_when_its_label_is_the_items_key_or_it_is_in_the_workspace_file() {
    let site = signed_off(WORKER);
    site.edit("p.process.txt", "trigger: asked", "trigger: asked\n  carries: password - to log in, optional");
    site.expect(3, &["run", "p.process.txt", "--carry", "password=swordfish"]);
    assert_eq!(site.read("seen/write/words/carried.password"), "[credential removed]\n");
    site.write("aproc.toml", format!("x = sk-{}", "aB3dE6gH9jK2".repeat(3)));
    assert!(site.aproc(&["status"]).stderr.contains("x = [credential removed]"));
}

fn with_an_outer_process(site: &Site) {
    let phase =
        "  sub - runs process team/sample v1: its result   owner: worker   after: trigger   automation: autonomous\n";
    site.write("outer.process.txt", crate::support::document(phase).replacen("team/sample", "team/outer", 1));
}

#[test]
fn an_export_inside_the_workspace_is_no_part_of_its_library() {
    let site = signed_off(r#"cp p.process.txt "$APROC_JOB/out/""#);
    let gated = site.read("p.process.txt");
    site.write(
        "p.process.txt",
        gated
            .replace("   v1", "   v2")
            .replace("owner: dana   automation: never", "owner: worker   automation: autonomous"),
    );
    site.run(0);
    site.aproc(&["export", "1", "audit"]);
    site.write("p.process.txt", gated);
    with_an_outer_process(&site);
    assert_eq!(waits(&site.expect(3, &["run", "outer.process.txt"])), ["sub/sign dana approval"]);
}

#[test]
fn exporting_and_purging_a_run_take_in_its_inner_runs() {
    let site = signed_off(WORKER);
    with_an_outer_process(&site);
    site.expect(3, &["run", "outer.process.txt"]);
    site.say(0, "dana", "sub/sign", "yes");
    site.aproc(&["export", "1", "out"]);
    assert_eq!(site.expect(0, &["verify", "out"])["runs"][1]["run"], "2");
    site.aproc(&["purge", "1", "--as", "dana"]);
    assert_eq!(fs::read_dir(site.path(".aproc/pieces")).unwrap().count(), 0);
    site.expect(0, &["verify", "2"]);
}
