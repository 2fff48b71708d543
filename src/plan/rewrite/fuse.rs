//! The rewrites. They pair primitives, never operators, and keep the meaning exactly.

use crate::kernels::resample::taps::Taps;
use crate::plan::image::map::Map;
use crate::plan::image::selection::{Axis, Selection};
use crate::plan::image::{Image, Primitive};
use std::collections::HashSet;

/// One trip over pixels: a head makes rows, and maps change them on the way to the output.
pub struct Pass<'a> {
    pub head: &'a Image,
    /// The pixels of the head that are wanted.
    pub selection: Selection,
    /// `Map` and `Reduce` nodes, the last to apply first.
    pub maps: Vec<&'a Image>,
}

/// Folds selections into each other and moves them before maps, up to an image that is `kept` in memory.
/// A reduce's own input is not narrowed, so no crop moves before it.
pub fn fuse<'a>(image: &'a Image, selection: Selection, kept: impl Fn(&Image) -> bool) -> Pass<'a> {
    let mut pass = Pass { head: image, selection, maps: Vec::new() };
    while !kept(pass.head) {
        let head: &'a Image = pass.head;
        pass.head = match &head.primitive {
            Primitive::Select(input, inner) => {
                pass.selection = pass.selection.through(inner);
                input
            }
            Primitive::Map(input, _) | Primitive::Reduce { input, .. } => {
                pass.maps.push(head);
                input
            }
            _ => break,
        };
    }
    pass
}

/// Appends `next`, merging neighbouring levels into one.
pub fn push_map(maps: &mut Vec<Map>, next: &Map) {
    match (maps.last_mut(), next) {
        (Some(Map::Levels(levels)), Map::Levels(next)) => {
            levels.iter_mut().zip(next).for_each(|(level, next)| *level = level.then(next));
        }
        _ => maps.push(next.clone()),
    }
}

/// The input pixels that a resample's taps, down and across, read. The taps then count within those pixels.
pub fn narrow_resample([down, across]: &mut [Taps; 2], transposed: bool) -> Selection {
    // Skipping a row is free, but picking columns costs a copy of each pixel.
    Selection { rows: narrow(down, 1), columns: narrow(across, 4), transposed }
}

/// The inputs that `taps` read: their hull, or just themselves if the hull is over `sparseness` times as long.
fn narrow(taps: &mut Taps, sparseness: usize) -> Axis {
    let start = taps.spans.iter().map(|span| span.start).min().unwrap_or(0);
    let len = taps.spans.iter().map(|span| span.start + span.count - start).max().unwrap_or(0) as usize;
    taps.spans.iter_mut().for_each(|span| span.start -= start);
    if taps.spans.iter().map(|span| span.count as usize).sum::<usize>() * sparseness >= len {
        return Axis::run(start as usize, len);
    }
    let mut used: Vec<usize> = taps.spans.iter().flat_map(|span| span.inputs()).collect();
    used.sort_unstable();
    used.dedup();
    for span in &mut taps.spans {
        span.start = used.partition_point(|&input| input < span.start as usize) as u32;
    }
    Axis::of(used.iter().map(|input| input + start as usize))
}

/// Maps over memory up to this many are cheaper to repeat than to store.
const CHEAP_MAPS: usize = 3;

/// The identities of the images that several passes read and that are worth computing once.
pub fn worth_keeping<'a>(outputs: impl Iterator<Item = &'a Image>) -> Vec<usize> {
    fn visit(image: &Image, seen: &mut HashSet<usize>, kept: &mut Vec<usize>) {
        // The tiles of a grid were computed in an earlier stage, or are read sparsely.
        if image.is_in_memory()
            || matches!(image.primitive, Primitive::Grid { .. } | Primitive::Fill(_) | Primitive::Noise(_))
        {
            return;
        }
        if seen.insert(image.identity()) {
            return image.for_each_input(|input| visit(input, seen, kept));
        }
        let pass = fuse(image, Selection::whole(image.size()), |other| kept.contains(&other.identity()));
        let in_memory = pass.head.is_in_memory() || kept.contains(&pass.head.identity());
        let grid = matches!(pass.head.primitive, Primitive::Grid { .. });
        if !(in_memory || grid) || pass.maps.len() > CHEAP_MAPS {
            kept.push(image.identity());
        }
    }
    let (mut seen, mut kept) = (HashSet::new(), Vec::new());
    outputs.for_each(|output| visit(output, &mut seen, &mut kept));
    kept
}
