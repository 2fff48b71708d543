//! Every fast route has a name, so that a test can switch it off and compare.

macro_rules! rewrites {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Rewrite {
            $($(#[$doc])* $name,)*
        }

        impl Rewrite {
            pub const ALL: &[Rewrite] = &[$(Rewrite::$name),*];
        }
    };
}

rewrites! {
    /// Selections fold into each other, and maps run on the rows of the pass before them.
    FusePasses,
    /// Neighbouring gains, offsets and clamps become one.
    MergeLevels,
    /// An image that several passes read is computed once.
    KeepShared,
    /// Only the rectangle that reaches an output is decoded, or kept.
    FollowDemand,
    /// A resample that skips most of its input asks only for the rows and columns that it reads.
    ThinResample,
    /// Bytes are filtered where they lie, in one image or a grid.
    ResampleInPlace,
    /// Bytes that shrink with two taps each way go straight to interleaved float32.
    ResizeLinearly,
    /// A resample applies its levels as it writes float32.
    StoreFromRing,
    /// Pixels that only move are never converted.
    CopyBytes,
    /// Levels go straight from stored rows to float32.
    LevelsFromStored,
    /// A map goes from bytes to bytes.
    MapBytes,
    /// Statistics are taken of computed planes where they lie.
    ReducePlanes,
    /// An image that is computed whole is written straight to its place.
    ComputeInOutput,
    /// Noise is made row by row, as it is combined.
    NoiseInRows,
    /// Points are read from memory, with no copy of their crop.
    GatherInPlace,
    /// Points of a resized tile are filtered one by one.
    GatherResampled,
    /// A nearest warp copies pixels.
    NearestWarp,
    /// A warp that keeps the axes filters down, then across.
    SeparableWarp,
    /// A warp computes its source part by part, within the cache.
    WarpInTiles,
    /// A warp that is then flipped is computed from right to left.
    MirroredWarp,
    /// A large kernel is summed down its columns, then across.
    ConvolveByColumns,
    /// A warp that keeps the axes is made row by row, as it is combined.
    WarpInRows,
}

/// The rewrites that are on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rewrites(u32);

impl Rewrites {
    pub const ALL: Rewrites = Rewrites(u32::MAX);
    pub const NONE: Rewrites = Rewrites(0);

    pub fn without(self, rewrite: Rewrite) -> Rewrites {
        Rewrites(self.0 & !(1 << rewrite as u32))
    }

    #[inline]
    pub fn allow(self, rewrite: Rewrite) -> bool {
        self.0 & 1 << rewrite as u32 != 0
    }
}
