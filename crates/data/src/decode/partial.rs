//! Photographs of which only the needed rectangle is decoded, turned upright and given the field's channels.

use super::conversion::Conversion;
use super::decoder::Destination;
use super::picture::{Colours, DecodeRequest, Picture, Purpose};
use super::upright::Orientation;
use crate::array::{Alignment, DType, Decoded, Deferred, Fault, Region, Tensor, TensorView};
use crate::graph::limits;
use crate::plan::Selection;
use std::sync::Arc;

/// An opened file of grey, RGB or RGBA in uint8.
pub trait PartialDecoder: Send + Sync {
    /// As stored: `[height, width, channels]`.
    fn shape(&self) -> [usize; 3];

    /// A rectangle of the stored picture, turned.
    fn decode_part(&self, wanted: Region, turn: Orientation, request: DecodeRequest) -> Result<Tensor, Fault>;

    /// Whether any rectangle costs most of what the whole picture does, even with an index.
    fn reads_most_of_the_file(&self) -> bool {
        true
    }

    fn decode_whole(&self, orientation: u8, request: DecodeRequest) -> Result<Picture, Fault> {
        let [height, width, _] = self.shape();
        let pixels = self.decode_part(Region::whole([height, width]), Orientation::default(), request)?;
        Ok(Picture { orientation, ..picture_of(pixels) })
    }
}

fn picture_of(pixels: Tensor) -> Picture {
    let colours = if pixels.shape[2] == 1 { Colours::Grey { bits: 8 } } else { Colours::Rgb };
    Picture { pixels, colours, orientation: 1 }
}

struct PartialPicture {
    decoder: Box<dyn PartialDecoder>,
    turn: Orientation,
    conversion: Conversion,
}

impl Deferred for PartialPicture {
    fn decode(&self, wanted: Region) -> Result<Decoded, Fault> {
        let [height, width, _] = self.decoder.shape();
        let stored = Selection::of(wanted).through(&self.turn.selection([height, width])).hull();
        let pixels = self.decoder.decode_part(stored, self.turn, self.conversion.request())?;
        Ok(Decoded { region: wanted, pixels: self.conversion.apply(picture_of(pixels))? })
    }
}

/// Whether the field is one image that keeps a file's 8 bits.
pub fn suits(to: &Destination) -> bool {
    to.partial_purpose() == Some(Purpose::Image) && !to.is_clip && to.conversion.dtype != Some(DType::U16)
}

/// Otherwise the picture is decoded whole: once for all its windows, or not at all if it is too large for that.
pub fn pays(decoder: &dyn PartialDecoder, to: &Destination) -> bool {
    !decoder.reads_most_of_the_file()
        || (to.settings.data.windows.is_none() && limits::IMAGE.admit(&decoder.shape()).is_ok())
}

/// For a field that [`suits`].
pub fn deferred(
    decoder: Box<dyn PartialDecoder>,
    orientation: u8,
    to: &Destination,
) -> Result<TensorView<'static>, Fault> {
    let [height, width, stored_channels] = decoder.shape();
    // One pixel tells what the conversion makes of them all, or why it refuses.
    let converted = to.conversion.apply(picture_of(Tensor::zeros(DType::U8, vec![1, 1, stored_channels])))?;
    let orientation = to.orientation_to_apply(orientation);
    let turn = Orientation::of_exif(orientation.unwrap_or(1));
    let [height, width] = turn.selection([height, width]).size();
    let picture = Arc::new(PartialPicture { decoder, turn, conversion: to.conversion.clone() });
    let picture = TensorView::deferred(converted.dtype, vec![height, width, converted.shape[2]], picture);
    Ok(picture.aligned(Alignment { turn: orientation, ..Alignment::default() }))
}
