//! Entry points: places at which reading can start, evenly spaced among a scan's MCUs.
//!
//! They are stored as packed bits, the lowest first: the count of sound MCU rows (16 bits), the spacing (32), and for
//! each of four fields its width (6) and least value (32). Then, for each point, the fields less their least values.
//! The fields are the bits since the last point, and the three DC predictors.

use super::entropy::ScanReader;
use super::mcus::{McuReader, ScanPosition};

const HEAD_BITS: usize = 16 + 32 + 4 * (6 + 32);

pub struct EntryPoints {
    /// How many MCU rows lie above the first damage.
    pub sound_rows: usize,
    spacing: usize,
    /// From the scan's start on.
    places: Vec<ScanPosition>,
}

#[derive(Default)]
struct Packer {
    bytes: Vec<u8>,
    len: usize,
}

impl Packer {
    fn put(&mut self, value: u32, width: u32) {
        let at = self.len / 8;
        let shifted = u64::from(value) << (self.len % 8);
        self.len += width as usize;
        self.bytes.resize(self.len.div_ceil(8), 0);
        self.bytes[at..].iter_mut().zip(shifted.to_le_bytes()).for_each(|(byte, bits)| *byte |= bits);
    }
}

/// `None` if it takes more than `budget` bytes.
fn pack(sound_rows: usize, spacing: usize, places: &[ScanPosition], budget: usize) -> Option<Vec<u8>> {
    let fields = |pair: &[ScanPosition]| {
        let [y, cb, cr] = pair[1].predictors;
        Some([i32::try_from(pair[1].bit - pair[0].bit).ok()?, y, cb, cr])
    };
    let points: Vec<[i32; 4]> = places.windows(2).map(fields).collect::<Option<_>>()?;
    let ranges = [0, 1, 2, 3].map(|field| {
        let values = || points.iter().map(|point| point[field]);
        let least = values().min().unwrap_or(0);
        let most = values().max().unwrap_or(0);
        // A point takes at least a bit, so that a table's length bounds their count.
        (least, (32 - most.abs_diff(least).leading_zeros()).max((field == 0).into()))
    });
    let point_bits: usize = ranges.iter().map(|&(_, width)| width as usize).sum();
    if HEAD_BITS + points.len() * point_bits > 8 * budget {
        return None;
    }
    let mut packer = Packer::default();
    packer.put(sound_rows as u32, 16);
    packer.put(spacing as u32, 32);
    for (least, width) in ranges {
        packer.put(width, 6);
        packer.put(least as u32, 32);
    }
    for (value, &(least, width)) in points.as_flattened().iter().zip(ranges.iter().cycle()) {
        packer.put(value.abs_diff(least), width);
    }
    Some(packer.bytes)
}

impl EntryPoints {
    /// Reads the whole scan, and stores as many points as fit `budget` bytes.
    pub fn survey(mut reader: ScanReader, [rows, columns]: [usize; 2], budget: usize) -> Option<Vec<u8>> {
        // Far fewer points than this fit, so closer candidates would only take memory.
        let closest = (rows * columns).div_ceil(2 * budget.max(1));
        let mut places = Vec::new();
        let mut read_row = |row: usize| {
            for mcu in ((row * columns).next_multiple_of(closest)..(row + 1) * columns).step_by(closest) {
                reader.skip_to(mcu)?;
                places.push(reader.place());
            }
            reader.skip_to((row + 1) * columns)
        };
        let sound_rows = (0..rows).take_while(|&row| read_row(row).is_some()).count();
        places.retain(|place| place.mcu < sound_rows * columns);
        (1..=places.len().max(1)).find_map(|step| {
            let chosen: Vec<ScanPosition> = places.iter().copied().step_by(step).collect();
            pack(sound_rows, step * closest, &chosen, budget)
        })
    }

    /// `None` if the bytes are no table for this many MCUs.
    pub fn parse(table: &[u8], [rows, columns]: [usize; 2]) -> Option<EntryPoints> {
        let padded = [table, &[0; 8]].concat();
        let mut position = 0;
        let mut take = |width: u32| {
            let word = u64::from_le_bytes(*padded.get(position / 8..)?.first_chunk()?) >> (position % 8);
            position += width as usize;
            (width <= 32 && position <= 8 * table.len()).then(|| (word & ((1 << width) - 1)) as u32)
        };
        let sound_rows = take(16)? as usize;
        let spacing = take(32)? as usize;
        let mut range = || Some((take(6)?, take(32)?));
        let ranges = [range()?, range()?, range()?, range()?];
        if sound_rows > rows || spacing == 0 || ranges[0].0 == 0 {
            return None;
        }
        let mut places = vec![ScanPosition::default()];
        let mut bit = 0usize;
        for mcu in (0..sound_rows * columns).step_by(spacing).skip(1) {
            let mut field = |n: usize| Some(take(ranges[n].0)?.wrapping_add(ranges[n].1));
            bit = bit.checked_add(field(0)? as usize)?;
            places.push(ScanPosition { mcu, bit, predictors: [field(1)? as i32, field(2)? as i32, field(3)? as i32] });
        }
        (position.div_ceil(8) == table.len()).then_some(EntryPoints { sound_rows, spacing, places })
    }

    /// The last point that is not after `mcu`.
    pub fn before(&self, mcu: usize) -> ScanPosition {
        self.places[(mcu / self.spacing).min(self.places.len() - 1)]
    }
}
