//! Boxes, upright or oriented.

pub mod format;

use crate::array::{Fault, Tensor, TensorView};
use crate::plan::field::annotations::{
    CoordinateKind, Coordinates, Disc, Example, GivenArray, Mark, Outside, Rules, SLACK,
};
use crate::plan::field::cover::Cover;
use crate::plan::field::foreground::{FindForeground, Foreground};
use crate::plan::field::geometry::Geometry;
use crate::plan::field::history::Inverse;
use crate::plan::field::oriented::Rectangle;
use crate::plan::field::reflections::Reflection;
use crate::plan::field::value::Value;
use crate::plan::image::Image;
use crate::plan::image::warp::bounds_of;
use format::{BoundingBox, BoxFormat};
use std::any::Any;

pub struct BoxKind;

impl CoordinateKind for BoxKind {
    fn keys(&self) -> &'static [&'static str] {
        &["format", "normalized", "min size", "min visibility", "outside", "mirrored", "fit", "frames"]
    }

    fn columns(&self, rules: &Rules) -> usize {
        rules.format.columns()
    }

    fn read(&self, given: &GivenArray) -> Result<Box<dyn Coordinates>, Fault> {
        let Rules { format, min_size, min_visibility, .. } = *given.rules;
        let numbers = given.numbers(matches!(given.array.shape[..], [_, len] if len == format.columns()))?;
        let rows = numbers.chunks(format.columns()).enumerate();
        let items = rows.map(|(i, row)| read_box(given, i, row)).collect::<Result<_, _>>()?;
        Ok(Box::new(Boxes { items, min_size, min_visibility, fitted: Vec::new() }))
    }

    fn example<'a>(&self, discs: &'a [Disc], unit: f64, canvas: [usize; 2], rules: &'a Rules) -> Example<'a> {
        let columns = rules.format.columns();
        let number = move |i: usize| {
            let Disc { centre, radius, .. } = discs[i / columns];
            let angle = if rules.format.is_oriented() { 25.0 * (i / columns + 1) as f64 } else { 0.0 };
            let item = Rectangle::turned(centre.map(|at| at * unit), [2.0 * radius * unit; 2], angle).into();
            rules.format.write(&item, rules.unit(canvas)).nth(i % columns).unwrap_or(0.0)
        };
        (vec![discs.len(), columns], Box::new(number))
    }

    fn marks(&self, array: &TensorView, canvas: [usize; 2], rules: &Rules) -> Vec<(usize, Mark)> {
        let numbers: Vec<f64> = array.values().collect();
        let outline = |row| Mark::Outline(rules.format.read(row, rules.unit(canvas)).outline().0.to_vec());
        numbers.chunks(rules.format.columns()).map(outline).enumerate().collect()
    }

    fn can_own(&self) -> bool {
        true
    }

    fn adapt(&self, rules: &mut Rules, shape: &[usize]) {
        let mut formats = [rules.format, BoxFormat::Xyxy, BoxFormat::Cxcywhr, BoxFormat::Xyxyxyxy].into_iter();
        rules.format = formats.find(|format| shape.last() == Some(&format.columns())).unwrap_or(rules.format);
    }
}

fn read_box(given: &GivenArray, number: usize, row: &[f64]) -> Result<BoundingBox, Fault> {
    let GivenArray { name, canvas, rules, .. } = *given;
    let item = rules.format.read(row, rules.unit(canvas));
    let clips = rules.outside == Some(Outside::Clip);
    // The corners of an oriented box may overhang when its object does not.
    let reach = item.rectangle.map_or(item.corners, |rectangle| bounds_of([rectangle.centre()]));
    let shares: [f64; 4] = std::array::from_fn(|k| reach[k] / canvas[1 - k % 2] as f64);
    let overhangs = !shares.iter().all(|share| (-SLACK..=1.0 + SLACK).contains(share));
    let has_negative_side = rules.format == BoxFormat::Cxcywhr && row[2].min(row[3]) < 0.0;
    let problem = if !shares.iter().chain(row).all(|share| share.is_finite()) {
        "is not finite; correct it".to_string()
    } else if overhangs && !clips {
        let [height, width] = canvas;
        format!(
            "reaches outside the {height}×{width} image; set `outside: clip` to cut it to the picture, or correct it"
        )
    } else if shares[2] < shares[0] || shares[3] < shares[1] || has_negative_side {
        "has a negative size; correct it".to_string()
    } else if item.rectangle.is_some() && !clips {
        return Ok(item);
    } else {
        return Ok(BoundingBox { visibility: 1.0, ..item.cut_to(canvas) });
    };
    let row: Vec<f32> = row.iter().map(|&number| number as f32).collect();
    Err(Fault::mismatch(format!(
        "box {number} of `{name}`, {row:?}, {problem}, or `format` and `normalized` in `inputs`"
    )))
}

#[derive(Clone)]
pub struct Boxes {
    pub items: Vec<BoundingBox>,
    min_size: f64,
    min_visibility: f64,
    /// Under `fit: mask`, the masks that they were last fitted to.
    fitted: Vec<Image>,
}

