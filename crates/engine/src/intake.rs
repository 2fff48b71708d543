//! Holds a sample's arrays to the declared inputs, and to each other.

use super::alignment;
use super::batch::Sample;
use super::input_array::{InputArray, Provenance, check_range, clipping_range, fitting_line};
use super::volumes::common_grid;
use crate::array::{Fault, Tensor};
use crate::graph::{FieldType, Graph, LABEL, listed, show_size};
use crate::kernels::simd::Isa;
use crate::plan::image::colour::clamp;
use crate::plan::{Fields, Value};
use std::sync::Arc;

/// The canvas, which every raster must agree on.
fn common_canvas(given: &[InputArray], doubts_exif: bool) -> Result<[usize; 2], Fault> {
    let mut rasters: Vec<&InputArray> = given.iter().filter(|given| given.field.kind.is_raster()).collect();
    rasters.sort_by_key(|given| given.field.scale);
    let Some(first) = rasters.first() else { return Ok([1, 1]) };
    let canvas = first.raster_size()?;
    for other in &rasters[1..] {
        let size = other.raster_size()?;
        let expected = canvas.map(|side| side * other.field.scale);
        if size != expected {
            let levels = alignment::level_advice([first, other], [expected, size]);
            let [size, expected] = [size, expected].map(show_size);
            let sizes = format!("`{}` is {size}, but to go with `{}` it must be {expected}", other.name, first.name);
            let fix = "spatial fields have one size, unless `like` and `scale` relate them";
            return Err(Fault::mismatch(format!("{sizes}; {fix}{levels}{}", alignment::exif_advice(first, other))));
        }
    }
    alignment::check(&rasters, canvas, doubts_exif)?;
    Ok(canvas)
}

/// An array that is no sample's, for a field. The shape of pixels and of values at points has been checked.
pub fn returned(name: &str, field: &FieldType, tensor: Tensor, canvas: [usize; 2]) -> Result<Value, Fault> {
    let tensor = Arc::new(tensor);
    InputArray::new(name, field, tensor.view(), Provenance::Returned(tensor.clone())).value(canvas)
}

/// `place` is the sample's in its batch.
pub fn intake(graph: &Graph, sample: &Sample, place: usize, isa: Isa) -> Result<Fields, Fault> {
    if let Some((name, array)) = sample.fields.iter().find(|(name, _)| !graph.inputs.contains_key(name)) {
        let fix = match name.as_str() {
            "seed" => "set the seed in the config, or in its overrides".to_string(),
            _ if name.ends_with(" count") => "leave it out, and give only the rows that it counts".to_string(),
            _ => format!("rename it, or {}", fitting_line(name, array, None)),
        };
        let known = listed(graph.inputs.keys());
        return Err(Fault::mismatch(format!("the config has no input `{name}`, only {known}; {fix}")));
    }
    let mut given = Vec::with_capacity(graph.inputs.len());
    for (name, field) in &graph.inputs {
        match sample.fields.iter().position(|(other, _)| other == name) {
            Some(found) => given.push(
                InputArray::new(name, field, sample.fields[found].1.clone(), Provenance::Given([place, found]))
                    .with_ids()?,
            ),
            None if name == LABEL && graph.label_is_optional => {}
            None => {
                let fix = "give it, or remove it from `inputs`";
                return Err(Fault::mismatch(format!("the input `{name}` is missing; {fix}")));
            }
        }
    }
    let grid = common_grid(&given)?;
    let canvas = if grid.is_some() { [1, 1] } else { common_canvas(&given, graph.doubts_exif)? };
    let value = |one: &InputArray| {
        if let Some(owner) = given.iter().find(|owner| one.field.of.as_deref() == Some(owner.name)) {
            one.check_rows(owner)?;
        }
        let value = || {
            grid.filter(|_| one.field.volume.is_some()).map_or_else(|| one.value(canvas), |grid| Ok(one.volume(grid)))
        };
        let Some(range) = clipping_range(one.field) else {
            check_range(one.name, one.field, &one.array, isa)?;
            return value();
        };
        let mut value = value()?;
        value.for_each_image(&mut |image| *image = clamp(image, range));
        Ok::<_, Fault>(value)
    };
    given
        .iter()
        .map(|one| Ok((one.name.into(), value(one).map_err(|fault| sample.in_file_of(one.name, fault))?)))
        .collect::<Result<_, _>>()
        .map(Fields)
}
