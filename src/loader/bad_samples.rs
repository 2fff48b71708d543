//! The samples that were found bad, as runs, so that a long run is passed over at once.

use std::collections::BTreeMap;

/// From each run's first index to the one after its last.
#[derive(Clone, Default)]
pub struct BadSamples(BTreeMap<usize, usize>);

impl BadSamples {
    pub fn add(&mut self, index: usize) {
        if self.next_unknown(index) == index {
            let end = self.0.remove(&(index + 1)).unwrap_or(index + 1);
            let before = self.0.range(..index).next_back().filter(|(_, its_end)| **its_end == index);
            self.0.insert(before.map_or(index, |(start, _)| *start), end);
        }
    }

    /// The first index from `index` on that is not known to be bad.
    pub fn next_unknown(&self, index: usize) -> usize {
        self.0.range(..=index).next_back().map_or(index, |(_, &end)| end.max(index))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_join_into_one_run() {
        let mut bad = BadSamples::default();
        [5, 3, 4, 4, 8].into_iter().for_each(|index| bad.add(index));
        assert_eq!([2, 3, 5, 6, 8].map(|index| bad.next_unknown(index)), [2, 6, 6, 6, 9]);
        assert_eq!(bad.0.len(), 2);
    }
}
