//! Which neighbouring ranges of an object are fetched as one.

use std::ops::Range;

/// A longer request would make the first of its ranges wait for the last.
const LONGEST: u64 = 4 << 20;
/// What lies between two members of a tar.
const SMALL_GAP: u64 = 4 << 10;
/// A gap may also be this many times shorter than the range after it. It may hold other ranks' samples.
const WASTE: u64 = 8;

/// `ranges` are sorted. Returns the places in it that each request has.
pub fn merged(ranges: &[Range<u64>]) -> Vec<Range<usize>> {
    let mut requests: Vec<Range<usize>> = Vec::new();
    let mut end = 0;
    for (place, range) in ranges.iter().enumerate() {
        let is_near = range.start.saturating_sub(end) <= SMALL_GAP.max((range.end - range.start) / WASTE);
        match requests.last_mut() {
            Some(last) if range.end <= end || (is_near && range.end - ranges[last.start].start <= LONGEST) => {
                last.end = place + 1;
                end = end.max(range.end);
            }
            _ => {
                requests.push(place..place + 1);
                end = range.end;
            }
        }
    }
    requests
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_ranges_join_until_the_request_is_long() {
        const M: u64 = 1 << 20;
        let ranges = [0..100, 50..60, 4000..5000, 20_000..21_000, M..2 * M, 2 * M + 9000..4 * M, 4 * M..6 * M];
        assert_eq!(merged(&ranges), [0..3, 3..4, 4..6, 6..7]);
    }
}
