//! How much of each window of a grid is foreground, valid or tissue. The picture is read piece by piece.

use super::batch::Sample;
use super::context::Engine;
use super::error::DataError;
use super::input_array::{InputArray, Provenance};
use super::threads::Threads;
use crate::array::census::ids_in;
use crate::array::cuboid::slabs;
use crate::array::{DType, Fault, Region, Tensor, TensorView, stacked};
use crate::config::Coverage;
use crate::graph::{FieldType, Kind};
use crate::plan::{Image, Value};
use std::ops::Range;

/// Tissue is judged on the coarsest level at which a window's side still has so many pixels.
const LEAST_SIDE: usize = 16;

/// The rows of each row of windows, and the columns of each column. Starts and ends rise.
pub type Spans = [Vec<Range<usize>>; 2];

/// Which pixels count.
enum Rule {
    Foreground {
        dtype: DType,
        fill: i64,
    },
    /// The least difference between a pixel's highest and its lowest channel.
    Tissue(f64),
    Valid,
}

impl Rule {
    fn of(coverage: &Coverage, field: &FieldType) -> Rule {
        let [black, white] = field.black_and_white();
        match coverage.chroma {
            _ if field.kind == Kind::Mask => {
                Rule::Foreground { dtype: field.dtype.unwrap_or(DType::U8), fill: field.fill.unwrap_or(0.0) as i64 }
            }
            Some(chroma) => Rule::Tissue(chroma * (white - black)),
            None => Rule::Valid,
        }
    }

    /// 1 for each pixel that counts, and 0 for the others.
    fn marks(&self, pixels: &Tensor) -> Vec<u8> {
        let count = pixels.shape[0] * pixels.shape[1];
        match *self {
            Rule::Valid => pixels.bytes().to_vec(),
            Rule::Foreground { dtype, fill } => {
                let mut marks = vec![0; count];
                let runs = ids_in(pixels.bytes(), dtype).filter(|&(_, id)| id != 0 && id != fill);
                runs.for_each(|(run, _)| marks[run].fill(1));
                marks
            }
            Rule::Tissue(least) => {
                let is_coloured = |pixel: usize| {
                    let [red, green, blue] = [0, 1, 2].map(|at| pixels.dtype.read(pixels.bytes(), 3 * pixel + at));
                    !(red + green + blue).is_nan() && red.max(green).max(blue) - red.min(green).min(blue) >= least
                };
                (0..count).map(|pixel| is_coloured(pixel).into()).collect()
            }
        }
    }
}

/// Adds the marks of a piece to the count of each window that it meets.
fn add_marks(piece: Region, marks: &[u8], spans: &Spans, counts: &mut [u64]) {
    // For each corner of a pixel, the marks above and to the left of it.
    let stride = piece.size[1] + 1;
    let mut sums = vec![0u32; (piece.size[0] + 1) * stride];
    for (y, row) in marks.chunks_exact(piece.size[1]).enumerate() {
        let (above, below) = sums[y * stride..].split_at_mut(stride);
        let mut in_row = 0;
        for ((sum, above), &mark) in below[1..].iter_mut().zip(&above[1..]).zip(row) {
            in_row += u32::from(mark);
            *sum = above + in_row;
        }
    }
    let met = |axis: usize| {
        let Range { start, end } = piece.along(axis);
        let all = &spans[axis];
        let numbers = all.partition_point(|span| span.end <= start)..all.partition_point(|span| span.start < end);
        numbers.map(move |number| (number, all[number].start.max(start) - start, all[number].end.min(end) - start))
    };
    for (row, top, bottom) in met(0) {
        for (column, left, right) in met(1) {
            let across = |y: usize| sums[y * stride + right] - sums[y * stride + left];
            counts[row * spans[1].len() + column] += u64::from(across(bottom) - across(top));
        }
    }
}

