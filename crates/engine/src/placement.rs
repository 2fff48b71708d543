//! Where an output lies in its input, and the way there and back for other arrays.

use super::batch::{Field, Sample, SamplePlan};
use super::collate::{part, views_of};
use super::context::Engine;
use super::error::DataError;
use super::exec::pixel_cache::PixelCache;
use super::extras::{matrix, moves_of};
use super::input_array::{InputArray, Provenance};
use super::planner::{Planner, Request};
use super::volume_placement::VolumeWay;
use super::write::write_part;
use crate::array::{DType, Fault, Region, Tensor, TensorView, within_memory};
use crate::graph::{ANY_LENGTH, Extent, FieldType, Form, Kind, OutputSpec, limits, show_size};
use crate::plan::field::annotations::{Annotation, Outside};
use crate::plan::field::follow::undo;
use crate::plan::field::history::{Move, matrix_back};
use crate::plan::field::ragged;
use crate::plan::{Interpolation, Value};

const NAME: &str = "array";

/// How one output of one sample was cut, turned and scaled from its input.
#[derive(Clone)]
pub struct Placement {
    engine: Engine,
    field: FieldType,
    moves: Vec<Move>,
    /// The output's.
    canvas: [usize; 2],
    /// In place of `moves`, for a volume.
    volume: Option<VolumeWay>,
}

pub fn placements(
    engine: &Engine,
    sample: &Sample,
    request: Request,
) -> Result<Vec<(String, Vec<Placement>)>, DataError> {
    let samples = std::slice::from_ref(sample);
    let request = Request { records_history: true, ..request };
    let plan = within_memory(|| Planner { engine, samples, request }.plan())?.remove(0);
    let of_field = |(spec, value): (&OutputSpec, &Value)| {
        let OutputSpec { name, field, .. } = spec;
        let of_view = |view: &Value| {
            let volume = VolumeWay::of(name, view).transpose()?;
            let moves = if volume.is_some() { Vec::new() } else { moves_of(name, view)? };
            let canvas = view.canvas().unwrap_or_default();
            Ok(Placement { engine: engine.clone(), field: field.clone(), moves, canvas, volume })
        };
        let views = views_of(value, field).1.into_iter().map(of_view).collect::<Result<_, DataError>>()?;
        Ok((spec.batch_name().to_string(), views))
    };
    let spatial = engine.phase(request, samples).graph.outputs.iter().filter(|spec| spec.field.kind.is_spatial());
    spatial.filter_map(|spec| Some((spec, plan.fields.get(&spec.name)?))).map(of_field).collect()
}

/// The field `source matrix`.
pub fn matrices(
    spec: &OutputSpec,
    source_scale: usize,
    samples: &[Sample],
    plans: &[SamplePlan],
) -> Result<Field, DataError> {
    let mut numbers = Vec::<f64>::new();
    let mut axes = Vec::new();
    for (plan, value) in plans.iter().filter_map(|plan| Some((plan, plan.fields.get(&spec.name)?))) {
        let views;
        (axes, views) = views_of(value, &spec.field);
        for view in views {
            let matrix = matrix(spec, view, source_scale, "metadata");
            numbers.extend(matrix.map_err(|fault| samples[plan.place].error(None, fault))?.buffer.elements::<f64>());
        }
    }
    let side = if spec.field.volume.is_some() { 4 } else { 3 };
    Ok(Field::Stacked(Tensor::from_slice([&[plans.len()], &axes[..], &[side, side]].concat(), &numbers)))
}

/// For coordinates that may leave in another shape than they came in.
fn written_anew(value: &Value, field: &FieldType) -> Result<Tensor, DataError> {
    let mut frames = Vec::new();
    for leaf in value.leaves() {
        let Value::Annotation(Annotation { coordinates, canvas, .. }) = leaf else { continue };
        frames.push(coordinates.write(&Vec::from_iter(0..coordinates.count()), *canvas, &field.rules)?);
    }
    let mut all = ragged::rows_of(&Vec::from_iter(&frames))?;
    if field.is_clip {
        all.shape.splice(0..1, [frames.len(), frames[0].shape[0]]);
    }
    Ok(all)
}

impl Placement {
    /// From `(x, y, 1)` in the output to the input, row by row. `None` if a step has bent the picture,
    /// and for a volume.
    pub fn matrix(&self) -> Option<[[f64; 3]; 3]> {
        matrix_back(&self.moves, self.field.scale).filter(|_| self.volume.is_none()).map(|matrix| matrix.0)
    }

    /// The same for a volume, from `(x, y, z, 1)`. `None` for a picture.
    pub fn volume_matrix(&self) -> Option<[[f64; 4]; 4]> {
        self.volume.as_ref()?.matrix()
    }

