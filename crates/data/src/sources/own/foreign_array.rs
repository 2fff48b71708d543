//! A large array in its owner's memory, which is borrowed for a moment at a time, so that only the pixels in use are copied.

use crate::array::{DType, Decoded, Deferred, Fault, Pool, Region, Tensor, TensorView};
use std::sync::Arc;

/// Calls its argument with the array, unless that is gone.
pub type WithArray = Box<dyn Fn(&mut (dyn FnMut(&TensorView) + Send)) + Send + Sync>;

pub struct ForeignArray {
    pub(super) dtype: DType,
    shape: Vec<usize>,
    with_array: WithArray,
    pool: Pool,
}

impl ForeignArray {
    #[doc(hidden)]
    pub fn new(array: &TensorView, pool: &Pool, with_array: WithArray) -> ForeignArray {
        ForeignArray { dtype: array.dtype, shape: array.shape.clone(), with_array, pool: pool.clone() }
    }

    fn borrowed(&self, copy: impl Fn(&TensorView) -> Tensor + Sync) -> Result<Tensor, Fault> {
        let mut copied = None;
        (self.with_array)(&mut |array| {
            copied = (array.dtype == self.dtype && array.shape == self.shape).then(|| copy(array))
        });
        copied.ok_or_else(|| Fault::unreadable("the array was changed while it was read; leave it as it is"))
    }

    /// A picture that is `taken_as_stored` waits until the plans tell which of its pixels are needed.
    pub(super) fn into_view(self, taken_as_stored: bool) -> Result<TensorView<'static>, Fault> {
        if taken_as_stored && matches!(self.shape.len(), 2 | 3) {
            return Ok(TensorView::deferred(self.dtype, self.shape.clone(), Arc::new(self)));
        }
        Ok(self.borrowed(|array| pooled_copy(array, &self.pool))?.into())
    }
}

pub fn pooled_copy(array: &TensorView, pool: &Pool) -> Tensor {
    let mut buffer = pool.take(array.bytes().len());
    buffer.bytes_mut().copy_from_slice(array.bytes());
    Tensor { dtype: array.dtype, shape: array.shape.clone(), buffer }
}

impl Deferred for ForeignArray {
    fn decode(&self, region: Region) -> Result<Decoded, Fault> {
        let channels = self.shape.get(2).copied().unwrap_or(1);
        let pixel = channels * self.dtype.size();
        let pixels = self.borrowed(|array| {
            let mut buffer = self.pool.take(region.area() * pixel);
            for (y, row) in region.along(0).zip(buffer.bytes_mut().chunks_exact_mut(region.size[1] * pixel)) {
                row.copy_from_slice(&array.bytes()[(y * self.shape[1] + region.corner[1]) * pixel..][..row.len()]);
            }
            Tensor { dtype: self.dtype, shape: vec![region.size[0], region.size[1], channels], buffer }
        })?;
        Ok(Decoded { region, pixels })
    }
}
