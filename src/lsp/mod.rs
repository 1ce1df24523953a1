//! The language server: the protocol around `assist`, on one thread and with no async runtime.

mod actions;
mod capabilities;
mod diagnostics;
mod names;
mod positions;
mod shelf;
mod structure;

use std::panic::{AssertUnwindSafe, catch_unwind};

use gen_lsp_types as lsp;
use lsp::{LspNotificationMethod as Told, LspRequestMethod as Asked};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value};

use capabilities::Client;
use shelf::Shelf;

/// Ours: takes a `textDocument`, and gives a [`structure::Picture`].
const GRAPH: &str = "aproc/graph";

const FAULT: &str = "aproc failed; see its log";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Protocol(#[from] lsp_server::ProtocolError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// A request's result, or why it is refused, in words for the author.
type Answer<T> = Result<Option<T>, String>;

struct Server {
    connection: Connection,
    client: Client,
    shelf: Shelf,
}

/// Serves one editor on standard input and output. Returns whether it was asked to shut down before it left.
pub fn serve() -> Result<bool, Error> {
    let (connection, threads) = Connection::stdio();
    let is_orderly = serve_on(connection)?;
    threads.join()?;
    Ok(is_orderly)
}

fn serve_on(connection: Connection) -> Result<bool, Error> {
    let Some(Request { id, params: greeting, .. }) = greeting(&connection) else { return Ok(false) };
    let client = Client::read(&greeting);
    connection.initialize_finish(id, capabilities::ours())?;
    let mut server = Server { connection, shelf: Shelf::new(client.folders.clone()), client };
    if server.client.watches_files {
        server.send(capabilities::watch_files());
    }
    let mut is_shut_down = false;
    while let Ok(message) = server.connection.receiver.recv() {
        match message {
            Message::Notification(told) if told.method == Told::Exit.as_str() => break,
            Message::Request(Request { id, .. }) if is_shut_down => {
                server.send(Response::new_err(id, ErrorCode::InvalidRequest as i32, "the server has shut down".into()));
            }
            Message::Request(request) => {
                is_shut_down = request.method == Asked::Shutdown.as_str();
                let (id, fault) = (request.id.clone(), (ErrorCode::InternalError, FAULT.into()));
                // A fault in one answer must not cost the author the rest.
                let answer = catch_unwind(AssertUnwindSafe(|| server.answer(request))).unwrap_or(Err(fault));
                server.send(match answer {
                    Ok(result) => Response { id, response_result: Ok(result) },
                    Err((code, why)) => Response::new_err(id, code as i32, why),
                });
            }
            Message::Notification(told) => match catch_unwind(AssertUnwindSafe(|| server.take(told))) {
                Ok(Ok(())) => {}
                Ok(Err(error)) => eprintln!("a notification cannot be read: {error}"),
                Err(_) => server.show(lsp::MessageType::Error, FAULT.into()),
            },
            Message::Response(_) => {}
        }
    }
    Ok(is_shut_down)
}

/// The `initialize` request, unless the editor leaves first.
fn greeting(connection: &Connection) -> Option<Request> {
    loop {
        match connection.receiver.recv().ok()? {
            Message::Request(request) if request.method == Asked::Initialize.as_str() => return Some(request),
            Message::Request(Request { id, .. }) => {
                let refusal = Response::new_err(
                    id,
                    ErrorCode::ServerNotInitialized as i32,
                    "`initialize` must come first".into(),
                );
                connection.sender.send(refusal.into()).ok()?;
            }
            Message::Notification(told) if told.method == Told::Exit.as_str() => return None,
            _ => {}
        }
    }
}

impl Server {
    /// An editor that has gone is noticed on the next read.
    fn send(&self, message: impl Into<Message>) {
        _ = self.connection.sender.send(message.into());
    }

    fn notify<N: lsp::Notification>(&self, params: N::Params) {
        self.send(Notification::new(N::METHOD.as_str().into(), params));
    }

    fn show(&self, kind: lsp::MessageType, message: String) {
        self.notify::<lsp::ShowMessageNotification>(lsp::ShowMessageParams { kind, message });
    }

    fn answer(&mut self, Request { method, params, .. }: Request) -> Result<Value, (ErrorCode, String)> {
        match Asked::from(&*method) {
            Asked::Shutdown => Ok(Value::Null),
            Asked::TextDocumentCompletion => self.call(params, Self::complete),
            Asked::TextDocumentHover => self.call(params, Self::hover),
            Asked::TextDocumentDefinition => self.call(params, Self::definition),
            Asked::TextDocumentReferences => self.call(params, Self::references),
            Asked::TextDocumentDocumentHighlight => self.call(params, Self::occurrences),
            Asked::TextDocumentPrepareRename => self.call(params, Self::prepare_rename),
            Asked::TextDocumentRename => self.call(params, Self::rename),
            Asked::TextDocumentCodeAction => self.call(params, Self::code_actions),
            Asked::TextDocumentFormatting => self.call(params, Self::format),
            Asked::TextDocumentDocumentSymbol => self.call(params, Self::outline),
            Asked::WorkspaceSymbol => self.call(params, Self::find_symbols),
            Asked::TextDocumentFoldingRange => self.call(params, Self::folds),
            Asked::TextDocumentSemanticTokensFull => self.call(params, Self::colours),
            _ if method == GRAPH => self.call(params, Self::picture),
            _ => Err((ErrorCode::MethodNotFound, format!("aproc does not answer {method}"))),
        }
    }

    fn call<P: DeserializeOwned, R: Serialize>(
        &mut self,
        params: Value,
        handler: fn(&mut Self, P) -> Answer<R>,
    ) -> Result<Value, (ErrorCode, String)> {
        let params = from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))?;
        let result = handler(self, params).map_err(|why| (ErrorCode::RequestFailed, why))?;
        serde_json::to_value(result).map_err(|error| (ErrorCode::InternalError, error.to_string()))
    }

    fn take(&mut self, Notification { method, params }: Notification) -> serde_json::Result<()> {
        match Told::from(&*method) {
            Told::TextDocumentDidOpen => {
                let opened = from_value::<lsp::DidOpenTextDocumentParams>(params)?.text_document;
                let uri = opened.uri.clone();
                let is_new_ground = self.shelf.open(opened);
                if is_new_ground || !self.client.watches_files {
                    self.look_again(Some(&uri));
                } else {
                    self.publish(Some(&uri));
                }
            }
            Told::TextDocumentDidChange => {
                let lsp::DidChangeTextDocumentParams { text_document, content_changes } = from_value(params)?;
                let uri = text_document.text_document_identifier.uri;
                self.shelf.change(&uri, text_document.version, content_changes);
                self.publish(Some(&uri));
            }
            Told::TextDocumentDidClose => {
                let uri = from_value::<lsp::DidCloseTextDocumentParams>(params)?.text_document.uri;
                self.shelf.close(&uri);
                self.withdraw(uri);
                self.look_again(None);
            }
            Told::TextDocumentDidSave if !self.client.watches_files => self.look_again(None),
            Told::WorkspaceDidChangeWatchedFiles => self.look_again(None),
            Told::WorkspaceDidChangeWorkspaceFolders => {
                let event = from_value::<lsp::DidChangeWorkspaceFoldersParams>(params)?.event;
                let paths = |folders: Vec<lsp::WorkspaceFolder>| {
                    folders.into_iter().filter_map(|it| it.uri.to_file_path().ok())
                };
                paths(event.removed).for_each(|removed| self.shelf.folders.retain(|folder| *folder != removed));
                self.shelf.folders.extend(paths(event.added));
                self.look_again(None);
            }
            _ => {}
        }
        Ok(())
    }

    /// Catches up with the disk. If that will take a while, `first` is not kept waiting for its own faults.
    fn look_again(&mut self, first: Option<&lsp::Uri>) {
        /// About as many documents as can be read before an author notices.
        const QUICKLY_READ: usize = 200;
        let survey = self.shelf.survey();
        let is_slow = survey.unread() > QUICKLY_READ;
        if let Some(uri) = first.filter(|_| is_slow) {
            self.publish_alone(uri);
        }
        self.shelf.catch_up(survey).into_iter().for_each(|complaint| self.show(lsp::MessageType::Error, complaint));
        self.publish(first.filter(|_| !is_slow));
    }
}
