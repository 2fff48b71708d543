//! Geometry that bends the grid: each output pixel reads the source at its own place.

use super::filter::Interpolation;
use super::matrix::Matrix;
use crate::array::Region;
use crate::kernels::sample::places::{Lattice, Mapping, Places};
pub use crate::kernels::sample::warp::{Border, Sampling};
use std::sync::Arc;

/// `[x0, y0, x1, y1]` around some points.
pub fn bounds_of(points: impl IntoIterator<Item = [f64; 2]>) -> [f64; 4] {
    let empty = [f64::INFINITY, f64::INFINITY, f64::NEG_INFINITY, f64::NEG_INFINITY];
    points.into_iter().fold(empty, |[x0, y0, x1, y1], [x, y]| [x0.min(x), y0.min(y), x1.max(x), y1.max(y)])
}

/// From the result back to the source, in continuous coordinates of the coarse grid.
#[derive(Clone)]
pub struct Deformation(pub Arc<Mapping>);

impl Deformation {
    /// `forward` takes the source to the result.
    pub fn projective(forward: Matrix) -> Deformation {
        Deformation(Arc::new(Mapping::Projective(forward.inverse().0)))
    }

    /// A lens: a point at `r` from the centre, in units of the sides, reads at `r (1 + k r² + k r⁴)`.
    pub fn radial(k: f64, [height, width]: [usize; 2]) -> Deformation {
        Deformation(Arc::new(Mapping::Radial { k, sides: [width as f64, height as f64] }))
    }

    pub fn lattice(lattice: Lattice) -> Deformation {
        Deformation(Arc::new(Mapping::Lattice(lattice)))
    }

    pub fn keeps_lines(&self) -> bool {
        matches!(*self.0, Mapping::Projective(_))
    }

    /// How it moves a difference of two points, if that is the same everywhere.
    pub fn linear_part(&self) -> Option<[[f64; 2]; 2]> {
        self.matrix().and_then(Matrix::linear_part)
    }

    /// From the source to the result, if lines stay straight.
    pub fn matrix(&self) -> Option<Matrix> {
        if let Mapping::Projective(back) = *self.0 { Some(Matrix(back).inverse()) } else { None }
    }

    /// The point of the source that the result shows at `[x, y]`.
    pub fn source(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        match &*self.0 {
            Mapping::Projective(back) => Matrix(*back).apply([x, y]),
            Mapping::Radial { k, sides } => {
                let [u, v] = [x / sides[0] - 0.5, y / sides[1] - 0.5];
                let gain = 1.0 + k * (u * u + v * v) * (1.0 + u * u + v * v);
                [(u * gain + 0.5) * sides[0], (v * gain + 0.5) * sides[1]]
            }
            Mapping::Lattice(lattice) => {
                let (row, down) = lattice.cell(0, y);
                let (column, across) = lattice.cell(1, x);
                let node =
                    |plane: &[f32], dy: usize, dx: usize| f64::from(plane[(row + dy) * lattice.nodes[1] + column + dx]);
                let line = |plane: &[f32], dy: usize| node(plane, dy, 0) * (1.0 - across) + node(plane, dy, 1) * across;
                let [dx, dy] =
                    lattice.shifts.each_ref().map(|plane| line(plane, 0) * (1.0 - down) + line(plane, 1) * down);
                [x + dx, y + dy]
            }
        }
    }

    /// The way back to a source of `size`. A bent one is found at each corner of a pixel.
    pub fn inverse(&self, size: [usize; 2]) -> Deformation {
        if let Some(forward) = self.matrix() {
            return Deformation(Arc::new(Mapping::Projective(forward.0)));
        }
        let nodes = size.map(|side| side + 1);
        let mut shifts = [Vec::new(), Vec::new()];
        for at in (0..nodes[0]).flat_map(|y| (0..nodes[1]).map(move |x| [x as f64, y as f64])) {
            let moved = self.point(at);
            (0..2).for_each(|axis| shifts[axis].push((moved[axis] - at[axis]) as f32));
        }
        Deformation::lattice(Lattice { nodes, spacing: [1.0; 2], shifts })
    }

    /// Each row of the result reads one height, and each column one width.
    pub fn is_separable(&self) -> bool {
        matches!(*self.0, Mapping::Projective([[_, 0.0, _], [0.0, _, _], [0.0, 0.0, _]]))
    }

