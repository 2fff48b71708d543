//! Each channel's statistics over a dataset, in one pass and bounded memory.

pub mod monitors;

use crate::array::DataErrorKind;
use crate::array::{DType, Tensor};
use crate::engine::{DataError, Field};
use crate::graph::ANY_LENGTH;
use crate::kernels::pixel::convert::widen;
use crate::kernels::pixel::reduce::Moments;
use crate::kernels::simd::{Isa, LANES};
use crate::loader::builder::Forming;
use crate::loader::dataset::Dataset;
use crate::loader::input::Input;
use crate::loader::maker::BatchMaker;
use crate::loader::{Loader, LoaderBuilder};
use crate::pipeline::{Error, Pipeline};
use crate::sources::own::OwnSource;
use std::path::Path;
use std::sync::Arc;

/// Counts of values, by their top 24 bits as float32. That is exact for 16-bit integers.
#[derive(Clone)]
struct Histogram(Vec<Option<Box<[u64; 256]>>>);

impl Histogram {
    #[inline]
    fn add(&mut self, value: f32) {
        let bin = value.to_bits() as usize >> 8;
        self.0[bin >> 8].get_or_insert_with(|| Box::new([0; 256]))[bin & 255] += 1;
    }

    /// Each value that occurs, with its count, rising.
    fn counts(&self) -> Vec<(f64, u64)> {
        let pages = (0u32..).zip(&self.0).filter_map(|(page, counts)| Some((page, counts.as_ref()?)));
        let bins = pages.flat_map(|(page, counts)| {
            (0..)
                .zip(counts.iter())
                .map(move |(bin, &count)| (f64::from(f32::from_bits((page << 8 | bin) << 8)), count))
        });
        let mut counts: Vec<(f64, u64)> = bins.filter(|(_, count)| *count > 0).collect();
        counts.sort_by(|a, b| a.0.total_cmp(&b.0));
        counts
    }
}

/// One channel's statistics, over its finite values. They are NaN if it has none.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ChannelStatistics {
    /// How many values are finite.
    pub count: u64,
    /// How many are NaN or infinite.
    pub not_finite: u64,
    /// The mean.
    pub mean: f64,
    /// The standard deviation, as `numpy.std` has it.
    pub std: f64,
    /// The lowest value.
    pub min: f64,
    /// The highest value.
    pub max: f64,
    counts: Vec<(f64, u64)>,
}

impl ChannelStatistics {
    /// As `numpy.percentile`, for `percent` from 0 to 100. It is exact for integers, and good to 15 bits for floats.
    pub fn percentile(&self, percent: f64) -> f64 {
        let ranked = |rank: f64| {
            let mut seen = 0;
            let found = self.counts.iter().find(|(_, count)| (seen += count, seen as f64 > rank).1);
            if rank + 1.0 >= self.count as f64 {
                self.max
            } else if rank == 0.0 {
                self.min
            } else {
                found.map_or(f64::NAN, |(value, _)| value.clamp(self.min, self.max))
            }
        };
        let rank = percent.clamp(0.0, 100.0) / 100.0 * self.count.saturating_sub(1) as f64;
        ranked(rank.floor()) + rank.fract() * (ranked(rank.ceil()) - ranked(rank.floor()))
    }

    /// The mean and deviation after clipping.
    pub(crate) fn clipped(&self, [low, high]: [f64; 2]) -> [f64; 2] {
        let mut total = Moments::EMPTY;
        self.counts.iter().for_each(|&(value, count)| {
            total.merge(&Moments { count: count as f64, ..Moments::of(value.max(low).min(high)) })
        });
        [total.mean, (total.squares / total.count).sqrt()]
    }
}

#[derive(Clone)]
struct Tally {
    moments: Moments,
    histogram: Histogram,
    not_finite: u64,
}

impl Tally {
    fn add(&mut self, values: impl Iterator<Item = f32> + Clone) {
        let finite = values.clone().filter(|value| value.is_finite());
        let mut part = Moments::EMPTY;
        for value in finite.clone() {
            self.histogram.add(value);
            let value = f64::from(value);
            (part.count, part.mean, part.min, part.max) =
                (part.count + 1.0, part.mean + value, part.min.min(value), part.max.max(value));
        }
        part.mean /= part.count.max(1.0);
        part.squares = finite.map(|value| (f64::from(value) - part.mean).powi(2)).sum();
        self.not_finite += values.count() as u64 - part.count as u64;
        self.moments.merge(&part);
    }

    fn finish(self) -> ChannelStatistics {
        let Moments { count, mean, squares, min, max } = self.moments;
        let [mean, min, max] = [mean, min, max].map(|value| if count > 0.0 { value } else { f64::NAN });
        ChannelStatistics {
            count: count as u64,
            not_finite: self.not_finite,
            mean,
            std: (squares / count).sqrt(),
            min,
            max,
            counts: self.histogram.counts(),
        }
    }
}

fn add_tensor(isa: Isa, tensor: &Tensor, tallies: &mut [Tally]) {
    let channels = tallies.len();
    let size = tensor.dtype.size();
    let mut block = vec![[0.0; LANES]; 64 * channels];
    for bytes in tensor.bytes().chunks(64 * LANES * channels * size) {
        if DType::PIXELS.contains(&tensor.dtype) {
            widen(isa, tensor.dtype, bytes, &mut block);
        } else {
            (0..bytes.len() / size).for_each(|i| block.as_flattened_mut()[i] = tensor.dtype.read(bytes, i) as f32);
        }
        let values = &block.as_flattened()[..bytes.len() / size];
        tallies
            .iter_mut()
            .enumerate()
            .for_each(|(channel, tally)| tally.add(values[channel..].iter().copied().step_by(channels)));
    }
}

