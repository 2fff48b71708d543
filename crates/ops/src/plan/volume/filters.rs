//! Separable filters of a volume. Along its rows they are a picture's, and across them sums of whole rows.

use super::parts::Solid;
use crate::array::{Buffer, Cuboid, DType, stacked};
use crate::kernels::filter::sums::weighted_sum_of_any;
use crate::kernels::sample::points::mirror;
use crate::plan::image::Image;
use crate::plan::image::filter::{Filter, Interpolation};
use crate::plan::image::selection::Axis;
use crate::plan::image::stencil::Stencil;

/// For each output along an axis, its inputs and their weights.
type Weights = Vec<Vec<(usize, f32)>>;

fn of_kernel(kernel: &[f32], len: usize) -> Weights {
    let first = |at: usize| at as isize - kernel.len() as isize / 2;
    (0..len).map(|at| (first(at)..).map(|i| mirror(i, len)).zip(kernel.iter().copied()).collect()).collect()
}

fn of_resizing(filter: &Filter) -> Weights {
    if filter.interpolation == Interpolation::Nearest || filter.from == filter.to {
        return Axis::nearest(filter.from, filter.to).iter().map(|i| vec![(i, 1.0)]).collect();
    }
    let taps = filter.taps(0..filter.to);
    taps.spans.iter().map(|&span| span.inputs().zip(taps.weights_of(span).iter().copied()).collect()).collect()
}

/// `image` has slices of this height. Their inputs count from `first`.
fn across_rows(image: &Image, height: usize, weights: [&[Vec<(usize, f32)>]; 2], first: [usize; 2]) -> Image {
    let row_len = image.shape.width * image.channels();
    let strides = [height * row_len, row_len];
    let [deep, down] = [0, 1].map(|axis| -> Weights {
        // A NaN that has no weight must not spread.
        let term = |&(i, weight): &(usize, f32)| (weight != 0.0).then_some(((i - first[axis]) * strides[axis], weight));
        weights[axis].iter().map(|terms| terms.iter().filter_map(term).collect()).collect()
    });
    image.opaque([deep.len() * down.len(), image.shape.width], DType::F32, move |isa, input, out| {
        let mut slice = Buffer::scratch(strides[0] * size_of::<f32>());
        let mut rows = bytemuck::cast_slice_mut::<u8, f32>(out).chunks_exact_mut(row_len);
        for terms in &deep {
            weighted_sum_of_any(isa, bytemuck::cast_slice(input), terms, slice.elements_mut());
            down.iter().zip(&mut rows).for_each(|(terms, row)| weighted_sum_of_any(isa, slice.elements(), terms, row));
        }
    })
}

impl Solid {
    /// `along_rows` does to whole rows what the last `weights` say.
    fn filtered(&self, weights: [Weights; 3], along_rows: impl Fn(&Image) -> Image + Send + Sync + 'static) -> Solid {
        let source = self.clone();
        Solid::in_parts(weights.each_ref().map(Vec::len), move |wanted| {
            let weights = [0, 1, 2].map(|axis| &weights[axis][wanted.along(axis)]);
            let read =
                Cuboid::spanning(weights.map(|weights| Axis::of(weights.iter().flatten().map(|(i, _)| *i)).hull()));
            let [count, _] = stacked(read.size);
            // Nothing asks for the zeros.
            let whole_rows = Image::on_zeros(&source.part(read), [0, read.corner[2]], [count, source.size[2]]);
            let rows = along_rows(&whole_rows).window([0, wanted.corner[2]], [count, wanted.size[2]]);
            across_rows(&rows, read.size[1], [weights[0], weights[1]], [read.corner[0], read.corner[1]])
        })
    }

    /// With a kernel for each axis, and mirrored borders.
    pub fn blur(&self, kernels: [Vec<f32>; 3]) -> Solid {
        let weights = [0, 1, 2].map(|axis| of_kernel(&kernels[axis], self.size[axis]));
        self.filtered(weights, move |rows| rows.convolve(Stencil::Separable([vec![1.0], kernels[2].clone()])))
    }

    /// As a picture is resized, for a step that must have the very same filters.
    pub fn resize(&self, size: [usize; 3], interpolation: Interpolation, antialias: bool) -> Solid {
        let weights = [0, 1, 2]
            .map(|axis| of_resizing(&Filter { from: self.size[axis], to: size[axis], interpolation, antialias }));
        self.filtered(weights, move |rows| rows.resize([rows.shape.height, size[2]], interpolation, antialias))
    }
}
