//! What an operator sees of one sample.

use super::distribution::{Domain, Random};
use super::limits;
use super::params::show_size;
use super::problem::{Outcome, Problem};
use super::random::{RandomKey, Rng, hash_bytes};
use super::types::{FieldType, Holds, Types, with_dependants};
use crate::plan::field::mix::add_reflections;
use crate::plan::field::reflections::Reflection;
use crate::plan::{Compute, Coordinates, Fields, Foreground, Geometry, Image, Map, Mirrored, Raster, Value};
use std::sync::OnceLock;

/// What lies beyond the sample's own plan.
pub struct Peers<'a> {
    /// The batch as it was before a batch step. Empty for other steps.
    pub samples: Vec<Fields>,
    /// For an image that is the same for the whole batch.
    pub common: OnceLock<Image>,
    /// Computes an image now, for the few draws that depend on a mask.
    pub compute: Compute<'a>,
}

impl Peers<'_> {
    /// The place of the sample before this one. The first has the last.
    pub fn before(&self, place: usize) -> usize {
        (place + self.samples.len() - 1) % self.samples.len()
    }

    pub fn foreground(&self, mask: &Image, rules: &Raster) -> Outcome<Foreground> {
        Foreground::of(mask, rules, self.compute).map_err(|fault| Problem::caused_by(fault, "the mask cannot be read"))
    }
}

#[derive(Clone, Copy)]
pub struct Keys {
    /// The sample's own, or the batch's if the step is `shared`.
    pub own: RandomKey,
    /// The same for every sample of the batch, unless the step draws `per sample`.
    pub batch: RandomKey,
    /// The sample's planned place in its batch.
    pub slot: u64,
    /// Its actual place, which is lower if samples before it were skipped.
    pub place: usize,
}

pub struct Draw<'a> {
    pub rng: Rng,
    pub keys: Keys,
    /// `[height, width]` of the fields that the step touches.
    pub size: [usize; 2],
    pub fields: &'a Fields,
    pub touched: &'a Types,
    /// Every field, after the step.
    pub types: &'a Types,
    pub peers: &'a Peers<'a>,
}

/// Drawn parameters, with their keys.
pub struct Named<const N: usize>([(&'static str, f64); N]);

impl<const N: usize> Named<N> {
    pub fn values(&self) -> [f64; N] {
        self.0.map(|(_, value)| value)
    }
}

impl<const N: usize> serde::Serialize for Named<N> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0)
    }
}

/// Two drawn parameters of any types, after their keys.
pub struct NamedPair<A, B>(pub [&'static str; 2], pub A, pub B);

impl<A: serde::Serialize, B: serde::Serialize> serde::Serialize for NamedPair<A, B> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        let mut map = serializer.serialize_map(Some(2))?;
        map.serialize_entry(self.0[0], &self.1)?;
        map.serialize_entry(self.0[1], &self.2)?;
        map.end()
    }
}

impl<'a> Draw<'a> {
    /// Each has a generator of its own, so that changing one moves no other.
    pub fn parameters<const N: usize>(&self, parameters: [(&'static str, &Random, Domain); N]) -> Named<N> {
        Named(parameters.map(|(key, parameter, domain)| {
            (key, parameter.draw(&mut self.keys.own.part(hash_bytes(key.as_bytes())).generator(), domain))
        }))
    }

    /// Each touched value, or each of its views.
    pub fn values(&self) -> impl Iterator<Item = (&'a Value, &'a FieldType)> + use<'a> {
        let fields = self.fields;
        self.touched
            .iter()
            .flat_map(move |(name, field)| fields.leaves(name).into_iter().map(move |value| (value, field)))
    }

    /// The most channels that a touched field has.
    pub fn channels(&self) -> usize {
        self.touched.values().map(|field| field.channels).max().unwrap_or(1)
    }
}

pub struct Lower<'a> {
    pub fields: &'a mut Fields,
    /// The fields that the step works on, with their types before it.
    pub touched: &'a Types,
    /// Every field, after the step.
    pub types: &'a Types,
    pub keys: Keys,
    pub peers: &'a Peers<'a>,
    pub canvas: [usize; 2],
    /// The canvas that each touched value had before the step, in order.
    canvases_before: Vec<Option<[usize; 2]>>,
}

pub fn image_of<'a>(fields: &'a Fields, name: &str) -> Option<&'a Image> {
    match fields.get(name)? {
        Value::Raster(Raster { image, .. }) | Value::Values(image) => Some(image),
        _ => None,
    }
}

impl<'a> Lower<'a> {
    pub fn new(
        fields: &'a mut Fields,
        [touched, types]: [&'a Types; 2],
        keys: Keys,
        peers: &'a Peers<'a>,
    ) -> Lower<'a> {
        let canvases_before =
            touched.keys().filter_map(|name| fields.get(name)).flat_map(Value::leaves).map(Value::canvas).collect();
        Lower { fields, touched, types, keys, peers, canvas: [1, 1], canvases_before }
    }

