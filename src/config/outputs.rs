//! The `outputs` and `keep` sections.

use crate::array::dtype::DType;
use crate::graph::compiled::OutputSpec;
use crate::graph::limits;
use crate::graph::params::show_size;
use crate::graph::problem::{Outcome, Problem, listed};
use crate::graph::types::{Extent, FieldType, Kind};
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
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Output {
    /// Integers are rounded, ties to even, and saturated. Default: the input's, or float32 once rescaled or normalised.
    #[schemars(schema_with = "super::fields::dtype_schema")]
    pub dtype: Option<DType>,
    /// The order of an image's or a map's axes.
    pub layout: Layout,
    /// `false` gives a list of arrays, which may differ in size.
    #[default(true)]
    pub stack: bool,
}

const COMPUTED: [DType; 5] = [DType::U8, DType::U16, DType::I16, DType::F16, DType::F32];

impl Output {
    pub(super) fn spec(&self, name: &str, field: &FieldType) -> OutputSpec {
        let planar = self.layout == Layout::Chw && field.kind.is_picture();
        OutputSpec {
            name: name.to_string(),
            field: field.clone(),
            dtype: self.dtype.or(field.dtype),
            planar,
            stack: self.stack,
        }
    }

    pub(super) fn check_dtype(&self, name: &str, field: &FieldType) -> Outcome {
        let Some(dtype) = self.dtype.filter(|&dtype| Some(dtype) != field.dtype) else { return Ok(()) };
        let is_narrow = |[black, white]: [f64; 2]| white - black <= 2.0;
        let problem = match () {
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
        let (Extent::Mixed([a, b]), true) = (field.extent, self.stack && field.kind.is_raster()) else { return Ok(()) };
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
