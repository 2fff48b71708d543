//! The scans of a progressive file, each with the codes that were in force for it.

use crate::array::Pool;
use crate::decode::jpeg::header::{Codes, Header};
use crate::decode::jpeg::huffman::Code;
use crate::decode::jpeg::scan::Scan;
use crate::decode::jpeg::segments::{self, *};
use crate::kernels::simd::Isa;
use std::ops::Range;

/// Each is a pass over all blocks. Encoders write about ten.
const MOST_SCANS: usize = 100;

/// What one scan adds: some coefficients, down to a bit.
pub struct Layer {
    /// The index of each of its components, and its code. Bits that refine DC values have none.
    pub components: Vec<(usize, Option<Code>)>,
    /// In the zigzag: the DC value, or some of the others.
    pub places: Range<usize>,
    pub lowest_bit: u8,
    /// It adds one bit to what an earlier scan began.
    pub refines: bool,
    /// In MCUs; 0 if there are no restart markers.
    pub restart_interval: usize,
    pub data: Scan,
}

/// For each component and coefficient, the lowest bit that has come.
struct Progress(Vec<[Option<u8>; 64]>);

impl Progress {
    /// `None` unless the layer goes on where the earlier ones stopped.
    fn add(&mut self, layer: &Layer) -> Option<()> {
        let before = layer.refines.then_some(layer.lowest_bit + 1);
        for &(component, _) in &layer.components {
            for lowest in &mut self.0[component][layer.places.clone()] {
                (lowest.replace(layer.lowest_bit) == before).then_some(())?;
            }
        }
        Some(())
    }

    fn is_complete(&self) -> bool {
        self.0.as_flattened().iter().all(|&lowest| lowest == Some(0))
    }
}

fn layer(header: &Header, codes: &Codes, restart_interval: usize, body: &[u8], data: Scan) -> Option<Layer> {
    let (&count, rest) = body.split_first()?;
    let (scanned, &[first, last, bits]) = rest.split_last_chunk()?;
    let lowest_bit = bits & 15;
    let refines = bits >> 4 != 0;
    let is_dc = first == 0 && last == 0 && count > 0;
    let is_ac = (1..=last).contains(&first) && last < 64 && count == 1;
    let has_sound_bits = lowest_bit < 14 && (!refines || bits >> 4 == lowest_bit + 1);
    if !(is_dc || is_ac) || !has_sound_bits || scanned.len() != 2 * usize::from(count) {
        return None;
    }
    let component = |&[name, tables]: &[u8; 2]| {
        let code = match (is_dc, refines) {
            (true, true) => None,
            (true, false) => Some(codes.dc.get(usize::from(tables >> 4))?.clone()?),
            (false, _) => Some(codes.ac.get(usize::from(tables & 15))?.clone()?),
        };
        Some((header.components.iter().position(|component| component.name == name)?, code))
    };
    let components = scanned.as_chunks().0.iter().map(component).collect::<Option<_>>()?;
    let places = first.into()..usize::from(last) + 1;
    Some(Layer { components, places, lowest_bit, refines, restart_interval, data })
}

/// `body` is the first scan's header, and `rest` follows it. `None` if a scan is lacking or unusual.
pub fn read<'a>(isa: Isa, pool: &Pool, header: &Header, mut body: &'a [u8], mut rest: &'a [u8]) -> Option<Vec<Layer>> {
    let mut codes = header.codes.clone();
    let mut restart_interval = header.restart_interval;
    let mut progress = Progress(vec![[None; 64]; header.components.len()]);
    let mut layers = Vec::new();
    while layers.len() < MOST_SCANS {
        let (data, after) = rest.split_at(end_of_data(rest));
        let layer = layer(header, &codes, restart_interval, body, Scan::read(isa, data, pool))?;
        progress.add(&layer)?;
        layers.push(layer);
        if progress.is_complete() {
            return Some(layers);
        }
        rest = segments::walk_on(after, |marker, segment| {
            match marker {
                HUFFMAN_TABLES => codes.read(segment)?,
                RESTART_INTERVAL => restart_interval = u16::from_be_bytes(segment.try_into().ok()?).into(),
                START_OF_SCAN => body = segment,
                JFIF..=LAST_APPLICATION | COMMENT => {}
                _ => return None,
            }
            Some(())
        })?;
    }
    None
}
