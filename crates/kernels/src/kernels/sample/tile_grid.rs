//! Bilinear values at scattered points of a grid of tiles, read in place.

use super::bilinear::{adjacent, element, offsets_of, unless_weightless, words};
use super::points::{locate, read_quad, spill, write_pixels};
use crate::array::{DType, Format, Shape};
use crate::kernels::memory::prefetch_all;
use crate::kernels::pixel::convert::padded;
use crate::kernels::simd::{LANES, Lanes, Quad, Vector};
use std::ops::Range;

/// A window, perhaps flipped or turned, on equal tiles. Coordinates must be exact in float32.
pub struct TileGrid<'a> {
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

impl TileGrid<'_> {
    pub fn has_all_tiles(&self) -> bool {
        self.tiles.iter().all(|tile| !tile.is_empty())
    }
}

/// A point whose pixels do not all lie in one tile that is in memory.
pub struct Awkward {
    pub point: usize,
    /// Two rows and two columns of the grid.
    pub at: [[usize; 2]; 2],
    pub weights: [f32; 4],
}

/// Along one axis of a grid, for 16 points.
#[derive(Clone, Copy)]
struct Placed<V> {
    tile: V,
    /// Within that tile. The second may lie outside it.
    indices: [V; 2],
    weights: [V; 2],
}

#[inline(always)]
fn place<V: Vector>(tile_grid: &TileGrid, positions: &[[f32; 2]]) -> [Placed<V>; 2] {
    let zero = V::splat(0.0);
    let one = V::splat(1.0);
    let mut placed = [Placed { tile: zero, indices: [zero; 2], weights: [zero; 2] }; 2];
    for (side, between) in locate::<V>(positions, tile_grid.window.size()).iter().enumerate() {
        let [start, step] = tile_grid.runs[side];
        let start = V::splat(start);
        let step = V::splat(step);
        let last = V::splat((tile_grid.window.size()[side] - 1) as f32);
        let first = (between.second - one).max(zero).mul_add(step, start);
        let second = between.second.min(last).mul_add(step, start);
        let len = V::splat(tile_grid.tile_size[side ^ usize::from(tile_grid.transposed)] as f32);
        let tile = ((first + V::splat(0.5)) / len).floor();
        placed[side] = Placed { tile, indices: [first - tile * len, second - tile * len], weights: between.weights };
    }
    if tile_grid.transposed { [placed[1], placed[0]] } else { placed }
}

/// Adds the points for which `sound` is 0.
#[inline(always)]
fn add_awkward<V: Vector>(
    tile_grid: &TileGrid,
    placed: [Placed<V>; 2],
    sound: Lanes,
    points: Range<usize>,
    awkward: &mut Vec<Awkward>,
) {
    let mut at = [[[0; LANES]; 2]; 2];
    let mut weights = [[0.0; LANES]; 4];
    for i in 0..4 {
        at[i / 2][i % 2] = placed[i / 2]
            .tile
            .mul_add(V::splat(tile_grid.tile_size[i / 2] as f32), placed[i / 2].indices[i % 2])
            .to_i32();
        (placed[0].weights[i / 2] * placed[1].weights[i % 2]).store(&mut weights[i]);
    }
    for (lane, point) in points.enumerate().filter(|(lane, _)| sound[*lane] == 0.0) {
        let at = at.each_ref().map(|pair| pair.each_ref().map(|lanes| lanes[lane] as usize));
        awkward.push(Awkward { point, at, weights: weights.each_ref().map(|lanes| lanes[lane]) });
    }
}

/// The vectors of points that are located, then fetched, then blended. Short loops of one kind of work let the
/// processor run far ahead, so that the cache misses overlap.
const GROUPS: usize = 16;

struct Located {
    tiles: [[i32; LANES]; GROUPS],
    /// Of the upper left pixels.
    offsets: [[u32; LANES]; GROUPS],
    /// Row by row.
    weights: [[Lanes; 4]; GROUPS],
}

/// Eight bytes for each point, from its upper and from its lower row.
type Fetched = [[[u8; 8]; GROUPS * LANES]; 2];

/// Adds the points that it cannot describe to `awkward`. The first of the positions is point `first`.
#[inline(always)]
fn locate_all<V: Vector>(
    tile_grid: &TileGrid,
    has_all_tiles: bool,
    (first, positions): (usize, &[[f32; 2]]),
    located: &mut Located,
    awkward: &mut Vec<Awkward>,
) {
    let zero = V::splat(0.0);
    let one = V::splat(1.0);
    for (group, points) in positions.chunks(LANES).enumerate().take(GROUPS) {
        let placed = place::<V>(tile_grid, points);
        let mut sound = one;
        let mut firsts = [[0; LANES]; 2];
        let mut pairs = [[zero; 2]; 2];
        for axis in 0..2 {
            let Placed { indices, weights, .. } = placed[axis];
            let len = tile_grid.tile_size[axis];
            sound = indices[1].if_below(zero, zero, indices[1].if_below(V::splat(len as f32), sound, zero));
            let (first, pair) = adjacent(indices, weights, len);
            firsts[axis] = first.max(zero).to_i32();
            pairs[axis] = pair;
        }
        located.tiles[group] = placed[0].tile.mul_add(V::splat(tile_grid.tiles_across as f32), placed[1].tile).to_i32();
        located.offsets[group] = offsets_of(tile_grid.format, firsts);
        for corner in 0..4 {
            (pairs[0][corner / 2] * pairs[1][corner % 2]).store(&mut located.weights[group][corner]);
        }
        if !has_all_tiles || !sound.all_within(one, one + one) {
            let mut sound = sound.lanes();
            let first = first + group * LANES;
            for lane in (0..LANES).filter(|_| !has_all_tiles) {
                sound[lane] *= f32::from(!tile_grid.tiles[located.tiles[group][lane] as usize].is_empty());
            }
            add_awkward(tile_grid, placed, sound, first..first + points.len(), awkward);
        }
    }
}

