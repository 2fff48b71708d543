//! COCO's JSON: one file for all images, in pixels.

use super::coco_json::{Annotation, Document, Ids, Segmentation, number};
use super::objects::{Needs, Object, Objects};
use crate::array::fault::Fault;
use crate::data::decode::encoded::read_file;
use crate::graph::problem::counted;
use crate::plan::field::annotations::BoxFormat;
use serde_json::Value as Json;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

/// COCO's go up to 2, and some datasets add a third way to be hidden.
const HIGHEST_VISIBILITY: f64 = 3.0;

struct Entry {
    path: String,
    objects: Objects,
    /// These count only for a config that reads such lists: a file's boxes are good without them.
    bad_outline: Option<Fault>,
    bad_keypoints: Option<Fault>,
}

/// How many keypoints an object should have.
struct Skeletons {
    by_class: HashMap<i64, usize>,
    /// The most common count in the file.
    usual: usize,
}

impl Skeletons {
    fn of(categories: &Json, annotations: &[Annotation]) -> Skeletons {
        let named = |category: &Json| {
            let count = category["keypoints"].as_array().map(Vec::len).filter(|&count| count > 0)?;
            Some((number(&category["id"])? as i64, count))
        };
        // For each count: how often it comes, and how early.
        let mut tally = BTreeMap::new();
        for (place, annotation) in annotations.iter().enumerate() {
            if let Some(numbers) =
                annotation.keypoints.as_ref().filter(|numbers| !numbers.is_empty() && numbers.len() % 3 == 0)
            {
                tally.entry(numbers.len() / 3).or_insert((0, std::cmp::Reverse(place))).0 += 1;
            }
        }
        Skeletons {
            by_class: categories.as_array().into_iter().flatten().filter_map(named).collect(),
            usual: tally.into_iter().max_by_key(|(_, rank)| *rank).map_or(0, |(count, _)| count),
        }
    }

    /// An object may have none at all.
    fn check(&self, numbers: &[f64], class: i64) -> Result<(), Fault> {
        let (points, fix) = (numbers.as_chunks::<3>().0, "give `x, y, visibility` for each point");
        let len = counted(numbers.len(), "number");
        match self.by_class.get(&class) {
            _ if numbers.is_empty() => Ok(()),
            _ if !numbers.len().is_multiple_of(3) => Err(Fault::damaged(format!("its `keypoints` has {len}; {fix}"))),
            Some(&named) if points.len() != named => Err(Fault::damaged(format!(
                "its `keypoints` has {len}, and its category names {}; {fix}",
                counted(named, "point")
            ))),
            _ if points.len() != self.usual => Err(Fault::mismatch(format!(
                "its `keypoints` has {len}, and others have {}; give all equally many, with `0, 0, 0` for a missing point",
                3 * self.usual
            ))),
            _ => points.iter().find(|point| point[2] > HIGHEST_VISIBILITY).map_or(Ok(()), |point| {
                Err(Fault::damaged(format!("its `keypoints` has a visibility of {}; {fix}", point[2])))
            }),
        }
    }
}

fn check_outlines(outlines: &[Vec<f64>]) -> Result<(), Fault> {
    outlines.iter().find(|outline| outline.len() < 6 || outline.len() % 2 == 1).map_or(Ok(()), |outline| {
        Err(Fault::damaged(format!(
            "its `segmentation` has a polygon of {}; give `x, y` for each of three or more corners, in one list",
            counted(outline.len(), "number")
        )))
    })
}

pub struct Coco(Vec<Entry>);

impl Coco {
    pub fn open(path: &Path) -> Result<Coco, Fault> {
        Coco::parse(&read_file(path)?)
    }

    pub fn parse(file: &[u8]) -> Result<Coco, Fault> {
        let Document { images, annotations, categories } = Document::parse(file)?;
        let (ids, skeletons) = (Ids::of(&images)?, Skeletons::of(&categories, &annotations));
        let mut entries = Vec::new();
        for image in &images {
            let objects = Objects { size: image.size()?, ..Objects::default() };
            entries.push(Entry { path: image.path()?, objects, bad_outline: None, bad_keypoints: None });
        }
        for (i, mut annotation) in annotations.into_iter().enumerate() {
            let (segmentation, keypoints) =
                (annotation.segmentation.take(), annotation.keypoints.take().unwrap_or_default());
            let named = |fault: Fault| fault.within(annotation.name(i));
            let entry = &mut entries[ids.place_of(&annotation.image_id).map_err(named)?];
            let (class, bbox) = (annotation.class().map_err(named)?, annotation.bbox().map_err(named)?);
            // A crowd is a region to ignore in evaluation, and no object to learn.
            if annotation.is_crowd().map_err(named)? {
                continue;
            }
            let outlines =
                if let Some(Segmentation::Polygons(outlines)) = segmentation { outlines } else { Vec::new() };
            entry.bad_outline = entry.bad_outline.take().or_else(|| check_outlines(&outlines).map_err(named).err());
            entry.bad_keypoints =
                entry.bad_keypoints.take().or_else(|| skeletons.check(&keypoints, class).map_err(named).err());
            let (corners, keypoints) = (BoxFormat::Xywh.corners(bbox), keypoints.as_chunks().0.to_vec());
            entry.objects.items.push(Object { class, corners, outlines, keypoints });
        }
        Ok(Coco(entries))
    }

    /// A warning, if the file seems not to be in pixels.
    pub fn doubt(&self) -> Option<&'static str> {
        let numbers = || {
            self.0
                .iter()
                .flat_map(|entry| &entry.objects.items)
                .flat_map(|object| BoxFormat::Xywh.numbers(object.corners))
        };
        (numbers().all(|number| number <= 1.0) && numbers().any(|number| number.fract() > 0.0)).then_some(
            "no number of any `bbox` is above 1; COCO's are pixels, so multiply fractions by the image's sides",
        )
    }

    pub fn file_names(&self) -> Vec<PathBuf> {
        self.0.iter().map(|entry| PathBuf::from(&entry.path)).collect()
    }

    /// Whether an image has the lists that are needed in a shape that can be read.
    pub fn check(&self, place: usize, needs: Needs) -> Result<(), Fault> {
        let Entry { bad_outline, bad_keypoints, .. } = &self.0[place];
        let (outline, keypoints) =
            (bad_outline.as_ref().filter(|_| needs.masks), needs.keypoints.and(bad_keypoints.as_ref()));
        outline.or(keypoints).cloned().map_or(Ok(()), Err)
    }

    pub fn objects(&self, place: usize, needs: Needs) -> Result<Objects, Fault> {
        self.check(place, needs).map(|()| self.0[place].objects.clone())
    }
}
