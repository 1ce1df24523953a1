//! What the editor can do, and what it is told that we can.

use std::path::PathBuf;

use gen_lsp_types::Uri;
use lsp_server::Request;
use serde_json::{Value, json};

use super::structure::{TOKEN_MODIFIERS, TOKEN_TYPES};

pub struct Client {
    pub folders: Vec<PathBuf>,
    pub watches_files: bool,
    /// It takes edits that name the version that they are for.
    pub checks_versions: bool,
    pub nests_symbols: bool,
}

impl Client {
    /// Only what is used is read, so that an oddity elsewhere in an editor's greeting does no harm.
    pub fn read(greeting: &Value) -> Self {
        let has = |capability: &str| greeting["capabilities"].pointer(capability) == Some(&Value::Bool(true));
        let folders = greeting["workspaceFolders"].as_array().filter(|folders| !folders.is_empty());
        let uris = folders.map_or(vec![&greeting["rootUri"]], |folders| folders.iter().map(|it| &it["uri"]).collect());
        Self {
            folders: uris.iter().filter_map(|uri| uri.as_str()?.parse::<Uri>().ok()?.to_file_path().ok()).collect(),
            watches_files: has("/workspace/didChangeWatchedFiles/dynamicRegistration"),
            checks_versions: has("/workspace/workspaceEdit/documentChanges"),
            nests_symbols: has("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport"),
        }
    }
}

pub fn ours() -> Value {
    const INCREMENTAL: u8 = 2;
    json!({
        "serverInfo": { "name": "aproc", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "textDocumentSync": { "openClose": true, "change": INCREMENTAL, "save": true },
            "completionProvider": { "triggerCharacters": ["[", "/"] },
            "hoverProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "documentHighlightProvider": true,
            "renameProvider": { "prepareProvider": true },
            "codeActionProvider": { "codeActionKinds": ["quickfix", "source.fixAll"] },
            "documentFormattingProvider": true,
            "documentSymbolProvider": true,
            "workspaceSymbolProvider": true,
            "foldingRangeProvider": true,
            "semanticTokensProvider": { "full": true, "legend": { "tokenTypes": TOKEN_TYPES, "tokenModifiers": TOKEN_MODIFIERS } },
            "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
        },
    })
}

pub fn watch_files() -> Request {
    const CREATED_OR_DELETED: u8 = 5;
    let watchers = json!([
        { "globPattern": "**/*.{process,txt,md,markdown}" },
        { "globPattern": "**/{aproc.toml,*baseline*.json,.gitignore,.ignore}" },
        // A folder that is moved or deleted is reported alone, without its files.
        { "globPattern": "**/*", "kind": CREATED_OR_DELETED },
    ]);
    let registration = json!({ "id": "files", "method": "workspace/didChangeWatchedFiles", "registerOptions": { "watchers": watchers } });
    Request::new(0.into(), "client/registerCapability".into(), json!({ "registrations": [registration] }))
}
