//! Smooth random shifts, for an elastic deformation. Each node is fixed by the seed and its place, so only those
//! under a patch are made.

use super::affine::{Affine, Bounds, Point};
use crate::array::{DType, Fault, Format, Shape, View};
use crate::kernels::filter::sums::weighted_sum_of_any;
use crate::kernels::pixel::maths::fill_noise;
use crate::kernels::sample::voxels::Voxels;
use crate::kernels::simd::{Isa, LANES};
use crate::plan::image::filter::gaussian;
use rand::{Rng as _, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// No shift is longer than so many deviations, which bounds what a patch reads.
const LONGEST: f64 = 4.5;

/// So many rounds find the place that a shift leads from.
pub const ROUNDS_BACK: usize = 12;

#[derive(Clone, Copy, Debug)]
pub struct Shifts {
    pub seed: u64,
    /// The smoothness along each axis, in voxels.
    pub sigma: Point,
    /// Of the shifts along each axis, in voxels.
    pub deviation: Point,
}

/// The shifts at some nodes, between which they are trilinear.
pub struct Nodes {
    /// `[z, y, x]` for each node.
    values: Vec<f32>,
    count: [usize; 3],
    /// From a voxel's place to the place among these nodes.
    pub place: Affine,
}

impl Shifts {
    /// Noise this smooth is fixed by nodes half a σ apart.
    fn steps(&self) -> Point {
        self.sigma.map(|sigma| (sigma / 2.0).max(1.0))
    }

    pub fn longest(&self) -> Point {
        self.deviation.map(|deviation| LONGEST * deviation)
    }

    /// With room for any shift on all sides.
    pub fn around(&self, bounds: Bounds) -> Bounds {
        [0, 1, 2].map(|axis| [bounds[axis][0] - self.longest()[axis], bounds[axis][1] + self.longest()[axis]])
    }

    /// The nodes around these places. `admit` is asked for the bytes that they take.
    pub fn nodes(
        &self,
        isa: Isa,
        bounds: Bounds,
        admit: impl Fn(&[usize]) -> Result<usize, Fault>,
    ) -> Result<Nodes, Fault> {
        let steps = self.steps();
        let first = [0, 1, 2].map(|axis| (bounds[axis][0] / steps[axis]).floor());
        let count = [0, 1, 2].map(|axis| (bounds[axis][1] / steps[axis] - first[axis]) as usize + 2);
        let kernels = [0, 1, 2].map(|axis| gaussian(self.sigma[axis] / steps[axis], usize::MAX));
        let drawn = [0, 1, 2].map(|axis| count[axis] + kernels[axis].len() - 1);
        admit(&[drawn[0], drawn[1], drawn[2], 3 * size_of::<f32>()])?;
        let origin = [0, 1, 2].map(|axis| first[axis] as i64 - kernels[axis].len() as i64 / 2);
        let terms = |axis: usize, start: usize, stride: usize| -> Vec<(usize, f32)> {
            (start..).map(|i| i * stride).zip(kernels[axis].iter().copied()).collect()
        };
        let row_len = 3 * count[2];
        let slice_len = count[1] * row_len;
        let mut noise = vec![[0.0; LANES]; (3 * drawn[2]).div_ceil(LANES)];
        let mut rows = vec![0.0; drawn[1] * row_len];
        let mut slices = vec![0.0; drawn[0] * slice_len];
        let across = terms(2, 0, 3);
        for (z, slice) in (origin[0]..).zip(slices.chunks_exact_mut(slice_len)) {
            for (y, row) in (origin[1]..).zip(rows.chunks_exact_mut(row_len)) {
                fill_noise(isa, self.key_of_row(z, y), (3 * origin[2]) as u32, false, &mut noise);
                weighted_sum_of_any(isa, noise.as_flattened(), &across, row);
            }
            weighted_sum_of_any(isa, &rows, &terms(1, 0, row_len), slice);
        }
        let mut values = vec![0.0; count[0] * slice_len];
        weighted_sum_of_any(isa, &slices, &terms(0, 0, slice_len), &mut values);
        // Even noise in 0..1 has a variance of 1/12, and each kernel weakens it.
        let squares = |kernel: &Vec<f32>| kernel.iter().map(|&weight| f64::from(weight).powi(2)).sum::<f64>();
        let gain = (12.0 / kernels.iter().map(squares).product::<f64>()).sqrt() as f32;
        let deviation = self.deviation.map(|deviation| deviation as f32);
        for node in values.as_chunks_mut::<3>().0 {
            *node = [0, 1, 2]
                .map(|axis| ((node[axis] - 0.5) * gain).clamp(-LONGEST as f32, LONGEST as f32) * deviation[axis]);
        }
        let place = Affine::scaling(steps.map(f64::recip)).then(Affine::shift(first.map(|first| -first)));
        Ok(Nodes { values, count, place })
    }

    fn key_of_row(&self, z: i64, y: i64) -> u64 {
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        rng.set_stream((z as u64) << 32 | u64::from(y as u32));
        rng.next_u64()
    }
}

impl Nodes {
    pub fn voxels(&self) -> Voxels<'_> {
        let format = Format::packed(Shape::new([self.count[1], self.count[2]], 3), DType::F32, false);
        let view = View { bytes: bytemuck::cast_slice(&self.values), format };
        Voxels { view, slice_stride: self.count[1] * format.row_stride, size: self.count, clamps: true }
    }

    /// The shift at one place, slowly.
    pub fn at(&self, place: Point) -> Point {
        let at = self.place.point(place);
        let mut shift = [0.0; 3];
        for corner in 0..8 {
            let mut weight = 1.0;
            let mut node = 0;
            for axis in 0..3 {
                let at = at[axis].clamp(0.0, (self.count[axis] - 1) as f64);
                let index = (at as usize).min(self.count[axis] - 2) + (corner >> axis & 1);
                weight *= 1.0 - (at - index as f64).abs();
                node = node * self.count[axis] + index;
            }
            (0..3).for_each(|axis| shift[axis] += weight * f64::from(self.values[3 * node + axis]));
        }
        shift
    }

    /// A place plus its shift. With `is_undone`, the place that leads there instead.
    pub fn moved(&self, start: Point, is_undone: bool) -> Point {
        let (rounds, sign) = if is_undone { (ROUNDS_BACK, -1.0) } else { (1, 1.0) };
        (0..rounds).fold(start, |at, _| {
            let shift = self.at(at);
            [0, 1, 2].map(|axis| start[axis] + sign * shift[axis])
        })
    }
}
