//! The samples of the latest MCU rows, and how they become pixels.

use super::header::Header;
use super::mcus::{BATCH, SLOTS};
use crate::array::{Buffer, Region};
use crate::decode::upright::UprightRows;
use crate::kernels::jpeg::colour::{RUN, to_rgb};
use crate::kernels::jpeg::idct::{BLOCK_STEP, GROUP, Group, inverse_transform};
use crate::kernels::jpeg::upsample::{double_across, double_down, quadruple_across};
use crate::kernels::simd::Isa;
use std::ops::Range;

/// Room before a row's first sample, for its left neighbour.
const MARGIN: usize = 64;

/// One component's rows, in a ring.
struct Plane {
    samples: Buffer,
    stride: usize,
    /// A power of two.
    rows: usize,
    blocks: [usize; 2],
    steps: Group,
}

impl Plane {
    fn start_of(&self, row: usize) -> usize {
        (row & (self.rows - 1)) * self.stride + MARGIN
    }

    /// The samples from `before` places to the left of `column`.
    fn row(&self, row: usize, column: usize, before: usize) -> &[u8] {
        &self.samples.bytes()[self.start_of(row) + column - before..]
    }
}

pub struct Planes {
    isa: Isa,
    planes: Vec<Plane>,
    is_rgb: bool,
    subsampling: [usize; 2],
    /// Along which axes a pixel depends on two chroma samples.
    blends: [bool; 2],
    chroma_size: [usize; 2],
    wanted: Region,
    /// The rows and columns of the MCUs that the wanted pixels depend on.
    pub mcus: [Range<usize>; 2],
    /// A row of Cb and one of Cr, at full resolution.
    upsampled: Buffer,
}

impl Planes {
    pub fn new(isa: Isa, header: &Header, wanted: Region) -> Planes {
        let subsampling = header.subsampling();
        let blends = subsampling.map(|factor| factor == 2);
        let mcus = [0, 1].map(|axis| {
            let pixels = wanted.along(axis);
            let reach = usize::from(blends[axis]);
            let side = 8 * subsampling[axis];
            pixels.start.saturating_sub(reach) / side..(pixels.end + reach).min(header.size[axis]).div_ceil(side)
        });
        let planes = header.components.iter().map(|component| {
            let [down, across] = component.blocks;
            let stride = MARGIN + (8 * across * mcus[1].len()).next_multiple_of(RUN) + 2 * RUN;
            let rows = 8 * down * (1 + usize::from(blends[0]));
            let mut steps = [0; 64 * GROUP];
            for (&slot, step) in SLOTS.iter().zip(component.steps) {
                (0..GROUP).for_each(|block| steps[BLOCK_STEP * block + usize::from(slot)] = step as i16);
            }
            Plane { samples: Buffer::scratch(rows * stride), stride, rows, blocks: component.blocks, steps }
        });
        Planes {
            isa,
            planes: planes.collect(),
            is_rgb: header.is_rgb,
            subsampling,
            blends,
            chroma_size: [0, 1].map(|axis| header.size[axis].div_ceil(subsampling[axis])),
            wanted,
            mcus,
            upsampled: Buffer::scratch(2 * (wanted.size[1].next_multiple_of(RUN) + RUN)),
        }
    }

    /// Takes blocks that lie side by side, from this row of the component's and this column of those that are needed.
    /// It leaves their groups cleared.
    pub fn transform_blocks(&mut self, component: usize, [row, column]: [usize; 2], groups: &mut [Group]) {
        let plane = &mut self.planes[component];
        let start = plane.start_of(8 * row) + 8 * column;
        inverse_transform(self.isa, groups, &plane.steps, &mut plane.samples.bytes_mut()[start..], plane.stride);
    }

    /// Takes the batch of MCUs that starts at this row and column, and leaves its groups cleared.
    pub fn transform(&mut self, [row, column]: [usize; 2], count: usize, mut groups: &mut [Group]) {
        for component in 0..self.planes.len() {
            let [down, across] = self.planes[component].blocks;
            for y in 0..down {
                let line;
                (line, groups) = groups.split_at_mut(across * BATCH / GROUP);
                let corner = [row * down + y, across * (column - self.mcus[1].start)];
                self.transform_blocks(component, corner, &mut line[..(across * count).div_ceil(GROUP)]);
            }
        }
    }

    /// Once an MCU row is transformed, writes the wanted rows that waited for it.
    pub fn finish_row(&mut self, row: usize, out: &mut UprightRows) {
        if self.blends[1] {
            self.repeat_edges(row);
        }
        let rows = self.wanted.along(0);
        let side = 8 * self.subsampling[0];
        let lag = usize::from(self.blends[0]);
        let end = if row + 1 == self.mcus[0].end { rows.end } else { rows.end.min((row + 1) * side - lag) };
        for y in rows.start.max((row * side).saturating_sub(lag))..end {
            self.write_row(y, out.row(y - rows.start));
        }
    }

    /// Beyond the picture's sides, chroma repeats. Where the MCUs end before a side, no wanted pixel looks there.
    fn repeat_edges(&mut self, row: usize) {
        let width = self.chroma_size[1].min(8 * self.mcus[1].end) - 8 * self.mcus[1].start;
        for plane in &mut self.planes[1..] {
            for y in 8 * row..8 * row + 8 {
                let start = plane.start_of(y);
                let samples = plane.samples.bytes_mut();
                (samples[start - 1], samples[start + width]) = (samples[start], samples[start + width - 1]);
            }
        }
    }

    fn write_row(&mut self, y: usize, out: &mut [u8]) {
        let [down, across] = self.subsampling;
        let width = self.wanted.size[1];
        let x = self.wanted.corner[1] - 8 * across * self.mcus[1].start;
        let luma = self.planes[0].row(y, x, 0);
        let [_, cb, cr] = &self.planes[..] else { return out[..width].copy_from_slice(&luma[..width]) };
        if self.is_rgb {
            let pixels = out.as_chunks_mut::<3>().0[..width].iter_mut();
            let colours = luma.iter().zip(cb.row(y, x, 0)).zip(cr.row(y, x, 0));
            return pixels.zip(colours).for_each(|(pixel, ((&red, &green), &blue))| *pixel = [red, green, blue]);
        }
        if self.subsampling == [1, 1] {
            return to_rgb(self.isa, [luma, cb.row(y, x, 0), cr.row(y, x, 0)], width, out);
        }
        let near = y / down;
        let column = x / across;
        let phase = x % across;
        let is_lower = y % 2 == 1;
        let far = if is_lower { (near + 1).min(self.chroma_size[0] - 1) } else { near.saturating_sub(1) };
        let half = self.upsampled.bytes().len() / 2;
        let (blue, red) = self.upsampled.bytes_mut().split_at_mut(half);
        for (plane, full) in [(cb, &mut *blue), (cr, &mut *red)] {
            let full = &mut full[..(phase + width).next_multiple_of(RUN)];
            let row = |row: usize| plane.row(row, column, usize::from(self.blends[1]));
            match across {
                1 => double_down(self.isa, row(near), row(far), is_lower, full),
                2 => double_across(self.isa, row(near), self.blends[0].then(|| row(far)), full),
                _ => quadruple_across(self.isa, row(near), full),
            }
        }
        to_rgb(self.isa, [luma, &blue[phase..], &red[phase..]], width, out);
    }
}
