//! The weights of a convolution.

use crate::array::Region;

/// Weights over a rectangle with odd sides.
#[derive(Clone)]
pub enum Stencil {
    /// Down, and across.
    Separable([Vec<f32>; 2]),
    /// Each weight with its `[y, x]` in a rectangle of this size.
    Scattered([usize; 2], Vec<([usize; 2], f32)>),
    /// Every weight of a rectangle of this size, row by row.
    Dense([usize; 2], Vec<f32>),
}

/// A share of all the weights that float32 would lose in their sum.
const NEGLIGIBLE: f64 = 1e-7;

impl Stencil {
    /// From weights that go row by row, in the smallest and fastest form that has all that matter.
    pub fn of(size: [usize; 2], weights: &[f64]) -> Stencil {
        let least = NEGLIGIBLE * weights.iter().map(|weight| weight.abs()).sum::<f64>();
        let places = (0..weights.len()).filter(|&i| weights[i].abs() > least).map(|i| [i / size[1], i % size[1]]);
        let reach = [0, 1].map(|axis| places.clone().map(|at| at[axis].abs_diff(size[axis] / 2)).max().unwrap_or(0));
        let [top, left] = [0, 1].map(|axis| size[axis] / 2 - reach[axis]);
        let kept = reach.map(|reach| 2 * reach + 1);
        let weight = |[y, x]: [usize; 2]| weights[y * size[1] + x] as f32;
        if places.clone().count() <= (3 * kept[1]).max(kept[0] * kept[1] / 4).max(9) {
            let scattered: Vec<_> = places.map(|[y, x]| ([y - top, x - left], weight([y, x]))).collect();
            return Stencil::Scattered(kept, if scattered.is_empty() { vec![([0, 0], 0.0)] } else { scattered });
        }
        Stencil::Dense(kept, (0..kept[0] * kept[1]).map(|i| weight([top + i / kept[1], left + i % kept[1]])).collect())
    }

    /// Each weight with its `[y, x]`.
    pub fn weights(&self) -> Vec<([usize; 2], f32)> {
        match self {
            Stencil::Separable([down, across]) => {
                (0..).zip(down).flat_map(|(y, a)| (0..).zip(across).map(move |(x, b)| ([y, x], a * b))).collect()
            }
            Stencil::Scattered(_, weights) => weights.clone(),
            Stencil::Dense([_, width], weights) => (0..).map(|i| [i / width, i % width]).zip(weights.clone()).collect(),
        }
    }

    /// In the padded input.
    pub fn reach(&self, wanted: Region) -> Region {
        Region { size: [0, 1].map(|axis| wanted.size[axis] + self.size()[axis] - 1), ..wanted }
    }

    pub fn size(&self) -> [usize; 2] {
        match self {
            Stencil::Separable([down, across]) => [down.len(), across.len()],
            Stencil::Scattered(size, _) | Stencil::Dense(size, _) => *size,
        }
    }
}
