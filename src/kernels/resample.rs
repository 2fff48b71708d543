//! Separable filtering, across and then down.
//!
//! Sixteen source rows are transposed so that each lies in one lane. Filtering across is then a plain
//! multiply-add of whole vectors, for any channel count, scale or order of columns, and the transpose back
//! yields planes or interleaved pixels at one cost.

use super::buffer::Buffer;
use super::convert::{STORE_AHEAD, padded};
use super::dtype::DType;
use super::levels::LevelTable;
use super::memory::prefetch;
use super::row::Row;
use super::simd::{Isa, LANES, Lanes, Vector};
use super::view::ViewMut;

/// Along one axis: each output is a weighted sum of adjacent inputs.
#[derive(Clone, Debug, Default)]
pub struct Taps {
    pub spans: Vec<Span>,
    pub weights: Vec<f32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: u32,
    pub count: u32,
    /// Where its weights begin.
    pub at: u32,
}

impl Span {
    #[inline(always)]
    pub fn inputs(self) -> std::ops::Range<usize> {
        self.start as usize..(self.start + self.count) as usize
    }
}

impl Taps {
    pub fn longest(&self) -> usize {
        self.spans.iter().map(|span| span.count as usize).max().unwrap_or(0)
    }

    /// The mean distance between the inputs of adjacent outputs.
    pub fn step(&self) -> f32 {
        let [first, last] = [self.spans[0], self.spans[self.spans.len() - 1]].map(|span| span.start);
        (first.abs_diff(last) + 1) as f32 / self.spans.len() as f32
    }

    /// The outputs, sorted by where they start to read.
    pub fn rising_order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.spans.len()).collect();
        order.sort_by_key(|&i| self.spans[i].start);
        order
    }

    /// Makes them read the same pixels from `len` inputs that lie in reverse order.
    pub fn mirror(&mut self, len: usize) {
        for span in &mut self.spans {
            span.start = len as u32 - span.start - span.count;
            self.weights[span.at as usize..][..span.count as usize].reverse();
        }
    }

    #[inline(always)]
    pub fn weights_of(&self, span: Span) -> &[f32] {
        &self.weights[span.at as usize..][..span.count as usize]
    }
}

/// Outputs that are filtered together, because their inputs fit the first-level cache.
struct Strip {
    outputs: std::ops::Range<usize>,
    inputs: std::ops::Range<usize>,
}

/// About 20 KiB of vectors, each for a strip's inputs and outputs.
const STRIP_VECTORS: usize = 320;

fn strips(across: &Taps, channels: usize) -> Vec<Strip> {
    let mut strips: Vec<Strip> = Vec::new();
    for (i, spans) in across.spans.chunks(LANES).enumerate() {
        let start = spans.iter().map(|span| span.inputs().start).min().unwrap_or(0);
        let end = spans.iter().map(|span| span.inputs().end).max().unwrap_or(0);
        let outputs = i * LANES..i * LANES + spans.len();
        if let Some(last) = strips.last_mut() {
            let joined = last.inputs.start.min(start)..last.inputs.end.max(end);
            if joined.len().max(last.outputs.len() + LANES) * channels <= STRIP_VECTORS {
                (last.outputs.end, last.inputs) = (outputs.end, joined);
                continue;
            }
        }
        strips.push(Strip { outputs, inputs: start..end });
    }
    strips
}

/// The latest source rows, filtered across.
pub struct Ring {
    buffer: Buffer,
    rows: usize,
    /// The vectors in a row. Odd, so that the rows of a band fall in different cache sets.
    stride: usize,
    channels: usize,
    planar: bool,
}

impl Ring {
    pub fn new(fewest_rows: usize, width: usize, channels: usize, planar: bool) -> Ring {
        let (rows, stride) = (fewest_rows.next_power_of_two(), (width.div_ceil(LANES) * channels) | 1);
        Ring { buffer: Buffer::scratch(rows * stride * size_of::<Lanes>()), rows, stride, channels, planar }
    }

    pub fn is_planar(&self) -> bool {
        self.planar
    }

    /// Room for the source rows from `first`, and their stride.
    #[inline]
    pub fn rows_from(&mut self, first: usize) -> (&mut [Lanes], usize) {
        (&mut self.buffer.elements_mut()[(first & (self.rows - 1)) * self.stride..], self.stride)
    }

