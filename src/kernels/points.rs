//! Reading an image, its gradient or its blur at scattered points. The cost follows the points, not the image.

use super::convert::padded;
use super::dtype::DType;
use super::resample::Taps;
use super::simd::{LANES, Vector};
use super::view::{Shape, View};
use bytemuck::cast;

/// The two pixels that a position in 0..1 lies between, along one axis. One that is outside has weight 0.
#[derive(Clone, Copy)]
pub struct Between {
    /// The index of the second, in `0..=len`.
    pub second: usize,
    pub weights: [f32; 2],
}

impl Between {
    #[inline(always)]
    pub fn new(position: f32, len: usize) -> Between {
        let shifted = f64::from(position) * len as u32 as f64 + 0.5;
        let second = (shifted as i32).clamp(0, len as i32);
        let fraction = (shifted - f64::from(second)) as f32;
        let second = second as usize;
        Between {
            second,
            weights: [if second > 0 { 1.0 - fraction } else { 0.0 }, if second < len { fraction } else { 0.0 }],
        }
    }

    /// Both indices, moved inside.
    #[inline(always)]
    pub fn indices(&self, len: usize) -> [usize; 2] {
        [self.second.saturating_sub(1), self.second.min(len - 1)]
    }
}

/// Index `i` of `0..len` mirrored without repeating the edge, however far outside it lies.
pub fn mirror(i: isize, len: usize) -> usize {
    if (0..len as isize).contains(&i) {
        return i as usize;
    }
    let period = (2 * len as isize - 2).max(1);
    let folded = i.rem_euclid(period);
    folded.min(period - folded) as usize
}

/// Four adjacent channels; any beyond the pixel's own are ignored.
type Quad = [f32; 4];

#[inline(always)]
fn add_scaled(sum: Quad, value: Quad, weight: f32) -> Quad {
    [
        value[0].mul_add(weight, sum[0]),
        value[1].mul_add(weight, sum[1]),
        value[2].mul_add(weight, sum[2]),
        value[3].mul_add(weight, sum[3]),
    ]
}

#[inline(always)]
fn read_quad(dtype: DType, bytes: &[u8]) -> Quad {
    match dtype {
        DType::U8 => padded::<4>(bytes).map(f32::from),
        DType::U16 => cast::<_, [u16; 4]>(padded::<8>(bytes)).map(f32::from),
        DType::I16 => cast::<_, [i16; 4]>(padded::<8>(bytes)).map(f32::from),
        _ => cast(padded::<16>(bytes)),
    }
}

/// Writes as many of `values` as fit. Callers write in rising order, so what spills over is overwritten.
#[inline(always)]
fn spill<const N: usize>(values: [f32; N], out: &mut [f32]) {
    match out.first_chunk_mut() {
        Some(whole) => *whole = values,
        None => out.copy_from_slice(&values[..out.len()]),
    }
}

/// A point whose four pixels lie in one interleaved image.
#[derive(Clone, Copy)]
pub struct Corners<'a> {
    pub view: &'a View<'a>,
    pub offsets: [usize; 4],
    pub weights: [f32; 4],
}

kernel! {
    pub fn blend_corners(points: &[Corners], channels: usize, out: &mut [f32]) {
        for (i, point) in points.iter().enumerate() {
            let dtype = point.view.format.dtype;
            for first in (0..channels).step_by(4) {
                let mut sum = [0.0; 4];
                macro_rules! blend {
                    ($dtype:expr) => {
                        for corner in 0..4 {
                            let bytes = &point.view.bytes[point.offsets[corner] + first * $dtype.size()..];
                            sum = add_scaled(sum, read_quad($dtype, bytes), point.weights[corner]);
                        }
                    };
                }
                match dtype {
                    DType::U8 => blend!(DType::U8),
                    DType::U16 => blend!(DType::U16),
                    DType::I16 => blend!(DType::I16),
                    _ => blend!(DType::F32),
                }
                spill(sum, &mut out[i * channels + first..]);
            }
        }
    }
}

kernel! {
    /// Pixel `i` is the interleaved view under span `i` of the taps down and across.
    pub fn filter_pixels(view: &View, taps: &[Taps; 2], out: &mut [f32]) {
        let ([down, across], format) = (taps, view.format);
        for (i, (&rows, &columns)) in down.spans.iter().zip(&across.spans).enumerate() {
            for first in (0..format.channels).step_by(4) {
                let mut sum = [0.0; 4];
                for (y, row_weight) in rows.inputs().zip(down.weights_of(rows)) {
                    for (x, weight) in columns.inputs().zip(across.weights_of(columns)) {
                        let bytes = &view.bytes[format.offset(y, x) + first * format.dtype.size()..];
                        sum = add_scaled(sum, read_quad(format.dtype, bytes), row_weight * weight);
                    }
                }
                spill(sum, &mut out[i * format.channels + first..]);
            }
        }
    }
}

