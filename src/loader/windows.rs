//! `windows`: the samples that pictures and volumes are cut into. A picture counts as a volume of one slice.

use crate::array::{Cuboid, Fault, within_memory};
use crate::config::{Coverage, OnError, Windows};
use crate::engine::{DataError, interrupt};
use crate::graph::{Size, limits};
use crate::pipeline::Pipeline;
use crate::sources::SampleSource;
use sha2::{Digest, Sha256};
use std::ops::Range;

const PICTURES_AT_ONCE: usize = 64;
const SLICES_OF_A_TILE: usize = 16;

pub struct WindowGrid {
    size: [usize; 3],
    stride: [usize; 3],
    /// The last in a row or column is cut short, and not moved back over the one before.
    are_tiles: bool,
    /// Of each picture. One that could not be read has `[0; 3]`, and counts as one sample, to be reported.
    canvases: Vec<[usize; 3]>,
    /// For each picture, the position after its last window.
    ends: Vec<usize>,
    /// Under `where`: for each position, its window's number in its picture.
    chosen: Option<Vec<usize>>,
}

/// A picture's canvas, and under `where` the numbers of its windows that pass.
type Surveyed = ([usize; 3], Option<Vec<usize>>);

impl WindowGrid {
    /// Opens pictures for their sizes, until they have `enough` windows.
    pub fn survey(
        pipeline: &Pipeline,
        windows: &Windows,
        source: &dyn SampleSource,
        numbers: &[usize],
        enough: usize,
    ) -> Result<WindowGrid, DataError> {
        let has_volumes = pipeline.graph().has_volumes();
        let sides = |size: Size| size.of_volume().ok().filter(|_| has_volumes).unwrap_or([1, size.0[0], size.0[1]]);
        let size = sides(windows.size);
        let stride = sides(windows.stride.unwrap_or(windows.size));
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
            Err(error) if tolerates(&error) => return Ok(([0; 3], None)),
            sample => sample?,
        };
        let canvas = sample.extent(&pipeline.graph().inputs).unwrap_or_default();
        let Some(coverage) = coverage.filter(|_| !canvas.contains(&0)) else { return Ok((canvas, None)) };
        limits::admit_samples(self.count(canvas)).map_err(|fault| fault.within("`windows`"))?;
        let counts = self.counts(canvas);
        let [slices, spans @ ..] =
            [0, 1, 2].map(|axis| (0..counts[axis]).map(|cell| self.span(canvas, axis, cell)).collect::<Vec<_>>());
        let shares = || match pipeline.graph().has_volumes() {
            true => pipeline.engine().shares_of_volume(&sample, canvas, coverage, &slices, &spans),
            false => pipeline.engine().shares(&sample, [canvas[1], canvas[2]], coverage, &spans),
        };
        match within_memory(shares) {
            Err(error) if tolerates(&error) => Ok((canvas, None)),
            shares => {
                let passing = shares?.into_iter().enumerate().filter(|(_, share)| *share >= coverage.min);
                Ok((canvas, Some(passing.map(|(number, _)| number).collect())))
            }
        }
    }

    fn add(&mut self, (canvas, passing): Surveyed) -> Result<(), Fault> {
        let count = passing.as_ref().map_or(self.count(canvas), Vec::len);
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
        windows.size =
            if pipeline.graph().has_volumes() { [SLICES_OF_A_TILE, side, side].into() } else { [side; 2].into() };
        Ok(WindowGrid { are_tiles: true, ..WindowGrid::survey(pipeline, &windows, source, numbers, usize::MAX)? })
    }

    fn counts(&self, canvas: [usize; 3]) -> [usize; 3] {
        [0, 1, 2].map(|axis| canvas[axis].saturating_sub(self.size[axis]).div_ceil(self.stride[axis]) + 1)
    }

    fn count(&self, canvas: [usize; 3]) -> usize {
        self.counts(canvas).into_iter().fold(1, usize::saturating_mul)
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
    pub fn window(&self, position: usize, canvas: [usize; 3]) -> Result<Cuboid, Fault> {
        let picture = self.picture_of(position);
        if canvas != self.canvases[picture] {
            return Err(Fault::mismatch("its size has changed since its windows were counted; make the loader again"));
        }
        let number = self.chosen.as_ref().map_or_else(|| position - self.first_of(picture), |chosen| chosen[position]);
        let [_, rows, columns] = self.counts(canvas);
        let cell = [number / columns / rows, number / columns % rows, number % columns];
        Ok(Cuboid::spanning([0, 1, 2].map(|axis| self.span(canvas, axis, cell[axis]))))
    }

    /// What the windows of that number along an axis cover of it.
    fn span(&self, canvas: [usize; 3], axis: usize, cell: usize) -> Range<usize> {
        let room = canvas[axis] - if self.are_tiles { cell * self.stride[axis] } else { 0 };
        let len = self.size[axis].min(room);
        let start = (cell * self.stride[axis]).min(canvas[axis] - len);
        start..start + len
    }

    pub fn probe(&self, hash: &mut Sha256) {
        let sides = self.canvases.iter().flat_map(|canvas| &canvas[usize::from(canvas[0] <= 1)..]);
        sides.for_each(|&side| hash.update((side as u64).to_le_bytes()));
        let chosen = self.chosen.iter().flat_map(|chosen| chosen.iter().chain(&self.ends));
        chosen.for_each(|&number| hash.update((number as u64).to_le_bytes()));
    }
}
