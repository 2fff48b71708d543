//! The arrays in a `.npy` or an `.npz`, and their slices along the first axis.

use crate::array::{Decoded, Deferred, Fault, Pool, Region, TensorView};
use crate::decode::npy::{self, NpyHeader};
use crate::graph::limits;
use crate::store::file::{OpenFile, ReadAt, Stream};
use std::io::{BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

/// The most that is read at once, where memory must not grow with the file.
const CHUNK: usize = 256 << 10;
/// Reading across a gap up to this long costs less than another call.
const LONGEST_GAP: usize = 4 << 10;
/// A smaller picture is read whole, whatever the steps need of it.
const SMALLEST_DEFERRED: usize = 32 << 10;

/// Where the bytes of one `.npy` are.
pub enum ArrayBytes {
    InFile(Range<u64>),
    InMemory(Vec<u8>),
}

fn room_for(len: usize) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(len).map_err(|_| {
        Fault::limit(format!(
            "there is no memory to hold its {len} bytes; save it uncompressed and in C order, which is read by the sample"
        ))
    })?;
    Ok(bytes)
}

/// Every member is read once, since that is the only way to check its CRC.
pub fn archive_members(file: &OpenFile) -> Result<Vec<(String, ArrayBytes)>, Fault> {
    let damaged = |error: &dyn std::fmt::Display| {
        Fault::damaged(format!("this .npz is truncated or damaged ({error}); save or copy it again"))
    };
    let mut archive = zip::ZipArchive::new(Stream { file, at: 0 }).map_err(|error| damaged(&error))?;
    let mut members = Vec::new();
    let mut inflated = 0usize;
    for i in 0..archive.len() {
        let member = archive.by_index(i).map_err(|error| damaged(&error))?;
        let name = String::from_utf8_lossy(member.name_raw()).trim_end_matches(".npy").to_string();
        let len = member.size();
        let start = member.data_start().filter(|_| member.compression() == zip::CompressionMethod::Stored);
        let mut contents = member.take(len.saturating_add(1));
        let (found, place) = match start {
            Some(start) => (
                std::io::copy(&mut BufReader::with_capacity(CHUNK, contents), &mut std::io::sink()),
                ArrayBytes::InFile(start..start.saturating_add(len)),
            ),
            None => {
                inflated = inflated.saturating_add(len as usize);
                limits::BATCH.admit(&[inflated]).map_err(|fault| {
                    fault.within("a compressed .npz is read whole").and(", or save it with `numpy.savez`")
                })?;
                let mut bytes = room_for(len as usize)?;
                (contents.read_to_end(&mut bytes).map(|found| found as u64), ArrayBytes::InMemory(bytes))
            }
        };
        match found {
            Ok(found) if found == len => members.push((name, place)),
            Ok(_) => return Err(damaged(&format_args!("`{name}` has not the length that it states"))),
            Err(error) => return Err(damaged(&format_args!("`{name}`: {error}"))),
        }
    }
    Ok(members)
}

pub struct StoredArray {
    pub name: String,
    pub header: NpyHeader,
    place: ArrayBytes,
}

impl StoredArray {
    pub fn open(file: &OpenFile, name: &str, mut place: ArrayBytes) -> Result<StoredArray, Fault> {
        let header = match &place {
            ArrayBytes::InMemory(bytes) => NpyHeader::parse(bytes, bytes.len())?,
            ArrayBytes::InFile(range) => {
                let len = range.end - range.start;
                let start = file.read_up_to(range.start, len.min(npy::LONGEST_HEADER as u64))?;
                let header = NpyHeader::parse(&start, len as usize)?;
                // In Fortran order each sample is spread over the whole array.
                if header.fortran
                    && let Ok(mut bytes) = limits::IMAGE.admit(&[header.elements.end]).and_then(room_for)
                {
                    bytes.resize(header.elements.end, 0);
                    file.read_at(range.start, &mut bytes)?;
                    place = ArrayBytes::InMemory(bytes);
                }
                header
            }
        };
        Ok(StoredArray { name: name.to_string(), header, place })
    }