    /// Takes an array that lies in the output to the input. Where the output shows nothing, a map is NaN, a mask its
    /// `fill` and an image 0. Boxes, polygons and keypoints keep all their rows.
    ///
    /// `kind` is this field's own unless it is given. Formats, fills and flip pairs are those of the config's first
    /// input of that kind.
    pub fn to_input<'a>(&self, array: impl Into<TensorView<'a>>, kind: Option<Kind>) -> Result<Tensor, DataError> {
        self.carry(array.into(), kind, true)
    }

    /// Moves an array that lies in the input as the pipeline moved this field. The rest is as for
    /// [`to_input`](Placement::to_input).
    pub fn to_output<'a>(&self, array: impl Into<TensorView<'a>>, kind: Option<Kind>) -> Result<Tensor, DataError> {
        self.carry(array.into(), kind, false)
    }

    /// The lengths of the axes of views that it is one of.
    pub fn views(&self) -> &[usize] {
        &self.field.axes[..self.field.axes.len() - usize::from(self.field.is_clip)]
    }

    /// What the config says of such arrays, with the shape and the dtype of this one.
    fn type_of(&self, array: &TensorView, kind: Kind, size: [usize; 2]) -> Result<FieldType, Fault> {
        let shape = &array.shape[..];
        let lacks_channels = shape.ends_with(&size) && (shape.len() == 2 || !shape[..shape.len() - 1].ends_with(&size));
        let channels = if kind.is_picture() && !lacks_channels { shape.last().copied().unwrap_or(1) } else { 1 };
        let is_alike = |field: &&FieldType| field.kind == kind && (kind != Kind::Map || field.channels == channels);
        let inputs = self.engine.loaded.phase(0).graph.inputs.values();
        let plain = FieldType {
            interpolation: (kind == Kind::Map).then_some(Interpolation::Bilinear),
            ..FieldType::new(kind, array.dtype, channels)
        };
        let mut field = [&self.field].into_iter().chain(inputs).find(is_alike).cloned().unwrap_or(plain);
        field.rules.outside = Some(Outside::Clip);
        field.rules.is_owned = false;
        let has_size = lacks_channels || shape[..shape.len().saturating_sub(1)].ends_with(&size);
        let own_axes = match kind.form() {
            Form::Coordinates(kind) => {
                kind.adapt(&mut field.rules, shape);
                usize::from(kind.has_rows()) + kind.axes(&field.rules).len()
            }
            _ if !has_size => {
                let message =
                    format!("the array is {shape:?}, and the picture that it must lie on is {}", show_size(size));
                return Err(Fault::mismatch(format!("{message}; give it that size, with any channels last")));
            }
            Form::Image | Form::Map if !DType::PIXELS.contains(&array.dtype) => {
                return Err(Fault::mismatch(format!("pixels cannot be {}; convert them to float32", array.dtype)));
            }
            Form::Mask if array.dtype.is_float() => {
                return Err(Fault::mismatch("a mask has integers; use the kind `map`"));
            }
            _ => 3 - usize::from(lacks_channels),
        };
        // Frames, a stack of masks and each object's keypoints are all moved one by one.
        let is_clip = shape.len() > own_axes;
        let axes = vec![ANY_LENGTH; usize::from(is_clip)];
        let dtype = Some(if kind.is_raster() { array.dtype } else { DType::F32 });
        let scale = self.field.scale;
        Ok(FieldType { dtype, channels, axes, is_clip, of: None, extent: Extent::Open, scale, ..field })
    }

    fn carry(&self, array: TensorView, kind: Option<Kind>, is_back: bool) -> Result<Tensor, DataError> {
        let kind = Some(kind.unwrap_or(self.field.kind)).filter(|kind| kind.is_spatial());
        let kind = kind
            .ok_or_else(|| Fault::usage("only images, maps, masks and coordinates have a place; name such a kind"))?;
        if let Some(volume) = &self.volume {
            return within_memory(|| Ok(volume.carry(&self.engine, &self.field, array, kind, is_back)?));
        }
        let first = self.moves.first().map_or(self.canvas, |(canvas, _)| *canvas);
        let (from, to) = if is_back { (self.canvas, first) } else { (first, self.canvas) };
        let [from_size, to_size] = [from, to].map(|canvas| canvas.map(|side| side * self.field.scale));
        let field = self.type_of(&array, kind, from_size)?;
        let dtype = if is_back && kind == Kind::Map { DType::F32 } else { field.dtype.unwrap_or(DType::F32) };
        let mut shape = array.shape.clone();
        if kind.is_raster() {
            shape.splice(usize::from(field.is_clip)..usize::from(field.is_clip) + 2, to_size);
        }
        if shape.contains(&0) {
            return Ok(Tensor::zeros(dtype, shape));
        }
        within_memory(|| {
            let given = InputArray::new(NAME, &field, array.clone(), Provenance::Given([0, 0]));
            kind.is_raster().then(|| given.raster_size()).transpose()?;
            let mut value = given.value(from)?;
            for value in value.leaves_mut() {
                match is_back {
                    true => undo(&self.moves, value, kind == Kind::Map),
                    false => self.moves.iter().for_each(|(_, geometry)| geometry.apply(value)),
                }
            }
            if !kind.is_raster() && (kind.is_ragged() || !kind.is_annotation()) {
                return written_anew(&value, &field);
            }
            let spec = OutputSpec::plain(NAME, field.clone(), Some(dtype), false);
            limits::BATCH.admit(&[&shape[..], &[dtype.size()]].concat())?;
            let samples = [Sample::new(0).with(NAME, array.clone())];
            let mut result = Tensor::zeros(dtype, shape);
            let mut start = 0;
            for value in value.leaves() {
                let part = part(&spec, value, Some((0..value.objects()).collect()), None)?;
                let cache = PixelCache::new(&samples);
                let outputs: Vec<_> = part.images().iter().map(|image| (image, Region::whole(image.size()))).collect();
                let mut executor = self.engine.executor.start(&cache, &outputs);
                start += write_part(executor.as_mut(), &part, &mut result.buffer.bytes_mut()[start..])?;
            }
            Ok(result)
        })
    }
}
