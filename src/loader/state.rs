//! A loader's saved position.

use super::compute::make_of;
use super::maker::{BatchMaker, Delivery, Epoch};
use super::schedule::{Position, Schedule, is_first};
use super::upgrade;
use crate::array::Fault;
use crate::engine::DataError;
use crate::graph::counted;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

pub const VERSION: u32 = 2;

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
    pub(crate) batch_size: usize,
    pub(crate) world_size: usize,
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

    /// Refuses a state whose position would mean other samples to this loader.
    pub(super) fn check_against(&self, loader: &Checkpoint) -> Result<(), DataError> {
        check_version("loader state", self.version.into(), VERSION)?;
        let own = loader.state();
        let maker @ BatchMaker { pipeline, dataset, schedule, .. } = &loader.maker;
        let saved = Schedule::of(pipeline.config(), dataset, self.batch_size.max(1), [0, self.world_size.max(1)]).ok();
        let [same_config, same_dataset] = match self.version {
            1 => upgrade::compare(&self.config, &self.dataset, maker, saved.as_ref())?,
            _ => [self.config == own.config, self.dataset == own.dataset],
        };
        let difference = match self {
            _ if !same_config => "another config or seed".to_string(),
            _ if !same_dataset => {
                "another dataset: a file or a label was added, removed, renamed or changed".to_string()
            }
            // All ranks' batches of one step are the same samples, however many ranks share them.
            _ if self.global_batch() == own.global_batch() => match saved {
                Some(saved) if saved.start_of(self.batch) != schedule.start_of(self.batch) => {
                    format!("world size {}, which shares out an epoch's last samples in another way", self.world_size)
                }
                _ => return Ok(()),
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
    pub(super) position: Position,
}

impl Checkpoint {
    /// In an epoch.
    pub fn batches(&self) -> usize {
        self.maker.schedule.batches()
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

    /// This rank's indices in an epoch, batch by batch, with another batch size and other ranks than the loader's.
    pub fn shares(&self, position: Position, sampling: Sampling) -> Result<Vec<Vec<usize>>, DataError> {
        let Sampling { shuffle, batch_size, drop_last, ranks } = sampling;
        let mut config = self.maker.pipeline.config().clone();
        config.data.drop_last |= drop_last;
        config.data.shuffle = shuffle.unwrap_or(config.data.shuffle);
        if shuffle == Some(false) {
            config.data.drop_sampling();
        }
        let schedule = Schedule::of(&config, &self.maker.dataset, batch_size, ranks)?;
        Ok(schedule.shares(position.epoch, position.round))
    }

    /// A batch of the samples at these indices. It has at least one. A `seed` takes the place of the config's.
    pub fn make(&self, epoch: u64, indices: Vec<usize>, seed: Option<u64>) -> Result<Delivery, DataError> {
        let epoch = Arc::new(Epoch::at(Position::start_of(epoch)));
        let seed = seed.map(|seed| seed ^ self.maker.pipeline.config().seed);
        let mut delivery = make_of(&self.maker, &epoch, indices, seed, true)?;
        delivery.take_reasons();
        Ok(delivery)
    }

    pub fn state(&self) -> LoaderState {
        let Position { epoch, batch, round } = self.position;
        let &Schedule { batch_size, world_size, .. } = &self.maker.schedule;
        let config = self.maker.pipeline.resume_fingerprint();
        let dataset = self.maker.dataset.identity().to_string();
        LoaderState { version: VERSION, epoch, batch, round, config, dataset, batch_size, world_size }
    }
}

impl std::fmt::Display for Checkpoint {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Position { epoch, batch, .. } = self.position;
        let samples = counted(self.samples(), "sample");
        write!(out, "Loader({samples}, at batch {batch} of {} in epoch {epoch})", self.batches())
    }
}
