//! Whether `bands` and the `where` of `windows` suit their fields.

use super::sampling::Coverage;
use super::source::Source;
use crate::array::DType;
use crate::graph::{Kind, Problem, Types, counted};
use crate::ops::compile::unknown_field;

pub(super) fn check_bands(name: &str, source: &Source, inputs: &Types) -> Option<Problem> {
    let bands = source.options().bands?;
    let field = inputs.get(name)?;
    let repeated = bands.iter().enumerate().find(|(place, band)| bands[..*place].contains(band));
    let problem = if !field.kind.is_picture() || field.is_clip {
        Problem::new("`bands` is for an image or a map without `frames`", "remove it")
    } else if bands.iter().any(String::is_empty) {
        Problem::new("a band has no name", "give the end of its files' names, or its column")
    } else if let Some((_, band)) = repeated {
        Problem::new(format!("`{band}` is listed twice"), "list it once, and repeat it with `select channels`")
    } else if bands.len() != field.channels {
        let message = format!("`{name}` has {}, but this lists {}", counted(field.channels, "channel"), bands.len());
        Problem::new(message, format!("set `channels: {}` in `inputs.{name}`", bands.len()))
    } else {
        return None;
    };
    Some(problem.at("bands"))
}

pub(super) fn check_coverage(coverage: &Coverage, inputs: &Types) -> Option<Problem> {
    let name = &coverage.field;
    let Some(field) = inputs.get(name) else { return Some(unknown_field(name, inputs).at("field")) };
    let may_have_holes = field.nodata.is_some() || field.dtype == Some(DType::F32);
    let is_one_picture = field.kind.is_raster() && field.of.is_none() && !field.is_clip;
    let (key, message, fix) = if !is_one_picture {
        ("field", format!("`{name}` is no single picture"), "name a mask, image or map without `frames` or `of`")
    } else if coverage.chroma.is_some() && (field.kind != Kind::Image || field.channels != 3 || field.range.is_none()) {
        ("chroma", format!("`{name}` is no RGB image with a range"), "remove `chroma`, or name such an image")
    } else if field.kind != Kind::Mask && coverage.chroma.is_none() && !may_have_holes {
        let fix = "give it `nodata` in `inputs`, add `chroma: 0.08` for a slide's tissue, or name a mask";
        ("field", format!("every pixel of `{name}` is valid, so every window would pass"), fix)
    } else {
        return None;
    };
    Some(Problem::new(message, fix).at(key))
}
