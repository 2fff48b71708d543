//! Where a loader stood at one moment. It can be read while the loader moves on.

use super::feed::Feed;
use super::order::{EpochOrder, Position};
use super::state::{LoaderState, VERSION};
use crate::graph::counted;

#[derive(Clone)]
pub struct Checkpoint {
    pub(super) feed: Feed,
    pub(super) position: Position,
}

impl Checkpoint {
    /// In an epoch.
    pub fn batches(&self) -> usize {
        self.feed.order.batches()
    }

    pub fn samples(&self) -> usize {
        self.feed.dataset.len()
    }

    pub fn classes(&self) -> &[String] {
        self.feed.dataset.classes()
    }

    pub fn epoch(&self) -> u64 {
        self.position.epoch
    }

    pub fn state(&self) -> LoaderState {
        let Position { epoch, batch } = self.position;
        let &EpochOrder { batch_size, world_size, .. } = &self.feed.order;
        let config = self.feed.pipeline.resume_fingerprint();
        let dataset = self.feed.dataset.identity().to_string();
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
