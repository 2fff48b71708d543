//! An image's gradient at scattered points.
//!
//! Sobel and the bilinear read are one filter of 4×4 pixels. Each point's rows are summed on vectors, and then the
//! columns of sixteen points at once. The mirrored border is folded into the weights, so the image is read in place.

use super::points::{Between, locate, mirror, write_pixels};
use crate::array::Shape;
use crate::kernels::simd::{Aligned, LANES, Lanes, Vector};

/// The vectors of points that go through one stage before any goes through the next. A stage waits for its own
/// results, so the processor needs several at once.
const GROUPS: usize = 4;

/// Along one axis, the weights of the four pixels that each of 16 points reads.
#[derive(Clone, Copy)]
struct Stencil {
    smooth: [Lanes; 4],
    /// Of the third less the first, and of the fourth less the second.
    slope: [Lanes; 2],
}

/// Sixteen points.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Located {
    /// Of the upper left pixels.
    starts: [u32; LANES],
    down: Stencil,
    across: Stencil,
}

/// Also gives the first of the four pixels. `len` is at least 4.
#[inline(always)]
fn stencil<V: Vector>(Between { second, weights }: Between<V>, len: usize) -> (Stencil, [i32; LANES]) {
    let zero = V::splat(0.0);
    let two = V::splat(2.0);
    let first = (second - two).max(zero).min(V::splat((len - 4) as f32));
    // In `0..=4`, so the outer two shares need a comparison less.
    let place = second - first;
    let mut shares = [zero; 4];
    for k in 0..4 {
        let as_first = if k == 3 { weights[0] } else { place.if_below(V::splat(k as f32 + 2.0), weights[0], zero) };
        let share = place.if_below(V::splat(k as f32 + 1.0), weights[1], as_first);
        shares[k] = if k == 0 { share } else { place.if_below(V::splat(k as f32), zero, share) };
    }
    // The outer two have a share only at the image's edge, where the mirror doubles a neighbour and levels the slope.
    let [a, b, c, d] = shares;
    let smooth = [a.mul_add(two, b), (a + b).mul_add(two, c), (c + d).mul_add(two, b), d.mul_add(two, c)];
    let smooth = [smooth[0].lanes(), smooth[1].lanes(), smooth[2].lanes(), smooth[3].lanes()];
    (Stencil { smooth, slope: [b.lanes(), c.lanes()] }, first.to_i32())
}

#[inline(always)]
fn locate_stencils<V: Vector>(positions: &[[f32; 2]], shape: Shape) -> Located {
    let [y, x] = locate::<V>(positions, shape.size());
    let (down, ys) = stencil(y, shape.height);
    let (across, xs) = stencil(x, shape.width);
    let mut starts = [0; LANES];
    for i in 0..LANES {
        let y = (ys[i] as u32).min(shape.height as u32 - 4);
        let x = (xs[i] as u32).min(shape.width as u32 - 4);
        starts[i] = y.wrapping_mul(shape.width as u32).wrapping_add(x).wrapping_mul(shape.channels as u32);
    }
    Located { starts, down, across }
}

#[inline(always)]
fn load<V: Vector, const N: usize>(lanes: &[Lanes; N]) -> [V; N] {
    let mut vectors = [V::splat(0.0); N];
    for k in 0..N {
        vectors[k] = V::load(&lanes[k]);
    }
    vectors
}

/// One point's weights, each in every lane.
#[inline(always)]
fn splat<V: Vector, const N: usize>(lanes: &[Lanes; N], point: usize) -> [V; N] {
    let mut vectors = [V::splat(0.0); N];
    for k in 0..N {
        vectors[k] = V::splat(lanes[k][point]);
    }
    vectors
}

#[inline(always)]
fn smoothed<V: Vector>([a, b, c, d]: [V; 4], weights: [V; 4]) -> V {
    d.mul_add(weights[3], c.mul_add(weights[2], b.mul_add(weights[1], a * weights[0])))
}

#[inline(always)]
fn sloped<V: Vector>([a, b, c, d]: [V; 4], weights: [V; 2]) -> V {
    (d - b).mul_add(weights[1], (c - a) * weights[0])
}

