//! The connected parts of a mask.

use super::foreground::{Compute, runs_of};
use super::value::Raster;
use crate::array::Fault;
use std::ops::Range;

/// Stretches of columns, each with its row, in reading order.
pub type Component = Vec<(usize, Range<usize>)>;

/// The earliest run that this one is joined to.
fn root(parents: &mut [usize], mut run: usize) -> usize {
    while parents[run] != run {
        parents[run] = parents[parents[run]];
        run = parents[run];
    }
    run
}

/// In the order of their first pixels. Pixels that touch, at a corner too, are one part if `class` gives the same for
/// their ids' bytes. Those for which it gives `None` are in no part.
pub fn parts(mask: &Raster, compute: Compute, class: impl Fn(&[u8]) -> Option<u64>) -> Result<Vec<Component>, Fault> {
    let pixels = compute(&mask.image)?;
    let size = mask.image.channels();
    let mut runs = Vec::new();
    let mut parents = Vec::new();
    let mut above = 0..0;
    for (y, row) in pixels.bytes().chunks_exact(mask.image.size()[1] * size).enumerate() {
        let first = runs.len();
        runs.extend(runs_of(row, size).filter_map(|(columns, id)| Some((y, columns, class(id)?))));
        parents.extend(first..runs.len());
        for run in first..runs.len() {
            let (_, columns, class) = &runs[run];
            above.start += above.clone().take_while(|&other| runs[other].1.end < columns.start).count();
            let touching = above.clone().take_while(|&other| runs[other].1.start <= columns.end);
            let beside = (run > first && runs[run - 1].1.end == columns.start).then(|| run - 1);
            for other in touching.chain(beside).filter(|&other| runs[other].2 == *class) {
                let [own, other] = [run, other].map(|run| root(&mut parents, run));
                parents[own.max(other)] = own.min(other);
            }
        }
        above = first..runs.len();
    }
    let mut parts: Vec<Component> = Vec::new();
    let mut numbers = vec![0; runs.len()];
    for (run, (y, columns, _)) in runs.into_iter().enumerate() {
        let root = root(&mut parents, run);
        if root == run {
            numbers[run] = parts.len();
            parts.push(Vec::new());
        }
        parts[numbers[root]].push((y, columns));
    }
    Ok(parts)
}
