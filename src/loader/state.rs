//! A loader's saved position.

use super::compute::make_of;
use super::maker::{BatchMaker, Delivery, Epoch};
use super::schedule::cut::Cut;
use super::schedule::{Position, Schedule, Share, is_first};
use super::upgrade;
use crate::array::Fault;
use crate::engine::DataError;
use crate::graph::counted;
use crate::pipeline::Pipeline;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

pub const VERSION: u32 = 2;

/// Those that were set on a loader, by name.
pub type Variables = serde_json::Map<String, serde_json::Value>;

/// Where a loader stands. It is the same on every rank; store it with serde.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LoaderState {
    pub(crate) version: u32,
    /// The epoch of the next batch.
    pub epoch: u64,
    /// The next batch's number in that epoch.
    pub batch: usize,
    #[serde(default, skip_serializing_if = "is_first")]
    pub(crate) round: usize,
    pub(crate) config: String,
    pub(crate) dataset: String,
    /// 0 where the caller forms the batches.
    pub(crate) batch_size: usize,
    pub(crate) world_size: usize,
    #[serde(default, skip_serializing_if = "Variables::is_empty")]
    pub(crate) variables: Variables,
}

pub fn check_version(what: &str, found: u64, known: u32) -> Result<(), Fault> {
    if found > known.into() {
        return Err(Fault::state(format!(
            "this {what} has format version {found}, and this augspec reads up to {known}; upgrade augspec"
        )));
    }
    Ok(())
}

impl LoaderState {
    /// Reads what serde wrote of a state, or Python's `state_dict`. A later format is refused by name.
    pub fn from_json(text: &str) -> Result<LoaderState, DataError> {
        let foreign = |error| {
            DataError::from(Fault::state(format!(
                "this is no loader state: {error}; give what `state_dict()` returned"
            )))
        };
        let json: serde_json::Value = serde_json::from_str(text).map_err(foreign)?;
        check_version("loader state", json["version"].as_u64().unwrap_or(0), VERSION)?;
        serde_json::from_value(json).map_err(foreign)
    }

    fn global_batch(&self) -> u128 {
        self.batch_size as u128 * self.world_size as u128
    }

    pub(super) fn position(&self) -> Position {
        Position { epoch: self.epoch, batch: self.batch, round: self.round }
    }

    /// The loader's schedule, ready to go on from here. It refuses a state whose position would mean other samples.
    pub(super) fn schedule_for(&self, loader: &Checkpoint) -> Result<Schedule, DataError> {
        check_version("loader state", self.version.into(), VERSION)?;
        let maker = &loader.maker;
        let mut schedule = maker.schedule.clone();
        let own = loader.state_with(schedule.cut);
        let saved = match [self.batch_size, self.world_size] {
            sizes if sizes == [own.batch_size, own.world_size] => Some(schedule.clone()),
            [0, _] => None,
            [batch_size, world_size] => maker.schedule_for(batch_size, [0, world_size.max(1)]).ok(),
        };
        let [same_config, same_dataset] = match self.version {
            1 => upgrade::compare(&self.config, &self.dataset, maker, saved.as_ref())?,
            _ => [self.config == own.config, self.dataset == own.dataset],
        };
        let difference = match self {
            _ if !same_config => "another config or seed".to_string(),
            _ if self.batch_size == 0 && own.batch_size > 0 => "a `batch_sampler`".to_string(),
            _ if self.batch_size > 0 && own.batch_size == 0 => "no `batch_sampler`".to_string(),
            _ if !same_dataset => {
                "another dataset: a file or a label was added, removed, renamed or changed".to_string()
            }
            // All ranks' batches of one step are the same samples, however many ranks share them.
            _ if self.global_batch() == own.global_batch() => match saved {
                Some(saved) if !schedule.take_over(&saved, self.position()) => {
                    format!("world size {}, which shares out an epoch's last samples in another way", self.world_size)
                }
                _ => return Ok(schedule),
            },
            _ if self.world_size == own.world_size => {
                format!("batch size {}, and this loader has {}", self.batch_size, own.batch_size)
            }
            _ => format!(
                "world size {}, and this loader has {}, which needs the same batch size times world size: {} there, \
                 and {} here",
                self.world_size,
                own.world_size,
                self.global_batch(),
                own.global_batch()
            ),
        };
        Err(Fault::state(format!(
            "the state was saved with {difference}; restore that, or start epoch {} afresh with `set_epoch`",
            self.epoch
        ))
        .into())
    }
}

