//! What the page asks to see, and which samples that takes.

use crate::engine::DataError;
use crate::loader::dataset::Dataset;
use crate::pipeline::Pipeline;
use crate::preview::order::{BatchSlot, Order, not_delivered};
use serde::Deserialize;
use std::ops::RangeInclusive;

const COUNTS: RangeInclusive<usize> = 1..=64;
const SIDES: RangeInclusive<usize> = 16..=1024;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    /// The sample, and those that the epoch delivers after it.
    Samples,
    /// The sample in this epoch and the next ones.
    Epochs,
    /// The sample after each step.
    Steps,
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct View {
    pub layout: Layout,
    /// As a batch has it.
    pub index: usize,
    pub epoch: u64,
    /// Of samples or epochs.
    pub count: usize,
    /// About so many pixels lie along a picture's longer side.
    pub side: usize,
    pub bands: Option<Vec<usize>>,
}

/// The samples of a view.
pub struct Chosen {
    /// Each with its epoch.
    pub slots: Vec<(BatchSlot, u64)>,
    /// The indices at which the view before this one, and the one after it, begin.
    pub neighbours: [usize; 2],
    pub notice: Option<String>,
}

impl View {
    pub fn check(&self) -> Result<(), String> {
        if COUNTS.contains(&self.count) && SIDES.contains(&self.side) {
            return Ok(());
        }
        Err(format!("a view has up to {} pictures, of {} to {} pixels", COUNTS.end(), SIDES.start(), SIDES.end()))
    }

    pub fn choose(&self, pipeline: &Pipeline, dataset: &Dataset) -> Result<Chosen, DataError> {
        let order_of = |epoch| Order::from_sample(pipeline, dataset, epoch, self.index);
        let order = order_of(self.epoch)?;
        let shown = if self.layout == Layout::Samples { self.count } else { 1 };
        let mut slots: Vec<_> = order.onwards().take(shown).map(|slot| (slot, self.epoch)).collect();
        if self.layout == Layout::Epochs {
            for epoch in (self.epoch..=u64::MAX).take(self.count).skip(1) {
                slots.push((order_of(epoch)?.first(), epoch));
            }
        }
        let neighbours = [-1, 1].map(|direction| order.index_at(direction * shown as isize));
        Ok(Chosen { slots, neighbours, notice: (!order.is_delivered).then(|| not_delivered(self.index, self.epoch)) })
    }
}
