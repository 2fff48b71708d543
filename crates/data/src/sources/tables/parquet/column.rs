//! Any row of one column, in any order.
//!
//! A page is decoded when it is first needed. Of a page of pictures, only their places are then kept, and each is read
//! alone. Other pages, and those that cannot be entered midway, go through a cache.

use super::chunk::{Access, HEADER_BYTES, PagePlace, Unpacked, damaged, list_pages, read_page};
use super::values::{Leaf, Values};
use crate::array::Fault;
use crate::decode::picture::without_panic;
use crate::settings::Settings;
use crate::sources::tables::cache::Cache;
use crate::sources::tables::cell::TableCell;
use crate::sources::tables::shard::Shard;
use parquet::basic::{CompressionCodec, Encoding};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

const CACHE_BYTES: usize = 128 << 20;
/// A page of lists has thousands of rows, so a shuffled batch needs nearly all pages.
const LIST_CACHE_BYTES: usize = 1 << 30;
/// A page was decoded in vain if it leaves the cache with less than one row in this many read.
const WASTE: usize = 16;
/// A remote chunk up to this length is fetched whole, and not header by header.
const SMALL_CHUNK: u64 = 16 << 20;
const NULL: [u32; 2] = [u32::MAX; 2];

struct CachedValues {
    values: Values,
    reads: AtomicUsize,
}

/// The decoded pages of all the files of an input.
pub struct PageCache {
    flat: Cache<CachedValues>,
    lists: Cache<CachedValues>,
    keys: AtomicU64,
    wasted: AtomicUsize,
    settings: Settings,
}

impl PageCache {
    pub fn new(settings: &Settings) -> PageCache {
        PageCache {
            flat: Cache::new(CACHE_BYTES),
            lists: Cache::new(LIST_CACHE_BYTES),
            keys: 0.into(),
            wasted: 0.into(),
            settings: settings.clone(),
        }
    }

    fn of(&self, leaf: &Leaf) -> &Cache<CachedValues> {
        if leaf.is_flat() { &self.flat } else { &self.lists }
    }

    fn keep(&self, leaf: &Leaf, key: u64, values: Values) {
        let cost = values.bytes;
        for gone in self.of(leaf).put(key, Arc::new(CachedValues { values, reads: 1.into() }), cost) {
            if gone.reads.load(Relaxed) * WASTE <= gone.values.rows && self.wasted.fetch_add(1, Relaxed) == WASTE {
                self.settings.notices.post("Parquet pages decoded in vain", || {
                    "a whole Parquet page is decoded for nearly every sample, which is slow; set `data.shuffle buffer`, \
                     or store pictures as encoded bytes, with snappy or no compression"
                        .to_string()
                });
            }
        }
    }
}

/// Where each row's bytes lie in a page.
struct RowSpans {
    access: Access,
    spans: Vec<[u32; 2]>,
}

/// Pages that are decoded together: one, or in a column of lists as many as its rows cross.
struct PageRun {
    rows: Range<usize>,
    pages: Range<usize>,
    key: u64,
    located: OnceLock<Box<RowSpans>>,
}

struct ChunkPages {
    pages: Vec<PagePlace>,
    pieces: Vec<PageRun>,
}

/// A column's part in one row group.
pub struct ColumnChunk {
    pub bytes: Range<u64>,
    pub codec: CompressionCodec,
    pub rows: usize,
    pub may_have_nulls: bool,
    layout: OnceLock<Box<ChunkPages>>,
}

impl ColumnChunk {
    pub fn new(bytes: Range<u64>, codec: CompressionCodec, rows: usize, may_have_nulls: bool) -> ColumnChunk {
        ColumnChunk { bytes, codec, rows, may_have_nulls, layout: OnceLock::new() }
    }

    fn layout(&self, shard: &Arc<Shard>, leaf: &Leaf, shared: &PageCache) -> Result<&ChunkPages, Fault> {
        if let Some(layout) = self.layout.get() {
            return Ok(layout);
        }
        let pages = list_pages(shard, &leaf.about, &self.bytes)?;
        let mut pieces = Vec::<PageRun>::new();
        let piece =
            |rows, pages| PageRun { rows, pages, key: shared.keys.fetch_add(1, Relaxed), located: OnceLock::new() };
        let data_pages = || pages.iter().enumerate().filter_map(|(page, (_, len))| Some((page, (*len)?)));
        let Some((first_page, _)) = data_pages().next() else { return Err(damaged("a column has too few rows")) };
        // No header tells the rows in a page of lists, so they are all decoded once.
        let whole = piece(0..self.rows, first_page..pages.len());
        let is_cut = !leaf.is_flat() && data_pages().nth(1).is_some();
        let all = is_cut.then(|| self.decode(shard, leaf, &pages, &whole)).transpose()?;
        let mut level = 0usize;
        for (page, len) in data_pages() {
            let row = all.as_ref().map_or(Some(level), |all| all.row_at(level));
            level = level.saturating_add(len);
            let end = if leaf.is_flat() { level } else { self.rows };
            if let Some(before) = pieces.last_mut() {
                before.rows.end = row.unwrap_or(end);
                before.pages.end = page + usize::from(row.is_none());
            }
            pieces.extend(row.map(|row| piece(row..end, page..page + 1)));
        }
        Ok(self.layout.get_or_init(|| Box::new(ChunkPages { pages, pieces })))
    }

