//! The run commands against a server, held to what they do on a workspace.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::os::unix::fs::PermissionsExt as _;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::server::{Api, Server, admin};
use crate::site::{Site, WORKER, agent, phase, waits};
use crate::support::{Output, answer_prompt, document, finished, program, read_until, terminal};

/// Someone at a machine with no workspace.
pub struct Desk {
    pub home: Site,
    url: String,
    token: String,
}

impl Desk {
    pub fn new(url: &str, token: &str) -> Self {
        let home = Site::with_config("");
        std::fs::remove_file(home.path("aproc.toml")).unwrap();
        Self { home, url: url.to_owned(), token: token.to_owned() }
    }

    pub fn of(api: &Api) -> Self {
        Self::new(&api.url, &api.token)
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = program();
        command.current_dir(self.home.root()).env("APROC_SERVER", &self.url).env("APROC_TOKEN", &self.token).args(args);
        command
    }

    #[track_caller]
    pub fn expect(&self, code: i32, args: &[&str]) -> Output {
        let output = finished(&mut self.command(args));
        assert_eq!(output.code, code, "aproc {args:?}\n{}{}", output.stdout, output.stderr);
        output
    }
}

fn gated(script: &str) -> Site {
    let phases = [
        phase("write", "writer", "autonomous", "trigger"),
        phase("sign", "eve", "never", "write"),
        phase("send", "writer", "autonomous", "sign"),
    ];
    Site::new(&phases.concat(), &agent("writer", script, ""))
}

