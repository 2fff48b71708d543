//! What a stack of pages says of itself as a volume, in ImageJ's or OME's description.

use super::tags;
use crate::decode::directory::Directory;
use regex_lite::Regex;

#[derive(Clone, Copy, Default)]
pub struct VolumeFacts {
    /// `[z, y, x]`, in micrometres if the file names a unit.
    pub spacing: Option<[f64; 3]>,
    /// Its pages are the slices of several points in time.
    pub is_series: bool,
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
        VolumeFacts { spacing, is_series: counts.iter().all(|key| number(key).is_some_and(|count| count > 1.0)) }
    }
}
