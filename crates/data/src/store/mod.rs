//! Where data lies.

pub mod open_file;
