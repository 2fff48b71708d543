//! From stored bytes to the samples of augspec.

pub mod decode;
pub mod progress;
pub mod readers;
pub mod settings;
pub mod sources;
pub mod store;

use augspec_config as config;
use augspec_engine as engine;
use augspec_kernels::{array, kernels};
use augspec_ops::{graph, plan};
