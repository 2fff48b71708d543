//! What each sample contributes to each output, and in what shape.

use crate::array::{DType, Fault, Tensor};
use crate::graph::{FieldType, Kind, OutputSpec, Patches, show_size};
use crate::plan::field::mix::class_weights;
use crate::plan::{Coordinates, Fields, Image, Raster, Value};
use std::sync::Arc;

pub enum Content {
    Pixels {
        image: Image,
        planar: bool,
    },
    Patches {
        image: Image,
        planar: bool,
        patches: Patches,
    },
    /// 1 in this many rows and columns from the top left, and 0 elsewhere.
    Ones([usize; 2]),
    /// Masks whose channels are the bytes of this dtype.
    Ids(Vec<Image>, DType),
    Array(Arc<Tensor>),
}

/// One view of one sample's field.
pub struct Part {
    /// The length of a first axis that is padded to the batch's longest.
    pub rows: Option<usize>,
    /// The other axes.
    pub shape: Vec<usize>,
    pub dtype: DType,
    pub content: Content,
}

impl Part {
    pub fn array(tensor: Arc<Tensor>, dtype: Option<DType>, has_rows: bool) -> Part {
        let (rows, shape) = tensor.shape.split_at(usize::from(has_rows).min(tensor.shape.len()));
        let dtype = dtype.unwrap_or(tensor.dtype);
        Part { rows: rows.first().copied(), shape: shape.to_vec(), dtype, content: Content::Array(tensor) }
    }

    pub fn images(&self) -> &[Image] {
        match &self.content {
            Content::Pixels { image, .. } | Content::Patches { image, .. } => std::slice::from_ref(image),
            Content::Ids(masks, _) => masks,
            Content::Array(_) | Content::Ones(_) => &[],
        }
    }
}

/// One sample's share of an output.
pub struct Share {
    /// The lengths of the axes of views.
    pub views: Vec<usize>,
    pub parts: Vec<Part>,
}

impl Share {
    /// The share of the field `NAME count`.
    pub fn counts(&self) -> Share {
        let count = |part: &Part| {
            Part::array(Arc::new(Tensor::from_slice(vec![], &[part.rows.unwrap_or(0) as i64])), None, false)
        };
        Share { views: self.views.clone(), parts: self.parts.iter().map(count).collect() }
    }
}

/// An integer output has the field's own number for missing pixels.
fn with_nodata(image: Image, nodata: Option<f32>, dtype: DType) -> Result<Image, Fault> {
    match nodata.filter(|_| !dtype.is_float()) {
        None => Ok(image),
        Some(nodata) if nodata.is_nan() && !image.has_own_nan => Ok(image),
        Some(nodata) if nodata.is_nan() => Err(Fault::mismatch(format!(
            "its file names no number for missing pixels, so {dtype} cannot mark them; add a `replace nan` step, use a \
             float type, or give `nodata` a number"
        ))),
        Some(nodata) if dtype.holds(nodata.into()) => {
            Ok(image.with_nan_alone_as(nodata, dtype.limits().unwrap_or_default()))
        }
        Some(nodata) => Err(Fault::mismatch(format!(
            "its missing pixels are {nodata}, which {dtype} does not hold; add a `replace nan` step, or use a float type"
        ))),
    }
}

/// The patches down and across a picture.
pub fn grid(patches: Patches, picture: [usize; 2]) -> Result<[usize; 2], Fault> {
    patches.grid(picture).map_err(|problem| Fault::mismatch(format!("{}; {}", problem.message, problem.fix)))
}

fn patches_part(spec: &OutputSpec, patches: Patches, image: Image, dtype: DType) -> Result<Part, Fault> {
    let count = patches.rows.unwrap_or(grid(patches, image.size())?.iter().product());
    let row_len = patches.row_len(image.channels());
    let (rows, shape) = if spec.concatenates { (Some(count), vec![row_len]) } else { (None, vec![count, row_len]) };
    Ok(Part { rows, shape, dtype, content: Content::Patches { image, planar: spec.planar, patches } })
}

/// Only a fixed `size` can be too small.
fn check_room(spec: &OutputSpec, value: &Value, padded: [usize; 2]) -> Result<(), Fault> {
    let size = value.canvas().unwrap_or_default().map(|side| side * spec.field.scale);
    if size[0] <= padded[0] && size[1] <= padded[1] {
        return Ok(());
    }
    let [size, padded] = [size, padded].map(show_size);
    Err(Fault::mismatch(format!(
        "it is {size}, and cannot be padded to {padded}; raise `size` in `outputs`, or resize it"
    )))
}

