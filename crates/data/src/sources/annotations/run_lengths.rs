//! COCO's run-length masks: the lengths of runs down the columns, of background and object in turn.

use crate::array::{Fault, Region};
use crate::graph::show_size;

/// A character holds five bits of a number, the lowest first, and a sixth that says whether more follow.
const BITS: u32 = 5;
const FIRST_CHARACTER: u8 = b'0';

#[derive(Clone, Debug, PartialEq)]
pub struct RunLengths {
    /// `[height, width]`
    pub size: [usize; 2],
    /// They add up to the size.
    runs: Vec<u64>,
}

/// From the fourth on, a number is the signed difference from the last run of its kind.
fn unpack(text: &str) -> Option<Vec<u64>> {
    let mut runs = Vec::<u64>::new();
    let mut number = 0i64;
    let mut shift = 0;
    for character in text.bytes() {
        let group = character.checked_sub(FIRST_CHARACTER).filter(|&group| group < 64 && shift + BITS < i64::BITS)?;
        number |= i64::from(group & 0x1f) << shift;
        shift += BITS;
        if group & 0x20 == 0 {
            let signed = number << (i64::BITS - shift) >> (i64::BITS - shift);
            let earlier = if runs.len() > 2 { runs[runs.len() - 2] } else { 0 };
            runs.push(earlier.checked_add_signed(signed)?);
            number = 0;
            shift = 0;
        }
    }
    (shift == 0).then_some(runs)
}

impl RunLengths {
    pub fn new(size: [usize; 2], runs: Vec<u64>) -> Result<RunLengths, Fault> {
        let covered: u128 = runs.iter().copied().map(u128::from).sum();
        if covered != size[0] as u128 * size[1] as u128 {
            return Err(Fault::damaged(format!(
                "the `counts` of its `segmentation` cover {covered} pixels, and its `size` is {}; encode the mask again",
                show_size(size)
            )));
        }
        Ok(RunLengths { size, runs })
    }

    pub fn compressed(size: [usize; 2], text: &str) -> Result<RunLengths, Fault> {
        let message = "the `counts` of its `segmentation` are no run lengths; save the text that `pycocotools` gives, \
                       after `.decode()`";
        RunLengths::new(size, unpack(text).ok_or_else(|| Fault::damaged(message))?)
    }

    /// The object's stretches down the columns, in a mask that is `scale` times as large.
    pub fn columns(&self, scale: usize) -> impl Iterator<Item = Region> + '_ {
        let height = self.size[0];
        let mut end = 0;
        let objects = self.runs.as_chunks().0.iter().map(move |&[gap, run]| {
            end += (gap + run) as usize;
            end - run as usize..end
        });
        objects.flat_map(move |pixels| {
            (pixels.start / height..pixels.end.div_ceil(height)).filter_map(move |x| {
                let [top, bottom] = [pixels.start, pixels.end].map(|at| at.saturating_sub(x * height).min(height));
                Region::spanning([top * scale..bottom * scale, x * scale..(x + 1) * scale])
            })
        })
    }
}
