//! The pass of images that are combined value by value.

use super::chain::{Chain, stream};
use super::pixels::Pixels;
use super::state::{Fused, Job};
use crate::array::view::Shape;
use crate::engine::exec::noise::noise_row;
use crate::engine::exec::render::Rendered;
use crate::kernels::filter::sums::{multiply, weighted_sum};
use crate::plan::image::map::Map;
use crate::plan::image::selection::Selection;
use crate::plan::image::{Combination, Image, Noise, Primitive};
use crate::plan::rewrite::fuse::Pass;
use crate::plan::rewrite::switches::Rewrite;

/// Where a term gets its rows.
enum Origin<'a> {
    Memory(Pixels<'a>, Selection),
    Noise(Noise, [usize; 2]),
}

impl<'a> Fused<'a> {
    fn origin(&mut self, &Pass { head, ref selection, .. }: &Pass<'a>) -> Rendered<Origin<'a>> {
        if let (Primitive::Noise(noise), Some(region)) = (&head.primitive, selection.as_region())
            && self.rewrites.allow(Rewrite::NoiseInRows)
        {
            return Ok(Origin::Noise(*noise, region.corner));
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
        let (shape, mut prepared) = (Shape::new(wanted.size(), channels), Vec::new());
        for term in terms {
            let pass = self.fuse(term, wanted.clone());
            prepared.push((self.origin(&pass)?, self.maps(&pass, &[])?, pass.head.channels()));
        }
        Ok(Box::new(move |&mut Fused { isa, .. }, out| {
            let planar = is_stack || prepared.iter().any(|(_, maps, _)| maps.iter().any(Map::mixes_channels));
            let mut streams = Vec::new();
            for (origin, maps, channels) in &prepared {
                let chain = Chain::new(isa, maps, *channels, planar);
                let reader = if let Origin::Memory(pixels, selection) = origin {
                    Some(pixels.reader(isa, selection))
                } else {
                    None
                };
                streams.push((reader, chain.new_row(shape.width), chain));
            }
            stream(isa, shape, &maps, out, |row, emit| {
                for y in 0..shape.height {
                    let mut stacked = 0;
                    for (i, ((reader, term, chain), (origin, _, channels))) in
                        streams.iter_mut().zip(&prepared).enumerate()
                    {
                        match (reader, origin) {
                            (Some(reader), _) => reader.read(y, term),
                            (_, Origin::Noise(noise, [top, left])) => {
                                noise_row(isa, *noise, [top + y, *left], *channels, term)
                            }
                            (None, Origin::Memory(..)) => {}
                        }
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
