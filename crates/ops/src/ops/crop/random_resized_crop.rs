use crate::ops::prelude::*;

/// Cuts out a window of random area and shape, and resizes it. After ten draws that do not fit, it takes the centre.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RandomResizedCrop {
    /// `[height, width]` of the result in pixels, or one number. Default: a square of the input's height.
    pub size: Option<Size>,
    /// The window's area, as a fraction of the image's.
    #[default(Random::Between([0.08, 1.0]))]
    pub scale: Random,
    /// The window's width over its height.
    #[default(Random::Between([0.75, 4.0 / 3.0]))]
    pub ratio: Random,
    /// How a `[low, high]` ratio is drawn.
    #[serde(rename = "ratio sampling")]
    pub ratio_sampling: RatioSampling,
    /// For images. Masks always use `nearest`, and maps their own.
    pub interpolation: Interpolation,
    /// Widens the filter when shrinking, as Pillow and JAX do. `false` matches OpenCV and TensorFlow.
    #[default(true)]
    pub antialias: bool,
}

/// How the aspect ratio is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RatioSampling {
    /// Even in the logarithm, as in torchvision. The fallback is the largest window of an allowed ratio.
    #[default]
    Log,
    /// Even, then the sides are swapped half the time. The fallback is the largest square.
    #[serde(rename = "linear swap")]
    LinearSwap,
}

fn whole(length: f64) -> usize {
    length.round_ties_even() as usize
}

impl RandomResizedCrop {
    fn attempt(&self, rng: &mut Rng, [height, width]: [usize; 2]) -> Option<[usize; 2]> {
        let area = self.scale.draw(rng, POSITIVE) * (height * width) as f64;
        let ratio = if self.ratio_sampling == RatioSampling::Log {
            self.ratio.draw_in_logarithm(rng)
        } else {
            self.ratio.draw(rng, POSITIVE)
        };
        let mut size = [whole((area / ratio).sqrt()), whole((area * ratio).sqrt())];
        if self.ratio_sampling == RatioSampling::LinearSwap && rng.chance(0.5) {
            size.reverse();
        }
        ((1..=height).contains(&size[0]) && (1..=width).contains(&size[1])).then_some(size)
    }

    fn fallback(&self, [height, width]: [usize; 2]) -> [usize; 2] {
        let [low, high] = if self.ratio_sampling == RatioSampling::Log { self.ratio.bounds() } else { [1.0, 1.0] };
        match width as f64 / height as f64 {
            ratio if ratio < low => [whole(width as f64 / low).clamp(1, height), width],
            ratio if ratio > high => [height, whole(height as f64 * high).clamp(1, width)],
            _ => [height, width],
        }
    }
}

impl Operator for RandomResizedCrop {
    const NAME: &str = "random resized crop";
    const EXAMPLE: &str = "{size: 32, scale: [0.25, 1.0]}";
    const TOUCHES: Touches = Touches::Geometry;
    const KNOWN_AS: &[&str] = &["sized crop"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("height", "size"), ("width", "size")];
    type Draws = Window;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("scale", self.scale.check(POSITIVE));
        step.report("ratio", self.ratio.check(POSITIVE));
        if self.scale.bounds()[0] > 1.0 {
            step.refuse("scale", "no window is larger than its image", "give fractions of the area, up to 1");
        }
        let size = self.size.map(|size| size.0).or(step.size().map(|[height, _]| [height; 2]));
        step.change_size(|_| size.map_or(Extent::Open, Extent::Known));
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Window> {
        let image = sample.size;
        Ok(match (0..10).find_map(|_| self.attempt(&mut sample.rng, image)) {
            Some(size) => Window::placed(&mut sample.rng, size, image),
            None => {
                let size = self.fallback(image);
                Window { corner: [0, 1].map(|axis| (image[axis] - size[axis]) as isize / 2), size }
            }
        })
    }

    fn lower(&self, window: &Window, sample: &mut Lower) -> Outcome {
        let size = self.size.map_or([sample.canvas[0]; 2], |size| size.0);
        sample.geometry(&Geometry::crop(window.corner.map(|at| at as usize), window.size))?;
        sample.geometry(&Geometry::Resize { size, interpolation: self.interpolation, antialias: self.antialias })
    }
}
