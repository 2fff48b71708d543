//! Reading a part of a Snappy stream. Its writers compress each 64 KiB alone, so it can be entered there.
//!
//! The `snap` crate decompresses, but only whole streams. For one picture of 100 KiB in a page of 100 MiB, that takes
//! 126 ms, and its blocks alone take 0.2 ms.

const BLOCK: usize = 1 << 16;

/// Where each block starts in the stream, and where the last one ends.
pub struct Blocks {
    starts: Vec<u32>,
    len: usize,
}

impl Blocks {
    /// `None` if a block refers to an earlier one, as the format allows.
    pub fn find(stream: &[u8]) -> Option<Blocks> {
        let number = |at: usize, bytes: usize| {
            Some(stream.get(at..at + bytes)?.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte)))
        };
        let mut at = stream.iter().position(|byte| byte & 0x80 == 0)? + 1;
        let mut len = 0;
        let mut starts = Vec::new();
        while let Some(tag) = stream.get(at).map(|&tag| usize::from(tag)) {
            let filled = len % BLOCK;
            starts.extend((filled == 0).then_some(at as u32));
            let (taken, made, distance) = match (tag & 3, tag >> 2) {
                (0, short @ ..60) => (short + 1, short + 1, 0),
                (0, long) => number(at + 1, long - 59).map(|literal| (long - 59 + literal + 1, literal + 1, 0))?,
                (1, high) => (1, 4 + (high & 7), (high >> 3) << 8 | number(at + 1, 1)?),
                (2, high) => (2, high + 1, number(at + 1, 2)?),
                (_, high) => (4, high + 1, number(at + 1, 4)?),
            };
            if distance > filled || filled + made > BLOCK {
                return None;
            }
            at += 1 + taken;
            len += made;
        }
        starts.push(stream.len() as u32);
        Some(Blocks { starts, len })
    }

    /// Where the blocks lie that hold these bytes.
    pub fn stored(&self, [start, len]: [usize; 2]) -> std::ops::Range<u64> {
        self.starts[start / BLOCK].into()..self.starts[(start + len).div_ceil(BLOCK)].into()
    }

    /// `len` bytes from `start`, which lie in the stream. `read` takes an offset in the stream and a length.
    pub fn read<E>(
        &self,
        [start, len]: [usize; 2],
        read: impl FnOnce(u64, u64) -> Result<Vec<u8>, E>,
    ) -> Result<Result<Vec<u8>, snap::Error>, E> {
        let first = start / BLOCK;
        let end = (start + len).div_ceil(BLOCK);
        let mut stream = Vec::new();
        let mut size = (end * BLOCK).min(self.len) - first * BLOCK;
        while size >= 0x80 {
            stream.push(size as u8 | 0x80);
            size >>= 7;
        }
        stream.push(size as u8);
        let stored = self.stored([start, len]);
        stream.extend(read(stored.start, stored.end - stored.start)?);
        Ok(snap::raw::Decoder::new().decompress_vec(&stream).map(|mut bytes| {
            bytes.truncate(start % BLOCK + len);
            bytes.drain(..start % BLOCK);
            bytes
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_equals_that_of_the_whole() {
        let noisy = |i: u64| if i % 10_000 < 5000 { ((i * i * 2_654_435_761) >> 20) as u8 } else { (i % 7) as u8 };
        let whole: Vec<u8> = (0..60_000).chain(0..60_000).cycle().take(300_000).map(noisy).collect();
        let stream = snap::raw::Encoder::new().compress_vec(&whole).unwrap();
        let blocks = Blocks::find(&stream).unwrap();
        for [start, len] in [[0, 1], [65_535, 2], [65_536, 65_536], [100, 299_900], [299_999, 1]] {
            let read = |at: u64, len: u64| Ok::<_, ()>(stream[at as usize..][..len as usize].to_vec());
            assert_eq!(blocks.read([start, len], read).unwrap().unwrap(), whole[start..][..len]);
        }
    }

    #[test]
    fn a_copy_from_an_earlier_block_is_noticed() {
        let literal = [&[0x84, 0x80, 0x04, 61 << 2, 0xFF, 0xFF][..], &[7; BLOCK]].concat();
        assert!(Blocks::find(&literal).is_some() && Blocks::find(&[&literal[..], &[1, 1]].concat()).is_none());
    }
}
