//! From samples to a batch, stage by stage: all are planned, and then all are written.

use super::batch::{Batch, Field, Sample, SamplePlan};
use super::context::Engine;
use super::error::DataError;
use super::layout::finished;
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
            let fields = write_outputs(self, &self.phase(request, samples).graph.outputs, samples, &plans)?;
            self.batch_of(fields, samples, plans, request)
        })
    }

    /// Adds what is wanted beside the outputs.
    pub(crate) fn batch_of(
        &self,
        mut fields: Vec<(String, Field)>,
        samples: &[Sample],
        plans: Vec<SamplePlan>,
        request: Request,
    ) -> Result<Batch, DataError> {
        if let Some(spec) = self.phase(request, samples).graph.first_picture().filter(|_| request.records_history) {
            fields.push((
                Metadata::Matrix.field().to_string(),
                matrices(spec, self.phase(request, samples).graph.source_scale(), samples, &plans)?,
            ));
        }
        let trace = if request.trace { plans.into_iter().map(|plan| plan.trace).collect() } else { Vec::new() };
        let fields = finished(fields, &self.phase(request, samples).graph.outputs);
        Ok(Batch { index: samples.iter().map(|sample| sample.index).collect(), fields, trace, ..Batch::default() })
    }
}
