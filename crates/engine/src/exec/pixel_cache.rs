//! The pixels that lie in memory when a sample's passes begin.

use super::render::Rendered;
use crate::array::{Decoded, Fault, Format, Region, Shape, View};
use crate::batch::Sample;
use crate::plan::{Image, Primitive};
use rustc_hash::FxHashMap;
use std::sync::Arc;

pub struct PixelCache<'a> {
    pub samples: &'a [Sample<'a>],
    /// What was decoded or computed of deferred and shared images, by their identities.
    pub parts: FxHashMap<usize, Arc<Decoded>>,
}

/// Passes read only what the demand asked for. If they do not, stale memory must not stand in for it.
pub fn not_asked_for() -> Fault {
    Fault::usage("a pass read pixels that it had not asked for; please report this")
}

impl<'a> PixelCache<'a> {
    pub fn new(samples: &'a [Sample<'a>]) -> PixelCache<'a> {
        PixelCache { samples, parts: FxHashMap::default() }
    }

    /// The part that is held of an image in memory, packed and interleaved.
    #[inline]
    pub fn view_of<'v>(&'v self, image: &'v Image) -> Rendered<(View<'v>, Region)> {
        let (bytes, region) = if let Primitive::Input { sample, field, offset } = image.primitive
            && let array = &self.samples[sample].fields[field].1
            && !array.is_deferred()
        {
            (&array.bytes()[offset..], Region::whole(image.size()))
        } else if let Primitive::Stored(tensor, offset) = &image.primitive {
            (&tensor.bytes()[*offset..], Region::whole(image.size()))
        } else {
            let part = self.parts.get(&image.identity()).ok_or_else(not_asked_for)?;
            (part.pixels.bytes(), part.region)
        };
        let format = Format::packed(Shape::new(region.size, image.channels()), image.dtype, false);
        Ok((View { bytes, format }, region))
    }
}
