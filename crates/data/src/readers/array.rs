//! What a reader opens a file as.

use crate::array::{DType, Fault, Tensor};
use std::ops::Range;

/// Why a file cannot be opened or read. It makes a bad file, which follows `on error`.
pub type ReaderError = Box<dyn std::error::Error + Send + Sync>;

/// An array of any number of axes, of which only the parts that the steps need are read.
///
/// An image is `[H, W, C]` or `[H, W]`, and a clip or a volume has its frames or slices before those.
pub trait LazyArray: Send + Sync {
    /// The length of each axis.
    fn shape(&self) -> &[usize];

    /// The type of its elements.
    fn dtype(&self) -> DType;

    /// The elements in a box, which has a range for each axis and lies within the shape.
    fn read(&self, ranges: &[Range<usize>]) -> Result<Tensor, ReaderError>;

    /// One box of several frames, which rise. `ranges` is for the axes after the first, and each result keeps the
    /// first with a length of 1. A format that is best read in one pass, as video is, does so here.
    fn read_frames(&self, frames: &[usize], ranges: &[Range<usize>]) -> Result<Vec<Tensor>, ReaderError> {
        let read = |&frame: &usize| self.read(&[std::slice::from_ref(&(frame..frame + 1)), ranges].concat());
        frames.iter().map(read).collect()
    }

    /// The distance from one element to the next along each axis in space, in the axes' order.
    fn spacing(&self) -> Option<Vec<f64>> {
        None
    }

    /// A smaller level of its pyramid, from 1. `None` if it has no pyramid.
    fn level(&self, _level: usize) -> Result<Option<Box<dyn LazyArray>>, ReaderError> {
        Ok(None)
    }

    /// For the Python package's readers, whose arrays are pictures and always have an axis of channels.
    #[doc(hidden)]
    fn picture(&self) -> Option<&PictureFacts> {
        None
    }
}

/// What a picture's file says beyond its numbers.
#[derive(Clone, Debug, serde::Deserialize)]
pub struct PictureFacts {
    /// EXIF's number, from 1 to 8.
    pub orientation: u8,
    pub is_lossy: bool,
    /// The bits of a grey picture that has fewer than 8. Its values are as stored.
    pub few_bits: Option<u8>,
    /// The bits of a file whose values the reader has scaled to 8.
    pub scaled_from: Option<u8>,
    pub palette: Option<Vec<[u8; 4]>>,
    /// Its dtype says nothing of black and white, so it loads into any that holds its values.
    pub holds_measurements: bool,
    /// For a slice of a series, in millimetres of RAS: the steps to the next column and row, and its first pixel.
    ///
    /// One that tells only its order has steps of zero, and for its first pixel any point in that order.
    pub position: Option<[[f64; 3]; 3]>,
    /// The same for each frame of a file whose frames are slices.
    pub frame_positions: Vec<[[f64; 3]; 3]>,
}

pub fn fault_of(error: ReaderError) -> Fault {
    let fix = "replace or remove it";
    if let Some(fault) = error.downcast_ref::<Fault>() {
        return fault.clone();
    }
    match error.downcast_ref::<std::io::Error>() {
        Some(error) => Fault::of_io(error, fix),
        None => Fault::unreadable(format!("{error}; {fix}")),
    }
}
