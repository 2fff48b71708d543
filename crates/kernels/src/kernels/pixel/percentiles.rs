//! Percentiles without a sort: one pass counts values by their leading bits, and a second collects the few that
//! share those bits with a wanted rank.

use std::ops::RangeInclusive;

/// The sign, the exponent and two bits more.
const BITS: u32 = 11;
const BINS: usize = 1 << BITS;

/// Higher values lie in higher bins.
#[inline(always)]
fn bin(value: f32) -> usize {
    let bits = value.to_bits();
    let flips = ((bits as i32 >> 31) as u32) | (1 << 31);
    ((bits ^ flips) >> (32 - BITS)) as usize
}

/// The search for one percentile.
struct Search {
    /// They hold the two values between which it lies.
    bins: RangeInclusive<usize>,
    /// Its place among the values of those bins, if they were sorted.
    rank: f64,
    values: Vec<f32>,
}

impl Search {
    fn new(counts: &[usize; BINS], percentile: f64) -> Search {
        let total: usize = counts.iter().sum();
        let rank = percentile / 100.0 * total.saturating_sub(1) as f64;
        let [first, last] = [rank.floor(), rank.ceil()].map(|rank| {
            let mut passed = 0;
            let reaches = |count: &usize| {
                passed += count;
                passed > rank as usize
            };
            counts.iter().position(reaches).unwrap_or(0)
        });
        let below: usize = counts[..first].iter().sum();
        let values = Vec::with_capacity(counts[first..=last].iter().sum());
        Search { bins: first..=last, rank: rank - below as f64, values }
    }

    fn finish(mut self) -> f32 {
        if self.values.is_empty() {
            return f32::NAN;
        }
        let (_, &mut lower, higher) = self.values.select_nth_unstable_by(self.rank as usize, f32::total_cmp);
        let upper = higher.iter().copied().reduce(f32::min).unwrap_or(lower);
        (f64::from(lower) + (f64::from(upper) - f64::from(lower)) * self.rank.fract()) as f32
    }
}

/// Two percentiles of each of the interleaved channels, linear between ranks as in NumPy. NaN and infinity are passed
/// over, and a channel that has nothing else gives NaN.
pub fn percentiles(values: &[f32], channels: usize, wanted: [f64; 2]) -> Vec<[f32; 2]> {
    let mut counts = vec![[0; BINS]; channels];
    for pixel in values.chunks_exact(channels) {
        for (counts, &value) in counts.iter_mut().zip(pixel) {
            counts[bin(value)] += usize::from(value.is_finite());
        }
    }
    let mut searches: Vec<_> =
        counts.iter().map(|counts| wanted.map(|percentile| Search::new(counts, percentile))).collect();
    for pixel in values.chunks_exact(channels) {
        for (searches, &value) in searches.iter_mut().zip(pixel) {
            for search in searches {
                if search.bins.contains(&bin(value)) && value.is_finite() {
                    search.values.push(value);
                }
            }
        }
    }
    searches.into_iter().map(|pair| pair.map(Search::finish)).collect()
}
