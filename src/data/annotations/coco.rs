//! COCO's JSON: one file for all images, in pixels.

use super::objects::{Object, Objects};
use crate::array::fault::Fault;
use crate::config::text;
use crate::data::decode::encoded::read_file;
use crate::plan::field::annotations::BoxFormat;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

#[derive(Deserialize)]
struct Document {
    images: Vec<Image>,
    annotations: Vec<Annotation>,
}

#[derive(Deserialize)]
struct Image {
    id: Json,
    file_name: String,
    height: Option<f64>,
    width: Option<f64>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Segmentation {
    Polygons(Vec<Vec<f64>>),
    RunLengths(IgnoredAny),
}

#[derive(Deserialize)]
struct Annotation {
    image_id: Json,
    /// Exports from data frames write `2.0`.
    category_id: f64,
    bbox: [f64; 4],
    #[serde(default)]
    iscrowd: Json,
    segmentation: Option<Segmentation>,
    keypoints: Option<Vec<f64>>,
}

/// An id is a number or text, and `9.0` is `9`.
fn key_of(id: &Json) -> String {
    let text = id.to_string();
    text.strip_suffix(".0").unwrap_or(&text).to_string()
}

/// Each image's file name and objects.
pub struct Coco(Vec<(String, Objects)>);

impl Coco {
    pub fn open(path: &Path) -> Result<Coco, Fault> {
        Coco::parse(&read_file(path)?)
    }

    pub fn parse(file: &[u8]) -> Result<Coco, Fault> {
        let text = text::decode(file).map_err(|problem| Fault::damaged(format!("{problem}; save it as UTF-8")))?;
        let Document { images, annotations } = serde_json::from_str(&text).map_err(|error| {
            let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
            let nearby = line
                .char_indices()
                .filter(|(at, _)| at.abs_diff(error.column()) < 8)
                .find_map(|(_, character)| text::lookalike(character));
            let fix = nearby.map_or(
                "COCO JSON has `images`, and `annotations` with `image_id`, `category_id` and `bbox`".into(),
                |(what, fix)| format!("that is {what}; {fix}"),
            );
            Fault::damaged(format!("{error}; {fix}"))
        })?;
        let mut places = HashMap::new();
        if let Some((_, image)) =
            images.iter().enumerate().find(|(place, image)| places.insert(key_of(&image.id), *place).is_some())
        {
            return Err(Fault::damaged(format!("two images have the id {}; give each its own", image.id)));
        }
        let entry = |image: &Image| {
            let size = image.height.zip(image.width).map(|(height, width)| [height as usize, width as usize]);
            (image.file_name.replace('\\', "/"), Objects { size, ..Objects::default() })
        };
        let mut entries: Vec<(String, Objects)> = images.iter().map(entry).collect();
        for (i, annotation) in annotations.into_iter().enumerate() {
            let Annotation { image_id, category_id, bbox, iscrowd, segmentation, keypoints } = annotation;
            let class = category_id as i64;
            if class as f64 != category_id {
                return Err(Fault::damaged(format!(
                    "annotation {i} has the `category_id` {category_id}; give a whole number"
                )));
            }
            let place = places.get(&key_of(&image_id)).ok_or_else(|| {
                Fault::damaged(format!(
                    "annotation {i} is of image {image_id}, which `images` lacks; add it, or remove the annotation"
                ))
            })?;
            // A crowd is a region to ignore in evaluation, and no object to learn.
            if iscrowd != 1.0 && iscrowd != true {
                let outlines =
                    if let Some(Segmentation::Polygons(outlines)) = segmentation { outlines } else { Vec::new() };
                let keypoints = keypoints.unwrap_or_default().as_chunks().0.to_vec();
                entries[*place].1.items.push(Object {
                    class,
                    corners: BoxFormat::Xywh.corners(bbox),
                    outlines,
                    keypoints,
                });
            }
        }
        Ok(Coco(entries))
    }

    pub fn file_names(&self) -> Vec<PathBuf> {
        self.0.iter().map(|(name, _)| name.into()).collect()
    }

    pub fn objects(&self, place: usize) -> Objects {
        self.0[place].1.clone()
    }
}
