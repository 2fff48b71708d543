//! From an operator's name to its struct, schema and behaviour.

use super::containers::{CONTAINER_KEYS, OneOf, Sequence, SomeOf, Views};
use super::own::Own;
use crate::graph::AnyOperator;
use crate::graph::operator::{OnVolumes, Operator};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{DeserializeOwned, Error as _};
use serde_json::Value;

pub struct Registration {
    pub name: &'static str,
    pub example: &'static str,
    pub chance: f64,
    /// `None` for a container.
    pub on_volumes: Option<OnVolumes>,
    pub known_as: &'static [&'static str],
    pub keys_known_as: &'static [(&'static str, &'static str)],
    pub value_keys: &'static [&'static str],
    pub schema: fn(&mut SchemaGenerator) -> Schema,
}

#[doc(hidden)]
pub fn find(name: &str) -> Option<&'static Registration> {
    ENTRIES.iter().find(|entry| entry.name == name)
}

macro_rules! registration {
    ($type:ident, $chance:expr, $keys:expr, $value_keys:expr, $on_volumes:expr) => {
        Registration {
            name: $type::NAME,
            example: $type::EXAMPLE,
            chance: $chance,
            on_volumes: $on_volumes,
            known_as: $type::KNOWN_AS,
            keys_known_as: $keys,
            value_keys: $value_keys,
            schema: <$type as JsonSchema>::json_schema,
        }
    };
}

/// A function for each operator compiles faster than one that holds them all.
#[inline(never)]
fn from_keys<T: DeserializeOwned + Into<Op>>(mut keys: Value, imply: fn(&mut Value)) -> serde_json::Result<Op> {
    imply(&mut keys);
    T::deserialize(keys.as_object_mut().map(std::mem::take).unwrap_or_default()).map(T::into)
}

macro_rules! into_op {
    ($($type:ident)*) => {$(
        impl From<$type> for Op {
            fn from(keys: $type) -> Op {
                Op::$type(keys)
            }
        }
    )*};
}

macro_rules! operators {
    ([$($container:ident),*] $($room:ident::$module:ident::$operator:ident,)*) => {
        $(pub use super::$room::$module::*;)*

        /// Any operator or container.
        #[derive(Debug, PartialEq, serde::Serialize)]
        #[serde(untagged)]
        #[non_exhaustive]
        #[allow(missing_docs, clippy::large_enum_variant)]
        pub enum Op {
            $($container($container),)*
            $($operator($operator),)*
            Own(Own),
        }

        // A derived one is `inline`, and so would be compiled again in every crate that clones a config.
        impl Clone for Op {
            fn clone(&self) -> Op {
                match self {
                    $(Op::$container(keys) => Op::$container(keys.clone()),)*
                    $(Op::$operator(keys) => Op::$operator(keys.clone()),)*
                    Op::Own(own) => Op::Own(own.clone()),
                }
            }
        }

        /// As a `const`, it would be compiled again in every crate that reads it.
        #[doc(hidden)]
        pub static ENTRIES: &[Registration] = &[
            $(registration!($operator, $operator::CHANCE, $operator::KEYS_KNOWN_AS, $operator::VALUE_KEYS, Some($operator::ON_VOLUMES)),)*
            $(registration!($container, 1.0, CONTAINER_KEYS, &[], None),)*
        ];

        impl Op {
            /// Its name in a config file.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Op::$container(_) => $container::NAME,)*
                    $(Op::$operator(_) => $operator::NAME,)*
                    Op::Own(own) => own.definition.as_ref().map_or("own step", |definition| definition.name),
                }
            }

            /// `inline` leaves the derived code to the crate that loads configs, which is optimised less.
            #[inline]
            pub(super) fn parse(name: &str, keys: Value) -> serde_json::Result<Op> {
                match name {
                    $($container::NAME => from_keys::<$container>(keys, |_| ()),)*
                    $($operator::NAME => from_keys::<$operator>(keys, $operator::imply),)*
                    _ => Err(serde_json::Error::custom(format!("unknown operator `{name}`"))),
                }
            }

            /// `None` for a container, or a step of the user's.
            pub(crate) fn operator(&self) -> Option<Box<dyn AnyOperator>> {
                match self {
                    Op::Own(_) $(| Op::$container(_))* => None,
                    $(Op::$operator(operator) => Some(Box::new(operator.clone())),)*
                }
            }
        }

        into_op!($($container)* $($operator)*);
    };
}

