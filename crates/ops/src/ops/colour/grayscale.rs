use crate::ops::prelude::*;
use crate::plan::image::spaces::{Value as HsvValue, on_unit};
use crate::plan::{HlsLightness, LabLightness};

/// Replaces colours by their grey. By default it is torchvision's for RGB, and the mean for any other channel count.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Grayscale {
    /// The channels of the result, all equal. Default: as many as before.
    #[schemars(range(min = 1, max = limits::CHANNELS))]
    pub channels: Option<usize>,
    /// Which grey. All but `luma` and `mean` need RGB.
    pub method: GrayMethod,
}

/// Ways from a colour to a grey.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum GrayMethod {
    /// torchvision's weights for RGB, and the mean for any other channel count.
    #[default]
    Luma,
    /// The mean of the channels.
    Mean,
    /// The highest channel: the value of HSV.
    Max,
    /// Halfway between the highest and the lowest channel: the lightness of HLS.
    Desaturate,
    /// The lightness of CIELAB.
    Lab,
}

impl Operator for Grayscale {
    const NAME: &str = "grayscale";
    const EXAMPLE: &str = "{p: 1}";
    const TOUCHES: Touches = Touches::Values;
    const KNOWN_AS: &[&str] = &["to gray", "greyscale"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("num output channels", "channels")];
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        if !matches!(self.method, GrayMethod::Luma | GrayMethod::Mean) {
            step.needs_channels(&[3])?;
        }
        if self.method == GrayMethod::Lab {
            step.needs_range()?;
        }
        step.update(|field| field.channels = self.channels.unwrap_or(field.channels));
        Ok(())
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.images(|image, field| {
            let channels = self.channels.unwrap_or(field.channels);
            let weighted = |weights: Vec<f64>| image.map(Map::Matrix(vec![weights; channels]));
            let grey = match self.method {
                GrayMethod::Luma if field.channels == 3 => return weighted(colour::GREY.to_vec()),
                GrayMethod::Luma | GrayMethod::Mean => {
                    return weighted(vec![1.0 / field.channels as f64; field.channels]);
                }
                GrayMethod::Max => image.map(Map::formula(HsvValue)),
                GrayMethod::Desaturate => image.map(Map::formula(HlsLightness)),
                GrayMethod::Lab => on_unit(image, field.black_and_white(), |unit| unit.map(Map::formula(LabLightness))),
            };
            grey.map(Map::picking(std::iter::repeat_n(0, channels), 1))
        })
    }
}
