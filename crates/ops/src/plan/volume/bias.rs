//! MRI's bias field: a smooth factor, whose logarithm is a cubic of the place. A picture is a volume of one slice.

use super::parts::Solid;
use crate::array::stacked;
use crate::kernels::pixel::formula::plot;
use crate::plan::image::Image;
use crate::plan::image::formulas::{Formula, Number};

/// The powers of `[z, y, x]` in each term of a cubic.
fn powers() -> impl Iterator<Item = [usize; 3]> {
    (0..=3).flat_map(|z| (0..=3 - z).flat_map(move |y| (0..=3 - z - y).map(move |x| [z, y, x])))
}

/// Along one row, whose pixel `x` lies at `step * x + start`.
#[derive(Clone, Copy)]
struct Cubic {
    factors: [f32; 4],
    step: f32,
    start: f32,
}

impl Formula<2, 1> for Cubic {
    const NAME: &str = "bias field";

    #[inline(always)]
    fn at<N: Number>(&self, [x, _]: [N; 2]) -> [N; 1] {
        let x = x.scaled(self.step, self.start);
        let [constant, linear, square, cube] = self.factors;
        let value = x.scaled(cube, square).times_plus(x, N::of(linear)).times_plus(x, N::of(constant));
        [(N::of(0.0) - value).decay()]
    }
}

/// One channel. The first and last voxels along each axis lie at -1 and 1. `draw` gives each term's factor.
pub fn bias_field(size: [usize; 3], mut draw: impl FnMut() -> f64) -> Solid {
    let terms: Vec<([usize; 3], f64)> = powers().map(|powers| (powers, draw())).collect();
    let steps = size.map(|side| if side > 1 { 2.0 / (side - 1) as f64 } else { 0.0 });
    let place = move |axis: usize, at: usize| steps[axis] * (at as f64 - (size[axis] - 1) as f64 / 2.0);
    Solid::in_parts(size, move |wanted| {
        let terms = terms.clone();
        Image::layer(stacked(wanted.size), move |isa, out| {
            for (row, out) in wanted.rows(size[1]).zip(out.chunks_exact_mut(wanted.size[2])) {
                let [z, y] =
                    [place(0, row / size[1]), place(1, row % size[1])].map(|at| [1.0, at, at * at, at * at * at]);
                let mut factors = [0.0; 4];
                terms.iter().for_each(|(powers, factor)| factors[powers[2]] += factor * z[powers[0]] * y[powers[1]]);
                let start = place(2, wanted.corner[2]) as f32;
                plot(
                    isa,
                    Cubic { factors: factors.map(|factor| factor as f32), step: steps[2] as f32, start },
                    out.len(),
                    out,
                );
            }
        })
    })
}
