//! Decodes the part of each chunk that lies under a window.

use super::codec::Codec;
use super::embedded::jpeg_part;
use super::layout::{Chunk, Layout};
use super::tags::broken;
use crate::array::{Buffer, DType, Fault, Region, Tensor};
use crate::decode::picture::DecodeRequest;
use crate::decode::reader::Reader;
use crate::graph::limits;
use std::io::{self, BufRead, Cursor, ErrorKind, Read};
use std::ops::Range;

/// Rows are decompressed this many bytes at a time, since one strip may be a whole scene.
const BLOCK: usize = 256 << 10;
/// Skipping this many bytes of an uncompressed row pays for a read of its own.
const WORTH_SKIPPING: usize = 8 << 10;

/// Copies runs of `len` bytes to every `step`th byte of `out`.
pub fn spread(runs: &[u8], len: usize, out: &mut [u8], step: usize) {
    fn of_len<const N: usize>(runs: &[u8], out: &mut [u8], step: usize) {
        out.chunks_mut(step).zip(runs.as_chunks::<N>().0).for_each(|(slot, run)| slot[..N].copy_from_slice(run));
    }
    match len {
        _ if len == step => out[..runs.len()].copy_from_slice(runs),
        1 => of_len::<1>(runs, out, step),
        2 => of_len::<2>(runs, out, step),
        4 => of_len::<4>(runs, out, step),
        _ => out.chunks_mut(step).zip(runs.chunks_exact(len)).for_each(|(slot, run)| slot[..len].copy_from_slice(run)),
    }
}

fn blame(chunk: &Chunk, error: io::Error) -> Fault {
    let [y, x] = chunk.region.corner;
    match error.downcast::<Fault>() {
        Ok(fault) => fault,
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
            broken(format_args!("the tile or strip at row {y}, column {x} ends early"))
        }
        Err(error) => broken(format_args!("in the tile or strip at row {y}, column {x}: {error}")),
    }
}

/// The bytes of the file that a window needs.
pub fn ranges_under(layout: &Layout, window: Region) -> impl Iterator<Item = Range<u64>> {
    layout.chunks_under(window).filter_map(move |chunk| {
        let (offset, len) = layout.places[chunk.number]?;
        let rows = chunk.region.overlap(window)?.relative_to(chunk.region.corner).along(0);
        let row_start = |row: usize| offset.saturating_add((row * layout.row_len()) as u64);
        let is_plain = layout.codec == Codec::None;
        Some(if is_plain { row_start(rows.start)..row_start(rows.end) } else { offset..offset.saturating_add(len) })
    })
}

/// A window of one page, while it is filled.
pub struct PageWindow<'a> {
    pub layout: &'a Layout,
    pub window: Region,
    pub pixels: &'a mut Tensor,
    pub request: DecodeRequest<'a>,
}

