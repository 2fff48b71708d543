//! `extras`: the arrays that a batch has beside an output.

use crate::array::DType;
use crate::graph::Extra;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The arrays to add beside an image, mask or map, each with its name in the batch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Extras {
    /// A name for 1 on the picture and 0 on the padding: `[H, W]` under `stack: pad`, or `[rows]` for `patches`.
    pub mask: Option<String>,
    /// The dtype of `mask`. Default: int64.
    #[schemars(schema_with = "super::fields::dtype_schema")]
    #[serde(rename = "mask dtype")]
    pub mask_dtype: Option<DType>,
    /// A name for the count of `patches` down and across.
    pub grid: Option<String>,
    /// A name for `[H, W]` of the input, before any step.
    #[serde(rename = "source size")]
    pub source_size: Option<String>,
    /// A name for `[H, W]` after the steps, and before `stack: pad`.
    pub size: Option<String>,
}

impl Extras {
    pub(super) fn named(&self) -> Vec<(Extra, String)> {
        let all = [
            (Extra::Mask(self.mask_dtype.unwrap_or(DType::I64)), &self.mask),
            (Extra::Grid, &self.grid),
            (Extra::SourceSize, &self.source_size),
            (Extra::Size, &self.size),
        ];
        all.into_iter().filter_map(|(extra, name)| Some((extra, name.clone()?))).collect()
    }
}
