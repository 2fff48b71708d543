//! Tables and shards: files whose rows are samples. `table` is what each format gives, and `source` makes samples of it.

mod cache;
mod cell;
mod csv;
mod field;
pub mod formats;
mod jsonl;
mod members;
mod numbering;
mod parquet;
pub mod pattern;
pub mod pictures;
mod shard;
pub mod source;
mod table;
mod tar;
mod text;
