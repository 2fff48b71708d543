//! A picture's size, from as little of its file as tells it.

use super::orientation;
use crate::store::file::ReadAt;

const PNG_TAIL: u64 = 4 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StoredSize {
    /// `[height, width]`
    pub size: [usize; 2],
    /// Its orientation tag swaps those.
    pub is_transposed: bool,
}

impl StoredSize {
    pub fn new(size: [usize; 2], orientation: u8) -> Option<StoredSize> {
        (!size.contains(&0)).then_some(StoredSize { size, is_transposed: orientation >= 5 })
    }

    pub fn as_read(self, applies_exif: bool) -> [usize; 2] {
        let [height, width] = self.size;
        if applies_exif && self.is_transposed { [width, height] } else { [height, width] }
    }
}

fn number(bytes: &[u8], at: usize, len: usize, is_big_endian: bool) -> Option<usize> {
    let bytes = bytes.get(at..at + len)?.iter();
    let append = |number: usize, &byte: &u8| number << 8 | usize::from(byte);
    Some(if is_big_endian { bytes.fold(0, append) } else { bytes.rev().fold(0, append) })
}

/// A tag may also follow the pixels, in which case all of the file is needed.
pub fn of_png(head: &[u8], file: Option<&dyn ReadAt>) -> Option<StoredSize> {
    if let Some(file) = file {
        let tail = file.read_up_to(file.len().saturating_sub(PNG_TAIL), PNG_TAIL).ok()?;
        let has = |bytes: &[u8], word: &[u8]| memchr::memmem::find(bytes, word).is_some();
        let may_have_tag = [&b"eXIf"[..], b"exif\0", b"adobe.xmp\0"].iter().any(|word| has(&tail, word));
        (has(head, b"IDAT") && !may_have_tag).then_some(())?;
    }
    StoredSize::new([number(head, 20, 4, true)?, number(head, 16, 4, true)?], orientation::of_png(head))
}

/// Its tags follow the pixels, and its first chunk says whether there are any.
pub fn of_webp(head: &[u8], file: Option<&dyn ReadAt>) -> Option<StoredSize> {
    let read = |at, len| number(head, at, len, false);
    let size = match head.get(12..16)? {
        b"VP8 " => [read(28, 2)? & 0x3FFF, read(26, 2)? & 0x3FFF],
        b"VP8L" => [(read(21, 4)? >> 14 & 0x3FFF) + 1, (read(21, 4)? & 0x3FFF) + 1],
        b"VP8X" if file.is_none() || read(20, 1)? & 0b1100 == 0 => [read(27, 3)? + 1, read(24, 3)? + 1],
        _ => return None,
    };
    StoredSize::new(size, orientation::of_webp(head))
}

pub fn of_bmp(head: &[u8], _: Option<&dyn ReadAt>) -> Option<StoredSize> {
    let read = |at, len| number(head, at, len, false);
    // A height below 0 means that the rows are stored from the top.
    let side = |at| Some((read(at, 4)? as u32).cast_signed().unsigned_abs() as usize);
    StoredSize::new(if read(14, 4)? == 12 { [read(20, 2)?, read(18, 2)?] } else { [side(22)?, side(18)?] }, 1)
}
