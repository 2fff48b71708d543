//! A warp that keeps the axes: two source rows are blended into a line, and the line is read across.

use super::bilinear::{unless_weightless, words_at};
use super::warp::{Along, WarpInput, with_fill};
use crate::array::{Buffer, DType};
use crate::kernels::pixel::convert::padded;
use crate::kernels::simd::{Isa, LANES, Lanes, Vector};

/// Sixteen columns of the result.
struct Columns {
    /// Of their left pixels, in the line.
    offsets: [u32; LANES],
    weights: [Lanes; 2],
}

pub struct Separable<'a> {
    source: &'a WarpInput<'a>,
    columns: Vec<Columns>,
    /// The region's width of interleaved floats, and a vector more.
    line: Buffer,
}

impl<'a> Separable<'a> {
    pub fn takes(dtype: DType, channels: usize) -> bool {
        matches!((dtype, channels), (DType::U8 | DType::F32, 3))
    }

    /// `xs` are the places of a row.
    pub fn new(isa: Isa, source: &'a WarpInput, xs: &[Lanes]) -> Separable<'a> {
        let line = Buffer::scratch(((3 * source.region.size[1]).div_ceil(LANES) + 1) * size_of::<Lanes>());
        Separable { source, columns: columns(isa, source, xs), line }
    }

    pub fn read_row(&mut self, isa: Isa, y: f32, planes: &mut [Lanes]) {
        read_row(isa, self, y, planes);
    }
}

kernel! {
    fn columns(source: &WarpInput, xs: &[Lanes]) -> Vec<Columns> {
        let along = Along::<V>::of(source, 1);
        let last = source.region.size[1] as u32 - 1;
        let mut all = Vec::with_capacity(xs.len());
        for x in xs {
            let (first, weights) = along.taps(V::load(x));
            let offsets = first.to_i32().map(|column| (column as u32).min(last) * 12);
            all.push(Columns { offsets, weights: [weights[0].lanes(), weights[1].lanes()] });
        }
        all
    }
}

#[inline(always)]
fn blend_rows<V: Vector, const N: usize>(
    read: impl Fn(&[u8; N]) -> V,
    rows: [&[u8]; 2],
    weights: [V; 2],
    line: &mut [Lanes],
) {
    let upper = rows[0].as_chunks().0;
    let lower = rows[1].as_chunks().0;
    let whole = line.len().min(upper.len()).min(lower.len());
    for i in 0..whole {
        read(&lower[i]).mul_add(weights[1], read(&upper[i]) * weights[0]).store(&mut line[i]);
    }
    if let Some(last) = line.get_mut(whole) {
        let upper = padded(&rows[0][whole * N..]);
        let lower = padded(&rows[1][whole * N..]);
        read(&lower).mul_add(weights[1], read(&upper) * weights[0]).store(last);
    }
}

kernel! {
    fn read_row(warp: &mut Separable, y: f32, planes: &mut [Lanes]) {
        let source = warp.source;
        let len = warp.columns.len();
        let one = V::splat(1.0);
        let format = source.view.format;
        let (first, down) = Along::<V>::of(source, 0).taps(V::splat(y));
        // A row without weight may hold NaN, or lie past the end, so the other stands in for it.
        let first = first.to_i32()[0] as usize;
        let [upper, lower] = [down[0].lanes()[0], down[1].lanes()[0]];
        if upper + lower == 0.0 {
            for channel in 0..3 {
                planes[channel * len..][..len].fill([source.fill[channel]; LANES]);
            }
            return;
        }
        let rows = [first + usize::from(upper == 0.0), first + usize::from(lower > 0.0)].map(|row| &source.view.bytes[row * format.row_stride..]);
        let line = &mut warp.line.elements_mut()[..(3 * source.region.size[1]).div_ceil(LANES)];
        #[allow(clippy::redundant_closure, reason = "a closure has the kernel's instruction set")]
        match format.dtype {
            DType::U8 => blend_rows(|bytes| V::from_u8(bytes), rows, down, line),
            _ => blend_rows(|bytes| V::from_bits(bytes), rows, down, line),
        }
        let line = warp.line.bytes();
        let planes = &mut planes[..3 * len];
        for (i, Columns { offsets, weights }) in warp.columns.iter().enumerate() {
            // SAFETY: no offset is past the last pixel of the line, which is followed by 64 bytes.
            let (left, right) = unsafe { (words_at::<V>(line, offsets), words_at::<V>(&line[12..], offsets)) };
            let across = [V::load(&weights[0]), V::load(&weights[1])];
            let outside = one - (down[0] + down[1]) * (across[0] + across[1]);
            for channel in 0..3 {
                let sum = unless_weightless(DType::F32, left[channel], across[0]) * across[0];
                let sum = unless_weightless(DType::F32, right[channel], across[1]).mul_add(across[1], sum);
                with_fill(sum, outside, source.fill[channel]).store(&mut planes[channel * len + i]);
            }
        }
    }
}
