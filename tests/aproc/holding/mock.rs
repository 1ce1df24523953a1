//! A web server whose every byte a test decides, and a workspace whose agent `far` is at its address.

use std::collections::HashMap;
use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use agent_processes::holder::Command;
use serde_json::Value;

use super::line;
use crate::site::{Site, phase};
use crate::support::program;

/// Of no shape that gives it away.
pub const KEY: &str = "plain-words-that-open-doors";

#[derive(Clone, Debug)]
pub struct Request {
    /// Such as `POST /work`.
    pub line: String,
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
    /// How many requests came before it.
    pub number: usize,
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

pub struct Mock {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

/// A whole response. `head` is its status, and any further lines.
pub fn respond(head: &str, media: &str, body: &str) -> String {
    format!("HTTP/1.1 {head}\r\ncontent-type: {media}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

pub fn text(body: &str) -> String {
    respond("200 OK", "text/plain", body)
}

pub fn json(body: &Value) -> String {
    respond("200 OK", "application/json", &body.to_string())
}

pub fn stream(events: &str) -> String {
    respond("200 OK", "text/event-stream", events)
}

impl Mock {
    /// A response with no length, or none at all, ends its connection.
    pub fn new(answer: impl Fn(&Request) -> String + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let shared = Arc::new((answer, mock.requests.clone()));
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (shared, mut socket) = (shared.clone(), BufReader::new(socket));
                std::thread::spawn(move || {
                    while let Some(request) = read_request(&mut socket, &shared.1) {
                        let response = shared.0(&request);
                        if socket.get_mut().write_all(response.as_bytes()).is_err()
                            || !response.contains("content-length")
                        {
                            return;
                        }
                    }
                });
            }
        });
        mock
    }

    pub fn always(response: String) -> Self {
        Self::new(move |_| response.clone())
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn lines(&self) -> Vec<String> {
        self.requests().into_iter().map(|request| request.line).collect()
    }

    /// A process of one phase, `work`. `entry` is the agent's, with `URL` for the address.
    pub fn site(&self, entry: &str) -> Site {
        self.site_with(&phase("work", "far", "autonomous", "trigger"), entry)
    }

    pub fn site_with(&self, phases: &str, entry: &str) -> Site {
        Site::new(phases, &format!("[run.retry]\nbackoff = 0\n[agents.far]\n{}\n", entry.replace("URL", &self.url)))
    }
}

fn read_request(socket: &mut BufReader<TcpStream>, all: &Mutex<Vec<Request>>) -> Option<Request> {
    let mut head = socket.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let line = head.next()?.trim_end_matches(" HTTP/1.1").to_owned();
    let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
    let headers: HashMap<_, _> = head.filter_map(header).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    socket.read_exact(&mut body).ok()?;
    let mut all = all.lock().unwrap();
    let request = Request { line, headers, body, number: all.len() };
    all.push(request.clone());
    Some(request)
}

impl Site {
    /// Starts a run with [`KEY`] in `FAR_KEY`, and returns all that was printed.
    #[track_caller]
    pub fn run_with_key(&self, code: i32, more: &[&str]) -> String {
        let mut command = program();
        command.current_dir(self.root()).args(["run", "p.process.txt", "--as", "ivan"]).args(more);
        let output = command.env("FAR_KEY", format!("{KEY}\r\n")).stdin(Stdio::null()).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{printed}");
        assert!(!printed.contains(KEY) && !self.aproc(&["record", "1", "--json"]).stdout.contains(KEY), "{printed}");
        printed
    }

    /// The words of run 1's last delivery, and each of its files as `name: contents`.
    #[track_caller]
    pub fn delivery(&self) -> (String, Vec<String>) {
        let content = self.events("1", "delivered").pop().expect("a delivery")["content"].take();
        let file = |piece: &Value| {
            let digest = piece["digest"].as_str().unwrap().trim_start_matches("sha256:");
            format!("{}: {}", piece["name"].as_str().unwrap(), self.read(&format!(".aproc/pieces/{digest}")))
        };
        let files = content["pieces"].as_array().into_iter().flatten().map(file).collect();
        (content["words"].as_str().unwrap_or_default().to_owned(), files)
    }

    /// Checks that run 1 delivered nothing, and how it stopped: its fault, whether it is in doubt, and its cause.
    #[track_caller]
    pub fn stopped(&self, fault: &str, doubt: bool, cause: &str) {
        let failure = self.events("1", "unfinished").pop().expect("a failure");
        assert!(failure["cause"].as_str().unwrap().contains(cause), "{failure}");
        assert_eq!((&failure["fault"], &failure["doubt"]), (&fault.into(), &doubt.into()), "{failure}");
        assert!(self.events("1", "delivered").is_empty());
    }

    /// Runs a test case that expects the goal to be reached.
    pub fn test_for_goal(&self) -> crate::support::Output {
        let digest = self.aproc(&["check", "p.process.txt", "--format", "json"]).json()["files"][0]["digest"].take();
        let heading = format!("TEST: plain   for: team/sample   digest: {}", digest.as_str().unwrap());
        self.write("p.test.txt", heading + "\nexpect: goal reached\n");
        self.aproc(&["test", "p.test.txt"])
    }

    /// Takes a run as far as it goes, and returns the progress that was shown.
    pub fn watch_run(&self) -> String {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let runner = line::spawn(self, None::<Command>);
            let mut live = runner.progress().subscribe();
            runner.rest(line::start(self, &runner).await).await.unwrap();
            std::iter::from_fn(|| live.try_recv().ok()).map(|more| more.text.to_string()).collect()
        })
    }

    /// Starts a run, and kills its runner once the job can be read back.
    pub fn crash_once_kept(&self) {
        let mut runner = self.spawn(&["run", "p.process.txt", "--as", "ivan"]);
        self.await_kept();
        runner.kill().unwrap();
        runner.wait().unwrap();
    }

    pub fn await_kept(&self) {
        crate::site::eventually("a handle", || self.aproc(&["record", "1", "--json"]).stdout.contains("\"handle\""));
    }
}
