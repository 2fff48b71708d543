//! Statistics of each channel, gathered a row at a time.

use super::convert::widen;
use super::row::Row;
use crate::array::DType;
use crate::kernels::simd::{COUNTING, Isa, LANES, Lanes, Vector};

#[derive(Clone, Copy, Debug)]
pub struct Moments {
    pub count: f64,
    pub mean: f64,
    /// The sum of squared distances from the mean.
    pub squares: f64,
    pub min: f64,
    pub max: f64,
}

impl Moments {
    pub const EMPTY: Moments =
        Moments { count: 0.0, mean: 0.0, squares: 0.0, min: f64::INFINITY, max: f64::NEG_INFINITY };

    #[inline]
    pub fn of(value: f64) -> Moments {
        Moments { count: 1.0, mean: value, squares: 0.0, min: value, max: value }
    }

    #[inline]
    pub fn merge(&mut self, other: &Moments) {
        let count = self.count + other.count;
        let gap = other.mean - self.mean;
        let share = other.count / count.max(1.0);
        self.squares += other.squares + gap * gap * self.count * share;
        self.mean += gap * share;
        self.count = count;
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }

    /// Of all the channels together.
    pub fn joined(channels: &[Moments]) -> Moments {
        let mut all = Moments::EMPTY;
        channels.iter().for_each(|channel| all.merge(channel));
        all
    }

    /// Unbiased; 0 for a single value.
    pub fn variance(&self) -> f64 {
        self.squares / (self.count - 1.0).max(1.0)
    }
}

/// Sums in 32 bits stay accurate over this many vectors.
const BLOCK: usize = 64;

/// Adds a planar row. With `mean_only`, the other moments are left alone.
pub fn add_row(isa: Isa, row: &Row, mean_only: bool, totals: &mut [Moments]) {
    for (total, plane) in totals.iter_mut().zip(row.vectors().chunks_exact(row.plane_len())) {
        add_values(isa, plane.as_flattened(), row.width, mean_only, total);
    }
}

kernel! {
    /// Adds the first `len` values, which are padded to whole vectors. NaN and infinity are passed over.
    pub fn add_values(values: &[f32], len: usize, mean_only: bool, total: &mut Moments) {
        let zero = V::splat(0.0);
        let counting = V::load(&COUNTING);
        for (i, block) in values.as_chunks::<LANES>().0[..len.div_ceil(LANES)].chunks(BLOCK).enumerate() {
            let count = (len - i * BLOCK * LANES).min(BLOCK * LANES);
            let Some((last, whole)) = block.split_last() else { continue };
            let used = V::splat((count - whole.len() * LANES) as f32);
            let last_or = |padding: V| counting.if_below(used, V::load(last), padding);
            // Sums are taken around the first value, so a flat channel has exactly its value as its mean.
            let origin = V::splat(if block[0][0].is_finite() { block[0][0] } else { 0.0 });
            let mut sum = last_or(origin) - origin;
            for lanes in whole {
                sum = sum + (V::load(lanes) - origin);
            }
            let mean = f64::from(origin.lanes()[0]) + f64::from(sum.sum()) / count as f64;
            if !mean.is_finite() {
                let finite = block.as_flattened()[..count].iter().filter(|value| value.is_finite());
                finite.for_each(|&value| total.merge(&Moments::of(value.into())));
                continue;
            }
            let mut moments = Moments { count: count as f64, mean, ..Moments::EMPTY };
            if !mean_only {
                let centre = V::splat(mean as f32);
                let (mut min, mut max) = (V::splat(f32::INFINITY), V::splat(f32::NEG_INFINITY));
                let distance = last_or(centre) - centre;
                let mut squares = distance.mul_add(distance, zero);
                (min, max) = (last_or(min).min(min), last_or(max).max(max));
                for lanes in whole {
                    let value = V::load(lanes);
                    squares = (value - centre).mul_add(value - centre, squares);
                    (min, max) = (value.min(min), value.max(max));
                }
                let fold = |lanes: Lanes, pick: fn(f32, f32) -> f32| lanes.into_iter().fold(lanes[0], pick).into();
                moments.squares = f64::from(squares.sum());
                moments.min = fold(min.lanes(), f32::min);
                moments.max = fold(max.lanes(), f32::max);
            }
            total.merge(&moments);
        }
    }
}

kernel! {
    fn widen_extremes(values: &[Lanes], extremes: &mut [Lanes; 2]) {
        let (mut min, mut max) = (V::load(&extremes[0]), V::load(&extremes[1]));
        for lanes in values {
            (min, max) = (V::load(lanes).min(min), V::load(lanes).max(max));
        }
        *extremes = [min.lanes(), max.lanes()];
    }
}

/// The lowest and the highest of the elements that are not NaN.
pub fn extremes(isa: Isa, dtype: DType, bytes: &[u8]) -> [f32; 2] {
    let mut found = [[f32::INFINITY; LANES], [f32::NEG_INFINITY; LANES]];
    let mut block = [[0.0; LANES]; BLOCK];
    for chunk in bytes.chunks(BLOCK * LANES * dtype.size()) {
        widen(isa, dtype, chunk, &mut block);
        block.as_flattened_mut()[chunk.len() / dtype.size()..].fill(f32::NAN);
        widen_extremes(isa, &block, &mut found);
    }
    [found[0].into_iter().fold(f32::INFINITY, f32::min), found[1].into_iter().fold(f32::NEG_INFINITY, f32::max)]
}
