//! The header of a file of the common kind: 8 bits, grey or YCbCr, and either progressive or in one scan.

use super::huffman::Code;
use super::segments::{self, *};
use crate::kernels::jpeg::idct::LARGEST_STEP;

pub struct Component {
    pub name: u8,
    /// How many of its blocks an MCU has, down and across.
    pub blocks: [usize; 2],
    /// Quantisation steps, in zigzag order.
    pub steps: [u16; 64],
    /// In a baseline file: indices into the header's codes.
    pub dc_code: usize,
    pub ac_code: usize,
}

#[derive(Clone, Default)]
pub struct Codes {
    pub dc: [Option<Code>; 4],
    pub ac: [Option<Code>; 4],
}

impl Codes {
    /// Takes those that a segment defines.
    pub fn read(&mut self, mut body: &[u8]) -> Option<()> {
        while let Some((&name, rest)) = body.split_first() {
            let code;
            (code, body) = Code::parse(rest)?;
            match name {
                0..4 if code.suits_dc() => self.dc[usize::from(name)] = Some(code),
                16..20 => self.ac[usize::from(name - 16)] = Some(code),
                _ => return None,
            }
        }
        Some(())
    }
}

#[derive(Default)]
pub struct Header {
    /// `[height, width]`
    pub size: [usize; 2],
    pub components: Vec<Component>,
    pub codes: Codes,
    pub is_progressive: bool,
    /// In MCUs; 0 if there are no restart markers.
    pub restart_interval: usize,
    /// Its three components are red, green and blue.
    pub is_rgb: bool,
}

/// A file whose header is parsed.
pub struct JpegFile<'a> {
    pub header: Header,
    /// The body of the first scan's segment.
    pub scan_header: &'a [u8],
    /// From that scan's first byte to the file's end.
    pub rest: &'a [u8],
}

/// What the segments so far have said.
#[derive(Default)]
struct Draft<'a> {
    header: Header,
    steps: [Option<[u16; 64]>; 4],
    /// For each component: its name, its sampling and its quantisation table.
    frame: Option<&'a [[u8; 3]]>,
    scan_header: &'a [u8],
    is_jfif: bool,
    adobe_transform: Option<u8>,
}

impl<'a> Draft<'a> {
    fn read(&mut self, marker: u8, body: &'a [u8]) -> Option<()> {
        match marker {
            BASELINE_FRAME | EXTENDED_FRAME | PROGRESSIVE_FRAME => self.read_frame(marker, body)?,
            HUFFMAN_TABLES => self.header.codes.read(body)?,
            QUANTISATION_TABLES => self.read_steps(body)?,
            RESTART_INTERVAL => self.header.restart_interval = u16::from_be_bytes(body.try_into().ok()?).into(),
            START_OF_SCAN => self.scan_header = body,
            JFIF => self.is_jfif |= body.len() >= 14 && body.starts_with(b"JFIF\0"),
            ADOBE if body.starts_with(b"Adobe") => self.adobe_transform = Some(*body.get(11)?),
            JFIF..=LAST_APPLICATION | COMMENT => {}
            _ => return None,
        }
        Some(())
    }

    fn read_frame(&mut self, marker: u8, body: &'a [u8]) -> Option<()> {
        let (&[8, a, b, c, d, count @ (1 | 3)], components) = body.split_first_chunk()? else { return None };
        self.header.size = [[a, b], [c, d]].map(|side| u16::from_be_bytes(side).into());
        self.header.is_progressive = marker == PROGRESSIVE_FRAME;
        let is_first = self.frame.replace(components.as_chunks().0).is_none();
        (is_first && components.len() == 3 * usize::from(count) && !self.header.size.contains(&0)).then_some(())
    }

    fn read_steps(&mut self, mut body: &[u8]) -> Option<()> {
        while let Some((&name, rest)) = body.split_first() {
            let width = *[1, 2].get(usize::from(name >> 4))?;
            let table = self.steps.get_mut(usize::from(name & 15))?;
            let values;
            (values, body) = rest.split_at_checked(64 * width)?;
            let step =
                |n: usize| values[n * width..][..width].iter().fold(0, |step, &byte| step << 8 | u16::from(byte));
            *table = Some(std::array::from_fn(step));
        }
        Some(())
    }

