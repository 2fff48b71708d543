//! Reading an image, its gradient or its blur at scattered points. The cost follows the points, not the image.
//!
//! Sixteen points are located at once on vectors, and then read one at a time.

use super::convert::padded;
use super::dtype::DType;
use super::memory::prefetch;
use super::resample::Taps;
use super::simd::{LANES, Lanes, Quad, Vector};
use super::view::{Shape, View};
use bytemuck::cast;

/// Along one axis, the two pixels that each of 16 positions lies between. One that is outside has weight 0.
#[derive(Clone, Copy)]
struct Between<V> {
    /// The index of the second, in `0..=len`.
    second: V,
    weights: [V; 2],
}

/// `[vertical, horizontal]`, for up to 16 of `(x, y)` in 0..1.
#[inline(always)]
fn locate<V: Vector>(positions: &[[f32; 2]], size: [usize; 2]) -> [Between<V>; 2] {
    let (zero, half, one) = (V::splat(0.0), V::splat(0.5), V::splat(1.0));
    let points = match positions.first_chunk::<LANES>() {
        Some(points) => points,
        None => &cast(padded::<128>(bytemuck::cast_slice(positions))),
    };
    let pairs = [V::read(points.as_flattened()), V::read(&points.as_flattened()[LANES..])];
    let mut found = [Between { second: zero, weights: [zero; 2] }; 2];
    for (axis, between) in found.iter_mut().enumerate() {
        const COORDINATES: [[i32; LANES]; 2] = [
            [1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31],
            [0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30],
        ];
        let (position, len) = (V::permute(pairs, &COORDINATES[axis]), V::splat(size[axis] as f32));
        let second = position.mul_add(len, half).floor().max(zero).min(len);
        // One rounding, so the fraction is accurate however long the side.
        let fraction = position.mul_add(len, half - second);
        *between = Between {
            second,
            weights: [zero.if_below(second, one - fraction, zero), second.if_below(len, fraction, zero)],
        };
    }
    found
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

/// The four elements from the start of `bytes`.
#[inline(always)]
pub fn read_quad<V: Vector>(dtype: DType, bytes: &[u8]) -> V::Quad {
    match dtype {
        DType::U8 => Quad::from_u8(padded(bytes)),
        DType::U16 => Quad::from_u16(cast(padded::<8>(bytes))),
        DType::I16 => Quad::from_i16(cast(padded::<8>(bytes))),
        _ => Quad::load(cast(padded::<16>(bytes))),
    }
}

/// Writes as many of `values` as fit. Callers write in rising order, so what spills over is overwritten.
#[inline(always)]
pub fn spill<const N: usize>(values: [f32; N], out: &mut [f32]) {
    match out.first_chunk_mut() {
        Some(whole) => *whole = values,
        None => out.copy_from_slice(&values[..out.len()]),
    }
}

/// A window, perhaps flipped or turned, on equal tiles. Coordinates must be exact in float32.
pub struct Canvas<'a> {
    /// Interleaved. A tile that is not in memory has none.
    pub tiles: Vec<Option<View<'a>>>,
    pub tile_size: [usize; 2],
    pub tiles_across: usize,
    pub window: Shape,
    /// For the window's rows, then its columns: where the first lies, and the step to the next.
    pub runs: [[f32; 2]; 2],
    pub transposed: bool,
}

/// A point whose pixels do not all lie in one tile that is in memory.
pub struct Awkward {
    pub point: usize,
    /// Two rows and two columns of the canvas.
    pub at: [[usize; 2]; 2],
    pub weights: [f32; 4],
}

/// For each axis, and 16 points on a canvas: the tile, and the two indices within it.
type Places = [[[i32; LANES]; 3]; 2];