operators! {
    [Sequence, OneOf, SomeOf, Views]
    geometry::affine::Affine,
    policy::augmix::Augmix,
    policy::auto_augment::AutoAugment,
    colour::auto_contrast::AutoContrast,
    filter::box_blur::BoxBlur,
    crop::box_crop::BoxCrop,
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
    colour::color_matrix::ColorMatrix,
    colour::color_space::ColorSpace,
    mix::copy_paste::CopyPaste,
    filter::convolve::Convolve,
    crop::fixed_crop::Crop,
    crop::cropping::Cropping,
    mix::cutmix::Cutmix,
    geometry::depth_flip::DepthFlip,
    filter::downscale::Downscale,
    geometry::elastic::Elastic,
    colour::equalize::Equalize,
    dropout::erasing::Erasing,
    weather::fog::Fog,
    colour::gamma::Gamma,
    filter::gaussian_blur::GaussianBlur,
    noise::gaussian_noise::GaussianNoise,
    filter::glass_blur::GlassBlur,
    colour::grayscale::Grayscale,
    geometry::grid_distortion::GridDistortion,
    dropout::grid_mask::GridMask,
    geometry::grid_shuffle::GridShuffle,
    geometry::horizontal_flip::HorizontalFlip,
    colour::hue_saturation_value::HueSaturationValue,
    noise::impulse_noise::ImpulseNoise,
    colour::instance_normalize::InstanceNormalize,
    colour::invert::Invert,
    crop::iou_crop::IouCrop,
    noise::iso_noise::IsoNoise,
    filter::jpeg_compression::JpegCompression,
    mix::label_smoothing::LabelSmoothing,
    dropout::mask_dropout::MaskDropout,
    mix::match_histogram::MatchHistogram,
    filter::median_blur::MedianBlur,
    mix::mixup::Mixup,
    filter::morphology::Morphology,
    mix::mosaic::Mosaic,
    filter::motion_blur::MotionBlur,
    noise::multiplicative_noise::MultiplicativeNoise,
    colour::normalize::Normalize,
    geometry::optical_distortion::OpticalDistortion,
    geometry::pad::Pad,
    dropout::patch_mask::PatchMask,
    colour::pca_lighting::PcaLighting,
    geometry::perspective::Perspective,
    colour::posterize::Posterize,
    weather::rain::Rain,
    policy::rand_augment::RandAugment,
    crop::random_crop::RandomCrop,
    crop::random_resized_crop::RandomResizedCrop,
    channels::remap::Remap,
    channels::replace_nan::ReplaceNan,
    colour::rescale::Rescale,
    geometry::resize::Resize,
    geometry::rotate::Rotate,
    geometry::rotate_90::Rotate90,
    crop::safe_crop::SafeCrop,
    crop::sample_frames::SampleFrames,
    channels::select_channels::SelectChannels,
    noise::sensor_noise::SensorNoise,
    weather::shadow::Shadow,
    filter::sharpen::Sharpen,
    weather::snow::Snow,
    filter::sobel::Sobel,
    colour::solarize::Solarize,
    weather::spatter::Spatter,
    colour::stain_jitter::StainJitter,
    weather::sun_flare::SunFlare,
    colour::tone_curve::ToneCurve,
    geometry::transpose::Transpose,
    policy::trivial_augment::TrivialAugment,
    weather::uneven_light::UnevenLight,
    filter::unsharp_mask::UnsharpMask,
    geometry::vertical_flip::VerticalFlip,
    filter::zoom_blur::ZoomBlur,
    geometry::zoom_out::ZoomOut,
}
