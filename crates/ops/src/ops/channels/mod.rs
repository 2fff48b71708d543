//! Steps that treat channels or ids as wholes.

pub mod channel_mask;
pub mod channel_shift;
pub mod channel_shuffle;
pub mod channel_stats;
pub mod remap;
pub mod replace_nan;
pub mod select_channels;
