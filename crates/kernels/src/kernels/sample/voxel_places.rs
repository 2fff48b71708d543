//! Where in a volume each voxel of a row comes from. A whole number is a voxel's centre.

use super::warp::FARTHEST;
use crate::kernels::simd::{COUNTING, LANES, Lanes, Vector};

/// `[z, y, x]`, each for a row of voxels.
pub type Places = [Vec<Lanes>; 3];

/// For each of `[z, y, x]`: the factors on the three, and a shift.
pub type Rows = [[f32; 4]; 3];

/// A place this little below halfway counts as halfway, so that rounding errors do not decide between two voxels.
pub const TIE: f32 = 1.0 / 1024.0;

pub fn room_for(width: usize) -> Places {
    [0; 3].map(|_| vec![[0.0; LANES]; width.div_ceil(LANES)])
}

#[inline(always)]
fn moved<V: Vector>(rows: &Rows, at: [V; 3]) -> [V; 3] {
    let mut result = at;
    for axis in 0..3 {
        result[axis] = V::splat(rows[axis][3]);
        for from in 0..3 {
            result[axis] = at[from].mul_add(V::splat(rows[axis][from]), result[axis]);
        }
    }
    result
}

#[inline(always)]
pub(super) fn load<V: Vector>(places: &Places, i: usize) -> [V; 3] {
    [V::load(&places[0][i]), V::load(&places[1][i]), V::load(&places[2][i])]
}

/// Whether every place lies from the first voxel up to `end`, which is left out.
#[inline(always)]
pub(super) fn all_before<V: Vector>(at: [V; 3], end: [V; 3]) -> bool {
    let zero = V::splat(0.0);
    at[0].all_within(zero, end[0]) && at[1].all_within(zero, end[1]) && at[2].all_within(zero, end[2])
}

kernel! {
    /// The `width` voxels from `first` along their row. Spare lanes repeat the last.
    pub fn begin_row(first: [usize; 3], width: usize, places: &mut Places) {
        places[0].fill([first[0] as f32; LANES]);
        places[1].fill([first[1] as f32; LANES]);
        let last = V::splat((first[2] + width - 1) as f32);
        for (i, lanes) in places[2].iter_mut().enumerate() {
            (V::load(&COUNTING) + V::splat((first[2] + i * LANES) as f32)).min(last).store(lanes);
        }
    }
}

kernel! {
    pub fn transform(rows: &Rows, places: &mut Places) {
        for i in 0..places[0].len() {
            let at = moved::<V>(rows, load(places, i));
            for axis in 0..3 {
                at[axis].max(V::splat(-FARTHEST)).min(V::splat(FARTHEST)).store(&mut places[axis][i]);
            }
        }
    }
}

kernel! {
    /// Gives `number` to the places that `rows` takes outside a volume of `size`, unless they have a higher one.
    pub fn mark_outside(rows: &Rows, size: [usize; 3], number: f32, places: &Places, marks: &mut [Lanes]) {
        for (i, lanes) in marks.iter_mut().enumerate() {
            let at = moved::<V>(rows, load(places, i));
            let mut mark = V::load(lanes);
            let marked = mark.max(V::splat(number));
            for axis in 0..3 {
                mark = at[axis].if_below(V::splat(-0.5 - TIE), marked, mark);
                mark = at[axis].if_below(V::splat(size[axis] as f32 - 0.5 - TIE), mark, marked);
            }
            mark.store(lanes);
        }
    }
}

kernel! {
    /// Brings the places into a volume of `size`: to its edge, or with `mirrors` to what its mirror image shows.
    pub fn fold(size: [usize; 3], mirrors: bool, places: &mut Places) {
        let zero = V::splat(0.0);
        for axis in 0..3 {
            let last = V::splat((size[axis] - 1) as f32);
            let period = (last + last).max(V::splat(1.0));
            for lanes in &mut places[axis] {
                let mut at = V::load(lanes);
                if mirrors {
                    at = at - period * (at / period).floor();
                    at = at.min(period - at);
                }
                at.max(zero).min(last).store(lanes);
            }
        }
    }
}

kernel! {
    /// Sets the places to `start` plus `factor` times the `shifts`, which have a plane for each axis.
    pub fn shift(start: &Places, factor: f32, shifts: &[Lanes], places: &mut Places) {
        let len = start[0].len();
        for axis in 0..3 {
            for i in 0..len {
                let moved = V::load(&shifts[axis * len + i]).mul_add(V::splat(factor), V::load(&start[axis][i]));
                moved.store(&mut places[axis][i]);
            }
        }
    }
}
