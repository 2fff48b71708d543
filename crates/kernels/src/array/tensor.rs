//! Arrays of any dtype, owned and borrowed.

use super::buffer::Buffer;
use super::census::KeptCensus;
use super::cuboid::{Cuboid, VoxelGrid};
use super::dtype::{DType, Element};
use super::georeference::Georeference;
use super::region::Region;
use crate::array::fault::Fault;
use ndarray::{ArrayView, ArrayViewD, Dimension};
use std::sync::Arc;

/// An owned array in row-major order. Dropping it lets the pipeline use its memory again.
pub struct Tensor {
    #[doc(hidden)]
    pub dtype: DType,
    #[doc(hidden)]
    pub shape: Vec<usize>,
    #[doc(hidden)]
    pub buffer: Buffer,
}

impl Tensor {
    #[doc(hidden)]
    pub fn zeros(dtype: DType, shape: Vec<usize>) -> Tensor {
        Tensor { dtype, buffer: Buffer::zeroed(shape.iter().product::<usize>() * dtype.size()), shape }
    }

    #[doc(hidden)]
    pub fn from_bytes(dtype: DType, shape: Vec<usize>, bytes: &[u8]) -> Tensor {
        let mut tensor = Tensor::zeros(dtype, shape);
        tensor.buffer.bytes_mut().copy_from_slice(bytes);
        tensor
    }

    #[doc(hidden)]
    pub fn from_slice<T: Element>(shape: Vec<usize>, values: &[T]) -> Tensor {
        Tensor::from_bytes(T::DTYPE, shape, bytemuck::cast_slice(values))
    }

    /// The type of its elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its elements, in this machine's byte order.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self.buffer.bytes()
    }

    /// The same, to be changed in place.
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.buffer.bytes_mut()
    }

    /// Its elements as an `ndarray` view, or `None` if they are not of type `T`.
    pub fn array<T: Element>(&self) -> Option<ArrayViewD<'_, T>> {
        (self.dtype == T::DTYPE).then(|| ArrayViewD::from_shape(self.shape.clone(), self.buffer.elements()).ok())?
    }

    /// Borrows it as an input.
    pub fn view(&self) -> TensorView<'_> {
        TensorView::new(self.dtype, self.shape.clone(), Data::Borrowed(self.bytes()))
    }

    #[doc(hidden)]
    pub fn values(&self) -> impl Iterator<Item = f64> + '_ {
        (0..self.bytes().len() / self.dtype.size()).map(|i| self.dtype.read(self.bytes(), i))
    }

    /// Some slices along the first axis.
    #[doc(hidden)]
    pub fn rows(&self, rows: &[usize]) -> Tensor {
        let all = self.view();
        let bytes: Vec<u8> = rows.iter().flat_map(|&row| all.slice(row).bytes().to_vec()).collect();
        Tensor::from_bytes(self.dtype, [&[rows.len()], &self.shape[1..]].concat(), &bytes)
    }

    /// A run along the first axis.
    #[doc(hidden)]
    pub fn range(&self, run: std::ops::Range<usize>) -> TensorView<'_> {
        let len = self.view().slice_len();
        let bytes = &self.bytes()[run.start * len..run.end * len];
        TensorView::new(self.dtype, [&[run.len()], &self.shape[1..]].concat(), Data::Borrowed(bytes))
    }
}

impl std::fmt::Debug for Tensor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Tensor({} {:?})", self.dtype, self.shape)
    }
}

impl PartialEq for Tensor {
    /// Compares dtype, shape and bytes.
    fn eq(&self, other: &Tensor) -> bool {
        self.dtype == other.dtype && self.shape == other.shape && self.bytes() == other.bytes()
    }
}

/// A part of an image, decoded.
pub struct Decoded {
    pub region: Region,
    /// `[height, width, channels]` of the region.
    pub pixels: Tensor,
}

/// An image that is decoded once the plans tell which of its pixels are needed.
pub trait Deferred: Send + Sync {
    /// The result holds at least `wanted`.
    fn decode(&self, wanted: Region) -> Result<Decoded, Fault>;

