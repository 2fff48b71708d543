//! One shape of a labelme file, and the area that it stands for.

use crate::array::{Fault, Region, Tensor};
use crate::graph::counted;
use crate::plan::field::foreground::runs_of;
use crate::plan::field::outline::{self, Outline};
use crate::plan::image::warp::bounds_of;
use crate::sources::annotations::objects::Object;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::Value as Json;

/// labelme paints a line this many pixels wide, and a point as a disc as wide.
const STROKE: f64 = 10.0;
/// A circle's outline has this many corners.
const CORNERS: usize = 64;

/// Decodes a PNG to one channel.
pub type DecodeMask<'a> = &'a dyn Fn(&[u8]) -> Result<Tensor, Fault>;

#[derive(Deserialize)]
pub struct Shape {
    label: Json,
    pub points: Vec<[f64; 2]>,
    /// Shapes with one label and one of these are one object.
    #[serde(default)]
    pub group_id: Json,
    /// Early files have only polygons, and lack it.
    shape_type: Option<String>,
    /// A PNG in Base64, which lies in the box of the two points.
    mask: Option<String>,
}

fn disc([x, y]: [f64; 2], radius: f64) -> Outline {
    let corner = |i: usize| libm::sincos(std::f64::consts::TAU * i as f64 / CORNERS as f64);
    (0..CORNERS).map(corner).map(|(sin, cos)| [x + radius * cos, y + radius * sin]).collect()
}

/// It runs the same way round as a disc. One without a length is a disc.
fn stroke(from: [f64; 2], to: [f64; 2]) -> Outline {
    let length = libm::hypot(to[0] - from[0], to[1] - from[1]);
    if length == 0.0 {
        return disc(from, STROKE / 2.0);
    }
    let across = [to[1] - from[1], from[0] - to[0]].map(|part| part / length * STROKE / 2.0);
    let beside = |(at, side): ([f64; 2], f64)| [at[0] + side * across[0], at[1] + side * across[1]];
    [(from, 1.0), (to, 1.0), (to, -1.0), (from, -1.0)].map(beside).into()
}

impl Shape {
    pub fn label(&self) -> String {
        self.label.as_str().map_or_else(|| self.label.to_string(), |label| label.trim().to_string())
    }

    fn kind(&self) -> &str {
        self.shape_type.as_deref().unwrap_or("polygon")
    }

    /// It marks places, and encloses no area.
    pub fn is_mark(&self) -> bool {
        matches!(self.kind(), "point" | "points" | "line" | "linestrip")
    }

    fn pixels(&self, corner: [f64; 2], decode: DecodeMask) -> Result<Vec<Region>, Fault> {
        let file = self.mask.as_ref().and_then(|text| STANDARD.decode(text).ok());
        let mask = decode(&file.ok_or_else(|| Fault::damaged("its `mask` is no PNG in Base64; draw it again"))?)?;
        let [left, top] = corner.map(|at| at as i32 as isize);
        let placed = |at: usize, start: isize| at.saturating_add_signed(start);
        let mut pixels = Vec::new();
        for (y, row) in mask.bytes().chunks_exact(mask.shape[1] * mask.dtype.size()).enumerate() {
            let marked = runs_of(row, mask.dtype.size()).filter(|(_, value)| value.iter().any(|&byte| byte != 0));
            let rows = placed(y, top)..placed(y + 1, top);
            let stretches = marked.map(|(run, _)| [rows.clone(), placed(run.start, left)..placed(run.end, left)]);
            pixels.extend(stretches.filter_map(Region::spanning));
        }
        Ok(pixels)
    }

    /// Makes its area a part of the object's.
    pub fn add_to(&self, object: &mut Object, decode: DecodeMask) -> Result<(), Fault> {
        let points = &self.points[..];
        let wrong_count = |wanted: &str| {
            let found = counted(points.len(), "point");
            Err(Fault::damaged(format!("this {} has {found}, and needs {wanted}; draw it again", self.kind())))
        };
        let outlines = match (self.kind(), points) {
            ("polygon", [_, _, _, ..]) => vec![points.to_vec()],
            ("polygon", _) => return wrong_count("three or more"),
            // Other tools that write this format give all four corners.
            ("rectangle" | "oriented_rectangle" | "rotation", [_, _, _, _]) => vec![points.to_vec()],
            ("oriented_rectangle" | "rotation", _) => return wrong_count("four"),
            ("rectangle", &[one, other]) => vec![outline::of_box(bounds_of([one, other]))],
            ("circle", &[centre, rim]) => vec![disc(centre, libm::hypot(rim[0] - centre[0], rim[1] - centre[1]))],
            ("mask", &[corner, _]) => return self.pixels(corner, decode).map(|pixels| object.add_pixels(pixels)),
            ("rectangle" | "circle" | "mask", _) => return wrong_count("two"),
            ("line" | "linestrip", [_, _, ..]) => {
                outline::merged(&points.windows(2).map(|ends| stroke(ends[0], ends[1])).collect::<Vec<_>>())
            }
            ("line" | "linestrip", _) => return wrong_count("two or more"),
            ("point" | "points", [_, ..]) => points.iter().map(|&at| disc(at, STROKE / 2.0)).collect(),
            ("point" | "points", _) => return wrong_count("one or more"),
            (other, _) => {
                let fix = "use polygon, rectangle, oriented_rectangle, circle, line, linestrip, point, points or mask";
                return Err(Fault::unsupported(format!("its `shape_type` is `{other:.40}`; {fix}")));
            }
        };
        // An oriented box goes by four corners, if those are all that the object has.
        let is_first = object.outlines.is_empty() && object.pixels.is_empty();
        object.oriented = outlines
            .first()
            .filter(|_| is_first && points.len() == 4 && !self.is_mark())
            .map(|corners| corners.concat());
        outlines.iter().for_each(|outline| object.add_outline(outline.concat()));
        Ok(())
    }
}
