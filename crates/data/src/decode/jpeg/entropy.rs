//! From a scan's bits to coefficients. Every `None` means damage.

use super::header::Header;
use super::huffman::{AC_WINDOW, AcTable, Code, DC_WINDOW, Symbol};
use super::scan::Scan;
use crate::kernels::jpeg::idct::{BLOCK_STEP, GROUP, Group, slot};
use crate::kernels::jpeg::shifts::with_fast_shifts;
use crate::kernels::simd::Isa;
use std::hint::select_unpredictable;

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

/// What it takes to start reading at an MCU.
#[derive(Clone, Copy, Default)]
pub struct ScanPosition {
    /// Counted row by row.
    pub mcu: usize,
    pub bit: usize,
    /// The last DC value of each component.
    pub predictors: [i32; 3],
}

#[derive(Clone, Copy)]
struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
    /// The bits from `position` on: enough for a look-up and the window after it.
    ahead: u64,
    /// At least a window of the same bits. They are ready sooner, because they wait for no load.
    window: u64,
}

impl<'a> Bits<'a> {
    #[inline(always)]
    fn at(bytes: &'a [u8], position: usize) -> Option<Bits<'a>> {
        let word = bytes.get(position / 8..position / 8 + 8)?.first_chunk()?;
        let ahead = u64::from_be_bytes(*word) << (position % 8);
        Some(Bits { bytes, position, ahead, window: ahead })
    }

    #[inline(always)]
    fn take(&mut self, len: usize) -> Option<()> {
        self.window = self.ahead.wrapping_shl(len as u32);
        self.ahead = Bits::at(self.bytes, self.position)?.ahead.wrapping_shl(len as u32);
        self.position += len;
        Some(())
    }

    /// Reads a symbol that the tables do not hold, and its value.
    #[inline(always)]
    fn take_rare(&mut self, code: &Code) -> Option<(Symbol, i16)> {
        let entry = code.search(self.ahead)?;
        let value = entry.value(self.ahead, entry.len());
        *self = Bits::at(self.bytes, self.position + entry.len())?;
        Some((entry, value))
    }
}

/// One of the blocks of an MCU.
struct McuBlock<'a> {
    component: usize,
    dc: (&'a [Symbol; 1 << DC_WINDOW], &'a Code),
    ac: (&'a AcTable, &'a Code),
    /// Where it goes among the coefficients, in each MCU of a batch.
    starts: [usize; BATCH],
}

impl McuBlock<'_> {
    /// Returns the change of the DC value.
    #[inline(always)]
    fn read<const KEEPS: bool>(&self, bits: &mut Bits, out: &mut Group) -> Option<i16> {
        let entry = &self.dc.0[(bits.window >> (64 - DC_WINDOW)) as usize];
        let mut change = entry.value(bits.ahead, entry.len());
        match entry.len() {
            0 => change = bits.take_rare(self.dc.1)?.1,
            len => bits.take(len)?,
        }
        let mut put = |place: usize, value: i16| {
            if KEEPS {
                out[usize::from(SLOTS[place])] = value;
            }
        };
        let mut place = 0;
        loop {
            let index = (bits.window >> (64 - AC_WINDOW)) as usize;
            let len = usize::from(self.ac.0.lens[index]);
            let last = place + usize::from(self.ac.0.advances[index]);
            let entry = &self.ac.0.entries[index];
            let first = place + entry.first_advance();
            put(first, entry.first_value());
            put(last, entry.value(bits.ahead, len));
            if last < 63 {
                place = last;
                bits.take(len)?;
            } else if len != 0 {
                // If the first symbol fills the block, the bits after it belong to the next block.
                bits.take(select_unpredictable(first == 63, entry.first_len(), len))?;
                let overruns = (first != 63) & (last > 63) & entry.has_value() | (first > 63);
                return (!overruns).then_some(change);
            } else {
                let (entry, value) = bits.take_rare(self.ac.1)?;
                place += entry.advance();
                put(place, value);
                if place >= 63 {
                    return (place == 63 || !entry.has_value()).then_some(change);
                }
            }
        }
    }
}

/// The look-up tables of the codes that the components use.
#[derive(Default)]
pub struct HuffmanTables {
    dc: [Option<Box<[Symbol; 1 << DC_WINDOW]>>; 4],
    ac: [Option<Box<AcTable>>; 4],
}

