//! labelme's JSON: a file for each image, with shapes in pixels. The field's kind says what they become.

mod shape;

use super::objects::{Needs, Object, Objects};
use crate::array::{DataErrorKind, Fault};
use crate::decode::encoded::text_of;
use crate::decode::png;
use crate::graph::{FieldType, Kind};
use crate::plan::field::oriented::area;
use crate::settings::Settings;
use crate::sources::classes::{Classes, Naming, found};
use crate::sources::json::strict;
use serde::Deserialize;
use serde_json::Value as Json;
use shape::Shape;
use std::collections::{BTreeMap, BTreeSet};

/// The class of the pixels that no shape covers has one of these names. The first is labelme's own.
const BACKGROUND: [&str; 2] = ["_background_", "background"];
/// The label of a region that is neither an object nor background.
const IGNORED: &str = "__ignore__";
/// COCO's visibility of a point that shows.
const VISIBLE: f64 = 2.0;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    shapes: Vec<Shape>,
    image_height: Option<f64>,
    image_width: Option<f64>,
}

impl File {
    fn parse(file: &[u8]) -> Result<File, Fault> {
        let text = text_of(file)?;
        let parsed =
            serde_json::from_str(&text).or_else(|error| serde_json::from_slice(&strict(text.as_bytes()).ok_or(error)?));
        parsed.map_err(|error| {
            Fault::damaged(format!("{error}; labelme's JSON has `shapes`, each with a `label` and `points`"))
        })
    }
}

/// A keypoint of an object: its label, by its value if that is a number, and how many of that label come before it.
type KeypointName = (Option<u64>, String, usize);

/// The keypoints that some shapes give to one object.
fn named_keypoints<'s>(marks: impl IntoIterator<Item = &'s Shape>) -> BTreeMap<KeypointName, [f64; 2]> {
    let mut seen = BTreeMap::<String, usize>::new();
    let points = marks.into_iter().flat_map(|mark| mark.points.iter().map(move |&at| (mark.label(), at)));
    let named = points.map(|(label, at)| {
        let count = seen.entry(label.clone()).or_default();
        *count += 1;
        ((label.parse().ok(), label, *count - 1), at)
    });
    named.collect()
}

/// An object, before its class has a number.
struct Labelled<'s> {
    label: String,
    group: &'s Json,
    object: Object,
    marks: Vec<&'s Shape>,
}

/// The object of its group. Without one, the smallest whose box holds it, or else the only one.
fn owner_of(mark: &Shape, objects: &[Labelled]) -> Option<usize> {
    if !mark.group_id.is_null() {
        return objects.iter().position(|object| *object.group == mark.group_id);
    }
    let corners = |i: usize| objects[i].object.corners;
    let holds = |&i: &usize| {
        let [x0, y0, x1, y1] = corners(i);
        mark.points.iter().all(|[x, y]| (x0..=x1).contains(x) && (y0..=y1).contains(y))
    };
    let smallest = (0..objects.len()).filter(holds).min_by(|&a, &b| area(corners(a)).total_cmp(&area(corners(b))));
    smallest.or((objects.len() == 1).then_some(0))
}

/// What a source's own field makes of the shapes.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Objects,
    /// Each point of a mark is an object.
    Points,
    /// They are painted in turn, each by itself.
    Mask,
}

/// Reads the files of one source.
pub struct Labelme {
    reading: Reading,
    needs: Needs,
    /// Marks are the keypoints of objects, and their labels are no classes.
    marks_have_owners: bool,
    /// Those of any object in the files, in their order.
    keypoints: BTreeSet<KeypointName>,
    /// `None` for a config that has no use for them.
    pub classes: Option<Classes>,
    background: Option<i64>,
}

impl Labelme {
    /// `files` are all of the source's. They are read if only they tell the classes or the keypoints.
    pub fn open(
        settings: &Settings,
        field: &FieldType,
        needs: Needs,
        naming: &Naming,
        files: impl Iterator<Item = Result<Vec<u8>, Fault>>,
    ) -> Result<Labelme, Fault> {
        let reading = match field.kind {
            Kind::Mask if field.of.is_none() => Reading::Mask,
            Kind::Keypoints if field.of.is_none() => Reading::Points,
            _ => Reading::Objects,
        };
        let classes = naming.declared().cloned();
        let gathers_classes = classes.is_none() && (needs.classes || needs.painted_classes || naming.is_said());
        let are_numbers = settings.data.classes.as_ref().is_some_and(|list| list.is_numbers());
        let marks_have_owners = needs.keypoints_of_objects;
        let mut labelme =
            Labelme { reading, needs, marks_have_owners, keypoints: BTreeSet::new(), classes, background: None };
        if gathers_classes || marks_have_owners {
            let mut names = labelme.survey(settings, files)?;
            if needs.painted_classes && !are_numbers {
                let own = names.iter().position(|name| BACKGROUND.contains(&name.as_str()));
                let background = own.map_or(BACKGROUND[0].to_string(), |place| names.remove(place));
                names.insert(0, background);
            }
            if gathers_classes {
                labelme.classes = Some(found::gathered(settings, names)?.counted_as_in(settings)?);
            }
        }
        if let Some(classes) = labelme.classes.as_ref().filter(|_| reading == Reading::Mask) {
            let name =
                BACKGROUND.into_iter().chain(are_numbers.then_some("0")).find(|name| classes.has(name)).ok_or_else(
                    || {
                        Fault::mismatch(
                            "`data.classes` has no class for the pixels outside all shapes; put `_background_` first",
                        )
                    },
                )?;
            labelme.background = Some(classes.number(name)?);
        }
        Ok(labelme)
    }

