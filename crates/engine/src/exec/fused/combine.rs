//! The pass of images that are combined value by value.

use super::chain::{Chain, stream};
use super::pixels::Pixels;
use super::state::{Fused, Job};
use super::warp::{WarpSource, separable_rows};
use crate::array::{Region, Shape};
use crate::exec::noise::noise_row;
use crate::exec::render::Rendered;
use crate::kernels::filter::sums::{multiply, weighted_sum};
use crate::kernels::pixel::row::Row;
use crate::kernels::sample::separable::Separable;
use crate::kernels::sample::warp::{Sampling, WarpInput};
use crate::kernels::simd::Isa;
use crate::plan::{Combination, Image, Map, Noise, Pass, Primitive, Rewrite, Selection};

/// Where a term gets its rows.
enum Origin<'a> {
    Memory(Pixels<'a>, Selection),
    Noise(Noise, [usize; 2]),
    /// A warp that keeps the axes, and the rectangle of its result.
    Warp(WarpSource<'a>, Region),
}

/// Writes a term's row of this number.
type Rows<'r> = Box<dyn FnMut(usize, &mut Row) + 'r>;

impl Origin<'_> {
    fn warp_input(&self) -> Option<WarpInput<'_>> {
        if let Origin::Warp(source, _) = self { Some(source.input()) } else { None }
    }

    fn rows<'r>(&'r self, isa: Isa, channels: usize, warp_input: &'r Option<WarpInput>) -> Rows<'r> {
        match self {
            Origin::Memory(pixels, selection) => {
                let mut reader = pixels.reader(isa, selection);
                Box::new(move |y, row| reader.read(y, row))
            }
            &Origin::Noise(noise, [top, left]) => {
                Box::new(move |y, row| noise_row(isa, noise, [top + y, left], channels, row))
            }
            Origin::Warp(WarpSource { warp, .. }, region) => {
                let input = warp_input.as_ref().expect("a warp has an input");
                let mut read = separable_rows(isa, input, warp, &mut warp.places(region.along(1)));
                Box::new(move |y, row| read(region.corner[0] + y, row.reset(channels, true)))
            }
        }
    }
}

impl<'a> Fused<'a> {
    fn origin(&mut self, &Pass { head, ref selection, .. }: &Pass<'a>) -> Rendered<Origin<'a>> {
        if let (Primitive::Noise(noise), Some(region)) = (&head.primitive, selection.as_region())
            && self.rewrites.allow(Rewrite::NoiseInRows)
        {
            return Ok(Origin::Noise(*noise, region.corner));
        }
        if let (Primitive::Warp(input, warp), Some(region)) = (&head.primitive, selection.as_region())
            && warp.sampling == Sampling::Bilinear
            && warp.deformation.is_separable()
            && Separable::takes(input.dtype, input.channels())
            && self.is_at_hand(input)
            && !self.is_kept(head)
            && self.rewrites.allow(Rewrite::WarpInRows)
        {
            return Ok(Origin::Warp(self.warp_source(input, warp, region)?, region));
        }
        let (pixels, selection) = match self.is_at_hand(head) {
            true => self.selected(head, selection.clone(), false)?,
            false => (self.compute(head, selection.clone(), head.dtype)?, Selection::whole(selection.size())),
        };
        Ok(Origin::Memory(pixels, selection))
    }

    /// Each term's own maps run on its rows as they are read.
    pub fn combine(
        &mut self,
        terms: &'a [Image],
        how: &'a Combination,
        wanted: &Selection,
        maps: Vec<Map>,
    ) -> Rendered<Job<'a>> {
        let is_stack = matches!(how, Combination::Stack);
        let channels = if is_stack { terms.iter().map(Image::channels).sum() } else { terms[0].channels() };
        let shape = Shape::new(wanted.size(), channels);
        let mut prepared = Vec::new();
        for term in terms {
            let pass = self.fuse(term, wanted.clone());
            prepared.push((self.origin(&pass)?, self.maps(&pass, &[])?, pass.head.channels()));
        }
        Ok(Box::new(move |&mut Fused { isa, .. }, out| {
            let warp_inputs: Vec<_> = prepared.iter().map(|(origin, ..)| origin.warp_input()).collect();
            let planar = is_stack
                || warp_inputs.iter().any(Option::is_some)
                || prepared.iter().any(|(_, maps, _)| maps.iter().any(Map::mixes_channels));
            let mut streams = Vec::new();
            for ((origin, maps, channels), warp_input) in prepared.iter().zip(&warp_inputs) {
                let chain = Chain::new(isa, maps, *channels, planar);
                streams.push((origin.rows(isa, *channels, warp_input), chain.new_row(shape.width), chain));
            }
            stream(isa, shape, &maps, out, |row, emit| {
                for y in 0..shape.height {
                    let mut stacked = 0;
                    for (i, (read, term, chain)) in streams.iter_mut().enumerate() {
                        read(y, term);
                        chain.apply(term);
                        let total = row.reset(shape.channels, planar);
                        match how {
                            Combination::Sum(weights) => {
                                weighted_sum(isa, term.with_spare(), &[(0, weights[i])], i == 0, total)
                            }
                            Combination::Product if i == 0 => total.copy_from_slice(term.vectors()),
                            Combination::Product => multiply(isa, term.vectors(), total),
                            Combination::Stack => {
                                total[stacked..][..term.vectors().len()].copy_from_slice(term.vectors());
                                stacked += term.vectors().len();
                            }
                        }
                    }
                    emit(y, row);
                }
            });
            Ok(())
        }))
    }
}
