//! A picture as rows of patches.

use super::limits;
use super::params::show_size;
use super::problem::{Outcome, Problem};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

/// Writes a picture as `[patches, values]`, as a vision transformer takes it. `layout` orders each patch's values.
#[derive(Clone, Copy, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["size"]))]
#[non_exhaustive]
pub struct Patches {
    /// A patch's side in pixels.
    #[default(16)]
    #[schemars(range(min = 1, max = 4096))]
    pub size: usize,
    /// Squares of this many patches along a side follow each other, for a model that merges them.
    #[default(1)]
    #[schemars(range(min = 1, max = 256))]
    pub group: usize,
    /// Each patch is written this many times, as the frames of a still video: `[C, T, H, W]` under `layout: chw`, and
    /// otherwise `[T, H, W, C]`. The grid then is `[1, down, across]`.
    #[schemars(range(min = 1, max = 256))]
    pub frames: Option<usize>,
    /// Rows of zeros fill each sample up to this many. More patches are an error.
    #[schemars(range(min = 1, max = limits::POINTS))]
    pub rows: Option<usize>,
}

#[doc(hidden)]
impl Patches {
    /// The values in one row.
    pub fn row_len(&self, channels: usize) -> usize {
        channels * self.frames.unwrap_or(1) * self.size * self.size
    }

    /// The patches down and across a picture.
    pub fn grid(&self, picture: [usize; 2]) -> Outcome<[usize; 2]> {
        let side = self.size * self.group;
        if picture.iter().any(|pixels| !pixels.is_multiple_of(side)) {
            let message = format!("{} pixels do not divide into squares of {side}", show_size(picture));
            return Err(Problem::new(message, format!("give a `resize` or a `pad` step `multiple: {side}`")));
        }
        let grid = picture.map(|pixels| pixels / self.size);
        match self.rows {
            Some(rows) if grid[0] * grid[1] > rows => Err(Problem::new(
                format!("{} pixels make {} patches, and `rows` is {rows}", show_size(picture), grid[0] * grid[1]),
                format!("end with `resize: {{multiple: {side}, max patches: {}}}`", rows / self.group.pow(2)),
            )),
            _ => Ok(grid),
        }
    }
}

impl std::fmt::Display for Patches {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.rows.map_or(Ok(()), |rows| write!(out, "{rows} "))?;
        write!(out, "rows of {} patches", show_size([self.size; 2]))?;
        self.frames.map_or(Ok(()), |frames| write!(out, " × {frames} frames"))?;
        if self.group > 1 { write!(out, " in groups of {}", show_size([self.group; 2])) } else { Ok(()) }
    }
}
