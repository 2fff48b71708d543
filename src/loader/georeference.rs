//! `georeference`: from the pixels of an output to the map.

use crate::array::{Georeference, Tensor};
use crate::config::Metadata;
use crate::engine::{Field, Sample};
use crate::pipeline::Pipeline;
use crate::plan::Geometry;
use crate::plan::field::geometry::Orientation;
use crate::plan::image::matrix::Matrix;
use crate::sources::canvas;

/// That of the first of its files that has one, with the EXIF orientation that turned that file.
pub fn of(sample: &Sample) -> Option<(Georeference, Option<u8>)> {
    let mut told = sample.fields.iter().filter_map(|(_, array)| array.alignment.as_deref());
    told.find_map(|told| Some((told.georeference?, told.turn)))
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
    let all = transforms.buffer.elements_mut::<[[f64; 3]; 3]>();
    let views = (all.len() / samples.len()).max(1);
    for (sample, own) in samples.iter().zip(all.chunks_mut(views)) {
        if let Some(to_map) = to_map(pipeline, sample) {
            own.iter_mut().for_each(|matrix| *matrix = Matrix(*matrix).then(to_map).0);
        }
    }
    [
        (Metadata::Georeference.field().to_string(), Field::Stacked(transforms)),
        (Metadata::CRS.to_string(), Field::Text(samples.iter().map(|sample| crs(pipeline, sample)).collect())),
    ]
}
