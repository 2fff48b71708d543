//! `georeference`: from the pixels of an output to the map.

use crate::array::{Georeference, Tensor};
use crate::config::Metadata;
use crate::engine::{Field, Sample};
use crate::pipeline::Pipeline;
use crate::plan::Geometry;
use crate::plan::field::geometry::Orientation;
use crate::plan::image::matrix::Matrix;
use crate::plan::volume::Affine;
use crate::sources::canvas;

/// That of the first of its files that has one, with the EXIF orientation that turned that file.
pub fn of(sample: &Sample) -> Option<(Georeference, Option<u8>)> {
    let mut told = sample.fields.iter().filter_map(|(_, array)| array.alignment.as_deref());
    told.find_map(|told| Some((told.georeference?, told.turn)))
}

/// From a voxel's `(x, y, z, 1)` to its centre in the scanner's space.
pub fn of_volume(sample: &Sample) -> Option<[[f64; 4]; 3]> {
    sample.fields.iter().find_map(|(_, array)| array.alignment.as_deref()?.voxels.to_world)
}

/// Turns each sample's `source matrix` into one that leads to the scanner's space.
fn place_volumes(samples: &[Sample], all: &mut [[[f64; 4]; 4]]) {
    let views = (all.len() / samples.len()).max(1);
    for (to_world, own) in samples.iter().map(of_volume).zip(all.chunks_mut(views)) {
        for ([x, y, z, _], to_world) in own.iter_mut().zip(to_world.into_iter().cycle()) {
            // In `source matrix`, the first voxel's centre is at 0.5.
            [*x, *y, *z] = Affine([*x, *y, *z]).then(Affine::shift([-0.5; 3])).then(Affine(to_world)).0;
        }
    }
}

/// From the pixels that `source matrix` leads to.
fn to_map(pipeline: &Pipeline, sample: &Sample) -> Option<Matrix> {
    let (georeference, turn) = of(sample)?;
    let [height, width] = canvas(pipeline.settings(), sample)?.map(|side| side * pipeline.graph().source_scale());
    let turn = Orientation::of_exif(turn.unwrap_or(1));
    let stored = if turn.transposed { [width, height] } else { [height, width] };
    let [east, north] = georeference.at_size(stored).transform;
    Some(Geometry::Orient(turn).matrix(stored)?.inverse().then(Matrix([east, north, [0.0, 0.0, 1.0]])))
}

fn place_pictures(pipeline: &Pipeline, samples: &[Sample], all: &mut [[[f64; 3]; 3]]) {
    let views = (all.len() / samples.len()).max(1);
    for (sample, own) in samples.iter().zip(all.chunks_mut(views)) {
        if let Some(to_map) = to_map(pipeline, sample) {
            own.iter_mut().for_each(|matrix| *matrix = Matrix(*matrix).then(to_map).0);
        }
    }
}

fn crs(pipeline: &Pipeline, sample: &Sample) -> String {
    let Some((georeference, _)) = of(sample) else { return String::new() };
    if georeference.epsg.is_none() {
        pipeline.settings().notices.post("no EPSG code", || {
            let file = sample.source.as_deref().unwrap_or("a GeoTIFF");
            format!("{file} names no EPSG code, so its `source crs` is empty; read it from the file at `source path`")
        });
    }
    georeference.epsg.map_or(String::new(), |code| format!("EPSG:{code}"))
}

/// `matrices` is the batch's `source matrix`. The built-in scenes are their own map.
pub fn fields(pipeline: &Pipeline, samples: &[Sample], matrices: &Tensor) -> [(String, Field); 2] {
    let mut transforms = Tensor::from_bytes(matrices.dtype, matrices.shape.clone(), matrices.bytes());
    match pipeline.graph().has_volumes() {
        true => place_volumes(samples, transforms.buffer.elements_mut()),
        false => place_pictures(pipeline, samples, transforms.buffer.elements_mut()),
    }
    [
        (Metadata::Georeference.field().to_string(), Field::Stacked(transforms)),
        (Metadata::CRS.to_string(), Field::Text(samples.iter().map(|sample| crs(pipeline, sample)).collect())),
    ]
}
