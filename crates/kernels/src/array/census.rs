//! Where a mask's ids lie, coarsely: how many pixels each has in each cell of a grid.
//!
//! With it, the nth pixel of an id is found by reading one cell.

use super::buffer::Buffer;
use super::dtype::DType;
use super::fault::Fault;
use super::region::Region;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// The side of a cell. Draws depend on it, and so does the index.
pub const CELL: usize = 256;
/// A mask with fewer pixels is soon searched whole. Draws depend on it.
pub const LARGE_MASK: usize = 1 << 20;
/// The bytes of one count in a table.
const RECORD: usize = 16;

/// The length of the stretch of equal pixels, each of `size` bytes, that `bytes` begins with.
fn run_length(bytes: &[u8], size: usize) -> usize {
    const BLOCK: usize = 32;
    let early = &bytes[..bytes.len() - size];
    let late = &bytes[size..];
    let blocks =
        early.as_chunks::<BLOCK>().0.iter().zip(late.as_chunks::<BLOCK>().0).take_while(|(a, b)| a == b).count();
    let rest = early[blocks * BLOCK..].iter().zip(&late[blocks * BLOCK..]).take_while(|(a, b)| a == b).count();
    1 + (blocks * BLOCK + rest) / size
}

/// Each stretch of equal pixels in a row, with its value's bytes.
pub fn runs_of(row: &[u8], size: usize) -> impl Iterator<Item = (Range<usize>, &[u8])> {
    let mut x = 0;
    std::iter::from_fn(move || {
        let rest = row.get(x * size..).filter(|rest| !rest.is_empty())?;
        let start = x;
        x += run_length(rest, size);
        Some((start..x, &rest[..size]))
    })
}

/// The bytes of a mask's pixel, the lowest first, as a number.
pub fn id_of(bytes: &[u8], dtype: DType) -> i64 {
    let is_negative = dtype.code().starts_with('i') && bytes.last().is_some_and(|&byte| byte >= 0x80);
    bytes.iter().rev().fold(-i64::from(is_negative), |id, &byte| id << 8 | i64::from(byte))
}

/// Each stretch of one id in a row, with that id.
pub fn ids_in(row: &[u8], dtype: DType) -> impl Iterator<Item = (Range<usize>, i64)> {
    runs_of(row, dtype.size()).map(move |(run, bytes)| (run, id_of(bytes, dtype)))
}

#[derive(Clone, Copy)]
pub struct Count {
    pub id: i64,
    /// Cells are numbered in reading order.
    pub cell: u32,
    pub pixels: u32,
}

pub struct Census {
    size: [usize; 2],
    /// By id, and then by cell.
    counts: Vec<Count>,
    /// For each count, the pixels of all before it. The last entry is the total.
    starts: Vec<u64>,
    /// For each row of cells, once it is needed: the foreground pixels in each line of each cell.
    lines: Vec<OnceLock<Vec<u16>>>,
}

/// Where a mask's census is kept from one sample to the next.
pub trait KeptCensus: Send + Sync {
    /// `take` is called unless it is known. `has_lines` if the caller will fill [`Census::lines`].
    fn get(&self, has_lines: bool, take: &dyn Fn() -> Result<Census, Fault>) -> Result<Arc<Census>, Fault>;
}

fn grid_of(size: [usize; 2]) -> [usize; 2] {
    size.map(|side| side.div_ceil(CELL))
}

impl Census {
    /// `read` gives the ids of a region, packed. It is told how many counts there are so far, and may refuse.
    pub fn take(
        size: [usize; 2],
        dtype: DType,
        mut read: impl FnMut(Region, usize) -> Result<Buffer, Fault>,
    ) -> Result<Census, Fault> {
        let mut counts = Vec::new();
        for piece in Region::whole(size).pieces(dtype.size()) {
            let ids = read(piece, counts.len())?;
            for cell in piece.tiles([CELL; 2]) {
                let inside = cell.relative_to(piece.corner);
                let mut tally = BTreeMap::<i64, u32>::new();
                for y in inside.along(0) {
                    let start = (y * piece.size[1] + inside.corner[1]) * dtype.size();
                    let line = &ids.bytes()[start..][..cell.size[1] * dtype.size()];
                    ids_in(line, dtype).for_each(|(run, id)| *tally.entry(id).or_default() += run.len() as u32);
                }
                let cell = (cell.corner[0] / CELL * grid_of(size)[1] + cell.corner[1] / CELL) as u32;
                counts.extend(tally.into_iter().map(|(id, pixels)| Count { id, cell, pixels }));
            }
        }
        Ok(Census::of(size, counts))
    }

