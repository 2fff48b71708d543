//! Reads a long baseline scan in several streams at once, since each look-up in one must wait for the one before it.
//!
//! A round finds every symbol, and only the blocks that are wanted then get their coefficients. Every `None` means
//! that something is irregular, and leaves the verdict to the reader in `entropy`.

mod machine;
mod round;

use super::header::Header;
use super::mcus::{BATCH, Batch, McuReader, ScanPosition, blocks_of_mcu, bounded};
use super::scan::Scan;
use crate::kernels::jpeg::shifts::with_fast_shifts;
use crate::kernels::simd::Isa;
use machine::{FULL, Machine, POSITION_SHIFT, State, is_irregular};
use round::{LONGEST_ROUND, Round, Run};
use std::collections::VecDeque;
use std::ops::Range;

/// In fewer bits, too much is read twice before the streams fall into step.
const SHORTEST_ROUND: usize = 16_000;

/// Streams wait less than the reader in order, but take more instructions. That makes a decode a sixth faster on
/// Zen 5, and a tenth slower on Zen 3. No other core has been measured.
fn core_is_wide() -> bool {
    // Only AMD has the first, and it has the second from Zen 5 on.
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("sse4a") && is_x86_feature_detected!("avxvnni");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Whether a scan is long enough to make up for the tables, and has enough detail. Where every block is the same, a
/// stream that has guessed wrong stays wrong.
pub fn are_faster(header: &Header, scan: &Scan) -> bool {
    let blocks = header.mcus().iter().product::<usize>() * header.blocks_in_mcu();
    let bits = scan.bits();
    core_is_wide() && bits >= 160_000 && bits / scan.intervals() >= 4 * SHORTEST_ROUND && bits >= 24 * blocks
}

pub struct StreamReader<'a> {
    isa: Isa,
    header: &'a Header,
    scan: &'a Scan,
    machine: Machine<'a>,
    round: Round,
    /// The blocks that are read and not yet taken.
    runs: VecDeque<Run>,
    /// For each block of a batch, in the scan's order: where it starts, and its component.
    starts: [u16; 256],
    components: [u8; 256],
    blocks_in_mcu: usize,
    /// Nothing from this MCU on will be asked for.
    goal: usize,
    /// The byte of the scan from which states count their bits.
    origin: usize,
    /// After the last block that was taken.
    state: State,
    mcu: usize,
    /// The restart interval of the MCU before `mcu`.
    current: usize,
    /// The fourth is there so that an index needs no check.
    predictors: [i32; 4],
}

