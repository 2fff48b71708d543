//! What helps to write a config: the language server and the studio.

pub mod lsp;
pub mod studio;
