//! The compressions, each as a stream of a chunk's rows.

use super::streams::{Decompressed, Inflate, Lzw, PackBits};
use super::tags::{self, unsupported};
use super::{embedded, fax};
use crate::array::Fault;
use crate::decode::directory::Directory;
use std::io::{self, BufRead, Cursor};

/// What the strongest levels of ZSTD and LZMA need.
const LARGEST_DICTIONARY: u32 = 128 << 20;

#[derive(PartialEq)]
pub enum Codec {
    None,
    Lzw,
    Deflate,
    PackBits,
    Zstd,
    Lzma,
    Fax(fax::Coding),
    Jpeg { tables: Vec<u8>, is_tagged_ycbcr: bool },
    WebP,
}

fn name_of_unread(compression: u64) -> &'static str {
    match compression {
        6 => "old-style JPEG",
        9 | 10 | 34661 => "JBIG",
        32766 => "NeXT",
        32771 => "word-aligned CCITT",
        32809 => "ThunderScan",
        32909 => "PixarLog",
        33003..=33005 | 34712 => "JPEG 2000",
        34676 | 34677 => "SGILog",
        34887 => "LERC",
        34892 => "DNG's lossy JPEG",
        34933 => "PNG",
        22610 | 34934 => "JPEG XR",
        50002 | 52546 => "JPEG XL",
        _ => "unknown",
    }
}

impl Codec {
    pub fn of(directory: &Directory) -> Result<Codec, Fault> {
        Ok(match directory.number(tags::COMPRESSION)?.unwrap_or(1) {
            1 => Codec::None,
            2 => Codec::Fax(fax::Coding::Runs),
            3 => Codec::Fax(fax::Coding::Group3 { is_2d: directory.number(tags::T4_OPTIONS)?.unwrap_or(0) & 1 == 1 }),
            4 => Codec::Fax(fax::Coding::Group4),
            5 => Codec::Lzw,
            7 => Codec::Jpeg {
                tables: directory.bytes(tags::JPEG_TABLES)?.into_owned(),
                is_tagged_ycbcr: directory.number(tags::PHOTOMETRIC)? == Some(tags::YCBCR),
            },
            8 | 32946 | 50013 => Codec::Deflate,
            32773 => Codec::PackBits,
            34925 => Codec::Lzma,
            34926 | 50000 => Codec::Zstd,
            34927 | 50001 => Codec::WebP,
            other => {
                let value = format_args!("{other} ({})", name_of_unread(other));
                return Err(unsupported(tags::COMPRESSION, value, "save it with deflate, LZW or ZSTD"));
            }
        })
    }

    /// Whether it compresses plain bytes. With any other, a Predictor tag is a leftover.
    pub fn takes_predictor(&self) -> bool {
        matches!(self, Codec::Lzw | Codec::Deflate | Codec::PackBits | Codec::Zstd | Codec::Lzma)
    }

    pub fn ends_with_checksum(&self) -> bool {
        matches!(self, Codec::Deflate | Codec::Lzma)
    }

    /// The only depth that it is read with, and its name.
    pub fn fixed_bits(&self) -> Option<(usize, &'static str)> {
        match self {
            Codec::Fax(_) => Some((1, "CCITT")),
            Codec::Jpeg { .. } => Some((8, "JPEG")),
            Codec::WebP => Some((8, "WebP")),
            Codec::None | Codec::Lzw | Codec::Deflate | Codec::PackBits | Codec::Zstd | Codec::Lzma => None,
        }
    }

    /// `shape` is the rows that will be read, the chunk's width, and its samples for each pixel.
    pub fn open<'a>(&self, mut data: Box<dyn BufRead + 'a>, shape: [usize; 3]) -> io::Result<Box<dyn io::Read + 'a>> {
        let mut whole = || {
            let mut bytes = Vec::new();
            data.read_to_end(&mut bytes).map(|_| bytes)
        };
        Ok(match self {
            Codec::None => data,
            Codec::Lzw => Box::new(Decompressed { codec: Lzw::for_start(data.fill_buf()?), data }),
            Codec::Deflate => Box::new(Decompressed { codec: Inflate::default(), data }),
            Codec::PackBits => Box::new(Decompressed { codec: PackBits::Header, data }),
            Codec::Zstd => Box::new(
                ruzstd::decoding::StreamingDecoder::new_with_max_window_size(data, LARGEST_DICTIONARY.into())
                    .map_err(io::Error::other)?,
            ),
            Codec::Lzma => Box::new(lzma_rust2::XzReader::new_mem_limit(data, false, LARGEST_DICTIONARY >> 10)),
            Codec::Fax(coding) => {
                Box::new(Cursor::new(fax::decode(&whole()?, *coding, shape[0], shape[1] * shape[2])?))
            }
            Codec::Jpeg { tables, is_tagged_ycbcr } => {
                Box::new(Cursor::new(embedded::jpeg(tables, &whole()?, shape, *is_tagged_ycbcr)?))
            }
            Codec::WebP => Box::new(Cursor::new(embedded::webp(&whole()?, shape)?)),
        })
    }
}
