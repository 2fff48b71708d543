//! The pass of a resample.

use super::chain::Chain;
use super::in_place::InPlace;
use super::pixels::Pixels;
use super::reader::Blend;
use super::state::{Fused, Job};
use crate::array::Shape;
use crate::exec::render::Rendered;
use crate::graph::limits;
use crate::kernels::pixel::convert::store_row;
use crate::kernels::resample::windows::Target;
use crate::plan::rewrite::fuse::{thin, trim};
use crate::plan::{Filter, Image, Map, Rewrite, Selection};

enum Route<'a> {
    InPlace(InPlace<'a>),
    Transposing(Pixels<'a>, Selection),
}

impl<'a> Fused<'a> {
    pub fn resample(
        &mut self,
        input: &'a Image,
        filters: &[Filter; 2],
        wanted: &Selection,
        maps: Vec<Map>,
    ) -> Rendered<Job<'a>> {
        let shape = Shape::new(wanted.size(), input.channels());
        let rewrites = self.rewrites;
        let [down, across] = wanted.orient([&filters[0], &filters[1]]);
        let [mut down, mut across] = [down.taps(wanted.rows.iter()), across.taps(wanted.columns.iter())];
        // The resampler's rows.
        limits::IMAGE.admit(&[2 * down.longest() + 32, shape.width, shape.channels, 4])?;
        let needed = Selection { rows: trim(&mut down), columns: trim(&mut across), transposed: wanted.transposed };
        let route = if !wanted.transposed
            && let Some(source) = InPlace::new(self.fuse(input, needed.clone()), self.cache, &across)?
            && rewrites.allow(Rewrite::ResampleInPlace)
        {
            limits::IMAGE.admit(&[across.longest() + 16, shape.width + 16, 8])?;
            Route::InPlace(source)
        } else {
            // Skipping a row is free, but picking columns costs a copy of each pixel.
            let rows = thin(&mut down, needed.rows, 1, rewrites);
            let columns = thin(&mut across, needed.columns, 4, rewrites);
            // Its columns for sixteen outputs.
            limits::IMAGE.admit(&[columns.len(), shape.channels, 64])?;
            let (pixels, selection) = self.source(input, Selection { rows, columns, transposed: wanted.transposed })?;
            Route::Transposing(pixels, selection)
        };
        Ok(Box::new(move |&mut Fused { isa, .. }, mut out| {
            let chain = Chain::new(isa, &maps, shape.channels, out.format.is_planar());
            let store = chain.as_store(out.format).filter(|_| rewrites.allow(Rewrite::StoreFromRing));
            let mut row = chain.new_row(shape.width);
            let target = Target::of(&out);
            let emit: Blend = &mut |y, ring, first, weights| match store {
                Some(levels) if weights.len() <= 4 && ring.is_planar() == chain.planar => {
                    ring.store(isa, first, weights, levels, shape.width, out.at(y, 0))
                }
                _ => {
                    ring.blend(isa, first, weights, &mut row);
                    chain.apply(&mut row);
                    store_row(isa, &mut row, &mut out, y);
                }
            };
            match route {
                Route::InPlace(source) => source.resample(isa, [down, across], chain.planar, target, emit),
                Route::Transposing(pixels, selection) => {
                    pixels.reader(isa, &selection).resample([down, across], chain.planar, emit)
                }
            }
            Ok(())
        }))
    }
}
