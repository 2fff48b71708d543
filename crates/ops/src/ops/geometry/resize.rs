use super::sides::{capped_shorter_side, nearest_multiple, within_area, within_patches};
use crate::graph::Side;
use crate::ops::prelude::*;

/// Resamples to a new size. Give one of `size`, `shorter side`, `longer side`, `scale`, `area` and `max patches`.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, from = "Written", into = "Written")]
#[schemars(!from, !into)]
#[non_exhaustive]
pub struct Resize {
    /// `[height, width]` in pixels, or one number for a square. A volume's has its depth first. Without `fit`, the aspect
    /// ratio is not kept.
    #[schemars(with = "Option<Sides>")]
    pub size: Option<Size>,
    /// Volumes: the new `[z, y, x]` from one voxel to the next, in the units of the old. The sides are rounded.
    #[schemars(inner(range(min = 0)))]
    pub spacing: Option<[f64; 3]>,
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
    /// The sides that come out are rounded to the nearest multiple of this. It may also stand alone.
    #[schemars(range(min = 1, max = limits::SIDE))]
    pub multiple: Option<usize>,
    /// `[least, most]` pixels. A picture outside them is scaled until its sides, as multiples of `multiple`, lie inside,
    /// as in Qwen2-VL.
    #[schemars(inner(range(max = limits::SIDE * limits::SIDE)))]
    pub area: Option<[usize; 2]>,
    /// The largest size that has at most this many squares of `multiple` pixels, as in NaFlex.
    #[schemars(range(min = 1, max = limits::POINTS))]
    #[serde(rename = "max patches")]
    pub max_patches: Option<usize>,
    /// Round the sides that are computed, as Albumentations does, in place of truncating them. `transformers`
    /// gives the very sides of Hugging Face's processors.
    #[schemars(with = "Round")]
    pub round: bool,
    /// What a file writes as `round: transformers`.
    #[serde(skip)]
    pub rounds_as_transformers: bool,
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
    /// Whichever of the two scales the picture less, as in DPT.
    Nearest,
}

#[derive(SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Round {
    /// The very sides of Hugging Face's processors: DETR's for `shorter side`, SAM's for `longer side`, and theirs for `fit`.
    Transformers,
    #[default]
    #[serde(untagged)]
    Plain(bool),
}

/// The keys of a file. The public struct keeps drawn sides apart, since programs set its sides to numbers.
#[derive(SmartDefault, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    size: Option<Size>,
    spacing: Option<[f64; 3]>,
    fit: Option<Fit>,
    #[serde(rename = "shorter side")]
    shorter: Option<Side>,
    #[serde(rename = "longer side")]
    longer: Option<Side>,
    scale: Option<Random>,
    #[serde(rename = "max size")]
    max_size: Option<usize>,
    multiple: Option<usize>,
    area: Option<[usize; 2]>,
    #[serde(rename = "max patches")]
    max_patches: Option<usize>,
    round: Round,
    interpolation: Interpolation,
    #[default(true)]
    antialias: bool,
}

impl From<Written> for Resize {
    fn from(
        Written {
            size,
            spacing,
            fit,
            shorter,
            longer,
            scale,
            max_size,
            multiple,
            area,
            max_patches,
            round,
            interpolation,
            antialias,
        }: Written,
    ) -> Resize {
        let [(shorter_side, drawn_shorter_side), (longer_side, drawn_longer_side)] = [shorter, longer].map(Side::parts);
        Resize {
            size,
            spacing,
            fit,
            shorter_side,
            drawn_shorter_side,
            longer_side,
            drawn_longer_side,
            scale,
            max_size,
            multiple,
            area,
            max_patches,
            round: matches!(round, Round::Plain(true)),
            rounds_as_transformers: matches!(round, Round::Transformers),
            interpolation,
            antialias,
        }
    }
}

impl From<Resize> for Written {
    fn from(keys: Resize) -> Written {
        let Resize {
            size, spacing, fit, scale, max_size, multiple, area, max_patches, interpolation, antialias, ..
        } = keys;
        let round = if keys.rounds_as_transformers { Round::Transformers } else { Round::Plain(keys.round) };
        let shorter = Side::of(keys.shorter_side, keys.drawn_shorter_side);
        let longer = Side::of(keys.longer_side, keys.drawn_longer_side);
        Written {
            size,
            spacing,
            fit,
            shorter,
            longer,
            scale,
            max_size,
            multiple,
            area,
            max_patches,
            round,
            interpolation,
            antialias,
        }
    }
}

