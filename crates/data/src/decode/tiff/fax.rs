//! CCITT's codings of bilevel rows. The `fax` crate has the code tables, but no two-dimensional Group 3.

use fax::BitReader;
use fax::maps::{Mode, black, mode, white};
use std::convert::Infallible;
use std::io;

#[derive(Clone, Copy, PartialEq)]
pub enum Coding {
    /// Run lengths, each row starting on a byte.
    Runs,
    Group3 {
        is_2d: bool,
    },
    Group4,
}

/// Zeros follow the data, so that its last code can be looked up like any other.
struct FaxBits<'a> {
    data: &'a [u8],
    at: usize,
}

impl BitReader for FaxBits<'_> {
    type Error = Infallible;

    fn peek(&self, bits: u8) -> Option<u16> {
        let rest = self.data.get(self.at / 8..).filter(|rest| !rest.is_empty() || self.at.is_multiple_of(8))?;
        let word = u32::from_be_bytes(std::array::from_fn(|i| rest.get(i).copied().unwrap_or(0)));
        Some((u64::from(word << (self.at % 8)) >> (32 - bits)) as u16)
    }

    fn consume(&mut self, bits: u8) -> Result<(), Infallible> {
        self.at += usize::from(bits);
        Ok(())
    }

    fn bits_to_byte_boundary(&self) -> u8 {
        (self.at.wrapping_neg() % 8) as u8
    }
}

impl FaxBits<'_> {
    fn bit(&mut self) -> Option<bool> {
        let bit = self.peek(1)?;
        self.at += 1;
        Some(bit == 1)
    }

    fn skip_end_of_line(&mut self) -> Option<()> {
        if self.peek(11)? == 0 {
            while !self.bit()? {}
        }
        Some(())
    }

    /// Colours alternate, so an odd number of `changes` so far means black.
    fn run(&mut self, changes: &[usize]) -> Option<usize> {
        let mut len = 0;
        loop {
            let part = if changes.len() % 2 == 1 { black::decode(self) } else { white::decode(self) }?;
            len += usize::from(part);
            if part < 64 {
                return Some(len);
            }
        }
    }

    fn row_of_runs(&mut self, width: usize, changes: &mut Vec<usize>) -> Option<()> {
        let mut x = 0;
        while x < width {
            x += self.run(changes)?;
            changes.push(x);
        }
        (x == width).then_some(())
    }

    /// A row that is coded by how its changes of colour differ from those `above`.
    fn row_of_differences(&mut self, width: usize, above: &[usize], changes: &mut Vec<usize>) -> Option<()> {
        let mut position: Option<usize> = None;
        while position < Some(width) {
            let ahead = above.partition_point(|&x| Some(x) <= position);
            let like = ahead + (ahead + changes.len()) % 2;
            let change_above = |i: usize| above.get(i).copied().unwrap_or(width);
            let x = match mode::decode(self)? {
                Mode::Pass => change_above(like + 1),
                Mode::Vertical(shift) => {
                    let x = change_above(like).checked_add_signed(shift.into()).filter(|&x| Some(x) >= position)?;
                    changes.push(x);
                    x
                }
                Mode::Horizontal => (0..2).try_fold(position.unwrap_or(0), |x, _| {
                    let x = x + self.run(changes)?;
                    changes.push(x);
                    Some(x)
                })?,
                Mode::Extension | Mode::EOF => return None,
            };
            position = Some(x);
        }
        (position == Some(width)).then_some(())
    }

    fn row(&mut self, coding: Coding, width: usize, above: &[usize], changes: &mut Vec<usize>) -> Option<()> {
        let is_of_runs = match coding {
            Coding::Runs => {
                self.at = self.at.next_multiple_of(8);
                true
            }
            Coding::Group3 { is_2d } => {
                self.skip_end_of_line()?;
                !is_2d || self.bit()?
            }
            Coding::Group4 => false,
        };
        if is_of_runs { self.row_of_runs(width, changes) } else { self.row_of_differences(width, above, changes) }
    }
}

/// Packed rows, with 1 for what the coding calls black.
pub fn decode(data: &[u8], coding: Coding, rows: usize, width: usize) -> io::Result<Vec<u8>> {
    let mut bits = FaxBits { data, at: 0 };
    let mut above = Vec::new();
    let mut changes = Vec::new();
    let mut out = Vec::new();
    for y in 0..rows {
        bits.row(coding, width, &above, &mut changes).ok_or_else(|| {
            io::Error::other(format!("row {y} is no valid CCITT code, or uses the uncompressed mode of T4Options"))
        })?;
        let start = out.len();
        out.resize(start + width.div_ceil(8), 0);
        for x in changes.chunks(2).flat_map(|run| run[0]..run.get(1).copied().unwrap_or(width)) {
            out[start + x / 8] |= 0x80 >> (x % 8);
        }
        std::mem::swap(&mut above, &mut changes);
        changes.clear();
    }
    Ok(out)
}
