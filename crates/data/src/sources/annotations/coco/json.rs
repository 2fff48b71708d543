//! The parts of a COCO file, in the spellings that tools export them.

use super::ids::Id;
use crate::array::Fault;
use crate::graph::counted;
use crate::sources::annotations::run_lengths::RunLengths;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;

#[derive(Deserialize)]
pub struct Image {
    pub id: Json,
    file_name: Option<String>,
    #[serde(default)]
    coco_url: Json,
    #[serde(default)]
    height: Json,
    #[serde(default)]
    width: Json,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Segmentation {
    Polygons(Vec<Vec<f64>>),
    Parts(Vec<Segment>),
    RunLengths(StoredRuns),
    Other(IgnoredAny),
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Segment {
    Polygon(Vec<f64>),
    RunLengths(StoredRuns),
}

#[derive(Deserialize)]
pub struct StoredRuns {
    counts: Json,
    #[serde(default)]
    size: Json,
}

/// `S` is what its `segmentation` is read as.
#[derive(Deserialize)]
pub struct Annotation<S> {
    #[serde(default)]
    id: Json,
    pub image_id: Json,
    category_id: Json,
    #[serde(default)]
    bbox: Json,
    #[serde(default)]
    iscrowd: Json,
    #[serde(default)]
    attributes: Json,
    pub segmentation: Option<S>,
    pub keypoints: Option<Vec<f64>>,
}

/// Exports from data frames write `2` as `2.0` or `"2"`.
pub fn number(value: &Json) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number| number.is_finite())
}

fn shown(value: &Json) -> String {
    value.to_string().chars().take(80).collect()
}

fn whole_numbers(list: &Json) -> Option<Vec<u64>> {
    let whole = |item: &Json| number(item).filter(|&number| number as u64 as f64 == number).map(|number| number as u64);
    list.as_array()?.iter().map(whole).collect()
}

impl StoredRuns {
    fn runs(&self) -> Result<RunLengths, Fault> {
        let Some(&[height, width]) = whole_numbers(&self.size).as_deref() else {
            let size = shown(&self.size);
            return Err(Fault::damaged(format!("the `size` of its `segmentation` is {size}; give `[height, width]`")));
        };
        let size = [height as usize, width as usize];
        match (self.counts.as_str(), whole_numbers(&self.counts)) {
            (Some(text), _) => RunLengths::compressed(size, text),
            (_, Some(runs)) => RunLengths::new(size, runs),
            _ => Err(Fault::damaged(format!(
                "the `counts` of its `segmentation` are {}; give whole numbers from 0, or compressed text",
                shown(&self.counts)
            ))),
        }
    }
}

impl Segmentation {
    /// The mask is the union of these polygons and run-length masks.
    pub fn into_parts(self) -> Result<(Vec<Vec<f64>>, Vec<RunLengths>), Fault> {
        let parts = match self {
            Segmentation::Polygons(outlines) => outlines.into_iter().map(Segment::Polygon).collect(),
            Segmentation::RunLengths(encoded) => vec![Segment::RunLengths(encoded)],
            Segmentation::Parts(parts) => parts,
            Segmentation::Other(_) => Vec::new(),
        };
        let mut outlines = Vec::new();
        let mut runs = Vec::new();
        // Simplifying an outline can leave a part of no area, which adds nothing to the others.
        let is_sliver =
            |part: &Segment| matches!(part, Segment::Polygon(outline) if matches!(outline.len(), 0 | 2 | 4));
        let has_area = !parts.iter().all(is_sliver);
        for part in parts.into_iter().filter(|part| !(has_area && is_sliver(part))) {
            match part {
                Segment::RunLengths(encoded) => runs.push(encoded.runs()?),
                Segment::Polygon(outline) if outline.len() >= 6 && outline.len() % 2 == 0 => outlines.push(outline),
                Segment::Polygon(outline) => {
                    return Err(Fault::damaged(format!(
                        "its `segmentation` has a polygon of {}; give `x, y` for each of three or more corners, in \
                         one list",
                        counted(outline.len(), "number")
                    )));
                }
            }
        }
        Ok((outlines, runs))
    }
}

