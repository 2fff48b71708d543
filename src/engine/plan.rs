//! A sample between two steps.

use crate::plan::field::value::Fields;

/// A sample being planned.
#[derive(Clone, Default)]
pub struct Plan {
    /// In the batch.
    pub place: usize,
    pub fields: Fields,
    /// Its images may come from other samples.
    pub reads_others: bool,
    pub trace: Vec<serde_json::Value>,
}