    /// A box around everything that the box `[x0, y0, x1, y1]` of the result reads. It may be endless.
    pub fn source_bounds(&self, [x0, y0, x1, y1]: [f64; 4]) -> [f64; 4] {
        match &*self.0 {
            Mapping::Projective(back) => {
                let corners = [[x0, y0], [x1, y0], [x0, y1], [x1, y1]];
                let depths = corners.map(|[x, y]| back[2][0] * x + back[2][1] * y + back[2][2]);
                if !(depths.iter().all(|&depth| depth > 1e-3) || depths.iter().all(|&depth| depth < -1e-3)) {
                    return [f64::NEG_INFINITY, f64::NEG_INFINITY, f64::INFINITY, f64::INFINITY];
                }
                bounds_of(corners.map(|at| self.source(at)))
            }
            Mapping::Radial { k, sides } => {
                let [us, vs] =
                    [([x0, x1], sides[0]), ([y0, y1], sides[1])].map(|(ends, side)| ends.map(|at| at / side - 0.5));
                let squares = |[low, high]: [f64; 2]| [low.max(-high).max(0.0).powi(2), (-low).max(high).powi(2)];
                let gains = [0, 1]
                    .map(|end| squares(us)[end] + squares(vs)[end])
                    .map(|square| 1.0 + k * square * (1.0 + square));
                let place =
                    |end: usize, gain: f64| [(us[end] * gain + 0.5) * sides[0], (vs[end] * gain + 0.5) * sides[1]];
                bounds_of(gains.into_iter().flat_map(|gain| [place(0, gain), place(1, gain)]))
            }
            Mapping::Lattice(lattice) => {
                let [rows, columns] = [(0, y0, y1), (1, x0, x1)]
                    .map(|(axis, low, high)| lattice.cell(axis, low).0..lattice.cell(axis, high).0 + 2);
                let [across, down] = lattice.shifts.each_ref().map(|plane| {
                    // Column by column, so that it runs on vectors.
                    let [mut lows, mut highs] = [f32::MAX, f32::MIN].map(|extreme| vec![extreme; columns.len()]);
                    for row in rows.clone() {
                        for ((low, high), &shift) in
                            lows.iter_mut().zip(&mut highs).zip(&plane[row * lattice.nodes[1] + columns.start..])
                        {
                            *low = if shift < *low { shift } else { *low };
                            *high = if shift > *high { shift } else { *high };
                        }
                    }
                    [lows.into_iter().fold(f32::MAX, f32::min), highs.into_iter().fold(f32::MIN, f32::max)]
                        .map(f64::from)
                });
                [x0 + across[0], y0 + down[0], x1 + across[1], y1 + down[1]]
            }
        }
    }

    /// `bounds`, grown over each pixel of a result of `size` that shows the source's box `object`. Where the
    /// picture folds, the box's outline does not lead to them all.
    pub fn grown_over(&self, object: [f64; 4], mut bounds: [f64; 4], size: [usize; 2]) -> [f64; 4] {
        let mut waiting = vec![Region::whole(size)];
        while let Some(region) = waiting.pop() {
            let [rows, columns] = [0, 1].map(|axis| region.along(axis));
            let centres = [columns.start, rows.start, columns.end - 1, rows.end - 1].map(|at| at as f64 + 0.5);
            if (0..2).all(|axis| bounds[axis] <= centres[axis] && centres[axis + 2] <= bounds[axis + 2]) {
                continue;
            }
            let read = if region.area() == 1 {
                bounds_of([self.source([centres[0], centres[1]])])
            } else {
                self.source_bounds(centres)
            };
            if (0..2).any(|axis| read[axis + 2] < object[axis] || read[axis] >= object[axis + 2]) {
                continue;
            } else if region.area() == 1 {
                bounds = std::array::from_fn(|k| {
                    if k < 2 { bounds[k].min(centres[k] - 0.5) } else { bounds[k].max(centres[k] + 0.5) }
                });
                continue;
            }
            let axis = usize::from(region.size[1] > region.size[0]);
            let mut first = region;
            let mut second = region;
            first.size[axis] /= 2;
            second.corner[axis] += first.size[axis];
            second.size[axis] -= first.size[axis];
            waiting.extend([first, second]);
        }
        bounds
    }

