//! The main loop, and the protocol's life cycle.

use super::text::Encoding;
use super::transport::{self, send};
use super::workspace::{Document, Workspace};
use super::{actions, completion, definition, diagnostics, hints, hover};
use crate::config::language::Language;
use lsp_server::{ErrorCode, Message, Notification, Request, Response, ResponseError};
use lsp_types::{
    CodeActionParams, DidChangeTextDocumentParams, DidChangeWatchedFilesParams, DidCloseTextDocumentParams,
    DidOpenTextDocumentParams, InlayHintParams, PublishDiagnosticsParams, TextDocumentIdentifier,
    TextDocumentPositionParams, TextDocumentSyncKind,
};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

type Answer<T = Json> = Result<T, ResponseError>;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Starting,
    Running,
    ShutDown,
}

struct Server {
    stage: Stage,
    /// What the editor said that it can do. One odd capability must not fail the start, so it stays JSON.
    capabilities: Json,
    workspace: Workspace,
    requests_sent: i32,
}

fn failure(code: ErrorCode, message: impl ToString) -> ResponseError {
    ResponseError { code: code as i32, message: message.to_string(), data: None }
}

fn read<T: DeserializeOwned>(params: Json) -> Answer<T> {
    serde_json::from_value(params).map_err(|error| failure(ErrorCode::InvalidParams, error))
}

/// A bug that one text brings out must not end the server.
fn guarded<T>(work: impl FnOnce() -> Answer<T>) -> Answer<T> {
    let bug = |_| Err(failure(ErrorCode::InternalError, "this is a bug in augspec; its log has the cause"));
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(bug)
}

/// Editors keep a server's standard error as its log.
fn log(method: &str, error: &ResponseError) {
    _ = writeln!(io::stderr(), "{method}: {}", error.message);
}

fn publish(params: PublishDiagnosticsParams) -> io::Result<()> {
    send(Notification::new("textDocument/publishDiagnostics".to_string(), params))
}

