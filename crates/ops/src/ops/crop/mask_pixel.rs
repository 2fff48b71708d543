//! Draws a pixel of a mask by its census, so that little of a large one is read.
//!
//! A draw depends on the mask's pixels alone, and never on whether its census was kept.

use super::containing::{Containing, Wanted};
use crate::array::census::{CELL, Census, Count, LARGE_MASK, id_of, ids_in};
use crate::array::{Fault, Region};
use crate::ops::prelude::*;
use crate::plan::field::value::GivenMask;
use crate::plan::image::carry::Moved;
use crate::plan::{Compute, Raster};
use std::ops::Range;

/// Earlier steps may have moved a drawn pixel out of sight. So many are tried.
const TRIES: u64 = 32;
/// `balanced` then stays with an id for so many, lest one that is partly cut off come less often.
const TRIES_FOR_AN_ID: u64 = 4;

/// `[y, x]`
type Pixel = [usize; 2];

/// A mask with its census.
pub struct Counted<'a> {
    pub image: &'a Image,
    pub dtype: DType,
    pub census: Arc<Census>,
    pub compute: Compute<'a>,
}

fn changed() -> Fault {
    Fault::changed("it changed while it was read; leave it alone during a run")
}

/// The place of a number among stretches of these lengths, and the number within that stretch.
fn stretch_of(lengths: impl IntoIterator<Item = usize>, mut number: usize) -> Result<(usize, usize), Fault> {
    for (place, len) in lengths.into_iter().enumerate() {
        if number < len {
            return Ok((place, number));
        }
        number -= len;
    }
    Err(changed())
}

impl<'a> Counted<'a> {
    /// `image` is `mask`'s own, or the one that was given for it.
    fn of(
        image: &'a Image,
        mask: &Raster,
        dtype: DType,
        compute: Compute<'a>,
        has_lines: bool,
    ) -> Result<Counted<'a>, Fault> {
        let take = || {
            Census::take(image.size(), dtype, |piece, counts| {
                limits::IMAGE.admit(&[counts, size_of::<Count>()]).map_err(|fault| fault.within("to count its ids"))?;
                Ok(compute(&image.window(piece.corner, piece.size))?.buffer)
            })
        };
        let census = match mask.kept_census(image) {
            Some(kept) => kept.get(has_lines, &take)?,
            None => Arc::new(take()?),
        };
        (census.size() == image.size()).then_some(Counted { image, dtype, census, compute }).ok_or_else(changed)
    }

    fn read(&self, region: Region) -> Result<Tensor, Fault> {
        (self.compute)(&self.image.window(region.corner, region.size))
    }

    /// The wanted pixel of this number in a region, counted in reading order.
    fn find(&self, region: Region, wanted: &Wanted, mut number: usize) -> Result<Pixel, Fault> {
        let ids = self.read(region)?;
        for (run, _) in ids_in(ids.bytes(), self.dtype).filter(|(_, id)| wanted.has(*id)) {
            if let Some(at) = run.clone().nth(number) {
                return Ok([region.corner[0] + at / region.size[1], region.corner[1] + at % region.size[1]]);
            }
            number -= run.len();
        }
        Err(changed())
    }

    /// The pixel of this number in the census.
    fn pixel(&self, number: u64) -> Result<Pixel, Fault> {
        let (count, number) = self.census.locate(number);
        let cell = self.census.cell(count.cell as usize);
        if count.pixels as usize == cell.area() {
            return Ok([cell.corner[0] + number / cell.size[1], cell.corner[1] + number % cell.size[1]]);
        }
        self.find(cell, &Wanted::Ids(vec![count.id]), number)
    }

    /// For [`Census::lines`]. `cells` has the foreground pixels of each cell in the row.
    fn count_lines(&self, row: usize, cells: &[usize], foreground: &Wanted) -> Result<Vec<u16>, Fault> {
        let mut lines = vec![0; self.census.cell(row * cells.len()).size[0] * cells.len()];
        let marked = (0..cells.len()).filter(|&column| cells[column] > 0);
        let span = marked.map(|column| self.census.cell(row * cells.len() + column)).reduce(Region::hull);
        for piece in span.into_iter().flat_map(|span| span.pieces(self.dtype.size())) {
            let ids = self.read(piece)?;
            let rows = ids.bytes().chunks_exact(piece.size[1] * self.dtype.size());
            for (row, counts) in rows.zip(lines.chunks_exact_mut(cells.len())) {
                for (line, count) in row.chunks(CELL * self.dtype.size()).zip(&mut counts[piece.corner[1] / CELL..]) {
                    let runs = ids_in(line, self.dtype).filter(|(_, id)| foreground.has(*id));
                    *count = runs.map(|(run, _)| run.len() as u16).sum();
                }
            }
        }
        Ok(lines)
    }

    /// The foreground pixel of this number in the whole mask, counted in reading order.
    fn foreground_pixel(&self, foreground: &Wanted, number: usize) -> Result<Pixel, Fault> {
        let [down, across] = self.census.grid();
        let mut cells = vec![0; down * across];
        for count in self.census.counts().iter().filter(|count| foreground.has(count.id)) {
            cells[count.cell as usize] += count.pixels as usize;
        }
        let (row, number) = stretch_of(cells.chunks(across).map(|row| row.iter().sum()), number)?;
        let kept = self.census.lines(row);
        let lines = match kept.get() {
            Some(lines) => lines,
            None => {
                let lines = self.count_lines(row, &cells[row * across..][..across], foreground)?;
                kept.get_or_init(|| lines)
            }
        };
        let (place, number) = stretch_of(lines.iter().map(|&count| count.into()), number)?;
        let Region { corner: [top, left], size: [_, width] } = self.census.cell(row * across + place % across);
        self.find(Region { corner: [top + place / across, left], size: [1, width] }, foreground, number)
    }
}

