//! An image's gradient or blur at scattered points.

use super::points::{locate, mirror, spill};
use crate::array::buffer::Buffer;
use crate::array::view::Shape;
use crate::kernels::memory::prefetch_all;
use crate::kernels::pixel::convert::STORE_AHEAD;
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

impl Padded<'_> {
    #[inline(always)]
    fn row_len(&self) -> usize {
        (self.shape.width + 2 * self.margin) * self.shape.channels
    }

    /// The values from the first pixel that a filter of `radius` reads around a point's second pixel.
    #[inline(always)]
    fn around(&self, y: i32, x: i32, radius: usize) -> &[f32] {
        let back = self.margin - radius - 1;
        &self.values[(y as usize + back) * self.row_len() + (x as usize + back) * self.shape.channels..]
    }
}

#[inline(always)]
fn quad<V: Vector>(values: &[f32], at: usize) -> V::Quad {
    Quad::load(*values[at..].first_chunk().expect("the image has a vector to spare"))
}

/// Sobel's two 3-tap filters, smooth and slope, spread over 4 taps by the bilinear weights.
#[inline(always)]
fn sobel_taps<V: Vector>([a, b]: [V; 2]) -> [[Lanes; 4]; 2] {
    let zero = V::splat(0.0);
    [
        [a.lanes(), (a + a + b).lanes(), (a + b + b).lanes(), b.lanes()],
        [(zero - a).lanes(), (zero - b).lanes(), a.lanes(), b.lanes()],
    ]
}

/// `columns` is room for each point's four columns, filtered down in both ways, and a vector more.
#[inline(always)]
fn sobel_of<V: Vector>(
    image: &Padded,
    channels: usize,
    positions: &[[f32; 2]],
    columns: &mut [Lanes],
    out: &mut [f32],
) {
    let (row_len, vectors) = (image.row_len(), (4 * channels).div_ceil(LANES));
    let columns = &mut columns[..2 * LANES * vectors + 1];
    for (positions, out) in positions.chunks(LANES).zip(out.chunks_mut(2 * LANES * channels)) {
        let [y, x] = locate::<V>(positions, image.shape.size());
        let ([smooth_y, slope_y], [smooth_x, slope_x]) = (sobel_taps(y.weights), sobel_taps(x.weights));
        let (ys, xs) = (y.second.to_i32(), x.second.to_i32());
        for i in 0..LANES {
            let patch = &image.around(ys[i], xs[i], 1)[..3 * row_len + vectors * LANES];
            for vector in 0..vectors {
                let (mut sloped, mut smoothed) = (V::splat(0.0), V::splat(0.0));
                for row in 0..4 {
                    // SAFETY: the patch was cut to hold the last vector of the last row.
                    let values = V::read(unsafe {
                        patch.get_unchecked(row * row_len + vector * LANES..row * row_len + (vector + 1) * LANES)
                    });
                    sloped = values.mul_add(V::splat(slope_y[row][i]), sloped);
                    smoothed = values.mul_add(V::splat(smooth_y[row][i]), smoothed);
                }
                sloped.store(&mut columns[2 * i * vectors + vector]);
                smoothed.store(&mut columns[(2 * i + 1) * vectors + vector]);
            }
        }
        for i in 0..positions.len().min(LANES) {
            let filtered = columns[2 * i * vectors..][..2 * vectors + 1].as_flattened();
            for first in (0..channels.div_ceil(4)).map(|quad| 4 * quad) {
                let (mut dy, mut dx) = (V::Quad::zero(), V::Quad::zero());
                for column in 0..4 {
                    dy = dy.add_scaled(quad::<V>(filtered, column * channels + first), smooth_x[column][i]);
                    dx = dx.add_scaled(
                        quad::<V>(filtered, vectors * LANES + column * channels + first),
                        slope_x[column][i],
                    );
                }
                let pairs = dy.interleave(dx);
                match channels {
                    3 => out[6 * i..][..6].copy_from_slice(&pairs[..6]),
                    _ => spill(pairs, &mut out[2 * (i * channels + first)..]),
                }
            }
        }
    }
}

