//! Filtering bytes across from a short window under each output, read in place.
//!
//! Its cost follows the outputs and not the source's width, and it reads a grid of tiles without joining them. Its
//! sums are those of the transposing filter, in the same order, so the choice between the two changes no byte.

use super::taps::Taps;
use crate::array::{Shape, ViewMut};
use crate::kernels::memory::prefetch_at;
use crate::kernels::pixel::convert::padded;
use crate::kernels::simd::{Isa, LANES, Lanes, Quad, Vector};
use std::marker::PhantomData;
use std::ops::Range;

/// The taps that one load of 16 bytes holds, at up to 4 channels.
const TAPS_IN_A_LOAD: usize = 4;

/// Packed, interleaved images of one shape, row by row.
pub struct Tiles<'a> {
    pub bytes: Vec<&'a [u8]>,
    pub shape: Shape,
    pub across: usize,
}

/// Where the outputs go. Its cache lines are requested while rows are filtered, so that memory is never idle.
#[derive(Clone, Copy)]
pub struct Target {
    /// Three addresses within the first vector of pixels.
    lines: [*const u8; 3],
    vector_stride: usize,
    row_stride: usize,
}

impl Target {
    pub fn of(out: &ViewMut) -> Target {
        let vector_stride = LANES * out.format.pixel_stride();
        let row_stride = out.format.row_stride;
        let step = out.format.plane_stride.unwrap_or(vector_stride / 3);
        Target { lines: [0, 1, 2].map(|i| out.bytes.as_ptr().wrapping_add(i * step)), vector_stride, row_stride }
    }

    #[inline]
    pub fn row(self, y: usize) -> Target {
        Target { lines: self.lines.map(|line| line.wrapping_add(y * self.row_stride)), ..self }
    }
}

pub struct Windows<'a> {
    tiles: Tiles<'a>,
    /// For each output, in whole vectors: its tile's column, and its first byte in a row of that tile.
    places: Vec<(u32, u32)>,
    across: Taps,
    /// The outputs whose taps lie in more than one tile.
    seams: Vec<usize>,
    /// For each vector of outputs, each tap's weights. Shorter spans are padded with 0.
    weights: Vec<Lanes>,
    taps: usize,
    /// For the row that is read, and for the row that is requested.
    aims: [Aim<'a>; 2],
    /// So many outputs share a cache line.
    outputs_in_a_line: usize,
}

/// The windows in one row of tiles.
#[derive(Default)]
struct Aim<'a> {
    /// The rows of the grid that lie in them.
    rows: Range<usize>,
    first_tile: usize,
    starts: Vec<Starts<'a>>,
    /// The same, with their lengths.
    slices: Vec<[&'a [u8]; LANES]>,
}

/// For a vector of outputs, where their windows start in the first row. Slices in place of the pointers cost the
/// ImageNet benchmark several percent.
#[derive(Clone)]
struct Starts<'a> {
    at: [*const u8; LANES],
    /// The fewest bytes from any of them to the end of its tile.
    room: usize,
    tiles: PhantomData<&'a [u8]>,
}

