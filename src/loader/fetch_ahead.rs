//! Has remote data fetched many batches before it is needed.
//!
//! Batches are asked for in bursts, so that neighbours in a shard come in one request even when they are shuffled.

use super::dataset::Dataset;
use crate::engine::DataError;
use crate::store::Lease;
use crate::store::interface::Extent;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

/// The first burst is short, for a caller who only takes a look, or stops as the next epoch is begun for it. Each
/// later one is twice as long, up to both limits.
const FIRST_SAMPLES: usize = 128;
const FIRST_OF_EPOCH: usize = 32;
const MOST_SAMPLES: usize = 2048;
const MOST_BYTES: u64 = 192 << 20;

#[derive(Default)]
struct Bursts {
    leases: BTreeMap<usize, Vec<Lease>>,
    latest: Range<usize>,
    /// In the latest.
    samples: usize,
    /// The batch that was begun last.
    reached: usize,
}

/// For the batches of one epoch. What is still on its way ends with it.
#[derive(Default)]
pub struct FetchAhead(Mutex<Bursts>);

impl FetchAhead {
    /// Returns what holds this batch's bytes. `planned` gives a batch's indices, and none after the last. This
    /// rank has about `share` samples.
    pub fn reach(
        &self,
        dataset: &Dataset,
        batch: usize,
        share: usize,
        planned: impl Fn(usize) -> Vec<usize>,
    ) -> Result<Vec<Lease>, DataError> {
        // Never waited for: a fork can leave it locked. A batch that is passed over fetches for itself.
        let Some(mut bursts) = dataset.is_remote.then(|| self.0.try_lock().ok()).flatten() else {
            return Ok(Vec::new());
        };
        let Bursts { leases, latest, samples, reached } = &mut *bursts;
        // So many batches may be begun out of turn.
        let slack = dataset.pipeline.threads().count() * 4;
        let has_jumped = std::mem::replace(reached, batch).abs_diff(batch) > slack;
        if has_jumped || (batch < latest.end && leases.is_empty()) {
            leases.clear();
            *latest = batch..batch;
            *samples = 0;
        }
        while batch >= latest.start.midpoint(latest.end) {
            let wanted = (2 * *samples).clamp((share / FIRST_OF_EPOCH).clamp(1, FIRST_SAMPLES), MOST_SAMPLES);
            let start = latest.end.max(batch);
            let burst = dataset.guard(|| Ok::<_, DataError>(Burst::of(dataset, start, wanted, &planned)))?;
            if burst.batches == 0 {
                break;
            }
            *latest = start..start + burst.batches;
            *samples = burst.samples;
            for (leaf, groups) in dataset.leaves().zip(burst.extents) {
                for (batch, lease) in (start..).zip(leaf.store().fetch_ahead(groups)) {
                    leases.entry(batch).or_default().push(lease);
                }
            }
        }
        // Those of batches that were passed over.
        *leases = leases.split_off(&batch.saturating_sub(slack));
        Ok(leases.remove(&batch).unwrap_or_default())
    }
}

struct Burst {
    batches: usize,
    samples: usize,
    /// For each leaf of the dataset, and in it for each batch.
    extents: Vec<Vec<Vec<Extent>>>,
}

impl Burst {
    /// The batches from `start` on.
    fn of(dataset: &Dataset, start: usize, samples: usize, planned: impl Fn(usize) -> Vec<usize>) -> Burst {
        let mut burst = Burst { batches: 0, samples: 0, extents: dataset.leaves().map(|_| Vec::new()).collect() };
        let mut seen = FxHashSet::default();
        let mut bytes = 0;
        while burst.samples < samples && bytes < MOST_BYTES {
            let indices: Vec<usize> =
                planned(start + burst.batches).iter().map(|index| index % dataset.len()).collect();
            if indices.is_empty() {
                break;
            }
            burst.batches += 1;
            burst.samples += indices.len();
            for ((leaf, extents), groups) in dataset.leaves().zip(dataset.extents(&indices)).zip(&mut burst.extents) {
                let new = extents.iter().filter(|&extent| seen.insert(extent.clone()));
                bytes += new.map(|extent| leaf.store().weigh(extent)).sum::<u64>();
                groups.push(extents);
            }
        }
        burst
    }
}
