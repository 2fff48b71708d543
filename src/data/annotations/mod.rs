//! Boxes, polygons and keypoints in other tools' formats.

pub mod coco;
mod coco_json;
mod lines;
pub mod objects;
pub mod yolo;
