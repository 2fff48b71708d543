//! The top level of a config, its inputs and outputs, and their types.

mod batch_names;
pub mod compile;
pub mod extras;
mod field_checks;
pub mod fields;
mod output_checks;
pub mod outputs;
pub mod own;
mod volume_checks;

use crate::data::Data;
use crate::ops::{Cropping, Step};
use fields::Input;
use indexmap::IndexMap;
use outputs::Output;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

pub const VERSION: u32 = 1;

/// An augspec pipeline. It needs `steps`, or `dest size` and the other keys of `cropping`.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Config {
    /// The version of the language.
    #[default(VERSION)]
    #[schemars(range(min = 1, max = VERSION))]
    pub version: u32,
    /// Every random draw follows from this, the epoch and the sample's index.
    pub seed: u64,
    /// The fields of a sample, by name. Default: one `image` of uint8 with 3 channels.
    #[default(IndexMap::from([("image".to_string(), Input::default())]))]
    pub inputs: IndexMap<String, Input>,
    /// Named values, for `steps`, `data` and `outputs`: `$size` stands for one, and `$(0.8 * strength)` for
    /// arithmetic on them. In `steps`, one may change over the epochs, as in `{by epoch: {0: 160, 30: 224}}`,
    /// or from batch to batch, with `by aspect` or `by batch`.
    #[schemars(with = "Option<IndexMap<String, f64>>")]
    pub variables: Option<IndexMap<String, serde_json::Value>>,
    /// The short form: a first step whose keys stand at the top level.
    #[serde(flatten, deserialize_with = "remaining_keys")]
    #[schemars(skip)]
    pub cropping: Option<Cropping>,
    /// What happens to a sample, in order. `[]` only reads and formats.
    pub steps: Vec<Step>,
    /// The dtype, layout and name in the batch of each field. It never selects them; `keep` does.
    pub outputs: IndexMap<String, Output>,
    /// The fields that are output. Default: all but the sources of `views`.
    #[schemars(length(min = 1))]
    pub keep: Option<Vec<String>>,
    /// How files become batches.
    pub data: Data,
}

impl Config {
    /// Those inside containers too.
    #[doc(hidden)]
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        let mut waiting: Vec<&Step> = self.steps.iter().collect();
        std::iter::from_fn(move || waiting.pop().inspect(|step| waiting.extend(step.children())))
    }
}

/// A plain flattened `Option` would turn a misspelt key into `None`.
fn remaining_keys<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Cropping>, D::Error> {
    let keys = serde_json::Map::deserialize(deserializer)?;
    if keys.is_empty() {
        return Ok(None);
    }
    serde_json::from_value(keys.into()).map_err(serde::de::Error::custom)
}
