//! Whether a progressive file has all its scans. The library takes one that was cut short for a blurred picture.

use super::segments::{self, END_OF_IMAGE, PROGRESSIVE_FRAME, START_OF_SCAN, end_of_data};

/// No Huffman code is all ones, so a decoder that reads on into this fails.
const NO_CODE: [[u8; 2]; 32] = [[0xFF, 0]; 32];

/// For each component's name, the coefficients whose last bit has come.
struct Progress(Vec<(u8, u64)>);

impl Progress {
    fn add_scan(&mut self, header: &[u8]) -> Option<()> {
        let (components, &[first, last, bits]) = header.get(1..)?.split_last_chunk()?;
        let band = (first..=last.min(63)).fold(0, |band, coefficient| band | 1 << coefficient);
        for (name, finished) in &mut self.0 {
            let is_scanned = components.iter().step_by(2).any(|other| other == name);
            *finished |= if is_scanned && bits & 15 == 0 { band } else { 0 };
        }
        Some(())
    }
}

pub fn is_progressive(file: &[u8]) -> bool {
    let mut found = false;
    segments::walk(file, |marker, _| {
        found |= marker == PROGRESSIVE_FRAME;
        Some(())
    });
    found
}

/// A copy in which the library cannot read past the last scan's data unnoticed. `None` if a whole scan is lacking.
pub fn guarded(file: &[u8]) -> Option<Vec<u8>> {
    let mut progress = Progress(Vec::new());
    let mut rest = segments::walk(file, |marker, body| {
        if marker == PROGRESSIVE_FRAME {
            progress.0 = body.get(6..)?.iter().step_by(3).map(|&name| (name, 0)).collect();
        }
        if marker == START_OF_SCAN { progress.add_scan(body) } else { Some(()) }
    })?;
    rest = &rest[end_of_data(rest)..];
    while progress.0.iter().any(|&(_, finished)| finished != u64::MAX) {
        let at = rest.windows(2).position(|pair| pair[0] == 0xFF && !matches!(pair[1], 0 | 0xFF))?;
        let &[_, marker, high, low] = rest[at..].first_chunk().filter(|segment| segment[1] != END_OF_IMAGE)?;
        let body;
        (body, rest) = rest[at + 4..].split_at_checked(usize::from(u16::from_be_bytes([high, low])).checked_sub(2)?)?;
        if marker == START_OF_SCAN {
            progress.add_scan(body)?;
            rest = &rest[end_of_data(rest)..];
        }
    }
    Some([&file[..file.len() - rest.len()], NO_CODE.as_flattened(), &[0xFF, END_OF_IMAGE]].concat())
}
