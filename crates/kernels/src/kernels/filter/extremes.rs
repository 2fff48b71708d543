//! The largest or smallest of some neighbours, in the elements' own type.

use crate::array::{DType, Shape};
use bytemuck::{Pod, cast, cast_slice, cast_slice_mut};

pub struct Extremes {
    /// `[dy, dx]` of the neighbours. The pixel itself always counts, and what lies outside never does.
    pub offsets: Vec<[isize; 2]>,
    pub largest: bool,
}

/// Elements are read as bytes, since those of a mask need not be aligned.
#[inline(always)]
fn keep<T: Pod + PartialOrd, Bytes: Pod>(largest: bool, others: &[u8], kept: &mut [u8]) {
    let pairs = cast_slice_mut::<u8, Bytes>(kept).iter_mut().zip(cast_slice::<u8, Bytes>(others));
    // No comparison with NaN holds, so it neither spreads nor goes.
    if largest {
        for (slot, other) in pairs {
            let (own, other): (T, T) = (cast(*slot), cast(*other));
            *slot = cast(if other > own { other } else { own });
        }
    } else {
        for (slot, other) in pairs {
            let (own, other): (T, T) = (cast(*slot), cast(*other));
            *slot = cast(if other < own { other } else { own });
        }
    }
}

kernel! {
    /// Both images are packed, and of `shape` in elements of `dtype`, an integer or float32.
    pub fn extremes(how: &Extremes, dtype: DType, shape: Shape, input: &[u8], out: &mut [u8]) {
        let pixel = shape.channels * dtype.size();
        let largest = how.largest;
        let len = shape.width * pixel;
        for (y, row) in out.chunks_exact_mut(len).enumerate() {
            row.copy_from_slice(&input[y * len..][..len]);
            for &[dy, dx] in &how.offsets {
                let Some(from) = y.checked_add_signed(dy).filter(|&from| from < shape.height) else { continue };
                let source = &input[from * len..][..len];
                let shift = (dx.unsigned_abs() * pixel).min(len);
                let (others, kept) = if dx < 0 { (source, &mut row[shift..]) } else { (&source[shift..], &mut row[..]) };
                match dtype {
                    DType::U8 | DType::Bool => keep::<u8, u8>(largest, others, kept),
                    DType::I8 => keep::<i8, u8>(largest, others, kept),
                    DType::U16 => keep::<u16, [u8; 2]>(largest, others, kept),
                    DType::I16 => keep::<i16, [u8; 2]>(largest, others, kept),
                    DType::U32 => keep::<u32, [u8; 4]>(largest, others, kept),
                    DType::I32 => keep::<i32, [u8; 4]>(largest, others, kept),
                    DType::U64 => keep::<u64, [u8; 8]>(largest, others, kept),
                    DType::I64 => keep::<i64, [u8; 8]>(largest, others, kept),
                    _ => keep::<f32, [u8; 4]>(largest, others, kept),
                }
            }
        }
    }
}
