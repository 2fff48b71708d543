//! The parts of a COCO file, in the spellings that tools export them.

use crate::array::fault::Fault;
use crate::config::text;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;
use std::collections::HashMap;

#[derive(Deserialize)]
pub struct Document {
    pub images: Vec<Image>,
    pub annotations: Vec<Annotation>,
    #[serde(default)]
    pub categories: Json,
}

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
    RunLengths(IgnoredAny),
}

#[derive(Deserialize)]
pub struct Annotation {
    #[serde(default)]
    id: Json,
    pub image_id: Json,
    category_id: Json,
    #[serde(default)]
    bbox: Json,
    #[serde(default)]
    iscrowd: Json,
    pub segmentation: Option<Segmentation>,
    pub keypoints: Option<Vec<f64>>,
}

/// Exports from data frames write `2` as `2.0` or `"2"`.
pub fn number(value: &Json) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number| number.is_finite())
}

fn shown(value: &Json) -> String {
    value.to_string().chars().take(80).collect()
}

impl Document {
    pub fn parse(file: &[u8]) -> Result<Document, Fault> {
        let text = text::decode(file).map_err(|problem| Fault::damaged(format!("{problem}; save it as UTF-8")))?;
        serde_json::from_str(&text).map_err(|error| {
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
        })
    }
}

/// With `/` alone and no needless parts. An address, or a path from a drive, becomes one that starts with `/`.
fn plain_path(name: &str) -> String {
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

impl Annotation {
    /// For messages. `place` is its position in the list.
    pub fn name(&self, place: usize) -> String {
        match &self.id {
            Json::Null => format!("annotation {place}"),
            id => format!("annotation {place} (id {})", shown(id)),
        }
    }

    pub fn class(&self) -> Result<i64, Fault> {
        let whole = number(&self.category_id).filter(|&id| id as i64 as f64 == id);
        whole.map(|id| id as i64).ok_or_else(|| {
            Fault::damaged(format!("its `category_id` is {}; give a whole number", shown(&self.category_id)))
        })
    }

    pub fn bbox(&self) -> Result<[f64; 4], Fault> {
        let numbers: Option<Vec<f64>> = self.bbox.as_array().and_then(|items| items.iter().map(number).collect());
        numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| {
            let found = if self.bbox.is_null() { "missing".to_string() } else { shown(&self.bbox) };
            Fault::damaged(format!("its `bbox` is {found}; give 4 numbers, `[x, y, width, height]`"))
        })
    }

    pub fn is_crowd(&self) -> Result<bool, Fault> {
        let word = self.iscrowd.as_str().map(|word| word.trim().to_ascii_lowercase());
        match (&self.iscrowd, number(&self.iscrowd), word.as_deref()) {
            (Json::Bool(true), ..) | (_, Some(1.0), _) | (.., Some("true")) => Ok(true),
            (Json::Bool(false) | Json::Null, ..) | (_, Some(0.0), _) | (.., Some("false" | "")) => Ok(false),
            (other, ..) => Err(Fault::damaged(format!("its `iscrowd` is {}; give 0 or 1", shown(other)))),
        }
    }
}

/// The places of images by id. An id is a number or text, and `9.0` is `9`.
pub struct Ids {
    as_written: HashMap<String, usize>,
    /// Here `"009"` is `9` too. `None` where that would mean two images.
    as_numbers: HashMap<i128, Option<usize>>,
}

fn as_written(id: &Json) -> String {
    let text = id.to_string();
    text.strip_suffix(".0").unwrap_or(&text).to_string()
}

fn as_number(id: &Json) -> Option<i128> {
    let text = id.as_str().map_or_else(|| id.to_string(), |text| text.trim().to_string());
    text.strip_suffix(".0").unwrap_or(&text).parse().ok()
}

impl Ids {
    pub fn of(images: &[Image]) -> Result<Ids, Fault> {
        let mut ids = Ids { as_written: HashMap::new(), as_numbers: HashMap::new() };
        for (place, Image { id, .. }) in images.iter().enumerate() {
            if ids.as_written.insert(as_written(id), place).is_some() {
                return Err(Fault::damaged(format!("two images have the id {}; give each its own", shown(id))));
            }
            if let Some(number) = as_number(id) {
                ids.as_numbers.entry(number).and_modify(|only| *only = None).or_insert(Some(place));
            }
        }
        Ok(ids)
    }

    pub fn place_of(&self, id: &Json) -> Result<usize, Fault> {
        let place = self.as_written.get(&as_written(id)).copied().or_else(|| *self.as_numbers.get(&as_number(id)?)?);
        place.ok_or_else(|| {
            Fault::damaged(format!("it is of image {}, which `images` lacks; add that, or remove this", shown(id)))
        })
    }
}
