//! Where an output volume lies in its input, and the way there and back for other arrays.

use super::batch::Sample;
use super::collate::part;
use super::context::Engine;
use super::exec::pixel_cache::PixelCache;
use super::input_array::{InputArray, Provenance};
use super::write::write_part;
use crate::array::{DType, Fault, Region, Tensor, TensorView};
use crate::graph::{FieldType, Kind, OutputSpec, VolumeType, limits, show_sides};
use crate::plan::volume::grid::matrix_back;
use crate::plan::volume::{Grid, Move};
use crate::plan::{Interpolation, Raster, Value};

const NAME: &str = "array";

#[derive(Clone)]
pub struct VolumeWay {
    moves: Vec<Move>,
    /// The output's.
    grid: Grid,
}

impl VolumeWay {
    /// `None` for what is no volume.
    pub fn of(name: &str, value: &Value) -> Option<Result<VolumeWay, Fault>> {
        let Value::Raster(Raster { volume: Some(volume), .. }) = value else { return None };
        let none = || {
            Fault::usage(format!(
                "`{name}` has no way back to the input, as a step of yours has moved it; use a config without that step"
            ))
        };
        Some(volume.moves.clone().map(|moves| VolumeWay { moves, grid: volume.grid }).ok_or_else(none))
    }

    /// The input's.
    pub fn source(&self) -> Grid {
        self.moves.first().map_or(self.grid, |one| one.from)
    }

    pub fn matrix(&self) -> Option<[[f64; 4]; 4]> {
        matrix_back(&self.moves).map(|matrix| matrix.for_users())
    }

    /// `own` is the output's type, and `engine` has the rules for other kinds.
    pub fn carry(
        &self,
        engine: &Engine,
        own: &FieldType,
        array: TensorView,
        kind: Kind,
        is_back: bool,
    ) -> Result<Tensor, Fault> {
        let first = self.source();
        let (from, to) = if is_back { (self.grid, first) } else { (first, self.grid) };
        let inputs = engine.loaded.phase(0).graph.inputs.values();
        let field = type_of(&array, kind, from.size, [own].into_iter().chain(inputs))?;
        let dtype = if is_back && kind == Kind::Map { DType::F32 } else { array.dtype };
        let shape = [&to.size[..], &array.shape[3..]].concat();
        limits::BATCH.admit(&[&shape[..], &[dtype.size()]].concat())?;
        let mut value = InputArray::new(NAME, &field, array.clone(), Provenance::Given([0, 0])).volume(from);
        if let Value::Raster(raster) = &mut value {
            if is_back && kind == Kind::Map {
                raster.fill = Some(vec![f32::NAN]);
            }
            match is_back {
                true => self.moves.iter().rev().for_each(|one| raster.follow(&one.inverse(), false)),
                false => self.moves.iter().for_each(|one| raster.follow(one, true)),
            }
        }
        let part = part(&OutputSpec::plain(NAME, field.clone(), Some(dtype), false), &value, None, None)?;
        let samples = [Sample::new(0).with(NAME, array)];
        let cache = PixelCache::new(&samples);
        let outputs: Vec<_> = part.images().iter().map(|image| (image, Region::whole(image.size()))).collect();
        let mut result = Tensor::zeros(dtype, shape);
        write_part(engine.executor.start(&cache, &outputs).as_mut(), &part, result.bytes_mut())?;
        Ok(result)
    }
}

/// What the first of `fields` that is alike says of such arrays, with the shape and the dtype of this one.
fn type_of<'f>(
    array: &TensorView,
    kind: Kind,
    size: [usize; 3],
    mut fields: impl Iterator<Item = &'f FieldType>,
) -> Result<FieldType, Fault> {
    let shape = &array.shape[..];
    let channels = shape.get(3).copied().unwrap_or(1);
    let most_channels = if kind == Kind::Mask { 1 } else { limits::CHANNELS };
    if !kind.is_raster() {
        return Err(Fault::usage("a volume carries only images, maps and masks; name one of those kinds"));
    } else if !shape.starts_with(&size) || shape.len() > 4 || !(1..=most_channels).contains(&channels) {
        let message = format!("the array is {shape:?}, and the volume that it must lie on is {}", show_sides(size));
        return Err(Fault::mismatch(format!(
            "{message}; give it that size, with the channels of an image or a map last"
        )));
    } else if kind == Kind::Mask && array.dtype.is_float() {
        return Err(Fault::mismatch("a mask has integers; use the kind `map`"));
    } else if kind != Kind::Mask && !DType::PIXELS.contains(&array.dtype) {
        return Err(Fault::mismatch(format!("voxels cannot be {}; convert them to float32", array.dtype)));
    }
    let alike = fields.find(|field| field.kind == kind && field.channels == channels);
    let usual = (kind == Kind::Map).then_some(Interpolation::Bilinear);
    Ok(FieldType {
        volume: Some(VolumeType::default()),
        fill: alike.and_then(|field| field.fill),
        interpolation: alike.map_or(usual, |field| field.interpolation),
        ..FieldType::new(kind, array.dtype, channels)
    })
}
