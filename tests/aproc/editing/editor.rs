//! A small editor that talks to the real server. The benchmark uses it too.

use std::collections::HashMap;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use gen_lsp_types::Uri;
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

pub struct Editor {
    pub server: Child,
    to: ChildStdin,
    from: BufReader<ChildStdout>,
    folder: PathBuf,
    /// The latest diagnostics, by URI.
    shown: HashMap<String, Vec<Value>>,
    pub messages: Vec<String>,
}

impl Editor {
    pub fn start(folder: &Path) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_aproc"));
        let mut server = command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (to, from) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
        let folder = folder.canonicalize().unwrap();
        let mut editor = Self { server, to, from, folder, shown: HashMap::new(), messages: Vec::new() };
        editor.ask("initialize", json!({ "rootUri": editor.uri(""), "capabilities": {} })).unwrap();
        editor.tell("initialized", json!({}));
        editor
    }

    pub fn uri(&self, name: &str) -> String {
        if name.starts_with("untitled:") {
            name.into()
        } else {
            Uri::from_file_path(self.folder.join(name)).unwrap().into()
        }
    }

    pub fn tell(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params)).write(&mut self.to).unwrap();
    }

    /// The next message from the server, if it is a response.
    pub fn listen(&mut self) -> Option<Result<Value, String>> {
        match Message::read(&mut self.from).unwrap().expect("the server has gone") {
            Message::Response(response) => return Some(response.response_result.map_err(|error| error.message)),
            Message::Notification(Notification { params, .. }) => match params["diagnostics"].as_array() {
                Some(found) => _ = self.shown.insert(params["uri"].as_str().unwrap().into(), found.clone()),
                None => self.messages.push(params["message"].as_str().unwrap().into()),
            },
            Message::Request(request) => panic!("nothing was offered that calls for {request:?}"),
        }
        None
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Result<Value, String> {
        Message::from(Request::new(1.into(), method.into(), params)).write(&mut self.to).unwrap();
        std::iter::repeat_with(|| self.listen()).flatten().next().unwrap()
    }

    /// Asks `textDocument/METHOD` of a file.
    pub fn ask_of(&mut self, method: &str, name: &str, mut params: Value) -> Result<Value, String> {
        params["textDocument"] = json!({ "uri": self.uri(name) });
        self.ask(&format!("textDocument/{method}"), params)
    }

    pub fn open(&mut self, name: &str, text: &str) {
        let document = json!({ "uri": self.uri(name), "languageId": "agent-process", "version": 1, "text": text });
        self.tell("textDocument/didOpen", json!({ "textDocument": document }));
    }

    pub fn change(&mut self, name: &str, change: Value) {
        let document = json!({ "uri": self.uri(name), "version": 2 });
        self.tell("textDocument/didChange", json!({ "textDocument": document, "contentChanges": [change] }));
    }

    /// Once the server has dealt with all that it was sent.
    pub fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        self.ask("nothing", Value::Null).unwrap_err();
        self.shown[&self.uri(name)].clone()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

/// Where `offset` is, in lines from 0 and UTF-16 units.
pub fn position(text: &str, offset: usize) -> Value {
    let line = text[..offset].rsplit('\n').next().unwrap();
    json!({ "line": text[..offset].matches('\n').count(), "character": line.encode_utf16().count() })
}
