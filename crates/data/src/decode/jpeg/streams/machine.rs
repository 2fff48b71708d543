//! A scan's Huffman codes as a state machine, whose steps need no branch.
//!
//! A step is one look-up, and reads one or two symbols. The state says which table comes next.

use crate::array::Buffer;
use crate::decode::jpeg::header::Header;
use crate::decode::jpeg::huffman::{AC_WINDOW, Code, DC_WINDOW, LONGEST_FIRST_ADVANCE, Symbol, TO_THE_END};
use crate::decode::jpeg::mcus::SLOTS;
use bytemuck::{Pod, Zeroable};

/// From the highest bits to the lowest: the position in bits, the block of the MCU (3 bits), and the count (8 bits).
/// The count is [`EMPTY`] plus the coefficients that the block has so far, so its top bit says that the block is over.
pub type State = u32;
pub const POSITION_SHIFT: u32 = 11;
/// How many states there are at one position.
const KINDS: usize = 1 << POSITION_SHIFT;
const EMPTY: u8 = 64;
pub const FULL: u8 = EMPTY + 64;

/// The bytes that a state's position counts in. It has room for every position, so a load needs no check.
pub type Window = [u8; (1 << (State::BITS - POSITION_SHIFT - 3)) + 8];

/// Room for three tables of each of three components.
const ENTRIES: usize = 1 << 14;
/// The entry of a symbol that no table holds. Its bits are replaced by its value.
const LITERAL: u16 = 0;

/// Where the coefficient goes that brings a block to a count, twice over.
static SLOT_OF_COUNT: [u8; 512] = {
    let mut slots = [0; 512];
    let mut n = 0;
    while n < 64 {
        slots[EMPTY as usize + 1 + n] = SLOTS[n];
        slots[256 + EMPTY as usize + 1 + n] = SLOTS[n];
        n += 1;
    }
    slots
};

/// How a step's coefficients follow from its bits.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct Values {
    /// 64 less the step's length.
    shift: u8,
    unused: u8,
    /// What leads from the last coefficient's count to the first's, modulo 256.
    to_first: u8,
    unused_too: u8,
    first: i16,
    /// What turns the step's bits into the last value.
    bias: i16,
}

impl Values {
    #[inline(always)]
    pub fn last(&self, bits: u64) -> i16 {
        (bits.wrapping_shr(self.shift.into()) as i16).wrapping_add(self.bias)
    }