    /// Where a sample lies in the file, if it is read from there in one piece.
    pub fn range(&self, number: usize) -> Option<Range<u64>> {
        let ArrayBytes::InFile(range) = &self.place else { return None };
        let len = self.header.elements.len() / self.header.shape[0];
        let start = range.start + (self.header.elements.start + number * len) as u64;
        (!self.header.fortran).then_some(start..start + len as u64)
    }

    /// Each sample takes a pass over the file.
    pub fn is_slow(&self) -> bool {
        self.header.fortran && matches!(self.place, ArrayBytes::InFile(_))
    }

    /// The sample as a picture of which only the needed region is read, if its layout allows that.
    pub fn picture<'a>(&'a self, file: &'a OpenFile, number: usize, pool: &'a Pool) -> Option<TensorView<'a>> {
        let ArrayBytes::InFile(range) = &self.place else { return None };
        let header = &self.header;
        let shape = &header.shape[1..];
        let len = header.elements.len() / header.shape[0];
        let start = range.start + (header.elements.start + number * len) as u64;
        let has_rows = matches!(shape.len(), 2 | 3) && !header.fortran;
        (has_rows && len >= SMALLEST_DEFERRED).then(|| {
            TensorView::deferred(header.dtype, shape.to_vec(), Arc::new(StoredPicture { file, header, start, pool }))
        })
    }

    pub fn sample(&self, file: &OpenFile, number: usize, pool: &Pool) -> Result<TensorView<'_>, Fault> {
        let header = &self.header;
        let shape = &header.shape[1..];
        let size = header.dtype.size();
        let len = shape.iter().product::<usize>() * size;
        let first = header.elements.start + number * if header.fortran { size } else { len };
        if let ArrayBytes::InMemory(bytes) = &self.place
            && let Some(view) = header.borrowed(shape, &bytes[first..][..len])
        {
            return Ok(view);
        }
        let mut stored = pool.take(limits::IMAGE.admit(&[len])?);
        let stride = header.shape[0] * size;
        let out = stored.bytes_mut();
        match (&self.place, header.fortran) {
            (ArrayBytes::InMemory(bytes), false) => out.copy_from_slice(&bytes[first..][..len]),
            (ArrayBytes::InMemory(bytes), true) => npy::gather(&bytes[first..], stride, size, out),
            (ArrayBytes::InFile(range), false) => file.read_at(range.start + first as u64, out)?,
            (ArrayBytes::InFile(range), true) => {
                let at_once = if stride > LONGEST_GAP { 1 } else { CHUNK / stride };
                let mut chunk = pool.take((at_once - 1) * stride + size);
                for (i, out) in out.chunks_mut(at_once * size).enumerate() {
                    let span = &mut chunk.bytes_mut()[..(out.len() / size - 1) * stride + size];
                    file.read_at(range.start + (first + i * at_once * stride) as u64, span)?;
                    npy::gather(span, stride, size, out);
                }
            }
        }
        Ok(header.arranged(shape, stored).into())
    }
}

struct StoredPicture<'a> {
    file: &'a OpenFile,
    header: &'a NpyHeader,
    start: u64,
    pool: &'a Pool,
}

impl Deferred for StoredPicture<'_> {
    fn decode(&self, wanted: Region) -> Result<Decoded, Fault> {
        let width = self.header.shape[2];
        let channels = self.header.shape.get(3).copied().unwrap_or(1);
        let pixel = channels * self.header.dtype.size();
        let takes_rows = (width - wanted.size[1]) * pixel <= LONGEST_GAP;
        let region =
            if takes_rows { Region { corner: [wanted.corner[0], 0], size: [wanted.size[0], width] } } else { wanted };
        let mut stored = self.pool.take(limits::IMAGE.admit(&[region.area(), pixel])?);
        let run = if takes_rows { region.area() } else { region.size[1] } * pixel;
        let offsets = region.along(0).map(|y| self.start + ((y * width + region.corner[1]) * pixel) as u64);
        let mut runs: Vec<_> = offsets.zip(stored.bytes_mut().chunks_mut(run)).collect();
        self.file.unchanged(self.file.read_ranges(&mut runs))?;
        let pixels = self.header.arranged(&[region.size[0], region.size[1], channels], stored);
        Ok(Decoded { region, pixels })
    }
}
