//! Which of a loader's batches are timed, and the estimate for all that follows from them.
//!
//! Timing a sample takes a few microseconds, and so does making a small one. A fast loader therefore times only some
//! batches, and each stands for those since the one before.

use super::timings::Timings;
use crate::engine::timing::Tally;
use crate::graph::Graph;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// So many samples and batches are timed however fast they come, so that a short trial is exact.
const FIRST_SAMPLES: usize = 1024;
const FIRST_BATCHES: usize = 16;
const SAMPLES_A_SECOND: f64 = 500.0;

/// It goes by the clock, and not by what a batch took, so slow batches are timed as often as fast ones.
pub struct TimingBudget {
    opened: Instant,
    first_samples: usize,
    timed_samples: AtomicUsize,
}

impl Default for TimingBudget {
    fn default() -> TimingBudget {
        TimingBudget { opened: Instant::now(), first_samples: FIRST_SAMPLES, timed_samples: 0.into() }
    }
}

impl TimingBudget {
    pub fn unlimited() -> TimingBudget {
        TimingBudget { first_samples: usize::MAX, ..TimingBudget::default() }
    }

    /// Whether the next batch, of so many samples, is to be timed.
    pub fn admits(&self, samples: usize) -> bool {
        let earned = self.opened.elapsed().as_secs_f64() * SAMPLES_A_SECOND;
        let first = self.first_samples.max(FIRST_BATCHES.saturating_mul(samples));
        let allowed = first.saturating_add(earned as usize);
        let spend = |timed: usize| (timed < allowed).then(|| timed.saturating_add(samples));
        self.timed_samples.fetch_update(Relaxed, Relaxed, spend).is_ok()
    }
}

/// For the batches that were delivered.
#[derive(Default)]
pub struct Estimate {
    /// Up to the latest timed batch.
    tally: Tally,
    /// That batch's, for one sample.
    latest: Tally,
    /// Those since that batch.
    untimed_samples: usize,
    samples: usize,
    pub wait: Duration,
}

impl Estimate {
    pub fn add_batch(&mut self, samples: usize, timed: Option<Tally>) {
        self.samples += samples;
        self.untimed_samples += samples;
        match timed {
            None => {}
            Some(tally) if samples == 0 => self.tally.add(&tally, 1.0),
            Some(tally) => {
                self.latest = Tally::default();
                self.latest.add(&tally, 1.0 / samples as f64);
                self.tally.add(&self.latest, std::mem::take(&mut self.untimed_samples) as f64);
            }
        }
    }

    pub fn timings(&self, graph: &Graph) -> Timings {
        let mut tally = self.tally.clone();
        tally.add(&self.latest, self.untimed_samples as f64);
        Timings { wait: self.wait.as_secs_f64(), ..Timings::of(&tally, graph, self.samples) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::Pipeline;

    #[test]
    fn a_timed_batch_stands_for_those_before_it_and_the_last_for_those_after() {
        let decoding = |decode| Some(Tally { decode, ..Tally::default() });
        let mut estimate = Estimate::default();
        estimate.add_batch(4, decoding(100.0));
        estimate.add_batch(4, None);
        estimate.add_batch(4, decoding(8.0));
        estimate.add_batch(2, None);
        let timings = estimate.timings(Pipeline::from_str("steps: []").unwrap().graph());
        assert_eq!((timings.samples, timings.decode), (14, 100.0 + 2.0 * 10.0));
    }

    #[test]
    fn the_budget_runs_out_and_grows_with_time() {
        let budget = TimingBudget::default();
        assert!(budget.admits(1_000_000));
        assert!(!budget.admits(1));

        let opened = Instant::now() - Duration::from_secs(1);
        let older = TimingBudget { opened, timed_samples: FIRST_SAMPLES.into(), ..budget };
        assert!(older.admits(1));
    }
}
