//! From a baseline scan's bits to coefficients, one symbol after the other. Every `None` means damage.

use super::header::Header;
use super::huffman::{AC_WINDOW, AcTable, Code, DC_WINDOW, Symbol};
use super::mcus::{BATCH, Batch, McuReader, SLOTS, ScanPosition, blocks_of_mcu, bounded};
use super::scan::Scan;
use crate::kernels::jpeg::idct::{GROUP, Group};
use crate::kernels::jpeg::shifts::with_fast_shifts;
use crate::kernels::simd::Isa;
use std::hint::select_unpredictable;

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
                    if let (None, Some(code)) = (&tables.dc[dc], &header.codes.dc[dc]) {
                        tables.dc[dc] = Some(code.dc_table());
                    }
                    if let (None, Some(code)) = (&tables.ac[ac], &header.codes.ac[ac]) {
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
        for (component, starts) in blocks_of_mcu(header) {
            let dc = header.components[component].dc_code;
            let ac = header.components[component].ac_code;
            let dc = (tables.dc[dc].as_deref()?, header.codes.dc[dc].as_ref()?);
            let ac = (tables.ac[ac].as_deref()?, header.codes.ac[ac].as_ref()?);
            blocks.push(McuBlock { component, dc, ac, starts });
        }
        let interval = header.mcus_in_interval();
        Some(ScanReader { isa, scan, blocks, interval, current: 0, place: ScanPosition::default() })
    }

    pub fn place(&self) -> ScanPosition {
        self.place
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
                    out[0] = bounded(*predictor);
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

impl McuReader for ScanReader<'_> {
    fn jump_ahead(&mut self, place: ScanPosition) {
        if place.mcu > self.place.mcu {
            self.place = place;
            self.current = (place.mcu - 1) / self.interval;
        }
    }

    fn skip_to(&mut self, mcu: usize) -> Option<()> {
        with_fast_shifts(
            self.isa,
            #[inline(always)]
            || self.read::<false>(mcu.saturating_sub(self.place.mcu), &mut [0; 64 * GROUP]),
        )
    }

    fn decode(&mut self, count: usize, batch: &mut Batch) -> Option<()> {
        with_fast_shifts(
            self.isa,
            #[inline(always)]
            || self.read::<true>(count, batch.as_flattened_mut()),
        )
    }
}
