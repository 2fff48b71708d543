//! The median of a large square, at a cost that hardly grows with its side.
//!
//! A tile's pixels are sorted once, by histograms of their bytes, and cut into blocks of consecutive ranks. A window
//! that slides down knows how many of its pixels lie below the block of its last median. The next median is in that
//! block or near it, and the window's share of a block is counted in a few vector instructions.

use crate::array::Shape;
use bytemuck::Pod;

const BLOCK: usize = 64;
/// A row of a window fits this many lanes.
const SPAN: usize = 32;
/// With its margin. So a block's number fits a byte.
const LONGEST_TILE: usize = 128;
/// In place of a row, for the unused end of the last block.
const NOWHERE: u8 = 255;

pub trait Ranked: Pod {
    /// Ordered as the values are, in as many bytes.
    fn key(self) -> u32;
    fn of_key(key: u32) -> Self;
}

impl Ranked for u8 {
    #[inline(always)]
    fn key(self) -> u32 {
        self.into()
    }
    #[inline(always)]
    fn of_key(key: u32) -> u8 {
        key as u8
    }
}

impl Ranked for u16 {
    #[inline(always)]
    fn key(self) -> u32 {
        self.into()
    }
    #[inline(always)]
    fn of_key(key: u32) -> u16 {
        key as u16
    }
}

impl Ranked for i16 {
    #[inline(always)]
    fn key(self) -> u32 {
        (self as u16 ^ 0x8000).into()
    }
    #[inline(always)]
    fn of_key(key: u32) -> i16 {
        (key ^ 0x8000) as i16
    }
}

impl Ranked for f32 {
    #[inline(always)]
    fn key(self) -> u32 {
        self.to_bits() ^ ((self.to_bits() as i32 >> 31) as u32 | 1 << 31)
    }
    #[inline(always)]
    fn of_key(key: u32) -> f32 {
        f32::from_bits(key ^ ((!key as i32 >> 31) as u32 | 1 << 31))
    }
}

#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
struct Pixel {
    key: u32,
    row: u8,
    column: u8,
}

/// Where the pixels of consecutive ranks lie.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Block {
    rows: [u8; BLOCK],
    columns: [u8; BLOCK],
}

impl Block {
    /// 1 for each pixel in the window, else 0.
    #[inline(always)]
    fn within(&self, [top, left]: [u8; 2], side: u8) -> [u8; BLOCK] {
        let mut flags = [0; BLOCK];
        for i in 0..BLOCK {
            flags[i] = u8::from(self.rows[i].wrapping_sub(top).max(self.columns[i].wrapping_sub(left)) < side);
        }
        flags
    }
}

#[inline(always)]
fn total<const N: usize>(counts: &[u8; N]) -> u8 {
    let mut sum = 0u8;
    for i in 0..N {
        sum = sum.wrapping_add(counts[i]);
    }
    sum
}

/// The place of the flag that has `skipped` set ones before it, from running sums in the bytes of words.
#[inline(always)]
fn place_of(flags: &[u8; BLOCK], skipped: u8) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let mut left = u64::from(skipped | 0x80);
    let mut passed = 0;
    for word in flags.as_chunks().0 {
        let sums = u64::from_le_bytes(*word).wrapping_mul(ONES);
        passed += ((left * ONES - sums) >> 7) & ONES;
        left -= sums >> 56;
    }
    (passed.wrapping_mul(ONES) >> 56) as usize
}

#[derive(Clone, Copy, Default)]
struct Search {
    block: usize,
    /// How many of the window's pixels lie in earlier blocks.
    below: usize,
}

struct Tile {
    pixels: Vec<Pixel>,
    spare: Vec<Pixel>,
    blocks: Vec<Block>,
    /// The block of each pixel.
    block_at: Vec<[u8; LONGEST_TILE + SPAN]>,
}

impl Tile {
    #[inline(always)]
    fn sort(&mut self, key_bytes: usize) {
        self.spare.resize(self.pixels.len(), Pixel::default());
        for shift in (0..8 * key_bytes).step_by(8) {
            let mut starts = [0u32; 256];
            for pixel in &self.pixels {
                starts[usize::from((pixel.key >> shift) as u8)] += 1;
            }
            let mut seen = 0;
            for start in &mut starts {
                (*start, seen) = (seen, seen + *start);
            }
            for pixel in &self.pixels {
                let start = &mut starts[usize::from((pixel.key >> shift) as u8)];
                self.spare[*start as usize] = *pixel;
                *start += 1;
            }
            std::mem::swap(&mut self.pixels, &mut self.spare);
        }
        self.blocks.clear();
        for (number, pixels) in self.pixels.chunks(BLOCK).enumerate() {
            let mut block = Block { rows: [NOWHERE; BLOCK], columns: [0; BLOCK] };
            for (i, pixel) in pixels.iter().enumerate() {
                block.rows[i] = pixel.row;
                block.columns[i] = pixel.column;
                self.block_at[usize::from(pixel.row)][usize::from(pixel.column)] = number as u8;
            }
            self.blocks.push(block);
        }
    }

