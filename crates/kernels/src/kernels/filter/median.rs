//! The median of a square, in the pixels' own dtype. Small squares go through a sorting network, a strip at a time.

use super::ranks::{
    Ranked, {self},
};
use crate::array::{DType, Shape};
use bytemuck::Pod;

/// Batcher's odd-even merge sort, less the exchanges that cannot reach the middle place.
fn network(len: usize) -> Vec<[usize; 2]> {
    let mut all = Vec::new();
    for run in (0..len.next_power_of_two().ilog2()).map(|power| 1 << power) {
        for gap in std::iter::successors(Some(run), |gap| (*gap > 1).then_some(gap / 2)) {
            let lows = (gap % run..len.saturating_sub(gap)).step_by(2 * gap).flat_map(|start| start..start + gap);
            all.extend(
                lows.filter(|low| low + gap < len && low / (2 * run) == (low + gap) / (2 * run))
                    .map(|low| [low, low + gap]),
            );
        }
    }
    let mut matters: Vec<bool> = (0..len).map(|place| place == len / 2).collect();
    all.reverse();
    all.retain(|&[low, high]| {
        let is_needed = matters[low] || matters[high];
        matters[low] = is_needed;
        matters[high] = is_needed;
        is_needed
    });
    all.reverse();
    all
}

const STRIP_BYTES: usize = 256;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Strip([u8; STRIP_BYTES]);

#[inline(always)]
fn by_network<T: Pod + PartialOrd>(input: &[u8], shape: Shape, side: usize, out: &mut [u8]) {
    let pixel = shape.channels * size_of::<T>();
    let exchanges = network(side * side);
    let in_row = (shape.width + side - 1) * pixel;
    let mut strips = vec![Strip([0; STRIP_BYTES]); side * side];
    for (y, row) in out.chunks_exact_mut(shape.width * pixel).enumerate() {
        for (i, out) in row.chunks_mut(STRIP_BYTES).enumerate() {
            for (dy, strips) in strips.chunks_exact_mut(side).enumerate() {
                for (dx, strip) in strips.iter_mut().enumerate() {
                    strip.0 = crate::kernels::pixel::convert::padded(
                        &input[(y + dy) * in_row + dx * pixel + i * STRIP_BYTES..],
                    );
                }
            }
            for &[low, high] in &exchanges {
                let (lows, highs) = strips.split_at_mut(high);
                let lows: &mut [T] = bytemuck::cast_slice_mut(&mut lows[low].0);
                let highs: &mut [T] = bytemuck::cast_slice_mut(&mut highs[0].0);
                for (low, high) in lows.iter_mut().zip(highs) {
                    (*low, *high) = (if *high < *low { *high } else { *low }, if *high < *low { *low } else { *high });
                }
            }
            out.copy_from_slice(&strips[side * side / 2].0[..out.len()]);
        }
    }
}

#[inline(always)]
fn filter<T: Ranked + PartialOrd>(input: &[u8], shape: Shape, side: usize, out: &mut [u8]) {
    let widest_network = match size_of::<T>() {
        1 => 11,
        2 => 9,
        _ => 7,
    };
    if side <= widest_network {
        by_network::<T>(input, shape, side, out)
    } else {
        ranks::filter::<T>(input, shape, side, out)
    }
}

/// A window that holds a NaN has no median.
#[inline(always)]
fn spread_nan(input: &[u8], shape: Shape, side: usize, out: &mut [u8]) {
    let values = input.as_chunks::<4>().0;
    let mut has_nan = false;
    for value in values {
        has_nan |= f32::from_ne_bytes(*value).is_nan();
    }
    if !has_nan {
        return;
    }
    let out = out.as_chunks_mut::<4>().0;
    let channels = shape.channels;
    // Windows whose last row or column lies before these hold the latest NaN.
    let mut bottoms = vec![0; shape.width * channels];
    for (y, row) in values.chunks_exact((shape.width + side - 1) * channels).enumerate() {
        for channel in 0..channels {
            let mut right = 0;
            for x in 0..shape.width + side - 1 {
                if f32::from_ne_bytes(row[x * channels + channel]).is_nan() {
                    right = x + side;
                }
                let Some(at) = (x + 1).checked_sub(side).map(|left| left * channels + channel) else { continue };
                if x < right {
                    bottoms[at] = y + side;
                }
                if y < bottoms[at] && y + 1 >= side {
                    out[(y + 1 - side) * bottoms.len() + at] = f32::NAN.to_ne_bytes();
                }
            }
        }
    }
}

