//! Holds what a step gave to the types that it declared, and makes values of it.

use crate::array::{DType, Fault, Tensor};
use crate::graph::types::with_dependants;
use crate::graph::{Calls, Definition, Extent, FieldType, Form, Kind, Types, listed};
use crate::input_array::check_range;
use crate::intake::returned;
use crate::kernels::simd::Isa;
use crate::plan::field::annotations::Outside;
use crate::plan::field::mix::keep_rows;
use crate::plan::image::colour::rescale;
use crate::plan::volume::Volume;
use crate::plan::{Coordinates, Fields, LEVELS, Raster, Value};
use indexmap::IndexMap;
use std::sync::Arc;

/// By the step's own names for them.
pub type Arrays = IndexMap<String, Tensor>;

pub struct Results<'a> {
    pub calls: &'a Calls,
    pub after: &'a Types,
    /// The fields that the call read.
    pub group: &'a [String],
    pub isa: Isa,
}

/// The rows of coordinates, or of what belongs to them.
pub fn rows_of(value: &Value) -> usize {
    if let Value::Array(array) = value { array.shape.first().copied().unwrap_or(0) } else { value.objects() }
}

/// A step sees only the objects that are left, so those that are lost go now, with all that belongs to them.
pub fn drop_lost_objects(fields: &mut Fields, group: &[String], types: &Types) {
    for owner in group.iter().map(|name| types[name].of.as_ref().unwrap_or(name)) {
        let Some(kept) = fields.get(owner).and_then(Value::coordinates).map(Coordinates::survivors) else { continue };
        for name in with_dependants(types, owner) {
            fields.get_mut(name).into_iter().for_each(|value| keep_rows(value, &kept));
        }
    }
}

