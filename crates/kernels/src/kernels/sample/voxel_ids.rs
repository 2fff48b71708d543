//! Reading a volume's voxels as they are stored: the nearest one, or the id with the most weight.

use super::voxel_places::{Places, TIE, all_before, load};
use super::voxels::Voxels;
use crate::kernels::memory::prefetch;
use crate::kernels::simd::{LANES, Lanes, Vector};

/// The stored voxel at a whole place, or else what lies outside.
fn voxel<'v>(source: &Voxels<'v>, fill: &'v [u8], at: [f32; 3]) -> &'v [u8] {
    let mut offset = 0;
    for (axis, stride) in source.strides().into_iter().enumerate() {
        let index = at[axis].clamp(0.0, (source.size[axis] - 1) as f32);
        if index != at[axis] && !source.clamps {
            return fill;
        }
        offset += index as usize * stride;
    }
    &source.view.bytes[offset..][..fill.len()]
}

/// `size` is that of `fill`. Where it is a constant, each copy is one move.
#[inline(always)]
fn pick<V: Vector>(size: usize, source: &Voxels, fill: &[u8], places: &Places, ahead: isize, out: &mut [u8]) {
    let zero = V::splat(0.0);
    let last = source.last::<V>();
    for (i, out) in out.chunks_mut(LANES * size).enumerate() {
        let mut at = load::<V>(places, i);
        let mut distance = zero;
        for axis in 0..3 {
            let nearest = (at[axis] + V::splat(0.5 + TIE)).floor();
            at[axis] = nearest.max(zero).min(last[axis]);
            distance = distance.max(nearest - at[axis]).max(at[axis] - nearest);
        }
        let offsets = source.offsets(at);
        for &offset in offsets.iter().step_by(4) {
            prefetch(source.view.bytes, (offset as usize).wrapping_add_signed(ahead));
        }
        for (out, offset) in out.chunks_exact_mut(size).zip(offsets) {
            out.copy_from_slice(&source.view.bytes[offset as usize..][..size]);
        }
        if !source.clamps && !distance.all_within(zero, V::splat(0.5)) {
            for (out, distance) in out.chunks_exact_mut(size).zip(distance.lanes()) {
                if distance > 0.0 {
                    out.copy_from_slice(&fill[..size]);
                }
            }
        }
    }
}

kernel! {
    /// Fills `out` with the nearest voxels' bytes. `fill` is one voxel.
    pub fn read_nearest(source: &Voxels, fill: &[u8], places: &Places, ahead: isize, out: &mut [u8]) {
        match fill.len() {
            1 => pick::<V>(1, source, fill, places, ahead, out),
            2 => pick::<V>(2, source, fill, places, ahead, out),
            4 => pick::<V>(4, source, fill, places, ahead, out),
            size => pick::<V>(size, source, fill, places, ahead, out),
        }
    }
}

/// Of the ids at a cell's corners, the one with the most weight at `past` the first. The nearest wins a tie.
#[inline(always)]
fn vote<const SIZE: usize>(ids: [[u8; SIZE]; 8], past: [f32; 3]) -> [u8; SIZE] {
    let mut weights = [0.0; 8];
    let mut nearest = 0;
    for corner in 0..8 {
        let along = |axis: usize| if corner & (4 >> axis) == 0 { 1.0 - past[axis] } else { past[axis] };
        weights[corner] = along(0) * along(1) * along(2);
    }
    for axis in 0..3 {
        nearest += usize::from(past[axis] + TIE >= 0.5) * (4 >> axis);
    }
    let weight_of = |id: [u8; SIZE]| (0..8).fold(0.0, |sum, k| sum + if ids[k] == id { weights[k] } else { 0.0 });
    let mut best = ids[nearest];
    let mut most = weight_of(best);
    if most < 0.5 {
        for id in ids {
            let weight = weight_of(id);
            if weight > most + TIE {
                best = id;
                most = weight;
            }
        }
    }
    best
}

/// For a place whose cell reaches outside the box.
fn vote_at_edge<const SIZE: usize>(source: &Voxels, fill: &[u8], first: [f32; 3], past: [f32; 3]) -> [u8; SIZE] {
    let is_far = |axis: usize| first[axis] < -1.0 || first[axis] >= source.size[axis] as f32;
    let id = |bytes: &[u8]| std::array::from_fn(|i| bytes[i]);
    if !source.clamps && (0..3).any(is_far) {
        return id(fill);
    }
    let place = |corner: usize| [0, 1, 2].map(|axis| first[axis] + f32::from(corner & (4 >> axis) != 0));
    vote(std::array::from_fn(|corner| id(voxel(source, fill, place(corner)))), past)
}

#[inline(always)]
fn lane_of(vectors: &[Lanes; 3], lane: usize) -> [f32; 3] {
    [vectors[0][lane], vectors[1][lane], vectors[2][lane]]
}

#[inline(always)]
fn smooth<V: Vector, const SIZE: usize>(source: &Voxels, fill: &[u8], places: &Places, ahead: isize, out: &mut [u8]) {
    let last = source.last::<V>();
    let [slice, row, _] = source.strides();
    for (i, out) in out.as_chunks_mut::<SIZE>().0.chunks_mut(LANES).enumerate() {
        let at = load::<V>(places, i);
        let first = [at[0].floor(), at[1].floor(), at[2].floor()];
        let past = [(at[0] - first[0]).lanes(), (at[1] - first[1]).lanes(), (at[2] - first[2]).lanes()];
        let corners = [first[0].lanes(), first[1].lanes(), first[2].lanes()];
        let are_all_inside = all_before(at, last);
        let offsets = source.offsets(first);
        for &offset in offsets.iter().step_by(4) {
            prefetch(source.view.bytes, (offset as usize).wrapping_add_signed(ahead));
        }
        for (lane, out) in out.iter_mut().enumerate().take(LANES) {
            let is_inside = |axis: usize| (0.0..(source.size[axis] - 1) as f32).contains(&corners[axis][lane]);
            if !are_all_inside && !(0..3).all(is_inside) {
                *out = vote_at_edge(source, fill, lane_of(&corners, lane), lane_of(&past, lane));
                continue;
            }
            let cell = &source.view.bytes[offsets[lane] as usize..][..slice + row + 2 * SIZE];
            let pairs = [
                &cell[..2 * SIZE],
                &cell[row..][..2 * SIZE],
                &cell[slice..][..2 * SIZE],
                &cell[slice + row..][..2 * SIZE],
            ];
            let id = |corner: usize| pairs[corner / 2].as_chunks::<SIZE>().0[corner % 2];
            // Most cells lie inside one region.
            let is_even = (id(0) == id(1)) & (pairs[0] == pairs[1]) & (pairs[0] == pairs[2]) & (pairs[0] == pairs[3]);
            *out = if is_even { id(0) } else { vote(std::array::from_fn(id), lane_of(&past, lane)) };
        }
    }
}

kernel! {
    /// Fills `out` with the ids that have the most trilinear weight. `fill` is one id, of 1, 2, 4 or 8 bytes.
    pub fn read_smooth(source: &Voxels, fill: &[u8], places: &Places, ahead: isize, out: &mut [u8]) {
        match fill.len() {
            1 => smooth::<V, 1>(source, fill, places, ahead, out),
            2 => smooth::<V, 2>(source, fill, places, ahead, out),
            4 => smooth::<V, 4>(source, fill, places, ahead, out),
            _ => smooth::<V, 8>(source, fill, places, ahead, out),
        }
    }
}
