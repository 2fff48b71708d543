//! From an array that is read in parts to a field. Every reader's array comes this way, and every array-like field.

use super::channels;
use super::conversion::{Conversion, retyped};
use super::decoder::Destination;
use super::opened::Opened;
use super::picture::{Colours, Picture, Purpose};
use super::series::{affine_of_frames, in_ras};
use crate::array::{
    Alignment, Cuboid, DType, Decoded, Deferred, DeferredClip, DeferredVolume, Fault, Region, Tensor, TensorView,
    VoxelGrid, stacked,
};
use crate::engine::way_to_fit;
use crate::graph::limits;
use crate::readers::array::{LazyArray, PictureFacts};
use crate::settings::Settings;
use std::ops::Range;
use std::sync::Arc;

fn colours_of(facts: &PictureFacts, pixels: &Tensor, purpose: Purpose) -> Colours {
    let few_bits = facts.few_bits.filter(|_| purpose != Purpose::Map);
    match (&facts.palette, pixels.shape[2]) {
        (Some(palette), _) => Colours::Palette(palette.clone()),
        (None, 1 | 2) => Colours::Grey { bits: few_bits.unwrap_or(8 * pixels.dtype.size() as u8) },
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

/// A picture, a clip or a volume, and the field that its parts are converted for.
struct LazyPicture {
    opened: Opened,
    settings: Settings,
    name: String,
    /// It has frames or slices on a first axis.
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
                let colours = colours_of(facts, &pixels, to.conversion.purpose);
                let picture = Picture { colours, pixels, orientation: facts.orientation };
                let is_measured = facts.holds_measurements && to.conversion.purpose == Purpose::Image;
                to.picture(&[], |_, _| if is_measured { measured(picture, &to.conversion) } else { Ok(picture) })
            }
            None => {
                let may_be_colours = to.conversion.purpose == Purpose::Mask && channels >= 3;
                let colours = if may_be_colours { Colours::Rgb } else { Colours::Bands };
                // An array of one channel holds ids.
                let conversion = Conversion {
                    palette: to.conversion.palette.clone().filter(|_| channels > 1),
                    ..to.conversion.clone()
                };
                conversion.apply(Picture { pixels, colours, orientation: 1 }).map(TensorView::from)
            }
        };
        let converted = converted.map_err(|fault| fault.within(&self.opened.origin))?;
        match to.field.filter(|field| (field.dtype, field.channels) != (Some(converted.dtype), converted.shape[2])) {
            Some(field) => {
                let fix = match field.volume {
                    Some(_) => format!("correct `channels` and `dtype` in `inputs.{}`", self.name),
                    None => way_to_fit(&self.name, &converted, field),
                };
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

impl DeferredVolume for LazyPicture {
    fn read(&self, wanted: Cuboid) -> Result<Tensor, Fault> {
        let voxels = self.opened.read(&[vec![wanted.along(0)], self.ranges(wanted.in_plane())].concat())?;
        let voxels = self.convert(voxels, Region::whole(stacked(wanted.size)))?.into_tensor();
        Ok(Tensor { shape: [&wanted.size[..], &voxels.shape[2..]].concat(), ..voxels })
    }
}

/// What it says of where it lies, if it is a volume or a slice of one.
fn voxel_grid(array: &dyn LazyArray) -> VoxelGrid {
    let sides = array.spacing().filter(|sides| sides.iter().all(|side| side.is_normal() && *side > 0.0));
    let sides = sides.as_deref().unwrap_or_default();
    let slice = array.picture().and_then(|facts| facts.position);
    VoxelGrid { spacing: sides.try_into().ok(), slice, ..VoxelGrid::default() }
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

fn admit_picture(array: &dyn LazyArray, facts: &PictureFacts, to: &Destination) -> Result<(), Fault> {
    // Its reader decodes a whole picture for any part.
    limits::IMAGE.admit(&[&array.shape()[usize::from(to.is_clip)..], &[array.dtype().size()]].concat())?;
    if facts.is_lossy {
        to.admit_lossy()?;
    }
    let Conversion { purpose, dtype, has_threshold, .. } = to.conversion;
    let only_shows = (purpose == Purpose::Image || has_threshold) && dtype.is_none_or(|dtype| dtype == DType::U8);
    match facts.scaled_from.filter(|_| !only_shows) {
        Some(bits) => Err(Fault::mismatch(format!(
            "it has {bits} bits, which Pillow scales to 8; convert it to TIFF or PNG, or make `inputs.{}` an image of uint8",
            to.name
        ))),
        None => Ok(()),
    }
}

/// A picture, a clip or a volume waits until the plans tell which of its pixels are needed. Others are read whole.
pub fn lazy_field(opened: Opened, to: &Destination) -> Result<TensorView<'static>, Fault> {
    let Some(field) = to.field.filter(|_| to.partial_purpose().is_some()) else {
        let whole = opened.whole()?;
        let retyped = retyped(&whole.view(), to.conversion.purpose, to.conversion.dtype);
        return Ok(retyped.map_err(|fault| fault.within(&opened.origin))?.unwrap_or(whole).into());
    };
    opened.check_axes(field, to)?;
    let facts = opened.array.picture();
    if let Some(facts) = facts {
        admit_picture(opened.array.as_ref(), facts, to).map_err(|fault| fault.within(&opened.origin))?;
    }
    let is_turned = to.applies_exif && facts.is_some_and(|facts| facts.orientation != 1);
    let voxels = if field.volume.is_some() { voxel_grid(opened.array.as_ref()) } else { VoxelGrid::default() };
    let alignment = Alignment { voxels, ..Alignment::default() };
    let slices = facts.filter(|_| to.is_volume()).map_or(&[][..], |facts| &facts.frame_positions);
    let affine = affine_of_frames(slices).map_err(|fault| fault.within(&opened.origin))?;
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
        return Ok(TensorView::deferred(dtype, shape, picture).aligned(alignment));
    }
    if to.is_volume() {
        let stack = TensorView::deferred_volume(dtype, [&[frames], &shape[..]].concat(), picture).aligned(alignment);
        return Ok(affine.iter().fold(stack, in_ras));
    }
    let frame = |frame| Arc::new(Frame(picture.clone(), frame)) as Arc<dyn Deferred>;
    Ok(TensorView::deferred_slices(dtype, &shape, (0..frames).map(frame).collect()))
}
