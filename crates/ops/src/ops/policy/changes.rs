//! The changes that policies draw from, and their amounts as torchvision has them.

use crate::ops::prelude::*;
use crate::plan::Raster;
use crate::plan::image::filter::gaussian;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Identity,
    ShearX,
    ShearY,
    TranslateX,
    TranslateY,
    Rotate,
    Brightness,
    Color,
    Contrast,
    Sharpness,
    Posterize,
    Solarize,
    AutoContrast,
    Equalize,
    Invert,
    SolarizeAdd,
    Blur,
}

use Change::*;

/// RandAugment's and TrivialAugment's.
const CHANGES: [Change; 14] = [
    Identity,
    ShearX,
    ShearY,
    TranslateX,
    TranslateY,
    Rotate,
    Brightness,
    Color,
    Contrast,
    Sharpness,
    Posterize,
    Solarize,
    AutoContrast,
    Equalize,
];

/// The amounts at full strength.
pub struct FullAmounts {
    pub shear: f64,
    /// In pixels, along x and y.
    pub translate: [f64; 2],
    pub degrees: f64,
    pub factor: f64,
    /// The bits that are kept at no strength, and at full strength.
    pub bits: [f64; 2],
}

impl FullAmounts {
    /// RandAugment's and AutoAugment's.
    pub fn usual([height, width]: [usize; 2]) -> FullAmounts {
        let translate = [width, height].map(|side| side as f64 * 150.0 / 331.0);
        FullAmounts { shear: 0.3, translate, degrees: 30.0, factor: 0.9, bits: [8.0, 4.0] }
    }
}

/// A change and its amount. `strength` is from 0 to 1.
pub fn draw_change(rng: &mut Rng, strength: f64, full: &FullAmounts) -> (Change, f64) {
    let change = CHANGES[rng.below(CHANGES.len())];
    draw_amount(rng, change, strength, full)
}

/// Only the sign is drawn.
pub fn draw_amount(rng: &mut Rng, change: Change, strength: f64, full: &FullAmounts) -> (Change, f64) {
    let signed = if rng.chance(0.5) { -strength } else { strength };
    let amount = match change {
        ShearX | ShearY => signed * full.shear,
        TranslateX | TranslateY => (signed * full.translate[usize::from(change == TranslateY)]).trunc(),
        Rotate => signed * full.degrees,
        Brightness | Color | Contrast | Sharpness => 1.0 + signed * full.factor,
        Posterize => (full.bits[0] - strength * (full.bits[0] - full.bits[1])).round_ties_even(),
        Solarize => 1.0 - strength,
        Identity | AutoContrast | Equalize | Invert | SolarizeAdd | Blur => 0.0,
    };
    (change, amount)
}

pub fn check_policy(step: &mut Check, fill: &PerChannel) -> Outcome {
    check_border(step, Border::Constant, fill);
    step.turns_rows(true);
    let images: Vec<String> =
        step.fields().filter(|(_, field)| field.kind == Kind::Image).map(|(name, _)| name.to_string()).collect();
    Check { types: step.types, touched: &images, shared: step.shared, problems: Vec::new() }.needs_range()
}

/// Adds to the levels below 128. The first fold makes the others negative, so that the second passes over them.
fn lifted_below_half(levels: &Image, lift: f64) -> Image {
    let whole = if levels.dtype == DType::U8 { levels.clone() } else { colour::posterize(levels, 8, colour::LEVELS) };
    whole
        .map(Map::Curve(Curve::Fold { threshold: 128.0, mirror: 0.0 }))
        .map(Map::Curve(Curve::Fold { threshold: -0.5, mirror: -lift }))
        .map(Map::uniform(Level::linear(-1.0, 0.0), levels.channels()))
}

