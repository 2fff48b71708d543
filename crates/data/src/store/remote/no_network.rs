//! A build without the feature `remote` has no store of its own for URLs.

use super::service::Store;
use crate::store::hosts::Hosts;
use std::sync::Arc;

pub fn open(_: &Hosts) -> Option<Arc<dyn Store>> {
    None
}
