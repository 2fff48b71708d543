//! An image's blur at scattered points, each with a kernel of its own.
//!
//! The blur and the bilinear read are one separable filter. Points are taken level by level, so that the loops have
//! lengths which the processor foresees.

use super::points::{locate, mirror};
use crate::array::Shape;
use crate::kernels::simd::{LANES, Lanes, Quad, Vector};

/// Interleaved floats with `margin` mirrored pixels on every side, and at least a vector to spare at the end.
pub struct Padded<'a> {
    pub values: &'a [f32],
    /// Without the margin.
    pub shape: Shape,
    pub margin: usize,
}

/// Fills the margin of an image whose inside has been written.
pub fn mirror_margin(values: &mut [f32], Shape { height, width, channels }: Shape, margin: usize) {
    let row_len = (width + 2 * margin) * channels;
    let outside = |len: usize| {
        (0..margin)
            .chain(len + margin..len + 2 * margin)
            .map(move |i| (i, margin + mirror(i as isize - margin as isize, len)))
    };
    for (to, from) in outside(width) {
        for row in values.chunks_exact_mut(row_len).skip(margin).take(height) {
            match channels {
                3 => row.copy_within(3 * from..3 * from + 3, 3 * to),
                _ => row.copy_within(from * channels..(from + 1) * channels, to * channels),
            }
        }
    }
    outside(height).for_each(|(to, from)| values.copy_within(from * row_len..(from + 1) * row_len, to * row_len));
}

/// The vectors of a row that are summed together. With more, AVX2 would run out of registers.
const MOST_VECTORS: usize = 5;

/// Points are taken in bands of rows, which stay in the nearest cache, if that leaves runs this long of one level.
const SHORTEST_RUN: usize = 16;
const BAND_HEIGHT: usize = 16;

/// Sixteen points.
struct Located {
    /// The offset of each one's second pixel from the image's first.
    starts: [u32; LANES],
    /// Of the upper, lower, left and right neighbours.
    weights: [Lanes; 4],
}

/// One level's kernel, as it lies over a point's first pixel and over its second.
struct Spread {
    /// One more than the kernel has.
    taps: usize,
    /// The weights down, and then those across: for each vector of a row, the weight of each lane.
    weights: Vec<[Lanes; 2]>,
}

impl Spread {
    #[inline(always)]
    fn new(kernel: &[f32], channels: usize) -> Spread {
        let weightless = kernel[..kernel.len() / 2].iter().take_while(|&&weight| weight == 0.0).count();
        let kernel = &kernel[weightless..kernel.len() - weightless];
        let pixels = pixels_in_a_vector(channels);
        let taps = kernel.len() + 1;
        let mut weights = vec![[[0.0; LANES]; 2]; taps.div_ceil(LANES) + taps.div_ceil(pixels)];
        let (down, across) = weights.split_at_mut(taps.div_ceil(LANES));
        for (k, &weight) in kernel.iter().enumerate() {
            for (side, tap) in [(0, k), (1, k + 1)] {
                down[tap / LANES][side][tap % LANES] = weight;
                across[tap / pixels][side][tap % pixels * channels..][..channels.min(LANES)].fill(weight);
            }
        }
        Spread { taps, weights }
    }

    #[inline(always)]
    fn down_and_across(&self) -> (&[[Lanes; 2]], &[[Lanes; 2]]) {
        self.weights.split_at(self.taps.div_ceil(LANES))
    }
}

/// Vectors hold whole pixels, so that a lane has the same channel in each. A wider pixel is taken in parts.
#[inline(always)]
fn pixels_in_a_vector(channels: usize) -> usize {
    (LANES / channels).max(1)
}

/// The points' numbers in the order of their keys, which are below `count`, and where each key ends among them.
fn sorted(keys: &[u32], count: usize) -> (Vec<u32>, Vec<u32>) {
    let mut order = vec![0; keys.len()];
    let mut ends = vec![0u32; count];
    let mut total = 0;
    keys.iter().for_each(|&key| ends[key as usize] += 1);
    ends.iter_mut().for_each(|end| (*end, total) = (total, total + *end));
    for (point, &key) in (0..).zip(keys) {
        order[ends[key as usize] as usize] = point;
        ends[key as usize] += 1;
    }
    (order, ends)
}

