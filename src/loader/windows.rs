//! `windows`: the samples that pictures are cut into.

use crate::array::{Fault, Region, within_memory};
use crate::config::{Coverage, OnError, Windows};
use crate::engine::{DataError, interrupt};
use crate::graph::limits;
use crate::pipeline::Pipeline;
use crate::sources::SampleSource;
use crate::sources::canvas;
use sha2::{Digest, Sha256};
use std::ops::Range;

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
    /// Under `where`: for each position, its window's number in its picture.
    chosen: Option<Vec<usize>>,
}

/// A picture's canvas, and under `where` the numbers of its windows that pass.
type Surveyed = ([usize; 2], Option<Vec<usize>>);

impl WindowGrid {
    /// Opens pictures for their sizes, until they have `enough` windows.
    pub fn survey(
        pipeline: &Pipeline,
        windows: &Windows,
        source: &dyn SampleSource,
        numbers: &[usize],
        enough: usize,
    ) -> Result<WindowGrid, DataError> {
        let size = windows.size.0;
        let stride = windows.stride.unwrap_or(windows.size).0;
        let chosen = windows.coverage.as_ref().map(|_| Vec::new());
        let mut grid = WindowGrid { size, stride, are_tiles: false, canvases: Vec::new(), ends: Vec::new(), chosen };
        for some in numbers.chunks(PICTURES_AT_ONCE) {
            within_memory(|| source.prepare(some))?;
            let _fetched = pipeline.settings().store.fetch(source.extents(some))?;
            let survey = |&number: &usize| grid.survey_picture(pipeline, windows.coverage.as_ref(), source, number);
            for surveyed in pipeline.threads().map(some.iter(), survey) {
                grid.add(surveyed?)?;
                if grid.len() >= enough {
                    return Ok(grid);
                }
            }
        }
        match &windows.coverage {
            Some(Coverage { field, min, .. }) if grid.len() == 0 && !numbers.is_empty() => Err(Fault::mismatch(format!(
                "no window has a share of {min} in `{field}`; lower `min` in `data.windows.where`, or check that field"
            ))
            .into()),
            _ => Ok(grid),
        }
    }

    /// What `on error` tolerates is reported later, by the samples that it concerns.
    fn survey_picture(
        &self,
        pipeline: &Pipeline,
        coverage: Option<&Coverage>,
        source: &dyn SampleSource,
        number: usize,
    ) -> Result<Surveyed, DataError> {
        interrupt::poll()?;
        let tolerates = |error: &DataError| pipeline.config().data.on_error != OnError::Fail && error.is_of_a_sample();
        let sample = match within_memory(|| source.read(number, number as u64)) {
            Err(error) if tolerates(&error) => return Ok(([0, 0], None)),
            sample => sample?,
        };
        let canvas = canvas(pipeline.settings(), &sample).unwrap_or_default();
        let Some(coverage) = coverage.filter(|_| !canvas.contains(&0)) else { return Ok((canvas, None)) };
        let counts = self.counts(canvas);
        limits::admit_samples(counts[0].saturating_mul(counts[1])).map_err(|fault| fault.within("`windows`"))?;
        let spans = [0, 1].map(|axis| (0..counts[axis]).map(|cell| self.span(canvas, axis, cell)).collect());
        match within_memory(|| pipeline.engine().shares(&sample, canvas, coverage, &spans)) {
            Err(error) if tolerates(&error) => Ok((canvas, None)),
            shares => {
                let passing = shares?.into_iter().enumerate().filter(|(_, share)| *share >= coverage.min);
                Ok((canvas, Some(passing.map(|(number, _)| number).collect())))
            }
        }
    }

    fn add(&mut self, (canvas, passing): Surveyed) -> Result<(), Fault> {
        let [rows, columns] = self.counts(canvas);
        let count = passing.as_ref().map_or(rows.saturating_mul(columns), Vec::len);
        let end = self.len().saturating_add(count);
        if let Some(chosen) = &mut self.chosen {
            limits::admit_samples(end).map_err(|fault| fault.within("`windows`"))?;
            chosen.extend(passing.unwrap_or_else(|| (0..count).collect()));
        }
        self.ends.push(end);
        self.canvases.push(canvas);
        Ok(())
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
        Ok(WindowGrid { are_tiles: true, ..WindowGrid::survey(pipeline, &windows, source, numbers, usize::MAX)? })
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
        let number = self.chosen.as_ref().map_or_else(|| position - self.first_of(picture), |chosen| chosen[position]);
        let columns = self.counts(canvas)[1];
        let cell = [number / columns, number % columns];
        let [rows, columns] = [0, 1].map(|axis| self.span(canvas, axis, cell[axis]));
        Ok(Region { corner: [rows.start, columns.start], size: [rows.len(), columns.len()] })
    }

    /// The rows of a row of windows for axis 0, and the columns of a column for axis 1.
    fn span(&self, canvas: [usize; 2], axis: usize, cell: usize) -> Range<usize> {
        let room = canvas[axis] - if self.are_tiles { cell * self.stride[axis] } else { 0 };
        let len = self.size[axis].min(room);
        let start = (cell * self.stride[axis]).min(canvas[axis] - len);
        start..start + len
    }

    pub fn probe(&self, hash: &mut Sha256) {
        self.canvases.as_flattened().iter().for_each(|&side| hash.update((side as u64).to_le_bytes()));
        let chosen = self.chosen.iter().flat_map(|chosen| chosen.iter().chain(&self.ends));
        chosen.for_each(|&number| hash.update((number as u64).to_le_bytes()));
    }
}