kernel! {
    /// `input` is packed, and `side - 1` larger than `shape` each way.
    pub fn median(dtype: DType, input: &[u8], shape: Shape, side: usize, out: &mut [u8]) {
        match dtype {
            DType::U8 => filter::<u8>(input, shape, side, out),
            DType::U16 => filter::<u16>(input, shape, side, out),
            DType::I16 => filter::<i16>(input, shape, side, out),
            _ => {
                filter::<f32>(input, shape, side, out);
                spread_nan(input, shape, side, out);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::simd::Isa;
    use rand_chacha::ChaCha8Rng;
    use rand_chacha::rand_core::{Rng, SeedableRng};

    /// `value` makes an element from random bits and its column.
    fn check(dtype: DType, size: [usize; 2], side: usize, value: impl Fn(u64, usize) -> f64) {
        let shape = Shape::new(size, 2);
        let row = (size[1] + side - 1) * 2;
        let len = (size[0] + side - 1) * row;
        let mut input = vec![0; len * dtype.size()];
        let mut random = ChaCha8Rng::seed_from_u64(0);
        (0..len).for_each(|i| dtype.write(&mut input, i, value(random.next_u64(), i % row / 2)));
        let mut expected = vec![0; shape.elements() * dtype.size()];
        for i in 0..shape.elements() {
            let corner = i / (size[1] * 2) * row + i % (size[1] * 2);
            let mut window: Vec<f64> =
                (0..side * side).map(|k| dtype.read(&input, corner + k / side * row + k % side * 2)).collect();
            let middle = *window.select_nth_unstable_by(side * side / 2, f64::total_cmp).1;
            dtype.write(&mut expected, i, if window.iter().any(|value| value.is_nan()) { f64::NAN } else { middle });
        }
        for isa in Isa::available() {
            let mut out = vec![7; expected.len()];
            median(isa, dtype, &input, shape, side, &mut out);
            assert!(out == expected, "{dtype} {size:?}, side {side}, {}", isa.name());
        }
    }

    #[test]
    fn every_side_gives_the_middle_of_the_sorted_window() {
        for side in (1..=31).step_by(2) {
            check(DType::U8, [5, 4], side, |bits, _| (bits % 256) as f64);
            check(DType::U16, [1, 7], side, |bits, _| (bits % 65536) as f64);
            check(DType::I16, [7, 1], side, |bits, _| (bits % 65536) as f64 - 32768.0);
            check(DType::F32, [3, 3], side, |bits, _| (bits % 99991) as f64 / 7.0 - 7000.0);
        }
    }

    #[test]
    fn tiles_meet_across_edges_and_equal_values() {
        check(DType::U8, [45, 47], 13, |bits, x| (x / 9 % 2 * 250) as f64 + (bits % 2) as f64);
        check(DType::U8, [78, 3], 31, |_, _| 255.0);
        check(DType::F32, [2, 157], 31, |bits, x| {
            [f64::NEG_INFINITY, -1.5, 2.0, f64::INFINITY][(x / 20 + bits as usize % 2) % 4]
        });
    }

    #[test]
    fn nan_reaches_exactly_the_windows_that_hold_it() {
        for side in [1, 3, 7, 9, 15] {
            let rarity = 2 * (side * side) as u64;
            check(
                DType::F32,
                [20, 23],
                side,
                |bits, _| if bits % rarity == 0 { f64::NAN } else { (bits % 997) as f64 },
            );
        }
    }
}
