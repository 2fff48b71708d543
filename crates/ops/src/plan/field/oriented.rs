//! Rectangles at any angle, with torchvision's conventions.

/// The corners `[x, y]`, in turn. The width runs from the first to the second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rectangle(pub [[f64; 2]; 4]);

type Point = [f64; 2];

fn minus(a: Point, b: Point) -> Point {
    [a[0] - b[0], a[1] - b[1]]
}

fn dot(a: Point, b: Point) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

fn length(a: Point) -> f64 {
    dot(a, a).sqrt()
}

pub fn area([x0, y0, x1, y1]: [f64; 4]) -> f64 {
    (x1 - x0).max(0.0) * (y1 - y0).max(0.0)
}

fn area_inside(outline: &[Point]) -> f64 {
    let edges = outline.iter().zip(outline.iter().cycle().skip(1));
    edges.map(|(a, b)| a[0] * b[1] - a[1] * b[0]).sum::<f64>().abs() / 2.0
}

/// The part of an outline where `margin`, which is linear, is not negative. Pieces of a concave one stay joined.
pub(super) fn cut(outline: &[Point], margin: impl Fn(Point) -> f64) -> Vec<Point> {
    let mut kept = Vec::new();
    for (&a, &b) in outline.iter().zip(outline.iter().cycle().skip(1)) {
        kept.extend((margin(a) >= 0.0).then_some(a));
        if margin(a) * margin(b) < 0.0 {
            let share = margin(a) / (margin(a) - margin(b));
            kept.push([0, 1].map(|axis| a[axis] + share * (b[axis] - a[axis])));
        }
    }
    kept
}

impl Rectangle {
    pub fn upright([x0, y0, x1, y1]: [f64; 4]) -> Rectangle {
        Rectangle([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])
    }

    /// The angle is in degrees, anticlockwise.
    pub fn turned(centre: Point, [width, height]: [f64; 2], angle: f64) -> Rectangle {
        let (sin, cos) = libm::sincos(angle.to_radians());
        let level = Rectangle::upright([-width, -height, width, height].map(|side| side / 2.0));
        Rectangle(level.0.map(|[x, y]| [centre[0] + x * cos + y * sin, centre[1] - x * sin + y * cos]))
    }

    /// The smallest rectangle around `points` that lies along the longer side of the four-sided `shape`, with its
    /// corners in the order of the shape's.
    pub fn fitted(shape: [Point; 4], points: impl IntoIterator<Item = Point>) -> Rectangle {
        let side = |a: usize, b: usize, c: usize, d: usize| {
            [0, 1].map(|k| shape[b][k] - shape[a][k] + shape[d][k] - shape[c][k])
        };
        let sides = [side(0, 1, 3, 2), side(0, 3, 1, 2)];
        let longer = usize::from(length(sides[1]) > length(sides[0]));
        let along = if length(sides[longer]) > 0.0 {
            sides[longer].map(|part| part / length(sides[longer]))
        } else {
            [1.0, 0.0]
        };
        let mut axes = [along; 2];
        axes[1 - longer] = [-along[1], along[0]];
        if dot(axes[1 - longer], sides[1 - longer]) < 0.0 {
            axes[1 - longer] = [along[1], -along[0]];
        }
        let projected = points.into_iter().map(|point| axes.map(|axis| dot(minus(point, shape[0]), axis)));
        let level = Rectangle::upright(crate::plan::image::warp::bounds_of(projected));
        Rectangle(level.0.map(|[u, v]| [0, 1].map(|k| shape[0][k] + u * axes[0][k] + v * axes[1][k])))
    }

    /// After a mirror, its corners go round as they did before.
    pub fn turned_over(self) -> Rectangle {
        Rectangle([1, 0, 3, 2].map(|corner| self.0[corner]))
    }

    pub fn centre(self) -> Point {
        [0, 1].map(|axis| (self.0[0][axis] + self.0[2][axis]) / 2.0)
    }

    /// Width and height.
    pub fn sides(self) -> [f64; 2] {
        [1, 3].map(|corner| length(minus(self.0[corner], self.0[0])))
    }

    pub fn angle(self) -> f64 {
        libm::atan2(self.0[0][1] - self.0[1][1], self.0[1][0] - self.0[0][0]).to_degrees()
    }

    /// The smallest rectangle at its angle around what lies in the picture, and the share of its area that does.
    pub fn cut_to(self, canvas: [usize; 2]) -> (Rectangle, f64) {
        let sides = [canvas[1] as f64, canvas[0] as f64];
        let inside = (0..2)
            .fold(self.0.to_vec(), |outline, axis| cut(&cut(&outline, |at| at[axis]), |at| sides[axis] - at[axis]));
        match area_inside(&inside) / area_inside(&self.0) {
            _ if inside == self.0 => (self, 1.0),
            share if share > 0.0 => (Rectangle::fitted(self.0, inside), share),
            _ => (Rectangle([[0, 1].map(|axis| self.centre()[axis].clamp(0.0, sides[axis])); 4]), 0.0),
        }
    }
}
