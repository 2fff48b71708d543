//! Reading an image, its gradient or its blur at scattered points. The cost follows the points, not the image.
//!
//! Sixteen points are located at once on vectors, and then read one at a time.

use super::bilinear::{EVEN, GROUPS, ODD, adjacent, blend};
use super::buffer::Buffer;
use super::convert::padded;
use super::dtype::DType;
use super::resample::Taps;
use super::simd::{LANES, Lanes, Quad, Vector};
use super::view::{Format, Shape, View};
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
        let (position, len) = (V::permute(pairs, [&ODD, &EVEN][axis]), V::splat(size[axis] as f32));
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
fn read_quad<V: Vector>(dtype: DType, bytes: &[u8]) -> V::Quad {
    match dtype {
        DType::U8 => Quad::from_u8(padded(bytes)),
        DType::U16 => Quad::from_u16(cast(padded::<8>(bytes))),
        DType::I16 => Quad::from_i16(cast(padded::<8>(bytes))),
        _ => Quad::load(cast(padded::<16>(bytes))),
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

/// A window, perhaps flipped or turned, on equal tiles. Coordinates must be exact in float32.
pub struct Canvas<'a> {
    /// Empty for a tile that is not in memory in this format.
    pub tiles: Vec<&'a [u8]>,
    /// Interleaved.
    pub format: Format,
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

/// Along one axis of a canvas, for 16 points.
#[derive(Clone, Copy)]
struct Placed<V> {
    tile: V,
    /// Within that tile. The second may lie outside it.
    indices: [V; 2],
    weights: [V; 2],
}

#[inline(always)]
fn place<V: Vector>(canvas: &Canvas, positions: &[[f32; 2]]) -> [Placed<V>; 2] {
    let (zero, one) = (V::splat(0.0), V::splat(1.0));
    let mut placed = [Placed { tile: zero, indices: [zero; 2], weights: [zero; 2] }; 2];
    for (side, between) in locate::<V>(positions, canvas.window.size()).iter().enumerate() {
        let [start, step] = canvas.runs[side];
        let (start, step, last) = (V::splat(start), V::splat(step), V::splat((canvas.window.size()[side] - 1) as f32));
        let (first, second) =
            ((between.second - one).max(zero).mul_add(step, start), between.second.min(last).mul_add(step, start));
        let len = V::splat(canvas.tile_size[side ^ usize::from(canvas.transposed)] as f32);
        let tile = ((first + V::splat(0.5)) / len).floor();
        placed[side] = Placed { tile, indices: [first - tile * len, second - tile * len], weights: between.weights };
    }
    if canvas.transposed { [placed[1], placed[0]] } else { placed }
}

/// Adds the points for which `sound` is 0.
#[inline(always)]
fn add_awkward<V: Vector>(
    canvas: &Canvas,
    placed: [Placed<V>; 2],
    sound: Lanes,
    points: std::ops::Range<usize>,
    awkward: &mut Vec<Awkward>,
) {
    let (mut at, mut weights) = ([[[0; LANES]; 2]; 2], [[0.0; LANES]; 4]);
    for i in 0..4 {
        at[i / 2][i % 2] =
            placed[i / 2].tile.mul_add(V::splat(canvas.tile_size[i / 2] as f32), placed[i / 2].indices[i % 2]).to_i32();
        (placed[0].weights[i / 2] * placed[1].weights[i % 2]).store(&mut weights[i]);
    }
    for (lane, point) in points.enumerate().filter(|(lane, _)| sound[*lane] == 0.0) {
        let at = at.each_ref().map(|pair| pair.each_ref().map(|lanes| lanes[lane] as usize));
        awkward.push(Awkward { point, at, weights: weights.each_ref().map(|lanes| lanes[lane]) });
    }
}

kernel! {
    /// Writes bilinear values into planes. Those of the points that it returns have no meaning.
    pub fn read_points(canvas: &Canvas, positions: &[[f32; 2]], planes: &mut [Lanes]) -> Vec<Awkward> {
        let (zero, one, format, mut awkward) = (V::splat(0.0), V::splat(1.0), canvas.format, Vec::new());
        let has_all_tiles = canvas.tiles.iter().all(|tile| !tile.is_empty());
        let (mut tiles, mut offsets, mut weights) = ([[0; LANES]; GROUPS], [[0; LANES]; GROUPS], [[[0.0; LANES]; 4]; GROUPS]);
        for (chunk, points) in positions.chunks(GROUPS * LANES).enumerate() {
            for (group, points) in points.chunks(LANES).enumerate().take(GROUPS) {
                let placed = place::<V>(canvas, points);
                let (mut sound, mut firsts, mut pairs) = (one, [[0; LANES]; 2], [[zero; 2]; 2]);
                for axis in 0..2 {
                    let (Placed { indices, weights, .. }, len) = (placed[axis], canvas.tile_size[axis]);
                    sound = indices[1].if_below(zero, zero, indices[1].if_below(V::splat(len as f32), sound, zero));
                    let (first, pair) = adjacent(indices, weights, len);
                    (firsts[axis], pairs[axis]) = (first.max(zero).to_i32(), pair);
                }
                tiles[group] = placed[0].tile.mul_add(V::splat(canvas.tiles_across as f32), placed[1].tile).to_i32();
                for lane in 0..LANES {
                    offsets[group][lane] = format.offset(firsts[0][lane] as u32 as usize, firsts[1][lane] as u32 as usize);
                }
                for corner in 0..4 {
                    (pairs[0][corner / 2] * pairs[1][corner % 2]).store(&mut weights[group][corner]);
                }
                if !has_all_tiles || sound.sum() < LANES as f32 {
                    let (mut sound, first) = (sound.lanes(), (chunk * GROUPS + group) * LANES);
                    if !has_all_tiles {
                        sound.iter_mut().zip(tiles[group]).filter(|(_, tile)| canvas.tiles[*tile as usize].is_empty()).for_each(|(lane, _)| *lane = 0.0);
                    }
                    add_awkward(canvas, placed, sound, first..first + points.len(), &mut awkward);
                }
            }
            let at = |i: usize| (canvas.tiles[tiles.as_flattened()[i] as usize], offsets.as_flattened()[i]);
            blend::<V>(format, at, &weights[..points.len().div_ceil(LANES)], &mut planes[chunk * GROUPS..], positions.len().div_ceil(LANES));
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

kernel! {
    /// `(dy, dx)` for each channel. The margin must be at least 2.
    pub fn sobel(image: &Padded, positions: &[[f32; 2]], out: &mut [f32]) {
        let mut columns = Buffer::scratch((2 * LANES * image.shape.channels.div_ceil(4) + 1) * size_of::<Lanes>());
        match image.shape.channels {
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
