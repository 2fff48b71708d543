//! The pages of one column in one row group: where they lie, and their bytes.

use super::snappy::Blocks;
use crate::array::Fault;
use crate::graph::limits;
use crate::sources::tables::shard::Shard;
use crate::store::file::{ReadAt, Stream};
use bytes::Bytes;
use lz4_flex::block::DecompressError;
use parquet::basic::CompressionCodec as Codec;
use parquet::column::page::{Page, PageReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;
use std::io::{BufReader, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// So much is read at a time of a page's header.
pub const HEADER_BYTES: u64 = 1024;

pub fn damaged(error: impl std::fmt::Display) -> Fault {
    Fault::damaged(format!("it is no sound Parquet file ({error}); copy or write it again"))
}

pub fn fault_of(error: ParquetError) -> Fault {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(damaged, |fault: Box<Fault>| *fault),
        ParquetError::NYI(what) => Fault::unsupported(format!("{what}; write it again with pyarrow's defaults")),
        error => damaged(error),
    }
}

/// A shard, as the crate reads it.
pub struct ShardReader {
    shard: Arc<Shard>,
    /// Where the latest page header began, which the crate does not tell.
    header: AtomicU64,
}

impl ShardReader {
    pub fn new(shard: &Arc<Shard>) -> ShardReader {
        ShardReader { shard: shard.clone(), header: AtomicU64::new(0) }
    }

    /// The pages come as they are stored: the crate's own zstd would need a C compiler.
    fn pages(
        self: &Arc<ShardReader>,
        leaf: &ColumnDescPtr,
        bytes: &Range<u64>,
    ) -> Result<impl PageReader, ParquetError> {
        let chunk = ColumnChunkMetaData::builder(leaf.clone())
            .set_data_page_offset(bytes.start as i64)
            .set_total_compressed_size((bytes.end - bytes.start) as i64);
        SerializedPageReader::new(self.clone(), &chunk.build()?, 0, None)
    }
}

impl Length for ShardReader {
    fn len(&self) -> u64 {
        self.shard.len()
    }
}

impl ChunkReader for ShardReader {
    type T = BufReader<Stream<Arc<Shard>>>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        self.header.store(start, Ordering::Relaxed);
        Ok(BufReader::with_capacity(HEADER_BYTES as usize, self.shard.stream(start)))
    }

    fn get_bytes(&self, start: u64, len: usize) -> Result<Bytes, ParquetError> {
        self.shard.read(start, len as u64).map(Bytes::from).map_err(|fault| ParquetError::External(Box::new(fault)))
    }
}

/// A page's bytes in the file, and how many values it has. A dictionary has `None`.
pub type PagePlace = (Range<u64>, Option<usize>);

/// It reads only their headers.
pub fn list_pages(shard: &Arc<Shard>, leaf: &ColumnDescPtr, bytes: &Range<u64>) -> Result<Vec<PagePlace>, Fault> {
    let input = Arc::new(ShardReader::new(shard));
    let mut found = Vec::<PagePlace>::new();
    let mut pages = input.pages(leaf, bytes).map_err(fault_of)?;
    while let Some(page) = pages.peek_next_page().map_err(fault_of)? {
        let start = input.header.load(Ordering::Relaxed);
        found.last_mut().into_iter().for_each(|(before, _)| before.end = start);
        found.push((start..bytes.end, page.num_levels.filter(|_| !page.is_dict)));
        pages.skip_next_page().map_err(fault_of)?;
    }
    Ok(found)
}

/// The way to a part of a page without the rest of it.
pub struct Access {
    offset: u64,
    snappy: Option<Blocks>,
}

impl Access {
    /// The bytes of the file that `read` takes.
    pub fn range(&self, span: [u32; 2]) -> Range<u64> {
        let plain = span[0].into()..u64::from(span[0]) + u64::from(span[1]);
        let stored = self.snappy.as_ref().map_or(plain, |blocks| blocks.stored(span.map(|number| number as usize)));
        self.offset + stored.start..self.offset + stored.end
    }

    pub fn read(&self, shard: &Shard, span: [u32; 2]) -> Result<Vec<u8>, Fault> {
        let read = |at: u64, len: u64| shard.read(self.offset + at, len);
        match &self.snappy {
            Some(blocks) => blocks.read(span.map(|number| number as usize), read)?.map_err(damaged),
            None => read(span[0].into(), span[1].into()),
        }
    }
}

