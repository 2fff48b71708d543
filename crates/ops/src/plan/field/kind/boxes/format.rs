//! One box, and the numbers that stand for it.

use crate::plan::field::oriented::{Rectangle, area};
use crate::plan::image::warp::bounds_of;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The numbers of a box.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BoxFormat {
    /// Left, top, right, bottom.
    #[default]
    Xyxy,
    /// Left, top, width, height.
    Xywh,
    /// Centre, width, height.
    Cxcywh,
    /// Oriented: centre, width, height, and the angle in degrees, anticlockwise.
    Cxcywhr,
    /// Oriented: `x, y` of the four corners, in turn.
    Xyxyxyxy,
}

#[doc(hidden)]
impl BoxFormat {
    pub fn columns(self) -> usize {
        match self {
            BoxFormat::Xyxy | BoxFormat::Xywh | BoxFormat::Cxcywh => 4,
            BoxFormat::Cxcywhr => 5,
            BoxFormat::Xyxyxyxy => 8,
        }
    }

    pub fn is_oriented(self) -> bool {
        self.columns() > 4
    }

    /// `row` has its columns, whose lengths count in `unit` pixels across and down.
    pub fn read(self, row: &[f64], unit: [f64; 2]) -> BoundingBox {
        let [a, b, c, d] = std::array::from_fn(|k| row[k]);
        let scaled = |k: usize| row[k] * unit[k % 2];
        let corners = match self {
            BoxFormat::Xyxy => [a, b, c, d],
            BoxFormat::Xywh => [a, b, a + c, b + d],
            BoxFormat::Cxcywh => [a - c / 2.0, b - d / 2.0, a + c / 2.0, b + d / 2.0],
            BoxFormat::Cxcywhr => return Rectangle::turned([0, 1].map(scaled), [2, 3].map(scaled), row[4]).into(),
            BoxFormat::Xyxyxyxy => {
                let shape = [0, 2, 4, 6].map(|k| [k, k + 1].map(scaled));
                return Rectangle::fitted(shape, shape).into();
            }
        };
        BoundingBox::upright(std::array::from_fn(|k| corners[k] * unit[k % 2]))
    }

    /// The other way.
    pub fn write(self, item: &BoundingBox, unit: [f64; 2]) -> impl Iterator<Item = f64> + use<> {
        let [x0, y0, x1, y1] = std::array::from_fn(|k| item.corners[k] / unit[k % 2]);
        let rectangle = item.outline();
        let scaled = |[x, y]: [f64; 2]| [x / unit[0], y / unit[1]];
        let pairs = match self {
            BoxFormat::Xyxy => [[x0, y0], [x1, y1], [0.0; 2], [0.0; 2]],
            BoxFormat::Xywh => [[x0, y0], [x1 - x0, y1 - y0], [0.0; 2], [0.0; 2]],
            BoxFormat::Cxcywh => [[(x0 + x1) / 2.0, (y0 + y1) / 2.0], [x1 - x0, y1 - y0], [0.0; 2], [0.0; 2]],
            BoxFormat::Cxcywhr => {
                [scaled(rectangle.centre()), scaled(rectangle.sides()), [rectangle.angle(); 2], [0.0; 2]]
            }
            BoxFormat::Xyxyxyxy => rectangle.0.map(scaled),
        };
        pairs.into_iter().flatten().take(self.columns())
    }
}

#[derive(Clone, Copy)]
pub struct BoundingBox {
    /// `[x0, y0, x1, y1]`. For an oriented box, around its rectangle.
    pub corners: [f64; 4],
    pub rectangle: Option<Rectangle>,
    /// The share of its area that has not been cut off.
    pub visibility: f64,
}

impl From<Rectangle> for BoundingBox {
    fn from(rectangle: Rectangle) -> BoundingBox {
        BoundingBox { corners: bounds_of(rectangle.0), rectangle: Some(rectangle), visibility: 1.0 }
    }
}

impl BoundingBox {
    pub fn upright(corners: [f64; 4]) -> BoundingBox {
        BoundingBox { corners, rectangle: None, visibility: 1.0 }
    }

    pub fn outline(&self) -> Rectangle {
        self.rectangle.unwrap_or(Rectangle::upright(self.corners))
    }

    /// The smallest box at its angle that holds the points.
    pub fn around(&self, points: impl IntoIterator<Item = [f64; 2]>) -> BoundingBox {
        match self.rectangle {
            Some(rectangle) => Rectangle::fitted(rectangle.0, points).into(),
            None => BoundingBox::upright(bounds_of(points)),
        }
    }

    /// Its share that lies outside `canvas` comes off its visibility.
    pub fn cut_to(self, canvas: [usize; 2]) -> BoundingBox {
        let inside = |corners: [f64; 4]| std::array::from_fn(|i| corners[i].clamp(0.0, canvas[1 - i % 2] as f64));
        let (left, share) = match self.rectangle.map(|rectangle| rectangle.cut_to(canvas)) {
            Some((rectangle, share)) => (rectangle.into(), share),
            None if area(self.corners) > 0.0 => (self, area(inside(self.corners)) / area(self.corners)),
            None => (self, 0.0),
        };
        BoundingBox { corners: inside(left.corners), visibility: self.visibility * share, ..left }
    }
}
