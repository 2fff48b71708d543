//! A few samples of a batch, for looking at them.

use super::batch::{Batch, Sample, SamplePlan};
use super::context::Engine;
use super::error::DataError;
use super::planner::{Planner, Request};
use super::write::write_outputs;
use crate::array::within_memory;
use crate::graph::{ANY_LENGTH, OutputSpec};
use crate::plan::Value;

/// So many frames of a clip are shown.
pub const MOST_FRAMES: usize = 4;

/// Keeps frames from all over each of its clips. Returns the step from one to the next.
fn thin_out(value: &mut Value) -> usize {
    let Value::Views(inner) = value else { return 1 };
    if matches!(inner[0], Value::Views(_)) {
        return inner.iter_mut().map(thin_out).fold(1, usize::max);
    }
    let step = inner.len().div_ceil(MOST_FRAMES);
    *inner = inner.iter().step_by(step).cloned().collect();
    step
}

/// A clip of any length may be a whole film.
fn thin_out_clips(plan: &mut SamplePlan, outputs: &[OutputSpec]) -> Vec<(String, usize)> {
    let clips = || outputs.iter().filter(|spec| spec.field.frames() == Some(ANY_LENGTH));
    let is_shown = |name: &str| clips().any(|spec| spec.name == name || spec.field.of.as_deref() == Some(name));
    let shown = plan.fields.0.iter_mut().filter(|(name, _)| is_shown(name));
    shown.map(|(name, value)| (name.to_string(), thin_out(value))).collect()
}

impl Engine {
    /// Plans all the samples, and computes those at `places`, which rise. They get the bytes of the whole batch, but
    /// only some frames of a clip of any length.
    pub fn execute_some(&self, samples: &[Sample], places: &[usize], request: Request) -> Result<Batch, DataError> {
        within_memory(|| {
            let mut plans = Planner { engine: self, samples, request }.plan()?;
            plans.retain(|plan| places.contains(&plan.place));
            let outputs = &self.phase(request, samples).graph.outputs;
            let frame_steps = plans.iter_mut().map(|plan| thin_out_clips(plan, outputs)).collect();
            let fields = write_outputs(self, outputs, samples, &plans)?;
            let owners: Vec<Sample> = places.iter().map(|&place| samples[place].clone()).collect();
            let batch = self.batch_of(fields, &owners, plans, Request { records_history: false, ..request })?;
            Ok(Batch { frame_steps, ..batch })
        })
    }
}
