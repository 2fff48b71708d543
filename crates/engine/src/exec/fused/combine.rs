//! The pass of images that are combined value by value.

use super::chain::{Chain, stream};
use super::pass::{Pass, Route};
use super::warp::separable_rows;
use crate::array::{Shape, ViewMut};
use crate::exec::render::noise_row;
use crate::kernels::filter::sums::{multiply, weighted_sum};
use crate::kernels::pixel::row::Row;
use crate::kernels::sample::warp::WarpInput;
use crate::kernels::simd::Isa;
use crate::plan::{Combination, Map};

/// Writes a term's row of this number.
type Rows<'r> = Box<dyn FnMut(usize, &mut Row) + 'r>;

fn rows<'r>(isa: Isa, term: &'r Pass, warp_input: &'r Option<WarpInput>) -> Rows<'r> {
    let channels = term.shape.channels;
    match (&term.route, warp_input) {
        (Route::Read(source, _), _) => {
            let mut reader = source.reader(isa);
            Box::new(move |y, row| reader.read(y, row))
        }
        (&Route::Noise(noise, [top, left]), _) => {
            Box::new(move |y, row| noise_row(isa, noise, [top + y, left], channels, row))
        }
        (Route::Warp(source, window, _), Some(input)) => {
            let mut read = separable_rows(isa, input, source.warp, &mut source.warp.places(window.region.along(1)));
            Box::new(move |y, row| read(window.region.corner[0] + y, row.reset(channels, true)))
        }
        _ => unreachable!("a term has no other route"),
    }
}

pub fn combine(isa: Isa, terms: &[Pass], how: &Combination, shape: Shape, maps: &[Map], out: ViewMut) {
    let warp_inputs: Vec<_> = terms
        .iter()
        .map(|term| if let Route::Warp(source, ..) = &term.route { Some(source.input()) } else { None })
        .collect();
    let planar = matches!(how, Combination::Stack)
        || warp_inputs.iter().any(Option::is_some)
        || terms.iter().flat_map(|term| &term.maps).any(Map::mixes_channels);
    let mut streams = Vec::new();
    for (term, warp_input) in terms.iter().zip(&warp_inputs) {
        let chain = Chain::new(isa, &term.maps, term.shape.channels, planar);
        streams.push((rows(isa, term, warp_input), chain.new_row(shape.width), chain));
    }
    stream(isa, shape, maps, out, |row, emit| {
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
}