    /// The slots and values of the step that led to `state`. What is no coefficient goes where it does no harm.
    #[inline(always)]
    pub fn coefficients(&self, bits: u64, state: State) -> [(u8, i16); 2] {
        let count = usize::from(state as u8);
        [(SLOT_OF_COUNT[count + usize::from(self.to_first)], self.first), (SLOT_OF_COUNT[count], self.last(bits))]
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Tables {
    /// What each entry adds to the state. 0 if its symbol must be searched for.
    moves: [u16; ENTRIES],
    /// For each kind of state: where its table starts. The lowest 6 bits are also the shift that leaves the index.
    starts: [u16; KINDS],
    /// For each kind of state: what takes it on to the next block, if its own is over.
    carries: [u32; KINDS],
    /// For each entry. Any 16 bits lie within it.
    pub values: [Values; 1 << 16],
}

impl Tables {
    /// Makes a table at or after the entry `free`, which it moves on. Returns where the table starts.
    #[inline(always)]
    fn add(&mut self, free: &mut usize, code: &Code, kind: Table) -> u16 {
        let window = if kind == Table::Pairs { AC_WINDOW } else { DC_WINDOW };
        let start = free.next_multiple_of(64) + 64 - window as usize;
        *free = start + (1 << window);
        let entries = &mut self.values[start..*free];
        let symbols: &mut [Symbol] = bytemuck::cast_slice_mut(entries);
        symbols.fill(Symbol::UNKNOWN);
        if kind == Table::Pairs {
            code.fill_pairs(symbols)
        } else {
            code.fill_singles(symbols)
        }
        // In whole words, because the compiler then makes vectors of them.
        for (entry, moved) in entries.iter_mut().zip(&mut self.moves[start..]) {
            let symbol = u64::from_le_bytes(bytemuck::cast(*entry));
            let len = symbol & 255;
            let advance = symbol >> 8 & 255;
            let to_first = (symbol >> 24).wrapping_sub(advance) & 255;
            let first = u64::from((symbol >> 32) as i8 as u16);
            let counted = if kind == Table::Dc { 1 } else { advance };
            *moved = if len == 0 { 0 } else { (len << POSITION_SHIFT | counted) as u16 };
            *entry = bytemuck::cast(((64 - len) | to_first << 16 | first << 32 | symbol >> 48 << 48).to_le_bytes());
        }
        start as u16
    }

    /// Says what comes in a block of the MCU: its own AC tables, and then the `next` block with its DC table.
    fn link(&mut self, block: usize, [pairs, singles]: [u16; 2], next: usize, dc: u16) {
        let starts = &mut self.starts[block << 8..][..256];
        starts.fill(pairs);
        // The first symbol of a pair must not fill the block, or the second would be the next block's.
        starts[usize::from(FULL - LONGEST_FIRST_ADVANCE)..].fill(singles);
        starts[usize::from(FULL)..].fill(dc);
        for (count, carry) in self.carries[block << 8..][..256].iter_mut().enumerate() {
            let to_next = (next << 8 | usize::from(EMPTY)).wrapping_sub(block << 8 | count);
            *carry = if count < usize::from(FULL) { 0 } else { to_next as u32 };
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Table {
    Dc,
    Pairs,
    Singles,
}

/// The 57 or more bits at a state's position.
#[inline(always)]
pub fn bits_at(window: &Window, state: State) -> u64 {
    let position = (state >> POSITION_SHIFT) as usize;
    u64::from_be_bytes(std::array::from_fn(|n| window[position / 8 + n])) << (position % 8)
}

/// Whether a block has ended beyond its last coefficient, or with bits that are no symbol.
#[inline(always)]
pub fn is_irregular(end: State) -> bool {
    (FULL + 1..=EMPTY + TO_THE_END).contains(&(end as u8))
}

/// Where a stream stands.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub state: State,
    /// From its position on: at least the longest look-up.
    pub bits: u64,
}

pub struct Machine<'a> {
    tables: Buffer,
    /// The DC and the AC code of each block, until they repeat.
    codes: Vec<[&'a Code; 2]>,
}

impl<'a> Machine<'a> {
    #[inline(always)]
    pub fn new(header: &'a Header) -> Option<Machine<'a>> {
        let mut names = Vec::new();
        for component in &header.components {
            let blocks = component.blocks[0] * component.blocks[1];
            names.extend(std::iter::repeat_n([component.dc_code, component.ac_code], blocks));
        }
        // Where all blocks read alike, a stream could never tell which one it is in.
        if names.iter().all(|name| *name == names[0]) {
            names.truncate(1);
        }
        let mut buffer = Buffer::scratch(size_of::<Tables>());
        let tables: &mut Tables = bytemuck::from_bytes_mut(buffer.bytes_mut());
        tables.values[usize::from(LITERAL)] = Values { shift: 48, ..Values::zeroed() };
        let mut free = usize::from(LITERAL) + 1;
        let mut dc_tables = [None; 4];
        let mut ac_tables = [None; 4];
        let mut codes = Vec::new();
        for &[dc_name, ac_name] in &names {
            let dc = header.codes.dc[dc_name].as_ref()?;
            let ac = header.codes.ac[ac_name].as_ref()?;
            if dc_tables[dc_name].is_none() {
                dc_tables[dc_name] = Some(tables.add(&mut free, dc, Table::Dc));
            }
            if ac_tables[ac_name].is_none() {
                let pairs = tables.add(&mut free, ac, Table::Pairs);
                ac_tables[ac_name] = Some([pairs, tables.add(&mut free, ac, Table::Singles)]);
            }
            codes.push([dc, ac]);
        }
        for (block, &[_, ac_name]) in names.iter().enumerate() {
            let next = (block + 1) % names.len();
            tables.link(block, ac_tables[ac_name]?, next, dc_tables[names[next][0]]?);
        }
        Some(Machine { tables: buffer, codes })
    }

    #[inline(always)]
    pub fn tables(&self) -> &Tables {
        bytemuck::from_bytes(self.tables.bytes())
    }

    /// The state before the first block of an MCU.
    pub fn before_mcu(&self, position: usize) -> State {
        (position << POSITION_SHIFT | (self.codes.len() - 1) << 8) as State | State::from(FULL)
    }

    /// Takes one step, and notes its bits and its entry.
    #[inline(always)]
    pub fn step(&self, tables: &Tables, window: &Window, cursor: &mut Cursor, bits: &mut u64, entry: &mut u16) {
        let kind = cursor.state as usize % KINDS;
        let start = tables.starts[kind];
        let index = (cursor.bits.wrapping_shr(start.into()) as usize).wrapping_add(start.into()) % ENTRIES;
        let state = cursor.state.wrapping_add(tables.carries[kind]);
        let moved = u32::from(tables.moves[index]);
        *bits = cursor.bits;
        *entry = index as u16;
        if moved == 0 {
            (cursor.state, *bits) = self.search(window, state);
            *entry = LITERAL;
            cursor.bits = bits_at(window, cursor.state);
        } else {
            cursor.state = state.wrapping_add(moved);
            cursor.bits = cursor.bits.wrapping_shl(moved >> POSITION_SHIFT);
        }
    }

    /// The state after a symbol that is too long for its table, and its value as a literal's bits.
    #[cold]
    #[inline(never)]
    fn search(&self, window: &Window, state: State) -> (State, u64) {
        let bits = bits_at(window, state);
        let is_dc = state as u8 == EMPTY;
        let code = self.codes[(state as usize % KINDS) >> 8][usize::from(!is_dc)];
        let Some(symbol) = code.search(bits) else {
            // A stream that guessed wrong must go on.
            return ((state & !255) + (1 << POSITION_SHIFT) + State::from(FULL + 1), 0);
        };
        let counted = if is_dc { 1 } else { symbol.advance() };
        let value = symbol.value(bits, symbol.len()) as u16;
        (state + (symbol.len() << POSITION_SHIFT | counted) as State, u64::from(value) << 48)
    }
}
