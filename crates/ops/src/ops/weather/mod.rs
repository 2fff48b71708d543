//! Light and weather: steps that change each pixel by where it is.

mod blots;
pub mod fog;
mod painting;
pub mod rain;
pub mod shadow;
pub mod snow;
pub mod spatter;
pub mod sun_flare;
pub mod uneven_light;

pub use painting::Blend;
