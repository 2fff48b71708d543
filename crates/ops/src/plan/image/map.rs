//! Functions of one pixel's channels.

pub use crate::kernels::pixel::levels::Level;
pub use crate::kernels::pixel::maths::Curve;
use crate::kernels::pixel::row::Row;
use crate::kernels::simd::Isa;
use std::sync::Arc;

/// An operator's own function of a pixel. It adds no channel and does not know where the pixel is.
pub trait PixelFunction: Send + Sync {
    fn name(&self) -> &'static str;
    /// So many of the channels, from the first, hold its result.
    fn channels_after(&self, channels: usize) -> usize {
        channels
    }
    /// The definition, which the plain executor uses.
    fn pixel(&self, channels: &mut [f64]);
    /// The same for a planar row, on vectors.
    fn row(&self, isa: Isa, row: &mut Row);

    fn makes_nan(&self) -> bool {
        false
    }
}

#[derive(Clone)]
pub enum Map {
    /// One for each channel.
    Levels(Vec<Level>),
    /// For each new channel, a weight for each old one.
    Matrix(Vec<Vec<f64>>),
    Function(Arc<dyn PixelFunction>),
    Curve(Curve),
}

impl Map {
    pub fn uniform(level: Level, channels: usize) -> Map {
        Map::Levels(vec![level; channels])
    }

    /// Each new channel is the old one of that number, or 0 if there is none.
    pub fn picking(picks: impl Iterator<Item = usize>, channels: usize) -> Map {
        Map::Matrix(picks.map(|pick| (0..channels).map(|channel| f64::from(channel == pick)).collect()).collect())
    }

    /// It needs rows in planes.
    pub fn mixes_channels(&self) -> bool {
        matches!(self, Map::Matrix(_) | Map::Function(_))
    }

    pub fn channels_after(&self, channels: usize) -> usize {
        match self {
            Map::Matrix(rows) => rows.len(),
            Map::Function(function) => function.channels_after(channels),
            Map::Levels(_) | Map::Curve(_) => channels,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Map::Levels(_) => "levels",
            Map::Matrix(_) => "colour matrix",
            Map::Function(function) => function.name(),
            Map::Curve(_) => "curve",
        }
    }
}
