//! The two executors, which compute a plan's pixels.

mod explain;
mod fused;
pub mod pixel_cache;
mod plain;
mod plain_voxels;
pub mod render;

use crate::array::Region;
use crate::kernels::simd::Isa;
use crate::plan::{Image, Rewrites};
use pixel_cache::PixelCache;
use render::Render;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Executor {
    Fused(Isa, Rewrites),
    /// Step by step, in float64: the oracle of the tests.
    Plain,
}

impl Executor {
    pub(super) fn rewrites(self) -> Rewrites {
        match self {
            Executor::Fused(_, rewrites) => rewrites,
            Executor::Plain => Rewrites::NONE,
        }
    }

    /// `outputs` are all that will be rendered, so that what they share is computed once.
    pub(super) fn start<'a>(
        self,
        cache: &'a PixelCache,
        outputs: &'a [(&'a Image, Region)],
    ) -> Box<dyn Render<'a> + 'a> {
        match self {
            Executor::Fused(isa, rewrites) => Box::new(fused::Fused::new(isa, rewrites, cache, outputs)),
            Executor::Plain => Box::new(plain::Plain::new(cache)),
        }
    }
}
