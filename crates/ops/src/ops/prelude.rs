//! What most operators import.

pub(super) use super::outside::{check_border, warp, warp_interpolations};
pub(super) use super::window::{Window, cover};
pub use crate::array::dtype::DType;
pub use crate::array::tensor::Tensor;
pub use crate::graph::check::Check;
pub use crate::graph::distribution::{
    ANY, Domain, KERNEL_SIDE, NOT_NEGATIVE, POSITIVE, Random, SIGMA, UNIT, check_order,
};
pub use crate::graph::limits;
pub use crate::graph::lower::{Draw, Lower, Named, NamedPair};
pub use crate::graph::operator::{OnVolumes, Operator, Touches, WayBack};
pub use crate::graph::params::{PerChannel, Sides, Size, show_size};
pub use crate::graph::problem::{Outcome, Problem};
pub use crate::graph::random::Rng;
pub use crate::graph::types::{Extent, FieldType, Kind};
pub use crate::graph::value_keys::{CHANNEL_KEYS, COLOUR_AND_CHANNEL_KEYS, COLOUR_KEYS};
pub use crate::plan::field::geometry::{Geometry, Orientation};
pub use crate::plan::field::value::Value;
pub use crate::plan::image::Image;
pub(super) use crate::plan::image::colour;
pub use crate::plan::image::filter::Interpolation;
pub use crate::plan::image::formulas::{Formula, Number};
pub use crate::plan::image::map::{Curve, Level, Map};
pub use crate::plan::image::matrix::Matrix;
pub use crate::plan::image::warp::{Border, Deformation};
pub use schemars::JsonSchema;
pub use serde::{Deserialize, Serialize};
pub use smart_default::SmartDefault;
pub use std::sync::Arc;
