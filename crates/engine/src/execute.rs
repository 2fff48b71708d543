//! From samples to a batch.

use super::batch::{Batch, Sample};
use super::context::Engine;
use super::error::DataError;
use super::placement::matrices;
use super::planner::{Planner, Request};
use super::write::write_outputs;
use crate::array::{Fault, within_memory};
use crate::config::Metadata;

impl Engine {
    pub fn execute(&self, samples: &[Sample], request: Request) -> Result<Batch, DataError> {
        if samples.is_empty() {
            return Err(Fault::usage("the batch is empty; give at least one sample").into());
        }
        within_memory(|| {
            let plans = Planner { engine: self, samples, request }.plan()?;
            let graph = &self.loaded.phase(request.epoch).graph;
            let mut fields = write_outputs(self, &graph.outputs, samples, &plans)?;
            if let Some(spec) = graph.first_picture().filter(|_| request.records_history) {
                fields.push((Metadata::Matrix.field().to_string(), matrices(spec, samples, &plans)?));
            }
            let trace = if request.trace { plans.into_iter().map(|plan| plan.trace).collect() } else { Vec::new() };
            Ok(Batch { index: samples.iter().map(|sample| sample.index).collect(), fields, trace })
        })
    }
}