/// Copies what lies `beyond` the left pixels of `count` points. It is never inlined into a kernel, where the
/// compiler would take the addresses through vectors.
#[inline(never)]
fn fetch(tile_grid: &TileGrid, located: &Located, count: usize, beyond: u32, [upper, lower]: &mut Fetched) {
    let tiles = &tile_grid.tiles[..];
    let stride = tile_grid.format.row_stride as u32 as usize;
    for i in 0..count.min(GROUPS * LANES) {
        let tile = tiles[located.tiles.as_flattened()[i] as u32 as usize];
        let at = located.offsets.as_flattened()[i] as usize + beyond as usize;
        (upper[i], lower[i]) = match tile.get(at..at + stride + 8) {
            Some(rows) => (padded(rows), padded(&rows[stride..])),
            None => [at, at + stride].map(|at| padded(tile.get(at..).unwrap_or_default())).into(),
        };
    }
}

/// `planes` is room for a vector of each of `channels`, in each of the groups.
#[inline(always)]
fn read_as<V: Vector>(
    tile_grid: &TileGrid,
    dtype: DType,
    channels: usize,
    positions: &[[f32; 2]],
    planes: &mut [Lanes],
    out: &mut [f32],
) -> Vec<Awkward> {
    let size = channels * dtype.size();
    let each = 8 / dtype.size();
    let has_all_tiles = tile_grid.has_all_tiles();
    // A small pixel's right neighbour comes with it.
    let sides = if size <= 4 { 1 } else { 2 };
    let mut located =
        Located { tiles: [[0; LANES]; GROUPS], offsets: [[0; LANES]; GROUPS], weights: [[[0.0; LANES]; 4]; GROUPS] };
    let mut fetched = [[[[0; 8]; GROUPS * LANES]; 2]; 2];
    let mut awkward = Vec::new();
    for (chunk, (positions, out)) in
        positions.chunks(GROUPS * LANES).zip(out.chunks_mut(GROUPS * LANES * channels)).enumerate()
    {
        prefetch_all(bytemuck::cast_slice(out), 0..size_of_val(out));
        locate_all::<V>(tile_grid, has_all_tiles, (chunk * GROUPS * LANES, positions), &mut located, &mut awkward);
        for first in (0..channels.div_ceil(each)).map(|part| part * each) {
            for side in 0..sides {
                fetch(
                    tile_grid,
                    &located,
                    positions.len(),
                    (first * dtype.size() + side * size) as u32,
                    &mut fetched[side],
                );
            }
            for group in 0..positions.len().div_ceil(LANES).min(GROUPS) {
                let mut corners = [[V::splat(0.0); 2]; 4];
                for corner in 0..4 {
                    corners[corner] = words(&fetched[corner % sides][corner / 2].as_chunks().0[group]);
                }
                for channel in 0..each.min(channels - first) {
                    let mut sum = V::splat(0.0);
                    for corner in 0..4 {
                        let byte = channel * dtype.size() + if sides == 1 { corner % 2 * size } else { 0 };
                        let value = element(corners[corner], dtype, byte);
                        let weight = V::load(&located.weights[group][corner]);
                        sum = unless_weightless(dtype, value, weight).mul_add(weight, sum);
                    }
                    sum.store(&mut planes[group * channels + first + channel]);
                }
            }
        }
        for (planes, out) in planes.chunks_exact(channels).zip(out.chunks_mut(LANES * channels)) {
            write_pixels::<V>(planes, out);
        }
    }
    awkward
}

kernel! {
    /// Writes bilinear values, interleaved. Those of the points that it returns have no meaning.
    pub fn read_points(tile_grid: &TileGrid, positions: &[[f32; 2]], out: &mut [f32]) -> Vec<Awkward> {
        const PLANE: Lanes = [0.0; LANES];
        match (tile_grid.format.dtype, tile_grid.format.channels) {
            (DType::U8, 1) => read_as::<V>(tile_grid, DType::U8, 1, positions, &mut [PLANE; GROUPS], out),
            (DType::U8, 3) => read_as::<V>(tile_grid, DType::U8, 3, positions, &mut [PLANE; 3 * GROUPS], out),
            (DType::F32, 3) => read_as::<V>(tile_grid, DType::F32, 3, positions, &mut [PLANE; 3 * GROUPS], out),
            (dtype, channels) => read_as::<V>(tile_grid, dtype, channels, positions, &mut vec![PLANE; channels * GROUPS], out),
        }
    }
}

kernel! {
    /// Writes these points' pixels in `out`, which is interleaved. The grid must have all its tiles.
    pub fn read_awkward(tile_grid: &TileGrid, points: &[Awkward], out: &mut [f32]) {
        let format = tile_grid.format;
        let [height, width] = tile_grid.tile_size;
        for Awkward { point, at: [rows, columns], weights } in points {
            let pixel = &mut out[point * format.channels..][..format.channels];
            for (quad, slots) in pixel.chunks_mut(4).enumerate() {
                let mut sum = <V as Vector>::Quad::zero();
                for (corner, &weight) in weights.iter().enumerate().filter(|(_, weight)| **weight != 0.0) {
                    let (y, x) = (rows[corner / 2], columns[corner % 2]);
                    let tile = tile_grid.tiles[y / height * tile_grid.tiles_across + x / width];
                    let at = format.offset(y % height, x % width) + 4 * quad * format.dtype.size();
                    sum = sum.add_scaled(read_quad::<V>(format.dtype, &tile[at..]), weight);
                }
                spill(sum.values(), slots);
            }
        }
    }
}
