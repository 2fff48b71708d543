//! Steps that change each pixel's values.

pub mod auto_contrast;
pub mod brightness_contrast;
pub mod clahe;
pub mod clip;
pub mod color_jitter;
pub mod color_matrix;
pub mod color_space;
pub mod equalize;
pub mod gamma;
pub mod grayscale;
pub mod hue_saturation_value;
mod illuminants;
pub mod instance_normalize;
pub mod invert;
pub mod normalize;
pub mod pca_lighting;
pub mod posterize;
pub mod rescale;
pub mod solarize;
pub mod stain_jitter;
pub mod tone_curve;