    /// Finds the keypoints, and returns the names of the classes. A file that is damaged is reported with its sample.
    fn survey(
        &mut self,
        settings: &Settings,
        files: impl Iterator<Item = Result<Vec<u8>, Fault>>,
    ) -> Result<Vec<String>, Fault> {
        let mut names = BTreeSet::new();
        for file in files {
            let file = match file.and_then(|file| File::parse(&file)) {
                // Without this file's names, the other classes would get other numbers.
                Err(fault) if fault.kind == DataErrorKind::System => return Err(fault),
                Err(_) => continue,
                Ok(file) => file,
            };
            names.extend(
                file.shapes.iter().filter(|shape| !(self.marks_have_owners && shape.is_mark())).map(Shape::label),
            );
            if self.marks_have_owners && self.reading == Reading::Objects {
                for labelled in self.gathered(settings, &file).unwrap_or_default() {
                    self.keypoints.extend(named_keypoints(labelled.marks).into_keys());
                }
            }
        }
        names.remove(IGNORED);
        Ok(names.into_iter().collect())
    }

    fn gathered<'s>(&self, settings: &Settings, file: &'s File) -> Result<Vec<Labelled<'s>>, Fault> {
        let is_keypoint = |shape: &Shape| shape.is_mark() && self.needs.keypoints.is_some();
        let mut objects: Vec<Labelled> = Vec::new();
        for (i, shape) in file.shapes.iter().enumerate() {
            let new = |object| Labelled { label: shape.label(), group: &shape.group_id, object, marks: Vec::new() };
            if self.reading == Reading::Points && shape.is_mark() {
                let point = |&[x, y]: &[f64; 2]| Object { keypoints: vec![[x, y, VISIBLE]], ..Object::default() };
                objects.extend(shape.points.iter().map(point).map(new));
            } else if self.reading != Reading::Points && !is_keypoint(shape) {
                let is_grouped = self.reading == Reading::Objects && !shape.group_id.is_null();
                let is_same = |other: &Labelled| *other.group == shape.group_id && other.label == shape.label();
                let place = is_grouped.then(|| objects.iter().position(is_same)).flatten().unwrap_or_else(|| {
                    objects.push(new(Object::default()));
                    objects.len() - 1
                });
                let added = shape.add_to(&mut objects[place].object, &|file| png::decode_to(settings, file, 1));
                added.map_err(|fault| fault.within(format_args!("shape {i}")))?;
            }
        }
        let has_keypoints = self.marks_have_owners && self.reading == Reading::Objects;
        for (i, mark) in file.shapes.iter().enumerate().filter(|(_, shape)| has_keypoints && shape.is_mark()) {
            let owner = owner_of(mark, &objects).ok_or_else(|| {
                Fault::mismatch(format!("shape {i} is a keypoint of no object; give it and its object one `group_id`"))
            })?;
            objects[owner].marks.push(mark);
        }
        Ok(objects)
    }

    /// For a picture that has no file.
    pub fn nothing(&self) -> Objects {
        // Strokes and circles may reach over the picture's edge.
        let slack = f64::INFINITY;
        Objects { background: self.background, usual_keypoints: self.keypoints.len(), slack, ..Objects::default() }
    }

    pub fn parse(&self, settings: &Settings, file: &[u8]) -> Result<Objects, Fault> {
        let file = File::parse(file)?;
        let mut items = Vec::new();
        for Labelled { label, mut object, marks, .. } in self.gathered(settings, &file)? {
            let classes = self.classes.as_ref();
            if label == IGNORED {
                object.class = if self.reading == Reading::Mask { Object::NO_CLASS } else { 0 };
                object.is_crowd = true;
            } else if let Some(classes) = classes {
                object.class = classes.number(&label)?;
            }
            let own = named_keypoints(marks);
            let point = |name| own.get(name).map_or([0.0; 3], |&[x, y]| [x, y, VISIBLE]);
            object.keypoints.extend(self.keypoints.iter().map(point));
            if !object.is_crowd || self.needs.crowds || self.reading == Reading::Mask {
                items.push(object);
            }
        }
        let size = file.image_height.zip(file.image_width).map(|(height, width)| [height as usize, width as usize]);
        Ok(Objects { items, size, ..self.nothing() })
    }
}
