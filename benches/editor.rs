//! Times the real `aproc lsp` with 1,000 documents in its workspace.

#[path = "../tests/aproc/editing/editor.rs"]
mod editor;
mod library;

use std::time::Instant;

use editor::{Editor, position};
use serde_json::json;

const STARTS: usize = 15;
/// Beside the one that is edited.
const OPEN: usize = 50;

fn report(what: &str, mut milliseconds: Vec<f64>) {
    milliseconds.sort_by(f64::total_cmp);
    let at = |share: f64| milliseconds[((milliseconds.len() - 1) as f64 * share) as usize];
    println!("{what}: median {:.2} ms, p99 {:.2}, worst {:.2}, of {}", at(0.5), at(0.99), at(1.0), milliseconds.len());
}

fn timed(job: impl FnOnce()) -> f64 {
    let started = Instant::now();
    job();
    started.elapsed().as_secs_f64() * 1e3
}

fn main() -> std::io::Result<()> {
    let library = library::generate(1_000)?;
    let path = library.typical();
    let (name, text) = (path.strip_prefix(&library.folder).unwrap().to_str().unwrap(), std::fs::read_to_string(path)?);

    let (mut first, mut whole) = (Vec::new(), Vec::new());
    for _ in 0..STARTS {
        let started = Instant::now();
        let mut editor = Editor::start(&library.folder);
        editor.open(name, &text);
        editor.listen();
        first.push(started.elapsed().as_secs_f64() * 1e3);
        editor.diagnostics(name);
        whole.push(started.elapsed().as_secs_f64() * 1e3);
    }
    report("start to first diagnostics", first);
    report("start to the whole workspace read", whole);

    // The document is typed again from its phases on, above the rest of itself, so that most edits leave it broken.
    let mut editor = Editor::start(&library.folder);
    let (start, end) = (text.find("phases:").unwrap(), text.find("handoffs:").unwrap());
    for (_, other) in library.files.iter().filter(|(_, other)| other != path).take(OPEN) {
        editor.open(other.to_str().unwrap(), &std::fs::read_to_string(other)?);
        editor.listen();
    }
    editor.open(name, &[&text[..start], "\n", &text[end..]].concat());
    editor.diagnostics(name);
    let keys = text[start..end].char_indices().map(|(at, key)| {
        let here = position(&text, start + at);
        timed(|| {
            editor.change(name, json!({ "range": { "start": here, "end": here }, "text": key }));
            editor.listen();
        })
    });
    report("edit to diagnostics", keys.collect());

    let here = position(
        &text,
        text.find("after: trigger").and_then(|at| Some(at + text[at + 1..].find("after: ")? + 9)).unwrap(),
    );
    let params = json!({
        "position": here, "range": { "start": here, "end": here }, "newName": "renamed", "query": "draft-off",
        "context": { "includeDeclaration": true, "diagnostics": [] }, "options": { "tabSize": 2, "insertSpaces": true },
        "textDocument": { "uri": editor.uri(name) },
    });
    let of_file = "completion hover definition references rename codeAction formatting documentSymbol foldingRange semanticTokens/full";
    for method in of_file.split(' ') {
        report(method, (0..101).map(|_| timed(|| _ = editor.ask_of(method, name, params.clone()).unwrap())).collect());
    }
    for method in ["workspace/symbol", "aproc/graph"] {
        report(method, (0..101).map(|_| timed(|| _ = editor.ask(method, params.clone()).unwrap())).collect());
    }
    assert!(editor.messages.is_empty());
    let status = std::fs::read_to_string(format!("/proc/{}/status", editor.server.id()))?;
    println!("peak memory:{}", status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or(" unknown"));
    Ok(())
}
