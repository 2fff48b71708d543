//! Two-tap resampling of bytes that reads only the four pixels under each output, wherever they lie.
//!
//! It suits strong shrinking without antialiasing, and tiles, which it reads in place.

use super::bilinear::{Fetched, element, words};
use super::convert::padded;
use super::dtype::DType;
use super::memory::prefetch_all;
use super::simd::{LANES, Lanes, Vector};
use std::ops::Range;

/// Along one axis, an output's two pixels in rising order: their tiles, their indices there, and their weights.
#[derive(Clone, Copy)]
pub struct Ends {
    pub tiles: [u32; 2],
    pub at: [u32; 2],
    pub weights: [f32; 2],
}

/// Where each output of a row reads.
pub struct Across {
    channels: usize,
    /// Of the first pixel, in bytes from the start of its tile's row.
    offsets: Vec<u32>,
    /// Adjacent outputs whose first pixels lie in one tile: that tile, and their largest offset.
    stretches: Vec<(Range<usize>, usize, usize)>,
    /// The outputs whose second pixel starts the next tile, and that tile.
    seams: Vec<(usize, usize)>,
    weights: Vec<[Lanes; 2]>,
    fetched: Vec<[Fetched; 2]>,
}

impl Across {
    /// There are at most 4 channels.
    pub fn new(ends: &[Ends], channels: usize) -> Across {
        let offsets: Vec<u32> = ends.iter().map(|ends| ends.at[0] * channels as u32).collect();
        let (mut weights, mut start) = (vec![[[0.0; LANES]; 2]; ends.len().div_ceil(LANES)], 0);
        ends.iter()
            .enumerate()
            .for_each(|(x, ends)| (0..2).for_each(|side| weights[x / LANES][side][x % LANES] = ends.weights[side]));
        let stretch = |run: &[Ends]| {
            let outputs = start..start + run.len();
            start = outputs.end;
            (outputs.clone(), run[0].tiles[0] as usize, offsets[outputs].iter().copied().max().unwrap_or(0) as usize)
        };
        let stretches = ends.chunk_by(|a, b| a.tiles[0] == b.tiles[0]).map(stretch).collect();
        let seams = ends
            .iter()
            .enumerate()
            .filter(|(_, ends)| ends.tiles[0] != ends.tiles[1])
            .map(|(x, ends)| (x, ends.tiles[1] as usize))
            .collect();
        Across { channels, fetched: vec![[[[0; 8]; LANES]; 2]; weights.len()], offsets, stretches, seams, weights }
    }

    /// Requests what a later `fetch` will read, so that it arrives while this row is blended and stored.
    pub fn request(&self, tiles: &[&[u8]], start: usize) {
        for (outputs, tile, farthest) in &self.stretches {
            let nearest = self.offsets[outputs.start].min(self.offsets[outputs.end - 1]) as usize;
            if farthest - nearest <= 64 * outputs.len() {
                prefetch_all(tiles[*tile], start + nearest..start + farthest + 8);
            }
        }
    }

    /// `tiles` are the upper and the lower row's tiles, and `starts` are where those rows begin in them.
    #[inline(never)]
    pub fn fetch(&mut self, tiles: [&[&[u8]]; 2], starts: [usize; 2]) {
        let all = self.fetched.as_flattened_mut().as_flattened_mut();
        let (upper, lower) = all.split_at_mut(all.len() / 2);
        for (outputs, tile, farthest) in &self.stretches {
            let rows = [&tiles[0][*tile][starts[0]..], &tiles[1][*tile][starts[1]..]];
            let slots =
                upper[outputs.clone()].iter_mut().zip(&mut lower[outputs.clone()]).zip(&self.offsets[outputs.clone()]);
            if farthest + 8 <= rows[0].len().min(rows[1].len()) {
                // SAFETY: no offset of the stretch is above `farthest`, and bytes need no alignment.
                slots.for_each(|((upper, lower), &at)| {
                    [*upper, *lower] = rows.map(|row| unsafe { *row.as_ptr().add(at as usize).cast() })
                });
            } else {
                slots.for_each(|((upper, lower), &at)| [*upper, *lower] = rows.map(|row| padded(&row[at as usize..])));
            }
        }
        for &(x, tile) in &self.seams {
            for (side, slot) in [&mut upper[x], &mut lower[x]].into_iter().enumerate() {
                let (first, second) =
                    (u64::from_le_bytes(*slot), u64::from_le_bytes(padded(&tiles[side][tile][starts[side]..])));
                *slot = (first & ((1 << (8 * self.channels)) - 1) | second << (8 * self.channels)).to_le_bytes();
            }
        }
    }
}

#[inline(always)]
fn blend_channels<V: Vector>(across: &Across, channels: usize, down: [f32; 2], planes: &mut [Lanes]) {
    let (len, fetched) = (across.weights.len(), across.fetched.as_flattened());
    for (i, [left, right]) in across.weights.iter().enumerate() {
        let (rows, left, right) =
            ([words::<V>(&fetched[i]), words::<V>(&fetched[len + i])], V::load(left), V::load(right));
        for channel in 0..channels {
            let mut sum = V::splat(0.0);
            for side in 0..2 {
                let line = element(rows[side], DType::U8, channels + channel)
                    .mul_add(right, element(rows[side], DType::U8, channel) * left);
                sum = line.mul_add(V::splat(down[side]), sum);
            }
            sum.store(&mut planes[channel * len + i]);
        }
    }
}

kernel! {
    /// Blends what was fetched last.
    pub fn blend_row(across: &Across, down: [f32; 2], planes: &mut [Lanes]) {
        match across.channels {
            3 => blend_channels::<V>(across, 3, down, planes),
            channels => blend_channels::<V>(across, channels, down, planes),
        }
    }
}
