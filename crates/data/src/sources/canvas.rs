//! The size of a sample, before its arrays are checked.

use crate::engine::Sample;
use crate::settings::Settings;

/// The size of the grid on which a sample's draws are made.
pub fn canvas(settings: &Settings, sample: &Sample) -> Option<[usize; 2]> {
    sample.fields.iter().find_map(|(name, array)| {
        let field = settings.inputs.get(name).filter(|field| field.kind.is_raster())?;
        let sides = array.shape.get(field.axes.len() + usize::from(field.of.is_some())..)?.first_chunk::<2>()?;
        Some(sides.map(|side| side / field.scale))
    })
}
