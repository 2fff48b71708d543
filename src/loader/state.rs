//! A loader's saved position.

use super::maker::BatchMaker;
use super::schedule::{Position, Schedule};
use crate::array::Fault;
use crate::engine::DataError;
use crate::graph::counted;
use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;

/// Where a loader stands. It is the same on every rank; store it with serde.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LoaderState {
    pub(crate) version: u32,
    /// The epoch of the next batch.
    pub epoch: u64,
    /// The next batch's number in that epoch.
    pub batch: usize,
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

    /// Refuses a state whose position would mean other samples to the loader that stands at `own`.
    pub(super) fn check_against(&self, own: &LoaderState) -> Result<(), DataError> {
        check_version("loader state", self.version.into(), VERSION)?;
        let difference = match self {
            _ if self.config != own.config => "another config or seed".to_string(),
            _ if self.dataset != own.dataset => {
                "another dataset: a file was added, removed, renamed or changed".to_string()
            }
            // All ranks' batches of one step are the same samples, however many ranks share them.
            _ if self.global_batch() == own.global_batch() => return Ok(()),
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

    pub fn epoch(&self) -> u64 {
        self.position.epoch
    }

    pub fn state(&self) -> LoaderState {
        let Position { epoch, batch } = self.position;
        let &Schedule { batch_size, world_size, .. } = &self.maker.schedule;
        let config = self.maker.pipeline.resume_fingerprint();
        let dataset = self.maker.dataset.identity().to_string();
        LoaderState { version: VERSION, epoch, batch, config, dataset, batch_size, world_size }
    }
}

impl std::fmt::Display for Checkpoint {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Position { epoch, batch } = self.position;
        let samples = counted(self.samples(), "sample");
        write!(out, "Loader({samples}, at batch {batch} of {} in epoch {epoch})", self.batches())
    }
}