pub fn part(
    spec: &OutputSpec,
    value: &Value,
    rows: Option<Vec<usize>>,
    padded: Option<[usize; 2]>,
) -> Result<Part, Fault> {
    padded.map_or(Ok(()), |padded| check_room(spec, value, padded))?;
    let field = &spec.field;
    let dtype = spec.dtype.unwrap_or(DType::F32);
    let kept = || rows.iter().flatten().copied();
    let pixels = |image: &Image, shape| Part {
        rows: None,
        shape,
        dtype,
        content: Content::Pixels { image: image.clone(), planar: spec.planar },
    };
    let sides = |size: [usize; 2]| value.grid().map_or(size.to_vec(), |grid| grid.size.to_vec());
    let ids = |masks, size: [usize; 2], rows| Part {
        rows,
        shape: sides(size),
        dtype,
        content: Content::Ids(masks, field.dtype.unwrap_or(dtype)),
    };
    let grown = |image: &Image, rules: &Raster| {
        padded.map_or_else(|| image.clone(), |size| image.padded([0, 0], size, rules.outside(&[0.0])))
    };
    Ok(match value {
        Value::Raster(mask) if field.kind == Kind::Mask => {
            ids(vec![grown(&mask.image, mask)], padded.unwrap_or(mask.image.size()), None)
        }
        Value::Raster(raster) => {
            let image =
                with_nodata(grown(&raster.image, raster), raster.nodata.filter(|_| field.nodata.is_some()), dtype)?;
            if let Some(patches) = spec.patches {
                return patches_part(spec, patches, image, dtype);
            }
            let mut shape = sides(image.size());
            shape.insert(if spec.planar { 0 } else { shape.len() }, image.channels());
            pixels(&image, shape)
        }
        Value::Instances { masks, blank, .. } => {
            let masks = kept().filter_map(|i| masks.get(i)).map(|mask| grown(mask, blank));
            let masks = masks.map(|mask| mask.zero_outside(mask.support())).collect();
            ids(masks, padded.unwrap_or(blank.image.size()), Some(kept().count()))
        }
        Value::Values(image) if !field.kind.is_at_points() => pixels(image, vec![image.channels()]),
        Value::Values(image) | Value::Gradients(image) => pixels(image, vec![image.shape.width, image.channels()]),
        Value::Annotation(annotation) => {
            let array = annotation.coordinates.write(&rows.unwrap_or_default(), annotation.canvas, &field.rules)?;
            Part::array(Arc::new(array), spec.dtype, field.kind.is_annotation())
        }
        Value::Array(label) if field.soft => {
            let classes = field.classes.unwrap_or(1);
            Part::array(Arc::new(Tensor::from_slice(vec![classes], &class_weights(label, classes)?)), spec.dtype, false)
        }
        Value::Array(array) if rows.is_some() => {
            Part::array(Arc::new(array.rows(&rows.unwrap_or_default())), spec.dtype, true)
        }
        Value::Array(array) | Value::Positions(array) => Part::array(array.clone(), spec.dtype, false),
        Value::Views(_) => return Err(Fault::mismatch("it is not of its declared kind")),
    })
}

/// The lengths of its axes of views and frames.
pub fn axes_of(value: &Value) -> Vec<usize> {
    let views =
        std::iter::successors(Some(value), |value| if let Value::Views(views) = value { views.first() } else { None });
    views.filter_map(|value| if let Value::Views(views) = value { Some(views.len()) } else { None }).collect()
}

/// The lengths of its axes of views, and each view, or its first frame.
pub fn views_of<'v>(value: &'v Value, field: &FieldType) -> (Vec<usize>, Vec<&'v Value>) {
    let mut axes = axes_of(value);
    let frames = if field.is_clip { axes.pop() } else { None };
    (axes, value.leaves().into_iter().step_by(frames.unwrap_or(1)).collect())
}

/// `None` if the sample lacks the field, as it may lack its folder's label. Pictures are `padded` to that size.
pub fn share(spec: &OutputSpec, fields: &Fields, padded: Option<[usize; 2]>) -> Result<Option<Share>, Fault> {
    let Some(value) = fields.get(&spec.name) else { return Ok(None) };
    let owners = spec.field.of.as_ref().and_then(|owner| fields.get(owner)).unwrap_or(value).leaves();
    let leaves = value.leaves().into_iter().zip(owners.into_iter().cycle());
    let parts = leaves.map(|(leaf, owner)| part(spec, leaf, owner.coordinates().map(Coordinates::survivors), padded));
    let parts = parts.collect::<Result<_, _>>().map_err(|fault| fault.in_field(&spec.name))?;
    Ok(Some(Share { views: axes_of(value), parts }))
}
