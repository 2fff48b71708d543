//! What the readers of a baseline scan have in common: where they stand, and where they put coefficients.

use super::header::Header;
use crate::kernels::jpeg::idct::{BLOCK_STEP, GROUP, Group, slot};

/// Where each coefficient of the zigzag goes. Places beyond the block go to the DC's, which is written last.
pub static SLOTS: [u8; 64 + 256] = {
    let mut slots = [0; 64 + 256];
    let mut row = 0;
    let mut column = 0;
    let mut n = 0;
    while n < 64 {
        slots[n] = slot(row, column) as u8;
        (row, column) = match ((row + column) % 2, row, column) {
            (0, _, 7) | (1, 0..7, 0) => (row + 1, column),
            (0, 0, _) | (1, 7, _) => (row, column + 1),
            (0, _, _) => (row - 1, column + 1),
            _ => (row + 1, column - 1),
        };
        n += 1;
    }
    slots
};

/// How many MCUs are read between transforms.
pub const BATCH: usize = 4 * GROUP;

/// The groups of a batch lie at its start. The rest is there so that no 16-bit start and slot need a check.
pub type Batch = [Group; 257];

/// What it takes to start reading at an MCU.
#[derive(Clone, Copy, Default)]
pub struct ScanPosition {
    /// Counted row by row.
    pub mcu: usize,
    pub bit: usize,
    /// The last DC value of each component.
    pub predictors: [i32; 3],
}

pub trait McuReader {
    /// Goes on from a later place, where that saves work.
    fn jump_ahead(&mut self, place: ScanPosition);

    /// Only finds where the MCUs before `mcu` end, and their DC values.
    fn skip_to(&mut self, mcu: usize) -> Option<()>;

    /// Reads at most [`BATCH`] MCUs into cleared groups: each component's rows of blocks, in turn.
    fn decode(&mut self, count: usize, batch: &mut Batch) -> Option<()>;
}

/// Where a block starts among the coefficients of its row of groups.
#[inline(always)]
pub fn start_of_block(column: usize) -> usize {
    column / GROUP * 64 * GROUP + column % GROUP * BLOCK_STEP
}

/// For each block of an MCU: its component, and where it starts in a batch, for each of the MCUs there.
pub fn blocks_of_mcu(header: &Header) -> Vec<(usize, [usize; BATCH])> {
    let mut blocks = Vec::new();
    for (index, component) in header.components.iter().enumerate() {
        let [down, across] = component.blocks;
        for _ in 0..down {
            let first = blocks.len() * BATCH;
            let starts = |x: usize| std::array::from_fn(|mcu| start_of_block(first + mcu * across + x));
            blocks.extend((0..across).map(|x| (index, starts(x))));
        }
    }
    blocks
}

/// A DC value as the transform takes it.
#[inline(always)]
pub fn bounded(predictor: i32) -> i16 {
    predictor.clamp(-i32::from(i16::MAX), i16::MAX.into()) as i16
}
