//! The samples that were found bad, as runs, so that a long run is passed over at once.

use crate::engine::DataError;
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Default)]
pub struct BadSamples {
    /// From each run's first index to the one after its last.
    runs: BTreeMap<usize, usize>,
    /// Those that no delivered batch has told of yet.
    reasons: BTreeMap<usize, DataError>,
}

impl BadSamples {
    pub fn add(&mut self, index: usize, reason: DataError) {
        if self.next_unknown(index) == index {
            self.reasons.insert(index, reason);
            let end = self.runs.remove(&(index + 1)).unwrap_or(index + 1);
            let before = self.runs.range(..index).next_back().filter(|(_, its_end)| **its_end == index);
            self.runs.insert(before.map_or(index, |(start, _)| *start), end);
        }
    }

    pub fn take_reasons(&mut self, run: Range<usize>) -> Vec<(usize, DataError)> {
        let indices: Vec<usize> = self.reasons.range(run).map(|(index, _)| *index).collect();
        indices.iter().filter_map(|index| self.reasons.remove_entry(index)).collect()
    }

    /// The first index from `index` on that is not known to be bad.
    pub fn next_unknown(&self, index: usize) -> usize {
        self.runs.range(..=index).next_back().map_or(index, |(_, &end)| end.max(index))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_join_into_one_run() {
        let mut bad = BadSamples::default();
        [5, 3, 4, 4, 8].into_iter().for_each(|index| bad.add(index, crate::array::Fault::damaged("bad").into()));
        assert_eq!([2, 3, 5, 6, 8].map(|index| bad.next_unknown(index)), [2, 6, 6, 6, 9]);
        assert_eq!(bad.runs.len(), 2);
        assert_eq!([4..9, 0..9].map(|run| bad.take_reasons(run).len()), [3, 1]);
    }
}
