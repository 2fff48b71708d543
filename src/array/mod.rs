//! Element types, and the memory that holds them.

pub mod block;
pub mod buffer;
pub mod dtype;
pub mod fault;
pub mod region;
pub mod tensor;
pub mod view;
