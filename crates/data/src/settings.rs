//! The few parts of a pipeline that reading needs.

use crate::array::Pool;
use crate::config::{Data, Input};
use crate::engine::{Engine, Notices, Threads, interrupt};
use crate::graph::Types;
use crate::kernels::simd::Isa;
use crate::readers::Readers;
use crate::store::hosts::Hosts;
use crate::store::{Options, OwnStores, Stores};
use indexmap::IndexMap;
use std::sync::Arc;

/// What sources and decoders are told. Clones are cheap.
#[derive(Clone)]
pub struct Settings {
    pub data: Arc<Data>,
    /// The type of each field that is to be read.
    pub inputs: Arc<Types>,
    /// The `inputs` section, whose keys say how a field's files are to be read.
    pub declared: Arc<IndexMap<String, Input>>,
    /// No label is declared, so samples may have their folder's or none.
    pub label_is_optional: bool,
    pub store: Stores,
    pub readers: Readers,
    pub notices: Arc<Notices>,
    pub threads: Arc<Threads>,
    pub pool: Pool,
    pub isa: Isa,
}

impl Settings {
    pub fn of(engine: &Engine, own: OwnStores, readers: Readers) -> Settings {
        let data = &engine.loaded.config.data;
        let store = Stores::new(Options {
            requests: data.requests,
            disk_cache: data.disk_cache.as_ref().map(|cache| (cache.path.clone().into(), cache.bytes())),
            hosts: Hosts(data.hosts.clone().unwrap_or_default()),
            own,
            poll: interrupt::poll,
        });
        let graph = &engine.loaded.phase(0).graph;
        Settings {
            data: Arc::new(data.clone()),
            inputs: Arc::new(graph.inputs.clone()),
            declared: Arc::new(engine.loaded.config.inputs.clone()),
            label_is_optional: graph.label_is_optional,
            store,
            readers,
            notices: engine.notices.clone(),
            threads: engine.threads.clone(),
            pool: engine.pool.clone(),
            isa: engine.isa,
        }
    }
}
