//! Resizing RGB bytes with two taps each way, from a grid of tiles straight to interleaved floats.
//!
//! No row waits in a ring, and one call does the whole image. The sums are those of `windows` and `ring`, in the
//! same order, so the choice changes no byte.

use super::taps::{Span, Taps};
use super::windows::Tiles;
use crate::array::ViewMut;
use crate::kernels::memory::{LINE, prefetch, prefetch_near};
use crate::kernels::pixel::convert::padded;
use crate::kernels::simd::{Aligned, Isa, LANES, Lanes, Quad, Vector};

const CHANNELS: usize = 3;
/// With output rows closer than this many source rows, the ring saves more than it costs.
const LEAST_STEP: f32 = 1.5;
/// The source rows of the output row this far ahead are requested.
const ROWS_AHEAD: usize = 3;
/// Cache lines are requested in groups of this many.
const REQUESTS: usize = 2;

/// Cuts indices of a grid into a tile and an index within it. It divides only when the tile changes.
struct Cutter {
    len: u32,
    tile: u32,
}

impl Cutter {
    #[inline(always)]
    fn cut(&mut self, index: u32) -> (u32, u32) {
        if index.wrapping_sub(self.tile * self.len) >= self.len {
            self.tile = index / self.len;
        }
        (self.tile, index - self.tile * self.len)
    }
}

/// A byte in each row of a grid.
#[derive(Clone, Copy)]
struct Column {
    tile: u32,
    offset: u32,
}

/// An output whose right pixel lies in the next tile.
struct Seam {
    x: usize,
    left: Column,
    weights: [f32; 2],
}

/// What is the same in all rows. The last vector of outputs ends with the row, so it may overlap the one before.
struct Across {
    /// Of the output.
    width: usize,
    /// Of each output's left pixel, vector by vector.
    columns: Vec<Column>,
    /// For each vector of outputs.
    weights: Vec<[Lanes; 2]>,
    seams: Vec<Seam>,
    /// A byte in each cache line that a row's outputs read. Each vector has as many groups of them.
    lines: Vec<Column>,
}

/// A span's weights, with 0 for a second one that it lacks.
#[inline(always)]
fn two_weights(taps: &Taps, span: Span) -> [f32; 2] {
    let weights = taps.weights_of(span);
    [weights[0], weights.get(1).copied().unwrap_or(0.0)]
}

fn lines_under(columns: &[Column]) -> Vec<Column> {
    let mut lines = Vec::with_capacity(2 * columns.len());
    for run in columns.chunk_by(|a, b| a.tile == b.tile && a.offset.abs_diff(b.offset) <= LINE as u32) {
        let [first, last] = [run[0].offset, run[run.len() - 1].offset];
        let end = first.max(last) + 2 * CHANNELS as u32 - 1;
        lines.extend((first.min(last)..end).step_by(LINE).map(|offset| Column { offset, ..run[0] }));
        if run.len() > 1 {
            lines.push(Column { offset: end, ..run[0] });
        }
    }
    lines
}

impl Across {
    fn new(taps: &Taps, tile_width: u32) -> Across {
        let width = taps.spans.len();
        let vectors = width.div_ceil(LANES);
        let mut columns = Vec::with_capacity(vectors * LANES);
        let mut weights = vec![[[0.0; LANES]; 2]; vectors];
        let mut seams = Vec::new();
        let mut cutter = Cutter { len: tile_width, tile: 0 };
        for (vector, [left, right]) in weights.iter_mut().enumerate() {
            let first = first_output(vector, width);
            for (lane, &span) in taps.spans[first..][..LANES].iter().enumerate() {
                let (tile, start) = cutter.cut(span.start);
                let column = Column { tile, offset: start * CHANNELS as u32 };
                columns.push(column);
                [left[lane], right[lane]] = two_weights(taps, span);
                if start + span.count > tile_width {
                    seams.push(Seam { x: first + lane, left: column, weights: [left[lane], right[lane]] });
                }
            }
        }
        let mut lines = lines_under(&columns);
        lines.resize(lines.len().next_multiple_of(vectors * REQUESTS), lines[0]);
        Across { width, columns, weights, seams, lines }
    }
}

#[inline(always)]
fn first_output(vector: usize, width: usize) -> usize {
    (vector * LANES).min(width - LANES)
}

/// The two rows under an output row.
#[derive(Clone, Copy)]
struct Pair {
    /// For each, the first tile in its row of tiles.
    tiles: [u32; 2],
    /// Where each begins in those tiles.
    offsets: [usize; 2],
    weights: [f32; 2],
}

fn pairs_of(tiles: &Tiles, down: &Taps, grid_row: impl Fn(usize) -> usize) -> Vec<Pair> {
    let mut cutter = Cutter { len: tiles.shape.height as u32, tile: 0 };
    let pair = |&span: &Span| {
        let rows = [span.inputs().start, span.inputs().end - 1].map(|input| cutter.cut(grid_row(input) as u32));
        Pair {
            tiles: rows.map(|(tile, _)| tile * tiles.across as u32),
            offsets: rows.map(|(_, y)| y as usize * tiles.shape.width * CHANNELS),
            weights: two_weights(down, span),
        }
    };
    down.spans.iter().map(pair).collect()
}

