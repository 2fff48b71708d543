//! How a page is cut into chunks, which are its tiles or strips, and where they lie in the file.

use super::codec::Codec;
use super::samples::SampleCoding;
use super::tags::{self, broken, positive, unsupported};
use crate::array::{Fault, Region};
use crate::decode::directory::{Directory, Tag};
use crate::decode::reader::Reader;
use crate::graph::limits;

pub struct Chunk {
    pub number: usize,
    /// The part of the page that it covers. A tile's padding is left out.
    pub region: Region,
    pub first_sample: usize,
}

pub struct Layout {
    pub size: [usize; 2],
    /// For each pixel.
    pub samples: usize,
    pub chunk_size: [usize; 2],
    /// 1 where each band has chunks of its own, otherwise `samples`.
    pub chunk_samples: usize,
    pub codec: Codec,
    pub coding: SampleCoding,
    /// Each byte's bits are stored in reverse.
    pub is_reversed: bool,
    /// Each chunk's offset and length. A sparse file leaves some out.
    pub places: Vec<Option<(u64, u64)>>,
    /// One value of those that are left out.
    pub blank: Vec<u8>,
}

pub fn size_of_page(directory: &Directory) -> Result<[usize; 2], Fault> {
    Ok([positive(directory, tags::IMAGE_LENGTH, None)?, positive(directory, tags::IMAGE_WIDTH, None)?])
}

pub fn samples_of_page(directory: &Directory) -> Result<usize, Fault> {
    match positive(directory, tags::SAMPLES_PER_PIXEL, Some(1))? {
        samples @ ..=0xFFFF => Ok(samples),
        samples => Err(broken(format_args!("its SamplesPerPixel is {samples}"))),
    }
}

fn is_second_of_two(directory: &Directory, tag: Tag) -> Result<bool, Fault> {
    match directory.number(tag)?.unwrap_or(1) {
        value @ ..=2 => Ok(value == 2),
        other => Err(unsupported(tag, other, "save it again, with 1 or 2")),
    }
}

impl Layout {
    pub fn of(directory: &Directory, reader: &Reader) -> Result<Layout, Fault> {
        let size = size_of_page(directory)?;
        let samples = samples_of_page(directory)?;
        if let Some(depth @ 2..) = directory.number(tags::IMAGE_DEPTH)? {
            return Err(unsupported(tags::IMAGE_DEPTH, depth, "save the volume's slices as pages or bands"));
        }
        let chunk_size = match directory.number(tags::ROWS_PER_STRIP)? {
            _ if directory.has(tags::TILE_WIDTH) => {
                [positive(directory, tags::TILE_LENGTH, None)?, positive(directory, tags::TILE_WIDTH, None)?]
            }
            None | Some(0) => size,
            Some(rows) => [rows.min(size[0] as u64) as usize, size[1]],
        };
        let codec = Codec::of(directory)?;
        let is_planar = samples > 1 && is_second_of_two(directory, tags::PLANAR_CONFIGURATION)?;
        let is_interleaved_jpeg = matches!(codec, Codec::Jpeg { .. }) && !is_planar;
        if directory.number(tags::PHOTOMETRIC)? == Some(tags::YCBCR) && samples > 1 && !is_interleaved_jpeg {
            let steps = directory.reals(tags::YCBCR_SUBSAMPLING)?.unwrap_or([2.0; 2]);
            if steps != [1.0; 2] {
                let value = format_args!("{}×{}, outside interleaved JPEG,", steps[0], steps[1]);
                return Err(unsupported(tags::YCBCR_SUBSAMPLING, value, "save it as RGB"));
            }
        }
        let mut layout = Layout {
            size,
            samples,
            chunk_size,
            chunk_samples: if is_planar { 1 } else { samples },
            coding: SampleCoding::of(directory, samples, &codec)?,
            is_reversed: is_second_of_two(directory, tags::FILL_ORDER)? && !matches!(codec, Codec::Jpeg { .. }),
            codec,
            places: Vec::new(),
            blank: Vec::new(),
        };
        if matches!(layout.codec, Codec::Jpeg { .. }) && !matches!(layout.chunk_samples, 1 | 3 | 4) {
            let value = format_args!("{samples}, with interleaved JPEG compression,");
            return Err(unsupported(tags::SAMPLES_PER_PIXEL, value, "save it with deflate, or with separate planes"));
        }
        limits::IMAGE
            .admit(&[chunk_size[1], layout.chunk_samples, layout.coding.dtype.size()])
            .map_err(|fault| fault.within(format_args!("its header claims rows of {} pixels", chunk_size[1])))?;
        layout.places = layout.read_places(directory, reader)?;
        if layout.places.contains(&None) {
            layout.blank = layout.coding.blank(directory)?;
        }
        Ok(layout)
    }

