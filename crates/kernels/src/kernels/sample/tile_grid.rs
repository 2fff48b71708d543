//! Bilinear values at scattered points of a grid of tiles, read in place.
//!
//! Nearly every point misses the caches. So one loop locates a vector of points, requests the pixels of the vector
//! before it, and blends an earlier one. The requests then come at an even pace: a burst of them is partly dropped.

use super::bilinear::{adjacent, element, offsets_of, unless_weightless};
use super::points::{locate, read_quad, spill, write_pixels};
use crate::array::{DType, Format, Shape};
use crate::kernels::memory::{LINE, prefetch_all, prefetch_near};
use crate::kernels::pixel::convert::{STORE_AHEAD, padded};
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

/// The vectors of points that are on their way at once.
const GROUPS: usize = 8;
/// The bytes of one load.
const WINDOW: usize = 16;

/// Sixteen points.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Located {
    /// Row by row.
    weights: [Lanes; 4],
    tiles: [i32; LANES],
    /// Of the upper left pixels.
    offsets: [u32; LANES],
}

/// Adds the points that it cannot describe to `awkward`. The first of the positions is point `first`.
#[inline(always)]
fn locate_in_tiles<V: Vector>(
    tile_grid: &TileGrid,
    has_all_tiles: bool,
    (first, positions): (usize, &[[f32; 2]]),
    located: &mut Located,
    awkward: &mut Vec<Awkward>,
) {
    let zero = V::splat(0.0);
    let one = V::splat(1.0);
    let placed = place::<V>(tile_grid, positions);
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
    located.tiles = placed[0].tile.mul_add(V::splat(tile_grid.tiles_across as f32), placed[1].tile).to_i32();
    located.offsets = offsets_of(tile_grid.format, firsts);
    for corner in 0..4 {
        (pairs[0][corner / 2] * pairs[1][corner % 2]).store(&mut located.weights[corner]);
    }
    if !has_all_tiles || !sound.all_within(one, one + one) {
        let mut sound = sound.lanes();
        for lane in (0..LANES).filter(|_| !has_all_tiles) {
            sound[lane] *= f32::from(!tile_grid.tiles[located.tiles[lane] as usize].is_empty());
        }
        add_awkward(tile_grid, placed, sound, first..first + positions.len(), awkward);
    }
}

/// The addresses of the upper left pixels of 16 points.
#[derive(Clone, Copy)]
struct Starts {
    at: [*const u8; LANES],
    /// From each, its tile holds a row and `span` bytes more.
    has_room: bool,
}

/// Where the tiles begin. One that is not in memory has another's address: what is read there has no meaning.
struct Addresses {
    of_tiles: Vec<*const u8>,
    /// The fewest bytes behind any of them.
    room: usize,
}

impl Addresses {
    fn of(tiles: &[&[u8]]) -> Addresses {
        let present = tiles.iter().copied().filter(|tile| !tile.is_empty());
        let shortest = present.min_by_key(|tile| tile.len()).unwrap_or_default();
        let address = |tile: &&[u8]| if tile.is_empty() { shortest.as_ptr() } else { tile.as_ptr() };
        Addresses { of_tiles: tiles.iter().map(address).collect(), room: shortest.len() }
    }
}

/// Requests `span` bytes of both rows of each point.
#[inline(always)]
fn request(addresses: &Addresses, stride: usize, span: usize, located: &Located, starts: &mut Starts) {
    let tiles = &addresses.of_tiles[..];
    let mut farthest = 0;
    for lane in 0..LANES {
        farthest = located.offsets[lane].max(farthest);
    }
    starts.has_room = farthest as usize + stride + span <= addresses.room;
    // The compiler would take the addresses through vectors.
    let located = std::hint::black_box(located);
    for lane in 0..LANES {
        let start = tiles[located.tiles[lane] as u32 as usize].wrapping_add(located.offsets[lane] as usize);
        starts.at[lane] = start;
        for line in 0..span.div_ceil(LINE) + 1 {
            let at = start.wrapping_add((line * LINE).min(span - 1));
            prefetch_near(at);
            prefetch_near(at.wrapping_add(stride));
        }
    }
}

