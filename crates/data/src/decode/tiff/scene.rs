//! A TIFF whose directories are read, and of which any window can be decoded.

use super::chunks::{PageWindow, ranges_under, spread};
use super::layout::Layout;
use super::meaning::Meaning;
use super::{pages, tags};
use crate::array::tensor::Stored;
use crate::array::{Alignment, DType, Decoded, Deferred, Fault, Region, Tensor, TensorView};
use crate::config::Pages;
use crate::decode::conversion::Conversion;
use crate::decode::directory::Directory;
use crate::decode::encoded::Located;
use crate::decode::format::known_other;
use crate::decode::orientation;
use crate::decode::picture::{Colours, DecodeRequest, Picture, Purpose, without_panic};
use crate::decode::reader::Reader;
use crate::graph::limits;
use std::sync::Arc;

struct Page {
    layout: Layout,
    meaning: Meaning,
}

impl Page {
    fn decode(&self, reader: &Reader, window: Region, request: DecodeRequest) -> Result<Tensor, Fault> {
        let Page { layout, meaning } = self;
        let mut pixels = request.used_room(layout.coding.dtype, [window.size[0], window.size[1], layout.samples])?;
        let mut page_window = PageWindow { layout, window, pixels: &mut pixels };
        page_window.draw_stored(reader)?;
        if let Some(ycbcr) = &meaning.ycbcr {
            ycbcr.convert(page_window.pixels);
        }
        page_window.draw_blanks();
        meaning.show(&mut pixels);
        Ok(pixels)
    }
}

/// What is 0 where a picture has no data.
enum Validity {
    Mask(Box<Page>),
    Alpha,
}

pub struct Scene<'a> {
    file: Located<'a>,
    /// At least one. All have one size and dtype.
    pages: Vec<Page>,
    per_frame: usize,
    validity: Option<Validity>,
    conversion: Conversion,
    corners: Option<[[f64; 2]; 2]>,
    /// EXIF's number, from 1 to 8.
    pub orientation: u8,
    pub nodata: Option<f32>,
    /// What to warn of: each a cause, and the rest of a sentence about the file.
    pub doubts: Vec<(&'static str, String)>,
    /// Put before faults that come too late for the caller to tell the file.
    pub label: Option<String>,
}

