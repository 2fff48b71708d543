//! The tint of light by its temperature: the figures of Planckian jitter (Zini and others, 2022).

/// The gains of red and blue over green, for every 500 K up to `HOTTEST`.
pub type Tints = [[f64; 2]];

pub const HOTTEST: f64 = 15_000.0;
const STEP: f64 = 500.0;

#[expect(clippy::approx_constant, reason = "a measured gain lies near an eighth of pi")]
#[rustfmt::skip]
pub const BLACK_BODY: &Tints = &[
    [1.6736, 0.0032], [1.4810, 0.3926], [1.3538, 0.5748], [1.2616, 0.7077], [1.1907, 0.8133], [1.1335, 0.9008],
    [1.0862, 0.9747], [1.0460, 1.0387], [1.0115, 1.0940], [0.9810, 1.1423], [0.9543, 1.1852], [0.9302, 1.2233],
    [0.9086, 1.2573], [0.8891, 1.2879], [0.8713, 1.3155], [0.8552, 1.3406], [0.8402, 1.3633], [0.8262, 1.3840],
    [0.8134, 1.4029], [0.8015, 1.4203], [0.7905, 1.4367], [0.7802, 1.4513], [0.7704, 1.4651], [0.7615, 1.4779],
    [0.7528, 1.4900],
];

#[rustfmt::skip]
pub const DAYLIGHT: &Tints = &[
    [1.3185, 0.5175], [1.2206, 0.6531], [1.1464, 0.7622], [1.0873, 0.8534], [1.0387, 0.9309], [0.9972, 0.9972],
    [0.9618, 1.0549], [0.9301, 1.1053], [0.9021, 1.1496], [0.8772, 1.1889], [0.8543, 1.2238], [0.8334, 1.2548],
    [0.8142, 1.2829], [0.7966, 1.3085], [0.7804, 1.3316], [0.7649, 1.3523], [0.7508, 1.3715], [0.7374, 1.3891],
    [0.7249, 1.4052], [0.7131, 1.4202], [0.7021, 1.4338], [0.6915, 1.4465], [0.6817, 1.4584],
];

pub fn coolest(tints: &Tints) -> f64 {
    HOTTEST - STEP * (tints.len() - 1) as f64
}

/// The gains of red, green and blue.
pub fn gains(tints: &Tints, kelvin: f64) -> [f64; 3] {
    let place = (kelvin - coolest(tints)) / STEP;
    let below = (place as usize).min(tints.len() - 2);
    let gain = |k: usize| tints[below][k] + (place - below as f64) * (tints[below + 1][k] - tints[below][k]);
    [gain(0), 1.0, gain(1)]
}
