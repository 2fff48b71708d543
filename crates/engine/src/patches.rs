//! Moves a picture's values into rows of patches.

use crate::array::{Shape, View};
use crate::graph::Patches;

/// The `[top, left]` of each patch, in the order of the rows.
fn corners(shape: Shape, Patches { size, group, .. }: Patches) -> impl Iterator<Item = [usize; 2]> {
    let side = size * group;
    let across = shape.width / side;
    (0..shape.height / side * across).flat_map(move |square| {
        let [top, left] = [square / across * side, square % across * side];
        (0..group * group).map(move |patch| [top + patch / group * size, left + patch % group * size])
    })
}

/// Lines this short are copied faster in fixed pieces, of which the last overlaps, than by a call.
#[inline(always)]
fn copy_line(from: &[u8], to: &mut [u8]) {
    const PIECE: usize = 32;
    let len = to.len();
    if (PIECE..=2 * PIECE).contains(&len) {
        to[..PIECE].copy_from_slice(&from[..PIECE]);
        to[len - PIECE..].copy_from_slice(&from[len - PIECE..len]);
    } else {
        to.copy_from_slice(&from[..len]);
    }
}

/// `out` may have more rows than there are patches, and those become zero.
pub fn write_patches(picture: View, shape: Shape, patches: Patches, out: &mut [u8]) {
    let format = picture.format;
    let planes = if format.is_planar() { shape.channels } else { 1 };
    let line_len = patches.size * format.pixel_stride();
    let frame_len = patches.size * line_len;
    let plane_len = patches.frames.unwrap_or(1) * frame_len;
    let mut rows = out.chunks_exact_mut(planes * plane_len);
    for ([top, left], row) in corners(shape, patches).zip(&mut rows) {
        for (plane, frames) in row.chunks_exact_mut(plane_len).enumerate() {
            let corner = &picture.bytes[plane * format.plane_stride.unwrap_or(0) + format.offset(top, left)..];
            for (y, line) in frames[..frame_len].chunks_exact_mut(line_len).enumerate() {
                copy_line(&corner[y * format.row_stride..], line);
            }
            (frame_len..plane_len).step_by(frame_len).for_each(|start| frames.copy_within(..frame_len, start));
        }
    }
    rows.for_each(|row| row.fill(0));
}
