//! The order of a mix: each global batch has the parts' shares, one part after another.

use super::cut::Cut;
use super::sampler::{Samplers, count_appearances};
use crate::array::Fault;
use crate::graph::{counted, limits};
use crate::loader::dataset::PartOfMix;

struct Stream {
    /// The index in the mix of the part's first sample.
    first: usize,
    samplers: Samplers,
    /// How many an epoch of the mix takes.
    taken: usize,
}

pub struct Mix {
    streams: Vec<Stream>,
    /// For each global batch, how many samples each part gives.
    counts: Vec<usize>,
}

/// For each batch, how many each part gives, until the first has given `samples`. Each count is the part's share of
/// a batch, rounded down or up; those that are furthest behind are rounded up.
fn apportion(shares: &[f64], batch: usize, samples: usize, drop_last: bool) -> Vec<usize> {
    let total: f64 = shares.iter().sum();
    // A tenth of 30 must be 3, and no hair less.
    let snapped = |quota: f64| if (quota - quota.round()).abs() < 1e-9 { quota.round() } else { quota };
    let quotas: Vec<f64> = shares.iter().map(|share| snapped(share / total * batch as f64)).collect();
    let mut fractional: Vec<usize> = (0..quotas.len()).filter(|&part| quotas[part].fract() > 0.0).collect();
    let mut behind = vec![0.0; quotas.len()];
    let mut all = Vec::new();
    let mut left = samples;
    while left > 0 {
        let mut counts: Vec<usize> = quotas.iter().map(|&quota| quota as usize).collect();
        fractional.iter().for_each(|&part| behind[part] += quotas[part].fract());
        fractional.sort_by(|&one, &other| behind[other].total_cmp(&behind[one]).then(one.cmp(&other)));
        for &part in fractional.iter().take(batch.saturating_sub(counts.iter().sum())) {
            counts[part] += 1;
            behind[part] -= 1.0;
        }
        if counts[0] > left {
            if drop_last {
                break;
            }
            let kept = left as f64 / counts[0] as f64;
            counts.iter_mut().for_each(|count| *count = (*count as f64 * kept).round() as usize);
        }
        left -= counts[0];
        all.extend(counts);
    }
    all
}

impl Mix {
    /// `is_cut_again` if buckets will make other batches of these samples.
    pub fn new(parts: &[PartOfMix], cut: Cut, is_cut_again: bool) -> Result<Mix, Fault> {
        let stream = |PartOfMix { dataset, .. }: &PartOfMix| {
            let config = dataset.pipeline.config();
            Stream { first: dataset.first, samplers: Samplers::new(&config.data, config.seed, dataset), taken: 0 }
        };
        let mut streams: Vec<Stream> = parts.iter().map(stream).collect();
        let shares: Vec<f64> = parts.iter().map(|part| part.share).collect();
        let samples = streams[0].samplers.len;
        let about = samples as f64 * shares.iter().sum::<f64>() / shares[0];
        limits::admit_samples(about as usize).map_err(|fault| fault.within("an epoch of `mix`"))?;
        let counts = apportion(&shares, cut.global_batch(), samples, cut.drop_last && !is_cut_again);
        for (place, stream) in streams.iter_mut().enumerate() {
            stream.taken = counts.iter().skip(place).step_by(parts.len()).sum();
            if stream.taken == 0 && !counts.is_empty() {
                return Err(Fault::usage(format!(
                    "an epoch ends with the {} of `{}`, before `{}` has given one; raise its `share`, or put it first",
                    counted(samples, "sample"),
                    parts[0].name,
                    parts[place].name
                )));
            }
        }
        Ok(Mix { streams, counts })
    }

    pub fn len(&self) -> usize {
        self.streams.iter().map(|stream| stream.taken).sum()
    }

    /// Whether every epoch has the same samples.
    pub fn is_steady(&self) -> bool {
        self.streams.iter().all(|Stream { samplers, taken, .. }| samplers.is_steady() && taken % samplers.len == 0)
    }

    pub fn order(&self, epoch: u64, round: usize) -> Vec<usize> {
        let stream = |(place, Stream { first, samplers, taken }): (usize, &'_ Stream)| {
            let len = samplers.len as u128;
            // The first part begins anew with each epoch. The others go on where the last one left them.
            let start = u128::from(epoch) * if place == 0 { len } else { *taken as u128 };
            let own_epochs = (start / len..).flat_map(|own| samplers.positions(own as u64, round));
            let positions = own_epochs.skip((start % len) as usize).take(*taken);
            positions.map(|position| first + position).collect::<Vec<_>>().into_iter()
        };
        let mut streams: Vec<_> = self.streams.iter().enumerate().map(stream).collect();
        let mut order = Vec::with_capacity(self.len());
        for counts in self.counts.chunks(streams.len()) {
            streams.iter_mut().zip(counts).for_each(|(stream, &count)| order.extend(stream.take(count)));
        }
        let samples = self.streams.iter().map(|stream| stream.samplers.samples).sum();
        count_appearances(&mut order, samples, round);
        order
    }
}
