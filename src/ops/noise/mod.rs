//! Steps that add noise.

pub mod gaussian_noise;
pub mod multiplicative_noise;
pub mod sensor_noise;