    fn decode(&self, shard: &Arc<Shard>, leaf: &Leaf, places: &[PagePlace], piece: &PageRun) -> Result<Values, Fault> {
        let is_located = leaf.is_flat() && leaf.is_binary();
        let read = |(bytes, _): &PagePlace| read_page(shard, &leaf.about, self.codec, bytes, is_located);
        let mut pages = places[piece.pages.clone()].iter().map(read).collect::<Result<Vec<_>, _>>()?;
        let needs_dictionary =
            |page: &Unpacked| matches!(page.page.encoding(), Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY);
        if pages.iter().any(needs_dictionary) {
            pages.insert(0, read(&places[0])?);
        }
        // The crate's arrays are slices of the first page, unless an encoding made it copy them.
        let access = pages[0].access.take().filter(|_| is_located);
        let Range { start, end } = pages[0].addresses.clone();
        let values = Values::decode(leaf, pages.iter().map(|page| page.page.clone()).collect(), piece.rows.len())?;
        let span = |row| match values.array(leaf, row).map(|array| (array.as_ptr().addr(), array.len())) {
            None => Some(NULL),
            Some((_, 0)) => Some([0, 0]),
            Some((at, len)) => (at >= start && at + len <= end).then(|| [(at - start) as u32, len as u32]),
        };
        if let Some(access) = access
            && let Some(spans) = (0..values.rows).map(span).collect()
        {
            _ = piece.located.set(Box::new(RowSpans { access, spans }));
        }
        Ok(values)
    }

    /// What `cell` would read as things stand.
    pub fn ranges(&self, shard: &Arc<Shard>, leaf: &Leaf, shared: &PageCache, row: usize) -> Vec<Range<u64>> {
        // A reader of headers looks a little past them.
        let padded = |bytes: &Range<u64>| bytes.start..bytes.end.max(bytes.start + HEADER_BYTES);
        if self.layout.get().is_none() && self.bytes.end - self.bytes.start <= SMALL_CHUNK {
            return std::iter::once(self.bytes.start..self.bytes.end + HEADER_BYTES).collect();
        }
        let Ok(layout) = without_panic(|| self.layout(shard, leaf, shared)) else { return Vec::new() };
        let piece = layout.pieces.get(layout.pieces.partition_point(|piece| piece.rows.end <= row));
        let Some(piece) = piece.filter(|piece| shared.of(leaf).get(piece.key).is_none()) else { return Vec::new() };
        if let Some(RowSpans { access, spans }) = piece.located.get().map(Box::as_ref) {
            let span = spans[row - piece.rows.start];
            return Vec::from_iter((span != NULL).then(|| access.range(span)));
        }
        let dictionary = layout.pages.first().filter(|(_, values)| values.is_none() && piece.pages.start == 1);
        dictionary.into_iter().chain(&layout.pages[piece.pages.clone()]).map(|(bytes, _)| padded(bytes)).collect()
    }

    pub fn cell(
        &self,
        shard: &Arc<Shard>,
        leaf: &Leaf,
        shared: &PageCache,
        row: usize,
    ) -> Result<TableCell<'static>, Fault> {
        without_panic(|| {
            let layout = self.layout(shard, leaf, shared)?;
            let piece = layout.pieces.get(layout.pieces.partition_point(|piece| piece.rows.end <= row));
            let piece = piece.ok_or_else(|| damaged("a column has too few rows"))?;
            let row = row - piece.rows.start;
            if let Some(RowSpans { access, spans }) = piece.located.get().map(Box::as_ref) {
                return if spans[row] == NULL {
                    Ok(TableCell::Missing)
                } else {
                    access.read(shard, spans[row]).map(TableCell::Bytes)
                };
            }
            if let Some(decoded) = shared.of(leaf).get(piece.key) {
                decoded.reads.fetch_add(1, Relaxed);
                return Ok(decoded.values.cell(leaf, row));
            }
            let values = self.decode(shard, leaf, &layout.pages, piece)?;
            let cell = values.cell(leaf, row);
            if piece.located.get().is_none() {
                shared.keep(leaf, piece.key, values);
            }
            Ok(cell)
        })
    }
}
