//! From an array that is read in parts to a field. Every reader's array comes this way, and every array-like field.

use super::channels;
use super::conversion::{Conversion, retyped};
use super::decoder::Destination;
use super::picture::{Colours, Picture, Purpose, without_panic};
use crate::array::{DType, Decoded, Deferred, DeferredClip, Fault, Region, Tensor, TensorView};
use crate::engine::{fitting_line, interrupt};
use crate::graph::{FieldType, limits};
use crate::readers::array::{LazyArray, PictureFacts, ReaderError, fault_of};
use crate::readers::file::ReaderFile;
use crate::settings::Settings;
use std::ops::Range;
use std::sync::Arc;

/// An array whose reads are held to what it said of itself.
pub struct Opened {
    pub array: Arc<dyn LazyArray>,
    /// For messages: "the reader for `.h5`".
    pub origin: String,
    /// `None` for an array that the caller gave.
    pub file: Option<ReaderFile>,
}

impl Opened {
    pub fn given(array: Arc<dyn LazyArray>) -> Opened {
        Opened { array, origin: "the array".to_string(), file: None }
    }

    fn mismatch(&self, problem: impl std::fmt::Display) -> Fault {
        Fault::mismatch(format!("it is {} {:?}, {problem}", self.array.dtype(), self.array.shape()))
            .within(&self.origin)
    }

    /// `read` must give `count` parts of this shape.
    fn checked(
        &self,
        count: usize,
        shape: &[usize],
        read: impl FnOnce() -> Result<Vec<Tensor>, ReaderError>,
    ) -> Result<Vec<Tensor>, Fault> {
        interrupt::poll()?;
        let dtype = self.array.dtype();
        limits::IMAGE.admit(&[shape, &[dtype.size()]].concat())?;
        limits::BATCH.admit(&[shape, &[dtype.size(), count]].concat())?;
        let parts = without_panic(|| read().map_err(fault_of)).map_err(|fault| fault.within(&self.origin));
        let parts = self.file.iter().fold(parts, |parts, file| file.guard(parts))?;
        if let Some(Tensor { dtype, shape: given, .. }) =
            parts.iter().find(|part| part.dtype != dtype || part.shape != shape)
        {
            return Err(
                self.mismatch(format!("but gave {dtype} {given:?} for a part of {shape:?}; correct its slicing"))
            );
        }
        if parts.len() != count {
            return Err(self.mismatch(format!("but gave {} frames for {count}; correct its slicing", parts.len())));
        }
        Ok(parts)
    }

    /// A box, as it is stored.
    pub fn read(&self, ranges: &[Range<usize>]) -> Result<Tensor, Fault> {
        let shape: Vec<usize> = ranges.iter().map(Range::len).collect();
        Ok(self.checked(1, &shape, || Ok(vec![self.array.read(ranges)?]))?.remove(0))
    }

    fn read_frames(&self, frames: &[usize], ranges: &[Range<usize>]) -> Result<Vec<Tensor>, Fault> {
        let shape: Vec<usize> = [1].into_iter().chain(ranges.iter().map(Range::len)).collect();
        self.checked(frames.len(), &shape, || self.array.read_frames(frames, ranges))
    }

    fn whole(&self) -> Result<Tensor, Fault> {
        self.read(&self.array.shape().iter().map(|&len| 0..len).collect::<Vec<_>>())
    }