impl<'a> Starts<'a> {
    #[inline]
    fn of(slices: &[&'a [u8]; LANES]) -> Starts<'a> {
        let room = slices.iter().fold(usize::MAX, |room, bytes| room.min(bytes.len()));
        Starts { at: slices.map(<[u8]>::as_ptr), room, tiles: PhantomData }
    }
}

impl<'a> Windows<'a> {
    /// The taps count columns of the whole grid. There are at most 4 channels.
    pub fn new(tiles: Tiles<'a>, across: Taps) -> Windows<'a> {
        let Shape { width, channels, .. } = tiles.shape;
        let taps = across.longest();
        let vectors = across.spans.len().div_ceil(LANES);
        let mut weights = vec![[0.0; LANES]; vectors * taps];
        let mut seams = Vec::new();
        let mut places = Vec::with_capacity(vectors * LANES);
        for (x, &span) in across.spans.iter().enumerate() {
            for (lanes, &weight) in weights[x / LANES * taps..].iter_mut().zip(across.weights_of(span)) {
                lanes[x % LANES] = weight;
            }
            let tile = if tiles.across == 1 { 0 } else { span.start / width as u32 };
            let first = span.start - tile * width as u32;
            seams.extend((first + span.count > width as u32).then_some(x));
            places.push((tile, first * channels as u32));
        }
        places.resize(vectors * LANES, places[places.len() - 1]);
        let outputs_in_a_line = (64.0 / (across.step() * channels as f32)) as usize;
        Windows { tiles, places, across, seams, weights, taps, aims: Default::default(), outputs_in_a_line }
    }

    /// Makes an aim hold row `y` of the grid, and gives that row's offset in a tile.
    #[inline(always)]
    fn aim(&mut self, which: usize, y: usize) -> usize {
        if !self.aims[which].rows.contains(&y) {
            self.move_aim(which, y / self.tiles.shape.height);
        }
        (y - self.aims[which].rows.start) * self.tiles.shape.width * self.tiles.shape.channels
    }

    fn move_aim(&mut self, which: usize, tile_row: usize) {
        let aim = &mut self.aims[which];
        let height = self.tiles.shape.height;
        aim.rows = tile_row * height..(tile_row + 1) * height;
        aim.first_tile = tile_row * self.tiles.across;
        let tiles = &self.tiles.bytes[aim.first_tile..];
        aim.slices.clear();
        aim.slices.extend(
            self.places
                .as_chunks::<LANES>()
                .0
                .iter()
                .map(|places| places.map(|(tile, at)| &tiles[tile as usize][at as usize..])),
        );
        aim.starts.clear();
        aim.starts.extend(aim.slices.iter().map(Starts::of));
    }

    /// Filters row `y` of the grid into planes or, for 3 channels, perhaps into pixels. Requests row `later`.
    #[inline]
    pub fn filter(&mut self, isa: Isa, [y, later]: [usize; 2], target: Target, planar: bool, out: &mut [Lanes]) {
        let rows = Rows { read: [self.aim(0, y)], requested: [self.aim(1, later)], weights: [1.0] };
        filter_row(isa, self, &rows, &target, planar, out);
    }

    /// Whether `filter_and_blend` takes these rows.
    #[inline]
    pub fn can_blend(&mut self, [first, second]: [usize; 2]) -> bool {
        self.aim(0, first);
        (self.taps, self.tiles.shape.channels) == (2, 3) && self.aims[0].rows.contains(&second)
    }

    /// The weighted sum of two rows as `filter` gives them, in one trip. Requests the rows `later`.
    #[inline]
    pub fn filter_and_blend(
        &mut self,
        isa: Isa,
        [rows, later]: [[usize; 2]; 2],
        weights: [f32; 2],
        target: Target,
        planar: bool,
        out: &mut [Lanes],
    ) {
        let read = [self.aim(0, rows[0]), self.aim(0, rows[1])];
        let first = self.aim(1, later[0]);
        let second = if self.aims[1].rows.contains(&later[1]) { self.aim(1, later[1]) } else { first };
        filter_pair(isa, self, &Rows { read, requested: [first, second], weights }, &target, planar, out);
    }
}

/// Rows of one row of tiles, by their offsets in a tile.
#[derive(Clone, Copy)]
struct Rows<const N: usize> {
    read: [usize; N],
    requested: [usize; N],
    weights: [f32; N],
}

/// Copies of the 16 bytes at `offset` from each start, with zeros past the end of a tile.
#[cold]
fn copied(aim: &Aim, vector: usize, offset: usize) -> [[u8; 16]; LANES] {
    aim.slices[vector].map(|bytes| padded(bytes.get(offset..).unwrap_or_default()))
}

/// Does again the outputs whose taps lie in more than one tile.
#[inline(always)]
fn mend_seams<V: Vector, const CHANNELS: usize, const N: usize>(
    windows: &Windows,
    rows: Rows<N>,
    planar: bool,
    out: &mut [f32],
) {
    let tiles = &windows.tiles.bytes[windows.aims[0].first_tile..];
    let row_len = windows.tiles.shape.width * CHANNELS;
    for &x in &windows.seams {
        let mut tile = windows.places[x].0 as usize;
        let mut at = windows.places[x].1 as usize;
        let mut sums = [V::Quad::zero(); N];
        let mut total = V::Quad::zero();
        for &weight in windows.across.weights_of(windows.across.spans[x]) {
            for row in 0..N {
                sums[row] = sums[row].add_scaled(Quad::from_u8(padded(&tiles[tile][rows.read[row] + at..])), weight);
            }
            (tile, at) = if at + CHANNELS < row_len { (tile, at + CHANNELS) } else { (tile + 1, 0) };
        }
        for row in 0..N {
            total = total.add_scaled(sums[row], rows.weights[row]);
        }
        if planar || CHANNELS != 3 {
            (0..CHANNELS).for_each(|channel| out[channel * windows.places.len() + x] = total.values()[channel]);
        } else {
            out[3 * x..][..3].copy_from_slice(&total.values()[..3]);
        }
    }
}

/// A vector of outputs in the row at `row`, for each channel.
#[inline(always)]
fn filter_vector<V: Vector, const CHANNELS: usize>(
    starts: &Starts,
    near_the_end: impl Fn(usize) -> [[u8; 16]; LANES],
    row: usize,
    weights: &[Lanes],
) -> [V; CHANNELS] {
    let mut sums = [V::splat(0.0); CHANNELS];
    for load in 0..weights.len().div_ceil(TAPS_IN_A_LOAD) {
        let offset = row + load * TAPS_IN_A_LOAD * CHANNELS;
        let mut loaded = [&[0; 16]; LANES];
        let words = if offset + 16 <= starts.room {
            for lane in 0..LANES {
                // SAFETY: each start has `room` bytes in a tile that is still borrowed. Bytes need no alignment.
                loaded[lane] = unsafe { &*starts.at[lane].add(offset).cast() };
            }
            V::words(loaded)
        } else {
            V::words(near_the_end(offset).each_ref())
        };
        for tap in 0..TAPS_IN_A_LOAD {
            let Some(weight) = weights.get(load * TAPS_IN_A_LOAD + tap) else { break };
            for channel in 0..CHANNELS {
                let byte = tap * CHANNELS + channel;
                let value = words[byte / 4].bit_field(byte as u32 % 4 * 8, 8, false);
                sums[channel] = value.mul_add(V::load(weight), sums[channel]);
            }
        }
    }
    sums
}

#[inline(always)]
fn filter_as<V: Vector, const CHANNELS: usize, const N: usize>(
    windows: &Windows,
    taps: usize,
    rows: Rows<N>,
    target: &Target,
    planar: bool,
    out: &mut [Lanes],
) {
    let starts = &windows.aims[0].starts[..];
    let ahead = &windows.aims[1].starts[..starts.len()];
    let out = &mut out[..CHANNELS * starts.len()];
    for (i, (vector, weights)) in starts.iter().zip(windows.weights.chunks_exact(taps)).enumerate() {
        let request = |every: usize| {
            for lane in 0..LANES / every {
                rows.requested.iter().for_each(|&row| prefetch_at(ahead[i].at[lane * every].wrapping_add(row)));
            }
        };
        match windows.outputs_in_a_line {
            LANES.. => request(LANES),
            4.. => request(4),
            2.. => request(2),
            _ => request(1),
        }
        target.lines.iter().for_each(|line| prefetch_at(line.wrapping_add(i * target.vector_stride)));
        let mut sums = [V::splat(0.0); CHANNELS];
        for row in 0..N {
            let filtered = filter_vector::<V, CHANNELS>(
                vector,
                |offset| copied(&windows.aims[0], i, offset),
                rows.read[row],
                weights,
            );
            for channel in 0..CHANNELS {
                let weight = V::splat(rows.weights[row]);
                sums[channel] =
                    if N == 1 { filtered[channel] } else { filtered[channel].mul_add(weight, sums[channel]) };
            }
        }
        if let (false, &[red, green, blue]) = (planar, &sums[..]) {
            let pixels = V::join3([red, green, blue]);
            let out = &mut out[3 * i..][..3];
            for part in 0..3 {
                pixels[part].store(&mut out[part]);
            }
        } else {
            for channel in 0..CHANNELS {
                sums[channel].store(&mut out[channel * starts.len() + i]);
            }
        }
    }
    if !windows.seams.is_empty() {
        mend_seams::<V, CHANNELS, N>(windows, rows, planar, out.as_flattened_mut());
    }
}

kernel! {
    fn filter_row(windows: &Windows, rows: &Rows<1>, target: &Target, planar: bool, out: &mut [Lanes]) {
        match (windows.tiles.shape.channels, windows.taps) {
            (1, taps) => filter_as::<V, 1, 1>(windows, taps, *rows, target, planar, out),
            (2, taps) => filter_as::<V, 2, 1>(windows, taps, *rows, target, planar, out),
            (3, 2) => filter_as::<V, 3, 1>(windows, 2, *rows, target, planar, out),
            (3, 3) => filter_as::<V, 3, 1>(windows, 3, *rows, target, planar, out),
            (3, 4) => filter_as::<V, 3, 1>(windows, 4, *rows, target, planar, out),
            (3, taps) => filter_as::<V, 3, 1>(windows, taps, *rows, target, planar, out),
            (_, taps) => filter_as::<V, 4, 1>(windows, taps, *rows, target, planar, out),
        }
    }
}

kernel! {
    fn filter_pair(windows: &Windows, rows: &Rows<2>, target: &Target, planar: bool, out: &mut [Lanes]) {
        filter_as::<V, 3, 2>(windows, 2, *rows, target, planar, out)
    }
}
