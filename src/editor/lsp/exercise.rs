//! Every request about one text, for the fuzzer. Unlike the server, it lets a panic through.

use super::workspace::Workspace;
use super::{actions, completion, definition, diagnostics, hints, hover};
use crate::pipeline::Pipeline;
use lsp_types::{CodeActionParams, Position, Range, Uri};
use serde_json::json;

/// `None` if `uri` is none.
pub fn exercise(uri: &str, text: &str, [line, character]: [u32; 2]) -> Option<()> {
    let uri: Uri = uri.parse().ok()?;
    let mut workspace = Workspace::new(Pipeline::builder().language().ok()?, true);
    workspace.open(uri.clone(), 0, text);
    diagnostics::check(&mut workspace, &uri);

    let document = workspace.document(&uri)?;
    let position = Position { line, character };
    completion::complete(&workspace, document, position);
    definition::definition(&workspace, document, position);
    hover::hover(&workspace, document, position);

    let range = Range { start: Position { line, character: 0 }, end: position };
    hints::hints(&workspace, document, range);
    let params = json!({"textDocument": {"uri": uri}, "range": range, "context": {"diagnostics": []}});
    actions::actions(&workspace, document, &serde_json::from_value::<CodeActionParams>(params).ok()?);
    Some(())
}
