//! A TIFF whose directories are read, and of which any window can be decoded.

use super::chunks::{ranges_under, spread};
use super::file::{OpenTiff, Page, Place};
use super::geo::georeference;
use super::layout::size_of_page;
use super::levels::{self, Level, Subfile};
use super::volume::VolumeFacts;
use super::{pages, tags};
use crate::array::tensor::Stored;
use crate::array::{Alignment, DType, Decoded, Deferred, Fault, Georeference, Region, Tensor, TensorView, VoxelGrid};
use crate::config::Pages;
use crate::decode::conversion::Conversion;
use crate::decode::directory::Dialect;
use crate::decode::encoded::Located;
use crate::decode::format::known_other;
use crate::decode::orientation;
use crate::decode::picture::{Colours, Picture, Purpose, without_panic};
use crate::graph::{limits, show_size};
use std::sync::Arc;

/// Which picture of a file is wanted.
#[derive(Clone, Default)]
pub struct Selector {
    pub pages: Option<Pages>,
    pub level: usize,
    /// What a mask or an alpha band hides becomes NaN.
    pub heeds_mask: bool,
    pub is_volume: bool,
    pub place: Option<Place>,
}

/// What is 0 where a picture has no data.
enum Validity {
    Mask(Box<Page>),
    /// A `.msk`, with one band for all or one for each.
    Beside(Box<Scene<'static>>),
    Alpha,
}

pub struct Scene<'a> {
    file: Located<'a>,
    /// The `.ovr` that has its pages, if the file itself has not.
    overviews: Option<Located<'static>>,
    selector: Selector,
    /// At least one. All have one size and dtype.
    pages: Vec<Page>,
    per_frame: usize,
    validity: Option<Validity>,
    conversion: Conversion,
    georeference: Option<Georeference>,
    /// If it is read as one.
    pub volume: VolumeFacts,
    /// EXIF's number, from 1 to 8.
    pub orientation: u8,
    pub nodata: Option<f32>,
    /// What to warn of: each a cause, and the rest of a sentence about the file.
    pub doubts: Vec<(&'static str, String)>,
    /// Put before faults that come too late for the caller to tell the file.
    pub label: Option<String>,
}

/// The levels from 1 on of the pages at these offsets, and the `.ovr` if they lie there.
fn pyramid(
    tiff: &OpenTiff,
    pages: &[u64],
    place: Option<&Place>,
) -> Result<(Vec<Level>, Option<Located<'static>>), Fault> {
    let own = levels::within(tiff.reader, tiff.dialect, pages)?;
    let place = place.filter(|_| own.is_empty() && pages.len() == 1);
    let Some((overviews, place)) = place.map_or(Ok(None), |place| place.beside(".ovr"))? else {
        return Ok((own, None));
    };
    let full = Subfile::of(&tiff.directory(pages[0])?, pages[0])?;
    let found = overviews.open().and_then(|reader| levels::in_overviews(&reader, &full));
    Ok((found.map_err(|fault| place.blame(fault))?, Some(overviews)))
}

fn no_level(wanted: usize, full: [usize; 2], levels: &[Level]) -> Fault {
    let sizes = [full].into_iter().chain(levels.iter().map(|level| level.size));
    let known: Vec<String> = sizes.enumerate().map(|(level, size)| format!("{level} ({})", show_size(size))).collect();
    Fault::mismatch(format!(
        "it has no level {wanted}, only {}; correct `level` in `inputs`, or add overviews as `gdaladdo` does",
        known.join(", ")
    ))
}

/// The `.msk` that GDAL may have written beside a picture of this size.
fn mask_beside(
    selector: &Selector,
    conversion: &Conversion,
    size: [usize; 2],
) -> Result<Option<Scene<'static>>, Fault> {
    let Some((file, place)) = selector.place.as_ref().map_or(Ok(None), |place| place.beside(".msk"))? else {
        return Ok(None);
    };
    let own = Selector {
        pages: Some(Pages::First),
        level: selector.level,
        place: Some(place.clone()),
        ..Selector::default()
    };
    let mask = Scene::open(file, Conversion { purpose: Purpose::Mask, ..conversion.clone() }, own);
    let mask = mask.map_err(|fault| place.blame(fault))?;
    if mask.whole().size != size {
        let sizes = format!("it is {}, and its picture {}", show_size(mask.whole().size), show_size(size));
        return Err(place.blame(Fault::mismatch(format!("{sizes}; make it again, or remove it"))));
    }
    Ok(Some(mask))
}

