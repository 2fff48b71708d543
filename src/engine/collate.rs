//! What each sample contributes to each output, and in what shape.

use crate::array::dtype::DType;
use crate::array::fault::Fault;
use crate::array::tensor::Tensor;
use crate::graph::compiled::OutputSpec;
use crate::graph::types::Kind;
use crate::plan::field::annotations::class_weights;
use crate::plan::field::value::{Fields, Value};
use crate::plan::image::Image;
use std::sync::Arc;

pub enum Content {
    Pixels {
        image: Image,
        planar: bool,
    },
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
    fn array(tensor: Arc<Tensor>, dtype: Option<DType>, has_rows: bool) -> Part {
        let (rows, shape) = tensor.shape.split_at(usize::from(has_rows).min(tensor.shape.len()));
        Part {
            rows: rows.first().copied(),
            shape: shape.to_vec(),
            dtype: dtype.unwrap_or(tensor.dtype),
            content: Content::Array(tensor),
        }
    }

    pub fn images(&self) -> &[Image] {
        match &self.content {
            Content::Pixels { image, .. } => std::slice::from_ref(image),
            Content::Ids(masks, _) => masks,
            Content::Array(_) => &[],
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

/// The rows of boxes or keypoints that are still in the picture.
pub fn survivors(value: &Value) -> Option<Vec<usize>> {
    match value {
        Value::Boxes(boxes) => Some(boxes.survivors().collect()),
        Value::Keypoints(points) => {
            Some((0..points.items.len()).filter(|&i| points.has_visibility || !points.items[i].lost).collect())
        }
        Value::Raster(_)
        | Value::Instances { .. }
        | Value::Positions(_)
        | Value::Values(_)
        | Value::Gradients(_)
        | Value::Array(_)
        | Value::Views(_) => None,
    }
}

fn table(columns: usize, values: impl Iterator<Item = f64>) -> Arc<Tensor> {
    let values: Vec<f32> = values.map(|value| value as f32).collect();
    Arc::new(Tensor::from_slice(vec![values.len() / columns, columns], &values))
}

fn part(spec: &OutputSpec, value: &Value, rows: Option<Vec<usize>>) -> Result<Part, Fault> {
    let (field, dtype) = (&spec.field, spec.dtype.unwrap_or(DType::F32));
    let kept = || rows.iter().flatten().copied();
    let pixels = |image: &Image, shape| Part {
        rows: None,
        shape,
        dtype,
        content: Content::Pixels { image: image.clone(), planar: spec.planar },
    };
    let ids = |masks, size: [usize; 2], rows| Part {
        rows,
        shape: size.to_vec(),
        dtype,
        content: Content::Ids(masks, field.dtype.unwrap_or(dtype)),
    };
    Ok(match value {
        Value::Raster(mask) if field.kind == Kind::Mask => ids(vec![mask.image.clone()], mask.image.size(), None),
        Value::Raster(raster) => {
            let ([height, width], channels) = (raster.image.size(), raster.image.channels());
            pixels(
                &raster.image,
                if spec.planar { vec![channels, height, width] } else { vec![height, width, channels] },
            )
        }
        Value::Instances { masks, blank, .. } => {
            ids(kept().filter_map(|i| masks.get(i).cloned()).collect(), blank.image.size(), Some(kept().count()))
        }
        Value::Values(image) if !field.kind.is_at_points() => pixels(image, vec![image.channels()]),
        Value::Values(image) | Value::Gradients(image) => pixels(image, vec![image.shape.width, image.channels()]),
        Value::Boxes(boxes) => {
            let rules = field.boxes;
            let unit = |k: usize| if rules.normalized { boxes.frame[1 - k % 2] as f64 } else { 1.0 };
            let numbers = |i: usize| rules.format.numbers(std::array::from_fn(|k| boxes.items[i].corners[k] / unit(k)));
            Part::array(table(4, kept().flat_map(numbers)), spec.dtype, true)
        }
        Value::Keypoints(points) => {
            let columns = 2 + usize::from(points.has_visibility);
            let numbers = |i: usize| {
                let point = points.items[i];
                [point.at[0], point.at[1], if point.lost { 0.0 } else { point.visibility }].into_iter().take(columns)
            };
            if field.of.is_none() {
                return Ok(Part::array(table(columns, kept().flat_map(numbers)), spec.dtype, true));
            }
            let each = points.per_object;
            if !kept().all(|i| (i + 1) * each <= points.items.len()) || !points.items.len().is_multiple_of(each) {
                return Err(Fault::mismatch("the samples that were mixed differ in their points for each box"));
            }
            let values: Vec<f32> =
                kept().flat_map(|i| i * each..(i + 1) * each).flat_map(numbers).map(|value| value as f32).collect();
            Part::array(Arc::new(Tensor::from_slice(vec![kept().count(), each, columns], &values)), spec.dtype, true)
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

/// `None` if the sample lacks the field, as it may lack its folder's label.
pub fn share(spec: &OutputSpec, fields: &Fields) -> Result<Option<Share>, Fault> {
    let Some(value) = fields.get(&spec.name) else { return Ok(None) };
    let owners = spec.field.of.as_ref().and_then(|owner| fields.get(owner)).unwrap_or(value).leaves();
    let parts = value
        .leaves()
        .into_iter()
        .zip(owners.into_iter().cycle())
        .map(|(leaf, owner)| part(spec, leaf, survivors(owner)));
    let (mut views, mut inner) = (Vec::new(), value);
    while let Value::Views(values) = inner {
        views.push(values.len());
        inner = &values[0];
    }
    Ok(Some(Share { views, parts: parts.collect::<Result<_, _>>().map_err(|fault| fault.in_field(&spec.name))? }))
}
