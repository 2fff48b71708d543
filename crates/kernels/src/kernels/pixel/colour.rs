//! Maps that mix channels. Rows are planar.

use super::number::Number;
use super::row::Row;
use crate::kernels::simd::{Lanes, Vector};

#[inline(always)]
pub(super) fn mix<V: Vector>(weights: [f32; 3], [red, green, blue]: [V; 3]) -> V {
    blue.mul_add(V::splat(weights[2]), green.mul_add(V::splat(weights[1]), red * V::splat(weights[0])))
}

kernel! {
    /// `weights` has one run of `row.channels` numbers for each new channel.
    pub fn matrix(weights: &[f32], row: &mut Row) {
        let channels = row.channels;
        let len = row.plane_len();
        if let (3, [to_red, to_green, to_blue]) = (channels, weights.as_chunks::<3>().0) {
            let [to_red, to_green, to_blue] = [*to_red, *to_green, *to_blue];
            for (red, green, blue) in row.rgb_mut() {
                let rgb = [V::load(red), V::load(green), V::load(blue)];
                *red = mix(to_red, rgb).lanes();
                *green = mix(to_green, rgb).lanes();
                *blue = mix(to_blue, rgb).lanes();
            }
            return;
        }
        row.rewrite(weights.len() / channels, |planes: &[Lanes], mixed: &mut [Lanes]| {
            for (weights, out) in weights.chunks_exact(channels).zip(mixed.chunks_exact_mut(len)) {
                out.fill([0.0; 16]);
                for (&weight, plane) in weights.iter().zip(planes.chunks_exact(len)) {
                    if weight != 0.0 {
                        for (sum, lanes) in out.iter_mut().zip(plane) {
                            V::load(lanes).mul_add(V::splat(weight), V::load(sum)).store(sum);
                        }
                    }
                }
            }
        });
    }
}

/// Hue in sixths of a turn, in -1..5, from the channels, their maximum and their spread.
#[inline(always)]
pub fn hue_of<N: Number>([red, green, blue]: [N; 3], top: N, chroma: N) -> N {
    let rise = red.below(top, green.below(top, red - green, blue - red), green - blue);
    let sector = red.below(top, green.below(top, N::of(4.0), N::of(2.0)), N::of(0.0));
    rise / chroma.most(N::of(f32::MIN_POSITIVE)) + sector
}

/// The channel that peaks at the hue `peak` (red 0, green 2, blue 4).
#[inline(always)]
pub fn channel_at<N: Number>(hue: N, peak: f32, top: N, chroma: N) -> N {
    let six = N::of(6.0);
    let from_peak = hue - N::of(peak);
    let around = from_peak - six * (from_peak * N::of(1.0 / 6.0)).whole();
    let drop = (around.least(six - around) - N::of(1.0)).within(0.0, 1.0);
    top - chroma * drop
}

/// A grey has no hue to saturate, so a shift of saturation fades in over the first 8-bit level of chroma.
pub const PER_LEVEL: f32 = 255.0;

kernel! {
    /// Turns the hue by a fraction of a turn. `tones` are a gain and a shift for saturation, then for value.
    pub fn change_hsv(turn: f32, tones: Option<[[f32; 2]; 2]>, row: &mut Row) {
        let zero = V::splat(0.0);
        let one = V::splat(1.0);
        for (red, green, blue) in row.rgb_mut() {
            let r = V::load(red);
            let g = V::load(green);
            let b = V::load(blue);
            // One missing channel leaves no hue, so the whole pixel is missing.
            let mut top = (r + g + b).mul_add(zero, r.max(g).max(b));
            let mut chroma = top - r.min(g).min(b);
            let hue = hue_of([r, g, b], top, chroma) + V::splat(6.0 * turn);
            if let Some([[saturation_gain, saturation_shift], [gain, shift]]) = tones {
                let added = (chroma * V::splat(PER_LEVEL)).min(one) * V::splat(saturation_shift);
                let saturation =
                    (chroma / top.max(V::splat(f32::MIN_POSITIVE))).mul_add(V::splat(saturation_gain), added);
                top = top.mul_add(V::splat(gain), V::splat(shift)).clamp(zero, one);
                chroma = top * saturation.clamp(zero, one);
            }
            channel_at(hue, 0.0, top, chroma).store(red);
            channel_at(hue, 2.0, top, chroma).store(green);
            channel_at(hue, 4.0, top, chroma).store(blue);
        }
    }
}