    /// Holds its axes to those of a field that is one picture or a clip.
    fn check_axes(&self, field: &FieldType, to: &Destination) -> Result<(), Fault> {
        let shape = self.array.shape();
        let is_picture = self.array.picture().is_some();
        let own = shape.get(usize::from(to.is_clip)..).unwrap_or_default();
        let name = to.name;
        let expected = format!("but the config expects {field}");
        if own.len() != 3 && (is_picture || own.len() != 2) {
            return Err(self.mismatch(match (to.is_clip, shape.len()) {
                (false, 4) => {
                    format!("{expected}; for a clip, add `frames: any` and `pages: frames` to `inputs.{name}`")
                }
                (false, _) => format!("{expected}; give one sample as [H, W, C] or [H, W]"),
                (true, _) if is_picture => "which is one picture, and the field has `frames`; give a clip".to_string(),
                (true, _) => format!("{expected}; give one sample as [T, H, W, C] or [T, H, W]"),
            }));
        }
        if shape.contains(&0) {
            return Err(self.mismatch("which has no pixels; replace or remove it"));
        }
        if to.is_clip && shape[0] > limits::GIVEN_FRAMES {
            let limit = limits::GIVEN_FRAMES;
            return Err(Fault::limit(format!("it has {} frames, and the limit is {limit}; cut it up", shape[0])));
        }
        let channels = own.get(2).copied().unwrap_or(1);
        // A mask may be made from colours.
        let may_be_converted = is_picture || (to.conversion.purpose == Purpose::Mask && channels <= 4);
        if channels == field.channels || may_be_converted {
            return Ok(());
        }
        let fix = match own {
            [first, _, _] if *first == field.channels => "it seems to be [C, H, W]: move the channels last".to_string(),
            _ if to.conversion.purpose == Purpose::Mask => "give one id for each pixel".to_string(),
            _ => format!("set `channels: {channels}` in `inputs.{name}`"),
        };
        Err(self.mismatch(format!("{expected}; {fix}")))
    }
}

fn colours_of(facts: &PictureFacts, pixels: &Tensor) -> Colours {
    match (&facts.palette, pixels.shape[2]) {
        (Some(palette), _) => Colours::Palette(palette.clone()),
        (None, 1 | 2) => Colours::Grey { bits: if facts.is_bilevel { 1 } else { 8 * pixels.dtype.size() as u8 } },
        (None, 3 | 4) => Colours::Rgb,
        _ => Colours::Bands,
    }
}

/// An image of measurements gets its field's dtype as a map does, and is grey in all channels whatever that dtype.
fn measured(picture: Picture, conversion: &Conversion) -> Result<Picture, Fault> {
    let orientation = picture.orientation;
    let pixels = channels::colours(picture, conversion.request(), conversion.rejects_other_channels)?;
    let retyped = retyped(&pixels.view(), Purpose::Map, conversion.dtype)?;
    let mut pixels = retyped.unwrap_or(pixels);
    if (pixels.shape[2], conversion.channels) == (1, 3) {
        let size = pixels.dtype.size();
        let mut grey = conversion.request().used_room(pixels.dtype, [pixels.shape[0], pixels.shape[1], 3])?;
        let levels = pixels.bytes().chunks_exact(size).flat_map(|level| [level; 3]);
        grey.bytes_mut().chunks_exact_mut(size).zip(levels).for_each(|(slot, level)| slot.copy_from_slice(level));
        pixels = grey;
    }
    Ok(Picture { pixels, colours: Colours::Bands, orientation })
}

/// A picture or a clip, and the field that its parts are converted for.
struct LazyPicture {
    opened: Opened,
    settings: Settings,
    name: String,
    is_clip: bool,
}

