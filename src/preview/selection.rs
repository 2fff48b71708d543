//! The samples that are shown, read with the others that their steps need.

use super::order::BatchSlot;
use crate::array::{Cuboid, DataErrorKind};
use crate::config::OnError;
use crate::config::variables::buckets::nearest;
use crate::config::variables::choices::Choice;
use crate::engine::{Batch, DataError, Request, Sample};
use crate::loader::dataset::Dataset;
use crate::pipeline::Pipeline;
use crate::sources::canvas;

/// Batch steps are shown on a batch of the config's size, up to this.
const MOST_IN_BATCH: usize = 32;
/// So much is shown of a picture that is too large.
const MIDDLE: usize = 2048;
const MIDDLE_OF_A_VOLUME: usize = 256;

#[derive(Clone)]
pub struct Selection<'d> {
    samples: Vec<Sample<'d>>,
    /// The places of those that are shown, rising.
    shown: Vec<usize>,
    /// Of their batch, which shared draws go by.
    first_index: Option<u64>,
    choice: Choice,
}

/// The sample, with the middle of its pictures as its window.
fn middle<'s>(pipeline: &Pipeline, sample: &Sample<'s>) -> Sample<'s> {
    let graph = pipeline.graph();
    let whole = sample.cuboid().unwrap_or(Cuboid::whole(sample.extent(&graph.inputs).unwrap_or([1; 3])));
    let size = whole.size.map(|side| side.min(if graph.has_volumes() { MIDDLE_OF_A_VOLUME } else { MIDDLE }));
    let corner = [0, 1, 2].map(|axis| (whole.size[axis] - size[axis]) / 2);
    sample.clone().within(whole.part(Cuboid { corner, size }))
}

impl<'d> Selection<'d> {
    /// From all over the dataset, so that class folders show several classes.
    pub fn spread(pipeline: &Pipeline, dataset: &'d Dataset, shown: usize) -> Result<Selection<'d>, DataError> {
        let data = &pipeline.config().data;
        let batch_size = if pipeline.reads_batch() { data.batch_size.min(MOST_IN_BATCH) } else { 1 };
        let count = shown.max(batch_size).min(dataset.len());
        let indices = (0..count).map(|i| i * dataset.len() / count);
        let _fetched = dataset.fetch(&indices.clone().collect::<Vec<_>>())?;
        dataset.prepare(indices.clone())?;
        let read = pipeline.threads().map(indices, |index| dataset.read(index));
        let tolerates = data.on_error != OnError::Fail && read.iter().any(Result::is_ok);
        let samples: Vec<_> = read.into_iter().filter(|one| one.is_ok() || !tolerates).collect::<Result<_, _>>()?;
        Ok(Selection {
            shown: (0..shown.min(samples.len())).collect(),
            samples,
            first_index: None,
            choice: Choice::default(),
        })
    }

    /// Some `slots`, rising, of the batch that has this one. They get the draws that a loader gives them.
    pub fn in_batch(
        pipeline: &Pipeline,
        dataset: &'d Dataset,
        BatchSlot { batch: index, choice, .. }: &BatchSlot,
        slots: &[usize],
    ) -> Result<Selection<'d>, DataError> {
        let needed: Vec<usize> = if pipeline.reads_batch() { (0..index.len()).collect() } else { slots.to_vec() };
        let position = |slot: usize| index[slot] % dataset.len();
        let read = dataset.reader(needed.iter().map(|&slot| position(slot)).collect())?;
        let outcomes = pipeline.threads().map(needed.iter(), |&slot| read(position(slot)));
        let mut selection =
            Selection { samples: Vec::new(), shown: Vec::new(), first_index: Some(index[0] as u64), choice: *choice };
        for (&slot, outcome) in needed.iter().zip(outcomes) {
            let is_shown = slots.contains(&slot);
            // A bad sample that was asked for is what its reader wants to hear of.
            let on_error = if is_shown { OnError::Fail } else { dataset.on_error(position(slot)) };
            let mut sample = match (outcome, on_error) {
                (Err(_), OnError::Skip) => continue,
                (Err(error), OnError::Replace) => {
                    let mut later = (1..dataset.len()).map(|offset| (position(slot) + offset) % dataset.len());
                    later.find_map(|other| dataset.read(other).ok()).ok_or(error)?
                }
                (outcome, _) => outcome?,
            };
            sample.read_from = Some(sample.index);
            sample.index = index[slot] as u64;
            sample.slot = Some(slot as u64);
            selection.shown.extend(is_shown.then_some(selection.samples.len()));
            selection.samples.push(sample);
        }
        Ok(selection)
    }

    /// The file of each that is shown.
    pub fn sources(&self) -> impl Iterator<Item = String> {
        self.shown.iter().map(|&place| self.samples[place].source.clone().unwrap_or_default())
    }

    /// The outputs of those that are shown, with their draws.
    pub fn compute(&self, pipeline: &Pipeline, epoch: u64) -> Result<Batch, DataError> {
        let request =
            Request { epoch, first_index: self.first_index, choice: self.choice, trace: true, ..Request::default() };
        let choices = &pipeline.engine().loaded.choices;
        if self.first_index.is_some() || choices.combinations() == 1 {
            return pipeline.engine().execute_some(&self.samples, &self.shown, request);
        }
        // They are of no one batch, so each is shown as if its batch began with it.
        let mut all = Batch::default();
        for &place in &self.shown {
            let sample = &self.samples[place];
            let bucket = canvas(pipeline.settings(), sample).map(|size| nearest(&choices.shapes, size));
            let choice = Choice { bucket, global_first: Some(sample.index) };
            all.append(pipeline.engine().execute_some(&self.samples, &[place], Request { choice, ..request })?);
        }
        Ok(all)
    }

    /// For the first steps of a pipeline, whose later ones may well use only a part of a picture that is too large to
    /// hold. It also tells whether the middle had to do.
    pub fn compute_or_middle(&self, pipeline: &Pipeline, epoch: u64) -> Result<(Batch, bool), DataError> {
        match self.compute(pipeline, epoch) {
            Err(error) if error.kind == DataErrorKind::Limit => {
                let samples = self.samples.iter().map(|sample| middle(pipeline, sample)).collect();
                let middles = Selection { samples, ..self.clone() };
                Ok((middles.compute(pipeline, epoch).map_err(|_| error)?, true))
            }
            batch => Ok((batch?, false)),
        }
    }
}