/// How a caller of its own wants an epoch's samples shared out.
#[derive(Clone, Copy)]
pub struct Sampling {
    /// In place of the config's.
    pub shuffle: Option<bool>,
    pub batch_size: usize,
    /// Also where the config does not say so.
    pub drop_last: bool,
    pub ranks: [usize; 2],
}

/// Where a loader stood at one moment. It can be read while the loader moves on.
#[derive(Clone)]
pub struct Checkpoint {
    pub(super) maker: BatchMaker,
    /// As it was before `variables` were set.
    pub(super) pipeline: Pipeline,
    pub(super) variables: Variables,
    pub(super) position: Position,
}

impl Checkpoint {
    /// In an epoch.
    pub fn batches(&self) -> usize {
        self.maker.schedule.own_batches()
    }

    pub fn samples(&self) -> usize {
        self.maker.dataset.len()
    }

    pub fn classes(&self) -> &[String] {
        self.maker.dataset.classes()
    }

    pub fn position(&self) -> Position {
        self.position
    }

    pub fn variables(&self) -> &Variables {
        &self.variables
    }

    /// This rank's batches in an epoch: the loader's own, or with another batch size and other ranks.
    pub fn shares(&self, position: Position, sampling: Option<Sampling>) -> Result<Vec<Share>, DataError> {
        let BatchMaker { pipeline, dataset, schedule, .. } = &self.maker;
        let Some(Sampling { shuffle, batch_size, drop_last, ranks }) = sampling else {
            return Ok(schedule.shares(position.epoch, position.round));
        };
        let mut data = pipeline.config().data.clone();
        data.drop_last |= drop_last;
        data.shuffle = shuffle.unwrap_or(data.shuffle);
        if shuffle == Some(false) {
            data.drop_sampling();
        }
        Ok(Schedule::of(pipeline, &data, dataset, batch_size, ranks)?.shares(position.epoch, position.round))
    }

    /// A batch of these samples. It has at least one. A `seed` takes the place of the config's.
    pub fn make(&self, epoch: u64, share: Share, seed: Option<u64>) -> Result<Delivery, DataError> {
        let epoch = Arc::new(Epoch::at(Position::start_of(epoch)));
        let seed = seed.map(|seed| seed ^ self.maker.pipeline.config().seed);
        let mut delivery = make_of(&self.maker, &epoch, share, seed, true)?;
        delivery.take_reasons();
        Ok(delivery)
    }

    pub fn state(&self) -> LoaderState {
        self.state_with(self.maker.schedule.cut_in(self.position.epoch, self.position.round))
    }

    fn state_with(&self, cut: Cut) -> LoaderState {
        let Position { epoch, batch, round } = self.position;
        let BatchMaker { dataset, schedule, .. } = &self.maker;
        let digest = schedule.digest().map_or(String::new(), |digest| format!("-{digest:016x}"));
        LoaderState {
            version: VERSION,
            epoch,
            batch,
            round,
            config: self.pipeline.resume_fingerprint(),
            dataset: dataset.identity().to_string() + &digest,
            batch_size: if schedule.is_callers() { 0 } else { cut.batch_size },
            world_size: cut.world_size,
            variables: self.variables.clone(),
        }
    }
}

impl std::fmt::Display for Checkpoint {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Position { epoch, batch, .. } = self.position;
        let samples = counted(self.samples(), "sample");
        let of_all = if self.maker.schedule.is_callers() { String::new() } else { format!(" of {}", self.batches()) };
        write!(out, "Loader({samples}, at batch {batch}{of_all} in epoch {epoch})")
    }
}