    /// All are held to the file's length, so that a truncated file is refused whichever window is wanted.
    fn read_places(&self, directory: &Directory, reader: &Reader) -> Result<Vec<Option<(u64, u64)>>, Fault> {
        let [down, across] = self.grid();
        let count = down.saturating_mul(across).saturating_mul(self.samples / self.chunk_samples);
        let (offsets, lens) = match directory.has(tags::TILE_OFFSETS) {
            true => (tags::TILE_OFFSETS, tags::TILE_BYTE_COUNTS),
            false => (tags::STRIP_OFFSETS, tags::STRIP_BYTE_COUNTS),
        };
        let offsets = directory.numbers(offsets, count)?;
        let lens = directory.numbers(lens, count)?;
        // Simple writers give a lone chunk no length, or a wrong one.
        if offsets.len() < count || (lens.len() < count && count > 1) {
            let listed = offsets.len().min(lens.len());
            return Err(broken(format_args!("it lists {listed} of its {count} tiles or strips")));
        }
        let place = |chunk: Chunk| {
            let offset = offsets[chunk.number];
            let len = lens.get(chunk.number).copied();
            let plain_len = (chunk.region.size[0] as u64).saturating_mul(self.row_len() as u64);
            let len = match (offset, len) {
                (0, Some(0)) => return Ok(None),
                (0, _) => return Err(broken("a tile or strip lies in its header")),
                _ if self.codec == Codec::None && (count == 1 || len >= Some(plain_len)) => plain_len,
                (_, Some(0)) if count > 1 => return Ok(None),
                _ if self.codec == Codec::None => return Err(broken("a tile or strip is shorter than its pixels")),
                (_, None | Some(0)) => reader.len().saturating_sub(offset),
                (_, Some(len)) => len,
            };
            reader.check(offset, len).map(|()| Some((offset, len)))
        };
        self.chunks_under(Region::whole(self.size)).map(place).collect()
    }

    fn grid(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.size[axis].div_ceil(self.chunk_size[axis]))
    }

    /// The bytes in one row of a chunk.
    pub fn row_len(&self) -> usize {
        (self.chunk_size[1] * self.chunk_samples * self.coding.bits).div_ceil(8)
    }

    /// In the order of their numbers.
    pub fn chunks_under(&self, window: Region) -> impl Iterator<Item = Chunk> {
        let [down, across] = self.grid();
        let Layout { size, chunk_size, .. } = self;
        let span = move |axis: usize| {
            window.corner[axis] / chunk_size[axis]..window.along(axis).end.div_ceil(chunk_size[axis])
        };
        let cells = move |plane| span(0).flat_map(move |y| span(1).map(move |x| (plane, y, x)));
        (0..self.samples / self.chunk_samples).flat_map(cells).map(move |(plane, y, x)| {
            let corner = [y * chunk_size[0], x * chunk_size[1]];
            let region = Region { corner, size: [0, 1].map(|axis| chunk_size[axis].min(size[axis] - corner[axis])) };
            Chunk { number: (plane * down + y) * across + x, region, first_sample: plane }
        })
    }
}
