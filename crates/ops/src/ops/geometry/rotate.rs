use crate::ops::prelude::*;

/// Turns about the centre.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["angle"]))]
#[non_exhaustive]
pub struct Rotate {
    /// In degrees, anticlockwise.
    #[default(Random::Constant(0.0))]
    pub angle: Random,
    /// `[x, y]` of the point that stays in place, in pixels. Default: the middle.
    #[schemars(inner(range(min = -(limits::SIDE as i64), max = limits::SIDE)))]
    pub center: Option<[f64; 2]>,
    /// Grow the result so that it holds the whole picture.
    pub expand: bool,
    /// For images. Masks always use `nearest`, and maps their own.
    #[schemars(schema_with = "warp_interpolations")]
    pub interpolation: Interpolation,
    /// What lies outside the picture.
    pub border: Border,
    /// The constant border of images, in their current units: one value, or one for each channel.
    pub fill: PerChannel,
}

impl Operator for Rotate {
    const NAME: &str = "rotate";
    const EXAMPLE: &str = "{angle: [-30, 30], border: mirror}";
    const TOUCHES: Touches = Touches::Geometry;
    const KNOWN_AS: &[&str] = &["rotation", "safe rotate"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("degrees", "angle"), ("limit", "angle")];
    type Draws = f64;

    fn check(&self, step: &mut Check) -> Outcome {
        step.turns_rows(self.angle.bounds() != [0.0; 2]);
        step.report("angle", self.angle.check(ANY));
        step.warn_if_one_sided([("angle", &self.angle)]);
        if self.expand && self.center.is_some() {
            step.warn_unused("center", "beside `expand`");
        }
        check_border(step, self.border, &self.fill);
        step.change_size(|extent| if self.expand { Extent::Open } else { extent });
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(self.angle.draw(&mut sample.rng, ANY))
    }

    fn lower(&self, angle: &Self::Draws, sample: &mut Lower) -> Outcome {
        let turn = Matrix::turn_and_shear(-angle, [0.0; 2], 1.0);
        let [height, width] = sample.canvas.map(|side| side as f64);
        let [cos, sin] = [turn.0[0][0].abs(), turn.0[0][1].abs()];
        // As in torchvision, a side grows by whole pixels at both ends.
        let around =
            |side: f64, old: f64| (((side + old) / 2.0 - 1e-4).ceil() - ((old - side) / 2.0 + 1e-4).floor()) as usize;
        let size = if self.expand && cos < 1e-9 {
            [sample.canvas[1], sample.canvas[0]]
        } else if self.expand {
            [around(height * cos + width * sin, height), around(width * cos + height * sin, width)]
        } else {
            sample.canvas
        };
        let deformation =
            Deformation::projective(turn.about(self.center.filter(|_| !self.expand), sample.canvas, size));
        sample.geometry(&warp(size, deformation, self.interpolation, self.border, &self.fill))
    }
}
