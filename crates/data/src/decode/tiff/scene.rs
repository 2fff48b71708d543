//! A TIFF whose directories are read, and of which any window can be decoded.

use super::chunks::{PageWindow, spread};
use super::layout::Layout;
use super::meaning::Meaning;
use super::{pages, tags};
use crate::array::{Decoded, Deferred, Fault, Region, Tensor, TensorView};
use crate::config::Pages;
use crate::decode::conversion::Conversion;
use crate::decode::directory::Directory;
use crate::decode::encoded::Located;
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

pub struct Scene<'a> {
    file: Located<'a>,
    /// At least one. All have one size and dtype.
    pages: Vec<Page>,
    conversion: Conversion,
    /// EXIF's number, from 1 to 8.
    pub orientation: u8,
    pub nodata: Option<f32>,
    /// What to warn of: each a cause, and the rest of a sentence about the file.
    pub doubts: Vec<(&'static str, String)>,
    /// Put before faults that come too late for the caller to tell the file.
    pub label: Option<String>,
}

impl<'a> Scene<'a> {
    pub fn open(file: Located<'a>, conversion: Conversion, pages: Option<Pages>) -> Result<Scene<'a>, Fault> {
        let reader = file.open()?;
        let choice = pages::choose(&reader, pages, conversion.channels)?;
        let mut pages = Vec::new();
        let mut orientation = 1;
        let mut nodata = None;
        let mut held = 0;
        for offset in choice.offsets {
            let directory = Directory::read(&reader, choice.dialect, offset)?;
            if pages.is_empty() {
                orientation = orientation::of_tiff(&directory);
                nodata =
                    tags::nodata(&directory).ok().and_then(|text| text.parse::<f64>().ok()).map(|value| value as f32);
            }
            let layout = Layout::of(&directory, &reader)?;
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
        drop(reader);
        Ok(Scene { file, pages, conversion, orientation, nodata, doubts, label: None })
    }

    pub fn whole(&self) -> Region {
        Region::whole(self.pages[0].layout.size)
    }

    pub fn frames(&self) -> usize {
        self.pages.len()
    }

    /// The one that is a frame, or else all, as the channels of one picture.
    fn pages(&self, frame: Option<usize>) -> &[Page] {
        frame.map_or(&self.pages, |frame| &self.pages[frame..=frame])
    }

    fn samples(&self, frame: Option<usize>) -> usize {
        self.pages(frame).iter().map(|page| page.layout.samples).sum()
    }

    fn convert(&self, pixels: Tensor, frame: Option<usize>) -> Result<Tensor, Fault> {
        let colours = if let [page] = self.pages(frame) { page.meaning.colours.clone() } else { Colours::Bands };
        self.conversion.apply(Picture { pixels, colours, orientation: self.orientation })
    }

    /// With the field's channels and dtype, but not turned.
    pub fn read(&self, window: Region, frame: Option<usize>) -> Result<Tensor, Fault> {
        let reader = self.file.open()?;
        let request = self.conversion.request();
        let decode = |page: &Page| without_panic(|| page.decode(&reader, window, request));
        if let [page] = self.pages(frame) {
            return self.convert(decode(page)?, frame);
        }
        let dtype = self.pages[0].layout.coding.dtype;
        let samples = self.samples(frame);
        let mut pixels = request.used_room(dtype, [window.size[0], window.size[1], samples])?;
        let mut start = 0;
        for page in &self.pages {
            let len = page.layout.samples * dtype.size();
            spread(decode(page)?.bytes(), len, &mut pixels.buffer.bytes_mut()[start..], samples * dtype.size());
            start += len;
        }
        self.convert(pixels, frame)
    }

    /// A mask in RGB is accepted only if all of it is grey.
    pub fn is_judged_whole(&self) -> bool {
        self.conversion.purpose == Purpose::Mask && self.pages[0].meaning.colours == Colours::Rgb
    }

    pub fn defer(self, is_clip: bool) -> Result<TensorView<'a>, Fault> {
        // One blank pixel shows what the conversion makes of any window.
        let probe = |frame| {
            self.convert(Tensor::zeros(self.pages[0].layout.coding.dtype, vec![1, 1, self.samples(frame)]), frame)
        };
        let Tensor { dtype, shape, .. } = probe(is_clip.then_some(0))?;
        let shape = [&self.whole().size[..], &shape[2..]].concat();
        let scene = Arc::new(self);
        let picture = |frame| Arc::new(Postponed(scene.clone(), frame)) as Arc<dyn Deferred>;
        let array = match is_clip {
            true => TensorView::deferred_slices(dtype, &shape, (0..scene.frames()).map(Some).map(picture).collect()),
            false => TensorView::deferred(dtype, shape, picture(None)),
        };
        Ok(array.with_nodata(scene.nodata))
    }
}

/// A scene, or one of its frames.
struct Postponed<'a>(Arc<Scene<'a>>, Option<usize>);

impl Deferred for Postponed<'_> {
    fn decode(&self, wanted: Region) -> Result<Decoded, Fault> {
        let pixels = self.0.read(wanted, self.1).map_err(|fault| self.0.label.iter().fold(fault, Fault::within))?;
        Ok(Decoded { region: wanted, pixels })
    }
}
