//! What is kept of a COCO file: where each annotation lies, and enough to tell the bad ones without reading them.

use super::categories::check_visibilities;
use super::ids::{Id, Ids};
use super::json::{Annotation, Image, Segmentation, annotation_name, plain_path};
use super::panoptic::Segments;
use super::stream::Sink;
use crate::array::Fault;
use indexmap::{IndexMap, IndexSet};
use serde::de::IgnoredAny;
use std::ops::Range;
use std::path::PathBuf;

pub struct SurveyedImage {
    pub id: Option<i64>,
    pub size: Option<[usize; 2]>,
}

pub struct Span {
    pub start: u64,
    pub len: u32,
    /// Its position in `annotations`.
    pub place: u32,
    /// Its image's position: in `Survey::mentioned`, and in `images` once those are all known.
    pub image: u32,
    /// Its position in `Survey::shapes`. A list of segments has none, and gets [`Span::SEGMENTS`].
    pub shape: u32,
}

impl Span {
    const SEGMENTS: u32 = u32::MAX;

    fn new(bytes: Range<u64>, place: usize, image: usize, shape: u32) -> Result<Span, Fault> {
        let (Ok(len), Ok(place)) = ((bytes.end - bytes.start).try_into(), place.try_into()) else {
            return Err(Fault::limit("it is past the limit of 4 GiB for one, or of 2³² in a file; split the file"));
        };
        Ok(Span { start: bytes.start, len, place, image: image as u32, shape })
    }
}

/// Few differ, so annotations share them.
#[derive(PartialEq, Eq, Hash)]
pub struct Shape {
    pub category: i64,
    pub keypoint_numbers: usize,
    pub has_bad_mask: bool,
    pub has_bad_visibility: bool,
}

/// A `segmentation`, which is parsed only for a config with masks.
pub trait Checked {
    fn fails_to_parse(self) -> bool;
}

impl Checked for IgnoredAny {
    fn fails_to_parse(self) -> bool {
        false
    }
}

impl Checked for Segmentation {
    fn fails_to_parse(self) -> bool {
        self.into_parts().is_err()
    }
}

#[derive(Default)]
pub struct Survey {
    keeps_crowds: bool,
    pub names: Vec<PathBuf>,
    pub entries: Vec<SurveyedImage>,
    pub spans: Vec<Span>,
    /// For each panoptic annotation, its PNG.
    pub segment_files: Vec<PathBuf>,
    pub shapes: IndexSet<Shape>,
    ids: Ids,
    /// The images that annotations speak of, each with the name of the first that does. They may come later.
    mentioned: IndexMap<Id, (usize, Option<Id>)>,
    annotations: usize,
    /// How often each count of keypoints comes, in the order in which they first do.
    tally: IndexMap<usize, usize>,
    has_number_above_one: bool,
    has_fraction: bool,
    crowds: usize,
    has_crowd_of_cvat: bool,
    /// The first of each. A syntax error further on is told before them.
    bad_image: Option<Fault>,
    bad_annotation: Option<Fault>,
}

impl Sink<Segments> for Survey {
    fn image(&mut self, image: Image) {
        self.bad_image = self.bad_image.take().or_else(|| self.add_image(&image).err());
    }

    fn annotation(&mut self, segments: Segments, bytes: Range<u64>) {
        let place = self.annotations;
        self.annotations += 1;
        if self.bad_annotation.is_none() {
            let added = self.add_segments(&segments, place, bytes);
            self.bad_annotation = added.map_err(|fault| fault.within(annotation_name(place, &None))).err();
        }
    }
}

impl<S: Checked> Sink<Annotation<S>> for Survey {
    fn image(&mut self, image: Image) {
        self.bad_image = self.bad_image.take().or_else(|| self.add_image(&image).err());
    }

    fn annotation(&mut self, mut annotation: Annotation<S>, bytes: Range<u64>) {
        let place = self.annotations;
        self.annotations += 1;
        if self.bad_annotation.is_none() {
            let added = self.add_annotation(&mut annotation, place, bytes);
            self.bad_annotation = added.map_err(|fault| fault.within(annotation.name(place))).err();
        }
    }
}

impl Survey {
    pub fn new(keeps_crowds: bool) -> Survey {
        Survey { keeps_crowds, ..Survey::default() }
    }

