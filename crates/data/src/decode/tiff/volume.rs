//! What a stack of pages says of itself as a volume, in ImageJ's or OME's description.

use super::tags;
use crate::decode::directory::Directory;
use regex_lite::Regex;
use serde_json::Value as Json;

#[derive(Clone, Copy, Default)]
pub struct VolumeFacts {
    /// `[z, y, x]`, in micrometres if the file names a unit.
    pub spacing: Option<[f64; 3]>,
    /// Its pages are the slices of several volumes, such as points in time.
    is_series: bool,
    /// The slices of its first volume, if it describes others too. Those may lie in other files.
    first_depth: Option<f64>,
}

fn micrometres(unit: Option<&str>) -> f64 {
    match unit {
        Some("nm") => 1e-3,
        Some("mm") => 1e3,
        Some("cm") => 1e4,
        Some("m" | "meter") => 1e6,
        _ => 1.0,
    }
}

impl VolumeFacts {
    pub fn of(first: &Directory) -> VolumeFacts {
        let description = first.bytes(tags::IMAGE_DESCRIPTION).unwrap_or_default();
        let text = String::from_utf8_lossy(&description);
        // ImageJ has `key=value` lines, and OME has `Key="value"`.
        let word = |key: &str| {
            let found = Regex::new(&format!(r#"(?m)(?:^| ){key}=["']?([^"'\s\x00]+)"#)).ok()?.captures(&text)?;
            Some(found.get(1)?.as_str())
        };
        let number = |key: &str| word(key)?.parse::<f64>().ok();
        let (sides, counts) = if text.starts_with("ImageJ=") {
            let unit = |key: &str| micrometres(word(key).or(word("unit")));
            let pixel = |tag, key| Some(unit(key) / first.reals::<1>(tag).ok()??[0]);
            // ImageJ leaves out a spacing of one unit.
            let deep = number("spacing").or(word("unit").map(|_| 1.0)).map(|side| side * unit("zunit"));
            ([deep, pixel(tags::Y_RESOLUTION, "yunit"), pixel(tags::X_RESOLUTION, "unit")], ["slices", "frames"])
        } else {
            let side = |axis| {
                Some(number(&format!("PhysicalSize{axis}"))? * micrometres(word(&format!("PhysicalSize{axis}Unit"))))
            };
            (['Z', 'Y', 'X'].map(side), ["SizeZ", "SizeT"])
        };
        let spacing = match sides.map(|side| side.map(f64::abs).filter(|side| side.is_normal())) {
            [Some(z), Some(y), Some(x)] => Some([z, y, x]),
            _ => None,
        };
        let has_times = counts.iter().all(|key| number(key).is_some_and(|count| count > 1.0));
        let first_depth = number("SizeZ").filter(|_| text.matches(" SizeZ=").count() > 1);
        VolumeFacts { spacing, is_series: has_times || stacked_axes(&text, first) > Some(1), first_depth }
    }

    pub fn has_several(&self, slices: usize) -> bool {
        self.is_series || self.first_depth.is_some_and(|depth| slices as f64 > depth)
    }
}

/// How many axes of the array that tifffile saved run through its pages, channels aside.
fn stacked_axes(description: &str, first: &Directory) -> Option<usize> {
    let told: Json = serde_json::from_str(description.trim_end_matches('\0')).ok()?;
    let names = told["axes"].as_str().unwrap_or_default().as_bytes();
    let sides = told["shape"].as_array()?.iter().enumerate();
    let long = sides.filter(|&(axis, side)| *side != 1 && names.get(axis).is_none_or(|name| !b"CS".contains(name)));
    let has_samples = names.is_empty() && first.number(tags::SAMPLES_PER_PIXEL).ok()?.is_some_and(|count| count > 1);
    long.count().checked_sub(2 + usize::from(has_samples))
}
