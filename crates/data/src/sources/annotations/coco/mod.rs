//! COCO's JSON: one file for all images, in pixels. An image's annotations are read from it when they are needed.

mod categories;
mod ids;
mod json;
mod panoptic;
mod stream;
mod survey;

use super::objects::{Needs, Object, Objects};
use crate::array::{DataErrorKind, Fault};
use crate::config::LabelFormat;
use crate::decode::encoded::{read_file, text_of};
use crate::decode::png;
use crate::plan::BoxFormat;
use crate::settings::Settings;
use crate::sources::classes::{Classes, Naming};
use crate::sources::json::strict;
use crate::store::Stores;
use categories::{CategoryNumbers, NumberNames, Skeletons, check_visibilities};
use json::{Annotation, Segmentation, annotation_name};
use panoptic::Segments;
use serde::de::IgnoredAny;
use std::ops::Range;
use std::path::{Path, PathBuf};
use stream::{JsonText, item};
use survey::{Shape, Span, Survey, SurveyedImage};

/// Annotations with fewer bytes between them are fetched as one.
const NEAR: u64 = 1 << 10;

pub struct Coco {
    text: JsonText,
    needs: Needs,
    entries: Vec<SurveyedImage>,
    /// In the order of their images.
    spans: Vec<Span>,
    /// For a panoptic file: each annotation's PNG.
    segment_files: Option<Vec<PathBuf>>,
    /// For each shape, whether the config can use such an annotation.
    is_sound: Vec<bool>,
    skeletons: Skeletons,
    /// `None` leaves each `category_id` as it is.
    numbering: Option<CategoryNumbers>,
    pub seems_in_fractions: bool,
    /// Every object is a crowd, or a tool that marks its masks so has written one.
    pub crowds_seem_objects: bool,
}

impl Coco {
    /// Also gives the images' file names.
    pub fn open(
        store: &Stores,
        path: &Path,
        format: LabelFormat,
        needs: Needs,
        naming: &Naming,
        number: NumberNames,
    ) -> Result<(Coco, Vec<PathBuf>), Fault> {
        Coco::survey(JsonText::open(store, path)?, format, needs, naming, number).or_else(|fault| {
            let is_malformed = fault.kind == DataErrorKind::Damaged;
            let text = is_malformed.then(|| text_of(&read_file(store, path).ok()?).ok()).flatten();
            let strict = text.and_then(|text| strict(text.as_bytes())).ok_or(fault)?;
            Coco::survey(JsonText::Memory(strict), format, needs, naming, number)
        })
    }

    /// A file by itself, with every annotation read as for a config with masks and keypoints.
    pub fn parse(file: &[u8]) -> Result<Vec<Result<Objects, Fault>>, Fault> {
        let needs = Needs { keypoints: Some(0), masks: true, ..Needs::default() };
        let (coco, names) = Coco::survey(JsonText::decode(file)?, LabelFormat::Coco, needs, &Naming::Auto, &|names| {
            Ok(Classes::of(names))
        })?;
        Ok((0..names.len()).map(|place| coco.objects(place)).collect())
    }

    fn survey(
        text: JsonText,
        format: LabelFormat,
        needs: Needs,
        naming: &Naming,
        number: NumberNames,
    ) -> Result<(Coco, Vec<PathBuf>), Fault> {
        let mut survey = Survey::new(needs.crowds);
        let is_panoptic = format == LabelFormat::CocoPanoptic;
        let categories = match needs.masks {
            _ if is_panoptic => text.scan::<Segments>(&mut survey),
            true => text.scan::<Annotation<Segmentation>>(&mut survey),
            false => text.scan::<Annotation<IgnoredAny>>(&mut survey),
        }?;
        survey.finish()?;
        let skeletons = Skeletons::of(&categories, survey.usual_keypoints());
        let used = survey.shapes.iter().map(|shape| shape.category);
        let numbering =
            naming.is_said().then(|| CategoryNumbers::of(&categories, used, naming.declared(), number)).transpose()?;
        let is_sound = |shape: &Shape| {
            let has_bad_keypoints =
                shape.has_bad_visibility || skeletons.check_length(shape.keypoint_numbers, shape.category).is_err();
            let has_class = numbering.as_ref().is_none_or(|numbering| numbering.class(shape.category).is_ok());
            has_class && !shape.has_bad_mask && !(has_bad_keypoints && needs.keypoints.is_some())
        };
        let is_sound = survey.shapes.iter().map(is_sound).collect();
        let seems_in_fractions = survey.seems_in_fractions();
        let crowds_seem_objects = survey.crowds_seem_objects();
        let Survey { names, entries, spans, segment_files, .. } = survey;
        Ok((
            Coco {
                text,
                needs,
                entries,
                spans,
                segment_files: is_panoptic.then_some(segment_files),
                is_sound,
                skeletons,
                numbering,
                seems_in_fractions,
                crowds_seem_objects,
            },
            names,
        ))
    }

    pub fn classes(&self) -> Option<&Classes> {
        self.numbering.as_ref().map(|numbering| &numbering.classes)
    }

