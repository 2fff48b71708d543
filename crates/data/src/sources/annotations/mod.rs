//! Boxes, polygons, masks and keypoints in other tools' formats.

pub mod coco;
pub mod dota;
pub mod labelme;
mod lines;
mod masks;
pub mod objects;
mod run_lengths;
pub mod voc;
mod xml;
pub mod yolo;
