//! Where the crop lies.

use super::{CropSize, Cropping};
use crate::graph::Peers;
use crate::graph::lower::{check_sides, image_of};
use crate::ops::prelude::*;

impl CropSize {
    fn pixels(self, whole: usize) -> usize {
        match self {
            CropSize::Pixels(pixels) => pixels,
            // In float32, as in TensorFlow: float64 can truncate to another pixel.
            CropSize::Fraction(fraction) => ((whole as f32 * fraction as f32) as usize).max(1),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Centre,
    Shared,
    PerImage,
    UltraGrid,
}

#[derive(Serialize)]
pub struct CropWindow {
    pub corner: [usize; 2],
    pub side: usize,
    pub target: usize,
}

fn grid_side(samples: usize) -> usize {
    (samples - 1).isqrt() + 1
}

/// The batch as a square of tiles, each of the first sample's size.
pub fn ultra_grid<'a>(peers: &'a Peers, field: &str) -> &'a Image {
    peers.common.get_or_init(|| {
        let images: Vec<&Image> = peers.samples.iter().filter_map(|fields| image_of(fields, field)).collect();
        let tile = images[0].size();
        let cover = |image: &&Image| {
            let [height, width] = image.size();
            let size = if height * tile[1] > width * tile[0] {
                [height * tile[1] / width, tile[1]]
            } else {
                [tile[0], width * tile[0] / height]
            };
            image
                .resize(size, Interpolation::Bilinear, true)
                .window([0, 1].map(|axis| (size[axis] - tile[axis]) / 2), tile)
        };
        let tiles: Vec<Image> = images.iter().map(cover).collect();
        let side = grid_side(images.len());
        Image::grid(tiles.iter().cycle().take(side * side).cloned().collect(), side)
    })
}

fn backwards(min: impl std::fmt::Display, max: impl std::fmt::Display) -> Problem {
    let message = format!("the smallest crop, {min}, is above the largest, {max}");
    Problem::new(message, "lower `min crop size` or raise `max crop size`").at("min crop size")
}

impl Cropping {
    pub(super) fn mode(&self) -> Mode {
        match self {
            Cropping { random_crop: false, .. } => Mode::Centre,
            Cropping { shared_crops: true, .. } => Mode::Shared,
            Cropping { ultra_grid: true, .. } => Mode::UltraGrid,
            _ => Mode::PerImage,
        }
    }

    fn target(&self, [height, width]: [usize; 2]) -> usize {
        self.crop_size.map_or(height.min(width), |size| size.pixels(height.min(width)))
    }

    /// The smallest and the largest crop. Fractions are of the target size, or of the ultra grid.
    fn side_limits(&self) -> [CropSize; 2] {
        let all = CropSize::Fraction(1.0);
        match self.mode() {
            Mode::Centre | Mode::Shared => [all, all],
            Mode::PerImage => [self.min_crop_size.unwrap_or(all), self.max_crop_size.unwrap_or(all)],
            Mode::UltraGrid => {
                [self.min_crop_size.unwrap_or(CropSize::Fraction(0.1)), self.max_crop_size.unwrap_or(all)]
            }
        }
    }

    fn sides(&self, target: usize, canvas: [usize; 2]) -> Outcome<[usize; 2]> {
        let shorter = canvas[0].min(canvas[1]);
        let mode = self.mode();
        let [min, max] =
            self.side_limits().map(|limit| limit.pixels(if mode == Mode::UltraGrid { shorter } else { target }));
        if max > shorter {
            let is_own_limit = matches!(mode, Mode::PerImage | Mode::UltraGrid) && self.max_crop_size.is_some();
            let key = if is_own_limit { "max crop size" } else { "crop size" };
            let what = if mode == Mode::UltraGrid { "ultra grid" } else { "image" };
            let message = format!("a crop of {max} pixels does not fit the {what}, which is {}", show_size(canvas));
            return Err(Problem::new(message, format!("lower `{key}`, or resize first")).at(key));
        }
        if min > max { Err(backwards(format!("{min} pixels"), format!("{max} pixels"))) } else { Ok([min, max]) }
    }

