//! The primitives that operators lower to, and the rewrites that fuse them. Nothing here computes a pixel.

pub mod field;
pub mod image;
pub mod rewrite;
pub mod volume;

pub use field::annotations::{BoxFormat, Coordinates, Fit, Mirrored, Rules};
pub use field::cover::Cover;
pub use field::foreground::{Compute, Foreground};
pub use field::geometry::Geometry;
pub use field::history::History;
pub use field::kind::boxes::format::BoundingBox;
pub use field::mix::Piece;
pub use field::oriented::Rectangle;
pub use field::value::{Fields, Raster, Value};
pub use image::colour::LEVELS;
pub use image::filter::{Filter, Interpolation};
pub use image::layers::Shading;
pub use image::map::{Map, PixelFunction};
pub use image::selection::{Axis, Selection};
pub use image::spaces::{FromHls, HlsLightness, LabLightness, ToHls, ToLab};
pub use image::stencil::Stencil;
pub use image::warp::Warp;
pub use image::{Combination, Image, Noise, Opaque, Primitive, Reading, Storage};
pub use rewrite::demand::Demand;
pub use rewrite::fuse::Folded;
pub use rewrite::keep::Liveness;
pub use rewrite::switches::{Rewrite, Rewrites};