impl PageWindow<'_> {
    /// Writes the values of `chunk`'s samples, for the pixels from `[y, x]` of the page to the right.
    fn put(&mut self, chunk: &Chunk, [y, x]: [usize; 2], values: &[u8]) {
        let Region { corner, size: [_, width] } = self.window;
        let size = self.pixels.dtype.size();
        let first = ((y - corner[0]) * width + x - corner[1]) * self.layout.samples + chunk.first_sample;
        let out = &mut self.pixels.buffer.bytes_mut()[first * size..];
        spread(values, self.layout.chunk_samples * size, out, self.layout.samples * size);
    }

    fn rows_of<'r>(&self, reader: &'r Reader, place: (u64, u64), rows: usize) -> io::Result<Box<dyn Read + 'r>> {
        let Layout { codec, chunk_size, chunk_samples, is_reversed, .. } = self.layout;
        if codec.fixed_bits().is_some() {
            // These are decoded in one piece.
            limits::IMAGE.admit(&[rows, self.layout.row_len()]).map_err(io::Error::other)?;
            limits::IMAGE.admit(&[place.1 as usize]).map_err(io::Error::other)?;
        }
        let data: Box<dyn BufRead> = if *is_reversed {
            let mut bytes = reader.read(place.0, place.1).map_err(io::Error::other)?.into_owned();
            bytes.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
            Box::new(Cursor::new(bytes))
        } else {
            reader.stream(place.0, place.1).map_err(io::Error::other)?
        };
        codec.open(data, [rows, chunk_size[1], *chunk_samples])
    }

    fn draw_chunk(&mut self, reader: &Reader, chunk: &Chunk, mut place: (u64, u64), part: Region) -> io::Result<()> {
        let layout = self.layout;
        let inside = part.relative_to(chunk.region.corner);
        if let (Codec::Jpeg { tables, is_tagged_ycbcr }, 3, DType::U8) =
            (&layout.codec, layout.chunk_samples, layout.coding.dtype)
        {
            let data = reader.read(place.0, place.1).map_err(io::Error::other)?;
            if let Some(rgb) = jpeg_part((tables, *is_tagged_ycbcr), &data, layout.chunk_size[1], inside, self.request)
            {
                let rows = part.along(0).zip(rgb.bytes().chunks_exact(3 * part.size[1]));
                rows.for_each(|(y, row)| self.put(chunk, [y, part.corner[1]], row));
                return Ok(());
            }
        }
        let row_len = layout.row_len();
        let size = layout.coding.dtype.size();
        let stride = layout.chunk_samples;
        let rows = inside.along(0);
        let wanted = inside.corner[1] * stride..inside.along(1).end * stride;
        let mut spare = Buffer::scratch(wanted.len() * size);
        let mut put = |page_window: &mut Self, y: usize, row: &mut [u8]| {
            let values = layout.coding.decode(row, stride, wanted.clone(), spare.bytes_mut());
            page_window.put(chunk, [chunk.region.corner[0] + y, part.corner[1]], values);
        };
        let rows_in_block = (BLOCK / row_len).clamp(1, rows.end);
        let mut block = Buffer::scratch(rows_in_block * row_len);
        let mut first = 0;
        if layout.codec == Codec::None {
            let has_plain_bytes = !layout.coding.is_packed() && !layout.is_reversed;
            if has_plain_bytes && row_len - wanted.len() * size >= WORTH_SKIPPING {
                let row = &mut block.bytes_mut()[..row_len];
                let bytes = wanted.start * size..wanted.end * size;
                for y in rows {
                    let offset = place.0 + (y * row_len + bytes.start) as u64;
                    reader.read_into(offset, &mut row[bytes.clone()]).map_err(io::Error::other)?;
                    put(self, y, row);
                }
                return Ok(());
            }
            place = (place.0 + (rows.start * row_len) as u64, (rows.len() * row_len) as u64);
            first = rows.start;
        }
        let mut stream = self.rows_of(reader, place, rows.end)?;
        for top in (first..rows.end).step_by(rows_in_block) {
            let block = &mut block.bytes_mut()[..rows_in_block.min(rows.end - top) * row_len];
            stream.read_exact(block)?;
            let numbered = (top..).zip(block.chunks_exact_mut(row_len));
            numbered.filter(|(y, _)| rows.contains(y)).for_each(|(y, row)| put(self, y, row));
        }
        if layout.codec.ends_with_checksum() && rows.end == chunk.region.size[0] {
            let padding = ((layout.chunk_size[0] - rows.end) * row_len) as u64;
            io::copy(&mut stream.take(padding + 1), &mut io::sink())?;
        }
        Ok(())
    }

    pub fn draw_stored(&mut self, reader: &Reader) -> Result<(), Fault> {
        let _fetched = reader.fetch(ranges_under(self.layout, self.window))?;
        for chunk in self.layout.chunks_under(self.window) {
            if let (Some(place), Some(part)) = (self.layout.places[chunk.number], chunk.region.overlap(self.window)) {
                self.draw_chunk(reader, &chunk, place, part).map_err(|error| blame(&chunk, error))?;
            }
        }
        Ok(())
    }

    /// The chunks that a sparse file leaves out.
    pub fn draw_blanks(&mut self) {
        for chunk in self.layout.chunks_under(self.window) {
            if let (None, Some(part)) = (self.layout.places[chunk.number], chunk.region.overlap(self.window)) {
                let values = self.layout.blank.repeat(part.size[1] * self.layout.chunk_samples);
                part.along(0).for_each(|y| self.put(&chunk, [y, part.corner[1]], &values));
            }
        }
    }
}