    /// For an object's mask: the part of `whole` outside which it is zero.
    fn support(&self, whole: Region) -> Option<Region> {
        Some(whole)
    }

    /// Each file, with the ranges in it, that decoding `wanted` would read.
    fn stored(&self, _wanted: Region) -> Vec<Stored<'_>> {
        Vec::new()
    }

    /// The smallest level of its pyramid that has at least this size, if that is smaller than itself.
    fn coarser(&self, _least: [usize; 2]) -> Result<Option<TensorView<'_>>, Fault> {
        Ok(None)
    }

    /// For a frame whose clip is best decoded in one pass.
    fn clip(&self) -> Option<&dyn DeferredClip> {
        None
    }
}

/// All the frames of a deferred clip.
pub trait DeferredClip {
    /// One part of each of these frames, which rise.
    fn decode_frames(&self, frames: &[usize], wanted: Region) -> Result<Vec<Decoded>, Fault>;
}

/// A clip that is copied whole is decoded in runs of so many frames.
const FRAMES_AT_ONCE: usize = 64;

/// A volume of which only the boxes that the plans need are read.
pub trait DeferredVolume: Send + Sync {
    /// Exactly that box, with any channels last.
    fn read(&self, wanted: Cuboid) -> Result<Tensor, Fault>;
}

pub type Stored<'a> = (&'a std::path::Path, Vec<std::ops::Range<u64>>);

