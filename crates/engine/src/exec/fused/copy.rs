//! Passes that read memory as it is, or one colour.

use super::chain::{Chain, stream};
use super::pixels::Pixels;
use super::state::{Fused, Job};
use crate::array::{DType, Shape, ViewMut};
use crate::kernels::pixel::convert::store_row;
use crate::kernels::pixel::levels::LevelTable;
use crate::plan::{Map, Rewrite, Selection};

pub fn copying<'a>(pixels: Pixels<'a>, selection: Selection, maps: Vec<Map>) -> Job<'a> {
    Box::new(move |fused, out| {
        copy(fused, &pixels, &selection, &maps, out);
        Ok(())
    })
}

fn copy(&Fused { isa, rewrites, .. }: &Fused, pixels: &Pixels, selection: &Selection, maps: &[Map], out: ViewMut) {
    let format = pixels.view().format;
    let mut reader = pixels.reader(isa, selection);
    if maps.is_empty()
        && format.dtype == out.format.dtype
        && format.is_planar() == out.format.is_planar()
        && rewrites.allow(Rewrite::CopyBytes)
    {
        return reader.copy(out);
    }
    let is_interleaved = !format.is_planar() && !out.format.is_planar();
    if let ([Map::Levels(levels)], DType::F32) = (maps, out.format.dtype)
        && is_interleaved
        && rewrites.allow(Rewrite::LevelsFromStored)
    {
        return reader.apply_levels(&LevelTable::new(levels, false), out);
    }
    if is_interleaved
        && [format.dtype, out.format.dtype] == [DType::U8; 2]
        && selection.as_region().is_some()
        && let Some(map) = Chain::new(isa, maps, format.channels, false).on_bytes(maps)
        && rewrites.allow(Rewrite::MapBytes)
    {
        return reader.map_bytes(&map, out);
    }
    stream(isa, Shape::new(selection.size(), format.channels), maps, out, |row, emit| reader.rows(row, emit));
}

pub fn filling(colour: &[f32], [height, width]: [usize; 2], maps: Vec<Map>) -> Job<'_> {
    Box::new(move |fused, mut out| {
        let chain = Chain::new(fused.isa, &maps, colour.len(), true);
        let mut row = chain.new_row(width);
        let len = row.plane_len();
        row.reset(colour.len(), true)
            .chunks_exact_mut(len)
            .zip(colour)
            .for_each(|(plane, &value)| plane.fill([value; 16]));
        chain.apply(&mut row);
        store_row(fused.isa, &mut row, &mut out, 0);
        let format = out.format;
        let len = width * out.format.pixel_stride();
        for plane in 0..if format.is_planar() { format.channels } else { 1 } {
            let first = plane * format.plane_stride.unwrap_or(0);
            (1..height).for_each(|y| out.bytes.copy_within(first..first + len, first + y * format.row_stride));
        }
        Ok(())
    })
}
