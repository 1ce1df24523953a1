//! Times a real `aproc serve` over HTTP: workload W with an HTTP holder, and every route and page with few
//! and with many waiting runs. Stores go under the temporary folder, which must be on a real disk.

mod workload;

use std::io::{BufRead as _, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use reqwest::header::SET_COOKIE;
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use workload::{W, document, workload_w};

const APROC: &str = env!("CARGO_BIN_EXE_aproc");

struct Served {
    child: Child,
    url: String,
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Served {
    fn start(folder: &Path) -> Self {
        let log = std::fs::File::create(folder.join("log")).unwrap();
        let mut command = Command::new(APROC);
        command.current_dir(folder).args(["serve", "--listen", "127.0.0.1:0"]).stdout(Stdio::piped()).stderr(log);
        let mut child = command.spawn().unwrap();
        let first = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { child, url: first.rsplit(' ').next().unwrap().to_owned() }
    }

    fn peak_mib(&self) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1024.0
    }
}

async fn hold(listener: TcpListener) {
    axum::serve(listener, axum::Router::new().fallback(async |_: axum::body::Bytes| "done")).await.unwrap();
}

/// A workspace whose one agent answers at once, from this process. Returns it with a token of its owner.
async fn workspace(text: &str) -> (tempfile::TempDir, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = format!("[people.dana]\n[agents.idle]\nurl = 'http://{}/'\n", listener.local_addr().unwrap());
    tokio::spawn(hold(listener));
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("aproc.toml"), config).unwrap();
    std::fs::write(folder.path().join("bench.process.txt"), text).unwrap();
    let admin = |args: &[&str]| Command::new(APROC).current_dir(&folder).arg("admin").args(args).output().unwrap();
    admin(&["role", "dana", "admin"]);
    let token = String::from_utf8(admin(&["token", "dana"]).stdout).unwrap().lines().next().unwrap().to_owned();
    (folder, token)
}

fn client() -> Client {
    Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none()).build().unwrap()
}

fn start(http: &Client, server: &Served, token: &str) -> RequestBuilder {
    http.post(format!("{}/v1/runs?wait=60", server.url)).bearer_auth(token).json(&json!({ "process": "bench/bench" }))
}

/// Lanes of back-to-back requests, each until the time is up or it has made `most`. Returns how many were made.
async fn in_lanes(request: RequestBuilder, lanes: usize, time: Duration, most: usize, state: &'static str) -> usize {
    let (began, mut set) = (Instant::now(), JoinSet::new());
    for request in (0..lanes).map(|_| request.try_clone().unwrap()) {
        set.spawn(async move {
            let mut runs = 0;
            while runs < most && began.elapsed() < time {
                let status: Value = request.try_clone().unwrap().send().await.unwrap().json().await.unwrap();
                assert!(status["state"] == state && status["goal_reached"] != false, "{status}");
                runs += 1;
            }
            runs
        });
    }
    set.join_all().await.into_iter().sum()
}

async fn w(lanes: usize, time: Duration, most: usize) {
    let mut results = Vec::new();
    for _ in 0..3 {
        let ((folder, token), http) = (workspace(&workload_w()).await, client());
        let server = Served::start(folder.path());
        in_lanes(start(&http, &server, &token), 1, time, 1, "closed").await;
        let began = Instant::now();
        let runs = in_lanes(start(&http, &server, &token), lanes, time, most, "closed").await;
        results.push(((runs * W.len()) as f64 / began.elapsed().as_secs_f64(), server.peak_mib()));
    }
    results.sort_by(|one, other| one.0.total_cmp(&other.0));
    println!("W over HTTP, {lanes} at once: {:.0} steps/s, in {:.0} MiB", results[1].0, results[1].1);
}

/// The median and the worst of 50 tries, in milliseconds.
async fn timed(what: &str, request: impl Fn(usize) -> RequestBuilder) {
    let mut times = Vec::new();
    for attempt in 0..50 {
        let began = Instant::now();
        request(attempt).send().await.unwrap().error_for_status().unwrap().bytes().await.unwrap();
        times.push(began.elapsed().as_secs_f64() * 1e3);
    }
    times.sort_by(f64::total_cmp);
    println!("  {what}: {:.2} ms, at worst {:.2}", times[25], times[49]);
}

/// Each run has a delivery, an open gate and a deadline.
async fn waiting(runs: usize) {
    let phases =
        [("write".into(), "trigger".into(), "autonomous"), ("sign".into(), "write".into(), "never  by: 30 days")];
    let ((folder, token), http) = (workspace(&document(&phases, "")).await, client());
    let server = Served::start(folder.path());
    in_lanes(start(&http, &server, &token), 100, Duration::MAX, runs / 100, "waiting").await;
    println!("{runs} waiting runs, made in {:.0} MiB", server.peak_mib());
    drop(server);

    let began = Instant::now();
    let server = Served::start(folder.path());
    let get = |path: &str| http.get(format!("{}{path}", server.url)).bearer_auth(&token);
    get("/v1/asks").send().await.unwrap().error_for_status().unwrap();
    println!("  from a restart after kill -9 to the first inbox: {:.0} ms", began.elapsed().as_secs_f64() * 1e3);
    let spread = |path: &str, attempt: usize| path.replace('N', &(1 + attempt * runs / 50).to_string());
    let of_a_run = ["", "/record", "/account", "/verify", "/export"].map(|part| format!("/v1/runs/N{part}"));
    let lists = ["/v1/asks", "/v1/asks?cursor=N.1", "/v1/runs", "/v1/runs?process=other/none", "/v1/processes"];
    for path in lists.into_iter().chain(["/v1/asks/N.1", "/metrics"]).chain(of_a_run.iter().map(String::as_str)) {
        timed(path, |attempt| get(&spread(path, attempt))).await;
    }
    let signed_in = http.post(format!("{}/sign-in", server.url)).form(&[("secret", &token)]).send().await.unwrap();
    let cookie = signed_in.headers()[SET_COOKIE].to_str().unwrap().split(';').next().unwrap().to_owned();
    for path in ["/", "/runs", "/runs/N", "/asks/N.1", "/library"] {
        let page = |attempt| http.get(server.url.clone() + &spread(path, attempt)).header("cookie", &cookie);
        timed(&format!("the page {path}"), page).await;
    }
    timed("a start", |_| start(&http, &server, &token)).await;
    let approve = |attempt| {
        let url = server.url.clone() + &spread("/v1/runs/N/messages", attempt);
        http.post(url).bearer_auth(&token).json(&json!({ "message": "yes", "ask": "1" }))
    };
    timed("an approval", approve).await;
    println!("  peak memory: {:.0} MiB", server.peak_mib());
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let chosen = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let wants = |part: &str| chosen.as_ref().is_none_or(|chosen| chosen == part);
    // The holder alone, for a client that is shared with a peer.
    if let Some(port) = chosen.as_ref().and_then(|chosen| chosen.strip_prefix("holder:")) {
        hold(TcpListener::bind(format!("127.0.0.1:{port}")).await.unwrap()).await;
    }
    if wants("one") {
        w(1, Duration::from_secs(3), 10_000).await;
    }
    if wants("many") {
        w(200, Duration::from_secs(4), 100).await;
    }
    if wants("waiting") {
        waiting(100).await;
        waiting(100_000).await;
    }
}