/// One point, slowly, from only the pixels that have weight.
#[cold]
fn sobel_at(values: &[f32], shape: Shape, [down, across]: [(i32, [f32; 2]); 2], out: &mut [f32]) {
    out.fill(0.0);
    for corner in 0..4 {
        let weight = down.1[corner / 2] * across.1[corner % 2];
        let (y, x) = (down.0 as isize + corner as isize / 2 - 1, across.0 as isize + corner as isize % 2 - 1);
        for (channel, [dy, dx]) in out.as_chunks_mut().0.iter_mut().enumerate().filter(|_| weight != 0.0) {
            let at = |dy, dx| {
                values[(mirror(y + dy, shape.height) * shape.width + mirror(x + dx, shape.width)) * shape.channels
                    + channel]
            };
            for (k, tap) in [(-1, 1.0), (0, 2.0), (1, 1.0)] {
                *dy += weight * tap * (at(1, k) - at(-1, k));
                *dx += weight * tap * (at(k, 1) - at(k, -1));
            }
        }
    }
}

/// Does those of 16 points again whose `marks` are 0.
#[inline(always)]
fn redo<V: Vector>(values: &[f32], shape: Shape, [y, x]: [Between<V>; 2], marks: Lanes, out: &mut [f32]) {
    let seconds = [y.second.to_i32(), x.second.to_i32()];
    let weights = [y.weights[0].lanes(), y.weights[1].lanes(), x.weights[0].lanes(), x.weights[1].lanes()];
    for (i, out) in out.chunks_exact_mut(2 * shape.channels).enumerate().filter(|(i, _)| marks[*i] == 0.0) {
        sobel_at(
            values,
            shape,
            [0, 1].map(|axis| (seconds[axis][i], [weights[2 * axis][i], weights[2 * axis + 1][i]])),
            out,
        );
    }
}

/// A vector from each of 16 points' four pixels, filtered down: by the slope, and then smoothly.
type Filtered = [[Lanes; LANES]; 2];

/// Turns one way of `filtered` into `columns`, which have a point in each lane.
#[inline(always)]
fn transpose<V: Vector>(filtered: &[Filtered], way: usize, columns: &mut [[Lanes; 4]]) {
    for quad in 0..columns.len() {
        let mut windows = [&[0; 16]; LANES];
        for i in 0..LANES {
            windows[i] = bytemuck::cast_ref::<[f32; 4], _>(&filtered[quad / 4][way][i].as_chunks().0[quad % 4]);
        }
        let words = V::words(windows);
        for k in 0..4 {
            words[k].store(&mut columns[quad][k]);
        }
    }
}

/// One channel of the four pixels.
#[inline(always)]
fn channel_of<V: Vector>(columns: &[[Lanes; 4]], channel: usize) -> [V; 4] {
    let mut pixels = [V::splat(0.0); 4];
    for k in 0..4 {
        pixels[k] = V::load(&columns.as_flattened()[k * columns.len() + channel]);
    }
    pixels
}

