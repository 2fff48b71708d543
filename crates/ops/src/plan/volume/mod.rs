//! Volumes. One is planned as an ordinary image, whose slices lie one below the other, so that steps on values need
//! not know of it. All its geometry composes into one resampling. Every triple is `[z, y, x]`.
//!
//! A file becomes a source of voxels by `array::DeferredVolume` and `TensorView::deferred_volume`, and tells its
//! spacing in `Alignment::voxels`.

pub mod affine;
pub mod bias;
pub mod filters;
pub mod follow;
pub mod grid;
pub mod parts;
pub mod sampler;
pub mod shifts;
pub mod stage;

pub use affine::Affine;
pub use grid::{Grid, Move, Volume};
pub use parts::Solid;
pub use sampler::{Leg, Sampler, Sampling};
pub use shifts::Shifts;
