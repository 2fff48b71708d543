//! One round: a stretch of a scan, cut into parts that are stepped through side by side.
//!
//! Only the first stream starts at a known place. The others guess. A Huffman code falls back into step after a few
//! blocks, and once a stream reaches a state that a later one was in, the later one is right from there on.

use super::machine::{Cursor, Machine, POSITION_SHIFT, State, Window, bits_at};
use crate::array::Buffer;
use crate::kernels::jpeg::places::places_of_bit_7;
use crate::kernels::jpeg::shifts::with_fast_shifts;
use crate::kernels::simd::Isa;
use bytemuck::{Pod, Zeroable};
use std::ops::Range;

/// Enough to hide the wait for each look-up. With more, the registers run out.
const STREAMS: usize = 6;
/// The most bits of a round, so that its steps stay in the core's own cache.
pub const LONGEST_ROUND: usize = STREAMS * 40_000;
/// So many steps are taken between looks at where the streams are. Each has at least one end of a block.
const CHUNK: usize = 3 * 64;
/// The most chunks of a stream. The first holds only the state to start from, and the last is spare.
const CHUNKS: usize = 87;
const CAPACITY: usize = CHUNKS * CHUNK;

/// What one stream has read.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Steps {
    pub bits: [u64; CAPACITY],
    /// After each step.
    pub states: [State; CAPACITY],
    pub entries: [u16; CAPACITY],
    /// The steps with which a block ends.
    pub ends: [u16; CAPACITY],
}

impl Steps {
    /// Adds the ends among 64 steps to the `count` that there are.
    #[inline(always)]
    fn find_ends(&mut self, sixty_four: usize, count: &mut usize) {
        let mut found = places_of_bit_7(&self.states.as_chunks().0[sixty_four]);
        let mut at = *count;
        *count += found.count_ones() as usize;
        // Eight at a time, whether or not there are so many, so that the branch is foreseen.
        loop {
            for end in &mut self.ends[at..at + 8] {
                *end = (64 * sixty_four) as u16 + found.trailing_zeros() as u16;
                found &= found.wrapping_sub(1);
            }
            at += 8;
            if found == 0 {
                break;
            }
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Memory {
    streams: [Steps; STREAMS],
    window: Window,
}

impl Memory {
    /// Makes the window, of which `copied` bytes are there, hold all that a chunk after `state` can read.
    fn copy_ahead(&mut self, bytes: &[u8], copied: &mut usize, state: State) {
        let needed = (state >> POSITION_SHIFT) as usize / 8 + 4 * CHUNK + 16;
        if needed > *copied {
            let room = &mut self.window[*copied..needed + 1024];
            let rest = bytes.get(*copied..).unwrap_or_default();
            let len = rest.len().min(room.len());
            room[..len].copy_from_slice(&rest[..len]);
            room[len..].fill(0);
            *copied += room.len();
        }
    }

    #[inline(always)]
    fn take_chunk(&mut self, machine: &Machine, states: &mut [State; STREAMS], chunk: usize) {
        assert!(chunk < CHUNKS);
        let tables = machine.tables();
        let mut cursors = states.map(|state| Cursor { state, bits: 0 });
        for three in 0..CHUNK / 3 {
            let first = chunk * CHUNK + 3 * three;
            // A macro, because the cursors stay in registers only if the loops are written out.
            macro_rules! step {
                ($step:literal of $($stream:literal)*) => {$(
                    let cursor = &mut cursors[$stream];
                    let steps = &mut self.streams[$stream];
                    let at = first + $step;
                    if $step == 0 {
                        cursor.bits = bits_at(&self.window, cursor.state);
                    }
                    machine.step(tables, &self.window, cursor, &mut steps.bits[at], &mut steps.entries[at]);
                    steps.states[at] = cursor.state;
                )*};
            }
            step!(0 of 0 1 2 3 4 5);
            step!(1 of 0 1 2 3 4 5);
            step!(2 of 0 1 2 3 4 5);
        }
        *states = cursors.map(|cursor| cursor.state);
    }

    /// The runs that follow from the first stream's start, and whether they lead to the furthest stream.
    fn join(&self, counts: [usize; STREAMS]) -> (Vec<Run>, bool) {
        let last_of = |stream: usize| {
            let steps = &self.streams[stream];
            steps.states[usize::from(steps.ends[counts[stream] - 1])]
        };
        let mut runs = vec![Run { stream: 0, ends: 0..counts[0] }];
        let mut reached = last_of(0);
        for (stream, steps) in self.streams.iter().enumerate().skip(1) {
            // A stream in a flat part of the picture can be overtaken.
            if last_of(stream) <= reached {
                continue;
            }
            let ends = &steps.ends[..counts[stream]];
            let Ok(first) = ends.binary_search_by_key(&reached, |&end| steps.states[usize::from(end)]) else {
                return (runs, false);
            };
            runs.push(Run { stream, ends: first..counts[stream] });
            reached = last_of(stream);
        }
        (runs, true)
    }
}

/// The blocks of a stream that are right: from after the first of these ends, up to the last.
pub struct Run {
    pub stream: usize,
    pub ends: Range<usize>,
}

pub struct Round(Buffer);

impl Default for Round {
    fn default() -> Round {
        Round(Buffer::scratch(size_of::<Memory>()))
    }
}

impl Round {
    #[inline(always)]
    pub fn steps(&self, stream: usize) -> &Steps {
        &bytemuck::from_bytes::<Memory>(self.0.bytes()).streams[stream]
    }

    /// Reads about `len` bits from `start`, which is the end of a block in the first of the bytes.
    /// The runs are in order, and have at least one block.
    pub fn read(&mut self, isa: Isa, machine: &Machine, bytes: &[u8], start: State, len: usize) -> Vec<Run> {
        let memory: &mut Memory = bytemuck::from_bytes_mut(self.0.bytes_mut());
        let mut states = std::array::from_fn(|stream| machine.before_mcu(8 + stream * len / STREAMS));
        states[0] = start;
        for (steps, state) in memory.streams.iter_mut().zip(states) {
            steps.states[CHUNK - 1] = state;
            steps.ends[0] = CHUNK as u16 - 1;
        }
        let goal = machine.before_mcu(8 + len);
        let mut furthest = states[STREAMS - 1];
        let mut counts = [1; STREAMS];
        let mut copied = 0;
        for chunk in 1..CHUNKS - 1 {
            memory.copy_ahead(bytes, &mut copied, furthest);
            with_fast_shifts(
                isa,
                #[inline(always)]
                || memory.take_chunk(machine, &mut states, chunk),
            );
            with_fast_shifts(
                isa,
                #[inline(always)]
                || {
                    for (steps, count) in memory.streams.iter_mut().zip(&mut counts) {
                        for sixty_four in 3 * chunk..3 * chunk + 3 {
                            steps.find_ends(sixty_four, count);
                        }
                    }
                },
            );
            furthest = states.into_iter().fold(0, State::max);
            if furthest >= goal
                && let (runs, true) = memory.join(counts)
            {
                return runs;
            }
        }
        memory.join(counts).0
    }
}
