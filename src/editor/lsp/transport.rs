//! Messages on standard input and output. `lsp_server::Connection` would stop at the first malformed one.

use lsp_server::{ErrorCode, Message};
use serde_json::json;
use std::io::{self, ErrorKind, Write};
use std::sync::mpsc::{Receiver, channel};

/// Reads on a thread of its own, so that the server can tell when it has caught up with the typing.
pub fn incoming() -> Receiver<io::Result<Message>> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(message) = Message::read(&mut input).transpose() {
            let is_input_lost = message.as_ref().is_err_and(|error| error.kind() != ErrorKind::InvalidData);
            if is_input_lost || sender.send(message).is_err() {
                break;
            }
        }
    });
    receiver
}

pub fn send(message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut io::stdout().lock())
}

/// The answer has a null id, which `lsp_server::Response` cannot hold.
pub fn refuse_malformed() -> io::Result<()> {
    let error = json!({"code": ErrorCode::ParseError as i32, "message": "this is no JSON-RPC message"});
    let body = json!({"jsonrpc": "2.0", "id": null, "error": error}).to_string();
    let mut output = io::stdout().lock();
    write!(output, "Content-Length: {}\r\n\r\n{body}", body.len())?;
    output.flush()
}
