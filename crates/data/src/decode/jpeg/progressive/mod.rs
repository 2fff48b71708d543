//! Decodes any rectangle of a progressive file.
//!
//! Every scan is read to its end, so that a file that was cut short is refused whatever the rectangle. Outside the
//! rectangle, a block keeps only which of its coefficients are not zero.

mod blocks;
mod scans;

use super::header::{Header, JpegFile};
use super::mcus::start_of_block;
use super::planes::Planes;
use crate::array::{Buffer, Fault, Pool, Region, Tensor};
use crate::decode::partial::PartialDecoder;
use crate::decode::picture::{DecodeRequest, damaged};
use crate::decode::upright::{Orientation, UprightRows};
use crate::kernels::jpeg::idct::{GROUP, Group};
use crate::kernels::jpeg::shifts::with_fast_shifts;
use crate::kernels::simd::Isa;
use blocks::{AcScan, Bits, Words};
use scans::Layer;
use std::ops::Range;

/// One component's coefficients, in the wanted blocks.
struct Coefficients {
    /// The rows and the columns of those blocks.
    wanted: [Range<usize>; 2],
    groups_in_row: usize,
    /// Row by row. The last group takes what is written to all other blocks.
    groups: Buffer,
}

impl Coefficients {
    fn new(wanted: [Range<usize>; 2], pool: &Pool) -> Coefficients {
        let groups_in_row = wanted[1].len().div_ceil(GROUP);
        let mut groups = pool.take((wanted[0].len() * groups_in_row + 2) * size_of::<Group>());
        groups.bytes_mut().fill(0);
        Coefficients { wanted, groups_in_row, groups }
    }

    /// The coefficients from a block's first on, and whether it is wanted.
    #[inline(always)]
    fn block(&mut self, row: usize, column: usize) -> Option<(&mut Group, bool)> {
        let [rows, columns] = &self.wanted;
        let all: &mut [i16] = self.groups.elements_mut();
        if rows.contains(&row) && columns.contains(&column) {
            let column = (row - rows.start) * self.groups_in_row * GROUP + column - columns.start;
            Some((all.get_mut(start_of_block(column)..)?.first_chunk_mut()?, true))
        } else {
            Some((all.last_chunk_mut()?, false))
        }
    }

    fn row(&mut self, row: usize) -> &mut [Group] {
        let groups = self.groups.elements_mut().as_chunks_mut().0;
        &mut groups[(row - self.wanted[0].start) * self.groups_in_row..][..self.groups_in_row]
    }
}

/// A scan's bits, from one restart marker to the next.
struct Intervals<'a> {
    layer: &'a Layer,
    bits: Bits<'a>,
    current: usize,
    mcus_left: usize,
}

impl<'a> Intervals<'a> {
    fn of(layer: &'a Layer) -> Intervals<'a> {
        let mcus_left = if layer.restart_interval == 0 { usize::MAX } else { layer.restart_interval };
        Intervals { layer, bits: Bits::at(layer.data.bytes(), 0), current: 0, mcus_left }
    }

    /// `None` if reading has gone past it.
    #[inline(always)]
    fn end(&self) -> Option<usize> {
        self.layer.data.end_of(self.current).filter(|&end| self.bits.position() <= end)
    }

    /// Begins an MCU, and tells whether that is the first after a marker.
    #[inline(always)]
    fn restarts(&mut self) -> Option<bool> {
        let restarts = self.mcus_left == 0;
        if restarts {
            self.bits = Bits::at(self.layer.data.bytes(), self.end()? / 8);
            self.current += 1;
            self.mcus_left = self.layer.restart_interval;
        }
        self.mcus_left -= 1;
        Some(restarts)
    }
}

pub struct Progressive {
    header: Header,
    layers: Vec<Layer>,
}

impl Progressive {
    /// `None` if a scan is lacking or unusual.
    pub fn open(parsed: JpegFile, request: DecodeRequest) -> Option<Progressive> {
        let layers = scans::read(request.isa, request.pool, &parsed.header, parsed.scan_header, parsed.rest)?;
        Some(Progressive { header: parsed.header, layers })
    }

