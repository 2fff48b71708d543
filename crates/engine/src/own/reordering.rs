//! Whose objects each sample has after a step on the batch. The padded arrays do not tell how many rows are objects.

use crate::array::{Fault, Tensor};

/// One sample's rows with their padding, each as the bits of its numbers, so that NaN equals NaN.
type Rows = Vec<Vec<u64>>;

/// A field of boxes, polygons or keypoints, as a step gets it.
pub struct Objects {
    samples: Vec<Rows>,
    counts: Vec<usize>,
}

fn samples_of(stacked: &Tensor) -> Vec<Rows> {
    let rows_of = |place| {
        let sample = stacked.view().slice(place).to_tensor();
        (0..sample.shape[0]).map(|row| sample.view().slice(row).values().map(f64::to_bits).collect()).collect()
    };
    if stacked.shape.len() < 2 { Vec::new() } else { (0..stacked.shape[0]).map(rows_of).collect() }
}

fn is_blank(row: &[u64]) -> bool {
    row.iter().map(|&bits| f64::from_bits(bits)).all(|number| number == 0.0 || number.is_nan())
}

fn sorted(counts: &[usize]) -> Vec<usize> {
    let mut counts = counts.to_vec();
    counts.sort_unstable();
    counts
}

impl Objects {
    pub fn new(stacked: &Tensor, counts: Vec<usize>) -> Objects {
        Objects { samples: samples_of(stacked), counts }
    }

    /// For each sample of the step's `result`, the sample whose objects it has.
    pub fn origins(&self, name: &str, result: &Tensor) -> Result<Vec<usize>, Fault> {
        let result = samples_of(result);
        let unmoved = Vec::from_iter(0..self.counts.len());
        // A wrong shape has an error of its own.
        if result.len() != unmoved.len() || result.len() != self.samples.len() {
            return Ok(unmoved);
        }
        let [got, gave] = [&self.samples, &result].map(|samples| samples[0].len());
        if gave > got {
            return Err(Fault::step(format!(
                "it got `{name}` padded to {got} rows and gave {gave}, so nothing tells which are objects; add objects \
                 in a step without `batch`"
            )));
        }
        let origin = |&place: &usize| {
            let mut candidates = std::iter::once(place).chain(0..result.len());
            candidates.find(|&other| self.samples[other] == result[place]).unwrap_or(place)
        };
        let origins: Vec<usize> = unmoved.iter().map(origin).collect();
        // A sample that was blanked looks like an empty one, and so proves nothing.
        let has_moved = |place: usize| origins[place] != place && !result[place].iter().all(|row| is_blank(row));
        let origins = if (0..result.len()).any(has_moved) { origins } else { unmoved };
        let counts: Vec<usize> = origins.iter().map(|&origin| self.counts[origin]).collect();
        if gave == got && self.has_padding_elsewhere(&result, &counts) {
            return Err(Fault::step(format!(
                "it moved `{name}` between samples and also changed them, so their counts cannot follow; reorder the \
                 samples in one step, and change them in another"
            )));
        }
        Ok(origins)
    }

    /// Whether equal last rows leave the batch's counts, but in another order than `counts`.
    fn has_padding_elsewhere(&self, result: &[Rows], counts: &[usize]) -> bool {
        let padding: Vec<_> = result.iter().zip(counts).flat_map(|(rows, &count)| rows.iter().skip(count)).collect();
        let is_even = padding.windows(2).all(|pair| pair[0] == pair[1]);
        let shows_reordering = |filler: &Vec<u64>| {
            let count = |rows: &Rows| rows.iter().rposition(|row| row != filler).map_or(0, |last| last + 1);
            let shown: Vec<usize> = result.iter().map(count).collect();
            shown != counts && sorted(&shown) == sorted(&self.counts)
        };
        // Arithmetic turns the zeros into any other row, which only its repeats then give away.
        let may_be_filler = |row: &&Vec<u64>| is_blank(row) || !is_even;
        result.iter().filter_map(|rows| rows.last()).filter(may_be_filler).any(shows_reordering)
    }
}
