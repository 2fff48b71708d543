//! The voxel that a crop is drawn around. It is drawn in the mask as it was before its geometry, and carried through
//! that, so that no mask is resampled whole.

use crate::array::census::{Census, Count, id_of};
use crate::array::cuboid::slabs;
use crate::array::{Buffer, Cuboid, Fault, Region, stacked};
use crate::kernels::simd::Isa;
use crate::ops::Containing;
use crate::ops::crop::mask_pixel::{Counted, draw_evenly, present};
use crate::ops::prelude::*;
use crate::plan::volume::affine::Point;
use crate::plan::volume::parts::Resampling;
use crate::plan::volume::{Sampling, Solid};
use crate::plan::{Compute, Raster};

/// Earlier steps may have moved a drawn voxel out of sight. After so many, the mask is counted as it now is.
const TRIES: u64 = 32;
/// `balanced` stays with an id for so many, lest one that is partly cut off come less often.
const TRIES_FOR_AN_ID: u64 = 4;

/// The census of its stacked slices.
fn count(solid: &Solid, dtype: DType, compute: Compute) -> Result<Census, Fault> {
    let [_, height, width] = solid.size;
    let mut waiting = slabs(solid.size, dtype.size());
    // The slabs that the last piece lay in. Pieces come row by row.
    let mut held: Vec<(Region, Tensor)> = Vec::new();
    Census::take(stacked(solid.size), dtype, |piece, counts| {
        limits::IMAGE.admit(&[counts, size_of::<Count>()]).map_err(|fault| fault.within("to count its ids"))?;
        held.retain(|(slab, _)| slab.along(0).end > piece.corner[0]);
        while held.last().is_none_or(|(slab, _)| slab.along(0).end < piece.along(0).end)
            && let Some(slab) = waiting.next()
        {
            let part = Cuboid { corner: [slab.corner[0] / height, 0, 0], size: [slab.size[0] / height, height, width] };
            held.push((slab, compute(&solid.part(part))?));
        }
        let row_len = piece.size[1] * dtype.size();
        let mut ids = Buffer::scratch(piece.size[0] * row_len);
        let rows = held.iter().flat_map(|(_, ids)| ids.bytes().chunks_exact(width * dtype.size()));
        let rows = rows.skip(piece.corner[0] - held[0].0.corner[0]);
        for (out, row) in ids.bytes_mut().chunks_exact_mut(row_len).zip(rows) {
            out.copy_from_slice(&row[piece.corner[1] * dtype.size()..][..row_len]);
        }
        Ok(ids)
    })
}

fn counted<'a>(solid: &'a Solid, mask: &Raster, dtype: DType, compute: Compute<'a>) -> Result<Counted<'a>, Fault> {
    let take = || count(solid, dtype, compute);
    let census = match mask.kept_census(&solid.image) {
        Some(kept) => kept.get(false, &take)?,
        None => Arc::new(take()?),
    };
    if census.size() != solid.image.size() {
        return Err(Fault::changed("it changed while it was read; leave it alone during a run"));
    }
    Ok(Counted { image: &solid.image, dtype, census, compute })
}

/// Where a place of its source goes, unless it is lost from sight.
fn carry(resampling: &Resampling, at: Point) -> Result<Option<Point>, Fault> {
    let is_inside =
        |at: Point, size: [usize; 3]| (0..3).all(|axis| (-0.5..size[axis] as f64 - 0.5).contains(&at[axis]));
    let mut at = [0, 1, 2].map(|axis| at[axis] - resampling.window.corner[axis] as f64);
    for stage in &resampling.stages {
        if !is_inside(at, stage.from) {
            return Ok(None);
        }
        at = stage.back.inverse().point(at);
        if let Some((shifts, is_undone)) = stage.shifts {
            let around = shifts.around(at.map(|at| [at; 2]));
            let fastest = Isa::available().into_iter().next_back();
            let nodes =
                fastest.map(|isa| shifts.nodes(isa, around, |factors| limits::IMAGE.admit(factors))).transpose()?;
            at = nodes.map_or(at, |nodes| nodes.moved(at, !is_undone));
        }
    }
    Ok(is_inside(at, resampling.size).then_some(at))
}

/// A voxel of `mask` that `containing` asks for, if it has any.
pub fn draw_voxel(
    sample: &mut Draw,
    containing: &Containing,
    field: &FieldType,
    mask: &Raster,
) -> Result<Option<[usize; 3]>, Fault> {
    let Some(solid) = mask.solid() else { return Ok(None) };
    let dtype = field.dtype.unwrap_or(DType::U8);
    let compute = sample.peers.compute;
    let voxel = |[row, x]: [usize; 2], solid: &Solid| [row / solid.size[1], row % solid.size[1], x];
    let resamplings: Vec<&Resampling> =
        std::iter::successors(solid.resampling(), |last| last.source.resampling()).collect();
    if let Some(Resampling { source, .. }) = resamplings.last() {
        let is_exact = resamplings.iter().all(|resampling| resampling.sampling == Sampling::Exact);
        let census = [counted(source, mask, dtype, compute)?];
        for attempt in 0..TRIES {
            let wanted = containing.wanted(sample.keys.own.part(attempt / TRIES_FOR_AN_ID), field, || present(&census));
            let Some((_, pixel)) = draw_evenly(&mut sample.rng, &census, &wanted)? else { return Ok(None) };
            let mut at = Some(voxel(pixel, source).map(|at| at as f64));
            for resampling in resamplings.iter().rev() {
                at = at.map_or(Ok(None), |at| carry(resampling, at))?;
            }
            let Some(corner) = at.map(|at| at.map(|at| (at + 0.5) as usize)) else { continue };
            // Resampling may have lost a thin structure there.
            if is_exact || wanted.has(id_of(compute(&solid.part(Cuboid { corner, size: [1; 3] }))?.bytes(), dtype)) {
                return Ok(Some(corner));
            }
        }
    }
    let census = [counted(&solid, mask, dtype, compute)?];
    let wanted = containing.wanted(sample.keys.own, field, || present(&census));
    Ok(draw_evenly(&mut sample.rng, &census, &wanted)?.map(|(_, pixel)| voxel(pixel, &solid)))
}
