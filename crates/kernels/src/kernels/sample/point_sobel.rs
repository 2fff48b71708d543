//! An image's gradient at scattered points.
//!
//! Sobel and the bilinear read are one filter of 4×4 pixels. Each point's rows are summed on vectors, and then the
//! columns of sixteen points at once. The mirrored border is folded into the weights, so the image is read in place.

use super::points::{Between, locate, mirror, write_pixels};
use crate::array::Shape;
use crate::kernels::simd::{LANES, Lanes, Vector};

/// Along one axis, the four pixels that each of 16 points reads.
struct Stencil<V> {
    first: V,
    smooth: [V; 4],
    /// The weights of the third less the first, and of the fourth less the second.
    slope: [V; 2],
}

/// `len` is at least 4.
#[inline(always)]
fn stencil<V: Vector>(Between { second, weights }: Between<V>, len: usize) -> Stencil<V> {
    let zero = V::splat(0.0);
    let two = V::splat(2.0);
    let first = (second - two).max(zero).min(V::splat((len - 4) as f32));
    let place = second - first;
    let mut shares = [zero; 4];
    for k in 0..4 {
        let as_first = place.if_below(V::splat(k as f32 + 2.0), weights[0], zero);
        shares[k] =
            place.if_below(V::splat(k as f32), zero, place.if_below(V::splat(k as f32 + 1.0), weights[1], as_first));
    }
    // The outer two have a share only at the image's edge, where the mirror doubles a neighbour and levels the slope.
    let [a, b, c, d] = shares;
    let smooth = [a.mul_add(two, b), (a + b).mul_add(two, c), (c + d).mul_add(two, b), d.mul_add(two, c)];
    Stencil { first, smooth, slope: [b, c] }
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

/// For 16 points, `filtered` is room for their four pixels filtered down in both ways, `columns` for the same with a
/// point in each lane, and `planes` for the results.
#[inline(always)]
fn sobel_of<V: Vector>(
    values: &[f32],
    shape: Shape,
    positions: &[[f32; 2]],
    filtered: &mut [[[Lanes; LANES]; 2]],
    columns: &mut [[Lanes; 2]],
    planes: &mut [Lanes],
    out: &mut [f32],
) {
    let channels = shape.channels;
    let row_len = shape.width * shape.channels;
    let zero = V::splat(0.0);
    let vectors = (4 * channels).div_ceil(LANES);
    assert!(values.len() >= shape.elements() + LANES && shape.height.min(shape.width) >= 4);
    for (positions, out) in positions.chunks(LANES).zip(out.chunks_mut(2 * LANES * channels)) {
        let located = locate::<V>(positions, shape.size());
        let (down, across) = (stencil(located[0], shape.height), stencil(located[1], shape.width));
        let ys = down.first.to_i32();
        let xs = across.first.to_i32();
        let mut starts = [0; LANES];
        for i in 0..LANES {
            let (y, x) = ((ys[i] as u32).min(shape.height as u32 - 4), (xs[i] as u32).min(shape.width as u32 - 4));
            starts[i] = y.wrapping_mul(row_len as u32).wrapping_add(x.wrapping_mul(channels as u32));
        }
        let mut weights = [[0.0; LANES]; 6];
        for k in 0..6 {
            (if k < 4 { down.smooth[k] } else { down.slope[k - 4] }).store(&mut weights[k]);
        }
        // Broadcasts from memory are cheaper than the shuffles that the compiler would choose.
        let (weights, starts) = std::hint::black_box((&weights, &starts));
        for i in 0..LANES {
            for vector in 0..vectors {
                let mut rows = [zero; 4];
                for row in 0..4 {
                    let from = starts[i] as usize + row * row_len + vector * LANES;
                    // SAFETY: the four rows and columns from a start lie in the image, and so does the first lane
                    // of each vector. `values` has a vector more.
                    rows[row] = V::read(unsafe { values.get_unchecked(from..from + LANES) });
                }
                let mut taps = [zero; 6];
                for k in 0..6 {
                    taps[k] = V::splat(weights[k][i]);
                }
                let [a, b, c, d, e, f] = taps;
                filtered[vector][0][i] = sloped(rows, [e, f]).lanes();
                filtered[vector][1][i] = smoothed(rows, [a, b, c, d]).lanes();
            }
        }
        for quad in 0..channels {
            for way in 0..2 {
                let mut windows = [&[0; 16]; LANES];
                for i in 0..LANES {
                    windows[i] = bytemuck::cast_ref::<[f32; 4], _>(&filtered[quad / 4][way][i].as_chunks().0[quad % 4]);
                }
                let words = V::words(windows);
                for k in 0..4 {
                    words[k].store(&mut columns[4 * quad + k][way]);
                }
            }
        }
        let mut total = zero;
        for channel in 0..channels {
            let mut pixels = [[zero; 4]; 2];
            for at in 0..8 {
                pixels[at / 4][at % 4] = V::load(&columns[at % 4 * channels + channel][at / 4]);
            }
            let (dy, dx) = (smoothed(pixels[0], across.smooth), sloped(pixels[1], across.slope));
            planes[2 * channel] = dy.lanes();
            planes[2 * channel + 1] = dx.lanes();
            total = total + (dy + dx);
        }
        write_pixels::<V>(&planes[..2 * channels], out);
        // A NaN that has no weight must not spread.
        if !total.all_within(V::splat(f32::MIN), V::splat(f32::INFINITY)) {
            let least = down.smooth[0].min(down.smooth[3]).min(across.smooth[0].min(across.smooth[3]));
            let is_finite = (total * zero).if_below(V::splat(1.0), V::splat(1.0), zero);
            redo(values, shape, located, (least + is_finite).lanes(), out);
        }
    }
}

kernel! {
    /// `(dy, dx)` for each channel. `values` are interleaved, fewer than 2³², and have a vector to spare at the end.
    pub fn sobel(values: &[f32], shape: Shape, positions: &[[f32; 2]], out: &mut [f32]) {
        macro_rules! few {
            ($channels:literal) => {{
                let mut columns = [[[0.0; LANES]; 2]; LANES];
                let mut planes = [[0.0; LANES]; 2 * $channels];
                sobel_of::<V>(values, Shape { channels: $channels, ..shape }, positions, &mut [[[[0.0; LANES]; LANES]; 2]], &mut columns, &mut planes, out)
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
                let mut columns = vec![[[0.0; LANES]; 2]; (4 * channels).next_multiple_of(LANES)];
                sobel_of::<V>(values, shape, positions, &mut vec![[[[0.0; LANES]; LANES]; 2]; channels.div_ceil(4)], &mut columns, &mut vec![[0.0; LANES]; 2 * channels], out)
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
