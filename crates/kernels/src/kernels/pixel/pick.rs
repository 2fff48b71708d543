//! Copying whole pixels, whatever their type: flips, turns and nearest sampling.

use crate::kernels::memory::prefetch;
use crate::kernels::simd::{Isa, Vector};

/// Where the pixels of a row lie, in bytes from the row's start.
pub enum Columns {
    Adjacent,
    /// Pixels of so many bytes.
    Reversed(usize),
    At(Offsets),
}

const BLOCK: usize = 16;

/// Offsets, prepared for pixels of one size.
pub struct Offsets {
    each: Vec<usize>,
    size: usize,
    /// The end of the farthest pixel.
    reach: usize,
    /// Long stretches of adjacent pixels, as their first offset and their bytes, if that is all there is.
    runs: Vec<(usize, usize)>,
    /// For each 16 bytes of output, a start and a shuffle of the 16 bytes there, if every block has one.
    shuffles: Vec<(usize, [u8; BLOCK])>,
}

impl Offsets {
    pub fn new(each: Vec<usize>, size: usize) -> Offsets {
        let stretches = || each.chunk_by(|a, b| a + size == *b);
        let is_in_runs = stretches().nth(each.len() * size / 64).is_none();
        let runs = if is_in_runs { stretches().map(|run| (run[0], run.len() * size)).collect() } else { Vec::new() };
        let shuffle = |pixels: &[usize]| {
            let start = pixels.iter().copied().min()?;
            let is_near = pixels.iter().all(|from| from + size - start <= BLOCK);
            let mut order = [0; BLOCK];
            pixels
                .iter()
                .flat_map(|from| from - start..from - start + size)
                .zip(&mut order)
                .for_each(|(from, slot)| *slot = from as u8);
            is_near.then_some((start, order))
        };
        let shuffles =
            (size <= 4 && !is_in_runs).then(|| each.chunks(pixels_in_block(size)).map(shuffle).collect::<Option<_>>());
        Offsets {
            reach: each.iter().max().map_or(0, |last| last + size),
            runs,
            shuffles: shuffles.flatten().unwrap_or_default(),
            each,
            size,
        }
    }

    #[inline]
    pub fn request(&self, row: &[u8]) {
        self.each.iter().for_each(|&offset| prefetch(row, offset));
    }

    #[inline]
    pub fn hull(&self) -> std::ops::Range<usize> {
        self.each.iter().copied().min().unwrap_or(0)..self.reach
    }
}

fn pixels_in_block(size: usize) -> usize {
    BLOCK / size
}

/// Fills `out` with pixels.
#[inline]
pub fn pick(isa: Isa, row: &[u8], columns: &Columns, mut out: &mut [u8]) {
    match columns {
        Columns::Adjacent => out.copy_from_slice(&row[..out.len()]),
        Columns::Reversed(size) => reverse(isa, row, out.len(), *size, out),
        Columns::At(Offsets { runs, .. }) if !runs.is_empty() => {
            for &(from, len) in runs {
                out.split_off_mut(..len).unwrap_or_default().copy_from_slice(&row[from..][..len]);
            }
        }
        Columns::At(offsets) => {
            let done = if offsets.shuffles.is_empty() { 0 } else { shuffle_blocks(isa, row, offsets, out) };
            move_pixels(row, offsets, done, out);
        }
    }
}

kernel! {
    /// Returns the pixels that it wrote. It stops where a block would pass the end of `row` or `out`.
    fn shuffle_blocks(row: &[u8], offsets: &Offsets, out: &mut [u8]) -> usize {
        let size = offsets.size;
        let step = pixels_in_block(offsets.size);
        let mut done = 0;
        for (start, order) in &offsets.shuffles {
            let (Some(block), Some(slot)) = (row[*start..].first_chunk(), out[done * size..].first_chunk_mut()) else {
                break;
            };
            *slot = V::shuffle(*block, *order);
            done += step;
        }
        done
    }
}

/// Pixels that `move_wide` can trust: none of them ends beyond `reach`.
trait Spaced {
    fn size(&self) -> usize;
    fn reach(&self) -> usize;
    /// Those after the first `done`.
    fn offsets(&self, done: usize) -> impl ExactSizeIterator<Item = usize>;
}

impl Spaced for Offsets {
    fn size(&self) -> usize {
        self.size
    }
    fn reach(&self) -> usize {
        self.reach
    }
    fn offsets(&self, done: usize) -> impl ExactSizeIterator<Item = usize> {
        self.each.get(done..).unwrap_or_default().iter().copied()
    }
}

