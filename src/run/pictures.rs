//! Output arrays as PNG files.

use crate::array::{DType, TensorView};
use crate::decode::png::encode_png;
use crate::graph::{Kind, OutputSpec};

/// Whether PNG keeps every value of this output.
pub fn is_exact(spec: &OutputSpec) -> bool {
    spec.field.kind.is_raster()
        && spec.field.channels <= 4
        && spec.field.of.is_none()
        && matches!(spec.dtype, Some(DType::U8 | DType::U16))
}

fn one_picture(spec: &OutputSpec, array: &TensorView) -> std::io::Result<Vec<u8>> {
    let size = [0, 1].map(|axis| array.shape[axis + usize::from(spec.planar)]);
    let channels = spec.field.channels;
    let count = size[0] * size[1];
    let shown = if channels > 4 { 3 } else { channels };
    let bytes = array.bytes();
    let at = |i: usize| if spec.planar { i % shown * count + i / shown } else { i / shown * channels + i % shown };
    let values = || (0..count * shown).map(|i| array.dtype.read(bytes, at(i)));
    let extremes = || {
        values()
            .filter(|value| value.is_finite())
            .fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)])
    };
    let pixels: Vec<u8> = match array.dtype {
        DType::U8 => values().map(|value| value as u8).collect(),
        dtype if (dtype == DType::U16 && channels <= 4) || spec.field.kind == Kind::Mask => {
            values().flat_map(|value| (value as u16).to_be_bytes()).collect()
        }
        _ => {
            let [black, white] = spec.field.range.filter(|_| channels <= 4).unwrap_or_else(extremes);
            values().map(|value| ((value - black) / (white - black) * 255.0).round() as u8).collect()
        }
    };
    encode_png(size, shown, &pixels, None)
}

/// Adds a file for each picture in `array`, numbered along its leading axes.
pub fn add_pictures(
    stem: &str,
    spec: &OutputSpec,
    array: &TensorView,
    files: &mut Vec<(String, Vec<u8>)>,
) -> std::io::Result<()> {
    if array.shape.len() > if spec.field.kind == Kind::Mask { 2 } else { 3 } {
        return array
            .split()
            .enumerate()
            .try_for_each(|(i, part)| add_pictures(&format!("{stem}-{i:02}"), spec, &part, files));
    }
    files.push((format!("{stem}.png"), one_picture(spec, array)?));
    Ok(())
}
