//! An image's channels, taken apart and put together again.

use super::map::{Curve, Level, Map, PixelFunction};
use super::{Combination, FromMoments, Image, Primitive};
use crate::array::DType;
use crate::kernels::pixel::levels::LevelTable;
use crate::kernels::pixel::maths::apply_curve;
use crate::kernels::pixel::reduce::Moments;
use crate::kernels::pixel::row::Row;
use crate::kernels::simd::Isa;
use std::sync::Arc;

/// One channel, as `Image::channel` gave it and as a step left it.
#[derive(Clone)]
pub struct ChangedChannel {
    pub before: Image,
    pub after: Image,
}

/// A change of one channel's values.
enum Change {
    Map(Map),
    /// By the statistics that the channel had at first.
    Measured(FromMoments),
}

impl ChangedChannel {
    /// What was done to it, in order, unless something read other pixels.
    fn changes(&self) -> Option<Vec<Change>> {
        let is_first = |image: &Image| image.identity() == self.before.identity();
        let mut changes = Vec::new();
        let mut image = &self.after;
        while !is_first(image) {
            let (input, change) = match &image.primitive {
                Primitive::Map(input, map) => (input, Change::Map(map.clone())),
                Primitive::Reduce { input, of, maps, .. } if is_first(of) => (input, Change::Measured(maps.clone())),
                _ => return None,
            };
            if input.channels() != 1 {
                return None;
            }
            changes.insert(0, change);
            image = input;
        }
        Some(changes)
    }
}

/// A map of one channel, ready to run.
enum Stage {
    Level(Level, LevelTable),
    Curve(Curve),
    Function(Arc<dyn PixelFunction>),
}

impl Stage {
    fn of(map: Map) -> Stage {
        let level = |level| Stage::Level(level, LevelTable::new(&[level], true));
        match map {
            Map::Levels(levels) => level(levels[0]),
            Map::Matrix(weights) => level(Level::linear(weights[0][0], 0.0)),
            Map::Curve(curve) => Stage::Curve(curve),
            Map::Function(function) => Stage::Function(function),
        }
    }
}

/// Each channel goes through stages of its own.
struct Apart(Vec<Vec<Stage>>);

impl Apart {
    fn map(channels: &[Vec<Change>], moments: &[Moments]) -> Map {
        let stages = |(channel, changes): (usize, &Vec<Change>)| {
            let maps = |change: &Change| match change {
                Change::Map(map) => vec![map.clone()],
                Change::Measured(maps) => maps(&moments[channel..=channel]),
            };
            changes.iter().flat_map(maps).map(Stage::of).collect()
        };
        Map::Function(Arc::new(Apart(channels.iter().enumerate().map(stages).collect())))
    }
}

impl PixelFunction for Apart {
    fn name(&self) -> &'static str {
        "each channel"
    }

    fn pixel(&self, channels: &mut [f64]) {
        for (value, stages) in channels.iter_mut().zip(&self.0) {
            for stage in stages {
                match stage {
                    Stage::Level(level, _) => *value = level.apply(*value),
                    Stage::Curve(curve) => *value = curve.at(*value),
                    Stage::Function(function) => function.pixel(std::slice::from_mut(value)),
                }
            }
        }
    }

    fn row(&self, isa: Isa, row: &mut Row) {
        let mut single = Row::new(row.width, 1);
        let len = row.plane_len();
        for (plane, stages) in row.vectors_mut().chunks_exact_mut(len).zip(&self.0) {
            single.reset(1, true).copy_from_slice(plane);
            for stage in stages {
                match stage {
                    Stage::Level(_, table) => table.apply(isa, &mut single),
                    Stage::Curve(curve) => apply_curve(isa, *curve, single.vectors_mut()),
                    Stage::Function(function) => function.row(isa, &mut single),
                }
            }
            plane.copy_from_slice(single.vectors());
        }
    }
}

impl Image {
    pub fn channel(&self, channel: usize) -> Image {
        if self.channels() == 1 {
            return self.clone();
        }
        self.map(Map::picking(std::iter::once(channel), self.channels()))
    }

    /// With each of its channels changed. Changes of values alone become one map, which reads the image once.
    pub fn with_channels(&self, channels: &[ChangedChannel]) -> Image {
        if let [only] = channels {
            return only.after.clone();
        }
        let Some(changes) = channels.iter().map(ChangedChannel::changes).collect::<Option<Vec<_>>>() else {
            let planes = channels.iter().map(|channel| channel.after.clone()).collect();
            return Image::new(self.shape, DType::F32, Primitive::Combine(planes, Combination::Stack));
        };
        if changes.iter().flatten().any(|change| matches!(change, Change::Measured(_))) {
            self.map_by(self, false, move |moments| vec![Apart::map(&changes, moments)])
        } else {
            self.map(Apart::map(&changes, &[]))
        }
    }
}