impl Engine {
    /// The field of `coverage`, without its scale, and its array.
    fn covered<'s>(&self, sample: &'s Sample, coverage: &Coverage) -> Result<(FieldType, &'s TensorView<'s>), Fault> {
        let name = &coverage.field;
        let missing = || Fault::mismatch(format!("the input `{name}` is missing; give it, or correct `windows`"));
        let (_, given) = sample.fields.iter().find(|(other, _)| other == name).ok_or_else(missing)?;
        Ok((FieldType { scale: 1, ..self.loaded.phase(0).graph.inputs[name].clone() }, given))
    }

    /// The pixels that count in each window, row by row. `input` is of this `size`, and is read in these `pieces`.
    fn count_marks(
        &self,
        sample: &Sample,
        (input, size): (InputArray, [usize; 2]),
        rule: &Rule,
        pieces: impl Iterator<Item = Region>,
        spans: &Spans,
    ) -> Result<Vec<u64>, DataError> {
        let blame = |fault| sample.error(None, fault);
        let Value::Raster(raster) = input.value(size).map_err(blame)? else {
            return Err(blame(Fault::mismatch(format!("`{}` is no single picture; correct `windows`", input.name))));
        };
        let image = if let Rule::Valid = rule { Image::where_valid(&raster.image, &[]) } else { raster.image };
        let samples =
            [Sample { source: sample.source.clone(), ..Sample::new(sample.index) }.with(input.name, input.array)];
        let mut counts = vec![0; spans[0].len() * spans[1].len()];
        for piece in pieces {
            // This is a worker already.
            let cache = self.fill_cache(&samples, &[(&image, piece)], &Threads::new(Some(1)))?;
            let pixels = self.render(&cache, &image, piece).map_err(blame)?;
            add_marks(piece, &rule.marks(&pixels), spans, &mut counts);
        }
        Ok(counts)
    }

    /// As `shares`, for windows that also span these runs of `slices`, which go first.
    pub fn shares_of_volume(
        &self,
        sample: &Sample,
        size: [usize; 3],
        coverage: &Coverage,
        slices: &[Range<usize>],
        [rows, columns]: &Spans,
    ) -> Result<Vec<f64>, DataError> {
        let blame = |fault| sample.error(None, fault);
        let (field, given) = self.covered(sample, coverage).map_err(blame)?;
        let input = InputArray::new(&coverage.field, &field, given.clone(), Provenance::Given([0, 0]));
        if input.volume_size().map_err(blame)? != size {
            return Err(blame(Fault::mismatch("its volumes differ in size; resample them to one grid")));
        }
        let in_slice = |z: usize| rows.iter().map(move |span| z * size[1] + span.start..z * size[1] + span.end);
        let spans = [(0..size[0]).flat_map(in_slice).collect(), columns.clone()];
        let pieces = slabs(size, field.channels * size_of::<f32>());
        let counts = self.count_marks(sample, (input, stacked(size)), &Rule::of(coverage, &field), pieces, &spans)?;
        let areas: Vec<usize> =
            rows.iter().flat_map(|rows| columns.iter().map(|columns| rows.len() * columns.len())).collect();
        let share = |slices: &Range<usize>, window: usize| {
            let count: u64 = slices.clone().map(|z| counts[z * areas.len() + window]).sum();
            count as f64 / (slices.len() * areas[window]) as f64
        };
        Ok(slices.iter().flat_map(|slices| (0..areas.len()).map(move |window| share(slices, window))).collect())
    }

    /// The share of each window that counts, row by row. `spans` lie on the sample's `canvas`.
    pub fn shares(
        &self,
        sample: &Sample,
        canvas: [usize; 2],
        coverage: &Coverage,
        spans: &Spans,
    ) -> Result<Vec<f64>, DataError> {
        let name = &coverage.field;
        let blame = |fault| sample.error(None, fault);
        let (field, given) = self.covered(sample, coverage).map_err(blame)?;
        let rule = Rule::of(coverage, &field);
        let coarser = match (&rule, given.deferred_at(0)) {
            (Rule::Tissue(_), Some(picture)) => {
                let least = [0, 1].map(|axis| (canvas[axis] * LEAST_SIDE).div_ceil(spans[axis][0].len()));
                picture.coarser(least).map_err(blame)?
            }
            _ => None,
        };
        let array: TensorView = coarser.unwrap_or_else(|| given.clone());
        let input = InputArray::new(name, &field, array, Provenance::Given([0, 0]));
        let size = input.raster_size().map_err(blame)?;
        let spans: Spans = [0, 1].map(|axis| {
            let scaled = |at: usize| (at * size[axis] + canvas[axis] / 2) / canvas[axis];
            spans[axis].iter().map(|span| scaled(span.start)..scaled(span.end)).collect()
        });
        let pieces = Region::whole(size).pieces(field.channels * size_of::<f32>());
        let counts = self.count_marks(sample, (input, size), &rule, pieces, &spans)?;
        let areas = spans[0].iter().flat_map(|rows| spans[1].iter().map(|columns| rows.len() * columns.len()));
        Ok(counts.into_iter().zip(areas).map(|(count, area)| count as f64 / area.max(1) as f64).collect())
    }
}
