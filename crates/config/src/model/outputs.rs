//! The `outputs` and `keep` sections.

use crate::array::DType;
use crate::graph::{
    Extent, Extra, FieldType, Graph, Kind, Nodata, Outcome, OutputSpec, Problem, Size, limits, listed, show_size,
};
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
    /// `false` gives a list of arrays, which may differ in size. `pad` pads them to one size.
    #[default(true)]
    #[schemars(with = "Stack")]
    pub stack: bool,
    /// What a file writes as `stack: pad`.
    #[serde(skip)]
    pub pad: bool,
    /// With `stack: pad`: each side grows to a multiple of this. One number, or `[vertical, horizontal]`.
    pub multiple: Option<Size>,
    /// Adds `NAME matrix`: 3×3, from `(x, y, 1)` in this image, mask or map, or in each of its views, to its file.
    pub matrix: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Stack {
    /// Pad at the bottom and right to the batch's largest, and add `NAME size`, each sample's `[H, W]` before that.
    Pad,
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
    matrix: bool,
}

impl From<Written> for Output {
    fn from(Written { name, dtype, layout, stack, multiple, matrix }: Written) -> Output {
        Output {
            name,
            matrix,
            dtype,
            layout,
            stack: !matches!(stack, Stack::Plain(false)),
            pad: matches!(stack, Stack::Pad),
            multiple,
        }
    }
}

impl From<Output> for Written {
    fn from(Output { name, dtype, layout, stack, pad, multiple, matrix }: Output) -> Written {
        let stack = if pad && stack { Stack::Pad } else { Stack::Plain(stack) };
        Written { name, dtype, layout, stack, multiple, matrix }
    }
}

/// A run folder has it in the names of files and of an archive's members.
fn check_batch_name(name: &str) -> Outcome {
    if name.trim().is_empty() || name.contains(|letter: char| letter.is_control() || "/\\".contains(letter)) {
        return Err(Problem::new(format!("{name:?} cannot name an array"), "give a name with no slash or line break"));
    }
    Ok(())
}

const COMPUTED: [DType; 5] = [DType::U8, DType::U16, DType::I16, DType::F16, DType::F32];

impl Output {
    pub(super) fn spec(&self, name: &str, field: &FieldType) -> OutputSpec {
        let planar = self.layout == Layout::Chw && field.kind.is_picture();
        let renamed = self.name.clone().filter(|new| new != name);
        let named = |extra: Extra| (extra, format!("{} {}", renamed.as_deref().unwrap_or(name), extra.word()));
        let extras = [self.pad.then_some(Extra::Size), self.matrix.then_some(Extra::Matrix)];
        OutputSpec {
            extras: extras.into_iter().flatten().map(named).collect(),
            renamed,
            name: name.to_string(),
            field: field.clone(),
            dtype: self.dtype.or(field.dtype),
            planar,
            stack: self.stack && field.kind != Kind::Text,
            padding: self.pad.then(|| self.multiple.map_or([1, 1], |multiple| multiple.0)),
        }
    }

    pub(super) fn check_name(&self, _: &str, _: &FieldType) -> Outcome {
        self.name.as_deref().map_or(Ok(()), |name| check_batch_name(name).map_err(|problem| problem.at("name")))
    }

    pub(super) fn check_matrix(&self, name: &str, field: &FieldType, graph: &Graph) -> Outcome {
        let problem = match graph.obstacle_to_matrix(name) {
            _ if !self.matrix => return Ok(()),
            _ if !field.kind.is_raster() => {
                Problem::new(format!("`{name}` is no image, mask or map"), "ask for the matrix of its picture")
            }
            Some(step) => Problem::new(
                format!("after `{}` no matrix leads from `{name}` back to its file", step.label),
                "remove `matrix`, or that step",
            ),
            None => return Ok(()),
        };
        Err(problem.at("matrix"))
    }

