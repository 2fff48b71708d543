//! Decodes any rectangle of a baseline file.

use super::entries::EntryPoints;
use super::entropy::{HuffmanTables, ScanReader};
use super::header::{Header, JpegFile};
use super::mcus::{BATCH, Batch, McuReader};
use super::planes::Planes;
use super::scan::Scan;
use super::streams::{self, StreamReader};
use crate::array::{Buffer, Fault, Region, Tensor};
use crate::decode::partial::PartialDecoder;
use crate::decode::picture::{DecodeRequest, damaged};
use crate::decode::upright::{Orientation, UprightRows};
use crate::kernels::simd::Isa;

pub struct Baseline {
    header: Header,
    scan: Scan,
    entry_points: Option<EntryPoints>,
}

impl Baseline {
    /// Refuses a truncated file. A table of entry points that does not parse is left out.
    pub fn open(parsed: JpegFile, request: DecodeRequest, entry_points: Option<&[u8]>) -> Result<Baseline, Fault> {
        let JpegFile { header, rest, .. } = parsed;
        let scan = Scan::read(request.isa, rest, request.pool);
        // Some cameras write no end marker. Then only the last block can tell that nothing is lost.
        let has_all_blocks = || {
            let tables = HuffmanTables::new(request.isa, &header);
            ScanReader::new(request.isa, &header, &scan, &tables)?.skip_to(header.mcus().iter().product())
        };
        if !scan.is_closed && has_all_blocks().is_none() {
            return Err(damaged("JPEG", "its data ends early"));
        }
        let entry_points = entry_points.and_then(|table| EntryPoints::parse(table, header.mcus()));
        Ok(Baseline { header, scan, entry_points })
    }

    pub fn survey(&self, isa: Isa, budget: usize) -> Option<Vec<u8>> {
        let tables = HuffmanTables::new(isa, &self.header);
        EntryPoints::survey(ScanReader::new(isa, &self.header, &self.scan, &tables)?, self.header.mcus(), budget)
    }

    /// `None` if there is damage in or above the MCU rows that the planes need.
    fn fill(&self, mut reader: impl McuReader, planes: &mut Planes, out: &mut UprightRows) -> Option<()> {
        let [rows, columns] = planes.mcus.clone();
        let row_len = self.header.mcus()[1];
        let mut memory = Buffer::scratch(size_of::<Batch>());
        let batch: &mut Batch = bytemuck::from_bytes_mut(memory.bytes_mut());
        batch.as_flattened_mut()[..BATCH * 64 * self.header.blocks_in_mcu()].fill(0);
        for row in rows.clone() {
            let first = row * row_len + columns.start;
            if let Some(points) = &self.entry_points {
                reader.jump_ahead(points.before(first));
            }
            reader.skip_to(first)?;
            for column in columns.clone().step_by(BATCH) {
                let count = BATCH.min(columns.end - column);
                reader.decode(count, batch)?;
                planes.transform([row, column], count, batch);
            }
            planes.finish_row(row, out);
        }
        match &self.entry_points {
            Some(points) => (rows.end <= points.sound_rows).then_some(()),
            None => reader.skip_to(rows.end * row_len),
        }
    }

    pub(super) fn fill_in_streams(&self, isa: Isa, wanted: Region, out: &mut UprightRows) -> Option<()> {
        let mut planes = Planes::new(isa, &self.header, wanted);
        let goal = planes.mcus[0].end * self.header.mcus()[1];
        self.fill(StreamReader::new(isa, &self.header, &self.scan, goal)?, &mut planes, out)
    }

    pub(super) fn fill_in_order(&self, isa: Isa, wanted: Region, out: &mut UprightRows) -> Option<()> {
        let tables = HuffmanTables::new(isa, &self.header);
        let reader = ScanReader::new(isa, &self.header, &self.scan, &tables)?;
        self.fill(reader, &mut Planes::new(isa, &self.header, wanted), out)
    }

    /// Streams read whole rows, of which entry points can spare the sides.
    fn suits_streams(&self, wanted: Region) -> bool {
        let is_narrow = 3 * wanted.size[1] < 2 * self.header.size[1];
        streams::are_faster(&self.header, &self.scan) && !(is_narrow && self.entry_points.is_some())
    }
}

impl PartialDecoder for Baseline {
    fn shape(&self) -> [usize; 3] {
        self.header.shape()
    }

    fn reads_most_of_the_file(&self) -> bool {
        false
    }

    fn decode_part(&self, wanted: Region, turn: Orientation, request: DecodeRequest) -> Result<Tensor, Fault> {
        let mut out = UprightRows::new(wanted.size, self.header.components.len(), turn, request)?;
        if !self.suits_streams(wanted) || self.fill_in_streams(request.isa, wanted, &mut out).is_none() {
            self.fill_in_order(request.isa, wanted, &mut out).ok_or_else(|| damaged("JPEG", "its data is invalid"))?;
        }
        Ok(out.finish())
    }
}
