//! Reading an image at scattered points. The cost follows the points, not the image.
//!
//! Sixteen points are located at once on vectors, and then read one at a time.

use super::bilinear::{GROUPS, adjacent, blend, offsets_of};
use crate::array::dtype::DType;
use crate::array::view::{Format, Shape, View};
use crate::kernels::memory::prefetch;
use crate::kernels::pixel::convert::padded;
use crate::kernels::resample::taps::Taps;
use crate::kernels::simd::{LANES, Lanes, Quad, Vector};
use bytemuck::cast;

/// Along one axis, the two pixels that each of 16 positions lies between. One that is outside has weight 0.
#[derive(Clone, Copy)]
pub(super) struct Between<V> {
    /// The index of the second, in `0..=len`.
    pub second: V,
    pub weights: [V; 2],
}

/// `[vertical, horizontal]`, for up to 16 of `(x, y)` in 0..1.
#[inline(always)]
pub(super) fn locate<V: Vector>(positions: &[[f32; 2]], size: [usize; 2]) -> [Between<V>; 2] {
    let (zero, half, one) = (V::splat(0.0), V::splat(0.5), V::splat(1.0));
    let points = match positions.first_chunk::<LANES>() {
        Some(points) => points,
        None => &cast(padded::<128>(bytemuck::cast_slice(positions))),
    };
    let [x, y] = V::unzip([V::read(points.as_flattened()), V::read(&points.as_flattened()[LANES..])]);
    let mut found = [Between { second: zero, weights: [zero; 2] }; 2];
    for (axis, between) in found.iter_mut().enumerate() {
        let (position, len) = ([y, x][axis], V::splat(size[axis] as f32));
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
pub(super) fn spill<const N: usize>(values: [f32; N], out: &mut [f32]) {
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

impl Canvas<'_> {
    pub fn has_all_tiles(&self) -> bool {
        self.tiles.iter().all(|tile| !tile.is_empty())
    }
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

/// The most points that `read_points` takes. All are requested before any is read, which hides the cache misses.
pub const POINTS_AT_ONCE: usize = 256;

kernel! {
    /// Writes bilinear values into planes. Those of the points that it returns have no meaning.
    pub fn read_points(canvas: &Canvas, positions: &[[f32; 2]], planes: &mut [Lanes]) -> Vec<Awkward> {
        const MOST: usize = POINTS_AT_ONCE / LANES;
        let (zero, one, format, mut awkward) = (V::splat(0.0), V::splat(1.0), canvas.format, Vec::new());
        let (has_all_tiles, groups) = (canvas.has_all_tiles(), positions.len().div_ceil(LANES));
        let (mut tiles, mut offsets) = ([[0; LANES]; MOST], [[0; LANES]; MOST]);
        let mut weights = [[[0.0; LANES]; 4]; MOST];
        for (group, points) in positions.chunks(LANES).enumerate() {
            let placed = place::<V>(canvas, points);
            let (mut sound, mut firsts, mut pairs) = (one, [[0; LANES]; 2], [[zero; 2]; 2]);
            for axis in 0..2 {
                let (Placed { indices, weights, .. }, len) = (placed[axis], canvas.tile_size[axis]);
                sound = indices[1].if_below(zero, zero, indices[1].if_below(V::splat(len as f32), sound, zero));
                let (first, pair) = adjacent(indices, weights, len);
                (firsts[axis], pairs[axis]) = (first.max(zero).to_i32(), pair);
            }
            tiles[group] = placed[0].tile.mul_add(V::splat(canvas.tiles_across as f32), placed[1].tile).to_i32();
            offsets[group] = offsets_of(format, firsts);
            for lane in 0..LANES {
                let (tile, at) = (canvas.tiles[tiles[group][lane] as usize], offsets[group][lane] as usize);
                prefetch(tile, at);
                prefetch(tile, at + format.row_stride);
            }
            for corner in 0..4 {
                (pairs[0][corner / 2] * pairs[1][corner % 2]).store(&mut weights[group][corner]);
            }
            if !has_all_tiles || sound.sum() < LANES as f32 {
                let mut sound = sound.lanes();
                for lane in (0..LANES).filter(|_| !has_all_tiles) {
                    sound[lane] *= f32::from(!canvas.tiles[tiles[group][lane] as usize].is_empty());
                }
                add_awkward(canvas, placed, sound, group * LANES..group * LANES + points.len(), &mut awkward);
            }
        }
        for (chunk, weights) in weights[..groups].chunks(GROUPS).enumerate() {
            let (tiles, offsets) = (&tiles.as_chunks::<GROUPS>().0[chunk], &offsets.as_chunks::<GROUPS>().0[chunk]);
            let at = |i: usize| (canvas.tiles[tiles.as_flattened()[i] as usize], offsets.as_flattened()[i]);
            blend::<V>(format, at, weights, &mut planes[chunk * GROUPS..], groups);
        }
        awkward
    }
}

kernel! {
    /// Writes these points' pixels in `out`, which is interleaved. The canvas must have all its tiles.
    pub fn read_awkward(canvas: &Canvas, points: &[Awkward], out: &mut [f32]) {
        let (format, [height, width]) = (canvas.format, canvas.tile_size);
        for Awkward { point, at: [rows, columns], weights } in points {
            let pixel = &mut out[point * format.channels..][..format.channels];
            for (quad, slots) in pixel.chunks_mut(4).enumerate() {
                let mut sum = <V as Vector>::Quad::zero();
                for (corner, &weight) in weights.iter().enumerate().filter(|(_, weight)| **weight != 0.0) {
                    let (y, x) = (rows[corner / 2], columns[corner % 2]);
                    let tile = canvas.tiles[y / height * canvas.tiles_across + x / width];
                    let at = format.offset(y % height, x % width) + 4 * quad * format.dtype.size();
                    sum = sum.add_scaled(read_quad::<V>(format.dtype, &tile[at..]), weight);
                }
                spill(sum.values(), slots);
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
