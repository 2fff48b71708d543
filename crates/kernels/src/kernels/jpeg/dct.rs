//! JPEG's loss: each 8×8 block's cosine transform is quantised, and transformed back.

use crate::kernels::pixel::convert::padded;
use crate::kernels::simd::{LANES, Lanes, Vector};

/// The orthonormal basis, by frequency. Half of each row is enough, as even rows are symmetric and odd ones are not.
fn basis() -> [[f32; 4]; 8] {
    let entry = |k: usize, i: usize| {
        libm::cos(((2 * i + 1) * k) as f64 * std::f64::consts::PI / 16.0) * if k == 0 { 0.125f64.sqrt() } else { 0.5 }
    };
    std::array::from_fn(|k| std::array::from_fn(|i| entry(k, i) as f32))
}

/// Down both halves of a tile.
#[inline(always)]
fn transform<V: Vector, const BACK: bool>(tile: &mut [V; LANES], basis: &[[f32; 4]; 8]) {
    for block in tile.as_chunks_mut::<8>().0 {
        let old = *block;
        let mut halves = [[V::splat(0.0); 4]; 2];
        if BACK {
            for k in 0..8 {
                for i in 0..4 {
                    halves[k % 2][i] = old[k].mul_add(V::splat(basis[k][i]), halves[k % 2][i]);
                }
            }
            for i in 0..4 {
                (block[i], block[7 - i]) = (halves[0][i] + halves[1][i], halves[0][i] - halves[1][i]);
            }
        } else {
            for i in 0..4 {
                (halves[0][i], halves[1][i]) = (old[i] + old[7 - i], old[i] - old[7 - i]);
            }
            for k in 0..8 {
                block[k] = V::splat(0.0);
                for i in 0..4 {
                    block[k] = halves[k % 2][i].mul_add(V::splat(basis[k][i]), block[k]);
                }
            }
        }
    }
}

kernel! {
    /// One plane of levels, whose sides are multiples of 16. `steps` are by vertical, then horizontal frequency.
    pub fn quantise_blocks(levels: &[u8], width: usize, steps: &[[f32; 8]; 8], out: &mut [u8]) {
        let basis = basis();
        let zero = V::splat(0.0);
        let middle = V::splat(128.0);
        // As they lie after the transpose.
        let steps: [Lanes; 8] = std::array::from_fn(|across| std::array::from_fn(|down| steps[down % 8][across]));
        for (band, out) in levels.chunks_exact(LANES * width).zip(out.chunks_exact_mut(LANES * width)) {
            for x in (0..width).step_by(LANES) {
                let mut tile = [zero; LANES];
                for (y, row) in tile.iter_mut().enumerate() {
                    *row = V::from_u8(&padded(&band[y * width + x..])) - middle;
                }
                transform::<V, false>(&mut tile, &basis);
                tile = V::transpose(tile);
                transform::<V, false>(&mut tile, &basis);
                for (across, row) in tile.iter_mut().enumerate() {
                    let step = V::load(&steps[across % 8]);
                    let half = V::splat(0.5);
                    let count = *row / step;
                    *row = count.if_below(zero, zero - (half - count).floor(), (count + half).floor()) * step;
                }
                transform::<V, true>(&mut tile, &basis);
                tile = V::transpose(tile);
                transform::<V, true>(&mut tile, &basis);
                for (y, row) in tile.iter().enumerate() {
                    out[y * width + x..][..LANES]
                        .copy_from_slice(&(*row + middle).max(zero).min(V::splat(255.0)).to_u8());
                }
            }
        }
    }
}
