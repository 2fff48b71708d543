//! The steps of a pipeline, as typed structs. Their fields are the keys of a config file.
//!
//! Start from `Default` and set what you need. A pipeline built from them is checked as a file is.

mod channels;
mod colour;
pub(crate) mod compile;
mod containers;
mod crop;
mod cropping;
mod dropout;
mod filter;
mod geometry;
mod mix;
mod noise;
mod outside;
mod policy;
mod prelude;
pub(crate) mod registry;
pub(crate) mod step;
mod window;

pub use crate::graph::distribution::{Distribution, Random};
pub use crate::graph::params::{OneOrMany, PerChannel, Size};
pub use crate::plan::image::filter::Interpolation;
pub use crate::plan::image::warp::Border;
pub use containers::{OneOf, Sequence, SomeOf, Views};
pub use outside::IfSmaller;
pub use step::{Step, StepOptions};

registry::operators! {
    geometry::affine::Affine,
    colour::auto_contrast::AutoContrast,
    filter::box_blur::BoxBlur,
    colour::brightness_contrast::BrightnessContrast,
    crop::center_crop::CenterCrop,
    channels::channel_mask::ChannelMask,
    channels::channel_shift::ChannelShift,
    channels::channel_shuffle::ChannelShuffle,
    channels::channel_stats::ChannelStats,
    colour::clahe::Clahe,
    colour::clip::Clip,
    dropout::coarse_dropout::CoarseDropout,
    colour::color_jitter::ColorJitter,
    crop::fixed_crop::Crop,
    cropping::operator::Cropping,
    mix::cutmix::Cutmix,
    filter::downscale::Downscale,
    geometry::elastic::Elastic,
    colour::equalize::Equalize,
    dropout::erasing::Erasing,
    colour::gamma::Gamma,
    filter::gaussian_blur::GaussianBlur,
    noise::gaussian_noise::GaussianNoise,
    colour::grayscale::Grayscale,
    geometry::grid_distortion::GridDistortion,
    dropout::grid_mask::GridMask,
    geometry::horizontal_flip::HorizontalFlip,
    colour::hue_saturation_value::HueSaturationValue,
    colour::instance_normalize::InstanceNormalize,
    colour::invert::Invert,
    crop::iou_crop::IouCrop,
    filter::jpeg_compression::JpegCompression,
    filter::median_blur::MedianBlur,
    mix::mixup::Mixup,
    mix::mosaic::Mosaic,
    filter::motion_blur::MotionBlur,
    noise::multiplicative_noise::MultiplicativeNoise,
    colour::normalize::Normalize,
    geometry::optical_distortion::OpticalDistortion,
    geometry::pad::Pad,
    dropout::patch_mask::PatchMask,
    geometry::perspective::Perspective,
    colour::posterize::Posterize,
    policy::rand_augment::RandAugment,
    crop::random_crop::RandomCrop,
    crop::random_resized_crop::RandomResizedCrop,
    channels::remap::Remap,
    colour::rescale::Rescale,
    geometry::resize::Resize,
    geometry::rotate::Rotate,
    geometry::rotate_90::Rotate90,
    channels::select_channels::SelectChannels,
    noise::sensor_noise::SensorNoise,
    filter::sharpen::Sharpen,
    filter::sobel::Sobel,
    colour::solarize::Solarize,
    geometry::transpose::Transpose,
    policy::trivial_augment::TrivialAugment,
    filter::unsharp_mask::UnsharpMask,
    geometry::vertical_flip::VerticalFlip,
    geometry::zoom_out::ZoomOut,
}
