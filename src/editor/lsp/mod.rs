//! The language server: a plain loop over the compiler's own analysis.
//!
//! `server` reads messages, and `workspace` holds the open files. Each request has a file of its name. Those about
//! a place in the text work on a `snapshot`, which is the text with its half-typed parts repaired.

mod actions;
mod completion;
mod definition;
mod diagnostics;
mod edits;
mod exercise;
mod fields;
mod hints;
mod hover;
mod markdown;
mod recognise;
mod repair;
mod schema;
mod server;
mod snapshot;
mod symbol;
mod text;
mod transport;
mod uri;
mod word;
mod workspace;

pub use exercise::exercise;
pub use server::serve;