/// `[x0, y0, x1, y1]` on the canvas.
fn edges([y, x]: Pixel, mask: &Raster) -> [f64; 4] {
    [x, y, x + 1, y + 1].map(|at| at as f64 / mask.scale as f64)
}

pub fn present(masks: &[Counted]) -> Vec<i64> {
    let mut ids: Vec<i64> = masks.iter().flat_map(|mask| mask.census.ids().map(|(id, _)| id)).collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// One of the wanted pixels, each as likely, with the place of its mask.
pub fn draw_evenly(rng: &mut Rng, masks: &[Counted], wanted: &Wanted) -> Result<Option<(usize, Pixel)>, Fault> {
    let mut stretches: Vec<(usize, Range<u64>)> = Vec::new();
    for (place, mask) in masks.iter().enumerate() {
        stretches.extend(mask.census.ids().filter(|(id, _)| wanted.has(*id)).map(|(_, numbers)| (place, numbers)));
    }
    if stretches.is_empty() {
        return Ok(None);
    }
    let lengths = stretches.iter().map(|(_, numbers)| (numbers.end - numbers.start) as usize);
    let (stretch, number) = stretch_of(lengths.clone(), rng.below(lengths.sum()))?;
    let (place, numbers) = &stretches[stretch];
    Ok(Some((*place, masks[*place].pixel(numbers.start + number as u64)?)))
}

/// A large mask as it was given, if the steps so far have moved it and kept much of it. Counting what they made of it
/// would compute all of that for each sample.
fn moved_source(mask: &Raster) -> Option<(&Image, Moved<'_>)> {
    let GivenMask { image, .. } = mask.given.as_deref()?;
    let area = Region::whole(image.size()).area();
    let moved = mask.image.moved_from(image).filter(|_| area >= LARGE_MASK)?;
    (2 * moved.shown()?.area() >= area).then_some((image, moved))
}

/// `[x0, y0, x1, y1]` of a pixel that `containing` asks for. `masks` are a field's views or frames.
pub fn draw_by_ids(
    sample: &mut Draw,
    containing: &Containing,
    field: &FieldType,
    masks: &[&Raster],
) -> Result<Option<[f64; 4]>, Fault> {
    let compute = sample.peers.compute;
    let dtype = field.dtype.unwrap_or(DType::U8);
    if let [mask] = masks
        && let Some((image, moved)) = moved_source(mask)
    {
        let source = [Counted::of(image, mask, dtype, compute, false)?];
        let is_unmoved = image.identity() == mask.image.identity();
        for attempt in 0..TRIES {
            let key = sample.keys.own.part(attempt / TRIES_FOR_AN_ID);
            let wanted = containing.wanted(key, field, || present(&source));
            let Some((_, pixel)) = draw_evenly(&mut sample.rng, &source, &wanted)? else { break };
            let Some(pixel) = moved.carry(pixel) else { continue };
            if is_unmoved || wanted.has(id_of(compute(&mask.image.window(pixel, [1, 1]))?.bytes(), dtype)) {
                return Ok(Some(edges(pixel, mask)));
            }
        }
        return Ok(None);
    }
    let counted = masks.iter().map(|mask| Counted::of(&mask.image, mask, dtype, compute, false));
    let counted = counted.collect::<Result<Vec<_>, _>>()?;
    let wanted = containing.wanted(sample.keys.own, field, || present(&counted));
    Ok(draw_evenly(&mut sample.rng, &counted, &wanted)?.map(|(place, pixel)| edges(pixel, masks[place])))
}

/// The pixel that a search of the whole mask would give, with the same draws.
pub fn draw_foreground(sample: &mut Draw, field: &FieldType, mask: &Raster) -> Result<Option<[f64; 4]>, Fault> {
    let counted = Counted::of(&mask.image, mask, field.dtype.unwrap_or(DType::U8), sample.peers.compute, true)?;
    let foreground = Wanted::Foreground { fill: field.fill.unwrap_or(0.0) as i64 };
    let marked = counted.census.ids().filter(|(id, _)| foreground.has(*id));
    let count: u64 = marked.map(|(_, numbers)| numbers.end - numbers.start).sum();
    if count == 0 {
        return Ok(None);
    }
    // The draw that chooses among several masks.
    sample.rng.unit();
    Ok(Some(edges(counted.foreground_pixel(&foreground, sample.rng.below(count as usize))?, mask)))
}
