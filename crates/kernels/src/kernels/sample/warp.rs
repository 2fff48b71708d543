//! Rows whose pixels each read the source at their own place.

use super::bilinear::{AT_ONCE, Room, blend_near, offsets_of};
use super::places::Places;
use crate::array::{Format, Region, View};
use crate::kernels::memory::prefetch;
use crate::kernels::simd::{Isa, LANES, Lanes, Vector};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What lies outside the picture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Border {
    /// `fill`. Masks and maps have their own.
    #[default]
    Constant,
    /// The nearest pixel of the edge.
    Edge,
    /// The picture, mirrored without repeating the edge.
    Mirror,
}

/// How a warp finds the value at a place.
#[derive(Clone, Copy, PartialEq)]
pub enum Sampling {
    Nearest,
    Bilinear,
    Bicubic,
}

pub struct WarpInput<'a> {
    /// Interleaved, from the corner of `region`.
    pub view: View<'a>,
    /// It holds every pixel that has any weight.
    pub region: Region,
    /// Of the whole picture.
    pub size: [usize; 2],
    pub sampling: Sampling,
    pub border: Border,
    /// One for each channel.
    pub fill: &'a [f32],
}

/// Places farther out than this, and NaN, are moved to it. Float32 counts exactly well beyond it.
pub const FARTHEST: f32 = (1 << 22) as f32;

/// One axis of a [`WarpInput`], on vectors.
#[derive(Clone, Copy)]
pub(super) struct Along<V> {
    border: Border,
    nearest: bool,
    len: usize,
    /// The first pixel of the region, and its last.
    held: [V; 2],
}

impl<V: Vector> Along<V> {
    #[inline(always)]
    pub fn of(source: &WarpInput, axis: usize) -> Self {
        let held = source.region.along(axis);
        let held = [V::splat(held.start as f32), V::splat((held.end - 1) as f32)];
        Along { border: source.border, nearest: source.sampling == Sampling::Nearest, len: source.size[axis], held }
    }

    /// As `taps`, which it equals, if every place has both its pixels in the region.
    #[inline(always)]
    fn inner_taps(&self, at: V) -> Option<(V, [V; 2])> {
        let at = if self.nearest { at.floor() } else { at - V::splat(0.5) };
        if !at.all_within(self.held[0], self.held[1]) {
            return None;
        }
        let first = at.floor();
        Some((first - self.held[0], [V::splat(1.0) - (at - first), at - first]))
    }

    /// The first of two adjacent pixels, counted in the region, and their weights.
    #[inline(always)]
    pub fn taps(&self, at: V) -> (V, [V; 2]) {
        if let Some(taps) = self.inner_taps(at) {
            return taps;
        }
        let zero = V::splat(0.0);
        let one = V::splat(1.0);
        let last = V::splat((self.len - 1) as f32);
        let at = at.max(V::splat(-FARTHEST)).min(V::splat(FARTHEST));
        let mut at = if self.nearest { at.floor() } else { at - V::splat(0.5) };
        if self.border == Border::Mirror {
            let period = (last + last).max(one);
            let folded = at - period * (at * (one / period)).floor();
            at = folded.min(period - folded).max(zero - folded);
        }
        if self.border != Border::Constant {
            at = at.max(zero).min(last);
        }
        // Each of two adjacent pixels weighs by its nearness, so one that is too far, or outside, weighs nothing.
        let first = at.floor().min(self.held[1] - one).max(self.held[0]);
        let past = at - first;
        let nearness = [(one - past).min(one + past).max(zero), past.min(one + one - past).max(zero)];
        // What has no weight reads the first pixel, which is in the cache, and far from the end of the bytes.
        let first = zero.if_below(nearness[0] + nearness[1], first - self.held[0], zero);
        (first, if self.len == 1 { [nearness[0], zero] } else { nearness })
    }
}

/// Adds the share of a pixel that lies outside. A fill of NaN marks only those with more than a rounding error there.
#[inline(always)]
pub(super) fn with_fill<V: Vector>(inside: V, outside: V, fill: f32) -> V {
    if fill.is_nan() {
        return V::splat(1e-6).if_below(outside, V::splat(fill), inside);
    }
    outside.mul_add(V::splat(fill), inside)
}

/// How many rows before they are read the source's cache lines are asked for.
const ROWS_AHEAD: usize = 12;

/// The bytes from what the middle of row `y` reads to what it reads `ROWS_AHEAD` later. Only speed depends on it.
pub fn bytes_ahead(isa: Isa, format: Format, places: &mut Places, y: usize) -> isize {
    let [now, later] = [y, y + ROWS_AHEAD].map(|y| places.find(isa, y).each_ref().map(|row| row[row.len() / 2][0]));
    let [across, down] = [0, 1].map(|axis| isize::from((later[axis] - now[axis]) as i16));
    down * format.row_stride as isize + across * format.pixel_stride() as isize
}

kernel! {
    /// Reads one row into planes.
    pub fn read_row(source: &WarpInput, at: &[Vec<Lanes>; 2], ahead: isize, planes: &mut [Lanes]) {
        let format = source.view.format;
        let len = at[0].len();
        let one = V::splat(1.0);
        let (rows, columns) = (Along::<V>::of(source, 0), Along::<V>::of(source, 1));
        let mut offsets = [[0; LANES]; AT_ONCE];
        let mut weights = [[[0.0; LANES]; 4]; AT_ONCE];
        let mut outside = [one; AT_ONCE];
        let mut room = Room::new();
        let has_fill = source.border == Border::Constant && source.fill.iter().any(|&value| value != 0.0);
        for (chunk, (xs, ys)) in at[0].chunks(AT_ONCE).zip(at[1].chunks(AT_ONCE)).enumerate() {
            for (group, (x, y)) in xs.iter().zip(ys).enumerate().take(AT_ONCE) {
                let (row, down) = rows.taps(V::load(y));
                let (column, across) = columns.taps(V::load(x));
                offsets[group] = offsets_of(format, [row.to_i32(), column.to_i32()]);
                for corner in 0..4 {
                    (down[corner / 2] * across[corner % 2]).store(&mut weights[group][corner]);
                }
                outside[group] = one - (down[0] + down[1]) * (across[0] + across[1]);
            }
            for &offset in offsets[..xs.len()].as_flattened().iter().step_by(LANES / 2) {
                prefetch(source.view.bytes, (offset as usize).wrapping_add_signed(ahead));
            }
            let planes = &mut planes[chunk * AT_ONCE..];
            blend_near::<V>(&source.view, &offsets[..xs.len()], &weights, &mut room, planes, len);
            for (channel, &fill) in source.fill.iter().enumerate().filter(|_| has_fill) {
                for (lanes, outside) in planes[channel * len..][..xs.len()].iter_mut().zip(outside) {
                    with_fill(V::load(lanes), outside, fill).store(lanes);
                }
            }
        }
    }
}