/// One block. The crate does not tell how long it is unpacked, so the room grows until it fits.
fn lz4_block(stored: &[u8]) -> Result<Vec<u8>, Fault> {
    let mut room = stored.len().saturating_mul(2) + 64;
    loop {
        match lz4_flex::block::decompress(stored, limits::IMAGE.admit(&[room])?) {
            Err(DecompressError::OutputTooSmall { .. }) => room = room.saturating_mul(4),
            unpacked => return unpacked.map_err(damaged),
        }
    }
}

/// Blocks as Hadoop frames them, each behind its two lengths. `None` if they are not framed so.
fn lz4_of_hadoop(mut stored: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some((lengths, rest)) = stored.split_first_chunk::<8>() {
        let [unpacked, packed] = [0, 1].map(|at| u32::from_be_bytes(lengths.as_chunks().0[at]) as usize);
        let block;
        (block, stored) = rest.split_at_checked(packed)?;
        limits::IMAGE.admit(&[bytes.len() + unpacked]).ok()?;
        bytes.extend(lz4_flex::block::decompress(block, unpacked).ok()?);
    }
    stored.is_empty().then_some(bytes)
}

fn decompress(codec: Codec, stored: &[u8]) -> Result<Vec<u8>, Fault> {
    let to_end = |stream: &mut dyn Read| {
        let mut bytes = Vec::new();
        while stream.take(1 << 24).read_to_end(&mut bytes).map_err(damaged)? > 0 {
            limits::IMAGE.admit(&[bytes.len()])?;
        }
        Ok(bytes)
    };
    match codec {
        Codec::SNAPPY => {
            limits::IMAGE.admit(&[snap::raw::decompress_len(stored).map_err(damaged)?])?;
            snap::raw::Decoder::new().decompress_vec(stored).map_err(damaged)
        }
        Codec::LZ4_RAW => lz4_block(stored),
        Codec::LZ4 => lz4_of_hadoop(stored).map_or_else(|| lz4_block(stored), Ok),
        Codec::ZSTD => to_end(&mut ruzstd::decoding::StreamingDecoder::new(stored).map_err(damaged)?),
        Codec::GZIP => to_end(&mut flate2::bufread::MultiGzDecoder::new(stored)),
        _ => Err(Fault::unsupported(format!(
            "it is compressed with {codec:?}; write it again with snappy, LZ4, zstd, gzip or no compression"
        ))),
    }
}

pub struct Unpacked {
    pub page: Page,
    /// The addresses in the page's buffer that `access` counts from.
    pub addresses: Range<usize>,
    pub access: Option<Access>,
}

/// `wants_access` costs a second pass over Snappy's stream.
pub fn read_page(
    shard: &Arc<Shard>,
    leaf: &ColumnDescPtr,
    codec: Codec,
    bytes: &Range<u64>,
    wants_access: bool,
) -> Result<Unpacked, Fault> {
    let page = Arc::new(ShardReader::new(shard)).pages(leaf, bytes).and_then(|mut pages| pages.get_next_page());
    let mut page = page.map_err(fault_of)?.ok_or_else(|| damaged("a page is missing"))?;
    let (buffer, levels, is_compressed) = match &mut page {
        Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0, true),
        Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, is_compressed, .. } => {
            (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize, *is_compressed)
        }
    };
    let stored = buffer.get(levels..).ok_or_else(|| damaged("a page is shorter than its levels"))?;
    let offset = bytes.end - stored.len() as u64;
    let mut access = Some(Access { offset, snappy: None });
    if is_compressed && codec != Codec::UNCOMPRESSED && !stored.is_empty() {
        let mut values = decompress(codec, stored)?;
        let blocks = (wants_access && codec == Codec::SNAPPY).then(|| Blocks::find(stored)).flatten();
        access = blocks.map(|blocks| Access { offset, snappy: Some(blocks) });
        values.splice(..0, buffer[..levels].iter().copied());
        *buffer = values.into();
    }
    let addresses = buffer[levels..].as_ptr_range();
    Ok(Unpacked { addresses: addresses.start.addr()..addresses.end.addr(), page, access })
}
