//! Decodes any rectangle of a lossy WebP.

use super::partial::PartialDecoder;
use super::picture::{DecodeRequest, damaged};
use super::upright::{self, Orientation};
use crate::array::{DType, Fault, Region, Tensor};
use crate::kernels::webp;

struct LossyWebp {
    file: Vec<u8>,
    shape: [usize; 3],
}

/// `None` for an animation, a lossless picture, or a damaged header.
pub fn open(file: &[u8]) -> Option<Box<dyn PartialDecoder>> {
    let shape = webp::shape_of_lossy(file)?;
    // Where the header denies an alpha that is there, the two libraries would disagree.
    let announces_alpha = matches!(file.get(12..21), Some([b'V', b'P', b'8', b'X', .., flags]) if flags & 0x10 != 0);
    (announces_alpha == (shape[2] == 4)).then(|| Box::new(LossyWebp { file: file.to_vec(), shape }) as _)
}

impl PartialDecoder for LossyWebp {
    fn shape(&self) -> [usize; 3] {
        self.shape
    }

    fn decode_part(&self, wanted: Region, turn: Orientation, request: DecodeRequest) -> Result<Tensor, Fault> {
        let channels = self.shape[2];
        // A pixel's colour depends on the chroma of the next pair of pixels.
        let corner = wanted.corner.map(|start| start.saturating_sub(1) / 2 * 2);
        let size = [0, 1].map(|axis| self.shape[axis].min(wanted.along(axis).end + 1) - corner[axis]);
        let mut pixels = request.used_room(DType::U8, [size[0], size[1], channels])?;
        let bytes = pixels.buffer.bytes_mut();
        webp::decode(&self.file, Region { corner, size }, channels, bytes)
            .ok_or_else(|| damaged("WebP", "its data is invalid"))?;

        let row_len = wanted.size[1] * channels;
        for (n, y) in wanted.along(0).enumerate() {
            let start = ((y - corner[0]) * size[1] + wanted.corner[1] - corner[1]) * channels;
            bytes.copy_within(start..start + row_len, n * row_len);
        }
        pixels.buffer.truncate(wanted.size[0] * row_len);
        pixels.shape = vec![wanted.size[0], wanted.size[1], channels];
        Ok(upright::whole(pixels, turn, request))
    }
}