impl<'a> Scene<'a> {
    pub fn open(file: Located<'a>, conversion: Conversion, selector: Selector) -> Result<Scene<'a>, Fault> {
        let reader = file.open()?;
        // DICOM's preamble may be a TIFF header, which then mostly leads nowhere.
        let true_cause = |fault| reader.read(0, 132).ok().and_then(|start| known_other(&start)).unwrap_or(fault);
        let choice = pages::choose(&reader, selector.pages, conversion.channels).map_err(true_cause)?;
        let tiff = OpenTiff { file: &file, reader: &reader, dialect: choice.dialect };
        let first = tiff.directory(choice.offsets[0]).map_err(true_cause)?;
        let full = size_of_page(&first).map_err(true_cause)?;
        let orientation = orientation::of_tiff(&first);
        let nodata = tags::nodata(&first).ok().and_then(|text| text.parse::<f64>().ok()).map(|value| value as f32);
        let georeference = georeference(&first, full);
        let mut volume = if selector.is_volume { VolumeFacts::of(&first) } else { VolumeFacts::default() };

        let (offsets, overviews) = match selector.level.checked_sub(1) {
            None => (choice.offsets.clone(), None),
            Some(place) => {
                let (levels, overviews) = pyramid(&tiff, &choice.offsets, selector.place.as_ref())?;
                let level = levels.get(place).ok_or_else(|| no_level(selector.level, full, &levels))?;
                (level.offsets.clone(), overviews)
            }
        };
        let other_reader = overviews.as_ref().map(Located::open).transpose()?;
        // The file that has the pages, and the directory that their masks follow.
        let (holder, start) = match overviews.as_ref().zip(other_reader.as_ref()) {
            Some((file, reader)) => {
                let (dialect, start) = Dialect::of(reader)?;
                (OpenTiff { file, reader, dialect }, start)
            }
            None => (tiff, choice.offsets[0]),
        };
        let mut pages = Vec::new();
        let mut held = 0;
        for offset in offsets {
            let page = holder.page(offset, conversion.purpose, conversion.channels).map_err(true_cause)?;
            held = limits::IMAGE.admit(&[held + size_of_val(&page.layout.places[..])])?;
            pages.push(page);
        }
        let coarsening = |axis: usize| full[axis] as f64 / pages[0].layout.size[axis] as f64;
        volume.spacing = volume.spacing.map(|[z, y, x]| [z, y * coarsening(0), x * coarsening(1)]);
        let mut doubts = Vec::from_iter(choice.doubt.map(|doubt| ("pages", doubt)));
        if pages.iter().any(|page| page.meaning.stays_negative) {
            let doubt = "is min-is-white by its PhotometricInterpretation, but only grey of up to 8 bits is inverted, \
                         as in Pillow; it gives the stored numbers, so add an `invert` step if white should be high";
            doubts.push(("min-is-white", doubt.to_string()));
        }
        let validity_of = |Page { layout, meaning }: &Page| {
            if let Some(offset) = levels::mask_after(holder.reader, holder.dialect, start, layout.size)? {
                return Ok(Some(Validity::Mask(Box::new(holder.page(offset, Purpose::Mask, 1)?))));
            }
            if selector.level > 0 && levels::mask_after(&reader, choice.dialect, choice.offsets[0], full)?.is_some() {
                let fix = "add its overviews again, as `gdaladdo` does";
                return Err(Fault::mismatch(format!("its mask has no level {}; {fix}", selector.level)));
            }
            let beside = mask_beside(&selector, &conversion, layout.size)?.map(|mask| Validity::Beside(Box::new(mask)));
            Ok(beside.or((meaning.has_alpha && layout.samples > conversion.channels).then_some(Validity::Alpha)))
        };
        let validity = match &pages[..] {
            [page] if selector.heeds_mask => validity_of(page)?,
            _ => None,
        };
        drop(first);
        drop(other_reader);
        drop(reader);
        Ok(Scene {
            file,
            overviews,
            selector,
            pages,
            per_frame: choice.per_frame,
            validity,
            conversion,
            georeference,
            volume,
            orientation,
            nodata,
            doubts,
            label: None,
        })
    }

    /// The file that has its pages.
    fn holder(&self) -> &Located<'a> {
        self.overviews.as_ref().unwrap_or(&self.file)
    }

