//! The pass of a volume's geometry.

use super::chain::stream;
use super::pass::Source;
use crate::array::{Buffer, Region, Shape, View, ViewMut};
use crate::exec::render::Rendered;
use crate::graph::limits;
use crate::kernels::pixel::convert::widen;
use crate::kernels::sample::voxel_ids::{read_nearest, read_smooth};
use crate::kernels::sample::voxel_places::{Places, begin_row, fold, mark_outside, room_for, shift, transform};
use crate::kernels::sample::voxels::{Scratch, Voxels, read_row};
use crate::kernels::simd::{Isa, LANES, Lanes};
use crate::plan::Map;
use crate::plan::volume::shifts::{Nodes, ROUNDS_BACK};
use crate::plan::volume::{Leg, Sampler, Sampling};

/// Runs a sampler's legs, row by row.
struct Finder<'s> {
    isa: Isa,
    sampler: &'s Sampler,
    wanted: Region,
    /// For each leg that shifts.
    nodes: Vec<Nodes>,
    places: Places,
    /// For each place: 0, or 1 more than the number of the stage whose fill it shows. Empty if no leg cuts.
    marks: Vec<Lanes>,
    /// The places before a shift, and those among its nodes.
    spare: [Places; 2],
    shifts: Vec<Lanes>,
    scratch: Scratch,
}

impl<'s> Finder<'s> {
    fn new(isa: Isa, sampler: &'s Sampler, wanted: Region) -> Rendered<Finder<'s>> {
        let mut nodes = Vec::new();
        for leg in &sampler.legs {
            if let Leg::Shift { shifts, bounds, .. } = leg {
                nodes.push(shifts.nodes(isa, *bounds, |factors| limits::IMAGE.admit(factors))?);
            }
        }
        let places = room_for(wanted.size[1]);
        let cuts = sampler.legs.iter().any(|leg| matches!(leg, Leg::Cut { .. }));
        let marks = if cuts { places[0].clone() } else { Vec::new() };
        let spare = [places.clone(), places.clone()];
        let shifts = places.concat();
        Ok(Finder { isa, sampler, wanted, nodes, places, marks, spare, shifts, scratch: Scratch::new(3) })
    }

    /// `row` counts in the stacked result.
    fn find(&mut self, row: usize) {
        let Finder { isa, sampler, wanted, .. } = *self;
        let places = &mut self.places;
        begin_row(isa, [row / sampler.size[1], row % sampler.size[1], wanted.corner[1]], wanted.size[1], places);
        self.marks.fill([0.0; LANES]);
        let mut all_nodes = self.nodes.iter();
        for leg in &sampler.legs {
            match *leg {
                Leg::Transform(matrix) => transform(isa, &matrix.to_f32(), places),
                Leg::Cut { matrix, size, stage } => {
                    mark_outside(isa, &matrix.to_f32(), size, (stage + 1) as f32, places, &mut self.marks)
                }
                Leg::Fold { size, mirrors } => fold(isa, size, mirrors, places),
                Leg::Shift { is_undone, .. } => {
                    let Some(nodes) = all_nodes.next() else { continue };
                    let [start, among_nodes] = &mut self.spare;
                    start.clone_from(places);
                    let (rounds, sign) = if is_undone { (ROUNDS_BACK, -1.0) } else { (1, 1.0) };
                    for _ in 0..rounds {
                        among_nodes.clone_from(places);
                        transform(isa, &nodes.place.to_f32(), among_nodes);
                        read_row(isa, &nodes.voxels(), &[0.0; 3], among_nodes, 0, &mut self.scratch, &mut self.shifts);
                        shift(isa, start, sign, &self.shifts, places);
                    }
                }
            }
        }
    }

    /// The columns of the last row found that are cut off, each with the stage whose fill it shows.
    fn cut(&self) -> impl Iterator<Item = (usize, usize)> {
        let marks = self.marks.as_flattened().iter().take(self.wanted.size[1]).enumerate();
        marks.filter(|(_, mark)| **mark > 0.0).map(|(x, mark)| (x, *mark as usize - 1))
    }

    /// The bytes from what a row reads to what the row two slices on does. Only speed depends on it.
    fn bytes_ahead(&mut self, strides: [usize; 3]) -> isize {
        let [depth, height, _] = self.sampler.size;
        let middle = depth / 2 * height + height / 2;
        let [now, later] = [middle, middle + 2 * height].map(|row| {
            self.find(row);
            self.places.each_ref().map(|axis| axis[axis.len() / 2][0])
        });
        (0..3).map(|axis| isize::from((later[axis] - now[axis]).round() as i16) * strides[axis] as isize).sum()
    }
}

/// `source` is a plain window.
pub fn resample_voxels(
    isa: Isa,
    source: &Source,
    sampler: &Sampler,
    wanted: Region,
    maps: &[Map],
    out: ViewMut,
) -> Rendered {
    let View { bytes, format } = source.pixels.view();
    let ([_, height, _], [z, y, x]) = sampler.held;
    let [top, left] = source.selection.source_of(z * height + y, x);
    let view = View { bytes: &bytes[format.offset(top, left)..], format };
    let slice_stride = height * format.row_stride;
    let voxels = &Voxels { view, slice_stride, size: sampler.read.size, clamps: sampler.clamps };
    let shape = Shape::new(wanted.size, format.channels);
    let mut finder = Finder::new(isa, sampler, wanted)?;
    let ahead = finder.bytes_ahead([slice_stride, format.row_stride, format.pixel_stride()]);
    let rows = wanted.along(0).enumerate();
    if sampler.sampling == Sampling::Trilinear {
        let mut scratch = Scratch::new(shape.channels);
        stream(isa, shape, maps, out, |row, emit| {
            for (i, y) in rows {
                finder.find(y);
                let planes = row.reset(shape.channels, true);
                read_row(isa, voxels, &sampler.stages[0].fill, &finder.places, ahead, &mut scratch, planes);
                for (x, stage) in finder.cut() {
                    let planes = planes.chunks_mut(finder.places[0].len());
                    planes
                        .zip(&sampler.stages[stage].fill)
                        .for_each(|(plane, &fill)| plane.as_flattened_mut()[x] = fill);
                }
                emit(i, row);
            }
        });
        return Ok(());
    }
    let size = format.pixel_stride();
    let stored = |fill: &[f32]| {
        let mut voxel = vec![0; size];
        fill.iter().enumerate().for_each(|(channel, &value)| format.dtype.write(&mut voxel, channel, value.into()));
        voxel
    };
    let fills: Vec<Vec<u8>> = sampler.stages.iter().map(|stage| stored(&stage.fill)).collect();
    let kernel = if sampler.sampling == Sampling::Smooth { read_smooth } else { read_nearest };
    let mut read = |y: usize, bytes: &mut [u8]| {
        finder.find(y);
        kernel(isa, voxels, &fills[0], &finder.places, ahead, &mut bytes[..shape.width * size]);
        finder.cut().for_each(|(x, stage)| bytes[x * size..][..size].copy_from_slice(&fills[stage]));
    };
    if maps.is_empty() && out.format.dtype == format.dtype && !out.format.is_planar() {
        rows.for_each(|(i, y)| read(y, &mut out.bytes[i * out.format.row_stride..]));
        return Ok(());
    }
    let mut picked = Buffer::scratch(shape.width * size);
    stream(isa, shape, maps, out, |row, emit| {
        for (i, y) in rows {
            read(y, picked.bytes_mut());
            widen(isa, format.dtype, picked.bytes(), row.reset(shape.channels, false));
            emit(i, row);
        }
    });
    Ok(())
}