    /// The weighted sum of the source rows from `first`, which must be among the latest.
    #[inline]
    pub fn blend(&self, isa: Isa, first: usize, weights: &[f32], row: &mut Row) {
        filter_down(
            isa,
            self.buffer.elements(),
            [self.rows, self.stride],
            first,
            weights,
            row.reset(self.channels, self.planar),
        );
    }

    /// The same sum, through the levels and straight into `out`: a row of float32, in the ring's layout. It takes
    /// up to 4 weights, and levels only for planes.
    #[inline]
    pub fn store(
        &self,
        isa: Isa,
        first: usize,
        weights: &[f32],
        levels: Option<&LevelTable>,
        width: usize,
        out: ViewMut,
    ) {
        store_down(isa, self, first, weights, levels.map(LevelTable::vectors), width, out);
    }
}

/// Filters bands of 16 rows across.
pub struct Transposer<'a> {
    across: &'a Taps,
    strips: Vec<Strip>,
    dtype: DType,
    channels: usize,
    planar: bool,
    columns: Buffer,
    filtered: Buffer,
}

impl<'a> Transposer<'a> {
    pub fn new(across: &'a Taps, dtype: DType, channels: usize, planar: bool) -> Self {
        let strips = strips(across, channels);
        let longest = |len: fn(&Strip) -> usize| strips.iter().map(len).max().unwrap_or(0);
        let vectors = |count: usize| Buffer::scratch(count * size_of::<Lanes>());
        let columns = vectors((longest(|strip| strip.inputs.len()) * channels).next_multiple_of(4 * LANES));
        let filtered = vectors(longest(|strip| strip.outputs.len()).next_multiple_of(LANES) * channels);
        Transposer { across, strips, dtype, channels, planar, columns, filtered }
    }

    /// Each of `rows` may run on past its end. `stride` is from row to row of `band`.
    pub fn filter_band(&mut self, isa: Isa, rows: &[&[u8]; LANES], band: &mut [Lanes], stride: usize) {
        let (channels, plane_len) = (self.channels, self.across.spans.len().div_ceil(LANES));
        for strip in &self.strips {
            let (columns, filtered) = (self.columns.elements_mut(), self.filtered.elements_mut());
            let start = strip.inputs.start * channels * self.dtype.size();
            let count = (strip.inputs.len() * channels).next_multiple_of(4 * LANES / self.dtype.size());
            transpose_in(isa, self.dtype, rows, start, &mut columns[..count]);

            let (first_tile, tiles) = (strip.outputs.start / LANES, strip.outputs.len().div_ceil(LANES));
            let strides = if self.planar { [1, tiles * LANES] } else { [channels, 1] };
            filter_across(isa, self.across, strip, columns, channels, strides, filtered);

            let (runs, run_len) = if self.planar { (channels, tiles) } else { (1, tiles * channels) };
            for (run, tiles) in filtered.as_chunks().0.chunks_exact(run_len).take(runs).enumerate() {
                let to = if self.planar { run * plane_len + first_tile } else { first_tile * channels };
                transpose_out(isa, tiles, &mut band[to..], stride);
            }
        }
    }
}

#[inline(always)]
fn transpose_tiles<V: Vector, const PER_LANE: usize>(
    rows: &[&[u8]; LANES],
    start: usize,
    signed: bool,
    columns: &mut [Lanes],
) {
    let shortest = rows.iter().map(|row| row.len()).min().unwrap_or(0);
    for (i, out) in columns.chunks_exact_mut(PER_LANE * LANES).enumerate() {
        let at = start + i * size_of::<Lanes>();
        let mut tile = [V::splat(0.0); LANES];
        if at + size_of::<Lanes>() <= shortest {
            for (vector, row) in tile.iter_mut().zip(rows) {
                // SAFETY: the shortest row has 64 bytes from `at`, and bytes need no alignment.
                *vector = V::from_bits(unsafe { &*row.as_ptr().add(at).cast() });
            }
        } else {
            let mut copies = [[0; 4 * LANES]; LANES];
            for (copy, row) in copies.iter_mut().zip(rows) {
                *copy = padded(&row[at..]);
            }
            for (vector, copy) in tile.iter_mut().zip(&copies) {
                *vector = V::from_bits(copy);
            }
        }
        let tile = V::transpose(tile);
        let width = 32 / PER_LANE as u32;
        for word in 0..LANES {
            for part in 0..PER_LANE {
                let value =
                    if PER_LANE == 1 { tile[word] } else { tile[word].bit_field(part as u32 * width, width, signed) };
                value.store(&mut out[word * PER_LANE + part]);
            }
        }
    }
}