    pub(super) fn check_dtype(&self, name: &str, field: &FieldType) -> Outcome {
        let Some(dtype) = self.dtype.filter(|&dtype| Some(dtype) != field.dtype) else { return Ok(()) };
        let is_narrow = |[black, white]: [f64; 2]| white - black <= 2.0;
        let problem = match () {
            _ if field.kind == Kind::Text => Problem::new(format!("`{name}` is text, and has no dtype"), "remove it"),
            _ if field.kind.is_computed() && !COMPUTED.contains(&dtype) => Problem::new(
                format!("`{name}` cannot be written as {dtype}"),
                format!("use one of {}", listed(COMPUTED)),
            ),
            _ if !dtype.is_float() && (field.soft || field.kind == Kind::Positions) => {
                Problem::new(format!("`{name}` holds fractions, which {dtype} would round away"), "use a float type")
            }
            _ if field.kind.holds_colours()
                && !dtype.is_float()
                && (field.normalized || field.range.is_some_and(is_narrow)) =>
            {
                let fix = "use a float type, or rescale to the integer's range";
                Problem::new(format!("`{name}` is {field}, so {dtype} keeps only a few levels"), fix)
                    .warning()
                    .inferred()
            }
            _ if field.kind.holds_colours()
                && field.range.zip(dtype.limits()).is_some_and(|(has, fits)| has[0] < fits[0] || has[1] > fits[1]) =>
            {
                Problem::new(
                    format!("`{name}` is {field}, so {dtype} saturates it"),
                    "rescale to the dtype's range first",
                )
                .warning()
                .inferred()
            }
            _ => return Ok(()),
        };
        Err(problem.at("dtype"))
    }

    pub(super) fn check_nodata(&self, name: &str, field: &FieldType) -> Outcome {
        match (field.nodata, self.dtype.or(field.dtype)) {
            (Some(Nodata::Value(nodata)), Some(dtype)) if !dtype.is_float() && !dtype.holds(nodata) => {
                let message = format!("`{name}` has missing pixels, and {dtype} does not hold their {nodata}");
                Err(Problem::new(message, "add a `replace nan` step, or use a float type").at("dtype"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn check_padding(&self, name: &str, field: &FieldType) -> Outcome {
        match () {
            _ if self.pad && !field.kind.is_raster() => Err(Problem::new(
                format!("`{name}` is no image, mask or map"),
                "remove `stack: pad`; rows are padded anyway",
            )
            .at("stack")),
            _ if self.multiple.is_some() && !self.pad => {
                Err(Problem::new("`multiple` needs `stack: pad`", "add it, or use a `pad` step").at("multiple"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn check_layout(&self, name: &str, field: &FieldType) -> Outcome {
        if self.layout == Layout::Chw && !self.spec(name, field).planar {
            let message = format!("`layout` has no effect on `{name}`, which is no image or map");
            return Err(Problem::new(message, "remove it").at("layout").warning());
        }
        Ok(())
    }

    pub(super) fn check_size(&self, name: &str, field: &FieldType) -> Outcome {
        let (Some(size), Some(dtype)) = (field.size().filter(|_| field.kind.is_raster()), self.dtype.or(field.dtype))
        else {
            return Ok(());
        };
        let admitted = limits::IMAGE.admit(&[size[0], size[1], field.channels, dtype.size()]);
        admitted
            .map(drop)
            .map_err(|fault| Problem::caused_by(fault, &format!("`{name}` would be {}", show_size(size))).inferred())
    }

    pub(super) fn check_stacking(&self, name: &str, field: &FieldType) -> Outcome {
        let (Extent::Mixed([a, b]), true) = (field.extent, self.stack && !self.pad && field.kind.is_raster()) else {
            return Ok(());
        };
        let message = format!(
            "branches end in different types: `{name}` may be {} or {}, which cannot be stacked",
            show_size(a),
            show_size(b)
        );
        let fix = format!(
            "end with one size, draw once for the batch with `shared: true`, or set `outputs: {{{name}: \
             {{stack: false}}}}`"
        );
        Err(Problem::new(message, fix).inferred())
    }
}
