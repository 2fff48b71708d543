//! Holds one array to its field's type, and turns it into a value.

use crate::array::{Cuboid, DType, Fault, Region, Shape, Tensor, TensorView, stacked};
use crate::graph::{ANY_LENGTH, FieldType, Form, Holds, Kind, Nodata, counted, limits, show_sides, show_size};
use crate::kernels::pixel::reduce::extremes;
use crate::kernels::simd::Isa;
use crate::plan::field::annotations::{Annotation, GivenArray, Outside};
use crate::plan::field::kind::Made;
use crate::plan::field::value::GivenMask;
use crate::plan::image::map::Level;
use crate::plan::volume::{Grid, Volume};
use crate::plan::{History, Image, Map, Primitive, Raster, Value};
use std::sync::Arc;

/// Values may overshoot a declared range by this share of it.
const RANGE_SLACK: f64 = 1e-3;

/// The `inputs` line that would take `array`.
pub fn fitting_line(name: &str, array: &TensorView, kind: Option<Kind>) -> String {
    let dtype = array.dtype;
    let shape = &array.shape[..];
    let kind = kind.map_or_else(
        || match shape {
            [_, 4] if name.contains("box") => "boxes",
            [_, _, 2] if name.contains("polygon") => "polygons",
            [3, 3] if name.contains("intrinsics") => "intrinsics",
            [_, 2 | 3] if name.contains("point") => "keypoints",
            [_, _] if !dtype.is_float() && !name.contains("image") => "mask",
            [_, _] | [_, _, _] => "image",
            _ => "label",
        },
        Kind::name,
    );
    let keys = match (kind, shape) {
        ("image" | "map", [_, _] | [_, _, _]) if DType::PIXELS.contains(&dtype) => {
            format!(", channels: {}, dtype: {dtype}", shape.get(2).unwrap_or(&1))
        }
        ("image" | "map", [_, _] | [_, _, _]) => {
            return format!(
                "convert it to float32 and declare `inputs: {{{name}: {{kind: {kind}, channels: {}, dtype: \
                 float32}}}}`",
                shape.get(2).unwrap_or(&1)
            );
        }
        ("mask", _) if dtype.is_float() => return "convert it to integers, or declare it with `kind: map`".to_string(),
        ("mask" | "label", _) => format!(", dtype: {dtype}"),
        _ => String::new(),
    };
    format!("declare `inputs: {{{name}: {{kind: {kind}{keys}}}}}`")
}

/// For vectors that come in another dtype or range. Without `holds`, or clipped, they would be wrong.
fn advice_on_vectors(name: &str, holds: Holds) -> String {
    let written = if holds == Holds::NormalsYUp { "normals y up" } else { holds.name() };
    if holds.is_normals() {
        format!(
            "normals in 8 bits are `inputs: {{{name}: {{kind: image, holds: {written}}}}}`; for others, set `dtype`, and \
`range` to the values that stand for -1 and 1"
        )
    } else {
        format!("convert it to shifts in pixels, in the declared dtype and range, and keep `holds: {written}`")
    }
}

/// What makes a declared field and `array` fit, if their channels or dtypes differ.
pub fn way_to_fit(name: &str, array: &TensorView, field: &FieldType) -> String {
    match field.holds {
        None => fitting_line(name, array, Some(field.kind)),
        Some(holds) if array.shape.get(2).unwrap_or(&1) != &field.channels => {
            format!("give {} on a last axis, as {} must have", counted(field.channels, "channel"), holds.name())
        }
        Some(holds) => advice_on_vectors(name, holds),
    }
}

#[derive(Clone)]
pub enum Provenance {
    /// The sample's place in the batch, and the array's in the sample.
    Given([usize; 2]),
    Returned(Arc<Tensor>),
}

pub struct InputArray<'s> {
    pub name: &'s str,
    pub field: &'s FieldType,
    pub array: TensorView<'s>,
    origin: Provenance,
    /// For one frame of a clip: the byte at which it begins.
    frame_offset: Option<usize>,
}

impl<'s> InputArray<'s> {
    pub fn new(name: &'s str, field: &'s FieldType, array: TensorView<'s>, origin: Provenance) -> InputArray<'s> {
        InputArray { name, field, array, origin, frame_offset: None }
    }

    /// With ids in place of a mask's `colors`.
    pub fn with_ids(self) -> Result<InputArray<'s>, Fault> {
        let ids = self.field.ids_of_colours(&self.array).map_err(|fault| fault.in_field(self.name))?;
        let Some(ids) = ids else { return Ok(self) };
        let origin = Provenance::Returned(Arc::new(ids.view().to_tensor()));
        Ok(InputArray { array: ids.into(), origin, ..self })
    }

