//! What is wrong with the declaration of a volume, or with how it is output.

use super::fields::{Input, Pages};
use super::outputs::Output;
use crate::graph::{FieldType, Kind, Outcome, Problem, Spacing, Types, limits, show_sides};
use crate::plan::Interpolation;

fn refuse<const N: usize>(keys: [(&str, bool); N], message: impl Fn(&str) -> String, fix: &str) -> Outcome {
    let given = keys.into_iter().find(|(_, is_given)| *is_given);
    given.map_or(Ok(()), |(key, _)| Err(Problem::new(message(key), fix).at(key)))
}

impl Input {
    /// The keys that depend on whether the field is a volume.
    pub(super) fn check_dimensions(&self, field: &FieldType) -> Outcome {
        let is_smooth = self.interpolation == Some(Interpolation::Smooth);
        if !field.kind.is_raster() {
            return Ok(());
        } else if field.volume.is_none() {
            self.size.map(|size| size.check_flat().map_err(|problem| problem.at("size"))).transpose()?;
            let keys = [("spacing", self.spacing.is_some()), ("interpolation", is_smooth)];
            return refuse(keys, |key| format!("this `{key}` is for volumes"), "remove it, or add `dimensions: 3`");
        }
        self.size.map(|size| size.of_volume().map_err(|problem| problem.at("size"))).transpose()?;
        let keys = [
            ("frames", self.frames.is_some()),
            ("pages", self.pages.is_some_and(|pages| pages == Pages::Channels)),
            ("of", self.of.is_some()),
            ("holds", self.holds.is_some()),
            ("scale", self.scale.is_some()),
        ];
        refuse(keys, |key| format!("a volume has no such `{key}`"), "remove it")?;
        let (other, name) = match field.kind {
            Kind::Mask => (Interpolation::Smooth, "smooth"),
            _ => (Interpolation::Bilinear, "bilinear"),
        };
        let is_unfit = field.interpolation.is_some_and(|given| given != Interpolation::Nearest && given != other);
        let message = |_: &str| format!("the {} of a volume has no such interpolation", field.kind.name());
        refuse([("interpolation", is_unfit)], message, &format!("use `nearest` or `{name}`"))
    }

    /// How the field goes with the other inputs.
    pub(super) fn check_beside_volumes(&self, field: &FieldType, types: &Types) -> Outcome {
        let Some((name, first)) = types.iter().find_map(|(name, other)| Some((name, other.volume.as_ref()?))) else {
            return Ok(());
        };
        let Some(volume) = &field.volume else {
            let fix = if field.kind.is_raster() { "add `dimensions: 3`" } else { "give it as a mask, or as a label" };
            let problem = Problem::new(format!("`{name}` is a volume, and this lies in a plane"), fix);
            return if field.kind.is_spatial() { Err(problem) } else { Ok(()) };
        };
        if let Some((size, expected)) = volume.size.zip(first.size).filter(|(size, expected)| size != expected) {
            let message = format!("it is {}, and `{name}` is {}", show_sides(size), show_sides(expected));
            return Err(Problem::new(message, "give all volumes one size").at("size"));
        }
        let problem = match &volume.spacing {
            Some(Spacing::Given(sides)) if sides.iter().any(|&side| side <= 0.0) => {
                Problem::new("a spacing must be above 0", "correct it")
            }
            Some(Spacing::Field(label)) if types.get(label).is_none_or(|label| label.kind != Kind::Label) => {
                Problem::new(
                    format!("`spacing` must name a label, and `{label}` is none"),
                    format!("declare `{label}: {{kind: label}}` in `inputs`, or write `[z, y, x]`"),
                )
            }
            _ => return Ok(()),
        };
        Err(problem.at("spacing"))
    }
}

impl Output {
    pub(super) fn check_volume(&self, name: &str, field: &FieldType) -> Outcome {
        let Some(volume) = &field.volume else { return Ok(()) };
        let keys = [("stack", self.pad), ("patches", self.patches.is_some()), ("extras", self.extras.is_some())];
        let message = |key: &str| format!("`{name}` is a volume, and this `{key}` is for pictures");
        refuse(keys, message, "remove it; a `pad` step or a crop gives volumes one size")?;
        let (Some(size), Some(dtype)) = (volume.size, self.dtype.or(field.dtype)) else { return Ok(()) };
        let admitted = limits::IMAGE.admit(&[size[0], size[1], size[2], field.channels, dtype.size()]);
        admitted
            .map(drop)
            .map_err(|fault| Problem::caused_by(fault, &format!("`{name}` would be {}", show_sides(size))))
    }
}
