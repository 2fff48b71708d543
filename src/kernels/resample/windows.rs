//! Filtering bytes across from a short window under each output, read in place.
//!
//! Its cost follows the outputs and not the source's width, and it reads a grid of tiles without joining them. Its
//! sums are those of the transposing filter, in the same order, so the choice between the two changes no byte.

use super::taps::{Span, Taps};
use crate::array::view::{Shape, ViewMut};
use crate::kernels::memory::prefetch_at;
use crate::kernels::simd::{Isa, LANES, Lanes, Vector};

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
        let (vector_stride, row_stride) = (LANES * out.format.pixel_stride(), out.format.row_stride);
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
    spans: Vec<Span>,
    /// The outputs whose taps lie in more than one tile.
    seams: Vec<usize>,
    /// For each vector of outputs, each tap's weights. Shorter spans are padded with 0.
    weights: Vec<Lanes>,
    taps: usize,
    /// The bytes that are read from a window's start.
    reach: usize,
    /// Up to this offset of a row, no window runs past its tile.
    last_safe_row: Option<usize>,
    /// Each window's address, less the offset of the current row. Valid for `aimed_at`, a row of tiles.
    starts: Vec<*const u8>,
    aimed_at: Option<usize>,
    /// Copies of the windows that cannot be read in place.
    patches: Vec<u8>,
    /// So many outputs share a cache line.
    outputs_in_a_line: usize,
}

