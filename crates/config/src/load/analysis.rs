//! Loading for an editor: the same checks, and whatever the compiler learnt before it met an error.

use super::Stack;
use super::files::Unsaved;
use super::language::Language;
use super::phases::Typing;
use crate::diagnostic::Diagnostic;
use crate::syntax::tree::{Span, Tree};
use std::cell::OnceCell;
use std::path::{Path, PathBuf};

pub struct Analysis {
    /// As `augspec check` gives them.
    pub diagnostics: Vec<Diagnostic>,
    /// The identities of the files that it was read from, or would have been.
    pub files: Vec<PathBuf>,
    /// Each file's name and text, in the order that spans count them. The first is the config's own.
    pub texts: Vec<(String, String)>,
    /// All layers in one, with the variables still in their places.
    pub layered: Tree,
    pub typing: Typing,
}

pub fn analyse(path: &Path, unsaved: Unsaved, language: Language) -> Analysis {
    let mut stack = Stack { language, unsaved: Some(unsaved), typing: Some(OnceCell::new()), ..Stack::default() };
    stack.add_file(path, None);
    let layered = stack.tree.clone().unwrap_or(Tree::empty_map(Span::default()));
    stack.compile();
    Analysis {
        texts: stack.report.texts().to_vec(),
        diagnostics: stack.report.finish(),
        files: stack.files,
        layered,
        typing: stack.typing.and_then(OnceCell::into_inner).unwrap_or_default(),
    }
}