kernel! {
    fn transpose_in(dtype: DType, rows: &[&[u8]; LANES], start: usize, columns: &mut [Lanes]) {
        match dtype {
            DType::U8 => transpose_tiles::<V, 4>(rows, start, false, columns),
            DType::U16 => transpose_tiles::<V, 2>(rows, start, false, columns),
            DType::I16 => transpose_tiles::<V, 2>(rows, start, true, columns),
            _ => transpose_tiles::<V, 1>(rows, start, false, columns),
        }
    }
}

/// `N` adjacent channels of one output pixel.
#[inline(always)]
fn weigh<V: Vector, const N: usize>(weights: &[f32], columns: &[Lanes], channels: usize) -> [V; N] {
    assert!(!weights.is_empty() && (weights.len() - 1) * channels + N <= columns.len());
    let mut sums = [V::splat(0.0); N];
    // A macro, because a closure here would be compiled without the instruction set.
    macro_rules! taps {
        ($count:expr) => {
            for k in 0..$count {
                for (channel, sum) in sums.iter_mut().enumerate() {
                    // SAFETY: asserted above for the last tap and channel.
                    let column = unsafe { columns.get_unchecked(k * channels + channel) };
                    *sum = V::load(column).mul_add(V::splat(weights[k]), *sum);
                }
            }
        };
    }
    match weights.len() {
        2 => taps!(2),
        3 => taps!(3),
        4 => taps!(4),
        count => taps!(count),
    }
    sums
}

kernel! {
    /// `strides` say how far apart pixels and channels lie in `out`.
    fn filter_across(taps: &Taps, strip: &Strip, columns: &[Lanes], channels: usize, strides: [usize; 2], out: &mut [Lanes]) {
        let spans = taps.spans[strip.outputs.clone()].iter().enumerate();
        macro_rules! group {
            ($size:literal from $first:expr, of $channels:expr, $x:ident, $span:ident) => {{
                let inputs = &columns[($span.start as usize - strip.inputs.start) * $channels + $first..];
                for (channel, sum) in weigh::<V, $size>(taps.weights_of(*$span), inputs, $channels).into_iter().enumerate() {
                    sum.store(&mut out[$x * strides[0] + ($first + channel) * strides[1]]);
                }
            }};
        }
        match channels {
            1 => for (x, span) in spans { group!(1 from 0, of 1, x, span) },
            3 => for (x, span) in spans { group!(3 from 0, of 3, x, span) },
            _ => for (x, span) in spans {
                let mut first = 0;
                while first + 4 <= channels {
                    group!(4 from first, of channels, x, span);
                    first += 4;
                }
                match channels - first {
                    1 => group!(1 from first, of channels, x, span),
                    2 => group!(2 from first, of channels, x, span),
                    3 => group!(3 from first, of channels, x, span),
                    _ => {}
                }
            },
        }
    }
}

kernel! {
    fn transpose_out(tiles: &[[Lanes; LANES]], band: &mut [Lanes], stride: usize) {
        assert!((LANES - 1) * stride + tiles.len() <= band.len());
        for (i, columns) in tiles.iter().enumerate() {
            let mut tile = [V::splat(0.0); LANES];
            for (vector, column) in tile.iter_mut().zip(columns) {
                *vector = V::load(column);
            }
            let tile = V::transpose(tile);
            for (y, row) in tile.iter().enumerate() {
                // SAFETY: asserted above for the last row and tile.
                row.store(unsafe { band.get_unchecked_mut(y * stride + i) });
            }
        }
    }
}

