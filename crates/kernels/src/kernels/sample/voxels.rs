//! Trilinear reading of a volume at any places, as two bilinear readings of neighbouring slices.

use super::bilinear::{AT_ONCE, Room, blend_near};
use super::voxel_places::{Places, all_before, load};
use super::warp::with_fill;
use crate::array::View;
use crate::kernels::memory::prefetch;
use crate::kernels::simd::{LANES, Lanes, Vector};

/// A box of voxels in memory, which spans less than 4 GiB.
pub struct Voxels<'a> {
    /// Interleaved, from the box's corner.
    pub view: View<'a>,
    pub slice_stride: usize,
    pub size: [usize; 3],
    /// Its edge lies outside it too, and not a fill.
    pub clamps: bool,
}

impl Voxels<'_> {
    /// The bytes to the next voxel along each axis, or 0 where there is none.
    #[inline(always)]
    pub(super) fn strides(&self) -> [usize; 3] {
        let strides = [self.slice_stride, self.view.format.row_stride, self.view.format.pixel_stride()];
        [0, 1, 2].map(|axis| if self.size[axis] > 1 { strides[axis] } else { 0 })
    }

    /// The index of the last voxel along each axis.
    #[inline(always)]
    pub(super) fn last<V: Vector>(&self) -> [V; 3] {
        let [z, y, x] = self.size;
        [V::splat((z - 1) as f32), V::splat((y - 1) as f32), V::splat((x - 1) as f32)]
    }

    /// Of the voxels at these whole places.
    #[inline(always)]
    pub(super) fn offsets<V: Vector>(&self, at: [V; 3]) -> [u32; LANES] {
        let strides = self.strides();
        let mut offsets = [0u32; LANES];
        for axis in 0..3 {
            let indices = at[axis].to_i32();
            for lane in 0..LANES {
                offsets[lane] = offsets[lane].wrapping_add((indices[lane] as u32).wrapping_mul(strides[axis] as u32));
            }
        }
        offsets
    }
}

/// The first of two adjacent voxels along an axis, and their weights. One that lies outside weighs nothing.
#[inline(always)]
fn taps_at_edge<V: Vector>(at: V, last: V, len: usize) -> (V, [V; 2]) {
    let zero = V::splat(0.0);
    let one = V::splat(1.0);
    let first = at.floor().min(last - one).max(zero);
    let past = at - first;
    let second = if len == 1 { zero } else { past.min(one + one - past).max(zero) };
    (first, [(one - past).min(one + past).max(zero), second])
}

/// Working memory of [`read_row`].
pub struct Scratch {
    room: Room,
    /// What the second slice adds to each channel.
    planes: Vec<Lanes>,
}

impl Scratch {
    pub fn new(channels: usize) -> Scratch {
        Scratch { room: Room::new(), planes: vec![[0.0; LANES]; channels * AT_ONCE] }
    }
}

kernel! {
    /// Reads one row into planes. `fill` has a value for each channel. What lies `ahead` bytes on is needed soon.
    pub fn read_row(source: &Voxels, fill: &[f32], places: &Places, ahead: isize, scratch: &mut Scratch, planes: &mut [Lanes]) {
        let len = places[0].len();
        let zero = V::splat(0.0);
        let one = V::splat(1.0);
        let last = source.last::<V>();
        let behind = View { bytes: &source.view.bytes[source.strides()[0]..], ..source.view };
        let mut offsets = [[0; LANES]; AT_ONCE];
        let mut weights = [[[[0.0; LANES]; 4]; AT_ONCE]; 2];
        for start in (0..len).step_by(AT_ONCE) {
            let count = AT_ONCE.min(len - start);
            let mut outside = [zero; AT_ONCE];
            for group in 0..count {
                let at = load::<V>(places, start + group);
                let mut first = at;
                let mut taps = [[zero; 2]; 3];
                if all_before(at, last) {
                    for axis in 0..3 {
                        first[axis] = at[axis].floor();
                        taps[axis] = [one - (at[axis] - first[axis]), at[axis] - first[axis]];
                    }
                } else {
                    let mut inside = one;
                    for axis in 0..3 {
                        let at = if source.clamps { at[axis].max(zero).min(last[axis]) } else { at[axis] };
                        (first[axis], taps[axis]) = taps_at_edge(at, last[axis], source.size[axis]);
                        inside = inside * (taps[axis][0] + taps[axis][1]);
                    }
                    outside[group] = if source.clamps { zero } else { one - inside };
                }
                offsets[group] = source.offsets(first);
                for corner in 0..4 {
                    let in_plane = taps[1][corner / 2] * taps[2][corner % 2];
                    (in_plane * taps[0][0]).store(&mut weights[0][group][corner]);
                    (in_plane * taps[0][1]).store(&mut weights[1][group][corner]);
                }
            }
            let offsets = &offsets[..count];
            for &offset in offsets.as_flattened().iter().step_by(2) {
                prefetch(source.view.bytes, (offset as usize).wrapping_add_signed(ahead));
            }
            blend_near::<V>(&source.view, offsets, &weights[0], &mut scratch.room, &mut planes[start..], len);
            blend_near::<V>(&behind, offsets, &weights[1], &mut scratch.room, &mut scratch.planes, AT_ONCE);
            for channel in 0..source.view.format.channels {
                for group in 0..count {
                    let lanes = &mut planes[channel * len + start + group];
                    let inside = V::load(lanes) + V::load(&scratch.planes[channel * AT_ONCE + group]);
                    with_fill(inside, outside[group], fill[channel]).store(lanes);
                }
            }
        }
    }
}
