//! Filtering across, for any dtype, channel count, scale or order of columns.
//!
//! Sixteen source rows are transposed so that each lies in one lane. Filtering is then a plain multiply-add of whole
//! vectors, and the transpose back yields planes or interleaved pixels at one cost.

use super::taps::Taps;
use crate::array::{Buffer, DType};
use crate::kernels::pixel::convert::padded;
use crate::kernels::simd::{Isa, LANES, Lanes, Vector};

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
                last.outputs.end = outputs.end;
                last.inputs = joined;
                continue;
            }
        }
        strips.push(Strip { outputs, inputs: start..end });
    }
    strips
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
        let channels = self.channels;
        let plane_len = self.across.spans.len().div_ceil(LANES);
        for strip in &self.strips {
            let columns = self.columns.elements_mut();
            let filtered = self.filtered.elements_mut();
            let start = strip.inputs.start * channels * self.dtype.size();
            let count = (strip.inputs.len() * channels).next_multiple_of(4 * LANES / self.dtype.size());
            transpose_in(isa, self.dtype, rows, start, &mut columns[..count]);

            let first_tile = strip.outputs.start / LANES;
            let tiles = strip.outputs.len().div_ceil(LANES);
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
    fn filter_across(
        taps: &Taps,
        strip: &Strip,
        columns: &[Lanes],
        channels: usize,
        strides: [usize; 2],
        out: &mut [Lanes],
    ) {
        let spans = taps.spans[strip.outputs.clone()].iter().enumerate();
        macro_rules! group {
            ($size:literal from $first:expr, of $channels:expr, $x:ident, $span:ident) => {{
                let inputs = &columns[($span.start as usize - strip.inputs.start) * $channels + $first..];
                for (channel, sum) in
                    weigh::<V, $size>(taps.weights_of(*$span), inputs, $channels).into_iter().enumerate()
                {
                    sum.store(&mut out[$x * strides[0] + ($first + channel) * strides[1]]);
                }
            }};
        }
        match channels {
            1 => {
                for (x, span) in spans {
                    group!(1 from 0, of 1, x, span)
                }
            }
            3 => {
                for (x, span) in spans {
                    group!(3 from 0, of 3, x, span)
                }
            }
            _ => {
                for (x, span) in spans {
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
                }
            }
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