    /// Whether the result, at `at`, has the source's point `wanted`.
    pub fn shows(&self, at: [f64; 2], wanted: [f64; 2]) -> bool {
        self.source(at).iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 0.1)
    }

    /// Where a point of the source appears. If the picture folds over itself, it is one of those places.
    pub fn point(&self, wanted: [f64; 2]) -> [f64; 2] {
        if let Mapping::Projective(back) = &*self.0 {
            return Matrix(*back).inverse().apply(wanted);
        }
        let miss = |at: [f64; 2]| [0, 1].map(|axis| self.source(at)[axis] - wanted[axis]);
        let size = |[x, y]: [f64; 2]| x.abs() + y.abs();
        // Newton's method, with steps that are halved until they help.
        let mut at = wanted;
        for _ in 0..40 {
            let error = miss(at);
            let [[a, c], [b, d]] = [[1e-3, 0.0], [0.0, 1e-3]]
                .map(|[dx, dy]| [0, 1].map(|axis| (miss([at[0] + dx, at[1] + dy])[axis] - error[axis]) * 1e3));
            let newton =
                [d * error[0] - b * error[1], a * error[1] - c * error[0]].map(|value| value / (a * d - b * c));
            let tries = [newton, error].into_iter().flat_map(|step| {
                (0..8).map(move |halvings| [0, 1].map(|axis| at[axis] - step[axis] / f64::from(1 << halvings)))
            });
            match tries.into_iter().find(|&next| size(error) > 1e-6 && size(miss(next)) < size(error)) {
                Some(next) => at = next,
                None => break,
            }
        }
        at
    }
}

#[derive(Clone)]
pub struct Warp {
    pub deformation: Deformation,
    pub sampling: Sampling,
    pub border: Border,
    /// One value, or one for each channel.
    pub fill: Vec<f32>,
    /// The image's pixels for each pixel of the coarse grid.
    pub scale: usize,
    /// `[top, left]` of the image in the plane that the deformation reads, in its own pixels.
    pub origin: [isize; 2],
}

impl From<Interpolation> for Sampling {
    fn from(interpolation: Interpolation) -> Sampling {
        match interpolation {
            Interpolation::Nearest | Interpolation::Smooth => Sampling::Nearest,
            Interpolation::Bilinear | Interpolation::Area => Sampling::Bilinear,
            Interpolation::Bicubic | Interpolation::Lanczos => Sampling::Bicubic,
        }
    }
}

impl Warp {
    pub fn new(deformation: Deformation, sampling: Sampling, border: Border, fill: Vec<f32>) -> Warp {
        Warp { deformation, sampling, border, fill, scale: 1, origin: [0; 2] }
    }

    /// For a field with an interpolation of its own. That is cubic only where the step's is.
    pub fn sampling_for(&self, own: Option<Interpolation>) -> Sampling {
        match own.map_or(self.sampling, Sampling::from) {
            Sampling::Bicubic if self.sampling != Sampling::Bicubic => Sampling::Bilinear,
            sampling => sampling,
        }
    }

    pub fn places(&self, columns: std::ops::Range<usize>) -> Places<'_> {
        Places::new(&self.deformation.0, self.scale, [self.origin[1] as f32, self.origin[0] as f32], columns)
    }

    /// The part of a source of `size` that `wanted` reads.
    pub fn reach(&self, wanted: Region, size: [usize; 2]) -> Region {
        // The outer taps, and the rounding of places to float32.
        let margin = if self.sampling == Sampling::Bicubic { 3.0 } else { 2.0 };
        let scale = self.scale as f64;
        let [rows, columns] = [0, 1].map(|axis| wanted.along(axis));
        let bounds = self
            .deformation
            .source_bounds([columns.start, rows.start, columns.end, rows.end].map(|at| at as f64 / scale));
        let [rows, columns] = [0, 1].map(|axis| {
            let [mut low, mut high] = [1, 3].map(|end| bounds[end - axis] * scale - self.origin[axis] as f64);
            let len = size[axis] as f64;
            if self.border == Border::Mirror {
                (low, high) = (low.min(2.0 * len - 1.0 - high), high.max(1.0 - low));
            }
            (low.min(len) - margin).max(0.0) as usize..(high.max(0.0) + margin).min(len).ceil() as usize
        });
        Region::spanning([rows, columns]).unwrap_or(Region::whole(size))
    }
}
