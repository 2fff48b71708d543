//! Which rectangle of its inputs each primitive reads for a rectangle of its output.

use super::selection::Selection;
use super::{Image, Primitive};
use crate::array::Region;

impl Image {
    /// An input that plays no part in `wanted` is not visited.
    pub fn for_each_need<'a>(&'a self, wanted: Region, mut visit: impl FnMut(&'a Image, Region)) {
        let whole = |image: &Image| Region::whole(image.size());
        match &self.primitive {
            Primitive::Input { .. } | Primitive::Stored(..) | Primitive::Fill(_) | Primitive::Noise(_) => {}
            Primitive::Unread { .. } => {}
            // Its input has been narrowed in three dimensions.
            Primitive::Voxels(input, _) => visit(input, whole(input)),
            Primitive::Map(input, _) | Primitive::Shared { input, .. } => visit(input, wanted),
            Primitive::Combine(terms, _) => terms.iter().for_each(|term| visit(term, wanted)),
            Primitive::Select(input, selection) => visit(input, Selection::of(wanted).through(selection).hull()),
            Primitive::Resample(input, filters) => {
                let read = Region::spanning([0, 1].map(|axis| filters[axis].reach(wanted.along(axis))));
                read.into_iter().for_each(|region| visit(input, region));
            }
            Primitive::Warp(input, warp) => visit(input, warp.reach(wanted, input.size())),
            Primitive::Convolve(input, stencil) => visit(input, stencil.reach(wanted)),
            Primitive::Reduce { input, of, .. } => {
                visit(input, wanted);
                visit(of, whole(of));
            }
            Primitive::Paste(pieces) => {
                for (corner, piece) in pieces {
                    let seen = wanted.overlap(Region { corner: *corner, size: piece.size() });
                    seen.into_iter().for_each(|seen| visit(piece, seen.relative_to(*corner)));
                }
            }
            Primitive::Overlay { under, over, stencil, corner } => {
                visit(under, wanted);
                if let Some(seen) = wanted.overlap(Region { corner: *corner, size: over.size() }) {
                    [over, stencil].into_iter().for_each(|image| visit(image, seen.relative_to(*corner)));
                }
            }
            // A whole batch crops one grid, and reads its tiles in place by their common shape.
            Primitive::Grid { tiles, .. } => tiles.iter().for_each(|tile| visit(tile, whole(tile))),
            Primitive::Opaque(input, _) | Primitive::Gather { input, .. } => visit(input, whole(input)),
        }
    }
}
