//! A reader's array, held to what it said of itself and to its field.

use super::decoder::Destination;
use super::picture::{Purpose, without_panic};
use crate::array::{Fault, Tensor};
use crate::engine::interrupt;
use crate::graph::{FieldType, limits};
use crate::readers::array::{LazyArray, ReaderError, fault_of};
use crate::readers::file::ReaderFile;
use std::ops::Range;
use std::sync::Arc;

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

    pub(super) fn mismatch(&self, problem: impl std::fmt::Display) -> Fault {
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

    pub(super) fn read_frames(&self, frames: &[usize], ranges: &[Range<usize>]) -> Result<Vec<Tensor>, Fault> {
        let shape: Vec<usize> = [1].into_iter().chain(ranges.iter().map(Range::len)).collect();
        self.checked(frames.len(), &shape, || self.array.read_frames(frames, ranges))
    }

    pub(super) fn whole(&self) -> Result<Tensor, Fault> {
        self.read(&self.array.shape().iter().map(|&len| 0..len).collect::<Vec<_>>())
    }

    /// Holds its axes to those of a field that is one picture or a clip.
    pub(super) fn check_axes(&self, field: &FieldType, to: &Destination) -> Result<(), Fault> {
        let shape = self.array.shape();
        let is_picture = self.array.picture().is_some();
        let own = shape.get(usize::from(to.is_clip)..).unwrap_or_default();
        let name = to.name;
        let expected = format!("but the config expects {field}");
        if own.len() != 3 && (is_picture || own.len() != 2) {
            return Err(self.mismatch(match (to.is_clip, shape.len()) {
                (false, 4) if !is_picture => format!(
                    "{expected}; for a stack of samples, give the opened array to a loader, as in \
                     `loader({{\"{name}\": array}})`; for a clip, add `frames: any` and `pages: frames` to `inputs.{name}`"
                ),
                (false, 4) => {
                    format!("{expected}; for a clip, add `frames: any` and `pages: frames` to `inputs.{name}`")
                }
                (false, _) => format!("{expected}; give one sample as [H, W, C] or [H, W]"),
                (true, _) if to.is_volume() && is_picture => {
                    "which is one picture, and the field is a volume; give the folder of its slices".to_string()
                }
                (true, _) if to.is_volume() => format!("{expected}; give one sample as [D, H, W, C] or [D, H, W]"),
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
