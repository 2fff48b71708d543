//! Previews for callers in Rust.

use super::Preview;
use crate::loader::input::Input;
use crate::pipeline::{Error, Pipeline};
use crate::sources::own::OwnSource;
use std::path::Path;
use std::sync::Arc;

/// Some inputs, each beside several draws. By default, four of `data.input` or built-in scenes, with four draws.
#[derive(Clone, Debug)]
#[must_use]
pub struct PreviewBuilder {
    pipeline: Pipeline,
    pub(crate) input: Input,
    samples: usize,
    index: Option<usize>,
    epoch: u64,
    draws: usize,
    bands: Option<Vec<usize>>,
}

impl Pipeline {
    /// Shows what the pipeline does.
    pub fn preview(&self) -> PreviewBuilder {
        let input = self.input().into();
        PreviewBuilder { pipeline: self.clone(), input, samples: 4, index: None, epoch: 0, draws: 4, bands: None }
    }
}

impl PreviewBuilder {
    /// Whatever [`Pipeline::loader`] takes.
    pub fn input(self, input: impl AsRef<Path>) -> Self {
        Self { input: Some(input.as_ref()).into(), ..self }
    }

    /// Samples of your own.
    pub fn over(self, source: impl OwnSource) -> Self {
        Self { input: Input::Rows(Arc::new(source)), ..self }
    }

    /// How many inputs are shown.
    pub fn samples(self, samples: usize) -> Self {
        Self { samples, ..self }
    }

    /// Shows only the sample that has this [`index`](crate::Batch::index) in a batch, with the draws that a loader
    /// gives it. Steps that are shared or read the batch go by the config's batch size.
    pub fn index(self, index: usize) -> Self {
        Self { index: Some(index), ..self }
    }

    /// The first epoch that is shown.
    pub fn epoch(self, epoch: u64) -> Self {
        Self { epoch, ..self }
    }

    /// How many epochs are shown of each.
    pub fn draws(self, draws: usize) -> Self {
        Self { draws, ..self }
    }

    /// The channels to show as red, green and blue, or one as grey.
    pub fn bands(self, bands: Vec<usize>) -> Self {
        Self { bands: Some(bands), ..self }
    }

    fn preview(&self) -> Preview<'_> {
        let Self { samples, index, epoch, draws, .. } = *self;
        Preview { input: &self.input, samples, index, epoch, draws, bands: self.bands.as_deref(), variants: &[] }
    }

    /// A contact sheet, as a PNG file's bytes.
    pub fn png(&self) -> Result<Vec<u8>, Error> {
        self.preview().png(&self.pipeline)
    }

    /// One self-contained page, which also shows each step and its draws.
    pub fn html(&self) -> Result<String, Error> {
        self.preview().html(&self.pipeline, "augspec")
    }
}