/// Copies of what lies `beyond` the upper left pixels, with zeros past the end of a tile.
#[inline(never)]
fn copied(tile_grid: &TileGrid, located: &Located, beyond: usize) -> [[u8; WINDOW]; LANES] {
    let mut copies = [[0; WINDOW]; LANES];
    for lane in 0..LANES {
        let tile = tile_grid.tiles[located.tiles[lane] as u32 as usize];
        if let Some(bytes) = tile.get(located.offsets[lane] as usize + beyond..) {
            copies[lane] = padded(bytes);
        }
    }
    copies
}

/// How a pair of adjacent pixels is covered with loads.
#[derive(Clone, Copy)]
struct Loads {
    dtype: DType,
    channels: usize,
}

impl Loads {
    #[inline(always)]
    fn pixel_size(self) -> usize {
        self.channels * self.dtype.size()
    }

    /// A small pixel's right neighbour comes with it.
    #[inline(always)]
    fn has_both_sides(self) -> bool {
        2 * self.pixel_size() <= WINDOW
    }

    /// The bytes that they reach in a row.
    #[inline(always)]
    fn span(self) -> usize {
        if self.has_both_sides() { WINDOW } else { self.pixel_size() + self.pixel_size().next_multiple_of(WINDOW) }
    }
}

/// Writes a vector for each channel. `starts` are what `request` gave for the span of `loads`.
#[inline(always)]
fn blend<V: Vector>(tile_grid: &TileGrid, loads: Loads, located: &Located, starts: &Starts, planes: &mut [Lanes]) {
    let Loads { dtype, channels } = loads;
    let stride = tile_grid.format.row_stride;
    let each = WINDOW / dtype.size();
    for part in 0..channels.div_ceil(each) {
        let sums = &mut planes[part * each..channels.min((part + 1) * each)];
        let mut words = [V::splat(0.0); 4];
        macro_rules! add_corner {
            ($row:literal, $side:literal) => {
                if $side == 0 || !loads.has_both_sides() {
                    let beyond = $row * stride + $side * loads.pixel_size() + part * WINDOW;
                    words = if starts.has_room {
                        let mut windows = [&[0; WINDOW]; LANES];
                        for lane in 0..LANES {
                            // SAFETY: the window ends within a row and a span of the start, so in a tile that is
                            // still borrowed. Bytes need no alignment.
                            windows[lane] = unsafe { &*starts.at[lane].add(beyond).cast() };
                        }
                        V::words(windows)
                    } else {
                        V::words(copied(tile_grid, located, beyond).each_ref())
                    };
                }
                let weight = V::load(&located.weights[2 * $row + $side]);
                for channel in 0..sums.len() {
                    let byte =
                        channel * dtype.size() + if loads.has_both_sides() { $side * loads.pixel_size() } else { 0 };
                    let value = element([words[byte / 8 * 2], words[byte / 8 * 2 + 1]], dtype, byte % 8);
                    let sum = if $row + $side == 0 { V::splat(0.0) } else { V::load(&sums[channel]) };
                    unless_weightless(dtype, value, weight).mul_add(weight, sum).store(&mut sums[channel]);
                }
            };
        }
        add_corner!(0, 0);
        add_corner!(0, 1);
        add_corner!(1, 0);
        add_corner!(1, 1);
    }
}

