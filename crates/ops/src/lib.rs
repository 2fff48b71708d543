//! The operators of augspec, the typed graph that they form, and the lazy images that they make.

pub mod graph;
pub mod ops;
pub mod plan;

use augspec_kernels::{array, kernels};
