use crate::graph::Side;
use crate::ops::prelude::*;

/// Resamples to a new size. Give one of `size`, `shorter side`, `longer side` and `scale`.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, from = "Written", into = "Written")]
#[schemars(!from, !into)]
#[non_exhaustive]
pub struct Resize {
    /// `[height, width]` in pixels, or one number for a square. Without `fit`, the aspect ratio is not kept.
    pub size: Option<Size>,
    /// Keeps the aspect ratio, so that only one side meets `size`. A `scale` beside it multiplies both sides.
    pub fit: Option<Fit>,
    /// The new shorter side in pixels, which may be drawn. The other keeps the aspect ratio and is truncated.
    #[schemars(with = "Option<Side>")]
    #[serde(rename = "shorter side")]
    pub shorter_side: Option<usize>,
    /// In place of `shorter_side`. A file writes it under that key.
    #[serde(skip)]
    pub drawn_shorter_side: Option<Random>,
    /// The new longer side in pixels, which may be drawn. The other keeps the aspect ratio and is truncated.
    #[schemars(with = "Option<Side>")]
    #[serde(rename = "longer side")]
    pub longer_side: Option<usize>,
    /// In place of `longer_side`. A file writes it under that key.
    #[serde(skip)]
    pub drawn_longer_side: Option<Random>,
    /// A drawn factor for both sides, which are then truncated.
    pub scale: Option<Random>,
    /// A cap on the longer side, in pixels, for `shorter side` and `scale`.
    #[schemars(range(min = 1, max = limits::SIDE))]
    #[serde(rename = "max size")]
    pub max_size: Option<usize>,
    /// Round the sides that are computed, as Albumentations does, in place of truncating them.
    pub round: bool,
    /// For images. Masks always use `nearest`, and maps their own.
    pub interpolation: Interpolation,
    /// Widens the filter when shrinking, as Pillow and JAX do. `false` matches OpenCV and TensorFlow.
    #[default(true)]
    pub antialias: bool,
}

/// How a picture that keeps its aspect ratio meets a size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Fit {
    /// As large as lies inside it. Follow it with `pad`.
    Inside,
    /// As small as covers it. Follow it with a crop.
    Around,
}

/// The keys of a file. The public struct keeps drawn sides apart, since programs set its sides to numbers.
#[derive(SmartDefault, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    size: Option<Size>,
    fit: Option<Fit>,
    #[serde(rename = "shorter side")]
    shorter: Option<Side>,
    #[serde(rename = "longer side")]
    longer: Option<Side>,
    scale: Option<Random>,
    #[serde(rename = "max size")]
    max_size: Option<usize>,
    round: bool,
    interpolation: Interpolation,
    #[default(true)]
    antialias: bool,
}

impl From<Written> for Resize {
    fn from(
        Written { size, fit, shorter, longer, scale, max_size, round, interpolation, antialias }: Written,
    ) -> Resize {
        let [(shorter_side, drawn_shorter_side), (longer_side, drawn_longer_side)] = [shorter, longer].map(Side::parts);
        Resize {
            size,
            fit,
            shorter_side,
            drawn_shorter_side,
            longer_side,
            drawn_longer_side,
            scale,
            max_size,
            round,
            interpolation,
            antialias,
        }
    }
}

impl From<Resize> for Written {
    fn from(keys: Resize) -> Written {
        let Resize { size, fit, scale, max_size, round, interpolation, antialias, .. } = keys;
        let shorter = Side::of(keys.shorter_side, keys.drawn_shorter_side);
        let longer = Side::of(keys.longer_side, keys.drawn_longer_side);
        Written { size, fit, shorter, longer, scale, max_size, round, interpolation, antialias }
    }
}