/// With `/` alone and no needless parts. An address, or a path from a drive, becomes one that starts with `/`.
pub fn plain_path(name: &str) -> String {
    let path = match name.split_once("://") {
        Some((_, address)) => address.trim_start_matches(|c| c != '/').split(['?', '#']).next().unwrap_or_default(),
        None => name
            .get(1..)
            .and_then(|rest| rest.strip_prefix(':'))
            .filter(|rest| rest.starts_with(['/', '\\']))
            .unwrap_or(name),
    };
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    format!("{}{}", if path.starts_with(['/', '\\']) { "/" } else { "" }, parts.join("/"))
}

impl Image {
    pub fn path(&self) -> Result<String, Fault> {
        let name = self.file_name.as_deref().filter(|name| !name.is_empty()).or(self.coco_url.as_str());
        name.or(self.file_name.as_deref()).map(plain_path).ok_or_else(|| {
            Fault::damaged(format!("image {} has neither `file_name` nor `coco_url`; give it one", shown(&self.id)))
        })
    }

    /// `[height, width]`
    pub fn size(&self) -> Result<Option<[usize; 2]>, Fault> {
        let side = |value: &Json| match number(value) {
            None if !value.is_null() => Err(Fault::damaged(format!(
                "image {} has a side of {}; give a number of pixels",
                shown(&self.id),
                shown(value)
            ))),
            side => Ok(side.map(|side| side as usize)),
        };
        Ok(side(&self.height)?.zip(side(&self.width)?).map(Into::into))
    }
}

/// For messages. `place` is its position in the list.
pub fn annotation_name(place: usize, id: &Option<Id>) -> String {
    id.as_ref().map_or(format!("annotation {place}"), |id| format!("annotation {place} (id {id})"))
}

pub fn class_of(category_id: &Json) -> Result<i64, Fault> {
    let whole = number(category_id).filter(|&id| id as i64 as f64 == id);
    whole
        .map(|id| id as i64)
        .ok_or_else(|| Fault::damaged(format!("its `category_id` is {}; give a whole number", shown(category_id))))
}

pub fn bbox_of(bbox: &Json) -> Result<[f64; 4], Fault> {
    let numbers: Option<Vec<f64>> = bbox.as_array().and_then(|items| items.iter().map(number).collect());
    numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| {
        let found = if bbox.is_null() { "missing".to_string() } else { shown(bbox) };
        Fault::damaged(format!("its `bbox` is {found}; give 4 numbers, `[x, y, width, height]`"))
    })
}

pub fn is_crowd(flag: &Json) -> Result<bool, Fault> {
    let word = flag.as_str().map(|word| word.trim().to_ascii_lowercase());
    match (flag, number(flag), word.as_deref()) {
        (Json::Bool(true), ..) | (_, Some(1.0), _) | (.., Some("true")) => Ok(true),
        (Json::Bool(false) | Json::Null, ..) | (_, Some(0.0), _) | (.., Some("false" | "")) => Ok(false),
        (other, ..) => Err(Fault::damaged(format!("its `iscrowd` is {}; give 0 or 1", shown(other)))),
    }
}

impl<S> Annotation<S> {
    pub fn id(&self) -> Option<Id> {
        (!self.id.is_null()).then(|| Id::of(&self.id))
    }

    pub fn name(&self, place: usize) -> String {
        annotation_name(place, &self.id())
    }

    pub fn class(&self) -> Result<i64, Fault> {
        class_of(&self.category_id)
    }

    pub fn bbox(&self) -> Result<[f64; 4], Fault> {
        bbox_of(&self.bbox)
    }

    /// CVAT gives each object this attribute.
    pub fn is_of_cvat(&self) -> bool {
        self.attributes.get("occluded").is_some()
    }

    /// CVAT's, in degrees clockwise.
    pub fn rotation(&self) -> f64 {
        number(&self.attributes["rotation"]).unwrap_or(0.0)
    }

    pub fn is_crowd(&self) -> Result<bool, Fault> {
        is_crowd(&self.iscrowd)
    }
}