impl Server {
    fn initialize(&mut self, params: &Json) -> Json {
        self.stage = Stage::Running;
        self.capabilities = params["capabilities"].clone();
        self.workspace.encoding = Encoding::choose(&self.capabilities["general"]["positionEncodings"]);
        json!({
            "serverInfo": {"name": "augspec", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {
                "positionEncoding": self.workspace.encoding.name(),
                "textDocumentSync": {"openClose": true, "change": TextDocumentSyncKind::FULL},
                "codeActionProvider": {"codeActionKinds": ["quickfix"]},
                "completionProvider": {"triggerCharacters": ["$", "."]},
                "definitionProvider": true,
                "hoverProvider": true,
                "inlayHintProvider": true,
            },
        })
    }

    /// Null for a file that is not open, or is no config.
    fn about(&self, file: &TextDocumentIdentifier, answer: impl FnOnce(&Document) -> Json) -> Json {
        self.workspace.document(&file.uri).filter(|document| document.is_config).map_or(Json::Null, answer)
    }

    fn answer_about_text(&self, method: &str, params: Json) -> Answer {
        let workspace = &self.workspace;
        Ok(match method {
            "textDocument/codeAction" => {
                let params: CodeActionParams = read(params)?;
                self.about(&params.text_document, |document| json!(actions::actions(workspace, document, &params)))
            }
            "textDocument/completion" => {
                let TextDocumentPositionParams { text_document, position } = read(params)?;
                let document = workspace.document(&text_document.uri);
                json!(document.and_then(|document| completion::complete(workspace, document, position)))
            }
            "textDocument/definition" => {
                let TextDocumentPositionParams { text_document, position } = read(params)?;
                self.about(&text_document, |document| json!(definition::definition(workspace, document, position)))
            }
            "textDocument/hover" => {
                let TextDocumentPositionParams { text_document, position } = read(params)?;
                self.about(&text_document, |document| json!(hover::hover(workspace, document, position)))
            }
            "textDocument/inlayHint" => {
                let InlayHintParams { text_document, range, .. } = read(params)?;
                self.about(&text_document, |document| json!(hints::hints(workspace, document, range)))
            }
            _ => return Err(failure(ErrorCode::MethodNotFound, format!("augspec does not answer `{method}`"))),
        })
    }

    fn answer(&mut self, method: &str, params: Json) -> Answer {
        match (self.stage, method) {
            (Stage::Starting, "initialize") => Ok(self.initialize(&params)),
            (Stage::Starting, _) => Err(failure(ErrorCode::ServerNotInitialized, "send `initialize` first")),
            (Stage::ShutDown, _) => Err(failure(ErrorCode::InvalidRequest, "the server has been shut down")),
            (Stage::Running, "initialize") => Err(failure(ErrorCode::InvalidRequest, "the server runs already")),
            (Stage::Running, "shutdown") => {
                self.stage = Stage::ShutDown;
                Ok(Json::Null)
            }
            (Stage::Running, _) => self.answer_about_text(method, params),
        }
    }

    /// Sends a request whose answer does not matter.
    fn ask(&mut self, method: &str, params: Json) -> io::Result<()> {
        self.requests_sent = self.requests_sent.wrapping_add(1);
        send(Request::new(self.requests_sent.into(), method.to_string(), params))
    }

    /// An inherited file may change on disk without being open.
    fn watch_files(&mut self) -> io::Result<()> {
        if self.capabilities["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] != true {
            return Ok(());
        }
        let registration = json!({
            "id": "inherited files",
            "method": "workspace/didChangeWatchedFiles",
            "registerOptions": {"watchers": [{"globPattern": "**/*.{yaml,yml,json}"}]},
        });
        self.ask("client/registerCapability", json!({"registrations": [registration]}))
    }

    /// Returns a config that was closed.
    fn follow_files(&mut self, method: &str, params: Json) -> Answer<Option<Document>> {
        match method {
            "textDocument/didOpen" => {
                let file = read::<DidOpenTextDocumentParams>(params)?.text_document;
                self.workspace.open(file.uri, file.version, &file.text);
            }
            "textDocument/didChange" => {
                let DidChangeTextDocumentParams { text_document, content_changes } = read(params)?;
                if let Some(change) = content_changes.last() {
                    self.workspace.change(&text_document.uri, text_document.version, &change.text);
                }
            }
            "textDocument/didClose" => {
                let file = read::<DidCloseTextDocumentParams>(params)?.text_document;
                return Ok(self.workspace.close(&file.uri).filter(|document| document.is_config));
            }
            "workspace/didChangeWatchedFiles" => {
                let changes = read::<DidChangeWatchedFilesParams>(params)?.changes;
                changes.iter().for_each(|change| self.workspace.change_on_disk(&change.uri));
            }
            _ => {}
        }
        Ok(None)
    }

    fn take_notice(&mut self, Notification { method, params }: Notification) -> io::Result<()> {
        if method == "initialized" {
            return self.watch_files();
        }
        match guarded(|| self.follow_files(&method, params)) {
            Ok(Some(closed)) => publish(PublishDiagnosticsParams::new(closed.uri, Vec::new(), None))?,
            Ok(None) => {}
            Err(error) => log(&method, &error),
        }
        Ok(())
    }

    fn check_changed_files(&mut self) -> io::Result<()> {
        for uri in self.workspace.take_unchecked() {
            match guarded(|| Ok(diagnostics::check(&mut self.workspace, &uri))) {
                Ok(found) => found.map_or(Ok(()), publish)?,
                Err(error) => log("diagnostics", &error),
            }
        }
        // Editors ask again only for the hints of the file that is typed in.
        let has_stale_hints = std::mem::take(&mut self.workspace.has_changed_base);
        if has_stale_hints && self.capabilities["workspace"]["inlayHint"]["refreshSupport"] == true {
            self.ask("workspace/inlayHint/refresh", Json::Null)?;
        }
        Ok(())
    }

    fn run(&mut self) -> io::Result<()> {
        let incoming = transport::incoming();
        loop {
            // Changes that are already waiting make this check needless.
            let waiting = incoming.try_recv().ok();
            if !matches!(waiting, Some(Ok(Message::Notification(_)))) {
                self.check_changed_files()?;
            }
            let Some(message) = waiting.or_else(|| incoming.recv().ok()) else { return Ok(()) };
            match message {
                Ok(Message::Request(Request { id, method, params })) => {
                    send(Response { id, response_result: guarded(|| self.answer(&method, params)) })?
                }
                Ok(Message::Notification(notice)) => match (self.stage, notice.method.as_str()) {
                    (Stage::ShutDown, "exit") => return Ok(()),
                    (_, "exit") => return Err(io::Error::other("the editor sent `exit` before `shutdown`")),
                    (Stage::Running, _) => self.take_notice(notice)?,
                    _ => {}
                },
                Ok(Message::Response(_)) => {}
                Err(_) => transport::refuse_malformed()?,
            }
        }
    }
}

/// Serves one editor, until it says `exit` or goes away.
pub fn serve(language: Language, is_beside_schema: bool) -> io::Result<()> {
    let workspace = Workspace::new(language, is_beside_schema);
    Server { stage: Stage::Starting, capabilities: Json::Null, workspace, requests_sent: 0 }.run()
}
