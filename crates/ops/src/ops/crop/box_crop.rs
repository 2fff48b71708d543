use super::target::needs_boxes;
use crate::ops::prelude::*;
use crate::plan::{Coordinates, Rectangle};

/// Cuts out one drawn object and resizes it, for top-down pose and the like. Its box first grows to the result's aspect
/// ratio; an oriented one is turned upright. With no box left, it takes the whole picture.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["size"]))]
#[non_exhaustive]
pub struct BoxCrop {
    /// `[height, width]` of the result in pixels, or one number for a square.
    pub size: Size,
    /// The window's sides, as a multiple of the box's.
    #[default(Random::Constant(1.0))]
    pub scale: Random,
    /// Moves the window, as a fraction of the box's sides. It is drawn for each axis.
    #[default(Random::Constant(0.0))]
    pub translate: Random,
    /// Turns the picture about the window's centre, in degrees, anticlockwise.
    #[default(Random::Constant(0.0))]
    pub angle: Random,
    /// Keep the other objects that the window shows.
    #[serde(rename = "keep others")]
    pub keep_others: bool,
    /// For images. Masks always use `nearest`, and maps their own.
    #[schemars(schema_with = "warp_interpolations")]
    pub interpolation: Interpolation,
    /// What lies outside the picture.
    pub border: Border,
    /// The constant border of images, in their current units: one value, or one for each channel.
    pub fill: PerChannel,
}

impl BoxCrop {
    fn parameters(&self) -> [(&'static str, &Random, Domain); 4] {
        let shift = [-1.0, 1.0];
        [
            ("scale", &self.scale, [1e-3, 1e3]),
            ("angle", &self.angle, ANY),
            ("translate", &self.translate, shift),
            ("translate y", &self.translate, shift),
        ]
    }
}

impl Operator for BoxCrop {
    const NAME: &str = "box crop";
    const EXAMPLE: &str = "{size: [32, 24], scale: [1.0, 1.5], angle: [-30, 30]}";
    const TOUCHES: Touches = Touches::Geometry;
    const KNOWN_AS: &[&str] = &["topdown affine"];
    /// The object is counted among those that are left.
    type Draws = NamedPair<Option<usize>, Named<4>>;

    fn check(&self, step: &mut Check) -> Outcome {
        let [scale, angle, translate, _] = self.parameters();
        step.parameters([scale, angle, translate]);
        step.warn_if_one_sided([("angle", &self.angle), ("translate", &self.translate)]);
        let (name, boxes) = needs_boxes(step, "a box", "declare them in `inputs`")?;
        if !boxes.axes.is_empty() {
            let message = format!("`{name}` has several views or frames");
            return Err(Problem::new(message, "give one set of boxes for them all, or move the step inside `views`"));
        }
        step.turns_rows(boxes.rules.format.is_oriented() || self.angle.bounds() != [0.0; 2]);
        check_border(step, self.border, &self.fill);
        step.set_size(self.size.0);
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let count = sample.values().find_map(|(value, _)| Some(value.boxes()?.survivors().len()));
        let object = count.filter(|&count| count > 0).map(|count| sample.rng.below(count));
        Ok(NamedPair(["object", "window"], object, sample.parameters(self.parameters())))
    }

    fn lower(&self, NamedPair(_, object, window): &Self::Draws, sample: &mut Lower) -> Outcome {
        let mut chosen = None;
        sample.each(|value, _| {
            if let (Some(boxes), Some(object), None) = (value.boxes_mut(), object, chosen) {
                let row = boxes.survivors().get(*object).copied();
                chosen = row.map(|row| boxes.items[row].outline());
                let others =
                    boxes.items.iter_mut().enumerate().filter(|(other, _)| Some(*other) != row && !self.keep_others);
                others.for_each(|(_, item)| item.visibility = 0.0);
            }
            Ok(())
        })?;
        let whole = Rectangle::upright([0.0, 0.0, sample.canvas[1] as f64, sample.canvas[0] as f64]);
        let around = chosen.unwrap_or(whole);
        let [scale, angle, right, down] = window.values();
        let [width, height] = around.sides();
        let size = self.size.0.map(|side| side as f64);
        let zoom = (size[1] / width).min(size[0] / height) / scale;
        let forward = Matrix::shift(around.centre().map(|at| -at))
            .then(Matrix::turn_and_shear(around.angle(), [0.0; 2], 1.0))
            .then(Matrix::shift([-right * width, -down * height]))
            .then(Matrix::turn_and_shear(-angle, [0.0; 2], zoom))
            .then(Matrix::shift([size[1] / 2.0, size[0] / 2.0]));
        sample.geometry(&warp(
            self.size.0,
            Deformation::projective(forward),
            self.interpolation,
            self.border,
            &self.fill,
        ))
    }
}
