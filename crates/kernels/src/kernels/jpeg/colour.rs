//! From rows of Y, Cb and Cr to RGB pixels.

use super::integers::Integers;

/// How many pixels are converted at once. Rows must be readable up to the next multiple.
pub const RUN: usize = 64;

/// In units of 2^-14.
const RED_FROM_CR: i16 = 22971;
const BLUE_FROM_CB: i16 = 29033;
/// In units of 2^-15.
const GREEN_FROM_CB: i16 = -11277;
const GREEN_FROM_CR: i16 = -23401;

trait Convert {
    fn convert(planes: [&[u8]; 3], out: &mut [u8; 3 * RUN]);
}

impl Convert for crate::kernels::simd::portable::Portable {
    #[inline(always)]
    fn convert(planes: [&[u8]; 3], out: &mut [u8; 3 * RUN]) {
        let mut rgb = [[0; RUN]; 3];
        for x in 0..RUN {
            let [cb, cr] = [i32::from(planes[1][x]) - 128, i32::from(planes[2][x]) - 128];
            let level = |sum: i32| (i16::from(planes[0][x]) + ((sum + (1 << 14)) >> 15) as i16).clamp(0, 255) as u8;
            rgb[0][x] = level(2 * cr * i32::from(RED_FROM_CR));
            rgb[1][x] = level(cb * i32::from(GREEN_FROM_CB) + cr * i32::from(GREEN_FROM_CR));
            rgb[2][x] = level(2 * cb * i32::from(BLUE_FROM_CB));
        }
        for x in 0..RUN {
            out[3 * x..3 * x + 3].copy_from_slice(&[rgb[0][x], rgb[1][x], rgb[2][x]]);
        }
    }
}

/// For each third of 16 pixels and each channel, where its samples go.
const SPREAD: [[[u8; 16]; 3]; 3] = {
    let mut spread = [[[128; 16]; 3]; 3];
    let mut at = 0;
    while at < 48 {
        spread[at / 16][at % 3][at % 16] = (at / 3) as u8;
        at += 1;
    }
    spread
};

#[inline(always)]
fn green_change<V: Integers>(chroma: V::I) -> V::I {
    V::shift_right32(V::add32(V::dot(chroma, V::pairs(GREEN_FROM_CB, GREEN_FROM_CR)), V::splat32(1 << 14)), 15)
}

impl<V: Integers> Convert for V {
    #[inline(always)]
    fn convert(planes: [&[u8]; 3], out: &mut [u8; 3 * RUN]) {
        let zero = V::splat32(0);
        for part in 0..RUN / V::BYTES {
            let at = part * V::BYTES;
            let y = V::zip8(V::load(&planes[0][at..]), zero);
            let cb = V::zip8(V::load(&planes[1][at..]), zero);
            let cr = V::zip8(V::load(&planes[2][at..]), zero);
            let mut rgb = [[zero; 2]; 3];
            for half in 0..2 {
                let cb = V::add16(cb[half], V::pairs(-128, -128));
                let cr = V::add16(cr[half], V::pairs(-128, -128));
                let [low, high] = V::zip16(cb, cr);
                let changes = [
                    V::mul_fraction16(V::add16(cr, cr), V::pairs(RED_FROM_CR, RED_FROM_CR)),
                    V::narrow_to_i16(green_change::<V>(low), green_change::<V>(high)),
                    V::mul_fraction16(V::add16(cb, cb), V::pairs(BLUE_FROM_CB, BLUE_FROM_CB)),
                ];
                for channel in 0..3 {
                    rgb[channel][half] = V::add16(y[half], changes[channel]);
                }
            }
            let mut thirds = [zero; 3];
            for channel in 0..3 {
                let bytes = V::narrow_to_u8(rgb[channel][0], rgb[channel][1]);
                for n in 0..3 {
                    thirds[n] = V::or(thirds[n], V::shuffle8(bytes, V::in_each_lane(SPREAD[n][channel])));
                }
            }
            V::store_lanes_in_turn(thirds, &mut out[3 * at..]);
        }
    }
}

kernel! {
    /// Writes `width` pixels at the start of `out`, and may overwrite up to a run of what follows them.
    pub fn to_rgb(planes: [&[u8]; 3], width: usize, out: &mut [u8]) {
        let mut spare = [0; 3 * RUN];
        for run in 0..width.div_ceil(RUN) {
            let x = run * RUN;
            let planes = [&planes[0][x..x + RUN], &planes[1][x..x + RUN], &planes[2][x..x + RUN]];
            let out = &mut out[3 * x..];
            V::convert(planes, out.first_chunk_mut().unwrap_or(&mut spare));
            if out.len() < spare.len() {
                out.copy_from_slice(&spare[..out.len()]);
            }
        }
    }
}