/// For the steps that are about boxes.
impl Value {
    pub fn boxes(&self) -> Option<&Boxes> {
        (self.coordinates()? as &dyn Any).downcast_ref()
    }

    pub fn boxes_mut(&mut self) -> Option<&mut Boxes> {
        (self.coordinates_mut()? as &mut dyn Any).downcast_mut()
    }
}

impl Coordinates for Boxes {
    fn copied(&self) -> Box<dyn Coordinates> {
        Box::new(self.clone())
    }

    fn count(&self) -> usize {
        self.items.len()
    }

    fn is_left(&self, row: usize) -> bool {
        let BoundingBox { corners: [x0, y0, x1, y1], visibility, rectangle } = self.items[row];
        let [width, height] = rectangle.map_or([x1 - x0, y1 - y0], Rectangle::sides);
        let shorter = width.min(height);
        let is_large_enough = shorter > 1e-6 && shorter >= self.min_size - 1e-6;
        is_large_enough && visibility > 0.0 && visibility >= self.min_visibility - 1e-9
    }

    fn extents(&self) -> Vec<(usize, [f64; 4])> {
        let visible = self.items.iter().enumerate().filter(|(_, item)| item.visibility > 0.0);
        visible.map(|(row, item)| (row, item.corners)).collect()
    }

    fn follow(&mut self, geometry: &Geometry, canvas: [usize; 2]) {
        let after = geometry.size_after(canvas);
        for item in &mut self.items {
            let moved = match item.rectangle {
                Some(rectangle) => geometry.rectangle(canvas, rectangle).into(),
                None => BoundingBox::upright(geometry.bounds(canvas, item.corners)),
            };
            *item = BoundingBox { visibility: item.visibility, ..moved }.cut_to(after);
        }
    }

    fn reflect(&mut self, copies: &[Reflection]) {
        for copy in copies {
            let item = self.items[copy.row];
            let rectangle = item.rectangle.map(|rectangle| Rectangle(rectangle.0.map(|at| copy.point(at))));
            let rectangle = if copy.is_mirror() { rectangle.map(Rectangle::turned_over) } else { rectangle };
            self.items.push(BoundingBox { corners: copy.bounds(item.corners), rectangle, ..item });
        }
    }

    fn undo(&mut self, inverse: &Inverse) {
        let source = |at| inverse.point(at);
        for item in &mut self.items {
            let outline = Geometry::outline(item.outline().0, inverse.is_bent).map(source);
            let back = match item.rectangle.map(|shape| Rectangle::fitted(shape.0.map(source), outline.clone())) {
                Some(rectangle) if inverse.is_mirror => rectangle.turned_over().into(),
                Some(rectangle) => rectangle.into(),
                None => BoundingBox::upright(bounds_of(outline)),
            };
            *item = back.cut_to(inverse.canvas);
        }
    }

    /// Each box loses the share of its visibility that is covered.
    fn hide(&mut self, cover: &Cover, canvas: [usize; 2], shrink: bool) {
        for item in &mut self.items {
            let Some((share, corners)) = cover.rest_of(item.corners, item.rectangle, canvas) else { continue };
            if shrink && share > 0.0 {
                *item = BoundingBox { visibility: item.visibility, ..item.around(corners).cut_to(canvas) };
            }
            item.visibility *= share;
        }
    }

    fn lose(&mut self, row: usize) {
        self.items[row].visibility = 0.0;
    }

    fn append(&mut self, more: &dyn Any) -> Option<()> {
        more.downcast_ref().map(|more: &Boxes| self.items.extend(&more.items))
    }

    fn keep_rows(&mut self, kept: &[usize]) {
        self.items = kept.iter().map(|&row| self.items[row]).collect();
    }

    fn write(&self, rows: &[usize], canvas: [usize; 2], rules: &Rules) -> Result<Tensor, Fault> {
        let numbers = rows.iter().flat_map(|&row| rules.format.write(&self.items[row], rules.unit(canvas)));
        let numbers: Vec<f32> = numbers.map(|number| number as f32).collect();
        Ok(Tensor::from_slice(vec![rows.len(), rules.format.columns()], &numbers))
    }

    fn fit(&mut self, masks: &mut [Image], foreground: FindForeground) -> Result<(), Fault> {
        for (row, (item, mask)) in self.items.iter_mut().zip(&mut *masks).enumerate() {
            let has_changed = self.fitted.get(row).is_none_or(|fitted| fitted.identity() != mask.identity());
            if item.visibility > 0.0 && has_changed {
                let found = foreground(mask)?;
                item.fit(&found);
                *mask = found.mask;
            }
        }
        self.fitted = masks.to_vec();
        Ok(())
    }

    fn inherit(&mut self, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Boxes>().filter(|old| old.count() == self.count()) {
            self.items.iter_mut().zip(&old.items).for_each(|(new, old)| new.visibility = old.visibility);
        }
    }
}

impl BoundingBox {
    /// Puts it around a mask's pixels. If there are none, it is lost.
    pub fn fit(&mut self, pixels: &Foreground) {
        if pixels.runs.is_empty() {
            self.visibility = 0.0;
        } else {
            *self = BoundingBox { visibility: self.visibility, ..self.around(pixels.corners()) };
        }
    }
}
