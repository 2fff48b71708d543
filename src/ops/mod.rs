//! The steps of a pipeline, as typed structs. Their fields are the keys of a config file.
//!
//! Start from `Default` and set what you need. A pipeline built from them is checked as a file is.

pub(crate) mod compile;
mod containers;
mod mixing;
mod outside;
mod policy;
mod prelude;
pub(crate) mod registry;
pub(crate) mod step;
mod window;

pub use crate::graph::distribution::{Distribution, Random};
pub use crate::graph::params::{OneOrMany, PerChannel, Size};
pub use crate::plan::filter::Interpolation;
pub use crate::plan::warp::Border;
pub use containers::{OneOf, Sequence, SomeOf, Views};
pub use outside::IfSmaller;
pub use step::{Step, StepOptions};

registry::operators! {
    affine::Affine,
    auto_contrast::AutoContrast,
    box_blur::BoxBlur,
    brightness_contrast::BrightnessContrast,
    center_crop::CenterCrop,
    channel_mask::ChannelMask,
    channel_shift::ChannelShift,
    channel_shuffle::ChannelShuffle,
    channel_stats::ChannelStats,
    clahe::Clahe,
    clip::Clip,
    coarse_dropout::CoarseDropout,
    color_jitter::ColorJitter,
    crop::Crop,
    cropping::Cropping,
    cutmix::Cutmix,
    downscale::Downscale,
    elastic::Elastic,
    equalize::Equalize,
    erasing::Erasing,
    gamma::Gamma,
    gaussian_blur::GaussianBlur,
    gaussian_noise::GaussianNoise,
    grayscale::Grayscale,
    grid_distortion::GridDistortion,
    grid_mask::GridMask,
    horizontal_flip::HorizontalFlip,
    hue_saturation_value::HueSaturationValue,
    instance_normalize::InstanceNormalize,
    invert::Invert,
    iou_crop::IouCrop,
    jpeg_compression::JpegCompression,
    median_blur::MedianBlur,
    mixup::Mixup,
    mosaic::Mosaic,
    motion_blur::MotionBlur,
    multiplicative_noise::MultiplicativeNoise,
    normalize::Normalize,
    optical_distortion::OpticalDistortion,
    pad::Pad,
    patch_mask::PatchMask,
    perspective::Perspective,
    posterize::Posterize,
    rand_augment::RandAugment,
    random_crop::RandomCrop,
    random_resized_crop::RandomResizedCrop,
    remap::Remap,
    rescale::Rescale,
    resize::Resize,
    rotate::Rotate,
    rotate_90::Rotate90,
    select_channels::SelectChannels,
    sensor_noise::SensorNoise,
    sharpen::Sharpen,
    sobel::Sobel,
    solarize::Solarize,
    transpose::Transpose,
    trivial_augment::TrivialAugment,
    unsharp_mask::UnsharpMask,
    vertical_flip::VerticalFlip,
    zoom_out::ZoomOut,
}
