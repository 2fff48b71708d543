//! Boxes, masks and keypoints in other tools' formats.

pub mod coco;
mod coco_categories;
mod coco_ids;
mod coco_json;
mod coco_stream;
mod coco_survey;
pub mod dota;
mod lines;
mod masks;
pub mod objects;
mod run_lengths;
pub mod voc;
mod xml;
pub mod yolo;