/// Where some columns lie in the first row of one row of tiles.
#[derive(Default)]
struct Addresses {
    first_tile: Option<u32>,
    at: Vec<*const u8>,
}

impl Addresses {
    #[inline(always)]
    fn of(&mut self, tiles: &Tiles, first_tile: u32, columns: &[Column]) -> &[*const u8] {
        if self.first_tile != Some(first_tile) {
            self.renew(tiles, first_tile, columns);
        }
        &self.at
    }

    #[inline(never)]
    fn renew(&mut self, tiles: &Tiles, first_tile: u32, columns: &[Column]) {
        let tiles = &tiles.bytes[first_tile as usize..][..tiles.across];
        let address = |column: &Column| tiles[column.tile as usize].as_ptr().wrapping_add(column.offset as usize);
        self.first_tile = Some(first_tile);
        self.at.clear();
        self.at.extend(columns.iter().map(address));
    }
}

/// Copies of the bytes at these columns of a row, with zeros past the end of a tile.
#[inline(never)]
fn copied(tiles: &[&[u8]], offset: usize, columns: &[Column; LANES], copies: &mut [[u8; 16]; LANES]) {
    for (copy, column) in copies.iter_mut().zip(columns) {
        *copy = padded(&tiles[column.tile as usize][offset + column.offset as usize..]);
    }
}

/// Sixteen interleaved outputs, from the bytes under them in the upper and the lower row.
#[inline(always)]
fn blend<V: Vector>(rows: [[V; 4]; 2], [left, right]: &[Lanes; 2], down: [f32; 2], out: &mut [f32]) {
    let zero = V::splat(0.0);
    let mut sums = [zero; CHANNELS];
    for channel in 0..CHANNELS {
        for row in 0..2 {
            let mut filtered = zero;
            for (byte, weight) in [(channel, left), (CHANNELS + channel, right)] {
                let value = rows[row][byte / 4].bit_field(byte as u32 % 4 * 8, 8, false);
                filtered = value.mul_add(V::load(weight), filtered);
            }
            sums[channel] = filtered.mul_add(V::splat(down[row]), sums[channel]);
        }
    }
    let pixels = V::join3(sums);
    let out = &mut out[..CHANNELS * LANES];
    for part in 0..CHANNELS {
        pixels[part].write(&mut out[part * LANES..]);
    }
}

#[inline(always)]
fn request(lines: &[[*const u8; REQUESTS]], [upper, lower]: [usize; 2]) {
    for group in lines {
        for line in group {
            prefetch_near(line.wrapping_add(upper));
            prefetch_near(line.wrapping_add(lower));
        }
    }
}

/// Does again the outputs whose pixels lie in two tiles.
#[inline(always)]
fn mend_seams<V: Vector>(tiles: &Tiles, across: &Across, pair: &Pair, out: &mut [f32]) {
    for &Seam { x, left: Column { tile, offset }, weights } in &across.seams {
        let mut total = V::Quad::zero();
        for row in 0..2 {
            let mut sum = V::Quad::zero();
            for side in 0..2 {
                let bytes = tiles.bytes[(pair.tiles[row] + tile) as usize + side];
                let at = pair.offsets[row] + if side == 0 { offset as usize } else { 0 };
                sum = sum.add_scaled(Quad::from_u8(padded(&bytes[at..])), weights[side]);
            }
            total = total.add_scaled(sum, pair.weights[row]);
        }
        out[CHANNELS * x..][..CHANNELS].copy_from_slice(&total.values()[..CHANNELS]);
    }
}

/// Whether `resize_linearly` takes these taps, and is faster. It filters a source row again for each output row.
pub fn suits(channels: usize, [down, across]: [&Taps; 2]) -> bool {
    let pays = across.spans.len() >= LANES && down.step() >= LEAST_STEP;
    channels == CHANNELS && pays && down.longest().max(across.longest()) <= 2
}

/// The taps must be such as `suits` takes. Those across count columns of the whole grid, and `grid_row` gives
/// the row for each input of those down. `out` is interleaved float32.
pub fn resize_linearly(
    isa: Isa,
    tiles: &Tiles,
    [down, across]: [&Taps; 2],
    grid_row: impl Fn(usize) -> usize,
    out: ViewMut,
) {
    let pairs = pairs_of(tiles, down, grid_row);
    resize(isa, tiles, &pairs, &Across::new(across, tiles.shape.width as u32), out);
}

kernel! {
    fn resize(tiles: &Tiles, pairs: &[Pair], across: &Across, out: ViewMut) {
        resize_with::<V>(tiles, pairs, across, out)
    }
}

