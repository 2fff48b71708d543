//! The steps of a pipeline, as typed structs. Their fields are the keys of a config file.
//!
//! Start from `Default` and set what you need. A pipeline built from them is checked as a file is.

pub(crate) mod compile;
mod containers;
mod outside;
mod prelude;
pub(crate) mod registry;
mod step;

pub use crate::graph::distribution::{Distribution, Random};
pub use crate::graph::params::{OneOrMany, PerChannel, Size};
pub use crate::plan::filter::Interpolation;
pub use containers::{OneOf, Sequence, SomeOf, Views};
pub use outside::IfSmaller;
pub use step::{Step, StepOptions};

registry::operators! {
    center_crop::CenterCrop,
    channel_mask::ChannelMask,
    channel_stats::ChannelStats,
    clip::Clip,
    color_jitter::ColorJitter,
    crop::Crop,
    cropping::Cropping,
    horizontal_flip::HorizontalFlip,
    instance_normalize::InstanceNormalize,
    normalize::Normalize,
    patch_mask::PatchMask,
    random_crop::RandomCrop,
    random_resized_crop::RandomResizedCrop,
    rescale::Rescale,
    resize::Resize,
    rotate_90::Rotate90,
    vertical_flip::VerticalFlip,
}