impl<'a> Windows<'a> {
    /// The taps count columns of the whole grid. There are at most 4 channels.
    pub fn new(tiles: Tiles<'a>, across: Taps) -> Windows<'a> {
        let (Shape { width, channels, .. }, taps) = (tiles.shape, across.longest());
        let (vectors, reach) = (across.spans.len().div_ceil(LANES), (taps - 1) / 4 * 4 * channels + 16);
        let (mut weights, mut seams) = (vec![[0.0; LANES]; vectors * taps], Vec::new());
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
        let outputs_in_a_line = (64.0 / (across.step() * channels as f32)) as usize;
        let mut spans = across.spans;
        places.resize(vectors * LANES, (0, 0));
        spans.resize(vectors * LANES, Span { start: 0, count: 0, at: 0 });
        let farthest = places.iter().map(|place| place.1 as usize).max().unwrap_or(0);
        let shortest = tiles.bytes.iter().map(|tile| tile.len()).min().unwrap_or(0);
        Windows {
            last_safe_row: shortest.checked_sub(farthest + reach),
            starts: vec![std::ptr::null(); places.len()],
            aimed_at: None,
            patches: Vec::new(),
            outputs_in_a_line,
            tiles,
            places,
            spans,
            seams,
            weights,
            taps,
            reach,
        }
    }

    /// The row of tiles that holds row `y` of the grid, and the offset of that row in a tile.
    #[inline]
    fn locate(&self, y: usize) -> (usize, usize) {
        let Shape { height, width, channels } = self.tiles.shape;
        let down = if y < height { 0 } else { (y as u32 / height as u32) as usize };
        (down, (y - down * height) * width * channels)
    }

    /// Points these outputs at copies of their pixels.
    fn patch(&mut self, outputs: &[usize], down: usize, row: usize) {
        let (Shape { width, channels, .. }, tiles) = (self.tiles.shape, &self.tiles.bytes[down * self.tiles.across..]);
        self.patches.resize(outputs.len() * self.reach, 0);
        for (&x, patch) in outputs.iter().zip(self.patches.chunks_exact_mut(self.reach)) {
            let (tile, mut at) = (self.places[x].0 as usize, self.places[x].1 as usize);
            let (mut rest, mut tiles) = (&mut patch[..self.spans[x].count as usize * channels], tiles[tile..].iter());
            while let Some(part) = rest.split_off_mut(..rest.len().min(width * channels - at))
                && !part.is_empty()
                && let Some(tile) = tiles.next()
            {
                part.copy_from_slice(&tile[row + at..][..part.len()]);
                at = 0;
            }
        }
        for (i, &x) in outputs.iter().enumerate() {
            self.starts[x] = self.patches[i * self.reach..].as_ptr().wrapping_sub(row);
        }
    }

    /// Filters row `y` of the grid into planes or, for 3 channels, perhaps into pixels. Requests row `later`.
    pub fn filter(&mut self, isa: Isa, [y, later]: [usize; 2], target: Target, planar: bool, out: &mut [Lanes]) {
        let (down, row) = self.locate(y);
        let tiles = &self.tiles.bytes[down * self.tiles.across..];
        if self.aimed_at.replace(down) != Some(down) {
            for (start, &(tile, at)) in self.starts.iter_mut().zip(&self.places) {
                *start = tiles[tile as usize].as_ptr().wrapping_add(at as usize);
            }
        }
        if self.last_safe_row.is_none_or(|last| row > last) {
            let overruns = |&(tile, at): &(u32, u32)| row + at as usize + self.reach > tiles[tile as usize].len();
            let mut outputs = self.seams.clone();
            outputs.extend((0..self.places.len()).filter(|&x| overruns(&self.places[x])));
            self.patch(&outputs, down, row);
            self.aimed_at = None;
        } else if !self.seams.is_empty() {
            let seams = std::mem::take(&mut self.seams);
            self.patch(&seams, down, row);
            self.seams = seams;
        }
        filter_windows(isa, self, [row, self.locate(later).1], &target, planar, out);
    }
}

#[inline(always)]
fn filter_as<V: Vector, const CHANNELS: usize>(
    windows: &Windows,
    taps: usize,
    [row, later]: [usize; 2],
    target: &Target,
    planar: bool,
    out: &mut [Lanes],
) {
    let starts: &[[*const u8; LANES]] = windows.starts.as_chunks().0;
    let out = &mut out[..CHANNELS * starts.len()];
    for (i, (vector, weights)) in starts.iter().zip(windows.weights.chunks_exact(taps)).enumerate() {
        let request =
            |every: usize| (0..LANES / every).for_each(|i| prefetch_at(vector[i * every].wrapping_add(later)));
        match windows.outputs_in_a_line {
            LANES.. => request(LANES),
            4.. => request(4),
            2.. => request(2),
            _ => request(1),
        }
        target.lines.iter().for_each(|line| prefetch_at(line.wrapping_add(i * target.vector_stride)));
        let mut sums = [V::splat(0.0); CHANNELS];
        for load in 0..taps.div_ceil(TAPS_IN_A_LOAD) {
            let mut loaded = [&[0; 16]; LANES];
            for lane in 0..LANES {
                let address = vector[lane].wrapping_add(row + load * TAPS_IN_A_LOAD * CHANNELS);
                // SAFETY: `filter` has left each window `reach` bytes in a tile or a patch, and the last load ends
                // there. Bytes need no alignment.
                loaded[lane] = unsafe { &*address.cast() };
            }
            let words = V::words(loaded);
            for tap in 0..TAPS_IN_A_LOAD {
                let Some(weight) = weights.get(load * TAPS_IN_A_LOAD + tap) else { break };
                for channel in 0..CHANNELS {
                    let byte = tap * CHANNELS + channel;
                    let value = words[byte / 4].bit_field(byte as u32 % 4 * 8, 8, false);
                    sums[channel] = value.mul_add(V::load(weight), sums[channel]);
                }
            }
        }
        if let (false, &[red, green, blue]) = (planar, &sums[..]) {
            let pixels = V::join3([red, green, blue]);
            for part in 0..3 {
                pixels[part].store(&mut out[3 * i + part]);
            }
        } else {
            for channel in 0..CHANNELS {
                sums[channel].store(&mut out[channel * starts.len() + i]);
            }
        }
    }
}

kernel! {
    fn filter_windows(windows: &Windows, rows: [usize; 2], target: &Target, planar: bool, out: &mut [Lanes]) {
        match (windows.tiles.shape.channels, windows.taps) {
            (1, taps) => filter_as::<V, 1>(windows, taps, rows, target, planar, out),
            (2, taps) => filter_as::<V, 2>(windows, taps, rows, target, planar, out),
            (3, 2) => filter_as::<V, 3>(windows, 2, rows, target, planar, out),
            (3, 3) => filter_as::<V, 3>(windows, 3, rows, target, planar, out),
            (3, 4) => filter_as::<V, 3>(windows, 4, rows, target, planar, out),
            (3, taps) => filter_as::<V, 3>(windows, taps, rows, target, planar, out),
            (_, taps) => filter_as::<V, 4>(windows, taps, rows, target, planar, out),
        }
    }
}
