//! What a pipeline does to some samples, as a contact sheet or a page.

pub mod builder;
mod explain;
mod page;
mod painting;
mod panels;
mod sheet;

use crate::array::{DataErrorKind, Fault, Region};
use crate::config::{Config, OnError};
use crate::engine::{DataError, Request, Sample};
use crate::graph::Kind;
use crate::loader::dataset::Dataset;
use crate::loader::input::Input;
use crate::pipeline::{Error, Pipeline};
use crate::sources::canvas;
use panels::{Look, Shot, Stretches, Strip, panels};

/// Batch steps are shown on a batch of the config's size, up to this.
const MOST_IN_BATCH: usize = 32;
/// So much is shown of a picture that is too large.
const MIDDLE: usize = 2048;
const MOST_SHOWN: usize = 64;

pub struct Preview<'a> {
    pub input: &'a Input,
    pub samples: usize,
    pub draws: usize,
    /// The channels that many-band images are shown by.
    pub bands: Option<&'a [usize]>,
    /// Titled pipelines, each shown at epoch 0, in place of the draws.
    pub variants: &'a [(String, Pipeline)],
}

/// The config up to, and without, one of its top-level steps.
fn before_step(config: &Config, number: usize) -> Config {
    let mut config = config.clone();
    config.steps.truncate(number.saturating_sub(config.cropping.is_some().into()));
    config.cropping.take_if(|_| number == 0);
    config.outputs.clear();
    config.keep = None;
    config
}

/// The sample, with the middle of its pictures as its window.
fn middle<'s>(pipeline: &Pipeline, sample: &Sample<'s>) -> Sample<'s> {
    let whole = sample.window.unwrap_or(Region::whole(canvas(pipeline.settings(), sample).unwrap_or([1, 1])));
    let size = whole.size.map(|side| side.min(MIDDLE));
    let corner = [0, 1].map(|axis| whole.corner[axis] + (whole.size[axis] - size[axis]) / 2);
    Sample { window: Some(Region { corner, size }), ..sample.clone() }
}

impl Preview<'_> {
    fn check(&self, pipeline: &Pipeline) -> Result<(), DataError> {
        if [self.samples, self.draws].iter().any(|count| !(1..=MOST_SHOWN).contains(count)) {
            let message = format!("a preview shows from 1 to {MOST_SHOWN} samples and draws; change their numbers");
            return Err(Fault::usage(message).into());
        }
        let Some(bands) = self.bands else { return Ok(()) };
        let images = pipeline.graph().inputs.values().filter(|field| field.kind == Kind::Image);
        let channels = images.map(|field| field.channels).max().unwrap_or(0);
        if !matches!(bands.len(), 1 | 3) || bands.iter().any(|&band| band >= channels) {
            let fix = "give one or three of them, counted from 0";
            return Err(Fault::usage(format!("the bands are {bands:?}, and the image has {channels}; {fix}")).into());
        }
        Ok(())
    }

    /// Spread over the dataset, so that class folders show several classes. Those to be shown come first.
    fn read<'d>(&self, pipeline: &Pipeline, dataset: &'d Dataset) -> Result<Vec<Sample<'d>>, DataError> {
        let reads_batch = pipeline.graph().reads_batch();
        let batch_size = if reads_batch { pipeline.config().data.batch_size.min(MOST_IN_BATCH) } else { 1 };
        let count = self.samples.max(batch_size).min(dataset.len());
        let indices = (0..count).map(|i| i * dataset.len() / count);
        dataset.prepare(indices.clone())?;
        let read = pipeline.threads().map(indices, |index| dataset.read(index));
        let tolerates = pipeline.config().data.on_error != OnError::Fail && read.iter().any(Result::is_ok);
        read.into_iter().filter(|sample| sample.is_ok() || !tolerates).collect()
    }

    /// Each column is a title, a config and an epoch.
    fn strips(
        &self,
        pipeline: &Pipeline,
        samples: &[Sample],
        classes: &[String],
        columns: Vec<(String, Config, u64)>,
        stretches: &mut [Stretches],
    ) -> Result<Vec<Strip>, Error> {
        let strip = |sample: &Sample| Strip { source: sample.source.clone().unwrap_or_default(), shots: Vec::new() };
        let mut strips: Vec<Strip> = samples.iter().take(self.samples).map(strip).collect();
        for (title, config, epoch) in columns {
            let pipeline = pipeline.unstacked(config)?;
            let request = Request { epoch, trace: true, ..Request::default() };
            let (batch, title) = match pipeline.execute(samples, request) {
                // The steps may well use only a part of a picture that is too large to hold.
                Err(error) if error.kind == DataErrorKind::Limit && !title.starts_with("epoch") => {
                    let middles: Vec<Sample> = samples.iter().map(|sample| middle(&pipeline, sample)).collect();
                    (pipeline.execute(&middles, request).map_err(|_| error)?, format!("{title}, its middle"))
                }
                batch => (batch?, title),
            };
            let shot = |(place, stretches): (usize, &mut Stretches)| Shot {
                title: title.clone(),
                panels: panels(&pipeline, &batch, place, Look { bands: self.bands, classes, stretches }),
                trace: batch.trace[place].clone(),
            };
            let shots = pipeline.threads().map(stretches.iter_mut().take(strips.len()).enumerate(), shot);
            strips.iter_mut().zip(shots).for_each(|(strip, shot)| strip.shots.push(shot));
        }
        Ok(strips)
    }

    /// Each input beside its draws and, `with_steps`, each input beside the first draw's state after each step.
    fn gather(&self, pipeline: &Pipeline, with_steps: bool) -> Result<[Vec<Strip>; 2], Error> {
        self.check(pipeline)?;
        let dataset = self.input.open(pipeline)?;
        let config = pipeline.config();
        let samples = self.read(pipeline, &dataset)?;
        let epochs = if self.variants.is_empty() { self.draws as u64 } else { 0 };
        let draws = (0..epochs).map(|epoch| (format!("epoch {epoch}"), config.clone(), epoch));
        let input = ("input".to_string(), before_step(config, 0), 0);
        let columns = [input].into_iter().chain(draws).collect();
        let stretches = &mut vec![Stretches::default(); self.samples];
        let mut draws = self.strips(pipeline, &samples, dataset.classes(), columns, stretches)?;
        for (title, variant) in self.variants {
            // It may differ in how it reads its input too.
            let dataset = self.input.open(variant)?;
            let column = vec![(title.clone(), variant.config().clone(), 0)];
            let strips = self.strips(variant, &self.read(variant, &dataset)?, dataset.classes(), column, stretches)?;
            draws.iter_mut().zip(strips).for_each(|(strip, more)| strip.shots.extend(more.shots));
        }
        let names = config.steps.iter().map(|step| step.options.enabled.then(|| step.op.name()));
        let names = config.cropping.iter().map(|_| Some("cropping")).chain(names);
        let steps = names.enumerate().filter_map(|(i, name)| {
            Some((format!("after {}", name.filter(|_| with_steps)?), before_step(config, i + 1), 0))
        });
        Ok([draws, self.strips(pipeline, &samples, dataset.classes(), steps.collect(), stretches)?])
    }

    pub fn png(&self, pipeline: &Pipeline) -> Result<Vec<u8>, Error> {
        Ok(sheet::paint(&self.gather(pipeline, false)?[0]).png())
    }

    /// One self-contained page.
    pub fn html(&self, pipeline: &Pipeline, title: &str) -> Result<String, Error> {
        let [draws, steps] = self.gather(pipeline, true)?;
        Ok(page::write(pipeline, title, &draws, &steps))
    }
}
