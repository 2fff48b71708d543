//! Any run of gains, offsets and clamps, as one multiply-add and one clamp.

use super::convert::{STORE_AHEAD, padded};
use super::row::Row;
use crate::array::DType;
use crate::kernels::memory::prefetch;
use crate::kernels::simd::{Isa, LANES, Lanes, Vector};

/// `clamp(value * gain + bias, low, high)` for one channel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level {
    pub gain: f64,
    pub bias: f64,
    pub low: f64,
    pub high: f64,
}

impl Level {
    #[inline]
    pub fn linear(gain: f64, bias: f64) -> Level {
        Level { gain, bias, low: f64::NEG_INFINITY, high: f64::INFINITY }
    }

    #[inline]
    pub fn clamp([low, high]: [f64; 2]) -> Level {
        Level { gain: 1.0, bias: 0.0, low, high }
    }

    #[inline]
    pub fn apply(&self, value: f64) -> f64 {
        (value * self.gain + self.bias).clamp(self.low, self.high)
    }

    /// The one level that does this and then `next`.
    #[inline]
    pub fn then(&self, next: &Level) -> Level {
        let ends = if next.gain == 0.0 { [next.apply(0.0); 2] } else { [next.apply(self.low), next.apply(self.high)] };
        // NaN statistics give NaN values; the bounds must stay ordered.
        let [low, high] = if ends.iter().any(|end| end.is_nan()) { [next.low, next.high] } else { ends };
        let gain = self.gain * next.gain;
        let bias = self.bias * next.gain + next.bias;
        Level { gain, bias, low: low.min(high), high: low.max(high) }
    }
}

/// Gain, bias, low and high, for each of the vectors in one period of a row.
pub struct LevelTable(Vec<[Lanes; 4]>);

impl LevelTable {
    pub fn new(levels: &[Level], planar: bool) -> LevelTable {
        let vector = |phase: usize| {
            let mut table = [[0.0; LANES]; 4];
            let mut channel = if planar { phase } else { phase * LANES % levels.len() };
            for lane in 0..LANES {
                let Level { gain, bias, low, high } = levels[channel];
                for (lanes, value) in table.iter_mut().zip([gain, bias, low, high]) {
                    lanes[lane] = value as f32;
                }
                if !planar {
                    channel = if channel + 1 == levels.len() { 0 } else { channel + 1 };
                }
            }
            table
        };
        LevelTable((0..levels.len()).map(vector).collect())
    }

    pub fn vectors(&self) -> &[[Lanes; 4]] {
        &self.0
    }

    /// The row must have the layout that the table was made for.
    #[inline]
    pub fn apply(&self, isa: Isa, row: &mut Row) {
        apply(isa, &self.0, row);
    }

    /// From a stored row straight to float32 in `out`, both interleaved. `row` may run on past its end.
    #[inline]
    pub fn apply_stored(&self, isa: Isa, dtype: DType, row: &[u8], out: &mut [u8]) {
        apply_stored(isa, &self.0, dtype, row, out);
    }
}

kernel! {
    fn apply(table: &[[Lanes; 4]], row: &mut Row) {
        let planar = row.planar;
        let len = row.plane_len();
        let vectors = row.vectors_mut();
        for (phase, [gain, bias, low, high]) in table.iter().enumerate() {
            let gain = V::load(gain);
            let bias = V::load(bias);
            let low = V::load(low);
            let high = V::load(high);
            let level = |lanes: &mut Lanes| V::load(lanes).mul_add(gain, bias).clamp(low, high).store(lanes);
            if planar {
                for lanes in &mut vectors[phase * len..][..len] {
                    level(lanes);
                }
            } else {
                for i in 0..len {
                    level(&mut vectors[i * table.len() + phase]);
                }
            }
        }
    }
}

#[inline(always)]
fn level_stored<V: Vector, const N: usize>(
    table: &[[Lanes; 4]],
    read: impl Fn([u8; N]) -> V,
    row: &[u8],
    out: &mut [u8],
) {
    let (whole, rest) = out.as_chunks_mut::<64>();
    let mut phase = 0;
    macro_rules! leveled {
        ($bytes:expr) => {{
            let [gain, bias, low, high] = &table[phase];
            bytemuck::cast::<_, [u8; 64]>(
                read($bytes).mul_add(V::load(gain), V::load(bias)).clamp(V::load(low), V::load(high)).lanes(),
            )
        }};
    }
    for (to, from) in whole.iter_mut().zip(row.as_chunks().0) {
        prefetch(to, STORE_AHEAD);
        *to = leveled!(*from);
        phase = if phase + 1 == table.len() { 0 } else { phase + 1 };
    }
    if !rest.is_empty() {
        rest.copy_from_slice(&leveled!(padded(&row[whole.len() * N..]))[..rest.len()]);
    }
}

kernel! {
    fn apply_stored(table: &[[Lanes; 4]], dtype: DType, row: &[u8], out: &mut [u8]) {
        match dtype {
            DType::U8 => level_stored(table, |bytes| V::from_u8(&bytes), row, out),
            DType::U16 => level_stored::<V, 32>(table, |bytes| V::from_u16(&bytemuck::cast(bytes)), row, out),
            DType::I16 => level_stored::<V, 32>(table, |bytes| V::from_i16(&bytemuck::cast(bytes)), row, out),
            _ => level_stored(table, |bytes| V::from_bits(&bytes), row, out),
        }
    }
}
