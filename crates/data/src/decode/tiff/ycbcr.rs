//! From luma and chroma to RGB, by a page's tags.

use super::tags::{self, broken};
use crate::array::Fault;
use crate::decode::directory::Directory;

pub struct YCbCr {
    /// For each component, the stored value of 0 and the worth of a step.
    scales: [[f32; 2]; 3],
    /// Of Cr in red, of Cb and Cr in green, and of Cb in blue.
    weights: [f32; 4],
}

impl YCbCr {
    pub const OF_JPEG: YCbCr =
        YCbCr { scales: [[0.0, 1.0], [128.0, 1.0], [128.0, 1.0]], weights: [1.402, -0.344_136, -0.714_136, 1.772] };

    pub fn of(directory: &Directory) -> Result<YCbCr, Fault> {
        let mut model = YCbCr::OF_JPEG;
        let is_usual = |luma: &[f64; 3]| (luma[0] - 0.299).abs() + (luma[2] - 0.114).abs() < 1e-6;
        if let Some([red, green, blue]) = directory.reals(tags::YCBCR_COEFFICIENTS)?.filter(|luma| !is_usual(luma)) {
            let to_red = 2.0 - 2.0 * red;
            let to_blue = 2.0 - 2.0 * blue;
            model.weights = [to_red, -blue * to_blue / green, -red * to_red / green, to_blue].map(|w| w as f32);
        }
        if let Some(levels) = directory.reals::<6>(tags::REFERENCE_BLACK_WHITE)? {
            let scale = |i: usize| [levels[2 * i], [255.0, 127.0, 127.0][i] / (levels[2 * i + 1] - levels[2 * i])];
            model.scales = std::array::from_fn(|i| scale(i).map(|number| number as f32));
        }
        let is_sound = model.scales.as_flattened().iter().chain(&model.weights).all(|number| number.is_finite());
        is_sound.then_some(model).ok_or_else(|| broken("its YCbCrCoefficients or ReferenceBlackWhite divide by 0"))
    }

    pub fn convert(&self, pixels: &mut [u8]) {
        let YCbCr { scales, weights } = self;
        for pixel in pixels.as_chunks_mut::<3>().0 {
            let [luma, blue, red] = std::array::from_fn(|i| (f32::from(pixel[i]) - scales[i][0]) * scales[i][1]);
            let chromas = [weights[0] * red, weights[1] * blue + weights[2] * red, weights[3] * blue];
            *pixel = chromas.map(|chroma| (luma + chroma + 0.5) as u8);
        }
    }
}
