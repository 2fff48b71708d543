//! What a config compiles to.

use super::node::{Action, Node};
use super::operator::WayBack;
use super::patches::Patches;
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
    /// With `padding`: it stands for the batch's largest size.
    pub padded_size: Option<[usize; 2]>,
    pub patches: Option<Patches>,
    /// The samples' rows of patches follow each other.
    pub concatenates: bool,
    /// Its name in the batch, if that is not the field's.
    pub renamed: Option<String>,
    /// The arrays beside it, with their names in the batch.
    pub extras: Vec<(Extra, String)>,
}

/// An array that tells of an output.
#[derive(Clone, Copy, PartialEq)]
pub enum Extra {
    /// `[H, W]` before the batch's padding.
    Size,
    /// 3×3, from the output to its file.
    Matrix,
    /// `[H, W]` of the input.
    SourceSize,
    /// 1 on the picture or its patches, and 0 on the padding.
    Mask(DType),
    /// The patches down and across.
    Grid,
}

impl Extra {
    pub fn word(self) -> &'static str {
        match self {
            Extra::Size => "size",
            Extra::Matrix => "matrix",
            Extra::SourceSize => "source size",
            Extra::Mask(_) => "mask",
            Extra::Grid => "grid",
        }
    }
}

impl OutputSpec {
    /// With channels last, under its own name, and with nothing beside it.
    pub fn plain(name: &str, field: FieldType, dtype: Option<DType>, stack: bool) -> OutputSpec {
        let name = name.to_string();
        OutputSpec {
            name,
            field,
            dtype,
            planar: false,
            stack,
            padding: None,
            padded_size: None,
            patches: None,
            concatenates: false,
            renamed: None,
            extras: Vec::new(),
        }
    }

    pub fn batch_name(&self) -> &str {
        self.renamed.as_ref().unwrap_or(&self.name)
    }

    /// Of the array that counts each sample's rows.
    pub fn count_name(&self) -> String {
        format!("{} count", self.batch_name())
    }

    pub fn has(&self, extra: Extra) -> bool {
        self.extras.iter().any(|(other, _)| *other == extra)
    }
}

/// The last of `nodes` that bends the field, or leaves it no way back. `name` becomes that of the field's source.
fn obstacle<'g>(nodes: &'g [Node], name: &mut &'g str) -> Option<&'g Node> {
    nodes.iter().rev().find_map(|node| match &node.action {
        Action::Operator { operator, touched } => {
            (operator.way_back() != WayBack::Matrix && touched.contains_key(*name)).then_some(node)
        }
        Action::Views { steps, exports, .. } => {
            *name = &exports.iter().find(|(_, outside)| outside == name)?.0;
            obstacle(steps, name)
        }
        _ => obstacle(node.children(), name),
    })
}

impl Graph {
    /// The `scale` of the first image, whose file stands for the sample.
    pub fn source_scale(&self) -> usize {
        self.inputs.values().find(|field| field.kind == Kind::Image).map_or(1, |field| field.scale)
    }

    pub fn has_volumes(&self) -> bool {
        self.inputs.values().any(|field| field.volume.is_some())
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

    /// The output that has this name in a batch.
    pub fn output_named(&self, batch_name: &str) -> Option<&OutputSpec> {
        self.outputs.iter().find(|spec| spec.batch_name() == batch_name)
    }

    /// The step after which no matrix leads from this output back to its input.
    pub fn obstacle_to_matrix<'g>(&'g self, mut name: &'g str) -> Option<&'g Node> {
        obstacle(&self.nodes, &mut name)
    }

    /// A step of the user's must be called by one thread, batch after batch.
    pub fn has_serial_step(&self) -> bool {
        self.all_nodes().any(|node| matches!(&node.action, Action::Own(calls) if calls.definition.is_serial))
    }

    pub fn reads_batch(&self) -> bool {
        self.nodes.iter().any(|node| node.reads_batch)
    }
}
