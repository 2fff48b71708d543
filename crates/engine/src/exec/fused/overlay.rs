//! The pass that lays one image over another, through a stencil.

use super::state::{Destination, Fused, Job};
use crate::array::{DType, Format, Region, Shape, View, ViewMut};
use crate::exec::render::{Rendered, scratch};
use crate::plan::field::foreground::runs_of;
use crate::plan::{Image, Map, Selection};

fn copy_through(stencil: &[u8], shape: Shape, from: View, out: ViewMut) {
    let planes = if from.format.is_planar() { shape.channels } else { 1 };
    let size = from.format.pixel_stride();
    for (y, row) in stencil.chunks_exact(shape.width).take(shape.height).enumerate() {
        for (columns, _) in runs_of(row, 1).filter(|(_, byte)| byte[0] != 0) {
            for plane in 0..planes {
                let [source, target] = [from.format, out.format]
                    .map(|format| format.offset(y, columns.start) + plane * format.plane_stride.unwrap_or(0));
                out.bytes[target..][..columns.len() * size]
                    .copy_from_slice(&from.bytes[source..][..columns.len() * size]);
            }
        }
    }
}

impl<'a> Fused<'a> {
    /// Both images are finished as the destination wants them, so only bytes are chosen.
    pub fn overlay(
        &mut self,
        [under, over, stencil]: [&'a Image; 3],
        corner: [usize; 2],
        wanted: Selection,
        maps: &[Map],
        to: Destination,
    ) -> Rendered<Job<'a>> {
        let mut patches = Vec::new();
        for (at, part) in wanted.within(Region { corner, size: over.size() }) {
            let holes = self.compute(stencil, part.clone(), DType::U8)?;
            patches.push((
                at,
                part.size(),
                holes,
                self.job(self.fuse(over, part), maps, Destination { is_packed: true, ..to })?,
            ));
        }
        let ground = self.job(self.fuse(under, wanted), maps, to)?;
        Ok(Box::new(move |fused, mut out| {
            ground(fused, out.at(0, 0))?;
            for ([y, x], size, holes, job) in patches {
                let shape = Shape::new(size, out.format.channels);
                let dtype = out.format.dtype;
                let mut patch = scratch(shape, dtype)?;
                let format = Format::packed(shape, dtype, out.format.is_planar());
                job(fused, ViewMut { bytes: patch.bytes_mut(), format })?;
                copy_through(holes.view().bytes, shape, View { bytes: patch.bytes(), format }, out.at(y, x));
            }
            Ok(())
        }))
    }
}