#[derive(Clone)]
enum Data<'a> {
    Borrowed(&'a [u8]),
    Shared(Arc<Tensor>, std::ops::Range<usize>),
    Deferred(Arc<dyn Deferred + 'a>),
    /// An image for each entry of the first axis.
    DeferredSlices(Arc<[Arc<dyn Deferred + 'a>]>),
    DeferredVolume(Arc<dyn DeferredVolume + 'a>),
}

/// An input array. Make one with `into()` from an `ndarray` view, which is copied only if it is not contiguous.
#[derive(Clone)]
pub struct TensorView<'a> {
    #[doc(hidden)]
    pub dtype: DType,
    #[doc(hidden)]
    pub shape: Vec<usize>,
    data: Data<'a>,
    /// The number that its file marks missing pixels with.
    #[doc(hidden)]
    pub nodata: Option<f32>,
    #[doc(hidden)]
    pub alignment: Option<Arc<Alignment>>,
    /// For a large mask from a file.
    #[doc(hidden)]
    pub census: Option<Arc<dyn KeptCensus>>,
}

impl<'a> TensorView<'a> {
    fn new(dtype: DType, shape: Vec<usize>, data: Data<'a>) -> TensorView<'a> {
        TensorView { dtype, shape, data, nodata: None, alignment: None, census: None }
    }

    #[doc(hidden)]
    pub fn with_nodata(self, nodata: Option<f32>) -> TensorView<'a> {
        TensorView { nodata, ..self }
    }

    #[doc(hidden)]
    pub fn aligned(self, alignment: Alignment) -> TensorView<'a> {
        TensorView { alignment: (alignment != Alignment::default()).then(|| Arc::new(alignment)), ..self }
    }

    /// Borrows row-major elements in this machine's byte order. `None` if their count does not fit the shape.
    pub fn from_bytes(dtype: DType, shape: &[usize], bytes: &'a [u8]) -> Option<TensorView<'a>> {
        let len = shape.iter().try_fold(dtype.size(), |len, &axis| len.checked_mul(axis))?;
        (len == bytes.len()).then(|| TensorView::new(dtype, shape.to_vec(), Data::Borrowed(bytes)))
    }

    #[doc(hidden)]
    pub fn deferred(dtype: DType, shape: Vec<usize>, image: Arc<dyn Deferred + 'a>) -> TensorView<'a> {
        TensorView::new(dtype, shape, Data::Deferred(image))
    }

    /// `shape` is that of one slice.
    #[doc(hidden)]
    pub fn deferred_slices(dtype: DType, shape: &[usize], slices: Vec<Arc<dyn Deferred + 'a>>) -> TensorView<'a> {
        TensorView::new(dtype, [&[slices.len()], shape].concat(), Data::DeferredSlices(slices.into()))
    }

    /// `shape` is `[D, H, W]` or `[D, H, W, C]`.
    #[doc(hidden)]
    pub fn deferred_volume(dtype: DType, shape: Vec<usize>, volume: Arc<dyn DeferredVolume + 'a>) -> TensorView<'a> {
        TensorView::new(dtype, shape, Data::DeferredVolume(volume))
    }

    #[doc(hidden)]
    #[inline]
    pub fn is_deferred(&self) -> bool {
        !matches!(self.data, Data::Borrowed(_) | Data::Shared(..))
    }

    /// A box of a volume, in memory of its own.
    #[doc(hidden)]
    pub fn read_box(&self, wanted: Cuboid) -> Result<Tensor, Fault> {
        if let Data::DeferredVolume(volume) = &self.data {
            return volume.read(wanted);
        }
        let voxel = self.shape[3..].iter().product::<usize>() * self.dtype.size();
        let row_len = wanted.size[2] * voxel;
        let mut part = Tensor::zeros(self.dtype, [&wanted.size[..], &self.shape[3..]].concat());
        for (z, out) in wanted.along(0).zip(part.bytes_mut().chunks_exact_mut(wanted.size[1] * row_len)) {
            let slice = self.slice(z);
            let decoded = slice.deferred_at(0).map(|file| file.decode(wanted.in_plane())).transpose()?;
            let (bytes, held) = match &decoded {
                Some(decoded) => (decoded.pixels.bytes(), decoded.region),
                None => (slice.bytes(), Region::whole([self.shape[1], self.shape[2]])),
            };
            let [top, left] = wanted.in_plane().relative_to(held.corner).corner;
            for (y, row) in (top..).zip(out.chunks_exact_mut(row_len)) {
                row.copy_from_slice(&bytes[(y * held.size[1] + left) * voxel..][..row_len]);
            }
        }
        Ok(part)
    }

    /// The bytes of one slice along the first axis.
    #[doc(hidden)]
    #[inline]
    pub fn slice_len(&self) -> usize {
        self.shape.iter().skip(1).fold(self.dtype.size(), |len, &axis| len.saturating_mul(axis))
    }

    /// The image that would begin at this byte.
    #[doc(hidden)]
    #[inline]
    pub fn deferred_at(&self, offset: usize) -> Option<&dyn Deferred> {
        match &self.data {
            Data::Deferred(image) => Some(image.as_ref()),
            Data::DeferredSlices(slices) => Some(slices.get(offset / self.slice_len())?.as_ref()),
            Data::Borrowed(_) | Data::Shared(..) | Data::DeferredVolume(_) => None,
        }
    }

    /// All of it, in memory of its own.
    #[doc(hidden)]
    pub fn decoded(&self) -> Result<Tensor, Fault> {
        let (images, sides) = match &self.data {
            Data::Deferred(image) => (std::slice::from_ref(image), &self.shape[..]),
            Data::DeferredSlices(slices) => (&slices[..], &self.shape[1..]),
            Data::Borrowed(_) | Data::Shared(..) => return Ok(self.to_tensor()),
            Data::DeferredVolume(volume) => {
                let whole = volume.read(Cuboid::whole([0, 1, 2].map(|axis| self.shape[axis])))?;
                return Ok(Tensor { shape: self.shape.clone(), ..whole });
            }
        };
        let mut whole = Tensor::zeros(self.dtype, self.shape.clone());
        let mut i = 0;
        while let Some(image) = images.get(i) {
            let region = Region::whole([sides[0], sides[1]]);
            let parts = match image.clip() {
                Some(clip) => clip.decode_frames(&Vec::from_iter((i..images.len()).take(FRAMES_AT_ONCE)), region)?,
                None => vec![image.decode(region)?],
            };
            for part in parts.iter().map(|part| part.pixels.bytes()) {
                whole.buffer.bytes_mut()[i * part.len()..][..part.len()].copy_from_slice(part);
                i += 1;
            }
        }
        Ok(whole)
    }

    /// The type of its elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its elements, in this machine's byte order.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        match &self.data {
            Data::Borrowed(bytes) => bytes,
            Data::Shared(tensor, range) => &tensor.bytes()[range.clone()],
            // No caller outside the crate gets hold of a deferred image.
            Data::Deferred(_) | Data::DeferredSlices(_) | Data::DeferredVolume(_) => &[],
        }
    }

    /// Its slices along the first axis, without copying.
    pub fn split(&self) -> impl ExactSizeIterator<Item = TensorView<'a>> + '_ {
        (0..self.shape.first().copied().unwrap_or(0)).map(|i| self.slice(i))
    }

    #[doc(hidden)]
    pub fn slice(&self, i: usize) -> TensorView<'a> {
        let len = self.bytes().len() / self.shape[0];
        let data = match &self.data {
            Data::Borrowed(bytes) => Data::Borrowed(&bytes[i * len..][..len]),
            Data::Shared(tensor, all) => Data::Shared(tensor.clone(), all.start + i * len..all.start + (i + 1) * len),
            Data::Deferred(_) | Data::DeferredVolume(_) => Data::Borrowed(&[]),
            Data::DeferredSlices(slices) => Data::Deferred(slices[i].clone()),
        };
        TensorView::new(self.dtype, self.shape[1..].to_vec(), data).with_nodata(self.nodata)
    }

    #[doc(hidden)]
    pub fn values(&self) -> impl Iterator<Item = f64> + '_ {
        let bytes = self.bytes();
        (0..bytes.len() / self.dtype.size()).map(|i| self.dtype.read(bytes, i))
    }

    /// A copy that owns its memory.
    pub fn to_tensor(&self) -> Tensor {
        Tensor::from_bytes(self.dtype, self.shape.clone(), self.bytes())
    }

    /// As `to_tensor`, without a copy if it alone holds the memory.
    #[doc(hidden)]
    pub fn into_tensor(mut self) -> Tensor {
        if let Data::Shared(tensor, range) = self.data {
            match Arc::try_unwrap(tensor) {
                Ok(tensor) if range.len() == tensor.bytes().len() => return Tensor { shape: self.shape, ..tensor },
                Ok(tensor) => self.data = Data::Shared(Arc::new(tensor), range),
                Err(tensor) => self.data = Data::Shared(tensor, range),
            }
        }
        self.to_tensor()
    }
}

impl From<Arc<Tensor>> for TensorView<'_> {
    fn from(tensor: Arc<Tensor>) -> Self {
        let range = 0..tensor.bytes().len();
        TensorView::new(tensor.dtype, tensor.shape.clone(), Data::Shared(tensor, range))
    }
}

impl From<Tensor> for TensorView<'_> {
    fn from(tensor: Tensor) -> Self {
        Arc::new(tensor).into()
    }
}

impl<'a, T: Element, D: Dimension> From<ArrayView<'a, T, D>> for TensorView<'a> {
    fn from(array: ArrayView<'a, T, D>) -> Self {
        let shape = array.shape().to_vec();
        if let Some(values) = array.to_slice() {
            return TensorView::new(T::DTYPE, shape, Data::Borrowed(bytemuck::cast_slice(values)));
        }
        let mut copy = Tensor::zeros(T::DTYPE, shape);
        copy.buffer.elements_mut().iter_mut().zip(&array).for_each(|(slot, value)| *slot = *value);
        copy.into()
    }
}

/// What a file says about how it lines up with the other files of its sample.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Alignment {
    /// The EXIF orientation that turned it, from 2 to 8.
    pub turn: Option<u8>,
    /// A GeoTIFF's, for its pixels as they are stored.
    pub georeference: Option<Georeference>,
    /// The level of its file's pyramid that it is.
    pub level: usize,
    /// The numbers in the names of a clip's files.
    pub frame_numbers: Vec<u64>,
    /// A mask or an alpha band says where it has data, so it is float32, with NaN elsewhere.
    pub is_masked: bool,
    /// For a volume.
    pub voxels: VoxelGrid,
}