impl Results<'_> {
    /// The field that a result of this name is for.
    pub fn field_for<'n>(&'n self, written: &'n str) -> Result<(&'n str, &'n FieldType), Fault> {
        let Definition { reads, returns, .. } = &*self.calls.definition;
        let place_in = |names: &[String]| names.iter().position(|name| name == written);
        let read = place_in(reads).or(place_in(self.group)).map(|place| self.group[place].as_str());
        let name = read.or(returns.contains_key(written).then_some(written));
        name.map(|name| (name, &self.after[name])).ok_or_else(|| {
            let known = listed(reads.iter().chain(returns.keys().filter(|name| !reads.contains(name))));
            Fault::step(format!("it gave `{written}`, but its fields are {known}; declare a new one in `returns`"))
        })
    }

    /// The result for a field, by the field's name.
    pub fn given<'g>(&self, arrays: &'g Arrays, field: &str) -> Option<&'g Tensor> {
        let is_for = |written: &str| self.field_for(written).is_ok_and(|(name, _)| name == field);
        arrays.iter().find(|(written, _)| is_for(written)).map(|(_, array)| array)
    }

    fn canvas(&self, written: &str, name: &str, fields: &Fields) -> [usize; 2] {
        let declared = self.calls.definition.returns.get(written).and_then(|returned| returned.field.extent.known());
        let declared = declared.or(self.calls.definition.extent.and_then(Extent::known));
        let mut read = [name].into_iter().chain(self.group.iter().map(String::as_str));
        declared.or_else(|| read.find_map(|name| fields.get(name)?.canvas())).unwrap_or([1, 1])
    }

    /// For a result that is a volume: the one that was read, and that it lies on.
    fn volume<'f>(&self, name: &str, fields: &'f Fields) -> Option<&'f Arc<Volume>> {
        let volume_of =
            |name| if let Value::Raster(raster) = fields.get(name)? { raster.volume.as_ref() } else { None };
        let mut read = [name].into_iter().chain(self.group.iter().map(String::as_str));
        self.after[name].volume.as_ref().and_then(|_| read.find_map(volume_of))
    }

    fn is_in_bytes(&self, field: &FieldType) -> bool {
        self.calls.definition.in_bytes && field.kind.holds_colours()
    }

    /// The dtype and the shape that a result must have, where they are fixed. `rows` is its own first axis.
    fn expected(
        &self,
        written: &str,
        field: &FieldType,
        canvas: [usize; 2],
        volume: Option<&Arc<Volume>>,
        rows: usize,
    ) -> (Option<DType>, Option<Vec<usize>>) {
        let sides = volume.map_or(canvas.map(|side| side * field.scale).to_vec(), |volume| volume.grid.size.to_vec());
        let own_axes = || field.axes[field.views().len()..].iter().copied().chain([field.channels]).collect();
        let shape = match field.kind.form() {
            Form::Image | Form::Map => Some([&sides[..], &[field.channels]].concat()),
            Form::Mask => Some(field.of.iter().map(|_| rows).chain(sides).collect()),
            Form::Coordinates(_) | Form::Text => return (None, None),
            Form::Label => field.classes.filter(|_| field.soft).map(|classes| vec![classes]),
            Form::Made(_) => Some(own_axes()),
        };
        let is_declared = self.calls.definition.returns.get(written).is_some_and(|returned| returned.has_dtype);
        let computed = if self.is_in_bytes(field) { DType::U8 } else { DType::F32 };
        let dtype = if is_declared || !field.kind.is_computed() { field.dtype } else { Some(computed) };
        (dtype, shape)
    }

    /// An image with an integer dtype that came back as fractions, and whose units the step does not declare.
    pub fn seems_rescaled(&self, arrays: &Arrays) -> Option<&str> {
        let is_suspect = |(written, array): (&String, &Tensor)| {
            let place = self.calls.definition.reads.iter().position(|name| name == written)?;
            let field = &self.after[&self.group[place]];
            let counts_levels = field.kind.holds_colours() && field.dtype.is_some_and(|dtype| !dtype.is_float());
            let is_undeclared = !self.calls.definition.returns.contains_key(written) && array.dtype == DType::F32;
            let are_fractions = || {
                array.values().all(|value| value.abs() <= 1.0 || value.is_nan())
                    && array.values().any(|value| value.fract().abs() > 0.0)
            };
            (counts_levels && is_undeclared && are_fractions()).then_some(self.group[place].as_str())
        };
        arrays.iter().find_map(is_suspect)
    }

    /// Zeros for each declared field and each picture that is read.
    pub fn blanks(&self, fields: &Fields) -> Arrays {
        let definition = &self.calls.definition;
        let read = definition.reads.iter().zip(self.group);
        let pictures = read.filter(|(_, name)| definition.extent.is_some() || self.after[*name].kind.is_picture());
        let blank = |written: &String| {
            let (name, field) = self.field_for(written).ok()?;
            let owner = field.of.as_ref().filter(|_| definition.extent.is_none());
            let rows = owner.and_then(|owner| fields.get(owner)).map_or(0, rows_of);
            let (dtype, shape) =
                self.expected(written, field, self.canvas(written, name, fields), self.volume(name, fields), rows);
            if field.kind == Kind::Text {
                return Some((written.clone(), Tensor::zeros(DType::U8, vec![0])));
            }
            if let Some(kind) = field.kind.coordinates() {
                return Some((written.clone(), kind.blank(rows, &field.rules)));
            }
            let loose = if field.kind == Kind::Label {
                vec![rows; usize::from(field.of.is_some())]
            } else {
                vec![rows, field.channels]
            };
            Some((written.clone(), Tensor::zeros(dtype.unwrap_or(DType::F32), shape.unwrap_or(loose))))
        };
        let declared = definition.returns.keys().chain(&definition.any_size);
        pictures.map(|(written, _)| written).chain(declared).filter_map(blank).collect()
    }

    /// One sample's share of the results for a batch of `count`. Rows that only pad it are left out.
    pub fn row(&self, stacked: &Arrays, [place, count]: [usize; 2], fields: &Fields) -> Result<Arrays, Fault> {
        let row = |(written, array): (&String, &Tensor)| {
            if array.shape.first() != Some(&count) {
                let message = format!("it gave `{written}` as {:?} for a batch of {count}", array.shape);
                return Err(Fault::step(format!("{message}; put the samples on the first axis")));
            }
            let (name, field) = self.field_for(written)?;
            let own = array.view().slice(place).to_tensor();
            let owner =
                field.of.as_deref().or(field.kind.is_annotation().then_some(name)).and_then(|owner| fields.get(owner));
            let rows = owner.map(rows_of).filter(|&rows| own.shape.first().is_some_and(|&padded| rows < padded));
            Ok((written.clone(), rows.map(|rows| own.rows(&(0..rows).collect::<Vec<_>>())).unwrap_or(own)))
        };
        stacked.iter().map(row).collect()
    }

    /// `new_canvas` is that of a step which changes the size.
    fn value(
        &self,
        written: &str,
        mut array: Tensor,
        fields: &Fields,
        new_canvas: Option<[usize; 2]>,
        is_blank: bool,
    ) -> Result<Value, Fault> {
        let (name, field) = self.field_for(written)?;
        let canvas = new_canvas.unwrap_or_else(|| self.canvas(written, name, fields));
        let declared = self.calls.definition.returns.get(written);
        let volume = self.volume(name, fields);
        let (dtype, shape) = self.expected(written, field, canvas, volume, array.shape.first().copied().unwrap_or(0));
        // As for inputs, one channel needs no axis.
        if field.kind.is_picture() && array.shape.len() == 2 + usize::from(volume.is_some()) {
            array.shape.push(1);
        }
        let dtype = dtype.unwrap_or(array.dtype);
        let shape = shape.as_ref().unwrap_or(&array.shape);
        if dtype != array.dtype || *shape != array.shape {
            let message = format!("it gave `{name}` as {} {:?}, and not {dtype} {shape:?}", array.dtype, array.shape);
            return Err(Fault::step(format!("{message}; give that, or declare what it gives in `returns`")));
        }
        let is_mapped_back = self.is_in_bytes(field) && !declared.is_some_and(|declared| declared.has_dtype);
        if let Some(declared) = declared.filter(|declared| declared.has_dtype && !is_blank) {
            check_range(name, &declared.field, &array.view(), self.isa)?;
        }
        // A step may push a box over the edge, as a built-in one may.
        let mut field = field.clone();
        field.rules.outside = Some(Outside::Clip);
        // The step gets one frame at a time, whose missing pixels are NaN already.
        let has_nodata = field.nodata.take().is_some();
        field.is_clip = false;
        field.threshold = None;
        let mut value = returned(name, &field, array, canvas)?;
        if let Value::Raster(raster) = &mut value {
            raster.volume = volume.cloned();
        }
        if is_mapped_back {
            value.for_each_image(&mut |image| *image = rescale(image, LEVELS, field.black_and_white()));
        }
        // A clip's objects may have changed their frames.
        let same_objects = fields.get(name).and_then(Value::coordinates).filter(|_| !self.calls.definition.reads_clip);
        if let Some((new, old)) = value.coordinates_mut().zip(same_objects) {
            new.inherit(old);
        }
        if let (Value::Raster(new), Some(Value::Raster(old))) = (&mut value, fields.get(name).filter(|_| has_nodata)) {
            new.nodata = old.nodata;
        }
        // Bytes cannot hold NaN, so the step never saw the holes.
        if let (Value::Raster(new), Some(Value::Raster(old))) =
            (&mut value, fields.get(name).filter(|_| is_mapped_back))
            && old.image.may_be_nan
            && old.image.shape == new.image.shape
        {
            new.image = new.image.with_holes_of(&old.image);
        }
        let read = [name].into_iter().chain(self.group.iter().map(String::as_str)).filter_map(|name| fields.get(name));
        if let Some((old, history)) = read.into_iter().find(|old| old.canvas().is_some()).zip(value.history_mut()) {
            *history = old.history();
            if old.canvas() != Some(canvas) || self.calls.definition.any_size.iter().any(|name| name == written) {
                history.end(self.calls.definition.name);
            }
        }
        Ok(value)
    }

    /// That of a result in a size of its own.
    fn own_canvas(&self, written: &String, arrays: &Arrays) -> Option<[usize; 2]> {
        let scale = self.field_for(written).ok()?.1.scale;
        let sides =
            arrays.get(written).filter(|_| self.calls.definition.any_size.contains(written))?.shape.first_chunk()?;
        Some(sides.map(|side| side / scale)).filter(|canvas| !canvas.contains(&0))
    }

    pub fn take(&self, fields: &mut Fields, arrays: Arrays, is_blank: bool) -> Result<(), Fault> {
        let Definition { reads, returns, extent, any_size, .. } = &*self.calls.definition;
        if let Some(name) = returns.keys().chain(any_size).find(|name| !arrays.contains_key(*name)) {
            let fix = "return a dict with that field";
            return Err(Fault::step(format!("it declares `{name}`, but did not give it; {fix}")));
        }
        if let Some(name) = any_size.iter().find(|name| arrays[*name].shape.contains(&0)) {
            let message = format!("it gave `{name}` as {:?}, without a pixel", arrays[name].shape);
            return Err(Fault::step(format!("{message}; let it keep at least one row and one column")));
        }
        let first = arrays.get(&reads[0]).filter(|_| *extent == Some(Extent::Open));
        let new_canvas =
            first.and_then(|array| array.shape.first_chunk().copied()).filter(|canvas| !canvas.contains(&0));
        let resized = reads.iter().find_map(|written| self.own_canvas(written, &arrays));
        let canvas_of = |written: &String| {
            let has_fixed_size = returns.get(written).is_some_and(|returned| returned.field.extent.known().is_some());
            self.own_canvas(written, &arrays).or(resized.filter(|_| !has_fixed_size)).or(new_canvas)
        };
        let canvases: Vec<_> = arrays.keys().map(canvas_of).collect();
        let value = |((written, array), canvas): ((String, Tensor), _)| {
            Ok((self.field_for(&written)?.0.to_string(), self.value(&written, array, fields, canvas, is_blank)?))
        };
        let values = arrays.into_iter().zip(canvases).map(value).collect::<Result<Vec<_>, Fault>>()?;
        let is_left_behind = |name: &&String| {
            let canvas = fields.get(name).and_then(Value::canvas);
            canvas.zip(resized).is_some_and(|(old, new)| old != new) && !values.iter().any(|(given, _)| given == *name)
        };
        if let Some(name) = self.group.iter().find(is_left_behind).filter(|_| !is_blank) {
            let message = format!("it changed the size, and did not give `{name}`");
            return Err(Fault::step(format!(
                "{message}; return a dict that also has that field, moved with the picture"
            )));
        }
        // A step that changes a picture and its masks or objects together has most likely moved them.
        let changed =
            values.iter().filter(|(name, _)| self.group.contains(name)).map(|(name, _)| self.after[name].kind);
        let has_moved = changed.clone().any(Kind::is_picture)
            && changed.clone().any(|kind| kind.is_spatial() && !kind.is_picture());
        for (name, mut value) in values {
            if let Some(history) = value.history_mut().filter(|_| has_moved) {
                history.end(self.calls.definition.name);
            }
            if let Value::Raster(Raster { volume: Some(volume), .. }) = &mut value
                && has_moved
            {
                Arc::make_mut(volume).moves = None;
            }
            fields.set(&name, value);
        }
        for (name, owner) in self.after.iter().filter_map(|(name, field)| Some((name, field.of.as_ref()?))) {
            let rows = |value: &Value| value.coordinates().map_or(rows_of(value), Coordinates::rows);
            if let Some((own, needed)) =
                fields.get(name).map(rows).zip(fields.get(owner).map(rows_of)).filter(|(own, needed)| own != needed)
            {
                return Err(Fault::step(format!(
                    "after it `{owner}` has {needed} rows, and `{name}` has {own}; let it read and give both"
                )));
            }
        }
        Ok(())
    }
}
