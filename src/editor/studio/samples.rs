//! The dataset, kept open for as long as the config reads it in the same way.

use super::edits::{self, document_of};
use crate::config::{Data, Input as Declared};
use crate::loader::dataset::Dataset;
use crate::loader::input::Input;
use crate::loader::scenes::Scenes;
use crate::pipeline::Pipeline;
use indexmap::IndexMap;
use std::path::Path;

/// Of decoded samples, so that a slider does not wait for a decoder.
const CACHE: &str = "512 MiB";

/// All that a dataset depends on.
#[derive(PartialEq)]
pub struct Recipe {
    inputs: IndexMap<String, Declared>,
    data: Data,
    /// The built-in scenes are as large as the steps need.
    scene_shapes: Vec<Vec<usize>>,
    is_cached: bool,
}

impl Recipe {
    pub fn of(pipeline: &Pipeline, input: Option<&Path>) -> Recipe {
        let config = pipeline.config();
        let scene =
            (input.is_none() && !pipeline.names_input()).then(|| Scenes::fitting(pipeline).blank(0).ok()).flatten();
        let scene_shapes = scene.into_iter().flat_map(|scene| scene.fields).map(|(_, array)| array.shape).collect();
        // The cache decodes all of a sample, and these use a small part of what they read.
        let has_clips = pipeline.graph().inputs.values().any(|field| field.is_clip);
        let uses_little = has_clips || pipeline.reads_batch() || config.data.windows.is_some();
        Recipe { inputs: config.inputs.clone(), data: config.data.clone(), scene_shapes, is_cached: !uses_little }
    }

    pub fn open(&self, pipeline: &Pipeline, input: Option<&Path>) -> Result<Dataset, String> {
        let mut document = document_of(pipeline);
        document["data"]["cache"] = self.is_cached.then_some(CACHE).into();
        let reader = edits::load(pipeline, &document)?;
        Input::from(input.or(pipeline.input())).open(&reader).map_err(|error| error.to_string())
    }
}
