//! What the two executors have in common.

use super::fused::draw::Fused;
use super::plain::Plain;
use crate::array::fault::Fault;
use crate::array::view::{Format, View, ViewMut};
use crate::engine::batch::Sample;
use crate::kernels::simd::Isa;
use crate::plan::image::{Image, Primitive};

/// It fails past a memory limit, or if an operator's own function refuses the pixels.
pub type Rendered<T = ()> = Result<T, Fault>;

/// Computes the images of one sample.
pub trait Render<'a> {
    fn render(&mut self, image: &'a Image, out: ViewMut) -> Rendered;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Executor {
    Fused(Isa),
    /// Step by step, in float64: the oracle of the tests.
    Plain,
}

impl Executor {
    /// `outputs` are all the images that will be rendered, so that what they share is computed once.
    pub fn start<'a>(
        self,
        samples: &'a [Sample],
        outputs: impl Iterator<Item = &'a Image>,
    ) -> Box<dyn Render<'a> + 'a> {
        match self {
            Executor::Fused(isa) => Box::new(Fused::new(isa, samples, outputs)),
            Executor::Plain => Box::new(Plain::new(samples)),
        }
    }
}

/// The pixels of an image that is in memory.
#[inline]
pub(super) fn view_of<'a>(image: &'a Image, samples: &'a [Sample]) -> Option<View<'a>> {
    let bytes = match &image.primitive {
        Primitive::Input { sample, field, offset } => &samples[*sample].fields[*field].1.bytes()[*offset..],
        Primitive::Stored(tensor) => tensor.bytes(),
        _ => return None,
    };
    Some(View { bytes, format: Format::packed(image.shape, image.dtype, false) })
}
