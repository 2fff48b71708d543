//! JPEG's transforms, and what else its decoder needs in vectors.

#[macro_use]
mod integers;

pub mod colour;
pub mod dct;
pub mod idct;
#[cfg(target_arch = "aarch64")]
mod neon;
pub mod places;
pub mod shifts;
pub mod turn;
pub mod upsample;
#[cfg(target_arch = "x86_64")]
mod x86;
