//! Undoes a field's moves.

use super::annotations::BoundingBox;
use super::geometry::Geometry;
use super::history::Move;
use super::oriented::Rectangle;
use super::value::{Raster, Value};
use crate::array::DType;
use crate::plan::image::Image;
use crate::plan::image::warp::bounds_of;

/// Step by step, so that padding is cut off before anything is resampled.
fn undo_pixels(moves: &[Move], raster: &Raster, is_map: bool) -> Image {
    let ones = Image::filled(raster.image.size(), vec![1.0], DType::U8);
    let mut shown = Value::Raster(Raster { scale: raster.scale, ..Raster::mask(ones, DType::U8, 0.0) });
    let mut pixels = Value::Raster(raster.clone());
    for (canvas, geometry) in moves.iter().rev() {
        let back = geometry.inverse(*canvas);
        back.apply(&mut shown);
        back.with_edges().apply(&mut pixels);
    }
    let (Value::Raster(shown), Value::Raster(pixels)) = (shown, pixels) else { return raster.image.clone() };
    let fill = if is_map { &[f32::NAN] } else { raster.outside(&[0.0]) };
    let fill = fill.iter().cycle().take(pixels.image.channels()).copied().collect();
    Image::filled(pixels.image.size(), fill, pixels.image.dtype).overlaid(pixels.image, shown.image, [0, 0])
}

/// A map gets NaN where the output shows nothing.
pub fn undo(moves: &[Move], value: &mut Value, is_map: bool) {
    let Some(&(canvas, _)) = moves.first() else { return };
    let source = |at: [f64; 2]| moves.iter().rev().fold(at, |at, (canvas, geometry)| geometry.source(*canvas, at));
    let is_mirror = moves.iter().filter(|(_, geometry)| geometry.is_mirror()).count() % 2 == 1;
    let is_bent = moves.iter().any(|(_, geometry)| geometry.is_bent());
    match value {
        Value::Raster(raster) => raster.image = undo_pixels(moves, raster, is_map),
        Value::Keypoints(points) => points.follow(canvas, is_mirror, source),
        Value::Boxes(boxes) => {
            for item in &mut boxes.items {
                let outline = Geometry::outline(item.outline().0, is_bent).map(source);
                let back =
                    match item.rectangle.map(|rectangle| Rectangle::fitted(rectangle.0.map(source), outline.clone())) {
                        Some(rectangle) if is_mirror => rectangle.turned_over().into(),
                        Some(rectangle) => rectangle.into(),
                        None => BoundingBox::upright(bounds_of(outline)),
                    };
                *item = back.cut_to(canvas);
            }
            boxes.canvas = canvas;
        }
        Value::Instances { .. }
        | Value::Positions(_)
        | Value::Values(_)
        | Value::Gradients(_)
        | Value::Array(_)
        | Value::Views(_) => {}
    }
}