impl Resize {
    fn drawn_sides(&self) -> [(&'static str, Option<&Random>); 2] {
        [("shorter side", self.drawn_shorter_side.as_ref()), ("longer side", self.drawn_longer_side.as_ref())]
    }

    fn size_from(&self, image: [usize; 2], scale: f64, [shorter, longer]: [Option<usize>; 2]) -> [usize; 2] {
        let whole = |side: f64| (if self.round { side.round_ties_even() } else { side } as usize).max(1);
        let fit =
            |size: [usize; 2], from: usize, to: usize| size.map(|side| whole(side as f64 * to as f64 / from as f64));
        let size = match (self.size, self.shorter_side.or(shorter), self.longer_side.or(longer)) {
            (Some(Size(size)), ..) => {
                let is_taller = image[0] * size[1] > image[1] * size[0];
                let Some(axis) = self.fit.map(|fit| usize::from(is_taller != (fit == Fit::Inside))) else {
                    return size;
                };
                return image.map(|side| whole(side as f64 * size[axis] as f64 * scale / image[axis] as f64));
            }
            (_, Some(shorter), _) => fit(image, image[0].min(image[1]), shorter),
            (.., Some(longer)) => fit(image, image[0].max(image[1]), longer),
            _ => image.map(|side| whole(side as f64 * scale)),
        };
        let longer = size[0].max(size[1]);
        self.max_size.filter(|&most| longer > most).map_or(size, |most| fit(size, longer, most))
    }
}

impl Operator for Resize {
    const NAME: &str = "resize";
    const EXAMPLE: &str = "{size: [24, 32], interpolation: bicubic}";
    const TOUCHES: Touches = Touches::Layout;
    const KNOWN_AS: &[&str] =
        &["longest max size", "smallest max size", "scale", "scale jitter", "shortest size", "resizing"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("height", "size"), ("width", "size")];
    type Draws = [usize; 2];

    fn check(&self, step: &mut Check) -> Outcome {
        let [shorter, longer] = self.drawn_sides().map(|(_, side)| side.is_some());
        let given = [
            self.size.is_some(),
            self.shorter_side.is_some() || shorter,
            self.longer_side.is_some() || longer,
            self.scale.is_some() && self.fit.is_none(),
        ];
        if self.fit.is_some() && self.size.is_none() {
            return Err(Problem::new("there is no size to fit", "give `size`, or remove `fit`").at("fit"));
        }
        let fix = "give exactly one of `size`, `shorter side`, `longer side` and `scale`";
        match given.iter().filter(|given| **given).count() {
            0 => return Err(Problem::new("`resize` has no size", fix)),
            1 => {}
            _ => return Err(Problem::new("`resize` has more than one size", fix)),
        }
        if self.max_size.is_some() && self.size.is_some() {
            step.warn_unused("max size", "beside `size`");
        }
        if self.round && self.size.is_some() && self.fit.is_none() {
            step.warn_unused("round", "beside `size`");
        }
        if !self.antialias && matches!(self.interpolation, Interpolation::Nearest | Interpolation::Area) {
            step.warn_unused("antialias", "on `nearest` and `area`");
        }
        step.report("scale", self.scale.as_ref().map_or(Ok(()), |scale| scale.check(POSITIVE)));
        for (key, side) in self.drawn_sides() {
            step.report(key, side.map_or(Ok(()), |side| side.check_whole(Side::DOMAIN)));
        }
        step.change_size(|extent| match (self.size, extent, &self.scale) {
            (Some(size), ..) if self.fit.is_none() => Extent::Known(size.0),
            _ if shorter || longer => Extent::Open,
            (_, Extent::Known(image), None) => Extent::Known(self.size_from(image, 1.0, [None; 2])),
            (_, Extent::Known(image), Some(Random::Constant(scale))) => {
                Extent::Known(self.size_from(image, *scale, [None; 2]))
            }
            _ => Extent::Open,
        });
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<[usize; 2]> {
        let scale = self.scale.as_ref().map_or(1.0, |scale| scale.draw(&mut sample.rng, POSITIVE));
        let sides = self.drawn_sides().map(|(_, side)| Some(side?.draw_whole(&mut sample.rng, Side::DOMAIN)));
        Ok(self.size_from(sample.size, scale, sides))
    }

    fn lower(&self, size: &[usize; 2], sample: &mut Lower) -> Outcome {
        sample.geometry(&Geometry::Resize { size: *size, interpolation: self.interpolation, antialias: self.antialias })
    }
}