    #[inline(always)]
    fn read_dc(&self, layer: &Layer, coefficients: &mut [Coefficients]) -> Option<()> {
        let words: Vec<_> = layer.components.iter().map(|(_, code)| code.as_ref().map(Words::of)).collect();
        // In a scan of one component, each block is an MCU.
        let is_interleaved = layer.components.len() > 1;
        let [rows, columns] =
            if is_interleaved { self.header.mcus() } else { self.header.blocks(layer.components[0].0) };
        let mut intervals = Intervals::of(layer);
        let mut predictors = [0; 3];
        for row in 0..rows {
            for column in 0..columns {
                if intervals.restarts()? {
                    predictors = [0; 3];
                }
                for (&(component, _), words) in layer.components.iter().zip(&words) {
                    let [down, across] = if is_interleaved { self.header.components[component].blocks } else { [1, 1] };
                    for y in row * down..(row + 1) * down {
                        for x in column * across..(column + 1) * across {
                            let (out, _) = coefficients[component].block(y, x)?;
                            match words {
                                Some(words) => {
                                    intervals.bits.first_dc(words, &mut predictors[component], layer.lowest_bit, out)?
                                }
                                None => intervals.bits.refine_dc(layer.lowest_bit, out)?,
                            }
                        }
                    }
                }
            }
        }
        intervals.end().map(drop)
    }

    #[inline(always)]
    fn read_ac(&self, layer: &Layer, coefficients: &mut Coefficients, nonzero: &mut [u64]) -> Option<()> {
        let (component, code) = &layer.components[0];
        let words = Words::of(code.as_ref()?);
        let mut scan =
            AcScan { words: &words, places: layer.places.clone(), lowest_bit: layer.lowest_bit, empty_blocks: 0 };
        let mut intervals = Intervals::of(layer);
        for (row, nonzero) in nonzero.chunks_exact_mut(self.header.blocks(*component)[1]).enumerate() {
            for (column, nonzero) in nonzero.iter_mut().enumerate() {
                if intervals.restarts()? {
                    scan.empty_blocks = 0;
                }
                let (out, is_wanted) = coefficients.block(row, column)?;
                match layer.refines {
                    true => scan.refine(&mut intervals.bits, nonzero, out, is_wanted)?,
                    false => scan.first(&mut intervals.bits, nonzero, out)?,
                }
            }
        }
        intervals.end().map(drop)
    }

    fn read(&self, isa: Isa, coefficients: &mut [Coefficients]) -> Option<()> {
        let blocks = |component| self.header.blocks(component).iter().product();
        let mut nonzero: Vec<Vec<u64>> = (0..coefficients.len()).map(|component| vec![0; blocks(component)]).collect();
        self.layers.iter().try_for_each(|layer| {
            let first = layer.components[0].0;
            with_fast_shifts(
                isa,
                #[inline(always)]
                || match layer.places.start {
                    0 => self.read_dc(layer, coefficients),
                    _ => self.read_ac(layer, &mut coefficients[first], &mut nonzero[first]),
                },
            )
        })
    }
}

impl PartialDecoder for Progressive {
    fn shape(&self) -> [usize; 3] {
        self.header.shape()
    }

    fn decode_part(&self, wanted: Region, turn: Orientation, request: DecodeRequest) -> Result<Tensor, Fault> {
        let mut out = UprightRows::new(wanted.size, self.header.components.len(), turn, request)?;
        let mut planes = Planes::new(request.isa, &self.header, wanted);
        let mcus = planes.mcus.clone();
        let blocks_of = |[down, across]: [usize; 2]| {
            [mcus[0].start * down..mcus[0].end * down, mcus[1].start * across..mcus[1].end * across]
        };
        let components = &self.header.components;
        let mut coefficients: Vec<_> =
            components.iter().map(|component| Coefficients::new(blocks_of(component.blocks), request.pool)).collect();
        self.read(request.isa, &mut coefficients).ok_or_else(|| damaged("JPEG", "its data is invalid"))?;
        for row in mcus[0].clone() {
            for (index, (component, coefficients)) in components.iter().zip(&mut coefficients).enumerate() {
                for y in row * component.blocks[0]..(row + 1) * component.blocks[0] {
                    planes.transform_blocks(index, [y, 0], coefficients.row(y));
                }
            }
            planes.finish_row(row, &mut out);
        }
        Ok(out.finish())
    }
}
