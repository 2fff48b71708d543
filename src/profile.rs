//! Where the time goes.
//!
//! | For | Call |
//! |---|---|
//! | Given samples, as `dataset.read(index)` gives them | `pipeline.timings(&samples, epoch)` |
//! | Any work that reads or runs samples, such as a preview's | `timed(&pipeline, samples, work)` |
//! | A loader's batches so far | `loader.timings()` |
//! | An input, for some seconds, with what bounds the speed | `trial::Trial::run`, then `advice::advice` |
//!
//! Each gives `Timings`. Its `passes` have their `steps` and `seconds`, the slowest first, and it serialises as JSON.

pub mod advice;
pub mod report;
pub mod trial;

use crate::engine::timing::record;
use crate::engine::{DataError, Sample};
use crate::loader::timings::Timings;
use crate::pipeline::Pipeline;

/// Does `work`, which is on so many `samples`, and times it on all the threads that it uses.
pub fn timed<T>(pipeline: &Pipeline, samples: usize, work: impl FnOnce() -> T) -> (T, Timings) {
    let (result, tally) = record(work);
    (result, Timings::of(&tally, pipeline.graph(), samples))
}

impl Pipeline {
    /// Runs samples once, as [`run`](Pipeline::run) does, and tells where the time went.
    pub fn timings(&self, samples: &[Sample], epoch: u64) -> Result<Timings, DataError> {
        let (batch, timings) = timed(self, samples.len(), || self.run(samples, epoch));
        batch.map(|_| timings)
    }
}