/// Adds `N` weighted rows to `out`, or starts it with them.
#[inline(always)]
fn add_rows<'a, V: Vector, const N: usize>(
    row: impl Fn(usize) -> &'a [Lanes],
    weights: &[f32],
    fresh: bool,
    out: &mut [Lanes],
) {
    let (mut rows, mut factors) = ([&[][..]; N], [V::splat(0.0); N]);
    for k in 0..N {
        (rows[k], factors[k]) = (&row(k)[..out.len()], V::splat(weights[k]));
    }
    for (i, lanes) in out.iter_mut().enumerate() {
        let mut sum = if fresh { V::splat(0.0) } else { V::load(lanes) };
        for k in 0..N {
            sum = V::load(&rows[k][i]).mul_add(factors[k], sum);
        }
        sum.store(lanes);
    }
}

kernel! {
    fn filter_down(ring: &[Lanes], layout: [usize; 2], first: usize, weights: &[f32], out: &mut [Lanes]) {
        let [ring_rows, stride] = layout;
        for (group, weights) in weights.chunks(4).enumerate() {
            let row = |k: usize| &ring[((first + 4 * group + k) & (ring_rows - 1)) * stride..];
            match weights.len() {
                1 => add_rows::<V, 1>(row, weights, group == 0, out),
                2 => add_rows::<V, 2>(row, weights, group == 0, out),
                3 => add_rows::<V, 3>(row, weights, group == 0, out),
                _ => add_rows::<V, 4>(row, weights, group == 0, out),
            }
        }
    }
}

#[inline(always)]
fn weighted<V: Vector, const N: usize>(rows: &[&[Lanes]; N], factors: &[V; N], i: usize) -> V {
    let mut sum = V::splat(0.0);
    for k in 0..N {
        sum = V::load(&rows[k][i]).mul_add(factors[k], sum);
    }
    sum
}

#[inline(always)]
fn store_rows<V: Vector, const N: usize>(
    ring: &Ring,
    first: usize,
    weights: &[f32],
    levels: Option<&[[Lanes; 4]]>,
    width: usize,
    out: ViewMut,
) {
    let (planes, len) = if out.format.is_planar() { (ring.channels, width) } else { (1, width * ring.channels) };
    let (vectors, all) = (len.div_ceil(LANES), ring.buffer.elements::<Lanes>());
    for plane in 0..planes {
        let (mut rows, mut factors) = ([&[][..]; N], [V::splat(0.0); N]);
        for k in 0..N {
            (rows[k], factors[k]) = (
                &all[((first + k) & (ring.rows - 1)) * ring.stride + plane * vectors..][..vectors],
                V::splat(weights[k]),
            );
        }
        let bytes = &mut out.bytes[plane * out.format.plane_stride.unwrap_or(0)..][..4 * len];
        let (whole, rest) = bytes.as_chunks_mut::<64>();
        macro_rules! store {
            ($sum:ident => $value:expr) => {{
                assert!(whole.len() <= vectors);
                for (i, chunk) in whole.iter_mut().enumerate() {
                    prefetch(chunk, STORE_AHEAD);
                    let $sum = weighted(&rows, &factors, i);
                    *chunk = bytemuck::cast($value.lanes());
                }
                if !rest.is_empty() {
                    let $sum = weighted(&rows, &factors, vectors - 1);
                    rest.copy_from_slice(&bytemuck::bytes_of(&$value.lanes())[..rest.len()]);
                }
            }};
        }
        match levels.map(|levels| &levels[plane]) {
            None => store!(sum => sum),
            Some([gain, bias, low, high]) => {
                let (gain, bias, low, high) = (V::load(gain), V::load(bias), V::load(low), V::load(high));
                store!(sum => sum.mul_add(gain, bias).clamp(low, high));
            }
        }
    }
}

kernel! {
    fn store_down(ring: &Ring, first: usize, weights: &[f32], levels: Option<&[[Lanes; 4]]>, width: usize, out: ViewMut) {
        match weights.len() {
            1 => store_rows::<V, 1>(ring, first, weights, levels, width, out),
            2 => store_rows::<V, 2>(ring, first, weights, levels, width, out),
            3 => store_rows::<V, 3>(ring, first, weights, levels, width, out),
            _ => store_rows::<V, 4>(ring, first, weights, levels, width, out),
        }
    }
}
