//! Annotated objects, whatever their file's format, as the arrays of a sample.

use super::masks::ObjectMask;
use super::run_lengths::RunLengths;
use crate::array::{DType, Deferred, Fault, Region, Tensor, TensorView};
use crate::config::{Crowds, Source};
use crate::engine::Sample;
use crate::graph::{FieldType, Kind, limits, show_size};
use crate::plan::field::annotations::Detail;
use crate::plan::field::kind::polygons::array_of;
use crate::plan::field::outline::{self, Outline};
use crate::plan::image::warp::bounds_of;
use crate::plan::{BoundingBox, BoxFormat};
use crate::settings::Settings;
use crate::sources::canvas;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Object {
    pub class: i64,
    /// `[x0, y0, x1, y1]`
    pub corners: [f64; 4],
    /// Each is `x, y, x, y, …`.
    pub outlines: Vec<Vec<f64>>,
    /// Its mask is the union of these and the outlines.
    pub runs: Vec<RunLengths>,
    /// And of these stretches of pixels.
    pub pixels: Vec<Region>,
    /// `[x, y, visibility]`
    pub keypoints: Vec<[f64; 3]>,
    pub is_crowd: bool,
    /// The four corners of an oriented box, as `x, y, x, y, …`.
    pub oriented: Option<Vec<f64>>,
}

/// `[x0, y0, x1, y1]`
fn corners_of(region: Region) -> [f64; 4] {
    let [rows, columns] = [0, 1].map(|axis| region.along(axis));
    [columns.start, rows.start, columns.end, rows.end].map(|at| at as f64)
}

impl Object {
    /// That of a region which is to be ignored.
    pub const NO_CLASS: i64 = -1;

    /// Its box grows over a new part.
    fn grow_over(&mut self, part: [f64; 4]) {
        let is_first = self.outlines.is_empty() && self.pixels.is_empty();
        let boxes = [part, if is_first { part } else { self.corners }];
        self.corners = bounds_of(boxes.as_flattened().as_chunks().0.iter().copied());
    }

    pub fn add_outline(&mut self, outline: Vec<f64>) {
        self.grow_over(bounds_of(outline.as_chunks().0.iter().copied()));
        self.outlines.push(outline);
    }

    pub fn add_pixels(&mut self, pixels: Vec<Region>) {
        pixels.iter().copied().reduce(Region::hull).into_iter().for_each(|all| self.grow_over(corners_of(all)));
        self.pixels.extend(pixels);
        self.oriented = None;
    }

    /// With its box turned about its centre, by so many degrees clockwise.
    pub fn turned(self, degrees: f64) -> Object {
        if degrees == 0.0 {
            return self;
        }
        let [left, top, right, bottom] = self.corners;
        let centre = [(left + right) / 2.0, (top + bottom) / 2.0];
        // Quarter turns are to be exact.
        let exact = |part: f64| if degrees % 90.0 == 0.0 { part.round() } else { part };
        let [sin, cos] = [libm::sin, libm::cos].map(|part| exact(part(degrees.to_radians())));
        let turn = |[x, y]: [f64; 2]| {
            let [x, y] = [x - centre[0], y - centre[1]];
            [centre[0] + cos * x - sin * y, centre[1] + sin * x + cos * y]
        };
        let corners = [[left, top], [right, top], [right, bottom], [left, bottom]].map(turn);
        Object { corners: bounds_of(corners), oriented: Some(corners.concat()), ..self }
    }

    /// Its box is the outline's extent.
    pub fn outlined(outline: Vec<f64>) -> Object {
        Object {
            corners: bounds_of(outline.as_chunks().0.iter().copied()),
            outlines: vec![outline],
            ..Object::default()
        }
    }
}

#[derive(Clone, Default)]
pub struct Objects {
    pub items: Vec<Object>,
    /// Coordinates are fractions of the image's sides, and not pixels.
    pub normalized: bool,
    /// The `[height, width]` of the image that was annotated.
    pub size: Option<[usize; 2]>,
    /// How many keypoints the dataset's objects have, for a picture in which none has any.
    pub usual_keypoints: usize,
    /// A box that overhangs the picture by up to this much, in its own units, ends at its edge.
    pub slack: f64,
    /// The class of the pixels that no object covers, if they have one.
    pub background: Option<i64>,
}

/// What the config takes from a source, beside boxes.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    /// With the fewest for each object that `flip pairs` allows.
    pub keypoints: Option<usize>,
    /// Some keypoints are `of` other objects.
    pub keypoints_of_objects: bool,
    /// Or polygons.
    pub masks: bool,
    /// A mask of the whole picture.
    pub painted_classes: bool,
    pub classes: bool,
    pub crowds: bool,
    /// Oriented boxes.
    pub rectangles: bool,
}

