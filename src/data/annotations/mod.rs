//! Boxes, polygons and keypoints in other tools' formats.

pub mod coco;
pub mod objects;
pub mod yolo;
