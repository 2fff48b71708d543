//! A pyramid's reduced levels: SubIFDs, GDAL's overviews, or the later pages of a slide.

use super::layout::{samples_of_page, size_of_page};
use super::tags::{self, TRANSPARENCY_MASK};
use crate::array::Fault;
use crate::decode::directory::{Dialect, Directory};
use crate::decode::reader::Reader;
use crate::graph::limits;
use std::cmp::Reverse;
use std::collections::HashSet;

/// Enough for as many pages as there can be channels, each with overviews.
pub const MOST_DIRECTORIES: usize = 16 * limits::CHANNELS;
/// Of one page, with their masks.
const MOST_LEVELS: usize = 64;
// The bits of NewSubfileType.
pub const REDUCED: u64 = 0b001;
pub const MASK: u64 = 0b100;

pub struct Level {
    pub size: [usize; 2],
    /// A directory for each page that is read.
    pub offsets: Vec<u64>,
}

#[derive(Clone, Copy)]
pub struct Subfile {
    offset: u64,
    size: [usize; 2],
    /// SamplesPerPixel and BitsPerSample.
    samples: (usize, u64),
    is_mask: bool,
    is_marked_reduced: bool,
    is_tiled: bool,
}

impl Subfile {
    pub fn of(directory: &Directory, offset: u64) -> Result<Subfile, Fault> {
        let kind = directory.number(tags::NEW_SUBFILE_TYPE)?.unwrap_or(0);
        Ok(Subfile {
            offset,
            size: size_of_page(directory)?,
            samples: (samples_of_page(directory)?, directory.number(tags::BITS_PER_SAMPLE)?.unwrap_or(1)),
            is_mask: kind & MASK != 0 || directory.number(tags::PHOTOMETRIC)? == Some(TRANSPARENCY_MASK),
            is_marked_reduced: kind & REDUCED != 0,
            is_tiled: directory.has(tags::TILE_WIDTH),
        })
    }

    /// Whether it could be `full` in fewer pixels. A slide's label and overview photo have other shapes.
    fn may_reduce(&self, full: &Subfile) -> bool {
        let [height, width] = self.size.map(|side| side as u128);
        let [full_height, full_width] = full.size.map(|side| side as u128);
        let has_its_shape = (height * full_width).abs_diff(width * full_height) <= 2 * (full_height + full_width);
        let is_smaller = height <= full_height && width <= full_width && self.size != full.size;
        has_its_shape && is_smaller && !self.is_mask && self.samples == full.samples
    }
}

/// Up to `most` directories, from this one on.
fn chain(
    reader: &Reader,
    dialect: Dialect,
    mut offset: u64,
    most: usize,
) -> impl Iterator<Item = Result<Subfile, Fault>> {
    // A damaged file's directories may form a loop.
    let mut seen = HashSet::new();
    std::iter::from_fn(move || {
        let own = Some(std::mem::take(&mut offset)).filter(|&own| own != 0 && seen.len() < most && seen.insert(own))?;
        Some(Directory::read(reader, dialect, own).and_then(|directory| {
            offset = directory.next;
            Subfile::of(&directory, own)
        }))
    })
}

/// The levels at which every page has a directory, the largest first. Each page comes with its own.
fn common_levels(pages: &[Vec<Subfile>]) -> Vec<Level> {
    let level = |size: [usize; 2]| {
        let own = |reduced: &Vec<Subfile>| Some(reduced.iter().find(|subfile| subfile.size == size)?.offset);
        Some(Level { size, offsets: pages.iter().map(own).collect::<Option<_>>()? })
    };
    let mut sizes: Vec<[usize; 2]> = pages[0].iter().map(|subfile| subfile.size).collect();
    sizes.sort_unstable_by_key(|&size| Reverse(size));
    sizes.dedup();
    sizes.into_iter().take(MOST_LEVELS).filter_map(level).collect()
}

/// From level 1 on, for the pages at these offsets.
pub fn within(reader: &Reader, dialect: Dialect, pages: &[u64]) -> Result<Vec<Level>, Fault> {
    let read = |offset| Subfile::of(&Directory::read(reader, dialect, offset)?, offset);
    let first = Directory::read(reader, dialect, pages[0])?;
    let full = Subfile::of(&first, pages[0])?;
    if first.has(tags::SUB_DIRECTORIES) {
        let of_page = |&page: &u64| {
            let offsets = Directory::read(reader, dialect, page)?.numbers(tags::SUB_DIRECTORIES, MOST_LEVELS)?;
            let subfiles = offsets.into_iter().map(read).collect::<Result<Vec<_>, _>>()?;
            Ok(subfiles.into_iter().filter(|subfile| subfile.may_reduce(&full)).collect())
        };
        return Ok(common_levels(&pages.iter().map(of_page).collect::<Result<Vec<_>, Fault>>()?));
    }
    let all = chain(reader, dialect, Dialect::of(reader)?.1, MOST_DIRECTORIES).collect::<Result<Vec<_>, _>>()?;
    // A slide's levels have tiles, and its thumbnail has strips. Aperio marks its label as reduced.
    let is_aperio = first.bytes(tags::IMAGE_DESCRIPTION)?.starts_with(b"Aperio");
    let is_level = |subfile: &&Subfile| {
        subfile.may_reduce(&full) && (subfile.is_tiled || !full.is_tiled || (subfile.is_marked_reduced && !is_aperio))
    };
    // The nth directory of a reduced size belongs to the nth of the full size.
    let mut reduced: Vec<&Subfile> = all.iter().filter(is_level).collect();
    reduced.sort_by_key(|subfile| Reverse(subfile.size));
    let by_size: Vec<_> = reduced.chunk_by(|one, other| one.size == other.size).take(MOST_LEVELS).collect();
    let full_size: Vec<_> = all.iter().filter(|subfile| subfile.size == full.size && !subfile.is_mask).collect();
    let of_page = |&page: &u64| {
        let number = full_size.iter().position(|subfile| subfile.offset == page);
        by_size.iter().filter_map(|same| Some(**same.get(number?)?)).collect()
    };
    Ok(common_levels(&pages.iter().map(of_page).collect::<Vec<_>>()))
}

/// From level 1 on, in the `.ovr` that GDAL writes beside a file whose one page is `full`.
pub fn in_overviews(reader: &Reader, full: &Subfile) -> Result<Vec<Level>, Fault> {
    let (dialect, start) = Dialect::of(reader)?;
    let mut all = chain(reader, dialect, start, MOST_LEVELS).collect::<Result<Vec<_>, _>>()?;
    all.retain(|subfile| subfile.may_reduce(full));
    Ok(common_levels(&[all]))
}

/// The directory of GDAL's mask of this size, which is 0 where there is no data. It follows that of its page.
pub fn mask_after(reader: &Reader, dialect: Dialect, page: u64, size: [usize; 2]) -> Result<Option<u64>, Fault> {
    for subfile in chain(reader, dialect, Directory::read(reader, dialect, page)?.next, MOST_LEVELS) {
        let Subfile { offset, size: own, is_mask, .. } = subfile?;
        if is_mask && own == size {
            return Ok(Some(offset));
        }
    }
    Ok(None)
}
