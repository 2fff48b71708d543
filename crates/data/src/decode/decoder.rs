//! What a format of pictures has to give, and what it is told of the field that it fills.

use super::conversion::{Conversion, purpose_of};
use super::encoded::Located;
use super::index::Index;
use super::picture::{DecodeRequest, Picture, Purpose, without_panic};
use super::size::StoredSize;
use super::upright::{self, Orientation};
use crate::array::{Alignment, DType, Fault, Tensor, TensorView};
use crate::config::{Exif, OtherChannels};
use crate::graph::FieldType;
use crate::settings::Settings;
use crate::store::file::ReadAt;
use std::path::Path;

type Decode = fn(&[u8], &Destination) -> Result<TensorView<'static>, Fault>;
type Open = for<'a> fn(Located<'a>, &Destination) -> Result<TensorView<'a>, Fault>;
/// It gets the start of a file, and the file unless that is all of it.
type ReadSize = fn(&[u8], Option<&dyn ReadAt>) -> Option<StoredSize>;
type IndexTable = fn(&[u8]) -> Option<Vec<u8>>;

/// Where a file that is a whole clip has its frames.
#[derive(Clone, Copy, PartialEq)]
pub enum Frames {
    InPages,
    OnFirstAxis,
}

pub struct Decoder {
    pub name: &'static str,
    /// Files with these are listed without being opened.
    pub extensions: &'static [&'static str],
    /// Judged by a file's first 16 bytes.
    pub recognises: fn(&[u8]) -> bool,
    pub decode: Decode,
    /// As `decode`, but the pixels may wait until the plans tell which are needed.
    pub open: Option<Open>,
    /// Whether `open` takes a file that is still in its store.
    pub reads_parts: bool,
    pub frames: Option<Frames>,
    /// What an index keeps of a file, so that `open` is faster.
    pub index_table: Option<IndexTable>,
    /// It gives `None` to ask for more. A format whose `open` reads only the header needs none.
    pub size: Option<ReadSize>,
}

impl Decoder {
    /// One that only decodes whole files.
    pub const fn new(
        name: &'static str,
        extensions: &'static [&str],
        recognises: fn(&[u8]) -> bool,
        decode: Decode,
    ) -> Self {
        Decoder {
            name,
            extensions,
            recognises,
            decode,
            open: None,
            reads_parts: false,
            frames: None,
            index_table: None,
            size: None,
        }
    }
}

/// One input of a pipeline, as the place that a file is decoded for.
pub struct Destination<'p> {
    pub settings: &'p Settings,
    pub name: &'p str,
    pub field: Option<&'p FieldType>,
    pub conversion: Conversion,
    pub applies_exif: bool,
    /// The file is a whole clip or volume, and not one of its frames or slices.
    pub is_clip: bool,
    /// For messages.
    pub path: Option<&'p Path>,
    /// `path` is where the file lies, and not only a name that its bytes came with.
    pub lies_at_path: bool,
    pub index: Option<&'p Index>,
}

impl<'p> Destination<'p> {
    pub fn new(settings: &'p Settings, name: &'p str) -> Destination<'p> {
        let field = settings.inputs.get(name);
        let input = settings.declared.get(name);
        let purpose = field.and_then(purpose_of);
        let conversion = Conversion {
            purpose: purpose.unwrap_or(Purpose::Image),
            dtype: purpose.and(field).and_then(|field| field.dtype),
            channels: field.map_or(3, |field| field.channels),
            rejects_other_channels: input.is_some_and(|input| input.other_channels == Some(OtherChannels::Reject)),
            background: input.and_then(|input| input.background.as_ref()).map(|colour| {
                let levels = colour.as_slice();
                std::array::from_fn(|channel| levels[channel % levels.len()])
            }),
            has_threshold: field.is_some_and(|field| field.threshold.is_some()),
            is_band: field.is_some_and(|field| field.channels == 1) && settings.data.has_bands(name),
            palette: field.and_then(|field| field.palette.clone()),
            isa: settings.isa,
            pool: settings.pool.clone(),
        };
        let is_clip = field.is_some_and(FieldType::is_stack);
        let applies_exif = settings.data.exif != Exif::Ignore;
        Destination {
            settings,
            name,
            field,
            conversion,
            is_clip,
            applies_exif,
            path: None,
            lies_at_path: false,
            index: None,
        }
    }

    /// `None` if the picture stays as it is stored.
    pub fn orientation_to_apply(&self, orientation: u8) -> Option<u8> {
        (self.applies_exif && orientation != 1).then_some(orientation)
    }

    pub fn turned(&self, pixels: Tensor, orientation: u8) -> TensorView<'static> {
        let turn = self.orientation_to_apply(orientation);
        let pixels = upright::whole(pixels, Orientation::of_exif(turn.unwrap_or(1)), self.conversion.request());
        TensorView::from(pixels).aligned(Alignment { turn, ..Alignment::default() })
    }

    /// The file's name, for faults that come too late for the caller to tell it. `None` if the sample's name does.
    pub fn label(&self) -> Option<String> {
        let has_several = self.settings.inputs.values().filter_map(purpose_of).count() > 1;
        self.path.filter(|_| has_several).map(|path| path.display().to_string())
    }

    pub fn is_volume(&self) -> bool {
        self.field.is_some_and(|field| field.volume.is_some())
    }

    /// `None` unless the field is one picture or clip, of which a part may do.
    pub fn partial_purpose(&self) -> Option<Purpose> {
        self.field.filter(|field| field.of.is_none()).and_then(purpose_of)
    }

    /// For a file whose compression has changed its values.
    pub fn admit_lossy(&self) -> Result<(), Fault> {
        if self.conversion.purpose != Purpose::Mask || self.conversion.has_threshold {
            return Ok(());
        }
        Err(Fault::mismatch(format!(
            "its lossy compression has changed the ids along every edge; for a mask of 0 and 255, add `threshold: 128` \
             to `inputs.{}`, or else save it as PNG",
            self.name
        )))
    }

    /// The field's array, from a file that is one picture.
    pub fn picture(
        &self,
        file: &[u8],
        decode: impl FnOnce(&[u8], DecodeRequest) -> Result<Picture, Fault>,
    ) -> Result<TensorView<'static>, Fault> {
        if self.is_clip && self.is_volume() {
            return Err(Fault::mismatch(
                "it is one picture, and the field is a volume; give a folder of slices, a TIFF stack, NIfTI or an array",
            ));
        } else if self.is_clip {
            return Err(Fault::mismatch(
                "it is one picture, and the field has `frames`; give a folder of pictures, a TIFF with pages, or an array",
            ));
        }
        let picture = without_panic(|| decode(file, self.conversion.request()))?;
        let orientation = picture.orientation;
        Ok(self.turned(self.deepened(self.conversion.apply(picture)?), orientation))
    }

    /// A picture of 8 bits among those of 16 gets the same white, unless a narrower `range` says that they are counts.
    fn deepened(&self, pixels: Tensor) -> Tensor {
        let spans_uint16 = |field: &FieldType| field.range.is_none() || field.range == DType::U16.limits();
        let is_deep = self.conversion.purpose == Purpose::Image && self.conversion.dtype == Some(DType::U16);
        if !(is_deep && pixels.dtype == DType::U8 && self.field.is_some_and(spans_uint16)) {
            return pixels;
        }
        let mut buffer = self.conversion.pool.take(2 * pixels.bytes().len());
        buffer.elements_mut().iter_mut().zip(pixels.bytes()).for_each(|(deep, &level)| *deep = u16::from(level) * 257);
        Tensor { dtype: DType::U16, shape: pixels.shape, buffer }
    }
}
