use crate::ops::prelude::*;

/// torchvision's random affine: shears, turns and scales about the centre, then shifts.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Affine {
    /// In degrees, clockwise, as in torchvision's `affine`.
    #[default(Random::Constant(0.0))]
    pub angle: Random,
    /// A shift to the right, as a fraction of the result's width. It is rounded to whole pixels.
    #[default(Random::Constant(0.0))]
    #[serde(rename = "translate x")]
    pub translate_x: Random,
    /// A shift downwards, as a fraction of the result's height. It is rounded to whole pixels.
    #[default(Random::Constant(0.0))]
    #[serde(rename = "translate y")]
    pub translate_y: Random,
    /// A factor on both sides.
    #[default(Random::Constant(1.0))]
    pub scale: Random,
    /// A shear along x, in degrees.
    #[default(Random::Constant(0.0))]
    #[serde(rename = "shear x")]
    pub shear_x: Random,
    /// A shear along y, in degrees.
    #[default(Random::Constant(0.0))]
    #[serde(rename = "shear y")]
    pub shear_y: Random,
    /// `[height, width]` of the result in pixels, or one number. Default: the input's.
    pub size: Option<Size>,
    /// For images. Masks always use `nearest`, and maps their own.
    #[schemars(schema_with = "warp_interpolations")]
    pub interpolation: Interpolation,
    /// What lies outside the picture.
    pub border: Border,
    /// The constant border of images, in their current units: one value, or one for each channel.
    pub fill: PerChannel,
}

const SHEAR: Domain = [-89.0, 89.0];

impl Affine {
    fn parameters(&self) -> [(&'static str, &Random, Domain); 6] {
        [
            ("angle", &self.angle, ANY),
            ("translate x", &self.translate_x, [-1.0, 1.0]),
            ("translate y", &self.translate_y, [-1.0, 1.0]),
            ("scale", &self.scale, [1e-3, 1e3]),
            ("shear x", &self.shear_x, SHEAR),
            ("shear y", &self.shear_y, SHEAR),
        ]
    }
}

impl Operator for Affine {
    const NAME: &str = "affine";
    const EXAMPLE: &str = "{angle: [-15, 15], translate x: [-0.1, 0.1], scale: [0.8, 1.2], shear x: [-10, 10]}";
    const TOUCHES: Touches = Touches::Geometry;
    const KNOWN_AS: &[&str] = &["shift scale rotate", "shear", "translate"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[
        ("degrees", "angle"),
        ("rotate", "angle"),
        ("rotate limit", "angle"),
        ("scale limit", "scale"),
        ("shift limit", "translate x"),
        ("translate percent", "translate x"),
    ];
    type Draws = Named<6>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.parameters(self.parameters());
        step.warn_if_one_sided(
            self.parameters().into_iter().filter(|(key, ..)| *key != "scale").map(|(key, value, _)| (key, value)),
        );
        step.warn_if_idle(*self == Affine::default(), "an `angle`, a `scale`, a translation or a shear");
        check_border(step, self.border, &self.fill);
        self.size.into_iter().for_each(|size| step.set_size(size.0));
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(sample.parameters(self.parameters()))
    }

    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome {
        let ([angle, right, down, scale, shear_x, shear_y], size) =
            (draws.values(), self.size.map_or(sample.frame, |size| size.0));
        let shift = Matrix::shift([right * size[1] as f64, down * size[0] as f64].map(f64::round_ties_even));
        let forward =
            Matrix::turn_and_shear(angle, [shear_x, shear_y], scale).between_centres(sample.frame, size).then(shift);
        sample.geometry(&warp(size, Deformation::projective(forward), self.interpolation, self.border, &self.fill))
    }
}
