//! Steps that add noise.

pub mod gaussian_noise;
pub mod impulse_noise;
pub mod iso_noise;
pub mod multiplicative_noise;
pub mod sensor_noise;
