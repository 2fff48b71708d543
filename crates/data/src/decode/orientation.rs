//! Finds how a picture is to be turned, wherever Pillow's `exif_transpose` looks. Broken metadata turns nothing.

use super::directory::{Dialect, Directory, Tag};
use super::reader::Reader;
use std::borrow::Cow;
use std::io::Read;

const ORIENTATION: Tag = Tag(274, "Orientation");
const XMP: Tag = Tag(700, "XMP");
const EXIF_PREFIX: &[u8] = b"Exif\0\0";
const XMP_PREFIX: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";
const MOST_TEXT: u64 = 1 << 20;

fn in_directory(directory: &Directory) -> Option<u8> {
    let [value] = directory.reals(ORIENTATION).ok()??;
    Some((1..=8).find(|&turn| f64::from(turn) == value && !directory.holds_bytes(ORIENTATION)).unwrap_or(1))
}

/// `None` if the block does not say.
pub fn in_exif(mut exif: &[u8]) -> Option<u8> {
    while let Some(rest) = exif.strip_prefix(EXIF_PREFIX) {
        exif = rest;
    }
    let reader = (!exif.is_empty()).then_some(Reader::Memory(exif))?;
    let (dialect, first) = Dialect::of(&reader).ok()?;
    in_directory(&Directory::read(&reader, dialect, first).ok()?)
}

fn in_xmp(xmp: &[u8]) -> Option<u8> {
    let digit = (0..xmp.len()).find_map(|at| match xmp[at..].strip_prefix(b"tiff:Orientation")? {
        [b'=', b'"', digit @ b'0'..=b'9', ..] | [b'>', digit @ b'0'..=b'9', ..] => Some(digit - b'0'),
        _ => None,
    });
    digit.filter(|digit| (1..=8).contains(digit))
}

fn in_either(exif: &[u8], xmp: &[u8]) -> u8 {
    in_exif(exif).or_else(|| in_xmp(xmp)).unwrap_or(1)
}

pub fn of_tiff(directory: &Directory) -> u8 {
    in_directory(directory).or_else(|| in_xmp(&directory.bytes(XMP).ok()?)).unwrap_or(1)
}

pub fn of_jpeg(file: &[u8]) -> u8 {
    let mut rest = file;
    let mut exif = Vec::new();
    let mut xmp = &[][..];
    loop {
        rest = match rest {
            [] | [0xFF, 0xDA, ..] => break,
            [0xFF, marker @ (0xC0..=0xCF | 0xDB..=0xFE), high, low, tail @ ..] => {
                let len = usize::from(u16::from_be_bytes([*high, *low])).saturating_sub(2);
                let Some((segment, tail)) = tail.split_at_checked(len) else { break };
                if *marker == 0xE1 {
                    // A long block continues in further segments.
                    exif.extend_from_slice(segment.strip_prefix(EXIF_PREFIX).unwrap_or_default());
                    xmp = segment.strip_prefix(XMP_PREFIX).unwrap_or(xmp);
                }
                tail
            }
            [_, tail @ ..] => tail,
        };
    }
    in_either(&exif, xmp)
}

pub fn of_webp(file: &[u8]) -> u8 {
    let Some([b'V', b'P', b'8', b'X', _, _, _, _, flags, ..]) = file.get(12..) else { return 1 };
    let announced = |wanted: &[u8; 4], flag: u8| {
        super::riff::chunks(file)
            .find(|(name, _)| *name == wanted && flags & flag != 0)
            .map_or(&[][..], |(_, content)| content)
    };
    in_either(announced(b"EXIF", 8), announced(b"XMP ", 4))
}

/// One of a PNG's three kinds of text chunk, after its keyword.
#[derive(Clone, Copy)]
struct TextChunk<'a> {
    kind: &'a [u8; 4],
    content: &'a [u8],
}

impl<'a> TextChunk<'a> {
    fn read(self) -> Option<Cow<'a, [u8]>> {
        let (is_deflated, text) = match (self.kind, self.content) {
            (b"zTXt", [_, text @ ..]) => (true, text),
            (b"iTXt", [flag, _, rest @ ..]) => (*flag != 0, rest.splitn(3, |&byte| byte == 0).nth(2)?),
            (_, text) => (false, text),
        };
        if !is_deflated {
            return Some(text.into());
        }
        let mut inflated = Vec::new();
        flate2::bufread::ZlibDecoder::new(text).take(MOST_TEXT).read_to_end(&mut inflated).ok()?;
        Some(inflated.into())
    }
}

/// ImageMagick's way: three lines of heading, then hexadecimal digits.
fn from_raw_profile(text: &[u8]) -> Option<Vec<u8>> {
    let digits = text.splitn(4, |&byte| byte == b'\n').nth(3)?.iter().filter(|byte| !byte.is_ascii_whitespace());
    let digits: Vec<u8> = digits.map(|&digit| Some(char::from(digit).to_digit(16)? as u8)).collect::<Option<_>>()?;
    Some(digits.as_chunks().0.iter().map(|[high, low]| high << 4 | low).collect())
}

pub fn of_png(file: &[u8]) -> u8 {
    let mut rest = file.get(8..).unwrap_or_default();
    let mut exif = None;
    let mut profile = None;
    let mut xmp = None;
    while let Some((len, tail)) = rest.split_first_chunk()
        && let Some((kind, tail)) = tail.split_first_chunk::<4>()
        && let Some((content, tail)) = tail.split_at_checked(u32::from_be_bytes(*len) as usize)
        && kind != b"IEND"
    {
        let text = |keyword: &[u8]| content.strip_prefix(keyword).map(|content| TextChunk { kind, content });
        match kind {
            b"eXIf" => exif = Some(TextChunk { kind, content }),
            b"tEXt" | b"zTXt" | b"iTXt" => {
                exif = text(b"exif\0").or(exif);
                profile = text(b"Raw profile type exif\0").or(profile);
                xmp = text(b"XML:com.adobe.xmp\0").or(xmp);
            }
            _ => {}
        }
        rest = tail.get(4..).unwrap_or_default();
    }
    let exif = exif.and_then(TextChunk::read).or_else(|| Some(from_raw_profile(&profile?.read()?)?.into()));
    in_either(&exif.unwrap_or_default(), &xmp.and_then(TextChunk::read).unwrap_or_default())
}
