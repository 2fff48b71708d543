//! Masks that have a colour for each id.

use crate::array::{DType, Fault, Tensor, TensorView};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The ids of a mask's `colors`.
#[derive(Clone, Debug, PartialEq)]
pub struct Palette(Arc<FxHashMap<[u8; 3], usize>>);

impl Palette {
    /// A colour that comes twice has the id of its first place.
    pub fn new(colours: &[[u8; 3]]) -> Palette {
        Palette(Arc::new(colours.iter().copied().zip(0..colours.len()).rev().collect()))
    }

    /// The array's last axis has red, green and blue. The result's has the id.
    pub fn ids(&self, colours: &TensorView, dtype: DType) -> Result<Tensor, Fault> {
        let ([.., width, 3], DType::U8) = (&colours.shape[..], colours.dtype) else {
            let found = format!("it is {} {:?}, but `colors` are RGB of 8 bits", colours.dtype, colours.shape);
            return Err(Fault::mismatch(format!("{found}; convert it, or remove `colors`")));
        };
        let shape = [&colours.shape[..colours.shape.len() - 1], &[1]].concat();
        let height = shape.iter().rev().nth(2).copied().unwrap_or(1);
        let mut ids = Tensor::zeros(dtype, shape);
        let mut start = 0;
        let mut id_bytes = vec![0; dtype.size()];
        for run in colours.bytes().as_chunks::<3>().0.chunk_by(|a, b| a == b) {
            let Some(&id) = self.0.get(&run[0]) else {
                return Err(Fault::mismatch(format!(
                    "it has the colour {:?} at x {}, y {}, which `colors` lacks; add it to that list in `inputs`, or \
                     repaint those pixels",
                    run[0],
                    start % width,
                    start / width % height
                )));
            };
            dtype.write(&mut id_bytes, 0, id as f64);
            let out = &mut ids.buffer.bytes_mut()[start * dtype.size()..][..run.len() * dtype.size()];
            match id_bytes[..] {
                [byte] => out.fill(byte),
                _ => out.chunks_exact_mut(dtype.size()).for_each(|pixel| pixel.copy_from_slice(&id_bytes)),
            }
            start += run.len();
        }
        Ok(ids)
    }
}
