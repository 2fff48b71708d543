//! The `outputs` and `keep` sections.

use super::extras::Extras;
use crate::array::DType;
use crate::graph::{Extra, FieldType, Kind, OutputSpec, Patches, Size};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

/// The order of an image's axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Layout {
    /// Height, width, channels.
    #[default]
    Hwc,
    /// Channels, height, width, as PyTorch has them.
    Chw,
}

/// How one field is written.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, from = "Written", into = "Written")]
#[schemars(!from, !into)]
#[non_exhaustive]
pub struct Output {
    /// Its name in the batch, such as `pixel_values`. `NAME count`, `NAME size` and `NAME matrix` follow it.
    pub name: Option<String>,
    /// Integers are rounded, ties to even, and saturated. Default: the input's, or float32 once rescaled or normalised.
    #[schemars(schema_with = "super::fields::dtype_schema")]
    pub dtype: Option<DType>,
    /// The order of an image's or a map's axes.
    pub layout: Layout,
    /// `false` gives a list of arrays, which may differ in size. `pad` pads them to one size, and `concat` joins
    /// their `patches`.
    #[default(true)]
    #[schemars(with = "Stack")]
    pub stack: bool,
    /// What a file writes as `stack: pad`.
    #[serde(skip)]
    pub pad: bool,
    /// What a file writes as `stack: concat`.
    #[serde(skip)]
    pub concat: bool,
    /// With `stack: pad`: each side grows to a multiple of this. One number, or `[vertical, horizontal]`.
    pub multiple: Option<Size>,
    /// With `stack: pad`: pad to this `[height, width]`, whatever the batch holds. A larger picture is an error.
    pub size: Option<Size>,
    /// Writes an image or a map as rows of patches, and adds `NAME grid`, and with `rows` also `NAME mask`.
    pub patches: Option<Patches>,
    /// The arrays to add beside it, by their names, in place of those that `stack: pad` and `patches` add.
    pub extras: Option<Extras>,
    /// Adds `NAME matrix`: 3×3, from `(x, y, 1)` in this image, mask or map, or in each of its views, to its file.
    pub matrix: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Stack {
    /// Pad at the bottom and right to the batch's largest, and add `NAME size`, each sample's `[H, W]` before that.
    Pad,
    /// The rows of all samples' `patches` in one array, with no axis for the samples.
    Concat,
    #[serde(untagged)]
    Plain(bool),
}

/// The keys of a file. Programs set the public struct's `stack` to a `bool`.
#[derive(SmartDefault, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    name: Option<String>,
    dtype: Option<DType>,
    layout: Layout,
    #[default(Stack::Plain(true))]
    stack: Stack,
    multiple: Option<Size>,
    size: Option<Size>,
    patches: Option<Patches>,
    extras: Option<Extras>,
    matrix: bool,
}

impl From<Written> for Output {
    fn from(Written { name, dtype, layout, stack, multiple, size, patches, extras, matrix }: Written) -> Output {
        let pad = matches!(stack, Stack::Pad);
        let concat = matches!(stack, Stack::Concat);
        let stack = !matches!(stack, Stack::Plain(false));
        Output { name, dtype, layout, stack, pad, concat, multiple, size, patches, extras, matrix }
    }
}

impl From<Output> for Written {
    fn from(output: Output) -> Written {
        let Output { name, dtype, layout, stack, pad, concat, multiple, size, patches, extras, matrix } = output;
        let stack = match stack {
            true if pad => Stack::Pad,
            true if concat => Stack::Concat,
            plain => Stack::Plain(plain),
        };
        Written { name, dtype, layout, stack, multiple, size, patches, extras, matrix }
    }
}

impl Output {
    /// Those that `extras` lists, or else those without which the padding or the patches could not be undone.
    fn extras(&self, batch_name: &str) -> Vec<(Extra, String)> {
        let named = |extra: Extra| (extra, format!("{batch_name} {}", extra.word()));
        let usual = [
            self.pad.then_some(Extra::Size),
            self.patches.and_then(|patches| patches.rows).map(|_| Extra::Mask(DType::I64)),
            self.patches.map(|_| Extra::Grid),
        ];
        let mut extras =
            self.extras.as_ref().map_or_else(|| usual.into_iter().flatten().map(named).collect(), Extras::named);
        extras.extend(self.matrix.then(|| named(Extra::Matrix)));
        extras
    }

    pub(super) fn spec(&self, name: &str, field: &FieldType) -> OutputSpec {
        OutputSpec {
            name: name.to_string(),
            field: field.clone(),
            dtype: self.dtype.or(field.dtype),
            planar: self.layout == Layout::Chw && field.kind.is_picture(),
            stack: self.stack && field.kind != Kind::Text,
            padding: self.pad.then(|| self.multiple.map_or([1, 1], |multiple| multiple.0)),
            padded_size: self.size.map(|size| size.0),
            patches: self.patches,
            concatenates: self.stack && self.concat,
            renamed: self.name.clone().filter(|new| new != name),
            extras: self.extras(self.name.as_deref().unwrap_or(name)),
        }
    }
}