    fn of(size: [usize; 2], mut counts: Vec<Count>) -> Census {
        counts.sort_unstable_by_key(|count| (count.id, count.cell));
        counts.shrink_to_fit();
        let mut starts = vec![0; counts.len() + 1];
        for (i, count) in counts.iter().enumerate() {
            starts[i + 1] = starts[i] + u64::from(count.pixels);
        }
        Census { size, counts, starts, lines: (0..grid_of(size)[0]).map(|_| OnceLock::new()).collect() }
    }

    /// Of the mask.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// The cells down and across.
    pub fn grid(&self) -> [usize; 2] {
        grid_of(self.size)
    }

    pub fn cell(&self, number: usize) -> Region {
        let corner = [number / self.grid()[1] * CELL, number % self.grid()[1] * CELL];
        Region { corner, size: [0, 1].map(|axis| CELL.min(self.size[axis] - corner[axis])) }
    }

    pub fn counts(&self) -> &[Count] {
        &self.counts
    }

    /// Each id, rising, with the numbers of its pixels among all. They go by id, then by cell, then in reading order.
    pub fn ids(&self) -> impl Iterator<Item = (i64, Range<u64>)> {
        let mut end = 0;
        std::iter::from_fn(move || {
            let start = end;
            let id = self.counts.get(start)?.id;
            end += self.counts[start..].partition_point(|count| count.id == id);
            Some((id, self.starts[start]..self.starts[end]))
        })
    }

    /// The count that has the pixel of this number, and the pixel's number within it.
    pub fn locate(&self, number: u64) -> (Count, usize) {
        let place = self.starts.partition_point(|&start| start <= number) - 1;
        (self.counts[place], (number - self.starts[place]) as usize)
    }

    /// For a row of cells. It has a number for each cell of the first line, then of the second, and so on.
    pub fn lines(&self, row: usize) -> &OnceLock<Vec<u16>> {
        &self.lines[row]
    }

    /// The most memory that it will take.
    pub fn bytes(&self, has_lines: bool) -> usize {
        let lines = if has_lines { self.size[0] * self.grid()[1] * size_of::<u16>() } else { 0 };
        size_of_val(&self.counts[..]) + size_of_val(&self.starts[..]) + size_of_val(&self.lines[..]) + lines
    }

    /// For an index: the height and the width, and then each count's id, cell and pixels. All are little-endian.
    pub fn to_table(&self) -> Vec<u8> {
        let mut table: Vec<u8> = self.size.iter().flat_map(|&side| (side as u64).to_le_bytes()).collect();
        for Count { id, cell, pixels } in &self.counts {
            table.extend(id.to_le_bytes().into_iter().chain(cell.to_le_bytes()).chain(pixels.to_le_bytes()));
        }
        table
    }

    /// `None` unless the table is of a mask of this size, and counts each of its pixels.
    pub fn from_table(table: &[u8], size: [usize; 2]) -> Option<Census> {
        let [sides, records @ ..] = table.as_chunks::<RECORD>().0 else { return None };
        let count = |record: &[u8; RECORD]| {
            let all = u128::from_le_bytes(*record);
            Count { id: all as i64, cell: (all >> 64) as u32, pixels: (all >> 96) as u32 }
        };
        let census = Census::of(size, records.iter().map(count).collect());
        let cells: usize = census.grid().iter().product();
        let is_sound = bytemuck::cast::<_, [u64; 2]>(*sides).map(u64::from_le) == size.map(|side| side as u64)
            && census.counts.iter().all(|count| (count.cell as usize) < cells)
            && census.starts.last() == Some(&(size[0] as u64 * size[1] as u64));
        is_sound.then_some(census)
    }
}