impl<'a> StreamReader<'a> {
    pub fn new(isa: Isa, header: &'a Header, scan: &'a Scan, goal: usize) -> Option<StreamReader<'a>> {
        let machine = with_fast_shifts(
            isa,
            #[inline(always)]
            || Machine::new(header),
        )?;
        let blocks = blocks_of_mcu(header);
        let mut starts = [0; 256];
        let mut components = [0; 256];
        for mcu in 0..BATCH {
            for (n, (component, own)) in (mcu * blocks.len()..).zip(&blocks) {
                starts[n] = own[mcu] as u16;
                components[n] = *component as u8;
            }
        }
        Some(StreamReader {
            isa,
            header,
            scan,
            state: machine.before_mcu(0),
            machine,
            round: Round::default(),
            runs: VecDeque::new(),
            starts,
            components,
            blocks_in_mcu: blocks.len(),
            goal,
            origin: 0,
            mcu: 0,
            current: 0,
            predictors: [0; 4],
        })
    }

    fn start_at(&mut self, bit: usize, [y, cb, cr]: [i32; 3]) {
        self.runs.clear();
        self.origin = bit / 8;
        self.state = self.machine.before_mcu(bit % 8);
        self.predictors = [y, cb, cr, 0];
    }

    #[inline(always)]
    fn position(&self) -> usize {
        8 * self.origin + (self.state >> POSITION_SHIFT) as usize
    }

    /// The first MCU of the next restart interval.
    #[inline(always)]
    fn next_restart(&self) -> usize {
        (self.current + 1) * self.header.mcus_in_interval()
    }

    /// `None` if reading has gone past it.
    #[inline(always)]
    fn end_of_interval(&self) -> Option<usize> {
        self.scan.end_of(self.current).filter(|&end| self.position() <= end)
    }

    /// How many bits the next round reads. Those of the interval are taken to be spread evenly over its MCUs.
    fn next_round(&self) -> Option<usize> {
        let left = self.end_of_interval()? - self.position();
        let last = self.next_restart().min(self.header.mcus().iter().product());
        let likely = left * self.goal.min(last).checked_sub(self.mcu)? / last.checked_sub(self.mcu)?.max(1);
        let wanted = likely.max(SHORTEST_ROUND).min(left);
        Some(wanted.div_ceil(wanted.div_ceil(LONGEST_ROUND).max(1)))
    }

    #[inline(never)]
    fn read_round(&mut self) -> Option<()> {
        let len = self.next_round()?;
        let passed = self.state >> POSITION_SHIFT >> 3;
        self.origin += passed as usize;
        self.state -= passed << 3 << POSITION_SHIFT;
        let bytes = self.scan.bytes().get(self.origin..)?;
        self.runs = self.round.read(self.isa, &self.machine, bytes, self.state, len).into();
        Some(())
    }

    /// Takes the next blocks of `stream`, from after the first of `ends`, as those of a batch from `first` on.
    #[inline(always)]
    fn take_run(&mut self, stream: usize, ends: Range<usize>, first: usize, batch: Option<&mut Batch>) -> Option<()> {
        let steps = self.round.steps(stream);
        let values = &self.machine.tables().values;
        let ends = &steps.ends[ends];
        let span = usize::from(ends[0]) + 1..usize::from(ends[ends.len() - 1]) + 1;
        let mut out = batch.map(|batch| batch.as_flattened_mut());
        if let Some(out) = &mut out {
            // One loop for all the blocks, because the end of each could not be foreseen.
            let mut block = first as u8;
            let taken = steps.bits[span.clone()].iter().zip(&steps.entries[span.clone()]);
            for ((&bits, &entry), &state) in taken.zip(&steps.states[span.clone()]) {
                let out = &mut out[usize::from(self.starts[usize::from(block)])..];
                for (slot, value) in values[usize::from(entry)].coefficients(bits, state) {
                    out[usize::from(slot)] = value;
                }
                block = block.wrapping_add(u8::from(state as u8 >= FULL));
            }
        }
        let mut is_regular = true;
        for (block, around) in (first..).zip(ends.windows(2)) {
            is_regular &= !is_irregular(steps.states[usize::from(around[1])]);
            let dc = usize::from(around[0]) + 1;
            let predictor = &mut self.predictors[usize::from(self.components[block % 256]) % 4];
            *predictor = predictor.wrapping_add(values[usize::from(steps.entries[dc])].last(steps.bits[dc]).into());
            if let Some(out) = &mut out {
                out[usize::from(self.starts[block % 256])] = bounded(*predictor);
            }
        }
        self.state = steps.states[span.end - 1];
        is_regular.then_some(())
    }

    #[inline(always)]
    fn take_blocks(&mut self, mut blocks: Range<usize>, mut batch: Option<&mut Batch>) -> Option<()> {
        while !blocks.is_empty() {
            let Some(Run { stream, ends }) = self.runs.pop_front() else {
                self.read_round()?;
                continue;
            };
            let last = (ends.start + blocks.len()).min(ends.end - 1);
            self.take_run(stream, ends.start..last + 1, blocks.start, batch.as_deref_mut())?;
            blocks.start += last - ends.start;
            if last + 1 < ends.end {
                self.runs.push_front(Run { stream, ends: last..ends.end });
            }
        }
        Some(())
    }

    /// At most [`BATCH`] MCUs.
    #[inline(always)]
    fn read(&mut self, count: usize, mut batch: Option<&mut Batch>) -> Option<()> {
        let mut done = 0;
        while done < count {
            if self.mcu == self.next_restart() {
                self.start_at(self.end_of_interval()?, [0; 3]);
                self.current += 1;
            }
            let more = (count - done).min(self.next_restart() - self.mcu);
            self.take_blocks(done * self.blocks_in_mcu..(done + more) * self.blocks_in_mcu, batch.as_deref_mut())?;
            self.mcu += more;
            done += more;
        }
        self.end_of_interval().map(drop)
    }
}

impl McuReader for StreamReader<'_> {
    fn jump_ahead(&mut self, place: ScanPosition) {
        // Later on, the way there has been read already.
        if self.mcu == 0 && place.mcu > 0 {
            self.start_at(place.bit, place.predictors);
            self.mcu = place.mcu;
            self.current = (place.mcu - 1) / self.header.mcus_in_interval();
        }
    }

    fn skip_to(&mut self, mcu: usize) -> Option<()> {
        with_fast_shifts(
            self.isa,
            #[inline(always)]
            || {
                while self.mcu < mcu {
                    self.read(BATCH.min(mcu - self.mcu), None)?;
                }
                Some(())
            },
        )
    }

    fn decode(&mut self, count: usize, batch: &mut Batch) -> Option<()> {
        with_fast_shifts(
            self.isa,
            #[inline(always)]
            || self.read(count, Some(batch)),
        )
    }
}
