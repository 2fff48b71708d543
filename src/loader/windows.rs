//! `windows`: the samples that pictures are cut into.

use crate::array::{Fault, Region, within_memory};
use crate::config::{OnError, Windows};
use crate::engine::{DataError, interrupt};
use crate::pipeline::Pipeline;
use crate::sources::SampleSource;
use crate::sources::canvas;
use sha2::{Digest, Sha256};

const PICTURES_AT_ONCE: usize = 64;

pub struct WindowGrid {
    size: [usize; 2],
    stride: [usize; 2],
    /// The last in a row or column is cut short, and not moved back over the one before.
    are_tiles: bool,
    /// Of each picture. One that could not be read has `[0, 0]`, and counts as one sample, to be reported.
    canvases: Vec<[usize; 2]>,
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
        let size = windows.size.0;
        let stride = windows.stride.unwrap_or(windows.size).0;
        let mut grid = WindowGrid { size, stride, are_tiles: false, canvases: Vec::new(), ends: Vec::new() };
        let measure = |&number: &usize| {
            interrupt::poll()?;
            within_memory(|| Ok(canvas(pipeline.settings(), &source.read(number, number as u64)?).unwrap_or_default()))
        };
        let tolerates = |error: &DataError| pipeline.config().data.on_error != OnError::Fail && error.is_of_a_sample();
        for some in numbers.chunks(PICTURES_AT_ONCE) {
            within_memory(|| source.prepare(some))?;
            let _fetched = pipeline.settings().store.fetch(source.extents(some))?;
            for measured in pipeline.threads().map(some.iter(), measure) {
                let canvas = measured.or_else(|error| if tolerates(&error) { Ok([0, 0]) } else { Err(error) })?;
                let [rows, columns] = grid.counts(canvas);
                grid.ends.push(grid.len().saturating_add(rows.saturating_mul(columns)));
                grid.canvases.push(canvas);
                if grid.len() >= enough {
                    return Ok(grid);
                }
            }
        }
        Ok(grid)
    }

    /// Squares that cover each pixel once.
    pub fn tiles(
        pipeline: &Pipeline,
        side: usize,
        source: &dyn SampleSource,
        numbers: &[usize],
    ) -> Result<WindowGrid, DataError> {
        let mut windows = Windows::default();
        windows.size.0 = [side; 2];
        Ok(WindowGrid { are_tiles: true, ..WindowGrid::survey(pipeline, windows, source, numbers, usize::MAX)? })
    }

    fn counts(&self, canvas: [usize; 2]) -> [usize; 2] {
        [0, 1].map(|axis| canvas[axis].saturating_sub(self.size[axis]).div_ceil(self.stride[axis]) + 1)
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

    /// Windows go row by row. `canvas` is the size that the picture has now.
    pub fn region(&self, position: usize, canvas: [usize; 2]) -> Result<Region, Fault> {
        let picture = self.picture_of(position);
        if canvas != self.canvases[picture] {
            return Err(Fault::mismatch("its size has changed since its windows were counted; make the loader again"));
        }
        let number = position - self.first_of(picture);
        let columns = self.counts(canvas)[1];
        let cell = [number / columns, number % columns];
        let room = |axis: usize| canvas[axis] - if self.are_tiles { cell[axis] * self.stride[axis] } else { 0 };
        let size = [0, 1].map(|axis| self.size[axis].min(room(axis)));
        Ok(Region { corner: [0, 1].map(|axis| (cell[axis] * self.stride[axis]).min(canvas[axis] - size[axis])), size })
    }

    pub fn probe(&self, hash: &mut Sha256) {
        self.canvases.as_flattened().iter().for_each(|&side| hash.update((side as u64).to_le_bytes()));
    }
}