struct Backwards {
    count: usize,
    size: usize,
}

impl Spaced for Backwards {
    fn size(&self) -> usize {
        self.size
    }
    fn reach(&self) -> usize {
        self.count * self.size
    }
    fn offsets(&self, done: usize) -> impl ExactSizeIterator<Item = usize> {
        (done..self.count).map(|x| (self.count - 1 - x) * self.size)
    }
}

/// Moves `N` bytes for each pixel after the first `done`: what spills over is overwritten by the next pixel.
#[inline(always)]
fn move_wide<const N: usize>(row: &[u8], pixels: &impl Spaced, done: usize, out: &mut [u8]) {
    let size = pixels.size();
    let offsets = pixels.offsets(done);
    let out = &mut out[done * size..];
    let has_room = size <= N && pixels.reach() + N <= row.len() + size && out.len() >= N;
    let wide = if has_room { ((out.len() - N) / size + 1).min(offsets.len()) } else { 0 };
    // Zipped by value, this is one counted loop, which the compiler unrolls.
    for (i, from) in (0..wide).zip(offsets) {
        // SAFETY: no offset is above `reach - size`, so `N` bytes from it lie in `row`; `wide` keeps `N` bytes
        // from `i * size` in `out`.
        unsafe { std::ptr::copy_nonoverlapping(row.as_ptr().add(from), out.as_mut_ptr().add(i * size), N) };
    }
    for (slot, from) in out[wide * size..].chunks_exact_mut(size).zip(pixels.offsets(done + wide)) {
        slot.copy_from_slice(&row[from..][..size]);
    }
}

/// It is no kernel, and never inlined into one: the compiler would use gather instructions, which many processors
/// run slower than this loop.
#[inline(never)]
fn move_pixels(row: &[u8], pixels: &impl Spaced, done: usize, out: &mut [u8]) {
    match pixels.size() {
        1 => move_wide::<1>(row, pixels, done, out),
        2 => move_wide::<2>(row, pixels, done, out),
        3 => move_wide::<4>(row, pixels, done, out),
        4 => move_wide::<4>(row, pixels, done, out),
        5..=16 => move_wide::<16>(row, pixels, done, out),
        17..=32 => move_wide::<32>(row, pixels, done, out),
        _ => move_wide::<64>(row, pixels, done, out),
    }
}

/// The shuffle that reverses a block's pixels. Whole pixels end the block that is read, and start the result, or the
/// other way round for a row's last block.
const fn reversing(size: usize, is_last: bool) -> [u8; BLOCK] {
    let mut order = [0; BLOCK];
    let whole = BLOCK / size * size;
    let mut i = 0;
    while i < whole {
        let from = whole - (i / size + 1) * size + i % size;
        let spare = BLOCK - whole;
        order[if is_last { i + spare } else { i }] = if is_last { from } else { from + spare } as u8;
        i += 1;
    }
    order
}

/// `out` holds at least a block.
#[inline(always)]
fn reverse_blocks<V: Vector, const SIZE: usize>(row: &[u8], out: &mut [u8]) {
    let row = &row[..out.len()];
    let mut at = 0;
    while let (Some(block), Some(slot)) = (row[..row.len() - at].last_chunk(), out[at..].first_chunk_mut()) {
        *slot = V::shuffle(*block, const { reversing(SIZE, false) });
        at += BLOCK / SIZE * SIZE;
    }
    if let (Some(block), Some(slot)) = (row.first_chunk(), out.last_chunk_mut::<BLOCK>()) {
        // The first byte may belong to a pixel that the block does not hold, and is already right.
        let first = slot[0];
        *slot = V::shuffle(*block, const { reversing(SIZE, true) });
        slot[0] = first;
    }
}

#[inline(always)]
fn reverse_row<V: Vector>(row: &[u8], size: usize, out: &mut [u8]) {
    match (size, out.len() >= BLOCK) {
        (1, true) => reverse_blocks::<V, 1>(row, out),
        (2, true) => reverse_blocks::<V, 2>(row, out),
        (3, true) => reverse_blocks::<V, 3>(row, out),
        (4, true) => reverse_blocks::<V, 4>(row, out),
        _ => move_pixels(row, &Backwards { count: out.len() / size, size }, 0, out),
    }
}

kernel! {
    /// Reverses each row of `len` bytes in `out`. The rows of both are packed.
    pub fn reverse(rows: &[u8], len: usize, size: usize, out: &mut [u8]) {
        for (y, row) in out.chunks_exact_mut(len).enumerate() {
            reverse_row::<V>(&rows[y * len..], size, row);
        }
    }
}
