//! A few samples of a batch, for looking at them.

use super::batch::{Batch, Sample};
use super::context::Engine;
use super::error::DataError;
use super::planner::{Planner, Request};
use super::write::write_outputs;
use crate::array::within_memory;

impl Engine {
    /// Plans all the samples, and computes those at `places`, which rise. They get the bytes of the whole batch.
    pub fn execute_some(&self, samples: &[Sample], places: &[usize], request: Request) -> Result<Batch, DataError> {
        within_memory(|| {
            let mut plans = Planner { engine: self, samples, request }.plan()?;
            plans.retain(|plan| places.contains(&plan.place));
            let fields = write_outputs(self, &self.phase(request, samples).graph.outputs, samples, &plans)?;
            let owners: Vec<Sample> = places.iter().map(|&place| samples[place].clone()).collect();
            self.batch_of(fields, &owners, plans, Request { records_history: false, ..request })
        })
    }
}