    /// `None` unless it is a whole clip. There is at least one frame.
    fn frames(&self) -> Result<Option<impl Iterator<Item = InputArray<'s>>>, Fault> {
        let Some(declared) = self.field.frames().filter(|_| self.frame_offset.is_none()) else { return Ok(None) };
        let shape = &self.array.shape;
        let least = if self.field.kind == Kind::Label { 1 + usize::from(self.field.of.is_some()) } else { 3 };
        let is_one_picture = self.field.kind.is_picture() && self.field.channels > 1 && shape.len() == 3;
        if shape.len() < least || is_one_picture || !(1..=limits::GIVEN_FRAMES).contains(&shape[0]) {
            return Err(self.mismatch(&self.field.to_string(), "put its frames on a first axis"));
        }
        if declared != ANY_LENGTH && declared != shape[0] {
            return Err(self.mismatch(&self.field.to_string(), "declare `frames: any`, and add a `sample frames` step"));
        }
        let frame = |(i, array)| {
            let frame_offset = Some(i * self.array.slice_len());
            InputArray { array, origin: self.origin.clone(), frame_offset, ..*self }
        };
        Ok(Some(self.array.split().enumerate().map(frame)))
    }

    /// It must have a row for each object of `owner`.
    pub fn check_rows(&self, owner: &InputArray) -> Result<(), Fault> {
        let own = &self.array.shape;
        let (frames, objects) =
            owner.array.shape.split_at(usize::from(owner.field.is_clip).min(owner.array.shape.len()));
        let rows = owner.field.kind.coordinates().map_or(0, |kind| kind.rows_in(objects));
        if own.starts_with(frames) && own.get(frames.len()) == Some(&rows) {
            return Ok(());
        }
        let each = frames.first().map_or(String::new(), |count| format!(", in each of {count} frames"));
        Err(self.mismatch(&format!("a row for each of the {rows} of `{}`{each}", owner.name), "give equally many"))
    }

    fn mismatch(&self, expected: &str, fix: &str) -> Fault {
        let InputArray { name, array, .. } = self;
        Fault::mismatch(format!(
            "`{name}` is {} {:?}, but the config expects {expected}; {fix}",
            array.dtype, array.shape
        ))
    }

    fn input(&self, shape: Shape, dtype: DType, offset: usize) -> Image {
        let offset = offset + self.frame_offset.unwrap_or(0);
        let primitive = match &self.origin {
            &Provenance::Given([sample, field]) if self.field.volume.is_some() && self.array.is_deferred() => {
                Primitive::Unread { sample, field, part: Cuboid::whole([0, 1, 2].map(|axis| self.array.shape[axis])) }
            }
            &Provenance::Given([sample, field]) => Primitive::Input { sample, field, offset },
            Provenance::Returned(tensor) => Primitive::Stored(tensor.clone(), offset),
        };
        Image::new(shape, dtype, primitive)
    }

    pub fn volume_size(&self) -> Result<[usize; 3], Fault> {
        let InputArray { name, field, array, .. } = self;
        let refuse = |fix: &str| Err(self.mismatch(&field.to_string(), fix));
        let (size, channels) = match array.shape[..] {
            [depth, height, width] => ([depth, height, width], 1),
            [depth, height, width, channels] => ([depth, height, width], channels),
            _ => return refuse("give one sample's volume as [D, H, W], with any channels last"),
        };
        let dtype = array.dtype;
        if channels != field.channels && array.shape.len() == 4 && size[0] == field.channels {
            refuse("it seems to be [C, D, H, W]: move the channels last")
        } else if channels != field.channels && field.kind == Kind::Mask {
            refuse("give one id for each voxel, or declare it with `kind: map`")
        } else if channels != field.channels {
            refuse(&format!("declare `channels: {channels}` in `inputs.{name}`"))
        } else if Some(dtype) != field.dtype {
            let may_be_declared =
                if field.kind == Kind::Mask { !dtype.is_float() } else { DType::PIXELS.contains(&dtype) };
            let or = if may_be_declared {
                format!(", or declare `dtype: {dtype}` in `inputs.{name}`")
            } else {
                String::new()
            };
            refuse(&format!("convert it{or}"))
        } else if size.iter().any(|side| !(1..=limits::SIDE).contains(side)) || stacked(size)[0] > u32::MAX as usize {
            let limit = format!("a side must be from 1 to {}, and the depth times the height below 2^32", limits::SIDE);
            Err(Fault::mismatch(format!("`{name}` is {}; {limit}", show_sides(size))))
        } else if field.volume.as_ref().and_then(|volume| volume.size).is_some_and(|declared| declared != size) {
            refuse(&format!("correct `size` in `inputs`, or remove it; this one has `size: {size:?}`"))
        } else {
            Ok(size)
        }
    }

    /// For a volume whose size has been checked.
    pub fn volume(&self, grid: Grid) -> Value {
        let mut value = self.raster(stacked(grid.size));
        if let Value::Raster(raster) = &mut value {
            raster.interpolation = self.field.interpolation.or(raster.interpolation);
            raster.volume = Some(Arc::new(Volume { grid, moves: Some(Vec::new()) }));
        }
        value
    }

    pub fn raster_size(&self) -> Result<[usize; 2], Fault> {
        if let Some(first) = self.frames()?.and_then(|mut frames| frames.next()) {
            return first.raster_size();
        }
        let InputArray { name, field, array, .. } = self;
        let axes = &array.shape[..];
        let is_mask = field.kind == Kind::Mask;
        let (size, channels) = match (axes, field.of.is_some()) {
            (&[_, height, width], true) => ([height, width], 1),
            (&[height, width], false) => ([height, width], 1),
            (&[height, width, channels], false) if !is_mask || channels == 1 => ([height, width], channels),
            (_, true) => return Err(self.mismatch("[K, H, W]", "give one mask for each box")),
            _ => {
                let expected = if is_mask { "[H, W]" } else { "[H, W, C]" };
                return Err(self.mismatch(expected, "give one sample's array in that shape"));
            }
        };
        // A decoder gives floats where a mask band says which pixels are missing.
        let is_widened = array.alignment.as_ref().is_some_and(|told| told.is_masked);
        if channels != field.channels || (Some(array.dtype) != field.dtype && !is_widened) {
            let fix = match axes {
                [first, _, _] if *first == field.channels && channels != field.channels => {
                    "it seems to be [C, H, W]: move the channels last".into()
                }
                [_, last] if *last == field.channels && !is_mask && *last > 1 => {
                    "it seems to be a row of one image: put the samples of a batch on a first axis".into()
                }
                _ if field.volume.is_some() => "convert it, or correct `channels` and `dtype` in `inputs`".into(),
                _ => way_to_fit(name, array, field),
            };
            return Err(self.mismatch(&field.to_string(), &fix));
        }
        if size.iter().any(|side| !(1..=limits::SIDE).contains(side)) {
            return Err(Fault::mismatch(format!(
                "`{name}` is {}; a side must be from 1 to the limit of {} pixels",
                show_size(size),
                limits::SIDE
            )));
        }
        if field.size().is_some_and(|declared| declared != size) {
            let fix = format!("correct `size` in `inputs`, or remove it; this one has `size: {size:?}`");
            return Err(self.mismatch(&field.to_string(), &fix));
        }
        Ok(size)
    }

    fn raster(&self, size: [usize; 2]) -> Value {
        let field = self.field;
        let dtype = self.array.dtype;
        if field.kind != Kind::Mask {
            let image = self.input(Shape::new(size, field.channels), dtype, 0);
            let FieldType { interpolation, scale, .. } = *field;
            let nodata = nodata_of(field, &self.array);
            let raster = Raster::new(nodata.map_or(image.clone(), |nodata| image.with_nan_for(nodata)));
            let holds_vectors = field.holds_shifts();
            let normals = field.normals();
            // A vector of 0 would say that nothing moves.
            let outside = field.fill.unwrap_or(if holds_vectors {
                f64::NAN
            } else {
                normals.map_or(0.0, |normals| normals.zero)
            });
            let fill = (field.kind == Kind::Map).then(|| vec![outside as f32; field.channels]);
            return Value::Raster(Raster { interpolation, fill, scale, nodata, holds_vectors, normals, ..raster });
        }
        let shape = Shape::new(size, dtype.size());
        let rules = |image| Raster { scale: field.scale, ..Raster::mask(image, dtype, field.fill.unwrap_or(0.0)) };
        let ids = |offset: usize| field.threshold.into_iter().fold(self.input(shape, DType::U8, offset), thresholded);
        if field.of.is_none() {
            let image = ids(0);
            let given = GivenMask { image: image.clone(), census: self.array.census.clone() };
            return Value::Raster(Raster { given: Some(Arc::new(given)), ..rules(image) });
        }
        let mask = |offset: usize| {
            let mask = ids(offset);
            let whole = Region::whole(size);
            mask.zero_outside(self.array.deferred_at(offset).map_or(Some(whole), |outline| outline.support(whole)))
        };
        let masks = (0..self.array.shape[0]).map(|i| mask(i * shape.elements())).collect();
        Value::Instances {
            masks,
            origins: Vec::new(),
            blank: rules(Image::filled(size, vec![0.0; dtype.size()], DType::U8)),
        }
    }

    /// Values that have no place, as one row of pixels.
    fn row(&self) -> Image {
        let len = self.array.shape.iter().product::<usize>() / self.field.channels;
        self.input(Shape::new([1, len], self.field.channels), self.array.dtype, 0)
    }

    pub fn value(&self, canvas: [usize; 2]) -> Result<Value, Fault> {
        if let Some(frames) = self.frames()? {
            return frames.map(|one| one.value(canvas)).collect::<Result<_, _>>().map(Value::Views);
        }
        let InputArray { name, field, array, .. } = self;
        Ok(match field.kind.form() {
            _ if field.volume.is_some() => self.volume(Grid { size: self.volume_size()?, spacing: None }),
            Form::Image | Form::Map | Form::Mask => self.raster(canvas.map(|side| side * field.scale)),
            Form::Coordinates(kind) => {
                let mismatch = &|fix: &str| self.mismatch(&field.to_string(), fix);
                let coordinates = kind.read(&GivenArray { name, array, canvas, rules: &field.rules, mismatch })?;
                Value::Annotation(Annotation { canvas, history: History::Unrecorded, coordinates })
            }
            Form::Label => self.label()?,
            Form::Text if array.dtype == DType::U8 && array.shape.len() == 1 => {
                Value::Array(Arc::new(array.to_tensor()))
            }
            Form::Text => return Err(self.mismatch("text", "give a string")),
            Form::Made(Made::Values) => Value::Values(self.row()),
            Form::Made(Made::Gradients) => Value::Gradients(self.row()),
            Form::Made(Made::Positions) => Value::Positions(Arc::new(array.to_tensor())),
            Form::Made(Made::Array) => Value::Array(Arc::new(array.to_tensor())),
        })
    }

    fn label(&self) -> Result<Value, Fault> {
        let holds_classes = !self.array.dtype.is_float() && (self.array.shape.is_empty() || self.field.of.is_some());
        if let Some(classes) = self.field.classes.filter(|_| holds_classes)
            && let Some(class) = self.array.values().find(|class| !(0.0..classes as f64).contains(class))
        {
            return Err(Fault::mismatch(format!(
                "`{}` is class {class}, but there are {classes}, counted from 0; correct it, or `classes`",
                self.name
            )));
        }
        Ok(Value::Array(Arc::new(self.array.to_tensor())))
    }
}

