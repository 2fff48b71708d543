//! The fourteen changes that RandAugment and TrivialAugment draw from, as torchvision has them.

use crate::ops::prelude::*;

#[derive(Clone, Copy, PartialEq, Serialize)]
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
}

use Change::*;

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
pub struct Extremes {
    pub shear: f64,
    /// In pixels, along x and y.
    pub translate: [f64; 2],
    pub degrees: f64,
    pub factor: f64,
    pub lost_bits: f64,
}

/// A change and its amount. `strength` is from 0 to 1.
pub fn draw_change(rng: &mut Rng, strength: f64, extremes: &Extremes) -> (Change, f64) {
    let (change, signed) = (CHANGES[rng.below(CHANGES.len())], if rng.chance(0.5) { -strength } else { strength });
    let amount = match change {
        ShearX | ShearY => signed * extremes.shear,
        TranslateX | TranslateY => (signed * extremes.translate[usize::from(change == TranslateY)]).trunc(),
        Rotate => signed * extremes.degrees,
        Brightness | Color | Contrast | Sharpness => 1.0 + signed * extremes.factor,
        Posterize => (8.0 - strength * extremes.lost_bits).round_ties_even(),
        Solarize => 1.0 - strength,
        Identity | AutoContrast | Equalize => 0.0,
    };
    (change, amount)
}

pub fn check_policy(step: &mut Check, fill: &PerChannel) -> Outcome {
    check_border(step, Border::Constant, fill);
    let images: Vec<String> =
        step.fields().filter(|(_, field)| field.kind == Kind::Image).map(|(name, _)| name.to_string()).collect();
    Check { types: step.types, touched: &images, shared: step.shared, problems: Vec::new() }.needs_range()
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
        _ => image.clone(),
    }
}

pub fn apply_change(
    sample: &mut Lower,
    (change, amount): (Change, f64),
    interpolation: Interpolation,
    fill: &PerChannel,
) -> Outcome {
    let (size, pixels) = (sample.frame, -amount as isize);
    let bent = |forward: Matrix| warp(size, Deformation::projective(forward), interpolation, Border::Constant, fill);
    sample.geometry(&match change {
        ShearX => bent(Matrix::linear([[1.0, -amount], [0.0, 1.0]])),
        ShearY => bent(Matrix::linear([[1.0, 0.0], [-amount, 1.0]])),
        Rotate => bent(Matrix::turn_and_shear(-amount, [0.0; 2], 1.0).between_centres(size, size)),
        TranslateX => Geometry::padded([0, pixels], size, Border::Constant, fill.to_f32()),
        TranslateY => Geometry::padded([pixels, 0], size, Border::Constant, fill.to_f32()),
        _ => {
            return sample.images(|image, field| {
                if field.kind == Kind::Image {
                    recoloured(image, change, amount, field.black_and_white())
                } else {
                    image.clone()
                }
            });
        }
    })
}
