//! Joins selections and maps to the pass before them.

use super::switches::{Rewrite, Rewrites};
use crate::kernels::resample::taps::Taps;
use crate::plan::image::map::Map;
use crate::plan::image::selection::{Axis, Selection};
use crate::plan::image::{Image, Primitive};

/// An image as a head that makes rows, and the selections and maps that are folded into it.
pub struct Folded<'a> {
    pub head: &'a Image,
    /// The pixels of the head that are wanted.
    pub selection: Selection,
    /// `Map` and `Reduce` nodes, the last to apply first.
    pub maps: Vec<&'a Image>,
}

/// Folds selections into each other and moves them before maps, up to an image that is `kept` in memory.
/// A reduce's own input is not narrowed, so no crop moves before it.
pub fn fuse<'a>(image: &'a Image, selection: Selection, kept: impl Fn(&Image) -> bool) -> Folded<'a> {
    let mut folded = Folded { head: image, selection, maps: Vec::new() };
    while !kept(folded.head) {
        let head: &'a Image = folded.head;
        folded.head = if let Primitive::Select(input, inner) = &head.primitive {
            folded.selection = folded.selection.through(inner);
            input
        } else if let Primitive::Map(input, _) | Primitive::Reduce { input, .. } = &head.primitive {
            folded.maps.push(head);
            input
        } else {
            break;
        };
    }
    folded
}

/// Appends `next`, merging neighbouring levels into one.
pub fn push_map(maps: &mut Vec<Map>, next: &Map, rewrites: Rewrites) {
    match (maps.last_mut(), next) {
        (Some(Map::Levels(levels)), Map::Levels(next)) if rewrites.allow(Rewrite::MergeLevels) => {
            levels.iter_mut().zip(next).for_each(|(level, next)| *level = level.then(next));
        }
        _ => maps.push(next.clone()),
    }
}

/// The run of inputs that `taps` read. They then count within it.
pub fn trim(taps: &mut Taps) -> Axis {
    let start = taps.spans.iter().map(|span| span.start).min().unwrap_or(0);
    taps.spans.iter_mut().for_each(|span| span.start -= start);
    Axis::run(start as usize, taps.spans.iter().map(|span| span.inputs().end).max().unwrap_or(0))
}

/// Just the inputs that `taps` read, if their trimmed `run` is over `sparseness` times as long.
pub fn thin(taps: &mut Taps, run: Axis, sparseness: usize, rewrites: Rewrites) -> Axis {
    let read: usize = taps.spans.iter().map(|span| span.count as usize).sum();
    if read * sparseness >= run.len() || !rewrites.allow(Rewrite::ThinResample) {
        return run;
    }
    let mut used: Vec<usize> = taps.spans.iter().flat_map(|span| span.inputs()).collect();
    used.sort_unstable();
    used.dedup();
    for span in &mut taps.spans {
        span.start = used.partition_point(|&input| input < span.start as usize) as u32;
    }
    Axis::of(used.iter().map(|&input| run.get(input)))
}
