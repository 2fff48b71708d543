//! The kinds of field. Whatever depends on the kind asks the table here, or matches every kind.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a field holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// `[H, W, C]`, with any channel count.
    #[default]
    Image,
    /// Integer ids, `[H, W]`, or `[K, H, W]` with `of`.
    Mask,
    /// Depth and the like: it follows geometry, and value steps touch it only through `fields`.
    Map,
    /// `[K, 4]`.
    Boxes,
    /// `[K, 2]`, or `[K, 3]` with visibility. With `of`, `[N, K, 3]`: those of each box.
    Keypoints,
    /// Any array, passed through.
    Label,
    // Only steps make the kinds from here on.
    /// `(x, y)` of points, in 0..1.
    #[doc(hidden)]
    #[serde(skip)]
    Positions,
    /// Colours at points.
    #[doc(hidden)]
    #[serde(skip)]
    Sampled,
    /// Gradients of colours at points.
    #[doc(hidden)]
    #[serde(skip)]
    Gradients,
    /// One number for each channel.
    #[doc(hidden)]
    #[serde(skip)]
    Statistics,
    /// A coarse grid over the picture, 1 where it is hidden.
    #[doc(hidden)]
    #[serde(skip)]
    Patches,
    /// Numbers at points, which later steps leave alone.
    #[doc(hidden)]
    #[serde(skip)]
    PointValues,
}

/// A pattern for the kinds that no input can have.
macro_rules! made_by_steps {
    () => {
        Kind::Positions | Kind::Sampled | Kind::Gradients | Kind::Statistics | Kind::Patches | Kind::PointValues
    };
}
pub(crate) use made_by_steps;

/// Where a field's numbers lie.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Pixels,
    /// They are coordinates in the picture.
    Objects,
    Points,
    Nowhere,
}

/// What a field's numbers mean.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    /// They lie between a black and a white.
    Colours,
    /// They have channels, but are no colours.
    Quantities,
    /// They are computed from colours.
    Derived,
    /// Ids, coordinates and the like, which no arithmetic on pixels may touch.
    Exact,
}

impl Kind {
    fn traits(self) -> (&'static str, Place, Meaning) {
        match self {
            Kind::Image => ("image", Place::Pixels, Meaning::Colours),
            Kind::Mask => ("mask", Place::Pixels, Meaning::Exact),
            Kind::Map => ("map", Place::Pixels, Meaning::Quantities),
            Kind::Boxes => ("boxes", Place::Objects, Meaning::Exact),
            Kind::Keypoints => ("keypoints", Place::Objects, Meaning::Exact),
            Kind::Label => ("label", Place::Nowhere, Meaning::Exact),
            Kind::Positions => ("positions", Place::Points, Meaning::Exact),
            Kind::Sampled => ("colours at points", Place::Points, Meaning::Colours),
            Kind::Gradients => ("gradients at points", Place::Points, Meaning::Derived),
            Kind::Statistics => ("statistics", Place::Nowhere, Meaning::Derived),
            Kind::Patches => ("array", Place::Nowhere, Meaning::Exact),
            Kind::PointValues => ("array", Place::Points, Meaning::Exact),
        }
    }

    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        self.traits().0
    }

    #[doc(hidden)]
    pub fn is_raster(self) -> bool {
        self.traits().1 == Place::Pixels
    }

    #[doc(hidden)]
    pub fn is_annotation(self) -> bool {
        self.traits().1 == Place::Objects
    }

    /// It lies on a grid of pixels.
    #[doc(hidden)]
    pub fn is_spatial(self) -> bool {
        self.is_raster() || self.is_annotation()
    }

    #[doc(hidden)]
    pub fn is_at_points(self) -> bool {
        self.traits().1 == Place::Points
    }

    #[doc(hidden)]
    pub fn holds_colours(self) -> bool {
        self.traits().2 == Meaning::Colours
    }

    /// Its channels are those of an input, so keys and statistics may go channel by channel.
    #[doc(hidden)]
    pub fn has_channels(self) -> bool {
        matches!(self.traits().2, Meaning::Colours | Meaning::Quantities)
    }

    /// `[H, W, C]`
    #[doc(hidden)]
    pub fn is_picture(self) -> bool {
        self.is_raster() && self.has_channels()
    }

    /// The kernels write it, from floats.
    #[doc(hidden)]
    pub fn is_computed(self) -> bool {
        self.traits().2 != Meaning::Exact
    }
}
