//! What a pipeline does to some samples, as a contact sheet or a page.

pub mod builder;
pub mod draws;
mod explain;
pub mod order;
pub mod outputs;
mod page;
pub mod painting;
pub mod panels;
pub mod planes;
pub mod selection;
mod sheet;
pub mod stages;
pub mod values;

use crate::array::Fault;
use crate::config::Config;
use crate::engine::DataError;
use crate::graph::Kind;
use crate::loader::dataset::Dataset;
use crate::loader::input::Input;
use crate::pipeline::{Error, Pipeline};
use order::{Order, not_delivered};
use outputs::Outputs;
use panels::{Look, SIDE, Shot, Stretches, Strip};
use selection::Selection;
use stages::{Stage, input_of, stages};

const MOST_SHOWN: usize = 64;

pub struct Preview<'a> {
    pub input: &'a Input,
    pub samples: usize,
    /// One sample in place of `samples`, by a batch's `index`.
    pub index: Option<usize>,
    /// The first that is shown.
    pub epoch: u64,
    pub draws: usize,
    /// The channels that many-band images are shown by.
    pub bands: Option<&'a [usize]>,
    /// Titled pipelines, each shown at `epoch`, in place of the draws.
    pub variants: &'a [(String, Pipeline)],
}

struct Column {
    title: String,
    config: Config,
    epoch: u64,
    /// Its config ends before the pipeline does.
    is_stage: bool,
}

pub fn check_bands(pipeline: &Pipeline, bands: Option<&[usize]>) -> Result<(), DataError> {
    let Some(bands) = bands else { return Ok(()) };
    let channels = most_channels(pipeline);
    if !matches!(bands.len(), 1 | 3) || bands.iter().any(|&band| band >= channels) {
        let fix = "give one or three of them, counted from 0";
        return Err(Fault::usage(format!("the bands are {bands:?}, and the image has {channels}; {fix}")).into());
    }
    Ok(())
}

/// Of any image that is input.
pub fn most_channels(pipeline: &Pipeline) -> usize {
    let images = pipeline.graph().inputs.values().filter(|field| field.kind == Kind::Image);
    images.map(|field| field.channels).max().unwrap_or(0)
}

impl Preview<'_> {
    fn check(&self, pipeline: &Pipeline) -> Result<(), DataError> {
        if [self.samples, self.draws].iter().any(|count| !(1..=MOST_SHOWN).contains(count)) {
            let message = format!("a preview shows from 1 to {MOST_SHOWN} samples and draws; change their numbers");
            return Err(Fault::usage(message).into());
        }
        check_bands(pipeline, self.bands)
    }

    fn select<'d>(&self, pipeline: &Pipeline, dataset: &'d Dataset, epoch: u64) -> Result<Selection<'d>, DataError> {
        let Some(index) = self.index else { return Selection::spread(pipeline, dataset, self.samples) };
        let order = Order::from_sample(pipeline, dataset, epoch, index)?;
        if epoch == self.epoch && !order.is_delivered {
            pipeline.notices().post("a sample that is not delivered", || not_delivered(index, epoch));
        }
        let len = dataset.len();
        // Under `repeats` and `weights`, that is nothing to remark on.
        let data = &pipeline.config().data;
        if index >= len
            && data.repeats.is_none()
            && data.weights.is_none()
            && data.mix.is_none()
            && data.groups.is_none()
        {
            let again = || format!("there are {len} samples, so index {index} is sample {} coming again", index % len);
            pipeline.notices().post("an index past the samples", again);
        }
        let first = order.first();
        Selection::in_batch(pipeline, dataset, &first, &[first.slot])
    }

    fn strips(
        &self,
        pipeline: &Pipeline,
        columns: Vec<Column>,
        stretches: &mut [Stretches],
    ) -> Result<Vec<Strip>, Error> {
        let dataset = self.input.open(pipeline)?;
        let first = self.select(pipeline, &dataset, self.epoch)?;
        let mut strips: Vec<Strip> = first.sources().map(|source| Strip { source, shots: Vec::new() }).collect();
        for Column { title, config, epoch, is_stage } in columns {
            // Each epoch puts a sample into another batch.
            let is_moved = self.index.is_some() && epoch != self.epoch;
            let selection = if is_moved { self.select(pipeline, &dataset, epoch)? } else { first.clone() };
            let asked = config.outputs.clone();
            let pipeline = pipeline.unstacked(config)?;
            let (batch, is_middle) = match is_stage {
                true => selection.compute_or_middle(&pipeline, epoch)?,
                false => (selection.compute(&pipeline, epoch)?, false),
            };
            let title = if is_middle { format!("{title}, its middle") } else { title };
            let shot = |(place, stretches): (usize, &mut Stretches)| {
                let classes = dataset.classes();
                let look = Look { bands: self.bands, classes, stretches, side: SIDE, whole_pixels: false };
                let panels = Outputs::of(&pipeline, &batch, place).with_patches(&asked).panels(look);
                Shot { title: title.clone(), panels, trace: batch.trace[place].clone() }
            };
            let shots = pipeline.threads().map(stretches.iter_mut().take(strips.len()).enumerate(), shot);
            strips.iter_mut().zip(shots).for_each(|(strip, shot)| strip.shots.push(shot));
        }
        Ok(strips)
    }

    /// Each input beside its draws and, `with_steps`, each input beside the first draw's state after each step.
    fn gather(&self, pipeline: &Pipeline, with_steps: bool) -> Result<[Vec<Strip>; 2], Error> {
        self.check(pipeline)?;
        let config = pipeline.config();
        let stage = |title, config| Column { title, config, epoch: self.epoch, is_stage: true };
        let draw = |epoch| Column { title: format!("epoch {epoch}"), config: config.clone(), epoch, is_stage: false };
        let epochs = (self.epoch..=u64::MAX).take(if self.variants.is_empty() { self.draws } else { 0 });
        let mut columns = vec![stage("input".to_string(), input_of(config))];
        columns.extend(epochs.map(draw));
        let first_step = columns.len();
        if with_steps {
            let after = |Stage { step, config }| stage(format!("after {step}"), config);
            columns.extend(stages(config, false).into_iter().map(after));
        }
        let stretches = &mut vec![Stretches::default(); self.samples];
        let mut draws = self.strips(pipeline, columns, stretches)?;
        let split =
            |strip: &mut Strip| Strip { source: strip.source.clone(), shots: strip.shots.split_off(first_step) };
        let steps = draws.iter_mut().map(split).collect();
        for (title, variant) in self.variants {
            // It may differ in how it reads its input too.
            let strips = self.strips(variant, vec![stage(title.clone(), variant.config().clone())], stretches)?;
            draws.iter_mut().zip(strips).for_each(|(strip, more)| strip.shots.extend(more.shots));
        }
        Ok([draws, steps])
    }

    pub fn png(&self, pipeline: &Pipeline) -> Result<Vec<u8>, Error> {
        Ok(sheet::paint(&self.gather(pipeline, false)?[0]).png())
    }

    /// One self-contained page.
    pub fn html(&self, pipeline: &Pipeline, title: &str) -> Result<String, Error> {
        let [draws, steps] = self.gather(pipeline, true)?;
        Ok(page::write(pipeline, title, self.epoch, &draws, &steps))
    }
}
