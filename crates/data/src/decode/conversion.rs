//! From a decoded picture, or a window of one, to a field's channels and dtype.

use super::channels;
use super::picture::{Colours, DecodeRequest, Picture, Purpose};
use crate::array::dtype::convert_exactly;
use crate::array::{DType, Fault, Pool, Tensor, TensorView};
use crate::graph::{FieldType, Kind, limits};
use crate::kernels::simd::Isa;
use crate::plan::field::palette::Palette;

fn round_to_float32(bytes: &[u8], out: &mut [f32]) -> Result<(), Fault> {
    let values = || bytes.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes));
    out.iter_mut().zip(values()).for_each(|(slot, value)| *slot = value as f32);
    match values().zip(out).find(|(value, rounded)| rounded.is_infinite() && value.is_finite()) {
        Some((value, _)) => Err(Fault::mismatch(format!(
            "the value {value:e} does not fit float32; rescale the file, or store NaN where it has no data"
        ))),
        None => Ok(()),
    }
}

fn fitting_dtype(stored: DType, purpose: Purpose) -> DType {
    match stored {
        _ if purpose == Purpose::Mask && stored.is_float() => DType::I64,
        _ if purpose == Purpose::Mask || DType::PIXELS.contains(&stored) => stored,
        DType::I8 => DType::I16,
        _ => DType::F32,
    }
}

/// A copy in the declared dtype, or `None` if the array stays as it is. An image's dtype sets its range, so one that
/// could have been declared stays, for the input check to refuse.
pub fn retyped(array: &TensorView, purpose: Purpose, declared: Option<DType>) -> Result<Option<Tensor>, Fault> {
    let stored = array.dtype;
    let stays = purpose == Purpose::Image && (DType::PIXELS.contains(&stored) || stored == DType::Bool);
    let Some(dtype) = declared.filter(|&dtype| dtype != stored && !stays) else { return Ok(None) };
    limits::IMAGE.admit(&[array.bytes().len() / stored.size(), dtype.size()])?;
    let mut converted = Tensor::zeros(dtype, array.shape.clone());
    if (stored, dtype) == (DType::F64, DType::F32) {
        return round_to_float32(array.bytes(), converted.buffer.elements_mut()).map(|()| Some(converted));
    }
    convert_exactly(stored, array.bytes(), dtype, converted.buffer.bytes_mut()).map_err(
        |fault| match fitting_dtype(stored, purpose) {
            _ if purpose == Purpose::Mask && stored.is_float() => fault.and(", or `kind: map` for what are no ids"),
            fitting if fitting == dtype => fault.and(", or save the file as float32, which rounds it"),
            fitting => fault.and(format_args!(", such as `dtype: {fitting}` in `inputs`")),
        },
    )?;
    Ok(Some(converted))
}

/// What a field asks of its files. It borrows nothing, so that a deferred picture can keep it.
#[derive(Clone)]
pub struct Conversion {
    pub purpose: Purpose,
    pub dtype: Option<DType>,
    pub channels: usize,
    pub rejects_other_channels: bool,
    /// The colour under transparent pixels.
    pub background: Option<[u16; 3]>,
    /// A mask that is made from levels of grey, and holds no ids.
    pub has_threshold: bool,
    /// Each file is one channel of the field.
    pub is_band: bool,
    /// A mask that is made from colours.
    pub palette: Option<Palette>,
    pub isa: Isa,
    pub pool: Pool,
}

impl Conversion {
    /// For one channel, in the dtype that the file has.
    pub fn plain(purpose: Purpose, isa: Isa, pool: Pool) -> Conversion {
        Conversion {
            purpose,
            dtype: None,
            channels: 1,
            rejects_other_channels: false,
            background: None,
            has_threshold: false,
            is_band: false,
            palette: None,
            isa,
            pool,
        }
    }

    pub fn request(&self) -> DecodeRequest<'_> {
        DecodeRequest { isa: self.isa, pool: &self.pool, channels: self.channels }
    }

    fn retype(&self, pixels: Tensor) -> Result<Tensor, Fault> {
        let converted = retyped(&pixels.view(), self.purpose, self.dtype)?;
        Ok(converted.unwrap_or(pixels))
    }

    pub fn apply(&self, picture: Picture) -> Result<Tensor, Fault> {
        let colours = |picture| channels::colours(picture, self.request(), self.rejects_other_channels);
        if let (true, count @ 2..) = (self.is_band, picture.pixels.shape[2]) {
            return Err(Fault::mismatch(format!("it has {count} bands; `bands` needs a file for each")));
        }
        if let Some(palette) = &self.palette {
            let rgb = channels::colours(picture, DecodeRequest { channels: 3, ..self.request() }, false)?;
            return palette.ids(&rgb.view(), self.dtype.unwrap_or(DType::U8));
        }
        match self.purpose {
            Purpose::Image => {
                let picture = Picture { pixels: self.retype(picture.pixels)?, ..picture };
                match self.background.filter(|_| !self.rejects_other_channels) {
                    Some(background) => colours(channels::flattened(picture, self.request(), background)?),
                    None => colours(picture),
                }
            }
            // A palette only says how to show a map's numbers.
            Purpose::Map if self.channels == 1 && matches!(picture.colours, Colours::Palette(_)) => {
                self.retype(picture.pixels)
            }
            Purpose::Map => self.retype(colours(picture)?),
            Purpose::Mask if self.has_threshold => self.retype(colours(picture)?),
            Purpose::Mask => self.retype(channels::ids(picture)?),
        }
    }
}

pub fn purpose_of(field: &FieldType) -> Option<Purpose> {
    // A scan's dtype says nothing of black and white.
    if field.kind == Kind::Image && field.volume.is_some() && field.dtype == Some(DType::F32) {
        return Some(Purpose::Map);
    }
    let purposes = [(Kind::Image, Purpose::Image), (Kind::Map, Purpose::Map), (Kind::Mask, Purpose::Mask)];
    purposes.into_iter().find_map(|(kind, purpose)| (kind == field.kind).then_some(purpose))
}

/// Gives a stored array its field's dtype, where no value changes but by rounding to float32.
pub fn as_declared<'a>(array: TensorView<'a>, field: &FieldType) -> Result<TensorView<'a>, Fault> {
    let Some(purpose) = purpose_of(field) else { return Ok(array) };
    if let Some(ids) = field.ids_of_colours(&array)? {
        return Ok(ids.into());
    }
    Ok(retyped(&array, purpose, field.dtype)?.map_or(array, TensorView::from))
}

/// Whether it is a picture whose values need neither converting nor checking, for which all would be read.
pub fn is_taken_as_stored(field: &FieldType, dtype: DType) -> bool {
    let fits_its_range = field.range.is_none() || field.range == dtype.limits();
    field.kind.is_raster()
        && field.of.is_none()
        && field.dtype == Some(dtype)
        && fits_its_range
        && field.palette.is_none()
}
