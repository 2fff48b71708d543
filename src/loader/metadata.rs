//! `metadata`: the fields that tell where a batch's samples came from.

use crate::array::{Cuboid, Fault, Tensor};
use crate::config::Metadata;
use crate::engine::{Batch, Field, Sample};
use crate::loader::dataset::Dataset;
use crate::loader::georeference;
use crate::pipeline::Pipeline;

pub fn wanted(pipeline: &Pipeline) -> impl Iterator<Item = Metadata> {
    Metadata::ALL.into_iter().filter(|item| pipeline.config().data.metadata.iter().flatten().any(|other| other == item))
}

pub fn check(pipeline: &Pipeline, dataset: &Dataset) -> Result<(), Fault> {
    if wanted(pipeline).any(|item| item == Metadata::Id) && (0..dataset.len()).all(|at| dataset.id(at).is_none()) {
        return Err(Fault::mismatch(
            "`metadata` asks for `id`, which only COCO's annotations give; ask for `path`, or use the batch's `index`",
        ));
    }
    Ok(())
}

pub fn check_sample(pipeline: &Pipeline, dataset: &Dataset, sample: &Sample) -> Result<(), Fault> {
    let is_wanted = !dataset.is_built_in && wanted(pipeline).any(|item| item == Metadata::Georeference);
    if is_wanted && pipeline.graph().has_volumes() {
        let fix = "give NIfTI files, or remove `georeference` from `metadata`";
        let unplaced = || Fault::mismatch(format!("none of its files says where its voxels lie; {fix}"));
        return georeference::of_volume(sample).map(drop).ok_or_else(unplaced);
    }
    if is_wanted && georeference::of(sample).is_none() {
        return Err(Fault::mismatch(
            "none of its files is a GeoTIFF or a JP2 with a transform; give it one, as `gdalwarp` does, or remove `georeference` \
             from `metadata`",
        ));
    }
    Ok(())
}

/// The batch has `source matrix` already, if anything needs it.
pub fn add(pipeline: &Pipeline, dataset: &Dataset, samples: &[Sample], batch: &mut Batch) {
    batch.fields.extend(fields(pipeline, dataset, samples));
    let is_wanted = |asked| wanted(pipeline).any(|item| item == asked);
    // An output of that name would come before it.
    let place = batch.fields.iter().rposition(|(name, _)| name == Metadata::Matrix.field());
    if let Some(place) = place.filter(|_| is_wanted(Metadata::Georeference))
        && let Field::Stacked(matrices) = &batch.fields[place].1
    {
        let placed = georeference::fields(pipeline, samples, matrices);
        batch.fields.extend(placed);
        if !is_wanted(Metadata::Matrix) {
            batch.fields.remove(place);
        }
    }
}

fn fields(pipeline: &Pipeline, dataset: &Dataset, samples: &[Sample]) -> Vec<(String, Field)> {
    let position = |sample: &Sample| sample.read_from.unwrap_or(sample.index) as usize;
    let graph = pipeline.graph();
    let axes = if graph.has_volumes() { 3 } else { 2 };
    let extent = |sample: &Sample| sample.extent(&graph.inputs).unwrap_or_default();
    let size = |sample: &Sample| extent(sample).into_iter().skip(3 - axes);
    let in_source_pixels = |at: usize| (at * graph.source_scale()) as i64;
    // As a box has them: x first, and the near corner before the far one.
    let corners = |sample: &Sample| {
        let ranges = sample.cuboid().unwrap_or(Cuboid::whole(extent(sample))).ranges();
        let ends = [ranges.each_ref().map(|range| range.start), ranges.map(|range| range.end)];
        ends.into_iter().flat_map(|corner| corner.into_iter().rev().take(axes))
    };
    let table = |axes: &[usize], values: Vec<i64>| {
        Field::Stacked(Tensor::from_slice([&[samples.len()], axes].concat(), &values))
    };
    let field = |item| {
        Some(match item {
            Metadata::Path => Field::Text(samples.iter().map(|sample| dataset.name(position(sample))).collect()),
            Metadata::Id => {
                table(&[], samples.iter().map(|sample| dataset.id(position(sample)).unwrap_or(-1)).collect())
            }
            Metadata::Size => table(&[axes], samples.iter().flat_map(size).map(in_source_pixels).collect()),
            Metadata::Window => table(&[2 * axes], samples.iter().flat_map(corners).map(in_source_pixels).collect()),
            Metadata::Row => table(&[], samples.iter().map(|sample| dataset.row(position(sample)) as i64).collect()),
            Metadata::Part => {
                let part = |sample| dataset.part_of(position(sample)).map_or(String::new(), |part| part.name.clone());
                Field::Text(samples.iter().map(part).collect())
            }
            // The matrix comes from the plans, and the georeference from that.
            _ => return None,
        })
    };
    wanted(pipeline).filter_map(|item| Some((item.field().to_string(), field(item)?))).collect()
}