#[inline(always)]
fn find_corners<V: Vector>(
    canvas: &Canvas,
    positions: &[[f32; 2]],
    places: &mut Places,
    corner_weights: &mut [Lanes; 4],
) {
    let one = V::splat(1.0);
    let mut weights = [[one; 2]; 2];
    for (side, between) in locate::<V>(positions, canvas.window.size()).iter().enumerate() {
        let (axis, [start, step]) = (side ^ usize::from(canvas.transposed), canvas.runs[side]);
        let (start, step, last) = (V::splat(start), V::splat(step), V::splat((canvas.window.size()[side] - 1) as f32));
        let first = (between.second - one).max(V::splat(0.0)).mul_add(step, start);
        let second = between.second.min(last).mul_add(step, start);
        let len = V::splat(canvas.tile_size[axis] as f32);
        let tile = ((first + V::splat(0.5)) / len).floor();
        places[axis] = [tile.to_i32(), (first - tile * len).to_i32(), (second - tile * len).to_i32()];
        weights[axis] = between.weights;
    }
    for (corner, lanes) in corner_weights.iter_mut().enumerate() {
        (weights[0][corner / 2] * weights[1][corner % 2]).store(lanes);
    }
}

/// Points are located this many at a time, so that their pixels arrive before they are blended.
const POINTS_AHEAD: usize = 4 * LANES;

kernel! {
    /// Bilinear values. Those of the points that it returns are left unwritten.
    pub fn read_points(canvas: &Canvas, positions: &[[f32; 2]], out: &mut [f32]) -> Vec<Awkward> {
        let (channels, [tile_height, tile_width], mut awkward) = (canvas.window.channels, canvas.tile_size, Vec::new());
        let mut found = [(None, [0; 4]); POINTS_AHEAD];
        let mut places = Places::default();
        let mut all_weights = [[[0.0; LANES]; 4]; POINTS_AHEAD / LANES];
        for (chunk, positions) in positions.chunks(POINTS_AHEAD).enumerate() {
            for (group, positions) in positions.chunks(LANES).enumerate() {
                find_corners::<V>(canvas, positions, &mut places, &mut all_weights[group]);
                let ([[down, y0, y1], [across, x0, x1]], weights) = (&places, &all_weights[group]);
                for (i, slot) in found[group * LANES..][..positions.len().min(LANES)].iter_mut().enumerate() {
                    let (down, y0, y1, across, x0, x1) = (down[i] as usize, y0[i] as usize, y1[i] as usize, across[i] as usize, x0[i] as usize, x1[i] as usize);
                    let Some(view) = canvas.tiles[down * canvas.tiles_across + across].as_ref().filter(|_| y1 < tile_height && x1 < tile_width) else {
                        let at = [[y0, y1].map(|y| y.wrapping_add(down * tile_height)), [x0, x1].map(|x| x.wrapping_add(across * tile_width))];
                        awkward.push(Awkward { point: chunk * POINTS_AHEAD + group * LANES + i, at, weights: weights.map(|lanes| lanes[i]) });
                        slot.0 = None;
                        continue;
                    };
                    let (row, pixel) = (view.format.row_stride, channels * view.format.dtype.size());
                    *slot = (Some(view), [y0 * row + x0 * pixel, y0 * row + x1 * pixel, y1 * row + x0 * pixel, y1 * row + x1 * pixel]);
                    prefetch(view.bytes, slot.1[0]);
                    prefetch(view.bytes, slot.1[3]);
                }
            }
            for (i, (view, offsets)) in found[..positions.len()].iter().enumerate() {
                let (Some(view), weights) = (view, &all_weights[i / LANES]) else { continue };
                macro_rules! blend {
                    ($dtype:expr) => {{
                        let mut first = 0;
                        while first < channels {
                            let mut sum = <V as Vector>::Quad::zero();
                            for corner in 0..4 {
                                let at = offsets[corner] + first * $dtype.size();
                                let pixel = match view.bytes.get(at..at + 4 * $dtype.size()) {
                                    Some(quad) => read_quad::<V>($dtype, quad),
                                    None => read_quad::<V>($dtype, &view.bytes[at..]),
                                };
                                sum = sum.add_scaled(pixel, weights[corner][i % LANES]);
                            }
                            spill(sum.values(), &mut out[(chunk * POINTS_AHEAD + i) * channels + first..]);
                            first += 4;
                        }
                    }};
                }
                match view.format.dtype {
                    DType::U8 => blend!(DType::U8),
                    DType::U16 => blend!(DType::U16),
                    DType::I16 => blend!(DType::I16),
                    _ => blend!(DType::F32),
                }
            }
        }
        awkward
    }
}

