//! The marked segments that come before a scan.

pub const BASELINE_FRAME: u8 = 0xC0;
pub const EXTENDED_FRAME: u8 = 0xC1;
pub const PROGRESSIVE_FRAME: u8 = 0xC2;
pub const HUFFMAN_TABLES: u8 = 0xC4;
pub const FIRST_RESTART: u8 = 0xD0;
pub const LAST_RESTART: u8 = 0xD7;
pub const START_OF_IMAGE: u8 = 0xD8;
pub const END_OF_IMAGE: u8 = 0xD9;
pub const START_OF_SCAN: u8 = 0xDA;
pub const QUANTISATION_TABLES: u8 = 0xDB;
pub const RESTART_INTERVAL: u8 = 0xDD;
pub const JFIF: u8 = 0xE0;
pub const ADOBE: u8 = 0xEE;
pub const LAST_APPLICATION: u8 = 0xEF;
pub const COMMENT: u8 = 0xFE;

/// Calls `visit` with each marker and its body, up to the first scan's header, and returns what follows that.
/// Bytes between segments are passed over.
pub fn walk<'a>(file: &'a [u8], visit: impl FnMut(u8, &'a [u8]) -> Option<()>) -> Option<&'a [u8]> {
    walk_on(file.strip_prefix(&[0xFF, START_OF_IMAGE])?, visit)
}

/// As [`walk`], from within a file up to the next scan's header.
pub fn walk_on<'a>(mut rest: &'a [u8], mut visit: impl FnMut(u8, &'a [u8]) -> Option<()>) -> Option<&'a [u8]> {
    loop {
        let at = rest.windows(2).position(|pair| pair[0] == 0xFF && !matches!(pair[1], 0 | 0xFF))?;
        let &[_, marker, high, low] = rest[at..].first_chunk()?;
        // A second start is a thumbnail's, reached through a damaged length.
        if marker < BASELINE_FRAME || (FIRST_RESTART..=END_OF_IMAGE).contains(&marker) {
            return None;
        }
        let body;
        (body, rest) = rest[at + 4..].split_at_checked(usize::from(u16::from_be_bytes([high, low])).checked_sub(2)?)?;
        visit(marker, body)?;
        if marker == START_OF_SCAN {
            return Some(rest);
        }
    }
}

/// Where the coded data at the start of `rest` ends.
pub fn end_of_data(rest: &[u8]) -> usize {
    let is_marker = |&at: &usize| !matches!(rest.get(at + 1), Some(0 | 0xFF | FIRST_RESTART..=LAST_RESTART));
    let marker = memchr::memchr_iter(0xFF, rest).find(is_marker).unwrap_or(rest.len());
    // Any marker may have more bytes of 0xFF before it.
    rest[..marker].iter().rposition(|&byte| byte != 0xFF).map_or(0, |last| last + 1)
}

/// A download that broke off can leave zeros, which would read as blocks. A few may be real ones.
pub fn without_zeros_at_end(file: &[u8]) -> &[u8] {
    match file.iter().rposition(|&byte| byte != 0) {
        // The zero after 0xFF is no data.
        Some(last) if file.len() - last > 16 => &file[..last + 1 + usize::from(file[last] == 0xFF)],
        _ => file,
    }
}

/// A copy with nothing between its segments, if the file has anything there.
pub fn without_padding(file: &[u8]) -> Option<Vec<u8>> {
    let mut copy = vec![0xFF, START_OF_IMAGE];
    let scans = walk(file, |marker, body| {
        copy.extend([[0xFF, marker], (body.len() as u16 + 2).to_be_bytes()].as_flattened());
        copy.extend(body);
        Some(())
    })?;
    (copy.len() + scans.len() < file.len()).then(|| [&copy, scans].concat())
}