    /// The smallest level that has at least this size, if that is smaller than its own.
    fn coarser(&self, least: [usize; 2]) -> Result<Option<Scene<'_>>, Fault> {
        let reader = self.file.open()?;
        let choice = pages::choose(&reader, self.selector.pages, self.conversion.channels)?;
        let tiff = OpenTiff { file: &self.file, reader: &reader, dialect: choice.dialect };
        let (levels, _) = pyramid(&tiff, &choice.offsets, self.selector.place.as_ref())?;
        let level = levels.iter().take_while(|level| level.size[0] >= least[0] && level.size[1] >= least[1]).count();
        let open =
            || Scene::open(self.file.borrowed(), self.conversion.clone(), Selector { level, ..self.selector.clone() });
        (level > self.selector.level).then(open).transpose()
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
        let level = self.selector.level;
        let voxels = VoxelGrid { spacing: self.volume.spacing, ..VoxelGrid::default() };
        Alignment {
            turn,
            georeference: self.georeference,
            level,
            is_masked: self.is_masked(),
            voxels,
            ..Alignment::default()
        }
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

    /// As `convert`, in float32 and with NaN wherever `mask` is 0: its sample for that channel, or else its last.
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
        let is_for_each = mask.shape[2] == channels && !matches!(self.validity, Some(Validity::Alpha));
        let (step, repeats) = if is_for_each { (1, 1) } else { (mask.shape[2], channels) };
        let shown = mask.values().skip(step - 1).step_by(step);
        let shown = shown.flat_map(|level| std::iter::repeat_n(level != 0.0, repeats));
        for ((float, value), is_shown) in floats.buffer.elements_mut().iter_mut().zip(converted.values()).zip(shown) {
            *float = if is_shown { value as f32 } else { f32::NAN };
        }
        Ok(floats)
    }

    /// With the field's channels and dtype, but not turned.
    pub fn read(&self, window: Region, frame: Option<usize>) -> Result<Tensor, Fault> {
        let reader = self.holder().open()?;
        let request = self.conversion.request();
        let decode = |page: &Page| page.decode(&reader, window, request);
        if let [page] = self.pages(frame) {
            let pixels = decode(page)?;
            return match &self.validity {
                None => self.convert(pixels, frame),
                Some(Validity::Alpha) => self.convert_masked(&pixels, &pixels, frame),
                Some(Validity::Mask(mask)) => self.convert_masked(&pixels, &decode(mask)?, frame),
                Some(Validity::Beside(mask)) => {
                    let shown = mask.holder().open().and_then(|reader| mask.pages[0].decode(&reader, window, request));
                    self.convert_masked(&pixels, &shown.map_err(|fault| fault.within("its .msk"))?, frame)
                }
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

    fn stored(&self, window: Region, frame: Option<usize>) -> Vec<Stored<'_>> {
        let Some(window) = window.overlap(self.whole()) else { return Vec::new() };
        let mut files =
            if let Some(Validity::Beside(mask)) = &self.validity { mask.stored(window, None) } else { Vec::new() };
        if let Located::InStore { path, .. } = self.holder() {
            let mask = if let Some(Validity::Mask(mask)) = &self.validity { Some(&**mask) } else { None };
            let pages = self.pages(frame).iter().chain(mask);
            files.push((path, pages.flat_map(|page| ranges_under(&page.layout, window)).collect()));
        }
        files
    }

    /// Whether it is one band of whole numbers, as a mask is.
    pub fn may_be_ids(&self) -> bool {
        self.samples(None) == 1 && !self.stored_dtype().is_float() && !self.is_lossy()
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

    fn stored(&self, wanted: Region) -> Vec<Stored<'_>> {
        self.0.stored(wanted, self.1)
    }

    fn coarser(&self, least: [usize; 2]) -> Result<Option<TensorView<'_>>, Fault> {
        let scene = without_panic(|| self.0.coarser(least))?.filter(|_| self.1.is_none());
        scene.map(|scene| scene.defer(false)).transpose()
    }
}