impl LazyPicture {
    fn size(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.opened.array.shape()[usize::from(self.is_clip) + axis])
    }

    /// For the axes of one picture.
    fn ranges(&self, region: Region) -> Vec<Range<usize>> {
        let channels = self.opened.array.shape().get(usize::from(self.is_clip) + 2);
        [region.along(0), region.along(1)].into_iter().chain(channels.map(|&len| 0..len)).collect()
    }

    /// With the field's channels and dtype, and upright.
    fn convert(&self, mut pixels: Tensor, region: Region) -> Result<TensorView<'static>, Fault> {
        let to = Destination { is_clip: false, ..Destination::new(&self.settings, &self.name) };
        let channels = pixels.bytes().len() / pixels.dtype.size() / region.area();
        pixels.shape = vec![region.size[0], region.size[1], channels];
        let converted = match self.opened.array.picture() {
            Some(facts) => {
                let picture = Picture { colours: colours_of(facts, &pixels), pixels, orientation: facts.orientation };
                let is_measured = facts.holds_measurements && to.conversion.purpose == Purpose::Image;
                to.picture(&[], |_, _| if is_measured { measured(picture, &to.conversion) } else { Ok(picture) })
            }
            None => {
                let may_be_colours = to.conversion.purpose == Purpose::Mask && channels >= 3;
                let colours = if may_be_colours { Colours::Rgb } else { Colours::Bands };
                to.conversion.apply(Picture { pixels, colours, orientation: 1 }).map(TensorView::from)
            }
        };
        let converted = converted.map_err(|fault| fault.within(&self.opened.origin))?;
        match to.field.filter(|field| (field.dtype, field.channels) != (Some(converted.dtype), converted.shape[2])) {
            Some(field) => {
                let fix = fitting_line(&self.name, &converted, Some(field.kind));
                Err(self.opened.mismatch(format!("but the config expects {field}; {fix}")))
            }
            None => Ok(converted),
        }
    }

    fn decoded(&self, pixels: Tensor, region: Region) -> Result<Decoded, Fault> {
        Ok(Decoded { region, pixels: self.convert(pixels, region)?.into_tensor() })
    }
}

impl Deferred for LazyPicture {
    fn decode(&self, wanted: Region) -> Result<Decoded, Fault> {
        self.decoded(self.opened.read(&self.ranges(wanted))?, wanted)
    }
}

impl DeferredClip for LazyPicture {
    fn decode_frames(&self, frames: &[usize], wanted: Region) -> Result<Vec<Decoded>, Fault> {
        let parts = self.opened.read_frames(frames, &self.ranges(wanted))?;
        parts.into_iter().map(|pixels| self.decoded(pixels, wanted)).collect()
    }
}

struct Frame(Arc<LazyPicture>, usize);

impl Deferred for Frame {
    fn decode(&self, wanted: Region) -> Result<Decoded, Fault> {
        Ok(self.0.decode_frames(&[self.1], wanted)?.remove(0))
    }

    fn clip(&self) -> Option<&dyn DeferredClip> {
        Some(self.0.as_ref())
    }
}

/// A picture or a clip waits until the plans tell which of its pixels are needed. Any other field is read whole.
pub fn lazy_field(opened: Opened, to: &Destination) -> Result<TensorView<'static>, Fault> {
    let Some(field) = to.field.filter(|_| to.partial_purpose().is_some()) else {
        let whole = opened.whole()?;
        let retyped = retyped(&whole.view(), to.conversion.purpose, to.conversion.dtype);
        return Ok(retyped.map_err(|fault| fault.within(&opened.origin))?.unwrap_or(whole).into());
    };
    opened.check_axes(field, to)?;
    let facts = opened.array.picture();
    if facts.is_some_and(|facts| facts.is_lossy) {
        to.admit_lossy()?;
    }
    let is_turned = to.applies_exif && facts.is_some_and(|facts| facts.orientation != 1);
    let frames = opened.array.shape()[0];
    let picture = LazyPicture { opened, settings: to.settings.clone(), name: to.name.into(), is_clip: to.is_clip };
    let [height, width] = picture.size();
    if is_turned && !to.is_clip {
        return picture.convert(picture.opened.whole()?, Region::whole([height, width]));
    }
    let dtype = field.dtype.unwrap_or(DType::U8);
    let shape = vec![height, width, field.channels];
    let picture = Arc::new(picture);
    if !to.is_clip {
        return Ok(TensorView::deferred(dtype, shape, picture));
    }
    let frame = |frame| Arc::new(Frame(picture.clone(), frame)) as Arc<dyn Deferred>;
    Ok(TensorView::deferred_slices(dtype, &shape, (0..frames).map(frame).collect()))
}
