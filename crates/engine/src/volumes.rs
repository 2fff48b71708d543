//! Holds a sample's volumes to one grid, and reads the boxes of them that a plan needs.

use super::alignment::told;
use super::input_array::{InputArray, check_range};
use crate::array::{Cuboid, Decoded, Fault, Region, TensorView, VoxelGrid};
use crate::graph::{FieldType, Spacing, limits, show_sides};
use crate::kernels::simd::Isa;
use crate::plan::volume::Grid;

/// Two spacings are one if they differ by less than this share.
const SPACING_SLACK: f64 = 1e-3;

/// What the config says, directly or through a label.
fn declared_spacing(volume: &InputArray, given: &[InputArray]) -> Result<Option<[f64; 3]>, Fault> {
    let label = match volume.field.volume.as_ref().and_then(|volume| volume.spacing.as_ref()) {
        Some(Spacing::Given(spacing)) => return Ok(Some(*spacing)),
        Some(Spacing::Field(name)) => given.iter().find(|label| label.name == name),
        _ => None,
    };
    let Some(label) = label else { return Ok(None) };
    let values: Vec<f64> = label.array.values().take(4).collect();
    let sides =
        <[f64; 3]>::try_from(&values[..]).ok().filter(|sides| sides.iter().all(|side| side.is_normal() && *side > 0.0));
    sides.map(Some).ok_or_else(|| {
        Fault::mismatch(format!(
            "`{}` is the spacing of `{}`, and holds {values:?}; give three numbers above 0, as `[z, y, x]`",
            label.name, volume.name
        ))
    })
}

/// The config's word counts before any file's.
fn common_spacing(volumes: &[&InputArray], given: &[InputArray]) -> Result<Option<[f64; 3]>, Fault> {
    let mut said = Vec::new();
    for volume in volumes {
        said.extend(declared_spacing(volume, given)?.map(|spacing| (volume.name, spacing)));
    }
    if said.is_empty() {
        said.extend(volumes.iter().filter_map(|volume| Some((volume.name, told(volume).voxels.spacing?))));
    }
    let Some(&(name, first)) = said.first() else { return Ok(None) };
    let differs = |other: [f64; 3]| (0..3).any(|axis| (other[axis] / first[axis] - 1.0).abs() > SPACING_SLACK);
    match said.iter().find(|(_, other)| differs(*other)) {
        Some((other, spacing)) => Err(Fault::mismatch(format!(
            "`{name}` has the spacing {:?} and `{other}` has {:?}; resample them to one grid, or give `inputs.{name}` \
             the true `spacing`",
            first.map(|side| side as f32),
            spacing.map(|side| side as f32)
        ))),
        None => Ok(Some(first)),
    }
}

/// The volumes that say where they lie.
fn placed<'v>(volumes: &'v [&InputArray]) -> impl Iterator<Item = (&'v str, VoxelGrid)> {
    volumes.iter().map(|volume| (volume.name, told(volume).voxels)).filter(|(_, grid)| grid.to_world.is_some())
}

fn check_orientations(volumes: &[&InputArray]) -> Result<(), Fault> {
    let Some((name, grid)) = placed(volumes).next() else { return Ok(()) };
    // Pictures that were drawn on a series are in its pixels' order, and their names do not tell where they lie.
    let is_drawn_on = |its: VoxelGrid| grid.is_folder && its.is_folder && its.to_world.is_none();
    if let Some(InputArray { name: other, .. }) = volumes.iter().find(|volume| is_drawn_on(told(volume).voxels)) {
        return Err(Fault::mismatch(format!(
            "`{name}` is sorted and turned to RAS by its headers, and the slices of `{other}` do not say where they \
             lie; save `{other}` as NIfTI, with the affine of the series"
        )));
    }
    let is_unplaced = |volume: &&&InputArray| {
        told(volume).voxels.to_world.is_none() && volume.field.volume.as_ref().is_some_and(|its| !its.is_like_another)
    };
    if let Some(InputArray { name: other, .. }) = volumes.iter().find(is_unplaced) {
        return Err(Fault::mismatch(format!(
            "`{name}` is turned to RAS by its header, and `{other}` tells no orientation, so the two may be flipped \
             against each other; save both as NIfTI or, if `{other}` is [z, y, x] in RAS, add `like: {name}` to \
             `inputs.{other}`"
        )));
    }
    Ok(())
}

/// The grid that all of a sample's volumes must agree on, if it has any.
pub fn common_grid(given: &[InputArray]) -> Result<Option<Grid>, Fault> {
    let volumes: Vec<&InputArray> = given.iter().filter(|given| given.field.volume.is_some()).collect();
    let Some(first) = volumes.first() else { return Ok(None) };
    let size = first.volume_size()?;
    check_orientations(&volumes)?;
    for other in &volumes[1..] {
        let other_size = other.volume_size()?;
        if other_size != size {
            let [size, other_size] = [size, other_size].map(show_sides);
            let sizes = format!("`{}` is {other_size}, but to go with `{}` it must be {size}", other.name, first.name);
            return Err(Fault::mismatch(format!("{sizes}; resample them to one grid")));
        }
    }
    let spacing = common_spacing(&volumes, given)?;
    let mut placed = placed(&volumes);
    if let Some(first) = placed.next() {
        placed.try_for_each(|other| VoxelGrid::check_same([first, other], size))?;
    }
    Ok(Some(Grid { size, spacing }))
}

/// Of `part` of a volume, the whole slices that hold `wanted`, which counts in its stacked slices.
pub fn read_slices(
    name: &str,
    field: &FieldType,
    array: &TensorView,
    (part, wanted): (Cuboid, Region),
    isa: Isa,
) -> Result<Decoded, Fault> {
    let height = part.size[1];
    let slices = wanted.corner[0] / height..wanted.along(0).end.div_ceil(height);
    let region =
        Region { corner: [slices.start * height, wanted.corner[1]], size: [slices.len() * height, wanted.size[1]] };
    let read = part.part(Cuboid::spanning([slices, 0..height, wanted.along(1)]));
    let admitted = limits::IMAGE.admit(&[region.area(), field.channels, array.dtype.size()]);
    let admitted =
        admitted.map_err(|fault| fault.within(format_args!("the steps need {} of it", show_sides(read.size))));
    let pixels = admitted.and_then(|_| array.read_box(read)).map_err(|fault| fault.in_field(name))?;
    check_range(name, field, &pixels.view().with_nodata(array.nodata), isa)?;
    Ok(Decoded { region, pixels })
}