/// Sobel everywhere first, and then a bilinear read of that, which is cheaper where points are dense.
#[inline(always)]
fn dense_sobel<V: Vector>(image: &Padded, channels: usize, positions: &[[f32; 2]], out: &mut [f32]) {
    // The gradients cover the image and one pixel around it, so each point has four pixels.
    let (rows, vectors) = (image.shape.height + 2, ((image.shape.width + 2) * channels).div_ceil(LANES));
    let mut buffer = Buffer::scratch((2 * rows * vectors + 1) * size_of::<Lanes>());
    for (y, gradients) in buffer.elements_mut::<Lanes>().chunks_exact_mut(2 * vectors).enumerate() {
        let (values, len) = (image.around(y as i32, 0, 1), image.row_len());
        let values = &values[..2 * len + 2 * channels + vectors * LANES];
        for i in 0..vectors {
            let mut around = [[V::splat(0.0); 3]; 3];
            for at in 0..9 {
                let from = at / 3 * len + at % 3 * channels + i * LANES;
                // SAFETY: the values were cut to hold the last vector of the last row and column.
                around[at / 3][at % 3] = V::read(unsafe { values.get_unchecked(from..from + LANES) });
            }
            let [[a, b, c], [d, _, f], [g, h, k]] = around;
            let (falling, rising, two) = (k - a, g - c, V::splat(2.0));
            (h - b).mul_add(two, falling + rising).store(&mut gradients[i]);
            (f - d).mul_add(two, falling - rising).store(&mut gradients[vectors + i]);
        }
    }
    let (gradients, half) = (buffer.elements::<f32>(), vectors * LANES);
    for (group, positions) in positions.chunks(LANES).enumerate() {
        let [y, x] = locate::<V>(positions, image.shape.size());
        let (ys, xs, mut starts, mut weights) = (y.second.to_i32(), x.second.to_i32(), [0; LANES], [[0.0; LANES]; 4]);
        for i in 0..LANES {
            starts[i] = ys[i] as u32 * 2 * half as u32 + xs[i] as u32 * channels as u32;
        }
        for corner in 0..4 {
            (y.weights[corner / 2] * x.weights[corner % 2]).store(&mut weights[corner]);
        }
        let out = &mut out[2 * group * LANES * channels..];
        prefetch_all(bytemuck::cast_slice(out), STORE_AHEAD..STORE_AHEAD + 8 * LANES * channels);
        for i in 0..positions.len().min(LANES) {
            let patch = &gradients[starts[i] as usize..][..3 * half + channels + 4];
            let mut sums = [V::Quad::zero(); 2];
            for at in 0..8 {
                let (corner, axis) = (at / 2, at % 2);
                let from = (corner / 2 * 2 + axis) * half + corner % 2 * channels;
                // SAFETY: the patch was cut to hold four values from the last corner of the last row.
                let values = Quad::load(unsafe { *patch.as_ptr().add(from).cast() });
                sums[axis] = sums[axis].add_scaled(values, weights[corner][i]);
            }
            out[2 * i * channels..][..2 * channels].copy_from_slice(&sums[0].interleave(sums[1])[..2 * channels]);
        }
    }
}

kernel! {
    /// `(dy, dx)` for each channel. The margin must be at least 2.
    pub fn sobel(image: &Padded, positions: &[[f32; 2]], out: &mut [f32]) {
        let pixels = image.shape.height * image.shape.width;
        // Beyond this size the gradients would leave the cache.
        let is_dense = pixels <= 8 * positions.len() && pixels <= 128 * 128;
        let mut columns = Buffer::scratch((2 * LANES * image.shape.channels.div_ceil(4) + 1) * size_of::<Lanes>());
        match image.shape.channels {
            1 if is_dense => dense_sobel::<V>(image, 1, positions, out),
            3 if is_dense => dense_sobel::<V>(image, 3, positions, out),
            3 => sobel_of::<V>(image, 3, positions, columns.elements_mut(), out),
            channels => sobel_of::<V>(image, channels, positions, columns.elements_mut(), out),
        }
    }
}

kernel! {
    /// Point `i` is blurred along both axes by `kernels[levels[i]]`. The margin must exceed every radius.
    pub fn blur(image: &Padded, positions: &[[f32; 2]], kernels: &[Vec<f32>], levels: &[u32], out: &mut [f32]) {
        let (channels, row_len) = (image.shape.channels, image.row_len());
        let most_taps = (2 * image.margin).next_multiple_of(LANES);
        let with_zeros = |kernel: &Vec<f32>| [&[0.0], &kernel[..], &[0.0; LANES + 1]].concat();
        let kernels: Vec<Vec<f32>> = kernels.iter().map(with_zeros).collect();
        let (mut down, mut across) = (vec![0.0; most_taps], vec![0.0; most_taps]);
        let mut columns = vec![0.0; most_taps * channels + LANES];
        for (group, (positions, levels)) in positions.chunks(LANES).zip(levels.chunks(LANES)).enumerate() {
            let [y, x] = locate::<V>(positions, image.shape.size());
            let (ys, xs) = (y.second.to_i32(), x.second.to_i32());
            let [top, bottom, left, right] =
                [y.weights[0].lanes(), y.weights[1].lanes(), x.weights[0].lanes(), x.weights[1].lanes()];
            for (i, &level) in levels.iter().enumerate() {
                let kernel = &kernels[level as usize];
                let taps = kernel.len() - LANES - 1;
                for at in (0..taps).step_by(LANES) {
                    let (first, second) = (V::read(&kernel[at + 1..]), V::read(&kernel[at..]));
                    first.mul_add(V::splat(top[i]), second * V::splat(bottom[i])).write(&mut down[at..]);
                    first.mul_add(V::splat(left[i]), second * V::splat(right[i])).write(&mut across[at..]);
                }
                let patch = image.around(ys[i], xs[i], taps / 2 - 1);
                for at in (0..taps * channels).step_by(LANES) {
                    let mut sums = [V::splat(0.0); 2];
                    for (pair, [upper, lower]) in down[..taps].as_chunks().0.iter().enumerate() {
                        let rows = &patch[2 * pair * row_len + at..][..row_len + LANES];
                        sums[0] = V::read(rows).mul_add(V::splat(*upper), sums[0]);
                        sums[1] = V::read(&rows[row_len..]).mul_add(V::splat(*lower), sums[1]);
                    }
                    (sums[0] + sums[1]).write(&mut columns[at..]);
                }
                for first in (0..channels).step_by(4) {
                    let mut sums = [<V as Vector>::Quad::zero(); 2];
                    for (pair, [left, right]) in across[..taps].as_chunks().0.iter().enumerate() {
                        sums[0] = sums[0].add_scaled(quad::<V>(&columns, 2 * pair * channels + first), *left);
                        sums[1] = sums[1].add_scaled(quad::<V>(&columns, (2 * pair + 1) * channels + first), *right);
                    }
                    spill(
                        sums[0].add_scaled(sums[1], 1.0).values(),
                        &mut out[(group * LANES + i) * channels + first..],
                    );
                }
            }
        }
    }
}
