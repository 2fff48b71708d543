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
    /// The most bytes that a sample has at points. Points are drawn before the batch is sized.
    pub bytes_at_points: usize,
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

impl Graph {
    /// Those inside containers too.
    pub fn all_nodes(&self) -> impl Iterator<Item = &Node> {
        let mut waiting: Vec<&Node> = self.nodes.iter().collect();
        std::iter::from_fn(move || waiting.pop().inspect(|node| waiting.extend(node.children())))
    }

    pub fn reads_batch(&self) -> bool {
        self.nodes.iter().any(|node| node.reads_batch)
    }
}
