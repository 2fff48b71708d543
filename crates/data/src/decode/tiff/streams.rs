//! Deflate, LZW and PackBits as readers, which decode no more than is read.

use std::io::{self, BufRead, Read};
use weezl::BitOrder;
use weezl::decode::Configuration;

pub trait Decompress {
    /// Returns how many bytes it took and how many it gave.
    fn step(&mut self, input: &[u8], out: &mut [u8]) -> io::Result<(usize, usize)>;
}

pub struct Decompressed<D, R> {
    pub codec: D,
    pub data: R,
}

impl<D: Decompress, R: BufRead> Read for Decompressed<D, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            // Also when the input is used up, since the codec may still hold output.
            let (taken, given) = self.codec.step(self.data.fill_buf()?, out)?;
            self.data.consume(taken);
            if given > 0 || taken == 0 {
                return Ok(given);
            }
        }
    }
}

pub struct Inflate(zlib_rs::Inflate);

impl Default for Inflate {
    fn default() -> Inflate {
        Inflate(zlib_rs::Inflate::new(true, 15))
    }
}

impl Decompress for Inflate {
    fn step(&mut self, input: &[u8], out: &mut [u8]) -> io::Result<(usize, usize)> {
        let Inflate(state) = self;
        let before = (state.total_in(), state.total_out());
        if let Err(error) = state.decompress(input, out, zlib_rs::InflateFlush::NoFlush) {
            return Err(io::Error::other(state.error_message().unwrap_or(error.as_str())));
        }
        Ok(((state.total_in() - before.0) as usize, (state.total_out() - before.1) as usize))
    }
}

pub struct Lzw(weezl::decode::Decoder);

impl Lzw {
    /// Before TIFF 6, codes were packed from the low bit. The clear code that starts the data shows which way.
    pub fn for_start(start: &[u8]) -> Lzw {
        let configuration = match start {
            [0, second, ..] if second & 1 == 1 => Configuration::new(BitOrder::Lsb, 8),
            _ => Configuration::with_tiff_size_switch(BitOrder::Msb, 8),
        };
        Lzw(configuration.with_yield_on_full_buffer(true).build())
    }
}

impl Decompress for Lzw {
    fn step(&mut self, input: &[u8], out: &mut [u8]) -> io::Result<(usize, usize)> {
        // A call that only unpacks a code taken earlier reports no progress, though the next one gives its bytes.
        for _ in 0..3 {
            let done = self.0.decode_bytes(input, out);
            match (done.status, done.consumed_in, done.consumed_out) {
                // Some writers leave out the end code, so what follows the last row does not count.
                (Err(error), _, given) if given < out.len() => return Err(io::Error::other(error)),
                (_, 0, 0) => {}
                (_, taken, given) => return Ok((taken, given)),
            }
        }
        Ok((0, 0))
    }
}

/// What the next byte is.
#[derive(Clone, Copy)]
pub enum PackBits {
    Header,
    Literal { left: usize },
    Repeated { left: usize },
}

impl Decompress for PackBits {
    fn step(&mut self, input: &[u8], out: &mut [u8]) -> io::Result<(usize, usize)> {
        let mut taken = 0;
        let mut given = 0;
        while let (input @ [byte, ..], out @ [_, ..]) = (&input[taken..], &mut out[given..]) {
            *self = match *self {
                PackBits::Header => {
                    taken += 1;
                    match usize::from(*byte) {
                        header @ ..128 => PackBits::Literal { left: header + 1 },
                        128 => PackBits::Header,
                        header => PackBits::Repeated { left: 257 - header },
                    }
                }
                PackBits::Literal { left } => {
                    let len = left.min(input.len()).min(out.len());
                    out[..len].copy_from_slice(&input[..len]);
                    taken += len;
                    given += len;
                    if len == left { PackBits::Header } else { PackBits::Literal { left: left - len } }
                }
                PackBits::Repeated { left } => {
                    let len = left.min(out.len());
                    out[..len].fill(*byte);
                    taken += usize::from(len == left);
                    given += len;
                    if len == left { PackBits::Header } else { PackBits::Repeated { left: left - len } }
                }
            };
        }
        Ok((taken, given))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::{BufReader, Write};

    fn in_pieces(codec: impl Decompress, data: &[u8], [taken, given]: [usize; 2], len: usize) -> Vec<u8> {
        let mut stream = Decompressed { codec, data: BufReader::with_capacity(taken, data) };
        let mut out = vec![0; len];
        out.chunks_mut(given).for_each(|piece| stream.read_exact(piece).unwrap());
        out
    }

    #[test]
    fn streams_do_not_depend_on_the_sizes_of_reads() {
        let plain: Vec<u8> = (0..60_000usize).map(|i| if i % 9000 < 6000 { 0 } else { (i * i / 7) as u8 }).collect();
        let new = weezl::encode::Encoder::with_tiff_size_switch(BitOrder::Msb, 8).encode(&plain).unwrap();
        let old = weezl::encode::Encoder::new(BitOrder::Lsb, 8).encode(&plain).unwrap();
        let mut deflater = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
        deflater.write_all(&plain).unwrap();
        let deflated = deflater.finish().unwrap();
        for sizes in
            [1, 2, 7, 1 << 16].into_iter().flat_map(|taken| [1, 3, 44, 256, 60_000].map(|given| [taken, given]))
        {
            for data in [&new, &old] {
                assert!(in_pieces(Lzw::for_start(data), data, sizes, plain.len()) == plain, "{sizes:?}");
            }
            assert!(in_pieces(Inflate::default(), &deflated, sizes, plain.len()) == plain, "{sizes:?}");
            assert_eq!(in_pieces(PackBits::Header, &[253, 7, 128, 2, 1, 2, 3], sizes, 7), [7, 7, 7, 7, 1, 2, 3]);
        }
    }
}
