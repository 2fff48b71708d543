//! Filtering down, over rows that were filtered across.

use crate::array::{Buffer, ViewMut};
use crate::kernels::filter::sums::{Terms, add_terms};
use crate::kernels::memory::prefetch;
use crate::kernels::pixel::convert::STORE_AHEAD;
use crate::kernels::pixel::levels::LevelTable;
use crate::kernels::pixel::row::Row;
use crate::kernels::simd::{Isa, LANES, Lanes, Vector};

/// The latest source rows, filtered across.
pub struct Ring {
    buffer: Buffer,
    rows: usize,
    /// The vectors in a row. Odd, so that the rows of a band fall in different cache sets.
    stride: usize,
    channels: usize,
    planar: bool,
}

impl Ring {
    pub fn new(fewest_rows: usize, width: usize, channels: usize, planar: bool) -> Ring {
        let rows = fewest_rows.next_power_of_two();
        let stride = (width.div_ceil(LANES) * channels) | 1;
        Ring { buffer: Buffer::scratch(rows * stride * size_of::<Lanes>()), rows, stride, channels, planar }
    }

    pub fn is_planar(&self) -> bool {
        self.planar
    }

    /// Room for the source rows from `first`, and their stride.
    #[inline]
    pub fn rows_from(&mut self, first: usize) -> (&mut [Lanes], usize) {
        (&mut self.buffer.elements_mut()[(first & (self.rows - 1)) * self.stride..], self.stride)
    }

    /// The weighted sum of the source rows from `first`, which must be among the latest.
    #[inline]
    pub fn blend(&self, isa: Isa, first: usize, weights: &[f32], row: &mut Row) {
        filter_down(
            isa,
            self.buffer.elements(),
            [self.rows, self.stride],
            first,
            weights,
            row.reset(self.channels, self.planar),
        );
    }

    /// The same sum, through the levels and straight into `out`: a row of float32, in the ring's layout. It takes
    /// up to 4 weights, and levels only for planes.
    #[inline]
    pub fn store(
        &self,
        isa: Isa,
        first: usize,
        weights: &[f32],
        levels: Option<&LevelTable>,
        width: usize,
        out: ViewMut,
    ) {
        store_down(isa, self, first, weights, levels.map(LevelTable::vectors), width, out);
    }
}

kernel! {
    fn filter_down(ring: &[Lanes], layout: [usize; 2], first: usize, weights: &[f32], out: &mut [Lanes]) {
        let [ring_rows, stride] = layout;
        for (group, weights) in weights.chunks(4).enumerate() {
            let term = |k: usize| (&ring[((first + 4 * group + k) & (ring_rows - 1)) * stride..], weights[k]);
            match weights.len() {
                1 => add_terms::<V, 1>(term, group == 0, out),
                2 => add_terms::<V, 2>(term, group == 0, out),
                3 => add_terms::<V, 3>(term, group == 0, out),
                _ => add_terms::<V, 4>(term, group == 0, out),
            }
        }
    }
}

#[inline(always)]
fn store_rows<V: Vector, const N: usize>(
    ring: &Ring,
    first: usize,
    weights: &[f32],
    levels: Option<&[[Lanes; 4]]>,
    width: usize,
    out: ViewMut,
) {
    let (planes, len) = if out.format.is_planar() { (ring.channels, width) } else { (1, width * ring.channels) };
    let vectors = len.div_ceil(LANES);
    let all = ring.buffer.elements::<Lanes>();
    for plane in 0..planes {
        let term = |k: usize| (&all[((first + k) & (ring.rows - 1)) * ring.stride + plane * vectors..], weights[k]);
        let terms = Terms::<V, N>::new(vectors, term);
        let bytes = &mut out.bytes[plane * out.format.plane_stride.unwrap_or(0)..][..4 * len];
        let (whole, rest) = bytes.as_chunks_mut::<64>();
        macro_rules! store {
            ($sum:ident => $value:expr) => {{
                assert!(whole.len() <= vectors);
                for (i, chunk) in whole.iter_mut().enumerate() {
                    prefetch(chunk, STORE_AHEAD);
                    let $sum = terms.add(i, V::splat(0.0));
                    *chunk = bytemuck::cast($value.lanes());
                }
                if !rest.is_empty() {
                    let $sum = terms.add(vectors - 1, V::splat(0.0));
                    rest.copy_from_slice(&bytemuck::bytes_of(&$value.lanes())[..rest.len()]);
                }
            }};
        }
        match levels.map(|levels| &levels[plane]) {
            None => store!(sum => sum),
            Some([gain, bias, low, high]) => {
                let gain = V::load(gain);
                let bias = V::load(bias);
                let low = V::load(low);
                let high = V::load(high);
                store!(sum => sum.mul_add(gain, bias).clamp(low, high));
            }
        }
    }
}

kernel! {
    fn store_down(
        ring: &Ring,
        first: usize,
        weights: &[f32],
        levels: Option<&[[Lanes; 4]]>,
        width: usize,
        out: ViewMut,
    ) {
        match weights.len() {
            1 => store_rows::<V, 1>(ring, first, weights, levels, width, out),
            2 => store_rows::<V, 2>(ring, first, weights, levels, width, out),
            3 => store_rows::<V, 3>(ring, first, weights, levels, width, out),
            _ => store_rows::<V, 4>(ring, first, weights, levels, width, out),
        }
    }
}