impl Resize {
    fn drawn_sides(&self) -> [(&'static str, Option<&Random>); 2] {
        [("shorter side", self.drawn_shorter_side.as_ref()), ("longer side", self.drawn_longer_side.as_ref())]
    }

    fn check_bounds(&self) -> Outcome {
        let wrong = |key, message: &str, fix: &str| Err(Problem::new(message, fix).at(key));
        let square = self.multiple.unwrap_or(1).pow(2);
        match self.area {
            Some([least, most]) if least > most => wrong("area", "the bounds run backwards", "put the least first"),
            Some([_, most]) if most < square => {
                wrong("area", "no picture has so few pixels", "give counts of pixels, not the lengths of sides")
            }
            _ if self.max_patches.is_some() && self.multiple.is_none() => {
                wrong("max patches", "the patches have no size", "give their side as `multiple`")
            }
            _ if self.max_size.is_some() && (self.multiple.is_some() || self.area.is_some()) => {
                wrong("max size", "`max size` does not go with `multiple` or `area`", "give it a `resize` of its own")
            }
            _ => Ok(()),
        }
    }

    fn whole(&self, side: f64) -> usize {
        match self.multiple {
            Some(multiple) => nearest_multiple(side, multiple),
            None => (if self.round { side.round_ties_even() } else { side } as usize).max(1),
        }
    }

    /// Both sides, by the factor that takes `from` to `to`.
    fn scaled(&self, sides: [usize; 2], [from, to]: [usize; 2], scale: f64) -> [f64; 2] {
        let [from, to] = [from as f64, to as f64];
        match self.rounds_as_transformers {
            true => sides.map(|side| side as f64 * (to / from) * scale),
            false => sides.map(|side| side as f64 * to * scale / from),
        }
    }

    fn size_from(&self, image: [usize; 2], scale: f64, [shorter, longer]: [Option<usize>; 2]) -> [usize; 2] {
        let multiple = self.multiple.unwrap_or(1);
        let whole = |sides: [f64; 2]| sides.map(|side| self.whole(side));
        let [short, long] = [image[0].min(image[1]), image[0].max(image[1])];
        if let Some(bounds) = self.area {
            return within_area(image, multiple, bounds);
        } else if let Some(most) = self.max_patches {
            return within_patches(image, multiple, most);
        }
        let size = whole(match (self.size, self.shorter_side.or(shorter), self.longer_side.or(longer)) {
            (Some(size), ..) => {
                let size = size.0;
                let Some(axis) = self.fit.map(|fit| fit.axis(image, size)) else {
                    return whole(size.map(|side| side as f64));
                };
                return whole(self.scaled(image, [image[axis], size[axis]], scale));
            }
            (_, Some(shorter), _) if self.rounds_as_transformers => {
                return whole(capped_shorter_side(image, shorter, self.max_size));
            }
            (_, Some(shorter), _) => self.scaled(image, [short, shorter], 1.0),
            (.., Some(longer)) if self.rounds_as_transformers && self.multiple.is_none() => {
                self.scaled(image, [long, longer], 1.0).map(|side| side + 0.5)
            }
            (.., Some(longer)) => self.scaled(image, [long, longer], 1.0),
            _ => image.map(|side| side as f64 * scale),
        });
        let longer = size[0].max(size[1]);
        self.max_size.filter(|&most| longer > most).map_or(size, |most| whole(self.scaled(size, [longer, most], 1.0)))
    }
}

impl Fit {
    /// The axis along which the picture meets `size`.
    fn axis(self, image: [usize; 2], size: [usize; 2]) -> usize {
        let is_taller = image[0] * size[1] > image[1] * size[0];
        let change = |axis: usize| (1.0 - size[axis] as f64 / image[axis] as f64).abs();
        usize::from(match self {
            Fit::Inside => !is_taller,
            Fit::Around => is_taller,
            Fit::Nearest => change(1) < change(0),
        })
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
            self.area.is_some(),
            self.max_patches.is_some(),
        ];
        if self.fit.is_some() && self.size.is_none() {
            return Err(Problem::new("there is no size to fit", "give `size`, or remove `fit`").at("fit"));
        }
        let fix = "give exactly one of `size`, `shorter side`, `longer side`, `scale`, `area` and `max patches`";
        match given.iter().filter(|given| **given).count() {
            0 if self.multiple.is_none() => return Err(Problem::new("`resize` has no size", fix)),
            0 | 1 => {}
            _ => return Err(Problem::new("`resize` has more than one size", fix)),
        }
        if self.max_size.is_some() && self.size.is_some() {
            step.warn_unused("max size", "beside `size`");
        }
        self.check_bounds()?;
        let is_rounded = self.round || self.rounds_as_transformers;
        if is_rounded && self.size.is_some() && self.fit.is_none() {
            step.warn_unused("round", "beside `size`");
        } else if (is_rounded && self.area.is_some()) || (self.round && self.multiple.is_some()) {
            step.warn_unused("round", "beside `multiple` or `area`");
        }
        if !self.antialias && matches!(self.interpolation, Interpolation::Nearest | Interpolation::Area) {
            step.warn_unused("antialias", "on `nearest` and `area`");
        }
        step.report("scale", self.scale.as_ref().map_or(Ok(()), |scale| scale.check(POSITIVE)));
        for (key, side) in self.drawn_sides() {
            step.report(key, side.map_or(Ok(()), |side| side.check_whole(Side::DOMAIN)));
        }
        step.change_size(|extent| match (self.size, extent, &self.scale) {
            (Some(size), ..) if self.fit.is_none() => Extent::Known(self.size_from(size.0, 1.0, [None; 2])),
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