/// `filtered` is room for the vectors of four pixels in each of the groups, `columns` for a channel each, and
/// `planes` for the results of one group.
#[inline(always)]
fn sobel_of<V: Vector>(
    values: &[f32],
    shape: Shape,
    positions: &[[f32; 2]],
    filtered: &mut [Filtered],
    columns: &mut [[Lanes; 4]],
    planes: &mut [Lanes],
    out: &mut [f32],
) {
    let channels = shape.channels;
    let row_len = shape.width * shape.channels;
    let zero = V::splat(0.0);
    let vectors = (4 * channels).div_ceil(LANES);
    assert!(values.len() >= shape.elements() + LANES && shape.height.min(shape.width) >= 4);
    let empty = Stencil { smooth: [[0.0; LANES]; 4], slope: [[0.0; LANES]; 2] };
    let mut located = [Located { starts: [0; LANES], down: empty, across: empty }; GROUPS];
    for (positions, out) in positions.chunks(GROUPS * LANES).zip(out.chunks_mut(GROUPS * 2 * LANES * channels)) {
        for (located, positions) in located.iter_mut().zip(positions.chunks(LANES)) {
            *located = locate_stencils::<V>(positions, shape);
        }
        let located = &located[..positions.len().div_ceil(LANES)];
        for (Located { starts, down, .. }, filtered) in located.iter().zip(filtered.chunks_exact_mut(vectors)) {
            for i in 0..LANES {
                for vector in 0..vectors {
                    let mut rows = [zero; 4];
                    for row in 0..4 {
                        let from = starts[i] as usize + row * row_len + vector * LANES;
                        // SAFETY: the four rows and columns from a start lie in the image, and so does the first lane
                        // of each vector. `values` has a vector more.
                        rows[row] = V::read(unsafe { values.get_unchecked(from..from + LANES) });
                    }
                    filtered[vector][0][i] = sloped(rows, splat(&down.slope, i)).lanes();
                    filtered[vector][1][i] = smoothed(rows, splat(&down.smooth, i)).lanes();
                }
            }
        }
        for (group, out) in out.chunks_mut(2 * LANES * channels).enumerate() {
            let Located { down, across, .. } = &located[group];
            let filtered = &filtered[group * vectors..][..vectors];
            transpose::<V>(filtered, 0, columns);
            for channel in 0..channels {
                smoothed::<V>(channel_of(columns, channel), load(&across.smooth)).store(&mut planes[2 * channel]);
            }
            transpose::<V>(filtered, 1, columns);
            let mut total = zero;
            for channel in 0..channels {
                let dx = sloped::<V>(channel_of(columns, channel), load(&across.slope));
                dx.store(&mut planes[2 * channel + 1]);
                total = total + (V::load(&planes[2 * channel]) + dx);
            }
            write_pixels::<V>(&planes[..2 * channels], out);
            // A NaN that has no weight must not spread.
            if !total.all_within(V::splat(f32::MIN), V::splat(f32::INFINITY)) {
                let [down, across]: [[V; 4]; 2] = [load(&down.smooth), load(&across.smooth)];
                let least = down[0].min(down[3]).min(across[0].min(across[3]));
                let is_finite = (total * zero).if_below(V::splat(1.0), V::splat(1.0), zero);
                redo(
                    values,
                    shape,
                    locate::<V>(&positions[group * LANES..], shape.size()),
                    (least + is_finite).lanes(),
                    out,
                );
            }
        }
    }
}

kernel! {
    /// `(dy, dx)` for each channel. `values` are interleaved, fewer than 2³², and have a vector to spare at the end.
    pub fn sobel(values: &[f32], shape: Shape, positions: &[[f32; 2]], out: &mut [f32]) {
        const PLANE: Lanes = [0.0; LANES];
        macro_rules! few {
            ($channels:literal) => {{
                let shape = Shape { channels: $channels, ..shape };
                let filtered = &mut Aligned([[[PLANE; LANES]; 2]; GROUPS]).0;
                let columns = &mut Aligned([[PLANE; 4]; $channels]).0;
                sobel_of::<V>(values, shape, positions, filtered, columns, &mut [PLANE; 2 * $channels], out)
            }};
        }
        match shape.channels {
            channels if shape.height.min(shape.width) < 4 => {
                for (positions, out) in positions.chunks(LANES).zip(out.chunks_mut(2 * LANES * channels)) {
                    redo(values, shape, locate::<V>(positions, shape.size()), [0.0; LANES], out);
                }
            }
            1 => few!(1),
            3 => few!(3),
            channels => {
                let filtered = &mut vec![[[PLANE; LANES]; 2]; GROUPS * channels.div_ceil(4)];
                let columns = &mut vec![[PLANE; 4]; channels];
                sobel_of::<V>(values, shape, positions, filtered, columns, &mut vec![PLANE; 2 * channels], out)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::simd::Isa;

    #[test]
    fn a_ramp_has_its_slope_and_a_nan_without_weight_stays_put() {
        let shape = Shape::new([8, 8], 1);
        let mut values: Vec<f32> = (0..64 + LANES).map(|i| (3 * (i / 8) + i % 8) as f32).collect();
        values[8 * 5 + 5] = f32::NAN;
        // On the centre of pixel (3, 3), on the left edge of its row, and beside the NaN.
        let positions = [[3.5 / 8.0; 2], [0.0, 3.5 / 8.0], [0.5; 2]];
        for isa in Isa::available() {
            let mut out = [0.0; 6];
            sobel(isa, &values, shape, &positions, &mut out);
            assert_eq!(out[..4], [24.0, 8.0, 12.0, 0.0]);
            assert!(out[4].is_nan() && out[5].is_nan());
        }
    }
}
