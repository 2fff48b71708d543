//! What a config compiles to.

use super::node::{Action, Node};
use super::types::{FieldType, Kind, Types};
use crate::array::DType;

/// The field that `labels: folders` fills.
pub const LABEL: &str = "label";

pub struct Graph {
    pub inputs: Types,
    /// Folders give it, so arrays may come without.
    pub label_is_optional: bool,
    /// The config does not say whether masks were drawn on pictures that EXIF has turned.
    pub doubts_exif: bool,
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
    /// It is padded to the batch's largest size, and on to a multiple of this.
    pub padding: Option<[usize; 2]>,
}

impl Graph {
    /// The `scale` of the first image, whose file stands for the sample.
    pub fn source_scale(&self) -> usize {
        self.inputs.values().find(|field| field.kind == Kind::Image).map_or(1, |field| field.scale)
    }

    /// Those inside containers too.
    pub fn all_nodes(&self) -> impl Iterator<Item = &Node> {
        let mut waiting: Vec<&Node> = self.nodes.iter().collect();
        std::iter::from_fn(move || waiting.pop().inspect(|node| waiting.extend(node.children())))
    }

    /// The first image that is output, or else the first mask or map.
    pub fn first_picture(&self) -> Option<&OutputSpec> {
        self.outputs.iter().filter(|spec| spec.field.kind.is_raster()).min_by_key(|spec| spec.field.kind != Kind::Image)
    }

    /// A step of the user's must be called by one thread, batch after batch.
    pub fn has_serial_step(&self) -> bool {
        self.all_nodes().any(|node| matches!(&node.action, Action::Own(calls) if calls.definition.is_serial))
    }

    pub fn reads_batch(&self) -> bool {
        self.nodes.iter().any(|node| node.reads_batch)
    }
}
