//! The client, when the network fails and when a server says what it should not.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::client::Desk;
use super::server::Server;
use crate::site::{Site, phase};
use crate::support::finished;

/// One whole request, whose length is declared.
fn request_from(socket: &TcpStream) -> Vec<u8> {
    let (mut reader, mut head) = (BufReader::new(socket), String::new());
    while !head.ends_with("\r\n\r\n") && reader.read_line(&mut head).unwrap() > 0 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).map_or(0, |n| n.parse().unwrap());
    let mut request = head.replacen("\r\n", "\r\nconnection: close\r\n", 1).into_bytes();
    reader.take(length).read_to_end(&mut request).unwrap();
    request
}

/// Answers each request with what `answer` makes of it, and then hangs up. Returns its address.
fn stand_in(mut answer: impl FnMut(Vec<u8>) -> Vec<u8> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            _ = socket.write_all(&answer(request_from(&socket)));
            _ = socket.shutdown(Shutdown::Both);
        }
    });
    url
}

fn saying(head: &str, body: &[u8]) -> Desk {
    let head = format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
    let response = [head.as_bytes(), body].concat();
    Desk::new(&stand_in(move |_| response.clone()), "aproc_token")
}

#[test]
fn a_request_whose_answer_is_lost_is_taken_once() {
    let site = Site::new(&phase("sign", "dana", "never", "trigger"), "");
    let server = Server::start(&site);
    let (real, mut posts) = (server.url.replace("http://", ""), 0);
    let lossy = stand_in(move |request| {
        let (mut onward, mut answer) = (TcpStream::connect(&real).unwrap(), Vec::new());
        onward.write_all(&request).and_then(|()| onward.read_to_end(&mut answer)).unwrap();
        posts += usize::from(request.starts_with(b"POST"));
        match posts % 3 {
            1 => Vec::new(),
            2 => b"HTTP/1.1 502 Bad Gateway\r\ncontent-length: 0\r\n\r\n".into(),
            _ => answer,
        }
    });
    let dana = Desk::new(&lossy, &server.api(&site, "dana").token);
    dana.home.write("note.txt", "a note");
    let started = dana.expect(3, &["run", "team/sample", "--attach", "note.txt", "--json"]).json();
    assert_eq!((&started["run"], started.get("repeated")), (&json!("1"), None));
    dana.expect(0, &["send", "1", "yes", "--phase", "sign", "--json"]);
    assert_eq!(site.expect(0, &["status"])["runs"].as_array().unwrap().len(), 1);
    assert!(!site.aproc(&["record", "1"]).stdout.contains("refused"));
}

#[test]
fn a_token_follows_no_redirect_and_goes_through_no_proxy_in_the_clear() {
    let heard = Arc::new(Mutex::new(0));
    let elsewhere = stand_in({
        let heard = heard.clone();
        move |_| {
            *heard.lock().unwrap() += 1;
            Vec::new()
        }
    });
    let moved = saying(&format!("307 Moved\r\nlocation: {elsewhere}/v1/runs"), b"");
    let told =
        finished(moved.command(&["status"]).env("http_proxy", &elsewhere).env("no_proxy", "").env("NO_PROXY", ""));
    assert!(told.code == 2 && told.stderr.contains("it redirects to"), "{}", told.stderr);
    assert_eq!(*heard.lock().unwrap(), 0);
}

#[test]
fn a_missing_or_wrong_token_is_named_and_never_quoted() {
    let site = Site::with_config("");
    let server = Server::start(&site);
    assert!(Desk::new(&server.url, "").expect(2, &["status"]).stderr.contains("needs a token"));
    assert!(Desk::new(&server.url, "aproc_wrong").expect(2, &["status"]).stderr.contains("the token is wrong"));
    let misplaced = finished(Desk::new(&server.url, "").command(&["status"]).env("APROC_TOKEN_FILE", "hunter2"));
    let told = [
        misplaced.stderr,
        Desk::new(&server.url, "hunter2\nhunter2").expect(2, &["status"]).stderr,
        Desk::new(&server.url.replace("//", "//dana:hunter2@"), "aproc_wrong").expect(2, &["status"]).stderr,
    ];
    assert!(told.iter().all(|error| error.contains("APROC_") && !error.contains("hunter2")), "{told:?}");
}

#[test]
fn what_a_server_sends_stays_text() {
    let (bad, at) = ("a\x1b[2J\r\u{9b}b", "2031-01-01T00:00:00Z");
    let material = json!({ "label": bad, "words": bad, "pieces": [
        { "name": bad, "size": 1, "digest": format!("sha256:{}", "0".repeat(64)), "path": bad }] });
    let waiting = json!({ "ask": "1.1", "run": "1", "process": bad, "phase": bad, "on": bad, "people": [bad], "for": "work",
        "since": at, "question": bad, "choices": [{ "say": bad, "effect": bad, "command": bad }],
        "materials": [material], "command": bad });
    let everything = json!({
        "run": "1", "process": bad, "state": "waiting", "reasons": [bad], "waiting": [waiting], "result": [material],
        "working": [{ "phase": bad, "holder": bad, "since": at }], "open": [bad], "notes": [bad], "not_enforced": [bad],
        "phases": [{ "name": bad, "level": "never", "state": bad }], "asks": [waiting],
        "runs": [{ "run": "1", "process": bad, "started": at, "state": "waiting", "waiting": [waiting] }],
    });
    let server = saying("200 OK", everything.to_string().as_bytes());
    let outputs = [
        server.expect(3, &["status", "1"]),
        server.expect(3, &["status", "1", "--json"]),
        server.expect(0, &["status"]),
        server.expect(0, &["inbox"]),
        saying("200 OK", bad.as_bytes()).expect(0, &["record", "1"]),
        saying("200 OK", bad.as_bytes()).expect(0, &["account", "1"]),
        saying("400 Bad", json!({ "error": bad }).to_string().as_bytes()).expect(2, &["status"]),
    ];
    for shown in outputs.map(|output| output.stdout + &output.stderr) {
        assert!(shown.contains("[2J") && !shown.contains(|c: char| c.is_control() && c != '\n'), "{shown:?}");
    }
}

#[test]
fn an_archive_writes_nothing_outside_its_folder() {
    use tar::EntryType::{Link, Regular, Symlink};
    let outside = Site::with_config("");
    let (root, file) = (outside.root().to_str().unwrap(), format!("{}/escaped", outside.root().display()));
    for (kind, name) in [(Regular, "../escaped"), (Regular, &*file), (Symlink, "door"), (Link, "door")] {
        let mut archive = tar::Builder::new(Vec::new());
        for (kind, name) in [(kind, name), (Regular, "door/escaped")] {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_link_name(root).unwrap();
            header.set_entry_type(kind);
            header.set_mode(0o644);
            header.set_size(0);
            header.set_cksum();
            archive.append(&header, std::io::empty()).unwrap();
        }
        let dana = saying("200 OK", &archive.into_inner().unwrap());
        assert!(dana.expect(2, &["export", "1", "out"]).stderr.contains("no plain file inside an export"));
        assert!(!dana.home.path("escaped").exists() && !outside.path("escaped").exists());
    }
}