impl Needs {
    /// Of all fields that are read from the files at `path`.
    pub fn of(settings: &Settings, path: &str) -> Needs {
        let data = &settings.data;
        let sources = &data.source;
        let is_read_here = |(name, field): &(&String, &FieldType)| {
            let source = sources.get(*name).or_else(|| sources.get(field.of.as_ref()?)).map(Source::options);
            source.is_some_and(|source| source.format.is_some() && source.path == path)
        };
        let fields = || settings.inputs.iter().filter(is_read_here).map(|(_, field)| field);
        let needing = |detail: Detail| fields().filter(move |field| field.kind.detail() == detail);
        let is_class = |(name, field): (&String, &FieldType)| field.kind == Kind::Label && !data.is_crowd_field(name);
        Needs {
            classes: settings.inputs.iter().filter(is_read_here).any(is_class),
            crowds: data.crowds_in(path) == Some(Crowds::Keep),
            keypoints: needing(Detail::Keypoints).map(|field| field.rules.paired_rows()).max(),
            keypoints_of_objects: needing(Detail::Keypoints).any(|field| field.of.is_some()),
            painted_classes: fields().any(FieldType::is_mask_of_ids),
            masks: needing(Detail::Outline).next().is_some(),
            rectangles: fields().any(|field| field.rules.format.is_oriented()),
        }
    }
}

/// That of the object `i`, with `scale` pixels for each of the canvas.
fn mask_of(
    (i, object): (usize, &Object),
    field: &FieldType,
    canvas: [usize; 2],
    unit: [f64; 2],
) -> Result<ObjectMask, Fault> {
    let scale = field.scale;
    let size = canvas.map(|side| side * scale);
    if object.outlines.is_empty() && object.runs.is_empty() && object.pixels.is_empty() {
        let kind = field.kind.name();
        return Err(Fault::mismatch(format!(
            "object {i} has no polygon or run lengths to make its {kind} from; add them, or remove the {kind} from `inputs`"
        )));
    }
    if let Some(runs) = object.runs.iter().find(|runs| runs.size != canvas && runs.size != size) {
        return Err(Fault::mismatch(format!(
            "the run-length mask of object {i} is {}, but the image is {}; encode it at the image's size, with \
             `size` as `[height, width]`",
            show_size(runs.size),
            show_size(canvas)
        )));
    }
    let scaled = |at: &[f64; 2]| [0, 1].map(|axis| at[axis] * unit[axis] * scale as f64);
    let outlines = object.outlines.iter().map(|outline| outline.as_chunks().0.iter().map(scaled).collect()).collect();
    let dtype = field.dtype.unwrap_or(DType::U8);
    Ok(ObjectMask { outlines, runs: object.runs.clone(), pixels: object.pixels.clone(), scale, size, dtype })
}

fn masks(
    objects: &Objects,
    field: &FieldType,
    canvas: [usize; 2],
    unit: [f64; 2],
) -> Result<TensorView<'static>, Fault> {
    let dtype = field.dtype.unwrap_or(DType::U8);
    let size = canvas.map(|side| side * field.scale);
    limits::IMAGE.admit(&[objects.items.len(), size[0], size[1], dtype.size()])?;
    let mask = |object| Ok(Arc::new(mask_of(object, field, canvas, unit)?) as Arc<dyn Deferred>);
    let masks = objects.items.iter().enumerate().map(mask).collect::<Result<_, Fault>>()?;
    Ok(TensorView::deferred_slices(dtype, &size, masks))
}

/// Each pixel has the class of the last object that covers it.
fn mask_of_classes(objects: &Objects, field: &FieldType, canvas: [usize; 2], unit: [f64; 2]) -> Result<Tensor, Fault> {
    let dtype = field.dtype.unwrap_or(DType::U8);
    let whole = Region::whole(canvas.map(|side| side * field.scale));
    limits::IMAGE.admit(&[whole.area(), dtype.size()])?;
    let id_of = |class: i64| match field.fill {
        Some(fill) if class == Object::NO_CLASS => Ok(fill),
        None if class == Object::NO_CLASS => Err(Fault::mismatch(
            "some of its pixels are to be ignored; give the mask an id for them in `inputs`, as in `fill: 255`",
        )),
        _ if dtype.holds(class as f64) => Ok(class as f64),
        _ => Err(Fault::mismatch(format!("the class {class} is no {dtype}; give the mask a wider `dtype`"))),
    };
    let mut pixels = Tensor::zeros(dtype, whole.size.to_vec());
    let background = id_of(objects.background.unwrap_or(Object::NO_CLASS))?;
    if background != 0.0 {
        (0..whole.area()).for_each(|i| dtype.write(pixels.buffer.bytes_mut(), i, background));
    }
    for (i, object) in objects.items.iter().enumerate() {
        mask_of((i, object), field, canvas, unit)?.paint(id_of(object.class)?, whole, &mut pixels);
    }
    Ok(pixels)
}