/// Without times, and without what says where a piece is or who speaks.
fn comparable(text: &str) -> String {
    let is_incidental =
        |word: &str| word.contains("pieces/") || word.contains("sha256:") || word.contains("T") && word.contains(':');
    let text = text.replace(" --as dana", "").replace(" --as eve", "");
    text.split(' ').filter(|word| !is_incidental(word)).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_command_prints_and_exits_as_it_does_on_a_workspace() {
    for manner in [&[][..], &["--json"]] {
        let (here, there) = (gated(WORKER), gated(WORKER));
        let server = Server::start(&there);
        let dana = Desk::of(&server.api(&there, "dana"));
        for site in [&here, &there] {
            site.edit("p.process.txt", "owner: eve", "owner: dana");
        }
        for (code, args) in [
            (1, &["run", "team/sample", "--carry", "unknown=1"][..]),
            (3, &["run", "team/sample", "some words"]),
            (0, &["inbox"]),
            (3, &["status", "2"]),
            (0, &["status", "--limit", "1"]),
            (1, &["send", "2", "perhaps", "--phase", "sign"]),
            (3, &["send", "2", "what did you commit"]),
            (3, &["continue", "2"]),
            (0, &["send", "2", "yes: fine", "--ask", "2.1"]),
            (0, &["verify", "2"]),
            (0, &["inbox"]),
        ] {
            let args = [args, manner].concat();
            let speaker = if args[0] == "verify" { &[][..] } else { &["--as", "dana"] };
            let (local, remote) = (here.aproc(&[&args, speaker].concat()), dana.expect(code, &args));
            assert_eq!(local.code, code, "{args:?}");
            assert_eq!(comparable(&remote.stdout), comparable(&local.stdout), "{args:?}");
            assert_eq!(comparable(&remote.stderr), comparable(&local.stderr), "{args:?}");
        }
        for args in [&["record", "2"][..], &["record", "2", "--json"], &["account", "2"]] {
            assert_eq!(dana.expect(0, args).stdout, there.aproc(args).stdout);
        }
    }
}

#[test]
fn the_commands_in_a_status_work_as_printed_with_the_token_in_a_file() {
    let site = gated(WORKER);
    let server = Server::start(&site);
    server.api(&site, "dana").start();
    let eve = Desk::new("", "");
    eve.home.write("token", format!("\u{feff}{}\r\n", admin(&site, &["token", "eve"])));
    let run = |args: &[&str]| finished(eve.command(args).env("APROC_TOKEN_FILE", "token"));
    let as_printed = |line: &str| run(&Vec::from_iter(shlex::split(line).unwrap()[1..].iter().map(String::as_str)));
    let shown = as_printed(run(&["inbox", "--server", &server.url]).stdout.lines().last().unwrap());
    assert!(shown.stdout.contains(&format!("{}/v1/runs/1/pieces/sha256:", server.url)), "{}", shown.stdout);
    let yes = shown.stdout.lines().find(|line| line.contains("aproc send 1 yes")).unwrap();
    assert_eq!(as_printed(yes).code, 0);
    assert_eq!(site.calls(), ["write", "send"]);
}

#[test]
fn files_go_both_ways_byte_for_byte_and_an_export_verifies_offline() {
    let site = gated(WORKER);
    site.edit("p.process.txt", "trigger: asked", "trigger: asked\n  carries: bill - the bill, required");
    assert_eq!(site.aproc(&["key", "dana"]).code, 0);
    let server = Server::start(&site);
    let (dana, eve) = (Desk::of(&server.api(&site, "dana")), Desk::of(&server.api(&site, "eve")));
    let (name, mut random) = ("a \"r\u{e9}sum\u{e9}\"; 100%22.bin", fastrand::Rng::with_seed(1));
    let bytes: Vec<u8> = (0..3 << 20).map(|_| random.u8(..)).collect();
    dana.home.write(name, &bytes);
    dana.home.write("tool", "#!/bin/sh\n");
    std::fs::set_permissions(dana.home.path("tool"), std::fs::Permissions::from_mode(0o755)).unwrap();
    dana.expect(3, &["run", "team/sample", "--carry", &format!("bill=@{name}"), "--attach", "tool"]);
    let mut piped = eve.command(&["send", "1", "yes", "--ask", "1.1", "--attach", "/dev/stdin"]);
    let mut piped = piped.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    piped.stdin.take().unwrap().write_all(b"from a pipe").unwrap();
    assert!(piped.wait().unwrap().success());

    assert!(eve.expect(1, &["export", "1", "out"]).stderr.contains("only its owner"));
    dana.expect(0, &["export", "1", "out"]);
    assert!(dana.expect(2, &["export", "1", "out"]).stderr.contains("is not empty"));
    assert!(std::fs::read(dana.home.path(&format!("out/pieces/carried.bill/{name}"))).unwrap() == bytes);
    assert_eq!(dana.home.read("out/pieces/sign/stdin"), "from a pipe");
    assert_ne!(dana.home.path("out/pieces/trigger/tool").metadata().unwrap().permissions().mode() & 0o100, 0);
    let key = site.aproc(&["key", "dana"]).stdout;
    dana.expect(0, &["verify", "1", "--key", &key]);
    dana.expect(1, &["verify", "1", "--key", "another"]);
    assert!(dana.expect(0, &["purge", "1"]).stdout.contains("run 1 is purged"));
    drop(server);
    dana.expect(0, &["verify", "out", "--key", &key]);
}

#[test]
fn a_file_runs_only_if_the_server_has_the_same_text() {
    let site = gated(WORKER);
    let server = Server::start(&site);
    let dana = Desk::of(&server.api(&site, "dana"));
    dana.home.write("copy.process.txt", site.read("p.process.txt").replace('\n', "\r\n"));
    dana.expect(3, &["run", "copy.process.txt"]);
    dana.home.edit("copy.process.txt", "automation: never", "automation: autonomous");
    assert!(dana.expect(2, &["run", "copy.process.txt"]).stderr.contains("another text of team/sample"));
    dana.home.edit("copy.process.txt", "team/sample", "team/other");
    assert!(dana.expect(2, &["run", "copy.process.txt"]).stderr.contains("no document with the id team/other"));
    assert_eq!(site.calls(), ["write"]);
}

#[test]
fn with_a_server_set_no_command_acts_on_a_workspace_unless_it_is_named() {
    let (site, local) = (gated(WORKER), gated(WORKER));
    let server = Server::start(&site);
    let dana = Desk { home: local, ..Desk::of(&server.api(&site, "dana")) };
    assert!(dana.expect(2, &["run", "team/sample", "--as", "eve"]).stderr.contains("`--as` cannot be used"));
    for command in ["stats", "key"] {
        assert!(dana.expect(2, &[command]).stderr.contains("APROC_SERVER is set"));
    }
    dana.expect(2, &["status", "-w", ".", "--server", &server.url]);
    dana.expect(3, &["run", "p.process.txt"]);
    assert!(!dana.home.path(".aproc").exists());
    let status = dana.expect(3, &["run", "p.process.txt", "-w", ".", "--json"]).json();
    assert_eq!(status["waiting"][0]["command"], "aproc send 1 yes --ask 1.1 --as eve -w .");
    assert_eq!((dana.home.calls().len(), site.calls().len()), (1, 1));
}

#[test]
fn a_list_goes_on_past_the_servers_largest_page() {
    let site = Site::new(&phase("sign", "dana", "never", "trigger"), "");
    let server = Server::start(&site);
    let api = server.api(&site, "dana");
    std::thread::scope(|threads| {
        for _ in 0..17 {
            threads
                .spawn(|| (0..59).for_each(|_| drop(api.post(201, "/v1/runs", json!({ "process": "team/sample" })))));
        }
    });
    for (command, name) in [("status", "runs"), ("inbox", "asks")] {
        let args = [command, "--limit", "1002", "--json"];
        let listed = Desk::of(&api).expect(0, &args).json();
        assert_eq!((listed[name].as_array().unwrap().len(), &listed["more"]), (1002, &Value::Bool(true)));
        assert_eq!(listed, site.aproc(&[&args[..], &["--as", "dana"]].concat()).json());
    }
}

#[test]
fn it_stays_for_timers_only_when_told_to_wait() {
    let phases = [phase("one", "writer", "autonomous", "trigger"), phase("two", "writer", "autonomous", "one + 1 day")];
    let site = Site::new(&phases.concat(), &agent("writer", WORKER, ""));
    let server = Server::start(&site);
    let dana = Desk::of(&server.api(&site, "dana"));
    assert_eq!(waits(&dana.expect(3, &["run", "team/sample", "--json"]).json()), ["two the clock time"]);
    site.edit("p.process.txt", "1 day", "1 second");
    assert!(dana.expect(0, &["run", "team/sample", "--wait"]).stderr.ends_with("  two: closed\n"));
}

#[test]
fn an_interrupted_command_leaves_the_run_going() {
    let site = gated(&format!("until [ -e go ]; do sleep 0.01; done; {WORKER}"));
    let server = Server::start(&site);
    let dana = Desk::of(&server.api(&site, "dana"));
    let mut child = dana.command(&["run", "team/sample"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = child.stderr.take().unwrap();
    read_until(&mut progress, "write: sent to writer\n");
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::INT).unwrap();
    read_until(&mut progress, "`aproc status 1` shows run 1");
    assert_eq!(child.wait().unwrap().code(), Some(3));
    site.write("go", "");
    assert_eq!(waits(&dana.expect(3, &["continue", "1", "--json"]).json()), ["sign eve approval"]);
}

#[test]
fn a_terminal_is_asked_and_a_line_begun_for_one_ask_never_answers_another() {
    for is_remote in [true, false] {
        let gates = ["one", "two", "three"].into_iter().zip(["trigger", "one", "two"]);
        let site = Site::with_config("[people.dana]\n");
        site.write(
            "p.process.txt",
            document(&String::from_iter(gates.map(|(name, after)| phase(name, "dana", "never", after)))),
        );
        let server = Server::start(&site);
        let api = server.api(&site, "dana");
        let (dana, (mut terminal, side)) = (Desk::of(&api), terminal());
        let local = ["-w", site.root().to_str().unwrap(), "--as", "dana"];
        let mut command =
            dana.command(&[&["run", "team/sample"][..], if is_remote { &[][..] } else { &local }].concat());
        let mut child = command.env("TERM", "xterm").stdin(side()).stdout(side()).stderr(side()).spawn().unwrap();
        drop(command);
        answer_prompt(&mut terminal, "one waits on dana", "yes: typed\r");
        answer_prompt(&mut terminal, "two waits on dana", "yes: too late");
        api.answer(200, "1.2", "yes: elsewhere");
        read_until(&mut terminal, "Press Enter to see it.");
        terminal.write_all(b"\r").unwrap();
        answer_prompt(&mut terminal, "three waits on dana", "");
        api.answer(200, "1.3", "yes: and again");
        _ = terminal.read_to_end(&mut Vec::new());
        assert_eq!(child.wait().unwrap().code(), Some(0));
        let words: Vec<_> =
            site.events("1", "answered").iter().map(|event| event["content"]["words"].clone()).collect();
        assert_eq!(words, ["typed", "elsewhere", "and again"]);
    }
}

#[test]
fn a_holders_words_are_shown_as_it_works_and_its_permission_can_be_given_from_another_shell() {
    for is_remote in [true, false] {
        let site = crate::holding::acp::site(
            r#"say 'Look\u001b[2Jing\n'; until [ -e go ]; do sleep 0.01; done
            send '"id":9,"method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"t","title":"tidy up"},"options":[{"optionId":"y","name":"Yes","kind":"allow_once"}]}'
            hear; say 'Done.'; stop end_turn"#,
        );
        let server = Server::start(&site);
        let dana = Desk::of(&server.api(&site, "dana"));
        let local = ["-w", site.root().to_str().unwrap(), "--as", "dana"];
        let mut command = dana.command(&[&["run", "team/sample"][..], if is_remote { &[] } else { &local }].concat());
        let (screen, printed) = std::io::pipe().unwrap();
        let mut child = command.stdout(printed.try_clone().unwrap()).stderr(printed).spawn().unwrap();
        drop(command);
        let mut screen = BufReader::new(screen);
        read_until(&mut screen, "  a | Look\u{241b}[2Jing\n");
        site.write("go", "");
        let allow =
            screen.by_ref().lines().map(Result::unwrap).find(|line| line.contains("aproc send 1 allow")).unwrap();
        let words = shlex::split(&allow).unwrap();
        finished(dana.command(&[]).args(&words[1..]));
        // On a workspace the holder is the command's own, so it stays.
        assert_eq!(child.wait().unwrap().code(), Some(if is_remote { 3 } else { 0 }));
        dana.expect(0, &["continue", "1"]);
        assert!(site.read("heard").contains(r#""optionId":"y""#));
    }
}