    fn read_components(&mut self) -> Option<()> {
        let frame = self.frame?;
        for &[name, sampling, table] in frame {
            let steps = (*self.steps.get(usize::from(table))?)?;
            // Columns are in the high half. The library repeats the chroma of very narrow pictures.
            let blocks = match (frame.len(), self.header.components.len(), sampling) {
                (1, _, 0x11 | 0x12 | 0x21 | 0x22) | (3, _, 0x11) => [1, 1],
                (3, 0, 0x21 | 0x22) if self.header.size[1] <= 4 => return None,
                (3, 0, 0x12 | 0x21 | 0x22 | 0x41) => [sampling & 15, sampling >> 4].map(usize::from),
                _ => return None,
            };
            if steps.iter().any(|&step| step > LARGEST_STEP) {
                return None;
            }
            self.header.components.push(Component { name, blocks, steps, dc_code: 0, ac_code: 0 });
        }
        let is_named_rgb = frame.iter().map(|component| component[0]).eq(*b"RGB");
        self.header.is_rgb =
            frame.len() == 3 && !self.is_jfif && self.adobe_transform.map_or(is_named_rgb, |kind| kind == 0);
        Some(())
    }

    /// `None` unless the scan has all the components, in order.
    fn read_baseline_scan(&mut self) -> Option<()> {
        let Header { components, codes, .. } = &mut self.header;
        let (&count, rest) = self.scan_header.split_first()?;
        if usize::from(count) != components.len() || rest.len() != 2 * components.len() + 3 {
            return None;
        }
        for (component, &[name, tables]) in components.iter_mut().zip(rest.as_chunks().0) {
            component.dc_code = usize::from(tables >> 4);
            component.ac_code = usize::from(tables & 15);
            let has_codes = codes.dc.get(component.dc_code)?.is_some() && codes.ac.get(component.ac_code)?.is_some();
            (has_codes && name == component.name).then_some(())?;
        }
        Some(())
    }
}

impl JpegFile<'_> {
    /// `None` if the file is of another kind, or its header is damaged.
    pub fn of(file: &[u8]) -> Option<JpegFile<'_>> {
        JpegFile::parse(file).filter(|parsed| !parsed.header.is_rgb)
    }

    /// As `of`, for a chunk of a TIFF, whose tags overrule its markers on what the components are.
    pub fn of_chunk(file: &[u8], is_ycbcr: bool) -> Option<JpegFile<'_>> {
        let mut parsed = JpegFile::parse(file).filter(|parsed| is_ycbcr || parsed.header.subsampling() == [1, 1])?;
        parsed.header.is_rgb = !is_ycbcr;
        Some(parsed)
    }

    fn parse(file: &[u8]) -> Option<JpegFile<'_>> {
        let file = segments::without_zeros_at_end(file);
        let mut draft = Draft::default();
        let rest = segments::walk(file, |marker, body| draft.read(marker, body))?;
        draft.read_components()?;
        if !draft.header.is_progressive {
            draft.read_baseline_scan()?;
        }
        Some(JpegFile { header: draft.header, scan_header: draft.scan_header, rest })
    }

    /// Whether there are enough bytes for the size that the header claims.
    pub fn could_hold_its_size(&self) -> bool {
        let least_bits_of_block = if self.header.is_progressive { 1 } else { 2 };
        let blocks = self.header.mcus().iter().product::<usize>() * self.header.blocks_in_mcu();
        blocks * least_bits_of_block / 8 <= self.rest.len()
    }
}

impl Header {
    pub fn shape(&self) -> [usize; 3] {
        [self.size[0], self.size[1], self.components.len()]
    }

    /// How many pixels one chroma sample stands for, down and across.
    pub fn subsampling(&self) -> [usize; 2] {
        self.components[0].blocks
    }

    pub fn blocks_in_mcu(&self) -> usize {
        self.components.iter().map(|component| component.blocks[0] * component.blocks[1]).sum()
    }

    /// From one restart marker to the next. Without any, it is more than a picture has.
    pub fn mcus_in_interval(&self) -> usize {
        if self.restart_interval == 0 { u32::MAX as usize } else { self.restart_interval }
    }

    /// How many of a component's blocks show, down and across. MCUs at the edges can have more.
    pub fn blocks(&self, component: usize) -> [usize; 2] {
        if component == 0 { self.size.map(|side| side.div_ceil(8)) } else { self.mcus() }
    }

    /// How many MCUs there are, down and across.
    pub fn mcus(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.size[axis].div_ceil(8 * self.subsampling()[axis]))
    }
}
