//! The maps of a pass, ready to run on rows.

use super::reader::Emit;
use crate::array::{DType, Shape, ViewMut};
use crate::kernels::pixel::bytes::ByteMap;
use crate::kernels::pixel::colour::matrix;
use crate::kernels::pixel::convert::{narrow, store_row, widen};
use crate::kernels::pixel::levels::LevelTable;
use crate::kernels::pixel::maths::apply_curve;
use crate::kernels::pixel::row::Row;
use crate::kernels::simd::Isa;
use crate::plan::image::map::{Curve, Level};
use crate::plan::{LEVELS, Map, PixelFunction};

enum Stage<'a> {
    Levels(LevelTable),
    Matrix(Vec<f32>),
    Curve(Curve),
    Function(&'a dyn PixelFunction),
}

pub struct Chain<'a> {
    isa: Isa,
    stages: Vec<Stage<'a>>,
    /// The layout in which it takes and leaves rows.
    pub planar: bool,
    most_channels: usize,
}

impl<'a> Chain<'a> {
    pub fn new(isa: Isa, maps: &'a [Map], channels: usize, wants_planes: bool) -> Chain<'a> {
        let planar = wants_planes || maps.iter().any(Map::mixes_channels);
        let prepare = |map: &'a Map| match map {
            Map::Levels(levels) => Stage::Levels(LevelTable::new(levels, planar)),
            Map::Matrix(rows) => Stage::Matrix(rows.iter().flatten().map(|&weight| weight as f32).collect()),
            Map::Curve(curve) => Stage::Curve(*curve),
            Map::Function(function) => Stage::Function(function.as_ref()),
        };
        let most_channels = maps.iter().fold(channels, |most, map| most.max(map.channels_after(most)));
        Chain { isa, stages: maps.iter().map(prepare).collect(), planar, most_channels }
    }

    pub fn new_row(&self, width: usize) -> Row {
        Row::new(width, self.most_channels)
    }

    /// Its levels, if it has nothing else.
    pub fn only_levels(&self) -> Option<&LevelTable> {
        if let [Stage::Levels(table)] = &self.stages[..] { Some(table) } else { None }
    }

    /// The same from interleaved bytes to bytes, for maps that `maps_bytes` accepts.
    pub fn on_bytes(&self) -> ByteMap<'_> {
        match &self.stages[..] {
            [Stage::Levels(table)] => ByteMap::Levels(table),
            [Stage::Matrix(weights), ..] => ByteMap::Matrix(weights.as_chunks().0.try_into().expect("it is 3 by 3")),
            _ => {
                let mut row = self.new_row(256);
                let mut table = Box::new(std::array::from_fn(|level| level as u8));
                let vectors = row.reset(self.most_channels, false);
                vectors.fill([0.0; 16]);
                widen(self.isa, DType::U8, &table[..], vectors);
                self.apply(&mut row);
                narrow(self.isa, DType::U8, row.vectors(), &mut table[..]);
                ByteMap::Table(table)
            }
        }
    }

    pub fn apply(&self, row: &mut Row) {
        row.arrange(self.isa, self.planar);
        for stage in &self.stages {
            match stage {
                Stage::Levels(table) => table.apply(self.isa, row),
                Stage::Matrix(weights) => matrix(self.isa, weights, row),
                Stage::Curve(curve) => apply_curve(self.isa, *curve, row.vectors_mut()),
                Stage::Function(function) => function.row(self.isa, row),
            }
        }
    }
}

/// Whether there is a faster way from bytes to bytes than through rows of floats.
pub fn maps_bytes(maps: &[Map], channels: usize) -> bool {
    let is_uniform = |map: &Map| match map {
        Map::Levels(levels) => levels.iter().all(|level| *level == levels[0]),
        _ => matches!(map, Map::Curve(_)),
    };
    // Storing a byte clamps it anyway.
    let only_clamps =
        |map: &Map| matches!(map, Map::Levels(levels) if levels.iter().all(|level| *level == Level::clamp(LEVELS)));
    match maps {
        [Map::Levels(_)] => true,
        [Map::Matrix(rows), rest @ ..] => channels == 3 && rows.len() == 3 && rest.iter().all(only_clamps),
        _ => maps.iter().all(is_uniform),
    }
}

/// Runs `rows` with a function that maps each row and stores it.
pub fn stream(isa: Isa, shape: Shape, maps: &[Map], mut out: ViewMut, rows: impl FnOnce(&mut Row, Emit)) {
    let chain = Chain::new(isa, maps, shape.channels, out.format.is_planar());
    rows(&mut chain.new_row(shape.width), &mut |y, row| {
        chain.apply(row);
        store_row(isa, row, &mut out, y);
    });
}
