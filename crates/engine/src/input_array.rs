//! Holds one array to its field's type, and turns it into a value.

use crate::array::{DType, Fault, Region, Shape, Tensor, TensorView};
use crate::graph::{ANY_LENGTH, BoxRules, FieldType, Kind, Nodata, limits, show_size};
use crate::kernels::pixel::reduce::extremes;
use crate::kernels::simd::Isa;
use crate::plan::field::annotations::{Keypoint, Keypoints, Outside};
use crate::plan::image::warp::bounds_of;
use crate::plan::{BoundingBox, BoxFormat, Boxes, History, Image, Primitive, Raster, Value};
use std::sync::Arc;

/// Coordinates may overshoot the picture by this share of its side, as rounded label files do.
const COORDINATE_SLACK: f64 = 1e-3;
/// Values may overshoot a declared range by this share of it.
const RANGE_SLACK: f64 = 1e-3;

/// The `inputs` line that would take `array`.
pub fn fitting_line(name: &str, array: &TensorView, kind: Option<Kind>) -> String {
    let dtype = array.dtype;
    let shape = &array.shape[..];
    let kind = kind.map_or_else(
        || match shape {
            [_, 4] if name.contains("box") => "boxes",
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

#[derive(Clone)]
pub enum Origin {
    /// The sample's place in the batch, and the array's in the sample.
    Given([usize; 2]),
    Returned(Arc<Tensor>),
}

pub struct InputArray<'s> {
    pub name: &'s str,
    pub field: &'s FieldType,
    pub array: TensorView<'s>,
    origin: Origin,
    /// For one frame of a clip: the byte at which it begins.
    frame_offset: Option<usize>,
}

impl<'s> InputArray<'s> {
    pub fn new(name: &'s str, field: &'s FieldType, array: TensorView<'s>, origin: Origin) -> InputArray<'s> {
        InputArray { name, field, array, origin, frame_offset: None }
    }

    /// `None` unless it is a whole clip. There is at least one frame.
    fn frames(&self) -> Result<Option<impl Iterator<Item = InputArray<'s>>>, Fault> {
        let Some(declared) = self.field.frames().filter(|_| self.frame_offset.is_none()) else { return Ok(None) };
        let shape = &self.array.shape;
        let least = if self.field.kind == Kind::Label { 2 } else { 3 };
        let is_one_picture = self.field.kind.is_picture() && self.field.channels > 1 && shape.len() == 3;
        if shape.len() < least || is_one_picture || !(1..=limits::FRAMES).contains(&shape[0]) {
            return Err(self.mismatch(&self.field.to_string(), "put its frames on a first axis"));
        }
        if declared != ANY_LENGTH && declared != shape[0] {
            return Err(self.mismatch(&self.field.to_string(), "declare `frames: any`, and add a `sample frames` step"));
        }
        let frame = |(i, array)| InputArray {
            array,
            origin: self.origin.clone(),
            frame_offset: Some(i * self.array.slice_len()),
            ..*self
        };
        Ok(Some(self.array.split().enumerate().map(frame)))
    }

    /// It must have a row for each box or keypoint of `owner`.
    pub fn check_rows(&self, owner: &InputArray) -> Result<(), Fault> {
        let own = &self.array.shape;
        let (frames, objects) =
            owner.array.shape.split_at(usize::from(owner.field.is_clip).min(owner.array.shape.len()));
        let rows = objects.iter().rev().skip(1).copied().reduce(|a, b| a * b).unwrap_or(0);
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
            &Origin::Given([sample, field]) => Primitive::Input { sample, field, offset },
            Origin::Returned(tensor) => Primitive::Stored(tensor.clone(), offset),
        };
        Image::new(shape, dtype, primitive)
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
                return Err(self
                    .mismatch(if is_mask { "[H, W]" } else { "[H, W, C]" }, "give one sample's array in that shape"));
            }
        };
        if channels != field.channels || Some(array.dtype) != field.dtype {
            let fix = match axes {
                [first, _, _] if *first == field.channels && channels != field.channels => {
                    "it seems to be [C, H, W]: move the channels last".into()
                }
                [_, last] if *last == field.channels && !is_mask && *last > 1 => {
                    "it seems to be a row of one image: put the samples of a batch on a first axis".into()
                }
                _ => fitting_line(name, array, Some(field.kind)),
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
            return Err(self.mismatch(
                &field.to_string(),
                &format!("correct `size` in `inputs`, or remove it; this one has `size: {size:?}`"),
            ));
        }
        Ok(size)
    }

    fn raster(&self, size: [usize; 2]) -> Value {
        let field = self.field;
        let dtype = self.array.dtype;
        if field.kind != Kind::Mask {
            let image = self.input(Shape::new(size, field.channels), dtype, 0);
            let interpolation = field.interpolation;
            let scale = field.scale;
            let nodata = nodata_of(field, &self.array);
            let raster = Raster::new(nodata.map_or(image.clone(), |nodata| image.with_nan_for(nodata)));
            let fill = (field.kind == Kind::Map).then(|| vec![field.fill.unwrap_or(0.0) as f32; field.channels]);
            return Value::Raster(Raster {
                interpolation,
                fill,
                scale,
                nodata,
                holds_vectors: field.holds.is_some(),
                ..raster
            });
        }
        let shape = Shape::new(size, dtype.size());
        let rules = |image| Raster { scale: field.scale, ..Raster::mask(image, dtype, field.fill.unwrap_or(0.0)) };
        if field.of.is_none() {
            return Value::Raster(rules(self.input(shape, DType::U8, 0)));
        }
        let mask = |offset: usize| {
            let mask = self.input(shape, DType::U8, offset);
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

    /// The rows of `[K, columns]`. An empty list has none.
    fn rows(&self, columns: &[usize]) -> Result<Vec<Vec<f64>>, Fault> {
        match self.array.shape[..] {
            [0] => Ok(Vec::new()),
            [_, len] | [_, _, len @ (2 | 3)] if columns.contains(&len) => {
                Ok(self.array.values().collect::<Vec<_>>().chunks(len).map(<[f64]>::to_vec).collect())
            }
            _ => Err(self.mismatch(
                &self.field.to_string(),
                "give one row for each, and put their classes in a field of kind `label`",
            )),
        }
    }

    fn boxes(&self, rules: BoxRules, canvas: [usize; 2]) -> Result<Value, Fault> {
        let read = |(i, row): (usize, &Vec<f64>)| {
            let side = |k: usize| canvas[1 - k % 2] as f64;
            let given = rules.format.read(row, rules.unit(canvas));
            // The corners of an oriented box may overhang when its object does not.
            let reach = given.rectangle.map_or(given.corners, |rectangle| bounds_of([rectangle.centre()]));
            let shares: [f64; 4] = std::array::from_fn(|k| reach[k] / side(k));
            let overhangs = !shares.iter().all(|share| (-COORDINATE_SLACK..=1.0 + COORDINATE_SLACK).contains(share));
            let problem = if !shares.iter().chain(row).all(|share| share.is_finite()) {
                "is not finite; correct it".to_string()
            } else if overhangs && rules.outside != Some(Outside::Clip) {
                format!(
                    "reaches outside the {} image; set `outside: clip` to cut it to the picture, or correct it",
                    show_size(canvas)
                )
            } else if shares[2] < shares[0]
                || shares[3] < shares[1]
                || (rules.format == BoxFormat::Cxcywhr && row[2].min(row[3]) < 0.0)
            {
                "has a negative size; correct it".to_string()
            } else if given.rectangle.is_some() && rules.outside != Some(Outside::Clip) {
                return Ok(given);
            } else {
                return Ok(BoundingBox { visibility: 1.0, ..given.cut_to(canvas) });
            };
            let row: Vec<f32> = row.iter().map(|&number| number as f32).collect();
            Err(Fault::mismatch(format!(
                "box {i} of `{}`, {row:?}, {problem}, or `format` and `normalized` in `inputs`",
                self.name
            )))
        };
        let items = self.rows(&[rules.format.columns()])?.iter().enumerate().map(read).collect::<Result<_, _>>()?;
        Ok(Value::Boxes(Boxes {
            canvas,
            items,
            min_size: rules.min_size,
            min_visibility: rules.min_visibility,
            fitted: Vec::new(),
            history: History::Unrecorded,
        }))
    }

    fn keypoints(&self, flip_pairs: &[[usize; 2]], canvas: [usize; 2]) -> Result<Value, Fault> {
        let rows = self.rows(&[2, 3])?;
        if let Some(i) = rows.iter().position(|row| row.iter().any(|number| !number.is_finite())) {
            return Err(Fault::mismatch(format!(
                "keypoint {i} of `{}` is not finite; give it visibility 0 and any coordinates",
                self.name
            )));
        }
        let per_object = match self.array.shape[..] {
            [_, per_object, _] => per_object,
            _ if self.field.of.is_some() => 1,
            _ => rows.len(),
        };
        if let Some(row) = flip_pairs.as_flattened().iter().find(|&&row| row >= per_object && !rows.is_empty()) {
            return Err(Fault::mismatch(format!(
                "`flip pairs` names row {row}, but `{}` has {per_object} rows; correct one of them",
                self.name
            )));
        }
        let items = rows
            .iter()
            .map(|row| Keypoint { at: [row[0], row[1]], visibility: row.get(2).copied().unwrap_or(1.0), lost: false })
            .collect();
        Ok(Value::Keypoints(Keypoints {
            canvas,
            items,
            has_visibility: self.array.shape.last() == Some(&3),
            flip_pairs: flip_pairs.into(),
            per_object,
            history: History::Unrecorded,
        }))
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
        match self.field.kind {
            Kind::Image | Kind::Map | Kind::Mask => Ok(self.raster(canvas.map(|side| side * self.field.scale))),
            Kind::Boxes => self.boxes(self.field.boxes, canvas),
            Kind::Keypoints => self.keypoints(&self.field.flip_pairs, canvas),
            Kind::Label => self.label(self.field.classes),
            Kind::Sampled | Kind::Statistics => Ok(Value::Values(self.row())),
            Kind::Gradients => Ok(Value::Gradients(self.row())),
            Kind::Positions => Ok(Value::Positions(Arc::new(self.array.to_tensor()))),
            _ => Ok(Value::Array(Arc::new(self.array.to_tensor()))),
        }
    }

    fn label(&self, classes: Option<usize>) -> Result<Value, Fault> {
        if let Some(classes) =
            classes.filter(|_| !self.array.dtype.is_float() && (self.array.shape.is_empty() || self.field.of.is_some()))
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

fn nodata_of(field: &FieldType, array: &TensorView) -> Option<f32> {
    field.nodata.and_then(|nodata| if let Nodata::Value(value) = nodata { Some(value as f32) } else { array.nodata })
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
        let fix = "correct `range` in `inputs`, or remove it and `clip` first";
        return Err(Fault::mismatch(format!(
            "`{name}` has values from {low} to {high}, outside its range {black}..{white}; {fix}"
        )));
    }
    Ok(())
}
