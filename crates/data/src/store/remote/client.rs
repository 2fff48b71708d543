//! Takes a request to the store of its scheme. All that a pipeline opens shares one client.

use super::answer::{Failure, Poll};
use super::network;
use super::pool::{Job, Pool, Urgency};
use super::process::PerProcess;
use super::service::Store;
use crate::array::secrets::scheme_of;
use crate::store::hosts::Hosts;
use std::path::PathBuf;
use std::sync::Arc;

const DEFAULT_REQUESTS: usize = 128;
const BUILT_IN: [&str; 5] = ["s3", "gs", "az", "http", "https"];

/// The stores that a caller has added.
#[derive(Clone, Default)]
pub struct OwnStores {
    /// Of two for one scheme, the later counts.
    pub by_scheme: Vec<(String, Arc<dyn Store>)>,
    /// For the schemes that nothing else serves.
    pub for_others: Option<Arc<dyn Store>>,
    /// An input that is no URL has this scheme.
    pub implied_scheme: Option<String>,
}

#[derive(Clone)]
pub struct Options {
    pub requests: Option<usize>,
    /// Its folder and size.
    pub disk_cache: Option<(PathBuf, u64)>,
    pub hosts: Hosts,
    pub own: OwnStores,
    pub poll: Poll,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            requests: None,
            disk_cache: None,
            hosts: Hosts::default(),
            own: OwnStores::default(),
            poll: || Ok(()),
        }
    }
}

pub struct Client {
    pub options: Options,
    network: Option<Arc<dyn Store>>,
    pool: PerProcess<Arc<Pool>>,
}

impl Client {
    pub fn new(options: Options) -> Client {
        Client { network: network::open(&options.hosts), options, pool: PerProcess::new() }
    }

    pub fn submit(&self, job: Job, urgency: Urgency) {
        self.pool.get(|_| Pool::new(self.options.requests.unwrap_or(DEFAULT_REQUESTS))).submit(job, urgency);
    }

    pub fn own_store(&self, scheme: &str) -> Option<&dyn Store> {
        let mut own = self.options.own.by_scheme.iter();
        own.rfind(|(own, _)| own.eq_ignore_ascii_case(scheme)).map(|(_, store)| store.as_ref())
    }

    pub fn store_of(&self, url: &str) -> Result<&dyn Store, Failure> {
        let scheme = scheme_of(url).unwrap_or_default().to_ascii_lowercase();
        let is_built_in = BUILT_IN.contains(&scheme.as_str());
        let general = if is_built_in { &self.network } else { &self.options.own.for_others };
        self.own_store(&scheme).or(general.as_deref()).ok_or_else(|| {
            Failure::refused(match is_built_in {
                true => format!("`{scheme}://` needs the cargo feature `remote`; build with `--features remote`"),
                false => {
                    format!("nothing reads `{scheme}://` here; use the Python package with fsspec, or add a `Store`")
                }
            })
        })
    }
}
