//! Reads what a scan adds to one block. Every `None` means damage.

use crate::decode::jpeg::huffman::{Code, WORD_WINDOW};
use crate::decode::jpeg::mcus::{SLOTS, bounded};
use crate::kernels::jpeg::idct::Group;
use std::ops::Range;

/// For each byte, the places of its ones, a byte each.
static PLACES_OF_ONES: [u64; 256] = {
    let mut table = [0; 256];
    let mut byte = 1;
    while byte < 256 {
        table[byte] = table[byte & (byte - 1)] << 8 | byte.trailing_zeros() as u64;
        byte += 1;
    }
    table
};

/// The places of the ones, in rising order. What follows them means nothing.
#[inline(always)]
fn places_of_ones(mask: u64) -> [u8; 72] {
    let mut places = [0; 72];
    let mut len = 0;
    for (n, byte) in (0..).zip(mask.to_le_bytes()) {
        let moved = PLACES_OF_ONES[usize::from(byte)] + n * 0x0808_0808_0808_0808;
        places[len..len + 8].copy_from_slice(&moved.to_le_bytes());
        len += byte.count_ones() as usize;
    }
    places
}

pub struct Bits<'a> {
    bytes: &'a [u8],
    /// The first byte that is not counted in `held`.
    next: usize,
    /// From the highest bit down.
    ahead: u64,
    held: u32,
}

impl<'a> Bits<'a> {
    pub fn at(bytes: &'a [u8], byte: usize) -> Bits<'a> {
        Bits { bytes, next: byte, ahead: 0, held: 0 }
    }

    #[inline(always)]
    pub fn position(&self) -> usize {
        8 * self.next - self.held as usize
    }

    /// Makes it hold at least 56 bits.
    #[inline(always)]
    fn refill(&mut self) -> Option<()> {
        let word = self.bytes.get(self.next..self.next + 8)?.first_chunk()?;
        self.ahead |= u64::from_be_bytes(*word) >> self.held;
        self.next += (63 - self.held as usize) / 8;
        self.held |= 56;
        Some(())
    }

    /// No more than it holds.
    #[inline(always)]
    fn take(&mut self, len: u32) -> u64 {
        let taken = self.ahead >> 1 >> (63 - len);
        self.ahead <<= len;
        self.held -= len;
        taken
    }

    /// Appends up to 63 bits to `taken`. It must hold 24.
    #[inline(always)]
    fn take_more(&mut self, taken: &mut u64, mut len: u32) -> Option<()> {
        while len > 24 {
            *taken = *taken << 24 | self.take(24);
            len -= 24;
            self.refill()?;
        }
        *taken = *taken << len | self.take(len);
        Some(())
    }

    /// A number of this size, whose first bit is its sign.
    #[inline(always)]
    fn signed(&mut self, size: u32) -> i32 {
        let is_negative = (self.ahead as i64) >= 0;
        self.take(size) as i32 - i32::from(is_negative) * ((1 << size) - 1)
    }

    /// The next symbol's two halves: a count of zeros, and a size. It then still holds 40 bits.
    #[inline(always)]
    fn symbol(&mut self, words: &Words) -> Option<(u32, u32)> {
        self.refill()?;
        let [len, symbol] = match words.table[(self.ahead >> (64 - WORD_WINDOW)) as usize] {
            [0, _] => words.code.search_word(self.ahead)?,
            known => known,
        };
        self.take(len.into());
        Some((u32::from(symbol >> 4), u32::from(symbol & 15)))
    }

    #[inline(always)]
    pub fn first_dc(&mut self, words: &Words, predictor: &mut i32, lowest_bit: u8, out: &mut Group) -> Option<()> {
        let (_, size) = self.symbol(words)?;
        *predictor = predictor.wrapping_add(self.signed(size));
        out[0] = bounded(*predictor << lowest_bit);
        Some(())
    }

    #[inline(always)]
    pub fn refine_dc(&mut self, lowest_bit: u8, out: &mut Group) -> Option<()> {
        self.refill()?;
        out[0] |= (self.take(1) as i16) << lowest_bit;
        Some(())
    }
}

/// A code, and the length and symbol of its short words.
pub struct Words<'a> {
    code: &'a Code,
    table: [[u8; 2]; 1 << WORD_WINDOW],
}

impl<'a> Words<'a> {
    pub fn of(code: &'a Code) -> Words<'a> {
        Words { code, table: code.word_table() }
    }
}

/// A scan of AC coefficients.
pub struct AcScan<'a> {
    pub words: &'a Words<'a>,
    pub places: Range<usize>,
    pub lowest_bit: u8,
    /// How many blocks, from the next on, get no new coefficient.
    pub empty_blocks: u64,
}

impl AcScan<'_> {
    /// `nonzero` has a bit for each place of the zigzag.
    #[inline(always)]
    pub fn first(&mut self, bits: &mut Bits, nonzero: &mut u64, out: &mut Group) -> Option<()> {
        let mut place = self.places.start;
        while self.empty_blocks == 0 {
            let (zeros, size) = bits.symbol(self.words)?;
            if size == 0 && zeros < 15 {
                self.empty_blocks = (1 << zeros) + bits.take(zeros);
                break;
            }
            place += zeros as usize;
            if place >= self.places.end || size + u32::from(self.lowest_bit) > 15 {
                return None;
            }
            out[usize::from(SLOTS[place % 64])] = (bits.signed(size) << self.lowest_bit) as i16;
            *nonzero |= u64::from(size != 0) << place;
            place += 1;
            if place == self.places.end {
                return Some(());
            }
        }
        self.empty_blocks -= 1;
        Some(())
    }

    /// A symbol counts only zeros. After it comes a bit for each older coefficient that it passed.
    /// Where the block is not wanted, those bits are only counted.
    #[inline(always)]
    pub fn refine(&mut self, bits: &mut Bits, nonzero: &mut u64, out: &mut Group, is_wanted: bool) -> Option<()> {
        let band = u64::MAX >> (64 - self.places.len()) << self.places.start;
        let mut older = *nonzero & band;
        let step = 1i16 << self.lowest_bit;
        let mut corrections = 0;
        let mut passed = 0;
        if self.empty_blocks == 0 {
            let zeros = places_of_ones(band & !older);
            let zeros = &zeros[..(band & !older).count_ones() as usize];
            let mut next = 0;
            loop {
                let (run, size) = bits.symbol(self.words)?;
                if size == 0 && run < 15 {
                    self.empty_blocks = (1 << run) + bits.take(run);
                    break;
                }
                if size > 1 {
                    return None;
                }
                next += run as usize;
                let place = usize::from(*zeros.get(next)?);
                out[usize::from(SLOTS[place])] = bits.signed(size) as i16 * step;
                *nonzero |= u64::from(size) << place;
                let before = (place - self.places.start - next) as u32;
                bits.take_more(&mut corrections, before - passed)?;
                passed = before;
                next += 1;
                if place + 1 == self.places.end {
                    break;
                }
            }
        }
        let count = older.count_ones();
        if self.empty_blocks > 0 {
            self.empty_blocks -= 1;
            bits.refill()?;
            bits.take_more(&mut corrections, count - passed)?;
        }
        corrections = corrections.wrapping_shl(64 - count);
        while is_wanted && corrections != 0 {
            let value = &mut out[usize::from(SLOTS[older.trailing_zeros() as usize])];
            *value += (*value >> 15 | 1) * (step & (corrections as i64 >> 63) as i16);
            older &= older - 1;
            corrections <<= 1;
        }
        Some(())
    }
}
