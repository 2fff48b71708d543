//! The arrays that a batch has beside an output, to tell its size and its place.

use super::batch::SamplePlan;
use super::collate::{Content, Part, Share, grid, views_of};
use super::volume_placement::VolumeWay;
use crate::array::{Fault, Tensor};
use crate::graph::{Extra, OutputSpec};
use crate::plan::field::history::{Move, matrix_back};
use crate::plan::{History, Value};
use std::sync::Arc;

pub fn moves_of(name: &str, value: &Value) -> Result<Vec<Move>, Fault> {
    let cause = match value.history() {
        History::Moves(moves) => return Ok(moves),
        History::Ended(step) => format!("after `{step}`"),
        History::Unrecorded => "as a step has made it".to_string(),
    };
    Err(Fault::usage(format!("`{name}` has no single way back to the input {cause}; use a config without that step")))
}

/// From one view to a file of `source_scale`. `section` is the part of the config that asks for it.
pub fn matrix(spec: &OutputSpec, view: &Value, source_scale: usize, section: &str) -> Result<Tensor, Fault> {
    let bent = || Fault::usage(format!("a step has bent `{}`; remove `matrix` from `{section}`", spec.name));
    if let Some(way) = VolumeWay::of(&spec.name, view) {
        return Ok(Tensor::from_slice(vec![4, 4], way?.matrix().ok_or_else(bent)?.as_flattened()));
    }
    let [x, y, last] = matrix_back(&moves_of(&spec.name, view)?, spec.field.scale).ok_or_else(bent)?.0;
    let to_source = |number: f64| number * source_scale as f64 / spec.field.scale as f64;
    Ok(Tensor::from_slice(vec![3, 3], [x.map(to_source), y.map(to_source), last].as_flattened()))
}

/// `None` if the sample lacks the output, which is `padded` to that size.
pub fn extra_share(
    extra: Extra,
    spec: &OutputSpec,
    plan: &SamplePlan,
    padded: Option<[usize; 2]>,
) -> Result<Option<Share>, Fault> {
    let Some(value) = plan.fields.get(&spec.name) else { return Ok(None) };
    let array = |tensor| Part::array(Arc::new(tensor), None, false);
    let integers = |sides: &[usize]| {
        array(Tensor::from_slice(vec![sides.len()], &sides.iter().map(|&side| side as i64).collect::<Vec<_>>()))
    };
    let part = |view: &Value| {
        let size = view.canvas().unwrap_or_default().map(|side| side * spec.field.scale);
        let grid = spec.patches.map_or(Ok(size), |patches| grid(patches, size))?;
        let ones = |shape, dtype, inside| Part { rows: None, shape, dtype, content: Content::Ones(inside) };
        Ok(match extra {
            Extra::Size => integers(&size),
            Extra::SourceSize if view.grid().is_some() => {
                integers(&VolumeWay::of(&spec.name, view).transpose()?.map(|way| way.source().size).unwrap_or_default())
            }
            Extra::SourceSize => integers(&plan.source_canvas.map(|side| side * spec.field.scale)),
            Extra::Grid if spec.patches.is_some_and(|patches| patches.frames.is_some()) => {
                integers(&[1, grid[0], grid[1]])
            }
            Extra::Grid => integers(&grid),
            Extra::Mask(dtype) => match spec.patches.and_then(|patches| patches.rows) {
                Some(rows) => ones(vec![rows], dtype, [1, grid[0] * grid[1]]),
                None => ones(padded.unwrap_or(size).to_vec(), dtype, size),
            },
            Extra::Matrix => array(matrix(spec, view, spec.field.scale, "outputs")?),
        })
    };
    let (views, values) = views_of(value, &spec.field);
    Ok(Some(Share { views, parts: values.into_iter().map(part).collect::<Result<_, Fault>>()? }))
}