/// Interleaved floats with `margin` mirrored pixels on every side, and at least a vector to spare at the end.
pub struct Padded<'a> {
    pub values: &'a [f32],
    /// Without the margin.
    pub shape: Shape,
    pub margin: usize,
}

impl Padded<'_> {
    #[inline(always)]
    fn row_len(&self) -> usize {
        (self.shape.width + 2 * self.margin) * self.shape.channels
    }

    /// The values from the first pixel that a filter of `radius` reads around a point.
    #[inline(always)]
    fn around(&self, y: Between, x: Between, radius: usize) -> &[f32] {
        let back = self.margin - radius - 1;
        &self.values[(y.second + back) * self.row_len() + (x.second + back) * self.shape.channels..]
    }
}

#[inline(always)]
fn quad(values: &[f32], at: usize) -> Quad {
    *values[at..].first_chunk().expect("the image has a vector to spare")
}

kernel! {
    /// `(dy, dx)` for each channel. The margin must be at least 2.
    pub fn sobel(image: &Padded, positions: &[[f32; 2]], out: &mut [f32]) {
        let (Shape { height, width, channels }, row_len) = (image.shape, image.row_len());
        // The 3-tap filters, spread over 4 taps by the bilinear weights.
        let smooth = |[a, b]: [f32; 2]| [a, 2.0 * a + b, a + 2.0 * b, b];
        let slope = |[a, b]: [f32; 2]| [-a, -b, a, b];
        for (i, &[x, y]) in positions.iter().enumerate() {
            let (y, x) = (Between::new(y, height), Between::new(x, width));
            let (smooth_y, slope_y, smooth_x, slope_x) = (smooth(y.weights), slope(y.weights), smooth(x.weights), slope(x.weights));
            let patch = image.around(y, x, 1);
            for first in (0..channels).step_by(4) {
                let (mut dy, mut dx) = ([0.0; 4], [0.0; 4]);
                for row in 0..4 {
                    let values = &patch[row * row_len + first..][..3 * channels + 4];
                    let (mut smoothed, mut sloped) = ([0.0; 4], [0.0; 4]);
                    for column in 0..4 {
                        let pixel = quad(values, column * channels);
                        smoothed = add_scaled(smoothed, pixel, smooth_x[column]);
                        sloped = add_scaled(sloped, pixel, slope_x[column]);
                    }
                    (dy, dx) = (add_scaled(dy, smoothed, slope_y[row]), add_scaled(dx, sloped, smooth_y[row]));
                }
                spill([dy[0], dx[0], dy[1], dx[1], dy[2], dx[2], dy[3], dx[3]], &mut out[2 * (i * channels + first)..]);
            }
        }
    }
}

kernel! {
    /// Point `i` is blurred along both axes by `kernels[levels[i]]`. The margin must exceed every radius.
    pub fn blur(image: &Padded, positions: &[[f32; 2]], kernels: &[Vec<f32>], levels: &[u32], out: &mut [f32]) {
        let (Shape { height, width, channels }, row_len) = (image.shape, image.row_len());
        let most_taps = (2 * image.margin).next_multiple_of(LANES);
        let with_zeros = |kernel: &Vec<f32>| [&[0.0], &kernel[..], &[0.0; LANES + 1]].concat();
        let kernels: Vec<Vec<f32>> = kernels.iter().map(with_zeros).collect();
        let (mut down, mut across) = (vec![0.0; most_taps], vec![0.0; most_taps]);
        let mut columns = vec![0.0; most_taps * channels + LANES];
        for (i, (&[x, y], &level)) in positions.iter().zip(levels).enumerate() {
            let kernel = &kernels[level as usize];
            let taps = kernel.len() - LANES - 1;
            let (y, x) = (Between::new(y, height), Between::new(x, width));
            for at in (0..taps).step_by(LANES) {
                let (first, second) = (V::read(&kernel[at + 1..]), V::read(&kernel[at..]));
                first.mul_add(V::splat(y.weights[0]), second * V::splat(y.weights[1])).write(&mut down[at..]);
                first.mul_add(V::splat(x.weights[0]), second * V::splat(x.weights[1])).write(&mut across[at..]);
            }
            let patch = image.around(y, x, taps / 2 - 1);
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
                let mut sums = [[0.0; 4]; 2];
                for (pair, [left, right]) in across[..taps].as_chunks().0.iter().enumerate() {
                    sums[0] = add_scaled(sums[0], quad(&columns, 2 * pair * channels + first), *left);
                    sums[1] = add_scaled(sums[1], quad(&columns, (2 * pair + 1) * channels + first), *right);
                }
                spill(add_scaled(sums[0], sums[1], 1.0), &mut out[i * channels + first..]);
            }
        }
    }
}