kernel! {
    /// Pixel `i` is the interleaved view under span `i` of the taps down and across.
    pub fn filter_pixels(view: &View, taps: &[Taps; 2], out: &mut [f32]) {
        let ([down, across], format) = (taps, view.format);
        for (i, (&rows, &columns)) in down.spans.iter().zip(&across.spans).enumerate() {
            for first in (0..format.channels).step_by(4) {
                let mut sum = <V as Vector>::Quad::zero();
                for (y, row_weight) in rows.inputs().zip(down.weights_of(rows)) {
                    for (x, weight) in columns.inputs().zip(across.weights_of(columns)) {
                        let bytes = &view.bytes[format.offset(y, x) + first * format.dtype.size()..];
                        sum = sum.add_scaled(read_quad::<V>(format.dtype, bytes), row_weight * weight);
                    }
                }
                spill(sum.values(), &mut out[i * format.channels + first..]);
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

#[inline(always)]
fn sobel_of<V: Vector>(image: &Padded, channels: usize, positions: &[[f32; 2]], out: &mut [f32]) {
    let (row_len, vectors) = (image.row_len(), (4 * channels).div_ceil(LANES));
    // For each point, its four columns filtered down in both ways.
    let mut columns = vec![[0.0; LANES]; 2 * LANES * vectors + 1];
    for (group, positions) in positions.chunks(LANES).enumerate() {
        let [y, x] = locate::<V>(positions, image.shape.size());
        let ([smooth_y, slope_y], [smooth_x, slope_x]) = (sobel_taps(y.weights), sobel_taps(x.weights));
        let (ys, xs) = (y.second.to_i32(), x.second.to_i32());
        for (i, filtered) in columns.as_chunks_mut::<2>().0.chunks_exact_mut(vectors).enumerate().take(LANES) {
            let patch = &image.around(ys[i], xs[i], 1)[..3 * row_len + vectors * LANES];
            for vector in 0..vectors {
                let (mut sloped, mut smoothed) = (V::splat(0.0), V::splat(0.0));
                for row in 0..4 {
                    let values = V::read(&patch[row * row_len + vector * LANES..]);
                    (sloped, smoothed) = (
                        values.mul_add(V::splat(slope_y[row][i]), sloped),
                        values.mul_add(V::splat(smooth_y[row][i]), smoothed),
                    );
                }
                sloped.store(&mut filtered.as_flattened_mut()[vector]);
                smoothed.store(&mut filtered.as_flattened_mut()[vectors + vector]);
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
                spill(dy.interleave(dx), &mut out[2 * ((group * LANES + i) * channels + first)..]);
            }
        }
    }
}

kernel! {
    /// `(dy, dx)` for each channel. The margin must be at least 2.
    pub fn sobel(image: &Padded, positions: &[[f32; 2]], out: &mut [f32]) {
        match image.shape.channels {
            3 => sobel_of::<V>(image, 3, positions, out),
            channels => sobel_of::<V>(image, channels, positions, out),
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
            let [top, bottom, left, right] = [y.weights[0].lanes(), y.weights[1].lanes(), x.weights[0].lanes(), x.weights[1].lanes()];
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
                    spill(sums[0].add_scaled(sums[1], 1.0).values(), &mut out[(group * LANES + i) * channels + first..]);
                }
            }
        }
    }
}
