//! `.parquet`, read by page. The `parquet` crate parses the footer, the pages' headers and their encodings.

mod chunk;
mod column;
mod file;
mod snappy;
mod values;

pub use column::PageCache;
pub use file::Parquet;