fn recoloured(image: &Image, change: Change, amount: f64, range: [f64; 2]) -> Image {
    match change {
        Brightness => colour::brightness(image, amount, range),
        Color if image.channels() == 3 => colour::saturation(image, amount, range),
        Contrast => colour::contrast(image, image, amount, range),
        Sharpness => colour::sharpness(image, amount, range),
        Posterize => colour::posterize(image, amount as usize, range),
        Solarize => colour::solarize(image, amount, range),
        AutoContrast => colour::auto_contrast(image, image, range),
        Equalize => colour::equalize(image, range),
        Invert => image.map(Map::uniform(Level::linear(-1.0, range[0] + range[1]), image.channels())),
        SolarizeAdd => colour::on_levels(image, range, |levels| lifted_below_half(levels, amount)),
        Blur => image.blur(&gaussian(amount, limits::BLUR_RADIUS)),
        _ => image.clone(),
    }
}

/// How a policy moves pixels.
pub struct Warping<'a> {
    pub interpolation: Interpolation,
    /// Bilinear or bicubic, drawn for each change.
    pub is_drawn: bool,
    pub fill: &'a PerChannel,
}

impl Warping<'_> {
    pub fn check(&self, step: &mut Check, default: Interpolation) {
        if self.is_drawn && self.interpolation != default {
            step.warn_unused("interpolation", "beside `random interpolation`");
        }
    }

    fn interpolation(&self, rng: &mut Rng) -> Interpolation {
        match self.is_drawn {
            true => [Interpolation::Bilinear, Interpolation::Bicubic][rng.below(2)],
            false => self.interpolation,
        }
    }

    /// `None` for a change of colour.
    fn geometry(&self, (change, amount): (Change, f64), size: [usize; 2], by: Interpolation) -> Option<Geometry> {
        let bent = |forward: Matrix| warp(size, Deformation::projective(forward), by, Border::Constant, self.fill);
        let shifted = |[x, y]: [f64; 2]| match amount.fract() {
            0.0 => Geometry::padded([-y as isize, -x as isize], size, Border::Constant, self.fill.to_f32()),
            _ => bent(Matrix::shift([x, y])),
        };
        Some(match change {
            ShearX => bent(Matrix::linear([[1.0, -amount], [0.0, 1.0]])),
            ShearY => bent(Matrix::linear([[1.0, 0.0], [-amount, 1.0]])),
            Rotate => bent(Matrix::turn_and_shear(-amount, [0.0; 2], 1.0).between_centres(size, size)),
            TranslateX => shifted([amount, 0.0]),
            TranslateY => shifted([0.0, amount]),
            _ => return None,
        })
    }

    /// Changes the whole sample: masks and boxes follow.
    pub fn apply(&self, sample: &mut Lower, changes: &[(Change, f64)]) -> Outcome {
        let mut rng = sample.keys.own.part(1).generator();
        for &(change, amount) in changes {
            let interpolation = self.interpolation(&mut rng);
            let geometry = self.geometry((change, amount), sample.canvas, interpolation);
            geometry.iter().try_for_each(|geometry| sample.geometry(geometry))?;
            sample.images(|image, field| match (field.kind, &geometry) {
                (Kind::Image, None) => recoloured(image, change, amount, field.black_and_white()),
                (Kind::Image, Some(_)) => without_overshoot(image, interpolation, field.black_and_white()),
                _ => image.clone(),
            })?;
        }
        Ok(())
    }

    /// Changes one image by itself.
    pub fn applied(&self, image: &Image, changes: &[(Change, f64)], range: [f64; 2], rng: &mut Rng) -> Image {
        changes.iter().fold(image.clone(), |mut image, &(change, amount)| {
            let interpolation = self.interpolation(rng);
            let Some(geometry) = self.geometry((change, amount), image.size(), interpolation) else {
                return recoloured(&image, change, amount, range);
            };
            let mut value = Value::Raster(Raster::new(image.clone()));
            geometry.apply(&mut value);
            value.for_each_image(&mut |moved| image = without_overshoot(moved, interpolation, range));
            image
        })
    }
}

fn without_overshoot(image: &Image, interpolation: Interpolation, range: [f64; 2]) -> Image {
    if interpolation == Interpolation::Bicubic { colour::clamp(image, range) } else { image.clone() }
}
