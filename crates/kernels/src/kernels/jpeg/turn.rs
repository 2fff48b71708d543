//! Moves pixels of three bytes, to turn a picture upright or to make colours of grey.

use super::integers::Integers;
use crate::kernels::memory::prefetch;
use crate::kernels::simd::Vector;

/// How many rows become columns at once, and how many of their columns.
pub const ROWS: usize = 64;
pub const STRIP: usize = 4;

/// Where the rows lie, in the order in which they become columns.
pub struct Rows<'a> {
    bytes: &'a [u8],
    starts: [usize; ROWS],
    row_len: usize,
}

impl<'a> Rows<'a> {
    /// `None` unless there are [`ROWS`] rows.
    pub fn new(bytes: &'a [u8], row_len: usize, is_backwards: bool) -> Option<Rows<'a>> {
        let starts = std::array::from_fn(|y| row_len * if is_backwards { ROWS - 1 - y } else { y });
        (bytes.len() / ROWS >= row_len).then_some(Rows { bytes, starts, row_len })
    }

    /// How many columns are turned. A load reaches four bytes beyond its strip.
    pub fn columns(&self) -> usize {
        self.row_len.saturating_sub(4) / (3 * STRIP) * STRIP
    }
}

/// Gives each of four pixels a word.
const TO_WORDS: [u8; 16] = [0, 1, 2, 128, 3, 4, 5, 128, 6, 7, 8, 128, 9, 10, 11, 128];

/// For each third of 16 pixels: its bytes among the words of one vector, and of the next.
const FROM_WORDS: [[[u8; 16]; 2]; 3] = {
    let mut orders = [[[128; 16]; 2]; 3];
    let mut at = 0;
    while at < 48 {
        let pixel = at / 3;
        orders[at / 16][pixel / 4 - at / 16][at % 16] = (pixel % 4 * 4 + at % 3) as u8;
        at += 1;
    }
    orders
};

trait Transpose {
    /// `load` gives the strip in one of the rows. Each of its columns goes to one of `starts`.
    fn strip<'a>(load: impl Fn(usize) -> &'a [u8; 16], out: &mut [u8], starts: [usize; STRIP]);
}

impl Transpose for crate::kernels::simd::portable::Portable {
    fn strip<'a>(load: impl Fn(usize) -> &'a [u8; 16], out: &mut [u8], starts: [usize; STRIP]) {
        for y in 0..ROWS {
            for x in 0..STRIP {
                out[starts[x] + 3 * y..][..3].copy_from_slice(&load(y)[3 * x..][..3]);
            }
        }
    }
}

impl<V: Integers> Transpose for V {
    #[inline(always)]
    fn strip<'a>(load: impl Fn(usize) -> &'a [u8; 16], out: &mut [u8], starts: [usize; STRIP]) {
        let zero = V::splat32(0);
        // Each lane takes 16 rows.
        for part in 0..ROWS / V::BYTES {
            let mut columns = [[zero; 4]; STRIP];
            for four in 0..4 {
                let mut rows = [zero; 4];
                for n in 0..4 {
                    let y = part * V::BYTES + 4 * four + n;
                    let lanes = [load(y), load((y + 16) % ROWS), load((y + 32) % ROWS), load((y + 48) % ROWS)];
                    rows[n] = V::shuffle8(V::load_lanes(lanes), V::in_each_lane(TO_WORDS));
                }
                let even = V::zip32(rows[0], rows[2]);
                let odd = V::zip32(rows[1], rows[3]);
                [columns[0][four], columns[1][four]] = V::zip32(even[0], odd[0]);
                [columns[2][four], columns[3][four]] = V::zip32(even[1], odd[1]);
            }
            for x in 0..STRIP {
                let mut thirds = [zero; 3];
                for n in 0..3 {
                    let first = V::shuffle8(columns[x][n], V::in_each_lane(FROM_WORDS[n][0]));
                    thirds[n] = V::or(first, V::shuffle8(columns[x][n + 1], V::in_each_lane(FROM_WORDS[n][1])));
                }
                V::store_lanes_in_turn(thirds, &mut out[starts[x] + 3 * part * V::BYTES..][..3 * V::BYTES]);
            }
        }
    }
}

kernel! {
    /// Writes each of their columns as a row: the first at `first`, and each later one `stride` further.
    pub fn transpose(rows: &Rows, out: &mut [u8], first: usize, stride: isize) {
        /// So many columns ahead, the lines that will be written are requested.
        const AHEAD: usize = 4 * STRIP;
        let start_of = |x: usize| first.wrapping_add_signed(x as isize * stride);
        for strip in 0..rows.columns() / STRIP {
            let left = strip * STRIP;
            for x in left + AHEAD..left + AHEAD + STRIP {
                for line in 0..4 {
                    prefetch(out, start_of(x).wrapping_add(64 * line));
                }
            }
            // SAFETY: `Rows::new` saw that each start has a whole row, in which `columns` leaves 16 bytes from here.
            let load = |y: usize| unsafe { &*rows.bytes.as_ptr().add(rows.starts[y] + 3 * left).cast() };
            V::strip(load, out, [start_of(left), start_of(left + 1), start_of(left + 2), start_of(left + 3)]);
        }
    }
}

kernel! {
    /// Writes the pixels of `row` from the last to the first.
    pub fn mirror(row: &[u8], out: &mut [u8]) {
        const BACKWARDS: [u8; 16] = [13, 14, 15, 10, 11, 12, 7, 8, 9, 4, 5, 6, 1, 2, 3, 0];
        let len = row.len();
        let mut done = 0;
        // Five pixels at a time, and one byte that the next five overwrite.
        while done + 16 <= len {
            let pixels = bytemuck::pod_read_unaligned(&row[len - done - 16..][..16]);
            out[done..][..16].copy_from_slice(&V::shuffle(pixels, BACKWARDS));
            done += 15;
        }
        for at in (done..len).step_by(3) {
            out[at..][..3].copy_from_slice(&row[len - at - 3..][..3]);
        }
    }
}

kernel! {
    /// Writes each level three times.
    pub fn triple(levels: &[u8], out: &mut [u8]) {
        const THIRDS: [[u8; 16]; 3] = [
            [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5],
            [5, 5, 6, 6, 6, 7, 7, 7, 8, 8, 8, 9, 9, 9, 10, 10],
            [10, 11, 11, 11, 12, 12, 12, 13, 13, 13, 14, 14, 14, 15, 15, 15],
        ];
        let runs = levels.as_chunks::<16>().0;
        for n in 0..runs.len() {
            let out = &mut out[48 * n..][..48];
            for third in 0..3 {
                out[16 * third..][..16].copy_from_slice(&V::shuffle(runs[n], THIRDS[third]));
            }
        }
        for x in 16 * runs.len()..levels.len() {
            out[3 * x..][..3].fill(levels[x]);
        }
    }
}
