//! What each operator does to volumes. One that knows where a voxel lies has a form of its own here.

mod crops;
mod filters;
mod form;
mod slices;
mod targets;
mod turns;
mod warps;

use super::registry::{self, *};
use crate::graph::operator::Operator;
use crate::graph::{AnyOperator, OnVolumes, Outcome, Problem, Types};
use form::{Form, VolumeForm};
use slices::EachSlice;

macro_rules! forms {
    ($($operator:ident)*) => {
        const WITH_FORMS: &[&str] = &[$($operator::NAME),*];

        fn form_of(op: &Op) -> Option<Box<dyn AnyOperator>> {
            match op {
                $(Op::$operator(keys) => Some(Box::new(Form(keys.clone()))),)*
                _ => None,
            }
        }

        /// Refuses the keys that only volumes have.
        fn check_flat(op: &Op) -> Outcome {
            match op {
                $(Op::$operator(keys) => keys.check_flat(),)*
                _ => Ok(()),
            }
        }
    };
}

forms! {
    Affine BoxBlur CenterCrop Crop DepthFlip Downscale Elastic GaussianBlur GaussianNoise HorizontalFlip Pad RandomCrop
    Remap Resize Rotate Rotate90 Transpose UnevenLight VerticalFlip
}

fn behaviour(name: &str) -> Option<OnVolumes> {
    if WITH_FORMS.contains(&name) { Some(OnVolumes::Whole) } else { registry::find(name)?.on_volumes }
}

/// For an operator's hover text. `None` for a container.
pub fn note(name: &str) -> Option<&'static str> {
    Some(match behaviour(name)? {
        _ if name == DepthFlip::NAME => return None,
        _ if name == UnevenLight::NAME => "On a volume, `bias` spans it, and other patterns light each slice alike.",
        OnVolumes::Whole => "On a volume, it spans all three dimensions.",
        OnVolumes::EachSlice => "On a volume, it acts on each slice, with one draw.",
        OnVolumes::Refused => "It does not take volumes.",
    })
}

/// The form of a step's operator that suits the fields that it touches.
pub(super) fn fitting(op: &Op, operator: Box<dyn AnyOperator>, touched: &Types) -> Outcome<Box<dyn AnyOperator>> {
    let Some((name, _)) = touched.iter().find(|(_, field)| field.volume.is_some()) else {
        return check_flat(op).map(|()| operator);
    };
    if let Some((flat, _)) = touched.iter().find(|(_, field)| field.volume.is_none() && field.kind.is_spatial()) {
        let message = format!("`{name}` is a volume and `{flat}` is not, but this step takes them together");
        return Err(Problem::new(message, "name those of one sort in `fields`"));
    }
    match (form_of(op), behaviour(op.name())) {
        (Some(form), _) => Ok(form),
        (None, Some(OnVolumes::Whole)) => Ok(operator),
        (None, Some(OnVolumes::EachSlice)) => Ok(Box::new(EachSlice(operator))),
        _ => Err(Problem::new(
            format!("`{}` does not take volumes, and `{name}` is one", op.name()),
            "remove the step; each operator's hover text and docs/volumes.md say what a volume takes",
        )),
    }
}
