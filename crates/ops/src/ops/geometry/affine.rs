use crate::ops::prelude::*;

/// torchvision's random affine: shears, turns and scales about the centre, then shifts.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Affine {
    /// In degrees, clockwise, as in torchvision's `affine`.
    #[default(Random::Constant(0.0))]
    pub angle: Random,
    /// Volumes: a turn about the x axis, in degrees, from y towards z. It comes first.
    #[serde(rename = "angle x")]
    pub angle_x: Option<Random>,
    /// Volumes: a turn about the y axis, in degrees, from z towards x. `angle`, which is about z, comes last.
    #[serde(rename = "angle y")]
    pub angle_y: Option<Random>,
    /// A shift to the right, as a fraction of the result's width. It is rounded to whole pixels.
    #[default(Random::Constant(0.0))]
    #[serde(rename = "translate x")]
    pub translate_x: Random,
    /// A shift downwards, as a fraction of the result's height. It is rounded to whole pixels.
    #[default(Random::Constant(0.0))]
    #[serde(rename = "translate y")]
    pub translate_y: Random,
    /// Volumes: a shift towards the last slice, as a fraction of the result's depth. It is rounded to whole voxels.
    #[serde(rename = "translate z")]
    pub translate_z: Option<Random>,
    /// The shifts are in pixels, and each whole number of a range is as likely.
    #[serde(rename = "whole pixels")]
    pub whole_pixels: bool,
    /// A factor on all sides.
    #[default(Random::Constant(1.0))]
    pub scale: Random,
    /// A factor on the height, drawn by itself. `scale` is then the factor on the width alone.
    #[serde(rename = "scale y")]
    pub scale_y: Option<Random>,
    /// Volumes: a factor on the depth, drawn by itself.
    #[serde(rename = "scale z")]
    pub scale_z: Option<Random>,
    /// A shear along x, in degrees.
    #[default(Random::Constant(0.0))]
    #[serde(rename = "shear x")]
    pub shear_x: Random,
    /// A shear along y, in degrees.
    #[default(Random::Constant(0.0))]
    #[serde(rename = "shear y")]
    pub shear_y: Random,
    /// `[x, y]` of the point that stays in place, in pixels. Default: the middle.
    #[schemars(inner(range(min = -(limits::SIDE as i64), max = limits::SIDE)))]
    pub center: Option<[f64; 2]>,
    /// `[height, width]` of the result in pixels, or one number. A volume's has its depth first. Default: the input's.
    #[schemars(with = "Option<Sides>")]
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
pub(in crate::ops) const SCALE: Domain = [1e-3, 1e3];
const PIXELS: Domain = [-(limits::SIDE as f64), limits::SIDE as f64];

/// The drawn parameters, by their keys.
pub(in crate::ops) type Drawn = indexmap::IndexMap<&'static str, f64>;

impl Affine {
    pub(in crate::ops) fn shifts(&self) -> Domain {
        if self.whole_pixels { PIXELS } else { [-1.0, 1.0] }
    }

    pub(in crate::ops) fn draw_shift(&self, key: &'static str, shift: &Random, sample: &Draw) -> f64 {
        match shift {
            Random::Between([low, high]) if self.whole_pixels => {
                // Rounding would halve the chance of the two ends.
                let wider = Random::Between([low.round() - 0.499, high.round() + 0.499]);
                sample.parameters([(key, &wider, ANY)]).values()[0].round()
            }
            _ => sample.parameters([(key, shift, self.shifts())]).values()[0],
        }
    }

    fn parameters(&self) -> [(&'static str, &Random, Domain); 6] {
        let shift = self.shifts();
        [
            ("angle", &self.angle, ANY),
            ("translate x", &self.translate_x, shift),
            ("translate y", &self.translate_y, shift),
            ("scale", &self.scale, SCALE),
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
    type Draws = Drawn;

    fn check(&self, step: &mut Check) -> Outcome {
        step.turns_rows([&self.angle, &self.shear_y].iter().any(|angle| angle.bounds() != [0.0; 2]));
        step.parameters(self.parameters());
        self.scale_y.iter().for_each(|scale| step.report("scale y", scale.check(SCALE)));
        step.warn_if_one_sided(
            self.parameters().into_iter().filter(|(key, ..)| *key != "scale").map(|(key, value, _)| (key, value)),
        );
        step.warn_if_idle(*self == Affine::default(), "an `angle`, a `scale`, a translation or a shear");
        check_border(step, self.border, &self.fill);
        self.size.into_iter().for_each(|size| step.set_size(size.0));
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let keys = self.parameters().map(|(key, ..)| key);
        let mut drawn: Drawn = keys.into_iter().zip(sample.parameters(self.parameters()).values()).collect();
        if let Some(scale) = &self.scale_y {
            drawn.insert("scale y", sample.parameters([("scale y", scale, SCALE)]).values()[0]);
        }
        for (key, shift) in [("translate x", &self.translate_x), ("translate y", &self.translate_y)] {
            if self.whole_pixels {
                drawn[key] = self.draw_shift(key, shift, sample);
            }
        }
        Ok(drawn)
    }

    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome {
        let size = self.size.map_or(sample.canvas, |size| size.0);
        let [height, width] = if self.whole_pixels { [1.0; 2] } else { size.map(|side| side as f64) };
        let shift = [draws["translate x"] * width, draws["translate y"] * height].map(f64::round_ties_even);
        let mut linear = Matrix::turn_and_shear(draws["angle"], [draws["shear x"], draws["shear y"]], draws["scale"]);
        if let Some(scale_y) = draws.get("scale y") {
            linear = Matrix::linear([[1.0, 0.0], [0.0, scale_y / draws["scale"]]]).then(linear);
        }
        let forward = linear.about(self.center, sample.canvas, size).then(Matrix::shift(shift));
        sample.geometry(&warp(size, Deformation::projective(forward), self.interpolation, self.border, &self.fill))
    }
}