/// `planes` is room for a vector of each channel.
#[inline(always)]
fn read_as<V: Vector>(
    tile_grid: &TileGrid,
    dtype: DType,
    positions: &[[f32; 2]],
    planes: &mut [Lanes],
    out: &mut [f32],
) -> Vec<Awkward> {
    let loads = Loads { dtype, channels: planes.len() };
    let has_all_tiles = tile_grid.has_all_tiles();
    let mut located = [Located { weights: [[0.0; LANES]; 4], tiles: [0; LANES], offsets: [0; LANES] }; GROUPS];
    let mut starts = [Starts { at: [std::ptr::null(); LANES], has_room: false }; GROUPS];
    let mut awkward = Vec::new();
    let addresses = Addresses::of(&tile_grid.tiles);
    let stride = tile_grid.format.row_stride;
    let groups = positions.len().div_ceil(LANES);
    prefetch_all(bytemuck::cast_slice(out), 0..size_of_val(out).min(STORE_AHEAD));
    for step in 0..groups + GROUPS - 1 {
        if step < groups {
            let points = (step * LANES, &positions[step * LANES..positions.len().min((step + 1) * LANES)]);
            locate_in_tiles::<V>(tile_grid, has_all_tiles, points, &mut located[step % GROUPS], &mut awkward);
        }
        if let Some(group) = step.checked_sub(1).filter(|&group| group < groups) {
            request(&addresses, stride, loads.span(), &located[group % GROUPS], &mut starts[group % GROUPS]);
        }
        if let Some(group) = step.checked_sub(GROUPS - 1) {
            blend::<V>(tile_grid, loads, &located[group % GROUPS], &starts[group % GROUPS], planes);
            let end = out.len().min((group + 1) * LANES * loads.channels);
            write_pixels::<V>(planes, &mut out[group * LANES * loads.channels..end]);
        }
    }
    awkward
}

kernel! {
    /// Writes bilinear values, interleaved. Those of the points that it returns have no meaning.
    pub fn read_points(tile_grid: &TileGrid, positions: &[[f32; 2]], out: &mut [f32]) -> Vec<Awkward> {
        const PLANE: Lanes = [0.0; LANES];
        match (tile_grid.format.dtype, tile_grid.format.channels) {
            (DType::U8, 1) => read_as::<V>(tile_grid, DType::U8, positions, &mut [PLANE], out),
            (DType::U8, 3) => read_as::<V>(tile_grid, DType::U8, positions, &mut [PLANE; 3], out),
            (DType::F32, 3) => read_as::<V>(tile_grid, DType::F32, positions, &mut [PLANE; 3], out),
            (dtype, channels) => read_as::<V>(tile_grid, dtype, positions, &mut vec![PLANE; channels], out),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::simd::Isa;

    /// On a plane, a bilinear value is the plane's own.
    #[test]
    fn points_lie_on_the_plane_through_all_tiles_whatever_the_pixel_size() {
        const SIDE: usize = 8;
        let plane = |y: f32, x: f32, channel: usize| 8.0 * y + 4.0 * x + channel as f32;
        // Half pixels, up to the last centre. They are more than are on their way at once, and fill no whole vector.
        let places: Vec<[f32; 2]> = (0..31 * 31).map(|i| [i % 31, i / 31].map(|half| half as f32 / 2.0)).collect();
        let positions: Vec<_> = places.iter().map(|place| place.map(|at| (at + 0.5) / (2 * SIDE) as f32)).collect();
        for dtype in [DType::U8, DType::U16, DType::I16, DType::F32] {
            for channels in [1, 2, 3, 4, 5, 8, 9, 19] {
                let shape = Shape::new([SIDE; 2], channels);
                let mut bytes = vec![0; 4 * shape.elements() * dtype.size()];
                for i in 0..4 * shape.elements() {
                    let (tile, pixel) = (i / shape.elements(), i % shape.elements() / channels);
                    let [y, x] = [tile / 2 * SIDE + pixel / SIDE, tile % 2 * SIDE + pixel % SIDE];
                    dtype.write(&mut bytes, i, plane(y as f32, x as f32, i % channels).into());
                }
                let grid = TileGrid {
                    tiles: bytes.chunks(bytes.len() / 4).collect(),
                    format: Format::packed(shape, dtype, false),
                    tile_size: [SIDE; 2],
                    tiles_across: 2,
                    window: Shape::new([2 * SIDE; 2], channels),
                    runs: [[0.0, 1.0]; 2],
                    transposed: false,
                };
                let pixel = |&[x, y]: &[f32; 2]| (0..channels).map(move |channel| plane(y, x, channel));
                let expected: Vec<f32> = places.iter().flat_map(pixel).collect();
                for isa in Isa::available() {
                    let mut found = vec![f32::NAN; expected.len()];
                    let awkward = read_points(isa, &grid, &positions, &mut found);
                    read_awkward(isa, &grid, &awkward, &mut found);
                    assert_eq!(found, expected, "{isa:?}, {channels} of {dtype}");
                }
            }
        }
    }
}
