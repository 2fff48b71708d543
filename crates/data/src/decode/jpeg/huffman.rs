//! Huffman codes, and tables that read one or two coefficients in one look-up.

/// How many bits a look-up sees.
pub const DC_WINDOW: u32 = 9;
pub const AC_WINDOW: u32 = 12;
pub const WORD_WINDOW: u32 = 10;
/// The most bits that a look-up takes, so that one load holds three.
const LONGEST: u32 = 57 / 3;
/// An advance that leaves the block from any place in it, and further than coefficients can.
pub const TO_THE_END: u8 = 96;
/// The first symbol of a pair advances no further than this.
pub const LONGEST_FIRST_ADVANCE: u8 = 4;

/// A symbol, and the bits that stand for it.
#[derive(Clone, Copy)]
struct Word {
    bits: u16,
    len: u8,
    /// The zeros before a coefficient, and the size of its value, in four bits each.
    symbol: u8,
}

#[derive(Clone)]
pub struct Code {
    /// From the shortest to the longest.
    words: Vec<Word>,
    /// For each length: the 16 bits at which longer words begin, and what turns a word's bits into its index.
    limits: [u16; 16],
    offsets: [usize; 16],
}

/// What the next bits hold: a last symbol, and often a small coefficient before it.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(8))]
pub struct Symbol([u8; 8]);

impl Symbol {
    /// For bits that need [`Code::search`]. It ends the block and writes nothing that matters.
    pub const UNKNOWN: Symbol = Symbol([0, TO_THE_END, 0, 1, 0, 0, 0, 0]);

    #[inline(always)]
    fn single(word: Word, is_positive: bool) -> Symbol {
        let zeros = word.symbol >> 4;
        let size = word.symbol & 15;
        let advance = if size == 0 && zeros != 15 { TO_THE_END } else { zeros + 1 };
        let below = if is_positive { 0 } else { (1u16 << size) - 1 };
        let [low, high] = (word.bits << size).wrapping_add(below).wrapping_neg().to_le_bytes();
        let len = word.len + size;
        let has_value = size != 0;
        Symbol([len, advance, len, if has_value { advance } else { 1 }, 0, has_value.into(), low, high])
    }

    /// This single entry, after the coefficient `first` whose word and value are `bits`.
    #[inline(always)]
    fn after(self, first: Symbol, bits: u16, value: i8) -> Symbol {
        let len = first.0[0];
        let advance = first.0[1];
        let added = u64::from_le_bytes([len, advance, len, advance, value as u8, 0, 0, 0]);
        let kept = u64::from_le_bytes(self.0) & u64::from_le_bytes([255, 255, 0, 0, 0, 255, 255, 255]);
        let both = (kept + added).wrapping_sub(u64::from(bits) << 48 << (kept & 63));
        Symbol(
            if kept & 63 == 0 || (both & 63) > u64::from(LONGEST) { u64::from_le_bytes(first.0) } else { both }
                .to_le_bytes(),
        )
    }

    /// How many bits it takes; 0 if it is unknown.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0[0].into()
    }

    /// How far the last symbol lies from the coefficient before this entry.
    #[inline(always)]
    pub fn advance(&self) -> usize {
        self.0[1].into()
    }

    #[inline(always)]
    pub fn first_len(&self) -> usize {
        self.0[2].into()
    }

    #[inline(always)]
    pub fn first_advance(&self) -> usize {
        self.0[3].into()
    }

    /// Zero if there is one symbol only.
    #[inline(always)]
    pub fn first_value(&self) -> i16 {
        (self.0[4] as i8).into()
    }

    /// Whether the last symbol is a coefficient, rather than zeros or the block's end.
    #[inline(always)]
    pub fn has_value(&self) -> bool {
        self.0[5] != 0
    }

    /// The last symbol's value, given the entry's `len`. The words and the sign are known, so one sum removes them.
    #[inline(always)]
    pub fn value(&self, bits: u64, len: usize) -> i16 {
        (bits.wrapping_shr((len as u32).wrapping_neg()) as i16).wrapping_add(i16::from_le_bytes([self.0[6], self.0[7]]))
    }
}

#[repr(C)]
pub struct AcTable {
    pub entries: [Symbol; 1 << AC_WINDOW],
    /// Copied from the entries, because the next look-up waits for them and these stay in the nearest cache.
    pub lens: [u8; 1 << AC_WINDOW],
    pub advances: [u8; 1 << AC_WINDOW],
}