impl HuffmanTables {
    pub fn new(isa: Isa, header: &Header) -> HuffmanTables {
        let mut tables = HuffmanTables::default();
        with_fast_shifts(
            isa,
            #[inline(always)]
            || {
                for component in &header.components {
                    let dc = component.dc_code;
                    let ac = component.ac_code;
                    if let (None, Some(code)) = (&tables.dc[dc], &header.dc_codes[dc]) {
                        tables.dc[dc] = Some(code.dc_table());
                    }
                    if let (None, Some(code)) = (&tables.ac[ac], &header.ac_codes[ac]) {
                        tables.ac[ac] = Some(code.ac_table());
                    }
                }
            },
        );
        tables
    }
}

pub struct ScanReader<'a> {
    isa: Isa,
    scan: &'a Scan,
    blocks: Vec<McuBlock<'a>>,
    /// In MCUs.
    interval: usize,
    /// The restart interval of the MCU before `place`.
    current: usize,
    place: ScanPosition,
}

impl<'a> ScanReader<'a> {
    pub fn new(isa: Isa, header: &'a Header, scan: &'a Scan, tables: &'a HuffmanTables) -> Option<ScanReader<'a>> {
        let mut blocks = Vec::new();
        for (index, component) in header.components.iter().enumerate() {
            let [down, across] = component.blocks;
            let dc = component.dc_code;
            let ac = component.ac_code;
            let dc = (tables.dc[dc].as_deref()?, header.dc_codes[dc].as_ref()?);
            let ac = (tables.ac[ac].as_deref()?, header.ac_codes[ac].as_ref()?);
            for _ in 0..down {
                let first_group = blocks.len() * BATCH / GROUP;
                let start = |x: usize| (first_group + x / GROUP) * 64 * GROUP + x % GROUP * BLOCK_STEP;
                let starts = |x: usize| std::array::from_fn(|mcu| start(mcu * across + x));
                blocks.extend((0..across).map(|x| McuBlock { component: index, dc, ac, starts: starts(x) }));
            }
        }
        let interval = if header.restart_interval == 0 { u32::MAX as usize } else { header.restart_interval };
        Some(ScanReader { isa, scan, blocks, interval, current: 0, place: ScanPosition::default() })
    }

    /// How many groups [`Reader::decode`] needs: those of a batch, and one that is only reached into.
    pub fn groups(&self) -> usize {
        self.blocks.len() * BATCH / GROUP + 1
    }

    pub fn place(&self) -> ScanPosition {
        self.place
    }

    pub fn jump_to(&mut self, place: ScanPosition) {
        (self.place, self.current) = (place, place.mcu.saturating_sub(1) / self.interval);
    }

    /// Only finds where the MCUs before `mcu` end, and their DC values.
    pub fn skip_to(&mut self, mcu: usize) -> Option<()> {
        with_fast_shifts(
            self.isa,
            #[inline(always)]
            || self.read::<false>(mcu.saturating_sub(self.place.mcu), &mut [0; 64 * GROUP]),
        )
    }

    /// Reads a batch of at most [`BATCH`] MCUs into cleared groups: each component's rows of blocks, in turn.
    pub fn decode(&mut self, count: usize, groups: &mut [Group]) -> Option<()> {
        with_fast_shifts(
            self.isa,
            #[inline(always)]
            || self.read::<true>(count, groups.as_flattened_mut()),
        )
    }

    #[inline(always)]
    fn read<const KEEPS: bool>(&mut self, count: usize, coefficients: &mut [i16]) -> Option<()> {
        let mut bits = Bits::at(self.scan.bytes(), self.place.bit)?;
        for n in 0..count {
            if self.place.mcu == (self.current + 1) * self.interval {
                bits = Bits::at(bits.bytes, self.end_of_interval(bits.position)?)?;
                self.current += 1;
                self.place.predictors = [0; 3];
            }
            for block in &self.blocks {
                let out = coefficients[if KEEPS { block.starts[n % BATCH] } else { 0 }..].first_chunk_mut()?;
                let change = block.read::<KEEPS>(&mut bits, out)?;
                let predictor = &mut self.place.predictors[block.component];
                *predictor = predictor.wrapping_add(change.into());
                if KEEPS {
                    out[0] = (*predictor).clamp(-i32::from(i16::MAX), i16::MAX.into()) as i16;
                }
            }
            self.place.mcu += 1;
        }
        self.place.bit = bits.position;
        self.end_of_interval(bits.position).map(drop)
    }

    /// `None` if reading has gone past it.
    #[inline(always)]
    fn end_of_interval(&self, position: usize) -> Option<usize> {
        self.scan.end_of(self.current).filter(|&end| position <= end)
    }
}