/// Adds to `total` the weighted sum of `N` vectors, `step` apart, in each of the rows.
#[inline(always)]
fn add_block<V: Vector, const N: usize>(
    values: &[f32],
    [row_len, step]: [usize; 2],
    down: &[f32],
    across: &[[Lanes; 2]],
    [left, right]: [V; 2],
    mut total: V,
) -> V {
    let zero = V::splat(0.0);
    let across = &across[..N];
    let values = &values[..(down.len() - 1) * row_len + (N - 1) * step + LANES];
    let mut sums = [zero; N];
    for (row, &weight) in down.iter().enumerate() {
        for k in 0..N {
            let from = row * row_len + k * step;
            // SAFETY: the values were cut to hold the last vector of the last row.
            sums[k] = V::read(unsafe { values.get_unchecked(from..from + LANES) }).mul_add(V::splat(weight), sums[k]);
        }
    }
    for k in 0..N {
        let weights = V::load(&across[k][0]).mul_add(left, V::load(&across[k][1]) * right);
        // A NaN that has no weight must not spread.
        total = zero.if_below(weights, sums[k], zero).mul_add(weights, total);
    }
    total
}

/// The points of one level. A row has `N` vectors after its whole blocks. `down` is room for a point's weights.
#[inline(always)]
fn blur_level<V: Vector, const N: usize>(
    image: &Padded,
    spread: &Spread,
    located: &[Located],
    points: &[u32],
    down: &mut [Lanes],
    out: &mut [f32],
) {
    let channels = image.shape.channels;
    let pixels = pixels_in_a_vector(image.shape.channels);
    let strides @ [row_len, step] = [(image.shape.width + 2 * image.margin) * channels, pixels * channels];
    let values = &image.values[(image.margin - spread.taps / 2) * (row_len + channels)..];
    let (spread_down, across) = spread.down_and_across();
    let (blocks, rest) = across.split_at(across.len() - N);
    for &point in points {
        let Located { starts, weights } = &located[point as usize / LANES];
        let i = point as usize % LANES;
        let top = weights[0][i];
        let bottom = weights[1][i];
        let sides = [V::splat(weights[2][i]), V::splat(weights[3][i])];
        for (lanes, [first, second]) in down.iter_mut().zip(spread_down) {
            V::load(first).mul_add(V::splat(top), V::load(second) * V::splat(bottom)).store(lanes);
        }
        let rows = usize::from(top == 0.0)..spread.taps - usize::from(bottom == 0.0);
        let patch = &values[starts[i] as usize + rows.start * row_len..];
        let down = &down.as_flattened()[rows];
        for first in (0..channels.div_ceil(LANES)).map(|part| part * LANES) {
            let mut total = V::splat(0.0);
            let mut at = first;
            for block in blocks.as_chunks::<MOST_VECTORS>().0 {
                total = add_block::<V, MOST_VECTORS>(&patch[at..], strides, down, block, sides, total);
                at += MOST_VECTORS * step;
            }
            let total = [add_block::<V, N>(&patch[at..], strides, down, rest, sides, total).lanes(), [0.0; LANES]];
            let pixel = &mut out[point as usize * channels + first..][..LANES.min(channels - first)];
            for (quad, slots) in pixel.chunks_mut(4).enumerate() {
                let mut sum = V::Quad::zero();
                for k in 0..pixels {
                    let lanes = &total.as_flattened()[k * channels + 4 * quad..];
                    sum = sum.add_scaled(Quad::load([lanes[0], lanes[1], lanes[2], lanes[3]]), 1.0);
                }
                slots.copy_from_slice(&sum.values()[..slots.len()]);
            }
        }
    }
}

