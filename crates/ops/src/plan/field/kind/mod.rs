//! The kinds of field. Whatever depends on the kind asks the table here, or matches every [`Form`].
//!
//! A new kind that is made of coordinates is a file in this folder, a variant, and a row of the table.

pub mod boxes;
mod intrinsics;
mod keypoints;
pub mod polygons;

use super::annotations::{CoordinateKind, Detail};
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
    /// `[K, V, 2]`: each object's corners. NaN stands between its parts, and fills its row up.
    Polygons,
    /// A camera's 3×3 matrix, from points in space to pixels.
    Intrinsics,
    /// Any array, passed through.
    Label,
    /// A string, such as a caption. A batch has a list of them.
    Text,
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

/// The ways in which fields are declared, read and written. Unlike `Kind` it can be matched in full by every crate, so
/// the compiler shows each place that a new one needs.
#[derive(Clone, Copy)]
pub enum Form {
    Image,
    Map,
    Mask,
    Coordinates(&'static dyn CoordinateKind),
    Label,
    /// Between the steps, its bytes in UTF-8.
    Text,
    /// No input can have it.
    Made(Made),
}

/// The value that holds a kind which only steps make.
#[derive(Clone, Copy)]
pub enum Made {
    Positions,
    Values,
    Gradients,
    Array,
}

/// What a field's numbers mean.
#[derive(Clone, Copy, PartialEq)]
enum Semantics {
    /// They lie between a black and a white.
    Colours,
    /// They have channels, but are no colours.
    Quantities,
    /// They are computed from colours.
    Derived,
    /// Ids, coordinates and the like, which no arithmetic on pixels may touch.
    Exact,
}

#[doc(hidden)]
impl Kind {
    fn row(self) -> (&'static str, Form, Semantics) {
        match self {
            Kind::Image => ("image", Form::Image, Semantics::Colours),
            Kind::Mask => ("mask", Form::Mask, Semantics::Exact),
            Kind::Map => ("map", Form::Map, Semantics::Quantities),
            Kind::Boxes => ("boxes", Form::Coordinates(&boxes::BoxKind), Semantics::Exact),
            Kind::Keypoints => ("keypoints", Form::Coordinates(&keypoints::KeypointKind), Semantics::Exact),
            Kind::Polygons => ("polygons", Form::Coordinates(&polygons::PolygonKind), Semantics::Exact),
            Kind::Intrinsics => ("intrinsics", Form::Coordinates(&intrinsics::IntrinsicsKind), Semantics::Exact),
            Kind::Label => ("label", Form::Label, Semantics::Exact),
            Kind::Text => ("text", Form::Text, Semantics::Exact),
            Kind::Positions => ("positions", Form::Made(Made::Positions), Semantics::Exact),
            Kind::Sampled => ("colours at points", Form::Made(Made::Values), Semantics::Colours),
            Kind::Gradients => ("gradients at points", Form::Made(Made::Gradients), Semantics::Derived),
            Kind::Statistics => ("statistics", Form::Made(Made::Values), Semantics::Derived),
            Kind::Patches | Kind::PointValues => ("array", Form::Made(Made::Array), Semantics::Exact),
        }
    }

    pub fn name(self) -> &'static str {
        self.row().0
    }

    pub fn form(self) -> Form {
        self.row().1
    }

    pub fn coordinates(self) -> Option<&'static dyn CoordinateKind> {
        if let Form::Coordinates(kind) = self.form() { Some(kind) } else { None }
    }

    /// The keys that `inputs` allows.
    pub fn keys(self) -> &'static [&'static str] {
        match self.form() {
            Form::Image => &[
                "channels",
                "dtype",
                "dimensions",
                "spacing",
                "size",
                "range",
                "outside",
                "other channels",
                "background",
                "pages",
                "level",
                "frames",
                "nodata",
                "like",
                "scale",
            ],
            Form::Mask => &[
                "dtype",
                "dimensions",
                "spacing",
                "size",
                "fill",
                "interpolation",
                "threshold",
                "colors",
                "pages",
                "level",
                "frames",
                "of",
                "like",
                "scale",
            ],
            Form::Map => &[
                "channels",
                "dtype",
                "dimensions",
                "spacing",
                "size",
                "range",
                "outside",
                "fill",
                "interpolation",
                "pages",
                "level",
                "frames",
                "nodata",
                "holds",
                "like",
                "scale",
            ],
            Form::Coordinates(kind) => kind.keys(),
            Form::Label => &["dtype", "of", "classes", "frames"],
            Form::Text | Form::Made(_) => &[],
        }
    }

    /// What an annotation file needs to fill such a field.
    pub fn detail(self) -> Detail {
        match self.form() {
            Form::Coordinates(kind) => kind.detail(),
            Form::Mask => Detail::Outline,
            _ => Detail::Extent,
        }
    }

    /// For the fields whose shape no `resize` or crop changes, if it differs between samples.
    pub fn shape_advice(self) -> Option<&'static str> {
        match self {
            Kind::Label => Some("give it one shape in all samples, or `of` if it has a row for each object"),
            _ => self.coordinates()?.shape_advice(),
        }
    }

    /// Whether a table's cell of this shape is one row of coordinates, and no list of rows.
    pub fn is_one_row(self, shape: &[usize]) -> bool {
        self.coordinates().is_some_and(|kind| kind.has_rows() && kind.is_one_row(shape))
    }

    pub fn is_raster(self) -> bool {
        matches!(self.form(), Form::Image | Form::Map | Form::Mask)
    }

    /// It has a row of coordinates for each object.
    pub fn is_annotation(self) -> bool {
        self.coordinates().is_some_and(|kind| kind.has_rows())
    }

    /// Other coordinates may be `of` it, unless it is `of` another field itself.
    pub fn owns_coordinates(self) -> bool {
        self.coordinates().is_some_and(|kind| kind.can_own())
    }

    /// Its rows differ in length.
    pub fn is_ragged(self) -> bool {
        self.coordinates().is_some_and(|kind| kind.is_ragged())
    }

    /// It lies on a canvas.
    pub fn is_spatial(self) -> bool {
        self.is_raster() || self.coordinates().is_some()
    }

    pub fn is_at_points(self) -> bool {
        matches!(self, Kind::Positions | Kind::Sampled | Kind::Gradients | Kind::PointValues)
    }

    pub fn holds_colours(self) -> bool {
        self.row().2 == Semantics::Colours
    }

    /// Its channels are those of an input, so keys and statistics may go channel by channel.
    pub fn has_channels(self) -> bool {
        matches!(self.row().2, Semantics::Colours | Semantics::Quantities)
    }

    /// `[H, W, C]`
    pub fn is_picture(self) -> bool {
        self.is_raster() && self.has_channels()
    }

    /// The kernels write it, from floats.
    pub fn is_computed(self) -> bool {
        self.row().2 != Semantics::Exact
    }
}