    fn add_image(&mut self, image: &Image) -> Result<(), Fault> {
        let id = Id::of(&image.id);
        self.entries.push(SurveyedImage { id: id.as_number().and_then(|id| id.try_into().ok()), size: image.size()? });
        self.ids.add(id)?;
        self.names.push(image.path()?.into());
        Ok(())
    }

    fn add_annotation(
        &mut self,
        annotation: &mut Annotation<impl Checked>,
        place: usize,
        bytes: Range<u64>,
    ) -> Result<(), Fault> {
        let mention = self.mentioned.entry(Id::of(&annotation.image_id));
        let image = mention.index();
        mention.or_insert_with(|| (place, annotation.id()));
        let keypoints = annotation.keypoints.as_deref().unwrap_or_default();
        if !keypoints.is_empty() && keypoints.len().is_multiple_of(3) {
            *self.tally.entry(keypoints.len() / 3).or_default() += 1;
        }
        let category = annotation.class()?;
        let bbox = annotation.bbox()?;
        self.crowds += usize::from(annotation.is_crowd()?);
        self.has_crowd_of_cvat |= annotation.is_crowd()? && annotation.is_of_cvat();
        // A crowd is a region to ignore in evaluation, and no object to learn.
        if annotation.is_crowd()? && !self.keeps_crowds {
            return Ok(());
        }
        self.has_number_above_one |= bbox.iter().any(|&number| number > 1.0);
        self.has_fraction |= bbox.iter().any(|number| number.fract() > 0.0);
        let (shape, _) = self.shapes.insert_full(Shape {
            category,
            keypoint_numbers: keypoints.len(),
            has_bad_mask: annotation.segmentation.take().is_some_and(Checked::fails_to_parse),
            has_bad_visibility: check_visibilities(keypoints).is_err(),
        });
        self.spans.push(Span::new(bytes, place, image, shape as u32)?);
        Ok(())
    }

    fn add_segments(&mut self, segments: &Segments, place: usize, bytes: Range<u64>) -> Result<(), Fault> {
        let (image, earlier) = self.mentioned.insert_full(Id::of(&segments.image_id), (place, None));
        if let Some((other, _)) = earlier {
            return Err(Fault::damaged(format!("annotation {other} has the same `image_id`; give each image one")));
        }
        for segment in &segments.segments_info {
            let category = segment.category()?;
            self.shapes.insert(Shape { category, keypoint_numbers: 0, has_bad_mask: false, has_bad_visibility: false });
        }
        // A name that leads out of the folder of PNGs is one on another machine.
        let name = PathBuf::from(plain_path(&segments.file_name));
        let leads_out = name.has_root() || name.starts_with("..");
        self.segment_files.push(if leads_out { name.file_name().unwrap_or_default().into() } else { name });
        self.spans.push(Span::new(bytes, place, image, Span::SEGMENTS)?);
        Ok(())
    }

    /// Puts the annotations in the order of their images.
    pub fn finish(&mut self) -> Result<(), Fault> {
        self.bad_image.take().map_or(Ok(()), Err)?;
        let place_of = |(image, (place, id)): (&Id, &(usize, Option<Id>))| {
            self.ids.place_of(image).map_err(|fault| fault.within(annotation_name(*place, id)))
        };
        let places = self.mentioned.iter().map(place_of).collect::<Result<Vec<_>, _>>()?;
        self.bad_annotation.take().map_or(Ok(()), Err)?;
        self.spans.iter_mut().for_each(|span| span.image = places[span.image as usize]);
        self.spans.sort_unstable_by_key(|span| (span.image, span.place));
        self.spans.shrink_to_fit();
        Ok(())
    }

    /// Of equally common counts, the earliest.
    pub fn usual_keypoints(&self) -> usize {
        self.tally.iter().rev().max_by_key(|(_, times)| **times).map_or(0, |(count, _)| *count)
    }

    pub fn crowds_seem_objects(&self) -> bool {
        self.has_crowd_of_cvat || (self.crowds > 0 && self.crowds == self.annotations)
    }

    pub fn seems_in_fractions(&self) -> bool {
        self.has_fraction && !self.has_number_above_one
    }
}
