//! Whether the files of one sample line up, as far as they tell.

use super::input_array::InputArray;
use crate::array::{Alignment, Fault};
use crate::graph::Kind;
use std::sync::LazyLock;

/// Two grids are one if their corners are nearer than this many pixels. It allows for the two ways to place a pixel.
const GRID_SLACK: f64 = 0.51;

pub fn told<'a>(given: &'a InputArray) -> &'a Alignment {
    static NOTHING: LazyLock<Alignment> = LazyLock::new(Alignment::default);
    given.array.alignment.as_deref().unwrap_or(&NOTHING)
}

/// For an error about their sizes.
pub fn exif_advice(one: &InputArray, other: &InputArray) -> String {
    let turned = [one, other].into_iter().find(|given| told(given).turn.is_some_and(|turn| turn >= 5));
    turned.map_or(String::new(), |InputArray { name, .. }| {
        format!(
            ". `{name}` was turned by its EXIF orientation; set `exif: ignore` if the other fits it as it is stored"
        )
    })
}

/// For an error about their sizes, if those may be two levels of a pyramid.
pub fn level_advice([one, other]: [&InputArray; 2], sizes: [[usize; 2]; 2]) -> String {
    let [own, others] = [one, other].map(|given| told(given).level);
    let [small, large] = if sizes[0] < sizes[1] { sizes } else { [sizes[1], sizes[0]] };
    // Each side may have been rounded by a pixel.
    let has_one_shape = (small[0] * large[1]).abs_diff(small[1] * large[0]) < large[0] + large[1];
    if own != others {
        format!(
            ". `{}` has `level: {own}` and `{}` has `level: {others}`; choose levels of one size",
            one.name, other.name
        )
    } else if has_one_shape && large[0] + 1 >= 2 * small[0] {
        ". If the larger is a pyramid, give its input the `level` that has the smaller's size".to_string()
    } else {
        String::new()
    }
}

/// A turn that swaps the sides of an oblong picture shows in its size. Any other may or may not have been meant.
fn check_turns(image: &InputArray, other: &InputArray, is_square: bool) -> Result<(), Fault> {
    let Some(turn) = told(image).turn.filter(|&turn| told(other).turn != Some(turn) && (turn < 5 || is_square)) else {
        return Ok(());
    };
    Err(Fault::mismatch(format!(
        "`{}` has the EXIF orientation {turn} and `{}` has not, and their sizes do not tell which way it was drawn; set \
         `exif: apply` in `data` if on the upright picture, or `exif: ignore` if on the stored one",
        image.name, other.name
    )))
}

fn check_frames(image: &InputArray, other: &InputArray) -> Result<(), Fault> {
    let mut pairs = told(image).frame_numbers.iter().zip(&told(other).frame_numbers);
    let Some((own, others)) = pairs.find(|(own, others)| own != others) else { return Ok(()) };
    Err(Fault::mismatch(format!(
        "frame {own} of `{}` would go with frame {others} of `{}`; give both the same numbers in their files' names",
        image.name, other.name
    )))
}

fn check_grids(one: &InputArray, other: &InputArray, [height, width]: [usize; 2]) -> Result<(), Fault> {
    let epsg = |given| told(given).georeference?.epsg;
    if let Some((own, others)) = epsg(one).zip(epsg(other)).filter(|(own, others)| own != others) {
        return Err(Fault::mismatch(format!(
            "`{}` lies in EPSG:{own} and `{}` in EPSG:{others}; warp them to one grid, as `gdalwarp` does",
            one.name, other.name
        )));
    }
    let corners = |given| told(given).georeference.map(|georeference| georeference.corners());
    let Some((own, others)) = corners(one).zip(corners(other)) else { return Ok(()) };
    let pixel = (own[1][0] - own[0][0]).hypot(own[1][1] - own[0][1]) / (height as f64).hypot(width as f64);
    if own.as_flattened().iter().zip(others.as_flattened()).all(|(a, b)| (a - b).abs() <= GRID_SLACK * pixel) {
        return Ok(());
    }
    Err(Fault::mismatch(format!(
        "`{}` spans {own:?} on the map and `{}` spans {others:?}; resample them to one grid, as `gdalwarp` does",
        one.name, other.name
    )))
}

/// The rasters have one size, `canvas`. `doubts_exif` if the config does not say what to do about it.
pub fn check(rasters: &[&InputArray], canvas: [usize; 2], doubts_exif: bool) -> Result<(), Fault> {
    for one in rasters.iter().filter(|given| given.array.alignment.is_some()) {
        for other in rasters.iter().filter(|other| other.name != one.name) {
            check_grids(one, other, canvas)?;
            // A second image stands for itself. A mask or a map was made for the first.
            if one.field.kind == Kind::Image && other.field.kind != Kind::Image {
                check_frames(one, other)?;
                doubts_exif.then(|| check_turns(one, other, canvas[0] == canvas[1])).transpose()?;
            }
        }
    }
    Ok(())
}