#[inline(always)]
fn resize_with<V: Vector>(tiles: &Tiles, pairs: &[Pair], across: &Across, out: ViewMut) {
    let shortest = tiles.bytes.iter().map(|tile| tile.len()).min().unwrap_or(0);
    let reach = across.columns.iter().map(|column| column.offset).max().unwrap_or(0) as usize + 16;
    let each = across.lines.len() / (across.weights.len() * REQUESTS);
    let stride = out.format.row_stride;
    let mut starts = Addresses::default();
    let mut lines = Addresses::default();
    let copies = &mut Aligned([[[0; 16]; LANES]; 2]).0;
    for pair in pairs.iter().take(ROWS_AHEAD) {
        request(lines.of(tiles, pair.tiles[0], &across.lines).as_chunks().0, pair.offsets);
    }
    for (y, (&pair, bytes)) in pairs.iter().zip(out.bytes.chunks_mut(stride)).enumerate() {
        let values: &mut [f32] = bytemuck::cast_slice_mut(&mut bytes[..across.width * CHANNELS * size_of::<f32>()]);
        let later = pairs[(y + ROWS_AHEAD).min(pairs.len() - 1)];
        let mut lines = lines.of(tiles, later.tiles[0], &across.lines).as_chunks().0;
        if pair.tiles[0] == pair.tiles[1] && pair.offsets[0].max(pair.offsets[1]) + reach <= shortest {
            let starts = starts.of(tiles, pair.tiles[0], &across.columns).as_chunks::<LANES>().0;
            for (vector, (starts, weights)) in starts.iter().zip(&across.weights).enumerate() {
                let out = &mut values[CHANNELS * first_output(vector, across.width)..];
                request(lines.split_off(..each).unwrap_or_default(), later.offsets);
                for line in 0..CHANNELS {
                    prefetch(bytemuck::cast_slice(out), 2 * stride + line * LINE);
                }
                let mut windows = [[&[0; 16]; LANES]; 2];
                for lane in 0..LANES {
                    for row in 0..2 {
                        // SAFETY: the tiles are still borrowed, and each holds `reach` bytes from the row's offset.
                        // Bytes need no alignment.
                        windows[row][lane] = unsafe { &*starts[lane].add(pair.offsets[row]).cast() };
                    }
                }
                blend([V::words(windows[0]), V::words(windows[1])], weights, pair.weights, out);
            }
        } else {
            request(lines, later.offsets);
            for (vector, (columns, weights)) in across.columns.as_chunks().0.iter().zip(&across.weights).enumerate() {
                for row in 0..2 {
                    copied(&tiles.bytes[pair.tiles[row] as usize..], pair.offsets[row], columns, &mut copies[row]);
                }
                let rows = [V::words(copies[0].each_ref()), V::words(copies[1].each_ref())];
                blend(rows, weights, pair.weights, &mut values[CHANNELS * first_output(vector, across.width)..]);
            }
        }
        mend_seams::<V>(tiles, across, &pair, values);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::array::{DType, Format, Shape};

    /// For every `step`th place. Every third span has one tap.
    fn taps(len: u32, step: usize) -> Taps {
        let mut taps = Taps::default();
        for (i, start) in (0..len).rev().step_by(step).enumerate() {
            let count = if i % 3 == 2 || start + 1 == len { 1 } else { 2 };
            taps.spans.push(Span { start, count, at: taps.weights.len() as u32 });
            taps.weights.extend(&[0.37 + i as f32 / 99.0, 0.21][..count as usize]);
        }
        taps
    }

    #[test]
    fn it_gives_the_sums_across_and_then_down_over_seams_and_at_the_ends_of_tiles() {
        for ([height, width], side, step) in [([9, 14], 3, 1), ([1, 1], 16, 1), ([40, 50], 1, 3), ([20, 226], 2, 25)] {
            let shape = Shape::new([height, width], CHANNELS);
            let bytes: Vec<u8> = (0..side * side * shape.elements()).map(|i| (i * i / 7 + i) as u8).collect();
            let tiles = Tiles { bytes: bytes.chunks(shape.elements()).collect(), shape, across: side };
            let [down, across] = [height, width].map(|len| taps((len * side) as u32, step));
            let upside_down = |y: usize| side * height - 1 - y;
            let value = |y: usize, x: usize, channel: usize| {
                let tile = tiles.bytes[y / height * side + x / width];
                f32::from(tile[(y % height * width + x % width) * CHANNELS + channel])
            };
            let sum = |taps: &Taps, span: Span, term: &dyn Fn(usize) -> f32| {
                span.inputs().zip(taps.weights_of(span)).fold(0.0, |sum, (i, &weight)| term(i).mul_add(weight, sum))
            };
            let mut expected = Vec::new();
            for &rows in &down.spans {
                for (&columns, channel) in across.spans.iter().flat_map(|span| [(span, 0), (span, 1), (span, 2)]) {
                    expected.push(sum(&down, rows, &|y| sum(&across, columns, &|x| value(upside_down(y), x, channel))));
                }
            }
            let format =
                Format::packed(Shape::new([down.spans.len(), across.spans.len()], CHANNELS), DType::F32, false);
            for isa in Isa::available() {
                let mut found = vec![f32::NAN; expected.len()];
                let out = ViewMut { bytes: bytemuck::cast_slice_mut(&mut found), format };
                resize_linearly(isa, &tiles, [&down, &across], upside_down, out);
                assert_eq!(found, expected, "{isa:?}, tiles of {height}×{width}");
            }
        }
    }
}
