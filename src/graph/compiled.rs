//! What a config compiles to.

use super::node::Node;
use super::types::{FieldType, Types};
use crate::array::dtype::DType;

/// The field that `labels: folders` fills.
pub const LABEL: &str = "label";

pub struct Graph {
    pub inputs: Types,
    /// Folders give it, so arrays may come without.
    pub label_is_optional: bool,
    pub nodes: Vec<Node>,
    pub outputs: Vec<OutputSpec>,
}

/// A field that is output.
#[derive(Clone)]
pub struct OutputSpec {
    pub name: String,
    pub field: FieldType,
    /// Open only for a label.
    pub dtype: Option<DType>,
    pub planar: bool,
    pub stack: bool,
}