    /// `None` for one that is no whole number.
    pub fn id(&self, place: usize) -> Option<i64> {
        self.entries[place].id
    }

    fn spans(&self, place: usize) -> &[Span] {
        let start_of = |place: usize| self.spans.partition_point(|span| (span.image as usize) < place);
        &self.spans[start_of(place)..start_of(place + 1)]
    }

    /// Where an image's annotations lie in the file. Near ones are joined, as each may take a request.
    pub fn ranges(&self, place: usize) -> impl Iterator<Item = Range<u64>> {
        let spans = if matches!(self.text, JsonText::File(_)) { self.spans(place) } else { &[] };
        let end = |span: &Span| span.start + u64::from(span.len);
        let runs = spans.chunk_by(move |one, next| next.start.checked_sub(end(one)).is_some_and(|gap| gap < NEAR));
        runs.map(move |run| run[0].start..end(&run[run.len() - 1]))
    }

    /// Whether an image's annotations can be used. Sound ones are not read for it.
    pub fn check(&self, place: usize) -> Result<(), Fault> {
        let mut suspects =
            self.spans(place).iter().filter(|span| self.is_sound.get(span.shape as usize) == Some(&false));
        suspects.try_for_each(|span| self.text.unchanged(self.read(span)).map(drop))
    }

    /// Lists that the config does not read may be of any shape: a file's boxes are good without them.
    fn object<S>(&self, annotation: &Annotation<S>) -> Result<Object, Fault> {
        let category = annotation.class()?;
        let numbers = annotation.keypoints.as_deref().filter(|_| self.needs.keypoints.is_some()).unwrap_or_default();
        self.skeletons.check_length(numbers.len(), category).and_then(|()| check_visibilities(numbers))?;
        Ok(Object {
            class: self.numbering.as_ref().map_or(Ok(category), |numbering| numbering.class(category))?,
            corners: BoxFormat::Xywh.read(&annotation.bbox()?, [1.0; 2]).corners,
            keypoints: numbers.as_chunks().0.to_vec(),
            is_crowd: annotation.is_crowd()?,
            ..Object::default()
        }
        .turned(annotation.rotation()))
    }

    fn read(&self, span: &Span) -> Result<Object, Fault> {
        let bytes = self.text.read(span.start..span.start + u64::from(span.len))?;
        let place = span.place as usize;
        if !self.needs.masks {
            let annotation: Annotation<IgnoredAny> = item(&bytes)?;
            return self.object(&annotation).map_err(|fault| fault.within(annotation.name(place)));
        }
        let mut annotation: Annotation<Segmentation> = item(&bytes)?;
        let mask = annotation.segmentation.take().map_or(Ok(Default::default()), Segmentation::into_parts);
        mask.and_then(|(outlines, runs)| Ok(Object { outlines, runs, ..self.object(&annotation)? }))
            .map_err(|fault| fault.within(annotation.name(place)))
    }

    pub fn is_panoptic(&self) -> bool {
        self.segment_files.is_some()
    }

    /// The PNG of an image's segments, if the config needs one. It lies in a folder that is named as the `file`.
    pub fn segment_file(&self, place: usize, file: &Path) -> Option<PathBuf> {
        let names = self.segment_files.as_ref().filter(|_| self.needs.masks)?;
        Some(file.with_extension("").join(&names[self.spans(place).first()?.place as usize]))
    }

    /// For a panoptic `file`. A mask of classes has the crowds too.
    pub fn segments(&self, settings: &Settings, place: usize, file: &Path, is_mask: bool) -> Result<Objects, Fault> {
        let size = self.entries[place].size;
        let Some(span) = self.spans(place).first() else { return Ok(Objects { size, ..Objects::default() }) };
        let read = || item(&self.text.read(span.start..span.start + u64::from(span.len))?);
        let segments: Segments = self.text.unchanged(read())?;
        let decode = |path: PathBuf| {
            let picture = read_file(&settings.store, &path).and_then(|png| png::decode_to(settings, &png, 3));
            picture.map_err(|fault| fault.within(path.display()))
        };
        let picture = self.segment_file(place, file).map(decode).transpose()?;
        let numbered = || {
            let mut items = segments.objects(picture.as_ref())?;
            items.retain(|object| !object.is_crowd || self.needs.crowds || is_mask);
            for (object, numbering) in items.iter_mut().zip(self.numbering.iter().cycle()) {
                object.class = numbering.class(object.class)?;
            }
            Ok(items)
        };
        let name = format!("{} ({})", annotation_name(span.place as usize, &None), segments.file_name);
        let items = numbered().map_err(|fault: Fault| fault.within(name))?;
        let size = picture.map(|picture| [picture.shape[0], picture.shape[1]]).or(size);
        Ok(Objects { items, size, ..Objects::default() })
    }

    pub fn objects(&self, place: usize) -> Result<Objects, Fault> {
        let items = self.text.unchanged(self.spans(place).iter().map(|span| self.read(span)).collect())?;
        Ok(Objects {
            items,
            size: self.entries[place].size,
            usual_keypoints: self.skeletons.usual,
            ..Objects::default()
        })
    }
}
