use crate::kernels::sample::places::Lattice;
use crate::ops::prelude::*;
use crate::plan::field::annotations::Change;

/// Cuts the picture into bands down and across, and stretches each by its own amount. The edges stay.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GridDistortion {
    /// The bands along each axis.
    #[default(5)]
    #[schemars(range(min = 1, max = 1024))]
    pub cells: usize,
    /// Drawn for each band: the fraction by which it covers more of the source than its share.
    #[default(Random::Between([-0.3, 0.3]))]
    pub distortion: Random,
    /// For images. Masks always use `nearest`, and maps their own.
    #[schemars(schema_with = "warp_interpolations")]
    pub interpolation: Interpolation,
}

const DISTORTION: Domain = [-0.99, 100.0];

impl Operator for GridDistortion {
    const NAME: &str = "grid distortion";
    const EXAMPLE: &str = "{cells: 5, distortion: [-0.3, 0.3]}";
    const TOUCHES: Touches = Touches::Geometry;
    const WAY_BACK: WayBack = WayBack::Bent;
    type Draws = [Vec<f64>; 2];

    fn check(&self, step: &mut Check) -> Outcome {
        step.turns_rows(true);
        step.makes(Self::NAME, Change::Bend);
        step.report("distortion", self.distortion.check(DISTORTION));
        step.warn_if_one_sided([("distortion", &self.distortion)]);

        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok([0; 2].map(|_| (0..self.cells).map(|_| self.distortion.draw(&mut sample.rng, DISTORTION)).collect()))
    }

    fn lower(&self, bands: &Self::Draws, sample: &mut Lower) -> Outcome {
        let nodes = self.cells + 1;
        let spacing = sample.canvas.map(|side| side as f64 / self.cells as f64);
        let [down, across] = [0, 1].map(|axis| {
            let covered = |bands: &[f64]| bands.iter().map(|excess| 1.0 + excess).sum::<f64>();
            let shift =
                |node: usize| covered(&bands[axis][..node]) / covered(&bands[axis]) * self.cells as f64 - node as f64;
            (0..nodes).map(|node| (shift(node) * spacing[axis]) as f32).collect::<Vec<_>>()
        });
        let shifts = [across.repeat(nodes), down.iter().flat_map(|&shift| std::iter::repeat_n(shift, nodes)).collect()];
        let deformation = Deformation::lattice(Lattice { nodes: [nodes; 2], spacing, shifts });
        sample.geometry(&warp(sample.canvas, deformation, self.interpolation, Border::Edge, &PerChannel::default()))
    }
}