impl<'a> Scene<'a> {
    /// With `heeds_mask`, what a mask or an alpha band hides becomes NaN.
    pub fn open(
        file: Located<'a>,
        conversion: Conversion,
        pages: Option<Pages>,
        heeds_mask: bool,
    ) -> Result<Scene<'a>, Fault> {
        let reader = file.open()?;
        // DICOM's preamble may be a TIFF header, which then mostly leads nowhere.
        let true_cause = |fault| reader.read(0, 132).ok().and_then(|start| known_other(&start)).unwrap_or(fault);
        let choice = pages::choose(&reader, pages, conversion.channels).map_err(true_cause)?;
        let mut pages = Vec::new();
        let mut orientation = 1;
        let mut nodata = None;
        let mut corners = None;
        let mut held = 0;
        for &offset in &choice.offsets {
            let directory = Directory::read(&reader, choice.dialect, offset).map_err(true_cause)?;
            if pages.is_empty() {
                orientation = orientation::of_tiff(&directory);
                nodata =
                    tags::nodata(&directory).ok().and_then(|text| text.parse::<f64>().ok()).map(|value| value as f32);
            }
            let layout = Layout::of(&directory, &reader).map_err(true_cause)?;
            corners = corners.or_else(|| tags::corners(&directory, layout.size));
            held = limits::IMAGE.admit(&[held + size_of_val(&layout.places[..])])?;
            let meaning = Meaning::of(&directory, &layout, conversion.purpose, conversion.channels)?;
            pages.push(Page { layout, meaning });
        }
        let mut doubts = Vec::from_iter(choice.doubt.map(|doubt| ("pages", doubt)));
        if pages.iter().any(|page| page.meaning.stays_negative) {
            let doubt = "is min-is-white by its PhotometricInterpretation, but only grey of up to 8 bits is inverted, \
                         as in Pillow; it gives the stored numbers, so add an `invert` step if white should be high";
            doubts.push(("min-is-white", doubt.to_string()));
        }
        let validity = match &pages[..] {
            [page] if heeds_mask => match pages::mask_after(&reader, choice.dialect, choice.offsets[0])? {
                Some(offset) => {
                    let directory = Directory::read(&reader, choice.dialect, offset)?;
                    let layout = Layout::of(&directory, &reader)?;
                    let meaning = Meaning::of(&directory, &layout, Purpose::Mask, 1)?;
                    (layout.size == page.layout.size).then(|| Validity::Mask(Box::new(Page { layout, meaning })))
                }
                None => {
                    (page.meaning.has_alpha && page.layout.samples > conversion.channels).then_some(Validity::Alpha)
                }
            },
            _ => None,
        };
        drop(reader);
        Ok(Scene {
            file,
            pages,
            per_frame: choice.per_frame,
            validity,
            conversion,
            corners,
            orientation,
            nodata,
            doubts,
            label: None,
        })
    }

    pub fn whole(&self) -> Region {
        Region::whole(self.pages[0].layout.size)
    }

    pub fn frames(&self) -> usize {
        self.pages.len() / self.per_frame
    }

    /// Its pixels are then float32.
    fn is_masked(&self) -> bool {
        self.validity.is_some()
    }

    /// `turn` is the orientation, if it was applied.
    pub fn alignment(&self, turn: Option<u8>) -> Alignment {
        Alignment { turn, corners: self.corners, is_masked: self.is_masked(), ..Alignment::default() }
    }

    pub fn is_lossy(&self) -> bool {
        matches!(self.pages[0].layout.codec, super::codec::Codec::Jpeg { .. })
    }

    pub fn stored_dtype(&self) -> DType {
        self.pages[0].layout.coding.dtype
    }

    /// Those of one frame, or else all, as the channels of one picture.
    fn pages(&self, frame: Option<usize>) -> &[Page] {
        frame.map_or(&self.pages, |frame| &self.pages[frame * self.per_frame..][..self.per_frame])
    }

    fn samples(&self, frame: Option<usize>) -> usize {
        self.pages(frame).iter().map(|page| page.layout.samples).sum()
    }

    fn convert(&self, pixels: Tensor, frame: Option<usize>) -> Result<Tensor, Fault> {
        let colours = if let [page] = self.pages(frame) { page.meaning.colours.clone() } else { Colours::Bands };
        self.conversion.apply(Picture { pixels, colours, orientation: self.orientation })
    }

    /// As `convert`, in float32 and with NaN wherever the last sample of `mask` is 0.
    fn convert_masked(&self, pixels: &Tensor, mask: &Tensor, frame: Option<usize>) -> Result<Tensor, Fault> {
        let samples = pixels.shape[2];
        let bands = samples - usize::from(matches!(self.validity, Some(Validity::Alpha)));
        let size = pixels.dtype.size();
        let kept: Vec<u8> =
            pixels.bytes().chunks_exact(samples * size).flat_map(|all| &all[..bands * size]).copied().collect();
        let converted = self
            .convert(Tensor::from_bytes(pixels.dtype, vec![pixels.shape[0], pixels.shape[1], bands], &kept), frame)?;
        // Floats would hide that the file is not of the declared dtype.
        if let Some(declared) = self.conversion.dtype.filter(|&dtype| dtype != converted.dtype) {
            return Err(Fault::mismatch(format!("it is {}, and not {declared}; correct `dtype`", converted.dtype)));
        }
        let channels = converted.shape[2];
        let mut floats =
            self.conversion.request().used_room(DType::F32, [pixels.shape[0], pixels.shape[1], channels])?;
        let shown = mask.values().skip(mask.shape[2] - 1).step_by(mask.shape[2]);
        let shown = shown.flat_map(|level| std::iter::repeat_n(level != 0.0, channels));
        for ((float, value), is_shown) in floats.buffer.elements_mut().iter_mut().zip(converted.values()).zip(shown) {
            *float = if is_shown { value as f32 } else { f32::NAN };
        }
        Ok(floats)
    }

    /// With the field's channels and dtype, but not turned.
    pub fn read(&self, window: Region, frame: Option<usize>) -> Result<Tensor, Fault> {
        let reader = self.file.open()?;
        let request = self.conversion.request();
        let decode = |page: &Page| without_panic(|| page.decode(&reader, window, request));
        if let [page] = self.pages(frame) {
            let pixels = decode(page)?;
            return match &self.validity {
                None => self.convert(pixels, frame),
                Some(Validity::Alpha) => self.convert_masked(&pixels, &pixels, frame),
                Some(Validity::Mask(mask)) => self.convert_masked(&pixels, &decode(mask)?, frame),
            };
        }
        let dtype = self.pages[0].layout.coding.dtype;
        let samples = self.samples(frame);
        let mut pixels = request.used_room(dtype, [window.size[0], window.size[1], samples])?;
        let mut start = 0;
        for page in self.pages(frame) {
            let len = page.layout.samples * dtype.size();
            spread(decode(page)?.bytes(), len, &mut pixels.buffer.bytes_mut()[start..], samples * dtype.size());
            start += len;
        }
        self.convert(pixels, frame)
    }

    /// A mask in RGB is accepted only if all of it is grey.
    pub fn is_judged_whole(&self) -> bool {
        let holds_ids = self.conversion.purpose == Purpose::Mask && self.conversion.palette.is_none();
        holds_ids && self.pages[0].meaning.colours == Colours::Rgb
    }

    pub fn defer(self, is_clip: bool) -> Result<TensorView<'a>, Fault> {
        // One blank pixel shows what the conversion makes of any window.
        let probe = |frame| {
            // Its `colors` may lack black.
            if let Some(dtype) = self.conversion.dtype.filter(|_| self.conversion.palette.is_some()) {
                return Ok(Tensor::zeros(dtype, vec![1, 1, 1]));
            }
            let blank = Tensor::zeros(self.stored_dtype(), vec![1, 1, self.samples(frame)]);
            if self.is_masked() { self.convert_masked(&blank, &blank, frame) } else { self.convert(blank, frame) }
        };
        let Tensor { dtype, shape, .. } = probe(is_clip.then_some(0))?;
        let shape = [&self.whole().size[..], &shape[2..]].concat();
        let scene = Arc::new(self);
        let picture = |frame| Arc::new(Postponed(scene.clone(), frame)) as Arc<dyn Deferred>;
        let array = match is_clip {
            true => TensorView::deferred_slices(dtype, &shape, (0..scene.frames()).map(Some).map(picture).collect()),
            false => TensorView::deferred(dtype, shape, picture(None)),
        };
        Ok(array.with_nodata(scene.nodata).aligned(scene.alignment(None)))
    }
}

/// A scene, or one of its frames.
struct Postponed<'a>(Arc<Scene<'a>>, Option<usize>);

impl Deferred for Postponed<'_> {
    fn decode(&self, wanted: Region) -> Result<Decoded, Fault> {
        let pixels = self.0.read(wanted, self.1).map_err(|fault| self.0.label.iter().fold(fault, Fault::within))?;
        Ok(Decoded { region: wanted, pixels })
    }

    fn stored(&self, wanted: Region) -> Option<Stored<'_>> {
        let Postponed(scene, frame) = self;
        let Located::InStore { path, .. } = &scene.file else { return None };
        let wanted = wanted.overlap(scene.whole())?;
        let mask = if let Some(Validity::Mask(mask)) = &scene.validity { Some(&**mask) } else { None };
        let pages = scene.pages(*frame).iter().chain(mask);
        Some((path, pages.flat_map(|page| ranges_under(&page.layout, wanted)).collect()))
    }
}
