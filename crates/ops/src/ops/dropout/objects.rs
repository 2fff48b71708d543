//! The objects that a field marks, for holes to lie in.

use crate::ops::compile::unknown_field;
use crate::ops::prelude::*;
use crate::plan::field::components::{Component, parts};
use crate::plan::{Coordinates, Raster};

/// The pixels of each object, in a mask of `size`.
#[derive(Default)]
pub struct MaskedObjects {
    pub size: [usize; 2],
    pub parts: Vec<Component>,
    /// For the masks of boxes: each part's row.
    pub rows: Vec<usize>,
}

/// `[y, x]` of each object's first pixel.
impl Serialize for MaskedObjects {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.parts.iter().map(|part| [part[0].0, part[0].1.start]))
    }
}

/// A mask, or else boxes or their labels, if those will do.
pub fn check_marks<'a>(step: &'a Check, name: &str, takes_boxes: bool) -> Outcome<&'a FieldType> {
    let field = step.types.get(name).ok_or_else(|| unknown_field(name, step.types))?;
    let owner = field.of.as_ref().and_then(|owner| step.types.get(owner)).filter(|_| field.kind == Kind::Label);
    if field.kind != Kind::Mask && !(takes_boxes && owner.unwrap_or(field).kind == Kind::Boxes) {
        let fix = if takes_boxes { "name a mask, boxes, or the labels of boxes" } else { "name a mask" };
        let message = format!("`{name}` is of kind {}, which marks no objects here", field.kind.name());
        return Err(Problem::new(message, fix));
    }
    if !field.views().is_empty() {
        let message = format!("`{name}` has several views or frames");
        return Err(Problem::new(message, "give one for them all, or move the step inside `views`"));
    }
    Ok(field)
}

fn parts_with(sample: &Draw, mask: &Raster, dtype: DType, ids: Option<&[i64]>) -> Outcome<Vec<Component>> {
    let fill: Vec<u8> = mask.fill.iter().flatten().map(|&byte| byte as u8).collect();
    let class = |id: &[u8]| match ids {
        Some(ids) => ids.contains(&(dtype.read(id, 0) as i64)).then_some(0),
        None => {
            Some(id.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte))).filter(|&bits| bits != 0 && id != fill)
        }
    };
    parts(mask, sample.peers.compute, class).map_err(|fault| Problem::caused_by(fault, "the mask cannot be read"))
}

/// The connected parts of each id but 0 and `fill`, or of all the `ids` together, or the masks of boxes. `None` if the
/// field is no mask.
pub fn masked_objects(sample: &Draw, name: &str, ids: Option<&[i64]>) -> Outcome<Option<MaskedObjects>> {
    let field = &sample.types[name];
    Ok(match sample.fields.get(name) {
        Some(Value::Raster(mask)) => Some(MaskedObjects {
            size: mask.image.size(),
            parts: parts_with(sample, mask, field.dtype.unwrap_or(DType::U8), ids)?,
            rows: Vec::new(),
        }),
        Some(Value::Instances { masks, blank, .. }) => {
            let owner = field.of.as_ref().and_then(|owner| sample.fields.get(owner)?.coordinates());
            let mut parts = Vec::new();
            let mut rows = Vec::new();
            for (row, mask) in masks.iter().enumerate() {
                if owner.is_none_or(|owner| owner.is_left(row)) {
                    parts.extend(Some(sample.peers.foreground(mask, blank)?.runs).filter(|runs| !runs.is_empty()));
                    rows.resize(parts.len(), row);
                }
            }
            Some(MaskedObjects { size: blank.image.size(), parts, rows })
        }
        _ => None,
    })
}

/// The whole pixels of each box, in the step's canvas. `name` is that of the boxes, or of labels among which `ids` picks.
pub fn boxed_objects(sample: &Draw, name: &str, ids: Option<&[i64]>) -> Vec<Window> {
    let owner = sample.fields.get(sample.types[name].of.as_deref().unwrap_or(name));
    let Some((boxes, canvas)) = owner.and_then(|owner| owner.boxes().zip(owner.canvas())) else { return Vec::new() };
    let labels: Vec<f64> =
        if let Some(Value::Array(labels)) = sample.fields.get(name) { labels.values().collect() } else { Vec::new() };
    let label = |row: usize| labels.get(row * labels.len() / boxes.items.len()).map(|&label| label as i64);
    let window = |row: usize| {
        let [left, top, right, bottom] = std::array::from_fn(|k| {
            let axis = 1 - k % 2;
            (boxes.items[row].corners[k] * sample.size[axis] as f64 / canvas[axis] as f64).round() as usize
        });
        Window { corner: [top as isize, left as isize], size: [bottom - top, right - left] }
    };
    let is_picked = |&row: &usize| ids.is_none_or(|ids| label(row).is_some_and(|label| ids.contains(&label)));
    boxes.survivors().into_iter().filter(is_picked).map(window).collect()
}
