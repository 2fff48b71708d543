//! Tables and shards: files whose rows are samples. `table` is what each format gives, and `source` makes samples of it.

mod cache;
pub mod cell;
mod csv;
pub(super) mod field;
pub mod formats;
mod jsonl;
mod members;
mod numbering;
mod parquet;
mod ragged;
mod resident;
mod rows;
mod scan_cache;
mod shard;
pub mod source;
pub(super) mod summary;
pub(super) mod table;
mod tar;
pub(super) mod tar_set;
mod text;
mod waiting;

pub use tar_set::summarise_members;