    /// 1 for each pixel of a window's row that lies below `block`, else 0. `lanes` masks the window's width.
    #[inline(always)]
    fn below(&self, [row, left]: [usize; 2], block: usize, lanes: &[u8; SPAN]) -> [u8; SPAN] {
        let blocks = &self.block_at[row][left..][..SPAN];
        let mut flags = [0; SPAN];
        for i in 0..SPAN {
            flags[i] = u8::from(blocks[i] < block as u8 & lanes[i]);
        }
        flags
    }

    /// Moves the search to the block of this window's median, whose key it returns.
    #[inline(always)]
    fn median(&self, corner: [usize; 2], side: usize, Search { block, below }: &mut Search) -> u32 {
        let middle = side * side / 2;
        let corner = [corner[0] as u8, corner[1] as u8];
        while *below > middle {
            *block -= 1;
            *below -= usize::from(total(&self.blocks[*block].within(corner, side as u8)));
        }
        loop {
            let flags = self.blocks[*block].within(corner, side as u8);
            let through = *below + usize::from(total(&flags));
            if through > middle {
                return self.pixels[*block * BLOCK + place_of(&flags, (middle - *below) as u8)].key;
            }
            *block += 1;
            *below = through;
        }
    }

    /// The keys of one row of medians. `searches` are the row above's, one for each column.
    #[inline(always)]
    fn row(&self, top: usize, side: usize, searches: &mut [Search], keys: &mut [u32]) {
        let mut lanes = [0; SPAN];
        lanes[..side].fill(u8::MAX);
        if top == 0 {
            let mut block = self.blocks.len() / 2;
            for left in 0..searches.len() {
                searches[left] = Search { block, below: 0 };
                for row in 0..side {
                    searches[left].below += usize::from(total(&self.below([row, left], block, &lanes)));
                }
                keys[left] = self.median([top, left], side, &mut searches[left]);
                block = searches[left].block;
            }
            return;
        }
        // Counting for the whole row first lets the searches' branches be decided early.
        for left in 0..searches.len() {
            let Search { block, below } = &mut searches[left];
            let mut change = self.below([top + side - 1, left], *block, &lanes);
            let gone = self.below([top - 1, left], *block, &lanes);
            for i in 0..SPAN {
                change[i] = change[i].wrapping_sub(gone[i]);
            }
            *below = below.wrapping_add_signed(isize::from(total(&change) as i8));
        }
        for left in 0..searches.len() {
            keys[left] = self.median([top, left], side, &mut searches[left]);
        }
    }
}

/// `input` is packed, and `side - 1` larger than `shape` each way. `side` is at most 31.
#[inline(always)]
pub fn filter<T: Ranked>(input: &[u8], shape: Shape, side: usize, out: &mut [u8]) {
    let size = size_of::<T>();
    let pixel = shape.channels * size_of::<T>();
    let in_row = (shape.width + side - 1) * pixel;
    let out_row = shape.width * pixel;
    // A larger tile sorts less margin, and spreads a window over more blocks.
    let most = (2 * side + 16).min(LONGEST_TILE + 1 - side);
    let [down, across] = shape.size().map(|len| len.div_ceil(len.div_ceil(most)));
    let block_at = vec![[0; LONGEST_TILE + SPAN]; down + side - 1];
    let mut tile = Tile { pixels: Vec::new(), spare: Vec::new(), blocks: Vec::new(), block_at };
    let mut searches = [Search::default(); LONGEST_TILE];
    let mut keys = [0; LONGEST_TILE];
    for top in (0..shape.height).step_by(down) {
        for left in (0..shape.width).step_by(across) {
            let (height, width) = (down.min(shape.height - top), across.min(shape.width - left));
            tile.pixels.resize((height + side - 1) * (width + side - 1), Pixel::default());
            for offset in (left * pixel..).step_by(size).take(shape.channels) {
                for (row, pixels) in tile.pixels.chunks_exact_mut(width + side - 1).enumerate() {
                    let stored = &input[(top + row) * in_row + offset..];
                    for column in 0..pixels.len() {
                        let key = bytemuck::pod_read_unaligned::<T>(&stored[column * pixel..][..size]).key();
                        pixels[column] = Pixel { key, row: row as u8, column: column as u8 };
                    }
                }
                tile.sort(size);
                for row in 0..height {
                    tile.row(row, side, &mut searches[..width], &mut keys);
                    let out = &mut out[(top + row) * out_row + offset..];
                    for column in 0..width {
                        out[column * pixel..][..size].copy_from_slice(bytemuck::bytes_of(&T::of_key(keys[column])));
                    }
                }
            }
        }
    }
}
