//! `windows`: the samples that pictures are cut into.

use super::frame::frame;
use super::source::SampleSource;
use crate::array::block::within_memory;
use crate::array::fault::Fault;
use crate::array::region::Region;
use crate::config::{OnError, Windows};

use crate::engine::error::DataError;
use crate::engine::interrupt;
use crate::engine::pipeline::Pipeline;
use sha2::{Digest, Sha256};

const PICTURES_AT_ONCE: usize = 64;

pub struct WindowGrid {
    size: [usize; 2],
    stride: [usize; 2],
    /// Of each picture. One that could not be read has `[0, 0]`, and counts as one sample, to be reported.
    frames: Vec<[usize; 2]>,
    /// For each picture, the position after its last window.
    ends: Vec<usize>,
}

impl WindowGrid {
    /// Opens pictures for their sizes, until they have `enough` windows.
    pub fn survey(
        pipeline: &Pipeline,
        windows: Windows,
        source: &dyn SampleSource,
        numbers: &[usize],
        enough: usize,
    ) -> Result<WindowGrid, DataError> {
        let (size, stride) = (windows.size.0, windows.stride.unwrap_or(windows.size).0);
        let mut grid = WindowGrid { size, stride, frames: Vec::new(), ends: Vec::new() };
        let measure = |&number: &usize| {
            interrupt::poll()?;
            within_memory(|| Ok(frame(pipeline, &source.read(number, number as u64)?).unwrap_or_default()))
        };
        let tolerates = |error: &DataError| pipeline.config().data.on_error != OnError::Fail && error.is_of_a_sample();
        for some in numbers.chunks(PICTURES_AT_ONCE) {
            within_memory(|| source.prepare(some))?;
            for measured in pipeline.threads().map(some.iter(), measure) {
                let frame = measured.or_else(|error| if tolerates(&error) { Ok([0, 0]) } else { Err(error) })?;
                let [rows, columns] = grid.counts(frame);
                grid.ends.push(grid.len().saturating_add(rows.saturating_mul(columns)));
                grid.frames.push(frame);
                if grid.len() >= enough {
                    return Ok(grid);
                }
            }
        }
        Ok(grid)
    }

    fn counts(&self, frame: [usize; 2]) -> [usize; 2] {
        [0, 1].map(|axis| frame[axis].saturating_sub(self.size[axis]).div_ceil(self.stride[axis]) + 1)
    }

    pub fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    pub fn pictures(&self) -> usize {
        self.ends.len()
    }

    pub fn picture_of(&self, position: usize) -> usize {
        self.ends.partition_point(|&end| end <= position)
    }

    pub fn first_of(&self, picture: usize) -> usize {
        picture.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    /// Windows go row by row. `frame` is the size that the picture has now.
    pub fn region(&self, position: usize, frame: [usize; 2]) -> Result<Region, Fault> {
        let picture = self.picture_of(position);
        if frame != self.frames[picture] {
            return Err(Fault::mismatch("its size has changed since its windows were counted; make the loader again"));
        }
        let (number, columns) = (position - self.first_of(picture), self.counts(frame)[1]);
        let (cell, size) = ([number / columns, number % columns], [0, 1].map(|axis| self.size[axis].min(frame[axis])));
        Ok(Region { corner: [0, 1].map(|axis| (cell[axis] * self.stride[axis]).min(frame[axis] - size[axis])), size })
    }

    pub fn probe(&self, hash: &mut Sha256) {
        self.frames.as_flattened().iter().for_each(|&side| hash.update((side as u64).to_le_bytes()));
    }
}