#[inline(always)]
fn blur_as<V: Vector>(image: &Padded, positions: &[[f32; 2]], kernels: &[Vec<f32>], levels: &[u32], out: &mut [f32]) {
    let Padded { shape, margin, .. } = *image;
    let bands = (positions.len() / (SHORTEST_RUN * kernels.len())).clamp(1, shape.height.div_ceil(BAND_HEIGHT));
    let row_len = (shape.width + 2 * margin) * shape.channels;
    let per_row = bands as f32 / (shape.height + 1) as f32;
    let mut located = Vec::with_capacity(positions.len().div_ceil(LANES));
    let mut keys = levels.to_vec();
    for (positions, keys) in positions.chunks(LANES).zip(keys.chunks_mut(LANES)) {
        let [y, x] = locate::<V>(positions, shape.size());
        let ys = y.second.to_i32();
        let xs = x.second.to_i32();
        let mut starts = [0; LANES];
        for i in 0..LANES {
            starts[i] = ys[i] as u32 * row_len as u32 + xs[i] as u32 * shape.channels as u32;
        }
        let band = (y.second * V::splat(per_row)).floor().min(V::splat((bands - 1) as f32)).to_i32();
        for i in 0..keys.len().min(LANES) {
            keys[i] += band[i] as u32 * kernels.len() as u32;
        }
        let weights = [y.weights[0].lanes(), y.weights[1].lanes(), x.weights[0].lanes(), x.weights[1].lanes()];
        located.push(Located { starts, weights });
    }
    let (order, ends) = sorted(&keys, bands * kernels.len());
    let mut start = 0;
    let mut spreads: Vec<Option<Spread>> = kernels.iter().map(|_| None).collect();
    let down = &mut vec![[0.0; LANES]; (2 * margin).div_ceil(LANES)];
    for (level, &end) in (0..kernels.len()).cycle().zip(&ends) {
        let points = &order[std::mem::replace(&mut start, end) as usize..end as usize];
        if points.is_empty() {
            continue;
        }
        let spread = match &mut spreads[level] {
            Some(spread) => spread,
            unmade => unmade.insert(Spread::new(&kernels[level], shape.channels)),
        };
        match spread.down_and_across().1.len() % MOST_VECTORS {
            1 => blur_level::<V, 1>(image, spread, &located, points, down, out),
            2 => blur_level::<V, 2>(image, spread, &located, points, down, out),
            3 => blur_level::<V, 3>(image, spread, &located, points, down, out),
            4 => blur_level::<V, 4>(image, spread, &located, points, down, out),
            _ => blur_level::<V, MOST_VECTORS>(image, spread, &located, points, down, out),
        }
    }
}

kernel! {
    /// Point `i` is blurred along both axes by `kernels[levels[i]]`, which is symmetric and nowhere negative. The
    /// margin must exceed every radius.
    pub fn blur(image: &Padded, positions: &[[f32; 2]], kernels: &[Vec<f32>], levels: &[u32], out: &mut [f32]) {
        match image.shape {
            shape @ Shape { channels: 3, .. } => {
                blur_as::<V>(&Padded { shape: Shape { channels: 3, ..shape }, ..*image }, positions, kernels, levels, out)
            }
            _ => blur_as::<V>(image, positions, kernels, levels, out),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::simd::Isa;

    #[test]
    fn a_nan_without_weight_stays_put() {
        for (channels, isa) in
            [1, 3, 5, 19].into_iter().flat_map(|n| Isa::available().into_iter().map(move |isa| (n, isa)))
        {
            // Only the 3×3 pixels around (2, 2) are numbers: each holds its channel.
            let is_number = |pixel: usize| (3..6).contains(&(pixel / 12)) && (3..6).contains(&(pixel % 12));
            let value = |i: usize| if is_number(i / channels) { (i % channels) as f32 } else { f32::NAN };
            let values: Vec<f32> = (0..144 * channels + LANES).map(value).collect();
            let image = Padded { values: &values, shape: Shape::new([8, 8], channels), margin: 2 };
            let mut out = vec![0.0; 2 * channels];
            blur(isa, &image, &[[2.5 / 8.0; 2], [0.375; 2]], &[vec![0.25, 0.5, 0.25]], &[0, 0], &mut out);
            assert!((0..channels).all(|c| out[c] == c as f32 && out[channels + c].is_nan()), "{out:?}");
        }
    }
}
