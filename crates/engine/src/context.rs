//! Everything that a run of a compiled config uses.

use super::exec::Executor;
use super::notices::Notices;
use super::threads::Threads;
use crate::array::Pool;
use crate::config::load::Loaded;
use crate::kernels::simd::Isa;
use std::sync::Arc;

#[derive(Clone)]
pub struct Engine {
    pub loaded: Arc<Loaded>,
    pub threads: Arc<Threads>,
    pub pool: Pool,
    pub notices: Arc<Notices>,
    pub isa: Isa,
    pub executor: Executor,
}