    pub fn draw(&self) -> Draw<'_> {
        let Lower { keys, peers, touched, types, canvas, .. } = *self;
        Draw { rng: keys.own.generator(), keys, size: canvas, fields: self.fields, touched, types, peers }
    }

    /// Visits each touched value, or each of its views.
    pub fn each(&mut self, mut visit: impl FnMut(&mut Value, &FieldType) -> Outcome) -> Outcome {
        for (name, field) in self.touched {
            if let Some(value) = self.fields.get_mut(name) {
                value.try_each(&mut |value| visit(value, field))?;
            }
        }
        Ok(())
    }

    /// Moves the fields that had the size for which the step drew.
    pub fn geometry(&mut self, geometry: &Geometry) -> Outcome {
        let disparity = self.touched.iter().find(|(_, field)| field.holds == Some(Holds::Disparity));
        if let Some((name, _)) = disparity.filter(|_| !geometry.keeps_rows(self.canvas)) {
            return Err(super::check::turned_disparity(name));
        }
        self.copy_mirrored_objects(geometry)?;
        let canvases = std::mem::take(&mut self.canvases_before);
        let canvas = self.canvas;
        let first = canvases.iter().flatten().next().copied().unwrap_or(self.canvas);
        let mut before = canvases.iter();
        let moved = self.each(|value, _| {
            // Points have no size; they go with the first field that has one.
            if before.next().is_some_and(|before| before.unwrap_or(first) == canvas) {
                let scale = if let Value::Raster(raster) = value { raster.scale } else { 1 };
                let after = geometry.size_after(value.canvas().unwrap_or(canvas));
                check_sides(after.map(|side| side.saturating_mul(scale)))?;
                geometry.apply(value);
            }
            Ok(())
        });
        self.canvases_before = canvases;
        moved
    }

    /// The step may have changed the range of normals, and with it the value that stands for 0.
    pub fn renew_normals(&mut self) {
        for (name, field) in self.types.iter().filter(|(_, field)| field.holds.is_some_and(Holds::is_normals)) {
            for value in self.fields.get_mut(name).into_iter().flat_map(Value::leaves_mut) {
                let Value::Raster(raster) = value else { continue };
                raster.normals = field.normals();
                let zero = raster.normals.map_or(0.0, |normals| normals.zero);
                raster.fill = Some(vec![field.fill.unwrap_or(zero) as f32; field.channels]);
            }
        }
    }

    /// Adds the objects that a mirrored border is about to show again, to the coordinates that ask for it and to
    /// whatever belongs to them.
    fn copy_mirrored_objects(&mut self, geometry: &Geometry) -> Outcome {
        let is_copied = |field: &FieldType| field.owns_coordinates() && field.rules.mirrored != Some(Mirrored::Ignore);
        for (owner, _) in self.touched.iter().filter(|(_, field)| is_copied(field)) {
            let Some(shown) = geometry.mirrored_view() else { break };
            let copies = |value: &Value| {
                let extents = value.coordinates().map(Coordinates::extents).unwrap_or_default();
                let most = limits::OBJECTS * value.objects() / value.bulk().max(1);
                Reflection::all(&extents, value.canvas().unwrap_or(self.canvas), shown, most)
                    .map_err(|fault| Problem::caused_by(fault, "the mirrors show too many objects"))
            };
            let views = self.fields.leaves(owner).into_iter().map(copies).collect::<Outcome<Vec<_>>>()?;
            for name in with_dependants(self.types, owner) {
                let values = self.fields.get_mut(name).into_iter().flat_map(Value::leaves_mut);
                values.zip(views.iter().cycle()).for_each(|(value, copies)| add_reflections(value, copies));
            }
        }
        Ok(())
    }

    /// Replaces each touched image, map or row of values at points.
    pub fn images(&mut self, mut change: impl FnMut(&Image, &FieldType) -> Image) -> Outcome {
        self.each(|value, field| {
            value.for_each_image(&mut |image| *image = change(image, field));
            Ok(())
        })
    }

    /// As `images`, with the image whose statistics count: its own, or for colours at points, the picture that they stand for.
    pub fn images_by_statistics(&mut self, mut change: impl FnMut(&Image, &Image, &FieldType) -> Image) -> Outcome {
        let before = self.fields.clone();
        for (name, field) in self.touched {
            let origin = field.points.as_ref().filter(|_| field.kind.holds_colours()).map(|origin| &origin.image);
            let origin =
                origin.filter(|origin| self.touched.get(*origin).is_some_and(|its| its.channels == field.channels));
            let mut sources = origin.map(|origin| before.leaves(origin)).unwrap_or_default().into_iter();
            let Some(value) = self.fields.get_mut(name) else { continue };
            value.for_each_image(&mut |image| {
                let measured = if let Some(Value::Raster(origin)) = sources.next() { &origin.image } else { &*image };
                *image = change(image, measured, field);
            });
        }
        Ok(())
    }

    pub fn map(&mut self, map: impl Fn(&FieldType) -> Map) -> Outcome {
        self.images(|image, field| image.map(map(field)))
    }

    /// The name and image of the one field that the step reads.
    pub fn only_image(&self) -> Outcome<(&'a str, Image)> {
        let found = self.touched.keys().find_map(|name| Some((name.as_str(), image_of(self.fields, name)?.clone())));
        found.ok_or_else(|| Problem::new("this step cannot read a field with several views", "move it inside `views`"))
    }
}

pub fn check_sides(size: [usize; 2]) -> Outcome {
    if size.iter().any(|&side| side > limits::SIDE) {
        let message = format!("the result would be {}, and the limit for a side is {}", show_size(size), limits::SIDE);
        return Err(Problem::new(message, "use a smaller size"));
    }
    Ok(())
}
