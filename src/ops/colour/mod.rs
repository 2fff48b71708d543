//! Steps that change each pixel's values.

pub mod auto_contrast;
pub mod brightness_contrast;
pub mod clahe;
pub mod clip;
pub mod color_jitter;
pub mod equalize;
pub mod gamma;
pub mod grayscale;
pub mod hue_saturation_value;
pub mod instance_normalize;
pub mod invert;
pub mod normalize;
pub mod posterize;
pub mod rescale;
pub mod solarize;
