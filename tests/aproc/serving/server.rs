//! A real `aproc serve` on a [`Site`], and calls of its API.

use std::io::{BufRead as _, BufReader};
use std::process::{Child, Stdio};

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::{Method, redirect};
use serde_json::{Value, json};

use crate::site::Site;
use crate::support::program;

/// It is killed when dropped. Its log goes to `server.log` in the site.
pub struct Server {
    pub child: Child,
    /// With no slash at the end.
    pub url: String,
}

/// Someone with a token.
#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub token: String,
    pub http: Client,
}

/// A client that follows no redirect and keeps no cookie.
pub fn http() -> Client {
    Client::builder().no_proxy().tls_certs_only([]).timeout(None).redirect(redirect::Policy::none()).build().unwrap()
}

/// Runs `aproc admin`, and returns the first line that it prints.
#[track_caller]
pub fn admin(site: &Site, args: &[&str]) -> String {
    let output = site.aproc(&[&["admin"], args].concat());
    assert_eq!(output.code, 0, "{}", output.stderr);
    output.stdout.lines().next().unwrap_or_default().to_owned()
}

impl Server {
    pub fn start(site: &Site) -> Self {
        Self::with(site, &[])
    }

    pub fn with(site: &Site, args: &[&str]) -> Self {
        let log = std::fs::File::options().create(true).append(true).open(site.path("server.log")).unwrap();
        let mut command = program();
        command.current_dir(site.root()).arg("serve").args(args);
        if !args.contains(&"--listen") {
            command.args(["--listen", "127.0.0.1:0"]);
        }
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let url = line.trim().strip_prefix("listening on ").unwrap_or_else(|| panic!("{}", site.read("server.log")));
        Self { child, url: url.to_owned() }
    }

    /// A person or an agent with a new token.
    pub fn api(&self, site: &Site, name: &str) -> Api {
        Api { url: self.url.clone(), token: admin(site, &["token", name]), http: http() }
    }

    /// The same, for someone who may start any process.
    pub fn starter(&self, site: &Site, name: &str) -> Api {
        admin(site, &["allow", name, "*"]);
        self.api(site, name)
    }

    /// Sends SIGTERM, and returns the exit code.
    pub fn stop(mut self) -> i32 {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), rustix::process::Signal::TERM)
            .unwrap();
        self.child.wait().unwrap().code().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Sends a request, checks its status, and returns its JSON, or else its text as a string.
#[track_caller]
pub fn expect(status: u16, request: RequestBuilder) -> Value {
    let response = request.send().unwrap();
    let (found, url, body) = (response.status().as_u16(), response.url().clone(), response.text().unwrap());
    assert_eq!(found, status, "{url}: {body}");
    serde_json::from_str(&body).unwrap_or(Value::String(body))
}

impl Api {
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    #[track_caller]
    pub fn get(&self, status: u16, path: &str) -> Value {
        expect(status, self.request(Method::GET, path))
    }

    #[track_caller]
    pub fn post(&self, status: u16, path: &str, body: Value) -> Value {
        expect(status, self.request(Method::POST, path).json(&body))
    }

    /// Starts `team/sample`, and waits until it is at rest.
    #[track_caller]
    pub fn start(&self) -> Value {
        self.post(201, "/v1/runs?wait=60", json!({ "process": "team/sample" }))
    }

    /// Answers an ask, such as `1.2`, and waits until its run is at rest.
    #[track_caller]
    pub fn answer(&self, status: u16, ask: &str, message: &str) -> Value {
        let run = ask.split('.').next().unwrap();
        self.post(status, &format!("/v1/runs/{run}/messages?wait=60"), json!({ "message": message, "ask": ask }))
    }

    /// The same person, at a server that was started again.
    pub fn at(&self, server: &Server) -> Self {
        Self { url: server.url.clone(), ..self.clone() }
    }
}
