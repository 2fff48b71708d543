use crate::kernels::sample::places::Lattice;
use crate::ops::prelude::*;
use crate::plan::field::annotations::Change;
use crate::plan::image::filter::gaussian;

/// Shifts each pixel by smooth noise, as strong and as smooth as that of torchvision's elastic transform.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Elastic {
    /// The strength. Shifts deviate by about `0.08 * alpha / sigma` pixels.
    #[default(Random::Constant(50.0))]
    pub alpha: Random,
    /// The smoothness: a Gaussian's σ, in pixels. In a volume, both keys count in the shortest side of a voxel.
    #[default(Random::Constant(5.0))]
    pub sigma: Random,
    /// For images. Masks always use `nearest`, and maps their own.
    #[schemars(schema_with = "warp_interpolations")]
    pub interpolation: Interpolation,
    /// What lies outside the picture.
    pub border: Border,
    /// The constant border of images, in their current units: one value, or one for each channel.
    pub fill: PerChannel,
}

impl Elastic {
    pub(in crate::ops) fn parameters(&self) -> [(&'static str, &Random, Domain); 2] {
        [("alpha", &self.alpha, NOT_NEGATIVE), ("sigma", &self.sigma, [0.5, 1e4])]
    }
}

/// Even noise in -1..1 under `kernel`, without its margin.
fn smooth_noise(rng: &mut Rng, [rows, columns]: [usize; 2], kernel: &[f32], gain: f32) -> Vec<f32> {
    let width = columns + kernel.len() - 1;
    let mut noise = vec![0.0; (rows + kernel.len() - 1) * width];
    let mut line = vec![0.0; width];
    let mut smooth = vec![0.0; rows * columns];
    rng.fill_units(&mut noise);
    let add = |sums: &mut [f32], values: &[f32], weight: f32| {
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value * weight)
    };
    for (y, out) in smooth.chunks_exact_mut(columns).enumerate() {
        line.fill(-1.0);
        kernel.iter().enumerate().for_each(|(k, weight)| add(&mut line, &noise[(y + k) * width..], 2.0 * weight));
        kernel.iter().enumerate().for_each(|(k, weight)| add(out, &line[k..], gain * weight));
    }
    smooth
}

impl Operator for Elastic {
    const NAME: &str = "elastic";
    const EXAMPLE: &str = "{alpha: 50, sigma: 5, border: mirror}";
    const TOUCHES: Touches = Touches::Geometry;
    const WAY_BACK: WayBack = WayBack::Bent;
    type Draws = Named<2>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.turns_rows(true);
        step.makes(Self::NAME, Change::Bend);
        step.parameters(self.parameters());
        check_border(step, self.border, &self.fill);
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(sample.parameters(self.parameters()))
    }

    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome {
        // Noise this smooth is fixed by nodes half a σ apart; fewer nodes must each be weaker.
        let [alpha, sigma] = draws.values();
        let spacing = (sigma / 2.0).max(1.0);
        let nodes = sample.canvas.map(|side| (side as f64 / spacing) as usize + 2);
        limits::IMAGE
            .admit(&[nodes[0] + 16, nodes[1] + 16, 12])
            .map_err(|fault| Problem::caused_by(fault, "the image is too large"))?;
        let kernel = gaussian(sigma / spacing, usize::MAX);
        let mut rng = sample.keys.own.generator();
        let shifts = [0; 2].map(|_| smooth_noise(&mut rng, nodes, &kernel, (alpha / 2.0 / spacing) as f32));
        let deformation = Deformation::lattice(Lattice { nodes, spacing: [spacing; 2], shifts });
        sample.geometry(&warp(sample.canvas, deformation, self.interpolation, self.border, &self.fill))
    }
}