/// The side of the parts of a picture that is too large.
const TILE: usize = 1024;

/// The statistics of a dataset.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Statistics {
    /// How many samples were counted.
    pub samples: usize,
    /// The channels of each image, map and field of sampled colours.
    pub fields: Vec<(String, Vec<ChannelStatistics>)>,
    /// The samples that were left out, under `on error: skip` or `replace`.
    pub skipped: Vec<DataError>,
}

impl Pipeline {
    /// Statistics of the samples as they are read, before any step.
    pub fn input_statistics(&self, input: impl AsRef<Path>) -> Result<Statistics, Error> {
        Ok(statistics(self.measuring_loader(Some(input.as_ref()), false)?, |_| {})?)
    }

    /// Statistics of one epoch's outputs.
    pub fn output_statistics(&self, input: impl AsRef<Path>) -> Result<Statistics, Error> {
        Ok(statistics(self.measuring_loader(Some(input.as_ref()), true)?, |_| {})?)
    }

    /// Statistics of samples of your own: of one epoch's outputs, or as they are read.
    pub fn statistics_over(&self, source: impl OwnSource, of_outputs: bool) -> Result<Statistics, Error> {
        Ok(statistics(self.measuring_loader(Input::Rows(Arc::new(source)), of_outputs)?, |_| {})?)
    }

    /// It delivers each good sample once, unstacked and with channels last.
    pub(crate) fn measuring_loader(&self, input: impl Into<Input>, of_outputs: bool) -> Result<Loader, Error> {
        let mut config = self.config().clone();
        if !of_outputs {
            config.cropping = None;
            config.keep = None;
            config.data.shuffle = false;
            config.steps.clear();
            config.outputs.clear();
        }
        config.data.drop_last = false;
        config.data.cache = None;
        config.data.drop_sampling();
        config.data.metadata = None;
        if config.data.on_error == crate::config::OnError::Replace {
            config.data.on_error = crate::config::OnError::Skip;
        }
        let pipeline = self.unstacked(config)?;
        let has_buckets = !pipeline.engine().loaded.choices.shapes.is_empty();
        let loader = LoaderBuilder::new(&pipeline, input).world_size(1);
        // One whole video may take gigabytes.
        let has_videos =
            !of_outputs && pipeline.graph().inputs.values().any(|field| field.frames() == Some(ANY_LENGTH));
        let loader = if has_videos { loader.batch_size(1) } else { loader };
        let loader = match (pipeline.config().data.mix.is_some(), has_buckets) {
            (false, _) => loader,
            (true, false) => loader.formed_by(Forming::EachOnce),
            // Alone in its batch, each sample gets its own bucket.
            (true, true) => loader.formed_by(Forming::EachOnce).batch_size(1),
        };
        Ok(loader.open()?)
    }
}

/// `progress` gets the number of samples in each batch.
pub fn statistics(mut loader: Loader, mut progress: impl FnMut(usize)) -> Result<Statistics, DataError> {
    let whole = tally(&mut loader, &mut progress);
    let BatchMaker { pipeline, dataset, .. } = loader.maker.clone();
    let is_too_large = |error: &DataError| error.kind == DataErrorKind::Limit;
    let has_too_large = whole.as_ref().map_or_else(is_too_large, |found| found.skipped.iter().any(is_too_large));
    let has_steps = !pipeline.graph().nodes.is_empty();
    if !has_too_large || has_steps || !dataset.parts.is_empty() || pipeline.config().data.windows.is_some() {
        return whole;
    }
    // A picture that is too large to hold is measured tile by tile.
    let mut tiles = Dataset::over(&dataset.pipeline, dataset.source.clone(), &dataset.root, true)?;
    let Ok(()) = tiles.tile(TILE) else { return whole };
    let found = tally(&mut loader.over(tiles), &mut |_| {})?;
    Ok(Statistics { samples: dataset.pictures().saturating_sub(found.skipped.len()), ..found })
}

fn tally(loader: &mut Loader, progress: &mut dyn FnMut(usize)) -> Result<Statistics, DataError> {
    let pipeline = loader.maker.pipeline.clone();
    let empty = Tally { moments: Moments::EMPTY, histogram: Histogram(vec![None; 1 << 16]), not_finite: 0 };
    let coloured = pipeline.graph().outputs.iter().filter(|spec| spec.field.kind.has_channels());
    let mut tallies: Vec<(&str, Vec<Tally>)> =
        coloured.map(|spec| (spec.batch_name(), vec![empty.clone(); spec.field.channels])).collect();
    let mut samples = 0;
    for batch in loader.batches() {
        let batch = batch?;
        for (name, field) in batch.fields() {
            let Some((_, tallies)) = tallies.iter_mut().find(|(other, _)| *other == name) else { continue };
            let mut add = |tensor| add_tensor(pipeline.isa(), tensor, tallies);
            match field {
                Field::List(tensors) => tensors.iter().for_each(&mut add),
                Field::Views(samples) => samples.iter().flatten().for_each(&mut add),
                _ => {}
            }
        }
        samples += batch.index().len();
        progress(batch.index().len());
    }
    let fields = tallies
        .into_iter()
        .map(|(name, tallies)| (name.to_string(), tallies.into_iter().map(Tally::finish).collect()))
        .collect();
    Ok(Statistics { samples, fields, skipped: loader.skipped().cloned().collect() })
}