/// An object that is given as pixels gets the outline of those.
fn polygons(objects: &Objects, field: &FieldType, canvas: [usize; 2], unit: [f64; 2]) -> Result<Tensor, Fault> {
    let picture = [0.0, 0.0, canvas[1] as f64, canvas[0] as f64];
    let is_near =
        |at: &[f64; 2]| (0..2).all(|k| (at[k] - at[k].clamp(0.0, picture[k + 2])).abs() <= objects.slack * unit[k]);
    let snapped = |part: Outline| if part.iter().all(is_near) { outline::cut_to(part, picture) } else { vec![part] };
    let parts = |object| {
        let mask = mask_of(object, field, canvas, unit)?;
        let pixels: Vec<Outline> = mask.rectangles().map(corners_of).map(outline::of_box).collect();
        let traced = if pixels.is_empty() { pixels } else { outline::merged(&pixels) };
        Ok(mask.outlines.into_iter().flat_map(snapped).chain(traced).collect())
    };
    let all: Vec<Vec<Outline>> = objects.items.iter().enumerate().map(parts).collect::<Result<_, Fault>>()?;
    Ok(array_of(&all.iter().map(Vec::as_slice).collect::<Vec<_>>(), field.rules.unit(canvas), DType::F64))
}

fn boxes(objects: &Objects, field: &FieldType, canvas: [usize; 2], unit: [f64; 2]) -> Tensor {
    let rules = &field.rules;
    let sides = [canvas[1] as f64, canvas[0] as f64];
    let numbers = |object: &Object| {
        // The corners of an oriented box may overhang.
        let slack = if object.oriented.is_some() { f64::INFINITY } else { objects.slack };
        let snapped = |k: usize| {
            let at = object.corners[k] * unit[k % 2];
            let inside = at.clamp(0.0, sides[k % 2]);
            if (at - inside).abs() <= slack * unit[k % 2] { inside } else { at }
        };
        let item = match object.oriented.as_ref().filter(|_| rules.format.is_oriented()) {
            Some(corners) => BoxFormat::Xyxyxyxy.read(corners, unit),
            None => BoundingBox::upright(std::array::from_fn(snapped)),
        };
        rules.format.write(&item, rules.unit(canvas))
    };
    Tensor::from_slice(
        vec![objects.items.len(), rules.format.columns()],
        &objects.items.iter().flat_map(numbers).collect::<Vec<_>>(),
    )
}

fn keypoints(objects: &Objects, field: &FieldType, unit: [f64; 2]) -> Result<Tensor, Fault> {
    let each = match objects.items.iter().map(|object| object.keypoints.len()).max() {
        // Hidden points, so that these boxes stack with those of other pictures.
        Some(0) if field.of.is_some() => objects.usual_keypoints,
        most => most.unwrap_or(0),
    };
    limits::IMAGE.admit(&[objects.items.len(), each, 24])?;
    let rows = objects
        .items
        .iter()
        .flat_map(|object| object.keypoints.iter().copied().chain(std::iter::repeat([0.0; 3])).take(each));
    let values: Vec<f64> = rows.flat_map(|[x, y, visibility]| [x * unit[0], y * unit[1], visibility]).collect();
    Ok(Tensor::from_slice(vec![objects.items.len(), each, 3], &values))
}

/// Adds the field `name`, and those `of` it that have no source of their own.
pub fn add_objects(
    settings: &Settings,
    mut sample: Sample<'static>,
    name: &str,
    objects: &Objects,
) -> Result<Sample<'static>, Fault> {
    let inputs = &settings.inputs;
    let canvas = canvas(settings, &sample).unwrap_or([1, 1]);
    if let Some(size) = objects.size.filter(|&size| size != canvas) {
        let fix = if size == [canvas[1], canvas[0]] {
            "set `exif: ignore`, or annotate the upright image"
        } else {
            "annotate the image at its own size"
        };
        return Err(Fault::mismatch(format!(
            "the annotations are for {}, but the image is {}; {fix}",
            show_size(size),
            show_size(canvas)
        )));
    }
    let sides = [canvas[1] as f64, canvas[0] as f64];
    let unit = if objects.normalized { sides } else { [1.0; 2] };
    let count = objects.items.len();
    let is_own = |other: &String, field: &FieldType| {
        other == name || (field.of.as_deref() == Some(name) && !settings.data.source.contains_key(other))
    };
    for (other, field) in inputs.iter().filter(|(other, field)| is_own(other, field)) {
        let array = match field.kind {
            Kind::Boxes => boxes(objects, field, canvas, unit).into(),
            Kind::Keypoints => keypoints(objects, field, unit)?.into(),
            Kind::Polygons => polygons(objects, field, canvas, unit)?.into(),
            Kind::Mask if field.of.is_none() => mask_of_classes(objects, field, canvas, unit)?.into(),
            Kind::Mask => masks(objects, field, canvas, unit)?,
            Kind::Label => {
                let is_flag = settings.data.is_crowd_field(other);
                let label = |object: &Object| if is_flag { object.is_crowd.into() } else { object.class };
                Tensor::from_slice(vec![count], &objects.items.iter().map(label).collect::<Vec<_>>()).into()
            }
            kind => {
                let fix = "remove `format`, and give it as an array or in a column";
                return Err(Fault::mismatch(format!("annotation files have no {} for `{other}`; {fix}", kind.name())));
            }
        };
        sample = sample.with(other, array);
    }
    Ok(sample)
}
