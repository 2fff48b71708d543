//! Where a GeoTIFF lies on the map.

use super::tags;
use crate::array::Georeference;
use crate::decode::directory::Directory;

// The keys of the GeoKeyDirectory, and their values.
const MODEL_TYPE: u64 = 1024;
const RASTER_TYPE: u64 = 1025;
const GEOGRAPHIC_CRS: u64 = 2048;
const PROJECTED_CRS: u64 = 3072;
const GEOGRAPHIC: u64 = 2;
const PIXEL_IS_POINT: u64 = 2;
/// From here on, a code is none of EPSG's.
const USER_DEFINED: u64 = 32767;
const MOST_KEYS: usize = 256;

/// For a page of this size. `None` if it has none, or only control points.
pub fn georeference(directory: &Directory, size: [usize; 2]) -> Option<Georeference> {
    let by_tie_point = || {
        let [across, down] = directory.reals(tags::PIXEL_SCALE).ok()??;
        let [column, row, _, x, y] = directory.reals(tags::TIE_POINT).ok()??;
        Some([across, 0.0, 0.0, x - column * across, 0.0, -down, 0.0, y + row * down])
    };
    let matrix: [f64; 8] = directory.reals(tags::TRANSFORMATION).ok()?.or_else(by_tie_point)?;
    let keys = directory.numbers(tags::GEO_KEYS, 4 * MOST_KEYS).unwrap_or_default();
    // After a header, each has its number, the tag that holds its value or else 0, a count, and the value.
    let key = |wanted: u64| {
        let mut entries = keys.as_chunks::<4>().0.iter().skip(1);
        entries.find(|entry| entry[..2] == [wanted, 0]).map(|entry| entry[3])
    };
    // Then the tags place the middle of a pixel, and not its corner.
    let half = if key(RASTER_TYPE) == Some(PIXEL_IS_POINT) { 0.5 } else { 0.0 };
    let transform =
        [0, 4].map(|at| [matrix[at], matrix[at + 1], matrix[at + 3] - half * (matrix[at] + matrix[at + 1])]);
    let code = match key(MODEL_TYPE) {
        Some(GEOGRAPHIC) => key(GEOGRAPHIC_CRS),
        Some(_) => key(PROJECTED_CRS),
        None => key(PROJECTED_CRS).or(key(GEOGRAPHIC_CRS)),
    };
    let epsg = code.filter(|code| (1..USER_DEFINED).contains(code)).map(|code| code as u16);
    Some(Georeference { size, transform, epsg })
}