impl Code {
    /// Reads the counts of each length and the symbols, and returns what follows them.
    pub fn parse(bytes: &[u8]) -> Option<(Code, &[u8])> {
        let (counts, rest) = bytes.split_first_chunk::<16>()?;
        let (symbols, rest) = rest.split_at_checked(counts.iter().map(|&count| usize::from(count)).sum())?;
        let mut words = Vec::with_capacity(symbols.len());
        let mut next = 0u32;
        let mut limits = [0; 16];
        let mut offsets = [0; 16];
        for (len, &count) in (1..).zip(counts) {
            for &symbol in &symbols[words.len()..][..count.into()] {
                words.push(Word { bits: next as u16, len, symbol });
                next += 1;
            }
            // The word of all ones is reserved.
            if next >= 1 << len {
                return None;
            }
            limits[usize::from(len - 1)] = (next << (16 - len)) as u16;
            offsets[usize::from(len - 1)] = words.len().wrapping_sub(next as usize);
            next <<= 1;
        }
        Some((Code { words, limits, offsets }, rest))
    }

    pub fn suits_dc(&self) -> bool {
        self.words.iter().all(|word| word.symbol < 16)
    }

    #[inline(always)]
    fn word_at(&self, bits: u64) -> Option<Word> {
        let start = (bits >> 48) as u16;
        let shorter = self.limits.iter().map(|&limit| u16::from(limit <= start)).sum::<u16>();
        Some(self.words[self.offsets.get(usize::from(shorter))?.wrapping_add((start >> (15 - shorter)).into())])
    }

    /// The symbol that `bits` start with, if any.
    #[cold]
    pub fn search(&self, bits: u64) -> Option<Symbol> {
        self.word_at(bits).map(|word| Symbol::single(word, (bits << word.len) >> 63 == 1))
    }

    /// The length and the symbol of the word that `bits` start with, if any.
    #[cold]
    pub fn search_word(&self, bits: u64) -> Option<[u8; 2]> {
        self.word_at(bits).map(|word| [word.len, word.symbol])
    }

    /// The same for each window of bits. A length of 0 stands for a longer word.
    pub fn word_table(&self) -> [[u8; 2]; 1 << WORD_WINDOW] {
        let mut table = [[0; 2]; _];
        for word in self.words.iter().take_while(|word| u32::from(word.len) <= WORD_WINDOW) {
            let spare = WORD_WINDOW - u32::from(word.len);
            table[usize::from(word.bits) << spare..][..1 << spare].fill([word.len, word.symbol]);
        }
        table
    }

    /// Fills in the symbols whose word and sign fit the window, which has as many values as `table` has entries.
    #[inline(always)]
    pub fn fill_singles(&self, table: &mut [Symbol]) {
        let window = table.len().ilog2();
        for &word in self.words.iter().take_while(|word| u32::from(word.len) <= window) {
            let spare = window - u32::from(word.len);
            let size = word.symbol & 15;
            if (spare > 0 || size == 0) && u32::from(word.len + size) <= LONGEST {
                let entries = &mut table[usize::from(word.bits) << spare..][..1 << spare];
                let (negative, positive) = entries.split_at_mut(entries.len() / 2);
                negative.fill(Symbol::single(word, false));
                positive.fill(Symbol::single(word, true));
            }
        }
    }

    #[inline(always)]
    pub fn dc_table(&self) -> Box<[Symbol; 1 << DC_WINDOW]> {
        let mut table = unknown();
        self.fill_singles(&mut table[..]);
        table
    }

    /// As `fill_singles`, with two symbols where a small coefficient leaves room for a second.
    #[inline(always)]
    pub fn fill_pairs(&self, table: &mut [Symbol]) {
        // The single symbols of each narrower window, with that of `n` bits at `1 << n`.
        let mut narrower = unknown::<{ 1 << (AC_WINDOW - 1) }>();
        self.fill_singles(&mut table[..]);
        for window in 1..AC_WINDOW - 1 {
            self.fill_singles(&mut narrower[1 << window..2 << window]);
        }
        for &word in &self.words {
            let size = word.symbol & 15;
            let spare = AC_WINDOW.saturating_sub((word.len + size).into());
            if spare == 0 || !(1..8).contains(&size) || word.symbol >> 4 >= LONGEST_FIRST_ADVANCE {
                continue;
            }
            for bits in word.bits << size..(word.bits + 1) << size {
                let entries = &mut table[usize::from(bits) << spare..][..1 << spare];
                let first = entries[0];
                let value = first.value(u64::from(bits) << (64 - first.len()), first.len()) as i8;
                for (entry, last) in entries.iter_mut().zip(&narrower[1 << spare..]) {
                    *entry = last.after(first, bits, value);
                }
            }
        }
    }

    #[inline(always)]
    pub fn ac_table(&self) -> Box<AcTable> {
        let mut out = Box::new(AcTable { entries: [Symbol::UNKNOWN; _], lens: [0; _], advances: [0; _] });
        self.fill_pairs(&mut out.entries);
        for ((entry, len), advance) in out.entries.iter().zip(&mut out.lens).zip(&mut out.advances) {
            let entry = u64::from_le_bytes(entry.0);
            *len = entry as u8;
            *advance = (entry >> 8) as u8;
        }
        out
    }
}

#[inline(always)]
fn unknown<const LEN: usize>() -> Box<[Symbol; LEN]> {
    vec![Symbol::UNKNOWN; LEN].try_into().ok().expect("the lengths are equal")
}