/// The channels of `bytes` are those of a mask's ids, the lowest first.
fn thresholded(bytes: Image, threshold: u16) -> Image {
    let count = bytes.channels();
    let ids = bytes.map(Map::Matrix(vec![[1.0, 256.0][..count].to_vec()]));
    let step = Level::linear(1.0, 1.0 - f64::from(threshold)).then(&Level::clamp([0.0, 1.0]));
    let lowest_byte = Map::Matrix([vec![1.0], vec![0.0]][..count].to_vec());
    Image::new(bytes.shape, DType::U8, Primitive::Map(ids.map(Map::uniform(step, 1)), lowest_byte))
}

/// NaN if a file names no number: what a step exposes of it is missing all the same.
fn nodata_of(field: &FieldType, array: &TensorView) -> Option<f32> {
    field
        .nodata
        .map(|nodata| if let Nodata::Value(value) = nodata { value as f32 } else { array.nodata.unwrap_or(f32::NAN) })
}

/// The range that an input's values are clipped to, if they are not refused outside it.
pub fn clipping_range(field: &FieldType) -> Option<[f64; 2]> {
    field.range.filter(|_| field.rules.outside == Some(Outside::Clip))
}

/// A deferred image has no bytes yet, and passes.
pub fn check_range(name: &str, field: &FieldType, array: &TensorView, isa: Isa) -> Result<(), Fault> {
    let Some([black, white]) = field.range.filter(|&range| Some(range) != array.dtype.limits()) else { return Ok(()) };
    let [mut low, mut high] = extremes(isa, array.dtype, array.bytes()).map(f64::from);
    if let Some(nodata) = nodata_of(field, array)
        .map(f64::from)
        .filter(|&nodata| (nodata == low || nodata == high) && !(black..=white).contains(&nodata))
    {
        let valid = array.values().filter(|&value| value != nodata && value.is_finite());
        [low, high] = valid.fold([white, black], |[low, high], value| [low.min(value), high.max(value)]);
    }
    let slack = (white - black) * RANGE_SLACK;
    if low < black - slack || high > white + slack {
        let usual = || "correct `range` in `inputs`, or add `outside: clip` there".to_string();
        let fix = field.holds.map_or_else(usual, |holds| advice_on_vectors(name, holds));
        return Err(Fault::mismatch(format!(
            "`{name}` has values from {low} to {high}, outside its range {black}..{white}; {fix}"
        )));
    }
    Ok(())
}
