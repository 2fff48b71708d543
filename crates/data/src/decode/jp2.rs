//! Where a JPEG 2000 file lies on the map, by GeoJP2 or else by GMLJP2. Its pixels are left to a reader.

use super::directory::{Dialect, Directory};
use super::reader::Reader;
use super::tiff::geo::georeference;
use crate::array::Georeference;
use crate::readers::file::ReaderFile;
use quick_xml::events::Event;
use std::io::{Cursor, Read, Seek, SeekFrom};

/// A `uuid` box that starts so holds a GeoTIFF of one pixel.
const GEO_JP2: &[u8] = b"\xB1\x4B\xF8\xBD\x08\x3D\x4B\x43\xA5\xAE\x8C\xD7\xD5\xA6\xCE\x03";
const MOST_BOXES: usize = 64;
const LARGEST_BOX: u64 = 4 << 20;

/// The contents of the boxes of one type, among those that follow each other in `file`.
fn boxes(mut file: impl Read + Seek, wanted: &[u8; 4]) -> impl Iterator<Item = Vec<u8>> {
    let mut start = 0u64;
    let next = move || {
        let mut header = [0; 16];
        file.seek(SeekFrom::Start(start)).ok()?;
        file.read_exact(&mut header[..8]).ok()?;
        let (len, header_len) = match u32::from_be_bytes(*header.first_chunk()?) {
            1 => {
                (file.read_exact(&mut header[8..]).ok().and(header.last_chunk().copied().map(u64::from_be_bytes))?, 16)
            }
            len => (len.into(), 8),
        };
        // A last box may give no length.
        let content_len = len.checked_sub(header_len)?;
        start = start.checked_add(len)?;
        if header[4..8] != *wanted || content_len > LARGEST_BOX {
            return Some(None);
        }
        let mut content = vec![0; content_len as usize];
        file.read_exact(&mut content).ok().map(|()| Some(content))
    };
    std::iter::from_fn(next).take(MOST_BOXES).flatten()
}

fn of_geotiff(tiff: &[u8], size: [usize; 2]) -> Option<Georeference> {
    let reader = Reader::Memory(tiff);
    let (dialect, first) = Dialect::of(&reader).ok()?;
    georeference(&Directory::read(&reader, dialect, first).ok()?, size)
}

fn two_numbers(text: &str) -> Option<[f64; 2]> {
    let mut numbers = text.split([' ', ',', '\n', '\t', '\r']).filter(|word| !word.is_empty());
    Some([numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?])
}

/// Of its first grid, if north is up in that. Otherwise only EPSG's tables tell which of the map's axes comes first.
fn of_gml(gml: &[u8], size: [usize; 2]) -> Option<Georeference> {
    let mut reader = quick_xml::Reader::from_str(str::from_utf8(gml).ok()?);
    let mut open: Vec<String> = Vec::new();
    let mut epsg = None;
    // The middle of the first pixel, then the step to the next column and to the next row.
    let mut points = Vec::new();
    while points.len() < 3 {
        match reader.read_event().ok()? {
            Event::Start(start) => {
                if let Some(system) = start.try_get_attribute("srsName").ok()? {
                    let code = system.value.rsplit([':', '/', '#']).next()?.parse().ok();
                    epsg = code.filter(|_| system.value.to_lowercase().contains("epsg"));
                }
                open.push(String::from(start.local_name().as_ref()));
            }
            Event::End(_) => _ = open.pop(),
            Event::Text(text) if open.iter().any(|name| name == ["origin", "offsetVector"][points.len().min(1)]) => {
                points.extend(two_numbers(&text));
            }
            Event::Eof => return None,
            _ => {}
        }
    }
    let (x, y, across, down) = match points[..] {
        [[x, y], [across, 0.0], [0.0, down]] | [[y, x], [0.0, across], [down, 0.0]] => (x, y, across, down),
        _ => return None,
    };
    let transform = [[across, 0.0, x - across / 2.0], [0.0, down, y - down / 2.0]];
    (across > 0.0 && down < 0.0).then_some(Georeference { size, transform, epsg })
}

/// For a file that starts so. `None` if it is no JP2, or says nothing of a map.
pub fn georeference_of(file: &ReaderFile, start: &[u8]) -> Option<Georeference> {
    start.get(4..8).filter(|name| *name == b"jP  ")?;
    let header = boxes(Cursor::new(boxes(file.clone(), b"jp2h").next()?), b"ihdr").next()?;
    let size = header.as_chunks::<4>().0.first_chunk::<2>()?.map(|side| u32::from_be_bytes(side) as usize);
    let by_gml = || {
        let groups = boxes(file.clone(), b"asoc").flat_map(|group| boxes(Cursor::new(group), b"asoc"));
        groups.flat_map(|group| boxes(Cursor::new(group), b"xml ")).find_map(|gml| of_gml(&gml, size))
    };
    boxes(file.clone(), b"uuid").find_map(|content| of_geotiff(content.strip_prefix(GEO_JP2)?, size)).or_else(by_gml)
}
