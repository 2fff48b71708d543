//! Decodes any rectangle of a baseline file.

use super::entries::EntryPoints;
use super::entropy::{BATCH, HuffmanTables, ScanReader};
use super::header::{Header, JpegFile};
use super::planes::Planes;
use super::scan::Scan;
use crate::array::{Buffer, DType, Decoded, Deferred, Fault, Pool, Region};
use crate::decode::picture::{DecodeRequest, damaged};
use crate::kernels::jpeg::idct::Group;
use crate::kernels::simd::Isa;

pub struct Baseline {
    header: Header,
    scan: Scan,
    entry_points: Option<EntryPoints>,
    isa: Isa,
    pool: Pool,
    channels: usize,
}

impl Baseline {
    /// Refuses a truncated file. A table of entry points that does not parse is left out.
    pub fn open(parsed: JpegFile, request: DecodeRequest, entry_points: Option<&[u8]>) -> Result<Baseline, Fault> {
        let JpegFile { header, rest } = parsed;
        let DecodeRequest { isa, pool, channels } = request;
        let scan = Scan::read(rest, pool);
        // Some cameras write no end marker. Then only the last block can tell that nothing is lost.
        let has_all_blocks = || {
            let tables = HuffmanTables::new(isa, &header);
            ScanReader::new(isa, &header, &scan, &tables)?.skip_to(header.mcus().iter().product())
        };
        if !scan.is_closed && has_all_blocks().is_none() {
            return Err(damaged("JPEG", "its data ends early"));
        }
        let entry_points = entry_points.and_then(|table| EntryPoints::parse(table, header.mcus()));
        Ok(Baseline { header, scan, entry_points, isa, pool: pool.clone(), channels })
    }

    pub fn survey(&self, budget: usize) -> Option<Vec<u8>> {
        let tables = HuffmanTables::new(self.isa, &self.header);
        EntryPoints::survey(ScanReader::new(self.isa, &self.header, &self.scan, &tables)?, self.header.mcus(), budget)
    }

    /// `None` if there is damage in or above the MCU rows that `wanted` needs.
    fn fill(&self, wanted: Region, pixels: &mut [u8]) -> Option<()> {
        let mut planes = Planes::new(self.isa, &self.header, wanted);
        let [rows, columns] = planes.mcus.clone();
        let row_len = self.header.mcus()[1];
        let tables = HuffmanTables::new(self.isa, &self.header);
        let mut reader = ScanReader::new(self.isa, &self.header, &self.scan, &tables)?;
        let mut coefficients = Buffer::zeroed(reader.groups() * size_of::<Group>());
        let groups: &mut [Group] = coefficients.elements_mut().as_chunks_mut().0;
        for row in rows.clone() {
            let first = row * row_len + columns.start;
            let entry = self.entry_points.as_ref().map(|points| points.before(first));
            if let Some(place) = entry.filter(|place| place.mcu > reader.place().mcu) {
                reader.jump_to(place);
            }
            reader.skip_to(first)?;
            for column in columns.clone().step_by(BATCH) {
                let count = BATCH.min(columns.end - column);
                reader.decode(count, groups)?;
                planes.transform([row, column], count, groups);
            }
            planes.finish_row(row, pixels);
        }
        match &self.entry_points {
            Some(points) => (rows.end <= points.sound_rows).then_some(()),
            None => reader.skip_to(rows.end * row_len),
        }
    }
}

impl Deferred for Baseline {
    fn decode(&self, wanted: Region) -> Result<Decoded, Fault> {
        let request = DecodeRequest { isa: self.isa, pool: &self.pool, channels: self.channels };
        let mut pixels = request.used_room(DType::U8, [wanted.size[0], wanted.size[1], self.header.shape()[2]])?;
        self.fill(wanted, pixels.buffer.bytes_mut()).ok_or_else(|| damaged("JPEG", "its data is invalid"))?;
        Ok(Decoded { region: wanted, pixels })
    }
}
