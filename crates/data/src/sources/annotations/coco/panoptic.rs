//! COCO's panoptic format: an annotation lists an image's segments, and a PNG has the id of each pixel's.

use super::json::{bbox_of, class_of, is_crowd, number};
use crate::array::{DType, Fault, Region, Tensor};
use crate::plan::BoxFormat;
use crate::plan::field::foreground::runs_of;
use crate::sources::annotations::objects::Object;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value as Json;

/// The id of the pixels that belong to no segment.
const UNLABELLED: u32 = 0;

#[derive(Deserialize)]
pub struct Segments {
    pub image_id: Json,
    pub file_name: String,
    pub segments_info: Vec<Segment>,
}

#[derive(Deserialize)]
pub struct Segment {
    id: Json,
    category_id: Json,
    #[serde(default)]
    bbox: Json,
    #[serde(default)]
    iscrowd: Json,
}

impl Segment {
    pub fn category(&self) -> Result<i64, Fault> {
        class_of(&self.category_id)
    }

    fn id(&self) -> Result<u32, Fault> {
        let id = number(&self.id).filter(|&id| f64::from(id as u32) == id).map(|id| id as u32);
        id.ok_or_else(|| Fault::damaged("its `id` is no whole number; give red + 256 green + 256² blue of its pixels"))
    }

    /// Its class is still its category. `pixels` are `None` if the PNG was not read.
    fn object(&self, pixels: Option<&mut FxHashMap<u32, Vec<Region>>>) -> Result<Object, Fault> {
        let mut object = Object { class: self.category()?, is_crowd: is_crowd(&self.iscrowd)?, ..Object::default() };
        let Some(pixels) = pixels else {
            return Ok(Object { corners: BoxFormat::Xywh.read(&bbox_of(&self.bbox)?, [1.0; 2]).corners, ..object });
        };
        let id = self.id()?;
        object.add_pixels(pixels.remove(&id).ok_or_else(|| {
            Fault::mismatch(format!("no pixel has its id, {id}; export the JSON and its PNGs together"))
        })?);
        Ok(object)
    }
}

/// Each id's stretches along the rows. `picture` is RGB.
fn pixels_by_id(picture: &Tensor) -> Result<FxHashMap<u32, Vec<Region>>, Fault> {
    if picture.dtype != DType::U8 {
        return Err(Fault::mismatch("its PNG has 16 bits; save the ids as RGB of 8 bits"));
    }
    let mut pixels = FxHashMap::<u32, Vec<Region>>::default();
    for (y, row) in picture.bytes().chunks_exact(picture.shape[1] * 3).enumerate() {
        for (columns, colour) in runs_of(row, 3) {
            let id = u32::from_le_bytes([colour[0], colour[1], colour[2], 0]);
            pixels.entry(id).or_default().extend(Region::spanning([y..y + 1, columns]));
        }
    }
    Ok(pixels)
}

impl Segments {
    /// With their categories for classes. Without the `picture`, they have only their boxes.
    pub fn objects(&self, picture: Option<&Tensor>) -> Result<Vec<Object>, Fault> {
        let mut pixels = picture.map(pixels_by_id).transpose()?;
        let object = |(i, segment): (usize, &Segment)| {
            segment.object(pixels.as_mut()).map_err(|fault| fault.within(format_args!("segment {i}")))
        };
        let objects = self.segments_info.iter().enumerate().map(object).collect::<Result<_, _>>()?;
        match pixels.into_iter().flatten().map(|(id, _)| id).filter(|&id| id != UNLABELLED).min() {
            None => Ok(objects),
            Some(id) => Err(Fault::mismatch(format!(
                "its PNG has the id {id}, which `segments_info` lacks; export the JSON and its PNGs together"
            ))),
        }
    }
}
