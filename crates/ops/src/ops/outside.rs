//! What steps do about the outside of the picture.

use crate::graph::{Check, Kind, Outcome, PerChannel, Problem, show_size};
use crate::plan::image::warp::{Border, Deformation};
use crate::plan::{Geometry, Interpolation, Warp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What happens when a crop reaches outside the image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum IfSmaller {
    /// The sample is refused.
    #[default]
    Error,
    /// The outside is filled.
    Pad,
}

impl IfSmaller {
    /// `needed` is the smallest image that holds the crop.
    pub(super) fn admit(self, needed: [usize; 2], image: [usize; 2]) -> Outcome {
        if self == IfSmaller::Pad || (needed[0] <= image[0] && needed[1] <= image[1]) {
            return Ok(());
        }
        let message = format!("the crop needs {}, but the image is {}", show_size(needed), show_size(image));
        Err(Problem::new(message, "crop less, resize first, or add `if smaller: pad`"))
    }

    /// `key` is the one that sets the crop's size. A `needed` of `None` fits no image.
    pub(super) fn check(self, step: &mut Check, key: &str, needed: Option<[usize; 2]>, fill: &PerChannel) {
        if let Some((needed, image)) = needed.zip(step.size()) {
            step.report(key, self.admit(needed, image));
            if self == IfSmaller::Pad && IfSmaller::Error.admit(needed, image).is_ok() {
                return;
            }
        }
        if self == IfSmaller::Pad {
            step.report("if smaller", step.exposes_outside());
            step.fill(fill);
        } else if *fill != PerChannel::default() {
            step.warn_unused("fill", "without `if smaller: pad`");
        }
    }
}

/// For a border that may show.
pub fn check_border(step: &mut Check, border: Border, fill: &PerChannel) {
    let camera = step.fields().find(|(_, field)| border != Border::Constant && field.kind == Kind::Intrinsics);
    let problem = camera.map(|(name, _)| {
        let message = format!("this border repeats pixels in places where the intrinsics in `{name}` do not put them");
        Problem::new(message, "use `border: constant`").at("border")
    });
    step.problems.extend(problem);
    check_fill(step, border, fill);
}

pub fn check_fill(step: &mut Check, border: Border, fill: &PerChannel) {
    if border == Border::Constant {
        step.problems.extend(step.exposes_outside().err());
        step.fill(fill);
    } else if *fill != PerChannel::default() {
        step.warn_unused("fill", "without a constant border");
    }
}

/// The schema of a warp's `interpolation`.
pub fn warp_interpolations(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    let choices = [Interpolation::Nearest, Interpolation::Bilinear, Interpolation::Bicubic];
    schemars::json_schema!({"type": "string", "enum": choices})
}

pub fn warp(
    size: [usize; 2],
    deformation: Deformation,
    interpolation: Interpolation,
    border: Border,
    fill: &PerChannel,
) -> Geometry {
    Geometry::Warp { size, warp: Warp::new(deformation, interpolation.into(), border, fill.to_f32()) }
}
