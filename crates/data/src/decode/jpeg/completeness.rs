//! Whether a file for the library has all its scans. The library takes one that was cut short for a blurred picture.

use super::segments::{self, *};

/// No Huffman code is all ones, so a decoder that reads on into this fails.
const NO_CODE: [[u8; 2]; 32] = [[0xFF, 0]; 32];

struct Component {
    name: u8,
    /// How many of its blocks an MCU has, down and across.
    blocks: [usize; 2],
    /// The coefficients whose last bit has come.
    finished: u64,
}

/// What the segments so far have said.
#[derive(Default)]
struct Progress {
    is_progressive: bool,
    size: [usize; 2],
    components: Vec<Component>,
    restart_interval: usize,
    /// In the latest scan.
    mcus: usize,
}

impl Progress {
    fn read(&mut self, marker: u8, body: &[u8]) -> Option<()> {
        match marker {
            BASELINE_FRAME | EXTENDED_FRAME | PROGRESSIVE_FRAME => {
                let (&[_, a, b, c, d, _], components) = body.split_first_chunk()?;
                let component = |&[name, sampling, _]: &[u8; 3]| Component {
                    name,
                    blocks: [sampling & 15, sampling >> 4].map(usize::from),
                    finished: 0,
                };
                self.is_progressive = marker == PROGRESSIVE_FRAME;
                self.size = [[a, b], [c, d]].map(|side| u16::from_be_bytes(side).into());
                self.components = components.as_chunks().0.iter().map(component).collect();
            }
            RESTART_INTERVAL => self.restart_interval = u16::from_be_bytes(*body.first_chunk()?).into(),
            START_OF_SCAN => self.add_scan(body)?,
            _ => {}
        }
        Some(())
    }

    fn add_scan(&mut self, header: &[u8]) -> Option<()> {
        let (scanned, &[first, last, bits]) = header.get(1..)?.split_last_chunk()?;
        let finished = match (self.is_progressive, bits & 15) {
            (false, _) => u64::MAX,
            (true, 0) => (first..=last.min(63)).fold(0, |all, coefficient| all | 1 << coefficient),
            (true, _) => 0,
        };
        let is_scanned = |component: &Component| scanned.iter().step_by(2).any(|&name| name == component.name);
        // In a scan of one component, each block is an MCU.
        let alone = self.components.iter().find(|component| scanned.len() == 2 && is_scanned(component));
        let along = |axis: usize| {
            let most = self.components.iter().fold(1, |most, component| component.blocks[axis].max(most));
            (self.size[axis] * alone.map_or(1, |component| component.blocks[axis])).div_ceil(8 * most)
        };
        self.mcus = along(0) * along(1);
        for component in self.components.iter_mut().filter(|component| is_scanned(component)) {
            component.finished |= finished;
        }
        Some(())
    }

    /// Whether the latest scan's data reaches its last restart interval.
    fn has_all_restarts(&self, data: &[u8]) -> bool {
        let is_restart = |&at: &usize| matches!(data.get(at + 1), Some(FIRST_RESTART..=LAST_RESTART));
        let intervals = 1 + memchr::memchr_iter(0xFF, data).filter(is_restart).count();
        self.restart_interval == 0 || intervals >= self.mcus.div_ceil(self.restart_interval)
    }

    fn is_complete(&self) -> bool {
        self.components.iter().all(|component| component.finished == u64::MAX)
    }
}

/// A copy in which the library cannot read past the last scan's data unnoticed. `None` if a scan is lacking, or one of
/// its restart intervals. A file whose header is damaged stays as it is, for the library to tell how.
pub fn guarded(file: &[u8]) -> Option<Vec<u8>> {
    let file = segments::without_zeros_at_end(file);
    let mut progress = Progress::default();
    let Some(mut rest) = segments::walk(file, |marker, body| progress.read(marker, body)) else {
        return Some(file.to_vec());
    };
    loop {
        let data;
        (data, rest) = rest.split_at(end_of_data(rest));
        progress.has_all_restarts(data).then_some(())?;
        if progress.is_complete() {
            return Some([&file[..file.len() - rest.len()], NO_CODE.as_flattened(), &[0xFF, END_OF_IMAGE]].concat());
        }
        rest = segments::walk_on(rest, |marker, body| progress.read(marker, body))?;
    }
}