    fn warn_about_ignored_keys(&self, step: &mut Check) {
        let because = match self.mode() {
            Mode::Centre => "without `random crop: true`",
            Mode::Shared => "without `shared crops: false`",
            Mode::UltraGrid if self.subsample.is_some() && self.crop_size.is_some() => {
                return step.warn_unused("crop size", "on an ultra grid with `subsample`, which makes no `dest`");
            }
            _ => return,
        };
        let set = [
            ("shared crops", !self.shared_crops),
            ("ultra grid", self.ultra_grid),
            ("min crop size", self.min_crop_size.is_some()),
            ("max crop size", self.max_crop_size.is_some()),
        ];
        set.iter().filter(|(_, set)| *set).for_each(|(key, _)| step.warn_unused(key, because));
    }

    /// Returns the target size, if the config tells.
    pub(super) fn check_window(&self, step: &mut Check, image: Option<[usize; 2]>) -> Option<usize> {
        self.warn_about_ignored_keys(step);
        let mode = self.mode();
        for (key, size) in [
            ("crop size", self.crop_size),
            ("min crop size", self.min_crop_size),
            ("max crop size", self.max_crop_size),
        ] {
            let of_everything = if key == "crop size" {
                mode != Mode::UltraGrid
            } else {
                mode == Mode::UltraGrid || (mode == Mode::PerImage && self.crop_size.is_none())
            };
            let problem = match size {
                Some(CropSize::Pixels(1)) => {
                    Problem::new("`1` means one pixel", "write `1.0` for the whole size").warning()
                }
                Some(CropSize::Fraction(fraction)) if fraction > 1.0 && of_everything => Problem::new(
                    format!("a float is a fraction, and {fraction:?} times the shorter side cannot fit"),
                    "write pixels without a decimal point",
                ),
                _ => continue,
            };
            step.report(key, Err(problem));
        }
        let target = match self.crop_size {
            Some(CropSize::Pixels(pixels)) => Some(pixels),
            _ => image.map(|image| self.target(image)),
        };
        let outcome = match (self.side_limits(), target) {
            (_, Some(target)) if mode != Mode::UltraGrid => {
                self.sides(target, image.unwrap_or([usize::MAX; 2])).map(drop)
            }
            ([CropSize::Pixels(min), CropSize::Pixels(max)], _) if min > max => Err(backwards(min, max)),
            ([CropSize::Fraction(min), CropSize::Fraction(max)], _) if min > max => {
                Err(backwards(format!("{min:?}"), format!("{max:?}")))
            }
            _ => Ok(()),
        };
        step.problems.extend(outcome.err());
        target
    }

    pub(super) fn draw_window(&self, sample: &Draw) -> Outcome<CropWindow> {
        let fields = sample.peers.samples.first().unwrap_or(sample.fields);
        let image = sample.touched.keys().find_map(|name| image_of(fields, name)).map_or(sample.size, Image::size);
        let (canvas, key) = match self.mode() {
            Mode::UltraGrid => (
                image.map(|side| side * grid_side(sample.peers.samples.len())),
                sample.keys.batch.part(3).part(sample.keys.slot),
            ),
            Mode::Shared => (image, sample.keys.batch),
            Mode::Centre | Mode::PerImage => (image, sample.keys.own),
        };
        let target = self.target(image);
        let mut rng = key.generator();
        check_sides([target; 2])?;
        let [min, max] = self.sides(target, canvas)?;
        let side = rng.integer(min, max);
        let corner =
            canvas.map(|len| if self.mode() == Mode::Centre { (len - side) / 2 } else { rng.integer(0, len - side) });
        Ok(CropWindow { corner, side, target })
    }
}
